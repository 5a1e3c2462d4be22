import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, log_loss
from statsmodels.stats.contingency_tables import cochrans_q
from statsmodels.stats.proportion import proportion_confint

import modelcmp as mc

RNG = np.random.default_rng(0)
TRUTH = RNG.integers(3, size=300)
GUESSES = {
    name: np.where(RNG.random(300) < skill, TRUTH, RNG.integers(3, size=300))
    for name, skill in {"a": 0.9, "b": 0.6, "c": 0.55}.items()
}


def test_delong_on_asah_matches_proc(reference_data):
    expected = json.loads((reference_data / "expected/asah.json").read_text())
    data = pd.read_csv(reference_data / "datasets/asah.csv.gz")
    result = mc.compare_predictions(
        data["outcome"], data[["wfns", "s100b"]], scoring="roc_auc", pos_label="Poor"
    )
    assert result.pvalue == pytest.approx(expected["delong"]["wfns | s100b"]["p"])
    assert result.confidence_interval() == pytest.approx(expected["delong"]["wfns | s100b"]["ci95"])
    assert (
        result.means["wfns"] == pytest.approx(expected["auc"]["wfns"]) and result.winner == "wfns"
    )


@pytest.mark.filterwarnings("ignore::modelcmp.ModelcmpWarning")
@pytest.mark.parametrize("case", ["McNemar: identical", "McNemar: text"])
def test_mcnemar_edge_cases(edge_case, case):
    given, expected = edge_case(case)
    predictions = {"a": given["pred_a"], "b": given["pred_b"]}
    for alternative, key in [("two-sided", "p_exact"), ("greater", "p_a_greater")]:
        result = mc.compare_predictions(given["y_true"], predictions, alternative=alternative)
        assert result.pvalue == pytest.approx(expected[key])


def test_three_models_get_cochran_and_an_interval_each():
    result = mc.compare_predictions(TRUTH, GUESSES)
    hits = np.column_stack([guess == TRUTH for guess in GUESSES.values()])
    assert result.omnibus.pvalue == pytest.approx(cochrans_q(hits).pvalue, abs=0)
    assert result.intervals.loc["b"].tolist() == pytest.approx(
        proportion_confint(hits[:, 1].sum(), 300, method="wilson")
    )
    assert result.winner == "a" and "One test set of 300 rows" in str(result)


def test_another_metric_costs_no_new_input_even_a_users_own(tmp_path):
    own = mc.metrics.Metric("own", lambda y, p: np.mean(abs(y - p) > 1), higher_is_better=False)
    result = mc.compare_predictions(TRUTH, GUESSES, scoring=["accuracy", "f1_macro", own])
    assert mc.compare_scores(result.scores, metric="own").means["c"] == own(TRUTH, GUESSES["c"])
    result.scores.save(path := tmp_path / "s.jsonl")
    f1 = mc.compare_scores(path, metric="f1_macro")
    assert f1.means["a"] == pytest.approx(f1_score(TRUTH, GUESSES["a"], average="macro"))
    with pytest.raises(mc.InputError, match="function"):
        mc.compare_scores(path, metric="own")


@pytest.mark.filterwarnings("ignore::modelcmp.ModelcmpWarning")
def test_probabilities_may_cover_a_class_that_no_row_has():
    outputs = {name: RNG.dirichlet(np.ones(4), size=300) for name in "ab"}
    result = mc.compare_predictions(TRUTH, outputs, scoring="log_loss")
    assert result.means["a"] == pytest.approx(log_loss(TRUTH, outputs["a"], labels=range(4)))


def test_a_margin_says_whether_the_cheaper_model_is_good_enough():
    pair = {"cheap": GUESSES["c"], "costly": GUESSES["b"]}
    for margin, shown in [(0.2, True), (0.01, False)]:
        result = mc.compare_predictions(TRUTH, pair, margin=margin, margin_test="non-inferiority")
        assert result.pairs["within_margin"][0] == shown == ("cheap is non-inferior" in str(result))
