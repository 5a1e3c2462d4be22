"""The positive class, thresholds, weights, subgroups and sample sizes on one test set."""

import math
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn import metrics
from statsmodels.stats.meta_analysis import combine_effects
from statsmodels.stats.multitest import multipletests

import modelcmp as mc
from modelcmp import compare_predictions
from modelcmp.metrics import Metric


def study(n=400, seed=0):
    """The outcome, and two models' risks of the event, which sorts first."""
    rng = np.random.default_rng(seed)
    event = rng.random(n) < 0.25
    risks = {
        name: stats.norm.cdf(skill * event + rng.normal(-1, 1, n))
        for name, skill in [("good", 2), ("poor", 0.8)]
    }
    return np.where(event, "event", "healthy"), risks


Y, RISKS = study()
LABELS = {name: np.where(risk >= 0.4, "event", "healthy") for name, risk in RISKS.items()}
SITES = np.array(["north", "south", "west", "south"] * 100)
WEIGHTS = np.random.default_rng(1).uniform(0.5, 2, 400)


def test_scores_for_the_wrong_class_are_refused_and_the_advice_works():
    with pytest.raises(mc.InputError, match="pos_label='event'"):
        compare_predictions(Y, RISKS, scoring="roc_auc")
    result = compare_predictions(Y, RISKS, scoring="roc_auc", pos_label="event")
    assert result.winner == "good" and not result.cautions
    assert result.means["good"] == pytest.approx(metrics.roc_auc_score(Y == "event", RISKS["good"]))


def test_an_unstated_positive_class_is_asked_for():
    with pytest.raises(mc.InputError, match="pos_label"):
        compare_predictions(Y, LABELS, scoring="f1")
    assert not compare_predictions(Y, LABELS, scoring="f1", pos_label="healthy").cautions
    assert not compare_predictions(Y, LABELS).cautions


@pytest.mark.parametrize("scoring", ["roc_auc", "pr_auc", "brier", "log_loss", "ece"])
def test_pos_label_is_the_same_as_coding_the_event_as_1(scoring, tmp_path):
    options = {"scoring": scoring, "n_resamples": 200}
    named = compare_predictions(Y, RISKS, pos_label="event", **options)
    coded = compare_predictions((Y == "event").astype(int), RISKS, **options)
    assert named.means.to_dict() == pytest.approx(coded.means.to_dict())
    assert named.confidence_interval() == pytest.approx(coded.confidence_interval(), rel=0.3)
    named.scores.save(tmp_path / "s.jsonl")
    assert_frame_equal(mc.compare_scores(tmp_path / "s.jsonl", n_resamples=200).pairs, named.pairs)


@pytest.mark.parametrize("threshold", [0.4, {"good": 0.4, "poor": 0.4}])
def test_a_threshold_gives_the_result_of_its_labels(threshold):
    options = {"scoring": "sensitivity", "pos_label": "event"}
    result = compare_predictions(Y, RISKS, threshold=threshold, **options)
    assert_frame_equal(result.pairs, compare_predictions(Y, LABELS, **options).pairs)
    assert "A score of 0.4 or more predicts 'event'." in result.notes


@pytest.mark.parametrize(
    ("scoring", "outputs", "peer"),
    [
        ("accuracy", LABELS, metrics.accuracy_score),
        ("f1", LABELS, metrics.f1_score),
        ("roc_auc", RISKS, metrics.roc_auc_score),
    ],
)
def test_weights_match_scikit_learn_and_their_scale_is_nothing(scoring, outputs, peer):
    options = {"scoring": scoring, "pos_label": "event", "n_resamples": 200}
    result = compare_predictions(Y, outputs, sample_weight=WEIGHTS, **options)
    output = outputs["good"] if outputs is RISKS else outputs["good"] == "event"
    assert result.means["good"] == pytest.approx(peer(Y == "event", output, sample_weight=WEIGHTS))
    assert result.test == "adjusted-t"
    scaled = compare_predictions(Y, outputs, sample_weight=1000 * WEIGHTS, **options)
    assert_frame_equal(scaled.pairs, result.pairs)


