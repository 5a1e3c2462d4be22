"""The line that says how a table was read."""

import pandas as pd

from modelcmp.readers.files.cells import FRAME
from modelcmp.readers.layouts.layout import Layout
from modelcmp.readers.layouts.roles import free_columns, is_our_frame
from modelcmp.readers.tidy import KEY_COLUMNS
from modelcmp.wording import listed, named_list

_MOST_NAMES = 5


def reading_notes(layout: Layout) -> tuple[str, ...]:
    """The line for any file, and for a frame only if something was left out or guessed."""
    table = layout.table
    left_out = list(table.left_out)
    # An unnamed column before the scores is an index, which nobody misses.
    unused = [
        column
        for column in free_columns(table, layout.roles)
        if column not in layout.scores and (table.names[column] or column > min(layout.scores))
    ]
    if unused and not is_our_frame(table):
        left_out.append(_columns(layout, unused))
    if table.source == FRAME and not (left_out or layout.notes):
        return ()
    keys = [_key(layout, role) for role in KEY_COLUMNS if _tells_rows_apart(layout, role)]
    across = layout.across() if len(layout.scores) > 1 or "model" in layout.across() else []
    what = listed(f"{role}s" for role in across) or "scores"
    line = (
        f"Read with a row per {listed(keys) or 'score'}, and the {what} in "
        f"{_columns(layout, list(layout.scores))}."
    )
    return (f"{line} Left out: {'; '.join(left_out)}." if left_out else line,)


def _tells_rows_apart(layout: Layout, role: str) -> bool:
    columns = layout.roles.get(role, [])
    return any(role == "model" or len(pd.unique(layout.table.columns[c])) > 1 for c in columns)


def _key(layout: Layout, role: str) -> str:
    names = [layout.table.names[column] for column in layout.roles[role]]
    is_plain = len(names) == 1 and names[0].lower() in ("", role)
    return role if is_plain else f"{role} ({', '.join(map(repr, names))})"


def _columns(layout: Layout, columns: list[int]) -> str:
    return named_list("column", map(layout.table.title, columns), _MOST_NAMES)
