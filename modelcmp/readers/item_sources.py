"""Reads scores per item from whatever holds them: arrays, frames, files and logs."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.columns import UNNAMED_METRIC
from modelcmp.errors import InputError
from modelcmp.readers import axes, logs
from modelcmp.readers.formats import read_table
from modelcmp.readers.items import Items, ModelItems, table_items
from modelcmp.readers.names import chosen
from modelcmp.readers.options import Options, as_names
from modelcmp.readers.records import json_table
from modelcmp.readers.source import source_name
from modelcmp.readers.table import FRAME, Table, frame_table

_UNNAMED_MODEL = "model"


class Files(list[Table | logs.Log]):
    """Files that have been read. A pipe can be read only once, however many layouts are tried."""


def opened(
    scores: Any, fields: Collection[str] = (), sheet: Any = None, encoding: str = "utf-8"
) -> Any:
    """The scores with each file's contents in its place. `fields` are wanted of the logs."""
    if isinstance(scores, Mapping):
        return {
            name: own if isinstance(own, Mapping) else opened(own, fields, sheet, encoding)
            for name, own in scores.items()
        }
    files = scores if isinstance(scores, list | tuple) else [scores]
    are_files = (isinstance(f, str | os.PathLike) or hasattr(type(f), "read") for f in files)
    if files and all(are_files):
        return Files(_read(file, fields, sheet, encoding) for file in files)
    return scores


def _read(file: Any, fields: Collection[str], sheet: Any, encoding: str) -> Table | logs.Log:
    def from_json(values: list[Any], source: str) -> Table | logs.Log:
        return logs.json_log(values, source) or json_table(values, source)

    log = None if hasattr(file, "read") else logs.archived_log(source_name(file), fields)
    return log or read_table(file, sheet=sheet, encoding=encoding, from_json=from_json)


def find_items(scores: Any, options: Options) -> Items:
    """Each model's rows in anything that `compare_items` takes, once it is `opened`."""
    if isinstance(scores, Mapping):
        found = _from_mapping(scores, options)
    elif isinstance(scores, pd.DataFrame):
        found = _from_frame(scores, options, None)
    elif isinstance(scores, Files):
        found = _joined(list(_from_files(scores, options)))
    elif np.iterable(scores) and all(np.ndim(score) == 0 for score in scores):
        name = getattr(scores, "name", None)
        found = _from_array(_UNNAMED_MODEL if name is None else str(name), scores, options)
    else:
        raise InputError(
            "Give the scores as a dict from each model's name to its scores, as a DataFrame or "
            f"as files; got a {type(scores).__name__}."
        )
    names = [model.name for model in found.models]
    _check_names(names)
    kept = chosen("models", as_names(options.models), names)
    return replace(found, models=[found.models[names.index(name)] for name in kept])


def _joined(parts: Sequence[Items]) -> Items:
    notes = dict.fromkeys(note for part in parts for note in part.notes)
    return Items([model for part in parts for model in part.models], tuple(notes))


def _check_names(names: Sequence[str]) -> None:
    if not names:
        raise InputError("No model's scores were given. Add at least one.")
    if repeated := {name for name in names if names.count(name) > 1}:
        raise InputError(f"Two models are called {min(repeated)!r}. Give each its own name.")


def _from_files(files: Files, options: Options) -> Iterator[Items]:
    """Tables with the same columns are read as one; any other holds one model."""
    paths = [file.source for file in files]
    names = dict(zip(paths, axes.short_names(paths), strict=True))
    if own := [replace(f, name=names[f.source]) for f in files if isinstance(f, logs.Log)]:
        yield logs.log_items(own, options)
    groups: dict[frozenset[str], list[Table]] = {}
    for table in (file for file in files if isinstance(file, Table)):
        groups.setdefault(frozenset(table.named), []).append(table)
    for tables in groups.values():
        table = axes.stacked(tables, paths, options.columns)
        is_one_model = len(tables) == 1 < len(files)
        yield table_items(table, options, names[tables[0].source], is_one_model=is_one_model)


def _from_mapping(scores: Mapping[Any, Any], options: Options) -> Items:
    names, parts, own_logs = list(map(str, scores)), [], list[Any]()
    _check_names(names)
    for name, values in zip(names, scores.values(), strict=True):
        if isinstance(values, pd.DataFrame):
            parts.append(_from_frame(values, options, name))
        elif not isinstance(values, Files):
            parts.append(_from_array(name, values, options))
        else:
            if tables := [file for file in values if isinstance(file, Table)]:
                found = table_items(axes.stacked(tables), options, name, is_one_model=True)
                parts.append(_named(found, name))
            # Under one name, runs on the same task are samples of that model.
            own = [file for file in values if isinstance(file, logs.Log)]
            own_logs += [replace(log, model=name, is_named=True) for log in own]
    found = _joined([*parts, *([logs.log_items(own_logs, options)] if own_logs else [])])
    return replace(found, models=sorted(found.models, key=lambda model: names.index(model.name)))


