import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from statsmodels.regression.linear_model import OLS

from modelcmp import FitError, InputError, ModelcmpWarning
from modelcmp.metrics import Metric
from modelcmp.models import MLkNN
from modelcmp.shift import PerformanceEstimator, distances, graded_batches, mmd, mmr

LABELS = {
    "regression": lambda X, noise: X[:, 0] + 0.3 * X[:, 1] ** 2 + noise,
    "binary": lambda X, noise: np.where(X[:, 0] + 0.3 * X[:, 1] ** 2 + noise > 0, "yes", "no"),
    "multilabel": lambda X, noise: (X + 0.3 * X[:, [1]] ** 2 + noise[:, None] > 0).astype(int),
}
MODELS = {"regression": LinearRegression, "binary": LogisticRegression, "multilabel": MLkNN}
MULTILABEL = ["hamming_loss", "one_error", "coverage", "ranking_loss", "label_average_precision"]


def draw(task, shift, seed, n=60):
    rng = np.random.default_rng(seed)
    X = rng.normal([0, -shift, 0], size=(n, 3))
    return X, LABELS[task](X, rng.normal(scale=0.3, size=n))


def study(task="regression", furthest=3, seed=0):
    """A fitted model, its training rows, and 20 labelled batches."""
    X, y = draw(task, 0, [seed, 99], n=150)
    shifts = np.linspace(0, furthest, 20)
    return MODELS[task]().fit(X, y), X, [draw(task, s, [seed, i]) for i, s in enumerate(shifts)]


def fitted(task="regression", furthest=3, **options):
    model, X, batches = study(task, furthest)
    return PerformanceEstimator(model, X, **options).fit(batches)


def far_estimate(estimator, task):
    with pytest.warns(ModelcmpWarning, match="far outside"):
        return estimator.predict(draw(task, 60, seed=5)[0])


@pytest.mark.parametrize("features", ["mmd", ["mmr"], ("mmd", "mmr")])
def test_equals_least_squares_by_hand(features):
    model, X, batches = study()
    estimator = PerformanceEstimator(model, X, features=features).fit(batches)
    new, _ = draw("regression", 1.5, seed=5)
    rows = [rows for rows, _ in batches] + [new]
    columns = {"mmd": [mmd(X, r, unbiased=True) for r in rows], "mmr": [mmr(X, r) for r in rows]}
    design = np.column_stack([np.ones(21), pd.DataFrame(columns)[np.atleast_1d(features)]])
    known, point = design[:20], design[20]
    rmse = np.array([metrics.root_mean_squared_error(y, model.predict(r)) for r, y in batches])
    weights, (residual,), rank, _ = np.linalg.lstsq(known, rmse)
    trend = np.polyfit(known @ weights, (rmse - known @ weights) ** 2, 1)
    spread = max(residual, 20 * np.polyval(trend, point @ weights)) / (20 - rank)
    variance = spread * (1 + point @ np.linalg.solve(known.T @ known, point))
    low, high = stats.t.interval(0.95, 20 - rank, point @ weights, np.sqrt(variance))
    found = estimator.predict(new).loc["rmse"].to_dict()
    assert found == pytest.approx({"estimate": point @ weights, "low": low, "high": high})

    folds = KFold(4, shuffle=True, random_state=0)
    errors = [
        np.abs(cross_val_predict(LinearRegression(), inputs, rmse, cv=folds).clip(0) - rmse).mean()
        for inputs in (known, known[:, :1])
    ]
    row = estimator.summary().loc["rmse"]
    assert [row["error"], row["error_of_mean"]] == pytest.approx(errors)
    assert row["pvalue"] == pytest.approx(OLS(rmse, known).fit().f_pvalue, rel=1e-6, abs=0)


def test_intervals_cover_fresh_batches():
    covered = []
    for seed in range(10):
        model, X, batches = study("binary", seed=seed)
        estimator = PerformanceEstimator(model, X).fit(batches)
        for i, shift in enumerate(np.linspace(0.2, 2.2, 15)):
            rows, y = draw("binary", shift, [seed, 100 + i])
            _, low, high = estimator.predict(rows).loc["accuracy"]
            covered.append(low <= model.score(rows, y) <= high)
    assert 0.88 < np.mean(covered) < 1


@pytest.mark.parametrize("task", LABELS)
def test_beats_the_mean_under_shift(task):
    estimator = fitted(task)
    (row,) = estimator.summary().to_dict("records")
    assert row["ratio"] < 0.75
    assert row["verdict"] == "better than guessing the mean"
    assert f": better than guessing the mean (error {row['error']:.3g} against" in str(estimator)


