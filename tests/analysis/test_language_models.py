"""Macro averages over tasks, pass@k, and verdicts that survive repeated looks."""

import itertools
import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import integrate, stats

import modelcmp as mc
from modelcmp.cli.main import main
from modelcmp.metrics.items import pass_at_k

RNG = np.random.default_rng(0)
TASKS = np.repeat(["algebra", "law", "virology"], [400, 150, 90])
LEADS = pd.Series({"algebra": -0.3, "law": 0.3, "virology": 0.6})[TASKS].to_numpy()
TABLE = pd.DataFrame({"a": RNG.normal(LEADS), "b": RNG.normal(size=640), "subject": TASKS})
SAMPLES = {"a": 1 * (RNG.random((80, 6)) < 0.3), "b": 1 * (RNG.random((80, 6)) < 0.1)}


def macro(table=TABLE, **options):
    return mc.compare_items(table, macro="subject", metric="accuracy", **options)


def test_the_macro_average_is_the_stratified_t_test():
    gaps = (TABLE["a"] - TABLE["b"]).groupby(TASKS)
    variances = gaps.var() / gaps.size() / 9
    df = variances.sum() ** 2 / (variances**2 / (gaps.size() - 1)).sum()
    expected = stats.t(df, gaps.mean().mean(), math.sqrt(variances.sum()))
    result = macro()
    assert (result.test, result.winner) == ("stratified-t", "a")
    assert result.means.to_dict() == approx(TABLE.groupby("subject").mean().mean().to_dict())
    assert result.pvalue == approx(2 * expected.cdf(0))
    assert result.confidence_interval() == approx(expected.interval(0.95))


def test_the_macro_average_of_two_tasks_is_welchs_test():
    two = TABLE[TASKS != "algebra"]
    law, virology = (gaps for _, gaps in (two["a"] - two["b"]).groupby(two["subject"]))
    welch = stats.ttest_ind(law, -virology, equal_var=False)
    assert macro(two, test="stratified-t").pvalue == approx(welch.pvalue)


def test_a_subgroup_weighs_its_own_tasks_equally():
    half = np.arange(640) % 5 < np.where(TASKS == "law", 1, 3)
    found = macro(by=np.where(half, "in", "out")).subgroups.iloc[0]
    alone = macro(TABLE[half])
    assert (found["difference"], found["pvalue"]) == approx((alone.difference, alone.pvalue))


def test_copies_of_an_item_in_one_group_add_nothing_to_a_macro_average():
    doubled = pd.concat([TABLE, TABLE], ignore_index=True)
    assert macro(doubled, groups=np.arange(1280) % 640).pvalue == approx(macro().pvalue)


def test_the_order_of_the_rows_changes_nothing_when_groups_span_tasks():
    table = TABLE.assign(passage=np.arange(640) % 12)
    result, turned = (macro(rows, groups="passage") for rows in (table, table[::-1]))
    shuffled = macro(table.sample(frac=1, random_state=0), groups="passage")
    assert [turned.pvalue, shuffled.pvalue] == approx([result.pvalue] * 2)


def test_a_task_without_weight_is_not_counted():
    result = macro(sample_weight=1.0 * (TASKS[0] != TASKS))
    assert f"from {len(set(TASKS)) - 1} tasks" in str(result)
    assert result.pvalue == approx(macro(TABLE[TASKS[0] != TASKS]).pvalue)


def test_a_sequential_test_does_not_borrow_the_sample_size_of_a_fixed_one():
    marks = TABLE.drop(columns="subject").sample(frac=1, random_state=0)
    assert mc.compare_items(marks, metric="accuracy").sample_size(0.01) > len(marks)
    with pytest.raises(mc.InputError, match="without `sequential=`"):
        mc.compare_items(marks, metric="accuracy", sequential=True).sample_size(0.01)


def test_runs_take_a_macro_average_but_no_sequential_test():
    runs = {name: [TABLE[name].to_numpy() + shift for shift in (-0.1, 0.1)] for name in "ab"}
    options = {"runs": True, "metric": "accuracy"}
    assert mc.compare_items(runs, macro=TASKS, **options).difference == approx(macro().difference)
    with pytest.raises(mc.InputError, match="`sequential=`"):
        mc.compare_items(runs, sequential=True, **options)


