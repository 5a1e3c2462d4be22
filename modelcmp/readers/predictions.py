"""Reads tables of predictions: the truth, and the output of each model and run."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from modelcmp import columns
from modelcmp.choices import ChoiceError
from modelcmp.direction import words_of
from modelcmp.errors import InputError
from modelcmp.readers import axes, items, names, roles
from modelcmp.readers.data import check_classes, typed, without_blank_rows
from modelcmp.readers.options import Options, as_names, example_rows
from modelcmp.readers.roles import Reading, Stated
from modelcmp.readers.table import Column, Table
from modelcmp.wording import counted, listed, named_list

_BOUND = re.compile(r"(?i)(.+?)[-_ .](lo|hi|low|high|lower|upper)([-_ .]?[\d.]+)?")
_MOST_CLASSES = 10
_REMEDY = "Give each model one row for each example, with the example's id in a column 'id'."


@dataclass(frozen=True)
class Predictions:
    """A test set. All its parts share one index, with a level for each column of ids or dates.

    Attributes:
        about: For each key of `Options.about`, such as "groups", the column that it names.
        outputs: By model and training run, one column or a column for each class. A model
            without runs has the one run "".
        named_class: The class that each model's only column is named after, as in "svm:spam".
    """

    truth: pd.Series
    about: Mapping[str, pd.Series]
    outputs: Mapping[str, Mapping[str, pd.DataFrame]]
    named_class: Any
    notes: tuple[str, ...]


class _Part(NamedTuple):
    """Where the output of one model and run is written."""

    model: str
    run: str
    columns: list[Column]
    rows: np.ndarray


def find_predictions(tables: Sequence[Table], truth: str, options: Options) -> Predictions:
    """The predictions in tables with a row per example, or per example and model."""
    stated = roles.stated_names(options, items.ROLES, items.ROWS)
    options = replace(options, about={"truth": truth, **options.about})
    table = without_blank_rows(example_rows(axes.stacked(tables, (), stated), options))
    asked = {key: table.column(name, key) for key, name in options.about.items()}
    typed_column = cache(partial(_typed, table))
    classes = {str(label): label for label in typed_column(asked["truth"]).unique()}
    reading = _reading(table, asked, options, stated)
    class_of = _read_header(reading, classes)
    parts = _paired(reading, _wanted_parts(reading))
    reading.scores = list(dict.fromkeys(column for part in parts for column in part.columns))
    index = _example_index(reading, parts[0].rows, typed_column(asked["truth"]))

    def cells(column: Column, rows: np.ndarray) -> pd.Series:
        own = typed_column(column).iloc[rows]
        if (is_empty := own.isna()).any():
            problem = f"the cell is empty ({is_empty.sum()} in all). Fill it in, or delete the row."
            raise table.error(rows[is_empty.argmax()], column, problem)
        return own.set_axis(index).rename(column.name)

    about = {key: cells(column, parts[0].rows) for key, column in asked.items()}
    check_classes(about["truth"])
    outputs: dict[str, dict[str, pd.DataFrame]] = {}
    lone_classes = set()
    for model, run, own, rows in parts:
        for key, column in asked.items():
            if (differs := cells(column, rows) != about[key]).any():
                problem = f"it differs from the same example's row of another model. {_REMEDY}"
                raise table.error(rows[differs.argmax()], column, problem)
        output = pd.DataFrame({class_of.get(c, c.name): cells(c, rows).array for c in own}, index)
        is_lone = len(own) == 1 and own[0].name != model and _are_scores(own[0], classes)
        label = output.columns[0] if is_lone else ""
        lone_classes.add(label)
        outputs.setdefault(model, {})[run] = _as_output(model, output, label, classes)
    named_class = classes.get(lone_classes.pop()) if len(lone_classes) == 1 else None
    notes = (reading.description("example", "predictions"), *table.notes)
    return Predictions(about.pop("truth"), about, outputs, named_class, notes)


def _typed(table: Table, column: Column) -> pd.Series:
    """A column's values. True and False are booleans, so that they match the labels 1 and 0."""
    if column.is_text and {"true", "false"} >= {*map(str.lower, column.labels)}:
        return pd.Series(np.array([text.lower() == "true" for text in column.labels])[column.codes])
    return pd.Series(typed(table, column))


