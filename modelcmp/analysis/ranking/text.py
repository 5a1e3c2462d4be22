"""A `Ranking` in words: the verdict, then how it was reached, then the numbers."""

import math
from typing import TYPE_CHECKING

from modelcmp.analysis.verdicts.sentences import (
    CORRECTION_TITLES,
    MOST_PRINTED_ROWS,
    against_control,
    among_all,
    short_table,
)
from modelcmp.stats.ranks.omnibus import FriedmanResult
from modelcmp.wording import listed, p_equals, pvalue_text

if TYPE_CHECKING:
    from modelcmp.analysis.ranking.ranking import Ranking

OMNIBUS_TITLES = {
    "chi2": "Friedman test",
    "iman-davenport": "Friedman test (Iman–Davenport)",
    "exact": "Friedman test (exact)",
    "quade": "Quade test",
    "aligned-ranks": "Friedman aligned-ranks test",
    "skillings-mack": "Skillings–Mack test",
}


def full_text(result: "Ranking") -> str:
    lines = [verdict(result), *method(result), *result.notes]
    return "\n\n".join(["\n".join(lines), _ranks_table(result), _pairs_table(result)])


def verdict(result: "Ranking") -> str:
    order, control = list(result.mean_ranks.index), result.control
    if result.winner is not None:
        rest = order[order[0] == result.winner] if len(order) == 2 else "every other model"
        return f"{result.winner} is better than {rest} over {result.n_datasets:,} datasets."
    if control is not None:
        return against_control(control, result._beaten, result._selection.metric_name, result.pairs)
    if (
        result.mean_ranks.iloc[0] == result.mean_ranks.iloc[-1]
        and not result.pairs["significant"].any()
    ):
        return "No winner: every model has the same mean rank here."
    shared = result.mean_ranks.iloc[0] == result.mean_ranks.iloc[1]
    standing = f"{'a share of ' * int(shared)}the best mean rank ({result.mean_ranks.iloc[0]:.2f})"
    return among_all(order, result._beaten, standing)


def method(result: "Ranking") -> list[str]:
    selection, (n_datasets, n_models) = result._selection, result._means.shape
    ruler = result.critical_difference
    return [
        f"{n_models:,} models ranked by {selection.metric_name} on {n_datasets:,} datasets. "
        f"{selection.direction_sentence}",
        f"{omnibus_text(result)}. {posthoc_title(result)}, α = {result.alpha:g}"
        f"{'' if ruler is None else f', critical difference {ruler:.3f}'}.",
    ]


def caption(result: "Ranking") -> str:
    omnibus, selection = result.omnibus, result._selection
    return (
        f"{posthoc_title(result)}, α = {result.alpha:g}, N = {result.n_datasets} "
        f"datasets. {OMNIBUS_TITLES[omnibus.method]}: {p_equals(omnibus.pvalue)}. "
        f"Ranked by {selection.metric_name}. {selection.direction_sentence}"
    )


def omnibus_text(result: "Ranking") -> str:
    omnibus = result.omnibus
    statistics = f"{'F' if omnibus.method == 'quade' else 'χ²'} = {_statistic(omnibus.statistic)}"
    if isinstance(omnibus, FriedmanResult):
        statistics += f", F = {_statistic(omnibus.f_statistic)}"
        statistics += "" if result.tie_correction else " (not corrected for ties)"
    return f"{OMNIBUS_TITLES[omnibus.method]}: {statistics}, {p_equals(omnibus.pvalue)}"


def posthoc_title(result: "Ranking") -> str:
    if result.correction is None:
        return "Nemenyi test"
    against = "" if result.control is None else f" against {result.control}"
    if result.critical_difference is not None:
        return f"Bonferroni–Dunn test{against}"
    test = "Wilcoxon signed-rank" if result.posthoc == "wilcoxon" else "Rank-z"
    return f"{test} tests{against} with {CORRECTION_TITLES[result.correction]}"


def _statistic(value: float) -> str:
    return "∞" if math.isinf(value) else f"{value:.3f}"


def _ranks_table(result: "Ranking") -> str:
    shown = result.mean_ranks.head(MOST_PRINTED_ROWS)
    rows = [[name, f"{rank:.3f}", str(len(result._beaten[name]))] for name, rank in shown.items()]
    header = ["model", "mean rank", "models beaten"]
    if result.control is not None:
        header, rows = header[:2], [row[:2] for row in rows]
    table = short_table(header, rows, len(result.mean_ranks), ".mean_ranks")
    if not result.groups or len(result.pairs) > MOST_PRINTED_ROWS:
        return table
    joined = [*result.groups, *result.loose_pairs]
    return f"{table}\n\nNot separated: {'; '.join(listed(names, 10) for names in joined)}."


def _pairs_table(result: "Ranking") -> str:
    pairs = result.pairs
    if len(pairs) > MOST_PRINTED_ROWS:
        return f"{pairs['significant'].sum():,} of {len(pairs):,} pairs differ; all are in .pairs."
    rows = [
        [
            pair.first,
            pair.second,
            f"{pair.wins}/{pair.ties}/{pair.losses}",
            "n/a" if math.isnan(pair.effect_size) else f"{pair.effect_size:.2f}",
            pvalue_text(pair.adjusted_pvalue),
            "yes" if pair.significant else "no",
        ]
        for pair in pairs.itertuples()
    ]
    header = ["first", "second", "win/tie/loss", "effect size", "adjusted p", "significant"]
    return short_table(header, rows, len(pairs), ".pairs")
