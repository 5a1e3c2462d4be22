"""The records in a JSON, JSON Lines or Parquet file."""

import io
import json
import re
from typing import Any

import pandas as pd

from modelcmp.errors import InputError
from modelcmp.readers.files.source import check_cells, check_size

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


def json_frame(text: str, source: str) -> pd.DataFrame:
    """A row per record, numbered from 1, or the table in any form that pandas' to_json writes."""
    values = json_values(text, source)
    if isinstance(values[0], dict) and str(values[0].get("format")).startswith("modelcmp"):
        raise InputError(f"{source} holds saved scores; unpack it if need be, and give its path.")
    if isinstance(values[0], dict) and any(keys <= values[0].keys() for keys in _SAVED_KEYS):
        raise InputError(
            f"{source} looks like saved scores, but does not start with the header that modelcmp "
            "writes. Restore its first line, or save the scores again."
        )
    return _table(values[0] if len(values) == 1 else values, source)


def _table(data: Any, source: str) -> pd.DataFrame:
    if isinstance(data, dict) and len(lists := list(filter(_are_records, data.values()))) == 1:
        data = lists[0]
    try:
        if _are_records(data):
            return _records_frame(data, source)
        if isinstance(data, dict) and {"columns", "data"} <= data.keys():
            return pd.DataFrame(data["data"], data.get("index"), data["columns"], dtype=object)
        if isinstance(data, dict) and all(isinstance(item, dict) for item in data.values()):
            return _nested_frame(data)
        if isinstance(data, dict) and all(isinstance(item, list) for item in data.values()):
            return pd.DataFrame(data, dtype=object)
    except InputError:
        raise
    except (ValueError, TypeError) as error:
        raise InputError(f"{source} holds no table ({error}). Write a record per row.") from None
    if isinstance(data, dict):
        return _records_frame([data], source)
    raise InputError(
        f'{source} holds JSON, but no table. Write a record per row: [{{"model": "a", ...}}, ...].'
    )


def parquet_frame(content: bytes, source: str) -> pd.DataFrame:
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
    return frame.set_axis(frame.index + 1) if isinstance(frame.index, pd.RangeIndex) else frame


def _are_records(data: Any) -> bool:
    return isinstance(data, list) and bool(data) and all(isinstance(row, dict) for row in data)


def _records_frame(records: list[dict[str, Any]], source: str) -> pd.DataFrame:
    flat = list(map(_flat, records))
    check_cells(len(flat) * len(set().union(*flat)), source)
    return pd.DataFrame(flat, pd.RangeIndex(1, len(flat) + 1), dtype=object)


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """{"metrics": {"f1": 1}} as {"metrics.f1": 1}; json_normalize would round long ids."""
    if not any(isinstance(value, dict) for value in record.values()):
        return record
    flat: dict[str, Any] = {}
    for key, value in record.items():
        inner = _flat(value).items() if isinstance(value, dict) else None
        flat |= {key: value} if inner is None else {f"{key}.{name}": item for name, item in inner}
    return flat


def _nested_frame(data: dict[str, dict[str, Any]]) -> pd.DataFrame:
    """A column per outer key. Keys of a third level go with the outer ones, as metrics do."""
    columns: dict[str, dict[str, Any]] = {}
    for outer, rows in data.items():
        for row, value in rows.items():
            for key, item in _flat(value).items() if isinstance(value, dict) else [("", value)]:
                columns.setdefault(f"{outer} {key}".strip(), {})[row] = item
    return pd.DataFrame(columns, dtype=object)
