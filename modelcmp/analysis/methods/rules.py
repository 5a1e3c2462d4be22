"""What the caller asks of a comparison, checked before any work is done."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modelcmp.analysis.methods.corrections import Correction, choose_correction
from modelcmp.errors import InputError, check_choice, check_count, check_probability
from modelcmp.stats.result import Alternative, check_alternative
from modelcmp.wording import counted, listed

Pair = tuple[str, str]
MOST_MODELS_FOR_ALL_PAIRS = 2000


@dataclass(frozen=True, kw_only=True)
class Rules:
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

    def __post_init__(self) -> None:
        if self.control is not None:  # names are text, though a user's keys may be numbers
            object.__setattr__(self, "control", str(self.control))
        check_probability("alpha", self.alpha)
        check_alternative(self.alternative)
        check_choice("margin_test", self.margin_test, ("equivalence", "non-inferiority"))
        check_count("n_resamples", self.n_resamples, minimum=2)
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

    @property
    def adjustment(self) -> Correction:
        return choose_correction(self.correction, self.control)

    def check_models(self, models: Sequence[str], *, fewest: int = 2) -> None:
        """With `fewest=1`, a lone model is allowed, unless the rules ask about a pair."""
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
