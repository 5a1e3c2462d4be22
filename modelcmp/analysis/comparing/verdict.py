"""From scores to a `Comparison`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.analysis.comparing.comparison import Comparison
from modelcmp.analysis.comparing.confirming import Confirmation
from modelcmp.analysis.methods.choice import gather_evidence
from modelcmp.analysis.methods.evidence import Evidence
from modelcmp.analysis.methods.over_splits import HALF_SAMPLE_T
from modelcmp.analysis.methods.rules import Rules
from modelcmp.analysis.samples.sample import Sample
from modelcmp.analysis.samples.selection import (
    TIME_COLUMNS,
    ScoresLike,
    Selection,
    as_scores,
    select,
)
from modelcmp.analysis.samples.split_scores import SplitScores, make_sample
from modelcmp.analysis.verdicts.pairs import has_no_noise, judge_pairs
from modelcmp.errors import InputError, warn
from modelcmp.scores.scores import Scores, choose_dataset
from modelcmp.stats.result import Alternative
from modelcmp.stats.ties import rank_rows
from modelcmp.wording import listed


def compare_scores(
    scores: ScoresLike,
    *,
    metric: str | None = None,
    dataset: str | None = None,
    design: Any = None,
    higher_is_better: bool | Mapping[str, bool] | None = None,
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

    Parameters
    ----------
    scores : Scores, path, DataFrame or mapping
        A mapping gives each model's score on each split, as `cross_val_score` returns them, and
        needs `design`.
    metric : str, optional
        The metric to test, or `"fit_time"` or `"predict_time"`. By default the first.
    dataset : str, optional
        The dataset, if there are several.
    design : splitter or str, optional
        What made the scores of a file, frame or mapping: the splitter, or a name such as
        `"kfold"` or `"runs"`.
    higher_is_better : bool or mapping, optional
        Overrides the direction, for all scores or for each metric by name.
    test : str, optional
        A test that fits the design; by default the design's own.
    alpha : float
        The significance level. Printed intervals are at 1 − alpha.
    alternative : {"two-sided", "greater", "less"}
        `"greater"` asks whether first minus second is above zero, whichever way the metric
        points, and `"less"` whether it is below.
    margin : float, optional
        A difference, in the metric's units, that is too small to matter. It adds a second test
        and leaves the first alone.
    margin_test : {"equivalence", "non-inferiority"}
        The latter is of the first model to the second.
    control : str, optional
        A model to test each other one against, in place of all pairs.
    correction : str
        The correction for testing several pairs, as in `stats.adjust_pvalues`.
    n_resamples : int
        On a single test set, the draws of the bootstrap or the permutation test.
    random_state : int
        Their seed.

    Returns
    -------
    Comparison

    References
    ----------
    Nadeau, C. and Bengio, Y. (2003). Inference for the generalization error. Machine Learning
    52(3), 239–281.

    Examples
    --------
    >>> folds = {"a": [0.91, 0.88, 0.93, 0.90, 0.92], "b": [0.89, 0.88, 0.90, 0.86, 0.91]}
    >>> round(compare_scores(folds, design="kfold", higher_is_better=True).pvalue, 3)
    0.132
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
    if isinstance(scores, Mapping) and design is None:
        raise InputError(
            "The right test depends on how the scores were made. Give the splitter as `design=`, "
            'or `design="runs"` for runs on one fixed split. For a score per item, use '
            "compare_items; for one per dataset, rank."
        )
    options: dict[str, Any] = {"metric": metric, "higher_is_better": higher_is_better}
    return with_warnings(judge(as_scores(scores, design=design), rules, dataset=dataset, **options))


def judge(
    scores: Scores,
    rules: Rules,
    *,
    metric: str | None = None,
    dataset: str | None = None,
    higher_is_better: bool | Mapping[str, bool] | None = None,
) -> Comparison:
    """The comparison on one dataset, without its warnings."""
    rules.check_models(scores.models, fewest=1)
    dataset = choose_dataset(scores, dataset)
    selection = select(scores, metric, dataset=dataset, higher_is_better=higher_is_better)
    sample = make_sample(selection, dataset, selection.rows, scores.models)
    if len(sample.models) == 1 and sample.halves and rules.test is None:
        rules = replace(rules, test=HALF_SAMPLE_T.name)
    result = conclude(
        selection, sample, rules, dataset=dataset, higher_is_better=selection.sign(dataset) > 0
    )
    is_resampled = sample.has_redrawn_splits and not sample.design.keeps_time_order
    if is_resampled and sample.metric not in TIME_COLUMNS:
        return _checked(result, sample, rules)
    return result


def conclude(
    selection: Selection, sample: Sample, rules: Rules, *, dataset: str, higher_is_better: bool
) -> Comparison:
    """Test any kind of sample, and judge each pair."""
    evidence = gather_evidence(sample, rules)
    pairs = rules.pairs_of(sample.models)
    table = judge_pairs(pairs, [evidence], rules, higher_is_better=higher_is_better)
    cautions = (*evidence.cautions, *_cautions(table, rules))
    return Comparison(
        dataset=dataset,
        metric=sample.metric,
        higher_is_better=higher_is_better,
        direction=selection.direction_sentence,
        direction_is_assumed=selection.is_guessed,
        means=_best_first(pd.Series(evidence.means, name=sample.metric), table, higher_is_better),
        pairs=table,
        scores=selection.scores,
        notes=(*selection.notes, *cautions, *evidence.notes, *_notes(table, evidence, rules)),
        cautions=cautions,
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


def unsettled_models(result: Comparison) -> set[str]:
    """The models in a significant pair that has yet to be checked."""
    pairs = result.pairs
    unchecked = pairs[pairs["significant"] & pairs["confirmed"].isna()]
    return {*unchecked["first"], *unchecked["second"]}


def _checked(result: Comparison, sample: SplitScores, rules: Rules) -> Comparison:
    """The result with what the half-sample t-test says of its claims."""
    check = Confirmation(sample, rules, result.pairs, result.higher_is_better)
    pairs = result.pairs.assign(confirmed=check.confirmed, confirming_pvalue=check.pvalues)
    if result.method is HALF_SAMPLE_T:
        return replace(result, pairs=pairs)
    cautions = tuple(check.cautions())
    return replace(
        result,
        pairs=pairs,
        notes=(*check.notes(), *cautions, *result.notes),
        cautions=(*check.doubts(), *cautions, *result.cautions),
    )


def _best_first(means: pd.Series, pairs: pd.DataFrame, higher_is_better: bool) -> pd.Series:
    """Where a huge shared score makes two means tie, their paired difference decides."""
    sign = 1 if higher_is_better else -1
    leads, wins = np.sign(pairs["difference"].to_numpy()) * sign, np.zeros(len(means))
    np.add.at(wins, means.index.get_indexer(pairs["first"]), leads)
    np.add.at(wins, means.index.get_indexer(pairs["second"]), -leads)
    ranks = rank_rows([sign * means.to_numpy(float)])[0]
    return means.iloc[np.lexsort([-wins, ranks])].astype(float)


def _cautions(pairs: pd.DataFrame, rules: Rules) -> Iterator[str]:
    if rules.margin is not None and (flat := has_no_noise(pairs)).any():
        yield (
            f"For {_named(pairs, flat)} the difference is zero with no variance, which passes any "
            "margin, however few the rows. The models may still differ on other data."
        )


def _notes(pairs: pd.DataFrame, evidence: Evidence, rules: Rules) -> Iterator[str]:
    if evidence.test is not None and (constant := pairs["pvalue"].isna()).any():
        yield f"The variance of {_named(pairs, constant)} is zero, so there is no p-value for it."
    if len(pairs) > 1 and rules.adjustment.note:
        yield rules.adjustment.note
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
