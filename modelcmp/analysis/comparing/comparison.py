"""The result of comparing models on one dataset."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from modelcmp.analysis.comparing import text as comparison_text
from modelcmp.analysis.methods.evidence import Evidence, Pair
from modelcmp.analysis.samples.selection import Selection
from modelcmp.analysis.samples.split_scores import Sample
from modelcmp.analysis.verdicts.pairs import beaten_by, sole_winner
from modelcmp.analysis.verdicts.plain import attributes, plain
from modelcmp.analysis.verdicts.posterior import check_plot_options, choose_pair, plot_posterior
from modelcmp.design import Design
from modelcmp.errors import InputError, check_choice
from modelcmp.interval import Interval
from modelcmp.scores.scores import Scores
from modelcmp.stats.bayesian import BayesStudentResult, bayes_correlated_t
from modelcmp.stats.result import Alternative, TestResult
from modelcmp.wording import Printable

if TYPE_CHECKING:
    from modelcmp.plots.style import Axes


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Comparison(Printable):
    """Models compared on one dataset. Print it for the verdict.

    Attributes:
        dataset: The name of the dataset.
        metric: The name of the metric that was tested.
        higher_is_better: Its direction.
        means: Each model's mean score, best first.
        pairs: A row per tested pair: `first`, `second`, their `difference` with its interval
            `low` to `high` (at 1 − α, not corrected for other pairs), `pvalue`, `adjusted_pvalue`
            and `significant`. With a margin, also `margin_pvalue` (adjusted) and `within_margin`.
        scores: The scores behind it, to test another metric or to reuse.
        notes: What was assumed, and what the test cannot promise.
        alpha: The level below which an adjusted p-value is significant.
        alternative: As given, and so are `margin`, `control` and `correction`.
        margin_test: The question that `within_margin` answers; None without a margin.
    """

    dataset: str
    metric: str
    higher_is_better: bool
    means: pd.Series
    pairs: pd.DataFrame
    scores: Scores
    notes: tuple[str, ...]
    alpha: float
    alternative: Alternative
    margin: float | None
    margin_test: str | None
    control: str | None
    correction: str
    _sample: Sample
    _evidence: Evidence
    _selection: Selection

    @property
    def test(self) -> str | None:
        """The test's name, as `test=` takes it; None for leave-one-out, which has no valid one."""
        return self._evidence.test

    @property
    def design(self) -> Design:
        """The resampling, as it turned out on this dataset."""
        return self._sample.design

    @property
    def winner(self) -> str | None:
        """The model that is significantly better than every other, if there is one."""
        return sole_winner(self._beaten)

    @property
    def omnibus(self) -> TestResult | None:
        """Cochran's Q, for the accuracy of three or more models on one test set."""
        return self._evidence.omnibus

    @property
    def intervals(self) -> pd.DataFrame | None:
        """On one test set, `low` and `high` for each model's score, at 1 − α."""
        if self._evidence.model_intervals is None:
            return None
        ends = self._evidence.model_intervals(1 - self.alpha)
        return pd.DataFrame([ends[name] for name in self.means.index], index=self.means.index)

    @property
    def difference(self) -> float:
        """With two models, the first one's mean minus the second's."""
        return float(self._only_pair("difference")["difference"])

    @property
    def pvalue(self) -> float:
        """With two models, the p-value; NaN where there is none."""
        return float(self._only_pair("pvalue")["pvalue"])

    def confidence_interval(self, confidence_level: float = 0.95) -> Interval:
        """With two models, the interval of the difference."""
        self._only_pair("confidence_interval")
        return self._evidence.pair_intervals(confidence_level)[0]

    def bayes(self, *, rope: float = 0.0, pair: Pair | None = None) -> BayesStudentResult:
        """The Bayesian correlated t-test of first minus second.

        Args:
            rope: The largest difference that does not matter, in the metric's units.
            pair: The two models, if there are more.
        """
        sample = self._sample
        if self.design.kind in ("loo", "runs") or len(sample.values) < 2:
            raise InputError(
                "The Bayesian correlated t-test needs scores on several redrawn splits, such as "
                "k-fold. For these, use `margin=`."
            )
        a, b = map(sample.scores_of, self._chosen(pair))
        return bayes_correlated_t(a, b, test_train_ratio=sample.test_train_ratio, rope=rope)

    def plot(
        self,
        kind: str = "differences",
        *,
        rope: float = 0.0,
        pair: Pair | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the `"differences"` with their intervals, or the `"posterior"` of `bayes`."""
        check_choice("kind", kind, ("differences", "posterior"))
        check_plot_options(kind, pair, rope, for_pair=("posterior",), for_rope="posterior")
        if kind == "posterior":
            result = self.bayes(rope=rope, pair=pair)
            return plot_posterior(
                result, self._chosen(pair), self.metric, self.higher_is_better, ax
            )
        from modelcmp.plots.differences import draw_differences

        return draw_differences(
            self.pairs,
            xlabel=f"Difference in {self.metric}, first − second",
            margin=self.margin,
            caption=comparison_text.caption(self),
            ax=ax,
        )

    def to_dict(self) -> dict[str, Any]:
        """The attributes as plain values, fit for strict JSON: NaN and infinity become None."""
        result = attributes(self, "dataset", "metric", "higher_is_better", "design", "test")
        result |= attributes(self, "winner", "means", "pairs", "omnibus", "notes", "alpha")
        result |= attributes(self, "alternative", "margin", "margin_test", "control", "correction")
        if (intervals := self.intervals) is not None:
            result["intervals"] = plain(intervals.to_dict("index"))
        if len(self.means) == 2:
            result |= attributes(self, "difference", "pvalue")
            result["confidence_interval"] = plain(self.confidence_interval(1 - self.alpha))
        return result

    def __str__(self) -> str:
        return comparison_text.full_text(self)

    @property
    def _beaten(self) -> dict[str, set[str]]:
        return beaten_by(self.pairs, (self.pairs["difference"] > 0) == self.higher_is_better)

    def _chosen(self, pair: Pair | None) -> Pair:
        return choose_pair(pair, self.scores.models, self.control)

    def _only_pair(self, attribute: str) -> pd.Series:
        if len(self.means) > 2:
            raise SeveralPairsError(
                f".{attribute} is for two models, and there are {len(self.means)}. See .pairs."
            )
        return self.pairs.iloc[0]


class SeveralPairsError(InputError, AttributeError):
    """Also an AttributeError, so that tools that probe attributes carry on."""
