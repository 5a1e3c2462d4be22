"""How sure each model's place is, and what the best one's score is worth."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from modelcmp.analysis.methods.evidence import Evidence
from modelcmp.analysis.samples.split_scores import SplitScores
from modelcmp.errors import InputError, ZeroVarianceError
from modelcmp.interval import Interval
from modelcmp.stats.over_splits.t_tests import corrected_t
from modelcmp.stats.selection import picked_scores, rank_intervals
from modelcmp.stats.student import StudentResult, student_test


@dataclass(frozen=True, kw_only=True)
class ScoreResult(StudentResult):
    """A score, whose interval stays within its metric's range."""

    bounds: tuple[float, float]

    def _interval(self, confidence_level: float) -> Interval:
        return Interval(*np.clip(super()._interval(confidence_level), *self.bounds).tolist())


def rank_ranges(
    models: pd.Index,
    pairs: pd.DataFrame,
    evidence: Evidence,
    *,
    higher_is_better: bool,
    alpha: float,
) -> pd.DataFrame:
    """`low` and `high` for each model's rank, from the two-sided p-values of all pairs."""
    pvalues = evidence.over_looks(
        [
            np.nan
            if result is None or result.estimate * gap <= 0
            else result.pvalue
            if result.alternative == "two-sided"
            else result.pvalue_against(0.0, "two-sided")
            for result, gap in zip(evidence.results, pairs["difference"], strict=True)
        ]
    )
    first, second = (models.get_indexer(pairs[side]) for side in ("first", "second"))
    square, lead = np.full((len(models),) * 2, np.nan), np.zeros((len(models),) * 2)
    square[first, second] = square[second, first] = pvalues
    lead[first, second] = pairs["difference"] * (1 if higher_is_better else -1)
    ends = rank_intervals(square, lead - lead.T > 0, alpha=alpha)
    return pd.DataFrame(ends, index=models, columns=["low", "high"])


def selected_score(sample: object, *, higher_is_better: bool) -> StudentResult:
    if not (isinstance(sample, SplitScores) and sample.has_folds_to_pick_on):
        raise InputError(
            "The selected score picks a model on the other folds of each repetition, so it needs "
            "a design with two folds or more, such as k-fold."
        )
    sign, repeats = 1 if higher_is_better else -1, sample.values.index.get_level_values("repeat")
    picked = sign * picked_scores(sign * sample.values.to_numpy(), repeats)
    try:
        found = corrected_t(picked, 0 * picked, test_train_ratio=sample.test_train_ratio)
    except ZeroVarianceError:
        score = float(picked.mean())
        found = student_test(score, 0.0, df=len(picked) - 1, alternative="two-sided", null=score)
    return ScoreResult(**vars(found), bounds=sample.bounds)
