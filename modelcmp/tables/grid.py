"""A table as plain text, before it is typeset in any format."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain
from typing import Literal

Mark = Literal["", "better", "worse", "maybe better", "maybe worse"]

MISSING = "–"
BEST = "*"
SIGNS: Mapping[Mark, str] = {
    "": "",
    "better": "▲",
    "worse": "▼",
    "maybe better": "▲?",
    "maybe worse": "▼?",
}
UNSURE: Mapping[Mark, Mark] = {"better": "maybe better", "worse": "maybe worse"}


@dataclass(frozen=True)
class Cell:
    """One entry, shown as mean ± spread and a mark. An empty `text` is a missing value."""

    text: str
    spread: str = ""
    bold: bool = False
    mark: Mark = ""

    @property
    def value(self) -> str:
        """The mean and its spread, or a dash."""
        if not self.text:
            return MISSING
        return f"{self.text} ± {self.spread}" if self.spread else self.text


Row = tuple[Cell, ...]


@dataclass(frozen=True)
class Grid:
    """A table whose first column holds the names of the rows. See also `listing`, `side_by_side`.

    Attributes
    ----------
    header
        The name of each column.
    body
        The rows.
    footer
        Summary rows, set apart by a rule.
    legend
        What each mark means, such as `{"worse": "significantly worse than forest"}`.
    notes
        The sentences of the footnote. Words in backticks are set as code.
    notes_without_spreads
        The footnote once the spreads are left out, if it differs.
    spans
        A title and a number of columns for each group of the columns after the text columns,
        such as `(("accuracy", 3), ("f1", 3))`.
    text_columns
        How many leading columns are text: flush left, and repeated in each part of a cut table.
    bold_means
        What the key says of bold cells. If empty, it says nothing.
    names
        The user's own names, which `escape=False` passes to LaTeX as they are, wherever they
        stand. By default, the headers after the text columns and the text cells of the body.
    """

    header: tuple[str, ...]
    body: tuple[Row, ...]
    footer: tuple[Row, ...] = ()
    legend: Mapping[Mark, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    notes_without_spreads: tuple[str, ...] | None = None
    spans: tuple[tuple[str, int], ...] = ()
    text_columns: int = 1
    bold_means: str = "best in its row"
    names: Collection[str] | None = None

    def __post_init__(self) -> None:
        if any(len(row) != len(self.header) for row in self.rows):
            raise ValueError(f"Every row needs {len(self.header)} cells, as the header has.")
        if self.spans and self.groups[-1][1].stop != len(self.header):
            raise ValueError("The spans must cover every column after the text columns.")

    @property
    def rows(self) -> tuple[Row, ...]:
        """The body, then the footer."""
        return (*self.body, *self.footer)

    @property
    def groups(self) -> list[tuple[str, range]]:
        """The title and the columns of each span."""
        starts = accumulate((count for _, count in self.spans), initial=self.text_columns)
        return [
            (title, range(start, start + count))
            for (title, count), start in zip(self.spans, starts, strict=False)
        ]

    @property
    def flat_header(self) -> list[str]:
        """The header for a format that has no spans, with names such as "forest (accuracy)"."""
        titles = {column: title for title, columns in self.groups for column in columns}
        return [
            f"{name} ({titles[column]})" if titles.get(column) else name
            for column, name in enumerate(self.header)
        ]

    @property
    def users_names(self) -> set[str]:
        """`names`, or its default."""
        if self.names is not None:
            return set(self.names)
        row_names = (cell.text for row in self.body for cell in row[: self.text_columns])
        return {*self.header[self.text_columns :], *row_names}

    def without_spreads(self) -> "Grid":
        """The grid with its means alone, and the footnote that goes with them."""

        def bare(rows: tuple[Row, ...]) -> tuple[Row, ...]:
            return tuple(tuple(Cell(c.text, "", c.bold, c.mark) for c in row) for row in rows)

        notes = self.notes if self.notes_without_spreads is None else self.notes_without_spreads
        return replace(self, body=bare(self.body), footer=bare(self.footer), notes=notes)

    def column_widths(self) -> list[float]:
        """About how many digits wide each column is with its gap; a header's letters are wider."""
        widths = [
            3 + max([1.25 * len(name), *(len(cell.value) for cell in cells)])
            for name, *cells in zip(self.header, *self.rows, strict=True)
        ]
        for title, columns in self.groups:
            widths[columns[-1]] += max(0, 3 + 1.25 * len(title) - sum(widths[i] for i in columns))
        return widths

    def key(self, best: str) -> list[str]:
        """A sentence for each sign, where `best` is how the format shows a bold cell."""
        has_bold = any(cell.bold for row in self.rows for cell in row)
        meanings = {best: self.bold_means} if has_bold and self.bold_means else {}
        meanings |= {SIGNS[mark]: meaning for mark, meaning in self.legend.items()}
        return [f"{sign}: {meaning.rstrip('.')}." for sign, meaning in meanings.items()]


