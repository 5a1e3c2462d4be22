"""Leaves out the rows and columns that `drop=` names."""

import difflib
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.errors import InputError
from modelcmp.readers.files.cells import Cells, cell_text
from modelcmp.readers.layouts.names import role_of
from modelcmp.readers.layouts.spellings import as_spelled
from modelcmp.wording import listed, named_list


def without_named(table: Cells, drop: Any) -> Cells:
    """The table less each column of such a name, or else all rows that bear it as a label."""
    if drop is None:
        return table
    wanted = list(map(cell_text, drop if pd.api.types.is_list_like(drop) else [drop]))
    header = {name: column for column, name in enumerate(table.names) if name}
    columns = [header[name] for text in wanted if (name := as_spelled(text, header)) in header]
    if labels := [text for text in wanted if as_spelled(text, header) not in header]:
        table = _without_rows(table, labels, list(header))
    if len(set(columns)) == len(header) > 0 or not len(table.rows):
        raise InputError(
            f"`drop=` leaves nothing of {table.source}. Name fewer rows or columns, or leave out "
            "the whole file."
        )
    phrase = f"{named_list('column', map(table.title, columns))} (as asked)"
    return table.without(columns, phrase) if columns else table


def bears_name(table: Cells, name: str) -> bool:
    """Whether `drop=` would find the name in this table."""
    labels = {*table.names, *(label for each in _label_columns(table) for label in pd.unique(each))}
    return as_spelled(cell_text(name), labels) in labels


def _without_rows(table: Cells, labels: list[str], header: list[str]) -> Cells:
    keys = _label_columns(table)
    known = [label for texts in keys for label in pd.unique(texts)]
    labels = [as_spelled(label, set(known)) for label in labels]
    for label in labels:
        if label not in known:
            nearest = difflib.get_close_matches(label, [*header, *known[:1000]], n=4, cutoff=0)
            raise InputError(
                f"{table.source} has no row or column {label!r}, which `drop=` names. The nearest "
                f"names are {listed(map(repr, nearest))}."
            )
    is_dropped = np.any([pd.Index(texts).isin(labels) for texts in keys], axis=0)
    return table.keeping(~is_dropped, f"row {listed(map(repr, labels))} (as asked)")


def _label_columns(table: Cells) -> list[np.ndarray]:
    """The columns that name rows. Among numbered keys only the first counts, lest "1" hit all."""
    every = range(len(table.names))
    named = [c for c in every if (role_of(table.names[c]) or ("", 0))[0] in ("dataset", "model")]
    worded = [column for column in every if table.numbers(column).n_words]
    numbered = [c for c in [*named, *filter(table.names.__getitem__, every)] if c not in worded]
    first = numbered[:1] if numbered and table.numbers(numbered[0]).are_whole else []
    return [table.texts(column) for column in [*worded, *(first or [0])]]
