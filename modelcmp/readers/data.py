"""Reads a file of features and targets, or of predictions."""

import numpy as np
import pandas as pd

from modelcmp.errors import InputError
from modelcmp.readers.files.cells import Cells
from modelcmp.readers.files.notation import Kind
from modelcmp.readers.files.read import read_cells
from modelcmp.readers.files.source import Source
from modelcmp.readers.files.values import read_values
from modelcmp.readers.layouts.dropping import without_named
from modelcmp.readers.layouts.spellings import spelling_notes
from modelcmp.readers.layouts.summaries import without_summary_data
from modelcmp.wording import listed, named_list

# A column with more distinct cells than this holds amounts rather than the levels of a scale.
_MOST_LEVELS = 12


def read_data(
    path: Source, *, sheet: str | int | None = None, encoding: str = "utf-8", drop: object = None
) -> pd.DataFrame:
    """Read a table with a column per variable, in any format of `read_scores`.

    The columns hold numbers or stripped text, with NaN for what is missing. The index is each
    row's number in the file. `attrs["notes"]` holds sentences on what was left out or assumed.
    """
    table = read_cells(path, sheet=sheet, encoding=encoding)
    if table.n_index and not any(table.names[: table.n_index]):
        table = table.without(range(table.n_index))
    table = without_summary_data(without_named(table, drop))
    named = [column for column, name in enumerate(table.names) if name]
    if not named:
        raise InputError(f"{table.source} has no named column; add a header row.")
    numeric = {column for column in named if _is_numeric(table, column)}
    table = _without_blank_rows(table, named, numeric)
    frame = pd.DataFrame(
        {table.names[c]: _numbers(table, c) if c in numeric else _texts(table, c) for c in named},
        index=table.rows,
    )
    left_out = list(table.left_out)
    if unnamed := [column + 1 for column, name in enumerate(table.names) if not name]:
        left_out.append(f"{named_list('column', unnamed)} (no name, like an index)")
    notes = [f"Left out: {'; '.join(left_out)}."] * bool(left_out) + list(table.notes)
    if mixed := [c for c in named if c not in numeric and table.numbers(c).n_numbers]:
        notes.append(
            f"Read as text, for holding words as well as numbers: column "
            f"{listed(map(table.title, mixed))}."
        )
    for column in sorted(set(named) - numeric):
        notes += spelling_notes(pd.unique(table.columns[column]), f"column {table.title(column)}")
    frame.attrs["notes"] = tuple(notes)
    return frame


def _without_blank_rows(table: Cells, named: list[int], numeric: set[int]) -> Cells:
    """Drop the rows in which every value is missing, as in a row of dashes."""
    is_blank = np.ones(len(table.rows), dtype=bool)
    for column in named:
        is_blank &= (
            table.numbers(column).kinds == Kind.MISSING
            if column in numeric
            else table.columns[column] == ""
        )
    if not is_blank.any() or is_blank.all():
        return table
    return table.keeping(~is_blank, f"row {listed(table.rows[is_blank])} (no values)")


def _is_numeric(table: Cells, column: int) -> bool:
    """Whether a column is numbers, with stray words at most; 2, 3, 4 and "5more" are categories."""
    numbers, cells = table.numbers(column), table.columns[column]
    if cells.dtype != object:
        return True
    if not numbers.n_words:
        return numbers.n_numbers > 0 or not any(cells)
    # As categories, amounts such as $1.50 would quietly lose their order.
    if numbers.n_marked == numbers.n_words and len(set(cells)) > _MOST_LEVELS:
        return True
    if numbers.n_words >= numbers.n_numbers:
        return False
    if numbers.n_words <= max(1, 0.05 * numbers.n_numbers):
        return True
    return len(set(cells[numbers.kinds >= Kind.WORD])) <= 3 and len(set(cells)) > _MOST_LEVELS


def _numbers(table: Cells, column: int) -> np.ndarray:
    if table.columns[column].dtype.kind in "iu":
        return table.columns[column]
    (values,) = read_values(table, [column])
    if not table.numbers(column).are_whole or np.isnan(values).any():
        return values
    if np.abs(values).max() < 2**53:
        return values.astype(np.int64)
    if (cells := table.columns[column]).dtype != object:
        return values
    try:
        return cells.astype(np.int64)  # As floats, long ids would run together.
    except OverflowError:
        return cells
    except ValueError:
        return values


def _texts(table: Cells, column: int) -> np.ndarray:
    cells = table.columns[column]
    return np.where(cells == "", np.nan, cells)
