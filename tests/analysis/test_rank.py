import itertools
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats as scipy_stats

import modelcmp as mc


def table_of(given):
    return pd.DataFrame(given["scores"], given["datasets"], given["models"], dtype=float)


def assert_pvalues(ranking, expected, **tolerance):
    for pair, p in expected.items():
        names = tuple(name.strip() for name in pair.split("|"))
        assert ranking.pvalues.loc[names] == pytest.approx(p, **tolerance), pair


@pytest.fixture(params=["demsar2006_auc", "demsar2006_published_ranks", "garcia2008"])
def published(request, reference_data):
    expected = json.loads((reference_data / f"expected/{request.param}.json").read_text())
    path = reference_data / expected["table"]
    return mc.read_scores(path, higher_is_better=expected["higher_is_better"]), expected


def test_published_omnibus_tests(published):
    scores, expected = published
    assert mc.rank(scores).mean_ranks.to_dict() == pytest.approx(expected["mean_ranks"])
    for key, corrected in [("tie_corrected", True), ("uncorrected", False)]:
        omnibus = mc.rank(scores, tie_correction=corrected).omnibus
        assert omnibus.statistic == pytest.approx(expected["friedman_chi2"][key])
        assert omnibus.f_statistic == pytest.approx(expected["iman_davenport_f"][key])
    for name in {"quade", "aligned_ranks"} & expected.keys():
        omnibus = mc.rank(scores, omnibus=name.replace("_", "-")).omnibus
        assert (omnibus.statistic, omnibus.pvalue) == pytest.approx(
            (expected[name]["statistic"], expected[name]["p"])
        )


def test_published_post_hoc_tests(published):
    scores, expected = published
    control = expected["control"]
    assert_pvalues(mc.rank(scores), expected["nemenyi_p"], abs=1e-4)
    for alpha, cd in expected["nemenyi_cd"].items():
        assert mc.rank(scores, alpha=float(alpha)).critical_difference == pytest.approx(
            cd, abs=1e-4
        )
        dunn = mc.rank(scores, alpha=float(alpha), control=control, correction="bonferroni")
        assert dunn.critical_difference == pytest.approx(expected["bonferroni_dunn_cd"][alpha])
    for correction, pvalues in expected["rank_z_all_pairs"].items():
        assert_pvalues(mc.rank(scores, correction=correction), pvalues, rel=1e-6)
    for correction, pvalues in expected["rank_z_against_control"].items():
        ranking = mc.rank(scores, control=control, correction=correction)
        assert ranking.pvalues[control].drop(control).to_dict() == pytest.approx(pvalues, rel=1e-6)
        assert ranking.groups == ranking.loose_pairs == ()


def test_folds_are_averaged_first(reference_data):
    expected = json.loads((reference_data / "expected/benavoli2017.json").read_text())
    ranking = mc.rank(reference_data / expected["table"])
    assert ranking.mean_ranks.to_dict() == pytest.approx(expected["mean_ranks"])
    posterior = ranking.bayes(rope=1, pair=("nbc", "aode"))
    assert [posterior.p_greater, posterior.p_equivalent, posterior.p_less] == pytest.approx(
        expected["bayes_signed_rank_rope_1"]["nbc | aode"], abs=0.01
    )


@pytest.mark.parametrize(
    "case",
    [
        "With Wilcoxon",
        "Three datasets",
        "The best model",
        "Tiny p-values",
        "So few",
        "The same folds",
        "One run",
    ],
)
def test_edge_cases(edge_case, case):
    given, expected = edge_case(case)
    options = {"missing": "drop-datasets"} if "error" in expected else {}
    expected = expected.get("if_dataset_dropped", expected)
    ranking = mc.rank(table_of(given), omnibus="chi2", **{"higher_is_better": True} | options)
    assert ranking.mean_ranks.to_dict() == pytest.approx(expected["mean_ranks"])
    assert ranking.omnibus.statistic == pytest.approx(expected["friedman_chi2"])
    assert ranking.omnibus.pvalue == pytest.approx(expected["friedman_chi2_p"], rel=1e-6, abs=0)
    assert ranking.critical_difference == pytest.approx(expected["nemenyi_cd"])
    assert_pvalues(ranking, expected["nemenyi_p"], rel=1e-5, abs=0)
    assert_pvalues(
        mc.rank(table_of(given), posthoc="wilcoxon", **{"higher_is_better": True} | options),
        expected.get("wilcoxon_holm_p", {}),
    )
    assert ("too few" in str(ranking)) == (case == "So few")
    json.dumps(ranking.to_dict(), allow_nan=False)


