"""From scores to a significance table."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.analysis.comparison import Comparison
from modelcmp.analysis.data.folds import FoldScores, fold_scores, rows_by_dataset
from modelcmp.analysis.data.selection import TIME_COLUMNS, ScoresLike, Selection, as_scores, select
from modelcmp.analysis.methods.records import PairTest, TestOptions
from modelcmp.analysis.methods.references import Method
from modelcmp.analysis.output import phrases
from modelcmp.analysis.output.base import Cite, Typesettable, attributes
from modelcmp.analysis.output.phrases import level_text, named
from modelcmp.analysis.pairs import against
from modelcmp.design import Design
from modelcmp.direction import settle_directions
from modelcmp.errors import InputError, NoTestError, check_count, warn
from modelcmp.scores.scores import Scores
from modelcmp.stats.moments import clean_mean
from modelcmp.stats.ties import Floats, gaps_between, rank_rows
from modelcmp.tables import formats
from modelcmp.tables.grid import Cell, Grid
from modelcmp.wording import counted, listed

_MOST_DIGITS = 17
_TESTED = ["adjusted_pvalue", "difference", "low", "high"]
# The last columns of `Table.cells`, as they are without a test.
_UNTESTED: dict[str, Any] = {"reference": "", "test": "", "adjusted_pvalue": math.nan, "mark": ""}
_UNTESTED |= dict.fromkeys(_TESTED, math.nan) | {"wins": 0, "losses": 0}


@dataclass
class _Row:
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
Block = tuple[Selection, list[_Row]]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Table(Typesettable):
    """Datasets by models, with significance marks. Names stay text in every format.

    Attributes
    ----------
    cells : pandas.DataFrame
        The numbers behind it, a row per cell: `dataset`, `model`, `metric`, `mean`, `sd`, `best`,
        the `reference` that it was tested against, the `test`, `adjusted_pvalue`, `mark`
        (`"better"`, `"worse"` or empty), the `difference` from the reference with its interval
        `low` to `high`, and its significant `wins` and `losses` over all tested pairs.
    tests : tuple
        Each test that was run, with its `name`, `title` and `references`.
    designs : dict
        The design as it was run on each dataset that has scores of two models or more.
    grid
        The cells as they are shown.

    Examples
    --------
    >>> from modelcmp import significance_table
    >>> errors = pd.DataFrame({"new": [0.1, 0.2], "old": [0.3, 0.1]}, index=["iris", "wine"])
    >>> table = significance_table(errors, higher_is_better=False)
    >>> table.cells["best"].tolist()
    [True, False, False, True]
    >>> print(table.to_latex(caption="Errors", label="tab:errors").splitlines()[2])
    \\caption{Errors}
    """

    cells: pd.DataFrame
    tests: tuple[Method, ...]
    designs: Mapping[str, Design]
    grid: Grid
    _rows: Sequence[_Row]
    _options: TestOptions

    @property
    def notes(self) -> tuple[str, ...]:
        """The sentences of the footnote."""
        return (*self.grid.summary, *self.grid.notes)

    def to_csv(self) -> str:
        """The table as shown, for a spreadsheet. For the plain numbers, see `cells`.

        Returns
        -------
        str
        """
        return formats.to_csv(self.grid)

    def to_frame(self) -> pd.DataFrame:
        """The cells as text, a row per dataset and then the summary rows.

        There is a column per model or, with several metrics, per metric and model.

        Returns
        -------
        pandas.DataFrame
        """
        rows, columns = self.grid.rows, pd.Index(self.grid.header[1:])
        if metrics := self.grid.titles[1:]:
            columns = pd.MultiIndex.from_arrays([metrics, columns], names=["metric", "model"])
        return pd.DataFrame(
            [[formats.cell_text(cell) for cell in row[1:]] for row in rows],
            index=pd.Index([row[0].text for row in rows], name="dataset"),
            columns=columns,
        )

    def to_dict(self) -> dict[str, Any]:
        """The cells and the notes as plain values, valid as strict JSON.

        Returns
        -------
        dict
        """
        return attributes(self, "cells", "notes")

    def __str__(self) -> str:
        return formats.to_text(self.grid)

    def _grids(self) -> dict[str, Grid]:
        return {"Scores": self.grid}

    def _write_methods(self, cite: Cite) -> Iterator[str]:
        options, tested = self._options, [row for row in self._rows if row.test]
        n_models, n_datasets = self.cells[["model", "dataset"]].nunique()
        yield (
            f"We report the {listed(self.cells['metric'].unique())} of "
            f"{counted(n_models, 'model')} on {counted(n_datasets, 'dataset')}."
        )
        if not tested:
            yield "No significance test was made within a dataset."
            return
        designs = [row.design for row in tested if row.design]
        stratified = all(design.stratified for design in designs)
        used = dict.fromkeys(str(replace(design, stratified=stratified)) for design in designs)
        titles = " or the ".join(f"{test.title}{cite(test)}" for test in self.tests)
        correction = phrases.correction_clause(options.correction, options.control, cite)
        yield (
            f"On each dataset, scores came from {listed(used, last='or')}, and each model was "
            f"compared with {options.control or 'the best one'} by the {titles}, two-sided at "
            f"α = {options.alpha:g}{correction}."
        )
        yield "There was no correction across datasets or metrics."
        yield from phrases.early_stopping(designs[0])
        yield from (row.scope for row in tested)


def significance_table(
    scores: ScoresLike,
    *,
    metric: str | Sequence[str] | None = None,
    design: Any = None,
    higher_is_better: bool | Mapping[str, bool] | None = None,
    control: str | None = None,
    alpha: float = 0.05,
    test: str | None = None,
    correction: str = "holm",
    digits: int | None = None,
) -> Table:
    """Tabulate mean ± sd by dataset and model, marking significant differences in each row.

    Parameters
    ----------
    scores : Scores, path, DataFrame or mapping
        Each row is tested as `compare_scores` would test it.
    metric : str or list of str, optional
        Keeps the datasets that have this metric. By default each dataset's first is used. Several
        stand side by side, and each is tested and corrected on its own.
    design : splitter or str, optional
        What made the scores of a file, frame or mapping: the splitter, or a name such as
        `"kfold"` or `"runs"`.
    higher_is_better : bool or mapping, optional
        Overrides the direction, for all scores or for each metric by name. If the direction of
        only some metrics in a list is unknown, True or False is for those.
    control : str, optional
        The model that marks refer to. By default they refer to the row's best and, as that is
        picked from the data, the correction covers all pairs of the row.
    alpha : float
        The significance level within a row.
    test : str, optional
        A test that is valid for the design; by default, the design's default test.
    correction : str
        As in `stats.adjust_pvalues`.
    digits : int, optional
        Decimal places, at most 17. By default, those that suit each row's size.

    Returns
    -------
    Table

    See Also
    --------
    rank, aggregate : A verdict over all datasets.

    References
    ----------
    Nadeau, C. and Bengio, Y. (2003). Inference for the generalization error. Machine Learning
    52(3), 239–281.

    Examples
    --------
    >>> folds = {"a": [0.91, 0.88, 0.93, 0.90, 0.92], "b": [0.81, 0.80, 0.85, 0.79, 0.84]}
    >>> table = significance_table(folds, design="kfold", higher_is_better=True)
    >>> table.to_frame().iloc[0].tolist()
    ['0.908 ± 0.019 *', '0.818 ± 0.026 ▼']
    """
    if digits is not None:
        check_count("digits", digits, minimum=0)
        if digits > _MOST_DIGITS:
            raise InputError(f"`digits=` can be at most {_MOST_DIGITS}; got {digits:,}.")
    options = TestOptions(test=test, alpha=alpha, control=control, correction=correction)
    scores = as_scores(scores, design=design)
    selections = select_metrics(scores, metric, higher_is_better)
    options.check_models(scores.models)
    blocks = [(selection, list(_rows(selection, options))) for selection in selections]
    rows = [row for _, rows in blocks for row in rows]
    for caution in dict.fromkeys(caution for row in rows for caution in row.cautions):
        warn(caution)
    return Table(
        cells=pd.concat([row.cells for row in rows], ignore_index=True).drop(columns="rank"),
        tests=tuple(dict.fromkeys(row.test for row in rows if row.test)),
        designs={row.dataset: row.design for row in rows if row.design},
        grid=_lay_out(blocks, options, digits),
        _rows=rows,
        _options=options,
    )


def select_metrics(
    scores: Scores,
    metric: str | Sequence[str] | None,
    given: bool | Mapping[str, bool] | None,
) -> list[Selection]:
    """One for each group of columns."""
    metrics: Any = metric if pd.api.types.is_list_like(metric) else [metric]
    if len(metrics := list(metrics)) == 1:
        return [select(scores, metrics[0], higher_is_better=given)]
    if not metrics or not all(isinstance(name, str) for name in metrics):
        raise InputError(f"`metric=` takes one or more of {listed(scores.metrics)}; got {metric}.")
    by_name = {each.metric_name: each for each in (select(scores, name) for name in metrics)}
    known = {name: each.known_directions[name] for name, each in by_name.items()}
    if isinstance(given, Mapping):  # It may also name metrics that are not shown.
        known = dict.fromkeys(scores.metrics) | known
    ways = settle_directions(known, given)
    return [replace(each, known_directions={name: ways[name]}) for name, each in by_name.items()]


def _rows(selection: Selection, options: TestOptions) -> Iterator[_Row]:
    means, deviations = selection.means(), selection.deviations()
    if selection.unfinished and means.isna().all(axis=None):
        raise InputError(f"No model has all its scores on any dataset. {selection.unfinished}")
    if selection.scores.design.is_leave_one_out:
        deviations = deviations * np.nan  # A spread of single rows would not be one of scores.
    for dataset, scores in rows_by_dataset(selection):
        sign, mean = selection.sign(dataset), means.loc[dataset].rename_axis(None)
        ranks, present = rank_rows([sign * mean.to_numpy()])[0], mean.notna().to_numpy()
        data, notes = None, []
        if present.sum() > 1:
            data = fold_scores(selection, dataset, scores, list(mean.index[present]))
            untied = _untied(ranks[present], data, sign)
            if (untied != ranks[present]).any():
                notes.append(
                    "A very large score shared by the models hides the differences between their "
                    "means, so they are compared split by split."
                )
            ranks[present] = untied
        columns = {"dataset": dataset, "model": mean.index, "metric": selection.metric_of[dataset]}
        columns |= {"mean": mean, "sd": deviations.loc[dataset].to_numpy(), "rank": ranks}
        columns["best"] = ranks == ranks[present].min(initial=math.inf)
        row = _Row(dataset, pd.DataFrame(columns | _UNTESTED), notes=notes)
        if data is not None:
            _test(row, data, options, selection)
        yield row


def _untied(ranks: Floats, data: FoldScores, sign: int) -> Floats:
    """Where a huge shared score makes means tie, the paired differences decide."""
    places, counts = np.unique(ranks, return_counts=True)
    untied, scores = ranks.copy(), data.values.to_numpy().T
    for place in places[counts > 1] if data.design.is_paired else ():
        tied = scores[ranks == place]
        leads = [sign * clean_mean(*gaps_between(own, tied[0])) for own in tied]
        untied[ranks == place] += rank_rows([leads])[0] - (len(tied) + 1) / 2
    return untied


def _test(row: _Row, data: FoldScores, options: TestOptions, selection: Selection) -> None:
    """Compare the row's models, and mark those that differ from its control or its best."""
    cells, row.design = row.cells, data.design
    # Of models that tie for best, the first by name: the order of the columns plays no part.
    reference = options.control or min(cells.index[cells["best"]])
    if reference not in data.models:
        return
    cells["reference"] = reference
    try:
        result = Comparison._of(data.as_tested(), options, selection)
    except InputError as reason:
        if options.test is not None or not isinstance(reason, NoTestError):
            raise type(reason)(f"Dataset {row.dataset!r}: {reason}") from reason
        row.notes.append(f"No marks. {reason}")
        return
    evidence = result._evidence
    if result.test is None or all(isinstance(each, NoTestError) for each in evidence.outcomes):
        row.notes += [f"No marks. {reason}" for reason in evidence.reasons]
        return
    row.test, row.scope, row.cautions = result.method, result.scope, result.cautions
    row.notes += [*evidence.reasons, *result.cautions, *evidence.notes]
    if any(outcome is None for outcome in evidence.outcomes):
        row.notes.append("A difference with zero variance has no p-value, and so gets no mark.")
    beaten = [result.beaten.get(model, set()) for model in cells.index]
    is_better = [reference in losers for losers in beaten]
    is_worse = cells.index.isin(result.beaten[reference])
    cells["mark"] = np.select([is_better, is_worse], ["better", "worse"], "")
    cells["test"] = np.where(cells["mean"].notna(), result.test, "")
    cells[_TESTED] = against(result.pairs, reference)[_TESTED].reindex(cells.index)
    cells["wins"] = list(map(len, beaten))
    cells["losses"] = [sum(model in losers for losers in beaten) for model in cells.index]


def _lay_out(blocks: Sequence[Block], options: TestOptions, digits: int | None) -> Grid:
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
        summary=tuple(_summary(blocks, rows, options)),
        notes=tuple(dict.fromkeys(_notes(blocks, rows))),
        names={*scores.models, *(row.dataset for row in rows)},
        columns_are="model",
    )


def _body(
    selection: Selection, rows: list[_Row], options: TestOptions, digits: int | None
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


def _footer(rows: list[_Row], options: TestOptions, *, is_tested: bool) -> dict[str, list[Cell]]:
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


def _summary(blocks: Sequence[Block], rows: list[_Row], options: TestOptions) -> Iterator[str]:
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


def _notes(blocks: Sequence[Block], rows: list[_Row]) -> Iterator[str]:
    """The notes on single datasets, and then those on all the scores."""
    notes = [(row.dataset, note) for row in rows for note in row.notes]
    n_compared = len({row.dataset for row in rows if row.design})
    yield from phrases.notes_once(notes, n_compared, "On {} only")
    for selection, _ in blocks:
        # In place of the note that a run is unfinished comes the one that says how to resume it.
        resume = selection.unfinished
        yield from (resume if resume.startswith(note) else note for note in selection.notes)
