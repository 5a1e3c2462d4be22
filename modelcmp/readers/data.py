"""Reads a file of features and targets."""

from typing import Any

import numpy as np
import pandas as pd

from modelcmp.errors import InputError
from modelcmp.readers.names import similar_pairs, spelling_notes, spelling_problem
from modelcmp.readers.numbers import Kind
from modelcmp.readers.options import Options, selected, without_closing_summary
from modelcmp.readers.table import Column, Table
from modelcmp.wording import listed, named_list

# A column with more distinct cells than this holds amounts rather than the levels of a scale.
_MOST_LEVELS = 12
# With more pairs such as "a" and "A" than this, the classes are an alphabet.
_MOST_STRAY_CODES = 5


def data_frame(table: Table, drop: Any = None) -> pd.DataFrame:
    """A table with a column per variable, as a frame.

    The columns hold numbers or stripped text, with NaN for what is missing. The index is each
    row's number in the file. `attrs["notes"]` holds sentences on what was left out or assumed.
    """
    table = table.without([c for c in table.columns if c.is_index and not c.name])
    table = without_closing_summary(selected(table, Options(drop=drop)))
    if not table.named:
        raise InputError(f"{table.source} has no named column; add a header row.")
    table = without_blank_rows(table)
    frame = pd.DataFrame({n: typed(table, c) for n, c in table.named.items()}, index=table.rows)
    left_out = list(table.left_out)
    if unnamed := [column.number for column in table.columns if not column.name]:
        left_out.append(f"{named_list('column', unnamed)} (no name, like an index)")
    notes = [f"Left out: {'; '.join(left_out)}.", *table.notes] if left_out else [*table.notes]
    texts = [column for column in table.named.values() if not _is_numeric(column)]
    if mixed := [column.title for column in texts if column.n_numbers]:
        notes.append(f"Read as text, for holding words as well as numbers: column {listed(mixed)}.")
    for column in texts:
        notes += spelling_notes(column.labels, f"column {column.title}")
    frame.attrs["notes"] = tuple(notes)
    return frame


def check_classes(target: pd.Series) -> None:
    """Refuse "DOG" beside "dog". In a code such as "a" or "Aa", case counts unless it is rare."""
    counts = target.value_counts()
    pairs = similar_pairs(label for label in counts.index if isinstance(label, str))
    for usual, rare in pairs:
        is_stray = 10 * counts[rare] < counts[usual] and len(pairs) <= _MOST_STRAY_CODES
        if is_stray or len(usual) > 2:
            raise InputError(f"In column {target.name!r}, {spelling_problem(usual, rare, 'class')}")


def without_blank_rows(table: Table) -> Table:
    """Drop the rows in which every value is missing, as in a row of dashes."""
    is_blank = np.ones(len(table.rows), dtype=bool)
    for column in (column for column in table.named.values() if column.number):
        is_blank &= column.kinds == Kind.MISSING if _is_numeric(column) else column.is_empty
    if not is_blank.any() or is_blank.all():
        return table
    return table.keeping(~is_blank, f"row {listed(table.rows[is_blank])} (no values)")


def typed(table: Table, column: Column) -> np.ndarray:
    """A column as whole numbers, numbers or text, with NaN for what is missing."""
    if not _is_numeric(column):
        return np.where(column.cells == "", np.nan, column.cells)
    if column.cells.dtype.kind in "iu":
        return column.cells
    (values,) = table.read_values([column])
    if not column.is_whole or np.isnan(values).any():
        return values
    if np.abs(values).max() < 2**53:
        return values.astype(np.int64)
    try:  # As floats, long ids would run together.
        return column.cells.astype(np.int64) if column.has_text else values
    except OverflowError:
        return column.cells
    except ValueError:
        return values


def _is_numeric(column: Column) -> bool:
    """Whether a column is numbers, with stray words at most; 2, 3, 4 and "5more" are categories."""
    if not column.n_words:
        return column.n_numbers > 0 or bool(column.is_empty.all())
    has_many = column.n_labels > _MOST_LEVELS
    # As categories, amounts such as $1.50 would quietly lose their order.
    if column.count(Kind.MARKED) == column.n_words and has_many:
        return True
    if column.n_words >= column.n_numbers:
        return False
    is_rare = column.n_words <= max(1, 0.05 * column.n_numbers)
    return is_rare or (has_many and len(set(column.cells[column.kinds >= Kind.WORD])) <= 3)