def test_a_bar_never_covers_a_pair_that_differs(edge_case):
    ranking = mc.rank(
        table_of(edge_case("With Wilcoxon")[0]), posthoc="wilcoxon", higher_is_better=True
    )
    assert (ranking.groups, ranking.loose_pairs) == ((("B", "C"),), (("A", "C"),))
    assert ranking.critical_difference is None


def test_unanimous_datasets_get_the_exact_p_value(edge_case):
    assert mc.rank(
        table_of(edge_case("Three datasets")[0]), higher_is_better=True
    ).omnibus.pvalue == pytest.approx(1 / 36)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("One run", "'C' on dataset 'd7'.*drop-datasets"),
        ("One dataset", "2 datasets are needed; got 1"),
    ],
)
def test_edge_case_errors(edge_case, case, message):
    with pytest.raises(mc.InputError, match=message):
        mc.rank(table_of(edge_case(case)[0]))


SMALL = pd.DataFrame([(1, 2, 3), (1, 2.5, 2.5), (1, 2, 3), (1, 2, 3)], columns=list("ABC"))


def test_the_small_worked_example():
    ranking = mc.rank(SMALL, higher_is_better=False, tie_correction=False)
    figures = (ranking.omnibus.statistic, ranking.omnibus.f_statistic, ranking.critical_difference)
    assert figures == pytest.approx((7.125, 24.429, 1.657), abs=5e-4)
    assert ranking.pairs["significant"].tolist() == [False, True, False]
    assert ranking.pairs.loc[2, ["wins", "ties", "losses", "effect_size"]].tolist() == [3, 1, 0, 1]
    assert (
        "7.125" in str(ranking) and "24.429" in str(ranking) and "Lower is better" in str(ranking)
    )


@given(st.integers(0, 10**6), st.sampled_from(["nemenyi", "rank-z", "wilcoxon"]))
def test_groups_equal_brute_force_and_order_changes_nothing(seed, posthoc):
    rng = np.random.default_rng(seed)
    values = (np.arange(6) * 0.5 + rng.normal(size=(14, 6)) * rng.uniform(0.1, 2, size=6)).round(1)
    table = pd.DataFrame(values, columns=list("abcdef"))
    ranking = mc.rank(table, posthoc=posthoc, higher_is_better=True)
    order = tuple(ranking.mean_ranks.index)
    differ = {p[:2] for p in ranking.pairs.itertuples(index=False) if p.significant}
    runs = [order[i:j] for i in range(6) for j in range(i + 2, 7)]
    runs = [run for run in runs if not differ & set(itertools.combinations(run, 2))]
    assert ranking.groups == tuple(run for run in runs if not any(set(run) < set(r) for r in runs))
    barred = {pair for run in runs for pair in itertools.combinations(run, 2)}
    assert set(ranking.loose_pairs) == set(itertools.combinations(order, 2)) - differ - barred
    shuffled = -table.iloc[rng.permutation(14), rng.permutation(6)]
    pd.testing.assert_frame_equal(
        mc.rank(shuffled, posthoc=posthoc, higher_is_better=False).pairs, ranking.pairs
    )


def test_no_pair_differs_unless_the_omnibus_test_rejects():
    ranking = mc.rank(
        pd.DataFrame({"a": [2] * 4, "b": [1] * 4}), posthoc="nemenyi", higher_is_better=True
    )
    assert ranking.pairs["adjusted_pvalue"][0] < 0.05 < ranking.omnibus.pvalue
    assert ranking.winner is None and "too few" in str(ranking)


GAPPY = pd.DataFrame({"a": [3, 3, 3, np.nan, 9], "b": [2, 1, 2, 5, 1], "c": [1, 2, 1, 4, 3]})


@pytest.mark.parametrize(
    ("missing", "ranks", "note"),
    [
        ("drop-datasets", {"a": 1, "b": 2.5, "c": 2.5}, "1 dataset (3)"),
        ("drop-models", {"b": 1.4, "c": 1.6}, "1 model (a)"),
        ("worst", {"a": 1.4, "b": 2.2, "c": 2.4}, "Ranked last"),
        ("keep", {"a": 1, "b": (10 + 4 / 3) / 5, "c": (10 + 8 / 3) / 5}, "datasets that both have"),
    ],
)
def test_missing_choices(missing, ranks, note):
    ranking = mc.rank(GAPPY, missing=missing, higher_is_better=True)
    assert ranking.mean_ranks.to_dict() == pytest.approx(ranks) and note in str(ranking)


def test_a_failed_run_ranks_last_when_lower_is_better_too():
    assert mc.rank(-GAPPY, missing="worst", higher_is_better=False).mean_ranks["a"] == 1.4


