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
    pairs: Sequence[Pair], family: Sequence[Evidence], rules: Rules, *, higher_is_better: bool
) -> pd.DataFrame:
    """The table that `Comparison.pairs` documents: the pairs of each evidence, corrected as one."""
    found = pd.concat([_findings(pairs, each, rules, higher_is_better) for each in family])
    table = found.reset_index(drop=True)
    estimates, gaps = table.pop("estimate"), table["difference"]
    adjusted = rules.adjustment.adjust(table["pvalue"])
    checks = {
        "adjusted_pvalue": adjusted,
        # A test that centres on something other than the mean can point away from it.
        "significant": (adjusted < rules.alpha) & (gaps * estimates > 0),
    }
    if rules.margin is not None:
        # Margins are not transitive, so the corrections that rest on that do not apply.
        correction = HOLM if rules.adjustment.needs_all_pairs else rules.adjustment
        loss = -gaps if higher_is_better else gaps
        inside = (gaps.abs() if rules.margin_test == "equivalence" else loss) < rules.margin
        checks["margin_pvalue"] = correction.adjust(table.pop("margin_pvalue"))
        checks["within_margin"] = (checks["margin_pvalue"] < rules.alpha) & inside
    unchecked = pd.Series(pd.NA, table.index, dtype="boolean")
    extra = {name: np.hstack([each.columns[name] for each in family]) for name in family[0].columns}
    return table.assign(**checks, confirmed=unchecked, confirming_pvalue=math.nan, **extra)


def _findings(
    pairs: Sequence[Pair], evidence: Evidence, rules: Rules, higher_is_better: bool
) -> pd.DataFrame:
    results = evidence.results
    first, second = ([pair[side] for pair in pairs] for side in (0, 1))
    gaps = differences(*([evidence.means[name] for name in side] for side in (first, second)))
    estimates = np.array([result.estimate if result else 0.0 for result in results])
    if evidence.test and not evidence.test.centre:
        # A huge score that both models share swamps their means, but not their paired differences.
        gaps = np.where(gaps == 0, estimates, gaps)
    low, high = evidence.pair_intervals(1 - rules.alpha).T
    columns = {"first": first, "second": second, "difference": gaps, "low": low, "high": high}
    columns["pvalue"] = evidence.over_looks([r.pvalue if r else math.nan for r in results])
    if rules.margin is not None:
        raw = [_margin_pvalue(result, rules, higher_is_better) for result in results]
        columns["margin_pvalue"] = evidence.over_looks(raw)
    return pd.DataFrame(columns | {"estimate": estimates})


def has_no_noise(pairs: pd.DataFrame) -> pd.Series:
    """Which pairs scored the same throughout, so that their interval has no width."""
    level = (pairs["pvalue"] == 1) & (pairs["difference"] == 0)
    return level & ((pairs["low"] == 0) | (pairs["high"] == 0))


def beaten_by(pairs: pd.DataFrame, first_is_ahead: ArrayLike) -> dict[str, set[str]]:
    """For each model, those that it is significantly better than."""
    first, second = pairs["first"].to_numpy(), pairs["second"].to_numpy()
    ahead, behind = np.where(first_is_ahead, first, second), np.where(first_is_ahead, second, first)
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
