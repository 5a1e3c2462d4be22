"""Tests of any metric on one test set: the bootstrap, the jackknife, and permutations.

Rows that agree in truth, group, weight and every model's output share a cell, and a resample is a
weight for each cell. Labels make few cells however many rows there are.
"""

import hashlib
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from modelcmp.errors import UndefinedMetricError, ZeroVarianceError
from modelcmp.interval import Interval
from modelcmp.rows import Rows
from modelcmp.stats.moments import root_mean_square
from modelcmp.stats.result import Alternative, EstimateResult, pvalue_from_tails, sided_interval
from modelcmp.stats.student import StudentResult, student_test
from modelcmp.stats.ties import differences, gaps_between

Array = NDArray[Any]

# Resamples come in batches of about this many weights, which bounds the memory.
_BATCH_WEIGHTS = 2**19
_LARGEST_BATCH = 250
# Drawing one cell's count takes about as long as drawing this many rows.
_ROWS_PER_CELL = 8


@dataclass(frozen=True, eq=False)
class Cells:
    """The distinct rows, in an order that their content fixes.

    `groups` are numbered from 0. `weights` has the sampling weight of one row of each cell, scaled
    so that the mean row has 1; it is None if all rows count alike.
    """

    y_true: Array
    outputs: Mapping[str, Array]
    counts: Array
    groups: Array | None
    weights: Array | None = None

    @property
    def n_groups(self) -> int:
        return 0 if self.groups is None else int(self.groups.max()) + 1

    def weigh(self, counts: Array) -> Array:
        """What each cell weighs, given a column of counts of its rows for each resample."""
        return np.asarray(counts, float) if self.weights is None else counts * self.weights[:, None]

    def batches(self, total: int) -> Iterator[Array]:
        """The numbers below `total`, a batch at a time."""
        size = min(max(_BATCH_WEIGHTS // self.y_true.size, 1), _LARGEST_BATCH)
        return (np.arange(start, min(start + size, total)) for start in range(0, total, size))


def collapse(rows: Rows, outputs: Mapping[str, Array]) -> Cells:
    """The cells of a test set. Neither the order of its rows nor that of its models matters.

    A row of weight 0 is no part of the test set, and is left out.
    """
    if rows.weights is not None and not rows.weights.all():
        counted = np.flatnonzero(rows.weights)
        return collapse(rows.take(counted), {name: out[counted] for name, out in outputs.items()})
    y_true, groups = rows.y, rows.groups
    truth = _ranks(y_true)
    by_model = {name: _paired(truth, _ranks(output)) for name, output in outputs.items()}
    group = None if groups is None else _ranks(groups)
    cell = truth if group is None else group
    for name in sorted(by_model, key=lambda name: (_digest(by_model[name]), str(name))):
        cell = _ranks(_paired(cell, _ranks(by_model[name])))
    if rows.weights is not None:
        cell = _ranks(_paired(cell, _ranks(rows.weights)))
    counts = np.bincount(cell)
    row = np.empty(len(counts), dtype=np.intp)
    row[cell] = np.arange(len(cell))
    kept = {name: output[row] for name, output in outputs.items()}
    weights = None
    if rows.weights is not None and rows.weights.min() < rows.weights.max():
        weights = rows.weights[row].astype(float) / rows.weights.max()
        weights /= np.average(weights, weights=counts)
    return Cells(y_true[row], kept, counts, None if group is None else group[row], weights)


def _ranks(values: Array) -> Array:
    """Each row's position among the sorted distinct rows."""
    if values.ndim == 2:
        as_bytes = np.ascontiguousarray(values).view(f"V{values[0].nbytes}")
        return np.unique(as_bytes.ravel(), return_inverse=True)[1]
    if values.dtype.kind == "f":
        return np.unique(values, return_inverse=True)[1]
    return pd.factorize(values, sort=True)[0]


def _paired(first: Array, second: Array) -> Array:
    return first.astype(np.int64) * (int(second.max()) + 1) + second


def _digest(codes: Array) -> bytes:
    return hashlib.sha256(np.sort(codes).data).digest()


def _bootstrap_weights(cells: Cells, n_resamples: int, rng: np.random.Generator) -> Iterator[Array]:
    """How often each cell is drawn, a column per resample, when rows or groups are redrawn."""
    n, size = int(cells.counts.sum()), len(cells.counts)
    for batch in cells.batches(n_resamples):
        if cells.groups is not None:
            drawn = [_redrawn(cells.n_groups, rng) for _ in batch]
            yield np.column_stack(drawn)[cells.groups] * cells.counts[:, None].astype(float)
        elif size * _ROWS_PER_CELL <= n:
            yield rng.multinomial(n, cells.counts / n, len(batch)).T.astype(float, order="C")
        else:
            rows = np.array([_redrawn(n, rng) for _ in batch], dtype=float).T
            yield rows if size == n else np.add.reduceat(rows, cells.counts.cumsum() - cells.counts)


def _redrawn(n: int, rng: np.random.Generator) -> Array:
    return np.bincount(rng.integers(n, size=n), minlength=n)


def _swap_weights(cells: Cells, n_resamples: int, rng: np.random.Generator) -> Iterator[Array]:
    """How many of each cell's rows change sides, when a coin is tossed per row or per group."""
    size, counts = len(cells.counts), cells.counts[:, None].astype(float)
    for batch in cells.batches(n_resamples):
        if cells.groups is not None:
            yield rng.integers(2, size=(cells.n_groups, len(batch)))[cells.groups] * counts
        elif counts.max() == 1:
            yield rng.integers(2, size=(size, len(batch))).astype(float)
        else:
            yield rng.binomial(cells.counts[:, None], 0.5, (size, len(batch))).astype(float)


@dataclass(frozen=True, kw_only=True)
class BootstrapResult(EstimateResult):
    """A percentile bootstrap of a difference, which is also its `statistic`."""

    draws: NDArray[np.float64] = field(repr=False, compare=False)

    @cached_property
    def standard_error(self) -> float:
        """The standard deviation of the draws."""
        return root_mean_square(self.draws - self.draws.mean(), ddof=min(len(self.draws) - 1, 1))

    def _interval(self, confidence_level: float) -> Interval:
        return percentile_interval(self.draws, confidence_level, self.alternative)

    def pvalue_against(self, null: float, alternative: Alternative) -> float:
        return percentile_pvalue(self.draws, null, alternative)


def percentile_pvalue(draws: NDArray[np.float64], null: float, alternative: Alternative) -> float:
    """(hits + 1) / (draws + 1), a hit being a draw that reaches `null` or passes it."""
    gaps = differences(draws, null)
    lower, upper = ((hits.sum() + 1) / (len(gaps) + 1) for hits in (gaps >= 0, gaps <= 0))
    return pvalue_from_tails(lower, upper, alternative)


def percentile_interval(
    draws: NDArray[np.float64], confidence_level: float, alternative: Alternative = "two-sided"
) -> Interval:
    """The null values that `percentile_pvalue` does not reject: all, if the draws are too few."""
    ordered = np.concatenate([[-math.inf], np.sort(draws), [math.inf]])

    def rank(tail: float) -> int:
        return max(math.ceil(round(tail * (len(draws) + 1), 9)) - 1, 0)

    return sided_interval(
        lambda tail: ordered[rank(tail)],
        lambda tail: ordered[-1 - rank(tail)],
        confidence_level,
        alternative,
    )


# A metric, as these tests take it. Given truth and output, it returns a function from the rows'
# weights (a column per resample) to the metric's values, NaN where it is undefined.
WeightedMetric = Callable[[Array, Array], Callable[[Array], Array]]


def by_repeating_rows(metric: Callable[[Array, Array], float]) -> WeightedMetric:
    """Any `metric(y_true, output)` as a `WeightedMetric`, for cells without sampling weights."""

    def repeated(y_true: Array, output: Array, weights: Array) -> float:
        counts = weights.astype(np.intp)
        assert np.array_equal(counts, weights), "fractional weights need by_weighting_rows"
        return metric(y_true.repeat(counts, axis=0), output.repeat(counts, axis=0))

    return by_weighting_rows(repeated)


def by_weighting_rows(metric: Callable[[Array, Array, Array], float]) -> WeightedMetric:
    """Any `metric(y_true, output, weights)` as a `WeightedMetric`, at one call per resample."""

    def prepare(y_true: Array, output: Array) -> Callable[[Array], Array]:
        def value(weights: Array) -> float:
            drawn = np.flatnonzero(weights)
            try:
                return metric(y_true[drawn], output[drawn], weights[drawn])
            except (ValueError, ZeroDivisionError):
                return math.nan

        def values(weights: Array) -> Array:
            # Undefined resamples are counted and reported once, not warned of one by one.
            with warnings.catch_warnings(action="ignore"):
                return np.array([value(column) for column in weights.T], dtype=float)

        return values

    return prepare


@dataclass(frozen=True, eq=False)
class Replicates:
    """Each model's score on the test set, and on each of the same resamples of it."""

    scores: Mapping[str, float]
    draws: Mapping[str, Array]

    @property
    def undefined(self) -> Array:
        """Which resamples leave some model without a score."""
        return np.any([np.isnan(draws) for draws in self.draws.values()], axis=0)

    def _differences(self, first: str, second: str) -> tuple[float, Array]:
        """The observed difference, and that of each resample which has one."""
        estimate = float(differences(self.scores[first], self.scores[second]))
        both = np.array([self.draws[first], self.draws[second]])
        both = both[:, ~np.isnan(both).any(axis=0)]
        gaps, noise = gaps_between(*both)
        if np.ptp(gaps) > noise.max():
            return estimate, gaps
        if estimate != 0:
            raise ZeroVarianceError(
                f"{first} and {second} differ by the same amount in every resample, so the "
                "variance is zero and there is no p-value. Use a larger test set."
            )
        return estimate, np.zeros_like(gaps)


class Bootstrap(Replicates):
    """Replicates on rows, or groups, drawn with replacement. Undefined ones are left out."""

    def interval(self, name: str, confidence_level: float) -> Interval:
        draws = self.draws[name]
        return percentile_interval(draws[~np.isnan(draws)], confidence_level)

    def test(self, first: str, second: str, alternative: Alternative) -> EstimateResult:
        estimate, draws = self._differences(first, second)
        if estimate == 0 and not draws.any():
            return student_test(0.0, 0.0, df=None, alternative=alternative)
        return BootstrapResult(
            statistic=estimate,
            pvalue=percentile_pvalue(draws, 0.0, alternative),
            estimate=estimate,
            alternative=alternative,
            draws=draws,
        )


@dataclass(frozen=True, eq=False)
class Jackknife(Replicates):
    """Replicates with each group left out in turn, for a t-test with `df` degrees of freedom."""

    df: float

    def interval(self, name: str, confidence_level: float) -> Interval:
        score = self.scores[name]
        test = self._t(score, self.draws[name], "two-sided", null=score)
        return test.confidence_interval(confidence_level)

    def test(self, first: str, second: str, alternative: Alternative) -> StudentResult:
        return self._t(*self._differences(first, second), alternative)

    def _t(
        self, estimate: float, left_out: Array, alternative: Alternative, null: float = 0.0
    ) -> StudentResult:
        error = root_mean_square(left_out - left_out.mean()) * math.sqrt(len(left_out) - 1)
        return student_test(estimate, error, df=self.df, alternative=alternative, null=null)


def bootstrap(
    metric: WeightedMetric, cells: Cells, n_resamples: int = 2000, random_state: int | None = 0
) -> Bootstrap:
    """The paired bootstrap: every model sees the same resamples, of whole groups if any."""
    rng = np.random.default_rng(random_state)
    replicates = Bootstrap(*_replicate(metric, cells, _bootstrap_weights(cells, n_resamples, rng)))
    _check_mostly_defined(replicates.undefined)
    return replicates


def jackknife(metric: WeightedMetric, cells: Cells) -> Jackknife:
    """The leave-one-group-out jackknife, with fewer degrees of freedom for unequal groups."""
    assert cells.groups is not None
    totals = np.bincount(cells.groups, cells.weigh(cells.counts[:, None])[:, 0])
    df = max(float(totals.sum() ** 2 / (totals @ totals)) - 1, 1.0)
    groups, counts = cells.groups[:, None], cells.counts[:, None].astype(float)
    weights = ((groups != left_out) * counts for left_out in cells.batches(cells.n_groups))
    replicates = Jackknife(*_replicate(metric, cells, weights), df)
    if replicates.undefined.any():
        raise UndefinedMetricError(
            "The metric is undefined once one of the groups is left out, as when a single group "
            "holds all the rows of a class. Use more groups, or another `scoring=`."
        )
    return replicates


def _replicate(
    metric: WeightedMetric, cells: Cells, batches: Iterable[Array]
) -> tuple[dict[str, float], dict[str, Array]]:
    scorers = {name: metric(cells.y_true, output) for name, output in cells.outputs.items()}
    observed = cells.weigh(cells.counts[:, None])
    scores = {name: float(score(observed)[0]) for name, score in scorers.items()}
    values = np.hstack(
        [[score(weights) for score in scorers.values()] for weights in map(cells.weigh, batches)]
    )
    return scores, dict(zip(scorers, np.where(np.isfinite(values), values, np.nan), strict=True))


def _check_mostly_defined(undefined: Array) -> None:
    if undefined.mean() > 0.5:
        raise UndefinedMetricError(
            f"The metric is undefined in {undefined.sum():,} of {len(undefined):,} resamples, as "
            "when classes are very rare. Use a larger test set, or another `scoring=`."
        )


@dataclass(frozen=True, kw_only=True)
class PermutationResult(EstimateResult):
    """A permutation test. It has no null but 0, so intervals and margins are those of `basis`."""

    tails: tuple[float, float]
    n_undefined: int
    basis: EstimateResult

    @cached_property
    def standard_error(self) -> float:
        return self.basis.standard_error

    def _interval(self, confidence_level: float) -> Interval:
        return self.basis.confidence_interval(confidence_level)

    def pvalue_against(self, null: float, alternative: Alternative) -> float:
        if null == 0:
            return pvalue_from_tails(*self.tails, alternative)
        return self.basis.pvalue_against(null, alternative)


def permutation(
    metric: WeightedMetric,
    cells: Cells,
    basis: EstimateResult,
    n_resamples: int = 2000,
    random_state: int | None = 0,
) -> PermutationResult:
    """Swap the outputs of the two models in `cells` at random, by row or by group.

    The null is that the two are exchangeable, which is more than that their scores are equal.
    `basis` is another test of the same difference, and gives the alternative.
    """
    score = metric(np.concatenate([cells.y_true] * 2), np.concatenate([*cells.outputs.values()]))
    counts = cells.counts[:, None].astype(float)

    def scores_after(swapped: Array) -> Array:
        kept, swapped = cells.weigh(counts - swapped), cells.weigh(swapped)
        return np.array([score(np.vstack([kept, swapped])), score(np.vstack([swapped, kept]))])

    rng = np.random.default_rng(random_state)
    both = np.hstack([*map(scores_after, _swap_weights(cells, n_resamples, rng))])
    undefined = ~np.isfinite(both).all(axis=0)
    _check_mostly_defined(undefined)
    permuted = gaps_between(*both[:, ~undefined])
    gaps, noise = permuted.values - basis.estimate, permuted.noise
    lower, upper = ((hits.sum() + 1) / (len(gaps) + 1) for hits in (gaps <= noise, gaps >= -noise))
    return PermutationResult(
        statistic=basis.estimate,
        pvalue=pvalue_from_tails(lower, upper, basis.alternative),
        estimate=basis.estimate,
        alternative=basis.alternative,
        tails=(float(lower), float(upper)),
        n_undefined=int(undefined.sum()),
        basis=basis,
    )
