"""`Ranking`: models ranked over datasets, with the verdict in words, tables and plots."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from modelcmp.analysis.data.folds import fold_scores, rows_by_dataset
from modelcmp.analysis.data.selection import select
from modelcmp.analysis.methods.corrections import CORRECTIONS
from modelcmp.analysis.methods.ranks import OMNIBUS_TESTS, POSTHOC_TESTS, PairPositions
from modelcmp.analysis.methods.records import Pair, pair_positions
from modelcmp.analysis.methods.references import Method
from modelcmp.analysis.output import phrases
from modelcmp.analysis.output.base import Cite, Typesettable, attributes, check_plot_options, plain
from modelcmp.analysis.output.phrases import MOST_PRINTED_ROWS, named
from modelcmp.analysis.pairs import beaten_by, choose_pair, sole_winner
from modelcmp.analysis.posterior import HIERARCHICAL, SIGN, SIGNED_RANK, Posterior
from modelcmp.errors import InputError, check_choice
from modelcmp.scores.scores import Scores
from modelcmp.stats.bayesian import bayes_sign, bayes_signed_rank
from modelcmp.stats.hierarchical import bayes_hierarchical
from modelcmp.stats.ranks.omnibus import FriedmanResult, OmnibusResult
from modelcmp.stats.ranks.signed_rank import beat_head_to_head, pair_effects
from modelcmp.tables.formats import to_text
from modelcmp.tables.grid import Cell, Column, Grid
from modelcmp.wording import listed, one_line, p_equals, powers_of_ten, pvalue_text

if TYPE_CHECKING:
    from modelcmp.plots.style import Axes

PLOT_KINDS = ("cd", "intervals", "matrix", "scatter", "simplex")
OMNIBUS_DECIDES = "The omnibus test is not significant, so no pair counts as different."
_BAYESIAN_TESTS = {method.name: method for method in (SIGNED_RANK, SIGN, HIERARCHICAL)}
_EFFECT_SIZE = Method(
    name="rank-biserial",
    title="matched-pairs rank-biserial correlation",
    references=("Kerby 2014",),
)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Ranking(Typesettable):
    """Models ranked over datasets. Print it for the verdict.

    Attributes
    ----------
    mean_ranks : pandas.Series
        Each model's mean rank, best first; 1 is best.
    means : pandas.DataFrame
        What was ranked: the mean score of each model (column) on each dataset (row).
    scores : Scores
        The scores behind those means.
    metric : str
        The name of the metric, or the names if the datasets have different ones.
    higher_is_better : dict
        The direction of each metric that was ranked, by its name.
    direction : str
        The same, as a sentence.
    omnibus : stats.TestResult
        The omnibus test of whether any models differ.
    critical_difference : float or None
        The gap in mean rank beyond which a pair differs. None for tests that have no such gap.
    pairs : pandas.DataFrame
        A row per tested pair: `first`, `second`, the first one's `wins`, `ties` and `losses`,
        `effect_size` (rank-biserial; positive if the first is better), `pvalue`,
        `adjusted_pvalue` and `significant`.
    notes : tuple of str
        What was assumed or left out.
    alpha : float
        The level below which an adjusted p-value is significant.
    posthoc : str
        The test of the pairs, as `posthoc=` takes it.
    posthoc_title : str
        That test with its correction, in words.
    correction : str or None
        None for a test that needs none.
    control : str or None
        As given.
    tie_correction : bool
        As given.

    Examples
    --------
    >>> import pandas as pd
    >>> from modelcmp import rank
    >>> table = pd.DataFrame({"A": [3, 3, 3, 3], "B": [2, 1, 2, 2], "C": [1, 1, 1, 1]})
    >>> ranking = rank(table, higher_is_better=True)
    >>> ranking.mean_ranks.to_dict()
    {'A': 1.0, 'B': 2.125, 'C': 2.875}
    """

    mean_ranks: pd.Series
    omnibus: OmnibusResult
    critical_difference: float | None
    notes: tuple[str, ...]
    higher_is_better: Mapping[str, bool]
    alpha: float
    posthoc: str
    correction: str | None
    control: str | None
    tie_correction: bool
    posthoc_title: str
    means: pd.DataFrame
    scores: Scores
    metric: str
    direction: str
    # What was tested: the means, with higher being better.
    _gains: pd.DataFrame
    _tested: pd.DataFrame

    # The effect sizes of many pairs take longer than their tests, so they wait until asked for.
    @cached_property
    def pairs(self) -> pd.DataFrame:
        effects = pair_effects(self._gains, *self._positions)
        names = ["first", "second", "wins", "ties", "losses", "effect_size"]
        verdicts = ["pvalue", "adjusted_pvalue", "significant"]
        return self._tested.assign(**effects._asdict())[names + verdicts]

    @property
    def winner(self) -> str | None:
        """The model that is significantly better than every other, if there is one.

        There is none if another model significantly beats it head to head.
        """
        return None if self._head_to_head_rivals else sole_winner(self.beaten)

    @cached_property
    def _head_to_head_rivals(self) -> list[str]:
        """The models that beat the winner by mean rank, each in a test of the two alone."""
        leader, models = sole_winner(self.beaten), self._gains.columns
        if leader is None or len(models) == 2 or not POSTHOC_TESTS[self.posthoc].on_mean_ranks:
            return []
        rivals = beat_head_to_head(self._gains.to_numpy(), list(models).index(leader), self.alpha)
        return list(models[rivals])

    @cached_property
    def beaten(self) -> dict[str, set[str]]:
        """For each model, those that it is significantly better than."""
        return beaten_by(self._tested, self._tested["first_is_ahead"])

    @property
    def pvalue(self) -> float:
        """The p-value of the omnibus test."""
        return self.omnibus.pvalue

    @property
    def n_datasets(self) -> int:
        """The number of datasets that were ranked."""
        return len(self.means)

    @property
    def pvalues(self) -> pd.DataFrame:
        """Adjusted p-values, model by model: 1 on the diagonal, NaN for an untested pair."""
        return self._square("adjusted_pvalue", diagonal=1.0, untested=np.nan)

    @cached_property
    def groups(self) -> tuple[tuple[str, ...], ...]:
        """The diagram's bars: the largest sets of adjacent models in which no pair differs."""
        if self.control is not None:
            return ()
        models, differ = tuple(self.mean_ranks.index), np.triu(self._significant.to_numpy())
        first_rival = np.where(differ.any(axis=1), differ.argmax(axis=1), len(models))
        ends = np.minimum.accumulate(first_rival[::-1])[::-1]
        return tuple(
            models[start:end]
            for start, end in enumerate(ends)
            if end - start > 1 and (start == 0 or end > ends[start - 1])
        )

    @cached_property
    def loose_pairs(self) -> tuple[Pair, ...]:
        """The pairs that do not differ significantly, and yet share no bar."""
        if self.control is not None:
            return ()
        models, settled = self.mean_ranks.index, self._significant.to_numpy(copy=True)
        for group in self.groups:
            bar = slice(models.get_loc(group[0]), models.get_loc(group[-1]) + 1)
            settled[bar, bar] = True
        first, second = np.nonzero(np.triu(~settled, 1))
        return tuple(zip(models[first], models[second], strict=True))

    def bayes(
        self,
        *,
        rope: float = 0.0,
        pair: Pair | None = None,
        test: str = "signed-rank",
        random_state: Any = 0,
    ) -> Posterior:
        """A Bayesian test of first minus second, on the datasets that both have.

        Parameters
        ----------
        rope : float
            The largest difference that does not matter, in the metric's units.
        pair : tuple of str, optional
            The first and the second model. With only two, they are in the order given.
        test : str
            `"signed-rank"` and `"sign"` use each dataset's mean. `"hierarchical"` uses every fold,
            and so needs scores from cross-validation or repeated holdouts.
        random_state : int
            The seed of the posterior draws.

        Returns
        -------
        Posterior
            With `p_greater`, `p_equivalent` and `p_less`. It can be printed and plotted.
        """
        check_choice("test", test, _BAYESIAN_TESTS)
        first, second = self._scores_of(pair)
        names = (first.name, second.name)
        if np.isinf(self._gains[list(names)]).any(axis=None):
            raise InputError(
                'A Bayesian test needs scores, and `missing="worst"` gives a failed run only a '
                'rank. To test on the datasets that both have, rank with `missing="keep"`.'
            )
        if _BAYESIAN_TESTS[test] is HIERARCHICAL:
            a, b, ratios = zip(*self._folds_of(names, set(first.index)), strict=True)
            found = bayes_hierarchical(
                a, b, test_train_ratio=ratios, rope=rope, random_state=random_state
            )
        else:
            on_means = bayes_sign if test == SIGN.name else bayes_signed_rank
            found = on_means(first, second, rope=rope, random_state=random_state)
        return Posterior(
            **vars(found),
            pair=names,
            metric=self.metric,
            higher_is_better=all(self.higher_is_better.values()),
            method=_BAYESIAN_TESTS[test],
        )

    def plot(
        self,
        kind: str = "cd",
        *,
        rope: float = 0.0,
        pair: Pair | None = None,
        ax: "Axes | None" = None,
        width: float | None = None,
        caption: bool | str = True,
    ) -> "Axes":
        """Draw the ranking.

        Parameters
        ----------
        kind : str
            `"cd"` (the critical difference diagram), `"intervals"` (mean rank ± CD/2) or
            `"matrix"` (every pair's p-value); for one `pair`, `"scatter"` (their scores by
            dataset) or `"simplex"` (the posterior of `bayes`).
        rope : float
            For the simplex, as in `bayes`.
        pair : tuple of str, optional
            The two models, if there are more.
        ax : matplotlib.axes.Axes, optional
            Axes to draw on, in place of a new figure.
        width : float, optional
            The width of the new figure in inches, such as 3.25 for one column of a paper.
        caption : bool or str
            False leaves out the caption and the legend, and a string replaces the caption.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from modelcmp.plots import cd_diagram, charts, intervals  # matplotlib is slow to import
        from modelcmp.plots.canvas import Canvas

        check_choice("kind", kind, PLOT_KINDS)
        check_plot_options(kind, pair, rope, for_pair=("scatter", "simplex"), for_rope="simplex")
        canvas = Canvas(ax, width, caption)
        if kind == "simplex":
            return self.bayes(rope=rope, pair=pair).plot(ax=ax, width=width, caption=caption)
        if kind == "scatter":
            first, second = self._scores_of(pair)
            canvas = canvas.captioned(f"N = {len(first)} datasets. {self.direction}")
            (higher_is_better,) = self.higher_is_better.values()
            return charts.draw_scatter(first, second, canvas, self.metric, higher_is_better)
        canvas, models = canvas.captioned(_caption(self)), self.mean_ranks.index
        if kind == "matrix":
            beats = [models.isin(self.beaten[name]) for name in models]
            return intervals.draw_pair_matrix(self.pvalues, np.array(beats), canvas)
        if kind == "cd":
            return cd_diagram.draw_cd_diagram(
                self.mean_ranks,
                canvas,
                groups=self.groups,
                loose_pairs=self.loose_pairs,
                critical_difference=self.critical_difference,
                control=self.control,
                differ_from_control=set(self.pairs["first"][self.pairs["significant"]]),
            )
        if self.critical_difference is None:
            raise InputError(
                "The interval plot needs a critical difference, which this post-hoc test does not "
                'have. Use `posthoc="nemenyi"`, or `kind="cd"` or `kind="matrix"`.'
            )
        return intervals.draw_rank_intervals(
            self.mean_ranks, self.critical_difference, canvas, self.control
        )

    def to_dict(self) -> dict[str, Any]:
        """The attributes as plain values, valid as strict JSON: NaN and infinity become None.

        Returns
        -------
        dict
        """
        result = attributes(self, "winner", "mean_ranks", "omnibus", "critical_difference", "pairs")
        result |= attributes(self, "groups", "loose_pairs", "notes", "n_datasets", "pvalue")
        result |= attributes(self, "higher_is_better", "alpha", "posthoc", "correction", "control")
        result |= attributes(self, "tie_correction")
        return result | {"pvalues": plain(self.pvalues.to_dict())}

    def __str__(self) -> str:
        ranks = Grid.of(_ranks(self, best=math.nan))
        ranks = replace(ranks, body=ranks.body[:MOST_PRINTED_ROWS])
        parts = [phrases.first_rows(ranks, len(self.mean_ranks), "mean_ranks")]
        if len(self._tested) > MOST_PRINTED_ROWS:
            parts.append(phrases.pair_count(self._tested))
        else:
            parts += [*_not_separated(self), to_text(_pairs(self))]
        return "\n\n".join(["\n".join(self._sentences()), *parts])

    def _sentences(self) -> list[str]:
        return [*map(one_line, (_verdict(self), *_method(self), *self.notes))]

    def _grids(self) -> dict[str, Grid]:
        summary = (*_method(self), *_objections(self))
        notes = (_verdict(self), *_not_separated(self), *self.notes)
        ranks = Grid.of(
            _ranks(self, best=self.mean_ranks.iloc[0]),
            meanings={"bold": "best"},
            summary=summary,
            notes=tuple(note for note in notes if note not in summary),
        )
        if len(self._tested) > MOST_PRINTED_ROWS:
            return {"Mean ranks": ranks}
        return {"Mean ranks": ranks, "Pairs": _pairs(self)}

    def _write_methods(self, cite: Cite) -> Iterator[str]:
        n_datasets, n_models = self.means.shape
        repeated = (self.scores.summary()["n"] > 1).any()
        units = "splits" if self.scores.design.is_paired else "runs"
        averaged = f", averaged over the {units} of that dataset" if repeated else ""
        yield (
            f"We ranked {n_models} models on each of {n_datasets} datasets by "
            f"{self.metric}{averaged}, giving ties their mean rank."
        )
        yield from phrases.statements(self.notes)
        omnibus = OMNIBUS_TESTS[self.omnibus.method]
        found = powers_of_ten(_omnibus_outcome(self))
        yield f"We tested for any difference with the {omnibus.title}{cite(omnibus)}: {found}."
        cited = cite(POSTHOC_TESTS[self.posthoc], CORRECTIONS.get(self.correction or ""))
        pairs = "all pairs" if self.control is None else f"each model with {self.control}"
        test = self.posthoc_title.replace(f" against {self.control}", "", 1)
        yield f"We compared {pairs} by the {test}{cited}, at α = {self.alpha:g}."
        yield f"The effect size is the {_EFFECT_SIZE.title}{cite(_EFFECT_SIZE)}."

    def _folds_of(self, pair: Pair, datasets: set[str]) -> Iterator[tuple[Any, Any, float]]:
        """The two models' scores on each dataset's splits, and the splits' test/train ratio."""
        (metric,) = self.higher_is_better
        selection = select(self.scores, metric, higher_is_better=self.higher_is_better[metric])
        for dataset, rows in rows_by_dataset(selection):
            if dataset not in datasets:
                continue
            data = fold_scores(selection, dataset, rows, list(pair))
            if not data.has_redrawn_splits:
                raise InputError(
                    "The hierarchical test needs each dataset's scores on several splits of a "
                    f"known design, such as k-fold, and {dataset!r} has {data.design}. Give those "
                    'scores with their `design=`, or use `test="signed-rank"`.'
                )
            yield data.scores_of(pair[0]), data.scores_of(pair[1]), data.test_train_ratio

    @property
    def _significant(self) -> pd.DataFrame:
        return self._square("significant", diagonal=False, untested=False)

    @property
    def _positions(self) -> PairPositions:
        return pair_positions(self.mean_ranks.index, self.control)

    def _square(self, column: str, *, diagonal: Any, untested: Any) -> pd.DataFrame:
        models, (first, second) = self.mean_ranks.index, self._positions
        square = np.where(np.eye(len(models), dtype=bool), diagonal, untested)
        square[first, second] = square[second, first] = self._tested[column]
        return pd.DataFrame(square, models, models)

    def _scores_of(self, pair: Pair | None) -> tuple[pd.Series, pd.Series]:
        if len(self.higher_is_better) > 1:
            raise InputError("The datasets have different metrics. Rank on one, with `metric=`.")
        first, second = choose_pair(pair, list(self.means.columns), self.control)
        shared = self.means[[first, second]].dropna()
        return shared[first], shared[second]


