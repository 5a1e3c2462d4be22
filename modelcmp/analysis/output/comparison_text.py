"""A `Comparison` as text: its verdict, its methods paragraph and its tables."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from modelcmp.analysis.data.datasets import WinRates
from modelcmp.analysis.methods.corrections import CORRECTIONS, HOLM
from modelcmp.analysis.methods.references import Method
from modelcmp.analysis.output import phrases
from modelcmp.analysis.output.base import Cite
from modelcmp.analysis.output.phrases import decimals_for, level_text, named, number, span
from modelcmp.analysis.pairs import against
from modelcmp.errors import InputError
from modelcmp.stats.ties import differences
from modelcmp.tables.formats import to_text
from modelcmp.tables.grid import Cell, Column, Grid
from modelcmp.wording import counted, direction_text, one_line, p_equals, pvalue_text

if TYPE_CHECKING:
    from modelcmp.analysis.comparison import Comparison

_SHORT_LEADERBOARD = 20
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
    return [one_line(line) for line in lines]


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
        intervals += ", not adjusted for multiple comparisons"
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
    if decimals_for([pair.difference], 2) > decimals:  # it is small beside its interval
        decimals += 1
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
        opening = f"Not shown that {behind} is better (one-sided test)"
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
    if result.best_set is None:
        return f"No verdict: {phrases.leading(result.means, metric)}, but there is no p-value."
    close = [name for name in order[1:] if name not in result.beaten[order[0]]]
    if result.alternative != "two-sided":
        negation = "these one-sided tests do not show it"
        return phrases.without_winner(result.means, close, metric, negation)
    contenders = [name for name in close if name in result.best_set]
    return phrases.without_winner(result.means, contenders or close, metric)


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
    measure = result.metric + (cite(_PASS_AT_K) if result.metric.startswith("pass@") else "")
    if isinstance(result._data, WinRates):
        measure += f" in {result._data.selection.metric_name}"
    yield f"We {verb} {counted(n_models, 'model')} by {measure}, {where}."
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
        used = _HETEROGENEITY if found["df"].notna().any() else _DISJOINT_INTERVALS
        yield f"Whether the difference varies was tested with {used.title}{cite(used)}."


def printed(result: Comparison) -> Iterator[str]:
    """The tables for a terminal, cut short where they are long."""
    models = Grid.of(_models(result))
    if result._is_crowded:
        models = replace(models, body=models.body[:_SHORT_LEADERBOARD])
    yield phrases.first_rows(models, len(result.means), "means")
    if result._is_crowded:
        yield phrases.pair_count(result.pairs)
    elif len(result.pairs) > 1:
        yield to_text(_pairs(result))
    if result.subgroups is not None:
        parts = result.subgroups
        if len(parts) > phrases.MOST_PRINTED_ROWS:  # No significant row is cut.
            parts = parts.sort_values("significant", ascending=False, kind="stable")
            parts = parts.iloc[: max(phrases.MOST_PRINTED_ROWS, parts["significant"].sum())]
        yield phrases.first_rows(_subgroups(result, parts), len(result.subgroups), "subgroups")


def typeset(result: Comparison) -> dict[str, Grid]:
    """The tables for a paper or a page, each under its heading."""
    direction = result.direction
    if len(result.metrics) > 1:
        way = direction_text(result.higher_is_better)
        direction = f"Intervals and tests are for {result.metric}, for which {way}."
    summary = [method(result), direction, result.scope]
    summary += [reason.statement for reason in result._evidence.reasons]
    if result.margin is not None:
        summary.append(margin_sentence(result))
    remarks = [verdict(result), *notes(result)]
    grids = {
        "Scores": Grid.of(
            _models(result, is_typeset=True),
            meanings={"spread": "standard deviation", "bold": "best"},
            summary=tuple(filter(None, summary)),
            notes=tuple(remark for remark in remarks if remark not in summary),
        )
    }
    if len(result.pairs) > 1 and not result._is_crowded:
        grids["Pairs"] = _pairs(result)
    if result.subgroups is not None:
        grid = _subgroups(result, result.subgroups)
        names = {*grid.names, *result.means.index}
        grids["Subgroups"] = replace(grid, names=names, summary=(variation(result),))
    return grids


def rank_spans(ranks: pd.DataFrame) -> list[str]:
    return [f"{low}–{high}" if low < high else str(low) for low, high in ranks.to_numpy()]


def _models(result: Comparison, *, is_typeset: bool = False) -> Iterator[Column]:
    means, level = result.means, level_text(result.alpha)
    decimals = decimals_for(phrases.without_outliers(means, means.iloc[0]), 4)
    spreads = [""] * len(means)
    if (deviations := result.deviations) is not None:
        spreads = [number(deviations[name], decimals) for name in means.index]
    scores = _scores(means, decimals)
    if is_typeset:
        best = (differences(means, means.iloc[0]) == 0) & (len(means) > 1)
        cells = zip(scores, spreads, best.tolist(), strict=True)
        scores = [replace(cell, spread=spread, bold=is_best) for cell, spread, is_best in cells]
    yield "model", means.index
    yield result.metric, scores
    if any(spreads) and not is_typeset:
        yield "sd", spreads
    if result.intervals is not None:
        yield f"{level} CI", _intervals(result.intervals, decimals)
    if result.rank_intervals is not None and len(means) > 2:
        yield f"{level} rank", rank_spans(result.rank_intervals)
    if is_typeset:
        yield from _against_reference(result)
    for metric in result.metrics[1:]:
        yield metric, _scores(result.all_means[metric], _decimals(result.all_means[metric]))


def _against_reference(result: Comparison) -> Iterator[Column]:
    """Each model's p-value against the best; against a control, its difference and interval too."""
    if result.pairs["pvalue"].isna().all():
        return
    reference = result.control or result.means.index[0]
    own = against(result.pairs, reference)

    def by_model(cells: Iterable[Cell | str]) -> pd.Series:
        return pd.Series(list(cells), own.index).reindex(result.means.index, fill_value="")

    header = "adjusted p" if len(result.pairs) > 1 else "p"
    if result.control is None and len(result.pairs) > 1:
        header += f" against {reference}"
    else:
        gaps, intervals = _differences(own)
        yield f"difference from {reference}", by_model(gaps)
        yield f"{level_text(result.alpha)} CI of difference", by_model(intervals)
    yield header, by_model(map(pvalue_text, own["adjusted_pvalue"]))


