"""Which scores an analysis is about: a metric for each dataset, and the mean of each cell."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from modelcmp import direction
from modelcmp.choices import ChoiceError, require_directions
from modelcmp.design import Design
from modelcmp.errors import InputError, Note, check_choice
from modelcmp.files import FilePath
from modelcmp.scores.read import read_scores
from modelcmp.scores.record import (
    ALL_ROWS,
    SOLE_DATASET,
    UNNAMED_METRIC,
    FitKey,
    MetricInfo,
    Record,
    fits_of,
    frame_of,
    planned_splits,
)
from modelcmp.scores.scores import Scores, record_of, unfinished_notes
from modelcmp.splits.designs import as_design
from modelcmp.stats.score_arrays import as_floats
from modelcmp.stats.ties import Floats
from modelcmp.wording import counted, direction_text, listed

ScoresLike: TypeAlias = Scores | pd.DataFrame | FilePath | Mapping[Any, Any]
TIME_COLUMNS = ("fit_time", "predict_time")


@dataclass(frozen=True)
class Selection:
    """The rows of a `Scores` that hold one metric for each dataset."""

    scores: Scores
    # Their contents, in which a time may stand as the metric.
    record: Record
    rows: pd.DataFrame
    metric_of: Mapping[str, str]
    # By metric; None where it is unknown.
    known_directions: Mapping[str, bool | None]
    notes: tuple[str, ...]

    @cached_property
    def directions(self) -> dict[str, bool]:
        """Whether higher is better, by metric. An unknown direction is an error."""
        return require_directions(self.known_directions)

    @property
    def metric_name(self) -> str:
        return listed(self.known_directions, last="or")

    @property
    def direction_sentence(self) -> str:
        if len(self.directions) == 1:
            return direction_text(*self.directions.values()).capitalize() + "."
        clauses = [f"{name}, {direction_text(way)}" for name, way in self.directions.items()]
        return "For " + "; for ".join(clauses) + "."

    @property
    def unfinished(self) -> str:
        """That the run is unfinished, and how to resume it; empty if it is finished."""
        notes = list(unfinished_notes(self.record))
        return f"{notes[-1]} To resume it, repeat its call with `checkpoint=`." if notes else ""

    def gap_error(self, message: str) -> InputError:
        """The error on a missing score, with what may explain it: a stopped run, or the reading."""
        return InputError(" ".join(filter(None, [message, self.unfinished, *self.record.notes])))

    def sign(self, dataset: str) -> int:
        """+1 or -1: the factor that makes higher better on this dataset."""
        return 1 if self.directions[self.metric_of[dataset]] else -1

    def signs(self, datasets: pd.Index) -> NDArray[np.int_]:
        """A column of the factors that make higher better on these datasets."""
        return np.array([[self.sign(dataset)] for dataset in datasets.tolist()])

    def means(self) -> pd.DataFrame:
        """Each cell's mean, datasets by models. A cell that lacks a split is NaN."""
        counts = self._by_cell(None)
        totals = self._by_cell(self.rows["value"].to_numpy())
        return self._table(totals / np.where(counts >= self._needed_counts(), counts, np.nan))

    def deviations(self) -> pd.DataFrame:
        """Each cell's standard deviation, in the same form."""
        means, counts = self.means().to_numpy(), self._by_cell(None)
        residuals = self.rows["value"].to_numpy() - means.ravel()[self._cells]
        norms = np.zeros(means.size)
        np.hypot.at(norms, self._cells, residuals)  # The square of a diverged loss would overflow.
        degrees = np.where(counts > 1, counts - 1, np.nan)
        return self._table(norms.reshape(means.shape) / np.sqrt(degrees))

    def _needed_counts(self) -> NDArray[np.intp] | int:
        """How many scores a complete cell has on each dataset, as a column."""
        if not self.scores.design.is_paired:
            return 1
        datasets = self._cells // len(self.scores.models)
        splits = self.rows[["repeat", "fold"]].assign(dataset=datasets).drop_duplicates()
        present = np.bincount(splits["dataset"], minlength=len(self.metric_of))
        needed = np.maximum(present, [planned_splits(self.record, d) or 1 for d in self.metric_of])
        # A score that was pooled over the splits stands for them all.
        needed[splits["dataset"][splits["fold"] == ALL_ROWS]] = 1
        return needed[:, None]

    @cached_property
    def _axes(self) -> tuple[pd.Index, pd.Index]:
        return pd.Index(list(self.metric_of)), pd.Index(self.scores.models)

    @cached_property
    def _cells(self) -> NDArray[np.intp]:
        """The position of each row's cell in the flattened table."""
        datasets, models = self._axes
        dataset = positions_in(datasets, self.rows["dataset"])
        return dataset * len(models) + positions_in(models, self.rows["model"])

    def _by_cell(self, values: Floats | None) -> NDArray[Any]:
        """The sum of the values in each cell or, without values, the number of rows."""
        n_datasets, n_models = map(len, self._axes)
        return np.bincount(self._cells, values, n_datasets * n_models).reshape(n_datasets, n_models)

    def _table(self, cells: Floats) -> pd.DataFrame:
        return pd.DataFrame(cells, *self._axes)


