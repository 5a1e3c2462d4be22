"""The lines of a saved file, which docs/saved-format.md describes, and what they add up to.

A file is a header and then a line per fit. A run that appends may add further headers.
Version 2 only adds keys to version 1, and both are migrated to version 3 as they are read.
"""

import dataclasses
import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from operator import index
from sys import intern
from typing import Any, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from modelcmp.design import Design, DesignKind
from modelcmp.errors import InputError, Note
from modelcmp.rows import Rows
from modelcmp.scores.editing import changed_settings, joined_datasets, joined_fits
from modelcmp.scores.record import (
    DETAIL_COLUMNS,
    SCORE_FIELDS,
    DatasetInfo,
    Fit,
    FitKey,
    HalfKey,
    Key,
    MetricInfo,
    Record,
    fingerprints_of,
    group_codes,
    half_fits_of,
    has_all_halves,
    inputs_of,
    keeping_metrics,
    shape_label,
    split_label,
    with_fits,
    with_half_shapes,
)

FORMAT = "modelcmp-scores"
VERSION = 3
_ROW_ARRAYS = ("y", "groups", "weights")
_PLAIN_FIELDS = ("best_params", "sample")
# Keys of a dataset that older files have, and that are not used.
_UNUSED_KEYS = ("confirms", "dated", "rarest_class")
_VERSION_2_HALF_SHAPE = (20, 5)


def record_lines(record: Record) -> Iterator[bytes]:
    yield header_line(record)
    yield from map(fit_line, record.all_fits)


def header_line(record: Record) -> bytes:
    return _line(
        {
            "format": FORMAT,
            "version": VERSION,
            "design": dataclasses.asdict(record.design),
            "seed": record.seed,
            "notes": record.notes,
            "metrics": {
                name: {"higher_is_better": info.higher_is_better, "fingerprint": info.fingerprint}
                for name, info in record.metrics.items()
            },
            "models": {name: {"fingerprint": value} for name, value in record.models.items()},
            "datasets": {name: _dataset_entry(info) for name, info in record.datasets.items()},
            "unreached": record.unreached,
        }
    )


def _dataset_entry(info: DatasetInfo) -> dict[str, Any]:
    entry = dict(vars(info))
    rows = entry.pop("rows")
    entry |= {name: getattr(rows, name, None) for name in (*_ROW_ARRAYS, "ordered")}
    notes = [[note.statement, note.advice] for note in info.notes]
    return entry | {"groups": group_codes(entry["groups"]), "notes": notes}


def fit_line(fit: Fit) -> bytes:
    entry: dict[str, Any] = fit.key._asdict()
    for name in SCORE_FIELDS:
        if scores := getattr(fit, name):
            entry[name] = {metric: _number(value) for metric, value in scores.items()}
    for name in DETAIL_COLUMNS:
        if (size := getattr(fit, name)) is not None and math.isfinite(size):
            entry[name] = size
    entry |= {name: value for name in _PLAIN_FIELDS if (value := getattr(fit, name))}
    if fit.error is not None:
        entry["error"] = fit.error
    if fit.rows is not None:
        entry |= {"rows": fit.rows.tolist(), "outputs": fit.outputs}
    return _line(entry)


def parse_lines(lines: Iterable[bytes], source: str) -> tuple[Record | None, int]:
    """The record that the lines hold, and their length in bytes without a torn last line."""
    journal, length = Journal(), 0
    # Files come cut at line feeds only; with other line ends, all would pass for one torn line.
    pieces = (piece for line in lines for piece in line.splitlines(keepends=True))
    for number, line in enumerate(pieces, start=1):
        try:
            if line.strip():
                journal.add(json.loads(line), source, number)
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            if isinstance(error, ValueError) and not line.endswith((b"\n", b"\r")):
                break
            raise InputError(
                f"Line {number} of {source} is damaged ({type(error).__name__}: {error}). "
                "Restore the file or, if the line is a fit, delete it and run that fit again."
            ) from error
        length += len(line)
    return journal.record(), length


def _line(entry: Mapping[str, Any]) -> bytes:
    return json.dumps(entry, allow_nan=False, default=_plain).encode() + b"\n"


def _number(value: float) -> float | str:
    """Strict JSON has no NaN and no infinity, so those are written as text."""
    return value if math.isfinite(value) else str(value)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray):
        return str(value)
    as_text = value.dtype.kind in "SMm" or (
        value.dtype.kind == "f" and not np.isfinite(value).all()
    )
    return {"dtype": value.dtype.str, "data": (value.astype(str) if as_text else value).tolist()}


