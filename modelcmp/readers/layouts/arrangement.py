"""Tells a long table from a wide one."""

from dataclasses import replace

import numpy as np
import pandas as pd

from modelcmp.direction import is_metric, split_metric
from modelcmp.errors import InputError
from modelcmp.readers.files.cells import Cells
from modelcmp.readers.files.header import is_number
from modelcmp.readers.files.values import holds_scores, holds_text
from modelcmp.readers.layouts import names
from modelcmp.readers.layouts.layout import Layout
from modelcmp.readers.layouts.long import long_layout
from modelcmp.readers.layouts.roles import (
    Roles,
    find_roles,
    free_columns,
    key_columns,
    tell_rows_apart,
)
from modelcmp.readers.layouts.wide import wide_layout
from modelcmp.readers.tidy import Options
from modelcmp.wording import listed


def plain_layout(table: Cells, named: Roles, options: Options) -> Layout:
    """The layout of a table that no particular program wrote, given the columns named."""
    _check_header(table)
    roles = find_roles(table, named)
    notes: tuple[str, ...] = ()
    if options.rows == "datasets" and "model" not in named:
        roles = _as_rows_of("dataset", roles, named, instead_of="model") | {"model": []}
    elif options.rows == "models" and not roles.get("model"):
        roles = _as_rows_of("model", roles, named, instead_of="dataset")
        roles["model"] = roles.get("model") or [_stated_model_column(table, roles)]
    elif "model" not in roles and (_lacks_models(table, roles) or _has_model_rows(table, roles)):
        table, roles, notes = _with_models(table, roles, options)
    lay_out = long_layout if roles.get("model") else wide_layout
    layout = lay_out(table, roles, named, options)
    # A column called "split" may as well number random holdouts.
    has_folds = layout.has_folds or any(
        "fold" in named or options.rows == "folds" or "fold" in layout.table.names[column].lower()
        for column in layout.roles.get("fold", [])
    )
    return replace(layout, notes=(*notes, *layout.notes), has_folds=has_folds)


def _check_header(table: Cells) -> None:
    header = table.names
    if len(header) == 1:
        raise InputError(
            f"{table.source} has a single column, {header[0][:40]!r}. Scores need several, "
            "separated by commas, semicolons or tabs."
        )
    if table.n_index or not header[0] or any(map(names.role_of, header)):
        return
    if any(is_number(name) and not name.isdecimal() for name in header):
        raise InputError(
            f"{table.source} starts with scores, not names: {listed(header, most=4)}. Add a header "
            'row; if the models are named by numbers, call the first column "dataset".'
        )


def _as_rows_of(role: str, roles: Roles, named: Roles, *, instead_of: str) -> Roles:
    """Give the role to the column whose name suggested the other, as in a misleading corner."""
    if role in roles or instead_of in named or instead_of not in roles:
        return roles
    return {role if key == instead_of else key: columns for key, columns in roles.items()}


def _has_model_rows(table: Cells, roles: Roles) -> bool:
    """Whether the rows are named or described as models are, and by nothing like a dataset."""
    labels = [names.loose_role(table.names[column]) for column in _labels(table, roles)]
    are_models = "model" in labels or (
        bool(labels) and (any(map(names.describes_models, table.names)) or _names_datasets(table))
    )
    return are_models and not {"dataset", "repeat", "fold"} & {*labels, *roles}


def _names_datasets(table: Cells) -> bool:
    return len(table.names) > 2 and all(map(names.is_dataset_name, table.names[1:]))


def _lacks_models(table: Cells, roles: Roles) -> bool:
    """Whether the columns of scores are named after metrics or folds, and so are no models."""
    free = [column for column in free_columns(table, roles) if column >= table.n_index]
    scores = roles.get("value") or [c for c in free if table.names[c] and holds_scores(table, c)]
    header = [table.names[column] for column in scores]
    if "value" in roles and len(header) == 1:
        return True
    flags = [is_metric(n) or names.is_plain_value(n) or bool(names.split_number(n)) for n in header]
    n_spare_labels = len(_labels(table, roles)) - ("dataset" not in roles)
    if all(map(names.split_number, header)) and "dataset" in roles and n_spare_labels < 1:
        return all("fold" in name.lower() for name in header)  # Systems may be "run1" and "run2".
    others = [n for flag, n in zip(flags, header, strict=True) if not (flag or names.is_setting(n))]
    if len(header) == 1 and n_spare_labels > 0:
        return True
    if not any(flags) or (all(map(split_metric, others)) and len(others) > 1):
        return False
    is_mostly_metrics = sum(flags) >= len(others) + (n_spare_labels < 1)
    return is_mostly_metrics or all(map(names.is_description, others))


def _labels(table: Cells, roles: Roles) -> list[int]:
    """The columns of text that could name a row, unlike one of sizes such as "7B"."""
    worded = [column for column in free_columns(table, roles) if holds_text(table, column)]
    return [
        column
        for column in worded
        if not (
            table.numbers(column).n_marked > len(table.rows) / 2
            or names.is_description(table.names[column], wholly=True)
        )
    ]


def _model_options(table: Cells, roles: Roles) -> list[int]:
    """The columns that may name the models: only the likeliest, if there is one."""
    labels = _labels(table, roles)
    varying = [c for c in labels if len(pd.unique(table.columns[c])) > 1] or labels
    loose = {column: names.loose_role(table.names[column]) for column in varying}
    options = [c for c in varying if loose[c] == "model"] or [c for c in varying if not loose[c]]
    return [column for column in options if table.names[column].lower() == "name"] or options


def _stated_model_column(table: Cells, roles: Roles) -> int:
    options = _model_options(table, roles) or _labels(table, roles)
    if not options and np.isnan(table.numbers(0).values).any():
        raise InputError(
            f'{table.source}: no column names the models. Add a column "model", or name one with '
            '`columns={"model": "NAME"}`.'
        )
    return (options or [0])[0]


def _with_models(
    table: Cells, roles: Roles, options: Options
) -> tuple[Cells, Roles, tuple[str, ...]]:
    """The column of models in a long table where none has a usual name, and a note on a guess."""
    columns = _model_options(table, roles)
    if not columns and options.lone_model is not None:
        cells = np.full(len(table.rows), options.lone_model, dtype=object)
        note = "A file with the metrics of one model gave it its name."
        return table.adding("", cells), roles | {"model": [len(table.names)]}, (note,)
    if not columns:
        raise InputError(
            f"{table.source} holds the metrics of one model: its columns are named like metrics, "
            "and no column has a usual name for the model. Give a command each model's file, or "
            'join them with a column "model"; if each column of scores is a model, say so with '
            '`columns={"model": None}`.'
        )
    # The likeliest completes the keys, and there are usually fewer models than datasets.
    columns.sort(key=lambda c: len(pd.unique(table.columns[c])))
    columns.sort(key=lambda c: not tell_rows_apart(table, [*key_columns(roles), c]))
    first, *others = columns
    if others:
        raise InputError(
            f"{table.source}: no column has a usual name for the model. It could be "
            f"{listed(map(table.title, columns), last='or')}. Name it, as in "
            f'`columns={{"model": "{table.names[first] or first + 1}"}}`.'
        )
    note = f"Column {table.title(first)} was taken to name the models; `columns=` overrides this."
    return (
        table,
        roles | {"model": [first]},
        () if names.loose_role(table.names[first]) else (note,),
    )
