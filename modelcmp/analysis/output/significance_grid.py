"""A significance table as text: its cells, its summary rows and its footnote."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import pandas as pd

from modelcmp.analysis.data.selection import TIME_COLUMNS, Selection
from modelcmp.analysis.methods.records import PairTest, TestOptions
from modelcmp.analysis.output import phrases
from modelcmp.analysis.output.phrases import level_text, named
from modelcmp.design import Design
from modelcmp.tables.grid import Cell, Grid
from modelcmp.wording import counted, listed


@dataclass
class Row:
    """The models on one dataset, and what the footnote has to say about their test."""

    dataset: str
    # Its part of `Table.cells`, indexed by model, with each model's `rank` too.
    cells: pd.DataFrame
    design: Design | None = None
    test: PairTest | None = None
    # What limits its marks, such as that they are about the models of a single split.
    scope: str = ""
    notes: list[str] = field(default_factory=list)
    cautions: tuple[str, ...] = ()


# The rows of one metric, which get one group of columns.
Block = tuple[Selection, list[Row]]


def lay_out(blocks: Sequence[Block], options: TestOptions, digits: int | None) -> Grid:
    scores, rows = blocks[0][0].scores, [row for _, rows in blocks for row in rows]
    is_tested = any(row.test for row in rows)
    bodies = [_body(*block, options, digits) for block in blocks]
    footers = [_footer(rows, options, is_tested=is_tested) for _, rows in blocks]
    titles = [selection.metric_name for selection, _ in blocks for _ in scores.models]

    def side_by_side(parts: list[dict[str, list[Cell]]]) -> tuple[tuple[Cell, ...], ...]:
        gap = [Cell("")] * len(scores.models)
        names = dict.fromkeys(chain(*parts))
        return tuple((Cell(n), *chain(*(part.get(n, gap) for part in parts))) for n in names)

    reference = options.control or "the best"
    return Grid(
        header=("dataset", *scores.models * len(blocks)),
        body=side_by_side(bodies),
        footer=side_by_side(footers),
        titles=("", *titles) if len(blocks) > 1 else (),
        meanings={
            "spread": f"standard deviation over {'splits' if scores.design.is_paired else 'runs'}",
            "bold": "best",
            "better": f"significantly better than {reference}",
            "worse": f"significantly worse than {reference}",
            "detail": f"difference from {reference} [unadjusted {level_text(options.alpha)} CI]",
        },
        summary=(*_summary(blocks, rows, options),),
        notes=(*dict.fromkeys(chain(_notes_of_rows(rows), *(_own_notes(s) for s, _ in blocks))),),
        names={*scores.models, *(row.dataset for row in rows)},
        columns_are="model",
    )


def _body(
    selection: Selection, rows: list[Row], options: TestOptions, digits: int | None
) -> dict[str, list[Cell]]:
    body = {}
    for row in rows:
        name = row.dataset
        if len(selection.directions) > 1:
            name += f" ({selection.metric_of[name]})"
        decimals = _suitable_decimals(row.cells) if digits is None else digits
        body[name] = [
            _cell(each, decimals, digits is None, options) for each in row.cells.itertuples()
        ]
    return body


def _cell(entry: Any, decimals: int, may_shorten: bool, options: TestOptions) -> Cell:
    def text(value: float) -> str:
        if math.isnan(value):
            return ""
        if may_shorten and (decimals > 6 or abs(value) > 1e9):
            return phrases.number(value, decimals)
        return f"{value:.{decimals}f}"

    detail = ""
    if options.control and not math.isnan(entry.low):
        sign = "+" if entry.difference > 0 else ""
        detail = f"{sign}{text(entry.difference)} [{text(entry.low)}, {text(entry.high)}]"
    is_score = entry.metric not in TIME_COLUMNS
    return Cell(text(entry.mean), text(entry.sd), entry.best, entry.mark, detail, is_score)


def _suitable_decimals(cells: pd.DataFrame) -> int:
    """The same for all shares, and for all percentages, so that a column lines up."""
    scores = cells["mean"]
    means = phrases.without_outliers(scores.dropna(), max(scores[cells["best"]], default=0.0))
    largest = max(map(abs, means), default=0)
    decimals = phrases.decimals_for(means, 4 if largest > 1 else 3)
    if 0.01 <= largest <= 100:
        decimals = 3 if largest < 10 else 2
    # A marked cell must not look the same as the one that it differs from.
    reference = scores.get(cells["reference"].iloc[0], math.nan)
    marked = set(scores[cells["mark"] != ""]) - {reference}
    while f"{reference:.{decimals}f}" in {f"{mean:.{decimals}f}" for mean in marked}:
        decimals += 1
    return decimals


def _footer(rows: list[Row], options: TestOptions, *, is_tested: bool) -> dict[str, list[Cell]]:
    cells = pd.concat([row.cells for row in rows])
    totals = cells.groupby("model", sort=False)[["wins", "losses", "best"]].sum()
    ranks = pd.DataFrame([row.cells["rank"].to_numpy() for row in rows], columns=totals.index)
    if is_tested:
        label, parts = "sig. wins/losses", [totals["wins"], totals["losses"]]
    elif options.control:
        leads = ranks.rsub(ranks[options.control], axis=0)
        label, parts = "win/tie/loss", [(leads > 0).sum(), (leads == 0).sum(), (leads < 0).sum()]
    else:
        label, parts = "times best", [totals["best"]]
    counts = [
        Cell("" if model == options.control else "/".join(str(part[model]) for part in parts))
        for model in totals.index
    ]
    means = ranks.dropna().mean()
    mean_ranks = [
        Cell("" if math.isnan(rank) else f"{rank:.2f}", bold=bool(rank == means.min()))
        for rank in means
    ]
    return {label: counts, "mean rank": mean_ranks}


def _summary(blocks: Sequence[Block], rows: list[Row], options: TestOptions) -> Iterator[str]:
    """What the cells show and how they were tested, as briefly as a paper would say it."""
    selections = [selection for selection, _ in blocks]
    cells = pd.concat([row.cells for row in rows], ignore_index=True)
    if len(selections) == 1:
        yield f"Cells show {selections[0].metric_name}. {selections[0].direction_sentence}"
    else:
        for direction in dict.fromkeys(each.direction_sentence for each in selections):
            metrics = [s.metric_name for s in selections if s.direction_sentence == direction]
            yield f"{direction.rstrip('.')} for {listed(metrics)}."
    if titles := dict.fromkeys(row.test.title for row in rows if row.test):
        family = f"comparisons with {options.control}" if options.control else "pairs"
        yield (
            f"{phrases.capitalized(listed(titles, last='or'))} with {options.adjustment.title} "
            f"over each dataset's {family}, α = {options.alpha:g}."
        )
        if options.control is None:
            yield "Wins and losses count all significant pairs."
        yield from dict.fromkeys(row.scope for row in rows if row.scope)
        is_rival = cells["mean"].notna() & (cells["model"] != cells["reference"])
        if len(untested := cells["dataset"][is_rival & cells["adjusted_pvalue"].isna()].unique()):
            yield f"Some differences have no test on {named(untested, 4)}."
    else:
        against = f" Win/tie/loss is against {options.control}." if options.control else ""
        yield f"Differences were not tested.{against}"
    if gaps := set(cells["dataset"][cells["rank"].isna()]):
        yield f"–: missing or incomplete; mean ranks leave out {counted(len(gaps), 'dataset')}."


def _own_notes(selection: Selection) -> list[str]:
    """With the way to resume a run that is unfinished."""
    unfinished = selection.unfinished
    return [unfinished if unfinished.startswith(note) else note for note in selection.notes]


def _notes_of_rows(rows: list[Row]) -> Iterator[str]:
    """Each note once, with its datasets unless it holds for all."""
    datasets_by_note: dict[str, dict[str, None]] = {}
    for row in rows:
        for note in row.notes:
            datasets_by_note.setdefault(note, {})[row.dataset] = None
    everywhere = len({row.dataset for row in rows if row.design})
    for note, datasets in datasets_by_note.items():
        yield note if len(datasets) == everywhere else f"On {named(datasets, 4)} only: {note}"
