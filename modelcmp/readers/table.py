"""Columns of cells, which know their place in the file and how to read themselves as numbers."""

import math
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.choices import ChoiceError
from modelcmp.columns import is_item, is_time_name
from modelcmp.errors import InputError
from modelcmp.readers.names import as_spelled, role_of
from modelcmp.readers.numbers import Kind, Notation, find_notation, is_number, kinds_of, parse_cells
from modelcmp.wording import listed

FRAME = "The frame"
_INVISIBLE = "\ufeff\u200b\u200e\u200f"
_PLAIN_SPACES = str.maketrans("\xa0\u2009\u202f", "   ")
# MLflow and our own tables put an apostrophe before what a spreadsheet would compute or convert.
_ESCAPED = re.compile(r"'([-+=@].*[^']|[\d.][-\d./:%eE+]*)$")
_UNNAMED = re.compile(r"^Unnamed: [\d._level]+$")  # What pandas calls a column without a name.
_GAP = "leave the cell empty if the value is missing."
_PROBLEMS = {
    Kind.WORD: f"is text, not a number. Correct it, or {_GAP}",
    Kind.MARKED: "is text, because of the marks or the unit around its number. Remove them; write "
    "a negative number as -1.5.",
    Kind.AMBIGUOUS: "is ambiguous: its mark may be a decimal mark or may separate thousands. Write "
    "the numbers without thousands separators and with a decimal point.",
}
_MIXED_PERCENT = (
    "has a percent sign, but numbers above 1 beside it have none. Give it to all or none."
)


@dataclass(eq=False)
class Column:
    """A column of a table, or an axis that is written elsewhere.

    Attributes:
        path: The cell above it in each row of the header.
        cells: Stripped text, "" where empty, or numbers.
        number: Its position in the file, from 1; 0 if it is not one of the file's columns.
        in_header: Whether it has a cell for each column of scores, and not for each row.
    """

    path: tuple[str, ...]
    cells: np.ndarray
    number: int = 0
    is_index: bool = False
    in_header: bool = False
    notation: Notation = Notation()  # noqa: RUF009

    def __post_init__(self) -> None:
        self.name = " ".join(dict.fromkeys(filter(None, self.path)))
        self.has_text = self.cells.dtype.hasobject

    @property
    def keyword(self) -> str:
        """What `columns=` calls it."""
        return self.name or str(self.number)

    @property
    def title(self) -> str:
        """What a message calls it."""
        return repr(self.name) if self.name else f"{self.number} (no name)"

    @cached_property
    def _factors(self) -> tuple[np.ndarray, np.ndarray]:
        codes, distinct = pd.factorize(self.cells, use_na_sentinel=False)
        return codes.astype(np.int32), distinct

    @property
    def codes(self) -> np.ndarray:
        """The position of each cell among the `labels`."""
        return self._factors[0]

    @property
    def distinct(self) -> np.ndarray:
        return self._factors[1]

    @property
    def n_labels(self) -> int:
        return len(self.distinct)

    @property
    def is_empty(self) -> np.ndarray:
        """Which cells are empty."""
        return self.cells == "" if self.has_text else np.isnan(self.cells)

    @cached_property
    def labels(self) -> np.ndarray:
        """The distinct cells as text, in the order in which they first appear."""
        if self.has_text:
            return self.distinct
        if self.cells.dtype.kind in "iu":
            return np.array(list(map(str, self.distinct.tolist())), dtype=object)
        return np.array(list(map(cell_text, self.distinct)), dtype=object)

    @property
    def texts(self) -> np.ndarray:
        return self.labels[self.codes]

    @cached_property
    def _parsed(self) -> tuple[np.ndarray, np.ndarray]:
        return parse_cells(self.labels, self.notation)

    @property
    def values(self) -> np.ndarray:
        """The cells as numbers; NaN where they are not."""
        return self._parsed[0][self.codes] if self.has_text else np.asarray(self.cells, float)

    @property
    def kinds(self) -> np.ndarray:
        return self._parsed[1][self.codes] if self.has_text else kinds_of(self.cells)

    def count(self, *kinds: Kind) -> int:
        """The number of cells of these kinds."""
        return sum(self._counts[kind] for kind in kinds)

    @cached_property
    def _counts(self) -> list[int]:
        return np.bincount(self.kinds, minlength=len(Kind)).tolist()

    @property
    def n_numbers(self) -> int:
        return self.count(Kind.NUMBER, Kind.PERCENT, Kind.AMBIGUOUS)

    @property
    def n_words(self) -> int:
        return self.count(Kind.WORD, Kind.MARKED) if self.has_text else 0

    @property
    def is_text(self) -> bool:
        """Whether it is not meant as numbers. An empty column, or one with stray words, may be."""
        if not self.has_text:
            return False
        return self.count(Kind.WORD) > 4 * (self.n_numbers + self.count(Kind.MARKED))

    @cached_property
    def is_whole(self) -> bool:
        """Whether there are numbers, and none has a fraction."""
        values = self.values
        if values.item(0) % 1 > 0:  # Most columns of scores show it at once.
            return False
        if np.count_nonzero(np.floor(values) < values):
            return False
        return not math.isnan(values.item(0)) or self.n_numbers > 0

    @property
    def is_unique(self) -> bool:
        return self.n_labels == len(self.cells)


