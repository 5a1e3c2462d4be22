"""scikit-learn's learners on samples of Letter, A–M against N–Z."""

import itertools
import zlib
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import sklearn
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from .designs import DESIGNS, LEAVE_ONE_OUT, PART_OF, every_test, outcomes
from .study import read_letter
from .summary import summarize_letter

TRIALS = 320
TRUTH_DRAWS = 1000
N_ROWS = 300
FRESH_TEST_ROWS = 500
# Leave-one-out takes more fits than all other designs together.
LEAVE_ONE_OUT_EVERY = 4
MEASURED = [design for design in DESIGNS if design not in ("5-fold", "2-fold")]
LEARNERS = {
    "SVM": SVC,
    "tree": partial(DecisionTreeClassifier, random_state=0),
    "LDA": LinearDiscriminantAnalysis,
    "Bayes": GaussianNB,
}
PAIRS = list(itertools.combinations(range(len(LEARNERS)), 2))
PAIR_NAMES = dict(zip(PAIRS, map(" − ".join, itertools.combinations(LEARNERS, 2)), strict=True))


@sklearn.config_context(assume_finite=True, skip_parameter_validation=True)
def predictions(X, y, train, test):
    X_train, y_train, X_test = X[train], y[train], X[test]
    return np.array([make().fit(X_train, y_train).predict(X_test) for make in LEARNERS.values()])


def fit_splits(X, y, counts, tested):
    margins = np.zeros((len(LEARNERS), *counts.shape))
    for split, times in enumerate(counts.astype(int)):
        train, test = np.arange(len(y)).repeat(times), np.flatnonzero(tested[split])
        margins[:, split, test] = 2 * predictions(X, y, train, test) - 1
    return margins


def true_gaps(X, y, design, draws):
    """Each pair's gap, its standard error and its first model's score, tested on fresh rows."""
    rng, accuracies = np.random.default_rng([1, zlib.crc32(design.encode())]), []
    for _ in range(draws):
        rows, fresh = np.split(rng.integers(len(y), size=N_ROWS + FRESH_TEST_ROWS), [N_ROWS])
        train, _ = next(replace(DESIGNS[design], random_state=rng).split(rows, y[rows]))
        accuracies.append((predictions(X, y, rows[train], fresh) == y[fresh]).mean(axis=1))
    accuracies = pd.DataFrame(accuracies)
    gaps = {pair: accuracies[pair[0]] - accuracies[pair[1]] for pair in PAIRS}
    return {pair: (gap.mean(), gap.sem(), accuracies[pair[0]].mean()) for pair, gap in gaps.items()}


def run_letter(X, y, trials, draws):
    """A row for each trial, pair and test. Rows are drawn with replacement, so independently."""
    sources = {design: PART_OF.get(design, design) for design in MEASURED}
    truth = {source: true_gaps(X, y, source, draws) for source in set(sources.values())}
    table = []
    for trial in range(trials):
        rng = np.random.default_rng([0, trial])
        rows = rng.integers(len(y), size=N_ROWS)
        skipped = LEAVE_ONE_OUT if trial % LEAVE_ONE_OUT_EVERY else None
        found = outcomes(
            partial(fit_splits, X[rows], y[rows]),
            y[rows],
            seed=int(rng.integers(2**31)),
            tests=[(design, test) for design, test in every_test(MEASURED) if design != skipped],
            pairs=PAIRS,
        )
        for (pair, design, test), outcome in found.items():
            key = {"trial": trial, "pair": PAIR_NAMES[pair], "design": design, "test": test}
            names = ("low", "high", "gap", "gap_se", "true_score")
            values = (*outcome.interval, *truth[sources[design]][pair])
            table.append(key | outcome.record() | dict(zip(names, values, strict=True)))
    return pd.DataFrame(table)


def measure(run):
    job = partial(run_letter, *read_letter(run.data), draws=run.count(TRUTH_DRAWS))
    return summarize_letter(run.trials("Letter", job, TRIALS))
