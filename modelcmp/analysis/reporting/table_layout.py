"""The cells of a significance table as text, with the summary rows and the footnote."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from modelcmp.analysis.methods.ranks import mean_ranks
from modelcmp.analysis.methods.rules import Rules
from modelcmp.analysis.samples.selection import Selection
from modelcmp.analysis.verdicts.sentences import (
    capitalized,
    decimals_for,
    number,
    without_outliers,
)
from modelcmp.stats.ties import differences
from modelcmp.tables.grid import Cell, Grid, Mark, Row
from modelcmp.wording import counted


def lay_out(
    cells: pd.DataFrame,
    selection: Selection,
    rules: Rules,
    test_notes: Sequence[str],
    digits: int | None,
) -> Grid:
    rows = [row for _, row in cells.groupby("dataset", sort=False)]
    oriented = np.array([selection.sign(row["dataset"].iloc[0]) * row["mean"] for row in rows])
    complete = oriented[~np.isnan(oriented).any(axis=1)]
    tested = bool((cells["test"] != "").any())
    outcomes = np.array(
        [
            _tested_outcomes(row, rules) if tested else _raw_outcomes(row, scores, rules)
            for row, scores in zip(rows, oriented, strict=True)
        ]
    )
    notes = [
        f"{capitalized(_contents(cells, selection))}. {selection.direction_sentence}",
        *test_notes,
        *_method_notes(rules, tested=tested),
        *_gap_notes(len(complete), len(rows)),
        *selection.notes,
    ]
    return Grid(
        header=("dataset", *selection.scores.models),
        body=tuple(_body_row(row, digits, len(selection.directions) > 1) for row in rows),
        footer=(_outcome_row(outcomes), _rank_row(complete)),
        legend=_legend(rules) if tested else {},
        notes=tuple(notes),
    )


def _body_row(row: pd.DataFrame, digits: int | None, name_metric: bool) -> Row:
    decimals = _suitable_decimals(row) if digits is None else digits

    def text(value: float) -> str:
        if math.isnan(value):
            return ""
        if digits is None and (decimals > 6 or abs(value) > 1e9):
            return number(value, decimals)
        return f"{value:.{decimals}f}"

    dataset, metric = row[["dataset", "metric"]].iloc[0]
    return (
        Cell(f"{dataset} ({metric})" if name_metric else dataset),
        *(Cell(text(c.mean), text(c.sd), bool(c.best), c.mark) for c in row.itertuples()),
    )


def _suitable_decimals(row: pd.DataFrame) -> int:
    """The same for all shares, and for all percentages, so that a column lines up."""
    means = without_outliers(row["mean"].dropna(), row["mean"][row["best"]].max())
    largest = max(map(abs, means), default=0)
    decimals = decimals_for(means, 4 if largest > 1 else 3)
    if 0.01 <= largest <= 100:
        decimals = 3 if largest < 10 else 2
    # A marked cell must not look the same as the one that it differs from.
    reference = row["mean"][row["model"] == row["reference"]].max()
    marked = set(row["mean"][row["mark"] != ""]) - {reference}
    while f"{reference:.{decimals}f}" in {f"{mean:.{decimals}f}" for mean in marked}:
        decimals += 1
    return decimals


def _tested_outcomes(row: pd.DataFrame, rules: Rules) -> np.ndarray:
    """1, 0 or -1 for a win, a tie or a loss in each cell; NaN where there was no contest."""
    outcomes = row["mark"].map({"better": 1.0, "": 0.0, "worse": -1.0})
    outcomes = outcomes.where(row["adjusted_pvalue"].notna())
    if rules.control is None:
        is_reference = row["model"] == row["reference"]
        rivals = outcomes[~is_reference & (row["test"] != "")]
        if (rivals == 0).any():
            outcomes[is_reference] = 0.0
        elif len(rivals) and (rivals < 0).all():
            outcomes[is_reference] = 1.0
    return outcomes.to_numpy()


def _raw_outcomes(row: pd.DataFrame, oriented: np.ndarray, rules: Rules) -> np.ndarray:
    if rules.control is None:
        outcomes = np.where(row["best"], float(row["best"].sum() == 1), -1.0)
        return np.where(np.isnan(oriented) | (row["reference"] == ""), np.nan, outcomes)
    is_control = (row["model"] == rules.control).to_numpy()
    return np.where(is_control, np.nan, np.sign(differences(oriented, oriented[is_control])))


def _outcome_row(outcomes: np.ndarray) -> Row:
    counts = np.transpose([(outcomes == value).sum(axis=0) for value in (1, 0, -1)])
    texts = ["/".join(map(str, count)) if count.any() else "" for count in counts]
    return (Cell("win/tie/loss"), *map(Cell, texts))


def _rank_row(complete: np.ndarray) -> Row:
    if not len(complete):
        return (Cell("mean rank"), *[Cell("")] * complete.shape[1])
    ranks = mean_ranks(complete)
    return (Cell("mean rank"), *(Cell(f"{r:.2f}", bold=bool(r == ranks.min())) for r in ranks))


def _contents(cells: pd.DataFrame, selection: Selection) -> str:
    if cells["sd"].isna().all():
        return f"cells show {selection.metric_name}"
    units = "splits" if selection.scores.design.is_paired else "runs"
    return f"cells show {selection.metric_name}, mean ± sd over {units}"


def _legend(rules: Rules) -> dict[Mark, str]:
    if rules.control is None:
        return {"worse": "significantly worse than the row's best"}
    return {
        "better": f"significantly better than {rules.control}",
        "worse": f"significantly worse than {rules.control}",
    }


def _method_notes(rules: Rules, *, tested: bool) -> Iterator[str]:
    against = f"against {rules.control or 'the best of each row'}"
    if not tested:
        sole = "" if rules.control else "; a win is the sole best"
        yield f"Win/tie/loss compares the scores {against}, without a test{sole}."
        return
    family = "all pairs" if rules.control is None else "the comparisons"
    correction = capitalized(rules.adjustment.title)
    yield f"{correction} over {family} in a row, α = {rules.alpha:g}."
    win = "" if rules.control else "; a win is a significant lead over every other model"
    yield f"Win/tie/loss is {against}: a tie is no significant difference{win}."


def _gap_notes(n_complete: int, n_datasets: int) -> Iterator[str]:
    if n_complete < n_datasets:
        yield (
            "A dash is a missing result, or one with a failed fold; mean ranks cover the "
            f"{counted(n_complete, 'dataset')} with none."
        )