def _pairs(result: Comparison) -> Grid:
    names = [(side, result.pairs[side]) for side in ("first", "second")]
    return Grid.of([*names, *_tests(result.pairs, result.alpha)], text_columns=2)


def _subgroups(result: Comparison, parts: pd.DataFrame) -> Grid:
    names: list[Column] = [("subgroup", map(str, parts["subgroup"]))]
    if len(result.pairs) == 1:
        first, second = result.pairs.loc[0, ["first", "second"]]
        difference = f"{first} − {second}"
    else:
        names += [(side, parts[side]) for side in ("first", "second")]
        first, second, difference = "first score", "second score", "difference"
    columns: list[Column] = [
        ("n", [f"{n:,}" for n in parts["n"]]),
        (first, _scores(parts["first_score"], _decimals(result.means))),
        (second, _scores(parts["second_score"], _decimals(result.means))),
        *_tests(parts, result.alpha, difference),
    ]
    return Grid.of([*names, *columns], text_columns=len(names))


def _tests(pairs: pd.DataFrame, alpha: float, difference: str = "difference") -> Iterator[Column]:
    yield from zip((difference, f"{level_text(alpha)} CI"), _differences(pairs), strict=True)
    yield "p", map(pvalue_text, pairs["pvalue"])
    yield "adjusted p", map(pvalue_text, pairs["adjusted_pvalue"])
    verdicts = pairs["significant"].map({True: "yes", False: "no"})
    yield "significant", verdicts.mask(pairs["pvalue"].isna(), "not tested")
    if "within_margin" in pairs:
        yield "margin p", map(pvalue_text, pairs["margin_pvalue"])
        yield "within margin", pairs["within_margin"].map({True: "yes", False: "not shown"})


def _differences(pairs: pd.DataFrame) -> tuple[list[Cell], list[Cell]]:
    """Each pair's difference, and its interval."""
    sizes = pairs[["difference", "low", "high"]].abs()
    sizes = sizes.where((sizes > 0) & (sizes < math.inf)).max(axis=1).dropna()
    decimals = decimals_for(phrases.without_outliers(sizes, min(sizes, default=0)), 3)
    return _scores(pairs["difference"], decimals), _intervals(pairs, decimals)


def _decimals(scores: pd.Series) -> int:
    return decimals_for(phrases.without_outliers(scores.dropna(), scores.abs().median()), 4)


def _scores(scores: pd.Series, decimals: int) -> list[Cell]:
    return [Cell(number(score, decimals), is_score=True) for score in scores]


def _intervals(frame: pd.DataFrame, decimals: int) -> list[Cell]:
    ends = frame[["low", "high"]].to_numpy()
    return [Cell(phrases.span(low, high, decimals), is_score=True) for low, high in ends]
