"""A `Ranking` in words: the verdict, then how it was reached, then the numbers."""

import math
from typing import TYPE_CHECKING

from modelcmp.analysis.methods.ranks import OMNIBUS_TESTS
from modelcmp.analysis.verdicts.sentences import (
    MOST_PRINTED_ROWS,
    against_control,
    among_all,
    short_table,
)
from modelcmp.stats.ranks.omnibus import FriedmanResult
from modelcmp.wording import listed, p_equals, pvalue_text

if TYPE_CHECKING:
    from modelcmp.analysis.ranking.ranking import Ranking


def full_text(result: "Ranking") -> str:
    lines = [verdict(result), *method(result), *result.notes]
    return "\n\n".join(["\n".join(lines), _ranks_table(result), _pairs_table(result)])


def verdict(result: "Ranking") -> str:
    order, control = list(result.mean_ranks.index), result.control
    if result.winner is not None:
        rest = order[order[0] == result.winner] if len(order) == 2 else "every other model"
        return f"{result.winner} is better than {rest} over {result.n_datasets:,} datasets."
    if control is not None:
        return against_control(control, result.beaten, result.metric, result.pairs)
    if (
        result.mean_ranks.iloc[0] == result.mean_ranks.iloc[-1]
        and not result.pairs["significant"].any()
    ):
        return "No winner: every model has the same mean rank here."
    shared = result.mean_ranks.iloc[0] == result.mean_ranks.iloc[1]
    standing = f"{'a share of ' * int(shared)}the best mean rank ({result.mean_ranks.iloc[0]:.2f})"
    return among_all(order, result.beaten, standing)


def method(result: "Ranking") -> list[str]:
    n_datasets, n_models = result.means.shape
    ruler = result.critical_difference
    return [
        f"{n_models:,} models ranked by {result.metric} on {n_datasets:,} datasets. "
        f"{result.direction}",
        f"{omnibus_text(result)}. {result.posthoc_title}, α = {result.alpha:g}"
        f"{'' if ruler is None else f', critical difference {ruler:.3f}'}.",
    ]


def caption(result: "Ranking") -> str:
    omnibus = result.omnibus
    return (
        f"{result.posthoc_title}, α = {result.alpha:g}, N = {result.n_datasets} "
        f"datasets. {OMNIBUS_TESTS[omnibus.method].title}: {p_equals(omnibus.pvalue)}. "
        f"Ranked by {result.metric}. {result.direction}"
    )


def omnibus_text(result: "Ranking") -> str:
    omnibus = result.omnibus
    statistics = f"{OMNIBUS_TESTS[omnibus.method].symbol} = {_statistic(omnibus.statistic)}"
    if isinstance(omnibus, FriedmanResult):
        statistics += f", F = {_statistic(omnibus.f_statistic)}"
        statistics += "" if result.tie_correction else " (not corrected for ties)"
    return f"{OMNIBUS_TESTS[omnibus.method].title}: {statistics}, {p_equals(omnibus.pvalue)}"


def _statistic(value: float) -> str:
    return "∞" if math.isinf(value) else f"{value:.3f}"


def _ranks_table(result: "Ranking") -> str:
    shown = result.mean_ranks.head(MOST_PRINTED_ROWS)
    rows = [[name, f"{rank:.3f}", str(len(result.beaten[name]))] for name, rank in shown.items()]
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
