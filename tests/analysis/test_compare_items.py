import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import modelcmp as mc

A = np.array([1.2, 0.8, 1.9, 2.4, 1.1, 0.7, 1.5, 2.2, 2.8, 1.6, 0.9, 1.3, 2.1, 2.6, 1.8, 1.0])
B = np.array([1.0, 0.9, 1.4, 1.7, 1.0, 0.9, 1.2, 1.5, 2.0, 1.5, 1.1, 1.2, 1.6, 1.9, 1.7, 1.1])
IDS = pd.Index([f"q{at}" for at in range(16)], name="question_id")
DAYS = pd.date_range("2024-01-01", periods=16)
PASSAGES = np.arange(16) // 4
# R 4: t.test(a, b, paired=TRUE); the same of the passages' means; the cosine t from its definition.
PAIRED_P, GROUPED_P, COSINE_P = 0.00809995285377482, 0.00306952217419324, 0.0221632115601251

GRAMS = [f"{kind}{n}" for kind in ("match", "total") for n in range(1, 5)]
# Six sentences of our own, counted by sacrebleu 2.6.0 (sentence_score) and jiwer 4.0.0.
COUNTS = {
    name: pd.DataFrame(
        [map(int, row) for row in rows.split()], columns=["sys_len", "ref_len", *GRAMS, "edits"]
    )
    for name, rows in {
        "a": "67654365431 88753187651 77643276541 67643265431 67654365431 78754376541",
        "b": "77642176541 78743276542 67643265431 67521065433 67643265432 58532154323",
    }.items()
}


def compare(scores, **options):
    """Scores without the name of a metric are gains."""
    is_named = "metric" in options or options.get("statistic") in (bleu, wer)
    return mc.compare_items(scores, **({} if is_named else {"higher_is_better": True}) | options)


def bleu(s):
    precision = math.prod(s[f"match{n}"] / s[f"total{n}"] for n in range(1, 5))
    return 100 * min(1, math.exp(1 - s["ref_len"] / s["sys_len"])) * precision**0.25


def wer(s):
    return s["edits"] / s["ref_len"]


def series(a=A, b=B, index=IDS):
    return {"a": pd.Series(a, index), "b": pd.Series(b, index)}


def long_frame(**columns):
    wide = pd.DataFrame(series() | columns).reset_index()
    return wide.melt(["question_id", *columns], var_name="model", value_name="score")


def test_right_or_wrong_items_get_mcnemars_test():
    marks = np.repeat([[1, 0], [0, 1], [1, 1], [0, 0]], [53, 25, 250, 172], axis=0)
    result = compare(pd.DataFrame(marks > 0, columns=["a", "b"]), ordered=False)
    assert (result.test, result.winner) == ("mcnemar", "a")
    assert result.pvalue == approx(0.00203114037416273)  # R: binom.test(25, 78)


@pytest.mark.parametrize(
    "scores",
    [
        {"a": A, "b": list(B)},
        {"a": series()["a"], "b": series()["b"][::-1]},
        {name: values.to_dict() for name, values in series().items()},
        {name: values.to_frame("score")[::-1] for name, values in series().items()},
        pd.DataFrame(series()),
        long_frame().sample(frac=1, random_state=1).sort_values("model"),
    ],
)
def test_every_form_gives_the_paired_t_of_r(scores):
    result = compare(scores)
    assert (result.test, result.pvalue) == ("paired-t", approx(PAIRED_P))
    assert result.confidence_interval() == approx((0.07906836353764241, 0.44593163646235756))


def test_one_model_gets_its_interval():
    intervals = compare(pd.Series(A, name="a")).intervals
    assert intervals.loc["a"].tolist() == approx([1.26463698369103, 1.97286301630897])


def test_the_direction_is_never_assumed():
    assert compare(series(), metric="mae").winner == "b"
    assert compare(series(), higher_is_better=False).winner == "b"
    marks = pd.DataFrame({"hinge_loss": A > 1, "focal_loss": B > 1})
    for scores, metric in [(series(), None), (series(-A, -B), "mae"), (marks, None)]:
        with pytest.raises(mc.InputError, match="higher_is_better=False"):
            mc.compare_items(scores, metric=metric)


