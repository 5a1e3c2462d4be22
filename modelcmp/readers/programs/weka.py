"""The CSV file of Weka's Experimenter."""

from collections import Counter
from dataclasses import replace

import numpy as np

from modelcmp.readers.files.cells import Cells
from modelcmp.readers.layouts.arrangement import plain_layout
from modelcmp.readers.layouts.layout import Layout
from modelcmp.readers.layouts.roles import Roles, free_columns
from modelcmp.readers.tidy import Options

_ROLES = {
    "dataset": "key_dataset",
    "model": "key_scheme",
    "repeat": "key_run",
    "fold": "key_fold",
    "n_train": "number_of_training_instances",
    "n_test": "number_of_testing_instances",
}
_NO_METRICS = ("key_", "date_time", "number_of_t", "summary", "dev_", "num_fold", "num_run")
_DEFAULT_METRICS = ("percent_correct", "root_mean_squared_error")


def recognises(table: Cells) -> bool:
    """Whether the table has the Experimenter's key columns."""
    return {"key_dataset", "key_scheme"} <= {name.lower() for name in table.names}


def lay_out(table: Cells, named: Roles, options: Options) -> Layout:
    """Models get readable names. A file of averages has Avg_ and Dev_ before each measure."""
    position = {
        name.lower().removeprefix("avg_"): column for column, name in enumerate(table.names)
    }
    free = free_columns(table, named)
    roles = {role: [position[name]] for role, name in _ROLES.items() if position.get(name) in free}
    if "model" not in named and "key_scheme_options" in position:
        columns = list(table.columns)
        columns[position["key_scheme"]] = _model_names(
            table.texts(position["key_scheme"]), table.texts(position["key_scheme_options"])
        )
        table = replace(table, columns=columns)
    metrics = [
        position[name]
        for name in dict.fromkeys([*_DEFAULT_METRICS, *position])
        if position.get(name) in free and _is_metric(table, position[name])
    ]
    return plain_layout(table, roles | {"value": metrics} | named, options)


def _is_metric(table: Cells, column: int) -> bool:
    name = table.names[column].lower().removeprefix("avg_")
    if not name or name.startswith(_NO_METRICS):
        return False
    numbers = table.numbers(column)
    is_usable = numbers.n_numbers > numbers.n_words and not np.isinf(numbers.values).any()
    return name == _DEFAULT_METRICS[0] or is_usable


def _model_names(schemes: np.ndarray, options: np.ndarray) -> np.ndarray:
    """The class's own name; with its options, and its package, where that tells models apart."""
    pairs = list(zip(schemes, (text.strip("' ") for text in options), strict=True))
    distinct = set(pairs)
    n_variants = Counter(scheme for scheme, _ in distinct)
    n_namesakes = Counter(scheme.rpartition(".")[2] for scheme in n_variants)
    names = {}
    for scheme, option in distinct:
        short = scheme.rpartition(".")[2]
        name = short if n_namesakes[short] == 1 else scheme
        names[scheme, option] = f"{name} {option}".strip() if n_variants[scheme] > 1 else name
    return np.array([names[pair] for pair in pairs], dtype=object)
