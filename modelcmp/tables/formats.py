"""A grid as text, Markdown or CSV. In each, a name stays text whatever it holds."""

import csv
import io
import re
import textwrap
from collections.abc import Sequence

from tabulate import tabulate

from modelcmp.tables.grid import BEST, SIGNS, Cell, Grid, Row, one_line, split_code

# tabulate strips spaces from a cell, so padding travels through it as this noncharacter.
_PAD = "\ufdd0"
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"


def cell_text(cell: Cell) -> str:
    """A cell without typesetting.

    >>> cell_text(Cell("0.93", "0.01", bold=True, mark="better"))
    '0.93 ± 0.01 *▲'
    """
    return cell.value + _signs(cell)


def aligned_text(
    header: Sequence[str], rows: Sequence[Sequence[str]], *, text_columns: int = 1
) -> str:
    """Columns for a terminal: the first `text_columns` flush left, the others flush right.

    >>> print(aligned_text(["model", "rank"], [["007", "1.50"], ["forest", "12.00"]]))
    model      rank
    -------  ------
    007        1.50
    forest    12.00
    """
    return _tabulate(header, rows, "simple", text_columns)


def to_text(grid: Grid) -> str:
    """The grid for a terminal, with a star for a bold cell."""
    room = [max(len(_signs(cell)) for cell in column) for column in zip(*grid.rows, strict=True)]
    rows = [
        [
            cell.value + _signs(cell).ljust(width, _PAD)
            for cell, width in zip(row, room, strict=True)
        ]
        for row in grid.rows
    ]
    table = aligned_text(grid.header, rows, text_columns=grid.text_columns)
    if grid.spans:
        table = _under_titles(grid, rows, table)
    lines = [line.rstrip() for line in table.replace(_PAD, " ").split("\n")]
    if grid.footer:
        lines.insert(-len(grid.footer), lines[-len(rows) - 1])
    notes = [
        textwrap.fill(one_line(note), 100, break_long_words=False, break_on_hyphens=False)
        for note in ("  ".join(grid.key(BEST)), *grid.notes)
        if note
    ]
    return "\n".join([*lines, "", *notes]).rstrip("\n")


def to_markdown(grid: Grid) -> str:
    """The grid as a pipe table, as GitHub and Pandoc read it."""
    header = [_markdown(name) for name in grid.flat_header]
    rows = [list(map(_markdown_cell, row)) for row in grid.rows]
    table = _tabulate(header, rows, "pipe", grid.text_columns)
    notes = [*map(_markdown, grid.key("Bold")), *map(_markdown_note, grid.notes)]
    # A paragraph that began with "- " or "1. " would become a list.
    footnote = re.sub(r"^(\d*)([-+.)])", r"\1\\\2", " ".join(notes).strip())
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
    writer.writerow(map(_csv_text, grid.flat_header))
    writer.writerows(map(_csv_row, grid.rows))
    writer.writerows([_csv_text(note), *blanks] for note in (*grid.key(BEST), *grid.notes))
    return output.getvalue()


def _signs(cell: Cell) -> str:
    return f" {BEST if cell.bold else ''}{SIGNS[cell.mark]}".rstrip()


def _under_titles(grid: Grid, rows: list[list[str]], table: str) -> str:
    """The table below the titles of its spans, with wider columns where a title needs them."""
    widths = [len(rule) for rule in table.split("\n")[1].split()]
    header = list(grid.header)
    titles = [" " * width for width in widths[: grid.text_columns]]
    rules = titles.copy()
    for title, columns in grid.groups:
        room = sum(widths[column] + 2 for column in columns) - 2
        lacking = _width(title) - room
        if lacking > 0:  # tabulate makes a column two wider than its name.
            name = header[columns[0]]
            header[columns[0]] = _PAD * (widths[columns[0]] + lacking - 2 - _width(name)) + name
        spare = max(-lacking, 0)
        titles.append(" " * (spare // 2) + one_line(title) + " " * (spare - spare // 2))
        rules.append("-" * max(room, _width(title)))
    if header != list(grid.header):
        table = aligned_text(header, rows, text_columns=grid.text_columns)
    return "\n".join(["  ".join(titles), "  ".join(rules), table])


def _width(text: str) -> int:
    """The places that the text takes in a terminal, which is the length of a rule over it."""
    return len(tabulate([[one_line(text)]], disable_numparse=True).partition("\n")[0])


def _tabulate(
    header: Sequence[str], rows: Sequence[Sequence[str]], style: str, text_columns: int
) -> str:
    # tabulate reads control characters as rules and colours, and cannot align a table of no rows.
    cells = [[one_line(text) for text in row] for row in rows]
    sides = ["left" if column < text_columns else "right" for column in range(len(header))]
    return tabulate(
        cells,
        [one_line(name) for name in header],
        tablefmt=style,
        disable_numparse=True,
        colalign=sides if cells else None,
    )


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~^$#@]", r"\\\g<0>", one_line(text))


def _markdown_cell(cell: Cell) -> str:
    value = _markdown(cell.value).strip()
    return f"{f'**{value}**' if cell.bold else value} {SIGNS[cell.mark]}"


def _markdown_note(note: str) -> str:
    return "".join(f"`{text}`" if code else _markdown(text) for text, code in split_code(note))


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
