"""What a ranking does about cells that have no score."""

import numpy as np
import pandas as pd

from modelcmp.analysis.samples.selection import Selection
from modelcmp.errors import InputError
from modelcmp.wording import counted, listed

MISSING_CHOICES = ("raise", "drop-datasets", "drop-models", "worst", "keep")
_ANY_REMEDY = (
    'Choose `missing="drop-datasets"`, `missing="drop-models"`, `missing="worst"` (a failed '
    'run ranks last) or `missing="keep"` (each pair on the datasets that both have).'
)
_DROP = (
    "This statistic needs every model's score on the same datasets: choose "
    '`missing="drop-datasets"` or `missing="drop-models"`. Only the win rate can rank a failed '
    "run last, or keep a gap."
)


def settle_missing(
    selection: Selection, missing: str, *, allows_gaps: bool = True
) -> tuple[pd.DataFrame, list[str]]:
    """The table to rank and the notes to print. Gaps remain under "worst" and "keep"."""
    table = selection.cells()[0]
    gaps = np.isnan(table.to_numpy())
    if not gaps.any():
        return table, []
    if missing == "drop-models":
        lacking = gaps.any(axis=0)
        return table.loc[:, ~lacking], [_left_out(table.columns[lacking], "model")]
    if missing == "drop-datasets":
        lacking = gaps.any(axis=1)
        return table[~lacking], [_left_out(table.index[lacking], "dataset")]
    if missing == "raise" or not allows_gaps:
        remedy = _ANY_REMEDY if allows_gaps else _DROP
        raise selection.gap_error(f"{_places(table, gaps)} {remedy}")
    lacking = (~gaps).sum(axis=1) < (1 if missing == "worst" else 2)
    notes = [_left_out(table.index[lacking], "dataset")] if lacking.any() else []
    cells = counted(int(gaps[~lacking].sum()), "missing score")
    if missing == "worst":
        return table[~lacking], [*notes, f"Ranked last, as failed runs: {cells}."]
    if (absent := gaps[~lacking].all(axis=0)).any():
        raise InputError(
            f"{listed(table.columns[absent])} share no dataset with another model. Leave them out."
        )
    kept = f"With {cells}, each pair is tested on the datasets that both have."
    return table[~lacking], [*notes, kept]


def _left_out(names: pd.Index, noun: str) -> str:
    return f"Left out for missing scores: {counted(len(names), noun)} ({listed(names)})."


def _places(table: pd.DataFrame, gaps: np.ndarray) -> str:
    cells = [
        f"model {table.columns[column]!r} on dataset {table.index[row]!r}"
        for row, column in np.argwhere(gaps)[:3]
    ]
    more = int(gaps.sum()) - len(cells)
    return (
        f"Missing score (NaN, absent or with a failed fold): {'; '.join(cells)}"
        f"{f'; and {more:,} more' if more else ''}."
    )
