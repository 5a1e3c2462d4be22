"""The records in a JSON, JSON Lines or Parquet file."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from modelcmp.errors import InputError
from modelcmp.readers.names import role_of
from modelcmp.readers.source import check_cells, check_size
from modelcmp.readers.table import Table, frame_table

# Those of the header and of a fit in a file that `Scores.save` wrote.
_SAVED_KEYS = ({"version", "design", "metrics"}, {"repeat", "fold", "values", "fit_time"})
_SPACE = re.compile(r"\s*")


def is_json(text: str) -> bool:
    """Whether it is meant as JSON, even if a comment or a code fence makes it invalid."""
    return bool(re.match(r'\s*(?:(?://|```).*\s*)?(\[\s*[\[\]{]|\{\s*["}])', text))


def json_values(text: str, source: str) -> list[Any]:
    """Each JSON value in a text: one for JSON, and one a line for JSON Lines."""
    # Equal keys share their memory only within one value, unless they are interned.
    keys: dict[str, str] = {}
    decoder = json.JSONDecoder(
        object_pairs_hook=lambda pairs: {keys.setdefault(key, key): item for key, item in pairs}
    )
    values, at = [], 0
    try:
        while (at := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            value, at = decoder.raw_decode(text, at)
            values.append(value)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not valid JSON ({error}). Correct it there.") from None
    return values


def json_table(values: list[Any], source: str) -> Table:
    """A row per record, a table in any form that pandas' to_json writes, or nested scores."""
    if isinstance(values[0], dict) and str(values[0].get("format")).startswith("modelcmp"):
        raise InputError(f"{source} holds saved scores; unpack it if need be, and give its path.")
    if isinstance(values[0], dict) and any(keys <= values[0].keys() for keys in _SAVED_KEYS):
        raise InputError(
            f"{source} looks like saved scores, but does not start with the header that modelcmp "
            "writes. Restore its first line, or save the scores again."
        )
    data = values[0] if len(values) == 1 else values
    if is_harness_results(data):
        data = list(_harness_totals(data))
    if isinstance(data, dict) and len(lists := list(filter(_are_records, data.values()))) == 1:
        data = lists[0]
    if not (_are_records(data) or isinstance(data, dict)):
        raise InputError(
            f'{source} holds JSON, but no table. Write a record per row: [{{"model": "a"}}, ...].'
        )
    try:
        frame = _frame(data, source)
    except InputError:
        raise
    except (ValueError, TypeError) as error:
        raise InputError(f"{source} holds no table ({error}). Write a record per row.") from None
    if frame is None:
        return _nested_table(data, source)
    return frame_table(frame, source, is_file=True)


def is_harness_results(data: Any) -> bool:
    """Whether it is the results_*.json of lm-evaluation-harness."""
    is_named = isinstance(data, dict) and {"results", "configs", "n-shot"} <= data.keys()
    return is_named and all(isinstance(data[key], dict) for key in ("results", "configs"))


def _harness_totals(data: Any) -> Iterator[dict[str, Any]]:
    """A record per task and metric. A group, which has no config, would count its tasks twice."""
    model = {"model": data["model_name"]} if data.get("model_name") else {}
    for (task, *labels), value in _leaves(data["results"]):
        label = ",".join(map(str, labels))
        if task in data["configs"] and "," in label and "_stderr," not in label:
            yield model | {"task": task, "metric": label.removesuffix(",none"), "value": value}


def _frame(data: Any, source: str) -> pd.DataFrame | None:
    """The data as a frame, unless the scores lie more than two levels deep."""
    if isinstance(data, list):
        flat = list(map(_flat, data))
        check_cells(len(flat) * len(set().union(*flat)), source)
        return pd.DataFrame(flat, dtype=object)
    if {"columns", "data"} <= data.keys():
        return pd.DataFrame(data["data"], data.get("index"), data["columns"], dtype=object)
    if any(len(path) > 2 and isinstance(value, float) for path, value in _leaves(data)):
        return None
    if all(isinstance(item, dict) for item in data.values()):
        check_cells(len(data) * len(set().union(*data.values())), source)
    elif not all(isinstance(item, list) for item in data.values()):
        return _frame([data], source)
    return pd.DataFrame(data, dtype=object)


def _leaves(data: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each plain value, with the keys and list positions that lead to it."""
    if not isinstance(data, dict | list):
        yield path, data
        return
    for key, item in data.items() if isinstance(data, dict) else enumerate(data):
        yield from _leaves(item, (*path, key))


def _nested_table(data: Any, source: str) -> Table:
    """A row per number at the depth that has the most, and a column for each level that varies."""
    leaves = list(_leaves(data))
    depths = Counter(len(path) for path, value in leaves if isinstance(value, float))
    depth = max(depths, key=lambda depth: (depths[depth], depth))
    roots = {path[0] for path, value in leaves if len(path) == depth and isinstance(value, float)}
    worded = {path[-1] for path, value in leaves if isinstance(value, str)}
    worded -= {path[-1] for path, value in leaves if isinstance(value, float)}
    scores = {p: v for p, v in leaves if len(p) == depth and p[0] in roots and p[-1] not in worded}
    # A key that all scores share, as in {"folds": [...]}, names the level below it.
    columns, name = {}, ""
    for number, keys in enumerate(zip(*scores, strict=True), 1):
        if len(set(keys)) == 1 and number < depth:
            name = "task" if keys[0] == "results" and "versions" in data else str(keys[0])
            continue
        is_position = isinstance(keys[0], int)
        columns[name if role_of(name) else "run" if is_position else f"level {number}"] = keys
        caption, name = name, ""
    frame = pd.DataFrame(columns | {"value": list(scores.values())}, dtype=object)
    # The metric may be named only beside the scores, as in "mean_r2".
    means = {str(p[-1]) for p, _ in leaves if len(p) < depth and "mean" in str(p[-1]).lower()}
    table = frame_table(frame, source, is_file=True)
    return replace(table, caption=(caption, *sorted(means)))


def parquet_table(content: bytes, source: str) -> Table:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise InputError(f"{source} is a Parquet file; to read it, pip install pyarrow.") from None
    try:
        about = parquet.read_metadata(io.BytesIO(content))
        check_cells(about.num_rows * about.num_columns, source)
        groups = map(about.row_group, range(about.num_row_groups))
        check_size(sum(group.total_byte_size for group in groups), source)
        frame = pd.read_parquet(io.BytesIO(content))
    except (ArrowException, OSError):
        raise InputError(f"{source} is a damaged Parquet file; copy or save it again.") from None
    return frame_table(frame, source, is_file=True)


def _are_records(data: Any) -> bool:
    return isinstance(data, list) and bool(data) and all(isinstance(row, dict) for row in data)


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """{"metrics": {"f1": 1}} as {"metrics.f1": 1}; json_normalize would round long ids."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{name}": item for name, item in _flat(value).items()}
        else:
            flat[key] = value
    return flat
