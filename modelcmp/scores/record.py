"""The plain contents of a set of scores: what readers and the evaluator build, and files hold."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from modelcmp.columns import KEY_COLUMNS, SOLE_DATASET, UNNAMED_METRIC  # noqa: F401
from modelcmp.design import Design
from modelcmp.errors import Note
from modelcmp.rows import Rows

DETAIL_COLUMNS = ["n_train", "n_test", "fit_time", "predict_time"]
FRAME_COLUMNS = [*KEY_COLUMNS, "value", *DETAIL_COLUMNS]
SCORE_FIELDS = ("values", "training_values", "chance_values")
# The repeat and fold of an entry about all rows: pooled leave-one-out, or the bootstrap's own fit.
ALL_ROWS = -1
# The fingerprint of a metric that its name alone brings back.
BY_NAME = "name"


class FitKey(NamedTuple):
    """One model on one split of one dataset."""

    dataset: str
    model: str
    repeat: int
    fold: int

    def __str__(self) -> str:
        split = "all rows" if self.fold == ALL_ROWS else f"repeat {self.repeat}, fold {self.fold}"
        return f"model {self.model!r} on dataset {self.dataset!r}, split: {split}"


class HalfKey(NamedTuple):
    """One model on one fold inside a half of one dataset."""

    dataset: str
    model: str
    halving: int
    half: int
    fold: int
    n_folds: int

    @property
    def repeat(self) -> int:
        return 2 * self.halving + self.half

    def __str__(self) -> str:
        place = f"halving {self.halving}, half {self.half}, fold {self.fold}"
        return f"model {self.model!r} on dataset {self.dataset!r}, split: {place}"


Key = FitKey | HalfKey


class Fit(NamedTuple):
    """The results of one fit. The three mappings of scores are by metric.

    It is a tuple, with shared defaults, because a run may have a hundred thousand of them.
    """

    key: Key
    values: Mapping[str, float] = {}
    # On the training rows, and on them with the predictions shuffled: the inputs of .632+.
    training_values: Mapping[str, float] = {}
    chance_values: Mapping[str, float] = {}
    n_train: float | None = None
    n_test: float | None = None
    fit_time: float | None = None
    predict_time: float | None = None
    error: str | None = None
    # Kept predictions: the test rows' positions, and the model's output for them by method.
    rows: NDArray[Any] | None = None
    outputs: Mapping[str, NDArray[Any]] = {}
    # What a nested search chose.
    best_params: Mapping[str, Any] = {}
    # For a model of the user's own code, a trace of each output, to check a repeated fit against.
    sample: Mapping[str, Any] = {}

    @property
    def metrics(self) -> set[str]:
        return {*self.values, *self.training_values}

    @property
    def has_failed(self) -> bool:
        """Whether it gave an error and no score at all."""
        return self.error is not None and all(map(math.isnan, self.values.values()))


@dataclass(frozen=True)
class MetricInfo:
    """What is known about a metric."""

    # None: not stated and not implied by the name, so an analysis needs it.
    higher_is_better: bool | None
    fingerprint: str | None = None
    # A user's own metric, to score kept predictions with. Code is never saved.
    metric: Any = field(default=None, compare=False)


@dataclass(frozen=True)
class DatasetInfo:
    """What is known about a dataset: nothing, if the scores were made elsewhere."""

    fingerprint: str | None = None
    # Fingerprints by "repeat/fold".
    splits: Mapping[str, str] = field(default_factory=dict)
    n_rows: int | None = None
    n_features: int | None = None
    regression: bool = False
    stratified: bool = False
    grouped: bool = False
    # Set if a metric describes one class, and the labels do not make plain which.
    positive_class: str | None = None
    # Kept along with predictions.
    rows: Rows | None = None
    # The classes that outputs have columns for, if y lacks some of them.
    classes: NDArray[Any] | None = None
    # The positive class, if the user stated it.
    pos_label: Any = None
    weighted: bool = False
    # For a macro average, each row's task as a number.
    tasks: NDArray[Any] | None = None
    # Whether the rows are tested by a confidence sequence, since the user looks as they come in.
    sequential: bool = False
    # The number of groups, or else of rows.
    n_units: int | None = None
    # What was done about ids, copies and dates.
    notes: tuple[Note, ...] = ()
    # The halvings and folds of the half-sample fits that every model is to have, if any.
    half_shape: tuple[int, int] | None = None
    # Fingerprints of the half samples by "halvingsxfolds". A checkpoint may hold several shapes.
    halves: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Record:
    """Scores, and how they were made.

    `frame` has the `KEY_COLUMNS` (text, but for the integers `repeat` and `fold`), which are
    unique together, and `value` (NaN for a failed run). It may also have the `DETAIL_COLUMNS`.
    Models, datasets and metrics keep the order of their mappings or, where those are empty, the
    order in which they first appear. `notes` are whole sentences, each an assumption that every
    result prints. `models` holds fingerprints, and `seed` is the source of the models' seeds.
    `unreached` names the datasets that an interrupted run had yet to load.
    """

    frame: pd.DataFrame
    design: Design
    metrics: Mapping[str, MetricInfo]
    notes: tuple[str, ...] = ()
    models: Mapping[str, str | None] = field(default_factory=dict)
    datasets: Mapping[str, DatasetInfo] = field(default_factory=dict)
    fits: Mapping[FitKey, Fit] = field(default_factory=dict)
    seed: int | None = None
    half_fits: Mapping[HalfKey, Fit] = field(default_factory=dict)
    unreached: tuple[str, ...] = ()
    # The file that the run appended to, which may hold more. It is not saved.
    checkpoint: Path | None = None

    @property
    def all_fits(self) -> list[Fit]:
        return [*self.fits.values(), *self.half_fits.values()] or fits_of(self.frame)

    @cached_property
    def fits_by_cell(self) -> Mapping[tuple[str, str], list[Fit]]:
        """The fits of each dataset and model, in the order of the splits."""
        cells: dict[tuple[str, str], list[Fit]] = {}
        for key in sorted(self.fits):
            cells.setdefault((key.dataset, key.model), []).append(self.fits[key])
        return cells

    @cached_property
    def progress(self) -> tuple[int, int]:
        """The numbers of fits done and planned, on the datasets that the run reached."""
        done = planned = 0
        for name, info in self.datasets.items():
            if not info.splits:
                continue
            fits, metrics = _split_fits(self, name)
            # A fit is not done while it lacks a metric that another on its dataset has.
            done += sum(len(fit.values) == len(metrics) for fit in fits)
            planned += len(self.models) * len(info.splits)
            if info.half_shape is not None:
                half_done, half_planned = half_progress(self, name, info.half_shape)
                done, planned = done + half_done, planned + half_planned
        return done, planned


def _split_fits(record: Record, dataset: str) -> tuple[list[Fit], set[str]]:
    """The fits on a dataset's splits, and the metrics that any of them has."""
    cells = (record.fits_by_cell.get((dataset, model), ()) for model in record.models)
    fits = [fit for cell in cells for fit in cell if fit.key.fold != ALL_ROWS]
    return fits, {metric for fit in fits for metric in fit.values}