def _reading(
    table: Table, asked: Mapping[str, Column], options: Options, stated: Stated
) -> Reading:
    """The keys along the rows, and the columns that may hold predictions."""
    truth, *about = asked.values()
    stated = {**stated, "truth": [truth.keyword], "about": [column.keyword for column in about]}
    filters = [table.find(name) for name in options.where or ()]
    reading = roles.name_columns(
        table, options, stated, "item", lambda c: c in filters or _is_key(c, truth, table)
    )
    own = reading.roles
    if table.files and not own["model"]:
        # Files whose columns of predictions have names of their own are a wide table in parts.
        if not any(table.rows_with(column).all() for column in reading.scores):
            own["files"], reading.stated["model"] = reading.file_axes(), []
        elif len(reading.scores) > 1 and not reading.file_axes():
            reading.stated["model"] = []
    items.pair_examples(reading)
    _find_further_keys(reading, truth)
    _place_splits(reading)
    return reading


def _find_further_keys(reading: Reading, truth: Column) -> None:
    """Any column may hold predictions, even text, unless it completes the keys."""
    ids, keys = reading.roles["item"], reading.row_keys()
    if ids and not reading.are_unique(keys):
        for column in (c for c in reading.scores if c.is_text or c.is_whole):
            is_series = column.is_text and any(map(items.is_time, ids))
            is_crossed = axes.is_crossed(column, [] if is_series else keys)
            if is_crossed and reading.are_unique([*keys, column]):
                reading.scores.remove(column)
                ids.append(column)
                break
    outputs = [column for column in reading.scores if names.is_output(column.name)]
    if not reading.lacks("model") or len(outputs or reading.scores) != 1:
        return
    for key in ids:  # The truth differs between series, but not between models.
        others = [other for other in ids if other is not key]
        if key.is_text and axes.is_crossed(key, others) and not axes.tells_apart(truth, others):
            reading.roles["model"], reading.roles["item"] = [key], others
            return


def _place_splits(reading: Reading) -> None:
    """Folds, and seeds that each drew their own test set, identify examples and not outputs."""
    own, ids = reading.roles, reading.roles["item"]
    splits, own["sample"] = own["sample"], []
    if ids and not all(axes.is_crossed(key, ids) for key in own["run"]):
        splits, own["run"] = splits + own["run"], []
    # Models may have been given different folds, which matter only if an example recurs.
    for key in splits:
        if ids and axes.tells_apart(key, reading.row_keys()):
            ids.append(key)
    own["fold"] = splits if not ids and (own["model"] or reading.table.files) else []


def _is_key(column: Column, truth: Column, table: Table) -> bool:
    name, role = column.name, names.loose_role(column.name)
    if column.is_index or not (name and column.number) or names.is_exit_code(name):
        return True
    if column.is_text and not (truth.is_text or truth.is_whole):  # Text does not predict an amount.
        return True
    if column.is_text and (role == "model" or names.is_status(name)):
        # Unless it holds one model's labels.
        return any(map(names.is_output, table.named)) or not set(column.labels) & set(truth.labels)
    if any(test(column) and not test(truth) for test in (items.is_time, axes.counts_rows)):
        return True
    # A model may be called "image" or "few_shot_prompt".
    has_classes = truth.n_labels < 2 * column.n_labels < len(column.cells)
    is_output = has_classes and set(column.labels) <= set(truth.labels)
    is_item = items.is_named_as_item(column) and (not is_output or words_of(name)[-1] == "id")
    is_named = is_item or columns.is_run(name) or role in ("fold", "repeat")
    return is_named and (column.is_text or column.is_whole)


