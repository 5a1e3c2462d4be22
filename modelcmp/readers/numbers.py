"""Numbers as people write them: 0,93 and 93.1% and 0.93 ± 0.01."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from enum import IntEnum
from math import nan
from typing import NamedTuple

import numpy as np

_MISSING = frozenset(
    ["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "?", ".", "-", "--", "–", "—"]
)

_DIGITS = r"[\d.,]+(?:[ '’]\d{3}[\d.,]*)*"
_SPREAD = r"[\d.,]+(?:[eE][-+]?\d+)? ?%?"
_CELL = re.compile(
    rf"(?P<sign>[-+]?)(?P<digits>{_DIGITS})(?P<exponent>[eE][-+]?\d{{1,3}})? ?%? *"
    rf"(?:_? ?(?:±|\+/?-)[ _]*{_SPREAD}|\+ *\d*[.,]\d+%?|_?[(\[][-+±/–↑↓\d.,;%eE ]+[)\]])?"
)
# Bold, TeX's math mode and the signs of a significance table leave a number as it is.
_EMPHASIS = re.compile(r"\\(?:(?:text|math)(?:bf|it)|underline|bf|bm)|[{}]")
_SIGNS = "*_^†‡▲▼△▽•◦∗ "
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE | re.ASCII)
# A currency, a unit, or a minus sign written as brackets or at the end.
_MARKED = re.compile(
    rf"[($€£¥ ]*[-+]?[$€£¥]?[.,]?\d[\d.,]*%?(?: ?± ?{_SPREAD})?[-)$€£¥ ]*"
    r"|[-+]?[\d.,]+ ?(ms|s|sec|min|h|[KMG]i?B)"
)
_GROUPED = re.compile(r"([1-9]\d{0,2}([., '’])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")


class Kind(IntEnum):
    """What a cell turned out to be."""

    NUMBER = 0
    PERCENT = 1
    AMBIGUOUS = 2
    MISSING = 3
    WORD = 4
    MARKED = 5  # A number with something around it that may change its meaning.


class Notation(NamedTuple):
    """The marks that a table shows beyond doubt as decimal marks, and between thousands."""

    decimal: str = "."
    thousands: str = ""


def find_notation(columns: Sequence[np.ndarray]) -> Notation:
    """Collect the evidence that settles what 1,234 and 1.234 mean in this table."""
    if not any("," in "".join(cells.tolist()) for cells in columns if cells.dtype == object):
        return Notation()
    texts = ["\n" + "\n".join(cells.tolist()) for cells in columns if cells.dtype == object]

    def shown(mark: str, number: str) -> bool:
        pattern = re.compile(rf"\n\**[-+−]?(?:{number})(?=\n|$|[eE][-+]?\d|\s*[%±(+*])")
        return any(pattern.search(text) for text in texts if mark in text)

    decimal = thousands = ""
    for mark, other in (",.", ".,"):
        start = rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}"
        groups = rf"[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+"
        if shown(mark, rf"(?!{start}(?!\d))(?:\d*|{groups})[{mark}]\d+"):
            decimal += mark
        if shown(mark, rf"{start}(?:(?:[{mark}]\d{{3}})+|(?:[{mark}]\d{{3}})*[{other}]\d+)"):
            thousands += mark
    return Notation(decimal, thousands)


def parse_cells(texts: np.ndarray, notation: Notation) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's value, to the last digit or else NaN, and its `Kind`."""
    mark = "," if notation.decimal == "," else "."
    joined = "\0".join(texts.tolist())
    # Most columns hold only bare numbers, which need no pattern.
    if mark not in notation.thousands and not re.search(rf"[^-+0-9eE\0{mark}]", joined):
        with suppress(ValueError):
            plain = joined.replace(",", ".").split("\0")
            values = np.array([float(text or "nan") for text in plain])
            return values, kinds_of(values)
    parsed = np.fromiter((parse_cell(text, notation) for text in texts), dtype="f8,i1")
    return parsed["f0"], parsed["f1"]


def kinds_of(values: np.ndarray) -> np.ndarray:
    return np.isnan(values) * np.int8(Kind.MISSING)


def rounding(values: np.ndarray) -> float:
    """Half a unit of the last decimal place in use."""
    present = values[np.isfinite(values)][:2000]
    if not len(present):
        return 0.5
    # The first value rules out most places at little cost.
    first = present.item(0)
    places = next((n for n in range(15) if abs(round(first, n) - first) <= 1e-13 * abs(first)), 15)
    slack = 1e-13 * np.abs(present)
    while places < 15 and (np.abs(present.round(places) - present) > slack).any():
        places += 1
    return 0.5 * 10.0**-places


def is_number(text: str) -> bool:
    """Whether a cell is a number in any notation."""
    return parse_cell(text, Notation())[1] < Kind.MISSING


def parse_cell(text: str, notation: Notation) -> tuple[float, Kind]:
    """One cell's value and kind. A percentage is a fraction; a spread is dropped."""
    if text[:1].isalpha() and text[:1] not in "iInN":  # Not "inf" or "n/a".
        return nan, Kind.WORD
    if not text.isascii():
        # NFKC would turn a footnote's superscript into one more digit.
        if any(char.isdigit() and not char.isdecimal() for char in text):
            return nan, Kind.WORD
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
        text = re.sub(r"^–(?=[\d.,])", "-", text)
    match = _CELL.fullmatch(text) or _CELL.fullmatch(_without_emphasis(text))
    if not match:
        if _INFINITY.fullmatch(text):
            return float(text), Kind.NUMBER
        if _MARKED.fullmatch(text):
            return nan, Kind.MARKED
        return nan, Kind.MISSING if text.lower() in _MISSING else Kind.WORD
    sign, digits, exponent = match.groups("")
    plain = _with_decimal_point(digits, notation, is_scaled=bool(exponent) or "%" in text)
    if plain is None:
        return nan, Kind.AMBIGUOUS
    try:
        value = float(sign + plain + exponent)
    except ValueError:
        return nan, Kind.MISSING if text in _MISSING else Kind.WORD
    if "%" in text:
        return float(Decimal(sign + plain + exponent).scaleb(-2)), Kind.PERCENT
    return value, Kind.NUMBER


def _without_emphasis(text: str) -> str:
    if text.count("$") == 2 and not re.fullmatch(r"\$[^$]*\$.+", text):
        text = text.replace("$", "")  # One would be a currency.
    text = _EMPHASIS.sub("", text.replace("\\pm", "±").replace("\\%", "%"))
    return re.sub(r"[*_]+ ?(?=[±(])", "", text).strip(_SIGNS)


def _with_decimal_point(digits: str, notation: Notation, *, is_scaled: bool) -> str | None:
    """The digits as float() takes them; None if their one mark could mean either thing."""
    if not (grouped := _GROUPED.fullmatch(digits)):
        return digits.replace(",", ".")
    whole, mark, fraction = grouped.groups("")
    if fraction or whole.count(mark) > 1 or mark not in ",.":
        return f"{whole.replace(mark, '')}.{fraction}"
    if mark in notation.thousands and not is_scaled:
        return None if mark in notation.decimal else digits.replace(mark, "")
    is_decimal = is_scaled or (notation.decimal == ",") == (mark == ",")
    return digits.replace(",", ".") if is_decimal else None