def samples_of(means):
    return means[:, None] + [-0.5, 0.1, 0.4]


@pytest.mark.parametrize(
    "scores",
    [
        {"a": samples_of(A), "b": B},
        series(samples_of(A).ravel(), samples_of(B).ravel(), IDS.repeat(3)),
        series(
            samples_of(A).ravel(),
            samples_of(B).ravel(),
            pd.MultiIndex.from_product([IDS, range(3)], names=["prompt", "sample"]),
        ),
        {"a": pd.DataFrame(samples_of(A)).add_prefix("sample_"), "b": pd.Series(B)},
        {"a": pd.Series(samples_of(A).tolist()), "b": pd.Series(B)},
        pd.concat([long_frame().eval(f"score = score + {step}") for step in (-1, 0, 1)]),
    ],
)
def test_repeated_samples_are_averaged(scores):
    result = compare(scores)
    assert result.pvalue == approx(PAIRED_P)
    assert "3 samples, which were averaged" in str(result)


def test_one_missing_item_leaves_items_with_fewer_samples_whole():
    ids = IDS.repeat(np.arange(16) % 3 + 1)
    scores = {name: own[ids] for name, own in series().items()}
    scores["b"] = scores["b"].drop("q2")
    dropped = compare(scores, missing="drop-items", test="paired-t")
    assert dropped.pvalue == approx(stats.ttest_rel(np.delete(A, 2), np.delete(B, 2)).pvalue)
    filled = compare(scores, missing="worst").means
    assert filled["a"] == approx(A.mean())
    assert filled["b"] == approx(np.r_[np.delete(B, 2), A.min()].mean())


def test_runs_can_be_compared_with_a_control():
    rng = np.random.default_rng(0)
    runs = {name: list(rng.normal(size=(3, 40))) for name in "abc"}
    pairs = compare(runs, runs=True, control="b").pairs.set_index("first")
    del runs["c"]
    assert pairs.loc["a", "pvalue"] == approx(compare(runs, runs=True).pvalue)


@pytest.mark.parametrize(
    ("scores", "groups"),
    [
        ({"a": A, "b": B}, PASSAGES),
        (series(), pd.Series(PASSAGES, IDS).sample(frac=1, random_state=0)),
        (series(), dict(zip(IDS, PASSAGES, strict=True))),
        (long_frame(passage=PASSAGES), "passage"),
        (long_frame(), np.tile(PASSAGES, 2)),
        (long_frame(), pd.Series(PASSAGES, IDS)),
        (pd.DataFrame({"a": A, "b": B}), pd.Series(PASSAGES).sample(frac=1, random_state=0)),
        (
            pd.DataFrame({"id": range(16), "a": A, "b": B})
            .sample(frac=1, random_state=0)
            .reset_index(drop=True),
            pd.Series(PASSAGES).rename_axis("id"),
        ),
        (long_frame(passage_id=PASSAGES), None),
    ],
)
def test_groups_reach_their_items(scores, groups):
    assert compare(scores, groups=groups, test="jackknife").pvalue == approx(GROUPED_P)


def test_weights_and_subgroups_come_from_columns():
    weights, half = np.arange(1, 17), np.arange(16) < 12
    frame = long_frame(w=weights, early=half)
    result = compare(frame, sample_weight="w")
    assert result.means["a"] == approx(np.average(A, weights=weights))
    parts = compare(frame, by="early", test="paired-t").subgroups.set_index("n")
    assert parts.loc[12, "pvalue"] == approx(stats.ttest_rel(A[half], B[half]).pvalue)


