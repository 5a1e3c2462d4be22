"""Equally good models on one test set: independent rows, groups, weights and subgroups.

Each problem gets the default test, through `compare_items` or `compare_predictions`.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import modelcmp as mc
from modelcmp.stats.one_test_set.sequential import confidence_sequence

from .designs import ALPHA
from .study import rates

TRIALS = 400
ONE_LARGE_GROUP = (231, 75, 44, 34, 32, 22, 22, 19, 10, 8, 2, 1)
N_SAMPLES = 10

_items = partial(mc.compare_items, higher_is_better=True, ordered=False)
_predictions = partial(mc.compare_predictions, ordered=False)


def _marks(rng, units, *, n_models=2, skill=1.0, luck=0.0):
    """Right or wrong. A unit has a difficulty for all models, and `luck` with each one apart."""
    n_units = max(units) + 1
    logits = skill + rng.normal(size=n_units) + luck * rng.normal(size=(n_models, n_units))
    marks = rng.random((n_models, len(units))) < expit(logits[:, units])
    return dict(zip("abcdefghij", marks.astype(float), strict=False))


def _claims(result, measure="false positives"):
    return {measure: result.pairs["significant"].any()}


def independent(n, n_models, skill, rng):
    yield _claims(_items(_marks(rng, np.arange(n), n_models=n_models, skill=skill)))


def repeated_samples(n, rng):
    items = np.arange(n).repeat(N_SAMPLES)
    yield _claims(_items(pd.DataFrame(_marks(rng, items, luck=1.5)).assign(id=items), item="id"))


def in_groups(sizes, rng):
    groups = np.arange(len(sizes)).repeat(sizes)
    yield _claims(_items(_marks(rng, groups, luck=1.0), groups=groups))


def weighted(n, spread, rng):
    """Log-normal weights, whose logarithm has the standard deviation `spread`."""
    weights = rng.lognormal(sigma=spread, size=n)
    yield _claims(_items(_marks(rng, np.arange(n)), sample_weight=weights))


def skewed(n, spread, rng):
    """Log-normal scores against normal ones of the same mean."""
    scores = {"a": rng.lognormal(-(spread**2) / 2, spread, n), "b": rng.normal(1, 0.3, n)}
    yield _claims(_items(scores))
    yield _claims(_items(scores, test="paired-t"), "false positives, paired t")


def rankings(n, positives, scoring, rng, spread=1.0, gap=0.0):
    """Binormal scores. The first model's positives have this `spread`, at the same AUC."""
    y = rng.permutation(n) < positives
    shared, own = rng.normal(size=(2, n))
    noise = 0.7 * shared + np.sqrt(0.51) * own
    first = np.where(y, (1.8 + gap) * np.sqrt((1 + spread**2) / 2) + spread * noise, noise)
    scores, measure = {"a": first, "b": 1.8 * y + shared}, "power" if gap else "false positives"
    yield _claims(_predictions(y, scores, scoring=scoring), measure)
    if scoring == "roc_auc":
        yield _claims(_predictions(y, scores, scoring=scoring, test="delong"), f"{measure}, DeLong")


def labels(n, n_classes, scoring, rng, gap=0.0):
    """Classes whose sizes fall as 1, 1/2, 1/3, and so on."""
    shares = 1 / np.arange(1, n_classes + 1)
    y = rng.choice(n_classes, n, p=shares / shares.sum())
    guesses = {
        name: np.where(rng.random(n) < skill, y, rng.integers(n_classes, size=n))
        for name, skill in [("a", 0.7 + gap), ("b", 0.7)]
    }
    yield _claims(_predictions(y, guesses, scoring=scoring), "power" if gap else "false positives")
    if gap:
        bootstrap = _predictions(y, guesses, scoring=scoring, test="bootstrap")
        yield _claims(bootstrap, "power, bootstrap")


def amounts(n, scoring, rng):
    y = rng.normal(scale=2, size=n)
    outputs = {name: y + rng.standard_t(5, n) for name in "ab"}
    yield _claims(_predictions(y, outputs, scoring=scoring))


def _median_error(y, predicted):
    return np.median(np.abs(y - predicted))


