"""A table with a column of models: its other columns are metrics, or else folds or datasets."""

from dataclasses import replace

import numpy as np
import pandas as pd

from modelcmp.direction import higher_is_better, is_metric, metrics_in
from modelcmp.errors import InputError
from modelcmp.readers.files.cells import Cells
from modelcmp.readers.files.values import holds_scores, holds_text
from modelcmp.readers.layouts import names
from modelcmp.readers.layouts.layout import Layout
from modelcmp.readers.layouts.roles import (
    Roles,
    free_columns,
    is_our_frame,
    key_codes,
    key_columns,
    numbered_within,
    tell_rows_apart,
)
from modelcmp.readers.layouts.summaries import rounding, without_summary_scores
from modelcmp.readers.layouts.wide import compared_columns, keys_by_metric, split_columns
from modelcmp.readers.tidy import UNNAMED_METRIC, Options
from modelcmp.wording import listed, named_list

# Among fewer rows, a key may be new in each by chance.
_FEWEST_UNPAIRED = 4


def long_layout(table: Cells, roles: Roles, named: Roles, options: Options) -> Layout:
    """The layout of a table with a row per model, or per run of a model."""
    if not is_our_frame(table):
        roles = _pairing_keys(table, _with_loose_dataset(table, roles), named)
        table = without_summary_scores(table, roles)
    if options.rows == "folds" and not roles.get("fold"):
        table, roles = numbered_within(table, roles, "fold")
    has_datasets_across = options.rows == "models" and not roles.get("dataset")
    if roles.get("value") and not has_datasets_across:
        return _by_metric(table, roles, named, roles["value"], ())
    free = [c for c in free_columns(table, roles) if table.names[c] and c >= table.n_index]
    numeric = [column for column in free if holds_scores(table, column)]
    if layout := _by_split(table, roles, numeric):
        return layout
    columns = [column for column in numeric if _may_be_metric(table, column)]
    if has_datasets_across or ("dataset" not in roles and _are_datasets(table, columns)):
        return _by_dataset(table, roles, free, is_stated=has_datasets_across)
    if "dataset" not in roles and (alike := _of_one_metric(table, columns)):
        return _by_dataset(table, roles, alike, is_stated=False)
    if not columns:
        raise InputError(
            f"{table.source}: no column looks like scores, among "
            f"{listed(map(repr, filter(None, table.names)), most=20)}. "
            'Name it with `columns={"value": "NAME"}`.'
        )
    plain = [column for column in columns if names.is_plain_value(table.names[column])]
    if roles.get("metric") and plain:
        return _by_metric(table, roles, named, [_sole_value(table, plain)], ())
    columns, notes = _metric_columns(table, columns, free)
    if "dataset" not in roles and sum(not is_metric(table.names[c]) for c in columns) > 1:
        notes += ('The columns were taken as metrics; if they are datasets, give `rows="models"`.',)
    return _with_copies_traced(_by_metric(table, roles, named, columns, notes))


def _with_loose_dataset(table: Cells, roles: Roles) -> Roles:
    """A column such as "game" holds the datasets, if without it a model's rows would recur."""
    free = [] if "dataset" in roles else free_columns(table, roles)
    options = [column for column in free if names.loose_role(table.names[column]) == "dataset"]
    if not options or tell_rows_apart(table, key_columns(roles)):
        return roles
    fitting = [c for c in options if tell_rows_apart(table, [*key_columns(roles), c])]
    return roles | {"dataset": (fitting or options)[:1]}


def _pairing_keys(table: Cells, roles: Roles, named: Roles) -> Roles:
    """The roles less a run's id. A key that is new in every row pairs no two scores."""
    for role in ("repeat", "fold", "dataset", "model"):
        columns, others = roles.get(role), key_columns(roles, but=role)
        if not columns or role in named or not tell_rows_apart(table, columns):
            continue
        n_others = key_codes(table, others).max() + 1
        if role == "repeat" and n_others == len(table.rows):
            roles = roles | {role: []}
        # Each model has one row on a single dataset, and unpaired runs are no fault.
        partner = roles.get("dataset" if role == "model" else "model", [])
        n_partners = key_codes(table, partner).max() + 1
        if role != "repeat" and 1 < n_partners <= len(table.rows) / 2 >= _FEWEST_UNPAIRED / 2:
            raise InputError(
                f"{table.source}: column {table.title(columns[0])} was taken as the {role}, but it "
                f"differs in every row, so no two scores are paired. Name the right column with "
                f'`columns={{"{role}": "NAME"}}`, or give `drop=["{table.names[columns[0]]}"]` if '
                "it is only an id."
            )
    return roles


