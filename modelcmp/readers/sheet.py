"""Rows of text as a table: finds the header below any titles, and the remarks among the rows."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice, pairwise, zip_longest

import numpy as np
import pandas as pd

from modelcmp.errors import InputError
from modelcmp.readers.names import role_of
from modelcmp.readers.numbers import Kind, Notation, is_number, parse_cell
from modelcmp.readers.source import check_cells
from modelcmp.readers.table import Table, named_table, tidy
from modelcmp.wording import counted, listed

Row = tuple[int, list[str]]

_SAMPLE_ROWS = 200
_MOST_LEVELS = 4
_FRACTION = re.compile(r"^-?\d*[.,]\d\d")
# What papers print on a line of its own below a score: (0.01), ±0.01 or +0.2 [0.1, 0.3]. In a
# row of units, a dash stands for none.
_BELOW_SCORE = re.compile(r"([-–—]|\(.*\)|±.*|[-+−\d.]* ?\[.*\])?")


@dataclass(frozen=True)
class Sheet:
    """A table before its header is known.

    Attributes:
        rows: Each row's number in the file, from 1, and its cells.
        separator: What stood between the cells of delimited text, whose rows must all be full.
        is_typeset: Whether a row with nothing but a label is a heading within the table.
        caption: The text that goes with the table.
        notes: Sentences on what may have been lost.
    """

    rows: Iterable[Row]
    separator: str | None = None
    is_typeset: bool = False
    caption: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def choose_sheet(
    titles: Sequence[str], wanted: str | int | None, source: str, *, likely: Sequence[int] = ()
) -> int:
    """The position of the table that `sheet=` names, or of the only likely one."""
    if wanted is None:
        first, *others = likely or range(len(titles))
        if others:
            shown = listed((repr(titles[at]) for at in (first, *others)), most=20)
            raise InputError(f"{source} has several tables, {shown}; choose one with `sheet=`.")
        return first
    plain = [title.strip().casefold() for title in titles]
    if not isinstance(wanted, int) and str(wanted).strip().casefold() in plain:
        return plain.index(str(wanted).strip().casefold())
    if str(wanted).isdecimal() and int(wanted) < len(titles):
        return int(wanted)
    raise InputError(
        f"{source} has no sheet {wanted!r}; `sheet=` takes {listed(map(repr, titles), most=20)}."
    )


def sheet_table(sheet: Sheet, source: str) -> Table:
    shared_tidy = lru_cache(maxsize=2**16)(tidy)  # Equal cells share their memory.
    rows = ((number, list(map(shared_tidy, row))) for number, row in sheet.rows)
    filled = ((number, row) for number, row in rows if any(row))
    if not (sample := list(islice(filled, _SAMPLE_ROWS))):
        raise InputError(f"{source} is empty; it needs a header and rows below it.")
    start, end = _find_header(sample)
    header = [_widened(row, sample[end:], sheet.separator) for _, row in sample[start:end]]
    paths, remarks, numbers, cells = _header_paths(header), list[Row](), [], []
    for number, row in _body(chain(sample[end:], filled), header, sheet, source, remarks):
        numbers.append(number)
        cells += row
        check_cells(len(cells), source)
    if not numbers:
        raise InputError(f"{source} has no rows below its header (row {sample[end - 1][0]}).")
    columns = np.array(cells, dtype=object).reshape(len(numbers), -1).T
    table = named_table(source, paths, list(columns), pd.Index(numbers))
    lines = [number for number, row in remarks if not row[0].startswith("```")]
    # A heading within a table speaks of its own rows only.
    around = [*sample[:start], *(remark for remark in remarks if remark[0] > numbers[-1])]
    titles = [", ".join(filter(None, row)) for _, row in around]
    return replace(
        table,
        columns=[column for column in table.columns if column.name or any(column.labels)],
        caption=(*sheet.caption, *table.caption, *titles),
        left_out=(f"row {listed(lines, 3)} (not scores)",) if lines else (),
        notes=sheet.notes,
    )


def _widened(header: list[str], body: list[Row], separator: str | None) -> list[str]:
    """The header with an empty name for each column that it leaves out by convention."""
    rows = [row for _, row in body]
    if separator is None:
        return header + [""] * (max(map(len, rows), default=0) - len(header))
    # R writes no cell above its row names. With commas, the extra cell may be half a number.
    is_one_short = all(len(row) == len(header) + 1 for row in rows) and any(r[-1] for r in rows)
    return ["", *header] if is_one_short and separator != "," and header[0] else header


def _body(
    rows: Iterable[Row], header: list[list[str]], sheet: Sheet, source: str, remarks: list[Row]
) -> Iterator[Row]:
    """The rows at the header's width. Headings and closing lines of text go to `remarks`."""
    width = max(map(len, header))
    needed = max(at for row in header for at, name in enumerate(row, 1) if name)
    # Files that were joined end to end repeat the header, as do the sections of a paper's table.
    repeated = [row[1:] for row in header if sheet.is_typeset and not any(map(is_number, row))]
    pending: list[Row] = []
    for line, cells in rows:
        is_label = needed > 1 and not any(cells[1:])
        is_spread = not cells[0] and all(map(_BELOW_SCORE.fullmatch, cells[1:]))
        if is_spread or (is_label and sheet.is_typeset):
            remarks.append((line, cells))
            continue
        pending.append((line, cells))
        if is_label and (len(cells) == 1 or len(cells[0].split()) > 2 or cells[0].endswith(".")):
            continue  # A remark, unless more rows follow.
        for number, row in pending:
            if (sheet.separator and len(row) < needed) or any(row[width:]):
                raise InputError(
                    f"{source}, row {number} has {counted(len(row), 'cell')}, but the header has "
                    f"{width}. Give each row a cell per column, and quote any cell that holds "
                    "the separator."
                )
            fitted = row[:width] + [""] * (width - len(row))
            if fitted not in header and fitted[1:] not in repeated:
                yield number, fitted
        pending.clear()
    remarks += pending


