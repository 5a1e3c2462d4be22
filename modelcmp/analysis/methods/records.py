"""The options of a test, its record, and what it found."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from modelcmp.analysis.methods.corrections import Correction, choose_correction
from modelcmp.analysis.methods.references import Method
from modelcmp.errors import (
    InputError,
    Note,
    NoTestError,
    ZeroVarianceError,
    check_choice,
    check_count,
    check_probability,
    check_resamples,
)
from modelcmp.interval import Interval
from modelcmp.stats.one_test_set.adjusted import ResultBatch
from modelcmp.stats.one_test_set.two_way import TwoWayVariance
from modelcmp.stats.result import (
    Alternative,
    EstimateResult,
    TestResult,
    check_alternative,
    confidence_intervals,
)
from modelcmp.stats.student import StudentResult
from modelcmp.stats.ties import Floats
from modelcmp.wording import counted, listed

Pair = tuple[str, str]
# A pair's result, the reason why it has none, or None if that reason is zero variance.
Outcome = EstimateResult | NoTestError | None

MOST_MODELS_FOR_ALL_PAIRS = 2000


@dataclass(frozen=True, kw_only=True)
class TestOptions:
    """The test asked for, and how p-values become verdicts. A `test` of None is the default."""

    test: str | None = None
    alpha: float = 0.05
    alternative: Alternative = "two-sided"
    margin: float | None = None
    margin_test: str = "equivalence"
    control: str | None = None
    correction: str = "holm"
    n_resamples: int = 2000
    random_state: Any = 0
    horizon: int | None = None

    __test__ = False  # Despite its name, not for pytest to collect.

    def __post_init__(self) -> None:
        if self.control is not None:  # names are text, though a user's keys may be numbers
            object.__setattr__(self, "control", str(self.control))
        check_probability("alpha", self.alpha)
        check_alternative(self.alternative)
        check_choice("margin_test", self.margin_test, ("equivalence", "non-inferiority"))
        check_resamples(self.n_resamples, minimum=2)
        if self.horizon is not None:
            check_count("horizon", self.horizon)
        if self.margin is not None and not 0 < self.margin < math.inf:
            raise InputError(
                f"`margin=` must be above 0, in the metric's units; got {self.margin}."
            )
        if self.margin is None and self.margin_test != "equivalence":
            raise InputError("`margin_test=` needs a `margin=`: the loss that you could accept.")
        if self.adjustment.needs_all_pairs and self.alternative != "two-sided":
            raise InputError(f'`correction="{self.correction}"` needs two-sided tests. Use holm.')

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """The options among an entry point's arguments, which it passes as `locals()`."""
        return cls(
            **{each.name: arguments[each.name] for each in fields(cls) if each.name in arguments}
        )

    @property
    def adjustment(self) -> Correction:
        return choose_correction(self.correction, self.control)

    def check_models(self, models: Sequence[str], *, fewest: int = 2) -> None:
        """With `fewest=1`, a lone model is allowed, unless the options ask about a pair."""
        is_about_pairs = self.control or self.margin or self.alternative != "two-sided"
        if is_about_pairs and len(models) == fewest == 1:
            raise InputError(
                "`control=`, `margin=` and `alternative=` are about pairs, and there is one model "
                f"({models[0]}). Leave them out, or add another."
            )
        check_model_count(models, all_pairs=self.control is None, fewest=fewest)
        if self.control is not None:
            check_choice("control", self.control, models)

    def pairs_of(self, models: Sequence[str]) -> list[Pair]:
        if self.control is None:
            return list(itertools.combinations(models, 2))
        return [(model, self.control) for model in models if model != self.control]


def pair_positions(models: Sequence[str], control: str | None) -> tuple[NDArray[np.intp], ...]:
    """The position of each pair's first model, and of its second, in the order of `pairs_of`."""
    if control is None:
        return np.triu_indices(len(models), 1)
    at = list(models).index(control)
    others = np.delete(np.arange(len(models)), at)
    return others, np.full_like(others, at)