def test_a_task_needs_two_items():
    assert math.isnan(macro(TABLE[:551]).pvalue)
    assert 0 < macro(TABLE[:552]).pvalue <= 1


def test_a_corpus_metric_has_no_macro_average():
    counts = {name: pd.DataFrame({"edits": TABLE[name].abs(), "words": 9}) for name in "ab"}
    with pytest.raises(mc.InputError, match="`macro=`"):
        mc.compare_items(counts, statistic=lambda s: s["edits"] / s["words"], macro=TASKS)


@given(st.lists(st.booleans(), min_size=1, max_size=8), st.data())
def test_pass_at_k_is_the_share_of_subsets_with_a_pass(marks, data):
    k = data.draw(st.integers(1, len(marks)))
    expected = np.mean([any(subset) for subset in itertools.combinations(marks, k)])
    assert pass_at_k(np.array([sum(marks)]), np.array([len(marks)]), k) == approx([expected])


def long_samples():
    return pd.DataFrame(
        {"model": model, "question_id": item, "correct": mark}
        for model, marks in SAMPLES.items()
        for (item, _), mark in np.ndenumerate(marks)
    )


@pytest.mark.parametrize("scores", [SAMPLES, long_samples()], ids=["arrays", "long table"])
def test_pass_at_k_is_computed_from_the_samples(scores):
    result = mc.compare_items(scores, metric="pass@6")
    by_item = {name: marks.max(axis=1) for name, marks in SAMPLES.items()}
    assert result.means.to_dict() == approx({name: own.mean() for name, own in by_item.items()})
    assert result.pvalue == approx(mc.compare_items(by_item, metric="accuracy").pvalue)
    assert (result.metric, result.winner) == ("pass@6", "a")


def test_a_missing_sample_can_count_as_a_failure():
    gaps = {"a": np.where(SAMPLES["a"] == 0, np.nan, 1), "b": SAMPLES["b"]}
    filled = mc.compare_items(gaps, metric="pass@3", missing="worst")
    assert filled.means.to_dict() == approx(
        mc.compare_items(SAMPLES, metric="pass@3").means.to_dict()
    )


@pytest.mark.parametrize(
    ("scores", "metric", "message"),
    [
        (SAMPLES, "pass@7", "only 6"),
        (SAMPLES, "pass@k", "number of samples"),
        ({name: marks[:, 0] for name, marks in SAMPLES.items()}, "pass@2", "only 1"),
        ({name: marks / 2 for name, marks in SAMPLES.items()}, "pass@2", "0 or 1"),
    ],
)
def test_pass_at_k_needs_k_samples_that_pass_or_fail(scores, metric, message):
    with pytest.raises(mc.InputError, match=message):
        mc.compare_items(scores, metric=metric)


def test_pass_at_k_that_is_already_computed_is_taken_as_it_is():
    table = long_samples().groupby(["model", "question_id"])["correct"].agg(["mean", "max"])
    table = table.set_axis(["pass@1", "pass@6"], axis=1).reset_index()
    expected = mc.compare_items(SAMPLES, metric="pass@6").means
    assert mc.compare_items(table, metric="pass@6").means.to_dict() == approx(expected.to_dict())
    shares = {name: marks.mean(axis=1) for name, marks in SAMPLES.items()}
    assert mc.compare_items(shares, metric="pass@5").means["a"] == approx(SAMPLES["a"].mean())


def test_cruxeval_gets_its_own_scorers_answers(reference_data):
    expected = json.loads(
        (reference_data / "expected/cruxeval_codellama7b_samples.json").read_text()
    )
    path = reference_data / "items/cruxeval_codellama7b_samples.csv"
    for task, k in itertools.product(["input", "output"], [1, 5]):
        result = mc.compare_items(path, metric=f"pass@{k}", where={"task": task})
        assert 100 * result.means.item() == approx(expected[task][f"pass_at_{k}"])


def test_the_sequential_pvalue_is_one_over_a_mixture_likelihood_ratio():
    scores = {"a": TABLE["a"][400:].to_numpy(), "b": TABLE["b"][400:].to_numpy()}
    result = mc.compare_items(scores, metric="accuracy", sequential=True)
    gaps = scores["a"] - scores["b"]
    total, rho = gaps.sum() / gaps.std(ddof=1), math.sqrt((5.99146 + math.log(6.99146)) / 500)
    ratio = integrate.quad(
        lambda mean: math.exp(mean * total - 240 * mean**2 / 2) * stats.norm.pdf(mean, 0, rho),
        -1,
        1,
    )[0]
    assert result.pvalue == approx(1 / ratio, rel=1e-4)
    assert result.confidence_interval(1 - result.pvalue).low == approx(0, abs=1e-9)