def with_fits(header: Record, fits: Collection[Fit]) -> Record:
    """The record of these fits. Those on half samples stay out of the frame."""
    whole = {fit.key: fit for fit in fits if isinstance(fit.key, FitKey)}
    return replace(
        header,
        frame=frame_of(whole.values()),
        design=overall_design(header.design, header.datasets),
        fits=whole,
        half_fits={fit.key: fit for fit in fits if isinstance(fit.key, HalfKey)},
    )


def planned_splits(record: Record, dataset: str) -> int | None:
    """The number of scores in a finished cell; None for scores that were made elsewhere.

    A score that leave-one-out pools is the exception: it is one row, whose fold is `ALL_ROWS`.
    """
    return len(record.datasets[dataset].splits) or None


def half_sample_scores(
    record: Record, dataset: str, model: str, metric: str
) -> NDArray[np.float64] | str | None:
    """Scores by halving, half and fold; or why there can be none; or None if some are not made."""
    info = record.datasets[dataset]
    if info.half_shape is None:
        return None
    n_halvings, n_folds = info.half_shape
    if _has_too_few_units(info, n_folds):
        units = "groups" if info.grouped else "rows"
        return f"there are only {info.n_units} {units}, and halving them takes {2 * n_folds}"
    fits = half_fits_of(record, dataset, model, info.half_shape)
    scored = [fit for fit in fits if metric in fit.values]
    failed = [fit for fit in fits if fit.has_failed]
    failed += [fit for fit in scored if math.isnan(fit.values[metric])]
    if failed:
        return f"{model!r} failed on half of the data ({str(failed[0].error).rstrip('.')})"
    if len(scored) < n_halvings * 2 * n_folds:
        return None
    return np.array([fit.values[metric] for fit in scored]).reshape(n_halvings, 2, n_folds)


def half_fits_of(record: Record, dataset: str, model: str, shape: tuple[int, int]) -> list[Fit]:
    """Those of a model's half-sample fits that were made, by halving, half and fold."""
    n_halvings, n_folds = shape
    places = product(range(n_halvings), range(2), range(n_folds))
    keys = (HalfKey(dataset, model, *place, n_folds) for place in places)
    return [record.half_fits[key] for key in keys if key in record.half_fits]


def half_progress(record: Record, dataset: str, shape: tuple[int, int]) -> tuple[int, int]:
    """The numbers of half-sample fits done and called for. A model's first failure ends its own."""
    n_halvings, n_folds = shape
    if _has_too_few_units(record.datasets[dataset], n_folds):
        return 0, 0
    _, metrics = _split_fits(record, dataset)
    done = planned = 0
    for model in record.models:
        fits = half_fits_of(record, dataset, model, shape)
        if not any(fit.has_failed for fit in fits):
            done += sum(metrics <= fit.values.keys() for fit in fits)
            planned += n_halvings * 2 * n_folds
    return done, planned


def has_all_halves(record: Record, dataset: str, shape: tuple[int, int]) -> bool:
    done, planned = half_progress(record, dataset, shape)
    return done == planned


