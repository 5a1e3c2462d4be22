import gc
import time
import tracemalloc
import weakref

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from probes import Probe, calls, scores_of, values
from scipy import sparse
from sklearn import metrics, model_selection
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import load_diabetes
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import modelcmp as mc
from modelcmp.evaluation.candidates import seed_model
from modelcmp.scores.record import FitKey
from modelcmp.scores.scores import record_of
from modelcmp.splits import BalancedMx2, Bootstrap, Holdout, KFold, LeaveOneOut, RandomMx2

SPLITTERS = [
    KFold(3, n_repeats=2),
    Holdout(n_repeats=3),
    Bootstrap(3),
    RandomMx2(2),
    BalancedMx2(3),
    model_selection.StratifiedKFold(3),
]


@pytest.mark.parametrize("cv", SPLITTERS, ids=repr)
def test_scores_equal_scikit_learns(cancer, cv):
    names = ["accuracy", "f1", "roc_auc", "neg_log_loss"]
    ours = mc.evaluate([GaussianNB()], *cancer, cv=cv, scoring=names)
    theirs = cross_validate(GaussianNB(), *cancer, cv=cv, scoring=names)
    for name in names[:3]:
        assert scores_of(ours, name) == pytest.approx(theirs[f"test_{name}"])
    assert scores_of(ours, "log_loss") == pytest.approx(-theirs["test_neg_log_loss"])
    assert (ours.to_frame()["fit_time"] > 0).all()


@pytest.mark.parametrize(
    "convert",
    [
        lambda X, y: (X.tolist(), y.tolist()),
        lambda X, y: (sparse.coo_matrix(X), y),
        lambda X, y: (X, np.array(["ill", "well"])[y]),
        lambda X, y: (X, pd.Series(np.array(["ill", "well"])[y], dtype="category")),
        lambda X, y: (pd.DataFrame(X, index=[7] * len(y)), pd.Series(y, index=range(500, 620))),
    ],
)
def test_every_form_of_the_data_gives_the_same_scores(cancer, convert):
    models = [KNeighborsClassifier(algorithm="brute")]
    expected = values(mc.evaluate(models, *cancer, cv=3))
    assert_frame_equal(values(mc.evaluate(models, *convert(*cancer), cv=3)), expected)


def test_one_prediction_serves_all_metrics_and_the_callers_model_is_untouched(cancer, log):
    model = Probe(log)
    scoring = ["accuracy", "f1", metrics.make_scorer(metrics.cohen_kappa_score)]
    mc.evaluate([model], *cancer, cv=4, scoring=scoring)
    assert len(calls(log)) == len(calls(log, "predict")) == 4
    assert not hasattr(model, "classes_")


def test_unseeded_models_do_not_depend_on_n_jobs_or_on_their_company(cancer, two_models):
    inner = model_selection.KFold(2, shuffle=True)
    search = GridSearchCV(DecisionTreeClassifier(max_features=1), {"max_depth": [1, 5]}, cv=inner)
    models = two_models | {"search": search}
    serial = values(mc.evaluate(models, *cancer, cv=4))
    assert_frame_equal(values(mc.evaluate(models, *cancer, cv=4, n_jobs=2)), serial)
    alone = mc.evaluate({"renamed": two_models["tree"]}, *cancer, cv=4)
    assert scores_of(alone).tolist() == serial["value"][serial["model"] == "tree"].tolist()
    assert inner.random_state is None and two_models["tree"].random_state is None


def test_seeds_differ_by_part_and_split_and_leave_set_ones_alone(cancer):
    frozen = FrozenEstimator(DecisionTreeClassifier().fit(*cancer))
    trees = [
        DecisionTreeClassifier(),
        DecisionTreeClassifier(),
        DecisionTreeClassifier(random_state=7),
    ]
    voting = VotingClassifier(list(zip("abcd", [*trees, frozen], strict=True)))
    seeds = []
    for seed, repeat, fold in [(0, 0, 0), (0, 0, 1), (0, 1, 0), (1, 0, 0)]:
        copy = clone(voting)
        seed_model(copy, seed, FitKey("data", "voting", repeat, fold))
        seeds += [tree.random_state for _, tree in copy.estimators[:2]]
        assert copy.estimators[2][1].random_state == 7
    assert len(set(seeds)) == 8 and frozen.estimator.random_state is None


def test_a_precomputed_kernel_is_cut_both_ways(cancer):
    X, y = StandardScaler().fit_transform(cancer[0]), cancer[1]
    kernel = mc.evaluate([SVC(kernel="precomputed")], X @ X.T, y, cv=3)
    assert scores_of(kernel) == pytest.approx(
        scores_of(mc.evaluate([SVC(kernel="linear")], X, y, cv=3))
    )
    with pytest.raises(mc.InputError, match="square"):
        mc.evaluate([SVC(kernel="precomputed")], X, y, cv=3)


