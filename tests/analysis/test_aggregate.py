"""Leaderboards over datasets, against scipy and brute force."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import optimize, stats

from modelcmp import InputError, Scores, aggregate, rank

STATISTICS = ["win_rate", "mean", "median", "iqm", "skill"]


def accuracies(n=13, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.uniform(0.6, 0.85, (n, 1)) + rng.normal([0.03, 0.02, 0, 0], 0.02, (n, 4))
    names = pd.Index([f"set {row}" for row in range(n)], name="dataset")
    return pd.DataFrame(values.round(2), names, [*"abcd"])


def board(table, statistic="win_rate", **options):
    defaults = {"higher_is_better": True, "baseline": "d" if statistic == "skill" else None}
    return aggregate(table, statistic=statistic, **defaults | options)


def wins(table):
    """Counted duel by duel."""
    shares = {}
    for model in table:
        gaps = table.drop(columns=model).rsub(table[model], axis=0)
        shares[model] = ((np.sign(gaps) + 1) / 2).mean(axis=1)
    return pd.DataFrame(shares)


def notes(result):
    return " ".join(result.notes)


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@pytest.mark.parametrize(("statistic", "values"), [("win_rate", wins), ("mean", pd.DataFrame)])
def test_win_rate_and_mean_are_t_tests(statistic, values, alternative):
    table = values(accuracies())
    result = board(accuracies(), statistic, alternative=alternative)
    assert result.means.to_dict() == approx(table.mean().to_dict())
    for model, ends in result.intervals.iterrows():
        peer = stats.ttest_1samp(table[model], 0).confidence_interval()
        assert tuple(ends) == approx(np.clip(peer, 0, 1))
    reach = 1 if statistic == "win_rate" else np.inf
    for pair in result.pairs.itertuples():
        peer = stats.ttest_rel(table[pair.first], table[pair.second], alternative=alternative)
        assert pair.pvalue == approx(peer.pvalue)
        assert (pair.low, pair.high) == approx(np.clip(peer.confidence_interval(), -reach, reach))


# R 4.2.2, with w <- t(apply(cbind(a, b, c), 1, rank) - 1) / 2: t.test(w[, 1], w[, 3], paired=TRUE),
# t.test(a, c, paired=TRUE), 1 - exp of t.test(log((1 - a) / (1 - c))), mean(a, trim=0.25), median.
@pytest.mark.parametrize(
    ("statistic", "expected"),
    [
        ("win_rate", [0.8611111, 0.00569183, 0.2238218, 0.9428449]),
        ("mean", [0.8333333, 0.003617764, 0.02066172, 0.07489384]),
        ("skill", [0.2883784, 0.008459971, 0.1077698, 0.4324274]),
        ("iqm", [0.846]),
        ("median", [0.85]),
    ],
)
def test_against_r(statistic, expected):
    columns = {
        "a": [0.91, 0.85, 0.78, 0.96, 0.66, 0.88, 0.72, 0.81, 0.93],
        "b": [0.89, 0.86, 0.71, 0.95, 0.60, 0.88, 0.65, 0.80, 0.90],
        "d": [0.90, 0.79, 0.74, 0.91, 0.62, 0.83, 0.73, 0.70, 0.85],
    }
    result = board(pd.DataFrame(columns), statistic)
    found = [result.means["a"], *result.pairs.loc[1, ["pvalue", "low", "high"]]]
    assert found[: len(expected)] == approx(expected)


def test_the_default_is_the_win_rate_which_restates_the_mean_ranks():
    result = aggregate(accuracies(), higher_is_better=True)
    assert result.metric == "win rate"
    assert result.means.to_dict() == approx(
        ((4 - rank(accuracies(), higher_is_better=True).mean_ranks) / 3).to_dict()
    )


def test_win_rate_intervals_keep_within_range():
    result = board(pd.DataFrame({"a": [2] * 7 + [0], "b": [1] * 8}), test="paired-t")
    assert (result.intervals.loc["a", "high"], result.intervals.loc["b", "low"]) == (1, 0)
    assert result.confidence_interval().high == 1


@pytest.mark.parametrize("top", [1, 100])
def test_an_interval_keeps_within_the_range_of_its_metric(top):
    table = top * pd.DataFrame({"a": [1, 1, 0.99, 0.6], "b": [0.7, 0.72, 0.71, 0.5]})
    long = table.rename_axis("dataset").melt(ignore_index=False, var_name="model").reset_index()
    highs = [
        board(long.rename(columns={"value": name}), "mean").intervals.loc["a", "high"]
        for name in ("accuracy", "reward")
    ]
    assert highs[0] == top < highs[1]


@pytest.mark.parametrize("n", [3, 5, 6, 20])
@pytest.mark.parametrize("models", [["a", "b"], ["b", "a"]])
def test_a_sweep_gets_the_sign_test_and_exact_intervals(n, models):
    table = pd.DataFrame({"a": np.arange(n) + 1.0, "b": np.arange(n) + 0.5})[models]
    result, exact = board(table), stats.binomtest(n, n)
    assert result.pvalue == approx(exact.pvalue)
    assert result.winner == ("a" if n > 5 else None)
    assert tuple(result.intervals.loc["a"]) == approx(exact.proportion_ci())
    ends = np.array(result.confidence_interval()) * np.sign(result.difference)
    assert sorted(ends) == approx(2 * np.array(exact.proportion_ci()) - 1)
    assert "exact sign-flip test" in str(result)


def test_few_datasets_get_the_exact_test_of_the_win_rate():
    result, shares = board(accuracies(7)), wins(accuracies(7))
    for pair in result.pairs.itertuples():
        gaps = shares[pair.first] - shares[pair.second]
        assert pair.pvalue == approx(
            stats.permutation_test([gaps], np.mean, permutation_type="samples").pvalue
        )


def test_a_leader_that_loses_head_to_head_is_no_winner():
    table = pd.DataFrame(
        [[8, 0, 5, 4, 3, 2, 1]] * 42 + [[8, 9, 5, 4, 3, 2, 1]] * 78, columns=[*"abcdefg"]
    )
    result = board(table)
    assert result.means.index[0] == "a" and result.winner is None
    assert result.pairs["pvalue"].isna().tolist() == [True] + [False] * 20
    assert board(table.drop(columns="b")).winner == "a"


def test_two_models_get_the_sign_test_of_the_win_rate():
    table = pd.DataFrame({"a": [2] * 10 + [0] * 3 + [1], "b": [1] * 14})
    result = board(table)
    assert result.pvalue == approx(stats.binomtest(10, 13).pvalue)
    assert result.difference == approx(0.5) and result.confidence_interval().low < 0
    assert result.winner is None and board(table, test="paired-t").winner == "a"


@pytest.mark.parametrize("n", [4, 7, 13])
def test_the_iqm_is_trim_mean_with_yuens_test(n):
    table = accuracies(n, seed=3).add(np.random.default_rng(0).normal(0, 0.001, (n, 4)))
    result, h = board(table, "iqm"), n - 2 * (n // 4)
    assert result.means[table.columns].tolist() == approx(stats.trim_mean(table, 0.25))
    # Against a constant, scipy's two-sample Yuen test is the one-sample one.
    alone = stats.ttest_ind(table["a"], np.zeros(n), trim=0.25, equal_var=False)
    assert tuple(result.intervals.loc["a"]) == approx(alone.confidence_interval())
    a, b = (stats.mstats.winsorize(table[m].to_numpy(), (0.25, 0.25)) for m in "ab")
    error = np.sqrt((n - 1) * (np.cov(a, b) * [[1, -1], [-1, 1]]).sum() / (h * (h - 1)))
    pair = result.pairs.iloc[0]
    assert pair["pvalue"] == approx(2 * stats.t.sf(abs(pair["difference"]) / error, h - 1))


def test_the_median_has_the_standard_error_of_a_paired_bootstrap():
    table = accuracies()[["a", "c"]]
    result = board(table, "median", n_resamples=20_000)
    assert result.means.to_dict() == approx(table.median().to_dict())
    peer = stats.bootstrap(
        table.to_numpy().T,
        lambda a, b, axis: np.median(a, axis) - np.median(b, axis),
        paired=True,
        method="percentile",
        rng=0,
    )
    low, high = result.confidence_interval()
    assert (high - low) / 2 == approx(stats.t.ppf(0.975, 12) * peer.standard_error, rel=0.04)


def test_skill_is_tested_on_logarithms_and_reported_as_skill():
    errors = 1 - accuracies()
    ratios = errors.div(errors["d"], axis=0)
    result, logs = board(accuracies(), "skill"), np.log(ratios)
    assert result.means[ratios.columns].tolist() == approx(1 - stats.gmean(ratios))
    assert result.intervals.loc["d"].tolist() == [0, 0]
    for pair in result.pairs.itertuples():
        peer = stats.ttest_rel(logs[pair.first], logs[pair.second])
        assert pair.pvalue == approx(peer.pvalue)
        assert pair.low < pair.difference < pair.high
        if pair.second == "d":
            ends = approx(1 - np.exp(peer.confidence_interval())[::-1])
            assert [pair.low, pair.high] == ends
            assert result.intervals.loc[pair.first].tolist() == ends


def test_a_skill_interval_is_the_range_over_the_ellipse():
    errors = 1 - accuracies()
    logs = np.log(errors.div(errors["d"], axis=0))[["a", "c"]]
    centre, precision = logs.mean().to_numpy(), np.linalg.inv(logs.cov() / len(logs))

    def room(x):
        return stats.t.ppf(0.975, 12) ** 2 - (x - centre) @ precision @ (x - centre)

    def end(side):
        search = partial(optimize.minimize, constraints={"type": "ineq", "fun": room}, tol=1e-10)
        return side * search(lambda x: side * (np.exp(x[1]) - np.exp(x[0])), centre).fun

    pair = board(accuracies(), "skill").pairs.iloc[1]
    assert [pair["low"], pair["high"]] == approx([end(1), end(-1)], abs=1e-5)


@pytest.mark.parametrize("statistic", STATISTICS)
def test_intervals_p_values_and_margins_agree(statistic):
    def pair(**options):
        return board(accuracies(30), statistic, correction="none", **options).pairs.iloc[1]

    assert pair(alpha=pair()["pvalue"])["low"] == approx(0, abs=1e-5)
    assert pair(margin=pair(alpha=0.1)["high"])["margin_pvalue"] == approx(0.05)
    assert pair(alternative="greater")["low"] == approx(pair(alpha=0.1)["low"])


def test_skill_clips_the_ratios_of_zero_errors():
    errors = pd.DataFrame({"a": [0, 0, 0.1, 0.1], "b": [0, 0.2, 0.1, 0.1], "d": [0, 0.2, 0, 0.2]})
    result = board(errors, "skill", higher_is_better=False)
    assert result.means["a"] == approx(1 - stats.gmean([1, 0.01, 100, 0.5]))
    assert "3 cells" in notes(result)


@pytest.mark.parametrize(
    ("table", "higher", "message"),
    [(100 * accuracies(), True, "divide them by 100"), (-accuracies(), False, "losses of 0 or")],
)
def test_skill_refuses_scores_that_give_no_error(table, higher, message):
    with pytest.raises(InputError, match=message):
        board(table, "skill", higher_is_better=higher)


def test_skill_takes_negated_losses_as_losses():
    losses = 1 - accuracies()
    negated, plain = board(-losses, "skill"), board(losses, "skill", higher_is_better=False)
    pd.testing.assert_frame_equal(negated.pairs, plain.pairs)
    assert negated.means.equals(plain.means)


def test_skill_asks_if_only_some_datasets_look_negated_unless_the_metric_is_known():
    table = accuracies().sub([1] + [0] * 12, axis=0)
    with pytest.raises(InputError, match="No score on set 0 is above 0"):
        board(table, "skill")
    named = table.melt(ignore_index=False, var_name="model", value_name="r2").reset_index()
    expected = board(1 - table, "skill", higher_is_better=False).means
    assert board(named, "skill").means.to_dict() == approx(expected.to_dict())


def skewed_scores():
    rng = np.random.default_rng(5)
    return accuracies(12) * 0 + np.exp(rng.normal(size=(12, 1)) + rng.normal(0, 0.5, (12, 4)))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_skewed_mean_has_a_larger_error_towards_its_tail(sign):
    table = sign * skewed_scores()
    result, plain = board(table, "mean"), board(table, "mean", test="paired-t")
    for values, ends, plain_ends in (
        (table["a"], result.intervals.loc["a"], plain.intervals.loc["a"]),
        (table["a"] - table["b"], *(r.pairs.loc[0, ["low", "high"]] for r in (result, plain))),
    ):
        peer = stats.ttest_1samp(values, 0).confidence_interval()
        assert tuple(plain_ends) == approx(peer)
        growth = 4 * stats.skew(values, bias=False) / np.sqrt(12)
        factors = 1 + np.maximum([-growth, growth], 0)
        assert tuple(ends) == approx(values.mean() + factors * np.subtract(peer, values.mean()))


@pytest.mark.parametrize("statistic", ["mean", "skill"])
@pytest.mark.parametrize("order", [[*"ad"], [*"da"]])
def test_skewed_intervals_and_p_values_agree(statistic, order):
    table = accuracies(12).assign(a=lambda t: t["d"] + 0.05 - np.geomspace(1e-4, 0.7, 12))[order]
    result = board(table, statistic)
    plain = board(table, statistic, test="paired-t")
    assert np.ptp(result.confidence_interval()) > 1.5 * np.ptp(plain.confidence_interval())
    assert min(map(abs, result.confidence_interval(1 - result.pvalue))) == approx(0, abs=1e-5)
    farthest = max(map(abs, result.confidence_interval(0.9)))
    assert board(table, statistic, margin=farthest).pairs["margin_pvalue"][0] == approx(0.05)


@pytest.mark.parametrize("statistic", STATISTICS)
def test_a_loss_gives_the_verdict_of_its_gain(statistic):
    gain = board(accuracies(), statistic)
    loss = board(1 - accuracies(), statistic, higher_is_better=False)
    assert loss.higher_is_better == (statistic in ("win_rate", "skill"))
    assert loss.beaten == gain.beaten
    assert loss.pairs["pvalue"].tolist() == approx(gain.pairs["pvalue"].tolist(), rel=0.3)
    expected = gain.means if loss.higher_is_better else 1 - gain.means
    assert loss.means.to_dict() == approx(expected.to_dict())
    assert "ower is better" in str(loss)


@pytest.mark.parametrize("statistic", STATISTICS)
@settings(max_examples=4)
@given(rows=st.permutations(range(13)), models=st.permutations("abcd"))
def test_order_changes_nothing(statistic, rows, models):
    result = board(accuracies(), statistic, control="b")
    shuffled = board(accuracies().iloc[rows][models], statistic, control="b")
    pd.testing.assert_frame_equal(result.intervals, shuffled.intervals, check_like=True)
    pairs = [each.pairs.set_index("first").sort_index() for each in (result, shuffled)]
    pd.testing.assert_frame_equal(*pairs)


def unlike_metrics():
    long = accuracies().melt(ignore_index=False, var_name="model").reset_index()
    is_loss = long["dataset"] < "set 4"
    return long.assign(
        metric=np.where(is_loss, "error", "accuracy"),
        value=long["value"].mask(is_loss, 1 - long["value"]),
    )


@pytest.mark.parametrize("statistic", STATISTICS)
def test_only_win_rate_and_skill_span_unlike_metrics(statistic):
    run = partial(board, unlike_metrics(), statistic, higher_is_better=None)
    if statistic in ("win_rate", "skill"):
        assert run().means.to_dict() == approx(board(accuracies(), statistic).means.to_dict())
        with pytest.raises(InputError, match="profile needs one metric"):
            run().plot("profile")
    else:
        with pytest.raises(InputError, match="needs one metric.*`metric=`"):
            run()
        assert "6 datasets" in str(run(metric="accuracy"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scales", [[1000] + [1] * 12, [1] + [1e-3] * 12])
def test_a_mean_over_unlike_scales_has_no_p_value(scales):
    table = accuracies().mul(scales, axis=0)
    result = board(table, "mean")
    assert result.means.to_dict() == approx(table.mean().to_dict())
    assert result.pairs["pvalue"].isna().all() and "scales differ widely" in notes(result)
    for statistic, test in (("mean", "paired-t"), ("median", None), ("iqm", None)):
        assert board(table, statistic, test=test).pairs["pvalue"].notna().all()
    one_small = accuracies().mul([0.001] + [1] * 12, axis=0)
    assert board(one_small, "mean").pairs["pvalue"].notna().all()


def with_gaps():
    table = accuracies()
    table.iloc[[0, 5], 0] = np.nan
    return table


@pytest.mark.parametrize("statistic", STATISTICS)
def test_missing_scores_are_refused_or_dropped(statistic):
    with pytest.raises(InputError, match="model 'a' on dataset 'set 0'"):
        board(with_gaps(), statistic)
    for missing, axis in (("drop-datasets", 0), ("drop-models", 1)):
        result = board(with_gaps(), statistic, missing=missing)
        pd.testing.assert_frame_equal(
            result.pairs, board(with_gaps().dropna(axis=axis), statistic).pairs
        )
        assert "Left out" in notes(result)


@pytest.mark.parametrize("missing", ["worst", "keep"])
@pytest.mark.parametrize("statistic", STATISTICS[1:])
def test_only_the_win_rate_can_do_without_a_score(statistic, missing):
    with pytest.raises(InputError, match="drop-datasets"):
        board(with_gaps(), statistic, missing=missing)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_failed_run_loses_every_duel(sign):
    result = board(sign * with_gaps(), missing="worst", higher_is_better=sign > 0)
    assert result.means.to_dict() == approx(wins(with_gaps().fillna(0)).mean().to_dict())
    scores, _ = result._data.profile(True).scores["a"]
    assert (scores == -sign * np.inf).sum() == 2


def test_with_gaps_kept_a_pair_is_tested_where_both_ran():
    result, shares = board(with_gaps(), missing="keep"), wins(with_gaps())
    assert result.means.to_dict() == approx(shares.mean().to_dict())
    for pair in result.pairs.itertuples():
        gaps = (shares[pair.first] - shares[pair.second]).dropna()
        assert pair.difference == approx(gaps.mean())
        assert pair.pvalue == approx(stats.ttest_1samp(gaps, 0).pvalue)


def test_models_that_never_met_are_not_tested():
    table = accuracies()
    table.iloc[:6, 0] = table.iloc[6:, 1] = np.nan
    with pytest.raises(InputError, match="'a' and 'b' share fewer than 2"):
        board(table, missing="keep")


def test_folds_are_averaged_first():
    long = accuracies().melt(ignore_index=False, var_name="model", value_name="accuracy")
    folds = [long.assign(fold=f, accuracy=long["accuracy"] + (f - 1) / 50) for f in range(3)]
    result = aggregate(Scores.from_frame(pd.concat(folds).reset_index()), statistic="mean")
    pd.testing.assert_frame_equal(result.pairs, board(accuracies(), "mean").pairs)
    assert result.metric == "mean accuracy"


def test_the_control_is_not_the_baseline():
    result = board(accuracies(), "skill", control="b")
    assert set(result.pairs["second"]) == {"b"}
    assert result.means.equals(board(accuracies(), "skill").means)


@pytest.mark.filterwarnings("ignore:For a − b the difference is zero")
@pytest.mark.parametrize("statistic", STATISTICS)
def test_two_datasets_and_twins_give_a_result(statistic):
    table = accuracies(2).assign(a=lambda t: t["b"], c=[0.01, 0.999])
    result = board(table, statistic, margin=0.1)
    assert result.pairs.loc[0, "pvalue"] == 1
    assert result.winner is None
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (accuracies(), {"statistic": "mode"}, "Choose from: win_rate"),
        (accuracies(), {"over": "folds"}, "Choose from: datasets, runs"),
        (accuracies(), {"missing": "skip"}, "`missing=`"),
        (accuracies(), {"statistic": "skill"}, "Name it in `baseline=`"),
        (accuracies(), {"statistic": "skill", "baseline": "z"}, "'z' for `baseline=`"),
        (accuracies(), {"baseline": "d"}, "use `control=`"),
        (accuracies(), {"statistic": "win_rate", "over": "runs"}, 'use `over="datasets"`'),
        (accuracies(), {"test": "wilcoxon"}, "Tests that do: paired-t"),
        (accuracies(1), {}, "At least 2 datasets"),
        (accuracies()[["a"]], {}, "At least 2 models"),
        (with_gaps(), {"missing": "drop-models", "control": "a"}, "control 'a' has missing"),
        (with_gaps()[["a", "b"]], {"missing": "drop-models"}, "another `missing=`"),
    ],
)
def test_bad_input(table, options, message):
    with pytest.raises(InputError, match=message):
        aggregate(table, **{"higher_is_better": True} | options)


@pytest.mark.parametrize("missing", ["drop-datasets", "worst"])
def test_the_tradeoff_times_all_models_on_the_same_datasets(missing):
    sizes, paces = {"a": 1, "b": 2, "c": 3, "big": 100}, {"fast": 1, "slow": 3}
    frame = Scores.from_frame(pd.DataFrame(0.7, [*sizes], [*paces]) + np.eye(4, 2) / 10).to_frame()
    frame["fit_time"] = frame["dataset"].map(sizes) * frame["model"].map(paces)
    frame = frame.query("model != 'slow' or dataset != 'big'")
    ax = aggregate(frame, missing=missing, higher_is_better=True).plot("tradeoff")
    times = {line.get_label(): line.get_xdata()[0] for line in ax.lines}
    assert (times["fast"], times["slow"]) == (2, 6)
    captions = " ".join(" ".join(text.get_text() for text in ax.texts).split())
    assert ("Times are on the 3 datasets" in captions) == (missing == "worst")


def test_the_interval_of_a_time_stops_at_zero():
    frame = Scores.from_frame(accuracies(3)).to_frame()
    frame["fit_time"] = frame["dataset"].map({"set 0": 1, "set 1": 2, "set 2": 30})
    result = aggregate(frame, statistic="mean", metric="fit_time", test="paired-t")
    high = stats.ttest_1samp([1, 2, 30], 0).confidence_interval().high
    assert result.intervals.loc["a"].tolist() == approx([0, high])


def test_the_median_of_two_datasets_is_tested_as_their_mean():
    table = pd.DataFrame({"a": [0.61, 0.60], "b": [0.56, 0.56]}).rename_axis("dataset")
    assert board(table, "median").pvalue == approx(stats.ttest_rel(table["a"], table["b"]).pvalue)


def test_the_methods_name_the_scores_and_each_step_that_changed_a_number():
    table = accuracies().assign(a=1.0, c=0.1)
    wins = board(table, metric="accuracy").methods()
    assert "win rate in accuracy" in wins
    assert "For a − c, an exact sign-flip test" in wins
    skill = board(table, "skill", metric="accuracy").methods()
    assert "1 − accuracy" in skill
    assert "clipped" in skill


def test_a_profile_gives_the_direction_of_the_scores_that_it_draws():
    (caption,) = board(accuracies(), higher_is_better=False).plot("profile").texts
    assert "Lower is better" in caption.get_text()
    assert "win rate" not in caption.get_text()
