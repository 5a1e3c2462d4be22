import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as scipy_stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import ttost_paired

import modelcmp as mc
from modelcmp.analysis.data.selection import select
from modelcmp.splits import BalancedMx2, Holdout, RandomMx2

RNG = np.random.default_rng(0)
A, B, C = (0.8 + shift + RNG.normal(scale=0.01, size=10) for shift in (0.0, 0.004, 0.05))


def test_corrected_t_on_one_run_of_ten_folds(edge_case, scores_from):
    given, expected = edge_case("Corrected t")
    result = mc.compare_scores(scores_from({"a": given["a"], "b": given["b"]}))
    assert (result.difference, result.pvalue) == pytest.approx(
        (expected["mean_diff"], expected["p"])
    )
    assert result.confidence_interval() == pytest.approx(expected["ci95"])
    assert str(result).startswith(
        "No clear winner: a is ahead of b by 0.011 accuracy (95% CI -0.002 to 0.024, p = 0.091)."
    )
    assert "assumed to come from 10-fold" in str(result)


def test_benavolis_folds_give_rs_p_values(reference_data):
    expected = json.loads((reference_data / "expected/benavoli2017.json").read_text())
    frame = pd.read_csv(reference_data / expected["table"])
    scores = mc.Scores.from_frame(frame[frame["model"].isin(["nbc", "aode"])])
    for dataset, p in expected["corrected_t_p_nbc_aode"].items():
        assert mc.compare_scores(scores, dataset=dataset).pvalue == pytest.approx(
            p or 1, rel=1e-6, abs=0
        )
    with pytest.raises(mc.InputError, match="54 datasets.*dataset="):
        mc.compare_scores(scores)


def test_each_dataset_of_a_file_has_its_own_number_of_folds():
    rows = [
        {"dataset": k, "fold": fold, "a": A[fold], "b": B[fold]}
        for k in (5, 10)
        for fold in range(k)
    ]
    for k in (5, 10):
        expected = mc.stats.corrected_t(A[:k], B[:k], test_train_ratio=1 / (k - 1))
        assert mc.compare_scores(
            pd.DataFrame(rows), dataset=k, higher_is_better=True
        ).pvalue == pytest.approx(expected.pvalue)


@given(st.permutations(range(30)))
def test_row_order_changes_nothing(order):
    frame = pd.DataFrame(
        {"model": np.repeat(list("abc"), 10), "fold": [*range(10)] * 3, "score": [*A, *B, *C]}
    )

    def pvalues(rows):
        pairs = mc.compare_scores(mc.Scores.from_frame(rows, design=RandomMx2())).pairs
        return {frozenset(p[:2]): p.adjusted_pvalue for p in pairs.itertuples(index=False)}

    assert pvalues(frame.iloc[order]) == pytest.approx(pvalues(frame))


@pytest.mark.parametrize(("metric", "winner"), [("accuracy", "c"), ("error", None)])
def test_many_models_get_holm_and_a_winner_must_beat_all(scores_from, metric, winner):
    result = mc.compare_scores(scores_from({"a": A, "b": B, "c": C}, metric=metric))
    holm = multipletests(result.pairs["pvalue"], method="holm")[1]
    assert result.pairs["adjusted_pvalue"].tolist() == pytest.approx(holm)
    assert result.winner == winner and result.pairs["significant"].tolist() == [False, True, True]
    assert not hasattr(result, "pvalue")
    with pytest.raises(mc.InputError, match="two models"):
        result.confidence_interval()


def test_the_control_is_second(scores_from):
    result = mc.compare_scores(scores_from({"a": A, "b": B, "c": C}), control="a")
    assert result.pairs[["first", "second"]].to_numpy().tolist() == [["b", "a"], ["c", "a"]]
    assert result.winner is None and "c is better; b is not clearly different" in str(result)