def listing(
    header: Sequence[str],
    rows: Sequence[Sequence[str | Cell]],
    *,
    text_columns: int = 1,
    bold_means: str = "best",
    notes: Sequence[str] = (),
    names: Collection[str] | None = None,
) -> Grid:
    """A plain table of results, such as a leaderboard, whose header is in our own words.

    A string stands for a plain `Cell`. `names` are by default the cells of the text columns.

    >>> listing(["model", "rank"], [["forest", Cell("1–3", bold=True)]]).key("Bold")
    ['Bold: best.']
    """
    body = tuple(tuple(Cell(c) if isinstance(c, str) else c for c in row) for row in rows)
    return Grid(
        tuple(header),
        body,
        notes=tuple(notes),
        text_columns=text_columns,
        bold_means=bold_means,
        names={c.text for row in body for c in row[:text_columns]} if names is None else names,
    )


def side_by_side(grids: Mapping[str, Grid]) -> Grid:
    """The grids as groups of columns, each under its title, such as the name of its metric.

    Rows are matched by name, and one that a grid lacks is missing there. A note that all grids
    have stands once; any other is led by the titles of those that have it, unless it names them.
    """
    first, *_ = parts = list(grids.values())
    lead = first.text_columns
    spans = tuple((title, len(grid.header) - lead) for title, grid in grids.items())

    def joined(blocks: list[tuple[Row, ...]]) -> tuple[Row, ...]:
        by_name = [{row[:lead]: row[lead:] for row in block} for block in blocks]
        if list(map(len, by_name)) != list(map(len, blocks)):
            raise ValueError("Rows are matched by name, so their names must differ.")
        gaps = [(Cell(""),) * count for _, count in spans]
        return tuple(
            sum((rows.get(name, gap) for rows, gap in zip(by_name, gaps, strict=True)), name)
            for name in dict.fromkeys(chain(*by_name))
        )

    def footnote(each: list[Grid]) -> tuple[str, ...]:
        owners: dict[str, list[str]] = {}
        for title, grid in zip(grids, each, strict=True):
            for note in dict.fromkeys(grid.notes):
                owners.setdefault(note, []).append(title)
        shared = [note for note, titles in owners.items() if len(titles) == len(each)]
        own = [_about(owners[note], note) for note in owners if note not in shared]
        return (*own, *shared)

    return Grid(
        header=(*first.header[:lead], *chain(*(grid.header[lead:] for grid in parts))),
        body=joined([grid.body for grid in parts]),
        footer=joined([grid.footer for grid in parts]),
        legend={mark: meaning for grid in parts for mark, meaning in grid.legend.items()},
        notes=footnote(parts),
        notes_without_spreads=footnote([grid.without_spreads() for grid in parts]),
        spans=spans,
        text_columns=lead,
        bold_means=first.bold_means and f"{first.bold_means}, within each group of columns",
        names=set().union(*(grid.users_names for grid in parts)),
    )


def _about(titles: list[str], note: str) -> str:
    names_them = all(re.search(rf"(?<!\w){re.escape(title)}(?!\w)", note) for title in titles)
    return note if names_them else f"For {', '.join(titles)}: {note}"


def one_line(text: str) -> str:
    """The text with a space for each run of line breaks, tabs and other control characters."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)


def split_code(note: str) -> list[tuple[str, bool]]:
    """The pieces of a note, each with whether it stood in backticks."""
    pieces = re.split(r"(?<![\w`])`([^`]+)`(?![\w`])", one_line(note))
    return [(piece, index % 2 == 1) for index, piece in enumerate(pieces) if piece]
