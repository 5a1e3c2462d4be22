"""A `Ranking` in words and tables: its verdict, how that was reached, and the numbers."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from modelcmp.analysis.methods.corrections import CORRECTIONS
from modelcmp.analysis.methods.ranks import OMNIBUS_TESTS, POSTHOC_TESTS
from modelcmp.analysis.methods.references import Method
from modelcmp.analysis.output import phrases
from modelcmp.analysis.output.base import Cite
from modelcmp.analysis.output.phrases import MOST_PRINTED_ROWS, named
from modelcmp.stats.ranks.omnibus import FriedmanResult
from modelcmp.tables.grid import Cell, Column, Grid
from modelcmp.wording import one_line, p_equals, powers_of_ten, pvalue_text

if TYPE_CHECKING:
    from modelcmp.analysis.ranking import Ranking

_EFFECT_SIZE = Method(
    name="rank-biserial",
    title="matched-pairs rank-biserial correlation",
    references=("Kerby 2014",),
)


def sentences(result: Ranking) -> list[str]:
    return [*map(one_line, (verdict(result), *method(result), *result.notes))]


def verdict(result: Ranking) -> str:
    order, control = list(result.mean_ranks.index), result.control
    if rivals := result._head_to_head_rivals:
        return (
            f"No clear winner: {order[0]} has the best mean rank, but head to head it is "
            f"significantly worse than {named(rivals, 5)}."
        )
    if result.winner is not None:
        rest = order[order[0] == result.winner] if len(order) == 2 else "every other model"
        return f"{result.winner} is better than {rest} over {result.n_datasets:,} datasets."
    if control is not None:
        return phrases.against_control(control, result.beaten, result.metric, result.pairs)
    if (
        result.mean_ranks.iloc[0] == result.mean_ranks.iloc[-1]
        and not result.pairs["significant"].any()
    ):
        return "No winner: every model has the same mean rank here."
    standing = f"the best mean rank ({result.mean_ranks.iloc[0]:.2f})"
    if result.mean_ranks.iloc[0] == result.mean_ranks.iloc[1]:
        standing = f"a share of {standing}"
    close = [name for name in order[1:] if name not in result.beaten[order[0]]]
    return phrases.among_all(order, close, standing)


def method(result: Ranking) -> list[str]:
    n_datasets, n_models = result.means.shape
    ruler = result.critical_difference
    return [
        f"{n_models:,} models ranked by {result.metric} on {n_datasets:,} datasets. "
        f"{result.direction}",
        f"{OMNIBUS_TESTS[result.omnibus.method].title}: {_omnibus_outcome(result)}. "
        f"{result.posthoc_title}, α = {result.alpha:g}"
        f"{'' if ruler is None else f', critical difference {ruler:.3f}'}.",
    ]


def caption(result: Ranking) -> str:
    omnibus = result.omnibus
    text = (
        f"{result.posthoc_title}, α = {result.alpha:g}, N = {result.n_datasets} "
        f"datasets. {OMNIBUS_TESTS[omnibus.method].title}: {p_equals(omnibus.pvalue)}. "
        f"Ranked by {result.metric}. {result.direction}"
    )
    return " ".join([text, *_objection(result)])


def _objection(result: Ranking) -> list[str]:
    """The verdict, if a table or a diagram of the mean ranks alone would suggest a winner."""
    return [verdict(result)] if result._head_to_head_rivals else []


def _omnibus_outcome(result: Ranking) -> str:
    omnibus = result.omnibus
    statistics = f"{OMNIBUS_TESTS[omnibus.method].symbol} = {_statistic(omnibus.statistic)}"
    if isinstance(omnibus, FriedmanResult):
        statistics += f", F = {_statistic(omnibus.f_statistic)}"
        statistics += "" if result.tie_correction else " (not corrected for ties)"
    return f"{statistics}, {p_equals(omnibus.pvalue)}"


def _statistic(value: float) -> str:
    return "∞" if math.isinf(value) else f"{value:.3f}"


def methods(result: Ranking, cite: Cite) -> Iterator[str]:
    n_datasets, n_models = result.means.shape
    repeated = (result.scores.summary()["n"] > 1).any()
    units = "splits" if result.scores.design.is_paired else "runs"
    averaged = f", averaged over the {units} of that dataset" if repeated else ""
    yield (
        f"We ranked {n_models} models on each of {n_datasets} datasets by "
        f"{result.metric}{averaged}, giving ties their mean rank."
    )
    yield from phrases.statements(result.notes)
    omnibus = OMNIBUS_TESTS[result.omnibus.method]
    found = powers_of_ten(_omnibus_outcome(result))
    yield f"We tested for any difference with the {omnibus.title}{cite(omnibus)}: {found}."
    cited = cite(POSTHOC_TESTS[result.posthoc], CORRECTIONS.get(result.correction or ""))
    pairs = "All pairs" if result.control is None else f"The models and {result.control}"
    yield f"{pairs} were compared by the {result.posthoc_title}{cited}, at α = {result.alpha:g}."
    yield f"The effect size is the {_EFFECT_SIZE.title}{cite(_EFFECT_SIZE)}."


def printed(result: Ranking) -> Iterator[str]:
    """The tables for a terminal, cut short where they are long."""
    ranks = Grid.of(_ranks(result, best=math.nan))
    ranks = replace(ranks, body=ranks.body[:MOST_PRINTED_ROWS])
    yield phrases.first_rows(ranks, len(result.mean_ranks), "mean_ranks")
    yield from _not_separated(result)
    if len(result.pairs) > MOST_PRINTED_ROWS:
        yield phrases.pair_count(result.pairs)
    else:
        yield phrases.first_rows(_pairs(result), len(result.pairs), "pairs")


def typeset(result: Ranking) -> dict[str, Grid]:
    """The tables for a paper or a page, each under its heading."""
    summary = (*method(result), *_objection(result))
    notes = (verdict(result), *_not_separated(result), *result.notes)
    ranks = Grid.of(
        _ranks(result, best=result.mean_ranks.iloc[0]),
        meanings={"bold": "best"},
        summary=summary,
        notes=tuple(note for note in notes if note not in summary),
    )
    if len(result.pairs) > MOST_PRINTED_ROWS:
        return {"Mean ranks": ranks}
    return {"Mean ranks": ranks, "Pairs": _pairs(result)}


def _ranks(result: Ranking, best: float) -> Iterator[Column]:
    models = result.mean_ranks.index
    yield "model", models
    yield "mean rank", [Cell(f"{rank:.3f}", bold=rank == best) for rank in result.mean_ranks]
    if result.control is None:
        yield "models beaten", [str(len(result.beaten[name])) for name in models]
    else:
        pvalues = result.pvalues[result.control].drop(result.control).map(pvalue_text)
        yield f"adjusted p against {result.control}", [pvalues.get(name, "") for name in models]


def _not_separated(result: Ranking) -> Iterator[str]:
    if result.groups and len(result.pairs) <= MOST_PRINTED_ROWS:
        joined = [*result.groups, *result.loose_pairs]
        yield one_line(f"Not separated: {'; '.join(named(names, 10) for names in joined)}.")


def _pairs(result: Ranking) -> Grid:
    pairs = result.pairs
    columns = {
        "first": pairs["first"],
        "second": pairs["second"],
        "win/tie/loss": [f"{pair.wins}/{pair.ties}/{pair.losses}" for pair in pairs.itertuples()],
        "rank-biserial r": pairs["effect_size"].map("{:.2f}".format).replace("nan", "n/a"),
        "adjusted p": map(pvalue_text, pairs["adjusted_pvalue"]),
        "significant": pairs["significant"].map({True: "yes", False: "no"}),
    }
    return Grid.of(columns.items(), text_columns=2)