def test_a_few_heavy_rows_count_as_few():
    result = compare_predictions(Y, LABELS, sample_weight=np.where(np.arange(400) < 10, 100, 1))
    assert result._evidence.results[0].df == pytest.approx(1390**2 / 100_390 - 1)
    assert "effective sample size is 19 of 400" in str(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pos_label": "sick"}, "event.*healthy"),
        ({"threshold": 0.5}, "one score for each row"),
        ({"sample_weight": -WEIGHTS}, "negative"),
        ({"sample_weight": 0 * WEIGHTS}, "zero"),
        ({"sample_weight": np.nan * WEIGHTS}, "missing"),
        ({"sample_weight": WEIGHTS, "test": "mcnemar"}, "cannot take `sample_weight=`"),
        ({"by": "site"}, r"frame\['site'\]"),
        ({"by": np.zeros(400)}, "it makes 1"),
        ({"by": SITES[:9]}, "lengths differ"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(mc.InputError, match=message):
        compare_predictions(Y, LABELS, **options)


def test_each_subgroup_is_its_own_comparison_under_holm():
    options = {"scoring": "roc_auc", "pos_label": "event", "test": "delong"}
    result = compare_predictions(Y, RISKS, by=SITES, **options)
    parts = [
        compare_predictions(Y[rows], pd.DataFrame(RISKS)[rows], **options)
        for rows in (site == SITES for site in np.unique(SITES))
    ]
    pvalues, table = [part.pvalue for part in parts], result.subgroups
    assert table["n"].tolist() == [100, 200, 100]
    assert table["pvalue"].tolist() == pytest.approx(pvalues)
    assert table["adjusted_pvalue"].tolist() == pytest.approx(
        multipletests(pvalues, method="holm")[1]
    )
    gaps = np.array([part.difference for part in parts])
    variances = (gaps / [part.statistic for part in parts]) ** 2
    expected = combine_effects(gaps, variances).test_homogeneity()
    assert result.heterogeneity["pvalue"][0] == pytest.approx(expected.pvalue)
    assert_frame_equal(result.pairs, compare_predictions(Y, RISKS, **options).pairs)


def test_a_difference_that_turns_round_is_in_the_first_line():
    good, poor = RISKS.values()
    north = SITES == "north"
    crossed = {"a": np.where(north, poor, good), "b": np.where(north, good, poor)}
    result = compare_predictions(Y, crossed, scoring="roc_auc", pos_label="event", by=SITES)
    assert str(result).splitlines()[0].endswith("The difference varies between subgroups.")
    assert "north (n = 100)" in [label.get_text() for label in result.plot().get_yticklabels()]


def test_categories_keep_their_order():
    sites = pd.Categorical(SITES, ["west", "east", "north", "south"])
    result = compare_predictions(Y, LABELS, by=sites)
    assert result.subgroups["subgroup"].tolist() == ["west", "north", "south"]


def test_a_subgroup_that_is_too_small_stops_nothing():
    sites = SITES.copy()
    sites[np.flatnonzero(Y == "healthy")[:30]] = "calm"
    sites[-2:] = "tiny"
    result = compare_predictions(Y, RISKS, scoring="roc_auc", pos_label="event", by=sites)
    untested = result.subgroups.set_index("subgroup")["pvalue"].isna()
    assert list(untested.index[untested]) == ["calm", "tiny"]
    assert re.search("Not tested: .*calm.*tiny", str(result), re.DOTALL)


def in_a_subgroup_of(label, scoring, outputs=LABELS):
    sites = SITES.copy()
    sites[np.flatnonzero(label == Y)[:30]] = "pure"
    result = compare_predictions(
        Y, outputs, scoring=scoring, pos_label="event", by=sites, n_resamples=199
    )
    return result.subgroups.set_index("subgroup").loc["pure"], result


@pytest.mark.filterwarnings("ignore::modelcmp.ModelcmpWarning")
@pytest.mark.parametrize("label", ["event", "healthy"])
@pytest.mark.parametrize(
    "scoring",
    ["ppv", "npv", "f1", "f2", "jaccard", "mcc", "f1_weighted", "f1_of_macro", "recall_macro"],
)
def test_a_subgroup_of_one_class_is_not_tested_on_a_metric_of_two(scoring, label):
    row, result = in_a_subgroup_of(label, scoring)
    assert np.isnan(row["pvalue"])
    assert "'pure' (it has only one class)" in " ".join(result.notes)


def own_precision(y, predicted):
    return np.mean(y[predicted == "event"] == "event")


@pytest.mark.filterwarnings("ignore::modelcmp.ModelcmpWarning")
@pytest.mark.parametrize(
    ("scoring", "outputs"),
    [
        ("average_precision", RISKS),
        ("break_even_point", RISKS),
        (metrics.make_scorer(metrics.precision_score, zero_division=0), LABELS),
        (metrics.make_scorer(metrics.cohen_kappa_score), LABELS),
        (Metric("own", own_precision, higher_is_better=True), LABELS),
    ],
    ids=["average precision", "break-even", "scorer", "kappa", "own function"],
)
def test_a_subgroup_of_one_class_is_not_tested_on_rankings_or_own_metrics(scoring, outputs):
    row, result = in_a_subgroup_of("event", scoring, outputs)
    assert np.isnan(row["pvalue"])
    assert "'pure' (it has only one class)" in " ".join(result.notes)


@pytest.mark.filterwarnings("ignore::modelcmp.ModelcmpWarning")
def test_a_subgroup_of_one_class_is_tested_on_a_loss_per_row():
    row, _ = in_a_subgroup_of("event", "brier", RISKS)
    loss = {name: np.mean((1 - risk[Y == "event"][:30]) ** 2) for name, risk in RISKS.items()}
    assert abs(row["difference"]) == pytest.approx(abs(loss["good"] - loss["poor"]))
    assert 0 < row["pvalue"] <= 1


@pytest.mark.filterwarnings("ignore::modelcmp.ModelcmpWarning")
def test_a_subgroup_with_no_label_is_not_tested():
    truth, first, second = np.random.default_rng(0).integers(0, 2, (3, 100, 4))
    truth[:40] = 0
    by = np.repeat(["bare", "rest"], [40, 60])
    result = compare_predictions(truth, {"a": first, "b": second}, scoring="f1_micro", by=by)
    assert result.subgroups["pvalue"].isna().tolist() == [True, False]


@pytest.mark.filterwarnings("ignore::modelcmp.ModelcmpWarning")
def test_rows_of_no_weight_are_no_second_class():
    weights = np.where((SITES == "west") & (Y == "healthy"), 0, 1)
    options = {"pos_label": "event", "sample_weight": weights, "n_resamples": 199}
    result = compare_predictions(Y, LABELS, scoring="f1", by=SITES, **options)
    assert "'west' (it has only one class)" in " ".join(result.notes)


@pytest.mark.parametrize("scoring", ["accuracy", "f1"])
def test_rows_of_no_weight_are_as_good_as_absent(scoring):
    kept, options = np.arange(400) % 3 > 0, {"scoring": scoring, "pos_label": "event"}
    weighted = compare_predictions(Y, LABELS, sample_weight=WEIGHTS * kept, **options)
    rest = pd.DataFrame(LABELS)[kept]
    expected = compare_predictions(Y[kept], rest, sample_weight=WEIGHTS[kept], **options)
    assert_frame_equal(weighted.pairs, expected.pairs)


@pytest.mark.filterwarnings("ignore::modelcmp.ModelcmpWarning")
@pytest.mark.parametrize(
    ("label", "scoring"),
    [
        ("event", "accuracy"),
        ("event", "recall"),
        ("healthy", "specificity"),
        ("healthy", "f1_micro"),
        ("healthy", "recall_weighted"),
    ],
)
def test_a_subgroup_of_one_class_is_tested_on_its_share_of_right_rows(label, scoring):
    row, _ = in_a_subgroup_of(label, scoring)
    rows = np.flatnonzero(label == Y)[:30]
    right = {name: np.mean(labels[rows] == label) for name, labels in LABELS.items()}
    assert row["difference"] == pytest.approx(right[row["first"]] - right[row["second"]])
    assert 0 < row["pvalue"] <= 1


@settings(max_examples=5)
@given(st.permutations(range(400)))
def test_row_order_and_model_order_change_nothing(order):
    def table(rows, names):
        risks = {name: RISKS[name][rows] for name in names}
        options = {"pos_label": "event", "threshold": 0.4, "ordered": False}
        return compare_predictions(Y[rows], risks, by=SITES[rows], **options).subgroups

    plain, turned = table(np.arange(400), ["good", "poor"]), table(order, ["poor", "good"])
    assert turned["pvalue"].tolist() == pytest.approx(plain["pvalue"].tolist())
    assert turned["high"].tolist() == pytest.approx((-plain["low"]).tolist())


def test_accuracy_that_a_constant_guess_matches_is_pointed_out():
    guesses = {"lazy": np.full(400, "healthy"), "poor": LABELS["poor"]}
    assert "always predicting the largest class" in str(compare_predictions(Y, guesses))
    assert "largest class" not in str(compare_predictions(Y, LABELS))


def test_the_sample_size_by_hand():
    result = compare_predictions(Y, RISKS, scoring="roc_auc", pos_label="event")
    error = result.difference / result.statistic
    expected = 400 * (error * stats.norm.ppf([0.975, 0.9]).sum() / 0.03) ** 2
    assert result.sample_size(0.03, power=0.9) == math.ceil(expected)


def test_asah_gives_the_answers_of_proc(reference_data):
    table = pd.read_csv(reference_data / "datasets" / "asah.csv.gz")
    markers = table[["wfns", "s100b"]]
    result = compare_predictions(table["outcome"], markers, scoring="roc_auc", pos_label="Poor")
    assert result.means.tolist() == pytest.approx([0.823678861788618, 0.731368563685637])
    assert (result.statistic, result.pvalue) == pytest.approx((2.20898359144, 0.0271757822))


def test_a_difference_that_varies_among_small_subgroups_is_found():
    def compared(n):
        site = np.arange(2 * n) % 2
        noise = np.random.default_rng(0).normal(size=(2, 2 * n))
        scores = {"a": noise[0] + 3 * site, "b": noise[1]}
        return mc.compare_items(scores, by=site, higher_is_better=True)

    assert compared(20).heterogeneity["pvalue"].item() < 0.001 and not compared(20).cautions


@pytest.mark.parametrize("labels", [("event", "healthy"), (0, 1)])
def test_a_function_of_scikit_learn_s_in_a_metric_follows_the_positive_class(labels):
    rng = np.random.default_rng(0)
    ill = rng.random(200) < 0.3
    y, risk = np.where(ill, *labels), (ill + 2 * rng.random(200)) / 3
    for function, response, output, own in [
        (metrics.roc_auc_score, "predict_proba", risk, risk),
        (metrics.average_precision_score, "decision_function", risk, risk),
        (metrics.brier_score_loss, "predict_proba", risk, risk),
        (metrics.log_loss, "predict_proba", risk, risk),
        (metrics.f1_score, "predict", np.where(risk > 0.5, *labels), risk > 0.5),
    ]:
        metric = mc.metrics.Metric("mine", function, higher_is_better=True, response=response)
        options = {"scoring": metric, "pos_label": labels[0], "n_resamples": 50}
        result = mc.compare_predictions(y, {"a": output}, **options)
        assert result.means["a"] == pytest.approx(function(ill, own))


def test_scores_that_are_evidently_for_class_0_are_refused_and_useless_ones_are_not():
    with pytest.raises(mc.InputError, match="pos_label=False"):
        compare_predictions(Y != "event", RISKS, scoring="roc_auc")
    noise = np.random.default_rng(99).random(len(Y))
    for scores in (noise, -noise):
        compare_predictions(Y != "event", {"a": scores}, scoring="roc_auc")


def test_labels_that_differ_only_in_spelling_are_refused_and_new_ones_are_wrong():
    y = ["A", "B+", "not sure"] * 20
    for odd in ("a", "A ", "Not_Sure"):
        with pytest.raises(mc.InputError, match="Spell them alike"):
            compare_predictions(y, {"m": [odd, *y[1:]]})
    assert compare_predictions(y, {"m": ["A-", "B", *y[2:]]}).means["m"] == pytest.approx(58 / 60)
