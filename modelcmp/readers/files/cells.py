"""Named columns of cells, each of which knows its place in the file."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.errors import InputError
from modelcmp.readers.files.notation import Notation, Numbers, find_notation, parse_numbers

FRAME = "The frame"
_INVISIBLE = "\ufeff\u200b\u200e\u200f"
_PLAIN_SPACES = str.maketrans("\xa0\u2009\u202f", "   ")
# MLflow and our own tables put an apostrophe before what a spreadsheet would compute or convert.
_ESCAPED = re.compile(r"'([-+=@].*[^']|[\d.][-\d./:%eE+]*)$")


@dataclass(frozen=True)
class Cells:
    """The cells under a header.

    Attributes:
        source: What a message calls the file or frame.
        names: The header; "" for a column without a name.
        columns: An array each: stripped text, "" where empty, or a frame's own numbers.
        rows: What a message calls each row; in a file, its number from 1.
        n_index: How many leading columns are a frame's index.
        caption: Titles, footnotes, and a header row that all columns of scores share.
        left_out: Phrases such as "row 'Average' (a summary)".
        notes: Sentences on what is in doubt.
    """

    source: str
    names: Sequence[str]
    columns: Sequence[np.ndarray]
    rows: pd.Index
    n_index: int = 0
    caption: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    _parsed: dict[int, Numbers] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def notation(self) -> Notation:
        return find_notation(self.columns)

    def numbers(self, column: int) -> Numbers:
        """A column read as numbers, as far as it can be."""
        if column not in self._parsed:
            self._parsed[column] = parse_numbers(self.columns[column], self.notation)
        return self._parsed[column]

    def texts(self, column: int) -> np.ndarray:
        """A column read as text."""
        cells = self.columns[column]
        return cells if cells.dtype == object else as_texts(cells)

    def title(self, column: int) -> str:
        """What a message calls a column."""
        return repr(self.names[column]) if self.names[column] else f"{column + 1} (no name)"

    def error(self, row: int, column: int, problem: str) -> InputError:
        """An error about one cell."""
        place = f"row {self.row_name(row)}, column {self.title(column)}"
        return InputError(f"{self.source}, {place}: {problem}")

    def row_name(self, row: int) -> str:
        """What a message calls a row."""
        return " ".join(str(self.rows[row : row + 1].tolist()[0]).split())

    def noting(self, *notes: str) -> "Cells":
        """The table with more notes."""
        return self._sharing(notes=(*self.notes, *notes))

    def adding(self, name: str, cells: np.ndarray) -> "Cells":
        """The table with one more column, the last."""
        return self._sharing(names=[*self.names, name], columns=[*self.columns, cells])

    def keeping(self, kept: np.ndarray, left_out: str) -> "Cells":
        """The table with only the rows of a mask, and a phrase for the others."""
        columns = [cells[kept] for cells in self.columns]
        return replace(
            self, columns=columns, rows=self.rows[kept], left_out=(*self.left_out, left_out)
        )

    def without(self, dropped: Collection[int], *left_out: str) -> "Cells":
        """The table less some columns, which moves those after them."""
        kept = [column for column in range(len(self.names)) if column not in dropped]
        return replace(
            self,
            names=[self.names[column] for column in kept],
            columns=[self.columns[column] for column in kept],
            n_index=sum(column < self.n_index for column in kept),
            left_out=(*self.left_out, *left_out),
        )

    def _sharing(self, **changes: Any) -> "Cells":
        table = replace(self, **changes)
        table._parsed.update(self._parsed)
        return table


def tidy(text: str) -> str:
    """Text without stray spaces, with accents in one form so that equal names are equal."""
    if text[:1] == "'" and _ESCAPED.match(text):
        text = text[1:]
    if text.isascii():
        return text.strip()
    text = text.translate(_PLAIN_SPACES).strip().strip(_INVISIBLE).strip()
    return unicodedata.normalize("NFC", text)


def cell_text(value: object) -> str:
    """Any value as a cell would show it, with every digit."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    return tidy(str(value))


def as_texts(values: np.ndarray) -> np.ndarray:
    """The `cell_text` of each value; "" for a missing one."""
    if values.dtype == object and pd.api.types.infer_dtype(values) != "string":
        # Mixed objects may be unhashable, or equal without reading alike, as 1 and True are.
        pairs = zip(values, pd.isna(values), strict=True)
        return np.array(["" if gap else cell_text(value) for value, gap in pairs], dtype=object)
    codes, distinct = pd.factorize(values)
    return np.array([*map(cell_text, distinct), ""], dtype=object)[codes]
