"""A table with a column per model."""

from dataclasses import replace

import numpy as np
import pandas as pd

from modelcmp.direction import metrics_in
from modelcmp.errors import InputError
from modelcmp.readers.files.cells import Cells
from modelcmp.readers.files.values import holds_scores, holds_text
from modelcmp.readers.layouts import names
from modelcmp.readers.layouts.layout import Layout
from modelcmp.readers.layouts.roles import Roles, free_columns
from modelcmp.readers.layouts.summaries import summary_columns, without_summary_scores
from modelcmp.wording import listed


def wide_layout(table: Cells, roles: Roles) -> Layout:
    """The layout of a table with a row per dataset, or per run on a dataset."""
    notes: tuple[str, ...] = ()
    has_folds = False
    if "dataset" not in roles and (label := _label_column(table, roles)) is not None:
        role = _role_of_labels(table, label)
        role = "dataset" if role in roles else role
        roles = roles | {role: [label]}
        has_folds = role == "fold" and "fold" in table.texts(label)[0].lower()
    table = without_summary_scores(table, roles)
    columns = roles.get("value")
    if not columns:
        free = [column for column in free_columns(table, roles) if column >= table.n_index]
        columns, notes = compared_columns(table, free)
    scores = {column: {"model": table.names[column]} for column in columns}
    if not any(role in roles for role in ("dataset", "repeat", "fold", "metric")):
        roles = roles | {"dataset": [len(table.names)]}
        numbers = np.arange(1, len(table.rows) + 1)
        table = replace(table, names=[*table.names, ""], columns=[*table.columns, numbers])
        notes += ("No column names the datasets, so each row was taken as one.",)
    return Layout(table, roles, scores, notes, has_folds)


def compared_columns(table: Cells, free: list[int]) -> tuple[list[int], tuple[str, ...]]:
    """The columns that hold scores to compare, and notes on the others."""
    numeric = [column for column in free if table.names[column] and holds_scores(table, column)]
    plain = [column for column in numeric if not _is_description(table, column, numeric)]
    summaries, summary_notes = summary_columns(table, plain)
    kept = [column for column in plain if column not in summaries]
    if not kept:
        raise InputError(
            f"{table.source}: no column holds scores, among {listed(map(table.title, free))}. "
            'Name the columns of scores with `columns={"value": ["NAME", "NAME"]}`.'
        )
    notes = list(summary_notes)
    # An unnamed first column is an index, which nobody misses.
    if left_out := sorted({c for c in free if table.names[c] or c > kept[0]}.difference(kept)):
        notes.append(
            f"Left out as holding no scores to compare: column {listed(map(table.title, left_out))}"
            "; `columns=` overrides this."
        )
    if doubtful := [column for column in kept if names.is_metric(table.names[column])]:
        notes.append(
            f"Compared like the other columns, though named like a metric: column "
            f"{listed(map(table.title, doubtful))}; `columns=` overrides this."
        )
    metrics = {metrics_in(table.names[column]) for column in kept}
    if len(metrics) > 1 and all(metrics) and not doubtful:
        notes.append(
            f"Compared with each other, though named after different metrics: column "
            f"{listed(map(table.title, kept))}; `columns=` overrides this."
        )
    return kept, tuple(notes)


def _label_column(table: Cells, roles: Roles) -> int | None:
    """The column that names the rows, if none has a usual name."""
    free = free_columns(table, roles)
    n_leading = next((at for at, name in enumerate(table.names) if name), 0)
    index = [column for column in free if column < (table.n_index or n_leading)]
    has_splits = bool(roles.get("repeat") or roles.get("fold") or roles.get("metric"))
    # Unnamed numbers that never repeat only count the rows.
    keys = [c for c in index if table.names[c] or holds_text(table, c) or not _is_unique(table, c)]
    if len(keys) > 1:
        raise InputError(
            f"{table.source}: either column {table.title(keys[0])} or column "
            f"{table.title(keys[1])} could be the dataset. Name the index levels or columns "
            "dataset, repeat and fold, or choose with `columns=`."
        )
    texts = [column for column in free if holds_text(table, column)]
    numeric = [column for column in free if column not in index and column not in texts]
    ids = [c for c in numeric[:1] if c == table.n_index and _is_count(table, c, numeric)]
    ids = [column for column in ids if has_splits or _is_unique(table, column)]
    return next(iter(keys + texts + ids + ([] if has_splits else index)), None)


def _role_of_labels(table: Cells, column: int) -> str:
    """Rows called "fold 1", "fold 2" are folds; any others are datasets."""
    roles = set()
    for label in pd.unique(table.texts(column)):
        if split := names.split_number(label):
            roles.add(split[0])
        elif not names.is_summary(label):
            return "dataset"
    return roles.pop() if len(roles) == 1 else "dataset"


def _is_unique(table: Cells, column: int) -> bool:
    return len(pd.unique(table.columns[column])) == len(table.rows)


def _is_description(table: Cells, column: int, numeric: list[int]) -> bool:
    name = table.names[column]
    by_name = names.is_spread(name) or names.is_tuned(name) or names.is_contrast(name)
    return by_name or _is_count(table, column, numeric)


def _is_count(table: Cells, column: int, numeric: list[int]) -> bool:
    """Whether whole numbers are ids or sizes: by their name, or as the others are fractions."""
    numbers, name = table.numbers(column), table.names[column]
    if not numbers.are_whole:
        return False
    role, _ = names.role_of(name) or ("model", 0)
    if role != "model" or (names.is_count(name) and not any(map(str.isdigit, name))):
        return True
    if table.columns[column].dtype.kind == "f" or np.nanmax(numbers.values) <= 1:
        return False
    others = [read for read in map(table.numbers, numeric) if not read.are_whole]
    return len(others) > 1 and not any((np.abs(read.values) > 1).any() for read in others)
