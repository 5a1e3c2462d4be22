"""Statistics over the runs of fixed datasets, and their stratified bootstrap."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from modelcmp.errors import ZeroVarianceError
from modelcmp.interval import Interval
from modelcmp.stats.aggregates.centres import batches
from modelcmp.stats.moments import clean_deviation
from modelcmp.stats.one_test_set.percentile import percentile_interval, percentile_pvalue
from modelcmp.stats.result import Alternative, EstimateResult
from modelcmp.stats.ties import Floats, differences, rank_rows, tolerance

Counts = NDArray[np.intp]


@dataclass(frozen=True)
class Runs:
    """One model's scores, dataset after dataset, and how many of them each dataset has."""

    values: Floats
    sizes: Counts

    @cached_property
    def starts(self) -> Counts:
        return self.sizes.cumsum() - self.sizes

    @cached_property
    def weights(self) -> Floats:
        """They give every dataset the same share, and sum to one."""
        return np.repeat(1 / (self.sizes * len(self.sizes)), self.sizes)

    def dataset_means(self, weights: Floats) -> Floats:
        return np.add.reduceat(weights * self.values, self.starts, axis=-1) * len(self.sizes)

    def residuals(self, values: Floats) -> Floats:
        """Each value less the mean of its dataset."""
        return values - np.repeat(np.add.reduceat(values, self.starts) / self.sizes, self.sizes)


# From the runs and their weights, or from a row of weights for each resample.
Statistic = Callable[[Runs, Floats], Floats]


def mean(runs: Runs, weights: Floats) -> Floats:
    return weights @ runs.values


def median(runs: Runs, weights: Floats) -> Floats:
    """Of the datasets' means."""
    return np.median(runs.dataset_means(weights), axis=-1)


def iqm(runs: Runs, weights: Floats) -> Floats:
    """The mean of the middle half of the weight. The cut is rounded down as by `trim_mean`."""
    n = len(runs.sizes) * runs.sizes.min()
    cut, order = n // 4 / n, runs.values.argsort(kind="stable")
    kept = np.diff(weights[..., order].cumsum(axis=-1).clip(cut, 1 - cut), prepend=cut)
    # A run just beyond the cut may be huge, so not even rounding noise of its weight may stay.
    kept[kept < 1e-6 * runs.weights.min()] = 0
    return kept @ runs.values[order] / kept.sum(axis=-1)


def bootstrap(
    statistic: Statistic, runs: Runs, n_resamples: int, rng: np.random.Generator
) -> Floats:
    """The statistic of resamples that draw m − 1 of each dataset's m runs.

    Drawing m would understate the variance by the factor (m − 1) / m.
    """
    n, drawn = len(runs.values), runs.sizes - 1
    starts, sizes = np.repeat(runs.starts, drawn), np.repeat(runs.sizes, drawn)
    weight = np.repeat(1 / (drawn * len(drawn)), runs.sizes)

    def batch(size: int) -> Floats:
        picks = (rng.random((size, len(sizes))) * sizes).astype(np.intp)
        picks += starts + n * np.arange(size)[:, None]
        counts = np.bincount(picks.ravel(), minlength=size * n).reshape(size, n)
        return statistic(runs, counts * weight)

    return np.concatenate([batch(size) for size in batches(n_resamples, n)])


@dataclass(frozen=True)
class Resampled:
    """One model's statistic, and its value in each resample."""

    estimate: float
    draws: Floats = field(repr=False, compare=False)

    @cached_property
    def varies(self) -> bool:
        return clean_deviation(self.draws, tolerance(self.draws, 0)) > 0

    def interval(self, confidence_level: float) -> Interval:
        if not self.varies:
            raise ZeroVarianceError("The runs do not vary, so there is no interval.")
        return percentile_interval(self.draws, confidence_level)


@dataclass(frozen=True, kw_only=True)
class RunsResult(EstimateResult):
    """A percentile bootstrap of a difference. Its draws are not kept: there may be many pairs."""

    first: Resampled
    second: Resampled

    def _interval(self, confidence_level: float) -> Interval:
        gaps = differences(self.first.draws, self.second.draws)
        return percentile_interval(gaps, confidence_level, self.alternative)

    def pvalue_against(self, null: float, alternative: Alternative) -> float:
        return percentile_pvalue(
            differences(self.first.draws, self.second.draws), null, alternative
        )


def difference_test(first: Resampled, second: Resampled, alternative: Alternative) -> RunsResult:
    gap = float(differences(first.estimate, second.estimate))
    if gap and not (first.varies or second.varies):
        raise ZeroVarianceError("Neither model's runs vary, so there is no p-value.")
    return RunsResult(
        statistic=gap,
        pvalue=percentile_pvalue(differences(first.draws, second.draws), 0, alternative),
        estimate=gap,
        alternative=alternative,
        first=first,
        second=second,
    )


def improvement_probabilities(models: Sequence[Runs]) -> Floats:
    """The mean over datasets of P(a run of the row's model is above one of the column's).

    A tie counts half.
    """
    k = len(models)
    total = np.zeros((k, k))
    for cells in zip(*(np.split(runs.values, runs.starts[1:]) for runs in models), strict=True):
        sizes = np.array([len(cell) for cell in cells])
        levels, level = np.unique(-rank_rows([np.concatenate(cells)])[0], return_inverse=True)
        shares = np.zeros((k, len(levels)))
        np.add.at(shares, (np.repeat(np.arange(k), sizes), level), np.repeat(1 / sizes, sizes))
        total += shares @ (shares.cumsum(axis=1) - shares / 2).T
    return total / len(models[0].sizes)


def variance_parts(runs: Runs, values: Floats) -> Floats:
    """The variance of each dataset's mean of `values`, one for each run."""
    squares = np.add.reduceat(runs.residuals(values) ** 2, runs.starts)
    return squares / (runs.sizes * (runs.sizes - 1))


def effective_df(parts: Floats, sizes: Counts) -> float:
    """Satterthwaite's degrees of freedom of a sum of variances, each from `sizes` runs."""
    if not parts.any():
        return math.inf
    return float(1 / ((parts / parts.sum()) ** 2 / (sizes - 1)).sum())


def shared_luck(runs: Runs, labels: Counts) -> tuple[float, float]:
    """How many times the runs with one label vary, over datasets, what independent ones would.

    Returns the ratio and its approximate p-value, from the standardized residuals.
    """
    errors = np.sqrt(variance_parts(runs, runs.values) * runs.sizes)
    varies = errors > np.maximum.reduceat(tolerance(runs.values, 0), runs.starts)
    if not varies.any():
        return 1.0, 1.0
    scores = runs.residuals(runs.values) / np.repeat(np.where(varies, errors, np.inf), runs.sizes)
    df = (runs.sizes[varies] - 1).mean()
    ratio = float((np.bincount(labels, scores) ** 2).sum() / (scores**2).sum())
    return ratio, float(special.chdtrc(df, ratio * df))
