"""The rows of a sheet in an xlsx workbook."""

import io
import warnings
import zipfile
from pathlib import Path
from typing import Any

from modelcmp.errors import InputError
from modelcmp.readers.files.cells import cell_text
from modelcmp.readers.files.source import check_size
from modelcmp.wording import listed


def sheet_rows(content: bytes, sheet: str | int | None, path: Path) -> list[list[str]]:
    """Each row's cells as text, empty rows included."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_size(sum(member.file_size for member in archive.infolist()), path)
            parts = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
            has_merges = any(b"mergeCell " in archive.read(name) for name in parts)
        with warnings.catch_warnings():
            # openpyxl warns of styles and extensions that it skips; none holds a value.
            warnings.simplefilter("ignore", UserWarning)
            sheets = _open(content, computed=False)
            title = _choose(sheets, sheet, path)
            rows = _read(sheets[title], content)
            if has_merges:
                _fill_merged(rows, content, title)
            return rows
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise.
        raise InputError(
            f"{path} is a damaged xlsx workbook, or another kind of zip file; "
            "save the table as xlsx or CSV."
        ) from error


def _read(sheet: Any, content: bytes) -> list[list[str]]:
    rows = [_texts(row) for row in sheet.values]
    if any(cell.startswith("=") for row in rows for cell in row):
        # A formula that was never computed stays as text, so that it is not taken for a gap.
        computed = _open(content, computed=True)[sheet.title]
        for row, results in zip(rows, computed.values, strict=True):
            for position, result in enumerate(results[: len(row)]):
                if result is not None:
                    row[position] = cell_text(result)
    return rows


def _fill_merged(rows: list[list[str]], content: bytes, title: str) -> None:
    """Repeat a cell in each row that it is merged over, as pandas merges the keys of an index."""
    from openpyxl import load_workbook

    # Only the slower, full load knows of merges.
    for merged in load_workbook(io.BytesIO(content))[title].merged_cells.ranges:
        column, spanned = merged.min_col - 1, rows[merged.min_row - 1 : merged.max_row]
        if spanned and len(spanned[0]) > column:
            for row in filter(any, spanned[1:]):
                row += [""] * (column + 1 - len(row))
                row[column] = spanned[0][column]


def _open(content: bytes, *, computed: bool) -> dict[str, Any]:
    from openpyxl import load_workbook

    book = load_workbook(io.BytesIO(content), read_only=True, data_only=computed)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs state a wrong extent, which would cut rows off.
    return {sheet.title: sheet for sheet in book.worksheets}


def _choose(sheets: dict[str, Any], wanted: str | int | None, path: Path) -> str:
    titles = list(sheets)
    if wanted is None:
        visible = [title for title in titles if sheets[title].sheet_state == "visible"]
        filled = [title for title in visible if _has_table(sheets[title])]
        if len(filled) > 1:
            raise InputError(
                f"{path} has several sheets, {listed(map(repr, filled))}; choose one with `sheet=`."
            )
        return (filled or visible or titles)[0]
    if isinstance(wanted, int) and 0 <= wanted < len(titles):
        return titles[wanted]
    for title in titles:
        if title.strip().casefold() == str(wanted).strip().casefold():
            return title
    raise InputError(f"{path} has no sheet {wanted!r}; `sheet=` takes {listed(map(repr, titles))}.")


def _has_table(sheet: Any) -> bool:
    """Whether any row has two cells, which a cover sheet of titles and remarks has not."""
    return any(sum(map(bool, _texts(row))) > 1 for row in sheet.values)


def _texts(row: tuple[object, ...]) -> list[str]:
    texts = ["" if value is None else cell_text(value) for value in row]
    while texts and not texts[-1]:
        texts.pop()
    return texts
