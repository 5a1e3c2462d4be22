import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from statsmodels.stats.multitest import multipletests

import modelcmp as mc
from modelcmp.splits import Holdout, KFold, LeaveOneOut


@pytest.fixture
def folds():
    """On "clear" c is far ahead and b a little ahead of a; on "close" all are level."""
    rng, shifts = np.random.default_rng(1), {"clear": (0, 0.002, 0.1), "close": (0, 0, 0)}
    return pd.DataFrame(
        {
            "dataset": dataset,
            "model": model,
            "fold": fold,
            "accuracy": rng.normal(0.8 + shift, 0.01),
        }
        for dataset in shifts
        for model, shift in zip("abc", shifts[dataset], strict=True)
        for fold in range(10)
    )


def test_marks_against_the_best_are_corrected_over_all_pairs(folds):
    table = mc.significance_table(folds)
    a, b, c = folds["accuracy"].to_numpy()[:30].reshape(3, 10)
    raw = [
        mc.stats.corrected_t(*pair, test_train_ratio=1 / 9).pvalue
        for pair in [(a, c), (b, c), (a, b)]
    ]
    assert table.cells["adjusted_pvalue"][:2].tolist() == pytest.approx(
        multipletests(raw, method="holm")[1][:2], rel=1e-9, abs=0
    )
    assert table.cells["mark"].tolist() == ["worse", "worse", "", "", "", ""]
    shown = table.to_frame()
    assert shown.loc["clear", "c"] == f"{c.mean():.3f} ± {c.std(ddof=1):.3f} *"
    assert shown.loc["sig. wins/losses"].tolist() == ["0/1", "0/1", "2/0"]
    assert all(
        words in table.to_markdown()
        for words in ["Corrected t-test", "Holm", "α = 0.05", "assumed"]
    )


@pytest.mark.parametrize(
    ("metric", "mark", "record"), [("accuracy", "better", "1/0"), ("error", "worse", "0/1")]
)
def test_marks_against_a_control_follow_the_direction(folds, metric, mark, record):
    table = mc.significance_table(folds.rename(columns={"accuracy": metric}), control="a")
    assert table.cells["mark"].tolist() == ["", "", mark, "", "", ""]
    assert table.to_frame().loc["sig. wins/losses"].tolist() == ["–", "0/0", record]
    a, _, c = folds["accuracy"].to_numpy()[:30].reshape(3, 10)
    low, high = mc.stats.corrected_t(c, a, test_train_ratio=1 / 9).confidence_interval()
    assert f"+{np.mean(c - a):.3f} [{low:.3f}, {high:.3f}]" in str(table)
    assert f"{100 * low:.1f}, {100 * high:.1f}]" in table.to_latex(percent=True)
    assert table.cells["best"][2] == (mark == "better")


def test_a_cell_with_a_failed_or_absent_fold_is_missing(folds):
    folds.loc[3, "accuracy"] = np.nan
    table = mc.significance_table(folds.drop(index=45))
    shown = table.to_frame()
    assert shown.loc["clear", "a"] == shown.loc["close", "b"] == "–"
    assert table.cells["mark"][1] == "worse" and "missing or incomplete" in str(table)
    json.dumps(table.to_dict(), allow_nan=False)


def test_seeds_alone_give_no_marks_and_say_why(folds):
    runs = folds.rename(columns={"fold": "seed"})
    table = mc.significance_table(runs)
    assert (table.cells["mark"] == "").all() and "±" in str(table) and "design=" in str(table)
    with pytest.raises(mc.InputError, match="design="):
        mc.significance_table(runs, test="welch-t")
    stated = mc.significance_table(mc.Scores.from_frame(runs, design="runs"))
    assert stated.cells["mark"][0] == "worse" and "Welch" in str(stated)


def test_one_score_per_cell_gives_ranks_and_ties_share_the_bold():
    table = mc.significance_table(
        pd.DataFrame({"a": [0.1 + 0.2, 0.5], "b": [0.3, 0.4]}), digits=2, higher_is_better=True
    )
    assert table.to_frame().to_numpy().tolist() == [
        ["0.30 *", "0.30 *"], ["0.50 *", "0.40"], ["2", "1"], ["1.25 *", "1.75"],
    ]  # fmt: skip


def test_small_losses_keep_their_digits():
    table = mc.significance_table(
        pd.DataFrame({"a": [1.234e-9, 0.00123], "b": [2e-9, 0.002]}), higher_is_better=True
    )
    assert table.to_frame()["a"][:2].tolist() == ["1.23e-09", "0.00123"]


