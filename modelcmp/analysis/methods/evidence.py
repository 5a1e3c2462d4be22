"""What a test found for each pair of models, before any correction or verdict."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from modelcmp.analysis.methods.records import PairTest
from modelcmp.analysis.methods.rules import Pair
from modelcmp.errors import ZeroVarianceError, check_probability
from modelcmp.interval import Interval
from modelcmp.stats.result import EstimateResult, TestResult, confidence_intervals
from modelcmp.stats.ties import Floats


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """A result for each pair, first minus second, or None where there is no p-value.

    `notes` are printed with the result. `cautions` are printed too, and issued as warnings.
    """

    results: Sequence[EstimateResult | None]
    # One model's interval, given its name and a confidence level.
    interval_of: Callable[[str, float], Interval] | None = None
    omnibus: TestResult | None = None
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    # If it says more than the test's own: "paired bootstrap (2,000 resamples)".
    title: str = ""
    # Further columns of `pairs`.
    columns: Mapping[str, Any] = field(default_factory=dict)
    # The rest is filled in by `gather_evidence`.
    test: PairTest | None = None
    means: Mapping[str, float] = field(default_factory=dict)
    # A sequential run could have stopped at each look, so each gets an equal share of alpha.
    n_looks: int = 1

    def over_looks(self, pvalues: ArrayLike) -> Floats:
        return np.minimum(np.multiply(pvalues, self.n_looks), 1.0)

    def pair_intervals(self, confidence_level: float) -> Floats:
        """The two ends, a row per pair."""
        return confidence_intervals(self.results, self._level_of_a_look(confidence_level))

    def model_interval(self, model: str, confidence_level: float) -> Interval:
        level = self._level_of_a_look(confidence_level)
        with suppress(ZeroVarianceError):
            if self.interval_of is not None:
                return self.interval_of(model, level)
        return Interval(math.nan, math.nan)

    def _level_of_a_look(self, confidence_level: float) -> float:
        check_probability("confidence_level", confidence_level)
        return 1 - (1 - confidence_level) / self.n_looks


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