def positions_in(names: pd.Index, column: pd.Series) -> NDArray[np.intp]:
    """`names.get_indexer(column)`, in a fraction of the time: each name is looked up once."""
    codes, distinct = column.factorize()
    return names.get_indexer(distinct)[codes]


def as_scores(scores: ScoresLike, *, design: Any = None) -> Scores:
    if isinstance(scores, Mapping):
        if design is not None:
            return _from_split_scores(scores, as_design(design))
        scores = pd.DataFrame({name: pd.Series(values) for name, values in scores.items()})
    if isinstance(scores, pd.DataFrame):
        return _read_with(Scores.from_frame, scores, design)
    if isinstance(scores, str) or hasattr(scores, "__fspath__") or hasattr(scores, "read"):
        return _read_with(read_scores, scores, design)
    if not isinstance(scores, Scores):
        raise InputError(
            "Pass Scores, a file of them, a DataFrame with a row per dataset and a column per "
            f"model, or a mapping of each model to its scores; got a {type(scores).__name__}."
        )
    if design is not None:
        raise InputError(
            f"These Scores have their design already ({scores.design}). Leave `design=` out, or "
            "give it when reading them."
        )
    return scores


def _read_with(read: Callable[..., Scores], source: Any, design: Any) -> Scores:
    try:
        return read(source, design=design)
    except ChoiceError as error:  # Its offers are keywords that only the reader takes.
        remedy = f"Read it with modelcmp.{read.__qualname__} first, and pass the result."
        raise ChoiceError(f"{error.question} {remedy}", error.offers) from None


def _from_split_scores(by_model: Mapping[Any, Any], design: Design) -> Scores:
    """Each model's score on each split, in the order that the splitter gives them."""
    columns = {str(name): as_floats(values, str(name)) for name, values in by_model.items()}
    if not columns or any(column.ndim != 1 for column in columns.values()):
        raise InputError("Give each model a flat list with one score for each split.")
    lengths = [len(column) for column in columns.values()]
    stated = design.n_repeats * design.n_folds
    if design.is_paired and set(lengths) != {stated if stated > 1 else lengths[0]}:
        raise InputError(
            f"The models have {listed(lengths)} scores, but each needs one for every split of "
            f"{design}. Give the splitter that made them as `design=`."
        )
    per_repeat = max(lengths) if design.is_kfold and stated == 1 else design.n_folds
    repeat, fold = np.divmod(
        np.concatenate([*map(np.arange, lengths)]), 2 if design.is_twofold else per_repeat
    )
    keys = {"dataset": SOLE_DATASET, "model": np.repeat([*columns], lengths).astype(object)}
    keys |= {"repeat": repeat, "fold": fold, "metric": UNNAMED_METRIC}
    frame = pd.DataFrame(keys | {"value": np.concatenate([*columns.values()])})
    return Scores(Record(frame, design, {UNNAMED_METRIC: MetricInfo(None)}))