def test_regressors_get_rmse_and_are_never_stratified():
    X, y = load_diabetes(return_X_y=True)
    y = (y // 100).astype(int)
    scores = mc.evaluate([Ridge()], X, y, cv=KFold(3, stratify=True))
    theirs = cross_validate(
        Ridge(), X, y, cv=KFold(3, stratify=False), scoring="neg_root_mean_squared_error"
    )
    assert scores.metrics == ("rmse",) and not scores.design.stratified
    assert scores_of(scores) == pytest.approx(-theirs["test_score"])


def test_fit_parameters_are_cut_to_the_training_rows(cancer):
    weights = {"sample_weight": np.where(cancer[1] == 1, 50.0, 1.0)}
    theirs = cross_validate(GaussianNB(), *cancer, cv=KFold(3), params=weights)["test_score"]
    assert scores_of(mc.evaluate([GaussianNB()], *cancer, cv=3, params=weights)) == pytest.approx(
        theirs
    )
    models = {"weighted": GaussianNB(), "knn": KNeighborsClassifier()}
    by_model = mc.evaluate(models, *cancer, cv=3, params={"weighted": weights})
    assert scores_of(by_model)[:3] == pytest.approx(theirs)


def test_kept_predictions_reproduce_the_scores(cancer):
    scores = mc.evaluate({"m": GaussianNB()}, *cancer, cv=3, keep_predictions=True)
    kept = scores.predictions("m")
    assert sorted(kept["row"]) == list(range(120))
    hits = (kept["y_true"] == kept["y_pred"]).groupby(kept["fold"]).mean()
    assert hits.to_numpy() == pytest.approx(scores_of(scores))
    with pytest.raises(mc.InputError, match="keep_predictions"):
        mc.evaluate({"m": GaussianNB()}, *cancer, cv=3).predictions("m")


def test_leave_one_out_pools_the_predictions(cancer):
    X, y = cancer[0][:40], cancer[1][:40]
    scores = mc.evaluate([GaussianNB()], X, y, cv=LeaveOneOut(), scoring=["accuracy", "f1"])
    pooled = model_selection.cross_val_predict(GaussianNB(), X, y, cv=LeaveOneOut())
    means = scores.summary().set_index("metric")["mean"]
    assert means["accuracy"] == pytest.approx(metrics.accuracy_score(y, pooled))
    assert means["f1"] == pytest.approx(metrics.f1_score(y, pooled))


def test_632_estimates_follow_efron_and_tibshirani(cancer):
    X, y = cancer
    model = DecisionTreeClassifier(max_depth=2, random_state=0)
    row = mc.evaluate([model], X, y, cv=Bootstrap(20), scoring=["error", "accuracy"]).summary()
    predicted = clone(model).fit(X, y).predict(X)
    apparent, chance = np.mean(predicted != y), np.mean(predicted[:, None] != y)
    out_of_bag = row["mean"][0]
    weight = 0.632 / (1 - 0.368 * (out_of_bag - apparent) / (chance - apparent))
    expected = [
        0.368 * apparent + 0.632 * out_of_bag,
        (1 - weight) * apparent + weight * out_of_bag,
    ]
    assert row.loc[0, [".632", ".632+"]].tolist() == pytest.approx(expected)
    assert row.loc[1, [".632", ".632+"]].tolist() == pytest.approx(1 - np.array(expected))


def test_632_plus_sees_through_a_learner_that_memorises_noise():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 3)), rng.integers(2, size=400)
    row = mc.evaluate([KNeighborsClassifier(1)], X, y, cv=Bootstrap(15)).summary().iloc[0]
    assert row[".632"] > 0.65 and row[".632+"] == pytest.approx(0.5, abs=0.05)


def test_a_list_is_named_by_class(cancer):
    models = [SVC(), make_pipeline(StandardScaler(), GaussianNB()), SVC(C=2)]
    assert mc.evaluate(models, *cancer, cv=2).models == ("SVC-1", "GaussianNB", "SVC-2")


def test_models_need_not_come_from_scikit_learn(cancer):
    class Ones:
        def fit(self, X, y):
            pass

        def predict(self, X):
            return np.ones(len(X), dtype=int)

    class Unsaid(BaseEstimator, ClassifierMixin, Ones):
        pass

    means = mc.evaluate([Ones(), Unsaid()], *cancer, cv=2).summary()["mean"]
    assert means.tolist() == pytest.approx([cancer[1].mean()] * 2)