def test_repeated_looks_hold_their_level_and_stop_on_a_gap():
    def stops(seed, lead):
        draws = np.random.default_rng(seed).random((2, 1000))
        marks = pd.DataFrame({"a": draws[0] < 0.6 + lead, "b": draws[1] < 0.6})
        options = {"metric": "accuracy", "ordered": False, "sequential": True}
        return any(mc.compare_items(marks[:n], **options).winner for n in range(100, 1001, 150))

    assert sum(stops(seed, 0) for seed in range(25)) <= 1
    assert stops(0, 0.15)


def test_a_sequential_verdict_needs_30_items_in_random_order():
    marks = pd.DataFrame({"a": np.ones(30), "b": np.zeros(30)})
    options = {"metric": "accuracy", "sequential": True}
    assert mc.compare_items(marks, **options).winner == "a"
    assert math.isnan(mc.compare_items(marks[:29], **options).pvalue)
    assert math.isnan(mc.compare_items(marks, ordered=True, **options).pvalue)


def test_no_disagreement_shows_no_narrow_margin_however_often_one_looks():
    same = dict.fromkeys("ab", np.arange(200) % 3 > 0)
    options = {"metric": "accuracy", "sequential": True, "by": np.arange(200) % 2}
    for margin, is_shown in [(0.01, False), (0.05, True)]:
        result = mc.compare_items(same, margin=margin, **options)
        assert result.pairs["within_margin"].item() == is_shown and str(result)


def test_the_command_takes_all_three(tmp_path, capsys):
    long_samples().eval("topic = question_id % 2").to_csv(tmp_path / "s.csv", index=False)
    flags = ["--metric", "pass@2", "--macro", "topic", "--sequential", "--json"]
    assert main(["items", str(tmp_path / "s.csv"), *flags]) == 0
    expected = mc.compare_items(SAMPLES, metric="pass@2", macro=np.arange(80) % 2, sequential=True)
    found = json.loads(capsys.readouterr().out)
    assert found["test"] == "confidence-sequence"
    assert found["pairs"][0]["pvalue"] == approx(expected.pvalue)


def test_a_sequential_gate_holds_its_level_when_the_candidate_only_loses():
    def gate(n_lost, n):
        marks = {"new": np.arange(n) >= n_lost, "old": np.ones(n)}
        result = mc.compare_items(marks, metric="accuracy", ordered=False, sequential=True)
        check = result.gate("new", 0.01).checks.iloc[0]
        assert (check["low"] > -0.01) == (check["status"] == "pass")
        return check["status"]

    # The chance of each number of lost items among the evaluations that have not yet passed.
    going, n_lost = np.ones(1), 0
    for n in range(150, 2101, 150):
        going = np.convolve(going, stats.binom.pmf(range(15), 150, 0.01))
        while gate(n_lost, n) == "pass":
            n_lost += 1
        going[:n_lost] = 0
    assert n_lost > 0 and 1 - going.sum() < 0.05


@pytest.mark.parametrize("counts", [False, True])
def test_another_score_of_each_item_is_not_called_pass_at_k(counts):
    table = long_samples().groupby(["model", "question_id"])["correct"].mean()
    scores = table.rename("pass@1").reset_index()
    assert mc.compare_items(scores, metric="pass@1").winner == "a"
    if counts:
        scores = {name: marks.sum(axis=1) for name, marks in SAMPLES.items()}
    with pytest.raises(mc.InputError, match="pass@5"):
        mc.compare_items(scores, metric="pass@5")


@pytest.mark.parametrize("options", [{"macro": np.arange(200) // 150}, {"sequential": True}])
def test_saved_scores_give_the_same_verdict(options, tmp_path):
    marks = dict(zip("ab", np.random.default_rng(0).random((2, 200)) < 0.6, strict=True))
    result = mc.compare_items(marks, metric="accuracy", **options)
    result.scores.save(path := tmp_path / "items.jsonl")
    again = mc.compare_scores(path)
    assert (again.test, again.pvalue) == (result.test, result.pvalue)
    assert result.test != "mcnemar"