def test_says_that_it_does_no_better_without_shift():
    rows = []
    for seed in range(25):
        model, X, batches = study(furthest=0, seed=seed)
        # Labels unrelated to the rows leave the distances nothing to predict.
        noise = np.random.default_rng(seed).normal(scale=100, size=(20, 60))
        estimator = PerformanceEstimator(model, X, features="mmr")
        estimator.fit([(batch[0], y) for batch, y in zip(batches, noise, strict=True)])
        rows.append(estimator.summary().iloc[0].to_dict() | {"text": str(estimator)})
    lucky = [row for row in rows if row["ratio"] < 1 and row["pvalue"] >= 0.05]
    assert lucky
    assert all("may be chance" in row["text"] for row in lucky)
    assert sum(row["text"].startswith("rmse: no better than") for row in rows) >= 22


class Sign:
    def predict(self, X):
        return (X[:, 0] > 0).astype(int)

    def predict_proba(self, X):
        unsure = stats.norm.cdf(X[:, 1]) / 2
        return np.column_stack([unsure, 1 - unsure])


def on_graded_batches(seed, near_accuracy, far_accuracy):
    """An estimator fitted on batches from small pools, and a fresh batch of far rows."""
    rng = np.random.default_rng(seed)

    def rows(n, shift, accuracy):
        X = rng.normal([0, shift], size=(n, 2))
        return X, Sign().predict(X) ^ (rng.random(n) > accuracy)

    batches = graded_batches(rows(300, 0, near_accuracy), rows(300, 2, far_accuracy))
    estimator = PerformanceEstimator(Sign(), rows(9, 0, 1)[0], features="confidence")
    return estimator.fit(batches), rows(100, 2, far_accuracy)[0]


def test_rows_that_batches_share_are_no_evidence_of_a_trend():
    # Ordinary least squares rejects in about a fifth of these trials.
    pvalues = [on_graded_batches(seed, 0.8, 0.8)[0].summary()["pvalue"] for seed in range(100)]
    assert np.mean(np.less(pvalues, 0.05)) < 0.1


def test_intervals_cover_where_the_errors_are_largest():
    covered = []
    for seed in range(60):
        estimator, new = on_graded_batches(seed, 0.98, 0.5)
        _, low, high = estimator.predict(new).loc["accuracy"]
        covered.append(np.diff(stats.binom.cdf([100 * low, 100 * high], 100, 0.5)))
    assert 0.9 < np.mean(covered) < 0.98


def test_a_metric_that_never_varies():
    model, X, batches = study("binary")
    estimator = PerformanceEstimator(model, X).fit([(r, model.predict(r)) for r, _ in batches])
    assert "no better than guessing the mean (it was the same on every batch" in str(estimator)
    assert estimator.predict(batches[3][0]).loc["accuracy"].tolist() == pytest.approx([1, 0, 1])


def test_distances_that_never_vary_give_the_mean():
    model, X, batches = study()
    estimator = PerformanceEstimator(model, X).fit([(X[:60] + 1, y) for _, y in batches])
    assert estimator.summary().loc["rmse", "verdict"].startswith("no better")
    estimate = estimator.predict(X[:60] + 1).loc["rmse", "estimate"]
    assert estimate == pytest.approx(estimator.scores_["rmse"].mean())


def test_a_far_batch_gets_no_estimate_and_the_whole_range():
    estimator = fitted("multilabel", scoring=MULTILABEL, features="mmr")
    table = far_estimate(estimator, "multilabel")
    assert table.index.tolist() == MULTILABEL
    assert table["estimate"].isna().all()
    assert table.loc["coverage", "high"] == 2
    assert (table.drop("coverage")[["low", "high"]] == [0, 1]).all(axis=None)

    scoring = ["accuracy", "brier", "log_loss", "rand_score"]
    table = far_estimate(fitted("binary", scoring=scoring, features="mmr"), "binary")
    assert table["high"].tolist() == [1, 1, np.inf, 1] and (table["low"] == 0).all()

    estimator = fitted(scoring=["r2", "explained_variance"], features="mmr")
    assert (far_estimate(estimator, "regression")["low"] < 0).all()


@pytest.mark.parametrize(("bounds", "floor"), [(None, -np.inf), ({"hits": (-2, 1)}, -2)])
def test_the_range_of_a_metric_of_ones_own(bounds, floor):
    hits = Metric("hits", lambda y, predicted: np.mean(y == predicted), higher_is_better=True)
    estimator = fitted("binary", scoring=hits, features="mmr", bounds=bounds)
    assert far_estimate(estimator, "binary").loc["hits", "low"] == floor


def test_a_regression_score_of_ones_own_may_turn_negative():
    score = Metric("fit", lambda y, p: 1 - np.mean((y - p) ** 2) / 20, higher_is_better=True)
    estimator = fitted(scoring=score, features="mmr")
    assert estimator.scores_["fit"].between(0, 1).all()
    assert far_estimate(estimator, "regression").loc["fit", "low"] < 0