@pytest.mark.parametrize(("metric", "winner"), [("accuracy", "c"), ("error", "a")])
def test_greater_is_about_the_difference_whichever_way_the_metric_points(
    scores_from, metric, winner
):
    scores = scores_from({"c": C, "a": A}, metric=metric)
    both, greater, less = (
        mc.compare_scores(scores, alternative=a) for a in ("two-sided", "greater", "less")
    )
    assert greater.pvalue == pytest.approx(both.pvalue / 2) and less.pvalue > 0.99
    assert (greater.winner, less.winner) == (winner, None)
    assert (
        greater.confidence_interval().high == math.inf
        and greater.to_dict()["pairs"][0]["high"] is None
    )


def test_runs_need_a_stated_design_and_get_welch():
    frame = pd.DataFrame(
        {"model": ["a"] * 10 + ["c"] * 6, "seed": [*range(10), *range(20, 26)], "acc": [*A, *C[:6]]}
    )
    with pytest.raises(mc.InputError, match='design="runs"'):
        mc.compare_scores(frame)
    scores = mc.Scores.from_frame(frame, design="runs")
    result = mc.compare_scores(scores)
    assert result.pvalue == pytest.approx(scipy_stats.ttest_ind(A, C[:6], equal_var=False).pvalue)
    assert "variation between runs" in str(result) and "10 independent runs" in str(result)
    with pytest.raises(mc.InputError, match="cannot be paired"):
        mc.compare_scores(scores, test="paired-t")
    frame.loc[3, "acc"] = np.nan
    with pytest.raises(mc.InputError, match="'a'.*repeat 3.*missing"):
        mc.compare_scores(mc.Scores.from_frame(frame, design="runs"))


@pytest.mark.parametrize(
    ("design", "test", "reference"),
    [
        ("runs", "paired-t", lambda: scipy_stats.ttest_rel(A, B)),
        ("runs", "wilcoxon", lambda: scipy_stats.wilcoxon(A, B)),
        (Holdout(0.2), None, lambda: mc.stats.corrected_t(A, B, test_train_ratio=0.25)),
        (RandomMx2(), None, lambda: mc.stats.t_5x2cv(A.reshape(5, 2), B.reshape(5, 2))),
        (RandomMx2(), "5x2cv-f", lambda: mc.stats.f_5x2cv(A.reshape(5, 2), B.reshape(5, 2))),
        (BalancedMx2(5), None, lambda: mc.stats.balanced_t(A.reshape(5, 2), B.reshape(5, 2))),
    ],
)
def test_a_stated_design_picks_the_test(scores_from, design, test, reference):
    result = mc.compare_scores(scores_from({"a": A, "b": B}, design=design), test=test)
    assert result.pvalue == pytest.approx(reference().pvalue)


def test_a_first_fold_that_points_the_other_way_names_no_winner(scores_from):
    gaps = [0.1, 0.101, -0.1, -0.101, -0.1, -0.102, -0.1, -0.101, -0.1, -0.1]
    result = mc.compare_scores(scores_from({"a": A + gaps, "b": A}, design=RandomMx2()))
    assert result.pvalue < 0.001 and result.winner is None and "opposite" in str(result)


@pytest.mark.parametrize("b", [[*B[:3], np.nan, *B[4:]], B[:3]])
def test_a_missing_score_is_named(scores_from, b):
    with pytest.raises(mc.InputError, match="model 'b'.*fold 3"):
        mc.compare_scores(scores_from({"a": A, "b": b}))


def test_a_pair_with_no_p_value_is_no_rejection_and_spares_the_others(scores_from):
    pairs = mc.compare_scores(scores_from({"a": A, "shifted": A + 0.01, "c": C})).pairs
    assert math.isnan(pairs["adjusted_pvalue"][0]) and pairs["significant"].tolist() == [
        False,
        True,
        True,
    ]


def test_rounding_noise_is_no_win_but_tiny_losses_differ(scores_from):
    noise = mc.compare_scores(scores_from({"a": A * (1 + 1e-15), "b": A}))
    assert (noise.pvalue, noise.difference) == (1, 0)
    tiny = mc.compare_scores(scores_from({"a": A * 1e-9, "c": C * 1e-9}, metric="loss"))
    assert tiny.winner == "a" and "e-11 loss" in str(tiny)