def _named(found: Items, name: str) -> Items:
    if len(found.models) > 1:
        raise InputError(
            f"The table given for model {name!r} holds {len(found.models)} models. Pass it by "
            "itself, not in a dict."
        )
    return replace(found, models=[replace(found.models[0], name=name)])


def _from_frame(frame: pd.DataFrame, options: Options, name: str | None) -> Items:
    """Values that were given for a keyword join the frame, if they follow its rows."""
    about, indexed = dict(options.about), {}
    for keyword, values in options.about.items():
        if (column := _row_by_row(values, frame)) is None:
            continue
        # A column that is passed by its values is not a model.
        own = [c for c, cells in frame.items() if isinstance(c, str) and _is_same(cells, column)]
        if own and not (name or options.wants_counts or own[0] in as_names(options.models)):
            about[keyword] = own[0].strip()
            continue
        if isinstance(values, pd.Series) and values.name not in list(frame.columns):
            indexed[keyword] = values.index
        about[keyword] = f"{keyword}="
        frame = frame.assign(**{about[keyword]: column})
    if isinstance(frame.index, pd.PeriodIndex):
        frame = frame.to_timestamp()
    table = frame_table(frame, FRAME if name is None else f"The frame of {name!r}")
    options = replace(options, about=about)
    found = table_items(table, options, name or _UNNAMED_MODEL, is_one_model=name is not None)
    for keyword, index in indexed.items():
        _check_follows_rows(keyword, index, frame.index, found.models[0])
    return found if name is None else _named(found, name)


def _is_same(cells: pd.Series, values: np.ndarray) -> bool:
    return bool(pd.Series(cells.to_numpy()).equals(pd.Series(values)))


def _check_follows_rows(keyword: str, index: pd.Index, rows: pd.Index, model: ModelItems) -> None:
    """Shuffled ids from 0 and a frame's row numbers are the same labels for other rows."""
    ids = model.ids
    if not model.has_ids or ids.name in rows.names or ids.tolist() == rows.tolist():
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


def _from_array(name: str, values: Any, options: Options) -> Items:
    """A score for each item, or a row of samples. Items may differ in their number of samples."""
    if options.wants_counts:
        if not isinstance(values, Mapping) or len({np.shape(c) for c in values.values()}) != 1:
            raise InputError(
                f"`statistic=` takes the sums of named counts, so give model {name!r} as a "
                "DataFrame with a row for each item and a column for each count."
            )
        return _from_frame(pd.DataFrame(values), options, name)
    if isinstance(values, pd.Series) and values.index.nlevels > 1:
        return _from_frame(values.to_frame("value"), options, name)  # A level may number samples.
    named = {key: column for key, column in options.about.items() if isinstance(column, str)}
    named |= {key: own for key in ("item", "columns", "where") if (own := getattr(options, key))}
    if keyword := next(iter(named), None):
        remedy = "the values" if keyword in options.about else "each model as a DataFrame"
        raise InputError(
            f"`{keyword}=` names a column, and model {name!r} has only scores. Give {remedy}."
        )
    values = pd.Series(values) if isinstance(values, Mapping) else values
    try:
        scores, sizes = _flattened(values)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The scores of model {name!r} are not all numbers ({error}). Give a number, or True "
            "or False, for each item."
        ) from None
    if scores.ndim not in (1, 2) or not scores.size or not np.all(sizes):
        raise InputError(
            f"Model {name!r} must have a score, or a row of samples, for each item; got shape "
            f"{scores.shape}."
        )
    has_ids = isinstance(values, pd.Series)
    model = ModelItems(
        name=name,
        ids=(values.index if has_ids else pd.RangeIndex(len(values))).repeat(sizes),
        has_ids=has_ids,
        values=scores.reshape(-1, 1),
        metric=options.metric or UNNAMED_METRIC,
    )
    return Items([model])


def _flattened(values: Any) -> tuple[np.ndarray, Any]:
    """The scores as numbers, and how many of them each item has."""
    if isinstance(values, pd.Series | list) and np.ndim(next(iter(values), 0)) == 1:
        samples = [np.asarray(own, dtype=float) for own in values]
        return np.concatenate(samples), list(map(len, samples))
    if isinstance(values, pd.Series):
        return values.to_numpy(float, na_value=np.nan), 1
    scores = np.asarray(values, float)
    return scores, scores.shape[1] if scores.ndim == 2 else 1