def _are_datasets(table: Cells, columns: list[int]) -> bool:
    """Whether most columns have unknown names, or all join such a name to a metric's."""
    columns = _without_descriptions(table, columns)
    header = [table.names[column] for column in columns]
    if len(header) < 2 or any(is_metric(name) or names.is_plain_value(name) for name in header):
        return False
    if len(parts := split_columns(table, columns)) == len(columns):
        subjects, metrics = map(set, zip(*parts.values(), strict=True))
        is_bracketed = all(name.endswith(")") for name in header)
        return len(subjects) > 1 and (is_bracketed or len(subjects) * len(metrics) == len(header))
    n_unknown = sum(names.metric_priority(name) == names.UNKNOWN_PRIORITY for name in header)
    return 2 * n_unknown > len(header)


def _without_descriptions(table: Cells, columns: list[int]) -> list[int]:
    return [
        column
        for column in columns
        if not names.is_description(table.names[column], wholly=True)
        and not names.is_summary(table.names[column])
    ]


def _of_one_metric(table: Cells, columns: list[int]) -> list[int]:
    """The columns such as "Cora F1" and "PPI F1", if most are such and none is a bare metric."""
    columns = _without_descriptions(table, columns)
    parts = split_columns(table, columns)
    is_alike = len({metric for _, metric in parts.values()}) == 1 and len(parts) > len(columns) / 2
    alike = [column for column in parts if not names.is_aggregate(table.names[column])]
    has_metric = any(is_metric(table.names[column]) for column in columns)
    return alike if is_alike and len(alike) > 2 and not has_metric else []


def _by_dataset(table: Cells, roles: Roles, free: list[int], *, is_stated: bool) -> Layout:
    # A model may be called "Average", but a dataset is not.
    free = [column for column in free if not names.is_average(table.names[column])] or free
    made = [c for c in split_columns(table, free) if names.is_aggregate(table.names[c])]
    free = [column for column in free if column not in made] if len(made) < len(free) / 2 else free
    columns, notes = (roles["value"], ()) if roles.get("value") else compared_columns(table, free)
    if not is_stated:
        notes += (
            "Each column of scores was taken as a dataset. "
            'If they are metrics, name one with `columns={"value": "NAME"}`.',
        )
    scores = keys_by_metric(table, columns, "dataset") or {
        column: {"dataset": table.names[column]} for column in columns
    }
    return Layout(table, roles, scores, notes)


def _with_copies_traced(layout: Layout) -> Layout:
    """Give a column such as "result" the metric that it repeats, dataset by dataset."""
    table, (main, *others) = layout.table, layout.scores
    sources = [column for column in others if higher_is_better(table.names[column]) is not None]
    if not sources or layout.roles.get("metric") or higher_is_better(table.names[main]) is not None:
        return layout
    values = table.numbers(main).values
    datasets = key_codes(table, layout.roles.get("dataset", []))
    copies = [table.numbers(column).values for column in sources]
    # Either of the two may be rounded.
    near = [
        np.abs(c - values) <= min(0.005, max(rounding(c), rounding(values))) + 1e-12 for c in copies
    ]
    differs = [~is_near & ~np.isnan(values) for is_near in near]
    is_copy = np.array([np.bincount(datasets, rows) == 0 for rows in differs])
    if not is_copy.any(axis=0).all():
        return layout
    metrics = np.array([table.names[c] for c in sources], dtype=object)[is_copy.argmax(axis=0)]
    note = f"Column {table.title(main)} repeats {listed(pd.unique(metrics), last='or')}"
    if len(ways := set(map(higher_is_better, metrics))) == 1:
        directions = {layout.scores[main]["metric"]: ways.pop()}
        return replace(layout, directions=directions, notes=(*layout.notes, f"{note}."))
    roles = layout.roles | {"metric": [len(table.names)]}
    note += ", and was read as that metric on each dataset."
    return Layout(table.adding("", metrics[datasets]), roles, {main: {}}, (note,))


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
        flawed += [c for c in free if holds_text(table, c) and is_metric(table.names[c])]
        if others or table.numbers(default).are_whole:
            notes.append(
                f"Column {table.title(default)} was taken as the default metric; "
                "`metric=` or `columns=` chooses another."
            )
    if flawed:
        titles = named_list("column", map(table.title, flawed))
        notes.append(f"Left out for holding text or infinite values: {titles}.")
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
    is_self_named = len(columns) > 1 or bool(metrics_in(first))
    if named.get("metric") or (roles.get("metric") and not is_self_named):
        return Layout(table, roles, {columns[0]: {}}, notes)
    scores = {column: {"metric": table.names[column] or UNNAMED_METRIC} for column in columns}
    if len(columns) == 1 and names.is_plain_value(first):
        scores[columns[0]] = {"metric": UNNAMED_METRIC}
    return Layout(table, roles | {"metric": []}, scores, notes)