def _find_header(sample: Sequence[Row]) -> tuple[int, int]:
    """Where the header starts and ends among a file's first filled rows."""
    rows = [row for _, row in sample]
    start = _first_full_row(rows)
    # Before any score, the header may come again with another first cell, which names the rows.
    for at in range(start + 1, min(start + _MOST_LEVELS, len(rows) - 1)):
        if any(map(_FRACTION.search, rows[at])):
            break
        if rows[at][1:] == rows[start][1:] and len(set(rows[at])) > 2 and rows[at][0]:
            return at, at + 1
    # Export details may be as wide as a narrow table; an empty row then sets the table off.
    below = next((at for at in range(start, len(rows)) if _has_numbers(rows[at])), 0) - 1
    is_set_off = below > start and sample[below][0] > sample[below - 1][0] + 1
    if is_set_off and len(rows[below]) > 1 and all(rows[below]):
        start = below
    if start and _names_index(keys := rows[start]) and not any(rows[start - 1][: keys.index("")]):
        start -= 1
    end = start + 1
    while end < min(len(rows) - 1, start + _MOST_LEVELS) and _continues_header(rows, start, end):
        end += 1
    while 0 < start > end - _MOST_LEVELS and any((above := rows[start - 1])[1:]):
        if not (_repeats(rows[start:end]) or (_repeats([above]) and not above[0])):
            break
        start -= 1
    # pandas names the index in a row of its own, where a paper would have a heading.
    if end < len(rows) - 1 and _is_leading(rows[end]):
        top, last = rows[start][0], rows[end - 1][0]
        is_heading = end == start + 1 or (top and last in ("", top))
        end += _names_index(rows[end]) or not is_heading
    return start, end


