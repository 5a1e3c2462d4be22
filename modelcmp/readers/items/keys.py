"""Finds the columns of a table that say which model and which item a row is about."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from modelcmp.direction import words_of
from modelcmp.readers.dependence import is_time
from modelcmp.readers.files.cells import Cells
from modelcmp.readers.files.values import holds_text
from modelcmp.readers.layouts.names import is_id, loose_role, role_of

_SAMPLE = re.compile(
    r"(sample|epoch|generation|gen|attempt|completion|rollout|draw|try|seed|run|trial|rep|repeat)"
    r"(id|idx|index|no|num|number)?"
)
_PARTS = ("subject", "category", "subset", "topic", "section", "split")
_ITEMS = ("instance", "problem", "task", "uid", "uuid", "key", "case", "utterance", "image")
_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}")
_DATE = re.compile(r"\d{4}-\d\d(-\d\d([ T]\d\d:\d\d.*)?)?")


def labels_in(table: Cells, column: int) -> pd.Index:
    """A column as labels. Text becomes numbers or dates only where no two labels run together."""
    cells, name = table.columns[column], table.names[column] or None
    codes, distinct = pd.factorize(cells)
    if (is_empty := (codes < 0) if cells.dtype != object else cells == "").any():
        raise table.error(
            int(is_empty.argmax()), column, "the cell is empty. Fill it in, or delete the row."
        )
    labels = pd.Index(distinct)
    if cells.dtype == object and all(map(_INTEGER.fullmatch, distinct)):
        labels = pd.Index(distinct.astype(np.int64))
    return as_dates(labels).take(codes).rename(name)


def as_dates(labels: pd.Index) -> pd.Index:
    """The labels as times in UTC, if all of them print as ISO dates; otherwise as they are."""
    if labels.dtype.kind != "O" or not all(_DATE.fullmatch(str(label)) for label in labels):
        return labels
    dates = pd.to_datetime(labels.astype(str), format="ISO8601", utc=True, errors="coerce")
    return labels if dates.hasnans else dates.tz_localize(None)


def times_in(table: Cells, column: int) -> pd.Series | None:
    """A column's dates in any notation, or its whole numbers under a name such as "year"."""
    numbers = table.numbers(column)
    values = table.columns[column] if numbers.n_words else numbers.values
    times = pd.Series(values, name=table.names[column])
    return times if is_time(times) else None


def column_with_role(table: Cells, role: str, among: Collection[int]) -> int | None:
    """The column whose name best fits "model" or "metric", unless it holds scores."""
    ranked = []
    for column in among:
        name = table.names[column]
        found, preference = role_of(name) or (loose_role(name), np.inf)
        is_sure = preference < np.inf and _could_label(table, column)
        if found == role and (is_sure or holds_text(table, column)):
            ranked.append((preference, column))
    return min(ranked)[1] if ranked else None


def is_sample_name(name: str) -> bool:
    """Whether a column of this name may number the repeated samples of an item."""
    return bool(_SAMPLE.fullmatch("".join(words_of(name))))


def is_key(table: Cells, column: int) -> bool:
    """Whether a column names items or samples, going by its name and by its values."""
    name = table.names[column]
    is_named = is_id(name) or loose_role(name) == "item" or name.lower() in _ITEMS
    return (is_named and _could_label(table, column)) or _counts_rows(table, column)


