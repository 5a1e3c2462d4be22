"""What the caller asks of a comparison, checked before any work is done."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from modelcmp.analysis.methods.evidence import Pair
from modelcmp.errors import InputError, check_choice, check_probability
from modelcmp.stats.corrections import ALL_PAIRS_CORRECTIONS, CORRECTIONS
from modelcmp.stats.over_splits.twofold import check_two_sided
from modelcmp.stats.result import Alternative, check_alternative
from modelcmp.wording import counted, listed

MOST_MODELS_FOR_ALL_PAIRS = 2000


@dataclass(frozen=True, kw_only=True)
class Rules:
    """The test asked for, and how p-values become verdicts."""

    test: str | None = None
    alpha: float = 0.05
    alternative: Alternative = "two-sided"
    margin: float | None = None
    margin_test: str = "equivalence"
    control: str | None = None
    correction: str = "holm"

    def __post_init__(self) -> None:
        if self.control is not None:  # names are text, though a user's keys may be numbers
            object.__setattr__(self, "control", str(self.control))
        check_probability("alpha", self.alpha)
        check_alternative(self.alternative)
        check_choice("margin_test", self.margin_test, ("equivalence", "non-inferiority"))
        check_correction(self.correction, self.control)
        if self.margin is not None and not 0 < self.margin < math.inf:
            raise InputError(
                f"`margin=` must be above 0, in the metric's units; got {self.margin}."
            )
        if self.margin is None and self.margin_test != "equivalence":
            raise InputError("`margin_test=` needs a `margin=`: the loss that you could accept.")
        if self.test == "5x2cv-f":
            check_two_sided(self.alternative if self.margin is None else "greater")
        if self.correction in ALL_PAIRS_CORRECTIONS and self.alternative != "two-sided":
            raise InputError(f'`correction="{self.correction}"` needs two-sided tests. Use holm.')

    def check_models(self, models: Sequence[str]) -> None:
        check_model_count(models, all_pairs=self.control is None)
        if self.control is not None:
            check_choice("control", self.control, models)

    def pairs_of(self, models: Sequence[str]) -> list[Pair]:
        if self.control is None:
            return list(itertools.combinations(models, 2))
        return [(model, self.control) for model in models if model != self.control]


def check_correction(correction: str, control: str | None) -> None:
    check_choice("correction", correction, CORRECTIONS)
    if control is not None and correction in ALL_PAIRS_CORRECTIONS:
        raise InputError(
            f'`correction="{correction}"` is for all pairs, so it cannot go with `control=`. '
            "Use holm, or leave the control out."
        )


def check_model_count(models: Sequence[str], *, all_pairs: bool) -> None:
    count = len(models)
    if count < 2:
        raise InputError(
            f"At least 2 models are needed; got {count} ({listed(models)}). Add another."
        )
    if all_pairs and count > MOST_MODELS_FOR_ALL_PAIRS:
        raise InputError(
            f"All pairs can be tested for up to {counted(MOST_MODELS_FOR_ALL_PAIRS, 'model')}; "
            f"got {count:,}. Keep fewer, or test each against one `control=`."
        )