@pytest.mark.parametrize("margin", [0.005, 0.03])
def test_margins_equal_statsmodels_and_leave_the_main_test_alone(scores_from, margin):
    tost, (_, above, _), (_, below, _) = ttost_paired(A, B, -margin, margin)
    for metric, margin_test, expected in [
        ("accuracy", "equivalence", tost),
        ("accuracy", "non-inferiority", above),
        ("error", "non-inferiority", below),
    ]:
        scores = scores_from({"a": A, "b": B}, metric=metric, design="runs")
        result = mc.compare_scores(scores, test="paired-t", margin=margin, margin_test=margin_test)
        assert result.pairs["margin_pvalue"][0] == pytest.approx(expected)
        assert (
            result.pairs["within_margin"][0]
            == (expected < 0.05)
            == ("is not shown" not in str(result))
        )
        assert result.pvalue == mc.compare_scores(scores, test="paired-t").pvalue


def test_metric_names_unnamed_scores_and_so_their_direction(scores_from):
    scores = scores_from({"a": A, "c": C}, metric="value")
    gain, loss = (mc.compare_scores(scores, metric=name) for name in ("accuracy", "rmse"))
    assert (gain.metric, gain.higher_is_better, loss.higher_is_better) == ("accuracy", True, False)
    with pytest.raises(mc.InputError, match="higher_is_better=False"):
        mc.compare_scores(scores_from({"a": A, "c": C}, metric="score"), metric="rmse")


def test_plots_and_the_posterior(scores_from):
    result = mc.compare_scores(scores_from({"a": A, "b": B, "c": C}, metric="error"))
    assert len(result.plot().get_yticklabels()) == 3
    posterior = result.bayes(rope=0.01, pair=("c", "a"))
    published = mc.stats.bayes_correlated_t(C, A, test_train_ratio=1 / 9, rope=0.01)
    assert vars(published).items() <= vars(posterior).items()
    ax = result.plot("posterior", rope=0.01, pair=("c", "a"))
    (label,) = {
        t.get_text() for t in ax.findobj(lambda a: "a better" in getattr(a, "get_text", str)())
    }
    assert f"{posterior.p_greater:.3f}" in label or "> 0.999" in label
    with pytest.raises(mc.InputError, match="pair="):
        result.bayes()


def test_a_missing_score_is_told_with_the_spelling_that_caused_it():
    frame = pd.DataFrame({"model": [*"aaAbbb"], "fold": [0, 1, 2] * 2, "accuracy": RNG.random(6)})
    with pytest.raises(mc.InputError, match="'a' and 'A' look like two spellings"):
        mc.compare_scores(frame)


def test_a_misspelt_test_is_refused_with_those_that_fit():
    folds = {"a": [0.9, 0.8, 0.7], "b": [0.8, 0.8, 0.6]}
    with pytest.raises(mc.InputError, match="corrected-t") as refusal:
        mc.compare_scores(folds, design="kfold", higher_is_better=True, test="t-test")
    assert "mcnemar" not in str(refusal.value) and "does not fit" not in str(refusal.value)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_unit_of_the_scores_changes_neither_pvalue_nor_deviation(scale):
    folds = pd.DataFrame({"a": [0.91, 0.88, 0.93, 0.90], "b": [0.89, 0.88, 0.90, 0.86]})
    plain, scaled = (
        mc.compare_scores(each.to_dict("list"), design="kfold", higher_is_better=True)
        for each in (folds, folds * scale)
    )
    assert scaled.pvalue == pytest.approx(plain.pvalue)
    expected = pytest.approx(folds.std().tolist())
    assert (scaled.deviations / scale).tolist() == expected
    assert (select(scaled.scores, None).deviations().iloc[0] / scale).tolist() == expected