def test_datasets_given_as_functions_are_not_held_together(cancer, two_models):
    alive, most = [], []

    def load():
        gc.collect()
        most.append(sum(reference() is not None for reference in alive))
        X = cancer[0].copy()
        alive.append(weakref.ref(X))
        return X, cancer[1]

    lazy = mc.benchmark(two_models, dict.fromkeys("abcd", load), cv=2, keep_predictions=True)
    assert most == [0] * 4
    assert_frame_equal(
        values(lazy), values(mc.benchmark(two_models, dict.fromkeys("abcd", cancer), cv=2))
    )


def test_the_bar_goes_to_stderr_and_only_when_wanted(cancer, capsys):
    mc.evaluate([GaussianNB()], *cancer, cv=2)
    assert tuple(capsys.readouterr()) == ("", "")
    mc.evaluate([GaussianNB()], *cancer, cv=2, progress=True)
    out, err = capsys.readouterr()
    assert out == "" and "0/2" in err


def test_code_that_works_in_place_does_not_spoil_the_next_metric(cancer):
    def rounded(y, probabilities):
        probabilities[:] = probabilities > 0.5
        y[:] = y == probabilities
        return y.mean()

    def model(copy):
        return make_pipeline(StandardScaler(copy=copy), LogisticRegression())

    scoring = {
        "first": lambda fitted, X, y: fitted.score(X, y),
        "second": lambda fitted, X, y: fitted.score(X, y),
        "rounded": mc.metrics.Metric("acc", rounded, response="predict_proba"),
        "accuracy": "accuracy",
        "brier": "brier",
        "auc": "roc_auc",
    }
    ours = mc.evaluate([model(False)], *cancer, cv=3, scoring=scoring)
    names = ["accuracy", "neg_brier_score", "roc_auc"]
    theirs = cross_validate(model(True), *cancer, cv=KFold(3), scoring=names)
    for name, known in zip(scoring, names[:1] * 3 + names, strict=True):
        assert scores_of(ours, name) == pytest.approx(abs(theirs[f"test_{known}"]))


def test_boolean_label_columns_score_as_zeros_and_ones(cancer):
    X, labels = cancer[0], pd.get_dummies(cancer[1])
    as_booleans = mc.evaluate([RidgeClassifier()], X, labels, cv=2)
    as_numbers = mc.evaluate([RidgeClassifier()], X, labels.to_numpy(int), cv=2)
    assert_frame_equal(values(as_booleans), values(as_numbers))


def test_a_series_reaches_the_model_as_one_under_the_index_of_x(cancer):
    class Strict(GaussianNB):
        def fit(self, X, y):
            assert y.name == "ill" and y.index.equals(X.index)
            return super().fit(X, y)

    X, y = pd.DataFrame(cancer[0], index=range(500, 620)), pd.Series(cancer[1], name="ill")
    expected = scores_of(mc.evaluate([GaussianNB()], *cancer, cv=2))
    assert scores_of(mc.evaluate([Strict()], X, y, cv=2)).tolist() == expected.tolist()