def _verdict(result: Ranking) -> str:
    order, control = list(result.mean_ranks.index), result.control
    if rivals := result._head_to_head_rivals:
        return (
            f"No clear winner: {order[0]} has the best mean rank, but head to head it is "
            f"significantly worse than {named(rivals, 5)}."
        )
    if result.winner is not None:
        losers = list(result.beaten[result.winner])
        rest = losers[0] if len(losers) == 1 else "every other model"
        return f"{result.winner} is better than {rest} over {result.n_datasets:,} datasets."
    if control is not None:
        return phrases.against_control(control, result.beaten, result.metric, result._tested)
    ranks = result.mean_ranks
    if ranks.iloc[0] == ranks.iloc[-1] and not result._tested["significant"].any():
        return "No winner: every model has the same mean rank here."
    close = [name for name in order[1:] if name not in result.beaten[order[0]]]
    return phrases.without_winner(ranks, close, f"mean rank ({ranks.iloc[0]:.2f})")


def _method(result: Ranking) -> list[str]:
    n_datasets, n_models = result.means.shape
    ruler = result.critical_difference
    return [
        f"{n_models:,} models ranked by {result.metric} on {n_datasets:,} datasets. "
        f"{result.direction}",
        f"{OMNIBUS_TESTS[result.omnibus.method].title}: {_omnibus_outcome(result)}. "
        f"{result.posthoc_title}, α = {result.alpha:g}"
        f"{'' if ruler is None else f', critical difference {ruler:.3f}'}.",
    ]


