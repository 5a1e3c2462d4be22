"""Models' outputs for the same test rows, with the metric that scores them."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.analysis.data.base import Data, Profile
from modelcmp.design import Design
from modelcmp.errors import InputError, about_model
from modelcmp.metrics.catalogue import FORMULAS, find_formula
from modelcmp.metrics.formula import Array, Formula, formula_of, is_mean_over_rows, ratio
from modelcmp.metrics.items import ItemFormula, ItemMean
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.scorers import ScorerFormula, is_standard
from modelcmp.metrics.scoring import row_scores, score_outputs
from modelcmp.metrics.target import Target, is_fractional, is_indicator
from modelcmp.rows import Rows
from modelcmp.scores.record import SOLE_DATASET, MetricInfo
from modelcmp.stats.one_test_set.resampling import by_repeating_rows, by_weighting_rows
from modelcmp.stats.one_test_set.serial import time_blocks
from modelcmp.wording import counted, listed

FITTED_MODELS = "The verdict is about these fitted models, not the algorithms that trained them."


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """Checked predictions or scores per item, from which a `TestSet` is made for each metric."""

    metrics: Mapping[str, tuple[Metric, MetricInfo]]
    target: Target
    y: Array
    # By model, and then by the response that a metric needs.
    outputs: Mapping[str, Mapping[str, Array]]
    index: pd.Index | None
    notes: Sequence[str]
    # A value for each row, by keyword: groups, sample_weight, macro and the `subgroup_columns`.
    about: Mapping[str, Any] = field(default_factory=dict)
    # If the keys of `outputs` are training runs, the model of each.
    model_of: Mapping[str, str] = field(default_factory=dict)

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(self.model_of.values() or self.outputs))


@dataclass(frozen=True, eq=False)
class TestSet(Data):
    """One test set, or the test sets of several splits end to end."""

    metric: str
    design: Design
    scorer: Metric
    target: Target
    rows: Rows
    outputs: Mapping[str, Array]
    # The models' scores, if they are known already.
    scores: Mapping[str, float] | None = None
    # How the models were trained, if this is the test set of a split that modelcmp made.
    training: str = ""
    dataset: str = SOLE_DATASET
    # If this is one of several subgroups, how many are corrected as one family.
    n_subgroups: int = 1
    # In a subgroup, the skewness of each pair's differences over the whole test set.
    overall_skewness: Array | float = 0.0
    # Each row's task, if the metric is averaged over fixed tasks. `rows.weights` makes them equal.
    tasks: Array | None = None
    # Whether the user may test again as rows are added, and stop on the result.
    is_sequential: bool = False
    # Whether the rows turned out to be a time series, and the user named a test that ignores this.
    ignores_order: bool = False

    __test__ = False  # Despite its name, not for pytest to collect.

    @property
    def models(self) -> list[str]:
        return list(self.outputs)

    @cached_property
    def means(self) -> Mapping[str, float]:
        if self.scores is None and self.is_item_mean and self.n_units:
            means = np.average(self.row_scores, axis=0, weights=self.rows.weights)
            return dict(zip(self.outputs, means.tolist(), strict=True))
        return self.scores or {name: self._score(name) for name in self.outputs}

    @cached_property
    def setting(self) -> str:
        if self.design.is_leave_one_out:
            return "left-out rows"
        if self.is_sequential:
            return "sequence"
        if self.rows.ordered:
            return "series"
        if self.tasks is not None:
            return "tasks"
        if self.rows.groups is None:
            return "rows"
        if self.n_units < 2:
            raise InputError("`groups=` puts every row in one group, and a test needs at least 2.")
        return "groups"

    @property
    def description(self) -> str:
        return self.training or self._size_and_kind

    @property
    def scope(self) -> str:
        return FITTED_MODELS if self.training else ""

    @property
    def _size_and_kind(self) -> str:
        size = f"one test set of {counted(len(self.rows), self.unit)}"
        if self.tasks is not None:
            n_tasks = len(np.unique(self.tasks[self.weights > 0]))
            size += f" from {counted(n_tasks, 'task')} of equal weight"
        if self.rows.ordered:
            dates = "" if self.rows.groups is None else f" over {counted(self.n_units, 'date')}"
            return f"{size} in time order{dates}"
        return size if self.rows.groups is None else f"{size} in groups"

    @cached_property
    def bounds(self) -> tuple[float, float]:
        if self.is_item_mean:
            are_shares = self.row_scores.min() >= 0 and self.row_scores.max() <= 1
            return (0.0, 1.0) if are_shares else super().bounds
        return super().bounds if self.formula is None else self.formula.bounds

    @property
    def subject(self) -> str:
        return f"{self.metric} on {self._size_and_kind}"

    @property
    def unit(self) -> str:
        return "item" if isinstance(self.formula, ItemFormula) else "row"

    @property
    def sampling_unit(self) -> str:
        if self.rows.groups is None:
            return self.unit
        return "date" if self.rows.ordered else "group"

    @property
    def formula(self) -> Formula | None:
        return formula_of(self.scorer)

    @cached_property
    def weights(self) -> Array:
        """Each row's weight, scaled so that those above 0 average 1."""
        if self.rows.weights is None:
            return np.ones(len(self.rows))
        scaled = self.rows.weights / (self.rows.weights.max() or 1)
        return scaled * np.count_nonzero(scaled) / (scaled.sum() or 1)

    @cached_property
    def units(self) -> Array:
        """Each row's group or date as a number from 0, or else its own position."""
        if self.rows.groups is None:
            return np.arange(len(self.rows))
        return pd.factorize(self.rows.groups, sort=True)[0]

    @cached_property
    def classes(self) -> Array:
        """The position of each row's class."""
        return self.target.encode(self.rows.y)

    @cached_property
    def n_units(self) -> int:
        """The number of groups, or else of rows."""
        return len(self._unit_sizes)

    @cached_property
    def effective_units(self) -> float:
        """The effective number of groups or rows, given their unequal sizes or weights."""
        shares = self._unit_sizes / self._unit_sizes.sum()
        return float(1 / (shares @ shares))

    @cached_property
    def _unit_sizes(self) -> Array:
        sizes = np.bincount(self.units, self.weights)
        return sizes[sizes > 0]

    @property
    def is_standard(self) -> bool:
        """Whether the metric is one of scikit-learn's, and does not grow with the rows."""
        if not isinstance(formula := self.formula, ScorerFormula):
            return False
        return is_standard(formula.function) and formula.keywords.get("normalize", True)

    @cached_property
    def has_labels(self) -> bool:
        """Whether each output is a class, or right or wrong, as opposed to a score or an amount."""
        if self.is_right_or_wrong:
            return True
        if not self.target.labels or self.scorer.response != "predict":
            return False
        return not any(each.ndim > 1 or is_fractional(each) for each in self.outputs.values())

    @property
    def is_mean(self) -> bool:
        return is_mean_over_rows(self.scorer)

    @property
    def is_item_mean(self) -> bool:
        return isinstance(self.formula, ItemMean)

    @cached_property
    def is_right_or_wrong(self) -> bool:
        if self.is_item_mean:
            return is_indicator(self.row_scores)
        return self.computes("accuracy", "error")

    @cached_property
    def row_scores(self) -> Array:
        """A column for each model, if the metric is a mean over rows."""
        outputs = self.outputs.values()
        return np.transpose([row_scores(self.scorer, self.target, self.rows.y, o) for o in outputs])

    @cached_property
    def series(self) -> Array:
        """`row_scores` with a row per date. A date counts by its number of rows."""
        if self.rows.groups is None:
            return self.row_scores
        means = self.row_scores.mean(axis=0)
        sums = [np.bincount(self.units, column) for column in (self.row_scores - means).T]
        return means + np.transpose(sums) * self.n_units / len(self.rows)

    def time_blocks(self, df: int | None = None) -> Array:
        """Each row's number among `df` + 1 consecutive blocks of whole dates."""
        return time_blocks(self.units.max() + 1, df)[self.units]

    def computes(self, *names: str) -> bool:
        """Whether the metric computes one of these, whatever it is called."""
        return self.formula in [find_formula(name) for name in names]

    def resampled(self, y: Array, output: Array) -> Callable[[Array], Array]:
        """The metric as a function of the rows' weights, a column per resample."""
        fast = self.formula and self.formula.weighted(self.target, y, output)
        slow = by_repeating_rows if self.rows.weights is None else by_weighting_rows
        return fast or slow(self.scorer)(y, output)

    def take(self, positions: Array) -> "TestSet":
        outputs = {name: output[positions] for name, output in self.outputs.items()}
        rows, tasks = self.rows.take(positions), None
        if self.tasks is not None:
            tasks = self.tasks[positions]
            rows = with_equal_tasks(rows, tasks)
        return replace(
            self, rows=rows, outputs=outputs, scores=None, tasks=tasks, ignores_order=False
        )

    def profile(self, higher_is_better: bool) -> Profile:
        if not self.is_mean:
            return super().profile(higher_is_better)
        columns = zip(self.models, self.row_scores.T, strict=True)
        scores = {name: (column, self.weights) for name, column in columns}
        return Profile(scores, self.metric, higher_is_better, f"{self.unit}s")

    @property
    def _has_found_order(self) -> bool:
        """Whether the one test set of a split that modelcmp made turned out to be a time series."""
        return bool(self.training) and self.rows.ordered and self.design.has_one_split

    def other_forms(self) -> Iterator[Data]:
        if self._has_found_order:
            rows = replace(self.rows, ordered=False, groups=None)
            yield replace(self, rows=rows, ignores_order=True)

    def cautions(self) -> Iterator[str]:
        if self.ignores_order:
            yield (
                "The rows have dates or are autocorrelated, but this test ignores their order, so "
                "its p-value may be too small. Leave `test=` out."
            )

    def notes(self) -> Iterator[str]:
        if self._has_found_order:
            yield "The test rows have dates or are autocorrelated, so the test is over time."
        yield from self._notes_on_outputs()
        if not self.design.is_leave_one_out:
            yield from note_on_largest_class(
                self.scorer, self.target, self.rows, self.means.values()
            )
        if self.tasks is None and self.effective_units < self.n_units / 2:
            cause = "weights" if self.rows.groups is None else f"{self.sampling_unit}s"
            units = counted(self.n_units, self.sampling_unit)
            size = f"{self.effective_units:,.{int(self.effective_units < 10)}f}"
            yield f"The {cause} are very unequal: the effective sample size is {size} of {units}."

    def _notes_on_outputs(self) -> Iterator[str]:
        """The class taken as positive, and outputs that look like a mistake."""
        target, takes_scores = self.target, self.scorer.response != "predict"
        if len(target.labels) == 2 and (target.labels, target.positive) != ([0, 1], 1):
            if takes_scores:
                scored = target.labels[target.scored]
                yield f"Scores and probabilities are read as those of class {scored!r}."
            if self.formula and self.formula.uses_positive_class:
                yield f"The positive class is {target.labels[target.positive]!r}."
        for name, output in self.outputs.items():
            if takes_scores and is_indicator(output):
                yield f"{name} gives only 0 and 1. Labels understate a model's {self.metric}."
            may_be_labels = not takes_scores and self.formula and target.labels and output.ndim == 1
            if may_be_labels and not is_fractional(output):
                unknown = sorted(map(repr, {*pd.unique(output).tolist()} - {*target.labels}))
                if unknown:
                    yield f"{name} predicts {listed(unknown, 3)}, which y_true lacks."

    def count_differing(self, first: Array, second: Array) -> tuple[Array, Array]:
        """For pairs of models by position: how many rows, and units, have different outputs."""
        n_rows, n_units = np.full(len(first), len(self.rows)), np.full(len(first), self.n_units)
        outputs = list(self.row_scores.T if self.is_mean else self.outputs.values())
        if len({output.shape for output in outputs}) > 1:
            return n_rows, n_units
        order = np.argsort(self.units, kind="stable")
        starts = np.flatnonzero(np.diff(self.units[order], prepend=-1))
        values = np.array([output[order] for output in outputs])
        for model in np.unique(first):
            pairs = np.flatnonzero(first == model)
            differs = values[second[pairs]] != values[model]
            if differs.ndim > 2:
                differs = differs.any(axis=2)
            n_rows[pairs] = n_units[pairs] = differs.sum(axis=1)
            if self.rows.groups is not None:
                n_units[pairs] = np.logical_or.reduceat(differs, starts, axis=1).sum(axis=1)
        return n_rows, n_units

    def _score(self, model: str) -> float:
        outputs = {self.scorer.response: self.outputs[model]}
        with about_model(model):
            return score_outputs([self.scorer], self.target, self.rows, outputs)[0]


def with_equal_tasks(rows: Rows, tasks: Array) -> Rows:
    """The rows, weighted so that every task, a number from 0, has the same total."""
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    weights = weights / (weights.max() or 1)
    return replace(rows, weights=ratio(weights, np.bincount(tasks, weights)[tasks]))


def note_on_largest_class(
    metric: Metric, target: Target, rows: Rows, scores: Collection[float]
) -> Iterator[str]:
    """Accuracies, or error rates, that a constant guess would match."""
    formula = formula_of(metric)
    if target.labels and formula and formula in (FORMULAS["accuracy"], FORMULAS["error"]):
        best = max(scores) if formula.higher_is_better else 1 - min(scores)
        sizes = np.bincount(target.encode(rows.y), rows.weights)
        share = sizes.max() / sizes.sum()
        # Folds of unequal size move a constant guess's mean accuracy slightly.
        if best <= share + 0.5 / len(rows):
            yield (
                f"The best accuracy is no better than always predicting the largest class, "
                f"{target.labels[sizes.argmax()]!r} ({share:.3f}). Try "
                '`scoring="balanced_accuracy"`.'
            )
