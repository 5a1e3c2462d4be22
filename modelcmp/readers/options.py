"""What the caller says about a file, and the rows and columns that this leaves."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from modelcmp.choices import ChoiceError
from modelcmp.errors import InputError
from modelcmp.readers import names
from modelcmp.readers.table import Column, Table, cell_text
from modelcmp.wording import counted, listed, named_list

_MOST_CLOSING_ROWS = 20


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords of `read_scores` and `compare_items` that bear on reading.

    Attributes:
        about: For each keyword that describes the items, such as "groups", the name of a column,
            a list of names, or the values.
        wants_counts: Whether every column of numbers is wanted, for a corpus metric.
        wants_scores: Whether a metric needs predicted scores, and not labels.
        is_series: Whether the items are said to be in time order.
    """

    columns: Any = None
    rows: str | None = None
    drop: Any = None
    where: Any = None
    metric: str | None = None
    models: Any = None
    higher_is_better: Any = None
    design: Any = None
    item: Any = None
    about: Mapping[str, Any] = field(default_factory=dict)
    wants_counts: bool = False
    wants_scores: bool = False
    is_series: bool = False


def as_names(given: Any) -> list[str]:
    """One name, several or None as a list."""
    return [] if given is None else list(map(cell_text, given if is_list_like(given) else [given]))


def selected(table: Table, options: Options) -> Table:
    """The table after `where=` and `drop=`."""
    if not isinstance(options.where or {}, Mapping):
        raise InputError('`where=` maps columns to the values to keep, as in {"split": "test"}.')
    for name, given in (options.where or {}).items():
        column = table.column(name, "where")
        labels = [_label(table, [column], text, "where") for text in as_names(given)]
        phrase = f"rows whose {column.title} is not {listed(map(repr, labels), last='or')}"
        table = table.keeping(has_label(column, labels), phrase)
    wanted = as_names(options.drop)
    header = [
        name for text in wanted if (name := names.as_spelled(text, table.named)) in table.named
    ]
    if rows := [text for text in wanted if names.as_spelled(text, table.named) not in header]:
        keys = _label_columns(table)
        labels = [_label(table, keys, text, "drop") for text in rows]
        is_dropped = np.any([has_label(column, labels) for column in keys], axis=0)
        table = table.keeping(~is_dropped, f"row {listed(map(repr, labels))} (as asked)")
    columns = [table.named[name] for name in dict.fromkeys(header)]
    if len(columns) == len(table.named) > 0 or not len(table.rows):
        raise InputError(f"`drop=` or `where=` leaves nothing of {table.source}. Keep more.")
    phrase = f"{named_list('column', (column.title for column in columns))} (as asked)"
    return table.without(columns, phrase) if columns else table


def finished_runs(table: Table, options: Options, *, asks: bool) -> Table:
    """The table without the runs that failed or are still going, by its column of their status.

    If a status is unknown, or is not that of the whole row, or if `asks`, the user must choose.
    """
    given = [*(options.where or ()), *options.about.values(), options.metric]
    given += [name for own in (options.columns or {}).values() for name in as_names(own)]
    stated = [table.find(name) for name in given if isinstance(name, str)]
    found = [
        c
        for n, c in table.named.items()
        if names.is_exit_code(n) or (names.is_status(n) and c.n_words)
    ]
    for column in (column for column in found if column not in stated):
        ends = {label: names.has_finished(column.name, label) for label in column.labels}
        finished = [label for label in ends if ends[label] is True]
        failed = [label for label in ends if ends[label] is False]
        # Beside "ok", any other status may be a failure; beside "failed", a success.
        kept = finished or [label for label in ends if label not in failed]
        is_score = asks and {"pass", "passed", "fail", "failed"} >= {*map(str.lower, ends)}
        if is_score or not (others := [label for label in ends if label not in kept]):
            continue
        if not kept:
            raise InputError(f"{table.source} has no finished run, by column {column.title}.")
        if asks or found[1:] or others != failed or (any(kept) and not finished):
            raise ChoiceError(
                f"{table.source}: rows whose {column.title} is "
                f"{listed(map(repr, others), last='or')} may be runs that did not finish.",
                [{"where": {column.name: kept}}, {"drop": [column.name]}],
            )
        runs = counted(int(has_label(column, failed).sum()), "run")
        phrase = f"{runs} that did not finish ({listed(failed)})"
        table = table.keeping(has_label(column, kept), phrase)
    return table


