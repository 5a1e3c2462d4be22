"""Turns a layout into the long frame of a `Record`."""

import json
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from modelcmp.errors import InputError
from modelcmp.readers.files.cells import Cells
from modelcmp.readers.files.values import read_values
from modelcmp.readers.layouts.layout import Layout
from modelcmp.readers.layouts.names import (
    UNKNOWN_PRIORITY,
    loose_role,
    metric_priority,
    split_number,
)
from modelcmp.readers.layouts.roles import (
    SIZES,
    free_columns,
    is_our_frame,
    key_codes,
    key_columns,
    tell_rows_apart,
)
from modelcmp.readers.tidy import KEY_COLUMNS, SOLE_DATASET, UNNAMED_METRIC
from modelcmp.wording import listed

MAX_SCORES = 10 * 10**6
_DEFAULTS = {"dataset": SOLE_DATASET, "repeat": "0", "fold": "0", "metric": UNNAMED_METRIC}


class _Key(NamedTuple):
    """Distinct labels, and codes into them that broadcast to (score columns, rows)."""

    codes: np.ndarray
    labels: np.ndarray


def assemble(layout: Layout) -> pd.DataFrame:
    """A row per score, column after column, with its keys and sizes."""
    table, shape = layout.table, (len(layout.scores), len(layout.table.rows))
    if shape[0] * shape[1] > MAX_SCORES:
        raise InputError(
            f"{table.source} holds more than the limit of {MAX_SCORES:,} scores; read fewer "
            'columns with `columns={"value": ["NAME", "NAME"]}`, or fewer rows.'
        )
    keys = {role: _key(layout, role) for role in KEY_COLUMNS}
    _check_unique(layout, {role: key for role, key in keys.items() if layout.roles.get(role)})
    columns = {role: np.broadcast_to(key.labels[key.codes], shape) for role, key in keys.items()}
    columns["value"] = read_values(table, list(layout.scores), scales=keys["metric"].codes)
    if layout.negated:
        is_negated = np.isin(keys["metric"].labels, layout.negated)[keys["metric"].codes]
        columns["value"] = np.where(is_negated, 0 - columns["value"], columns["value"])
    for role, details in _details(layout).items():
        columns[role] = np.broadcast_to(details, shape)
    return pd.DataFrame({name: cells.ravel() for name, cells in columns.items()}, copy=False)


def _key(layout: Layout, role: str) -> _Key:
    if columns := layout.roles.get(role):
        codes, labels = pd.factorize(_joined(layout.table, columns, role))
    else:
        texts = [keys.get(role) or _DEFAULTS[role] for keys in layout.scores.values()]
        codes, labels = pd.factorize(np.array(texts, dtype=object))
        codes = codes[:, np.newaxis]
    if role not in ("repeat", "fold"):
        return _Key(codes, labels)
    if columns and len(columns) == 1:
        _check_numbered(layout.table, columns[0], role, labels)
    numbers, merged = np.unique(_integers(labels), return_inverse=True)  # "1" is "01" is "1.0".
    return _Key(merged[codes], numbers)


def _joined(table: Cells, columns: list[int], role: str) -> np.ndarray:
    """Each row's key. Columns after the first are shown with their names: "gcn layers=3"."""
    joined = table.texts(columns[0])
    for column in columns[1:]:
        codes, texts = pd.factorize(table.texts(column))
        parts = [f" {table.names[column]}={text}" if text else "" for text in texts]
        joined = joined + np.array(parts, dtype=object)[codes]
    if (is_empty := joined == "").any():
        raise table.error(
            int(is_empty.argmax()),
            columns[0],
            f"the {role} is missing. Fill it in on every row, or remove the row.",
        )
    return joined if len(columns) == 1 else np.array([key.strip() for key in joined], dtype=object)


def _check_numbered(table: Cells, column: int, role: str, labels: np.ndarray) -> None:
    """Refuse "all" or "oof" among numbered splits, where it would shrink the variance."""
    odd = [label for label in labels if not any(map(str.isdigit, label))]
    if odd and sum(label.isdecimal() or bool(split_number(label)) for label in labels) > 1:
        raise table.error(
            int((table.texts(column) == odd[0]).argmax()),
            column,
            f"{odd[0]!r} stands among numbered {role}s. Give it a number if it is one more {role}; "
            "remove its rows if they sum up the others.",
        )


