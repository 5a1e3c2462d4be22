"""The plots of a `Comparison`, a function for each kind."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from modelcmp.analysis.data.selection import TIME_COLUMNS
from modelcmp.analysis.output import comparison_text, phrases
from modelcmp.errors import InputError
from modelcmp.plots.canvas import Axes, Canvas
from modelcmp.plots.charts import draw_profile, draw_tradeoff
from modelcmp.plots.intervals import draw_intervals
from modelcmp.wording import counted, direction_text

if TYPE_CHECKING:
    from modelcmp.analysis.comparison import Comparison


def usual_kind(result: Comparison) -> str:
    if result.subgroups is not None:
        return "subgroups"
    return "leaderboard" if len(result.means) == 1 or result._is_crowded else "differences"


def differences(result: Comparison, canvas: Canvas) -> Axes:
    if result.pairs.empty:
        raise InputError('One model has no differences. Use `kind="leaderboard"`.')
    pairs = result.pairs.set_index(result.pairs["first"] + " − " + result.pairs["second"])
    canvas = canvas.captioned(comparison_text.caption(result))
    return _forest(result, pairs, canvas, "first − second")


def subgroups(result: Comparison, canvas: Canvas) -> Axes:
    if result.subgroups is None:
        raise InputError("There are no subgroups to draw. Compare with `by=`.")
    parts = result.subgroups.assign(subgroup=result.subgroups["subgroup"].map(phrases.unlike_all))
    whole = result.pairs.assign(subgroup=phrases.ALL_ROWS, n=parts["n"].sum() // len(result.pairs))
    table = pd.concat([parts, whole], ignore_index=True)
    names = pd.Series([f"{row.subgroup} (n = {row.n:,})" for row in table.itertuples()])
    pair = table["first"] + " − " + table["second"]
    order = pair[0]
    if len(result.pairs) > 1:
        names, order = pair + ": " + names, "first − second"
    table = table.set_index(names).iloc[np.argsort(pd.factorize(pair)[0], kind="stable")]
    caption = f"{comparison_text.caption(result)} {comparison_text.variation(result)}"
    return _forest(result, table, canvas.captioned(caption), order)


def _forest(result: Comparison, pairs: pd.DataFrame, canvas: Canvas, order: str) -> Axes:
    kinds = pairs["significant"].map({True: "significant", False: "not significant"})
    rows = pairs.assign(
        estimate=pairs["difference"], kind=kinds.mask(pairs["pvalue"].isna(), "not tested")
    )
    xlabel = f"Difference in {result.metric}, {order}"
    return draw_intervals(rows, canvas, xlabel=xlabel, reference=0.0, margin=result.margin)


def leaderboard(result: Comparison, canvas: Canvas) -> Axes:
    rows = _scores(result)
    if (ranks := result.rank_intervals) is not None:
        rows["kind"] = np.where(rows.index.isin(result.best_set), "may be the best", "not the best")
        rows["note"] = [f"rank {span}" for span in comparison_text.rank_spans(ranks)]
    caption = [comparison_text.caption(result)]
    if result.winner is None and len(result.means) > 1 and len(result.best_set or ()) == 1:
        # The marks alone would suggest a winner.
        caption += [comparison_text.verdict(result), *comparison_text.rank_remark(result)]
    return draw_intervals(rows, canvas.captioned(" ".join(caption)), xlabel=result.metric)


def tradeoff(result: Comparison, canvas: Canvas) -> Axes:
    datasets = result._data.datasets or [result.dataset]
    frame = result.scores.to_frame(predict_time=True)
    for name in TIME_COLUMNS:  # A file may hold the times as one more metric.
        frame[name] = frame[name].fillna(frame["value"].where(frame["metric"] == name))
    frame = frame[frame["dataset"].isin(datasets) & frame["model"].isin(result.means.index)]
    columns = [name for name in TIME_COLUMNS if frame[name].notna().any()]
    if not columns:
        raise InputError("These scores hold no times. Evaluate the models, which records them.")
    cells = frame.groupby(["dataset", "model"])[columns].mean().sum(axis=1, skipna=False)
    # A model that lacks a slow dataset must not look fast.
    seconds = cells.unstack().dropna(axis=1, how="all").dropna()
    if seconds.empty:
        raise InputError("No dataset has a time for every model. Choose fewer models.")
    caption = comparison_text.caption(result)
    if len(seconds) < len(datasets):
        caption += f" Times are on the {counted(len(seconds), 'dataset')} where none is missing."
    return draw_tradeoff(
        _scores(result).assign(time=seconds.mean()),
        canvas.captioned(caption),
        xlabel=f"Mean seconds to {' and '.join(name.removesuffix('_time') for name in columns)}",
        ylabel=result.metric,
        higher_is_better=result.higher_is_better,
    )


def profile(result: Comparison, canvas: Canvas) -> Axes:
    profile = result._data.profile(result.higher_is_better)
    direction = direction_text(profile.higher_is_better).capitalize()
    return draw_profile(
        {name: profile.scores[name] for name in result.means.index},
        canvas.captioned(f"{phrases.capitalized(result.description)}. {direction}."),
        xlabel=f"Threshold of {profile.metric}",
        ylabel=f"Share of {profile.units} that score better",
        higher_is_better=profile.higher_is_better,
    )


def _scores(result: Comparison) -> pd.DataFrame:
    table = result.means.to_frame("estimate").assign(low=np.nan, high=np.nan)
    return table if result.intervals is None else table.assign(**result.intervals)
