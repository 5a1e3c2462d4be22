"""Leaderboards over runs, against scipy, brute force and rliable."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from pytest import approx
from scipy import stats

from modelcmp import InputError, Scores, aggregate, splits
from modelcmp.stats.aggregates import runs as over_runs

DEFINITIONS = {
    "mean": np.mean,
    "median": lambda table: np.median(np.mean(table, axis=1)),
    "iqm": lambda table: stats.trim_mean(np.ravel(table), 0.25),
}


def draw(n_models=2, n_datasets=7, n_runs=5, gap=0.02, seed=0):
    rng = np.random.default_rng(seed)
    centres = rng.uniform(0.5, 0.8, (n_datasets, 1)) - gap * np.arange(n_models)[:, None, None]
    return rng.normal(centres, 0.03, (n_models, n_datasets, n_runs)).round(2)


def long(values, metric="accuracy"):
    k, n, m = values.shape
    keys = [[f"m{i}" for i in range(k)], [f"task {i}" for i in range(n)], range(m)]
    index = pd.MultiIndex.from_product(keys, names=["model", "dataset", "run"])
    return pd.DataFrame({metric: values.ravel()}, index).reset_index()


def with_own_seeds(values):
    """No seed recurs on another dataset."""
    return long(values).assign(run=np.arange(values.size) % values[0].size)


def board(frame, statistic=None, **options):
    if "error" not in getattr(frame, "columns", ()):
        options.setdefault("higher_is_better", True)
    return aggregate(frame, over="runs", statistic=statistic, **options)


@pytest.mark.parametrize("shape", [(2, 2), (3, 3), (7, 5), (8, 4)])
@pytest.mark.parametrize("statistic", DEFINITIONS)
def test_the_statistics_follow_their_definitions(statistic, shape):
    values = draw(2, *shape)
    means = board(long(values), statistic).means
    assert means[["m0", "m1"]].tolist() == approx([*map(DEFINITIONS[statistic], values)], rel=1e-13)


def test_a_diverged_run_does_not_leak_into_the_iqm():
    values = draw(2, 12, 5)
    values[0, :3] = 1e30
    result = board(long(values))
    assert result.metric == "IQM of accuracy"
    assert result.means["m0"] == approx(DEFINITIONS["iqm"](values[0]))


@pytest.mark.parametrize("statistic", DEFINITIONS)
def test_the_bootstrap_draws_one_run_fewer_within_each_dataset(statistic):
    values = np.random.default_rng(1).normal([[1], [1.2], [1.1], [1.4]], 0.2, (2, 4, 3))
    ways = [itertools.product(*(itertools.product(row, row) for row in x)) for x in values]
    a, b = (np.array([*map(DEFINITIONS[statistic], each)]) for each in ways)
    pair = board(with_own_seeds(values), statistic, n_resamples=20_000)._evidence.results[0]
    centres = map(DEFINITIONS[statistic], values)
    variance = sum(np.mean((x - centre) ** 2) for x, centre in zip((a, b), centres, strict=True))
    assert pair.standard_error == approx(variance**0.5, rel=0.02)


def test_the_mean_gets_the_stratified_variance_and_satterthwaites_degrees_of_freedom():
    values = np.random.default_rng(1).normal(1, [[0.3], [0.1], [0.1], [0.05]], (2, 4, 3))
    parts = values.var(axis=2, ddof=1) / 3 / 4**2
    df = parts.sum() ** 2 / (parts**2 / 2).sum()
    t = np.subtract(*values.mean(axis=(1, 2))) / np.sqrt(parts.sum())
    result = board(with_own_seeds(values), "mean", n_resamples=50_000)
    assert result.pvalue == approx(2 * stats.t.sf(abs(t), df), rel=0.02)


@pytest.mark.parametrize("statistic", DEFINITIONS)
def test_a_dataset_with_more_runs_weighs_no_more(statistic):
    frame = long(draw())
    twice = frame[frame["dataset"] == "task 0"].assign(run=lambda rows: rows["run"] + 5)
    plain, uneven = board(frame, statistic), board(pd.concat([frame, twice]), statistic)
    assert uneven.means.to_dict() == approx(plain.means.to_dict())
    column = "probability_of_improvement"
    assert uneven.pairs[column].tolist() == approx(plain.pairs[column].tolist())
    assert "5 to 10 runs" in str(uneven)
    scores, weights = uneven._data.profile(True).scores["m0"]
    assert weights @ (scores > 0.7) == approx(np.mean(draw()[0] > 0.7))


@pytest.mark.parametrize("metric", ["accuracy", "error"])
def test_the_probability_of_improvement_is_the_mean_of_mann_whitney(metric):
    values = draw(3)
    pairs = board(long(values, metric), control="m1").pairs
    above = [stats.mannwhitneyu(values[i], values[1], axis=1).statistic.mean() / 25 for i in (0, 2)]
    expected = above if metric == "accuracy" else 1 - np.array(above)
    assert pairs["probability_of_improvement"].tolist() == approx(expected)


@pytest.mark.parametrize("statistic", DEFINITIONS)
def test_order_and_other_models_change_no_draw(statistic):
    frame = long(draw(3, seed=1))
    shuffled = frame.sample(frac=1, random_state=1).assign(run=lambda rows: 4 - rows["run"])
    first, second = (board(each, statistic, control="m1") for each in (frame, shuffled))
    assert_frame_equal(first.intervals, second.intervals)
    assert_frame_equal(first.pairs.set_index("first"), second.pairs.set_index("first").sort_index())
    alone = board(frame[frame["model"] != "m2"], statistic)
    assert alone.intervals.equals(first.intervals.drop("m2"))
    assert not alone.intervals.equals(board(frame[:70], statistic, random_state=1).intervals)


def test_few_resamples_put_no_floor_under_the_p_values():
    frame = long(draw(11, 8, 5, gap=0.3) + 5)
    assert board(frame, "mean", n_resamples=100).pairs["significant"].all()


def test_folds_are_not_runs():
    frame = long(draw()).rename(columns={"run": "fold"})
    with pytest.raises(InputError, match='independent runs.*`design="runs"`'):
        board(frame)
    for stated in board(frame, design="runs"), board(Scores.from_frame(frame, design="runs")):
        assert stated.pairs.equals(board(long(draw())).pairs)


def test_runs_that_are_stated_to_share_their_data_are_refused():
    with pytest.raises(InputError, match="independent runs"):
        board(long(draw()), design=splits.Holdout(0.2, n_repeats=5))


def test_every_cell_needs_two_runs():
    with pytest.raises(InputError, match="'m1' has one on 'task 6'"):
        board(long(draw())[:-4])


def test_a_failed_run_is_not_passed_over():
    values = draw()
    values[1, 6, 2] = np.nan
    with pytest.raises(InputError, match="model 'm1' on dataset 'task 6'"):
        board(long(values))
    assert board(long(values), missing="drop-datasets").pairs.equals(
        board(long(values[:, :6])).pairs
    )


@pytest.mark.parametrize("statistic", DEFINITIONS)
def test_runs_that_never_vary_give_no_p_value(statistic):
    result = board(long(draw()[:, :, :1].repeat(3, axis=2)), statistic)
    assert np.isnan(result.pvalue)
    assert result.intervals.isna().all(axis=None)


def test_if_seeds_are_correlated_across_datasets_the_mean_gets_welchs_test_on_the_seeds():
    values = draw(2, 30) + np.random.default_rng(0).normal(0, 0.05, (2, 1, 5))
    peer = stats.ttest_ind(*values.mean(axis=1), equal_var=False)
    assert board(long(values), "mean").pvalue == approx(peer.pvalue, rel=0.02)


@pytest.mark.parametrize("statistic", DEFINITIONS)
def test_only_correlated_seeds_widen_the_intervals(statistic):
    values = draw(2, 30)
    shared = values + np.arange(5) / 25
    unrelated = np.random.default_rng(0).permuted(shared, axis=2)
    widths = [np.ptp(board(long(x), statistic).confidence_interval()) for x in (shared, unrelated)]
    assert widths[0] > 1.5 * widths[1]


def test_three_weakly_correlated_seeds_hold_the_level():
    rng, seeds, pvalues = np.random.default_rng(0), np.tile(np.arange(3), 26), []

    def estimate():
        values = rng.normal(size=78) + rng.normal(0, 0.28, 3)[seeds]  # triples the mean's variance
        own = over_runs.Runs(values, np.full(26, 3), seeds)
        draws = over_runs.bootstrap(over_runs.mean, own, 200, rng)
        return over_runs.estimate(over_runs.mean, own, draws)

    for _ in range(600):
        pvalues.append(over_runs.difference_test(estimate(), estimate(), "two-sided").pvalue)
    assert 0.02 < np.mean(np.less(pvalues, 0.05)) < 0.06


# rliable 1.2.0: metrics.aggregate_*, probability_of_improvement, library.score_distributions, and
# get_interval_estimates(reps=10_000) of the first model.
@pytest.mark.parametrize(
    ("statistic", "estimates", "interval"),
    [
        ("iqm", [44.375, 39.5], [42.875, 45.75]),
        ("mean", [41.40625, 38.3125], [39.906, 42.876]),
        ("median", [47.0, 42.875], [45.0, 49.0]),
    ],
)
def test_against_rliable(statistic, estimates, interval):
    runs = """44 44 50 49  61 55 61 65  47 52 43 47  16 26 20 29
              32 30 16 28  59 60 50 57  10 11 23 11  57 62 54 56
              42 42 34 42  63 46 60 56  45 61 53 42  22 25 20 25
              25 29 34 21  55 51 54 47   7  9 16 17  43 46 55 39"""
    values = np.array(runs.split(), dtype=float).reshape(2, 8, 4)
    result = board(long(values, "reward"), statistic, higher_is_better=True, n_resamples=10_000)
    assert result.means.tolist() == approx(estimates)
    assert result.pairs.loc[0, "probability_of_improvement"] == approx(0.69140625)
    # rliable draws 4 of 4 runs, which makes its intervals narrower by √(3/4). Student's t on so
    # few runs adds up to a fifth.
    assert 1 < np.ptp(result.intervals.loc["m0"]) / (np.ptp(interval) * np.sqrt(4 / 3)) < 1.2
    scores, weights = result._data.profile(True).scores["m0"]
    assert [weights @ (scores > tau) for tau in (20, 40, 50)] == approx([0.8125, 0.625, 0.375])


@pytest.mark.parametrize("statistic", DEFINITIONS)
def test_atari_against_rliable(reference_data, statistic):
    path = reference_data / "tables" / "atari100k_final.csv"
    peer = json.loads((reference_data / "expected" / "atari100k_final.json").read_text())
    result = board(path, statistic, metric="human_normalized", higher_is_better=True)
    at = peer["order"].index(statistic)
    for model, (scores, weights) in result._data.profile(True).scores.items():
        assert result.means[model] == approx(peer["point"][model][at])
        assert [weights @ (scores > tau) for tau in peer["tau"]] == approx(peer["profile"][model])
        assert np.ptp(result.intervals.loc[model]) > np.ptp(np.array(peer["ci"][model])[:, at])
    (expected,) = peer["probability_of_improvement"].values()
    assert result.pairs.loc[0, "probability_of_improvement"] == approx(expected)
    assert not result.cautions
    assert not result._data.unlike_scales
    assert board(path, statistic, metric="return")._data.unlike_scales
