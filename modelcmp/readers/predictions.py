"""Finds each model's output in a table of predictions, be it wide or long."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from modelcmp.errors import InputError, check_choice
from modelcmp.readers.dependence import is_time, recurring_id, runs_one_way
from modelcmp.readers.layouts.names import is_id, loose_role, role_of
from modelcmp.readers.layouts.spellings import as_spelled
from modelcmp.wording import counted, listed

_PREDICTED = re.compile(r"(?i)(y[_ ]?)?(pred|hat|response|output|forecast|estimate)")


@dataclass(frozen=True)
class Predictions:
    """A test set with a row per example.

    Attributes:
        examples: The columns that describe the examples: the truth, and others that were asked for.
        outputs: By model, one column, or a column for each class under the class's name.
        named_class: The class that each model's only column is named after, as in "svm:spam".
        notes: How the table was read, and what is in doubt.
        recurring_id: A column of ids that several examples share.
        sorted_time: A column of times by which the examples are sorted.
        unsorted_time: A column of times, if the examples are sorted by none.
    """

    examples: pd.DataFrame
    outputs: dict[str, pd.DataFrame]
    named_class: Any
    notes: tuple[str, ...]
    recurring_id: pd.Series | None
    sorted_time: str | None
    unsorted_time: str | None


def find_predictions(
    table: pd.DataFrame,
    truth: str,
    *,
    describing: Sequence[str] = (),
    models: Sequence[str] | None = None,
) -> Predictions:
    """The predictions in what `read_data` gave. `describing` names columns such as the groups."""
    asked = list(dict.fromkeys([truth, *describing]))
    classes = {str(label): label for label in without_gaps(table[truth]).unique()}
    keys = [name for name in table.columns if name != truth and _is_key(name, table[name])]
    # If the truth is a date, so are the predictions.
    times = [] if is_time(table[truth]) else [name for name in table if is_time(table[name])]
    if (column := _model_column(table, asked, classes)) is not None:
        examples, outputs, read = _from_long(table, column, asked, keys, times)
        offered = list(outputs)
    else:
        examples, outputs = table, _by_model(table.drop(columns=asked), classes)
        offered = [name for name in outputs if name not in (*keys, *times)]
        read = "a row per example, and the models in columns {}"
    names = offered if models is None else [as_spelled(name, outputs) for name in models]
    for name in names:
        check_choice("models", name, list(outputs))
    notes = [f"Read with {read.replace('{}', listed(map(repr, names)))}."]
    if left_out := [name for name in outputs if name not in names]:
        remedy = "" if models else " (an id, a time or a fold); `models=` overrides this"
        notes[0] += f" Left out: {listed(map(repr, left_out))}{remedy}."
    chosen = {name: outputs[name].apply(without_gaps) for name in names}
    lone = {_lone_class(name, output, classes) for name, output in chosen.items()}
    ids = [key for key in keys if not _is_split(key) and key not in (*asked, *names, *times)]
    recurring = recurring_id(examples[ids], examples[truth])
    times = [name for name in times if name not in names and examples[name].nunique() > 1]
    in_order = next((name for name in times if runs_one_way(examples[name])), None)
    return Predictions(
        examples[asked].apply(without_gaps),
        {name: _as_output(name, output, classes) for name, output in chosen.items()},
        classes.get(lone.pop() or "") if len(lone) == 1 else None,
        (*notes, *_training_notes(examples[list(filter(_is_split, keys))])),
        None if recurring is None else examples[recurring],
        in_order,
        None if in_order else next(iter(times), None),
    )


def without_gaps(column: pd.Series) -> pd.Series:
    if column.isna().any():
        raise InputError(
            f"Row {column.isna().idxmax()}, column {column.name!r} is empty "
            f"({column.isna().sum()} in all). Fill it in, or delete the row."
        )
    return column


def _is_key(name: str, column: pd.Series) -> bool:
    """Whether a column numbers the examples or the splits, by its name and by its values."""
    is_named = is_id(name) or loose_role(name) == "item" or _is_split(name)
    return is_named and not _is_fractional(column)


def _is_split(name: str) -> bool:
    return (role_of(name) or ("", 0))[0] in ("fold", "repeat")


def _is_fractional(column: pd.Series) -> bool:
    return column.dtype.kind == "f" and bool((column.dropna() % 1).any())


def _model_column(table: pd.DataFrame, asked: list[str], classes: dict[str, Any]) -> str | None:
    """The column of a long table that names the models, as opposed to one model's labels."""
    for name, column in table.drop(columns=asked).items():
        is_named = (role_of(name) or (loose_role(name), 0))[0] == "model"
        if is_named and column.dtype.kind not in "iuf" and not classes.keys() & {*column.unique()}:
            return str(name)
    return None


