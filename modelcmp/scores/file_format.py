"""The lines of a saved file, version 1. docs/saved-format.md describes them for readers.

A file is a header and then a line per fit. A run that appends may add further headers.
"""

import dataclasses
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from operator import index
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from modelcmp.design import Design, DesignKind
from modelcmp.errors import InputError
from modelcmp.rows import Rows
from modelcmp.scores.record import (
    DETAIL_COLUMNS,
    DatasetInfo,
    Fit,
    FitKey,
    MetricInfo,
    Record,
    fingerprints_of,
    fits_of,
    frame_of,
    keeping_metrics,
    overall_design,
    without_failures,
)

FORMAT = "modelcmp-scores"
VERSION = 1
_SCORE_FIELDS = ("values", "training_values", "chance_values")


def record_lines(record: Record) -> Iterator[bytes]:
    yield header_line(record)
    yield from map(fit_line, record.fits.values() or fits_of(record.frame))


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
        }
    )


def _dataset_entry(info: DatasetInfo) -> dict[str, Any]:
    entry = dict(vars(info))
    rows = entry.pop("rows")
    return entry | {"y": rows and rows.y, "groups": rows and rows.groups}


def fit_line(fit: Fit) -> bytes:
    entry: dict[str, Any] = fit.key._asdict()
    for name in _SCORE_FIELDS:
        if scores := getattr(fit, name):
            entry[name] = {metric: _number(value) for metric, value in scores.items()}
    for name in DETAIL_COLUMNS:
        if (size := getattr(fit, name)) is not None and math.isfinite(size):
            entry[name] = size
    if fit.error is not None:
        entry["error"] = fit.error
    if fit.rows is not None:
        entry |= {"rows": fit.rows.tolist(), "outputs": fit.outputs}
    return _line(entry)


def parse_lines(lines: Iterable[bytes], source: str) -> tuple[Record | None, int]:
    """The record that the lines hold, and their length in bytes without a torn last line."""
    header: Record | None = None
    fits: dict[FitKey, Fit] = {}
    length = 0
    # Files come cut at line feeds only; with other line ends, all would pass for one torn line.
    pieces = (piece for line in lines for piece in line.splitlines(keepends=True))
    for number, line in enumerate(pieces, start=1):
        try:
            entry = json.loads(line) if line.strip() else None
            if entry is not None and (header is None or "format" in entry):
                header = _amend(header, _parse_header(entry, source), fits)
            elif header is not None and entry is not None:
                _add(fits, _parse_fit(entry, header))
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
    if header is None:
        return None, length
    return replace(header, frame=frame_of(fits.values()), fits=fits), length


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
    if entry["version"] != VERSION:
        raise InputError(
            f"{source} has format version {entry['version']!r}, and this release reads version "
            f"{VERSION}. Upgrade modelcmp."
        )
    design = Design(**entry["design"] | {"looks": tuple(entry["design"]["looks"])})
    if design.kind not in get_args(DesignKind):
        raise KeyError(design.kind)
    if any(
        info["higher_is_better"] not in (True, False, None) for info in entry["metrics"].values()
    ):
        raise TypeError("higher_is_better must be true, false or null")
    return Record(
        frame=frame_of([]),
        design=design,
        metrics={name: MetricInfo(**info) for name, info in entry["metrics"].items()},
        notes=tuple(entry["notes"]),
        models={name: info["fingerprint"] for name, info in entry["models"].items()},
        datasets={name: _parse_dataset(info) for name, info in entry["datasets"].items()},
        seed=entry["seed"],
    )


def _parse_dataset(entry: dict[str, Any]) -> DatasetInfo:
    y, groups, classes = (_parse_array(entry.pop(name)) for name in ("y", "groups", "classes"))
    parsed: dict[str, Any] = {"rows": None if y is None else Rows(y, groups), "classes": classes}
    parsed["rarest_class"] = entry["rarest_class"] and tuple(entry["rarest_class"])
    return DatasetInfo(**entry | parsed)


def _parse_fit(entry: Mapping[str, Any], header: Record) -> Fit:
    key = FitKey(entry["dataset"], entry["model"], index(entry["repeat"]), index(entry["fold"]))
    fields: dict[str, Any] = {
        name: {metric: float(value) for metric, value in entry.get(name, {}).items()}
        for name in _SCORE_FIELDS
    }
    if not (
        key.dataset in header.datasets
        and key.model in header.models
        and fields["values"].keys() <= header.metrics.keys()
    ):
        raise KeyError("no header names its dataset, model and metrics")
    fields |= {name: float(entry[name]) for name in DETAIL_COLUMNS if name in entry}
    if "rows" in entry:
        fields["rows"] = np.array(entry["rows"], dtype=np.intp)
        fields["outputs"] = {name: _parse_array(data) for name, data in entry["outputs"].items()}
    return Fit(key, error=entry.get("error"), **fields)


def _add(fits: dict[FitKey, Fit], fit: Fit) -> None:
    """A second line about a fit adds to the first, and a score is never replaced by a failure."""
    if (earlier := fits.get(fit.key)) is None:
        fits[fit.key] = fit
        return
    merged: dict[str, Any] = {
        name: {**getattr(earlier, name), **getattr(fit, name)}
        for name in (*_SCORE_FIELDS, "outputs")
    }
    merged["values"] |= {**without_failures(earlier).values, **without_failures(fit).values}
    failed = any(map(math.isnan, merged["values"].values())) or (fit.error and not fit.values)
    fits[fit.key] = replace(
        fit,
        rows=earlier.rows if fit.rows is None else fit.rows,
        fit_time=earlier.fit_time if fit.fit_time is None else fit.fit_time,
        error=(fit.error or earlier.error) if failed else None,
        **merged,
    )


def _amend(header: Record | None, later: Record, fits: dict[FitKey, Fit]) -> Record:
    """Add a later header to what is known, and drop the fits that it cannot vouch for."""
    if header is None:
        return later
    _drop_outdated(fits, header, later)
    datasets = dict(header.datasets)
    for name, info in later.datasets.items():
        known = datasets.get(name, info)
        if known.fingerprint != info.fingerprint or info.fingerprint is None:
            known = info
        datasets[name] = replace(
            info,
            splits={**known.splits, **info.splits},
            positive_class=info.positive_class or known.positive_class,
            rows=info.rows or known.rows,
        )
    n_repeats = max(header.design.n_repeats, later.design.n_repeats)
    return replace(
        later,
        design=overall_design(replace(later.design, n_repeats=n_repeats), datasets),
        metrics={**header.metrics, **later.metrics},
        models={**header.models, **later.models},
        datasets=datasets,
    )


def _drop_outdated(fits: dict[FitKey, Fit], header: Record, later: Record) -> None:
    """What has a new fingerprint, or none, is computed anew: old and new results must not mix."""
    before, now = fingerprints_of(header), fingerprints_of(later)

    def outdated(noun: str, name: str, dataset: str) -> bool:
        if name not in now[noun]:
            return False
        # A run writes a header for each few datasets, and must not drop its own earlier fits.
        unproven = now[noun][name] is None and dataset in later.datasets
        return unproven or now[noun][name] != before[noun].get(name)

    for key, fit in list(fits.items()):
        if outdated("model", key.model, key.dataset) or outdated(
            "dataset", key.dataset, key.dataset
        ):
            del fits[key]
        elif stale := {name for name in fit.metrics if outdated("metric", name, key.dataset)}:
            fits[key] = keeping_metrics(fit, fit.metrics - stale)
