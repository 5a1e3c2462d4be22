"""From scores to a `Comparison`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from modelcmp.analysis.comparing.comparison import Comparison
from modelcmp.analysis.methods.choice import gather_evidence
from modelcmp.analysis.methods.evidence import Evidence
from modelcmp.analysis.methods.rules import Rules
from modelcmp.analysis.samples.sample import Sample
from modelcmp.analysis.samples.selection import ScoresLike, Selection, as_scores, select
from modelcmp.analysis.samples.split_scores import make_sample
from modelcmp.analysis.verdicts.pairs import has_no_noise, judge_pairs
from modelcmp.errors import warn
from modelcmp.scores.scores import Scores, choose_dataset
from modelcmp.stats.result import Alternative
from modelcmp.stats.ties import rank_rows
from modelcmp.wording import listed


def compare_scores(
    scores: ScoresLike,
    *,
    metric: str | None = None,
    dataset: str | None = None,
    test: str | None = None,
    alpha: float = 0.05,
    alternative: Alternative = "two-sided",
    margin: float | None = None,
    margin_test: str = "equivalence",
    control: str | None = None,
    correction: str = "holm",
    n_resamples: int = 2000,
    random_state: Any = 0,
) -> Comparison:
    """Compare models on one dataset, with a test that is valid for the scores' design.

    Args:
        scores: `Scores`, a file of them, or a DataFrame.
        metric: The metric to test; by default the first.
        dataset: The dataset, if there are several.
        test: A test that fits the design; by default the design's own.
        alpha: The significance level. Intervals are at 1 − alpha.
        alternative: `"greater"` asks whether first minus second is above zero, whichever way the
            metric points, and `"less"` whether it is below.
        margin: A difference, in the metric's units, that is too small to matter. It adds a second
            test and leaves the first alone.
        margin_test: `"equivalence"`, or `"non-inferiority"` of the first model to the second.
        control: A model to test each other one against, in place of all pairs.
        correction: The correction for testing several pairs, as in `stats.adjust_pvalues`.
        n_resamples: On a single test set, the draws of the bootstrap or the permutation test.
        random_state: Their seed.
    """
    rules = Rules(
        test=test,
        alpha=alpha,
        alternative=alternative,
        margin=margin,
        margin_test=margin_test,
        control=control,
        correction=correction,
        n_resamples=n_resamples,
        random_state=random_state,
    )
    return with_warnings(judge(as_scores(scores), rules, metric=metric, dataset=dataset))


def judge(
    scores: Scores, rules: Rules, *, metric: str | None = None, dataset: str | None = None
) -> Comparison:
    """The comparison on one dataset, without its warnings."""
    rules.check_models(scores.models)
    dataset = choose_dataset(scores, dataset)
    selection = select(scores, metric, dataset=dataset)
    sample = make_sample(selection, dataset, selection.rows, scores.models)
    return conclude(
        selection, sample, rules, dataset=dataset, higher_is_better=selection.sign(dataset) > 0
    )


def conclude(
    selection: Selection, sample: Sample, rules: Rules, *, dataset: str, higher_is_better: bool
) -> Comparison:
    """Test any kind of sample, and judge each pair."""
    evidence = gather_evidence(sample, rules)
    pairs = rules.pairs_of(sample.models)
    table = judge_pairs(pairs, evidence, rules, higher_is_better=higher_is_better)
    evidence = replace(evidence, cautions=(*evidence.cautions, *_cautions(table, rules)))
    means = pd.Series(evidence.means, name=sample.metric, dtype=float)
    oriented = means.to_numpy() if higher_is_better else -means.to_numpy()
    notes = (*selection.notes, *evidence.cautions, *evidence.notes, *_notes(table, evidence, rules))
    return Comparison(
        dataset=dataset,
        metric=sample.metric,
        higher_is_better=higher_is_better,
        direction=selection.direction_sentence,
        direction_is_assumed=selection.is_guessed,
        means=means.iloc[rank_rows([oriented])[0].argsort(kind="stable")],
        pairs=table,
        scores=selection.scores,
        notes=notes,
        alpha=rules.alpha,
        alternative=rules.alternative,
        margin=rules.margin,
        margin_test=None if rules.margin is None else rules.margin_test,
        control=rules.control,
        correction=rules.correction,
        _sample=sample,
        _evidence=evidence,
    )


def with_warnings(result: Comparison) -> Comparison:
    for caution in result.cautions:
        warn(caution)
    return result


def _cautions(pairs: pd.DataFrame, rules: Rules) -> Iterator[str]:
    if rules.margin is not None and (flat := has_no_noise(pairs)).any():
        yield (
            f"For {_named(pairs, flat)} the difference is zero with no variance, which passes any "
            "margin, however few the rows. The models may still differ on other data."
        )


def _notes(pairs: pd.DataFrame, evidence: Evidence, rules: Rules) -> Iterator[str]:
    if evidence.test is not None and (constant := pairs["pvalue"].isna()).any():
        yield f"The variance of {_named(pairs, constant)} is zero, so there is no p-value for it."
    if (contrary := (pairs["adjusted_pvalue"] < rules.alpha) & ~pairs["significant"]).any():
        yield (
            f"For {_named(pairs, contrary)} the test points away from the mean difference, so its "
            "small p-value names no winner."
        )
    if rules.margin is None:
        return
    if (outside := (pairs["margin_pvalue"] < rules.alpha) & ~pairs["within_margin"]).any():
        yield (
            f"For {_named(pairs, outside)} the mean difference lies outside the margin, so the "
            "margin test's small p-value shows nothing."
        )


def _named(pairs: pd.DataFrame, chosen: pd.Series) -> str:
    return listed(pairs["first"][chosen] + " − " + pairs["second"][chosen], 4)