def with_half_shapes(record: Record, shapes: Mapping[str, tuple[int, int] | None]) -> Record:
    changed = {name: replace(record.datasets[name], half_shape=at) for name, at in shapes.items()}
    return replace(record, datasets={**record.datasets, **changed})


def _has_too_few_units(info: DatasetInfo, n_folds: int) -> bool:
    return info.n_units is not None and info.n_units < 2 * n_folds


def group_codes(groups: NDArray[Any] | None) -> NDArray[Any] | None:
    """Numbers in place of the labels, which may be people's names, in the labels' order."""
    return None if groups is None else pd.factorize(groups, sort=True)[0]


def shape_label(shape: tuple[int, int]) -> str:
    return f"{shape[0]}x{shape[1]}"


def split_label(repeat: int, fold: int) -> str:
    return f"{repeat}/{fold}"


def overall_design(design: Design, datasets: Mapping[str, DatasetInfo]) -> Design:
    """The design of a whole run, which is stratified or grouped if that of every dataset is."""
    if not (known := [info for info in datasets.values() if info.splits]):
        return design
    return replace(
        design,
        stratified=all(info.stratified for info in known),
        grouped=all(info.grouped for info in known),
    )


def fingerprints_of(record: Record) -> dict[tuple[str, str], str | None]:
    """The fingerprint of each "dataset", "model" and "metric", by that noun and its name."""
    return (
        {("dataset", name): info.fingerprint for name, info in record.datasets.items()}
        | {("model", name): value for name, value in record.models.items()}
        | {("metric", name): info.fingerprint for name, info in record.metrics.items()}
    )


def with_fingerprints(record: Record, given: Mapping[tuple[str, str], str | None]) -> Record:
    found = {**fingerprints_of(record), **given}

    def changed(noun: str, infos: Mapping[str, Any]) -> dict[str, Any]:
        return {name: replace(info, fingerprint=found[noun, name]) for name, info in infos.items()}

    return replace(
        record,
        models={name: found["model", name] for name in record.models},
        metrics=changed("metric", record.metrics),
        datasets=changed("dataset", record.datasets),
    )


def inputs_of(fit: Fit) -> set[tuple[str, str]]:
    """The dataset, model and metrics that a fit has results for; none, if it failed."""
    metrics = {name for name, value in fit.values.items() if not math.isnan(value)}
    metrics.update(fit.training_values)
    if not metrics and fit.rows is None:
        return set()
    return {("dataset", fit.key.dataset), ("model", fit.key.model)} | {
        ("metric", name) for name in metrics
    }


def keeping_metrics(fit: Fit, names: Collection[str]) -> Fit:
    def kept(values: Mapping[str, float]) -> dict[str, float]:
        return {name: value for name, value in values.items() if name in names}

    values = kept(fit.values)
    is_sound = bool(values) and not any(map(math.isnan, values.values()))
    return fit._replace(
        values=values,
        error=None if is_sound else fit.error,
        training_values=kept(fit.training_values),
        chance_values=kept(fit.chance_values),
    )


def without_failures(fit: Fit) -> Fit:
    """What a fit did achieve, though it or some of its metrics failed."""
    values = {name: value for name, value in fit.values.items() if not math.isnan(value)}
    return fit._replace(values=values, error=None)


def frame_of(fits: Iterable[Fit]) -> pd.DataFrame:
    """A row for each score of each fit."""
    rows = [
        (*fit.key, metric, value, fit.n_train, fit.n_test, fit.fit_time, fit.predict_time)
        for fit in fits
        for metric, value in fit.values.items()
    ]
    types = {"repeat": int, "fold": int} | dict.fromkeys(["value", *DETAIL_COLUMNS], float)
    columns = zip(*rows, strict=True) if rows else [()] * len(FRAME_COLUMNS)
    return pd.DataFrame(
        {
            name: np.array(column, dtype=types.get(name, object))
            for name, column in zip(FRAME_COLUMNS, columns, strict=True)
        }
    )


def fits_of(frame: pd.DataFrame) -> list[Fit]:
    """The inverse of `frame_of`, for scores that were made elsewhere."""
    values: dict[FitKey, dict[str, float]] = {}
    full = frame.reindex(columns=FRAME_COLUMNS)
    fits = []
    for dataset, model, repeat, fold, metric, value, *details in full.itertuples(index=False):
        key = FitKey(dataset, model, repeat, fold)
        if key not in values:
            values[key] = {}
            fits.append(Fit(key, values[key], **dict(zip(DETAIL_COLUMNS, details, strict=True))))
        values[key][metric] = value
    return fits


def pooled_outputs(fits: Sequence[Fit]) -> tuple[NDArray[Any], dict[str, NDArray[Any]]]:
    """The rows and the outputs of fits that kept their predictions, end to end."""
    rows = np.concatenate([fit.rows for fit in fits if fit.rows is not None])
    names = [name for name in fits[0].outputs if all(name in fit.outputs for fit in fits)]
    return rows, {name: np.concatenate([fit.outputs[name] for fit in fits]) for name in names}