@pytest.mark.parametrize(
    "convert",
    [
        lambda groups: [(group, "a") for group in groups],
        lambda groups: pd.MultiIndex.from_arrays([groups, groups]),
        lambda groups: pd.Series([group if group % 2 else f"p{group}" for group in groups]),
    ],
)
def test_groups_may_be_tuples_or_of_mixed_types(cancer, convert):
    groups = [row // 6 for row in range(120)]
    expected = values(mc.evaluate([GaussianNB()], *cancer, cv=3, groups=groups))
    found = mc.benchmark([GaussianNB()], {"data": cancer}, cv=3, groups=convert(groups))
    assert_frame_equal(values(found), expected)


def test_a_bad_parameter_fails_every_fit_though_good_ones_are_checked_once(cancer):
    with pytest.warns(mc.ModelcmpWarning, match="3 fits failed"):
        mc.evaluate([GaussianNB(var_smoothing=-1e-12)], *cancer, cv=3, error_score=np.nan)


def test_predicting_is_timed_apart_from_fitting(cancer):
    class Slow(GaussianNB):
        def predict(self, X):
            time.sleep(0.05)
            return super().predict(X)

    assert (
        mc.evaluate([Slow()], *cancer, cv=2).to_frame(predict_time=True).predict_time >= 0.05
    ).all()


def test_one_long_group_label_costs_no_memory_for_each_row():
    groups = ["x" * 4000] + [f"query {row // 5}" for row in range(1, 10_000)]
    data = [DummyClassifier()], np.zeros((10_000, 1)), np.arange(10_000) % 2
    tracemalloc.start()
    first = mc.evaluate(*data, groups=groups, cv=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    mc.evaluate(*data, groups=pd.Series(groups), cv=2, reuse=first)


class Line:
    def __init__(self, finish=np.asarray):
        self.finish = finish

    def fit(self, X, y):
        self.line = np.polyfit(X[:, 0], y, 1)

    def predict(self, X):
        return self.finish(np.polyval(self.line, X[:, 0]))


class Nearest:
    def fit(self, X, y):
        self.X, self.y = X[:, 0], y

    def predict(self, X):
        return self.y[np.abs(X - self.X).argmin(axis=1)]


@pytest.mark.parametrize(
    ("models", "metric"),
    [
        ([Line()], "rmse"),
        ([Line(np.round)], "rmse"),
        ([Nearest()], "rmse"),
        ([Nearest(), Line()], "rmse"),
    ],
)
def test_predictions_tell_a_quantity_of_whole_numbers_from_classes(models, metric):
    X = np.random.default_rng(0).normal(size=(120, 1))
    y = (200 + 40 * X[:, 0]).round()
    assert mc.evaluate(models, X, y, cv=2).metrics == (metric,)
    assert mc.bias_variance(models, X, y, n_repeats=2).kind == {"rmse": "squared"}.get(
        metric, "0-1"
    )


def test_weighted_scores_are_scikit_learns_and_the_fit_is_not_weighted(cancer, tmp_path):
    (X, y), weights = cancer, np.random.default_rng(0).exponential(size=120)
    options = {"cv": KFold(3), "scoring": ["f1", "roc_auc"], "keep_predictions": True}
    mc.evaluate([GaussianNB()], X, y, sample_weight=weights, **options).save(tmp_path / "run")
    scores = mc.read_scores(tmp_path / "run")
    for fold, (train, test) in enumerate(KFold(3).split(X, y)):
        model = GaussianNB().fit(X[train], y[train])
        for name in options["scoring"]:
            expected = metrics.get_scorer(name)(
                model, X[test], y[test], sample_weight=weights[test]
            )
            assert scores_of(scores, name)[fold] == pytest.approx(expected)
    assert record_of(scores).datasets["data"].weighted
    assert np.array_equal(record_of(scores).datasets["data"].rows.weights, weights)


def test_leave_one_out_weights_the_pooled_rows(cancer):
    X, y, weights = cancer[0][:30], cancer[1][:30], np.arange(30.0)
    scores = mc.evaluate([GaussianNB()], X, y, cv=LeaveOneOut(), sample_weight=weights)
    pooled = model_selection.cross_val_predict(GaussianNB(), X, y, cv=LeaveOneOut())
    assert scores_of(scores) == pytest.approx([np.average(pooled == y, weights=weights)])


def test_pos_label_equals_recoding_the_target(cancer):
    X, y = cancer
    options = {"cv": KFold(3, stratify=False), "scoring": ["recall", "average_precision", "brier"]}
    named = np.array(["event", "healthy"])[y]
    stated = mc.evaluate([GaussianNB()], X, named, pos_label="event", **options)
    assert_frame_equal(values(stated), values(mc.evaluate([GaussianNB()], X, 1 - y, **options)))
    assert stated.notes == ("The positive class is 'event'.",)


def test_each_dataset_may_bring_its_weights_and_positive_class(cancer):
    weights, options = np.arange(120.0), {"cv": 2, "scoring": "f1"}
    scores = mc.benchmark(
        [GaussianNB()],
        {"own": lambda: (*cancer, None, weights), "mapped": cancer, "plain": cancer},
        sample_weight={"mapped": weights},
        pos_label={"own": 0, "mapped": 0},
        **options,
    )
    weighted = mc.evaluate([GaussianNB()], *cancer, sample_weight=weights, pos_label=0, **options)
    plain = mc.evaluate([GaussianNB()], *cancer, **options)
    assert scores_of(scores).tolist() == [*scores_of(weighted)] * 2 + [*scores_of(plain)]


def test_a_scorer_gets_y_under_its_own_index(cancer):
    y = pd.Series(cancer[1], index=np.arange(120) + 500)
    scorer = metrics.make_scorer(lambda truth, _: np.mean(truth.index))
    expected = cross_validate(GaussianNB(), cancer[0], y, cv=KFold(3), scoring=scorer)["test_score"]
    found = mc.evaluate([GaussianNB()], cancer[0], y, cv=KFold(3), scoring=scorer)
    assert scores_of(found) == pytest.approx(expected)


def test_many_classes_that_are_only_ever_matched_stay_classes():
    X = np.random.default_rng(0).normal(size=(260, 1))
    assert mc.evaluate([Nearest()], X, np.arange(260) % 26, cv=2).metrics == ("accuracy",)
