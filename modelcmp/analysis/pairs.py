"""The corrected verdict on each pair of models."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from modelcmp.analysis.methods.corrections import HOLM
from modelcmp.analysis.methods.records import Evidence, Pair, TestOptions, has_no_variance
from modelcmp.errors import InputError, Note, check_choice
from modelcmp.stats.result import EstimateResult
from modelcmp.stats.selection import rank_intervals
from modelcmp.stats.ties import Floats, differences, rank_rows
from modelcmp.wording import listed


def pair_table(
    pairs: Sequence[Pair], family: Sequence[Evidence], options: TestOptions, higher_is_better: bool
) -> pd.DataFrame:
    """The table that `Comparison.pairs` documents: the pairs of each evidence, corrected as one."""
    findings = [_findings(pairs, each, options.alpha) for each in family]
    gaps, low, high, pvalues, estimates = np.hstack(findings)
    table = pd.DataFrame([*pairs] * len(family), columns=["first", "second"], dtype=str)
    table = table.assign(difference=gaps, low=low, high=high, pvalue=pvalues)
    table["adjusted_pvalue"] = options.adjustment.adjust(table["pvalue"])
    # A test that centres on something other than the mean can have the opposite sign.
    agrees = np.sign(gaps) * np.sign(estimates) > 0
    table["significant"] = (table["adjusted_pvalue"] < options.alpha) & agrees
    if (margin := options.margin) is not None:
        # Each sign is a side on which the difference must stay inside the margin.
        signs = [1, -1] if options.margin_test == "equivalence" else [-1 if higher_is_better else 1]
        by_side = [
            [margin_pvalue(each, result, sign * margin) for sign in signs]
            for each in family
            for result in each.results
        ]
        # Margins are not transitive, so the corrections that rest on that do not apply.
        correction = HOLM if options.adjustment.needs_all_pairs else options.adjustment
        table["margin_pvalue"] = correction.adjust(np.max(by_side, axis=1))
        is_inside = (np.outer(gaps, signs) < margin).all(axis=1)
        table["within_margin"] = (table["margin_pvalue"] < options.alpha) & is_inside
    extra = {name: np.hstack([each.columns[name] for each in family]) for name in family[0].columns}
    return table.assign(**extra)


def _findings(pairs: Sequence[Pair], evidence: Evidence, alpha: float) -> Floats:
    """Five rows: the pairs' differences, the ends of their intervals, p-values and estimates."""
    means = evidence.means
    gaps = differences([means[first] for first, _ in pairs], [means[second] for _, second in pairs])
    estimates, pvalues = evidence.estimates_and_pvalues
    if evidence.test and not evidence.test.centre:
        # A huge score that both models share swamps their means, but not their paired differences.
        gaps = np.where(gaps == 0, estimates, gaps)
    low, high = evidence.pair_intervals(1 - alpha).T
    return np.array([gaps, low, high, evidence.over_looks(pvalues), estimates])


def margin_pvalue(
    evidence: Evidence, result: EstimateResult | None, limit: float, *, beyond: bool = False
) -> float:
    """The one-sided p-value for a difference on zero's side of `limit`, or else `beyond` it."""
    if result is None or has_no_variance(result):
        return math.nan
    is_above = (limit > 0) == beyond
    return float(
        evidence.over_looks(result.pvalue_against(limit, "greater" if is_above else "less"))
    )


def against(pairs: pd.DataFrame, reference: str) -> pd.DataFrame:
    """The pairs of `reference`, indexed by the other model, as that model minus the reference."""
    turned = pairs[pairs["first"] == reference].rename(
        columns={"first": "second", "second": "first", "low": "high", "high": "low"}
    )
    turned[["difference", "low", "high"]] *= -1
    return pd.concat([pairs[pairs["second"] == reference], turned]).set_index("first", drop=False)


def rank_ranges(
    models: pd.Index, pairs: pd.DataFrame, evidence: Evidence, higher_is_better: bool, alpha: float
) -> pd.DataFrame:
    """`low` and `high` for each model's rank, from the two-sided p-values of all pairs."""
    gaps = pairs["difference"]
    pvalues = evidence.over_looks(list(map(_two_sided_pvalue, evidence.results, gaps)))
    first, second = (models.get_indexer(pairs[side]) for side in ("first", "second"))
    square, lead = np.full((len(models),) * 2, np.nan), np.zeros((len(models),) * 2)
    square[first, second] = square[second, first] = pvalues
    lead[first, second] = pairs["difference"] * (1 if higher_is_better else -1)
    ends = rank_intervals(square, lead - lead.T > 0, alpha=alpha)
    return pd.DataFrame(ends, index=models, columns=["low", "high"])


def _two_sided_pvalue(result: EstimateResult | None, gap: float) -> float:
    if result is None or np.sign(result.estimate) * np.sign(gap) <= 0:
        return math.nan
    if result.alternative == "two-sided":
        return result.pvalue
    return result.pvalue_against(0.0, "two-sided")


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


def best_first(means: pd.Series, pairs: pd.DataFrame, higher_is_better: bool) -> pd.Series:
    """Where a huge shared score makes two means tie, their paired difference decides."""
    sign = 1 if higher_is_better else -1
    leads, wins = np.sign(pairs["difference"].to_numpy()) * sign, np.zeros(len(means))
    np.add.at(wins, means.index.get_indexer(pairs["first"]), leads)
    np.add.at(wins, means.index.get_indexer(pairs["second"]), -leads)
    ranks = rank_rows([sign * means.to_numpy(float)])[0]
    return means.iloc[np.lexsort([-wins, ranks])].astype(float)


def notes_on_pairs(pairs: pd.DataFrame, evidence: Evidence, options: TestOptions) -> Iterator[str]:
    yield from evidence.reasons
    if any(constant := [outcome is None for outcome in evidence.listed_outcomes]):
        yield Note(f"The variance of {_named(pairs, constant)} is zero, so it has no p-value.")
    if any(same := [has_no_variance(outcome) for outcome in evidence.listed_outcomes]):
        margin = "" if options.margin is None else " and no test of the margin"
        yield Note(
            f"The difference {_named(pairs, same)} is zero throughout, so it has no interval"
            f"{margin}. The models may still differ on other data."
        )
    if len(pairs) > 1 and options.adjustment.note:
        yield options.adjustment.note
    if (contrary := (pairs["adjusted_pvalue"] < options.alpha) & ~pairs["significant"]).any():
        yield (
            f"For {_named(pairs, contrary)} the test's estimate and the mean difference have "
            "opposite signs, so it does not count as significant."
        )
    if options.margin is None:
        return
    if (outside := (pairs["margin_pvalue"] < options.alpha) & ~pairs["within_margin"]).any():
        yield (
            f"For {_named(pairs, outside)} the mean difference lies outside the margin, so it "
            "does not count as within the margin, despite its small p-value."
        )


def _named(pairs: pd.DataFrame, chosen: pd.Series | list[bool]) -> str:
    return listed(pairs["first"][chosen] + " − " + pairs["second"][chosen], 4)


def choose_pair(pair: Sequence[str] | None, models: Sequence[str], control: str | None) -> Pair:
    """The given pair, checked; or the only two models, in the order given but a control second."""
    if pair is None and len(models) == 2:
        return (models[1], models[0]) if control == models[0] else (models[0], models[1])
    if pair is None or isinstance(pair, str) or len(set(pair)) != 2 or len(pair) != 2:
        raise InputError(f"Name two different models, as in `pair={tuple(models[:2])!r}`.")
    first, second = map(str, pair)
    for name in (first, second):
        check_choice("pair", name, models)
    return first, second