def test_a_smaller_batch_gets_a_wider_interval():
    model, X, batches = study()
    estimator = PerformanceEstimator(model, X).fit(batches)
    with warnings.catch_warnings(action="error"):
        for rows, _ in batches:
            estimator.predict(rows[::-1])
    whole, part = (estimator.predict(rows).iloc[0] for rows in (batches[5][0], batches[5][0][:15]))
    assert part["high"] - part["estimate"] > 1.7 * (whole["high"] - whole["estimate"])


def test_the_training_rows_are_measured_once(monkeypatch):
    model, X, batches = study()
    sizes, pairs_within = [], distances.pairs_within
    monkeypatch.setattr(
        distances, "pairs_within", lambda rows: sizes.append(len(rows)) or pairs_within(rows)
    )
    PerformanceEstimator(model, X).fit(batches).fit(batches).predict(batches[0][0])
    assert sizes.count(len(X)) == len(["median", "diameter", "kernel"])


def test_sparse_rows_and_labels():
    model, X, batches = study("multilabel")
    stored = (tuple(map(sparse.csr_array, batch)) for batch in batches)
    estimator = PerformanceEstimator(model, sparse.csr_matrix(X)).fit(stored)
    new = batches[7][0]
    expected = fitted("multilabel").predict(new)
    pd.testing.assert_frame_equal(estimator.predict(sparse.coo_array(new)), expected)


@pytest.mark.parametrize("named_training_rows", [True, False])
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_columns_are_matched_by_name(named_training_rows):
    model, X, batches = study("multilabel")
    named = [[pd.DataFrame(part, columns=list("abc")) for part in batch] for batch in batches]
    named[1:] = [[part[list("cab")] for part in batch] for batch in named[1:]]
    X = pd.DataFrame(X, columns=list("abc")) if named_training_rows else X
    found = PerformanceEstimator(model, X).fit(named).predict(named[7][0])
    pd.testing.assert_frame_equal(found, fitted("multilabel").predict(batches[7][0]))


def test_a_pipeline_with_text_columns():
    def with_text(shift, seed):
        X, y = draw("binary", shift, seed, n=200)
        return pd.DataFrame(X, columns=list("abc")).assign(site=["north", "south"] * 100), y

    X, y = with_text(0, seed=0)
    encoder = make_column_transformer((OneHotEncoder(), ["site"]), remainder="passthrough")
    model = make_pipeline(encoder, LogisticRegression()).fit(X, y)
    with pytest.raises(InputError, match="'site'.*`transform=`"):
        PerformanceEstimator(model, X)
    batches = graded_batches(with_text(0, seed=1), with_text(3, seed=2), n_batches=12, size=66)
    estimator = PerformanceEstimator(model, X, transform=model[:-1].transform).fit(batches)
    assert estimator.summary().loc["accuracy", "ratio"] < 0.6


def test_batches_may_lack_a_class_that_the_model_knows():
    _, X, batches = study("binary")
    model = LogisticRegression().fit(X, np.resize(["maybe", "no", "yes"], len(X)))
    estimator = PerformanceEstimator(model, X, scoring="log_loss").fit(batches)
    rows, y = batches[0]
    expected = metrics.log_loss(y, model.predict_proba(rows), labels=model.classes_)
    assert estimator.scores_.loc[0, "log_loss"] == pytest.approx(expected)


def test_any_object_with_predict_serves_as_a_model():
    class FirstColumn:
        def predict(self, X):
            return X[:, 0]

    _, X, batches = study()
    assert PerformanceEstimator(FirstColumn(), X).fit(batches).summary().loc["rmse", "ratio"] < 0.6


def test_a_model_whose_probabilities_come_as_a_list():
    _, X, batches = study("multilabel")
    model = KNeighborsClassifier().fit(X, X > 0)
    estimator = PerformanceEstimator(model, X, scoring="ranking_loss").fit(batches)
    rows, Y = batches[4]
    proba = np.column_stack([table[:, 1] for table in model.predict_proba(rows)])
    assert estimator.scores_.iloc[4, 0] == pytest.approx(metrics.label_ranking_loss(Y, proba))


