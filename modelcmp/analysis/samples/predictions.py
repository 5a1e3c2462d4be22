"""Models' outputs for the same test rows, with the metric that scores them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from modelcmp.analysis.samples import prediction_checks as checks
from modelcmp.analysis.samples.sample import ENOUGH_FOR_BOOTSTRAP, Profile, Sample
from modelcmp.design import Design
from modelcmp.errors import InputError, about_model
from modelcmp.metrics.catalogue import find_formula
from modelcmp.metrics.formula import Array, formula_of, is_mean_over_rows
from modelcmp.metrics.items import ItemFormula
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.scoring import row_scores, score_outputs
from modelcmp.metrics.target import Target, is_indicator
from modelcmp.rows import Rows
from modelcmp.stats.one_test_set.resampling import by_repeating_rows, by_weighting_rows
from modelcmp.wording import counted, listed

_FEW_DIFFERING_ROWS = 10
# With fewer rows than this in effect, the bootstrap of weighted rows overstates significance.
_ENOUGH_WEIGHTED_ROWS = 200


@dataclass(frozen=True, eq=False)
class Predictions(Sample):
    """One test set, or the test sets of several splits end to end."""

    metric: str
    design: Design
    scorer: Metric
    target: Target
    rows: Rows
    outputs: Mapping[str, Array]
    # The models' scores, if they are known already.
    scores: Mapping[str, float] | None = None

    @cached_property
    def means(self) -> Mapping[str, float]:
        return self.scores or {name: self._score(name) for name in self.outputs}

    @cached_property
    def setting(self) -> str:
        if self.design.is_leave_one_out:
            return "left-out rows"
        if self.rows.ordered:
            return "series"
        if self.rows.groups is None:
            if self.has_few_that_count:
                return "heavy rows"
            return "items" if self.unit == "item" and self.is_mean else "rows"
        if self.n_units < 2:
            raise InputError("`groups=` puts every row in one group, and a test needs at least 2.")
        is_few = self.n_units < ENOUGH_FOR_BOOTSTRAP or self.has_few_that_count
        return "few groups" if is_few else "groups"

    @property
    def description(self) -> str:
        phrase = " in time order" if self.rows.ordered else " in groups" * self.design.grouped
        return f"one test set of {counted(len(self.rows), self.unit)}{phrase}"

    @property
    def subject(self) -> str:
        return f"{self.metric} on {self.description}"

    @property
    def unit(self) -> str:
        return "item" if isinstance(formula_of(self.scorer), ItemFormula) else "row"

    @cached_property
    def n_units(self) -> int:
        """The number of groups, or else of rows."""
        return len(self._unit_sizes)

    @cached_property
    def effective_units(self) -> float:
        """How many equal groups or rows would be worth as much as these."""
        shares = self._unit_sizes / self._unit_sizes.sum()
        return float(1 / (shares @ shares))

    @property
    def has_few_that_count(self) -> bool:
        """Whether a few large groups, or heavy rows, carry most of the result."""
        if self.rows.groups is None:
            return self.effective_units < min(0.9 * self.n_units, _ENOUGH_WEIGHTED_ROWS)
        return self.effective_units < min(self.n_units / 2, ENOUGH_FOR_BOOTSTRAP)

    @cached_property
    def _unit_sizes(self) -> Array:
        rows = self.rows
        sizes = (
            np.ones(len(rows)) if rows.weights is None else rows.weights / (rows.weights.max() or 1)
        )
        if rows.groups is not None:
            sizes = np.bincount(pd.factorize(rows.groups)[0], sizes)
        return sizes[sizes > 0]

    @property
    def is_mean(self) -> bool:
        return is_mean_over_rows(self.scorer)

    @cached_property
    def is_right_or_wrong(self) -> bool:
        are_items = self.unit == "item" and self.is_mean
        return is_indicator(self.row_scores) if are_items else self.computes("accuracy", "error")

    @cached_property
    def row_scores(self) -> Array:
        """A column for each model, if the metric is a mean over rows."""
        outputs = self.outputs.values()
        return np.transpose([row_scores(self.scorer, self.target, self.rows.y, o) for o in outputs])

    def computes(self, *names: str) -> bool:
        """Whether the metric computes one of these, whatever it is called."""
        return formula_of(self.scorer) in [find_formula(name) for name in names]

    def resampled(self, y: Array, output: Array) -> Callable[[Array], Array]:
        """The metric as a function of the rows' weights, a column per resample."""
        formula = formula_of(self.scorer)
        fast = formula and formula.weighted(self.target, y, output)
        slow = by_repeating_rows if self.rows.weights is None else by_weighting_rows
        return fast or slow(self.scorer)(y, output)

    def take(self, positions: Array) -> "Predictions":
        outputs = {name: output[positions] for name, output in self.outputs.items()}
        return replace(self, rows=self.rows.take(positions), outputs=outputs, scores=None)

    def profile(self, higher_is_better: bool) -> Profile:
        if not self.is_mean:
            return super().profile(higher_is_better)
        weights = np.ones(len(self.rows)) if self.rows.weights is None else self.rows.weights
        scores = {name: (self.row_scores[:, at], weights) for at, name in enumerate(self.models)}
        return Profile(scores, self.metric, higher_is_better, f"{self.unit}s")

    def cautions(self) -> Iterable[str]:
        return checks.cautions_on_classes(self.target, self.rows.y_with_weight)

    def notes(self) -> Iterator[str]:
        yield from checks.notes_on_data(self.scorer, self.target, self.outputs)
        if self.effective_units < self.n_units / 2:
            cause = "weights" if self.rows.groups is None else "groups"
            units = counted(self.n_units, self.unit if self.rows.groups is None else "group")
            worth = f"{self.effective_units:,.{int(self.effective_units < 10)}f}"
            yield f"The {cause} are so unequal that the {units} are worth {worth} equal ones."
        if self.setting == "heavy rows":
            yield "With so much weight on few rows, each model's own interval is too narrow."

    def notes_on_agreement(self, pairs: Sequence[tuple[str, str]]) -> Iterator[str]:
        """Pairs that differ on too few rows for any test but an exact one."""
        close = []
        for first, second in pairs:
            a, b = self.outputs[first], self.outputs[second]
            # The first rows settle it for nearly every pair.
            if a.shape != b.shape or _n_differing(a[:200], b[:200]) >= _FEW_DIFFERING_ROWS:
                continue
            if (rows := _n_differing(a, b)) < _FEW_DIFFERING_ROWS:
                close.append(f"{first} against {second} ({counted(rows, 'row')})")
        if close:
            yield (
                f"The predictions differ on few rows or none for {listed(close, 3)}, so the "
                "interval of the difference is too narrow and a small p-value, for a margin too, "
                "is unreliable."
            )

    def _score(self, model: str) -> float:
        outputs = {self.scorer.response: self.outputs[model]}
        with about_model(model):
            return score_outputs([self.scorer], self.target, self.rows, outputs)[0]


def _n_differing(a: Array, b: Array) -> int:
    unequal = a != b
    return int(unequal.reshape(len(a), -1).any(axis=1).sum())