def _integers(labels: np.ndarray) -> np.ndarray:
    """Whole numbers keep their values; other labels are numbered in their natural order."""
    if all(re.fullmatch(r"[-+]?\d{1,18}([.,]0*)?", label) for label in labels):
        return np.array([int(re.split("[.,]", label)[0]) for label in labels], dtype=np.int64)
    padded = [(re.sub(r"\d+", lambda run: run[0].zfill(40), label), label) for label in labels]
    return np.argsort(sorted(range(len(labels)), key=padded.__getitem__))


def _check_unique(layout: Layout, keys: dict[str, _Key]) -> None:
    table = layout.table
    combined = np.zeros(len(table.rows), dtype=np.int64)
    for key in keys.values():
        combined = pd.factorize(combined * len(key.labels) + key.codes)[0]
    if combined.max() + 1 == len(combined):
        return
    second = int(pd.Index(combined).duplicated().argmax())
    first = int((combined == combined[second]).argmax())
    same = listed(
        f"{role} {str(key.labels[key.codes[second]])!r} "
        f"(column {table.title(layout.roles[role][0])})"
        for role, key in keys.items()
    )
    differing = [
        column
        for column in free_columns(table, layout.roles)
        if table.names[column]
        and (column not in layout.scores or _may_be_setting(layout, column))
        and _varies_within(table, column, combined)
    ]
    remedy = _remedy(layout, differing)
    raise InputError(
        f"{table.source}, rows {table.row_name(first)} and {table.row_name(second)} are "
        f"duplicates: both have {same or 'no key'}. {remedy}"
    )


def _may_be_setting(layout: Layout, column: int) -> bool:
    """Whether a column that was taken for scores has few values, under a name of no metric."""
    table = layout.table
    is_unknown = metric_priority(table.names[column]) == UNKNOWN_PRIORITY
    is_coarse = len(pd.unique(table.columns[column])) <= len(table.rows) / 2
    return len(layout.scores) > 1 and is_unknown and is_coarse


def _varies_within(table: Cells, column: int, groups: np.ndarray) -> bool:
    return bool(pd.Series(key_codes(table, [column])).groupby(groups).nunique().max() > 1)


def _remedy(layout: Layout, differing: list[int]) -> str:
    """How to tell duplicates apart, given the unused columns in which they differ."""
    table, roles = layout.table, layout.roles
    if any(loose_role(table.names[column]) == "item" for column in differing):
        return "For a score per question or example, use compare_items, or 'modelcmp items'."
    # An id or a date would tell the rows apart, and pair nothing.
    shared = [column for column in differing if not tell_rows_apart(table, [column])]
    if not shared:
        return (
            "Remove one, or add a run or fold column that tells them apart; if the rows are the "
            'folds in their order, give `rows="folds"`.'
        )
    enough = [c for c in shared if tell_rows_apart(table, [*key_columns(roles), c])]
    added = enough[:1] or shared

    def joined(role: str) -> str:
        names = [table.names[column] or column + 1 for column in [*roles.get(role, []), *added]]
        return f"`columns={json.dumps({role: names}, ensure_ascii=False)}`"

    options = [role for role in ("dataset", "model", "repeat") if role not in layout.across()]
    choices = "; ".join(f"for the {role}, {joined(role)}" for role in options)
    return (
        f"They differ in {listed(map(table.title, shared))}. Say what that stands for: {choices}. "
        "Or leave out rows with `drop=`."
    )


def _details(layout: Layout) -> dict[str, np.ndarray]:
    """Each row's sizes, and the fit times in a frame of our own."""
    table, details = layout.table, {}
    for role in SIZES:
        for column in layout.roles.get(role, []):
            (details[role],) = read_values(table, [column])
            if (is_wrong := details[role] < 1).any():
                problem = f"{role} must be a number of rows, 1 or more."
                raise table.error(int(is_wrong.argmax()), column, problem)
    if is_our_frame(table) and "fit_time" in table.names:
        (details["fit_time"],) = read_values(table, [table.names.index("fit_time")])
    return details