def has_label(column: Column, labels: Sequence[str]) -> np.ndarray:
    """Which rows have one of the labels."""
    return np.isin(column.labels, labels)[column.codes]


def bears_name(table: Table, name: str) -> bool:
    """Whether `drop=` would find the name in this table."""
    labels = {*table.named, *(label for key in _label_columns(table) for label in key.labels)}
    return names.as_spelled(cell_text(name), labels) in labels


def without_closing_summary(table: Table) -> Table:
    """A table of examples without its last rows if they have a label such as "Average" only."""
    texts = [column for column in table.columns if column.has_text and column.number]
    end, labels = len(table.rows), []
    while end > max(len(table.rows) - _MOST_CLOSING_ROWS, 1):
        filled = [column for column in texts if column.cells[end - 1]]
        key = next((column for column in filled if names.is_summary(column.cells[end - 1])), None)
        # A class may be called "average" too.
        if key is None or key.cells[end - 1] in key.cells[: end - 1]:
            break
        if any(column.is_text for column in filled if column is not key):
            break
        end -= 1
        labels.append(repr(key.cells[end]))
    phrase = f"row {listed(labels[::-1])} (a summary)"
    return table.keeping(np.arange(len(table.rows)) < end, phrase) if labels else table


def example_rows(table: Table, options: Options) -> Table:
    """The rows of a test set. If the table also has training rows, the user must choose."""
    # Leaving out an item that a model failed on would favour that model.
    table = finished_runs(without_closing_summary(selected(table, options)), options, asks=True)
    stated = [table.find(name) for name in options.where or ()]
    for column in table.columns:
        parts = data_parts(column) if column.n_words and column not in stated else []
        if any(part.lower().startswith("train") for part in parts):
            raise ChoiceError(
                f"{table.source}: column {column.title} marks some rows as training rows.",
                [{"where": {column.keyword: kept}} for kept in (*parts[:-1], parts)],
            )
    return table


def data_parts(column: Column) -> list[str]:
    """A column's labels, the test set first, if all are parts of a dataset."""
    order = ["tes", "hol", "val", "dev", "tra"]
    known = {"test", "testing", "holdout", "val", "valid", "validation", "dev", "train", "training"}
    if not 1 < column.n_labels <= len(order) or not known >= {*map(str.lower, column.labels)}:
        return []
    return sorted(column.labels, key=lambda label: order.index(label[:3].lower()))


def _label(table: Table, keys: Sequence[Column], text: str, keyword: str) -> str:
    known = [label for key in keys for label in key.labels]
    if (label := names.as_spelled(text, known)) in known:
        return label
    nearest = difflib.get_close_matches(text, [*table.named, *known[:1000]], n=4, cutoff=0)
    raise InputError(
        f"{table.source} has no row or column {text!r}, which `{keyword}=` names. The nearest "
        f"names are {listed(map(repr, nearest))}."
    )


def _label_columns(table: Table) -> list[Column]:
    """The columns that name rows. Among numbered keys only the first counts: "1" is in them all."""
    named = [
        column for column in table.columns if names.role_of(column.name) in ("dataset", "model")
    ]
    numbered = [column for column in [*named, *table.named.values()] if not column.n_words]
    first = numbered[0] if numbered and numbered[0].is_whole else table.columns[0]
    return [column for column in table.columns if column.n_words or column is first]
