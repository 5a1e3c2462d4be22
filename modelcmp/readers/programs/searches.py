"""A scikit-learn search: its `cv_results_` as a table, or the fitted search itself."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.design import Design
from modelcmp.direction import higher_is_better
from modelcmp.errors import InputError
from modelcmp.readers.files.cells import Cells
from modelcmp.readers.files.frames import frame_cells
from modelcmp.readers.layouts.arrangement import plain_layout
from modelcmp.readers.layouts.layout import Layout
from modelcmp.readers.layouts.names import metric_priority
from modelcmp.readers.layouts.roles import Roles, find_roles
from modelcmp.readers.tidy import UNNAMED_METRIC, Options
from modelcmp.splits.designs import design_of_search

_OWN_SCORES = {
    "ClassifierMixin.score": "accuracy",
    "KNeighborsClassifier.score": "accuracy",
    "RegressorMixin.score": "r2",
}
# What a search's table holds besides its scores per split.
_DERIVED = re.compile(r"params?$|param_|(mean|std|rank)_|split\d+_train_", re.IGNORECASE)
_SPLIT_SCORE = re.compile(r"split(\d+)_test_(.+)", re.IGNORECASE)
_SELECTION_NOTE = (
    "The models are candidates of one search, scored on the splits that choose among them: "
    "the best of many looks better than it will on new data."
)


def recognises(table: Cells) -> bool:
    return any(map(_SPLIT_SCORE.fullmatch, table.names))


def lay_out(table: Cells, named: Roles, options: Options) -> Layout:
    if "value" in named:
        return plain_layout(table, named, options)
    return _layout(table, named, signs={}, first_metric=None)


def fitted_layout(search: Any) -> tuple[Layout, Design]:
    """The layout of a fitted search's scores under their metrics' names, and its design."""
    if not isinstance(results := getattr(search, "cv_results_", None), Mapping):
        raise InputError(
            f"Expected a fitted search, such as GridSearchCV after fit(); this "
            f"{type(search).__name__} has no cv_results_."
        )
    splits = {name: found for name in results if (found := _SPLIT_SCORE.fullmatch(name))}
    if not splits:
        raise InputError(f"This {type(search).__name__} keeps no score per split in cv_results_.")
    scorers = getattr(search, "scorer_", None)
    if "split0_test_score" in results and not getattr(search, "multimetric_", False):
        scorers = {(sole := _metric_name(search)): scorers}
        columns = {name.replace("score", sole): results[name] for name in splits}
    else:
        columns = {name: results[name] for name in splits}
    columns |= {name: results[name] for name in ("iter", "n_resources") if name in results}
    # Optuna's search keeps the parameters in its trials.
    trials = (trial.params for trial in getattr(search, "trials_", ()))
    if candidates := [repr(dict(params)) for params in results.get("params", trials)]:
        columns["params"] = candidates
    scorers = scorers if isinstance(scorers, Mapping) else {}
    signs = {name: getattr(scorer, "_sign", 1) for name, scorer in scorers.items()}
    layout = _layout(frame_cells(pd.DataFrame(columns)), {}, signs, getattr(search, "refit", None))
    return layout, design_of_search(search, len({found[1] for found in splits.values()}))


def _layout(table: Cells, named: Roles, signs: Mapping[str, int], first_metric: object) -> Layout:
    """A model per row, and a column per split and metric. Losses lose their minus sign."""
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
    roles["derived"] = [column for column, name in enumerate(table.names) if _DERIVED.match(name)]
    if not named.get("model"):
        table = table.adding("params", _candidates(table, roles))
        roles["derived"] += roles.get("model", [])
        roles["model"] = [len(table.names) - 1]
    found = {c: m for c, name in enumerate(table.names) if (m := _SPLIT_SCORE.fullmatch(name))}
    metrics = list(dict.fromkeys(match[2] for match in found.values()))
    scores: dict[int, dict[str, str]] = {}
    directions, negated, notes = {}, [], [_SELECTION_NOTE]
    for metric in sorted(metrics, key=lambda name: (name != first_metric, metric_priority(name))):
        columns = [column for column in found if found[column][2] == metric]
        is_loss, plain = higher_is_better(metric) is False, metric.removeprefix("neg_")
        is_positive = any((table.numbers(column).values > 0).any() for column in columns)
        is_negated = signs.get(metric, 1) < 0 or ((is_loss or plain != metric) and not is_positive)
        name = plain if is_negated and plain not in metrics else metric
        scores |= {column: {"fold": found[column][1], "metric": name} for column in columns}
        directions[name] = not (is_negated or (is_loss and metric not in signs))
        negated += [name] * is_negated
        if is_loss and directions[name]:
            notes.append(
                f"{name} is named like a loss, but its scorer says that higher is better, and the "
                "search chose by that. If not, give make_scorer greater_is_better=False."
            )
    return Layout(table, roles, scores, tuple(notes), True, directions, tuple(negated))


def _metric_name(search: Any) -> str:
    scoring = getattr(search, "scoring", None)
    if isinstance(scoring, str):
        return scoring
    if scoring is not None:
        name = getattr(getattr(scoring, "_score_func", scoring), "__name__", "")
        return name if name.isidentifier() else UNNAMED_METRIC
    estimator: Any = getattr(search, "best_estimator_", getattr(search, "estimator", None))
    while hasattr(estimator, "steps"):
        estimator = estimator.steps[-1][1]
    method = getattr(type(estimator), "score", None)
    return _OWN_SCORES.get(getattr(method, "__qualname__", ""), UNNAMED_METRIC)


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
