"""The rows of a CSV or TSV file. pandas would fill a short row with empty cells unnoticed."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from modelcmp.errors import InputError
from modelcmp.readers.files.sheet import Sheet

# On a tie the earlier one wins: commas also turn up inside numbers and names.
_SEPARATORS = "\t;,|"
_SAMPLE_LINES = 200
_CHARS_PER_BLOCK = 2**16


def decode(content: bytes | str, encoding: str, source: str) -> str:
    """The text of a file, without its byte-order mark."""
    if isinstance(content, str):
        return content.removeprefix("\ufeff")
    remedy = 'name its encoding with `encoding=`, such as "cp1252" or "utf-16"'
    try:
        text = content.decode(encoding)
    except LookupError:
        raise InputError(f"Unknown value {encoding!r} for `encoding=`; try cp1252.") from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"{source} is not {encoding.upper()} text (line {line}). If it is a CSV file, {remedy}."
        ) from None
    if "\0" in text:
        raise InputError(
            f"{source} holds NUL bytes, which text does not. Remove them, or {remedy}."
        )
    return text.removeprefix("\ufeff")


def delimited_sheet(text: str, source: str) -> Sheet:
    separator = _separator(text)
    return Sheet(enumerate(_rows(text, separator, source), 1), separator)


def _separator(text: str) -> str:
    """The separator that cuts the most lines into the same number of cells."""
    sample = list(islice(filter(str.strip, _lines(text)), _SAMPLE_LINES))

    def agreement(separator: str) -> int:
        try:
            widths = Counter(map(len, csv.reader(sample, **_dialect(text, separator))))
        except csv.Error:
            return 0
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max(_SEPARATORS, key=agreement)
    return best if agreement(best) else " " if agreement(" ") == len(sample) > 1 else ","


def _rows(text: str, separator: str, source: str) -> Iterator[list[str]]:
    """Each row's cells, empty rows included."""
    # The added line is an empty row, unless a quote that was never closed swallows it.
    reader = csv.reader(chain(_lines(text), ["\n"]), **_dialect(text, separator))
    number = 0
    try:
        row = next(reader)
        for following in reader:
            number += 1
            yield row
            row = following
    except csv.Error:
        raise InputError(
            f"{source}, after row {number}: a cell is too long to read. Is a closing quote missing?"
        ) from None
    if row:
        raise InputError(
            f"{source}, row {number + 1}: a quote is never closed; close or remove it."
        )


def _lines(text: str) -> Iterator[str]:
    """The lines with their ends; block by block, as a StringIO takes four bytes a character."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _CHARS_PER_BLOCK) + 1 or len(text)
        yield from io.StringIO(text[start:end], newline="")
        start = end


def _dialect(text: str, separator: str) -> dict[str, Any]:
    start = text[:20_000]
    is_weka = "Key_Scheme" in start and not re.search(r'(?m)(^|[,;\t])"', start)
    quoting = {"quotechar": "'", "escapechar": "\\"} if is_weka else {}
    return {"delimiter": separator, "skipinitialspace": True, **quoting}