def _first_full_row(rows: Sequence[Sequence[str]]) -> int:
    """The position of the first row that spans the columns in use."""
    filled = [{position for position, cell in enumerate(row) if cell} for row in rows]
    widest = max(map(len, filled))
    body = [cells for cells in filled if len(cells) >= min(widest, 2)]
    body = body[len(body) // 2 :]
    counts = Counter(position for cells in body for position in cells)
    used = {position for position, count in counts.items() if 2 * count > len(body)}

    def spans(cells: set[int]) -> bool:
        # Leading columns may be an index, which needs no name.
        named = {position for position in used if position >= min(cells)}
        return 2 * len(cells) > min(widest, 2 * len(used) + 2) and named <= cells

    first = next((row for row, cells in enumerate(filled) if spans(cells)), 0)
    if not _has_numbers(rows[first]):
        return first
    # That row may be data, under a header with a gap in it.
    above = (
        row
        for row in reversed(range(first))
        if 2 * len(filled[row]) >= widest
        and (len(filled[row]) > 1 or min(filled[row]) > min(filled[first]))
        and not _has_numbers(rows[row])
    )
    return next(above, first)


def _continues_header(rows: Sequence[Sequence[str]], start: int, end: int) -> bool:
    """Whether the row at `end` gives units, or tells apart columns that those above do not."""
    row, first = rows[end], next(at for at, cell in enumerate(rows[start]) if cell)
    if _is_leading(row) or any(map(_FRACTION.search, row)):
        return False
    below = rows[end + 1]
    are_units = [
        parse_cell(cell, Notation())[1] == Kind.WORD and is_number(under)
        for cell, under in zip(row, below, strict=False)
        if cell
    ]
    if len(are_units) > 1 and all(are_units) and not row[0] and not is_number(below[0]):
        return True
    columns = list(zip_longest(*rows[start : end + 1], fillvalue=""))
    above = [column[:-1] for column in columns[first:] if column[-1]]
    is_unclear = len(set(above)) < len(above) or not all(map(any, above))
    is_unlabelled = row[0] in ("", rows[end - 1][0]) or role_of(row[0]) is not None
    is_over_scores = not _has_numbers(row) and any(map(_has_numbers, rows[end + 1 : end + 4]))
    return is_unclear and (is_unlabelled or is_over_scores)


def _header_paths(header: list[list[str]]) -> list[tuple[str, ...]]:
    """The header's cells above each column. A merged cell leaves gaps to its right."""
    width = max(map(len, header))
    rows = [row + [""] * (width - len(row)) for row in header]
    has_keys = _is_leading(rows[-1]) if len(rows) > 2 else len(rows) == 2 and _names_index(rows[1])
    keys = list(filter(None, rows.pop())) if has_keys else []
    for row, lower in reversed(list(pairwise(rows))):
        for at in range(1, width):
            if not row[at] and lower[at] and lower[at - 1] not in ("", row[at - 1]):
                row[at] = row[at - 1]
    corner = [row[0] for row in rows]
    if len(rows) > 1 and not keys and all(corner) and corner[0] != rows[0][1]:
        # The corner names the header's rows, or else its last cell with a role names the column.
        named = [cell for cell in corner if role_of(cell)] or corner
        keys = ["" if corner[-1].lower() == "metric" else named[-1]]
    return [(key,) for key in keys] + list(zip(*rows, strict=True))[len(keys) :]


def _names_index(row: Sequence[str]) -> bool:
    """Whether a row names the rows below it. pandas' LaTeX has the columns' name in the corner."""
    return _is_leading(row) and all(map(role_of, filter(None, row)))


def _repeats(header: Sequence[Sequence[str]]) -> bool:
    columns = [column for column in zip_longest(*header, fillvalue="") if any(column)]
    return len(set(columns)) < len(columns)


def _is_leading(row: Sequence[str]) -> bool:
    """Whether a row holds only a few words at its start."""
    n_filled = sum(map(bool, row))
    return n_filled < len(row) and all(row[:n_filled]) and not _has_numbers(row)


def _has_numbers(row: Sequence[str]) -> bool:
    return any(map(is_number, row))