def test_kept_gaps_pair_models_on_their_shared_datasets(reference_data):
    table = pd.read_csv(reference_data / "tables/tsml_bakeoff_with_gaps.csv", index_col=0)
    ranking = mc.rank(table, missing="keep", correction="none", higher_is_better=True)
    shared = table[["HC2", "QUANT"]].dropna().round(11)
    gaps = (shared["HC2"] - shared["QUANT"]).round(11)
    assert ranking.omnibus.method == "skillings-mack"
    assert ranking.pvalues.loc["HC2", "QUANT"] == pytest.approx(
        scipy_stats.wilcoxon(gaps).pvalue, rel=0.01
    )


def test_each_dataset_is_ranked_in_its_own_metrics_direction(reference_data):
    path = reference_data / "tables/amlb2019_folds.csv"
    frame = pd.read_csv(path)
    frame["score"] *= np.where(frame["metric"] == "auc", -1, 1)
    cells = frame.groupby(["dataset", "model"])["score"].agg(["mean", "count"])
    complete = cells["mean"].where(cells["count"] == 10).unstack().dropna()
    ranking = mc.rank(path, missing="drop-datasets")
    assert ranking.mean_ranks.to_dict() == pytest.approx(
        complete.round(12).rank(axis=1).mean().to_dict()
    )
    assert "having no auc" in str(mc.rank(path, metric="auc", missing="worst"))
    with pytest.raises(mc.InputError, match="both ways"):
        mc.rank(path, higher_is_better=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"posthoc": "nemenyi", "correction": "holm"}, "takes no"),
        ({"posthoc": "nemenyi", "control": "a"}, "takes no"),
        ({"control": "a", "correction": "shaffer"}, "all pairs"),
        ({"control": "z", "missing": "worst"}, "a, b, c"),
        ({"control": "a", "missing": "drop-models"}, "was left out"),
        ({"missing": "keep", "posthoc": "nemenyi"}, "with missing scores"),
        ({"missing": "worst", "omnibus": "quade"}, "size of differences"),
    ],
)
def test_combinations_that_make_no_sense(options, message):
    with pytest.raises(mc.InputError, match=message):
        mc.rank(GAPPY, **{"higher_is_better": True} | options)


def test_the_limit_is_on_all_pairs_only():
    wide = pd.DataFrame(np.random.default_rng(0).random((3, 2001))).add_prefix("m")
    with pytest.raises(mc.InputError, match="2,000 models"):
        mc.rank(wide)
    assert len(mc.rank(wide, control="m0", higher_is_better=True).pairs) == 2000


def test_every_kind_of_plot_shows_the_models():
    ranking = mc.rank(SMALL, higher_is_better=True)
    assert {"A", "B", "C"} <= {text.get_text() for text in ranking.plot().texts}
    for kind in ("intervals", "matrix"):
        assert [label.get_text() for label in ranking.plot(kind).get_yticklabels()] == list("CBA")
    assert (
        "B"
        in ranking.plot("scatter", pair=("A", "B")).get_xlabel()
        + ranking.plot("scatter", pair=("A", "B")).get_ylabel()
    )
    assert any(
        "A better" in text.get_text() for text in ranking.plot("simplex", pair=("A", "B")).texts
    )
    with pytest.raises(mc.InputError, match="critical difference"):
        mc.rank(SMALL, posthoc="wilcoxon", higher_is_better=True).plot("intervals")


def test_a_pair_can_go_against_the_order_of_the_mean_ranks():
    """b wins big against a; a wins narrowly, but with eight others between them."""
    between = {f"m{i}": [0.5] * 30 + [0.5 + i * 1e-4] * 10 for i in range(1, 9)}
    table = pd.DataFrame({"a": [0.6] * 30 + [0.501] * 10, "b": [0.9] * 30 + [0.5] * 10} | between)
    ranking = mc.rank(table, posthoc="wilcoxon", higher_is_better=True)
    assert list(ranking.mean_ranks.index[:2]) == ["a", "b"] and ranking.winner == "b"
    assert "b beats a" in str(ranking)
    cells = ranking.plot("matrix").collections[0].get_array().reshape(10, 10)
    assert cells[1, 0] == cells[0, 2] != cells[0, 1]


@pytest.mark.parametrize("options", [{}, {"posthoc": "rank-z"}, {"control": "a"}])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_leader_that_loses_head_to_head_is_no_winner(options, sign):
    def ranked(n_lost):
        rows = [[8, 0, 5, 4, 3, 2, 1]] * (120 - n_lost) + [[8, 9, 5, 4, 3, 2, 1]] * n_lost
        table = sign * pd.DataFrame(rows, columns=[*"abcdefg"])
        return mc.rank(table, higher_is_better=sign > 0, **options)

    upset = ranked(78)
    assert upset.beaten["a"] == set("bcdefg")
    assert upset.winner is None and upset.to_dict()["winner"] is None
    assert "worse than b" in str(upset).splitlines()[0]
    assert ranked(20).winner == "a"


