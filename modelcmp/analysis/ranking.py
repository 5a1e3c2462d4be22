"""`Ranking`: a result together with its text, tables and plots."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from modelcmp.analysis.data.folds import fold_scores, rows_by_dataset
from modelcmp.analysis.data.selection import select
from modelcmp.analysis.methods.records import Pair
from modelcmp.analysis.output import figures, grids, methods_text, ranking_text
from modelcmp.analysis.output.formats import Typesettable, attributes, plain
from modelcmp.analysis.posterior import HIERARCHICAL, SIGNED_RANK, Posterior
from modelcmp.analysis.results.ranking import RankingResult
from modelcmp.errors import InputError, check_choice
from modelcmp.stats.bayesian import bayes_signed_rank
from modelcmp.stats.hierarchical import bayes_hierarchical
from modelcmp.tables.grid import Grid

if TYPE_CHECKING:
    from modelcmp.plots.style import Axes

_PAIR_PLOTS = ("scatter", "simplex")
PLOT_KINDS = (*figures.OF_RANKING, *_PAIR_PLOTS)
_BAYESIAN_TESTS = {method.name: method for method in (SIGNED_RANK, HIERARCHICAL)}


class Ranking(RankingResult, Typesettable):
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
    >>> import pandas as pd
    >>> from modelcmp import rank
    >>> table = pd.DataFrame({"A": [3, 3, 3, 3], "B": [2, 1, 2, 2], "C": [1, 1, 1, 1]})
    >>> ranking = rank(table, higher_is_better=True)
    >>> ranking.mean_ranks.to_dict()
    {'A': 1.0, 'B': 2.125, 'C': 2.875}
    """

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
            `"signed-rank"` uses each dataset's mean. `"hierarchical"` uses every fold, and so
            needs scores from cross-validation or repeated holdouts.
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
            found = bayes_signed_rank(first, second, rope=rope, random_state=random_state)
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
            False leaves out the caption and the key, and a string replaces the caption.

        Returns
        -------
        matplotlib.axes.Axes
        """
        check_choice("kind", kind, PLOT_KINDS)
        figures.check_plot_options(kind, pair, rope, for_pair=_PAIR_PLOTS, for_rope="simplex")
        if kind == "simplex":
            return self.bayes(rope=rope, pair=pair).plot(ax=ax, width=width)
        canvas = figures.Canvas(ax, width, caption)
        if kind == "scatter":
            return figures.scatter(self, pair, canvas)
        return figures.OF_RANKING[kind](self, canvas)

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
        result |= attributes(self, "pvalue")
        return result | {"pvalues": plain(self.pvalues.to_dict())}

    def __str__(self) -> str:
        return ranking_text.full_text(self)

    def _sentences(self) -> list[str]:
        return ranking_text.sentences(self)

    def _grids(self) -> dict[str, Grid]:
        return grids.of_ranking(self)

    def _write_methods(self, cite: methods_text.Cite) -> Iterator[str]:
        return methods_text.of_ranking(self, cite)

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
