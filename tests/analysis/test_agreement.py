"""Every form of a result gives the same verdict, and default settings issue no warning."""

import re

import numpy as np
import pandas as pd
import pytest

import modelcmp as mc

pytestmark = pytest.mark.filterwarnings("error::modelcmp.ModelcmpWarning")


def table(seed, n_rows, n_models):
    rng = np.random.default_rng(seed)
    levels = rng.normal(0, 2 / np.sqrt(n_rows), n_models)
    return pd.DataFrame(rng.normal(5 + levels, 1, (n_rows, n_models)), columns=[*"abcd"[:n_models]])


def on_folds(seed, n_models, design="kfold"):
    scores = table(seed, 10, n_models).to_dict("list")
    return mc.compare_scores(scores, design=design, metric=["accuracy", "rmse"][seed % 2])


def on_runs(seed, n_models):
    return on_folds(seed, n_models, "runs")


def on_items(seed, n_models):
    return mc.compare_items(table(seed, 60, n_models).to_dict("list"), metric="mae")


def on_predictions(seed, n_models):
    y = np.arange(200) % 2
    wrong = table(seed, 200, n_models) > 5.5
    predictions = {name: y ^ wrong[name].to_numpy() for name in wrong}
    return mc.compare_predictions(y, predictions, scoring=["accuracy", "f1"][seed % 2])


def on_datasets(seed, n_models):
    return mc.aggregate(table(seed, 20, n_models), metric="return", higher_is_better=True)


def rows_marked(ax, kind):
    legend = ax.get_legend()
    entries = zip(legend.get_texts(), legend.legend_handles, strict=True)
    colors = [handle.get_color() for text, handle in entries if text.get_text() == kind]
    lines = [line for line in ax.lines if line.get_marker() == "o" and line.get_color() in colors]
    return [row for line in lines for row in line.get_ydata()]


@pytest.mark.parametrize("compare", [on_folds, on_runs, on_items, on_predictions, on_datasets])
def test_a_comparison_agrees_with_itself(compare):
    winners = set()
    for seed in range(12):
        result = compare(seed, 2 + seed % 3)
        data, pairs = result.to_dict(), result.pairs
        claim = re.match(r"(\w) is better than", str(result))
        assert (claim and claim[1]) == result.winner == data["winner"]
        assert result.winner in (None, result.means.index[0])
        assert [pair["significant"] for pair in data["pairs"]] == pairs["significant"].tolist()
        assert not (pairs["significant"] & (pairs["low"] < 0) & (pairs["high"] > 0)).any()
        assert result.cautions == ()
        winners.add(result.winner is None)
    assert winners == {True, False}
    assert rows_marked(result.plot(), "significant") == pairs.index[pairs["significant"]].tolist()


@pytest.mark.parametrize("control", [None, "b"])
def test_a_table_marks_what_the_comparison_finds(control):
    for seed in range(6):
        scores = table(seed, 10, 4).to_dict("list")
        options = {"design": "runs", "metric": ["accuracy", "rmse"][seed % 2], "control": control}
        cells = mc.significance_table(scores, **options).cells.set_index("model")
        result = mc.compare_scores(scores, **options)
        reference = control or result.means.index[0]
        assert set(cells.index[cells["mark"] == "worse"]) == result.beaten[reference]
        assert cells["wins"].to_dict() == {name: len(result.beaten[name]) for name in scores}


def test_an_untested_pair_is_not_drawn_as_not_significant():
    folds = {"a": [0.5, 0.75, 0.25], "b": [0.25, 0.5, 0.0], "c": [0.3, 0.6, 0.4]}
    result = mc.compare_scores(folds, design="kfold", metric="accuracy")
    ax = result.plot()
    assert result.pairs["pvalue"].isna().tolist() == [True, False, False]
    assert rows_marked(ax, "not significant") == [1, 2]
    assert "not tested" in [text.get_text() for text in ax.texts]


def test_a_diagram_and_a_table_say_if_the_leader_loses_head_to_head():
    rows = [[9, 10, 1, 2, 3, 4]] * 130 + [[10, 0, 4, 3, 2, 1]] * 70
    ranking = mc.rank(
        pd.DataFrame(rows, columns=[*"abcdef"]), higher_is_better=True, posthoc="nemenyi"
    )
    assert ranking.winner is None and len(ranking.beaten["a"]) == 5
    caption = " ".join(" ".join(text.get_text() for text in ranking.plot().texts).split())
    assert "No clear winner" in caption and "No clear winner" in ranking.to_latex()


def test_a_leaderboard_with_one_possible_best_says_if_there_is_no_winner():
    noise = np.tile([1.0, -1.0], 10)
    scores = {name: 5 + np.roll(noise, at) * (1 + at / 100) for at, name in enumerate("abcdef")}
    scores["a"] += 1.0
    result = mc.compare_scores(scores, design="runs", metric="accuracy")
    assert result.winner is None and result.best_set == ("a",)
    texts = " ".join(text.get_text() for text in result.plot("leaderboard").texts)
    assert "No clear winner" in " ".join(texts.split())


def test_several_results_share_one_bibliography():
    results = [on_folds(0, 3), on_runs(0, 3), mc.rank(table(0, 20, 3), higher_is_better=True)]
    apart = [entry for result in results for entry in result.bibtex().strip().split("\n\n")]
    together = results[0].bibtex(*results[1:]).strip().split("\n\n")
    assert len(together) < len(apart) and sorted(together) == sorted(set(apart))
    assert len({entry.split(",")[0] for entry in together}) == len(together)
    with pytest.raises(mc.InputError, match="on its own"):
        results[0].bibtex(results[1:])


def test_times_that_a_table_holds_as_a_metric_can_be_plotted():
    scores = table(0, 10, 2).rename_axis("fold").melt(var_name="model", ignore_index=False)
    scores = scores.rename(columns={"value": "accuracy"}).reset_index()
    scores = scores.assign(f1=0.5, fit_time=scores["model"].map({"a": 2.0, "b": 3.0}))
    result = mc.compare_scores(scores, design="kfold")
    points = {tuple(line.get_xydata()[0]) for line in result.plot("tradeoff").lines}
    assert "fit_time" in result.metrics
    assert points == {(2, result.means["a"]), (3, result.means["b"])}


@pytest.mark.parametrize("test", ["sign", "signed-rank"])
def test_each_bayesian_test_over_datasets_has_a_result_with_names(test):
    scores = table(0, 20, 2).rename(columns={"a": "forest", "b": "boosting"})
    posterior = mc.rank(scores, higher_is_better=True).bayes(test=test, rope=0.1)
    bare = getattr(mc.stats, f"bayes_{test.replace('-', '_')}")(*scores.T.to_numpy(), rope=0.1)
    assert posterior.p_greater == bare.p_greater and "forest is better" in str(posterior)
    assert any("boosting" in text.get_text() for text in posterior.plot().texts)
