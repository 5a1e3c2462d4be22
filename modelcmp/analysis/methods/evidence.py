"""What a test found for each pair of models, before any correction or verdict."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modelcmp.errors import InputError, ZeroVarianceError, check_probability
from modelcmp.interval import Interval
from modelcmp.stats.result import Alternative, EstimateResult, TestResult

Pair = tuple[str, str]
# With fewer rows than this in a class, intervals are unreliable.
RARE_CLASS = 20


class NoTestError(InputError):
    """The scores allow no test at all. A table shows them without marks, and gives the reason."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """What is to be tested. A `test` of None asks for the design's default."""

    pairs: Sequence[Pair]
    test: str | None = None
    alternative: Alternative = "two-sided"
    alpha: float = 0.05
    n_resamples: int = 2000
    random_state: Any = 0


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """A result for each pair, first minus second, or None where there is no p-value.

    `notes` are printed with the result. `cautions` are printed too, and issued as warnings.
    """

    test: str | None
    title: str
    values: Mapping[str, float]
    results: Sequence[EstimateResult | None]
    omnibus: TestResult | None = None
    # On one test set: each model's interval, for a confidence level.
    model_intervals: Callable[[float], Mapping[str, Interval]] | None = None
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    # What the results estimate, if that is not the difference of the `values`.
    centre: str = ""
    # A sequential run could have stopped at each look, so each gets an equal share of alpha.
    n_looks: int = 1

    def over_looks(self, pvalues: Sequence[float]) -> NDArray[np.float64]:
        return np.minimum(np.multiply(pvalues, self.n_looks), 1.0)

    def pair_intervals(self, confidence_level: float) -> list[Interval]:
        check_probability("confidence_level", confidence_level)
        level = 1 - (1 - confidence_level) / self.n_looks
        unknown = Interval(math.nan, math.nan)
        return [result.confidence_interval(level) if result else unknown for result in self.results]


def each_pair(
    test: Callable[[str, str], EstimateResult], pairs: Sequence[Pair]
) -> list[EstimateResult | None]:
    results: list[EstimateResult | None] = []
    for first, second in pairs:
        try:
            results.append(test(first, second))
        except ZeroVarianceError:
            results.append(None)
    return results
