"""Several training runs of each model on one test set: as they are given, and as tested."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.analysis.data.base import Data, Profile
from modelcmp.analysis.data.one_test_set import TestSet
from modelcmp.columns import is_run
from modelcmp.errors import InputError, Note, check_choice
from modelcmp.metrics.formula import Array
from modelcmp.wording import listed


@dataclass(frozen=True, eq=False)
class TestSetWithRuns(TestSet):
    """Its `outputs` and `scores` are by run, and its `means` by model."""

    model_of: Mapping[str, str] = field(default_factory=dict)
    # The runs' scores alone, for the tests that take no predictions.
    over_runs: Data | None = None

    setting = "runs and rows"

    @cached_property
    def each_run(self) -> TestSet:
        """The test set with each run as a model."""
        return TestSet(**_shared_fields(self))

    @cached_property
    def positions(self) -> dict[str, Array]:
        """Where each model's runs are among all runs."""
        owners = np.array([self.model_of[run] for run in self.outputs], dtype=object)
        return {model: np.flatnonzero(owners == model) for model in self.models}

    @cached_property
    def run_scores(self) -> dict[str, Array]:
        scores = np.array(list(self.each_run.means.values()))
        return {model: scores[at] for model, at in self.positions.items()}

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(self.model_of.values()))

    @cached_property
    def means(self) -> Mapping[str, float]:
        return {model: float(scores.mean()) for model, scores in self.run_scores.items()}

    @property
    def deviations(self) -> pd.Series:
        return pd.Series({model: pd.Series(own).std() for model, own in self.run_scores.items()})

    @property
    def description(self) -> str:
        counts = sorted({len(at) for at in self.positions.values()})
        runs = f"{counts[0]:,}" if len(counts) == 1 else f"{counts[0]:,} to {counts[-1]:,}"
        return f"{runs} runs of each model on {self._size_and_kind}"

    @property
    def subject(self) -> str:
        return f"{self.metric} over {self.description}"

    @property
    def scope(self) -> str:
        return ""

    def other_forms(self) -> Iterator[Data]:
        if self.is_item_mean:
            scores = self.each_run.row_scores
            averaged = {model: scores[:, at].mean(axis=1) for model, at in self.positions.items()}
            yield _AveragedRuns(**_shared_fields(self, outputs=averaged, scores=None))
        if self.over_runs is not None:
            yield self.over_runs

    def take(self, positions: Array) -> TestSet:
        return replace(super().take(positions), over_runs=None)  # type: ignore[call-arg]

    def profile(self, higher_is_better: bool) -> Profile:
        scores = {model: (own, np.ones(len(own))) for model, own in self.run_scores.items()}
        return Profile(scores, self.metric, higher_is_better, "runs")

    def notes(self) -> Iterator[str]:
        if single := [model for model, at in self.positions.items() if len(at) == 1]:
            yield Note(f"With one run, the variation between runs of {listed(single)} is unknown.")
        yield from self.each_run.notes()


class _AveragedRuns(TestSet):
    def cautions(self) -> Iterator[str]:
        yield (
            "This test averages each model's runs and ignores how they vary, so its p-value is "
            "too small. Leave `test=` out."
        )


class _OneRunEach(TestSet):
    @property
    def scope(self) -> str:
        return "With one run each, this compares these trained models, not their training methods."


def _shared_fields(data: TestSet, **changes: Any) -> dict[str, Any]:
    return {each.name: getattr(data, each.name) for each in fields(TestSet)} | changes


def with_runs(data: TestSet, model_of: Mapping[str, str], over_runs: Data | None = None) -> TestSet:
    """The test set of models, from that of their runs."""
    model_of = {run: model_of[run] for run in data.outputs}
    if len(set(model_of.values())) < len(model_of):
        return TestSetWithRuns(**_shared_fields(data), model_of=model_of, over_runs=over_runs)
    outputs = {model_of[run]: output for run, output in data.outputs.items()}
    scores = {model_of[run]: score for run, score in data.means.items()}
    return _OneRunEach(**_shared_fields(data, outputs=outputs, scores=scores))


def run_name(model: str, label: object) -> str:
    return f"{model} (run {label})"


@dataclass(frozen=True)
class GivenRuns:
    outputs: Any
    # The model of each key of `outputs`; empty if those are the models.
    model_of: Mapping[str, str]
    # If the runs were stacked in one table: each one's rows, in the order of the first one's.
    rows: tuple[Array, ...] = ()

    def for_one_run(self, keyword: str, values: Any) -> Any:
        """A column about the test rows, which may have been repeated for every run."""
        if not self.rows or np.ndim(values) == 0:
            return values
        if len(values) != sum(map(len, self.rows)):
            are_reordered = any((np.diff(at) < 0).any() for at in self.rows)
            if are_reordered and not isinstance(values, pd.Series | pd.DataFrame):
                raise InputError(
                    f"The runs list their rows in different orders, so {keyword} cannot be "
                    "matched to them by position. Sort the predictions by their ids."
                )
            return values
        first, *others = (_take(values, at) for at in self.rows)
        expected = pd.DataFrame(np.asarray(first))
        if not all(expected.equals(pd.DataFrame(np.asarray(other))) for other in others):
            raise InputError(
                f"{keyword} differs between the runs, so they do not list the same test rows in "
                "the same order. Sort them, or index the rows by their ids."
            )
        return first

    def by_run(self, threshold: Any) -> Any:
        if not (self.model_of and isinstance(threshold, Mapping)):
            return threshold
        by_model = {str(model): cut for model, cut in threshold.items()}
        return {run: by_model[model] for run, model in self.model_of.items() if model in by_model}


