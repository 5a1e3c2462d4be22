"""Reads a table of scores per item: the rows of each model, with their items and runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from modelcmp import columns
from modelcmp.choices import ChoiceError
from modelcmp.columns import UNNAMED_METRIC
from modelcmp.direction import is_metric
from modelcmp.readers import axes, checks, metrics, names, roles
from modelcmp.readers.options import Options, as_names, example_rows
from modelcmp.readers.roles import Reading, Stated
from modelcmp.readers.table import Column, Table
from modelcmp.wording import listed

ROLES = ("model", "item", "run", "sample", "metric", "value")
ROWS = ("items", "models")

_TRUTH_VALUES = {"true": 1.0, "false": 0.0, "1": 1.0, "0": 0.0}
_TRUTH_VALUES |= dict.fromkeys(("", "na", "nan", "none", "null"), np.nan)
_VERDICTS = dict.fromkeys(("correct", "right", "pass", "passed"), 1.0)
_VERDICTS |= dict.fromkeys(("incorrect", "wrong", "fail", "failed"), 0.0)
# Correct, partly correct, incorrect and no answer, as Inspect's value_to_float takes them.
GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelItems:
    """One model's rows. An item recurs once for each of its samples and training runs.

    Attributes:
        ids: Each row's item, with a named level for each column of ids or dates.
        has_ids: Whether these are the items' own ids, and not only their positions.
        values: One column of scores, or a column for each of `counts`. NaN where there is none.
        runs: Each row's training run, if the source names runs.
        about: For each key of `Options.about` that names a column, a value for each row.
        higher_is_better: As the source states it.
    """

    name: str
    ids: pd.Index
    values: np.ndarray
    has_ids: bool = True
    metric: str = UNNAMED_METRIC
    counts: tuple[str, ...] = ()
    runs: np.ndarray | None = None
    about: Mapping[str, np.ndarray] = field(default_factory=dict)
    higher_is_better: bool | None = None


@dataclass(frozen=True)
class Items:
    """Some models, with sentences on how they were read."""

    models: Sequence[ModelItems]
    notes: tuple[str, ...] = ()


def table_items(table: Table, options: Options, name: str, *, is_one_model: bool) -> Items:
    """The models in a table. `name` is for a model that the table does not name."""
    stated = roles.stated_names(options, ROLES, ROWS)
    table.check_header()
    stated |= {"item": as_names(options.item)} if options.item else {}
    about = {key: column for key, column in options.about.items() if isinstance(column, str)}
    table = example_rows(table, options)
    stated["about"] = [table.column(column, key).keyword for key, column in about.items()]
    labels = {table.find(n) for role, own in stated.items() if role != "value" for n in own}
    labels |= {table.find(column) for column in options.where or ()}
    converted = {c: own for c in table.columns if c not in labels and (own := _as_scores(c))}
    verdicts = {
        c.name for c in converted if not _TRUTH_VALUES.keys() >= {*map(str.lower, c.labels)}
    }
    own_columns = [converted.get(column, column) for column in table.columns]
    if is_one_model and not any(names.loose_role(n) == "model" for n in table.named):
        own_columns.append(Column(("@name",), np.full(len(table.rows), name, dtype=object)))
        stated.setdefault("model", ["@name"])
    table = replace(table, columns=own_columns)
    reading = checks.checked(table, partial(_reading, options=options, stated=stated))
    metric = metrics.metric_names(reading)[1][0]
    way = metrics.table_direction(reading, metric).higher_is_better
    if way is None and verdicts >= {column.name for column in reading.scores}:
        way = True
    models = [
        replace(model, name=model.name or name, metric=metric, higher_is_better=way)
        for model in _models(reading, dict(zip(about, reading.roles["about"], strict=True)))
    ]
    notes = [reading.description("item"), *reading.notes, *reading.table.notes]
    return Items(models, (*notes, *names.spelling_notes([m.name for m in models], "models")))


def _as_scores(column: Column) -> Column | None:
    """A column of words such as true and false, or pass and fail, as numbers."""
    if column.is_index or not column.n_words or column.n_labels > 12:
        return None
    words = _TRUTH_VALUES | _VERDICTS
    grades = GRADES if {"C", "I"} & {*column.labels} and not names.role_of(column.name) else {}
    values = [grades.get(label, words.get(label.lower())) for label in column.labels]
    return None if None in values else replace(column, cells=np.array(values)[column.codes])


def _reading(table: Table, options: Options, stated: Stated) -> Reading:
    reading = roles.find_roles(table, options, stated, "item")
    models = reading.down("model")
    if axes.n_distinct(models) > 1 and reading.are_unique(models) and not reading.across("item"):
        raise ChoiceError(
            f"{table.source} has one row for each model, so its columns would have to be the "
            "items. For a score per dataset, use rank.",
            [{"rows": "models"}],
        )
    if own := reading.roles["metric"]:
        codes, labels = axes.joined_key(own)
        is_chosen = labels == _chosen_metric(reading, sorted(labels, key=names.metric_priority))
        if own[0].in_header:
            reading.keep_scores(np.flatnonzero(is_chosen[codes.ravel()]).tolist())
        elif len(labels) > 1:
            others = f"the rows of {listed(map(repr, labels[~is_chosen]), 4)}"
            return _reading(table.keeping(is_chosen[codes.ravel()], others), options, stated)
    pair_examples(reading)
    if not reading.roles["item"] and "groups" not in options.about:
        _check_independent_rows(reading)
    if options.is_series:
        _check_time_order(reading)
    return reading


def _chosen_metric(reading: Reading, labels: Sequence[str]) -> str:
    (first, *others), wanted, source = labels, reading.options.metric, reading.table.source
    if wanted is not None and (others or not names.is_plain_value(first)):
        return names.chosen("metric", [wanted], labels)[0]
    if others and names.metric_priority(first)[0] >= names.UNKNOWN_PRIORITY:
        raise ChoiceError(
            f"{source} has several columns that may hold the scores. For a corpus metric of "
            "counts, pass `statistic=`.",
            [{"metric": label} for label in labels],
        )
    if not is_metric(first) and (truth := next(filter(checks.is_truth, others), None)):
        raise ChoiceError(f"{source}: {truth!r} {checks.LOOKS_LIKE_TRUTH}.", [{"metric": first}])
    return first


def pair_examples(reading: Reading) -> None:
    """Find the models along the rows, and the axes that pair their items or examples."""
    has_files = reading.table.files is not None
    if reading.lacks("model") and has_files:
        roles.choose_model(reading, reading.file_axes())
    reading.roles["item"] = ids = reading.roles["item"] or _find_ids(reading)
    if reading.lacks("model") and ids and not has_files:
        keys = reading.row_keys()
        crossed = [key for key in roles.model_candidates(reading) if axes.is_crossed(key, keys)]
        if crossed := [key for key in crossed if not _belongs_to_item(key, ids)]:
            roles.choose_model(reading, crossed)
    reading.check_filled("model")
    if not reading.across("item"):
        _complete_ids(reading)


def _find_ids(reading: Reading) -> list[Column]:
    """The axes that name an item, by their names; or else dates, the index, or any label."""
    models = reading.down("model")
    is_long = axes.n_distinct(models) > 1
    # A value that is new in each row of a long table numbers the rows, and not the items.
    spare = [key for key in reading.spare if not (is_long and key.is_unique)]
    ids = list(filter(is_named_as_item, spare))
    # A question's wording may change from one model to the next, where its id does not.
    ids = [key for key in ids if columns.is_id(key.name) or not key.is_text] or ids
    ids = [key for key in ids if not columns.is_task(key.name)] or ids
    # A "sample_id" numbers the items if it tells more rows apart than the other ids do.
    for key in reading.down("sample"):
        may_be_item = key.name.lower().startswith("sample") and "sample" not in reading.stated
        if may_be_item and key.n_labels > axes.n_distinct(ids):
            reading.roles["sample"].remove(key)
            ids.append(key)
    if ids:
        return ids
    completing = [key for key in spare if reading.are_unique([*reading.row_keys(), key])]
    times = [key for key in spare if is_time(key) and (key in completing or _holds_dates(key))]
    times = [key for key in times if axes.tells_apart(key, models)]
    index = [key for key in spare if key.number and (key.is_index or not key.name)]
    # Row numbers count only if another model's table may list them in another order.
    if all(map(axes.counts_rows, index)) and (completing != index or not models):
        index = []
    labels = [key for key in completing if key.number and (key.is_text or is_long)]
    named = [key for key in reading.roles["about"] if columns.is_item(key.name) and is_long]
    return times[:1] or index or labels[:1] or named[:1]


def is_named_as_item(key: Column) -> bool:
    is_problem = key.name.lower() in ("task", "problem", "key")
    is_person = columns.is_person(key.name, is_text=key.is_text)
    return columns.is_item(key.name) or is_problem or is_person


def is_time(key: Column) -> bool:
    return columns.is_time(_distinct_labels(key))


def _holds_dates(key: Column) -> bool:
    return _distinct_labels(key).dtype.kind == "M"


def _belongs_to_item(key: Column, ids: Sequence[Column]) -> bool:
    """Whether an axis belongs to the items: a part of a benchmark, a time, or a series."""
    is_named = columns.is_task(key.name) or key.name.lower() in ("subject", "section", "split")
    is_named = is_named or names.loose_role(key.name) == "dataset"
    if key.name in axes.FILE_AXES or 2 * key.n_labels > len(key.cells):
        return is_named
    return is_named or _holds_dates(key) or any(map(is_time, ids))


def _complete_ids(reading: Reading) -> None:
    """Add the axes in which numbering starts again, and ask about any other that recurs."""
    ids = reading.roles["item"]
    for key in (*reading.roles["about"], *reading.spare):
        if not ids or key in ids or (key.cells.dtype.kind == "f" and not key.is_whole):
            continue
        if axes.tells_apart(key, reading.row_keys()):
            is_needed = key in reading.roles["about"] or _belongs_to_item(key, ids)
        else:  # A coarser id, such as the passage, may be the groups.
            is_id = columns.is_id(key.name) and not columns.is_task(key.name)
            is_needed = is_id and key in reading.spare and key.n_labels < axes.n_distinct(ids)
        if is_needed:
            ids.append(key)
    ids.sort(key=lambda key: key.number)
    keys = reading.row_keys()
    extra = [k for k in reading.spare if axes.is_crossed(k, keys) and (ids or not k.number)]
    if extra := axes.distinct_axes(key for key in extra if key.name):
        raise ChoiceError(
            f"{reading.table.source}: rows of the same item and model differ in "
            f"{listed(key.title for key in extra)}, which needs a role.",
            [*roles.further_keys(reading, extra, ("item", "model", "sample", "run"))],
        )


def _check_independent_rows(reading: Reading) -> None:
    """Without ids each row is an item, unless a column shows that rows belong together."""
    source, models = reading.table.source, reading.down("model")
    for key in (*reading.roles["sample"], *reading.roles["run"]):
        if key.number and key.n_labels > 1 and not reading.are_unique([*models, key]):
            raise ChoiceError(
                f"{source}, column {key.title} numbers repeated samples, but no column says of "
                "which item. Name it with `item=`, unless each row is another item.",
                [{"drop": [key.keyword]}],
            )
    for key in reading.spare:
        is_label = key.is_text and key.number and not names.is_output(key.name)
        is_fixed = (
            _belongs_to_item(key, []) or names.is_description(key.name) or checks.is_truth(key.name)
        )
        is_repeated = 2 * key.n_labels <= len(key.cells) / axes.n_distinct(models)
        if is_label and is_repeated and not is_fixed:
            raise ChoiceError(
                f"{source}: column {key.title} has repeated values, so rows that share one may be "
                "a group, or the samples of one item.",
                [{"groups": key.keyword}, {"item": key.keyword}, {"drop": [key.keyword]}],
            )


def _check_time_order(reading: Reading) -> None:
    """Unless the ids are times, the rows' order counts, so it must agree with their dates."""
    dates = [key for key in reading.spare if _holds_dates(key)]
    if not dates or any(map(is_time, reading.roles["item"])):
        return
    parts = [rows for _, _, rows in reading.parts("model")]
    times = [filled_labels(reading.table, key) for key in dates]
    if not any(all(columns.time_order(own[rows]) for rows in parts) for own in times):
        raise ChoiceError(
            f"{reading.table.source}: `ordered=True` was given, but column {dates[0].title} is "
            "not sorted. Sort by it, or keep the order of the rows.",
            [{"drop": [dates[0].keyword]}],
        )