def test_the_plot_shows_the_batches_and_their_line():
    estimator = fitted(scoring=["mae", "rmse"])
    ax = estimator.plot(metric="rmse", feature="mmr")
    line, points = (artist.get_xydata() for artist in ax.lines)
    x, y = estimator.distances_["mmr"], estimator.scores_["rmse"]
    np.testing.assert_array_equal(points, np.column_stack([x, y]))
    np.testing.assert_allclose(line[:, 1], np.polyval(np.polyfit(x, y, 1), line[:, 0]))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("MMR from the training rows", "rmse")
    assert estimator.plot(ax=ax) is ax


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (X[:, :2], y), "batch 19 has 2 columns, but X_train has 3"),
        (lambda X, y: (X * np.nan, y), "batch 19 has NaN at row 0"),
        (lambda X, y: (X, y[1:]), "batch 19 has 60 rows, but its y has 59"),
        (lambda X, y: (X, np.full(60, np.nan)), "batch 19 has a missing"),
        (lambda X, y: (X, [*y[1:], np.nan]), "batch 19 has a missing value at row 59"),
        (lambda X, y: (X, y == "yes"), "one holds text"),
        (lambda X, y: (X[:1], y[:1]), "batch 19 has 1 row"),
        (lambda X, y: (X, np.full(60, "no")), "batch 19: roc_auc is undefined"),
        (lambda X, y: X, "batch 19 as a pair"),
    ],
)
def test_a_bad_batch_is_named(change, message):
    model, X, batches = study("binary", furthest=1)
    with pytest.raises(InputError, match=message):
        PerformanceEstimator(model, X, scoring="roc_auc").fit([*batches[:19], change(*batches[19])])


@pytest.mark.parametrize(("features", "fewest"), [("mmr", 5), (["mmd", "mmr"], 6)])
def test_too_few_batches(features, fewest):
    model, X, batches = study()
    estimator = PerformanceEstimator(model, X, features=features)
    with pytest.raises(InputError, match=f"Too few.*at least {fewest}"):
        estimator.fit(batches[: fewest - 1])
    assert np.isfinite(estimator.fit(batches[-fewest:]).summary()["error"]).all()


@pytest.mark.parametrize(
    "option",
    [
        {"features": "kl"},
        {"features": ()},
        {"scoring": "accuracy"},
        {"transform": 1},
        {"bounds": (0, 1)},
        {"bounds": {"mae": (0, 1)}},
        {"bounds": {"rmse": 1}},
        {"bounds": {"rmse": (0, 0.1)}},
    ],
)
def test_bad_options(option):
    with pytest.raises(InputError, match=f"`{next(iter(option))}=`"):
        fitted(**option)


def test_bad_use():
    model, X, batches = study()
    with pytest.raises(InputError, match="identical"):
        PerformanceEstimator(model, np.ones_like(X))
    with pytest.raises(InputError, match="not fitted yet"):
        PerformanceEstimator(model, X).predict(X)
    with pytest.raises(FitError, match="batch 0.*NotFittedError"):
        PerformanceEstimator(LinearRegression(), X).fit(batches)
    with pytest.raises(InputError, match="X_new has 2 columns"):
        fitted().predict(X[:, :2])
    with pytest.raises(InputError, match="`feature=`"):
        fitted(features="mmd").plot(feature="mmr")


@pytest.mark.parametrize("task", ["binary", "multilabel"])
def test_confidence_is_the_error_that_the_model_expects(task):
    model, X, batches = study(task)
    estimator = PerformanceEstimator(model, X, features=["confidence", "mmr"]).fit(batches)
    tables = [model.predict_proba(rows) for rows, _ in batches]
    assert list(estimator.distances_) == ["confidence", "mmr"]
    assert estimator.distances_["confidence"].tolist() == pytest.approx(
        [np.minimum(p, 1 - p).mean() for p in tables]
    )
    assert "confidence and MMR" in repr(estimator)
    assert estimator.plot().get_xlabel() == "error that the model expects"


def test_confidence_alone_takes_text_columns():
    rng = np.random.default_rng(0)

    def batch(noisy_share):
        kind = rng.choice(["clear", "noisy"], 200, p=[1 - noisy_share, noisy_share])
        return pd.DataFrame({"kind": kind}), (kind == "noisy") * rng.integers(3, size=200)

    (X, y), (new, _) = batch(0.5), batch(0.5)
    model = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(X, y)
    batches = [batch(share) for share in np.linspace(0.1, 0.9, 12)]
    estimator = PerformanceEstimator(model, X, features="confidence").fit(batches)
    x = [1 - model.predict_proba(rows).max(axis=1).mean() for rows, _ in [*batches, (new, None)]]
    line = stats.linregress(x[:-1], [model.score(*each) for each in batches])
    estimate = estimator.predict(new).loc["accuracy", "estimate"]
    assert estimate == pytest.approx(line.intercept + line.slope * x[-1])


def test_confidence_needs_probabilities():
    with pytest.raises(InputError, match="needs a classifier with predict_proba"):
        fitted(features="confidence")


def test_metrics_are_for_the_stated_class():
    model, X, batches = study("binary", furthest=1)
    estimator = PerformanceEstimator(model, X, scoring="recall", pos_label="no").fit(batches)
    expected = [metrics.recall_score(y, model.predict(rows), pos_label="no") for rows, y in batches]
    assert estimator.scores_["recall"].tolist() == pytest.approx(expected)
    assert "The positive class is 'no'." in repr(estimator)
