"""Picks the test for models' predictions on one test set."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from modelcmp.analysis.methods.evidence import Evidence
from modelcmp.analysis.methods.one_test_set import (
    Question,
    by_delong,
    by_mcnemar,
    by_permutation,
    by_resampling,
    computes,
)
from modelcmp.analysis.samples.prediction_checks import (
    ENOUGH_FOR_BOOTSTRAP,
    cautions_on_classes,
    cautions_on_size,
    notes_on_agreement,
    notes_on_data,
)
from modelcmp.errors import InputError, about_model, check_count
from modelcmp.metrics.formula import Array
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.scoring import score_outputs
from modelcmp.metrics.target import Target
from modelcmp.rows import Rows
from modelcmp.stats.result import Alternative, check_alternative
from modelcmp.wording import listed

# The jackknife costs groups × rows, and gains nothing on this many.
_MOST_JACKKNIFE_GROUPS = 5000


def examine_test_set(
    metric: Metric,
    target: Target,
    y_true: Array,
    outputs: Mapping[str, Array],
    pairs: Sequence[tuple[str, str]],
    *,
    groups: Array | None,
    test: str | None,
    alternative: Alternative,
    n_resamples: int = 2000,
    random_state: int | None = 0,
    alpha: float = 0.05,
) -> Evidence:
    """Score each model and test each pair. `alpha` only decides if resamples are too few."""
    check_alternative(alternative)
    check_count("n_resamples", n_resamples, minimum=2)
    test = _choose_test(metric, target, groups, test)
    values = {name: _score(name, metric, target, y_true, out) for name, out in outputs.items()}
    question = Question(
        metric=metric,
        target=target,
        y_true=y_true,
        outputs=outputs,
        groups=groups,
        values=values,
        pairs=pairs,
        alternative=alternative,
        alpha=alpha,
        n_resamples=n_resamples,
        random_state=random_state,
    )
    if test == "mcnemar":
        findings = by_mcnemar(question)
    elif test == "delong":
        findings = by_delong(question)
    elif test == "permutation":
        basis = "bootstrap" if groups is None else _tests_for_groups(groups)[0]
        findings = by_permutation(question, by_resampling(question, basis))
    else:
        findings = by_resampling(question, test)
    notes = [*notes_on_data(metric, target, y_true, outputs), *findings.notes]
    if test != "mcnemar":
        notes += notes_on_agreement(outputs, pairs)
    cautions = (*cautions_on_classes(target, y_true), *cautions_on_size(test, len(y_true), groups))
    return replace(findings, notes=tuple(dict.fromkeys(notes)), cautions=cautions)


def _score(name: str, metric: Metric, target: Target, y_true: Array, output: Array) -> float:
    with about_model(name):
        return score_outputs([metric], target, Rows(y_true), {metric.response: output})[0]


def _choose_test(metric: Metric, target: Target, groups: Array | None, test: str | None) -> str:
    fitting = _fitting_tests(metric, target, groups)
    if test is None:
        return fitting[0]
    if test not in fitting:
        rows = "independent rows" if groups is None else "grouped rows"
        raise InputError(
            f'`test="{test}"` does not fit {metric.name} on one test set of {rows}. '
            f"The tests that do: {listed(fitting)}."
        )
    return test


def _fitting_tests(metric: Metric, target: Target, groups: Array | None) -> list[str]:
    """The valid tests, with the default first."""
    if groups is not None:
        return [*_tests_for_groups(groups), "permutation"]
    general = ["bootstrap", "permutation"]
    if computes(metric, "accuracy", "error"):
        return ["mcnemar", *general]
    if computes(metric, "roc_auc", "roc_auc_ovr", "one_minus_auc") and target.kind == "binary":
        return ["delong", *general]
    return general


def _tests_for_groups(groups: Array) -> list[str]:
    n_groups = len(pd.unique(groups))
    if n_groups < 2:
        raise InputError("`groups=` puts every row in one group, and a test needs at least 2.")
    if n_groups < ENOUGH_FOR_BOOTSTRAP:
        return ["jackknife", "bootstrap"]
    return ["bootstrap", "jackknife"] if n_groups <= _MOST_JACKKNIFE_GROUPS else ["bootstrap"]