def _caption(result: Ranking) -> str:
    omnibus = result.omnibus
    text = (
        f"{result.posthoc_title}, α = {result.alpha:g}, N = {result.n_datasets} "
        f"datasets. {OMNIBUS_TESTS[omnibus.method].title}: {p_equals(omnibus.pvalue)}. "
        f"Ranked by {result.metric}. {result.direction}"
    )
    return " ".join([text, *_objections(result)])


def _objections(result: Ranking) -> Iterator[str]:
    """What a table or a diagram must say, where the mean ranks alone would mislead."""
    pairs = result._tested
    if result._head_to_head_rivals:
        yield _verdict(result)
    if ((pairs["adjusted_pvalue"] < result.alpha) & ~pairs["significant"]).any():
        yield OMNIBUS_DECIDES
    yield from upsets(pairs, result.mean_ranks.index, result.control)


def upsets(pairs: pd.DataFrame, best_first: pd.Index, control: str | None) -> Iterator[str]:
    """A sentence on the models that are significantly better than one ranked above them."""
    first, second = pair_positions(best_first, control)
    is_ahead = pairs["first_is_ahead"].to_numpy()
    winners, losers = np.where(is_ahead, [first, second], [second, first])
    if (is_upset := pairs["significant"].to_numpy() & (winners > losers)).any():
        wins = best_first[winners[is_upset]] + " beats " + best_first[losers[is_upset]]
        yield f"Head to head, and against the order of the mean ranks, {listed(wins, 4)}."


