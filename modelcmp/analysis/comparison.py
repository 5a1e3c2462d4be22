"""`Comparison`: a result together with its text, tables and plots."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from modelcmp.analysis.gate import Gate
from modelcmp.analysis.methods.records import Pair
from modelcmp.analysis.output import comparison_text, figures, grids, methods_text
from modelcmp.analysis.output.formats import Typesettable, attributes, plain
from modelcmp.analysis.posterior import CORRELATED_T, HALF_SAMPLE_T, Posterior
from modelcmp.analysis.results.comparison import ComparisonResult
from modelcmp.errors import check_choice, warn
from modelcmp.tables.grid import Grid

if TYPE_CHECKING:
    from modelcmp.plots.style import Axes

PLOT_KINDS = (*figures.OF_COMPARISON, "posterior")


class Comparison(ComparisonResult, Typesettable):
    """Models compared on splits, on one test set or over datasets. Print it for the verdict.

    Attributes
    ----------
    dataset : str
        The name of the dataset.
    metric : str
        The name of what was tested.
    metrics : tuple of str
        That name, and those of the other metrics that were asked for.
    higher_is_better : bool
        Its direction.
    direction : str
        The direction of the scores, as a sentence.
    means : pandas.Series
        Each model's score, best first.
    pairs : pandas.DataFrame
        A row per tested pair: `first`, `second`, their `difference` with its interval `low` to
        `high` (at 1 − α, not corrected for other pairs), `pvalue`, `adjusted_pvalue` and
        `significant`. With a margin there are also `margin_pvalue` (adjusted) and
        `within_margin`. A pair that cannot be tested has NaN, and `notes` gives the reason.
    subgroups : pandas.DataFrame or None
        With `by=`, the same for each `subgroup` of `n` rows, corrected as one family, with the
        `first_score` and the `second_score` there.
    heterogeneity : pandas.DataFrame or None
        With `by=`, Cochran's test of whether each pair's difference varies between subgroups.
    scores : Scores
        The scores behind it, to test another metric or to reuse.
    notes : tuple of str
        What was assumed, and what the test cannot promise.
    cautions : tuple of str
        The warnings that the test gave.
    alpha : float
        The level below which an adjusted p-value is significant.
    margin_test : str or None
        The question that `within_margin` answers; None without a margin.
    alternative, margin, control, correction
        As given.

    Examples
    --------
    >>> from modelcmp import compare_predictions
    >>> truth = ["cat", "dog"] * 20
    >>> result = compare_predictions(truth, {"sharp": truth, "lazy": ["cat"] * 40})
    >>> result.winner, result.difference, result.test
    ('sharp', 0.5, 'mcnemar')
    """

    def bayes(self, *, rope: float = 0.0, pair: Pair | None = None) -> Posterior:
        """The posterior of first minus second, by the Bayesian correlated t-test.

        After the half-sample t-test, the posterior has that test's scale and degrees of freedom,
        so that it agrees with the verdict. `test="corrected-t"` gives the published posterior.

        Parameters
        ----------
        rope : float
            The largest difference that does not matter, in the metric's units.
        pair : tuple of str, optional
            The two models, if there are more.

        Returns
        -------
        Posterior
            With `p_greater`, `p_equivalent` and `p_less`. It can be printed and plotted.
        """
        return Posterior(
            **vars(self._posterior(pair, rope)),
            pair=self._chosen(pair),
            metric=self.metric,
            higher_is_better=self.higher_is_better,
            method=HALF_SAMPLE_T if self.method and self.method.needs_halves else CORRELATED_T,
        )

    def gate(self, candidate: str, margin: float | Mapping[str, float]) -> Gate:
        """Check that a candidate is no worse than its baseline, by each metric and subgroup.

        A check passes if the candidate is non-inferior by its margin at `alpha`, and fails if it
        is worse by more than the margin, after Holm's correction over all checks. Otherwise it is
        inconclusive.

        Parameters
        ----------
        candidate : str
            The model to check. Its baseline is the other model or, among more, the `control`.
        margin : float or mapping
            The largest acceptable loss, in the metric's units: for all `metrics`, or by name.

        Returns
        -------
        Gate
        """
        return Gate._of(self, str(candidate), margin)

    def plot(
        self,
        kind: str | None = None,
        *,
        rope: float = 0.0,
        pair: Pair | None = None,
        ax: "Axes | None" = None,
        width: float | None = None,
        caption: bool | str = True,
    ) -> "Axes":
        """Draw the comparison.

        Parameters
        ----------
        kind : str, optional
            `"differences"` (each pair's, with its interval), `"leaderboard"` (each model's score),
            `"subgroups"` (a forest plot), `"tradeoff"` (score against time), `"profile"` (the
            share of scores that pass each threshold) or `"posterior"` (that of `bayes`). By
            default the subgroups if there are any, the leaderboard for one model or many, and
            otherwise the differences.
        rope : float
            For the posterior, as in `bayes`.
        pair : tuple of str, optional
            For the posterior, the two models, if there are more.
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
        kind = figures.usual_kind(self) if kind is None else kind
        check_choice("kind", kind, PLOT_KINDS)
        figures.check_plot_options(kind, pair, rope, for_pair=("posterior",), for_rope="posterior")
        if kind == "posterior":
            return self.bayes(rope=rope, pair=pair).plot(ax=ax, width=width)
        return figures.OF_COMPARISON[kind](self, figures.Canvas(ax, width, caption))

    def to_dict(self) -> dict[str, Any]:
        """The attributes as plain values, fit for strict JSON: NaN and infinity become None.

        Returns
        -------
        dict
        """
        result = attributes(self, "dataset", "metric", "higher_is_better", "design", "test")
        result |= attributes(self, "winner", "means", "pairs", "omnibus", "notes", "alpha")
        result |= attributes(self, "alternative", "margin", "margin_test", "control", "correction")
        result |= attributes(self, "best_set", "subgroups", "heterogeneity")
        result["all_means"] = plain(self.all_means.to_dict())
        for name in ("intervals", "rank_intervals"):
            if (ends := getattr(self, name)) is not None:
                result[name] = plain(ends.to_dict("index"))
        if len(self.means) == 2:
            result |= attributes(self, "difference", "statistic", "pvalue")
        if len(self.means) <= 2:
            result["confidence_interval"] = plain(self.confidence_interval(1 - self.alpha))
        return result

    def __str__(self) -> str:
        return comparison_text.full_text(self)

    def _sentences(self) -> list[str]:
        return comparison_text.sentences(self)

    def _grids(self) -> dict[str, Grid]:
        return grids.of_comparison(self)

    def _write_methods(self, cite: methods_text.Cite) -> Iterator[str]:
        return methods_text.of_comparison(self, cite)


def with_warnings(result: Comparison) -> Comparison:
    for caution in result.cautions:
        warn(caution)
    return result
