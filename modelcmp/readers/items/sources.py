"""Reads scores per item from whatever holds them: arrays, frames, files and logs."""

import io
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.errors import InputError
from modelcmp.readers.files.cells import Cells
from modelcmp.readers.files.delimited import decode
from modelcmp.readers.files.frames import frame_cells
from modelcmp.readers.files.read import read_cells
from modelcmp.readers.files.records import is_json, json_values
from modelcmp.readers.files.source import read_content, source_name
from modelcmp.readers.items.found import Found, ModelItems, Request, spelled_choice
from modelcmp.readers.items.keys import row_numbers
from modelcmp.readers.items.logs import as_log, log_items
from modelcmp.readers.items.table import table_items
from modelcmp.readers.programs import inspect_ai
from modelcmp.readers.programs.evaluation_log import EvaluationLog
from modelcmp.readers.tidy import UNNAMED_METRIC

_UNNAMED_MODEL = "model"


def find_items(scores: Any, request: Request) -> Found:
    """Each model's rows in anything that `compare_items` takes."""
    if isinstance(scores, Mapping):
        found = _from_mapping(scores, request)
    elif isinstance(scores, pd.DataFrame):
        found = _from_frame(scores, request, _UNNAMED_MODEL, is_one_model=False)
    elif (files := _as_files(scores)) is not None:
        found = _from_files(files, request)
    elif np.iterable(scores) and all(np.ndim(score) == 0 for score in scores):
        name = getattr(scores, "name", None)
        found = _from_array(_UNNAMED_MODEL if name is None else str(name), scores, request)
    else:
        raise InputError(
            "Give the scores as a dict from each model's name to its scores, as a DataFrame or "
            f"as files; got a {type(scores).__name__}."
        )
    names = [model.name for model in found.models]
    _check_names(names)
    chosen = [spelled_choice("models", name, names) for name in request.models] or names
    return replace(found, models=[found.models[names.index(name)] for name in chosen])


def _joined(parts: Sequence[Found]) -> Found:
    return Found(
        [model for part in parts for model in part.models],
        tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        tuple(dict.fromkeys(caution for part in parts for caution in part.cautions)),
    )


def _check_names(names: Sequence[str]) -> None:
    if not names:
        raise InputError("No model's scores were given. Add at least one.")
    if repeated := {name for name in names if names.count(name) > 1}:
        raise InputError(f"Two models are called {min(repeated)!r}. Give each its own name.")


def _as_files(source: Any) -> list[Any] | None:
    """The paths or open files that `source` is, if it is nothing else."""
    files = source if isinstance(source, list | tuple) else [source]
    are_files = all(isinstance(f, str | os.PathLike) or hasattr(type(f), "read") for f in files)
    return list(files) if are_files and files else None


def _from_mapping(scores: Mapping[Any, Any], request: Request) -> Found:
    names, parts, logs = list(map(str, scores)), [], []
    _check_names(names)
    for name, values in zip(names, scores.values(), strict=True):
        if isinstance(values, pd.DataFrame):
            parts.append(_named(_from_frame(values, request, name, is_one_model=True), name))
        elif (files := _as_files(values)) is None:
            parts.append(_from_array(name, values, request))
        else:
            for content in (_read(file, request, source_name(file)) for file in files):
                if isinstance(content, EvaluationLog):
                    # Under one name, runs on the same task are samples of that model.
                    logs.append(replace(content, model=name, is_named=True))
                else:
                    found = table_items(content, request, name, is_one_model=True)
                    parts.append(_named(found, name))
    found = _joined([*parts, *([log_items(logs, request)] if logs else [])])
    return replace(found, models=sorted(found.models, key=lambda model: names.index(model.name)))


def _named(found: Found, name: str) -> Found:
    if len(found.models) > 1:
        raise InputError(
            f"The table given for model {name!r} holds {len(found.models)} models. Pass it by "
            "itself, not in a dict."
        )
    return replace(found, models=[replace(found.models[0], name=name)])


def _from_files(files: Sequence[Any], request: Request) -> Found:
    parts, logs = [], []
    for file, name in zip(files, _model_names(list(map(source_name, files))), strict=True):
        if isinstance(content := _read(file, request, name), EvaluationLog):
            logs.append(content)
        else:
            parts.append(table_items(content, request, name, is_one_model=len(files) > 1))
    return _joined([*([log_items(logs, request)] if logs else []), *parts])


def _read(file: Any, request: Request, name: str) -> Cells | EvaluationLog:
    source = source_name(file)
    archive = None if hasattr(file, "read") else inspect_ai.unpack(Path(source))
    if archive is not None and (log := as_log([archive], source, name)):
        return log
    # A pipe can be read only once.
    content = read_content(file)
    start = content if isinstance(content, str) else content[:100].decode("utf-8-sig", "replace")
    if is_json(start.removeprefix("\ufeff")):
        records = json_values(decode(content, request.encoding, source), source)
        if log := as_log(records, source, name):
            return log
    copy: Any = io.StringIO(content) if isinstance(content, str) else io.BytesIO(content)
    copy.name = source
    table = read_cells(copy, sheet=request.sheet, encoding=request.encoding)
    # JSON records are numbered from 1 in reading, which says nothing of the items.
    is_made_up = table.n_index and row_numbers(table) and table.numbers(0).values[0] == 1
    return table.without([0]) if is_made_up and not table.names[0] else table


