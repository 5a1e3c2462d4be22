"""The release gate, against scipy's one-sided tests."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import modelcmp as mc

N = 600
RNG = np.random.default_rng(0)
PART = np.repeat(["even", "close", "broken"], N // 3)
OLD = RNG.normal(10, 1, N)
NOISE = RNG.normal(0, 0.5, N)
NOISE -= pd.Series(NOISE).groupby(PART).transform("mean").to_numpy()
NEW = OLD + NOISE + np.repeat([0.0, 0.17, 0.5], N // 3)


def errors(order=("new", "old"), rows=slice(None), **options):
    scores = {name: {"new": NEW, "old": OLD}[name][rows] for name in order}
    return mc.compare_items(scores, metric="mae", ordered=False, test="paired-t", **options)


def test_each_check_is_a_one_sided_t_test():
    gate = errors(by=PART).gate("new", 0.2)
    checks = gate.checks.set_index("subgroup")
    assert gate.status == "fail" and gate.checks["subgroup"][0] == "broken"
    assert checks["status"].to_dict() == {
        "broken": "fail", "all": "inconclusive", "close": "inconclusive", "even": "pass",
    }  # fmt: skip
    for name, check in checks.iterrows():
        gaps = (NEW - OLD)[(name == PART) | (name == "all")]
        test = stats.ttest_1samp(gaps, 0.2, alternative="less")
        assert check["pass_pvalue"] == pytest.approx(test.pvalue)
        assert check["high"] == pytest.approx(test.confidence_interval().high)
        assert (check["difference"], check["n"]) == (pytest.approx(gaps.mean()), len(gaps))
    worst = stats.ttest_1samp((NEW - OLD)[PART == "broken"], 0.2, alternative="greater")
    assert checks.loc["broken", "fail_pvalue"] == pytest.approx(4 * worst.pvalue, rel=1e-6, abs=0)


@given(st.floats(0.01, 1), st.sampled_from([None, "old", "new"]))
def test_the_order_of_the_models_and_the_control_change_nothing(margin, control):
    plain = errors(by=PART).gate("new", margin).checks
    turned = errors(("old", "new"), by=PART, control=control).gate("new", margin).checks
    pd.testing.assert_frame_equal(plain, turned)
    assert ((plain["status"] == "pass") == (plain["high"] < margin)).all()


def test_the_direction_of_the_metric_sets_the_side():
    rows = PART == "broken"
    assert errors(rows=rows).gate("new", 0.2).status == "fail"
    assert errors(rows=rows).gate("old", 0.2).status == "pass"
    assert errors(rows=rows, higher_is_better=True).gate("new", 0.2).status == "pass"


def test_more_rows_would_decide_an_inconclusive_check():
    (check,) = errors(rows=PART == "close").gate("new", 0.2).checks.itertuples()
    n, sd = check.n + check.more_rows, NOISE[PART == "close"].std(ddof=1)
    power = stats.norm.sf(stats.norm.isf(0.05) - 0.03 * np.sqrt(n) / sd)
    assert check.status == "inconclusive" and power == pytest.approx(0.8, abs=0.01)


@pytest.fixture(scope="module")
def two_metrics():
    y = RNG.integers(2, size=3000)
    old = np.where(RNG.random(3000) < 0.9, y, 1 - y)
    new = np.where((y == 1) & (RNG.random(3000) < 0.1), 0, old)
    part = np.where(np.arange(3000) < 5, "tiny", "rest")
    scoring = ["specificity", "recall"]
    return mc.compare_predictions(y, {"old": old, "new": new}, scoring=scoring, by=part)


def test_every_metric_is_checked_and_what_cannot_be_tested_is_inconclusive(two_metrics):
    gate = two_metrics.gate("new", {"recall": 0.02, "specificity": 0.01})
    assert gate.checks.set_index(["metric", "subgroup"])["status"].to_dict() == {
        ("recall", "all"): "fail",
        ("recall", "rest"): "fail",
        ("recall", "tiny"): "inconclusive",
        ("specificity", "tiny"): "inconclusive",
        ("specificity", "all"): "pass",
        ("specificity", "rest"): "pass",
    }
    assert two_metrics.gate("new", 0.5).status == "inconclusive"
    assert json.loads(json.dumps(gate.to_dict(), allow_nan=False))["status"] == "fail"


def test_every_metric_is_in_the_output_and_keeps_its_subgroups(two_metrics):
    recall = pickle.loads(pickle.dumps(two_metrics)).for_metric("recall")
    assert recall.winner == "old" and len(recall.subgroups) == 2
    assert two_metrics.to_dict()["all_means"]["recall"] == recall.means.to_dict()
    assert "recall" in str(two_metrics) and "recall" in two_metrics.to_markdown()


@pytest.mark.parametrize(
    ("candidate", "margin", "message"),
    [
        ("newer", 0.1, "Choose from: "),
        ("new", 0, "above 0"),
        ("new", {"recall": 0.1}, "no value for specificity"),
        ("new", {"recall": 0.1, "specificity": 0.1, "f1": 0.1}, "'f1'"),
    ],
)
def test_bad_arguments_are_refused(two_metrics, candidate, margin, message):
    with pytest.raises(mc.InputError, match=message):
        two_metrics.gate(candidate, margin)


def test_among_three_models_the_control_is_the_baseline():
    scores = {"a": OLD + 5 + NOISE, "new": NEW, "old": OLD}
    with pytest.raises(mc.InputError, match="`control=`"):
        mc.compare_items(scores, metric="mae", ordered=False).gate("new", 0.1)
    gate = mc.compare_items(scores, metric="mae", ordered=False, control="a").gate("new", 0.1)
    assert (gate.baseline, gate.status) == ("a", "pass")


def test_cross_validation_is_gated_by_its_own_test(cancer, two_models):
    result = mc.compare(two_models, *cancer, cv=10, scoring=["accuracy", "brier"])
    checks = result.gate("tree", 0.05).checks.set_index("metric")
    for metric in result.metrics:
        margin = mc.compare_scores(
            result.scores,
            metric=metric,
            control="bayes",
            margin=0.05,
            margin_test="non-inferiority",
        )
        assert margin.test == "half-sample-t"
        assert checks.loc[metric, "pass_pvalue"] == margin.pairs["margin_pvalue"].item()


def test_no_failing_slice_is_cut_and_names_stay_text():
    part = np.repeat([f"*{at:02}|" for at in range(60)], 30)
    old = RNG.normal(10, 1, 1800)
    new = old + RNG.normal(0, 0.1, 1800) + (np.arange(1800) >= 300)
    result = mc.compare_items({"<b>": new, "old": old}, metric="mae", by=part, test="paired-t")
    gate = result.gate("<b>", 0.2)
    assert (gate.checks["status"] == "fail").sum() == 51
    assert all(label in str(gate) and label in str(result) for label in set(part[300:]))
    assert r"\*59\|" in gate.to_markdown() and "<b>" not in gate.to_markdown()


def test_a_subgroup_named_all_is_not_the_whole_test_set():
    labels = np.repeat(["all", "all (subgroup)", "some"], [100, 200, 300])
    result = errors(by=labels)
    sizes = result.gate("new", 0.2).checks.set_index("subgroup")["n"].to_dict()
    assert sizes == {"all": N, "all (subgroup)": 100, "all (subgroup) (subgroup)": 200, "some": 300}
    rows = [label.get_text() for label in result.plot().get_yticklabels()]
    assert [row for row in rows if row.startswith("all (n")] == [f"all (n = {N})"]


def test_an_untestable_check_has_a_remedy_that_works():
    def gate(part):
        y, rng = np.arange(400) % 2, np.random.default_rng(1)
        scores = {name: y + rng.normal(0, 0.6, 400) for name in ("old", "new")}
        return mc.compare_predictions(y, scores, scoring="roc_auc", by=part).gate("new", 0.1)

    part = np.array(["few"] * 9 + ["rest"] * 391)
    part[100:160:2] = "pure"
    found = gate(part)
    remedies = found.checks.set_index("subgroup")["remedy"]
    assert "10 rows" in remedies["few"] and "another class" in remedies["pure"]
    assert remedies["all"] == remedies["rest"] == ""
    assert all(remedy in str(found) and remedy in found.to_markdown() for remedy in remedies)
    part[9], part[101:111:2] = "few", "pure"
    assert gate(part).checks["pass_pvalue"].notna().all()


def test_a_check_without_variance_has_a_remedy():
    folds = {"old": [0.8, 0.9, 0.7, 0.8, 0.9], "new": [0.8, 0.9, 0.7, 0.8, 0.9]}
    gate = mc.compare_scores(folds, design="kfold", metric="accuracy").gate("new", 0.1)
    (remedy,) = gate.checks["remedy"]
    assert gate.status == "inconclusive" and "varies" in remedy and remedy in str(gate)