def _distinct_labels(key: Column) -> pd.Index:
    """Text becomes numbers or dates only where no two labels run together."""
    labels = pd.Index(key.distinct, name=key.name or None)
    if not key.has_text:
        return labels
    if key.n_words:
        return labels if (dates := columns.as_times(labels)) is None else dates
    if labels.str.fullmatch(r"0|-?[1-9]\d{0,17}").all():
        return labels.astype(np.int64)
    is_seconds = key.name.lower() == "timestamp" and labels.str.fullmatch(r"\d+(\.\d*)?").all()
    return labels.astype(float) if is_seconds else labels


def filled_labels(table: Table, key: Column) -> pd.Index:
    if not key.in_header and (is_empty := key.is_empty).any():
        problem = "the cell is empty. Fill it in, or delete the row."
        raise table.error(is_empty.argmax(), key, problem)
    return _distinct_labels(key).take(key.codes)


def _models(reading: Reading, about: Mapping[str, Column]) -> Iterator[ModelItems]:
    """Columns of samples or runs go end to end; columns of counts stay side by side."""
    table, across = reading.table, reading.across("item")
    values = table.read_values(reading.scores)
    counts = tuple(column.name for column in reading.scores) if reading.options.wants_counts else ()
    described = {
        key: table.read_values([own])[0] if key == "sample_weight" else filled_labels(table, own)
        for key, own in about.items()
    }
    levels = [filled_labels(table, key) for key in across[:1] or reading.roles["item"]]
    if not levels:  # An item is then a position among the rows of its model and run.
        keys = [key for key in reading.row_keys() if not key.is_unique]
        levels = [pd.Index(axes.counted_within(keys, len(table.rows)))]
    ids = pd.MultiIndex.from_arrays(levels) if levels[1:] else levels[0]
    runs = None
    if reading.roles["run"]:
        codes, labels = axes.joined_key(reading.roles["run"])
        runs = np.broadcast_to(labels[codes], values.shape)
    for name, own_columns, own_rows in reading.parts("model"):
        grid = np.meshgrid(own_columns[:1] if counts else own_columns, own_rows, indexing="ij")
        at, rows = map(np.ravel, grid)
        yield ModelItems(
            name=name,
            ids=ids[at if across else rows],
            has_ids=bool(reading.roles["item"]),
            values=values[:, rows].T if counts else values[at, rows].reshape(-1, 1),
            counts=counts,
            runs=None if runs is None else runs[at, rows],
            about={key: np.asarray(own)[rows] for key, own in described.items()},
        )
