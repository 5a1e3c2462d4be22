"""Settles the direction of each imported metric."""

import re
from collections.abc import Mapping
from dataclasses import replace
from textwrap import shorten

import numpy as np
import pandas as pd

from modelcmp.direction import (
    caption_direction,
    higher_is_better,
    split_metric,
    stated_direction,
    words_of,
)
from modelcmp.errors import InputError
from modelcmp.readers.layouts.layout import Layout
from modelcmp.readers.layouts.names import is_description
from modelcmp.readers.tidy import UNNAMED_METRIC
from modelcmp.wording import direction_text, listed

Directions = dict[str, bool | None]
StatedDirection = bool | Mapping[str, bool]

_MAY_BE_NEGATIVE = re.compile(r"\b(log(?! loss| error)|ln|bias|signed|aic|bic|nll|likelihood)\b")
# A mean error has a sign, and a loss or a cost may be anything.
_VAGUE = re.compile(r"((test|val|valid|train|mean|avg|metrics) )*(loss|error|cost|regret)")


def found_directions(layout: Layout, frame: pd.DataFrame) -> tuple[Directions, list[str]]:
    """What the table says of each metric, and a note where that is more than its name."""
    known: Directions = {}
    notes = []
    by_metric = frame.groupby("metric", sort=False)["value"].agg(["min", "max"])
    for name, lowest, highest in by_metric.itertuples():
        known[name] = layout.directions.get(name, higher_is_better(name))
        if name not in layout.directions and known[name] is False and lowest < 0 >= highest:
            known[name] = _direction_below_zero(name, layout)
            notes.append(
                f"{name} is never above zero here, as when scikit-learn negates a loss. Check "
                "the direction; `higher_is_better=` sets it."
            )
    first = next(iter(known))
    if (known[first] is None or len(known) == 1) and not notes and (found := _evidence(layout)):
        way, place, is_stated = found
        is_negated = way is False and by_metric["max"].iloc[0] <= 0
        if is_stated or (known[first] is None and not is_negated):
            notes += [f"{direction_text(way).capitalize()}, by {place}."] * (known[first] != way)
            known[first] = way
    return known, notes


def likely_direction(layout: Layout, stated: StatedDirection | None) -> bool | None:
    """The direction of a table with one unnamed metric, before its scores are assembled."""
    said = stated.get(UNNAMED_METRIC) if isinstance(stated, Mapping) else stated
    return (_evidence(layout) or [None])[0] if said is None else _flag(said)


def with_labelled_metrics(layout: Layout) -> Layout:
    """Give each dataset the metric in its label, as in "ESOL (RMSE)", if only some are losses."""
    labels = _dataset_labels(layout)
    metrics = {label: _labelled_metric(label) for label in labels}
    ways = set(map(higher_is_better, metrics.values()))
    if False not in ways or len(ways) == 1:
        return layout
    if "dataset" in layout.across():
        scores = {c: {**k, "metric": metrics[k["dataset"]]} for c, k in layout.scores.items()}
        return replace(layout, scores=scores)
    column = layout.table.texts(layout.roles["dataset"][0])
    table = layout.table.adding("", np.array([metrics[label] for label in column], dtype=object))
    scores = {
        c: {k: v for k, v in keys.items() if k != "metric"} for c, keys in layout.scores.items()
    }
    return replace(
        layout,
        table=table,
        scores=scores,
        roles=layout.roles | {"metric": [len(layout.table.names)]},
    )


def _dataset_labels(layout: Layout) -> list[str]:
    """The names of the datasets, if nothing else names a metric."""
    keys = list(layout.scores.values())
    if layout.roles.get("metric") or any(
        k.get("metric", UNNAMED_METRIC) != UNNAMED_METRIC for k in keys
    ):
        return []
    if "dataset" in layout.across():
        return [key["dataset"] for key in keys]
    columns = [
        c for c in layout.roles.get("dataset", [])[:1] if layout.table.columns[c].dtype == object
    ]
    return [label for column in columns for label in pd.unique(layout.table.columns[column])]


def _labelled_metric(label: str) -> str:
    if (way := stated_direction(label)) is not None:
        return f"{UNNAMED_METRIC} {'↑' if way else '↓'}"
    bracket = re.search(r"\(([^()]+)\)$", label)
    return bracket[1] if bracket and higher_is_better(bracket[1]) is not None else UNNAMED_METRIC


def _evidence(layout: Layout) -> tuple[bool, str, bool] | None:
    """A direction that the table's text agrees on, where it stands, and whether in plain words."""
    table = layout.table
    corners = [table.names[c] for role in ("dataset", "model") for c in layout.roles.get(role, [])]
    texts = [*table.caption, *corners]
    stated = {stated_direction(text): "the table's own words" for text in texts}
    named = {
        caption_direction(text): repr(shorten(text, 70, placeholder="…"))
        for text in reversed(texts)
    }
    header = [table.names[column] for column in layout.scores]
    header = [name for name in header if not is_description(name, wholly=True)]
    if layout.across() in (["model"], ["dataset"]) and len(header) > 1:
        ways = {higher_is_better((split_metric(name) or ("", ""))[1]) for name in header}
        named |= {ways.pop(): "the names of the columns"} if len(ways) == 1 else {}
    for found, labels in ((stated, header), (named, _dataset_labels(layout))):
        ways = {higher_is_better(_labelled_metric(label)) for label in labels}
        found |= {ways.pop(): "the labels"} if len(ways) == 1 else {}
        found.pop(None, None)
        if found:
            way, place = found.popitem()
            return None if found else (bool(way), place, found is stated)
    return None


def _direction_below_zero(name: str, layout: Layout) -> bool | None:
    """scikit-learn's `cross_validate` negates a loss, yet files it under the user's name for it."""
    if name.startswith("test_") and {"fit_time", "score_time"} <= {*layout.table.names}:
        return True
    words = " ".join(words_of(name))
    return None if _VAGUE.fullmatch(words) else not _MAY_BE_NEGATIVE.search(words)


def settle_directions(
    known: Directions, stated: StatedDirection | None
) -> tuple[Directions, tuple[str, ...]]:
    """What the metrics' names say, overridden by what the caller says, and notes.

    One flag cannot be meant for both accuracy and time. Among several metrics it is for those
    whose names do not tell, and it reverses known directions only if they are all alike.
    """
    if stated is None:
        return known, ()
    if isinstance(stated, Mapping):
        for metric in stated:
            if metric not in known:
                raise InputError(
                    f"`higher_is_better=` names the metric {metric!r}, but the scores have "
                    f"{listed(map(repr, known), most=20)}."
                )
        return known | {metric: _flag(flag) for metric, flag in stated.items()}, ()
    flag = _flag(stated)
    opposed = [metric for metric, direction in known.items() if direction is (not flag)]
    if len(opposed) in (0, len(known)):
        return dict.fromkeys(known, flag), ()
    example = f'`higher_is_better={{"{opposed[0]}": {flag}}}`'
    if opposed[0] == next(iter(known)) and None not in known.values():
        raise InputError(
            f"The metrics {listed(known)} point both ways, so one direction cannot hold for all. "
            f"Name the metric, as in {example}, or read only its column with `columns=`."
        )
    note = (
        f"`higher_is_better=` was not applied to {listed(opposed, most=3)}, known to point the "
        f"other way; {example} would."
    )
    return {metric: flag if way is None else way for metric, way in known.items()}, (note,)


def _flag(value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(
            f"`higher_is_better=` takes True, False, or one of them per metric; got {value!r}."
        )
    return bool(value)
