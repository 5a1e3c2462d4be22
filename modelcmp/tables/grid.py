"""A table as plain text, before it is typeset in any format."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import chain, groupby, pairwise
from typing import Any, Literal

from modelcmp.wording import one_line

Mark = Literal["", "better", "worse"]

MISSING = "–"
SIGNS = {"": "", "better": "▲", "worse": "▼"}


@dataclass(frozen=True)
class Cell:
    """One entry, shown as mean ± spread and a mark. An empty `text` is a missing value."""

    text: str
    spread: str = ""
    bold: bool = False
    mark: Mark = ""
    # A second, smaller line, such as a difference with its interval.
    detail: str = ""
    # Whether its numbers are in the units of the scores, and so can be shown in percent.
    is_score: bool = False

    @property
    def value(self) -> str:
        """The mean and its spread, or a dash."""
        if not self.text:
            return MISSING
        return f"{self.text} ± {self.spread}" if self.spread else self.text


Row = tuple[Cell, ...]
# A header, and the cells below it.
Column = tuple[str, Iterable[Cell | str]]


@dataclass(frozen=True)
class Grid:
    """A table whose first column holds the names of the rows.

    Attributes
    ----------
    header
        The name of each column.
    body, footer
        The rows, and summary rows that a rule sets apart.
    titles
        If the columns stand in groups, such as one for each metric, the title over each column.
    text_columns
        How many leading columns are text: flush left, and repeated in each part of a cut table.
    meanings
        What the key says of `"bold"`, `"spread"`, `"detail"` and each mark, if a cell has them.
    summary
        The sentences that follow the key in every format.
    notes
        Further sentences, which may advise the user, so that LaTeX never gets them. Words in
        backticks are set as code.
    names
        The user's own names, which `escape=False` passes to LaTeX as they are.
    columns_are
        What the columns stand for, which heads the names once the table is transposed.
    """

    header: tuple[str, ...]
    body: tuple[Row, ...]
    footer: tuple[Row, ...] = ()
    titles: tuple[str, ...] = ()
    text_columns: int = 1
    meanings: Mapping[str, str] = field(default_factory=dict)
    summary: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    names: Collection[str] = ()
    columns_are: str = ""

    @classmethod
    def of(cls, columns: Iterable[Column], text_columns: int = 1, **footnote: Any) -> "Grid":
        """A grid of these columns, of which the first `text_columns` hold the user's names."""
        header, contents = zip(*columns, strict=True)
        cells = [[c if isinstance(c, Cell) else Cell(c) for c in column] for column in contents]
        names = {cell.text for column in cells[:text_columns] for cell in column}
        body = tuple(zip(*cells, strict=True))
        return cls(header, body, text_columns=text_columns, names=names, **footnote)

    @property
    def rows(self) -> tuple[Row, ...]:
        """The body, then the footer."""
        return (*self.body, *self.footer)

    @property
    def groups(self) -> list[tuple[str, list[int]]]:
        """The title and the columns of each group; without titles, all values are one group."""
        titles = self.titles or ("",) * len(self.header)
        runs = groupby(range(self.text_columns, len(titles)), titles.__getitem__)
        return [(title, list(columns)) for title, columns in runs]

    def footnote(self, bold: str = "Bold") -> list[str]:
        """The key and the summary, where `bold` is how the format shows a bold cell."""
        signs = {"spread": "±", "bold": bold, "detail": "Below", **SIGNS}
        cells = list(chain(*self.rows))
        key = [
            f"{signs[part]}: {meaning}."
            for part, meaning in self.meanings.items()
            if any(cell.mark == part or getattr(cell, part, False) for cell in cells)
        ]
        return [*key, *self.summary]

    def with_cells(self, change: Callable[[Cell], Cell]) -> "Grid":
        """The grid with every cell changed."""
        return self._with_rows(lambda row: tuple(map(change, row)))

    def in_percent(self) -> "Grid":
        """The grid with its scores times 100, to the same significant digits."""
        grid = self.with_cells(_in_percent)
        if grid == self:
            return self
        return replace(grid, summary=(*self.summary, "Scores are multiplied by 100."))

    def transposed(self) -> "Grid":
        """Rows as columns. The titles of groups become a column of text."""
        lead = ("", self.columns_are) if self.titles else (self.columns_are,)
        body = []
        for title, columns in self.groups:
            for column in columns:
                names = [title if column == columns[0] else " ", self.header[column]]
                body.append((*map(Cell, names[-len(lead) :]), *(row[column] for row in self.rows)))
        header = (*lead, *(" ".join(c.text for c in row[: self.text_columns]) for row in self.rows))
        plain = replace(self, footer=(), titles=())
        return replace(plain, header=header, body=tuple(body), text_columns=len(lead))

    def cut(self, fits: Callable[[list[int]], bool]) -> list[list[int]]:
        """The fewest blocks of columns, of about equal size and led by the text, that `fits`.

        A group of columns is cut only if it does not fit by itself.
        """
        lead, groups = list(range(self.text_columns)), [columns for _, columns in self.groups]

        def evenly(units: list[list[int]]) -> list[list[int]]:
            for count in range(1, len(units) + 1):
                blocks = [[*lead, *chain(*run)] for run in even_runs(units, count)]
                if all(map(fits, blocks)):
                    break
            return blocks

        blocks = evenly(groups)
        if not all(map(fits, blocks)):
            blocks = [block for group in groups for block in evenly([[i] for i in group])]
        return blocks

    def only(self, columns: list[int]) -> "Grid":
        """The grid with these columns."""

        def pick(row: Sequence) -> tuple:
            return tuple(row[column] for column in columns if row)

        return replace(self._with_rows(pick), header=pick(self.header), titles=pick(self.titles))

    def _with_rows(self, change: Callable[[Row], Row]) -> "Grid":
        body, footer = tuple(map(change, self.body)), tuple(map(change, self.footer))
        return replace(self, body=body, footer=footer)


def even_runs(items: Sequence, count: int) -> list[Sequence]:
    """`count` runs whose lengths differ by at most one."""
    ends = [math.ceil(len(items) * index / count) for index in range(count + 1)]
    return [items[start:end] for start, end in pairwise(ends)]


def split_code(note: str) -> list[tuple[str, bool]]:
    """The pieces of a note, each with whether it stood in backticks."""
    pieces = re.split(r"(?<![\w`])`([^`]+)`(?![\w`])", one_line(note))
    return [(piece, index % 2 == 1) for index, piece in enumerate(pieces) if piece]


def _in_percent(cell: Cell) -> Cell:
    def shift(number: re.Match[str]) -> str:
        return format(Decimal(number[0]).scaleb(2), "e" if number[2] else "f")

    if not cell.is_score:
        return cell
    texts = (cell.text, cell.spread, cell.detail)
    text, spread, detail = (re.sub(r"\d+(\.\d+)?(e[-+]\d+)?", shift, each) for each in texts)
    return replace(cell, text=text, spread=spread, detail=detail)