def _omnibus_outcome(result: Ranking) -> str:
    omnibus = result.omnibus
    statistics = f"{OMNIBUS_TESTS[omnibus.method].symbol} = {_statistic(omnibus.statistic)}"
    if isinstance(omnibus, FriedmanResult):
        statistics += f", F = {_statistic(omnibus.f_statistic)}"
        statistics += "" if result.tie_correction else " (not corrected for ties)"
    return f"{statistics}, {p_equals(omnibus.pvalue)}"


def _statistic(value: float) -> str:
    return "∞" if math.isinf(value) else f"{value:.3f}"


def _ranks(result: Ranking, best: float) -> Iterator[Column]:
    models = result.mean_ranks.index
    yield "model", models
    yield "mean rank", [Cell(f"{rank:.3f}", bold=rank == best) for rank in result.mean_ranks]
    if result.control is None:
        yield "models beaten", [str(len(result.beaten[name])) for name in models]
    else:
        pvalues = result.pvalues[result.control].drop(result.control).map(pvalue_text)
        yield f"adjusted p against {result.control}", [pvalues.get(name, "") for name in models]


def _not_separated(result: Ranking) -> Iterator[str]:
    if result.groups and len(result._tested) <= MOST_PRINTED_ROWS:
        sets = [named(names, 10) for names in (*result.groups, *result.loose_pairs)]
        yield one_line(f"No significant difference: {'; '.join(sets)}.")


def _pairs(result: Ranking) -> Grid:
    pairs = result.pairs
    columns = {
        "first": pairs["first"],
        "second": pairs["second"],
        "win/tie/loss": [f"{pair.wins}/{pair.ties}/{pair.losses}" for pair in pairs.itertuples()],
        "rank-biserial r": pairs["effect_size"].map("{:.2f}".format).replace("nan", "n/a"),
        "adjusted p": map(pvalue_text, pairs["adjusted_pvalue"]),
        "significant": pairs["significant"].map({True: "yes", False: "no"}),
    }
    return Grid.of(columns.items(), text_columns=2)
