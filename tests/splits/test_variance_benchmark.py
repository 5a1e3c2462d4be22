"""The benchmark's shortcuts and estimators, against scikit-learn and known variances."""

import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from modelcmp.splits import RandomMx2

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))  # as when the script is run

from balanced_variance import BALANCED_RUNS, TURNS, M, Sample, as_table, summarize, turned_halves


def test_the_precomputed_learners_are_scikit_learns():
    X, y = make_classification(120, flip_y=0.2, random_state=0)
    sample, models = Sample(X, y == 1), [SVC(gamma="auto"), KNeighborsClassifier()]
    for train, test in RandomMx2(2).split(X):
        errors = [1 - model.fit(X[train], y[train]).score(X[test], y[test]) for model in models]
        assert sample.errors(train, test) == pytest.approx(errors)


def test_turned_halves_overlap_as_the_curve_says():
    trains = [set(train) for train, _ in turned_halves(100, np.random.default_rng(0))][::2]
    assert [len(trains[0] & train) for train in trains] == list(range(50, 0, -5))


def test_the_estimators_recover_known_variances():
    rng, trials, correlation = np.random.default_rng(0), 4000, -0.02
    covariance = np.full((M, M), correlation) + (1 - correlation) * np.eye(M)
    balanced = rng.multivariate_normal(np.zeros(M), covariance, (trials, BALANCED_RUNS))
    errors = np.c_[balanced.reshape(trials, -1), rng.normal(size=(trials, M + TURNS))]
    summary = summarize(errors + rng.normal(0, 0.5, (trials, 1)))
    for name, truth in {
        "splitting random 5": 1 / 5,
        "splitting ratio 3": 0.96,
        "splitting ratio 15": 0.72,
        "total balanced 15": 0.25 + 0.72 / 15,
        "covariance 5": 0,
    }.items():
        value, se = summary.loc[name]
        assert abs(value - truth) < 3 * se < 0.03
    table = as_table({(100, "SVM"): summary})
    ratio = table.query("measure == 'splitting variance, ratio' and m == 15")["value"].item()
    assert ratio == pytest.approx(0.72, abs=0.03)