@dataclass(frozen=True)
class Table:
    """The cells under a header.

    Attributes:
        source: What a message calls the file or frame.
        rows: What a message calls each row; in a file, its number from 1.
        files: The path of each row's file, if the table was stacked from several.
        levels: The name of each row of the header, if it has names.
        caption: Titles, footnotes, and a header row that all columns of scores share.
        left_out: Phrases such as "row 'Average' (a summary)".
    """

    source: str
    columns: Sequence[Column]
    rows: pd.Index
    files: Column | None = None
    levels: tuple[str, ...] = ()
    caption: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @cached_property
    def named(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns if column.name}

    def find(self, name: object) -> Column | None:
        """The column of this name in any case, or the unnamed one of this number."""
        columns = {column.keyword: column for column in self.columns} | self.named
        return columns.get(as_spelled(cell_text(name), columns))

    def column(self, name: object, keyword: str) -> Column:
        """The column that a keyword names."""
        if (found := self.find(name)) is None:
            raise InputError(
                f"{self.source} has no column {cell_text(name)!r}, which `{keyword}=` names. "
                f"It has {listed((c.title for c in self.named.values() if c.number), most=20)}."
            )
        return found

    def check_header(self) -> None:
        """Refuse a table whose first row is scores rather than names."""
        header = [column.name for column in self.columns]
        if self.columns[0].is_index or not header[0]:
            return
        if any(role_of(name) or is_item(name) or is_time_name(name) for name in header):
            return
        if any(is_number(name) and not name.isdecimal() for name in header):
            raise InputError(
                f"{self.source} starts with scores, not names: {listed(header, most=4)}. Add a "
                "header row; if the models are named by numbers, leave its first cell empty."
            )

    def place(self, row: int) -> str:
        """What a message calls a row, with its file."""
        source = self.source if self.files is None else self.files.cells[row]
        return f"{source}, row {' '.join(str(self.rows[row : row + 1].tolist()[0]).split())}"

    def error(self, row: Any, column: Column, problem: str) -> InputError:
        return InputError(f"{self.place(int(row))}, column {column.title}: {problem}")

    def keeping(self, kept: np.ndarray, left_out: str) -> "Table":
        """The table with only the rows of a mask, and a phrase for the others."""
        return replace(
            self,
            columns=[replace(column, cells=column.cells[kept]) for column in self.columns],
            rows=self.rows[kept],
            files=self.files and replace(self.files, cells=self.files.cells[kept]),
            left_out=(*self.left_out, left_out),
        )

    def rows_with(self, column: Column) -> np.ndarray:
        """Which rows come from files that have this column."""
        if self.files is None:
            return np.ones(len(self.rows), dtype=bool)
        return np.bincount(self.files.codes, ~column.is_empty)[self.files.codes] > 0

    def without(self, dropped: Collection[Column], *left_out: str) -> "Table":
        columns = [column for column in self.columns if column not in dropped]
        return replace(self, columns=columns, left_out=(*self.left_out, *left_out))

    def read_values(self, columns: Sequence[Column], scales: Any = 0) -> np.ndarray:
        """The numbers of some columns, a row for each. A cell that is in doubt is an error.

        `scales` numbers the cells so that those of one metric, which share a scale, are equal.
        """
        values = np.array([column.values for column in columns])
        if any(column.has_text for column in columns):
            kinds = np.array([column.kinds for column in columns])
        else:
            kinds = kinds_of(values)
        flaws = {problem: kinds == kind.value for kind, problem in _PROBLEMS.items()}
        flaws[f"is infinite. Give a finite number, or {_GAP}"] = np.isinf(values)
        if (is_percent := kinds == Kind.PERCENT.value).any():
            scales = np.broadcast_to(scales, values.shape)
            large = scales[(kinds == Kind.NUMBER) & (np.abs(values) > 1)]
            flaws[_MIXED_PERCENT] = is_percent & np.isin(scales, large)
        for problem, flawed in flaws.items():
            if flawed.any():
                row, at = np.argwhere(flawed.T)[0]
                error = self.error(row, columns[at], f"{columns[at].texts[row][:60]!r} {problem}")
                if (flawed[at] | (kinds[at] == Kind.MISSING)).all() and len(columns) > 1:
                    raise ChoiceError(str(error), [{"drop": [columns[at].name]}])
                raise error
        return values