def find_ids(table: Cells, among: Sequence[int], model: int | None) -> list[int]:
    """The columns that name an item together. Rows of a model that share them are samples."""
    models = [] if model is None else [model]
    n_models = _n_distinct(table, models)

    def is_shared(column: int) -> bool:
        """A value that is new in each row of a long table numbers the rows, not the items."""
        n_values = _n_distinct(table, [column])
        return n_values > 1 and (n_models == 1 or n_values < len(table.rows))

    labels = [c for c in among if _could_label(table, c) and is_shared(c)]
    named = [c for c in labels if table.names[c]]
    keys = [c for c in named if is_key(table, c) and not _is_part(table.names[c])]
    # A question's wording may change from one model to the next, where its id does not.
    keys = [c for c in keys if is_id(table.names[c]) or not holds_text(table, c)] or keys
    keys += [c for c in labels if table.n_index > 1 and c < table.n_index and c not in keys]
    ids = [c for c in keys if not is_sample_name(table.names[c])]
    # "sample_id" numbers the items if it tells more rows apart than the other ids do.
    unsure = [c for c in keys if c not in ids and table.names[c].lower().startswith("sample")]
    ids += [c for c in unsure if _n_distinct(table, [c]) > _n_distinct(table, ids)]
    ids = ids or _unnamed_ids(table, labels, models)
    for column in named if ids else ():
        if column not in ids and (_is_part(table.names[column]) or _holds_dates(table, column)):
            recurs = 2 * _n_distinct(table, [column]) <= len(table.rows) / n_models
            if recurs and tells_apart(table, column, [*models, *ids]):
                ids.append(column)
    return sorted(ids)


def tells_apart(table: Cells, column: int, keys: Sequence[int]) -> bool:
    """Whether rows that agree in the keys differ in this column."""
    return _n_distinct(table, [*keys, column]) > _n_distinct(table, keys)


def is_recurring(table: Cells, *columns: int) -> bool:
    """Whether some rows agree in all of these columns."""
    return _n_distinct(table, columns) < len(table.rows)


def row_numbers(table: Cells) -> list[int]:
    """An index that just counts."""
    return [column for column in _own_index(table) if _counts_rows(table, column)]


def _own_index(table: Cells) -> list[int]:
    """A frame's index, or the unnamed first column that it becomes in a file."""
    return list(range(table.n_index or int(not table.names[0])))


def _unnamed_ids(table: Cells, labels: Sequence[int], models: list[int]) -> list[int]:
    """Dates, a frame's own index, or a column that is new in each row of a model and sample."""
    if dates := [column for column in labels if _holds_dates(table, column)]:
        return dates[:1]
    samples = [column for column in labels if is_sample_name(table.names[column])]
    index = [column for column in _own_index(table) if column in labels and column not in samples]
    is_plain = all(_counts_rows(table, column) for column in index)
    if not is_plain and (not samples or is_recurring(table, *index)):
        return index
    for column in labels:
        # Numbers may be scores, unless the same ones come round again for each model.
        recurs = bool(models) and 1.5 * _n_distinct(table, [column]) < len(table.rows)
        is_label = holds_text(table, column) or recurs
        is_new = _n_distinct(table, [*models, *samples, column]) == len(table.rows)
        if is_label and is_new and column not in samples:
            return [column]
    return []


def _is_part(name: str) -> bool:
    """Whether the name is that of a part of a benchmark, in which numbering may start again."""
    is_dataset = (role_of(name) or (loose_role(name), 0))[0] == "dataset"
    return not is_id(name) and name.lower() != "problem" and (is_dataset or name.lower() in _PARTS)


def _n_distinct(table: Cells, columns: Sequence[int]) -> int:
    if not columns:
        return 1
    return len(pd.DataFrame({c: table.columns[c] for c in columns}).drop_duplicates())


def _holds_dates(table: Cells, column: int) -> bool:
    cells = table.columns[column]
    return cells.dtype == object and all(map(_DATE.fullmatch, cells))


def _could_label(table: Cells, column: int) -> bool:
    """Words or whole numbers; but not just 0 and 1, as under a model called llama_index."""
    numbers = table.numbers(column)
    if numbers.n_words:
        return True
    return numbers.are_whole and (len(table.rows) <= 2 or bool((np.abs(numbers.values) > 1).any()))


def _counts_rows(table: Cells, column: int) -> bool:
    values = table.numbers(column).values
    is_long = len(values) > 5 or not table.names[column]
    return is_long and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
