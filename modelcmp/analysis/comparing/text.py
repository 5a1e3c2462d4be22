"""A `Comparison` in words: the verdict, then how it was reached, then the numbers."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from modelcmp.analysis.methods.corrections import CORRECTIONS
from modelcmp.analysis.verdicts.pairs import has_no_noise
from modelcmp.analysis.verdicts.sentences import (
    MOST_PRINTED_ROWS,
    against_control,
    among_all,
    capitalized,
    decimals_for,
    number,
    short_table,
    without_outliers,
)
from modelcmp.stats.ties import differences
from modelcmp.wording import p_equals, pvalue_text

if TYPE_CHECKING:
    from modelcmp.analysis.comparing.comparison import Comparison


def full_text(result: "Comparison") -> str:
    lines = [
        verdict(result),
        f"{method(result)} {result.direction}",
        *remarks(result),
    ]
    tables = [_models_table(result)]
    if len(result.means) > 2:
        tables.append(_pairs_table(result))
    return "\n\n".join(["\n".join(lines), *tables])


def verdict(result: "Comparison") -> str:
    if len(result.means) == 2:
        return _verdict_on_two(result)
    if result.winner is not None:
        return f"{result.winner} is better than every other model in {result.metric}."
    if result.control is not None:
        sought = _sought(result)
        return against_control(result.control, result.beaten, result.metric, result.pairs, sought)
    tied = differences(result.means, result.means.iloc[0]) == 0
    if tied.all():
        return f"No winner: every model scored the same {result.metric} here."
    order = list(result.means.index)
    standing = f"{'a share of ' * int(tied[1])}the best {result.metric}"
    if result.pairs["pvalue"].isna().all():
        return f"No verdict: {order[0]} has {standing}, but there is no p-value."
    if result.alternative != "two-sided":
        return among_all(order, result.beaten, standing, "these one-sided tests do not show it")
    return among_all(order, result.beaten, standing)


def method(result: "Comparison") -> str:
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
    where = f"on dataset {result.dataset}, " if len(result.scores.datasets) > 1 else ""
    return f"{capitalized(where + result.description)}; {test}."


def remarks(result: "Comparison") -> Iterator[str]:
    if (omnibus := result.omnibus) is not None:
        yield (
            f"Cochran's Q over all models: {omnibus.statistic:.3g} on {omnibus.df:g} df, "
            f"{p_equals(omnibus.pvalue)}."
        )
    if result.margin is not None:
        yield _margin_sentence(result)
    yield from result.notes


def caption(result: "Comparison") -> str:
    intervals = f"{_level(result)} intervals{', each on its own' * (len(result.pairs) > 1)}"
    return f"{method(result)} {intervals}. {result.direction}"


def _sought(result: "Comparison") -> str:
    """What the test can show the first model of a pair to be."""
    if result.alternative == "two-sided":
        return "different"
    return "better" if (result.alternative == "greater") == result.higher_is_better else "worse"


def _verdict_on_two(result: "Comparison") -> str:
    pair = next(result.pairs.itertuples())
    # The sentence speaks of the gap's size, so the interval turns with it.
    turn = 1 if pair.difference >= 0 else -1
    low, high = (pair.low, pair.high) if turn > 0 else (-pair.high, -pair.low)
    decimals = decimals_for([pair.difference, low, high], 2)
    decimals += decimals_for([pair.difference], 2) > decimals
    if 0 < high - low < math.inf:  # the ends must not round to one number
        decimals = min(max(decimals, decimals_for([high - low], 1)), decimals + 4)
    facts = f"{_level(result)} CI {_span(low, high, decimals)}, {p_equals(pair.pvalue)}"
    tested = not math.isnan(pair.pvalue)
    if not tested:
        facts = "there is no p-value"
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


def _margin_sentence(result: "Comparison") -> str:
    pairs, margin = result.pairs, f"{result.margin:g} {result.metric}"
    equivalence = result.margin_test == "equivalence"
    if len(pairs) > 1:
        claim = "Equivalence" if equivalence else "Non-inferiority of the first model"
        shown = int(pairs["within_margin"].sum())
        return f"{claim} to within {margin} is shown for {shown:,} of {len(pairs):,} pairs."
    pair = next(pairs.itertuples())
    shown_by = f"{result.margin_test} test, {p_equals(pair.margin_pvalue)}"
    if math.isnan(pair.margin_pvalue):
        shown_by = "there is no p-value"
    elif has_no_noise(pairs).all():
        shown_by = "they scored the same throughout"
    if equivalence:
        claim = f"{pair.first} and {pair.second} are equivalent to within {margin}"
    else:
        claim = f"{pair.first} is non-inferior: not worse than {pair.second} by {margin} or more"
    return f"{'Shown' if pair.within_margin else 'Not shown'}: {claim} ({shown_by})."


def _models_table(result: "Comparison") -> str:
    means = result.means.head(MOST_PRINTED_ROWS)
    decimals = decimals_for(without_outliers(means, means.iloc[0]), 4)
    header = ["model", result.metric]
    rows = [[name, number(mean, decimals)] for name, mean in means.items()]
    if (intervals := result.intervals) is not None:
        header.append(f"{_level(result)} CI")
        spans = [_span(ends.low, ends.high, decimals) for ends in intervals.itertuples()]
        rows = [[*row, span] for row, span in zip(rows, spans, strict=False)]
    elif (deviations := result.deviations) is not None:
        header.append("sd")
        rows = [[*row, number(deviations[row[0]], decimals)] for row in rows]
    return short_table(header, rows, len(result.means), ".means")


def _pairs_table(result: "Comparison") -> str:
    pairs = result.pairs.head(MOST_PRINTED_ROWS)
    sizes = pairs[["difference", "low", "high"]].abs()
    sizes = sizes.where((sizes > 0) & (sizes < math.inf)).max(axis=1).dropna()
    decimals = decimals_for(without_outliers(sizes, min(sizes, default=0)), 3)
    columns: dict[str, Any] = {
        "first": pairs["first"],
        "second": pairs["second"],
        "difference": [number(gap, decimals) for gap in pairs["difference"]],
        f"{_level(result)} CI": [_span(p.low, p.high, decimals) for p in pairs.itertuples()],
        "p": map(pvalue_text, pairs["pvalue"]),
        "adjusted p": map(pvalue_text, pairs["adjusted_pvalue"]),
        "significant": pairs["significant"].map({True: "yes", False: "no"}),
    }
    if "within_margin" in pairs:
        columns["margin p"] = map(pvalue_text, pairs["margin_pvalue"].mask(has_no_noise(pairs)))
        columns["within margin"] = pairs["within_margin"].map({True: "yes", False: "not shown"})
    rows = list(zip(*columns.values(), strict=True))
    return short_table(list(columns), rows, len(result.pairs), ".pairs")


def _level(result: "Comparison") -> str:
    return f"{100 * (1 - result.alpha):g}%"


def _span(low: float, high: float, decimals: int) -> str:
    if math.isnan(low):
        return "n/a"
    if math.isinf(low) and math.isinf(high):
        return "unbounded"
    if math.isinf(low) or math.isinf(high):
        end, way = (high, "less") if math.isinf(low) else (low, "more")
        return f"{number(end, decimals)} or {way}"
    return f"{number(low, decimals)} to {number(high, decimals)}"
