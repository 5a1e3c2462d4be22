"""A test that stays valid however often it is repeated as the items come in."""

import math
from dataclasses import dataclass, field

from modelcmp.interval import Interval
from modelcmp.stats.result import Alternative, EstimateResult, pvalue_from_tails, sided_interval

# The interval is narrowest, against that of a fixed size, at about this many items.
_TUNED_FOR = 500


@dataclass(frozen=True, kw_only=True)
class SequenceResult(EstimateResult):
    """One look at the asymptotic confidence sequence of Waudby-Smith et al. (2024)."""

    standard_error: float = field()
    # nρ²: the information in the items, in units of that in the mixture's prior.
    information: float
    # How far one further item could move a difference, and the most that the difference can be.
    step: float
    span: float

    def pvalue_against(self, null: float, alternative: Alternative) -> float:
        gap, error = self.estimate - null, self.standard_error
        if gap * null < 0:
            # Under a margin, enough items differ to make it up, even if few of them were seen.
            least_variance = self.step * abs(null) * max(1 - abs(null) / self.span, 0)
            error = max(error, math.sqrt(least_variance))
        return _pvalue(gap / error, self.information, alternative)

    def _interval(self, confidence_level: float) -> Interval:
        return sided_interval(
            lambda tail: -self._upper_limit(-self.estimate, tail),
            lambda tail: self._upper_limit(self.estimate, tail),
            confidence_level,
            self.alternative,
        )

    def _upper_limit(self, estimate: float, tail: float) -> float:
        height = math.log(math.sqrt(self.information + 1) / min(2 * tail, 1))
        z_squared = 2 * (1 + 1 / self.information) * height
        limit = estimate + self.standard_error * math.sqrt(z_squared)
        # With the least variance of each null, the limit is that of Wilson's interval.
        pull = z_squared * self.step
        square = estimate * (1 - estimate / self.span) + pull / 4
        if pull == 0 or square < 0:
            return limit
        reach = pull / 2 + math.sqrt(pull) * math.sqrt(square)
        wilson = (estimate + reach) / (1 + pull / self.span)
        return max(limit, wilson)


def confidence_sequence(
    estimate: float,
    standard_error: float,
    n: float,
    *,
    alpha: float,
    alternative: Alternative,
    step: float = 0.0,
    span: float = math.inf,
) -> SequenceResult:
    """The look after `n` items. `alpha` only tunes the sequence, and must stay the same."""
    information = n * (-2 * math.log(alpha) + math.log(1 - 2 * math.log(alpha))) / _TUNED_FOR
    return SequenceResult(
        statistic=estimate / standard_error,
        pvalue=_pvalue(estimate / standard_error, information, alternative),
        estimate=estimate,
        standard_error=standard_error,
        information=information,
        step=step,
        span=span,
        alternative=alternative,
    )


def _pvalue(z: float, information: float, alternative: Alternative) -> float:
    """One over the mixture's likelihood ratio, half of which belongs to each side."""
    tail = math.sqrt(information + 1) * math.exp(-z * z / 2 / (1 + 1 / information)) / 2
    tail = tail if tail < 0.5 else 1.0
    return pvalue_from_tails(tail if z < 0 else 1.0, tail if z > 0 else 1.0, alternative)
