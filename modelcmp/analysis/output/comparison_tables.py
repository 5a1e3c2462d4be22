"""A `Comparison` in numbers: tables of its models, its pairs and its subgroups."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from modelcmp.analysis.output import comparison_text, phrases
from modelcmp.analysis.output.phrases import decimals_for, level_text, number, without_outliers
from modelcmp.analysis.pairs import against
from modelcmp.stats.ties import differences
from modelcmp.tables.formats import to_text
from modelcmp.tables.grid import Cell, Column, Grid
from modelcmp.wording import pvalue_text

if TYPE_CHECKING:
    from modelcmp.analysis.comparison import Comparison

_SHORT_LEADERBOARD = 20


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
    summary = [comparison_text.method(result), result.direction, result.scope]
    summary += [reason.statement for reason in result._evidence.reasons]
    if result.margin is not None:
        summary.append(comparison_text.margin_sentence(result))
    notes = [comparison_text.verdict(result), *comparison_text.notes(result)]
    grids = {
        "Scores": Grid.of(
            [*_models(result, is_typeset=True), *_against_reference(result)],
            meanings={"spread": "standard deviation", "bold": "best"},
            summary=tuple(filter(None, summary)),
            notes=tuple(note for note in notes if note not in summary),
        )
    }
    if len(result.pairs) > 1 and not result._is_crowded:
        grids["Pairs"] = _pairs(result)
    if result.subgroups is not None:
        grid = _subgroups(result, result.subgroups)
        names, variation = {*grid.names, *result.means.index}, comparison_text.variation(result)
        grids["Subgroups"] = replace(grid, names=names, summary=(variation,))
    return grids


def rank_spans(ranks: pd.DataFrame) -> list[str]:
    return [f"{low}–{high}" if low < high else str(low) for low, high in ranks.to_numpy()]


def _models(result: Comparison, *, is_typeset: bool = False) -> Iterator[Column]:
    means, level = result.means, level_text(result.alpha)
    decimals = decimals_for(without_outliers(means, means.iloc[0]), 4)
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
    for metric in result.metrics[1:]:
        yield metric, _scores(result.all_means[metric], _decimals(result.all_means[metric]))


def _against_reference(result: Comparison) -> Iterator[Column]:
    """Each model's p-value against the best; against a control, its difference and interval too."""
    if result.pairs["pvalue"].isna().all():
        return
    reference = result.control or result.means.index[0]
    own = against(result.pairs, reference)

    def by_model(cells: Iterable[Cell | str]) -> list[Cell | str]:
        found = dict(zip(own.index, cells, strict=True))
        return [found.get(name, "") for name in result.means.index]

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
    decimals = decimals_for(without_outliers(sizes, min(sizes, default=0)), 3)
    return _scores(pairs["difference"], decimals), _intervals(pairs, decimals)


def _decimals(scores: pd.Series) -> int:
    return decimals_for(without_outliers(scores.dropna(), scores.abs().median()), 4)


def _scores(scores: pd.Series, decimals: int) -> list[Cell]:
    return [Cell(number(score, decimals), is_score=True) for score in scores]


def _intervals(frame: pd.DataFrame, decimals: int) -> list[Cell]:
    ends = frame[["low", "high"]].to_numpy()
    return [Cell(phrases.span(low, high, decimals), is_score=True) for low, high in ends]
