"""Tells a long table from a wide one."""

from dataclasses import replace

from modelcmp.errors import InputError
from modelcmp.readers.files.cells import Cells
from modelcmp.readers.files.header import is_number
from modelcmp.readers.files.values import holds_scores, holds_text
from modelcmp.readers.layouts.layout import Layout
from modelcmp.readers.layouts.long import long_layout
from modelcmp.readers.layouts.names import (
    is_metric,
    is_plain_value,
    is_setting,
    role_of,
    split_number,
)
from modelcmp.readers.layouts.roles import Roles, find_roles, free_columns
from modelcmp.readers.layouts.wide import wide_layout
from modelcmp.wording import listed


def find_layout(table: Cells, named: Roles) -> Layout:
    """The layout of a plain table, given the columns that the caller named."""
    _check_header(table)
    roles = find_roles(table, named)
    notes: tuple[str, ...] = ()
    if "model" not in roles and _lacks_models(table, roles):
        roles["model"] = [_sole_label(table, roles)]
        notes = (
            f"Column {table.title(roles['model'][0])} was taken to name the models; "
            "`columns=` overrides this.",
        )
    layout = long_layout(table, roles, named) if roles.get("model") else wide_layout(table, roles)
    # A column called "split" may as well number random holdouts.
    has_folds = layout.has_folds or any(
        "fold" in named or "fold" in table.names[column].lower() for column in roles.get("fold", [])
    )
    return replace(layout, notes=(*notes, *layout.notes), has_folds=has_folds)


def _check_header(table: Cells) -> None:
    names = table.names
    if len(names) == 1:
        raise InputError(
            f"{table.source} has a single column, {names[0][:40]!r}. Scores need several, "
            "separated by commas, semicolons or tabs."
        )
    if table.n_index or not names[0] or any(map(role_of, names)):
        return
    if any(is_number(name) and not name.isdecimal() for name in names):
        raise InputError(
            f"{table.source} starts with scores, not names: {listed(names, most=4)}. Add a header "
            'row; if the models are named by numbers, call the first column "dataset".'
        )


def _lacks_models(table: Cells, roles: Roles) -> bool:
    """Whether the columns of scores are named after metrics or folds, and so are no models."""
    free = [column for column in free_columns(table, roles) if column >= table.n_index]
    scores = roles.get("value") or [c for c in free if table.names[c] and holds_scores(table, c)]
    names = [table.names[column] for column in scores]
    if "value" in roles and len(names) == 1:
        return True
    flags = [is_metric(name) or is_plain_value(name) or bool(split_number(name)) for name in names]
    n_spare_labels = sum(holds_text(table, column) for column in free) - ("dataset" not in roles)
    is_numbered = all(map(split_number, names))
    if is_numbered and "dataset" in roles and n_spare_labels < 1:
        return all("fold" in name.lower() for name in names)  # Systems may be "run1" and "run2".
    n_others = sum(not (flag or is_setting(name)) for flag, name in zip(flags, names, strict=True))
    return any(flags) and (all(flags) or (sum(flags) >= n_others and n_spare_labels > 0))


def _sole_label(table: Cells, roles: Roles) -> int:
    labels = [column for column in free_columns(table, roles) if holds_text(table, column)]
    if len(labels) == 1:
        return labels[0]
    could_be = f" It could be {listed(map(table.title, labels))}." if labels else ""
    raise InputError(
        f"{table.source}: no column has a usual name for the model.{could_be} Name it with "
        '`columns={"model": "NAME"}`; if each column of scores is a model, say so with '
        '`columns={"model": None}`.'
    )
