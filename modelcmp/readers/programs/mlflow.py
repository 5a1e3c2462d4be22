"""MLflow's runs, from `search_runs` or from "Download CSV"."""

from modelcmp.readers.files.cells import Cells
from modelcmp.readers.layouts.arrangement import plain_layout
from modelcmp.readers.layouts.layout import Layout
from modelcmp.readers.layouts.names import loose_role
from modelcmp.readers.layouts.roles import Roles, find_roles, free_columns
from modelcmp.readers.tidy import Options

_RUN_NAMES = ("tags.mlflow.runName", "Run Name", "Name")


def recognises(table: Cells) -> bool:
    return {"run_id", "status"} <= {*table.names} or {"Run ID", "Status"} <= {*table.names}


def lay_out(table: Cells, named: Roles, options: Options) -> Layout:
    """A run's name is its model's, unless a parameter names the model."""
    free = {table.names[column]: column for column in free_columns(table, named)}
    models = [column for name, column in free.items() if loose_role(name) == "model"]
    models += [free[name] for name in _RUN_NAMES if name in free]
    # "Models" lists the logged artefacts, and "Dataset" is empty unless one was logged.
    found = find_roles(table, named | {"artefacts": [free["Models"]] if "Models" in free else []})
    return plain_layout(table, {"model": found.get("model", models[:1])} | named, options)