@pytest.mark.filterwarnings("ignore::modelcmp.ModelcmpWarning")
@pytest.mark.parametrize(("cv", "test"), [(Holdout(), "mcnemar"), (LeaveOneOut(), "")], ids=repr)
def test_designs_that_rest_on_predictions(cancer, two_models, cv, test):
    scores = mc.evaluate(two_models, cancer[0][:40], cancer[1][:40], cv=cv, keep_predictions=True)
    table = mc.significance_table(scores)
    assert set(table.cells["test"]) == {test} and "±" not in str(table)


def test_names_stay_text_in_cells_and_in_the_footnote(folds):
    name = "<b>a_b & 5%|`x`"
    table = mc.significance_table(folds.replace({"a": name, "b": "=1+1"}), control=name)
    assert "<b>" not in table.to_html() and "'=1+1" in table.to_csv()
    assert r"a\_b \& 5\%" in table.to_latex() and "a_b" not in table.to_latex()
    assert "%|" not in table.to_markdown()


def footnote(table):
    return " ".join(table.notes)


@pytest.fixture
def metrics(folds):
    noise = np.random.default_rng(2).normal(0, 0.01, len(folds))
    return folds.assign(log_loss=folds["accuracy"] + noise, drift=folds["accuracy"] - noise)


def test_several_metrics_are_each_tested_as_if_alone(metrics):
    scores = mc.Scores.from_frame(metrics)
    both = mc.significance_table(scores, metric=["accuracy", "neg_log_loss", "log_loss"])
    for name in ("accuracy", "log_loss"):
        alone = mc.significance_table(scores, metric=[name])
        own = both.cells[both.cells["metric"] == name].reset_index(drop=True)
        pd.testing.assert_frame_equal(own, alone.cells)
        pd.testing.assert_frame_equal(both.to_frame()[name], alone.to_frame(), check_names=False)
    assert both.cells["mark"].tolist() == ["worse", "worse", *[""] * 6, "worse", "", "", ""]
    assert r"\multicolumn{3}{c}{log\_loss}" in both.to_latex(escape=False)
    assert footnote(both).count("Holm") == 1 and "Lower is better" in footnote(both)


def test_one_direction_never_turns_a_known_metric_of_several(metrics):
    def best(names, given):
        cells = mc.significance_table(metrics, metric=names, higher_is_better=given).cells
        return cells.query("dataset == 'clear' and model == 'c'")["best"].tolist()

    assert best(["accuracy", "drift"], False) == [True, False]
    assert best(["accuracy", "drift"], {"accuracy": False, "drift": True}) == [False, True]
    with pytest.raises(mc.InputError, match="both ways"):
        best(["accuracy", "log_loss"], False)
    with pytest.raises(mc.InputError, match="'Drift'"):
        best(["accuracy", "drift"], {"Drift": False})
    with pytest.raises(mc.InputError, match="one or more of accuracy"):
        best([], None)


def test_absurd_digits_are_refused(folds):
    assert len(mc.significance_table(folds, digits=17).to_frame().iloc[0, 0].split()[0]) == 19
    with pytest.raises(mc.InputError, match="digits="):
        mc.significance_table(folds, digits=10**9)


def test_each_difference_is_from_the_reference(folds):
    cells = mc.significance_table(folds.replace({"c": "A"}).sort_values("model")).cells.dropna()
    means = folds.replace({"c": "A"}).groupby(["dataset", "model"])["accuracy"].mean()
    for cell in cells.itertuples():
        assert cell.difference == pytest.approx(cell.mean - means[cell.dataset, cell.reference])
        assert cell.low < cell.difference < cell.high
    assert len(cells) == 4


def test_the_design_can_be_given(folds):
    table = mc.significance_table(folds.rename(columns={"fold": "seed"}), design="runs")
    assert set(table.cells["test"]) == {"welch-t"} and "confirm" not in footnote(table)


def test_latex_takes_a_caption_and_can_leave_out_the_spreads(folds):
    table = mc.significance_table(folds.replace({"a": "$k$-NN"}))
    latex = table.to_latex(caption="$x$", label="tab:x", sd=False, split=2, escape=False)
    assert "\\caption{$x$}\n\\label{tab:x}" in latex and "{$k$-NN}" in latex
    assert latex.count(r"\begin{tabular}") == 2 and r"\pm" not in latex
    assert r"\begin{table}" not in table.to_latex() and r"\$k\$-NN" in table.to_latex()


