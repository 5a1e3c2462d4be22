"""Reads the table in a file, whose format is found from its contents rather than its name."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.errors import InputError
from modelcmp.readers import typeset
from modelcmp.readers.records import is_json, json_table, json_values, parquet_table
from modelcmp.readers.sheet import Row, Sheet, choose_sheet, sheet_table
from modelcmp.readers.source import Source, check_cells, decode, read_content, source_name
from modelcmp.readers.table import Column, Table, tidy

# A larger file is not searched for typeset tables, and is parsed by pandas if it is clean.
_LONGEST_DOCUMENT = 5 * 10**6
_SAMPLE_CHARS = 10**6
_OTHER_FORMATS = {
    "HTML or XML": r"\s*<(!doctype|\?xml|html|table|div)",
    "ARFF": r"(\s*%.*\n)*\s*@relation\s",
}
# On a tie the earlier one wins: commas also turn up inside numbers and names.
_SEPARATORS = "\t;,|"
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
# From pandas 3.1 on, the default parser keeps every digit, and the keyword is deprecated.
_IS_OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_EVERY_DIGIT = {"float_precision": "round_trip"} if _IS_OLD_PANDAS else {}


def read_table(
    file: Source,
    *,
    sheet: str | int | None = None,
    encoding: str = "utf-8",
    from_json: Callable[[list[Any], str], Any] = json_table,
) -> Any:
    """The table in a file, given by its path or open; or what `from_json` makes of JSON values."""
    content, source = read_content(file), source_name(file)
    if isinstance(content, bytes):
        if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            from modelcmp.readers.workbook import workbook_sheet

            return sheet_table(workbook_sheet(content, sheet, source), source)
        if content.startswith(b"PAR1") and b"\0" in content:
            _refuse_sheet(sheet, source)
            return parquet_table(content, source)
        is_large = len(content) > _LONGEST_DOCUMENT and sheet is None and encoding == "utf-8"
        if is_large and (table := _clean_table(content, source)):
            return table
    text = decode(content, encoding, source)
    if len(text) < _LONGEST_DOCUMENT and not is_json(text):
        document = re.sub(r"\r\n?", "\n", text)
        if sheets := typeset.markdown_sheets(document) or typeset.latex_sheets(document):
            titles = [f"table {number + 1}" for number in range(len(sheets))]
            return sheet_table(sheets[choose_sheet(titles, sheet, source)], source)
    for name, start in _OTHER_FORMATS.items():
        if re.match(start, text[:20_000], re.IGNORECASE):
            raise InputError(
                f"{source} is {name}, which is not read. Save the table as CSV, xlsx, JSON, "
                "Parquet, Markdown or LaTeX."
            )
    _refuse_sheet(sheet, source)
    if is_json(text):
        return from_json(json_values(text, source), source)
    return sheet_table(_delimited_sheet(text, source), source)


def _refuse_sheet(sheet: str | int | None, source: str) -> None:
    if sheet is not None:
        raise InputError(f"{source} is not a workbook, so it has no sheets; omit `sheet=`.")


def _delimited_sheet(text: str, source: str) -> Sheet:
    """The separator is the one that cuts the most lines into the same number of cells."""
    start = text[:_SAMPLE_CHARS]
    sample = list(islice(filter(str.strip, _LINE.findall(start)), 200))
    dialect: dict[str, Any] = {"skipinitialspace": True}
    if "Key_Scheme" in start and not re.search(r'(?m)(^|[,;\t])"', start):  # Weka's quotes.
        dialect |= {"quotechar": "'", "escapechar": "\\"}

    def agreement(separator: str) -> int:
        try:
            widths = Counter(map(len, csv.reader(sample, delimiter=separator, **dialect)))
        except csv.Error:
            return 0
        return max((count for width, count in widths.items() if width > 1), default=0)

    if not agreement(separator := max(_SEPARATORS, key=agreement)):
        separator = " " if agreement(" ") == len(sample) > 1 else ","
    check_cells(text.count(separator), source)
    # The added line is an empty row, unless a quote that was never closed swallows it.
    lines = chain(map(re.Match.group, _LINE.finditer(text)), ["\n"])
    return Sheet(_numbered(csv.reader(lines, delimiter=separator, **dialect), source), separator)


def _numbered(rows: Iterator[list[str]], source: str) -> Iterator[Row]:
    number = 0
    try:
        for number, (row, following) in enumerate(pairwise(chain(rows, [None])), 1):
            if row and following is None:
                problem = "a quote is never closed; close or remove it"
                raise InputError(f"{source}, row {number}: {problem}.")
            yield number, row or []
    except csv.Error:
        raise InputError(
            f"{source}, after row {number}: a cell is too long to read. Is a closing quote missing?"
        ) from None


def _clean_table(content: bytes, source: str) -> Table | None:
    """A large CSV file that is only a header row and cells, read by pandas; otherwise None."""
    lines = content[:_SAMPLE_CHARS].split(b"\n")[:-1][:50]
    text = decode(b"\n".join(lines), "utf-8", source)
    if is_json(text) or b"\0" in content or "Key_Scheme" in text:
        return None
    try:
        start = sheet_table(sheet := _delimited_sheet(text, source), source)
        types, separator = dict(enumerate(map(_dtype, start.columns))), str(sheet.separator)
        check_cells(n_separators := content.count(separator.encode()), source)
        if len(start.rows) != len(lines) - 1 or separator == " ":
            return None
        frame = pd.read_csv(
            io.BytesIO(content),
            sep=separator,
            header=None,
            skiprows=1,
            nrows=content.count(b"\n", 0, len(content) - 100)
            + content[-100:].rstrip().count(b"\n"),
            dtype={at: kind for at, kind in types.items() if kind == "category"},
            keep_default_na=False,
            na_values={at: ["", "NA", "NaN", "nan"] for at in types if types[at] == "float64"},
            skip_blank_lines=False,
            skipinitialspace=True,
            **_EVERY_DIGIT,
        )
    except (ValueError, OverflowError):
        return None
    if list(map(str, frame.dtypes)) != list(types.values()):
        return None
    columns = []
    for column, (_, cells) in zip(start.columns, frame.items(), strict=True):
        if cells.dtype != "category":
            columns.append(replace(column, cells=cells.to_numpy()))
            continue
        texts, codes = cells.cat.categories.tolist(), cells.cat.codes.to_numpy()
        if codes.min() < 0 or column.name in texts:  # A short row, or the header again.
            return None
        n_separators -= np.bincount(codes) @ [text.count(separator) for text in texts]
        columns.append(replace(column, cells=np.array([*map(tidy, texts)], dtype=object)[codes]))
    # pandas fills a short row with empty cells, so count the separators.
    if n_separators != (len(frame) + 1) * (len(columns) - 1) or "" in columns[0].labels:
        return None
    return replace(start, columns=columns, rows=pd.RangeIndex(2, len(frame) + 2))


def _dtype(column: Column) -> str:
    """The type that loses nothing of a column that starts with these cells."""
    text = "\n".join(column.labels)
    if re.fullmatch(r"((0|-?[1-9]\d{0,14})\n)+", text + "\n"):
        return "int64"
    is_plain = not re.search(r"[^-+.\deE\n]", text) and not column.n_words
    return "float64" if is_plain and re.search(r"\.\d", text) else "category"