def check_model_count(models: Sequence[str], *, all_pairs: bool, fewest: int = 2) -> None:
    count = len(models)
    if count < fewest:
        raise InputError(
            f"At least {fewest} models are needed; got {count} ({listed(models)}). Add another."
        )
    if all_pairs and count > MOST_MODELS_FOR_ALL_PAIRS:
        raise InputError(
            f"All pairs can be tested for up to {counted(MOST_MODELS_FOR_ALL_PAIRS, 'model')}; "
            f"got {count:,}. Keep fewer, or test each against one `control=`."
        )


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What a test found for each pair, first minus second, before any correction.

    `notes` are printed with the result. `cautions` are printed too, and issued as warnings.
    """

    outcomes: Sequence[Outcome]
    # One model's interval, given its name and a confidence level.
    interval_of: Callable[[str, float], Interval] | None = None
    omnibus: TestResult | None = None
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    # If it says more than the test's own: "paired bootstrap (2,000 resamples)".
    title: str = ""
    # Further columns of `pairs`.
    columns: Mapping[str, Any] = field(default_factory=dict)
    # Each pair's variance, if the test splits it between training runs and test examples.
    variances: Sequence[TwoWayVariance] = ()
    # The skewness of each pair's estimate, if the test allows for it.
    skewness: Floats | float = 0.0
    # The rest is filled in by `run_test`; `test` only if no other has taken the chosen one's place.
    test: "PairTest | None" = None
    means: Mapping[str, float] = field(default_factory=dict)
    # A sequential run could have stopped at each look, so each gets an equal share of alpha.
    n_looks: int = 1

    @cached_property
    def results(self) -> Sequence[EstimateResult | None]:
        if isinstance(self.outcomes, ResultBatch):
            return self.outcomes
        return [None if isinstance(each, NoTestError) else each for each in self.outcomes]

    @property
    def listed_outcomes(self) -> Sequence[Outcome]:
        """The outcomes, to search for those without a p-value or variance. A batch has none."""
        return () if isinstance(self.outcomes, ResultBatch) else self.outcomes

    @property
    def estimates_and_pvalues(self) -> Floats:
        """Two rows. A pair without a result has 0 and NaN."""
        if isinstance(self.outcomes, ResultBatch):
            return np.array([self.outcomes.adjusted.estimates, self.outcomes.pvalues])
        found = [(r.estimate, r.pvalue) if r else (0.0, math.nan) for r in self.results]
        return np.reshape(found, (-1, 2)).T

    @property
    def reasons(self) -> list[Note]:
        """Why some pairs have no p-value."""
        refusals = (each for each in self.listed_outcomes if isinstance(each, NoTestError))
        return list(dict.fromkeys(refusal.note for refusal in refusals))

    def over_looks(self, pvalues: ArrayLike) -> Floats:
        return np.minimum(np.multiply(pvalues, self.n_looks), 1.0)

    def pair_intervals(self, confidence_level: float) -> Floats:
        """The two ends, a row per pair. Without any variance there is no interval."""
        level = self._level_of_a_look(confidence_level)
        if isinstance(self.outcomes, ResultBatch):
            return self.outcomes.intervals(level)
        ends = confidence_intervals(self.results, level)
        ends[np.array([has_no_variance(result) for result in self.results], dtype=bool)] = np.nan
        return ends

    def model_interval(self, model: str, confidence_level: float) -> Interval:
        level = self._level_of_a_look(confidence_level)
        with suppress(NoTestError, ZeroVarianceError):
            if self.interval_of is not None:
                return self.interval_of(model, level)
        return Interval(math.nan, math.nan)

    def _level_of_a_look(self, confidence_level: float) -> float:
        check_probability("confidence_level", confidence_level)
        return 1 - (1 - confidence_level) / self.n_looks


def has_no_variance(result: Outcome) -> bool:
    """Whether the test saw no noise at all, which says nothing of the noise in other data."""
    return isinstance(result, StudentResult) and result.standard_error == 0


def each_pair(test: Callable[[str, str], EstimateResult], pairs: Sequence[Pair]) -> list[Outcome]:
    outcomes: list[Outcome] = []
    for first, second in pairs:
        try:
            outcomes.append(test(first, second))
        except ZeroVarianceError:
            outcomes.append(None)
        except NoTestError as refusal:
            outcomes.append(refusal)
    return outcomes


def _always_supported(data: Any) -> str | None:
    return None


def _no_cautions(data: Any) -> Iterable[str]:
    return ()


@dataclass(frozen=True, kw_only=True, repr=False)
class PairTest(Method):
    """A test of pairs of models. Its functions take data in one of its settings.

    `run` raises `NoTestError` if the data turn out to allow no valid p-value.
    """

    run: Callable[[Any, TestOptions], Evidence]
    # In a setting, the default is the first test that claims it and supports the data.
    default_for: tuple[str, ...] = ()
    also_for: tuple[str, ...] = ()
    # Why the test cannot be run on these data, if it cannot.
    unsupported_reason: Callable[[Any], str | None] = _always_supported
    cautions: Callable[[Any], Iterable[str]] = _no_cautions
    # What its interval is for, if not the difference of the means.
    centre: str = ""
    # What gives one model's interval, if not the test itself.
    alone: str = ""
    two_sided_only: bool = False
    takes_horizon: bool = False
    # Whether the setting's default takes its place if it is named and does not support the data.
    falls_back_to_default: bool = False
    # What it takes besides the scores.
    needs_predictions: bool = False
    needs_halves: bool = False
    needs_order: bool = False

    def fits(self, setting: str) -> bool:
        return setting in self.default_for or setting in self.also_for