def split_runs(predictions: Any, runs: Any, y_true: Any) -> GivenRuns:
    """`runs` is True for lists of runs, False for none, or a column; by default, found by name."""
    if runs is False or not isinstance(predictions, Mapping | pd.DataFrame):
        return GivenRuns(predictions, {})
    if runs is True:
        n_rows = next(iter(np.shape(y_true)), 0)
        return listed_runs(dict(predictions.items()), n_rows)
    columns = dict(predictions.items())
    if isinstance(predictions, pd.DataFrame):
        levels = filter(None, predictions.index.names)
        columns |= {name: predictions.index.get_level_values(name) for name in levels}
    if runs is None and (runs := next(filter(is_run, columns), None)) is None:
        return GivenRuns(predictions, {})
    check_choice("runs", runs, [str(name) for name in columns])
    labels = pd.Series(np.asarray(columns[runs]))
    if labels.isna().any():
        raise InputError(f"Column {runs!r} has a missing value. Give every row its run.")
    outputs = {str(model): own for model, own in predictions.items() if model != runs}
    return _stacked_runs(outputs, labels)


def listed_runs(by_model: Any, n_rows: int | None = None) -> GivenRuns:
    """From a list of runs for each model."""
    if not isinstance(by_model, Mapping):
        raise InputError("`runs=True` takes a dict with a list of runs for each model.")
    return named_runs({str(model): _runs_in(own, n_rows) for model, own in by_model.items()})


def _runs_in(given: Any, n_rows: int | None) -> dict[Any, Any]:
    """One model's runs by their labels. A value for each row, as a baseline has, is one run."""
    if isinstance(given, Mapping):
        # Tests over runs pair them by position.
        return {label: given[label] for label in sorted(given, key=str)}
    if not isinstance(given, list | tuple | np.ndarray):
        return {0: given}
    first = next(iter(given), ())
    if n_rows is None:
        is_one_run = isinstance(first, Number | np.bool_)
    else:
        is_one_run = len(given) == n_rows and np.shape(first)[:1] != (n_rows,)
    return {0: given} if is_one_run else dict(enumerate(given))


def _stacked_runs(outputs: Mapping[str, Any], labels: pd.Series) -> GivenRuns:
    rows = dict(labels.groupby(labels, sort=False).indices)
    if len(sizes := {len(at) for at in rows.values()}) > 1:
        raise InputError(
            f"The runs have {listed(sorted(sizes), 4)} rows, but each needs the whole test set. "
            "Supply the missing rows or, if that column is not of training runs, pass `runs=False`."
        )
    if lengths := {len(own) for own in outputs.values()} - {len(labels)}:
        raise InputError(
            f"The column of runs has {len(labels):,} rows, and a model has {lengths.pop():,}."
        )
    index = next((own.index for own in outputs.values() if isinstance(own, pd.Series)), None)
    if index is not None:
        rows = _aligned(rows, _without_runs(index))
    first = next(iter(rows.values()))
    by_model = {}
    for model, own in outputs.items():
        each = {label: _take(own, at, like=first) for label, at in rows.items()}
        # A model with fewer runs has empty cells in the others.
        by_model[model] = {key: run for key, run in each.items() if np.any(pd.notna(run))}
    return named_runs(by_model, tuple(rows.values()))


def _aligned(rows: dict[Any, Array], ids: pd.Index) -> dict[Any, Array]:
    """Each run's rows in the order of the first one's ids, if the runs share their ids."""
    first = ids[next(iter(rows.values()))]
    if ids.is_unique or not all(ids[at].is_unique for at in rows.values()):
        return rows
    places = {label: ids[at].get_indexer(first) for label, at in rows.items()}
    if odd := [label for label, found in places.items() if (found < 0).any()]:
        raise InputError(
            f"Run {odd[0]} has other ids than the first run. All runs must share one test set."
        )
    return {label: at[places[label]] for label, at in rows.items()}


def _without_runs(index: pd.Index) -> pd.Index:
    levels = [name for name in index.names if is_run(name)]
    if len(levels) == index.nlevels:
        return pd.RangeIndex(len(index))
    return index.droplevel(levels)


def _take(values: Any, at: Array, like: Array | None = None) -> Any:
    """These rows, under the index of the rows `like`."""
    if not isinstance(values, pd.Series | pd.DataFrame):
        return np.asarray(values)[at]
    return values.iloc[at].set_axis(_without_runs(values.index)[at if like is None else like])


def named_runs(
    by_model: Mapping[str, Mapping[Any, Any]], rows: tuple[Array, ...] = ()
) -> GivenRuns:
    """From each model's runs by their labels."""
    outputs, model_of = {}, {}
    for model, own in by_model.items():
        if not own:
            raise InputError(f"Model {model!r} has no predictions. Supply them, or leave it out.")
        for label, output in own.items():
            name = run_name(model, label) if len(own) > 1 else model
            outputs[name], model_of[name] = output, model
    return GivenRuns(outputs, model_of, rows)
