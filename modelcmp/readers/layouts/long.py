"""A table with a column of models: its other columns are metrics, or else folds or datasets."""

import numpy as np

from modelcmp.direction import higher_is_better
from modelcmp.errors import InputError
from modelcmp.readers.files.cells import Cells
from modelcmp.readers.files.values import holds_scores, holds_text
from modelcmp.readers.layouts import names
from modelcmp.readers.layouts.layout import Layout
from modelcmp.readers.layouts.roles import Roles, free_columns, is_our_frame
from modelcmp.readers.layouts.summaries import without_summary_scores
from modelcmp.readers.layouts.wide import compared_columns
from modelcmp.readers.tidy import UNNAMED_METRIC
from modelcmp.wording import listed


def long_layout(table: Cells, roles: Roles, named: Roles) -> Layout:
    """The layout of a table with a row per model, or per run of a model."""
    if not is_our_frame(table):
        table = without_summary_scores(table, roles)
    if roles.get("value"):
        return _by_metric(table, roles, named, roles["value"], ())
    free = [c for c in free_columns(table, roles) if table.names[c] and c >= table.n_index]
    numeric = [column for column in free if holds_scores(table, column)]
    if layout := _by_split(table, roles, numeric):
        return layout
    columns = [column for column in numeric if _may_be_metric(table, column)]
    if not columns:
        raise InputError(
            f"{table.source}: no column looks like scores, among "
            f"{listed(map(repr, filter(None, table.names)), most=20)}. "
            'Name it with `columns={"value": "NAME"}`.'
        )
    are_unknown = all(_priority(table, column) == names.UNKNOWN_PRIORITY for column in columns)
    if are_unknown and len(columns) > 1 and "dataset" not in roles:
        columns, notes = compared_columns(table, free)
        note = (
            "Each column of scores was taken as a dataset. "
            'If they are metrics, name one with `columns={"value": "NAME"}`.'
        )
        scores = {column: {"dataset": table.names[column]} for column in columns}
        return Layout(table, roles, scores, (note, *notes))
    plain = [column for column in columns if names.is_plain_value(table.names[column])]
    if roles.get("metric") and plain:
        return _by_metric(table, roles, named, [_sole_value(table, plain)], ())
    return _by_metric(table, roles, named, *_metric_columns(table, columns, free))


def _priority(table: Cells, column: int) -> int:
    return names.metric_priority(table.names[column])


def _may_be_metric(table: Cells, column: int) -> bool:
    name = table.names[column]
    is_key = names.role_of(name) and not names.is_plain_value(name)
    if is_key or names.is_spread(name) or names.is_setting(name):
        return False
    return table.numbers(column).n_numbers > 0


def _by_split(table: Cells, roles: Roles, columns: list[int]) -> Layout | None:
    """The layout if the scores stand in columns such as fold1, fold2, fold3."""
    found = {c: split for c in columns if (split := names.split_number(table.names[c]))}
    kinds = {role for role, _ in found.values()}
    if len(set(found.values())) < max(len(found), 2) or len(kinds) > 1 or kinds & roles.keys():
        return None
    scores = {column: {role: str(number)} for column, (role, number) in found.items()}
    return Layout(table, roles, scores, has_folds="fold" in table.names[min(found)].lower())


def _sole_value(table: Cells, columns: list[int]) -> int:
    if len(columns) > 1:
        raise InputError(
            f"{table.source}: either column {table.title(columns[0])} or column "
            f"{table.title(columns[1])} could hold the scores. "
            f'Choose with `columns={{"value": "{table.names[columns[0]]}"}}`.'
        )
    return columns[0]


def _metric_columns(
    table: Cells, columns: list[int], free: list[int]
) -> tuple[list[int], tuple[str, ...]]:
    """The columns in order, the default first, and notes on what the user may not expect."""
    default, *others = sorted(columns, key=lambda column: _priority(table, column))
    # A flaw in a column that nobody may want should not keep the file from opening.
    flawed = [
        column
        for column in others
        if np.isinf(table.numbers(column).values).any()
        or (table.numbers(column).n_words and _priority(table, column) == names.UNKNOWN_PRIORITY)
    ]
    notes = []
    if _priority(table, default) >= names.UNKNOWN_PRIORITY:
        flawed += [c for c in free if holds_text(table, c) and names.is_metric(table.names[c])]
        if others or table.numbers(default).are_whole:
            notes.append(
                f"Column {table.title(default)} was taken as the default metric; "
                "`metric=` or `columns=` chooses another."
            )
    if flawed:
        titles = listed(map(table.title, flawed))
        notes.append(f"Left out for holding text or infinite values: column {titles}.")
    return [default, *(column for column in others if column not in flawed)], tuple(notes)


def _by_metric(
    table: Cells, roles: Roles, named: Roles, columns: list[int], notes: tuple[str, ...]
) -> Layout:
    first = table.names[columns[0]]
    if named.get("metric") and len(columns) > 1:
        raise InputError(
            f"{table.source}: a column of metric names goes with one column of scores, not with "
            f'{listed(map(table.title, columns))}. Choose with `columns={{"value": "{first}"}}`.'
        )
    # Beside a column "accuracy", a column "metric" is a setting, such as a k-NN's distance.
    is_self_named = len(columns) > 1 or higher_is_better(first) is not None
    if named.get("metric") or (roles.get("metric") and not is_self_named):
        return Layout(table, roles, {columns[0]: {}}, notes)
    scores = {column: {"metric": table.names[column] or UNNAMED_METRIC} for column in columns}
    if len(columns) == 1 and names.is_plain_value(first):
        scores[columns[0]] = {"metric": UNNAMED_METRIC}
    return Layout(table, roles | {"metric": []}, scores, notes)
