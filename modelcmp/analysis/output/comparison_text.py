"""A `Comparison` in words: its verdict, how that was reached, and its methods paragraph."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import pandas as pd

from modelcmp.analysis.methods.corrections import CORRECTIONS, HOLM
from modelcmp.analysis.methods.references import Method
from modelcmp.analysis.output import phrases
from modelcmp.analysis.output.base import Cite
from modelcmp.analysis.output.phrases import decimals_for, level_text, named, number, span
from modelcmp.errors import InputError
from modelcmp.stats.ties import differences
from modelcmp.wording import counted, one_line, p_equals

if TYPE_CHECKING:
    from modelcmp.analysis.comparison import Comparison

_RANK_INTERVALS = Method(
    name="rank-intervals",
    title="rank intervals",
    references=("Mogstad et al. 2024",),
    own_steps="For the rank intervals, modelcmp uses Holm's correction in place of the published "
    "bootstrap.",
)
_PASS_AT_K = Method(name="pass@k", title="pass@k", references=("Chen et al. 2021",))
_TOST = Method(name="tost", title="two one-sided tests", references=("Schuirmann 1987",))
_HETEROGENEITY = Method(
    name="heterogeneity", title="Cochran's test of heterogeneity", references=("Cochran 1954",)
)
_DISJOINT_INTERVALS = Method(name="intervals", title="Bonferroni intervals")


def sentences(result: Comparison) -> list[str]:
    lines = [verdict(result), f"{method(result)} {result.direction}", *notes(result)]
    return [*map(one_line, lines)]


def verdict(result: Comparison) -> str:
    if len(result.means) == 1:
        return _verdict_on_one(result)
    text = _verdict_on_two(result) if len(result.means) == 2 else _verdict_on_many(result)
    if _varying_pairs(result):
        text += " The difference varies between subgroups."
    if result.scope:
        text += f" {result.scope}"
    return text


def method(result: Comparison) -> str:
    """The design, the training size and the test, as a sentence."""
    test = result.test_title
    if result.alternative != "two-sided":
        side = "above" if result.alternative == "greater" else "below"
        order = "first − second"
        if len(result.pairs) == 1:
            order = " − ".join(result.pairs.loc[0, ["first", "second"]])
        test += f", one-sided (is {order} {side} zero?)"
    if len(result.pairs) > 1 and result.test is not None:
        test += f" with {CORRECTIONS[result.correction].title} over {len(result.pairs):,} pairs"
    if result.test is not None and (len(result.pairs) > 1 or result.alpha != 0.05):
        test += f", α = {result.alpha:g}"
    is_one_of_several = result.dataset in result.scores.datasets and result.scores.datasets[1:]
    where = f"on dataset {result.dataset}, " if is_one_of_several else ""
    return f"{phrases.capitalized(where + result.description)}; {test}."


def notes(result: Comparison) -> Iterator[str]:
    if len(result.means) > 2 and result.best_set is not None:
        best = named(result.best_set, last="or")
        yield f"May be the best ({level_text(result.alpha)} confidence): {best}."
        yield from rank_remark(result)
    if result.design.searched and len(result.means) > 1:
        yield from _selected_score(result)
    if (omnibus := result.omnibus) is not None:
        yield (
            f"Cochran's Q over all models: {omnibus.statistic:.3g} on {omnibus.df:g} df, "
            f"{p_equals(omnibus.pvalue)}."
        )
    if result.margin is not None:
        yield margin_sentence(result)
    if result.subgroups is not None:
        yield variation(result)
    yield from result.notes


def caption(result: Comparison) -> str:
    intervals = f"{level_text(result.alpha)} intervals"
    if len(result.pairs) > 1 or result.subgroups is not None:
        intervals += ", each on its own"
    return f"{method(result)} {intervals}. {result.direction}"


def variation(result: Comparison) -> str:
    """Whether the difference itself varies between subgroups."""
    corrected = "The subgroups' p-values are corrected together."
    if (tests := result.heterogeneity) is None:
        return corrected
    is_cochrans = tests["df"].notna().any()
    name = "Cochran's test of heterogeneity" if is_cochrans else "Bonferroni intervals"
    if tests["pvalue"].isna().all():
        return "Too few subgroups can be tested to say whether the difference varies between them."
    varying = _varying_pairs(result)
    if len(tests) == 1:
        test = next(tests.itertuples())
        statistic = f"Q = {test.statistic:.3g} on {test.df:g} df, " if is_cochrans else ""
        name += f": {statistic}{p_equals(test.pvalue)}"
    elif varying:
        name += f", for {named(varying, 4)}"
    finding = "The difference varies" if varying else "The difference does not vary significantly"
    return f"{finding} between subgroups ({name}). {corrected}"


def _varying_pairs(result: Comparison) -> list[str]:
    if (tests := result.heterogeneity) is None:
        return []
    return list((tests["first"] + " − " + tests["second"])[tests["adjusted_pvalue"] < result.alpha])


def rank_remark(result: Comparison) -> Iterator[str]:
    """Why the rank intervals differ from the tests of pairs, if they do."""
    if (ranks := result.rank_intervals) is None:
        return
    told_apart = ranks["low"] - 1 + len(ranks) - ranks["high"]
    sides = result.pairs.loc[result.pairs["significant"], ["first", "second"]]
    if told_apart.sub(pd.Series(sides.to_numpy().ravel()).value_counts(), fill_value=0).any():
        yield (
            "A rank interval uses two-sided tests with Holm's correction over its own model's "
            "pairs alone, so it can disagree with these tests of pairs."
        )


def _sought(result: Comparison) -> str:
    """What the test can show the first model of a pair to be."""
    if result.alternative == "two-sided":
        return "different"
    return "better" if (result.alternative == "greater") == result.higher_is_better else "worse"


def _verdict_on_one(result: Comparison) -> str:
    model, score = result.means.index[0], result.means.iloc[0]
    low, high = result.confidence_interval(1 - result.alpha)
    decimals = max(decimals_for([score], 3), decimals_for([high - low], 1) if high > low else 0)
    interval = f"{level_text(result.alpha)} CI {span(low, high, decimals)}"
    facts = "there is no interval" if math.isnan(low) else interval
    return f"{model} scores {number(score, decimals)} {result.metric} ({facts})."


def _verdict_on_two(result: Comparison) -> str:
    pair = next(result.pairs.itertuples())
    # The sentence speaks of the gap's size, so the interval turns with it.
    turn = 1 if pair.difference >= 0 else -1
    low, high = (pair.low, pair.high) if turn > 0 else (-pair.high, -pair.low)
    decimals = decimals_for([pair.difference, low, high], 2)
    decimals += decimals_for([pair.difference], 2) > decimals
    if 0 < high - low < math.inf:  # the ends must not round to one number
        decimals = min(max(decimals, decimals_for([high - low], 1)), decimals + 4)
    facts = f"{level_text(result.alpha)} CI {span(low, high, decimals)}, {p_equals(pair.pvalue)}"
    tested = not math.isnan(pair.pvalue)
    if not tested:
        facts = "there is no p-value"
    elif math.isnan(low):
        facts = p_equals(pair.pvalue)
    elif centre := result.method and result.method.centre:
        facts = f"{centre} {number(turn * result.estimate, decimals)}, {facts}"
    if pair.difference == 0:
        return (
            f"No winner: {pair.first} and {pair.second} scored the same {result.metric} "
            f"here ({facts})."
        )
    ahead, behind = result.means.index
    gap = f"by {number(abs(pair.difference), decimals)} {result.metric} ({facts})"
    if pair.significant:
        return f"{ahead} is better than {behind} {gap}."
    opening = "No clear winner" if tested else "No verdict"
    if tested and _sought(result) == ("worse" if ahead == pair.first else "better"):
        opening = f"Not shown that {behind} is better, which is all that this test asks"
    return f"{opening}: {ahead} is ahead of {behind} {gap}."


def _verdict_on_many(result: Comparison) -> str:
    metric, order = result.metric, list(result.means.index)
    if result.winner is not None:
        return f"{result.winner} is better than every other model in {metric}."
    if result.control is not None:
        return phrases.against_control(
            result.control, result.beaten, metric, result.pairs, _sought(result)
        )
    if not result.pairs["difference"].any():
        return f"No winner: every model scored the same {metric} here."
    is_shared = differences(*result.means.iloc[:2]) == 0
    standing = f"a share of the best {metric}" if is_shared else f"the best {metric}"
    if result.best_set is None:
        return f"No verdict: {order[0]} has {standing}, but there is no p-value."
    close = [name for name in order[1:] if name not in result.beaten[order[0]]]
    if result.alternative != "two-sided":
        return phrases.among_all(order, close, standing, "these one-sided tests do not show it")
    return phrases.among_all(
        order, [name for name in close if name in result.best_set] or close, standing
    )


def _selected_score(result: Comparison) -> Iterator[str]:
    with suppress(InputError):  # there are no other folds to pick on
        score = result.selected_score()
        decimals = decimals_for([score.estimate], 3)
        interval = span(*score.confidence_interval(1 - result.alpha), decimals)
        yield (
            f"The best of {counted(len(result.means), 'candidate')} tends to look better than it "
            f"is. Corrected for selection, it scores {number(score.estimate, decimals)} "
            f"({level_text(result.alpha)} CI {interval}). Some optimism remains, which nested "
            "cross-validation removes."
        )


def margin_sentence(result: Comparison) -> str:
    pairs, margin = result.pairs, f"{result.margin:g} {result.metric}"
    equivalence = result.margin_test == "equivalence"
    if len(pairs) > 1:
        claim = "Equivalence" if equivalence else "Non-inferiority of the first model"
        shown = int(pairs["within_margin"].sum())
        return f"{claim} to within {margin} is shown for {shown:,} of {len(pairs):,} pairs."
    pair = next(pairs.itertuples())
    test = f"{result.margin_test} test, {p_equals(pair.margin_pvalue)}"
    if math.isnan(pair.margin_pvalue):
        test = "there is no p-value"
    if equivalence:
        both = f"{pair.first} and {pair.second}"
        if pair.within_margin:
            return f"{both} are equivalent to within {margin} ({test})."
        return f"Equivalence is not shown: {both} may differ by {margin} or more ({test})."
    if pair.within_margin:
        return f"{pair.first} is non-inferior to {pair.second} with a margin of {margin} ({test})."
    return (
        f"Non-inferiority is not shown: {pair.first} may be worse than {pair.second} by {margin} "
        f"or more ({test})."
    )


def methods(result: Comparison, cite: Cite) -> Iterator[str]:
    n_models, pairs = len(result.means), result.pairs
    where = result.description if result._spans_datasets else f"using {result.description}"
    verb = "compared" if n_models > 1 else "scored"
    source = cite(_PASS_AT_K) if result.metric.startswith("pass@") else ""
    yield f"We {verb} {counted(n_models, 'model')} by {result.metric}{source}, {where}."
    if result.method is None or (len(pairs) and pairs["pvalue"].isna().all()):
        yield "No significance test was made."
    elif pairs.empty:
        test = result.method.alone or result.test_title
        cited = "" if result.method.alone else cite(result.method)
        yield f"The {level_text(result.alpha)} interval of its score: {test}{cited}."
    else:
        yield from _methods_of_tests(result, cite)
    yield result.scope
    yield from phrases.statements(result.notes)


def _methods_of_tests(result: Comparison, cite: Cite) -> Iterator[str]:
    sides = "two-sided"
    if result.alternative != "two-sided":
        sides = f"one-sided (first model's score {result.alternative} than the second's)"
    test = f"{result.test_title}{cite(result.method)}, {sides} at α = {result.alpha:g}"
    if len(result.pairs) > 1:
        test += phrases.correction_clause(result.correction, result.control, cite)
    yield f"Differences were tested with the {test}."
    yield from phrases.early_stopping(result.design)
    if result.margin is not None:
        tests = "a one-sided test"
        if result.margin_test == "equivalence":
            tests = f"{_TOST.title}{cite(_TOST)}"
        yield (
            f"We tested for {result.margin_test} by {tests}, with a margin of "
            f"{result.margin:g} in {result.metric}."
        )
    if result.rank_intervals is not None and len(result.means) > 2:
        yield f"Each model's rank interval comes from its own pairs{cite(_RANK_INTERVALS, HOLM)}."
    if result.subgroups is not None:
        correction = CORRECTIONS[result.correction]
        correction = HOLM if correction.needs_all_pairs else correction
        yield (
            f"The comparison was repeated within {result.subgroups['subgroup'].nunique():,} "
            f"subgroups, with {correction.title}{cite(correction)} over them all."
        )
    if (found := result.heterogeneity) is not None and found["pvalue"].notna().any():
        method = _HETEROGENEITY if found["df"].notna().any() else _DISJOINT_INTERVALS
        yield f"Whether the difference varies was tested with {method.title}{cite(method)}."
