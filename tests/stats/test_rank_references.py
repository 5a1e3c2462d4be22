"""The rank tests against R's answers for published tables, and against the edge cases."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest

from modelcmp import stats
from modelcmp.stats.ranks.posthoc import rank_z_pvalues
from modelcmp.stats.ranks.signed_rank import wilcoxon_pairs
from modelcmp.stats.ties import rank_rows

WITH_SCORES = ["demsar2006_auc", "garcia2008"]
published = pytest.mark.parametrize("name", [*WITH_SCORES, "demsar2006_published_ranks"])


@pytest.fixture
def table_and_answers(name, reference_data):
    answers = json.loads((reference_data / f"expected/{name}.json").read_text())
    table = pd.read_csv(reference_data / answers["table"], index_col=0)
    return table if answers["higher_is_better"] else -table, answers


def by_pair(square, separator=" | "):
    return {separator.join(pair): square.loc[pair] for pair in itertools.combinations(square, 2)}


@published
def test_friedman(table_and_answers):
    table, answers = table_and_answers
    assert rank_rows(table).mean(axis=0) == pytest.approx([answers["mean_ranks"][m] for m in table])
    for key, correct in [("tie_corrected", True), ("uncorrected", False)]:
        result = stats.friedman(table, tie_correction=correct)
        assert result.statistic == pytest.approx(answers["friedman_chi2"][key])
        assert result.f_statistic == pytest.approx(answers["iman_davenport_f"][key])


@pytest.mark.parametrize("name", WITH_SCORES)
@pytest.mark.parametrize("run", [stats.quade, stats.aligned_ranks])
def test_quade_and_aligned_ranks(run, table_and_answers):
    table, answers = table_and_answers
    result, expected = run(table), answers[run.__name__]
    assert (result.statistic, result.pvalue) == pytest.approx(
        (expected["statistic"], expected["p"])
    )


def test_aligned_ranks_by_the_formula_of_garcia_et_al(reference_data):
    table = pd.read_csv(reference_data / "tables/garcia2010_accuracy.csv", index_col=0)
    n, k = table.shape
    whole = (table * 1000).round()
    ranks = (k * whole).sub(whole.sum(axis=1), axis=0).stack().rank().unstack()
    top = (k - 1) * ((ranks.sum() ** 2).sum() - k * n**2 / 4 * (k * n + 1) ** 2)
    bottom = k * n * (k * n + 1) * (2 * k * n + 1) / 6 - (ranks.sum(axis=1) ** 2).sum() / k
    assert stats.aligned_ranks(table).statistic == pytest.approx(top / bottom)


@published
def test_nemenyi_and_critical_differences(table_and_answers):
    table, answers = table_and_answers
    assert by_pair(stats.nemenyi(table).pvalue) == pytest.approx(answers["nemenyi_p"], rel=1e-4)
    for method, alpha in itertools.product(["nemenyi", "bonferroni-dunn"], [0.05, 0.1]):
        ours = stats.critical_difference(*table.shape[::-1], alpha=alpha, method=method)
        assert ours == pytest.approx(answers[f"{method.replace('-', '_')}_cd"][str(alpha)])


@published
def test_corrections(table_and_answers):
    table, answers = table_and_answers
    z, control = stats.nemenyi(table).statistic, answers["control"]
    families = {"all_pairs": pd.Series(by_pair(z)), "against_control": z[control].drop(control)}
    for key, family in families.items():
        for method, expected in answers[f"rank_z_{key}"].items():
            adjusted = stats.adjust_pvalues(rank_z_pvalues(family), method=method)
            assert dict(zip(family.index, adjusted, strict=True)) == pytest.approx(expected), method


def test_benavolis_mean_ranks(reference_data):
    answers = json.loads((reference_data / "expected/benavoli2017.json").read_text())
    means = pd.read_csv(reference_data / answers["table"]).groupby(["dataset", "model"]).mean()
    table = means["accuracy"].unstack()[list(answers["mean_ranks"])]
    assert rank_rows(table).mean(axis=0) == pytest.approx(list(answers["mean_ranks"].values()))


@pytest.mark.parametrize(
    "start",
    ["With Wilcoxon", "Three datasets", "The best model", "Tiny p", "So few", "The same folds"],
)
def test_edge_cases(edge_case, start):
    case, expected = edge_case(start)
    table = pd.DataFrame(case["scores"], columns=case["models"])
    friedman = stats.friedman(table, method="chi2")
    assert friedman.statistic == pytest.approx(expected["friedman_chi2"])
    assert friedman.pvalue == pytest.approx(expected["friedman_chi2_p"], abs=0, rel=1e-9)
    assert stats.critical_difference(*table.shape[::-1]) == pytest.approx(expected["nemenyi_cd"])
    nemenyi = by_pair(stats.nemenyi(table).pvalue, "|")
    assert nemenyi == pytest.approx(expected["nemenyi_p"], abs=0, rel=1e-7)
    if "friedman_exact_p" in expected:
        assert stats.friedman(table).pvalue == pytest.approx(expected["friedman_exact_p"])
    if "wilcoxon_holm_p" in expected:
        raw = wilcoxon_pairs(table, *np.triu_indices(table.shape[1], 1)).pvalue
        assert stats.adjust_pvalues(raw) == pytest.approx(
            list(expected["wilcoxon_holm_p"].values())
        )
