"""Makes a `Record` of what the readers find in a file, a DataFrame or a fitted search."""

from typing import Any

import pandas as pd

from modelcmp.readers.files.cells import Cells
from modelcmp.readers.files.frames import frame_cells
from modelcmp.readers.files.read import read_cells
from modelcmp.readers.results import tidy_scores, tidy_search
from modelcmp.readers.tidy import Options, Tidy
from modelcmp.scores.record import MetricInfo, Record


def import_file(
    path: Any, *, sheet: str | int | None = None, encoding: str = "utf-8", **options: Any
) -> Record:
    return import_table(read_cells(path, sheet=sheet, encoding=encoding), **options)


def import_table(table: Cells, **options: Any) -> Record:
    return _record(tidy_scores(table, Options(**options)))


def import_frame(frame: pd.DataFrame, **options: Any) -> Record:
    return import_table(frame_cells(frame), **options)


def import_search(fitted_search: Any, *, design: Any = None) -> Record:
    return _record(tidy_search(fitted_search, design))


def _record(tidy: Tidy) -> Record:
    metrics = {name: MetricInfo(way) for name, way in tidy.directions.items()}
    return Record(tidy.frame, tidy.design, metrics, tidy.notes)
