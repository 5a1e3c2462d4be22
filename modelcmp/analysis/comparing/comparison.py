"""The result of comparing models on one dataset."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from modelcmp.analysis.comparing import text as comparison_text
from modelcmp.analysis.methods.evidence import Evidence
from modelcmp.analysis.methods.records import PairTest
from modelcmp.analysis.methods.rules import Pair
from modelcmp.analysis.samples.sample import Sample
from modelcmp.analysis.samples.split_scores import SplitScores
from modelcmp.analysis.verdicts.pairs import beaten_by, sole_winner
from modelcmp.analysis.verdicts.plain import attributes, plain
from modelcmp.analysis.verdicts.posterior import check_plot_options, choose_pair, plot_posterior
from modelcmp.design import Design
from modelcmp.errors import InputError, check_choice
from modelcmp.interval import Interval
from modelcmp.scores.scores import Scores
from modelcmp.stats.bayesian import BayesStudentResult, bayes_correlated_t
from modelcmp.stats.result import Alternative, EstimateResult, TestResult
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
    direction: str
    direction_is_assumed: bool
    _sample: Sample
    _evidence: Evidence

    @property
    def test(self) -> str | None:
        """The test's name, as `test=` takes it; None for leave-one-out, which has no valid one."""
        return self.method.name if self.method else None

    @property
    def method(self) -> PairTest | None:
        """The test's record: its `name`, `title` and `references`."""
        return self._evidence.test

    @property
    def test_title(self) -> str:
        """The test as it was run, in words."""
        return self._evidence.title

    @property
    def description(self) -> str:
        """The data and the design, in words."""
        return self._sample.description

    @property
    def deviations(self) -> pd.Series | None:
        """Each model's standard deviation over the splits, if there are several."""
        return self._sample.deviations

    @property
    def cautions(self) -> tuple[str, ...]:
        """Those of the `notes` that were also issued as warnings."""
        return self._evidence.cautions

    @property
    def estimate(self) -> float:
        """With two models, what the interval centres on; for most tests, the `difference`."""
        result = self._only_result("estimate")
        return result.estimate if result else self.difference

    @property
    def statistic(self) -> float:
        """With two models, the test's statistic; NaN where there is none."""
        result = self._only_result("statistic")
        return result.statistic if result else math.nan

    @cached_property
    def beaten(self) -> dict[str, set[str]]:
        """For each model, those that it is significantly better than."""
        return beaten_by(self.pairs, (self.pairs["difference"] > 0) == self.higher_is_better)

    @property
    def design(self) -> Design:
        """The resampling, as it turned out on this dataset."""
        return self._sample.design

    @property
    def winner(self) -> str | None:
        """The model that is significantly better than every other, if there is one."""
        return sole_winner(self.beaten)

    @property
    def omnibus(self) -> TestResult | None:
        """Cochran's Q, for the accuracy of three or more models on one test set."""
        return self._evidence.omnibus

    @property
    def intervals(self) -> pd.DataFrame | None:
        """On one test set, `low` and `high` for each model's score, at 1 − α."""
        if self._evidence.interval_of is None:
            return None
        ends = [self._evidence.model_interval(name, 1 - self.alpha) for name in self.means.index]
        return pd.DataFrame(ends, index=self.means.index).clip(*self._sample.bounds)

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
        return Interval(*self._evidence.pair_intervals(confidence_level)[0].tolist())

    def bayes(self, *, rope: float = 0.0, pair: Pair | None = None) -> BayesStudentResult:
        """The Bayesian correlated t-test of first minus second.

        Args:
            rope: The largest difference that does not matter, in the metric's units.
            pair: The two models, if there are more.
        """
        sample = self._sample
        if not (isinstance(sample, SplitScores) and sample.has_redrawn_splits):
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

    def _chosen(self, pair: Pair | None) -> Pair:
        return choose_pair(pair, self.scores.models, self.control)

    def _only_result(self, attribute: str) -> EstimateResult | None:
        self._only_pair(attribute)
        return self._evidence.results[0]

    def _only_pair(self, attribute: str) -> pd.Series:
        if len(self.means) > 2:
            raise SeveralPairsError(
                f".{attribute} is for two models, and there are {len(self.means)}. See .pairs."
            )
        return self.pairs.iloc[0]


class SeveralPairsError(InputError, AttributeError):
    """Also an AttributeError, so that tools that probe attributes carry on."""
