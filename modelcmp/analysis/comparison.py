"""`Comparison`: what a test found about some models."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from modelcmp.analysis import pairs as pairwise
from modelcmp.analysis.data.base import Data
from modelcmp.analysis.data.datasets import DatasetTable
from modelcmp.analysis.data.folds import FoldScores
from modelcmp.analysis.data.selection import Selection, select
from modelcmp.analysis.gate import Gate, run_gate
from modelcmp.analysis.methods.choice import run_test
from modelcmp.analysis.methods.over_splits import half_sample_test
from modelcmp.analysis.methods.records import Evidence, Pair, PairTest, TestOptions
from modelcmp.analysis.output import comparison_text
from modelcmp.analysis.output.base import Cite, Typesettable, attributes, check_plot_options, plain
from modelcmp.analysis.output.phrases import MOST_PRINTED_ROWS
from modelcmp.analysis.posterior import CORRELATED_T, HALF_SAMPLE_T, Posterior
from modelcmp.design import Design
from modelcmp.errors import InputError, check_choice, warn
from modelcmp.interval import Interval
from modelcmp.scores.scores import Scores
from modelcmp.stats.bayesian import bayes_correlated_t, student_posterior
from modelcmp.stats.one_test_set.planning import sample_size_for
from modelcmp.stats.one_test_set.two_way import SampleSize
from modelcmp.stats.result import Alternative, EstimateResult, TestResult
from modelcmp.stats.selection import picked_score_error, picked_scores
from modelcmp.stats.student import StudentResult, student_test
from modelcmp.tables.grid import Grid
from modelcmp.wording import listed

if TYPE_CHECKING:
    from modelcmp.plots.style import Axes

PLOT_KINDS = ("differences", "leaderboard", "subgroups", "tradeoff", "profile", "posterior")


class Subgroup(NamedTuple):
    """Some rows of a test set, and what the test found in them."""

    label: Hashable
    n: int
    evidence: Evidence


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Comparison(Typesettable):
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
    _subgroups: tuple[Subgroup, ...] = ()
    # Makes the same comparison on another of the `metrics`, which it takes as `metric=`.
    _retest: Callable[..., Any] | None = None

    @property
    def test(self) -> str | None:
        """The test's name, as `test=` takes it; None for leave-one-out, which has no valid one."""
        return self.method.name if self.method else None

    @property
    def method(self) -> PairTest | None:
        """The test's `name`, `title` and `references`."""
        return self._evidence.test

    @property
    def test_title(self) -> str:
        """The test as it was run, in words."""
        return self._evidence.title

    @property
    def design(self) -> Design:
        """The design as it was run on this dataset."""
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
        return pairwise.beaten_by(
            self.pairs, (self.pairs["difference"] > 0) == self.higher_is_better
        )

    @property
    def winner(self) -> str | None:
        """The model that is significantly better than every other, if there is one."""
        return pairwise.sole_winner(self.beaten)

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
        models, evidence = self.means.index, self._evidence
        return pairwise.rank_ranges(models, self.pairs, evidence, self.higher_is_better, self.alpha)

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
            table[metric] = select(self.scores, metric, dataset=self.dataset).means().iloc[0]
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
        if metric not in self.metrics:
            raise InputError(
                f"This comparison has {listed(self.metrics)}, but not {metric!r}. To test that "
                "too, list it in `scoring=`."
            )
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
        data = self._data
        if not (isinstance(data, FoldScores) and data.has_folds_to_pick_on):
            raise InputError(
                "The selected score picks a model on the other folds of each repetition, so it "
                "needs a design with two folds or more, such as k-fold."
            )
        sign = 1 if self.higher_is_better else -1
        repeats = data.values.index.get_level_values("repeat")
        picked = sign * picked_scores(sign * data.values.to_numpy(), repeats)
        score, error = float(picked.mean()), picked_score_error(picked, data.test_train_ratio)
        null = 0.0 if error else score  # with no variance there is nothing to test
        found = student_test(score, error, df=len(picked) - 1, alternative="two-sided", null=null)
        return ScoreResult(**vars(found), bounds=data.bounds)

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
        if data.is_sequential:
            raise InputError(
                "sample_size plans one test at a fixed size, and a sequential test needs more "
                "items than that. Compare without `sequential=`."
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
        data = self._data
        if not (isinstance(data, FoldScores) and data.has_redrawn_splits):
            raise InputError(
                "The Bayesian correlated t-test needs scores on several resampled splits, such as "
                "k-fold. For these, use `margin=`."
            )
        pair = pairwise.choose_pair(pair, data.models, self.control)
        if self.method and self.method.needs_halves:
            test = half_sample_test(data, *pair)
            assert test.df is not None
            method = HALF_SAMPLE_T
            found = student_posterior(test.estimate, test.standard_error, test.df, rope)
        else:
            method, (a, b) = CORRELATED_T, map(data.scores_of, pair)
            found = bayes_correlated_t(a, b, test_train_ratio=data.test_train_ratio, rope=rope)
        about: dict[str, Any] = {"metric": self.metric, "higher_is_better": self.higher_is_better}
        return Posterior(**vars(found), **about, pair=pair, method=method)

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
        return run_gate(self, str(candidate), margin)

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
            False leaves out the caption and the legend, and a string replaces the caption.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from modelcmp.analysis.output import comparison_plots  # matplotlib is slow to import
        from modelcmp.plots.canvas import Canvas

        kind = comparison_plots.usual_kind(self) if kind is None else kind
        check_choice("kind", kind, PLOT_KINDS)
        check_plot_options(kind, pair, rope, for_pair=("posterior",), for_rope="posterior")
        if kind == "posterior":
            return self.bayes(rope=rope, pair=pair).plot(ax=ax, width=width, caption=caption)
        return getattr(comparison_plots, kind)(self, Canvas(ax, width, caption))

    def to_dict(self) -> dict[str, Any]:
        """The attributes as plain values, valid as strict JSON: NaN and infinity become None.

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
        return "\n\n".join(["\n".join(self._sentences()), *comparison_text.printed(self)])

    @property
    def _is_crowded(self) -> bool:
        """Whether there are too many pairs to show one by one."""
        return len(self.pairs) > MOST_PRINTED_ROWS

    @property
    def _spans_datasets(self) -> bool:
        return self.dataset not in self.scores.datasets

    def _sentences(self) -> list[str]:
        return comparison_text.sentences(self)

    def _grids(self) -> dict[str, Grid]:
        return comparison_text.typeset(self)

    def _write_methods(self, cite: Cite) -> Iterator[str]:
        return comparison_text.methods(self, cite)

    def _interval_of(self, model: str, level: float) -> Interval:
        ends = self._evidence.model_interval(model, level)
        if ends.low == ends.high and model != self._data.baseline:
            return Interval(math.nan, math.nan)  # other data would still give another score
        return Interval(*np.clip(ends, *self._data.bounds).tolist())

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
        pairs = pairwise.pair_table(
            options.pairs_of(data.models), [evidence], options, higher_is_better
        )
        notes = (
            *pairwise.notes_on_pairs(pairs, evidence, options),
            *evidence.cautions,
            *evidence.notes,
        )
        return cls(
            dataset=data.dataset,
            metric=data.metric,
            higher_is_better=higher_is_better,
            direction=direction,
            means=pairwise.best_first(
                pd.Series(evidence.means, name=data.metric), pairs, higher_is_better
            ),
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


def with_warnings(result: Comparison) -> Comparison:
    for caution in result.cautions:
        warn(caution)
    return result
