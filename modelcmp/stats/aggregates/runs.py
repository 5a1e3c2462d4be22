"""Statistics over the runs of fixed datasets, and their stratified bootstrap."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from modelcmp.errors import ZeroVarianceError
from modelcmp.interval import Interval
from modelcmp.stats.aggregates.centres import batches
from modelcmp.stats.moments import clean_deviation, root_mean_square
from modelcmp.stats.result import Alternative
from modelcmp.stats.student import StudentResult, student_test
from modelcmp.stats.ties import RELATIVE_TOLERANCE, Floats, differences, rank_rows, tolerance

Counts = NDArray[np.intp]


@dataclass(frozen=True)
class Runs:
    """One model's scores, dataset after dataset, and how many of them each dataset has."""

    values: Floats
    sizes: Counts
    # Each score's seed, numbered from 0. A seed may recur on other datasets.
    seeds: Counts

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


class Estimate(NamedTuple):
    """One model's statistic, with its standard error."""

    value: float
    error: float
    df: float

    def interval(self, confidence_level: float) -> Interval:
        if not self.error:
            raise ZeroVarianceError("The runs do not vary, so there is no interval.")
        result = student_test(self.value, self.error, df=self.df, alternative="two-sided")
        return result.confidence_interval(confidence_level)


def estimate(statistic: Statistic, runs: Runs, draws: Floats) -> Estimate:
    """The statistic, with the root mean square error of its bootstrap `draws`.

    The draws take the runs as independent, so any positive covariance between runs with the same
    seed is added. A few seeds cannot show that it is zero, so it is not tested first.
    """
    value = float(statistic(runs, runs.weights))
    if not clean_deviation(draws, tolerance(draws, 0)):
        return Estimate(value, 0.0, math.inf)
    # The errors are relative to this one, since the square of a diverged run would overflow.
    unit = root_mean_square(draws - value)
    influence = _influence(statistic, runs) / unit
    parts = np.add.reduceat(influence**2, runs.starts)
    df = 1 / (1 / _satterthwaite(parts, runs.sizes - 1) + 1 / len(draws))
    shared = (np.bincount(runs.seeds, influence) ** 2).sum() - parts.sum()
    if shared <= RELATIVE_TOLERANCE:
        return Estimate(value, unit, df)
    return Estimate(value, unit * math.sqrt(1 + shared), min(df, runs.sizes.mean() - 1))


def _influence(statistic: Statistic, runs: Runs) -> Floats:
    """About how far each run moves the statistic. The squares add up to its variance."""
    values = runs.values
    if statistic is not mean:  # only the middle half counts, at twice the weight
        values = 2 * values.clip(*np.quantile(values, [0.25, 0.75]))
    unbiased = np.repeat(np.sqrt(runs.sizes / (runs.sizes - 1)), runs.sizes)
    return runs.residuals(values) * runs.weights * unbiased


def _satterthwaite(variances: Floats, dfs: ArrayLike) -> float:
    """The degrees of freedom of a sum of estimated variances; the least of them if all are 0."""
    if not variances.any():
        return float(np.min(dfs))
    return float(1 / ((variances / variances.sum()) ** 2 / dfs).sum())


def difference_test(first: Estimate, second: Estimate, alternative: Alternative) -> StudentResult:
    """Welch's t-test of two independent estimates."""
    error = math.hypot(first.error, second.error)
    df = 1.0
    if error:
        df = 1 / sum((each.error / error) ** 4 / each.df for each in (first, second))
    gap = float(differences(first.value, second.value))
    return student_test(gap, error, df=df, alternative=alternative)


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