def _read_header(reading: Reading, classes: Mapping[str, Any]) -> dict[Column, str]:
    """Find the models and runs in the header. Returns the class of each column MODEL:CLASS."""
    table, (truth,) = reading.table, reading.roles["truth"]
    if "value" not in reading.stated:  # The bounds of an interval are not further models.
        bounds = [c for c in reading.scores if (m := _BOUND.fullmatch(c.name)) and table.find(m[1])]
        reading.scores = [column for column in reading.scores if column not in bounds]
    if not reading.scores:
        raise InputError(f"{table.source} has no column of predictions beside {truth.title}.")
    if reading.roles["model"]:
        if "value" not in reading.stated:
            reading.scores = _output_columns(reading, truth)
        return {}
    class_of = _class_columns(reading, classes)
    plain = [column.name for column in reading.scores if column not in class_of]
    odd = [n for n in plain if names.is_description(n, wholly=True) or names.is_spread(n)]
    if odd and not reading.stated.get("model") and "value" not in reading.stated:
        raise ChoiceError(
            f"{table.source}: {named_list('column', map(repr, odd))} may describe the examples "
            "rather than hold a model's predictions.",
            [{"drop": odd}, {"columns": {"model": "@header"}}],
        )
    titles = [c.name.rpartition(":")[0] if c in class_of else c.name for c in reading.scores]
    whole = axes.header_axis("", map(str.strip, titles))
    model, *numbers = axes.with_numbered_parts(whole, keeps_whole=True)
    runs = [axis for axis in numbers if columns.is_run(axis.name)][:1]
    reading.roles["model"] = [model if runs else whole]
    reading.roles["run"] += runs
    return class_of


def _class_columns(reading: Reading, classes: Mapping[str, Any]) -> dict[Column, str]:
    """The class of each column that is named MODEL:CLASS."""
    by_model: dict[str, dict[Column, str]] = {}
    for column in reading.scores:
        model, _, label = column.name.rpartition(":")
        by_model.setdefault(model, {})[column] = names.as_spelled(label.strip(), classes)
    class_of: dict[Column, str] = {}
    for model, own in by_model.items():
        (column, label), *others = own.items()
        # "knn:1" is a model if it holds labels, or stands beside "knn".
        is_lone = not others and label in classes and not reading.table.find(model)
        has_every_class = classes.keys() <= set(own.values())
        if model and (has_every_class or (is_lone and _are_scores(column, classes))):
            class_of |= own
    return class_of


def _are_scores(column: Column, classes: Mapping[str, Any]) -> bool:
    return not column.is_text and not np.isin(column.values, [*classes.values()]).all()


def _output_columns(reading: Reading, truth: Column) -> list[Column]:
    """The columns of a long table in which the models differ: one, or one for each class."""
    options, ids = reading.scores, reading.roles["item"]
    if ids and axes.n_distinct(reading.roles["model"]) > 1:
        options = [column for column in options if axes.tells_apart(column, ids)] or options
    fractions = [column for column in options if not (column.is_text or column.is_whole)]
    if reading.options.wants_scores:
        options = fractions or options
    if len(options) == 1 or len(options) == len(fractions) == truth.n_labels:
        return options
    if len(named := [column for column in options if names.is_output(column.name)]) == 1:
        return named
    raise ChoiceError(
        f"{reading.table.source}: each model needs one column of predictions, or one for each "
        f"class; there are {listed(column.title for column in options)}.",
        [{"columns": {"value": column.name}} for column in named or options],
    )


def _wanted_parts(reading: Reading) -> list[_Part]:
    """A part for each run of the models in `models=`, or of all."""
    parts: dict[str, list[_Part]] = {}
    for (model, *own), (run, *of_run) in product(reading.parts("model"), reading.parts("run")):
        at, rows = map(partial(np.intersect1d, assume_unique=True), own, of_run)
        outputs = [reading.scores[position] for position in at]
        if outputs and len(rows := rows[reading.table.rows_with(outputs[0])[rows]]):
            parts.setdefault(model, []).append(_Part(model, run, outputs, rows))
    wanted = names.chosen("models", as_names(reading.options.models), parts)
    return [part for model in wanted for part in parts[model]]