def _model_names(paths: Sequence[str]) -> list[str]:
    """The files' names, or those of their folders, whichever tell them apart."""
    files = [Path(path.removesuffix(".gz")) for path in paths]
    for names in ([file.stem for file in files], [file.parent.name for file in files]):
        if all(names) and len(set(names)) == len(names):
            return names
    return list(paths)


def _from_frame(frame: pd.DataFrame, request: Request, name: str, *, is_one_model: bool) -> Found:
    """Values that were given for a keyword join the frame, if they follow its rows."""
    about, indexed = dict(request.about), {}
    for keyword, values in request.about.items():
        if (column := _row_by_row(values, frame)) is None:
            continue
        # A column that is passed by its values is no model.
        own = [c for c, cells in frame.items() if isinstance(c, str) and _is_same(cells, column)]
        if own and not (is_one_model or request.wants_counts or own[0] in request.models):
            about[keyword] = own[0].strip()
            continue
        if isinstance(values, pd.Series) and values.name not in list(frame.columns):
            indexed[keyword] = values.index
        about[keyword] = f"{keyword}="
        frame = frame.assign(**{about[keyword]: column})
    labels = [name for name in about.values() if isinstance(name, str)]
    marks = [c for c, dtype in frame.dtypes.items() if dtype.kind == "b" and c not in labels]
    frame = frame.astype(dict.fromkeys(marks, float))
    if isinstance(frame.index, pd.PeriodIndex):
        frame = frame.to_timestamp()
    table = frame_cells(frame, f"The frame of {name!r}") if is_one_model else frame_cells(frame)
    found = table_items(table, replace(request, about=about), name, is_one_model=is_one_model)
    for keyword, index in indexed.items():
        _check_follows_rows(keyword, index, frame.index, found.models[0].ids)
    return found


def _is_same(cells: pd.Series, values: np.ndarray) -> bool:
    return bool(pd.Series(cells.to_numpy()).equals(pd.Series(values)))


def _check_follows_rows(
    keyword: str, index: pd.Index, rows: pd.Index, ids: pd.Index | None
) -> None:
    """Shuffled ids from 0 and a frame's row numbers are the same labels for other rows."""
    if ids is None or ids.name in rows.names or ids.tolist() == rows.tolist():
        return
    if len(ids) == len(rows) and set(ids) == set(index):
        raise InputError(
            f"The index of `{keyword}=` fits both the frame's index and its column {ids.name!r}, "
            f"which differ. Pass .rename_axis({ids.name!r}) if it holds the items' ids, or "
            ".to_numpy() if it follows the rows."
        )


def _row_by_row(values: Any, frame: pd.DataFrame) -> np.ndarray | None:
    """The values in the order of the frame's rows; None if they go by the items' ids."""
    if not isinstance(values, list | tuple | np.ndarray | pd.Index | pd.Series | pd.Categorical):
        return None
    if len(values) != len(frame) or getattr(values, "ndim", 1) != 1:
        return None
    if not isinstance(values, pd.Series):
        return pd.Series(values).to_numpy()
    index = values.index
    if any(name in frame.columns and name not in frame.index.names for name in index.names):
        return None
    if index.equals(frame.index):
        return values.to_numpy()
    is_reordered = index.is_unique and frame.index.isin(index).all()
    return values.reindex(frame.index).to_numpy() if is_reordered else None


def _from_array(name: str, values: Any, request: Request) -> Found:
    if request.wants_counts:
        return _counts_from_mapping(name, values, request)
    if isinstance(values, pd.Series) and values.index.nlevels > 1:
        # One of the levels may number the samples.
        frame = values.to_frame(UNNAMED_METRIC)
        return _named(_from_frame(frame, request, name, is_one_model=True), name)
    for keyword in [*request.named_columns, *["item"] * bool(request.item)]:
        remedy = "each model as a Series indexed by item" if keyword == "item" else "the values"
        raise InputError(
            f"`{keyword}=` names a column, and model {name!r} has only scores. Give {remedy}."
        )
    if isinstance(values, Mapping):
        values = pd.Series(values)
    try:
        if isinstance(values, pd.Series | list) and np.ndim(next(iter(values), 0)) == 1:
            # Items may differ in their number of samples.
            scores = np.array(list(zip_longest(*values, fillvalue=np.nan)), dtype=float).T
        elif isinstance(values, pd.Series):
            scores = values.to_numpy(float, na_value=np.nan)
        else:
            scores = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The scores of model {name!r} are not all numbers ({error}). Give a number, or True "
            "or False, for each item."
        ) from None
    if scores.ndim not in (1, 2) or not scores.size:
        raise InputError(
            f"Model {name!r} must have a score, or a row of samples, for each item; got shape "
            f"{scores.shape}."
        )
    model = ModelItems(
        name=name,
        ids=values.index if isinstance(values, pd.Series) else None,
        values=scores.reshape(len(scores), -1),
        metric=request.metric or UNNAMED_METRIC,
    )
    return Found([model])


def _counts_from_mapping(name: str, counts: Any, request: Request) -> Found:
    if not isinstance(counts, Mapping) or len({np.shape(c) for c in counts.values()}) != 1:
        raise InputError(
            f"`statistic=` takes the sums of named counts, so give model {name!r} as a DataFrame "
            "with a row for each item and a column for each count."
        )
    return _from_frame(pd.DataFrame(counts), request, name, is_one_model=True)
