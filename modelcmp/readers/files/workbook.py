"""A sheet of an xlsx, xls or ods workbook."""

import io
import re
import zipfile
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from modelcmp.errors import InputError
from modelcmp.readers.files.cells import cell_text
from modelcmp.readers.files.sheet import Sheet, choose_sheet
from modelcmp.readers.files.source import check_cells

_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_NEVER_COMPUTED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^<]*</f>(<v ?/>|<v></v>)?</c>')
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
            and _has_table(book.get_sheet_by_index(at))
        ]
        position = choose_sheet(book.sheet_names, wanted, source, likely=likely or [0])
        sheet = book.get_sheet_by_index(position)
        rows = [list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    except (CalamineError, zipfile.BadZipFile):
        raise InputError(
            f"{source} is a damaged or locked workbook, or another kind of document; save the "
            "table as xlsx or CSV."
        ) from None
    # pandas merges the keys of an index downwards. A header's merges are read from its gaps.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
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
            last_rows = {cell[1]: cell[2] for cell in _FILLED_CELL.finditer(xml)}
            width = max(map(_column_number, last_rows), default=0)
            check_cells(width * max(map(int, last_rows.values()), default=0), source)
            notes = (_FORMULA_NOTE,) if _NEVER_COMPUTED.search(xml) else notes
    return notes


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _has_table(sheet: Any) -> bool:
    """Whether any row has two cells, which a cover sheet of titles and remarks has not."""
    return any(sum(cell != "" for cell in row) > 1 for row in sheet.to_python(nrows=200))
