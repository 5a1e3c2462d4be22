"""Several training runs on one test set: the two-way t-test, against an analysis of variance."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from sklearn.metrics import f1_score, roc_auc_score

import modelcmp as mc
from modelcmp.cli.main import main

N = 200
RNG = np.random.default_rng(0)
Y = RNG.normal(size=N)


def runs_of(count, bias, rng=RNG):
    shared = rng.normal(size=N)
    return [Y + shared + bias + rng.normal(0, 0.15) + rng.normal(0, 0.5, N) for _ in range(count)]


RUNS = {"a": runs_of(4, 6.0), "b": runs_of(3, 6.4), "fixed": runs_of(1, 6.3)}
PAIR = {name: RUNS[name] for name in "ab"}


def two_way_by_hand(first, second):
    """From two tables of runs by examples."""
    gaps = first.mean(axis=0) - second.mean(axis=0)
    items = gaps.var(ddof=1) / N
    total, inverse = items, items**2 / (N - 1)
    for table in (each for each in (first, second) if len(each) > 1):
        count, between = len(table), table.mean(axis=1).var(ddof=1)
        rest = table - table.mean(axis=0) - table.mean(axis=1, keepdims=True) + table.mean()
        residual = np.sum(rest**2) / (count - 1) / (N - 1)
        total += max(between - residual / N, 0) / count
        inverse += (between / count) ** 2 / (count - 1)
    return stats.t(total**2 / inverse, gaps.mean(), np.sqrt(total))


def errors(name, runs=RUNS):
    return np.abs(np.array(runs[name]) - Y)


def compared(predictions=PAIR, **options):
    return mc.compare_predictions(Y, predictions, **{"scoring": "mae", "runs": True} | options)


def test_every_pair_has_the_two_way_t():
    result = compared(RUNS)
    assert result.test == "two-way-t"
    for pair in result.pairs.itertuples():
        expected = two_way_by_hand(errors(pair.first), errors(pair.second))
        assert pair.pvalue == approx(2 * min(expected.cdf(0), expected.sf(0)))
        assert (pair.low, pair.high) == approx(expected.interval(0.95))
    alone = two_way_by_hand(errors("a"), np.zeros((1, N)))
    assert result.intervals.loc["a"].tolist() == approx(alone.interval(0.95))
    assert result.deviations["a"] == approx(errors("a").mean(axis=1).std(ddof=1))
    assert any("fixed is unknown" in note for note in result.notes)


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_the_order_of_runs_rows_and_models_changes_nothing(seed, count):
    rng = np.random.default_rng(seed)
    runs, rows = {"a": runs_of(count, 6, rng), "b": runs_of(3, 6, rng)}, rng.permutation(N)
    turned = {name: [run[rows] for run in runs[name][::-1]] for name in "ba"}
    options = {"scoring": "mae", "runs": True, "ordered": False}
    plain = mc.compare_predictions(Y, runs, **options)
    assert mc.compare_predictions(Y[rows], turned, **options).pvalue == approx(plain.pvalue)


def long_frame():
    parts = [
        pd.DataFrame({"seed": at, "y": Y, "site": np.arange(N) % 2, "a": run}).assign(
            b=RUNS["b"][at] if at < 3 else np.nan
        )
        for at, run in enumerate(RUNS["a"])
    ]
    return pd.concat(parts).rename_axis("example_id")


@pytest.mark.parametrize(
    "arrange",
    [
        lambda frame: frame,
        lambda frame: frame.reset_index(drop=True),
        lambda frame: frame.sample(frac=1, random_state=0),
        lambda frame: frame.set_index("seed", append=True),
    ],
)
def test_a_column_of_seeds_selects_the_test(arrange):
    frame = arrange(long_frame())
    predictions = frame.drop(columns=["y", "site"])
    result = mc.compare_predictions(frame["y"], predictions, scoring="mae", by=frame["site"])
    expected = compared(by=np.arange(N) % 2)
    assert result.pvalue == approx(expected.pvalue)
    assert result.subgroups["pvalue"].tolist() == approx(expected.subgroups["pvalue"].tolist())


def test_runs_on_other_rows_are_refused():
    frame = long_frame().reset_index(drop=True)
    with pytest.raises(mc.InputError, match="whole test set"):
        mc.compare_predictions(frame["y"][1:], frame[["seed", "a", "b"]][1:])
    with pytest.raises(mc.InputError, match="y_true differs between the runs"):
        mc.compare_predictions(frame["y"] + frame["seed"], frame[["seed", "a", "b"]])


def test_a_baseline_needs_no_list_and_one_run_each_is_about_these_models():
    plain = compared({"a": RUNS["a"], "fixed": RUNS["fixed"][0]})
    assert plain.pvalue == compared({"a": RUNS["a"], "fixed": RUNS["fixed"]}).pvalue
    single = compared({name: runs[:1] for name, runs in PAIR.items()})
    assert single.test == "paired-t" and "these trained models" in str(single).splitlines()[0]


def test_saved_scores_keep_the_verdict_and_allow_the_test_over_runs(tmp_path):
    result = compared(groups=np.arange(N) // 4, sample_weight=1 + np.arange(N) % 2)
    result.scores.save(path := tmp_path / "runs.jsonl")
    assert mc.compare_scores(path).pvalue == approx(result.pvalue)
    assert mc.significance_table(path).cells["test"].eq("two-way-t").all()
    means = [errors(name).mean(axis=1) for name in "ab"]
    assert compared(test="welch-t").pvalue == approx(
        stats.ttest_ind(*means, equal_var=False).pvalue
    )


@pytest.mark.parametrize(("metric", "function"), [("roc_auc", roc_auc_score), ("f1", f1_score)])
def test_other_metrics_add_the_variance_of_runs_to_a_bootstrap_s(metric, function):
    y, rng = (Y > 0).astype(int), np.random.default_rng(1)
    runs = {name: [run - 6 for run in own[:2]] for name, own in PAIR.items()}
    if metric == "f1":
        runs = {name: [(run > 0).astype(int) for run in own] for name, own in runs.items()}

    def scores(rows):
        return np.array([[function(y[rows], run[rows]) for run in own] for own in runs.values()])

    gaps = [np.subtract(*scores(rng.integers(N, size=N)).mean(axis=1)) for _ in range(150)]
    own = scores(np.arange(N))
    result = mc.compare_predictions(y, runs, scoring=metric, runs=True)
    assert result.difference == approx(np.subtract(*own.mean(axis=1)))
    error = np.sqrt(np.var(gaps) + own.var(axis=1, ddof=1).sum() / 2)
    assert result._evidence.results[0].standard_error == approx(error, rel=0.15)


def test_the_sample_size_has_its_power():
    result, rng = compared(), np.random.default_rng(2)
    plan, (variance,) = result.sample_size(0.1), result._evidence.variances
    assert plan.rows_alone is None and plan.runs_alone is None
    assert 0 < result.pairs["variance_from_runs"].item() < 1
    # New experiments of that size, with the variances that were estimated.
    between = sum(each.between for each in variance.runs)
    by_row = variance.items * N - sum(each.residual * N / each.n for each in variance.runs)
    rest = sum(each.residual * N for each in variance.runs)
    draws = rng.normal(0, np.sqrt(between + rest / plan.rows), (4000, plan.runs)).mean(axis=1)
    draws += rng.normal(0.1, np.sqrt(by_row / plan.rows), 4000)
    assert np.mean(draws > 1.98 * draws.std()) == approx(0.8, abs=0.03)


def test_the_gate_allows_for_runs():
    expected = two_way_by_hand(errors("b"), errors("a"))
    (check,) = compared().gate("b", 0.01 + expected.mean()).checks.itertuples()
    assert check.pass_pvalue == approx(expected.sf(0.01 + expected.mean()))
    assert (check.status, check.more_rows) == ("inconclusive", np.inf)


def long_scores():
    frame = long_frame().reset_index().melt(["example_id", "seed", "y", "site"], var_name="model")
    return (
        frame.assign(mae=(frame["value"] - frame["y"]).abs()).dropna().drop(columns=["y", "value"])
    )


def test_scores_per_item_have_the_same_test():
    expected, listed = approx(compared().pvalue), {name: list(errors(name)) for name in "ab"}
    assert mc.compare_items(listed, metric="mae", runs=True).pvalue == expected
    assert mc.compare_items(long_scores()).pvalue == expected
    renamed = long_scores().rename(columns={"seed": "net"})
    assert mc.compare_items(renamed, runs="net", by=["site"]).pvalue == expected
    with_baseline = listed | {"fixed": errors("fixed")[0]}
    result = mc.compare_items(with_baseline, metric="mae", runs=True, models=["a", "fixed"])
    assert result.pvalue == approx(compared({name: RUNS[name] for name in ("a", "fixed")}).pvalue)


def test_the_test_over_items_alone_must_be_named_and_epochs_are_averaged():
    averaged = stats.ttest_rel(*(errors(name).mean(axis=0) for name in "ab")).pvalue
    with pytest.warns(mc.ModelcmpWarning, match="ignores how they vary"):
        assert mc.compare_items(long_scores(), test="paired-t").pvalue == approx(averaged)
    assert mc.compare_items(long_scores(), runs=False).pvalue == approx(averaged)
    epochs = long_scores().rename(columns={"seed": "epoch"})
    assert mc.compare_items(epochs).pvalue == approx(averaged)


def test_a_model_with_an_unfinished_run_is_dropped_whole():
    scores = long_scores()[1:]
    with pytest.raises(mc.InputError, match="`missing="):
        mc.compare_items(scores)
    assert mc.compare_items(scores, missing="drop-models").means.index.tolist() == ["b"]


@pytest.mark.parametrize("command", ["items", "predictions"])
def test_a_file_per_model_and_seed(command, tmp_path, capsys):
    for name, runs in PAIR.items():
        for seed, run in enumerate(runs):
            columns = {"mae": np.abs(run - Y)} if command == "items" else {"y": Y, "pred": run}
            pd.DataFrame(columns).rename_axis("id").to_csv(tmp_path / f"{name}_seed{seed}.csv")
    flags = [] if command == "items" else ["--truth", "y", "--scoring", "mae"]
    assert main([command, *map(str, sorted(tmp_path.iterdir())), *flags, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["pvalue"] == approx(compared().pvalue)


def test_a_fixed_split_is_tested_on_its_predictions():
    def noisy(X_train, y_train, X_test, random_state):
        return X_test[:, 0] + np.random.default_rng(random_state).normal(5, 1, len(X_test))

    def steady(X_train, y_train, X_test):
        return X_test[:, 0] + 5

    X, y = np.tile(Y, 2)[:, None], RNG.normal(size=2 * N)
    cv = mc.splits.FixedSplit(np.arange(N), n_runs=3)
    result = mc.compare([noisy, steady], X, y, cv=cv, scoring="mae")
    kept = (result.scores.predictions(name) for name in ("noisy", "steady"))
    tables = (each.eval("abs(y_true - y_pred)").to_numpy().reshape(3, N) for each in kept)
    expected = two_way_by_hand(*tables)
    assert result.confidence_interval() == approx(expected.interval(0.95))


def test_noise_that_more_examples_would_remove_is_not_charged_to_the_runs():
    rng = np.random.default_rng(0)
    marks = {name: list(rng.random((20, N)) < 0.7) for name in "ab"}
    result = mc.compare_items(marks, metric="accuracy", runs=True)
    assert result.pairs["variance_from_runs"].item() < 0.4


def test_named_tests_pair_items_by_id_and_runs_by_seed():
    marks = np.random.default_rng(0).random((2, 8, 40))
    index = pd.MultiIndex.from_product([["a", "b"], range(8), range(40)])
    table = pd.Series(marks.ravel(), index.set_names(["model", "seed", "id"]), name="f1")
    table = table.reset_index().sample(frac=1, random_state=0)
    with pytest.warns(UserWarning):
        over_items = mc.compare_items(table, test="paired-t")
    assert over_items.pvalue == approx(stats.ttest_rel(*marks.mean(axis=1)).pvalue)
    by_seed = {"a": dict(enumerate(marks[0])), "b": dict(reversed([*enumerate(marks[1])]))}
    for over_runs in (
        mc.compare_items(table, test="wilcoxon"),
        mc.compare_items(by_seed, runs=True, metric="f1", test="wilcoxon"),
    ):
        assert over_runs.pvalue == approx(stats.wilcoxon(*marks.mean(axis=2)).pvalue)


@pytest.mark.filterwarnings("error")
def test_a_column_of_runs_gives_no_warning():
    table = pd.DataFrame({name: np.concatenate(runs[:3]) for name, runs in PAIR.items()})
    assert mc.compare_predictions(Y, table.assign(seed=np.arange(3).repeat(N))).test == "two-way-t"


@pytest.mark.parametrize("power", [1, -1])
def test_rescaled_runs_keep_their_verdict_or_are_refused(power):
    def pvalue(scale):
        runs = {name: np.array(own) * scale for name, own in PAIR.items()}
        return mc.compare_items(runs, runs=True, higher_is_better=True).pvalue

    assert pvalue(1e125**power) == approx(pvalue(1))
    with pytest.raises(mc.InputError, match="Rescale"):
        pvalue(1e200**power)


@pytest.mark.parametrize("scoring", ["f1", "roc_auc", "ece"])
def test_the_order_of_the_runs_changes_nothing(scoring):
    rng = np.random.default_rng(1)
    y = np.arange(40) % 4 == 0
    runs = {name: list(stats.norm.cdf(rng.normal(2 * y - 1, size=(3, 40)))) for name in "abc"}
    options = {"scoring": scoring, "threshold": 0.5 if scoring == "f1" else None, "runs": True}
    result = mc.compare_predictions(y, runs, **options)
    turned = mc.compare_predictions(y, {name: own[::-1] for name, own in runs.items()}, **options)
    pd.testing.assert_frame_equal(turned.pairs, result.pairs)


def test_a_bare_truth_is_not_matched_to_runs_that_differ_in_order():
    first, second = (
        pd.DataFrame({"seed": seed, "a": PAIR["a"][seed], "b": PAIR["b"][seed]}) for seed in (0, 1)
    )
    stacked = pd.concat([second[::-1], first])
    with pytest.raises(mc.InputError, match="different orders"):
        mc.compare_predictions(Y, stacked)
    listed = mc.compare_predictions(Y, {name: own[:2] for name, own in PAIR.items()}, runs=True)
    assert mc.compare_predictions(Y, stacked.sort_index()).pvalue == approx(listed.pvalue)


def test_subgroups_that_a_test_over_runs_cannot_take_name_the_remedy():
    options = {"runs": True, "by": np.arange(N) % 2}
    assert "Leave `test=` out" in str(mc.compare_predictions(Y, PAIR, test="welch-t", **options))
    assert mc.compare_predictions(Y, PAIR, **options).subgroups["pvalue"].notna().all()