def select(
    scores: Scores,
    metric: str | None,
    *,
    dataset: str | None = None,
    higher_is_better: bool | Mapping[str, bool] | None = None,
) -> Selection:
    """The named metric on the datasets that have it; by default, each dataset's first."""
    if pd.api.types.is_list_like(metric):
        raise InputError(f"`metric=` takes one name here; got {metric!r}.")
    record = record_of(scores)
    if metric in TIME_COLUMNS and metric not in record.metrics:
        record = _timed(record, metric)
    elif metric not in (None, UNNAMED_METRIC) and _is_unnamed(record):
        record = record_of(scores := Scores(_named(record, str(metric))))
    metrics = tuple(record.metrics)
    rows, datasets = record.frame, scores.datasets
    if dataset is not None:
        rows, datasets = rows[rows["dataset"] == dataset], (dataset,)
    if metric is not None:
        metric = _metric_named(metric, metrics)
    notes = list(scores.notes)
    if len(metrics) == 1:
        metric_of = dict.fromkeys(datasets, metrics[0])
    else:
        metric_of = _metric_of_each(rows, datasets, [metric] if metric else metrics)
        if left_out := [name for name in datasets if name not in metric_of]:
            lacking = metric or "score"
            notes.append(f"Left out, having no {lacking}: {listed(left_out)}.")
        rows = rows[rows["metric"] == rows["dataset"].map(metric_of)]
    if rows.empty:
        raise InputError(f"There is no {metric or 'score'} on {listed(datasets)}.")
    used = [name for name in metrics if name in metric_of.values()]
    _check_finite(rows)
    known = {name: record.metrics[name].higher_is_better for name in used}
    if isinstance(higher_is_better, Mapping):  # It may also name metrics that are not in use.
        known = {name: info.higher_is_better for name, info in record.metrics.items()}
    settled = direction.settle_directions(known, higher_is_better)
    directions = {name: settled[name] for name in used}
    return Selection(scores, record, rows, metric_of, directions, (*notes,))


def _is_unnamed(record: Record) -> bool:
    """Whether the scores were made elsewhere, under no metric's name."""
    return list(record.metrics) == [UNNAMED_METRIC] and not record.fits


def _named(record: Record, name: str) -> Record:
    """The record with a name for its unnamed scores, which may imply their direction."""
    ways = {record.metrics[UNNAMED_METRIC].higher_is_better, direction.higher_is_better(name)}
    known = ways - {None}
    info = replace(
        record.metrics[UNNAMED_METRIC], higher_is_better=known.pop() if len(known) == 1 else None
    )
    return replace(record, frame=record.frame.assign(metric=name), metrics={name: info})


def _timed(record: Record, column: str) -> Record:
    """The record with the seconds of each fit as its one metric."""
    frame = frame_of(
        fit._replace(values={column: getattr(fit, column)})
        for fit in record.fits.values() or fits_of(record.frame)
        if fit.key.fold != ALL_ROWS
    )
    if frame["value"].isna().all():
        raise InputError(f"These scores hold no {column}. Evaluate again, to record it.")
    return replace(record, frame=frame, metrics={column: MetricInfo(higher_is_better=False)})


def _metric_named(metric: str, metrics: tuple[str, ...]) -> str:
    name = metric if metric in metrics else str(metric).removeprefix("neg_")
    check_choice("metric", name, metrics)
    return name


def _metric_of_each(rows: pd.DataFrame, datasets: Any, wanted: Any) -> dict[str, str]:
    """An empty column is not a metric of a dataset, unless every run on the dataset failed."""
    scored = rows["value"].notna().groupby([rows["dataset"], rows["metric"]]).any()
    scored |= ~scored.groupby(level="dataset").transform("any")
    present = set(scored.index[scored])
    choices = {
        name: [metric for metric in wanted if (name, metric) in present] for name in datasets
    }
    return {name: metrics[0] for name, metrics in choices.items() if metrics}


def _check_finite(rows: pd.DataFrame) -> None:
    infinite = np.abs(rows["value"].to_numpy()) > 1e300  # Beyond this, sums overflow.
    if infinite.any():
        place = FitKey(*rows.iloc[infinite.argmax()][list(FitKey._fields)])
        raise InputError(
            f"The score of {place} is infinite or above the limit of 1e300, so it has no mean. "
            "Rescale or fix it, or make it NaN to count the run as failed."
        )


def bounds_of(name: str, metric: Any = None) -> tuple[float, float]:
    """The range of a metric's formula or, without a metric, of the one that the name suggests."""
    from modelcmp.metrics.catalogue import find_formula
    from modelcmp.metrics.formula import formula_of

    if name in TIME_COLUMNS:
        return 0.0, np.inf
    formula = find_formula(name.lower()) if metric is None else formula_of(metric)
    return (-np.inf, np.inf) if formula is None else formula.bounds