def _parse_array(entry: Mapping[str, Any] | None) -> NDArray[Any] | None:
    return None if entry is None else np.array(entry["data"], dtype=entry["dtype"])


def _parse_header(entry: Mapping[str, Any], source: str) -> Record:
    if entry.get("format") != FORMAT:
        raise InputError(f"{source} does not start with the header that `Scores.save` writes.")
    if entry["version"] not in range(1, VERSION + 1):
        raise InputError(
            f"{source} has format version {entry['version']!r}, and this release reads versions "
            f"up to {VERSION}. Upgrade modelcmp."
        )
    design = Design(**entry["design"] | {"looks": tuple(entry["design"]["looks"])})
    if design.kind not in get_args(DesignKind):
        raise KeyError(design.kind)
    if any(
        info["higher_is_better"] not in (True, False, None) for info in entry["metrics"].values()
    ):
        raise TypeError("higher_is_better must be true, false or null")
    datasets, version = entry["datasets"], entry["version"]
    return Record(
        frame=pd.DataFrame(),
        design=design,
        metrics={name: MetricInfo(**info) for name, info in entry["metrics"].items()},
        notes=tuple(entry["notes"]),
        models={name: info["fingerprint"] for name, info in entry["models"].items()},
        datasets={name: _parse_dataset(info, version) for name, info in datasets.items()},
        seed=entry["seed"],
        unreached=tuple(map(str, entry.get("unreached", ()))),
    )


def _parse_dataset(entry: dict[str, Any], version: int) -> DatasetInfo:
    if version < 3:  # its `half_shape` is inferred once the fits are read
        digest = entry.get("halves")
        entry["halves"] = {shape_label(_VERSION_2_HALF_SHAPE): digest} if digest else {}
        entry["half_shape"] = None
    y, groups, weights = (_parse_array(entry.pop(name, None)) for name in _ROW_ARRAYS)
    ordered = bool(entry.pop("ordered", False))
    parsed: dict[str, Any] = {
        "rows": None if y is None else Rows(y, groups, weights, ordered),
        "classes": _parse_array(entry["classes"]),
        "tasks": _parse_array(entry.get("tasks")),
        "halves": dict(entry["halves"]),
        "notes": tuple(Note(*parts) for parts in entry.get("notes", ())),
    }
    if entry["half_shape"] is not None:
        n_halvings, n_folds = map(index, entry["half_shape"])
        if not (1 <= n_halvings <= 100 and 2 <= n_folds <= 100):
            raise TypeError("half_shape is out of range")
        parsed["half_shape"] = (n_halvings, n_folds)
    return DatasetInfo(**{k: v for k, v in entry.items() if k not in _UNUSED_KEYS} | parsed)


def _parse_scores(entry: Mapping[str, Any]) -> dict[str, float]:
    return {intern(metric): float(value) for metric, value in entry.items()}


_FIT_PARSERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(SCORE_FIELDS, _parse_scores),
    **dict.fromkeys(DETAIL_COLUMNS, float),
    **dict.fromkeys(_PLAIN_FIELDS, dict),
    "rows": lambda rows: np.array(rows, dtype=np.intp),
    "outputs": lambda outputs: {name: _parse_array(data) for name, data in outputs.items()},
}


def _parse_fit(entry: Mapping[str, Any]) -> Fit:
    # Interned, so that the many fits of a model share one copy of its name.
    dataset, model, fold = intern(entry["dataset"]), intern(entry["model"]), index(entry["fold"])
    key: Key
    if "halving" in entry:
        n_folds = index(entry.get("n_folds", _VERSION_2_HALF_SHAPE[1]))
        key = HalfKey(dataset, model, index(entry["halving"]), index(entry["half"]), fold, n_folds)
    else:
        key = FitKey(dataset, model, index(entry["repeat"]), fold)
    fields = {name: parse(entry[name]) for name, parse in _FIT_PARSERS.items() if name in entry}
    return Fit(key, error=entry.get("error"), **fields)


def _old_half_shape(record: Record, dataset: str) -> tuple[int, int] | None:
    """The half-sample fits that a run of version 2 planned for all models, as its fits tell.

    `evaluate` made them for every model, in turns. `compare`, which keeps predictions, made them
    only for some. So a run was cut off if a model has a part of them, or `evaluate` made none.
    """
    info, shape = record.datasets[dataset], _VERSION_2_HALF_SHAPE
    if not info.halves:
        return None
    cells = [half_fits_of(record, dataset, model, shape) for model in record.models]
    is_cut_off = any(
        0 < len(fits) < 2 * math.prod(shape) and not any(fit.has_failed for fit in fits)
        for fits in cells
    ) or (not any(cells) and info.rows is None)
    return shape if is_cut_off or has_all_halves(record, dataset, shape) else None


