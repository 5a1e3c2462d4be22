"""`Ranking`: what a ranking of models over datasets found."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from modelcmp.analysis.data.folds import fold_scores, rows_by_dataset
from modelcmp.analysis.data.selection import select
from modelcmp.analysis.methods.ranks import POSTHOC_TESTS
from modelcmp.analysis.methods.records import Pair, pair_positions
from modelcmp.analysis.output import ranking_text
from modelcmp.analysis.output.base import Cite, Typesettable, attributes, check_plot_options, plain
from modelcmp.analysis.pairs import beaten_by, choose_pair, sole_winner
from modelcmp.analysis.posterior import HIERARCHICAL, SIGN, SIGNED_RANK, Posterior
from modelcmp.errors import InputError, check_choice
from modelcmp.scores.scores import Scores
from modelcmp.stats.bayesian import bayes_sign, bayes_signed_rank
from modelcmp.stats.hierarchical import bayes_hierarchical
from modelcmp.stats.ranks.omnibus import OmnibusResult
from modelcmp.stats.ranks.signed_rank import beat_head_to_head
from modelcmp.tables.grid import Grid

if TYPE_CHECKING:
    from modelcmp.plots.style import Axes

PLOT_KINDS = ("cd", "intervals", "matrix", "scatter", "simplex")
_BAYESIAN_TESTS = {method.name: method for method in (SIGNED_RANK, SIGN, HIERARCHICAL)}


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
    # What was tested: the means, with higher being better.
    _gains: pd.DataFrame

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
        canvas, models = canvas.captioned(ranking_text.caption(self)), self.mean_ranks.index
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
        return intervals.draw_rank_intervals(self.mean_ranks, self.critical_difference, canvas)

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
        return "\n\n".join(["\n".join(self._sentences()), *ranking_text.printed(self)])

    def _sentences(self) -> list[str]:
        return ranking_text.sentences(self)

    def _grids(self) -> dict[str, Grid]:
        return ranking_text.typeset(self)

    def _write_methods(self, cite: Cite) -> Iterator[str]:
        return ranking_text.methods(self, cite)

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

    def _square(self, column: str, *, diagonal: Any, untested: Any) -> pd.DataFrame:
        models = self.mean_ranks.index
        first, second = (at[self.pairs.index] for at in pair_positions(list(models), self.control))
        square = np.where(np.eye(len(models), dtype=bool), diagonal, untested)
        square[first, second] = square[second, first] = self.pairs[column]
        return pd.DataFrame(square, models, models)

    def _scores_of(self, pair: Pair | None) -> tuple[pd.Series, pd.Series]:
        if len(self.higher_is_better) > 1:
            raise InputError("The datasets have different metrics. Rank on one, with `metric=`.")
        first, second = choose_pair(pair, list(self.means.columns), self.control)
        shared = self.means[[first, second]].dropna()
        return shared[first], shared[second]
