"""Reads a DataFrame as a table of cells."""

import numpy as np
import pandas as pd

from modelcmp.errors import InputError
from modelcmp.readers.files.cells import Cells, as_texts, cell_text
from modelcmp.readers.files.header import column_names

_SOURCE = "The frame"


def frame_cells(frame: pd.DataFrame) -> Cells:
    """The frame's index levels, then its columns."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"Expected a pandas DataFrame of scores; got {type(frame).__name__}.")
    if frame.empty:
        raise InputError("The frame is empty; it needs rows and columns of scores.")
    names = [cell_text(label) for label in _labels(frame.columns)]
    levels = {
        level: "" if name is None else cell_text(name)
        for level, name in enumerate(frame.index.names)
        if name is None or cell_text(name) not in names  # set_index(drop=False) keeps both.
    }
    index = [_cells(frame.index.get_level_values(level)) for level in levels]
    if set(frame.dtypes) == {np.dtype(float)}:
        columns = list(frame.to_numpy().T)
    else:
        columns = [_cells(column) for _, column in frame.items()]
    return Cells(
        _SOURCE,
        [*levels.values(), *column_names(names, _SOURCE)],
        [*index, *columns],
        frame.index if frame.index.is_unique else pd.RangeIndex(len(frame)),
        n_index=len(levels),
    )


def _labels(columns: pd.Index) -> list[object]:
    """One label per column; pivot_table adds levels that hold a single value."""
    if columns.nlevels == 1:
        return columns.tolist()
    levels = [columns.get_level_values(level) for level in range(columns.nlevels)]
    varying = [level for level in levels if level.nunique() > 1]
    if len(varying) > 1:
        raise InputError(
            "The frame's columns have several levels; select one metric, so that each column is "
            "a model, or stack the levels into columns named model and metric."
        )
    return (varying or levels)[-1].tolist()


def _cells(column: pd.Series | pd.Index) -> np.ndarray:
    if column.dtype.kind in "iu" and not column.hasnans:
        return column.to_numpy()
    if column.dtype.kind == "f":
        return column.to_numpy(dtype=getattr(column.dtype, "numpy_dtype", None), na_value=np.nan)
    return as_texts(column.to_numpy(dtype=object))