@pytest.mark.parametrize("control", [None, "a", "b"])
@pytest.mark.parametrize("huge", [1e12, 1e30])
def test_a_huge_score_that_models_share_changes_no_mark_or_rank(huge, control):
    rng = np.random.default_rng(0)
    a = rng.normal(1, 0.1, 9)
    b = a - rng.normal(0.1, 0.03, 9)
    plain, swamped = (
        mc.significance_table(
            {"a": [*a, last], "b": [*b, last]},
            design="kfold",
            higher_is_better=False,
            control=control,
        )
        for last in (1.0, huge)
    )
    columns = ["best", "reference", "mark", "adjusted_pvalue"]
    pd.testing.assert_frame_equal(plain.cells[columns], swamped.cells[columns])
    pd.testing.assert_frame_equal(plain.to_frame()[1:], swamped.to_frame()[1:])
    assert swamped.cells["best"].tolist() == [False, True] and "large score" in footnote(swamped)


def test_an_unfinished_cell_is_missing_and_the_footnote_says_how_to_resume(cancer, tmp_path):
    models, path = {"a": GaussianNB(), "b": DummyClassifier()}, tmp_path / "run.jsonl"
    mc.benchmark(models, {"x": cancer, "y": cancer}, cv=5, checkpoint=path)
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[:-3]))
    table = mc.significance_table(path)
    assert table.to_frame().loc["y", "b"] == "–" and table.cells["mean"][:2].notna().all()
    assert "unfinished: it holds 17 of 20 fits. To resume it" in footnote(table)
    with pytest.raises(mc.InputError, match="unfinished.*`checkpoint=`"):
        mc.report(path, tmp_path / "report.html")
    for use in (mc.rank, mc.aggregate, partial(mc.aggregate, statistic="mean")):
        with pytest.raises(mc.InputError, match="unfinished.*`checkpoint=`"):
            use(path)
    mc.evaluate(models, *cancer, cv=5, checkpoint=(path := tmp_path / "one.jsonl"))
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-8]))
    for write in (mc.significance_table, lambda run: mc.report(run, tmp_path / "report.html")):
        with pytest.raises(mc.InputError, match="unfinished.*`checkpoint=`"):
            write(path)


def test_imported_scores_keep_the_published_test(folds):
    assert set(mc.significance_table(folds).cells["test"]) == {"corrected-t"}
    with pytest.raises(mc.InputError, match="'clear'.*`confirm=True`"):
        mc.significance_table(folds, test="half-sample-t")


@pytest.fixture(scope="module")
def halved(cancer):
    models = {
        "bayes": GaussianNB(),
        "blunt": GaussianNB(var_smoothing=1),
        "guess": DummyClassifier(),
    }
    return mc.benchmark(models, {"x": cancer}, cv=KFold(10))


def test_a_row_is_the_comparison_of_its_models(halved):
    pairs = mc.compare_scores(halved).pairs[:2]
    table = mc.significance_table(halved)
    assert set(table.cells["test"]) == {"half-sample-t"}
    assert table.cells["adjusted_pvalue"][1:].tolist() == pairs["adjusted_pvalue"].tolist()
    assert (table.cells["mark"][1:] == "worse").tolist() == pairs["significant"].tolist()
    json.dumps(table.to_dict(), allow_nan=False)


def test_the_half_sample_t_can_be_the_test(halved):
    table = mc.significance_table(halved, test="half-sample-t")
    pairs = mc.compare_scores(halved, test="half-sample-t").pairs
    assert table.cells["adjusted_pvalue"][1:].tolist() == pairs["adjusted_pvalue"][:2].tolist()
    assert "Half-sample t-test" in footnote(table) and "onfirm" not in footnote(table)


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_the_order_of_rows_changes_nothing_and_negating_with_the_direction_neither(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"dataset": dataset, "model": model, "fold": fold, "gain": rng.integers(3) + step}
        for dataset in "xy"
        for model, step in zip("abc", (0, 0, 2), strict=True)
        for fold in range(5)
    )
    turned = frame.sample(frac=1, random_state=seed).assign(gain=lambda rows: -rows["gain"])
    one, other = (
        mc.significance_table(rows, higher_is_better=way)
        .cells.set_index(["dataset", "model"])
        .sort_index()[["best", "reference", "mark", "adjusted_pvalue"]]
        for rows, way in ((frame, True), (turned, False))
    )
    pd.testing.assert_frame_equal(one, other)