def _from_long(
    table: pd.DataFrame, model: str, asked: list[str], keys: list[str], times: list[str]
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame], str]:
    """The examples, each model's output in their order, and how they were paired."""
    others = table.drop(columns=[model, *asked, *keys, *times])
    # An id that is new in every row numbers the rows, and a date may be that of a model's run.
    keys = [key for key in keys if key != model and not without_gaps(table[key]).is_unique]
    if table.duplicated([model, *keys]).any():
        keys += [name for name in times if table.groupby(name)[model].nunique().max() > 1]
    by_model = table.groupby(without_gaps(table[model]), sort=False)
    if is_by_order := all(map(_is_split, keys)):
        example = [*(table[key] for key in keys), table.groupby([model, *keys]).cumcount()]
    else:
        # Models may have been given different folds, which matter only if an example recurs.
        ids = [key for key in keys if not _is_split(key)]
        keys = keys if table.duplicated([model, *ids]).any() else ids
        example = [table[key] for key in keys]
    codes = table.groupby(example, sort=False).ngroup()
    paired_by = "their order" if is_by_order else listed(map(repr, keys))
    _check_pairs(table, codes, model, asked, paired_by)
    columns = _output_columns(others, codes, table[asked[0]].nunique())
    outputs = {
        str(name): rows[columns].iloc[codes[rows.index].argsort()].apply(without_gaps)
        for name, rows in by_model
    }
    examples = table[~codes.duplicated()]
    read = (
        f"a row per example and model ({model!r}: {{}}), paired by {paired_by}, and the "
        f"predictions in {listed(map(repr, columns))}"
    )
    return examples, {name: rows.set_axis(examples.index) for name, rows in outputs.items()}, read


def _check_pairs(
    table: pd.DataFrame, codes: pd.Series, model: str, asked: list[str], paired_by: str
) -> None:
    remedy = "Give each model one row for each example, with the example's id in a column 'id'."
    if (is_twice := pd.concat([codes, table[model]], axis=1).duplicated()).any():
        row = is_twice.idxmax()
        raise InputError(
            f"Row {row} repeats an example of model {table[model][row]!r}, going by {paired_by}. "
            f"{remedy} For repeated runs, add a column 'run'."
        )
    for name, own in codes.groupby(table[model], sort=False):
        if (is_lacking := ~codes.isin(own)).any():
            raise InputError(
                f"Model {name!r} lacks {counted(codes[is_lacking].nunique(), 'example')}, such as "
                f"that of row {is_lacking.idxmax()}, going by {paired_by}. {remedy}"
            )
    for name in asked:
        if (
            differs := table[name] != without_gaps(table[name]).groupby(codes).transform("first")
        ).any():
            raise InputError(
                f"Row {differs.idxmax()}, column {name!r} differs from the same example's row of "
                f"another model, going by {paired_by}. {remedy}"
            )


def _output_columns(others: pd.DataFrame, codes: pd.Series, n_classes: int) -> list[str]:
    """The columns in which the models differ: one, or one for each class."""
    varying = [name for name in others if others[name].groupby(codes).nunique().max() > 1]
    options = varying or list(others.columns)
    if len(options) == 1 or (
        len(options) == n_classes and others[options].apply(_is_fractional).all()
    ):
        return options
    if len(named := list(filter(_PREDICTED.match, options))) == 1:
        return named
    raise InputError(
        f"The table has a row per example and model, and needs one column of predictions, or one "
        f"for each class; it has {listed(map(repr, options)) or 'none'}. Leave out the others "
        "with `drop=`."
    )


def _by_model(table: pd.DataFrame, classes: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """Each model's columns: one, or those named MODEL:CLASS. "knn:1" with labels is a model."""
    by_prefix: dict[str, dict[str, str]] = {}
    for name in table.columns:
        prefix, _, label = name.rpartition(":")
        by_prefix.setdefault(prefix, {})[name] = as_spelled(label.strip(), classes)
    outputs = {}
    for name in table.columns:
        prefix = name.rpartition(":")[0]
        labels = by_prefix[prefix]
        is_lone = len(labels) == 1 and labels[name] in classes and _are_scores(table[name], classes)
        if prefix and (classes.keys() <= {*labels.values()} or (is_lone and prefix not in table)):
            outputs[prefix.strip()] = table[list(labels)].rename(columns=labels)
        else:
            outputs[name] = table[[name]]
    return outputs


def _lone_class(model: str, output: pd.DataFrame, classes: dict[str, Any]) -> str | None:
    label = output.columns[0]
    is_lone = output.shape[1] == 1 and label in classes and label != model
    return label if is_lone and _are_scores(output[label], classes) else None


def _are_scores(column: pd.Series, classes: dict[str, Any]) -> bool:
    """Whether a column holds numbers that are not all labels."""
    return column.dtype.kind in "iuf" and not column.dropna().isin(list(classes.values())).all()


def _as_output(model: str, output: pd.DataFrame, classes: dict[str, Any]) -> pd.DataFrame:
    """Scores for one of two classes get a column for the other, so that neither is mistaken."""
    if (label := _lone_class(model, output, classes)) is not None:
        if len(classes) != 2:
            raise InputError(
                f"Model {model!r} has scores only for class {label!r}, one of {len(classes)}. Give "
                "it a column for each class, or make the truth that class against the rest."
            )
        (other,), scores = classes.keys() - {label}, output[label]
        return output.assign(**{other: 1 - scores if scores.between(0, 1).all() else -scores})
    # Among the classes 1, 2 and "other", a model that never says "other" was read as numbers.
    if output.shape[1] == 1 and output.dtypes.iloc[0].kind == "i":
        is_text = {*classes.values()} & set(map(str, output.iloc[:, 0].unique()))
        return output.astype(str) if is_text else output
    return output


def _training_notes(splits: pd.DataFrame) -> list[str]:
    return [
        f"Column {name!r} marks some rows as {label!r}. A model's training rows flatter it; "
        f'`drop="{label}"` leaves them out.'
        for name, column in splits.items()
        for label in column.unique()
        if str(label).lower() in ("train", "training")
    ]
