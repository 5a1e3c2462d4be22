import numpy as np
import pytest
from scipy import special
from sklearn import metrics as sk

import modelcmp as mc
from modelcmp.metrics.catalogue import find_formula
from modelcmp.metrics.scorers import named_formula
from modelcmp.metrics.target import describe_target

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
AUCS = ["roc_auc_ovo", "roc_auc_ovo_weighted", "roc_auc_ovr_weighted"]
OF_PROBABILITIES = [*AUCS, "top_k_accuracy", "d2_log_loss_score", "d2_brier_score"]
CLUSTERING = [
    "mutual_info_score",
    "homogeneity_score",
    "completeness_score",
    "v_measure_score",
    "normalized_mutual_info_score",
    "adjusted_mutual_info_score",
    "rand_score",
    "adjusted_rand_score",
    "fowlkes_mallows_score",
]
NAMES = [name for name in [*OF_PROBABILITIES, *CLUSTERING] if named_formula(name)]


def task(name, n_classes, n=1500, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.choice(n_classes, n, p=special.softmax(np.arange(n_classes) / 2))
    table = special.softmax(np.eye(n_classes)[y] + rng.normal(size=(n, n_classes)), axis=1)
    if name in CLUSTERING:
        return y, table.argmax(axis=1)
    return y, table[:, 1] if n_classes == 2 else table


def assert_is_the_jackknife(name, y, output, target):
    """Leaving a row out changes scikit-learn's own score by about that row's gradient."""
    theirs, n = named_formula(name), len(y)
    whole = theirs.value(target, y, output)
    changes = [
        whole - theirs.value(target, np.delete(y, row, 0), np.delete(output, row, 0))
        for row in range(8)
    ]
    gradient = find_formula(name).gradient(target, y, output, np.ones(n))
    assert gradient[:8] == pytest.approx(changes, abs=0.02 * gradient.std() + 1e-12)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", NAMES)
def test_a_gradient_is_the_effect_of_leaving_a_row_out(name, n_classes):
    y, output = task(name, n_classes)
    assert_is_the_jackknife(name, y, output, describe_target(y, regression=False))


def test_the_gradient_of_d2_for_amounts():
    y, noise = np.random.default_rng(0).gamma(4, size=(2, 1501))
    target = describe_target(y, regression=True)
    assert_is_the_jackknife("d2_absolute_error_score", y, y + noise / 4, target)


def test_the_gradient_of_a_weighted_auc_of_several_labels():
    rng = np.random.default_rng(0)
    y = (rng.random((1500, 3)) < [0.2, 0.4, 0.6]).astype(int)
    scores = special.expit(y * [0.5, 1, 2] + rng.normal(size=y.shape))
    assert_is_the_jackknife(AUCS[2], y, scores, describe_target(y, regression=False))


def test_a_sparse_contingency_table_is_resampled():
    y, predicted = task("rand_score", 3, n=120)
    outputs = {"a": predicted, "b": np.roll(predicted, 1)}
    result = mc.compare_predictions(y, outputs, scoring="rand_score", n_resamples=100)
    assert "bootstrap" in result.test_title


@pytest.mark.parametrize("name", AUCS)
def test_whole_weights_repeat_the_rows_of_an_averaged_auc(name):
    y, table = task(name, 3, n=90)
    weights = np.arange(90) % 4
    result = mc.compare_predictions(y, {"a": table}, scoring=name, sample_weight=weights)
    average = "weighted" if name.endswith("weighted") else "macro"
    expected = sk.roc_auc_score(
        y.repeat(weights), table.repeat(weights, axis=0), multi_class=name[8:11], average=average
    )
    assert result.means["a"] == pytest.approx(expected)


@pytest.mark.parametrize("name", sorted(set(CLUSTERING) - {"mutual_info_score"}))
def test_the_interval_of_a_single_cluster_stays_below_one(name):
    y, predicted = task(name, 3)
    result = mc.compare_predictions(y, {"one": 0 * y, "three": predicted}, scoring=name)
    low, high = result.intervals.loc["one"]
    assert low <= result.means["one"] <= high <= 1


@pytest.mark.parametrize("name", [name for name in OF_PROBABILITIES if name in NAMES])
def test_a_column_for_each_of_two_text_labels_needs_no_positive_class(name):
    y, p = task(name, 2)
    outputs = {"a": np.column_stack([1 - p, p])}
    result = mc.compare_predictions(np.array(["ant", "bee"])[y], outputs, scoring=name)
    assert result.means["a"] == pytest.approx(sk.get_scorer(name)._score_func(y, p))
