import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from modelcmp import InputError
from modelcmp.shift import PerformanceEstimator, graded_batches


def sample(seed, centre=5.0):
    X = np.random.default_rng(seed).normal(centre, 2, size=(120, 2))
    return X, np.where(X[:, 0] + X[:, 1] ** 2 / 9 > 8, "yes", "no")


def fitted(*, copy=True, near=1, **options):
    model = make_pipeline(StandardScaler(copy=copy), LogisticRegression()).fit(*sample(0))
    estimator = PerformanceEstimator(model, sample(0)[0], transform=model[:-1].transform, **options)
    return estimator.fit(graded_batches(sample(near), sample(2, 4.0), size=40))


def test_a_model_that_works_in_place_gives_the_same_lines():
    assert_frame_equal(fitted(copy=False).summary(), fitted().summary())


def test_a_guessed_positive_class_is_stated():
    estimator = fitted(scoring="recall", random_state=np.random.default_rng(0))
    assert "The positive class is 'yes'." in str(estimator)


def test_training_rows_as_a_batch_are_refused():
    with pytest.raises(InputError, match="batch 0, 40 are also in X_train"):
        fitted(near=0)


def test_a_small_pool_is_refused():
    with pytest.raises(InputError, match="41 from 120 rows.*`size=40`"):
        graded_batches(sample(1), sample(2), size=41)


def test_a_reordered_index_is_refused():
    X, y = sample(1)
    with pytest.raises(InputError, match="different orders"):
        graded_batches((pd.DataFrame(X), pd.Series(y)[::-1]), sample(2), size=10)


def test_rows_that_are_in_the_training_set_by_chance_are_not():
    X = np.random.default_rng(0).integers(3, size=(600, 2))
    y = X.sum(axis=1) + np.arange(600) % 2 > 2
    model = LogisticRegression().fit(X[:200], y[:200])
    batches = list(zip(np.split(X[200:], 8), np.split(y[200:], 8), strict=True))
    assert len(PerformanceEstimator(model, X[:200]).fit(batches).scores_) == 8


def fit_with_leak(n_leaked, *, zeros_in_training=0, zeros_in_far=0):
    training, near, far = np.random.default_rng(0).normal(size=(3, 1000, 2))
    training[:zeros_in_training] = far[:zeros_in_far] = 0
    near[:n_leaked] = training[::-1][:n_leaked]
    y = np.arange(1000) % 2
    model = LogisticRegression().fit(training, y)
    estimator = PerformanceEstimator(model, training, features="confidence")
    return estimator.fit(graded_batches((near, y), (far, y)))


@pytest.mark.parametrize("zeros_in_training", [0, 300])
def test_a_few_training_rows_in_each_batch_are_refused(zeros_in_training):
    with pytest.raises(InputError, match="are also in X_train"):
        fit_with_leak(70, zeros_in_training=zeros_in_training)


def test_a_shift_towards_a_common_row_is_no_leak():
    assert len(fit_with_leak(2, zeros_in_training=50, zeros_in_far=600).scores_) == 20