def test_dates_put_the_items_in_time_order():
    shuffled = pd.DataFrame(series(index=DAYS)).sample(frac=1, random_state=0)
    for result in (compare(shuffled), compare({"a": A, "b": B}, ordered=True)):
        assert (result.test, result.pvalue) == ("cosine-t", approx(COSINE_P))
    assert compare(shuffled, ordered=False).pvalue == approx(PAIRED_P)
    # At horizon 1, the Harvey–Leybourne–Newbold factor makes it the paired t-test.
    assert compare(shuffled, test="diebold-mariano").pvalue == approx(PAIRED_P)
    numbered = series(index=np.roll(range(16), 5))
    assert "ids do not increase" in str(compare(numbered, ordered=True))


def test_missing_items_are_counted_and_each_remedy_works():
    scores = {"a": series()["a"], "b": series()["b"][3:]}
    with pytest.raises(mc.InputError, match=r"3 of 16 items, such as 'q0'.*'b' lacks 3.*missing="):
        compare(scores)
    dropped = compare(scores, missing="drop-items", test="paired-t")
    assert dropped.pvalue == approx(stats.ttest_rel(A[3:], B[3:]).pvalue)
    assert "Left out for missing scores: 3 of 16" in str(dropped)
    assert list(compare(scores, missing="drop-models").means.index) == ["a"]
    for metric, worst in (("accuracy", A.min()), ("mae", A.max())):
        filled = compare(scores, missing="worst", metric=metric)
        assert filled.means["b"] == approx((B[3:].sum() + 3 * worst) / 16)


def test_a_missing_mark_is_wrong_even_if_no_other_is():
    result = compare({"a": [1, 1, 1, 1], "b": [1, 1, 1, None]}, missing="worst")
    assert result.means["b"] == 0.75


def test_corpus_metrics_are_those_of_sacrebleu_and_jiwer():
    result = compare(COUNTS, statistic=bleu, ordered=False)
    assert result.means.to_dict() == approx({"a": 70.73150293541214, "b": 51.59982903128728})
    result = compare(COUNTS, statistic=wer, test="jackknife")
    assert result.means.to_dict() == approx({"a": 0.13636363636363635, "b": 0.2727272727272727})
    assert (result.metric, result.higher_is_better) == ("wer", False)


@pytest.fixture(scope="module")
def edits():
    rng = np.random.default_rng(0)
    words = rng.integers(5, 40, 120)
    return {
        name: pd.DataFrame({"edits": rng.binomial(words, rate), "ref_len": words})
        for name, rate in (("a", 0.3), ("b", 0.32))
    }


def gap_in_wer(edits, rows):
    return wer(edits["a"].iloc[rows].sum()) - wer(edits["b"].iloc[rows].sum())


