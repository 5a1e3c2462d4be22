"""Programs are written against these names, so none may ever go."""

import inspect

import pytest

import modelcmp as mc

PUBLIC = {
    mc: "Comparison Design FitError InputError Interval ModelcmpWarning Ranking Scores Table "
    "benchmark bias_variance compare compare_predictions compare_scores evaluate metrics models "
    "plots rank read_scores report shift significance_table splits stats",
    mc.splits: "BalancedMx2 Bootstrap Holdout KFold LeaveOneOut RandomMx2",
    mc.stats: "adjust_pvalues aligned_ranks balanced_t balanced_z bayes_correlated_t bayes_sign "
    "bayes_signed_rank binomial_ci binomial_test cochran_q corrected_t critical_difference delong "
    "error_difference f_5x2cv friedman mcnemar mcnemar_power mcnemar_sample_size nemenyi "
    "one_sample_t paired_t permutation_test quade sign_test skillings_mack t_5x2cv welch_t "
    "wilcoxon",
    mc.metrics: "Metric break_even_point cost_curve cost_sensitive_error coverage one_error",
    mc.models: "MLkNN",
    mc.plots: "cost_curves precision_recall_curves roc_curves",
    mc.shift: "PerformanceEstimator graded_batches mmd mmd_test mmr",
}


@pytest.mark.parametrize("package", PUBLIC, ids=lambda package: package.__name__)
def test_each_public_name_loads_and_is_documented(package):
    assert set(package.__all__) >= set(PUBLIC[package].split())
    assert [name for name in package.__all__ if not getattr(package, name).__doc__] == []


def keywords(function):
    parameters = inspect.signature(function).parameters.values()
    return {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY}


def test_a_keyword_has_one_spelling_and_one_default():
    judging = keywords(mc.compare_scores)
    del judging["metric"], judging["dataset"]
    assert keywords(mc.benchmark) | {"groups": None} == keywords(mc.evaluate)
    assert keywords(mc.compare) == keywords(mc.evaluate) | judging | {
        "keep_predictions": True,
        "sequential": False,
    }
    assert keywords(mc.compare_predictions) == judging | {"scoring": None, "groups": None}
