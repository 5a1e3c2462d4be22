"""A sheet of an xlsx, xls or ods workbook."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO, Any
from xml.etree import ElementTree

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from modelcmp.errors import InputError
from modelcmp.readers.sheet import Sheet, choose_sheet
from modelcmp.readers.source import check_cells
from modelcmp.readers.table import cell_text

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c (?:[^>]* )?r="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_NEVER_COMPUTED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^<]*</f>(<v ?/>|<v></v>)?</c>')
# A sheet of more cells than this must have one in a hundred filled.
_LARGEST_SPARSE = 10**6
_FORMULA_NOTE = (
    "The workbook has formulas without a stored result, which read as empty cells; open and save "
    "it in a spreadsheet program to compute them."
)


def workbook_sheet(content: bytes, wanted: str | int | None, source: str) -> Sheet:
    try:
        notes = _inspect(content, source) if content.startswith(b"PK") else ()
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        likely = [
            at
            for at, about in enumerate(book.sheets_metadata)
            if wanted is None
            and about.visible == SheetVisibleEnum.Visible
            and _has_table(book.get_sheet_by_index(at, load_merged_cells=False))
        ]
        position = choose_sheet(book.sheet_names, wanted, source, likely=likely or [0])
        try:
            sheet = book.get_sheet_by_index(position, load_merged_cells=True)
            merged = sheet.merged_cell_ranges or []
        except MergedCellsNotSupported:  # An ods file.
            sheet, merged = book.get_sheet_by_index(position, load_merged_cells=False), []
        rows = [list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError):
        raise InputError(
            f"{source} is a damaged or locked workbook, or another kind of document; save the "
            "table as xlsx or CSV."
        ) from None
    # pandas merges the keys of an index downwards. A header's merges are read from its gaps.
    for (top, left), (bottom, _) in merged:
        for row in filter(any, rows[top + 1 : bottom + 1]):
            row[left : left + 1] = rows[top][left : left + 1]
    return Sheet(enumerate(rows, 1), caption=(sheet.name,), notes=notes)


def _inspect(content: bytes, source: str) -> tuple[str, ...]:
    """Refuse a stray far cell, up to which calamine would reserve memory, and note formulas."""
    notes: tuple[str, ...] = ()
    archive = zipfile.ZipFile(io.BytesIO(content))
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            xml = archive.read(name)
            cells = _FILLED_CELL.finditer(xml)
            _check_span(((int(cell[2]), _column_number(cell[1]), 1) for cell in cells), source)
            notes = (_FORMULA_NOTE,) if _NEVER_COMPUTED.search(xml) else notes
        elif name == "content.xml":
            _check_span(_ods_cells(archive.open(name)), source)
    return notes


def _check_span(cells: Iterable[tuple[int, int, int]], source: str) -> None:
    """Each block of filled cells comes as its last row, its last column and its size."""
    height = width = n_filled = 0
    for row, column, count in cells:
        height, width, n_filled = max(height, row), max(width, column), n_filled + count
    check_cells(height * width, source)
    if height * width > max(_LARGEST_SPARSE, 100 * n_filled):
        raise InputError(
            f"{source} has a sheet of {height:,} rows and {width:,} columns, but only {n_filled:,} "
            "filled cells. Clear the stray cells that lie far from the table."
        )


def _ods_cells(file: IO[bytes]) -> Iterator[tuple[int, int, int]]:
    row = 0
    for _, element in ElementTree.iterparse(file):
        if element.tag.endswith("}table"):
            row = 0
        elif element.tag.endswith("}table-row"):
            row, column = row + _repeats(element), 0
            for cell in element:
                column += _repeats(cell)
                if len(cell) or any("}value" in key for key in cell.attrib):
                    yield row, column, _repeats(element) * _repeats(cell)
            element.clear()


def _repeats(element: ElementTree.Element) -> int:
    counts = (count for key, count in element.items() if key.endswith("-repeated"))
    return int(next(filter(str.isdecimal, counts), 1))


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _has_table(sheet: Any) -> bool:
    """Whether any row has two cells, which a cover sheet of titles and remarks has not."""
    return any(sum(cell != "" for cell in row) > 1 for row in sheet.to_python(nrows=200))
