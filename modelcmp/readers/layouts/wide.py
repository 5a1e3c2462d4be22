"""A table with a column per model."""

import numpy as np
import pandas as pd

from modelcmp.direction import is_metric, split_metric
from modelcmp.errors import InputError, warn
from modelcmp.readers.files.cells import FRAME, Cells
from modelcmp.readers.files.values import holds_scores, holds_text
from modelcmp.readers.layouts import names
from modelcmp.readers.layouts.layout import Layout
from modelcmp.readers.layouts.resampling import split_role
from modelcmp.readers.layouts.roles import Roles, free_columns, numbered_within
from modelcmp.readers.layouts.summaries import summary_columns, without_summary_scores
from modelcmp.readers.tidy import Options
from modelcmp.wording import listed

_ITEMS_NOTE = (
    "The rows look like single questions or examples, not datasets; compare_items, or "
    "'modelcmp items', compares scores given per item."
)
_FEWEST_ITEMS = 20
_MOST_SUBJECTS = 500
_FEWEST_TURNED = 4
_TURNED_RATIO = 1.5
_TURNING_NOTE = 'Each row was taken as a dataset; if the rows are the models, give `rows="models"`.'


def wide_layout(table: Cells, roles: Roles, named: Roles, options: Options) -> Layout:
    """The layout of a table with a row per dataset, or per run on a dataset."""
    label, role, has_folds = None, "dataset", False
    if "dataset" not in roles and (label := _label_column(table, roles)) is not None:
        role = _role_of_labels(table, label, options)
        role = "dataset" if role in roles else role
        roles = roles | {role: [label]}
        has_folds = role == "fold" and "fold" in table.texts(label)[0].lower()
    table = without_summary_scores(table, roles)
    free = [column for column in free_columns(table, roles) if column >= table.n_index]
    columns, notes = (roles["value"], ()) if roles.get("value") else compared_columns(table, free)
    if not any(role in roles for role in ("dataset", "repeat", "fold", "metric")):
        role = split_role(options) or "dataset"
        table, roles = numbered_within(table, roles, role)
    elif options.rows == "folds" and not roles.get("fold"):
        table, roles = numbered_within(table, roles, "fold")
    if role == "dataset" and options.rows is None and "dataset" not in named:
        notes += _row_notes(table, roles, columns)
        if _TURNING_NOTE in notes and not named.get("value"):
            _warn_if_turned(table, columns)
    scores = {column: {"model": table.names[column]} for column in columns}
    if not (named.get("value") or roles.get("metric")):
        scores = keys_by_metric(table, columns, "model") or scores
    return Layout(table, roles, scores, notes, has_folds)


def compared_columns(table: Cells, free: list[int]) -> tuple[list[int], tuple[str, ...]]:
    """The columns that hold scores to compare, and notes on any in doubt."""
    numeric = [column for column in free if table.names[column] and holds_scores(table, column)]
    plain = [column for column in numeric if not _is_description(table, column, numeric)]
    summaries, notes = summary_columns(table, plain)
    if not (kept := [column for column in plain if column not in summaries]):
        raise InputError(
            f"{table.source}: no column holds scores, among {listed(map(table.title, free))}. "
            'Name the columns of scores with `columns={"value": ["NAME", "NAME"]}`.'
        )
    return kept, notes


def split_columns(table: Cells, columns: list[int]) -> dict[int, tuple[str, str]]:
    """What was measured and the metric. An unknown metric shows by going with every subject."""
    found = {c: parts for c in columns if (parts := split_metric(table.names[c]))}
    subjects = {subject for subject, _ in found.values()}
    by_rest: dict[str, dict[int, tuple[str, str]]] = {}
    for column in set(columns) - set(found) if 1 < len(subjects) <= _MOST_SUBJECTS else ():
        name = table.names[column]
        for subject in subjects:
            for rest in {name.removeprefix(subject), name.removesuffix(subject)} - {name}:
                metric = rest.strip(" _/.:()-")
                if metric != rest and metric:
                    by_rest.setdefault(metric, {})[column] = (subject, metric)
    for parts_of in by_rest.values():
        found |= parts_of if len(parts_of) == len(subjects) else {}
    return {column: found[column] for column in columns if column in found}


def keys_by_metric(table: Cells, columns: list[int], role: str) -> dict[int, dict[str, str]] | None:
    """The keys in a header such as svm_acc, svm_f1, knn_acc, knn_f1; None for any other."""
    found = split_columns(table, columns)
    if any(c not in found and not names.is_description(table.names[c]) for c in columns):
        return None
    subjects, metrics = ({parts[at] for parts in found.values()} for at in (0, 1))
    if len(metrics) < 2 or len(subjects) < 2 or len(set(found.values())) < len(found):
        return None
    if role == "model" and len(subjects) == len(found):
        raise InputError(
            f"{table.source}: columns {listed(map(table.title, found))} are named after different "
            "metrics, so they cannot be compared. If the rows are the models, say so with "
            '`rows="models"`. To compare columns all the same, name them in '
            '`columns={"value": ["NAME", "NAME"]}`.'
        )
    order = sorted(found, key=lambda column: names.metric_priority(found[column][1]))
    return {column: {role: found[column][0], "metric": found[column][1]} for column in order}