def bounds_holding(scores: Floats, bounds: tuple[float, float]) -> tuple[float, float]:
    """A metric's range, as shares or else as percentages, if it holds all of the scores."""
    for low, high in np.outer([1, 100], bounds).tolist():
        if not ((scores < low) | (scores > high)).any():
            return low, high
    return -np.inf, np.inf


MISSING_CHOICES = ("raise", "drop-datasets", "drop-models", "worst", "keep")
_ANY_REMEDY = (
    'Choose `missing="drop-datasets"`, `missing="drop-models"`, `missing="worst"` (a failed '
    'run ranks last) or `missing="keep"` (each pair on the datasets that both have).'
)
_DROP = (
    "This statistic needs every model's score on the same datasets: choose "
    '`missing="drop-datasets"` or `missing="drop-models"`. Only the win rate can rank a failed '
    "run last, or keep a gap."
)


def dataset_means(
    selection: Selection, missing: str, *, allows_gaps: bool = True, **needed: str | None
) -> tuple[Selection, pd.DataFrame]:
    """The selection less what `missing` leaves out, and its means, datasets by models.

    `needed` names models that must remain, by their keyword.
    """
    check_choice("missing", missing, MISSING_CHOICES)
    table, notes = settle_missing(selection, missing, allows_gaps=allows_gaps)
    n_datasets, n_models = table.shape
    if notes and min(table.shape) < 2:
        raise InputError(
            f"At least 2 datasets and 2 models are needed; got {n_datasets} and {n_models}. "
            f"{notes[0]} Choose another `missing=`."
        )
    if n_datasets < 2:
        raise InputError(
            f"At least 2 datasets are needed; got {n_datasets}. A fold is not a dataset: on one "
            "dataset, use compare_scores."
        )
    for keyword, model in needed.items():
        if model is not None and model not in table.columns:
            check_choice(keyword, model, selection.scores.models)
            raise InputError(
                f"The {keyword} {model!r} has missing scores, so it was left out. "
                "Choose another `missing=`."
            )
    used = {selection.metric_of[dataset] for dataset in table.index.tolist()}
    directions = {name: way for name, way in selection.known_directions.items() if name in used}
    return replace(selection, known_directions=directions, notes=(*selection.notes, *notes)), table


def settle_missing(
    selection: Selection, missing: str, *, allows_gaps: bool = True
) -> tuple[pd.DataFrame, list[str]]:
    """The table to rank and the notes to print. Gaps remain under "worst" and "keep"."""
    table = selection.means()
    gaps = np.isnan(table.to_numpy())
    if not gaps.any():
        return table, []
    if missing == "drop-models":
        lacking = gaps.any(axis=0)
        return table.loc[:, ~lacking], [_left_out(table.columns[lacking], "model")]
    if missing == "drop-datasets":
        lacking = gaps.any(axis=1)
        return table[~lacking], [_left_out(table.index[lacking], "dataset")]
    if missing == "raise" or not allows_gaps:
        remedy = _ANY_REMEDY if allows_gaps else _DROP
        raise selection.gap_error(f"{_places(table, gaps)} {remedy}")
    lacking = (~gaps).sum(axis=1) < (1 if missing == "worst" else 2)
    notes = [_left_out(table.index[lacking], "dataset")] if lacking.any() else []
    cells = counted(int(gaps[~lacking].sum()), "missing score")
    if missing == "worst":
        return table[~lacking], [*notes, Note(f"Ranked last, as failed runs: {cells}.")]
    if (absent := gaps[~lacking].all(axis=0)).any():
        raise InputError(
            f"{listed(table.columns[absent])} share no dataset with another model. Leave them out."
        )
    kept = Note(f"With {cells}, each pair is tested on the datasets that both have.")
    return table[~lacking], [*notes, kept]


def _left_out(names: pd.Index, noun: str) -> str:
    return Note(f"Left out for missing scores: {counted(len(names), noun)} ({listed(names)}).")


def _places(table: pd.DataFrame, gaps: np.ndarray) -> str:
    cells = [
        f"model {table.columns[column]!r} on dataset {table.index[row]!r}"
        for row, column in np.argwhere(gaps)[:3]
    ]
    more = int(gaps.sum()) - len(cells)
    return (
        f"Missing score (NaN, absent or with a failed fold): {'; '.join(cells)}"
        f"{f'; and {more:,} more' if more else ''}."
    )
