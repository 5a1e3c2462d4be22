"""What a comparison of models found."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from modelcmp.analysis.data.base import Data
from modelcmp.analysis.data.datasets import DatasetTable
from modelcmp.analysis.data.folds import FoldScores
from modelcmp.analysis.data.selection import Selection, select
from modelcmp.analysis.methods.choice import run_test
from modelcmp.analysis.methods.over_splits import half_sample_test
from modelcmp.analysis.methods.records import Evidence, Pair, PairTest, TestOptions
from modelcmp.analysis.pairs import (
    beaten_by,
    best_first,
    choose_pair,
    notes_on_pairs,
    pair_table,
    sole_winner,
)
from modelcmp.design import Design
from modelcmp.errors import InputError, check_choice
from modelcmp.interval import Interval
from modelcmp.scores.scores import Scores
from modelcmp.stats.bayesian import BayesStudentResult, bayes_correlated_t, student_posterior
from modelcmp.stats.one_test_set.planning import sample_size_for
from modelcmp.stats.one_test_set.two_way import SampleSize
from modelcmp.stats.result import Alternative, EstimateResult, TestResult
from modelcmp.stats.selection import picked_score_error, picked_scores, rank_intervals
from modelcmp.stats.student import StudentResult, student_test


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ComparisonResult:
    """The fields of a `Comparison`, which documents them, and what follows from them."""

    dataset: str
    metric: str
    higher_is_better: bool
    direction: str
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
    metrics: tuple[str, ...]
    _data: Data
    _evidence: Evidence
    # Each subgroup's label, its number of rows, and what the test found in it.
    _subgroup_evidence: tuple[tuple[Hashable, int, Evidence], ...] = ()
    # Makes the same comparison on another of the `metrics`, which it takes as `metric=`.
    _retest: Callable[..., Any] | None = None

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
        return self._data.design

    @property
    def description(self) -> str:
        """The data and the design, in words."""
        return self._data.description

    @property
    def scope(self) -> str:
        """What limits the verdict, such as that it is about the models of a single split."""
        return self._data.scope

    @property
    def deviations(self) -> pd.Series | None:
        """Each model's standard deviation over the splits, if there are several."""
        return self._data.deviations

    @cached_property
    def beaten(self) -> dict[str, set[str]]:
        """For each model, those that it is significantly better than."""
        return beaten_by(self.pairs, (self.pairs["difference"] > 0) == self.higher_is_better)

    @property
    def winner(self) -> str | None:
        """The model that is significantly better than every other, if there is one."""
        return sole_winner(self.beaten)

    @property
    def omnibus(self) -> TestResult | None:
        """Cochran's Q, for the accuracy of three or more models on one test set."""
        return self._evidence.omnibus

    @cached_property
    def intervals(self) -> pd.DataFrame | None:
        """`low` and `high` for each model's score, at 1 − α; NaN if there is no interval."""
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
        return _rank_ranges(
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

    @cached_property
    def all_means(self) -> pd.DataFrame:
        """Each model's score, best first, with a column for each of the `metrics`."""
        table = self.means.to_frame()
        for metric in self.metrics[1:]:
            table[metric] = select(self.scores, metric, dataset=self.dataset).cells()[0].iloc[0]
        return table

    def for_metric(self, metric: str) -> Self:
        """The same comparison on another of its `metrics`, with the same groups and subgroups.

        Parameters
        ----------
        metric : str
            The metric's name.

        Returns
        -------
        Comparison
        """
        check_choice("metric", metric, self.metrics)
        if metric == self.metric or self._retest is None:
            return self
        return self._retest(metric=metric)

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
            With `estimate` and `confidence_interval()`, which allows for the choice.
        """
        return _selected_score(self._data, higher_is_better=self.higher_is_better)

    def sample_size(self, difference: float, power: float = 0.8) -> int | SampleSize:
        """How many rows or items like these it takes to tell two models apart on one test set.

        Parameters
        ----------
        difference : float
            The smallest difference that is worth finding, in the metric's units.
        power : float
            The wanted chance of finding it, at this comparison's `alpha` and `alternative`.

        Returns
        -------
        int or SampleSize
            The size at which this test's standard error would be small enough. With several
            training runs: the `rows` and `runs` that suffice together, and `rows_alone` and
            `runs_alone`, which suffice if the other stays as it is, or are None if no number does.
        """
        from modelcmp.analysis.data.one_test_set import TestSet  # it brings scikit-learn

        data, result = self._data, self._only_result("sample_size")
        if not isinstance(data, TestSet):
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
        n = len(data.rows)
        # This also checks the arguments.
        rows = sample_size_for(result.standard_error, n, difference, power=power, **options)
        if variances := self._evidence.variances:
            return variances[0].sample_size(difference, power=power, **options)
        return rows

    def _posterior(self, pair: Pair | None, rope: float) -> BayesStudentResult:
        data = self._data
        if not (isinstance(data, FoldScores) and data.has_redrawn_splits):
            raise InputError(
                "The Bayesian correlated t-test needs scores on several redrawn splits, such as "
                "k-fold. For these, use `margin=`."
            )
        first, second = self._chosen(pair)
        if self.method and self.method.needs_halves:
            found = half_sample_test(data, first, second)
            assert found.df is not None
            return student_posterior(found.estimate, found.standard_error, found.df, rope)
        a, b = data.scores_of(first), data.scores_of(second)
        return bayes_correlated_t(a, b, test_train_ratio=data.test_train_ratio, rope=rope)

    def _interval_of(self, model: str, level: float) -> Interval:
        ends = self._evidence.model_interval(model, level)
        if ends.low == ends.high and model != self._data.baseline:
            return Interval(math.nan, math.nan)  # other data would still give another score
        return Interval(*np.clip(ends, *self._data.bounds).tolist())

    def _chosen(self, pair: Pair | None) -> Pair:
        return choose_pair(pair, self._data.models, self.control)

    def _only_result(self, attribute: str) -> EstimateResult | None:
        self._only_pair(attribute)
        return self._evidence.results[0]

    def _only_pair(self, attribute: str) -> pd.Series:
        if len(self.means) != 2:
            there_are = f"are {len(self.means)}. See .pairs" if len(self.pairs) else "is one"
            raise SeveralPairsError(f".{attribute} is for two models, and there {there_are}.")
        return self.pairs.iloc[0]

    @classmethod
    def _of(cls, data: Data, options: TestOptions, selection: Selection) -> Self:
        """Test any kind of data. `selection` holds the scores behind it, and their direction."""
        if isinstance(data, DatasetTable):
            higher_is_better, direction = data.higher_is_better, data.direction
        else:
            higher_is_better = selection.sign(data.dataset) > 0
            direction = selection.direction_sentence
        evidence = run_test(data, options)
        pairs = pair_table(
            options.pairs_of(data.models), [evidence], options, higher_is_better=higher_is_better
        )
        notes = (*notes_on_pairs(pairs, evidence, options), *evidence.cautions, *evidence.notes)
        return cls(
            dataset=data.dataset,
            metric=data.metric,
            higher_is_better=higher_is_better,
            direction=direction,
            means=best_first(pd.Series(evidence.means, name=data.metric), pairs, higher_is_better),
            pairs=pairs,
            scores=selection.scores,
            notes=(*selection.notes, *notes),
            cautions=evidence.cautions,
            alpha=options.alpha,
            alternative=options.alternative,
            margin=options.margin,
            margin_test=None if options.margin is None else options.margin_test,
            control=options.control,
            correction=options.correction,
            metrics=(data.metric,),
            _data=data,
            _evidence=evidence,
        )


class SeveralPairsError(InputError, AttributeError):
    """Also an AttributeError, so that tools that probe attributes carry on."""


@dataclass(frozen=True, kw_only=True)
class ScoreResult(StudentResult):
    """A score, whose interval stays within its metric's range."""

    bounds: tuple[float, float]

    def _interval(self, confidence_level: float) -> Interval:
        if self.standard_error == 0:
            return Interval(math.nan, math.nan)
        return Interval(*np.clip(super()._interval(confidence_level), *self.bounds).tolist())


def _rank_ranges(
    models: pd.Index,
    pairs: pd.DataFrame,
    evidence: Evidence,
    *,
    higher_is_better: bool,
    alpha: float,
) -> pd.DataFrame:
    """`low` and `high` for each model's rank, from the two-sided p-values of all pairs."""
    gaps = pairs["difference"]
    pvalues = evidence.over_looks(list(map(_two_sided_pvalue, evidence.results, gaps)))
    first, second = (models.get_indexer(pairs[side]) for side in ("first", "second"))
    square, lead = np.full((len(models),) * 2, np.nan), np.zeros((len(models),) * 2)
    square[first, second] = square[second, first] = pvalues
    lead[first, second] = pairs["difference"] * (1 if higher_is_better else -1)
    ends = rank_intervals(square, lead - lead.T > 0, alpha=alpha)
    return pd.DataFrame(ends, index=models, columns=["low", "high"])


def _two_sided_pvalue(result: EstimateResult | None, gap: float) -> float:
    if result is None or np.sign(result.estimate) * np.sign(gap) <= 0:
        return math.nan
    if result.alternative == "two-sided":
        return result.pvalue
    return result.pvalue_against(0.0, "two-sided")


def _selected_score(data: object, *, higher_is_better: bool) -> StudentResult:
    if not (isinstance(data, FoldScores) and data.has_folds_to_pick_on):
        raise InputError(
            "The selected score picks a model on the other folds of each repetition, so it needs "
            "a design with two folds or more, such as k-fold."
        )
    sign, repeats = 1 if higher_is_better else -1, data.values.index.get_level_values("repeat")
    picked = sign * picked_scores(sign * data.values.to_numpy(), repeats)
    score, error = float(picked.mean()), picked_score_error(picked, data.test_train_ratio)
    null = 0.0 if error else score  # with no variance there is nothing to test
    found = student_test(score, error, df=len(picked) - 1, alternative="two-sided", null=null)
    return ScoreResult(**vars(found), bounds=data.bounds)
