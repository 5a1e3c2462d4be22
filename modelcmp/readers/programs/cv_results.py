"""The `cv_results_` of a scikit-learn search, as a table."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from modelcmp.direction import higher_is_better
from modelcmp.errors import InputError
from modelcmp.readers.files.cells import Cells
from modelcmp.readers.layouts.directions import Directions
from modelcmp.readers.layouts.layout import Layout
from modelcmp.readers.layouts.names import metric_priority
from modelcmp.readers.layouts.roles import Roles, find_roles

_SPLIT_SCORE = re.compile(r"split(\d+)_test_(.+)", re.IGNORECASE)
_SELECTION_NOTE = (
    "The models are candidates of one search, scored on the splits that choose among them: "
    "the best of many looks better than it will on new data."
)


def is_cv_results(table: Cells) -> bool:
    """Whether the table has a search's score per split."""
    return any(map(_SPLIT_SCORE.fullmatch, table.names))


def cv_results_layout(table: Cells, named: Roles, *, first_metric: object) -> Layout:
    """A model per row, and a column per split and metric."""
    if {"iter", "n_resources"} <= {name.lower() for name in table.names}:
        raise InputError(
            "Successive halving scores its candidates on different amounts of data and drops the "
            "weak ones, so they cannot be compared. Evaluate the finalists on the same splits."
        )
    roles = {
        role: columns
        for role, columns in find_roles(table, named).items()
        if role in ("dataset", "model", "repeat")
    }
    if not named.get("model"):
        candidates = _candidates(table, roles)
        roles["model"] = [len(table.names)]
        table = replace(table, names=[*table.names, "params"], columns=[*table.columns, candidates])
    found = {c: m for c, name in enumerate(table.names) if (m := _SPLIT_SCORE.fullmatch(name))}
    order = {c: (m[2] != first_metric, metric_priority(m[2])) for c, m in found.items()}
    scores = {
        column: {"fold": found[column][1], "metric": found[column][2]}
        for column in sorted(found, key=order.__getitem__)
    }
    return Layout(table, roles, scores, (_SELECTION_NOTE,), has_folds=True)


def in_natural_units(
    frame: pd.DataFrame, negated: Mapping[str, bool]
) -> tuple[pd.DataFrame, Directions]:
    """Undo the sign by which scikit-learn makes losses point up; any other score does so already.

    `negated` says for which metrics that sign is known to be there.
    """
    names: dict[str, str] = {}
    directions: Directions = {}
    values = frame["value"].copy()
    metrics = list(frame["metric"].unique())
    for metric in metrics:
        rows = frame["metric"] == metric
        is_loss = higher_is_better(metric) is False
        looks_negated = (is_loss or metric.startswith("neg_")) and not (values[rows] > 0).any()
        is_negated = negated.get(metric) or looks_negated
        plain = metric.removeprefix("neg_")
        names[metric] = plain if is_negated and plain not in metrics else metric
        directions[names[metric]] = not (is_negated or is_loss)
        if is_negated:
            values[rows] = 0 - values[rows]
    return frame.assign(metric=frame["metric"].map(names), value=values), directions


def _candidates(table: Cells, roles: Roles) -> np.ndarray:
    """Each row's parameters, after the name in a model column if there is one."""
    position = {name.lower(): column for column, name in enumerate(table.names)}
    if "params" in position:
        names = list(map(_readable, table.texts(position["params"])))
    else:
        settings = [
            [f"{table.names[column][6:]}={text}" if text else "" for text in table.texts(column)]
            for name, column in position.items()
            if name.startswith("param_")
        ]
        names = [", ".join(filter(None, row)) for row in zip(*settings, strict=True)]
    names = [name or "defaults" for name in names] or ["candidate"] * len(table.rows)
    for column in roles.get("model", []):
        names = [f"{model} {name}" for model, name in zip(table.texts(column), names, strict=True)]
    others = [table.texts(c) for role in ("dataset", "repeat") for c in roles.get(role, [])]
    return np.array(list(_numbered(zip(names, *others, strict=True))), dtype=object)


def _readable(params: str) -> str:
    """{'C': np.float64(0.1), 'kernel': 'rbf'} as "C=0.1, kernel=rbf"."""
    text = re.sub(r"np\.\w+\(([^()]*)\)", r"\1", " ".join(params.split()))
    return re.sub(r"'([^']*)': ", r"\1=", text).removeprefix("{").removesuffix("}").replace("'", "")


def _numbered(keys: Iterable[tuple[str, ...]]) -> Iterable[str]:
    """The first part of each key, numbered if it repeats: a random search may draw it twice."""
    seen: Counter[tuple[str, ...]] = Counter()
    for key in keys:
        seen[key] += 1
        yield key[0] if seen[key] == 1 else f"{key[0]} ({seen[key]})"
