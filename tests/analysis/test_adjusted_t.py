"""The default test of one test set wherever no classical test is adequate."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from sklearn.metrics import recall_score
from statsmodels.stats.proportion import proportion_confint

import modelcmp as mc
from modelcmp.analysis.methods import influence
from modelcmp.analysis.methods.choice import run_test
from modelcmp.analysis.methods.records import TestOptions
from modelcmp.metrics import Metric
from modelcmp.metrics.catalogue import find_formula
from modelcmp.metrics.target import describe_target
from modelcmp.stats.one_test_set.adjusted import Adjusted, pair_moments


def risks(n, seed=0):
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < 0.3).astype(int)
    return y, {name: special.expit(rng.normal(2 * y - 1, sd)) for name, sd in [("a", 1), ("b", 2)]}


def outputs_for(scoring, n):
    y, scores = risks(n)
    if scoring in ("rmse", "r2", "explained_variance"):
        return y + 0.5, scores
    if find_formula(scoring).response == "predict":
        return y, {name: (each > 0.5).astype(int) for name, each in scores.items()}
    return y, scores


SMOOTH = ["roc_auc", "one_minus_auc", "average_precision", "rmse", "r2"]


@pytest.mark.parametrize("scoring", [*SMOOTH, "ece", "brier"])
def test_a_gradient_is_the_slope_of_the_weighted_metric(scoring):
    (y, outputs), formula = outputs_for(scoring, 60), find_formula(scoring)
    target = describe_target(y, regression=y.dtype.kind == "f")
    weights = np.random.default_rng(1).uniform(0.5, 1.5, 60)
    score = formula.weighted(target, y, outputs["a"])
    slopes = (score(weights[:, None] + 1e-7 * np.eye(60)) - score(weights[:, None])) / 1e-7
    assert formula.gradient(target, y, outputs["a"], weights) == pytest.approx(slopes, abs=1e-6)


@pytest.mark.parametrize("scoring", [*SMOOTH, "expected_cost", "f1", "mcc", "break_even_point"])
@pytest.mark.parametrize("structure", ["groups", "sample_weight"])
def test_the_standard_error_is_the_bootstraps(scoring, structure):
    y, outputs = outputs_for(scoring, 1200)
    options = {"scoring": scoring, structure: np.arange(1200) % 400 + 1, "n_resamples": 1000}
    ours, peer = (
        mc.compare_predictions(y, outputs, test=test, **options)._evidence.results[0]
        for test in (None, "bootstrap")
    )
    assert ours.standard_error == pytest.approx(peer.standard_error, rel=0.1)


@pytest.mark.parametrize("scoring", [*SMOOTH, "f1", "mcc"])
def test_the_interval_is_the_jackknifes_where_the_influence_function_takes_over(
    scoring, monkeypatch
):
    y, outputs = outputs_for(scoring, 301)
    compare = partial(mc.compare_predictions, y, outputs, scoring=scoring, test="adjusted-t")
    width = np.ptp(compare().confidence_interval())
    monkeypatch.setattr(influence, "_MOST_LEFT_OUT", 301)
    assert 1e-6 < abs(width / np.ptp(compare().confidence_interval()) - 1) < 0.05


def test_the_break_even_point_has_a_steady_standard_error_on_few_rows():
    rng, found = np.random.default_rng(0), []
    for _ in range(100):
        y = (rng.random(300) < 0.3).astype(int)
        scores = {name: rng.normal(1.5 * y) for name in "ab"}
        result = mc.compare_predictions(y, scores, scoring="break_even_point", ordered=False)
        found.append([result.difference, result._evidence.results[0].standard_error])
    gaps, errors = np.transpose(found)
    assert np.quantile(errors, [0.05, 0.95]) == pytest.approx(gaps.std(), rel=0.35)


def test_blocks_give_the_exact_interval_on_average_where_they_take_over():
    y, outputs = outputs_for("r2", 50_000)
    centred = {name: each - each.mean() + y.mean() for name, each in outputs.items()}
    compare = partial(mc.compare_predictions, y, centred)
    blocks = [compare(scoring="explained_variance", random_state=seed) for seed in range(15)]
    width = np.mean([np.ptp(result.confidence_interval()) for result in blocks])
    assert width == pytest.approx(np.ptp(compare(scoring="r2").confidence_interval()), rel=0.05)


def test_a_metric_of_scikit_learn_is_scored_in_blocks_on_many_rows():
    y, outputs = outputs_for("r2", 50_000)
    centred = {name: each - each.mean() + y.mean() for name, each in outputs.items()}
    blocks = mc.compare_predictions(y, centred, scoring="explained_variance")
    exact = mc.compare_predictions(y, centred, scoring="r2")
    assert "100 blocks" in blocks.test_title
    widths = [np.ptp(result.confidence_interval()) for result in (blocks, exact)]
    assert widths[0] == pytest.approx(widths[1], rel=0.2)
    turned = {name: each[::-1] for name, each in reversed(centred.items())}
    again = mc.compare_predictions(y[::-1], turned, scoring="explained_variance")
    assert again.statistic == pytest.approx(-blocks.statistic)


@pytest.mark.parametrize("errors", [3, 20])
def test_the_long_side_of_a_shares_interval_is_wilsons(errors):
    marks = {"a": np.arange(2000) < errors}
    high = (
        mc.compare_items(marks, test="adjusted-t", ordered=False, higher_is_better=True)
        .confidence_interval()
        .high
    )
    assert high == pytest.approx(proportion_confint(errors, 2000, method="wilson")[1], rel=0.01)


OWN_RECALL = Metric("own", lambda y, p: p[y == 1].mean(), higher_is_better=True)


@pytest.mark.parametrize("scoring", ["recall", OWN_RECALL])
@pytest.mark.parametrize(("positives", "passes"), [(60, False), (400, True)])
def test_no_disagreement_passes_a_margin_by_the_rule_of_three(scoring, positives, passes):
    y = np.arange(2 * positives) % 2
    guess = y ^ (np.arange(len(y)) % 5 == 0)
    options = {"margin": 0.01, "margin_test": "non-inferiority", "n_resamples": 100}
    result = mc.compare_predictions(y, {"new": guess, "old": guess}, scoring=scoring, **options)
    assert result.means["new"] == pytest.approx(recall_score(y, guess))
    assert result.pairs["within_margin"].item() == passes
    assert result.pairs["margin_pvalue"].item() == pytest.approx(
        min(0.99**positives, 0.5), rel=0.05
    )


def test_a_margin_on_recall_holds_its_level_exactly():
    # The candidate only ever loses positives, so the chance of a pass is a binomial sum.
    y, pvalues = np.arange(100) % 2, []
    margins = np.linspace(0.01, 0.3, 30)
    for lost in range(25):
        outputs = {"new": y * (np.arange(100) >= 2 * lost), "old": y}
        result = mc.compare_predictions(y, outputs, scoring="recall", ordered=False)
        pvalues.append([result._evidence.results[0].pvalue_against(-m, "greater") for m in margins])
    chances = stats.binom.pmf(np.arange(25)[:, None], 50, margins)
    levels = np.sum(chances * (np.array(pvalues) < 0.05), axis=0)
    assert 0.04 < levels.max() < 0.07


def test_whole_groups_may_have_been_missed():
    same = dict.fromkeys("ab", np.arange(400) % 7 > 0)
    high = (
        mc.compare_items(same, groups=np.arange(400) // 10, higher_is_better=True)
        .confidence_interval()
        .high
    )
    assert high == pytest.approx(1 - 0.025 ** (1 / 40), rel=0.06)


def test_a_class_in_one_group_gets_no_pvalue():
    y, scores = risks(200)
    result = mc.compare_predictions(
        y, scores, scoring="roc_auc", groups=(1 - y) * np.arange(1, 201)
    )
    assert np.isnan(result.pvalue) and "all of a class" in str(result)


def test_skewed_scores_leave_the_paired_t_and_hold_their_level():
    rng, found = np.random.default_rng(0), []
    for _ in range(300):
        scores = {"a": rng.lognormal(-0.5, 1, 50), "b": rng.normal(1, 0.3, 50)}
        found.append(
            mc.compare_items(
                scores, alternative="less", ordered=False, higher_is_better=True
            ).pvalue
        )
        found.append(stats.ttest_rel(*scores.values(), alternative="less").pvalue)
    ours, plain = (np.reshape(found, (-1, 2)) < 0.05).mean(axis=0)
    assert ours < 0.08 < plain


@pytest.mark.parametrize("n", [3, 5, 6, 7, 10, 13, 20])
def test_a_few_skewed_scores_hold_the_level(n):
    rng = np.random.default_rng(0)
    gaps = rng.lognormal(-0.5, 1, (20_000, n)) - rng.normal(1, 0.3, (20_000, n))
    errors = stats.sem(gaps, axis=1)
    skews = stats.skew(gaps, axis=1) * errors / np.sqrt(n)
    tests = Adjusted.of(gaps.mean(axis=1), errors, skews, n - 1, n_scores=n)
    assert 0.015 < np.mean(tests.results("two-sided").pvalues < 0.05) < 0.065


@pytest.mark.parametrize(("n", "test"), [(6, "adjusted-t"), (30, "paired-t")])
def test_a_few_scores_cannot_show_that_they_are_symmetric(n, test):
    scores = {"a": np.linspace(1, 2, n), "b": np.zeros(n)}
    result = mc.compare_items(scores, higher_is_better=True, ordered=False)
    assert (result.test, result.winner) == (test, "a")


def test_ece_tells_a_miscalibrated_model_but_not_two_calibrated_ones():
    rng = np.random.default_rng(0)
    risk = special.expit(rng.normal(0, 1.5, 1000))
    y = (rng.random(1000) < risk).astype(int)
    outputs = {"true": risk, "constant": np.full(1000, y.mean()), "low": risk**2}
    pairs = mc.compare_predictions(y, outputs, scoring="ece").pairs
    assert pairs["significant"].tolist() == [False, True, True]


@settings(max_examples=50)
@given(
    st.floats(-1, 1),
    st.floats(0, 0.5),
    st.floats(-0.2, 0.2),
    st.floats(0.001, 0.3),
    st.floats(0, 1),
)
def test_the_interval_holds_the_nulls_that_are_not_rejected(estimate, error, skew, step, share):
    moments = np.array([[estimate], [error], [skew * (error > 0)]])
    (result,) = Adjusted.of(*moments, 12, steps=step, share_at_zero=share).results("two-sided")
    low, high = result.confidence_interval(0.9)
    for null in np.linspace(-2, 2, 41):
        if min(abs(null - low), abs(null - high)) > 1e-9:
            assert (result.pvalue_against(null, "two-sided") < 0.1) != (low < null < high)


@given(st.integers(0, 99), st.sampled_from([1e-200, 1, 1e200]))
def test_the_moments_of_all_pairs_are_those_of_each(seed, scale):
    parts = np.random.default_rng(seed).exponential(size=(4, 30))
    parts[3] = parts[0] + 1e-6 * parts[3]
    first, second = np.triu_indices(4, 1)
    gaps = parts[first] - parts[second]
    errors, skews = pair_moments(scale * parts, first, second)
    assert errors / scale == pytest.approx(np.linalg.norm(gaps, axis=1))
    assert skews / scale == pytest.approx((gaps**3).sum(axis=1) / (gaps**2).sum(axis=1))


@pytest.mark.parametrize("scoring", ["mae", "rmse"])
def test_rows_that_share_a_date_are_one_step_of_the_series(scoring):
    rng = np.random.default_rng(0)
    y, outputs = np.zeros(400), {name: rng.normal(5, 1, 400) for name in "ab"}
    single = mc.compare_predictions(y, outputs, scoring=scoring, ordered=True)
    rows = rng.permutation(np.arange(400).repeat(3))
    tripled = single._data.take(rows)
    panel = replace(tripled, rows=replace(tripled.rows, groups=rows))
    assert run_test(panel, TestOptions()).results[0].pvalue == pytest.approx(single.pvalue)


def test_subgroups_that_share_groups_are_compared_by_bonferroni_intervals():
    rng = np.random.default_rng(0)
    site, patient = np.arange(600) % 3, np.arange(600) // 6
    scores = {"a": rng.normal(size=600) + (site == 0), "b": rng.normal(size=600)}
    result = mc.compare_items(scores, by=site, groups=patient, higher_is_better=True)
    (test,) = result.heterogeneity.itertuples()
    assert np.isnan(test.df) and test.pvalue < 0.05
    touching = mc.compare_items(
        scores, by=site, groups=patient, alpha=test.pvalue / 3, higher_is_better=True
    ).subgroups
    assert touching["low"].max() == pytest.approx(touching["high"].min(), abs=0.02)


@pytest.mark.parametrize("runs", [False, True])
def test_small_subgroups_are_as_skewed_as_the_whole_test_set(runs):
    # Each alone shows too little of the tail: some subgroup was significant in 19% of trials.
    rng, by, claims = np.random.default_rng(0), np.arange(150) % 10, 0
    for _ in range(60):
        scores = {"a": rng.lognormal(-0.5, 1, 150), "b": rng.normal(1, 0.3, 150)}
        if runs:
            scores = {name: list(rng.normal(own, 0.2, (3, 150))) for name, own in scores.items()}
        result = mc.compare_items(scores, by=by, runs=runs, ordered=False, higher_is_better=True)
        claims += result.subgroups["significant"].any()
    assert claims <= 3


def test_subgroups_of_symmetric_scores_keep_the_paired_t():
    gaps, by = np.tile(np.linspace(0, 1, 40), 3), np.arange(120) // 40
    scores = {"a": gaps, "b": 0 * gaps}
    result = mc.compare_items(scores, by=by, ordered=False, higher_is_better=True)
    expected = stats.ttest_1samp(gaps[:40], 0).pvalue
    assert result.subgroups["pvalue"].tolist() == pytest.approx([expected] * 3, rel=1e-6, abs=0)
