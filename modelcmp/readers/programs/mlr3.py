"""The table that mlr3's `BenchmarkResult$score()` or `$aggregate()` gives."""

from modelcmp.readers.files.cells import Cells
from modelcmp.readers.layouts.arrangement import plain_layout
from modelcmp.readers.layouts.layout import Layout
from modelcmp.readers.layouts.roles import Roles, free_columns
from modelcmp.readers.tidy import Options


def recognises(table: Cells) -> bool:
    return {"task_id", "learner_id", "resampling_id"} <= {*table.names}


def lay_out(table: Cells, named: Roles, options: Options) -> Layout:
    """The iterations of the resampling "cv" are its folds."""
    free = {table.names[column]: column for column in free_columns(table, named)}
    is_cv = set(table.texts(table.names.index("resampling_id"))) == {"cv"}
    keys = {"dataset": "task_id", "model": "learner_id", "fold" if is_cv else "repeat": "iteration"}
    roles = {role: [free[name]] for role, name in keys.items() if name in free}
    return plain_layout(table, roles | named, options)