def at_the_switch(scoring, rng):
    """The influence function's standard error against the jackknife's, where it takes over."""
    y = (rng.random(301) < 0.3).astype(int)
    outputs = {name: rng.normal(1.5 * y) for name in "ab"}
    options = {"scoring": scoring, "threshold": 0.75 if scoring == "f1" else None}
    # The rows needed go with the square of the standard error.
    ours, jackknife = (
        _predictions(y, outputs, test=test, **options).sample_size(1e-3)
        for test in ("adjusted-t", "jackknife")
    )
    ratio = np.sqrt(ours / jackknife)
    yield {"ratio of standard errors": ratio, "within 5%": abs(ratio - 1) < 0.05}


def at_the_switch_to_blocks(rng):
    """The interval from blocks on 50,000 rows against the bootstrap's on one row fewer."""
    errors = pd.DataFrame(rng.standard_t(5, (50_000, 2)), columns=["a", "b"])
    options = {"scoring": "median_absolute_error", "n_resamples": 500}
    blocks, bootstrap = (
        np.ptp(_predictions(np.zeros(n), errors[:n], **options).confidence_interval())
        for n in (50_000, 49_999)
    )
    ratio = blocks / bootstrap
    yield {"ratio of widths": ratio, "within 5%": abs(ratio - 1) < 0.05}


def macro_average(sizes, rng):
    """The models are better on different tasks, and equal on average."""
    tasks = np.arange(len(sizes)).repeat(sizes)
    leads = np.linspace(-0.1, 0.1, len(sizes))[tasks]
    marks = {
        name: rng.random(len(tasks)) < 0.7 + side * leads for name, side in [("a", 1), ("b", -1)]
    }
    yield _claims(_items(marks, macro=tasks))


def pass_at_5(n, rng):
    marks = _marks(rng, np.arange(n).repeat(N_SAMPLES), luck=1.5)
    samples = {name: each.reshape(n, N_SAMPLES) for name, each in marks.items()}
    yield _claims(_items(samples, metric="pass@5"))


def sequential(skill, rng):
    """A look after every 10 of 5,000 items, by the function that `sequential=True` calls."""
    gaps = np.subtract(*_marks(rng, np.arange(5000), skill=skill).values())
    n = np.arange(30, 5001, 10)
    means, squares = gaps.cumsum()[n - 1] / n, (gaps**2).cumsum()[n - 1] / n
    errors = np.sqrt((squares - means**2) / (n - 1) + 1 / n**2)
    looks = zip(means.tolist(), errors.tolist(), n.tolist(), strict=True)
    test = partial(confidence_sequence, alpha=ALPHA, alternative="two-sided")
    yield {
        "false positives": any(test(*look).pvalue < ALPHA for look in looks),
        "false positives, z-test": (np.abs(means) > 1.96 * errors).any(),
    }


def calibrated(n, rng):
    risk = expit(rng.normal(0, 1.5, n))
    outputs = {"true": risk, "constant": np.full(n, 0.5)}
    yield _claims(_predictions(rng.random(n) < risk, outputs, scoring="ece"))


def _in_subgroups(result, equal=True):
    found = {"false positives, difference varies": result.heterogeneity["pvalue"].iloc[0] < ALPHA}
    return found | ({"false positives": result.subgroups["significant"].any()} if equal else {})


def subgroups_of_marks(sizes, gap, rng):
    """With a `gap`, the first model is better by as much in every subgroup."""
    by = np.arange(len(sizes)).repeat(sizes)
    marks = _marks(rng, np.arange(len(by)))
    marks["b"] *= rng.random(len(by)) >= gap
    yield _in_subgroups(_items(marks, by=by), equal=not gap)


