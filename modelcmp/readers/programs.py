"""The exports of particular programs. Each only says which axes have which roles."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.columns import UNNAMED_METRIC
from modelcmp.design import Design
from modelcmp.direction import higher_is_better
from modelcmp.errors import InputError
from modelcmp.readers import axes, names
from modelcmp.readers.roles import Stated
from modelcmp.readers.table import Column, Table, frame_table
from modelcmp.splits.designs import design_of_search

_OUR_COLUMNS = ("dataset", "model", "repeat", "fold", "metric", "value")
_WEKA_ROLES = {
    "dataset": "key_dataset",
    "model": "key_scheme",
    "repeat": "key_run",
    "fold": "key_fold",
    "n_train": "number_of_training_instances",
    "n_test": "number_of_testing_instances",
}
_WEKA_OTHERS = ("key_", "date_time", "number_of_t", "summary", "dev_", "num_fold", "num_run")
_SPLIT_SCORE = re.compile(r"split(\d+)_test_(.+)", re.IGNORECASE)
_OWN_SCORES = {
    "ClassifierMixin.score": "accuracy",
    "KNeighborsClassifier.score": "accuracy",
    "RegressorMixin.score": "r2",
}
_SELECTION_NOTE = (
    "The models are candidates of one search, scored on the splits that choose among them: "
    "the best of many looks better than it will on new data."
)


@dataclass(frozen=True)
class Export:
    """A table, and what the program that wrote it implies.

    Attributes:
        columns: The axes of each role, as `columns=` would give them.
        is_exact: Whether every row and column is known to be a score.
        most_folds: Up to how many folds can be taken as one k-fold cross-validation.
    """

    table: Table
    columns: Stated
    directions: Mapping[str, bool | None] = field(default_factory=dict)
    is_exact: bool = False
    most_folds: int = 10


def recognised(table: Table, stated: Stated) -> Export:
    """The table as its program means it. What the caller `stated` comes first."""
    header = {name.lower() for name in table.named}
    if any(map(_SPLIT_SCORE.fullmatch, header)) and "value" not in stated:
        export = _search(table, stated)
    elif {"key_dataset", "key_scheme"} <= header:
        export = _weka(table)
    elif {"run_id", "status"} <= header or {"run id", "status"} <= header:
        export = Export(table, {}) if "model" in stated else _mlflow(table)
    elif {"task_id", "learner_id", "resampling_id"} <= table.named.keys():
        is_cv = set(table.named["resampling_id"].labels) == {"cv"}
        split = {"fold" if is_cv else "repeat": ["iteration"]} if "iteration" in header else {}
        export = Export(table, {"dataset": ["task_id"], "model": ["learner_id"], **split})
    elif set(_OUR_COLUMNS) <= table.named.keys():
        own = [*_OUR_COLUMNS, "n_train", "n_test", "fit_time"]
        table = table.without([c for c in table.columns if c.name == "predict_time"])
        export = Export(table, {role: [role] for role in own if role in table.named}, is_exact=True)
    else:
        return Export(table, stated)
    taken = {name.casefold() for own in stated.values() for name in own}
    free = {r: [n for n in own if n.casefold() not in taken] for r, own in export.columns.items()}
    return replace(export, columns={role: own for role, own in free.items() if own} | stated)


def _weka(table: Table) -> Export:
    """A file of averages has Avg_ and Dev_ before each measure."""
    found = {name.lower().removeprefix("avg_"): column for name, column in table.named.items()}
    columns = {role: [found[name].name] for role, name in _WEKA_ROLES.items() if name in found}
    first = [name for name in ("percent_correct", "root_mean_squared_error") if name in found]
    columns["value"] = [
        column.name
        for name in dict.fromkeys([*first, *found])
        if not name.startswith(_WEKA_OTHERS) and (column := found[name]).number
        if column.n_numbers > column.n_words and not np.isinf(column.values).any()
    ]
    scheme, options = found["key_scheme"], found.get("key_scheme_options")
    if options is None:
        return Export(table, columns)
    # A scheme goes by its class's name, with its package and options where they tell it apart.
    pairs = list(zip(scheme.texts, (text.strip("' ") for text in options.texts), strict=True))
    n_variants = Counter(name for name, _ in set(pairs))
    n_namesakes = Counter(name.rpartition(".")[2] for name in n_variants)

    def model(name: str, option: str) -> str:
        short = name.rpartition(".")[2] if n_namesakes[name.rpartition(".")[2]] == 1 else name
        return f"{short} {option}".strip() if n_variants[name] > 1 else short

    named = replace(scheme, cells=np.array([model(*pair) for pair in pairs], dtype=object))
    return Export(
        replace(table, columns=[named if c is scheme else c for c in table.columns]), columns
    )


def _mlflow(table: Table) -> Export:
    """A run's name is its model's, unless a parameter with several values names the model."""
    # "Models" lists the logged artefacts. An optimizer is a setting, as is what some runs lack.
    named = [
        name
        for name, column in table.named.items()
        if names.loose_role(name.removesuffix("_type")) == "model" and column.n_labels > 1
        if name != "Models" and "optimizer" not in name.lower()
        if "model" in name.lower() or not column.is_empty.any()
    ]
    named.sort(key=lambda name: not names.role_of(name))
    named += [name for name in ("tags.mlflow.runName", "Run Name", "Name") if name in table.named]
    if not named:
        return Export(table, {})
    whole = table.named[named[0]]
    bare, *splits = axes.with_numbered_splits(whole, table.columns)
    columns = [bare if column is whole else column for column in table.columns]
    return Export(replace(table, columns=[*columns, *splits]), {"model": named[:1]})


def fitted_search(search: Any) -> tuple[Export, Design]:
    """A fitted search's scores under their metrics' names, and its design."""
    if not isinstance(results := getattr(search, "cv_results_", None), Mapping):
        raise InputError(
            f"Expected a fitted search, such as GridSearchCV after fit(); this "
            f"{type(search).__name__} has no cv_results_."
        )
    splits = {name: found for name in results if (found := _SPLIT_SCORE.fullmatch(name))}
    if not splits:
        raise InputError(f"This {type(search).__name__} keeps no score per split in cv_results_.")
    scorers, refit = getattr(search, "scorer_", None), getattr(search, "refit", None)
    columns = {name: results[name] for name in sorted(splits, key=lambda n: splits[n][2] != refit)}
    if "split0_test_score" in results and not getattr(search, "multimetric_", False):
        scorers = {(sole := _search_metric(search)): scorers}
        columns = {name.replace("score", sole): values for name, values in columns.items()}
    columns |= {name: results[name] for name in ("iter", "n_resources") if name in results}
    # Optuna's search keeps the parameters in its trials.
    trials = (trial.params for trial in getattr(search, "trials_", ()))
    if candidates := [repr(dict(params)) for params in results.get("params", trials)]:
        columns["params"] = candidates
    scorers = scorers if isinstance(scorers, Mapping) else {}
    signs = {name: getattr(scorer, "_sign", 1) > 0 for name, scorer in scorers.items()}
    design = design_of_search(search, len({found[1] for found in splits.values()}))
    return _search(frame_table(pd.DataFrame(columns)), {}, signs), design


def _search_metric(search: Any) -> str:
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


def _search(table: Table, stated: Stated, signs: Mapping[str, bool] | None = None) -> Export:
    """A model per row, and a column per split and metric. Losses lose their minus sign."""
    if table.find("iter") and table.find("n_resources"):
        raise InputError(
            "Successive halving scores its candidates on different amounts of data and drops the "
            "weak ones, so they cannot be compared. Evaluate the finalists on the same splits."
        )
    found = {c: match for c in table.columns if (match := _SPLIT_SCORE.fullmatch(c.name))}
    metrics = list(dict.fromkeys(match[2] for match in found.values()))
    scores, directions, notes = [], {}, [*table.notes, _SELECTION_NOTE]
    for metric in metrics if signs is not None else sorted(metrics, key=names.metric_priority):
        columns = [column for column in found if found[column][2] == metric]
        values = table.read_values(columns)
        is_loss, plain = higher_is_better(metric) is False, metric.removeprefix("neg_")
        is_negated = (is_loss or plain != metric) and not (values > 0).any()
        is_negated = is_negated or not (signs or {}).get(metric, True)
        name = plain if is_negated and plain not in metrics else metric
        directions[name] = not (is_negated or is_loss)
        if is_loss and not is_negated and metric in (signs or ()):
            notes.append(
                f"Lower {name} is taken as better, but the search chose the highest. To correct "
                "the search, give make_scorer greater_is_better=False."
            )
        for column, own in zip(columns, 0 - values if is_negated else values, strict=True):
            scores.append(replace(column, path=(f"split{found[column][1]}", name), cells=own))
    keys = [c for c in table.columns if c not in found]
    given = [table.find(name) for own in stated.values() for name in own]
    kept = [
        c for c in keys if c in given or not c.number or _is_search_key(c, ("dataset", "repeat"))
    ]
    if "model" not in stated:
        kept.append(Column(("params",), np.array(_candidates(table, kept), dtype=object), number=1))
    table = replace(table, columns=[*kept, *scores], levels=(), notes=tuple(notes))
    columns_of = {"model": ["params"], "fold": ["@header"], "metric": ["@header2"]}
    # A table does not say what its splits are; five is scikit-learn's default.
    return Export(
        table,
        columns_of | {"value": [c.name for c in scores]},
        directions,
        is_exact=True,
        most_folds=5,
    )


def _is_search_key(column: Column, roles: tuple[str, ...]) -> bool:
    return names.role_of(column.name) in roles and column.name.lower() != "params"


def _candidates(table: Table, keys: list[Column]) -> list[str]:
    """Each row's parameters, after the name in a model column if there is one."""
    if params := table.find("params"):
        # {'C': np.float64(0.1), 'kernel': 'rbf'} becomes "C=0.1, kernel=rbf".
        texts = [re.sub(r"np\.\w+\(([^()]*)\)", r"\1", " ".join(t.split())) for t in params.texts]
        texts = [re.sub(r"'([^']*)': ", r"\1=", text) for text in texts]
        found = [re.sub(r"^\{|\}$|'", "", text) for text in texts]
    else:
        settings = [
            [f"{name[6:]}={text}" if text else "" for text in column.texts]
            for name, column in table.named.items()
            if name.lower().startswith("param_")
        ]
        found = [", ".join(filter(None, row)) for row in zip(*settings, strict=True)]
    labels = pd.Series([name or "defaults" for name in found] or ["candidate"] * len(table.rows))
    for column in (column for column in table.columns if _is_search_key(column, ("model",))):
        labels = column.texts + " " + labels
    # A random search may draw the same parameters twice.
    draws = labels.groupby([labels, axes.row_codes(keys, len(labels))]).cumcount() + 1
    return [name if n == 1 else f"{name} ({n})" for name, n in zip(labels, draws, strict=True)]