def named_table(
    source: str, paths: Sequence[Sequence[str]], cells: Sequence[np.ndarray], rows: pd.Index
) -> Table:
    """A table whose columns have distinct names. A header row that they share is a caption."""
    paths = [[_UNNAMED.sub("", part) for part in path] for path in paths]
    stacked = [path for path in paths if path[1:] and len({*path} - {""}) > 1]
    levels = [set(level) for level in zip(*stacked, strict=True)]
    shared = [min(level) for level in levels if len(level) == 1 < len(stacked)]
    if {"mean", "std"} <= {path[-1].lower() for path in stacked}:
        shared = []  # They are the mean and the spread of what stands above them.
    for path in stacked:
        path[:] = ["" if part in shared else part for part in path]
    notation = find_notation(cells)
    columns = [
        Column(tuple(path), own, number, notation=notation)
        for number, (path, own) in enumerate(zip(paths, cells, strict=True), 1)
    ]
    seen: dict[str, int] = {}
    for column in columns:
        if column.name and seen.setdefault(column.name, column.number) != column.number:
            raise InputError(
                f"{source}: columns {seen[column.name]} and {column.number} are both named "
                f"{column.name!r}. Give each column a name of its own."
            )
    return Table(source, columns, rows, caption=tuple(shared))


def frame_table(frame: pd.DataFrame, source: str = FRAME, *, is_file: bool = False) -> Table:
    """The frame's index levels, then its columns. A file's rows are numbered from 1."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"Expected a pandas DataFrame of scores; got {type(frame).__name__}.")
    if frame.empty:
        raise InputError(f"{source} is empty; it needs rows and columns.")
    is_stacked = frame.columns.nlevels > 1
    paths = [
        list(map(cell_text, name if is_stacked else [name])) for name in frame.columns.tolist()
    ]
    index = {
        level: ["" if name is None else cell_text(name)]
        for level, name in enumerate(frame.index.names)
        if name is None or [cell_text(name)] not in paths  # set_index(drop=False) keeps both.
    }
    if isinstance(frame.index, pd.RangeIndex) and is_file:
        index, frame = {}, frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
    cells = [_cells(frame.index.get_level_values(level)) for level in index]
    if set(frame.dtypes.tolist()) in ({np.dtype(float)}, {np.dtype(int)}):
        cells += list(frame.to_numpy().T)
    else:
        cells += [_cells(column) for _, column in frame.items()]
    rows = frame.index if frame.index.is_unique else pd.RangeIndex(len(frame))
    table = named_table(source, [*index.values(), *paths], cells, rows)
    return replace(
        table,
        columns=[replace(c, is_index=True) if c.number <= len(index) else c for c in table.columns],
        levels=tuple(str(name or "") for name in frame.columns.names),
    )


def _cells(column: pd.Series | pd.Index) -> np.ndarray:
    if column.dtype.kind in "iu" and not column.hasnans:
        return column.to_numpy()
    if column.dtype.kind == "f":
        return column.to_numpy(dtype=getattr(column.dtype, "numpy_dtype", None), na_value=np.nan)
    if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
        # Mixed objects may be unhashable, or equal without reading alike, as 1 and True are.
        pairs = zip(column, pd.isna(column), strict=True)
        return np.array(["" if gap else cell_text(value) for value, gap in pairs], dtype=object)
    codes, distinct = pd.factorize(column)
    return np.array([*map(cell_text, distinct.tolist()), ""], dtype=object)[codes]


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
    if isinstance(value, str):
        return tidy(str(value))
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    return tidy(str(value))