def subgroups_of_skewed_scores(n_subgroups, size, rng):
    n = n_subgroups * size
    scores = {"a": rng.lognormal(-0.5, 1, n), "b": rng.normal(1, 0.3, n)}
    yield _in_subgroups(_items(scores, by=np.arange(n) // size))


def subgroups_by_metric(sizes, scoring, rng):
    by = np.arange(len(sizes)).repeat(sizes)
    y = (rng.random(len(by)) < 0.3).astype(int)
    scores = dict(zip("ab", rng.normal(y, size=(2, len(by))), strict=True))
    options = {"threshold": 0.5} if scoring == "f1" else {}
    yield _in_subgroups(_predictions(y, scores, scoring=scoring, by=by, **options))


def subgroups_across_groups(rng):
    groups = np.arange(400) // 10
    yield _in_subgroups(_items(_marks(rng, groups, luck=1.0), groups=groups, by=np.arange(400) % 3))


def _log_normal_sizes(n_groups, spread):
    return np.ceil(np.random.default_rng(0).lognormal(1.5, spread, n_groups)).astype(int)


PROBLEMS = {
    "independent, 50": partial(independent, 50, 2, 1),
    "independent, 200, 6 models": partial(independent, 200, 6, 1),
    "30 items, 10 samples": partial(repeated_samples, 30),
    "5 equal groups": partial(in_groups, [40] * 5),
    "12 groups, one large": partial(in_groups, ONE_LARGE_GROUP),
    "50 equal groups": partial(in_groups, [10] * 50),
    "200 skewed groups": partial(in_groups, _log_normal_sizes(200, 1.0)),
    "weights, spread 1, 1,000": partial(weighted, 1000, 1),
    "weights, spread 2, 200": partial(weighted, 200, 2),
    "log-normal scores, spread 1, 30": partial(skewed, 30, 1),
    "log-normal scores, spread 1.5, 100": partial(skewed, 100, 1.5),
    "AUC, 10 positives, unlike curves": partial(rankings, 200, 10, "roc_auc", spread=2.5),
    "AUC, 50 positives, unlike curves": partial(rankings, 500, 50, "roc_auc", spread=2.5),
    "AUC, 50 positives, a gap": partial(rankings, 500, 50, "roc_auc", gap=0.4),
    # Up to 300 rows each is left out in turn; from 301 the influence function is used.
    "average precision, 300 rows": partial(rankings, 300, 30, "average_precision"),
    "average precision, 301 rows": partial(rankings, 301, 30, "average_precision"),
    "break-even point, 40 rows": partial(rankings, 40, 12, "break_even_point"),
    "F1, 40 rows": partial(labels, 40, 2, "f1"),
    "F1, 400 rows, a gap": partial(labels, 400, 2, "f1", gap=0.12),
    "macro-F1, 500 rows, 50 classes": partial(labels, 500, 50, "f1_macro"),
    "RMSE, 10 rows": partial(amounts, 10, "rmse"),
    "RMSE, 301 rows": partial(amounts, 301, "rmse"),
    "own median error, 30 rows": partial(
        amounts, 30, mc.metrics.Metric("median_error", _median_error, higher_is_better=False)
    ),
    "median error, 50,000 rows": partial(amounts, 50_000, "median_absolute_error"),
    "ECE, 200 rows": partial(calibrated, 200),
    "10 subgroups of 20": partial(subgroups_of_marks, [20] * 10, 0),
    "subgroups of 15 to 400, one gap": partial(subgroups_of_marks, [400, 100, 50, 25, 15], 0.15),
    "10 subgroups of 15, log-normal scores": partial(subgroups_of_skewed_scores, 10, 15),
    "8 subgroups of 30, AUC": partial(subgroups_by_metric, [30] * 8, "roc_auc"),
    "5 subgroups of 40, F1": partial(subgroups_by_metric, [40] * 5, "f1"),
    "3 subgroups across 40 groups": subgroups_across_groups,
    "macro average, tasks of 10 to 300": partial(macro_average, [10, 20, 50, 100, 300]),
    "pass@5, 50 items": partial(pass_at_5, 50),
    "sequential": partial(sequential, 1),
    "sequential, few errors": partial(sequential, 5),
}
# The hardest problems take more trials to place.
CLOSE = {f"log-normal scores, spread 1, {n}": partial(skewed, n, 1) for n in (5, 10)}
CLOSE |= {f"log-normal scores, spread 1.5, {n}": partial(skewed, n, 1.5) for n in (10, 20)}
CLOSE["break-even point, 300 rows"] = partial(rankings, 300, 90, "break_even_point")
SWITCHES = {
    f"{scoring} at the switch": partial(at_the_switch, scoring)
    for scoring in ("roc_auc", "average_precision", "f1", "r2")
}
SWITCH_TO_BLOCKS = {"median error at the switch": at_the_switch_to_blocks}


def measure(run):
    sizes = [(PROBLEMS, TRIALS), (CLOSE, 1500), (SWITCHES, 100), (SWITCH_TO_BLOCKS, 30)]
    return pd.concat([rates(run, problems, [], trials) for problems, trials in sizes])
