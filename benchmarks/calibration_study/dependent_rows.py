"""Equally good models on one test set with repeated samples, groups, weights or subgroups.

Each problem gets the default test, through `compare_items` or `compare_predictions`.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import modelcmp as mc

from .designs import ALPHA
from .study import claims_and_warnings, rates

TRIALS = 1000
ONE_LARGE_GROUP = (231, 75, 44, 34, 32, 22, 22, 19, 10, 8, 2, 1)
N_SAMPLES = 10


def _marks(rng, units, *, n_models=2, skill=1.0, luck=0.0):
    """Right or wrong. A unit has a difficulty for all models, and `luck` with each one apart."""
    n_units = max(units) + 1
    logits = skill + rng.normal(size=n_units) + luck * rng.normal(size=(n_models, n_units))
    marks = rng.random((n_models, len(units))) < expit(logits[:, units])
    return dict(zip("abcdefghij", marks.astype(float), strict=False))


def _found(way, result):
    return {"way": way, **claims_and_warnings(result.pairs["significant"].any(), result)}


_compare = partial(mc.compare_items, higher_is_better=True)


def independent(n, n_models, skill, rng):
    result = _compare(_marks(rng, np.arange(n), n_models=n_models, skill=skill))
    yield _found("default", result)


def repeated_samples(n, rng):
    items = np.arange(n).repeat(N_SAMPLES)
    marks = _marks(rng, items, luck=1.5)
    yield _found("default", _compare(pd.DataFrame(marks).assign(item=items), item="item"))
    yield _found("ids left out", _compare(marks))


def in_groups(sizes, rng):
    groups = np.arange(len(sizes)).repeat(sizes)
    yield _found("default", _compare(_marks(rng, groups, luck=1.0), groups=groups))


def weighted(n, spread, rng):
    """Log-normal weights, whose logarithm has the standard deviation `spread`."""
    weights = rng.lognormal(sigma=spread, size=n)
    yield _found("default", _compare(_marks(rng, np.arange(n)), sample_weight=weights))


def _in_subgroups(result, equal=True):
    varies = result.heterogeneity["pvalue"].iloc[0] < ALPHA
    found = {"way": "default", "false positives, difference varies": varies}
    return found | (
        claims_and_warnings(result.subgroups["significant"].any(), result) if equal else {}
    )


def subgroups_of_marks(sizes, gap, rng):
    """With a `gap`, the first model is better by as much in every subgroup."""
    by = np.arange(len(sizes)).repeat(sizes)
    marks = _marks(rng, np.arange(len(by)))
    marks["b"] *= rng.random(len(by)) >= gap
    yield _in_subgroups(_compare(marks, by=by), equal=not gap)


def subgroups_by_metric(sizes, scoring, rng):
    by = np.arange(len(sizes)).repeat(sizes)
    y = (rng.random(len(by)) < 0.3).astype(int)
    scores = dict(zip("ab", rng.normal(y, size=(2, len(by))), strict=True))
    options = {"threshold": 0.5} if scoring == "f1" else {}
    yield _in_subgroups(mc.compare_predictions(y, scores, scoring=scoring, by=by, **options))


def _log_normal_sizes(n_groups, spread):
    return np.ceil(np.random.default_rng(0).lognormal(1.5, spread, n_groups)).astype(int)


NULLS = {
    "independent, 50": partial(independent, 50, 2, 1),
    "independent, 500": partial(independent, 500, 2, 1),
    "independent, 200, 6 models": partial(independent, 200, 6, 1),
    "independent, 200, 6 models, few errors": partial(independent, 200, 6, 4),
    "30 items, 10 samples": partial(repeated_samples, 30),
    "200 items, 10 samples": partial(repeated_samples, 200),
    "12 equal groups": partial(in_groups, [40] * 12),
    "12 groups, one large": partial(in_groups, ONE_LARGE_GROUP),
    "50 equal groups": partial(in_groups, [10] * 50),
    "57 skewed groups": partial(in_groups, _log_normal_sizes(57, 1.2)),
    "200 skewed groups": partial(in_groups, _log_normal_sizes(200, 1.0)),
    "weights, spread 1, 200": partial(weighted, 200, 1),
    "weights, spread 2, 200": partial(weighted, 200, 2),
    "weights, spread 1, 1,000": partial(weighted, 1000, 1),
    "weights, spread 2, 1,000": partial(weighted, 1000, 2),
    "5 subgroups of 100": partial(subgroups_of_marks, [100] * 5, 0),
    "10 subgroups of 20": partial(subgroups_of_marks, [20] * 10, 0),
    "subgroups of 15 to 400, one gap": partial(subgroups_of_marks, [400, 100, 50, 25, 15], 0.15),
    "5 subgroups of 100, AUC": partial(subgroups_by_metric, [100] * 5, "roc_auc"),
    "8 subgroups of 30, AUC": partial(subgroups_by_metric, [30] * 8, "roc_auc"),
    "5 subgroups of 40, F1": partial(subgroups_by_metric, [40] * 5, "f1"),
}


def measure(run):
    return rates(run, NULLS, ["way"], TRIALS)
