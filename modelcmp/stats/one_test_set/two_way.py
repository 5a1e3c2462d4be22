"""The variance of a score that depends on both the training runs and the test examples."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scipy import special

from modelcmp.stats.result import Alternative, tail_of

_MOST_ROWS, _MOST_RUNS = 10**12, 10**6


class Runs(NamedTuple):
    """How the score of one model varies over its runs."""

    n: int
    # The variance of the runs' scores.
    variance: float
    # The part of it that comes from runs differing on single examples, and shrinks with more.
    residual: float

    @property
    def between(self) -> float:
        return max(self.variance - self.residual, 0.0)


class SampleSize(NamedTuple):
    """How many test rows and training runs it takes to find a difference.

    Attributes
    ----------
    rows, runs : int
        Test rows and runs of each model that suffice together.
    rows_alone : int or None
        The rows that suffice with the present runs; None if no number does.
    runs_alone : int or None
        The runs that suffice on the present test set; None if no number does.
    """

    rows: int | None
    runs: int | None
    rows_alone: int | None
    runs_alone: int | None


@dataclass(frozen=True)
class TwoWayVariance:
    """Of a model's score averaged over its runs, or of two models' difference."""

    # The variance over test sets, with the runs held fixed.
    items: float
    items_df: float
    n_rows: int
    # For each model that has several.
    runs: Sequence[Runs]

    @property
    def total(self) -> float:
        return self.items + sum(each.between / each.n for each in self.runs)

    @property
    def df(self) -> float:
        """Satterthwaite's degrees of freedom."""
        if self.total == 0:
            return self.items_df
        inverse = (self.items / self.total) ** 2 / self.items_df
        for each in self.runs:
            inverse += (each.variance / each.n / self.total) ** 2 / (each.n - 1)
        return 1 / inverse

    @property
    def share_of_runs(self) -> float:
        """The share that no larger test set would remove."""
        if self.total == 0:
            return math.nan
        return 1 - self.items / self.total

    @property
    def _items_alone(self) -> float:
        return max(self.items - sum(each.residual / each.n for each in self.runs), 0.0)

    def resized(self, n_rows: int | None, n_runs: int | None) -> "TwoWayVariance":
        """The variance with other numbers of rows and runs. None keeps a number as it is."""
        growth = 1.0 if n_rows is None else n_rows / self.n_rows
        runs = []
        for each in self.runs:
            residual = each.residual / growth
            runs.append(Runs(n_runs or each.n, each.between + residual, residual))
        items = self._items_alone / growth + sum(each.residual / each.n for each in runs)
        return TwoWayVariance(items, self.items_df * growth, n_rows or self.n_rows, runs)

    def sample_size(
        self, difference: float, *, alpha: float, power: float, alternative: Alternative
    ) -> SampleSize:
        def finds(gap: float, n_rows: int | None, n_runs: int | None) -> bool:
            planned = self.resized(n_rows, n_runs)
            quantiles = special.stdtrit(planned.df, [1 - tail_of(1 - alpha, alternative), power])
            return bool(quantiles.sum() * math.sqrt(planned.total) <= abs(gap))

        # The runs may take half of the variance that the difference allows.
        runs = _fewest(lambda n: finds(difference / math.sqrt(2), _MOST_ROWS, n), _MOST_RUNS)
        return SampleSize(
            rows=_fewest(lambda n: finds(difference, n, runs), _MOST_ROWS),
            runs=runs,
            rows_alone=_fewest(lambda n: finds(difference, n, None), _MOST_ROWS),
            runs_alone=_fewest(lambda n: finds(difference, None, n), _MOST_RUNS),
        )


def _fewest(suffices: Callable[[int], bool], most: int) -> int | None:
    count = bisect_left(range(most), True, lo=2, key=suffices)
    return count if count < most else None
