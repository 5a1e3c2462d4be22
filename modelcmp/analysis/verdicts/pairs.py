"""The corrected verdict on each pair of models."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from modelcmp.analysis.methods.corrections import HOLM
from modelcmp.analysis.methods.evidence import Evidence
from modelcmp.analysis.methods.rules import Pair, Rules
from modelcmp.stats.result import EstimateResult
from modelcmp.stats.ties import differences


def judge_pairs(
    pairs: Sequence[Pair], evidence: Evidence, rules: Rules, *, higher_is_better: bool
) -> pd.DataFrame:
    """The table that `Comparison.pairs` documents."""
    results = evidence.results
    first, second = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    gaps = differences(*([evidence.means[name] for name in side] for side in (first, second)))
    low, high = evidence.pair_intervals(1 - rules.alpha).T
    pvalues = evidence.over_looks([math.nan if r is None else r.pvalue for r in results])
    adjusted = rules.adjustment.adjust(pvalues)
    # A test that centres on something other than the mean can point away from it.
    agrees = gaps * [0.0 if result is None else result.estimate for result in results] > 0
    columns = {"first": first, "second": second, "difference": gaps, "low": low, "high": high}
    columns |= {"pvalue": pvalues, "adjusted_pvalue": adjusted}
    columns["significant"] = (adjusted < rules.alpha) & agrees
    if rules.margin is not None:
        raw = [_margin_pvalue(result, rules, higher_is_better) for result in results]
        # Margins are not transitive, so the corrections that rest on that do not apply.
        correction = HOLM if rules.adjustment.needs_all_pairs else rules.adjustment
        margin_pvalues = correction.adjust(evidence.over_looks(raw))
        loss = -gaps if higher_is_better else gaps
        inside = (np.abs(gaps) if rules.margin_test == "equivalence" else loss) < rules.margin
        columns["margin_pvalue"] = margin_pvalues
        columns["within_margin"] = (margin_pvalues < rules.alpha) & inside
    return pd.DataFrame(columns | dict(evidence.columns))


def has_no_noise(pairs: pd.DataFrame) -> pd.Series:
    """Which pairs scored the same throughout, so that their interval has no width."""
    level = (pairs["pvalue"] == 1) & (pairs["difference"] == 0)
    return level & ((pairs["low"] == 0) | (pairs["high"] == 0))


def beaten_by(pairs: pd.DataFrame, first_is_ahead: ArrayLike) -> dict[str, set[str]]:
    """For each model, those that it is significantly better than."""
    ahead = np.where(first_is_ahead, pairs["first"], pairs["second"])
    behind = np.where(first_is_ahead, pairs["second"], pairs["first"])
    beaten: dict[str, set[str]] = {name: set() for name in {*ahead, *behind}}
    significant = pairs["significant"].to_numpy()
    for winner, loser in zip(ahead[significant], behind[significant], strict=True):
        beaten[winner].add(loser)
    return beaten


def sole_winner(beaten: dict[str, set[str]]) -> str | None:
    return next((name for name, losers in beaten.items() if len(losers) == len(beaten) - 1), None)


def _margin_pvalue(result: EstimateResult | None, rules: Rules, higher_is_better: bool) -> float:
    if result is None or rules.margin is None:
        return math.nan
    tails = []
    if rules.margin_test == "equivalence" or higher_is_better:
        tails.append(result.pvalue_against(-rules.margin, "greater"))
    if rules.margin_test == "equivalence" or not higher_is_better:
        tails.append(result.pvalue_against(rules.margin, "less"))
    return max(tails)
