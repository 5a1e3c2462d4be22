"""Finds the columns that hold keys, sizes and values."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from modelcmp.direction import is_metric
from modelcmp.errors import InputError
from modelcmp.readers.files.cells import Cells, cell_text
from modelcmp.readers.layouts.names import is_plain_value, is_summary, role_of
from modelcmp.readers.layouts.spellings import as_spelled
from modelcmp.readers.tidy import KEY_COLUMNS
from modelcmp.wording import listed

# What a caller passes as `columns`: one name of the file's, several, or None for "there is none".
ColumnNames = Mapping[str, str | int | Sequence[str | int] | None]
# The positions of each role's columns. An empty list means that the caller ruled the role out.
Roles = dict[str, list[int]]

SIZES = ("n_train", "n_test")
_OUR_NAMES = (*KEY_COLUMNS, "value", *SIZES)


def named_roles(table: Cells, columns: ColumnNames | None) -> Roles:
    """The columns that the caller named."""
    if columns is None:
        return {}
    if not isinstance(columns, Mapping):
        raise InputError('`columns=` maps our names to the file\'s, as in {"model": "Name"}.')
    roles: Roles = {}
    for role, wanted in columns.items():
        if role not in _OUR_NAMES:
            raise InputError(
                f"Unknown name {role!r} in `columns=`, which maps our names "
                f"({', '.join(_OUR_NAMES)}) to the file's."
            )
        names = [] if wanted is None else wanted if pd.api.types.is_list_like(wanted) else [wanted]
        roles[role] = [_position(table, cell_text(name)) for name in np.array(names, dtype=object)]
        if role in SIZES and len(roles[role]) > 1:
            raise InputError(f"`columns=` takes one column for {role}.")
    taken = [column for positions in roles.values() for column in positions]
    for column in taken:
        if taken.count(column) > 1:
            raise InputError(f"`columns=` names column {table.title(column)} twice; use it once.")
    return roles


def is_our_frame(table: Cells) -> bool:
    """Whether the table has the columns of `Scores.to_frame()`, so that nothing needs guessing."""
    return {*KEY_COLUMNS, "value"} <= set(table.names)


def find_roles(table: Cells, named: Roles) -> Roles:
    """The caller's columns, and for the other keys and sizes those with a usual name."""
    candidates: dict[str, list[tuple[int, int]]] = {}
    is_ours = is_our_frame(table)
    for column in free_columns(table, named):
        name = table.names[column]
        if is_ours and name in (*KEY_COLUMNS, "value"):
            candidates[name] = [(0, column)]
        elif (found := role_of(name)) and found[0] not in named and _suits(table, column, found[0]):
            candidates.setdefault(found[0], []).append((found[1], column))
    return {
        role: [_choose(table, role, [column for _, column in sorted(options)])]
        for role, options in candidates.items()
        if role not in named
    } | named


def free_columns(table: Cells, roles: Roles) -> list[int]:
    """The columns without a role."""
    taken = {column for positions in roles.values() for column in positions}
    return [column for column in range(len(table.names)) if column not in taken]


def key_codes(table: Cells, columns: Iterable[int]) -> np.ndarray:
    """For each row, a number that stands for its cells in these columns."""
    combined = np.zeros(len(table.rows), dtype=np.int64)
    for column in columns:
        codes, distinct = pd.factorize(table.columns[column], use_na_sentinel=False)
        combined = pd.factorize(combined * len(distinct) + codes)[0]
    return combined


def key_columns(roles: Roles, *, but: str = "") -> list[int]:
    return [column for role in KEY_COLUMNS if role != but for column in roles.get(role, [])]


def tell_rows_apart(table: Cells, columns: Iterable[int]) -> bool:
    return key_codes(table, columns).max() + 1 == len(table.rows)


def numbered_within(table: Cells, roles: Roles, role: str) -> tuple[Cells, Roles]:
    """Add a key that numbers, from 1, the rows which the other keys do not tell apart."""
    codes = pd.Series(key_codes(table, key_columns(roles)))
    numbers = codes.groupby(codes).cumcount().to_numpy() + 1
    return table.adding("", numbers), roles | {role: [len(table.names)]}


def filled_down(table: Cells, roles: Roles) -> Cells:
    """Repeat a key that only heads its block of rows, if all blocks have the same other keys."""
    for role in ("dataset", "model", "metric"):
        for column in roles.get(role, [])[:1]:
            cells = table.columns[column]
            if cells.dtype != object or not cells[0] or (is_head := cells != "").all():
                continue
            size, others = len(cells) // is_head.sum(), key_columns(roles, but=role)
            places = np.arange(len(cells)) % size
            is_regular = np.array_equal(is_head, places == 0) and len(cells) % size == 0
            if (
                is_regular
                and is_head.sum() > 1
                and np.array_equal(key_codes(table, others), places)
            ):
                columns = list(table.columns)
                columns[column] = cells[is_head].repeat(size)
                table = replace(table, columns=columns)
    return table


def _position(table: Cells, name: str) -> int:
    if (spelled := as_spelled(name, table.names)) in table.names:
        return table.names.index(spelled)
    if name.isdecimal() and 0 < int(name) <= len(table.names) and not table.names[int(name) - 1]:
        return int(name) - 1
    raise InputError(
        f"{table.source} has no column {name!r}, which `columns=` names. "
        f"It has {listed(map(repr, filter(None, table.names)), most=20)}."
    )


def _suits(table: Cells, column: int, role: str) -> bool:
    """Whether the cells fit the role: a model called "Baseline system" holds scores, not keys."""
    numbers = table.numbers(column)
    if role in SIZES:
        # test_size=0.2 is a setting, not a count.
        return numbers.n_numbers > 0 and not numbers.n_words and not (numbers.values < 1).any()
    if not numbers.n_numbers and not any(table.texts(column)):
        return False
    if "split" in table.names[column].lower() and numbers.n_words:
        labels = pd.unique(table.texts(column))  # As often "train" and "test" as a number.
        return all(any(map(str.isdigit, label)) or is_summary(label) for label in labels)
    if numbers.n_words >= numbers.n_numbers or column < table.n_index:
        return True
    if role not in ("dataset", "model"):
        return numbers.are_whole
    if 2 * len(pd.unique(table.columns[column])) <= len(table.rows):
        return True
    if role == "dataset":
        return column == 0 or numbers.are_whole
    has_metric = any(is_metric(name) or is_plain_value(name) for name in table.names)
    return has_metric or (column == 0 and numbers.are_whole)


def _choose(table: Cells, role: str, options: list[int]) -> int:
    """One of the columns that could fill a role, if they all tell the rows apart alike."""
    if len(options) == 1:
        return options[0]
    codes = {column: pd.factorize(table.columns[column])[0] for column in options}
    varying = [column for column in options if codes[column].any()] or options
    # An id that is new in every row, as trackers give each run, pairs nothing.
    pairing = [
        column
        for column in varying
        if role != "repeat" or codes[column].max() + 1 < len(table.rows)
    ] or varying
    first, *others = pairing
    for other in others:
        if not np.array_equal(codes[first], codes[other]):
            row = table.row_name(int(np.argmax(codes[first] != codes[other])))
            raise InputError(
                f"{table.source}: either column {table.title(first)} or column "
                f"{table.title(other)} could be the {role}, and they part at row {row}. "
                f'Choose with `columns={{"{role}": "{table.names[first]}"}}`, or list both.'
            )
    return first