def _row_notes(table: Cells, roles: Roles, columns: list[int]) -> tuple[str, ...]:
    """What else the rows could be, where no name says that they are datasets."""
    if not roles.get("dataset") or any(roles.get(role) for role in ("repeat", "fold", "metric")):
        return ()
    label = roles["dataset"][0]
    name = table.names[label]
    if names.role_of(name) or names.loose_role(name) == "dataset":
        # A corner "Dataset" may name the header as well as the rows.
        is_turned = any(map(names.is_model_name, table.texts(label)[:_MOST_SUBJECTS]))
        return (_TURNING_NOTE,) * (is_turned and not any(map(names.is_model_name, table.names)))
    are_marks = all(np.isin(table.numbers(c).values, (0, 1)).all() for c in columns)
    if names.loose_role(name) == "item" or (are_marks and len(table.rows) >= _FEWEST_ITEMS):
        return (_ITEMS_NOTE,)
    if not holds_text(table, label):
        return (
            ()
            if name
            else (
                "No column names the datasets, so each row was taken as one; if the rows are the "
                'folds of one dataset, give `rows="folds"`.',
            )
        )
    if label < table.n_index and not name and table.source == FRAME:
        return ()
    return (_TURNING_NOTE,)


def _warn_if_turned(table: Cells, columns: list[int]) -> None:
    """Datasets tend to outnumber models and to differ more, but too loosely to stop for."""
    header = [table.names[column] for column in columns]
    if not 1 < len(table.rows) < len(columns) or any(map(names.is_model_name, header)):
        return
    grid = pd.DataFrame({column: table.numbers(column).values for column in columns})
    grid = grid.where(np.isfinite(grid)).dropna(axis=1, thresh=2)
    levels = grid.median()
    # A standard deviation that a few bad models do not move.
    between = 1.48 * (levels - levels.median()).abs().median()
    if len(levels) >= _FEWEST_TURNED and between > _TURNED_RATIO * grid.std().median():
        warn(
            f"{table.source} was read with a row per dataset. But its columns, "
            f"{listed(map(repr, header), most=3)}, differ more than its rows, as datasets do. If "
            'the rows are the models, give `rows="models"`; otherwise, `rows="datasets"`.'
        )


def _label_column(table: Cells, roles: Roles) -> int | None:
    """The column that names the rows, if none has a usual name."""
    free = free_columns(table, roles)
    n_leading = next((at for at, name in enumerate(table.names) if name), 0)
    index = [column for column in free if column < (table.n_index or n_leading)]
    has_splits = bool(roles.get("repeat") or roles.get("fold") or roles.get("metric"))
    # Unnamed numbers that never repeat only count the rows.
    keys = [c for c in index if table.names[c] or holds_text(table, c) or not _is_unique(table, c)]
    if len(keys) > 1:
        first, second = (table.names[column] or column + 1 for column in keys[:2])
        raise InputError(
            f"{table.source}: either column {table.title(keys[0])} or column "
            f"{table.title(keys[1])} could be the dataset. Name the index levels or columns "
            "dataset, repeat and fold, or say which is which, as in "
            f'`columns={{"dataset": "{first}", "fold": "{second}"}}`.'
        )
    texts = [column for column in free if holds_text(table, column)]
    # A column of groups, such as the domain, may stand before the one that tells the rows apart.
    texts.sort(key=lambda c: not (has_splits or _is_unique(table, c)))
    numeric = [column for column in free if column not in index and column not in texts]
    ids = [c for c in numeric[:1] if c == table.n_index and _is_count(table, c, numeric)]
    ids = [column for column in ids if has_splits or _is_unique(table, column)]
    items = [column for column in ids if names.loose_role(table.names[column]) == "item"]
    return next(iter(keys + items + texts + ids + ([] if has_splits else index)), None)


def _role_of_labels(table: Cells, column: int, options: Options) -> str:
    """Rows called "fold 1", "fold 2" are folds, and others metrics or, by default, datasets."""
    labels = [label for label in pd.unique(table.texts(column)) if not names.is_summary(label)]
    is_count = not (table.names[column] or holds_text(table, column))
    if options.rows == "folds" and len(labels) > len(table.rows) / 2:
        return "fold"
    if options.rows is not None or not labels:
        return "dataset"
    if is_count and np.ptp(table.numbers(column).values) == len(table.rows) - 1:
        return split_role(options) or "dataset"
    if all(map(is_metric, labels)):
        return "metric"
    roles = {(names.split_number(label) or ("dataset", 0))[0] for label in labels}
    return roles.pop() if len(roles) == 1 else "dataset"


def _is_unique(table: Cells, column: int) -> bool:
    return len(pd.unique(table.columns[column])) == len(table.rows)


def _is_description(table: Cells, column: int, numeric: list[int]) -> bool:
    name = table.names[column]
    by_name = names.is_spread(name) or names.is_tuned(name) or names.is_contrast(name)
    # A size such as "7B" or a count of "W/T/L" is no number, and so is not judged by its scale.
    is_worded = table.numbers(column).n_words and names.is_description(name, wholly=True)
    return bool(by_name or is_worded or _is_count(table, column, numeric))


def _is_count(table: Cells, column: int, numeric: list[int]) -> bool:
    """Whether whole numbers are ids or sizes: by their name, or as the others are fractions."""
    numbers, name = table.numbers(column), table.names[column]
    if not numbers.are_whole:
        return not numbers.n_numbers and bool(names.role_of(name))  # A key that was left empty.
    role, _ = names.role_of(name) or ("model", 0)
    if role != "model" or (names.is_count(name) and not any(map(str.isdigit, name))):
        return True
    if table.columns[column].dtype.kind == "f" or np.nanmax(numbers.values) <= 1:
        return False
    others = [read for read in map(table.numbers, numeric) if not read.are_whole]
    return len(others) > 1 and not any((np.abs(read.values) > 1).any() for read in others)
