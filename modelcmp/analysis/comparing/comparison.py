"""The result of comparing models."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from modelcmp.analysis.comparing import figures, standings, text
from modelcmp.analysis.methods.evidence import Evidence
from modelcmp.analysis.methods.records import PairTest
from modelcmp.analysis.methods.rules import Pair
from modelcmp.analysis.samples.sample import Sample
from modelcmp.analysis.samples.split_scores import SplitScores
from modelcmp.analysis.verdicts.pairs import beaten_by, sole_winner
from modelcmp.analysis.verdicts.plain import attributes, plain
from modelcmp.analysis.verdicts.posterior import check_plot_options, choose_pair, plot_posterior
from modelcmp.analysis.verdicts.typesetting import Typesettable
from modelcmp.design import Design
from modelcmp.errors import InputError, check_choice
from modelcmp.interval import Interval
from modelcmp.scores.scores import Scores
from modelcmp.stats.bayesian import BayesStudentResult, bayes_correlated_t
from modelcmp.stats.one_test_set.planning import sample_size_for
from modelcmp.stats.result import Alternative, EstimateResult, TestResult
from modelcmp.stats.student import StudentResult
from modelcmp.tables.grid import Grid

if TYPE_CHECKING:
    from modelcmp.plots.style import Axes

PLOT_KINDS = (*figures.FIGURES, "tradeoff", "profile", "posterior")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Comparison(Typesettable):
    """Models compared on splits, on one test set or over datasets. Print it for the verdict.

    Attributes
    ----------
    dataset : str
        The name of the dataset.
    metric : str
        The name of what was tested.
    higher_is_better : bool
        Its direction.
    direction : str
        The direction of the scores, as a sentence.
    direction_is_assumed : bool
        Whether higher was taken to be better without evidence.
    means : pandas.Series
        Each model's score, best first.
    pairs : pandas.DataFrame
        A row per tested pair: `first`, `second`, their `difference` with its interval `low` to
        `high` (at 1 − α, not corrected for other pairs), `pvalue`, `adjusted_pvalue` and
        `significant`. `confirmed` says whether a significant pair passed the stricter check, and
        `confirming_pvalue` is the corrected p-value of the half-sample t-test; both are empty
        where nothing was checked. With a margin there are also `margin_pvalue` (adjusted) and
        `within_margin`.
    subgroups : pandas.DataFrame or None
        With `by=`, the same for each `subgroup` of `n` rows, corrected as one family.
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

    dataset: str
    metric: str
    higher_is_better: bool
    direction: str
    direction_is_assumed: bool
    means: pd.Series
    pairs: pd.DataFrame
    subgroups: pd.DataFrame | None = None
    heterogeneity: pd.DataFrame | None = None
    scores: Scores
    notes: tuple[str, ...]
    cautions: tuple[str, ...]
    alpha: float
    alternative: Alternative
    margin: float | None
    margin_test: str | None
    control: str | None
    correction: str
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
    def design(self) -> Design:
        """The resampling, as it turned out on this dataset."""
        return self._sample.design

    @property
    def description(self) -> str:
        """The data and the design, in words."""
        return self._sample.description

    @property
    def deviations(self) -> pd.Series | None:
        """Each model's standard deviation over the splits, if there are several."""
        return self._sample.deviations

    @cached_property
    def beaten(self) -> dict[str, set[str]]:
        """For each model, those that it is significantly better than."""
        return beaten_by(self.pairs, (self.pairs["difference"] > 0) == self.higher_is_better)

    @property
    def winner(self) -> str | None:
        """The model that is significantly better than every other, confirmed or not."""
        return sole_winner(self.beaten)

    @property
    def omnibus(self) -> TestResult | None:
        """Cochran's Q, for the accuracy of three or more models on one test set."""
        return self._evidence.omnibus

    @cached_property
    def intervals(self) -> pd.DataFrame | None:
        """`low` and `high` for each model's score, at 1 − α; NaN if its score never varies."""
        if self._evidence.interval_of is None:
            return None
        ends = [self._interval_of(name, 1 - self.alpha) for name in self.means.index]
        return pd.DataFrame(ends, index=self.means.index)

    @cached_property
    def rank_intervals(self) -> pd.DataFrame | None:
        """`low` and `high` for each model's rank; each holds with probability 1 − α.

        None with a control, or with no p-values.
        """
        if self.control is not None or self.pairs["pvalue"].isna().all():
            return None
        return standings.rank_ranges(
            self.means.index,
            self.pairs,
            self._evidence,
            higher_is_better=self.higher_is_better,
            alpha=self.alpha,
        )

    @property
    def best_set(self) -> tuple[str, ...] | None:
        """The models that may be the best, best first. It holds the best with probability 1 − α."""
        ranks = self.rank_intervals
        return None if ranks is None else tuple(ranks.index[ranks["low"] == 1])

    @property
    def difference(self) -> float:
        """With two models, the first one's score minus the second's."""
        return float(self._only_pair("difference")["difference"])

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

    @property
    def pvalue(self) -> float:
        """With two models, the p-value; NaN where there is none."""
        return float(self._only_pair("pvalue")["pvalue"])

    def confidence_interval(self, confidence_level: float = 0.95) -> Interval:
        """The interval of two models' difference, or of one model's score.

        Parameters
        ----------
        confidence_level : float
            Its level. This does not follow `alpha`, as the intervals in `pairs` do.

        Returns
        -------
        Interval
        """
        if len(self.means) == 1:
            return self._interval_of(self.means.index[0], confidence_level)
        self._only_pair("confidence_interval")
        return Interval(*self._evidence.pair_intervals(confidence_level)[0].tolist())

    def selected_score(self) -> StudentResult:
        """What the model that looks best can be expected to score.

        The best of many means is optimistic. This picks the best model on the other folds of a
        repetition, and scores it on the fold that is left. Some optimism remains, which nested
        cross-validation removes.

        Returns
        -------
        stats.EstimateResult
            With `estimate`, and the corrected t-test's `confidence_interval()`.
        """
        return standings.selected_score(self._sample, higher_is_better=self.higher_is_better)

    def sample_size(self, difference: float, power: float = 0.8) -> int:
        """How many rows or items like these it takes to tell two models apart on one test set.

        Parameters
        ----------
        difference : float
            The smallest difference that is worth finding, in the metric's units.
        power : float
            The wanted chance of finding it, at this comparison's `alpha` and `alternative`.

        Returns
        -------
        int
            The size at which this test's standard error would be small enough.
        """
        sample, result = self._sample, self._only_result("sample_size")
        if not (isinstance(sample, SplitScores) and sample.has_one_split):
            raise InputError(
                "sample_size is for one test set. Use compare_predictions, compare_items or a "
                "single holdout."
            )
        if result is None or not result.standard_error > 0:
            raise InputError(
                "The difference does not vary between these rows, so they do not show how many "
                "are needed. Use a larger pilot set."
            )
        options: dict[str, Any] = {"alpha": self.alpha, "alternative": self.alternative}
        n = round(sample.n_test)
        return sample_size_for(result.standard_error, n, difference, power=power, **options)

    def bayes(self, *, rope: float = 0.0, pair: Pair | None = None) -> BayesStudentResult:
        """The Bayesian correlated t-test of first minus second.

        Parameters
        ----------
        rope : float
            The largest difference that does not matter, in the metric's units.
        pair : tuple of str, optional
            The two models, if there are more.

        Returns
        -------
        BayesStudentResult
            `p_greater`, `p_equivalent` and `p_less`, as from `stats.bayes_correlated_t`.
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
        kind: str | None = None,
        *,
        rope: float = 0.0,
        pair: Pair | None = None,
        ax: "Axes | None" = None,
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

        Returns
        -------
        matplotlib.axes.Axes
        """
        kind = figures.usual_kind(self) if kind is None else kind
        check_choice("kind", kind, PLOT_KINDS)
        check_plot_options(kind, pair, rope, for_pair=("posterior",), for_rope="posterior")
        if kind == "posterior":
            result, names = self.bayes(rope=rope, pair=pair), self._chosen(pair)
            return plot_posterior(result, names, self.metric, self.higher_is_better, ax)
        if kind == "tradeoff":
            return figures.tradeoff(self, self._sample.datasets or [self.dataset], ax)
        if kind == "profile":
            return figures.profile(self, self._sample.profile(self.higher_is_better), ax)
        return figures.FIGURES[kind](self, ax)

    def to_dict(self) -> dict[str, Any]:
        """The attributes as plain values, fit for strict JSON: NaN and infinity become None.

        Returns
        -------
        dict
        """
        result = attributes(self, "dataset", "metric", "higher_is_better", "design", "test")
        result |= attributes(self, "winner", "means", "pairs", "omnibus", "notes", "alpha")
        result |= attributes(self, "alternative", "margin", "margin_test", "control", "correction")
        result |= attributes(self, "direction_is_assumed", "best_set", "subgroups", "heterogeneity")
        for name in ("intervals", "rank_intervals"):
            if (ends := getattr(self, name)) is not None:
                result[name] = plain(ends.to_dict("index"))
        if len(self.means) == 2:
            result |= attributes(self, "difference", "statistic", "pvalue")
        if len(self.means) <= 2:
            result["confidence_interval"] = plain(self.confidence_interval(1 - self.alpha))
        return result

    def __str__(self) -> str:
        return text.full_text(self)

    def _grids(self) -> list[Grid]:
        return text.grids(self)

    def _interval_of(self, model: str, level: float) -> Interval:
        ends = self._evidence.model_interval(model, level)
        return Interval(*np.clip(ends, *self._sample.bounds).tolist())

    def _chosen(self, pair: Pair | None) -> Pair:
        return choose_pair(pair, self._sample.models, self.control)

    def _only_result(self, attribute: str) -> EstimateResult | None:
        self._only_pair(attribute)
        return self._evidence.results[0]

    def _only_pair(self, attribute: str) -> pd.Series:
        if len(self.means) != 2:
            there_are = f"are {len(self.means)}. See .pairs" if len(self.pairs) else "is one"
            raise SeveralPairsError(f".{attribute} is for two models, and there {there_are}.")
        return self.pairs.iloc[0]


class SeveralPairsError(InputError, AttributeError):
    """Also an AttributeError, so that tools that probe attributes carry on."""
