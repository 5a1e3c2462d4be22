import json
import math
import pickle

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from probes import Probe, calls
from scipy import sparse
from sklearn.datasets import load_diabetes
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    PredefinedSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.multioutput import MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from statsmodels.stats.contingency_tables import mcnemar

import modelcmp as mc
from modelcmp import stats
from modelcmp.splits import BalancedMx2, Bootstrap, Holdout, KFold, LeaveOneOut, RandomMx2

PUBLISHED = {"confirm": False}
DEFAULTS = [
    (KFold(3, n_repeats=2), {}, "half-sample-t"),
    (Holdout(n_repeats=4), {}, "half-sample-t"),
    (Bootstrap(4), {}, "half-sample-t"),
    (BalancedMx2(3), {"groups": np.arange(120) // 4}, "half-sample-t"),
    (KFold(5), {}, "corrected-t"),
    (KFold(3, n_repeats=2), PUBLISHED, "corrected-t"),
    (Holdout(n_repeats=4), PUBLISHED, "corrected-t"),
    (Bootstrap(4), PUBLISHED, "corrected-t"),
    (RandomMx2(), {}, "5x2cv-t"),
    (BalancedMx2(2), PUBLISHED, "5x2cv-t"),
    (BalancedMx2(3), PUBLISHED, "balanced-z"),
    (BalancedMx2(3), PUBLISHED | {"scoring": "log_loss"}, "balanced-z"),
    (BalancedMx2(3), PUBLISHED | {"scoring": "f1"}, "balanced-t"),
    (BalancedMx2(3), PUBLISHED | {"keep_predictions": False}, "balanced-t"),
    (BalancedMx2(3), PUBLISHED | {"groups": np.arange(120) // 4}, "balanced-t"),
    (Holdout(), {}, "mcnemar"),
    (Holdout(), {"scoring": "roc_auc"}, "adjusted-t"),
    (Holdout(), {"scoring": "f1"}, "adjusted-t"),
    (Holdout(), {"groups": np.arange(120) // 4}, "adjusted-t"),
]


@pytest.mark.parametrize(("cv", "options", "test"), DEFAULTS, ids=repr)
class TestEveryDesign:
    def test_swapping_mirrors_and_saving_keeps_the_result(
        self, cancer, two_models, tmp_path, cv, options, test
    ):
        result = mc.compare(two_models, *cancer, cv=cv, **options)
        swapped = mc.compare(dict(reversed(two_models.items())), *cancer, cv=cv, **options)
        low, high = result.confidence_interval()
        assert result.test == test and result.winner == swapped.winner
        assert (swapped.difference, swapped.pvalue) == pytest.approx(
            (-result.difference, result.pvalue)
        )
        assert swapped.confidence_interval() == pytest.approx((-high, -low))
        assert (result.pvalue < 0.05) == (not low <= 0 <= high)
        result.scores.save(tmp_path / "s.jsonl")
        assert mc.compare_scores(tmp_path / "s.jsonl").to_dict() == result.to_dict()
        assert str(pickle.loads(pickle.dumps(result))) == str(result)
        json.dumps(result.to_dict(), allow_nan=False)

    def test_identical_models_have_p_1_and_no_winner(self, cancer, two_models, cv, options, test):
        result = mc.compare(dict.fromkeys("ab", two_models["tree"]), *cancer, cv=cv, **options)
        assert (result.test, result.pvalue, result.difference, result.winner) == (test, 1, 0, None)
        assert str(result).startswith("No winner") and "nan" not in str(result)


def test_the_corrected_t_on_10x10_uses_the_real_sizes(cancer, two_models):
    result = mc.compare(two_models, *cancer, test="corrected-t")
    a, b = result.scores.to_frame()["value"].to_numpy().reshape(2, 100)
    assert result.pvalue == pytest.approx(stats.corrected_t(a, b, test_train_ratio=12 / 108).pvalue)
    assert (
        "10x10 cross-validation (stratified), training on 108 of 120 rows; corrected t-test"
        in str(result)
    )


def test_the_bootstraps_training_size_counts_distinct_rows(cancer, two_models):
    result = mc.compare(two_models, *cancer, cv=Bootstrap(5), test="corrected-t")
    left_out = np.mean([len(test) for _, test in Bootstrap(5).split(*cancer)])
    a, b = result.scores.to_frame()["value"].to_numpy().reshape(2, 5)
    expected = stats.corrected_t(a, b, test_train_ratio=left_out / (120 - left_out))
    assert result.pvalue == pytest.approx(expected.pvalue)


def test_balanced_z_by_hand(cancer):
    X, y = cancer
    models = [GaussianNB(), KNeighborsClassifier()]
    folds = []
    for train, test in BalancedMx2(3).split(X, y):
        a, b = (m.fit(X[train], y[train]).predict(X[test]) == y[test] for m in models)
        folds.append(a.astype(float) - b)
    z = np.mean(folds) / math.sqrt((1 + 1 / 6) * np.var(folds, axis=1, ddof=1).mean() / 120)
    assert mc.compare(models, X, y, cv=BalancedMx2(3), test="balanced-z").pvalue == pytest.approx(
        math.erfc(abs(z) / 2**0.5)
    )


def test_one_holdout_is_compare_predictions(cancer, two_models):
    result = mc.compare(two_models, *cancer, cv=Holdout(), scoring="f1")
    kept = {name: result.scores.predictions(name) for name in two_models}
    outputs = {name: frame["y_pred"] for name, frame in kept.items()}
    direct = mc.compare_predictions(kept["tree"]["y_true"], outputs, scoring="f1")
    assert_frame_equal(result.pairs, direct.pairs)


def test_leave_one_out_has_no_p_value_unless_mcnemar_is_asked_for(cancer):
    X, y = cancer[0][:40], cancer[1][:40]
    models = [GaussianNB(), KNeighborsClassifier(1)]
    result = mc.compare(models, X, y, cv=LeaveOneOut())
    assert math.isnan(result.pvalue) and result.winner is result.test is None
    with pytest.warns(mc.ModelcmpWarning, match="too small"):
        rough = mc.compare_scores(result.scores, test="mcnemar")
    a, b = (cross_val_predict(model, X, y, cv=LeaveOneOut()) == y for model in models)
    assert rough.pvalue == pytest.approx(mcnemar([[0, sum(a & ~b)], [sum(b & ~a), 0]]).pvalue)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": "5x2cv-t"}, "half-sample-t, corrected-t and paired-t"),
        ({"test": "t"}, "half-sample-t.*corrected-t.*paired-t"),
        ({"cv": RandomMx2(), "test": "corrected-t"}, "do: .*5x2cv-t, .* 5x2cv-f"),
        ({"cv": Holdout(), "test": "corrected-t"}, "mcnemar"),
        ({"cv": RandomMx2(), "test": "5x2cv-f", "margin": 0.1}, "one-sided"),
        ({"control": "c"}, "a, b"),
        ({"alpha": 5}, "between 0 and 1"),
        ({"margin": -1}, "above 0"),
        ({"margin_test": "non-inferiority"}, "needs a `margin=`"),
        ({"correction": "shaffer", "control": "a"}, "all pairs"),
        ({"sequential": True, "cv": 5}, "balanced 15x2"),
    ],
)
def test_bad_options_are_refused_before_any_fit(cancer, log, options, message):
    with pytest.raises(mc.InputError, match=message):
        mc.compare({"a": Probe(log), "b": Probe(log)}, *cancer, **options)
    assert not calls(log)


def test_a_question_about_a_pair_is_refused_for_one_model(cancer):
    with pytest.raises(mc.InputError, match="about pairs, and there is one model"):
        mc.compare([GaussianNB()], *cancer, margin=0.1)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (120, {"cv": 3, "test": "paired-t"}, "overstates"),
        (120, {"cv": RandomMx2(6), "test": "5x2cv-t"}, "more than five repetitions"),
        (120, {"cv": BalancedMx2(7), "test": "5x2cv-f"}, "more than five repetitions"),
    ],
)
def test_cautions_are_warned_and_printed(cancer, two_models, rows, options, message):
    with pytest.warns(mc.ModelcmpWarning, match=message):
        result = mc.compare(two_models, cancer[0][:rows], cancer[1][:rows], **options)
    assert message in str(result)


@pytest.mark.parametrize(
    ("m", "confirm", "test"),
    [
        (3, None, "half-sample-t"),
        (5, None, "5x2cv-t"),
        (6, None, "half-sample-t"),
        (3, False, "5x2cv-t"),
        (6, False, "balanced-z"),
    ],
)
def test_the_default_on_random_halves_needs_no_caution(cancer, two_models, m, confirm, test):
    X, y = cancer[0][:120], cancer[1][:120]
    result = mc.compare(two_models, X, y, cv=RandomMx2(m), confirm=confirm)
    assert result.test == test and not result.cautions


@pytest.mark.parametrize("cv", [TimeSeriesSplit(2), PredefinedSplit([0, 1] * 60)])
def test_other_splitters_get_the_corrected_t_and_no_warning(cancer, two_models, cv):
    result = mc.compare(two_models, cancer[0][:120], cancer[1][:120], cv=cv)
    assert result.test == "corrected-t" and not result.cautions


def test_stratified_splits_are_declared(cancer, two_models):
    assert "class proportions" in str(mc.compare(two_models, *cancer, cv=StratifiedKFold(3)))
    assert "class proportions" not in str(mc.compare(two_models, *cancer, cv=3))


@pytest.mark.filterwarnings("ignore::modelcmp.ModelcmpWarning")
def test_an_integer_cv_on_sorted_rows_shows_a_constant_difference(edge_case):
    given, expected = edge_case("An integer cv")
    models = {"a": KNeighborsClassifier(1), "b": DummyClassifier()}
    result = mc.compare(models, given["X"], given["y"], cv=given["cv"])
    assert result.difference == expected["mean_diff"] and result.winner is None
    assert math.isnan(result.pvalue) and "there is no p-value" in str(result)


def test_the_lower_error_wins_a_regression():
    result = mc.compare(
        {"mean": DummyRegressor(), "ridge": Ridge()}, *load_diabetes(return_X_y=True), cv=5
    )
    assert (result.metric, result.winner, result.means.index[0]) == ("rmse", "ridge", "ridge")
    assert result.difference > 0 and "Lower is better" in str(result)


def test_a_failed_fit_is_never_tested_around(cancer, log, tmp_path):
    (tmp_path / "calls.log.fail").write_text("1")
    with (
        pytest.warns(mc.ModelcmpWarning),
        pytest.raises(mc.InputError, match="'a'.*fold 1.*told to fail"),
    ):
        mc.compare({"a": Probe(log), "b": GaussianNB()}, *cancer, cv=3, error_score=np.nan)


def test_a_clear_gap_stops_at_the_first_look_and_pays_for_three(cancer, log, tmp_path):
    models, path = {"a": Probe(log), "b": DummyClassifier()}, tmp_path / "run.jsonl"
    result = mc.compare(models, *cancer, sequential=True, checkpoint=path, confirm=False)
    assert (len(calls(log)), result.winner, result.design.looks) == (6, "a", (3, 7, 15))
    fixed = mc.compare(models, *cancer, cv=BalancedMx2(3), confirm=False)
    assert result.pvalue == pytest.approx(3 * fixed.pvalue, rel=1e-9, abs=0)
    assert result.confidence_interval() == pytest.approx(fixed.confidence_interval(1 - 0.05 / 3))
    assert mc.compare_scores(path).pvalue == result.pvalue


def test_no_gap_runs_to_the_last_look_fitting_nothing_twice(cancer, log):
    result = mc.compare({"a": Probe(log), "b": GaussianNB()}, *cancer, sequential=True)
    assert (len(calls(log)), result.design.n_repeats, result.pvalue) == (30 + 20 * 2 * 3, 15, 1)
    assert result.test == "half-sample-t"


@pytest.mark.filterwarnings("ignore::modelcmp.ModelcmpWarning")
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    "cv", [KFold(3), Holdout(), Bootstrap(3), RandomMx2(2), BalancedMx2(3), LeaveOneOut()], ids=repr
)
def test_multi_label_targets_go_through_every_splitter(cancer, convert, cv):
    X = cancer[0][:30]
    Y = (X[:, [0, 1, 4]] > np.median(X[:, [0, 1, 4]], axis=0)).astype(int)
    models = {"ours": mc.models.MLkNN(3), "theirs": MultiOutputClassifier(GaussianNB())}
    names = ["hamming_loss", "one_error", "coverage", "ranking_loss", "label_average_precision"]
    result = mc.compare(models, X, convert(Y), cv=cv, scoring=names, n_resamples=100, confirm=False)
    errors = [
        np.mean(models["theirs"].fit(X[a], Y[a]).predict(X[b]) != Y[b]) for a, b in cv.split(X, Y)
    ]
    assert result.means["theirs"] == pytest.approx(np.mean(errors)) and not result.higher_is_better
    assert mc.compare_scores(result.scores, metric=names[-1], n_resamples=100).higher_is_better
