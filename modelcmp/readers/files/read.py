"""Reads the table in a CSV, TSV or xlsx file."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd

from modelcmp.errors import InputError
from modelcmp.readers.files.cells import Cells, tidy
from modelcmp.readers.files.delimited import decode, find_separator, text_rows
from modelcmp.readers.files.header import column_names, find_header
from modelcmp.readers.files.source import expanded, read_bytes
from modelcmp.readers.files.workbook import sheet_rows
from modelcmp.wording import counted, listed

Row = tuple[int, list[str]]

_SAMPLE_ROWS = 200
_CELLS_PER_BATCH = 200_000


def read_cells(path: str | os.PathLike[str], *, sheet: str | int | None, encoding: str) -> Cells:
    """The table in a file, whose kind is told from its contents rather than its name."""
    path = expanded(path)
    content = read_bytes(path)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old .xls or a locked workbook; save it as xlsx or CSV.")
    if content.startswith(b"PK\x03\x04"):
        return _tabulate(sheet_rows(content, sheet, path), str(path), separator=None)
    if sheet is not None:
        raise InputError(f"{path} is not an xlsx workbook, so it has no sheets; omit `sheet=`.")
    text = decode(content, encoding, path)
    del content
    separator = find_separator(text)
    return _tabulate(text_rows(text, separator, path), str(path), separator=separator)


def _tabulate(rows: Iterable[list[str]], source: str, *, separator: str | None) -> Cells:
    filled = ((number, row) for number, row in enumerate(rows, 1) if any(map(tidy, row)))
    sample = [(number, list(map(tidy, row))) for number, row in islice(filled, _SAMPLE_ROWS)]
    if separator == "|":  # Markdown draws a rule under the header.
        sample = [(n, row) for n, row in sample if not re.fullmatch("[-:]+", "".join(row))]
    if not sample:
        raise InputError(f"{source} is empty; it needs a header and rows below it.")
    start = find_header(sample)
    header, body = sample[start][1], sample[start + 1 :]
    header = _widened(header, [row for _, row in body], separator)
    footer: list[Row] = []
    fitted = _fit(chain(body, filled), header, source, footer, is_text=separator is not None)
    numbers, cells = _collect(fitted, len(header))
    if not len(numbers):
        raise InputError(f"{source} has no rows below its header (row {sample[start][0]}).")
    names = column_names(header, source)
    kept = [column for column, name in enumerate(names) if name or any(cells[column])]
    remarks = [f"row {number}" for number, row in footer if not row[0].startswith("```")]
    return Cells(
        source,
        [names[column] for column in kept],
        [cells[column] for column in kept],
        pd.Index(numbers),
        notes=(f"Text below the table was left out: {listed(remarks)}.",) if remarks else (),
    )


def _widened(header: list[str], body: list[list[str]], separator: str | None) -> list[str]:
    """The header with an empty name for each column that it leaves out by convention."""
    if separator is None:
        return header + [""] * (max(map(len, body), default=0) - len(header))
    # R writes no cell above its row names. With commas, the extra cell may be half a number.
    is_one_short = all(len(row) == len(header) + 1 for row in body) and any(r[-1] for r in body)
    return ["", *header] if is_one_short and separator != "," and header[0] else header


def _fit(
    rows: Iterable[Row], header: list[str], source: str, footer: list[Row], *, is_text: bool
) -> Iterator[Row]:
    """The rows at the header's width. Closing lines of plain text go to `footer`."""
    width = len(header)
    needed = max(position for position, name in enumerate(header, 1) if name) if is_text else 0
    for number, row in rows:
        if len(row) == 1 < needed:
            footer.append((number, row))
            continue
        if footer:
            number, row = footer[0]
        if len(row) != width:
            if len(row) < needed or "".join(row[width:]).strip():
                raise InputError(
                    f"{source}, row {number} has {counted(len(row), 'cell')}, but the header has "
                    f"{width}. Give each row a cell per column, and quote any cell that holds "
                    "the separator."
                )
            row = (row + [""] * width)[:width]
        if row != header:  # Files that were joined end to end repeat it.
            yield number, row


def _collect(rows: Iterator[Row], width: int) -> tuple[np.ndarray, np.ndarray]:
    """The row numbers and the columns of tidy cells, in which equal texts share their memory."""
    numbers: list[int] = []
    batches = [np.empty((width, 0), dtype=object)]
    while True:
        cells: list[str] = []
        for number, row in islice(rows, _CELLS_PER_BATCH // width + 1):
            numbers.append(number)
            cells += row
        if not cells:
            return np.array(numbers), np.concatenate(batches, axis=1)
        codes, texts = pd.factorize(np.array(cells, dtype=object))
        by_column = np.ascontiguousarray(codes.reshape(-1, width).T)
        batches.append(np.array(list(map(tidy, texts)), dtype=object)[by_column])
