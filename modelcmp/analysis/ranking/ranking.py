"""The result of ranking models over datasets."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from modelcmp.analysis.methods.ranks import POSTHOC_TESTS
from modelcmp.analysis.methods.rules import Pair
from modelcmp.analysis.ranking import text as ranking_text
from modelcmp.analysis.verdicts.pairs import beaten_by, sole_winner
from modelcmp.analysis.verdicts.plain import attributes, plain
from modelcmp.analysis.verdicts.posterior import check_plot_options, choose_pair, plot_simplex
from modelcmp.analysis.verdicts.typesetting import Typesettable
from modelcmp.errors import InputError, check_choice
from modelcmp.scores.scores import Scores
from modelcmp.stats.bayesian import BayesDrawsResult, bayes_signed_rank
from modelcmp.stats.ranks.omnibus import OmnibusResult
from modelcmp.tables.grid import Grid

if TYPE_CHECKING:
    from modelcmp.plots.style import Axes

_PAIR_PLOTS = ("scatter", "simplex")
PLOT_KINDS = ("cd", "intervals", "matrix", *_PAIR_PLOTS)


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
        The name of the metric, or the names if the datasets have unlike ones.
    higher_is_better : dict
        The direction of each metric that was ranked, by its name.
    direction : str
        The same, as a sentence.
    direction_is_assumed : bool
        Whether higher was taken to be better without evidence.
    omnibus : stats.TestResult
        The test of whether any models differ.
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
    >>> from modelcmp import rank
    >>> ranking = rank(pd.DataFrame({"A": [3, 3, 3, 3], "B": [2, 1, 2, 2], "C": [1, 1, 1, 1]}))
    >>> ranking.mean_ranks.to_dict()
    {'A': 1.0, 'B': 2.125, 'C': 2.875}
    """

    mean_ranks: pd.Series
    omnibus: OmnibusResult
    critical_difference: float | None
    pairs: pd.DataFrame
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
    direction_is_assumed: bool

    @property
    def winner(self) -> str | None:
        """The model that is significantly better than every other, if there is one."""
        return sole_winner(self.beaten)

    @cached_property
    def beaten(self) -> dict[str, set[str]]:
        """For each model, those that it is significantly better than."""
        if not POSTHOC_TESTS[self.posthoc].on_mean_ranks:
            return beaten_by(self.pairs, self.pairs["effect_size"] > 0)
        first, second = (
            self.mean_ranks[self.pairs[side]].to_numpy() for side in ("first", "second")
        )
        return beaten_by(self.pairs, first < second)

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
        """The diagram's bars: the longest runs of models, by rank, in which no pair differs."""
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
        self, *, rope: float = 0.0, pair: Pair | None = None, random_state: Any = 0
    ) -> BayesDrawsResult:
        """The Bayesian signed-rank test of first minus second, on the datasets that both have.

        Parameters
        ----------
        rope : float
            The largest difference that does not matter, in the metric's units.
        pair : tuple of str, optional
            The first and the second model. With only two, they are in the order given.
        random_state : int
            The seed of the posterior draws.

        Returns
        -------
        BayesDrawsResult
            `p_greater`, `p_equivalent` and `p_less`, as from `stats.bayes_signed_rank`.
        """
        return bayes_signed_rank(*self._scores_of(pair), rope=rope, random_state=random_state)

    def plot(
        self,
        kind: str = "cd",
        *,
        rope: float = 0.0,
        pair: Pair | None = None,
        ax: "Axes | None" = None,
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

        Returns
        -------
        matplotlib.axes.Axes
        """
        check_choice("kind", kind, PLOT_KINDS)
        check_plot_options(kind, pair, rope, for_pair=_PAIR_PLOTS, for_rope="simplex")
        from modelcmp.plots import cd_diagram, ranks

        if kind in _PAIR_PLOTS:
            return self._plot_pair(kind, pair, rope, ax)
        options: dict[str, Any] = {"caption": ranking_text.caption(self), "ax": ax}
        if kind == "matrix":
            models = self.mean_ranks.index
            beats = pd.DataFrame(
                [models.isin(self.beaten[name]) for name in models], models, models
            )
            return ranks.draw_pair_matrix(self.pvalues, beats=beats, **options)
        options["critical_difference"] = self.critical_difference
        if kind == "intervals":
            if self.critical_difference is None:
                raise InputError(
                    "The interval plot needs a critical difference, which this post-hoc test does "
                    'not have. Use `posthoc="nemenyi"`, or `kind="cd"` or `kind="matrix"`.'
                )
            return ranks.draw_rank_intervals(self.mean_ranks, **options)
        control = self.control
        differing = [] if control is None else self.pairs["first"][self.pairs["significant"]]
        return cd_diagram.draw_cd_diagram(
            self.mean_ranks,
            groups=self.groups,
            loose_pairs=self.loose_pairs,
            control=control,
            differ_from_control=list(differing),
            **options,
        )

    def to_dict(self) -> dict[str, Any]:
        """The attributes as plain values, fit for strict JSON: NaN and infinity become None.

        Returns
        -------
        dict
        """
        result = attributes(self, "winner", "mean_ranks", "omnibus", "critical_difference", "pairs")
        result |= attributes(
            self, "groups", "loose_pairs", "notes", "n_datasets", "higher_is_better"
        )
        result |= attributes(self, "alpha", "posthoc", "correction", "control", "tie_correction")
        result |= attributes(self, "pvalue", "direction_is_assumed")
        return result | {"pvalues": plain(self.pvalues.to_dict())}

    def __str__(self) -> str:
        return ranking_text.full_text(self)

    def _grids(self) -> list[Grid]:
        return ranking_text.grids(self)

    @property
    def _significant(self) -> pd.DataFrame:
        return self._square("significant", diagonal=False, untested=False)

    def _square(self, column: str, *, diagonal: Any, untested: Any) -> pd.DataFrame:
        models = self.mean_ranks.index
        first, second = (models.get_indexer(self.pairs[side]) for side in ("first", "second"))
        square = np.where(np.eye(len(models), dtype=bool), diagonal, untested)
        square[first, second] = square[second, first] = self.pairs[column]
        return pd.DataFrame(square, models, models)

    def _scores_of(self, pair: Pair | None) -> tuple[pd.Series, pd.Series]:
        if len(self.higher_is_better) > 1:
            raise InputError("The datasets have unlike metrics. Rank on one, with `metric=`.")
        first, second = choose_pair(pair, list(self.means.columns), self.control)
        shared = self.means[[first, second]].dropna()
        return shared[first], shared[second]

    def _plot_pair(self, kind: str, pair: Pair | None, rope: float, ax: "Axes | None") -> "Axes":
        from modelcmp.plots.scatter import draw_scatter

        first, second = self._scores_of(pair)
        (higher_is_better,) = self.higher_is_better.values()
        if kind == "simplex":
            names = (first.name, second.name)
            return plot_simplex(self.bayes(rope=rope, pair=names), names, higher_is_better, ax)
        return draw_scatter(
            first,
            second,
            metric=self.metric,
            higher_is_better=higher_is_better,
            caption=f"N = {len(first)} datasets. {self.direction}",
            ax=ax,
        )