def _paired(reading: Reading, parts: list[_Part]) -> list[_Part]:
    """The parts with their rows in the order of the first one's examples."""
    table, ids, first = reading.table, reading.roles["item"], parts[0]
    if all(np.array_equal(part.rows, first.rows) for part in parts):
        return parts
    codes = pd.Series(axes.row_codes(ids or reading.roles["fold"], len(table.rows)))

    def examples(part: _Part) -> pd.Index:
        """Rows with the same ids, or with none, are paired by their order."""
        own = codes.iloc[part.rows]
        return pd.Index(own + len(codes) * own.groupby(own).cumcount())

    for part, other in chain(product(parts, [first]), product([first], parts)):
        if (lacking := ~examples(other).isin(examples(part))).any():
            raise InputError(
                f"Model {part.model!r} lacks {counted(lacking.sum(), 'example')}, such as that of "
                f"{table.place(other.rows[lacking.argmax()])}, as identified by "
                f"{listed(key.title for key in ids) or 'their order'}. {_REMEDY}"
            )
    return [p._replace(rows=p.rows[examples(p).get_indexer(examples(first))]) for p in parts]


def _example_index(reading: Reading, rows: np.ndarray, truth: pd.Series) -> pd.Index:
    """The dates, and the ids that recur unless they only number the classes."""
    ids, models = reading.roles["item"], reading.down("model")
    # A date may be that of a model's run.
    times = [k for k in (*ids, *reading.spare) if items.is_time(k) and axes.is_crossed(k, models)]
    named = [key for key in reading.spare if items.is_named_as_item(key)]
    keys = {*ids, *named, *times[:1]} - {*reading.roles["about"]}
    levels, labels, n_classes = [], truth.to_numpy()[rows], truth.nunique()
    for key in sorted((key for key in keys if key.name and key.number), key=lambda k: k.number):
        own = items.filled_labels(reading.table, key)[rows]
        # An example's id goes with its truth too, where the truth is an amount.
        has_classes = n_classes <= min(_MOST_CLASSES, len(rows) / 2)
        is_named = {"class", "label", "target", "pred", "predicted"} & {*words_of(key.name)}
        follows_truth = has_classes and pd.Series(own).groupby(labels).nunique().max() == 1
        is_class = own.nunique() <= n_classes and (is_named or follows_truth)
        is_split = names.loose_role(key.name) in ("fold", "repeat")
        if items.is_time(key) or (1 < own.nunique() < len(own) and not is_class and not is_split):
            levels.append(own)
    if len(levels) > 1:
        return pd.MultiIndex.from_arrays(levels)
    return levels[0] if levels else pd.RangeIndex(len(rows))


def _as_output(
    model: str, output: pd.DataFrame, label: str, classes: Mapping[str, Any]
) -> pd.DataFrame:
    """Scores for one of two classes get a column for the other, so that neither is mistaken."""
    values = output.iloc[:, 0]
    if label in classes:
        if len(classes) != 2:
            raise InputError(
                f"Model {model!r} has scores only for class {label!r}, one of {len(classes)}. Give "
                "it a column for each class, or make the truth that class against the rest."
            )
        (other,), are_shares = classes.keys() - {label}, values.between(0, 1).all()
        return output.assign(**{other: (1 - values if are_shares else -values).to_numpy()})
    # Among the classes 1, 2 and "other", a model that never says "other" was read as numbers.
    is_whole = output.shape[1] == 1 and values.dtype.kind == "i"
    is_text = is_whole and {*classes.values()} & set(map(str, values.unique()))
    return output.astype(str) if is_text else output