def caption_of(ax):
    return " ".join(" ".join(text.get_text().split()) for text in ax.texts)


@pytest.mark.parametrize("control", [None, "a", "b"])
def test_a_diagram_and_a_table_say_when_a_pair_contradicts_the_mean_ranks(control):
    # a wins narrowly on 55 datasets, and b by far on 45.
    gaps = np.append(np.linspace(0.001, 0.002, 55), -np.linspace(0.1, 0.2, 45))
    table = pd.DataFrame({"a": 0.7 + gaps, "b": 0.7, "c": 0.1}).rename_axis("dataset")
    ranking = mc.rank(table, higher_is_better=True, posthoc="wilcoxon", control=control)
    assert ranking.mean_ranks.index[0] == "a"
    assert "a" in ranking.beaten["b"]
    for text in (str(ranking), ranking.to_latex(), caption_of(ranking.plot())):
        assert text.count("b beats a") == 1
    assert "beats" not in mc.rank(table, higher_is_better=True, control=control).to_latex()


def test_a_diagram_and_a_table_say_when_the_omnibus_test_overrules_a_pair():
    middle = [np.roll(np.arange(1.0, 7), shift) for shift in range(6)]
    rows = [[7, *row, 0] for row in middle] + [[0, *middle[0], 7], [4.5, *middle[3], 2.5]]
    table = pd.DataFrame(rows, columns=[*"abcdefgh"]).rename_axis("dataset")
    ranking = mc.rank(table, higher_is_better=True, omnibus="chi2", alpha=0.01)
    assert ranking.pairs["adjusted_pvalue"].min() < 0.01 < ranking.pvalue
    for text in (str(ranking), ranking.to_latex(), caption_of(ranking.plot("intervals"))):
        assert text.count("no pair counts as different") == 1


def test_the_band_of_the_interval_plot_is_the_controls():
    table = pd.DataFrame(np.tile([3.0, 2, 1], (12, 1)), columns=[*"abc"]).rename_axis("dataset")
    ranking = mc.rank(table, higher_is_better=True, control="b", correction="bonferroni")
    (band,) = ranking.plot("intervals").patches
    assert band.get_center()[0] == pytest.approx(2)


def test_a_bayesian_test_does_not_ignore_failures_that_rank_last():
    table = pd.DataFrame({"a": [0.9] * 8 + [np.nan] * 32, "b": 0.8, "c": 0.7})
    table = table.rename_axis("dataset")
    ranking = mc.rank(table, higher_is_better=True, missing="worst")
    assert "a" in ranking.beaten["b"]
    with pytest.raises(mc.InputError, match='missing="keep"'):
        ranking.bayes(pair=("a", "b"))
    assert ranking.bayes(pair=("b", "c")).p_greater > 0.99
    kept = mc.rank(table, higher_is_better=True, missing="keep")
    assert kept.bayes(pair=("a", "b")).p_greater > 0.99


def test_a_diagram_that_leaves_out_models_has_no_bar_within_another():
    values = np.random.default_rng(0).normal(np.linspace(0, 3, 130), 1, (20, 130))
    table = pd.DataFrame(values).add_prefix("m").rename_axis("dataset")
    ax = mc.rank(table, higher_is_better=True).plot()
    ends = [line.get_xdata()[-1] for line in ax.lines if line.get_label() == "_bar"]
    assert len(set(ends)) == len(ends) > 1


def test_several_metrics_or_several_axes_are_refused():
    table = pd.DataFrame({"a": [3, 3, 3], "b": [2, 1, 2]}).rename_axis("dataset")
    with pytest.raises(mc.InputError, match="one name"):
        mc.rank(table, metric=["accuracy", "f1"], higher_is_better=True)
    ranking, axes = mc.rank(table, metric="accuracy"), Figure().subplots(1, 2)
    with pytest.raises(mc.InputError, match="one matplotlib Axes"):
        ranking.plot(ax=axes)
    assert ranking.plot(ax=axes[0]) is axes[0]


def test_an_ambiguous_frame_names_the_reader_that_takes_the_offers():
    rows = {"svm": [0.1, 0.3, 0.3], "knn": [0.2, 0.2, 0.2], "rf": [0.3, 0.1, 0.1]}
    table = pd.DataFrame(rows, index=["d1", "d2", "d3"]).T
    with pytest.raises(mc.InputError, match="Scores.from_frame") as caught:
        mc.rank(table, higher_is_better=True)
    readings = [mc.Scores.from_frame(table, **offer.keywords) for offer in caught.value.offers]
    assert ("svm", "knn", "rf") in [scores.models for scores in readings]
    with pytest.raises(mc.InputError, match="alpha"):
        mc.rank(readings[0], higher_is_better=True, alpha="0.05")
