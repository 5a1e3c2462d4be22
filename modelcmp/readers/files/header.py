"""Finds a table's header below its title rows."""

import re
from collections import Counter
from collections.abc import Sequence

from modelcmp.errors import InputError
from modelcmp.readers.files.notation import Kind, Notation, parse_cell


def find_header(sample: Sequence[tuple[int, Sequence[str]]]) -> int:
    """The header's position among a file's first rows that are not empty, given with numbers."""
    rows = [row for _, row in sample]
    start = _first_full_row(rows)
    # Export details may be as wide as a narrow table; an empty row then sets the table off.
    below = next((at for at in range(start, len(rows)) if _has_numbers(rows[at])), 0) - 1
    is_set_off = below > start and sample[below][0] > sample[below - 1][0] + 1
    return below if is_set_off and len(rows[below]) > 1 and all(rows[below]) else start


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


def column_names(header: Sequence[str], source: str) -> list[str]:
    """The header's names, which must differ; "" also where pandas wrote "Unnamed: 0"."""
    names = ["" if re.fullmatch(r"Unnamed: [\d.]+", name) else name for name in header]
    seen: dict[str, int] = {}
    for number, name in enumerate(names, 1):
        if name and seen.setdefault(name, number) != number:
            raise InputError(
                f"{source}: columns {seen[name]} and {number} are both named {name!r}. "
                "The header must be one row, with a different name for each column."
            )
    return names


def is_number(text: str) -> bool:
    """Whether a cell is a number in any notation."""
    return parse_cell(text, Notation())[1] < Kind.MISSING


def _has_numbers(row: Sequence[str]) -> bool:
    return any(map(is_number, row))