@pytest.mark.parametrize("options", [{"groups": np.arange(120) // 12}, {"ordered": True}])
def test_a_corpus_metric_is_jackknifed_over_groups_or_blocks(edits, options):
    result = compare(edits, statistic=wer, test="jackknife", **options)
    df = 9 if "groups" in options else int(result._evidence.results[0].df)
    blocks = np.arange(120) * (df + 1) // 120
    left_out = [gap_in_wer(edits, blocks != block) for block in range(df + 1)]
    t = gap_in_wer(edits, slice(None)) / math.sqrt(df * np.var(left_out))
    assert result.pvalue == approx(2 * stats.t.sf(abs(t), df))


def test_the_bootstrap_of_a_corpus_metric_is_scipys(edits):
    def gap(a, b, words, axis):
        return (a - b).sum(axis) / words.sum(axis)

    columns = edits["a"]["edits"], edits["b"]["edits"], edits["a"]["ref_len"]
    peer = stats.bootstrap(columns, gap, paired=True, method="percentile", rng=0)
    ours = compare(edits, statistic=wer).confidence_interval()
    assert ours == approx(tuple(peer.confidence_interval), abs=0.002)


def test_a_corpus_metric_takes_weights_of_any_scale(edits):
    weights = np.arange(120) % 3 + 1

    def per_item(s):
        return s["edits"] / 120

    result = compare(edits, statistic=per_item, sample_weight=1000 * weights)
    assert result.means["a"] == approx(np.average(edits["a"]["edits"], weights=weights))


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        ({}, {}, "No model's scores"),
        (np.ones((5, 2)), {}, "got a ndarray"),
        ({1: A, "1": B}, {}, "Two models are called '1'"),
        ({"a": A, "b": B[1:]}, {}, "'a' has 16 and 'b' has 15"),
        ({"a": series()["a"], "b": series()["b"][::-1], "c": A}, {}, "ids that some models have"),
        ({"a": series()["a"], "b": pd.Series(B)}, {"missing": "worst"}, "No item has a score from"),
        ({"a": [1.0], "b": [2.0]}, {}, "at least 2 items"),
        ({"a": [1, np.inf], "b": [1, 2]}, {}, "infinite score for item 1"),
        ({"a": np.array(["yes", "no"])}, {}, "not all numbers"),
        (series(index=[None, *IDS[1:]]), {}, "id is missing"),
        (series(), {"missing": "drop"}, "drop-items"),
        (series(), {"groups": "passage"}, "names a column"),
        (series(), {"groups": pd.Series(PASSAGES, IDS)[2:]}, "no value for 2 items"),
        ({"a": series()["a"], "b": series()["b"][::-1]}, {"groups": PASSAGES}, "cannot be matched"),
        (long_frame(), {"sample_weight": np.arange(1, 33)}, "differs between the rows of item"),
        (series(), {"statistic": wer}, "as a DataFrame"),
        (COUNTS, {"statistic": "bleu"}, "must be a function"),
        (COUNTS, {"statistic": lambda s: s["words"]}, "asks for 'words'.*ref_len = 44"),
        (COUNTS, {"statistic": lambda s: s["edits"] / 0}, "division by zero"),
        (COUNTS, {"statistic": lambda s: None}, "gives None"),
    ],
)
def test_bad_input_is_named(scores, options, message):
    with pytest.raises(mc.InputError, match=message):
        compare(scores, **options)


def test_saved_scores_give_the_same_verdict(tmp_path):
    compare(series(), groups=PASSAGES).scores.save(tmp_path / "items.jsonl")
    assert mc.compare_scores(tmp_path / "items.jsonl", test="jackknife").pvalue == approx(GROUPED_P)


@given(st.permutations(range(32)))
def test_the_order_of_rows_and_models_changes_only_the_sign(order):
    frame = long_frame().iloc[order]
    result = compare(frame, ordered=False)
    assert result.pvalue == approx(PAIRED_P)
    sign = 1 if frame["model"].iloc[0] == "a" else -1
    assert result.pairs["difference"].item() == approx(sign * (A - B).mean())


def test_real_data_gives_the_answers_of_other_programs(reference_data):
    def expected(name):
        return json.loads((reference_data / "expected" / f"{name}.json").read_text())

    items = reference_data / "items"
    prices = pd.read_csv(items / "nordpool_hourly.csv", index_col=0, parse_dates=True)
    errors = prices.sub(prices["Real price"], axis=0).abs()
    assert compare(errors[["DNN 3", "DNN Ensemble"]]).pvalue == approx(
        mc.stats.cosine_t(errors["DNN 3"], errors["DNN Ensemble"]).pvalue
    )
    for case in expected("nordpool_hourly")["results"]:
        if case["varestimator"] == "acf":
            losses = errors[[case["first"], case["second"]]] ** case["power"]
            result = compare(losses, test="diebold-mariano", horizon=case["h"])
            assert result.pvalue == approx(case["p"])
    peer = expected("ted_segment_counts")["paired_tests"]["bs"]
    result = compare(items / "ted_segment_counts.csv", statistic=bleu)
    for name, (low, high) in result.intervals.iterrows():
        assert result.means[name] == approx(peer[name]["score"])
        assert (high - low) / 2 == approx(peer[name]["ci"], abs=0.03)
    peer = expected("gsm8k_correct")["pairs"]
    for pair in compare(items / "gsm8k_correct.csv").pairs.itertuples():
        p = peer[f"{pair.first} - {pair.second}"]["mcnemar"]["p_value"]
        assert pair.pvalue == approx(p, abs=0, rel=1e-9)