class Journal:
    """Headers and fits, taken in the order of the file. A header costs only what it names."""

    def __init__(self) -> None:
        self._latest: Record | None = None
        self._fingerprints: dict[tuple[str, str], str | None] = {}
        self._datasets: dict[str, DatasetInfo] = {}
        self._metrics: dict[str, MetricInfo] = {}
        self._models: dict[str, str | None] = {}
        self._fits: dict[str, dict[Key, Fit]] = {}
        # For each dataset that a run set out to do, a split of its last repetition.
        self._awaited: dict[str, str] = {}
        # The version of the last header that named each dataset.
        self._versions: dict[str, int] = {}

    def add(self, entry: Mapping[str, Any], source: str, line_number: int) -> None:
        if self._latest is not None and "format" not in entry:
            self._add_fit(_parse_fit(entry))
            return
        header = _parse_header(entry, source)
        if conflict := next(self._conflicts(header), None):
            raise InputError(
                f"Line {line_number} of {source} starts another run: {conflict}. Files cannot be "
                "joined end to end. Cut the file there, read each part, and join them with "
                "`Scores.merge`."
            )
        self._add_header(header)
        self._versions |= dict.fromkeys(header.datasets, entry["version"])

    def record(self) -> Record | None:
        if self._latest is None:
            return None
        unreached = tuple(
            name
            for name, label in self._awaited.items()
            if name not in self._datasets or label not in self._datasets[name].splits
        )
        header = replace(
            self._latest, metrics=self._metrics, models=self._models, unreached=unreached
        )
        record = with_fits(header, self._fits_on(self._fits))
        old = [name for name, version in self._versions.items() if version < 3]
        return with_half_shapes(record, {name: _old_half_shape(record, name) for name in old})

    def _add_fit(self, fit: Fit) -> None:
        key = fit.key
        if not (key.model in self._models and fit.values.keys() <= self._metrics.keys()):
            raise KeyError("no header names its model and metrics")
        fits = self._fits[key.dataset]
        fits[key] = joined_fits(fits[key], fit) if key in fits else fit

    def _add_header(self, later: Record) -> None:
        for item, fingerprint in self._new_or_unproven(later).items():
            # A run writes a header for each few datasets, and must not drop its own earlier fits.
            is_same_run = fingerprint == self._fingerprints[item]
            self._drop(*item, later.datasets if is_same_run else self._fits)
        self._awaited |= dict.fromkeys(later.unreached, split_label(later.design.n_repeats - 1, 0))
        for name, info in later.datasets.items():
            self._datasets[name] = joined_datasets(self._datasets.get(name, info), info)
            self._fits.setdefault(name, {})
        self._metrics |= later.metrics
        self._models |= later.models
        self._fingerprints |= fingerprints_of(later)
        n_repeats = max((self._latest or later).design.n_repeats, later.design.n_repeats)
        design = replace(later.design, n_repeats=n_repeats)
        self._latest = replace(later, design=design, datasets=self._datasets)

    def _new_or_unproven(self, later: Record) -> dict[tuple[str, str], str | None]:
        """What is computed anew, so that old and new results must not mix."""
        return {
            item: now
            for item, now in fingerprints_of(later).items()
            if item in self._fingerprints and (now is None or now != self._fingerprints[item])
        }

    def _conflicts(self, later: Record) -> Iterator[str]:
        """What no run appends, because it refuses the checkpoint instead."""
        if self._latest is None:
            return
        if later.seed is None or self._latest.seed is None:
            yield "some of the scores were made elsewhere"
        changed = self._new_or_unproven(later)
        for (noun, name), now in changed.items():
            proven = None not in (now, self._fingerprints[noun, name])
            if proven and any((noun, name) in inputs_of(fit) for fit in self._fits_on(self._fits)):
                yield f"the {noun} {name!r} differs"
        known = [name for name in later.datasets if name in self._datasets]
        unchanged = [name for name in known if ("dataset", name) not in changed]
        yield from changed_settings(self._latest, later, unchanged)

    def _fits_on(self, datasets: Iterable[str]) -> list[Fit]:
        return [fit for name in datasets for fit in self._fits.get(name, {}).values()]

    def _drop(self, noun: str, name: str, datasets: Iterable[str]) -> None:
        if noun == "dataset":
            self._fits[name], self._datasets[name] = {}, DatasetInfo()
            return
        for fit in self._fits_on(datasets):
            if noun == "metric":
                self._fits[fit.key.dataset][fit.key] = keeping_metrics(fit, fit.metrics - {name})
            elif fit.key.model == name:
                del self._fits[fit.key.dataset][fit.key]
