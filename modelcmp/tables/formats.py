"""A grid as text, Markdown or CSV. In each, a name stays text whatever it holds."""

import csv
import io
import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import zip_longest

from tabulate import tabulate

from modelcmp.tables.grid import SIGNS, Cell, Grid, Row, split_code
from modelcmp.wording import one_line

# tabulate strips spaces from a cell, so padding travels through it as this noncharacter.
_PAD = "\ufdd0"
_BEST = "*"
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"


def cell_text(cell: Cell) -> str:
    """A cell without typesetting.

    >>> cell_text(Cell("0.93", "0.01", bold=True, mark="better"))
    '0.93 ± 0.01 *▲'
    """
    return cell.value + _signs(cell)


def to_text(grid: Grid) -> str:
    """The grid for a terminal, with a star for a bold cell."""
    room = [max(len(_signs(cell)) for cell in column) for column in zip(*grid.rows, strict=True)]
    rows = _with_details(grid, lambda cell, i: cell.value + _signs(cell).ljust(room[i], _PAD))
    header = [one_line(name) for name in grid.header]
    if grid.titles:
        header = [f"{one_line(a)}\n{b}" for a, b in zip(grid.titles, header, strict=True)]
    table = _tabulate(header, rows, "simple", grid.text_columns)
    lines = [line.rstrip() for line in table.replace(_PAD, " ").split("\n")]
    if grid.footer:
        lines.insert(-len(grid.footer), lines[-len(rows) - 1])
    footnote = " ".join(grid.footnote(_BEST)).replace(" = ", f"{_PAD}={_PAD}")  # Unbroken.
    notes = [
        textwrap.fill(note, 100, break_long_words=False, break_on_hyphens=False)
        for note in map(one_line, (footnote, *grid.notes))
        if note
    ]
    return "\n".join([*lines, "", *notes]).rstrip("\n").replace(_PAD, " ")


def to_markdown(grid: Grid) -> str:
    """The grid as a pipe table, as GitHub and Pandoc read it."""
    header = [markdown_text(name) for name in _flat_header(grid)]
    rows = _with_details(grid, lambda cell, _: _markdown_cell(cell))
    table = _tabulate(header, rows, "pipe", grid.text_columns)
    notes = [*map(markdown_text, grid.footnote()), *map(_markdown_note, grid.notes)]
    # A paragraph that began with "- " or "1. " would become a list.
    footnote = re.sub(r"^(\d+(?=[.)])|(?=[-+]))", r"\1\\", " ".join(notes).strip())
    return f"{table}\n\n{footnote}".rstrip("\n") + "\n"


def to_csv(grid: Grid) -> str:
    """The grid for a spreadsheet, with a star for a bold cell.

    All rows are equally long. A missing value is empty, and each sentence of the footnote is in
    the first column of a row of its own. An apostrophe leads whatever a spreadsheet would turn
    into a formula, a date or another number.
    """
    blanks = [""] * (len(grid.header) - 1)
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(map(_csv_text, _flat_header(grid)))
    writer.writerows(map(_csv_row, grid.rows))
    notes = [*grid.with_cells(lambda cell: replace(cell, detail="")).footnote(_BEST), *grid.notes]
    writer.writerows([_csv_text(note), *blanks] for note in notes)
    return output.getvalue()


def _signs(cell: Cell) -> str:
    return f" {_BEST if cell.bold else ''}{SIGNS[cell.mark]}".rstrip()


def _flat_header(grid: Grid) -> list[str]:
    """The header for a format that cannot group columns, with names such as "forest (f1)"."""
    pairs = zip_longest(grid.header, grid.titles)
    return [f"{name} ({title})" if title else name for name, title in pairs]


def _with_details(grid: Grid, text_of: Callable[[Cell, int], str]) -> list[list[str]]:
    """The text of each cell, given it and its column. Details get a row of their own."""
    rows = []
    for row in grid.rows:
        rows.append([text_of(cell, column) for column, cell in enumerate(row)])
        if any(cell.detail for cell in row):
            rows.append([cell.detail for cell in row])
    return rows


def _tabulate(
    header: Sequence[str], rows: Sequence[Sequence[str]], style: str, text_columns: int
) -> str:
    # tabulate reads control characters as rules and colours, and cannot align a table of no rows.
    cells = [[one_line(text) for text in row] for row in rows]
    sides = ["left" if column < text_columns else "right" for column in range(len(header))]
    align = sides if cells else None
    return tabulate(cells, header, tablefmt=style, disable_numparse=True, colalign=align)


def markdown_text(text: str) -> str:
    """Markdown that shows the text as it is written."""
    return re.sub(r"[\\`*_\[\]<>|&~^$#@]", r"\\\g<0>", one_line(text))


def _markdown_cell(cell: Cell) -> str:
    value = markdown_text(cell.value).strip()
    return f"{f'**{value}**' if cell.bold else value} {SIGNS[cell.mark]}"


def _markdown_note(note: str) -> str:
    return "".join(f"`{text}`" if code else markdown_text(text) for text, code in split_code(note))


def _csv_row(row: Row) -> list[str]:
    name, *cells = row
    return [_csv_text(name.text + _signs(name)), *map(_csv_value, cells)]


def _csv_value(cell: Cell) -> str:
    if not cell.text:
        return ""
    is_number = re.fullmatch(f"{_NUMBER}( ± {_NUMBER})?", cell.value)
    return cell_text(cell) if is_number else _csv_text(cell_text(cell))


def _csv_text(text: str) -> str:
    text = one_line(text)
    if re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d*[1-9])?", text):  # Shown just as it is written.
        return text
    is_converted = re.fullmatch(rf"[-+=@].*|{_NUMBER}%?|\d+([-/:]\d+)+", text.strip())
    return f"'{text}" if is_converted else text
