"""Reads a DataFrame as cells."""

import numpy as np
import pandas as pd

from modelcmp.errors import InputError
from modelcmp.readers.files.cells import FRAME, Cells, as_texts, cell_text
from modelcmp.readers.files.header import column_names


def frame_cells(frame: pd.DataFrame, source: str = FRAME) -> Cells:
    """The frame's index levels, then its columns."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"Expected a pandas DataFrame of scores; got {type(frame).__name__}.")
    if frame.empty:
        raise InputError(f"{source} is empty; it needs rows and columns.")
    header = [
        list(map(cell_text, frame.columns.get_level_values(level)))
        for level in range(frame.columns.nlevels)
    ]
    names, shared = column_names(header, source)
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
        source,
        [*levels.values(), *names],
        [*index, *columns],
        frame.index if frame.index.is_unique else pd.RangeIndex(len(frame)),
        n_index=len(levels),
        caption=shared,
    )


def _cells(column: pd.Series | pd.Index) -> np.ndarray:
    if column.dtype.kind in "iu" and not column.hasnans:
        return column.to_numpy()
    if column.dtype.kind == "f":
        return column.to_numpy(dtype=getattr(column.dtype, "numpy_dtype", None), na_value=np.nan)
    return as_texts(column.to_numpy(dtype=object))
