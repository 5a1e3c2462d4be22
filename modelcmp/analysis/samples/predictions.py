"""Models' outputs for the same test rows, with the metric that scores them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from modelcmp.analysis.samples import prediction_checks as checks
from modelcmp.analysis.samples.sample import ENOUGH_FOR_BOOTSTRAP, Sample
from modelcmp.design import Design
from modelcmp.errors import InputError, about_model
from modelcmp.metrics.catalogue import find_formula
from modelcmp.metrics.formula import Array, formula_of
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.scoring import row_scores, score_outputs
from modelcmp.metrics.target import Target
from modelcmp.rows import Rows
from modelcmp.stats.one_test_set.resampling import by_repeating_rows
from modelcmp.wording import counted, listed

_FEW_DIFFERING_ROWS = 10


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
        if self.rows.groups is None:
            return "left-out rows" if self.design.is_leave_one_out else "rows"
        if self.n_units < 2:
            raise InputError("`groups=` puts every row in one group, and a test needs at least 2.")
        return "few groups" if self.n_units < ENOUGH_FOR_BOOTSTRAP else "groups"

    @property
    def subject(self) -> str:
        rows = "independent rows" if self.rows.groups is None else "grouped rows"
        return f"{self.metric} on one test set of {rows}"

    @cached_property
    def n_units(self) -> int:
        """The number of groups, or else of rows."""
        return len(self.rows if self.rows.groups is None else pd.unique(self.rows.groups))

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
        return fast or by_repeating_rows(self.scorer)(y, output)

    def cautions(self) -> Iterable[str]:
        return checks.cautions_on_classes(self.target, self.rows.y)

    def notes(self) -> Iterable[str]:
        return checks.notes_on_data(self.scorer, self.target, self.outputs)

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
