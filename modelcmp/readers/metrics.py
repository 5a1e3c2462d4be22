"""The metrics of a reading: their names, and what the table says of their direction."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from textwrap import shorten
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from modelcmp import direction
from modelcmp.columns import UNNAMED_METRIC
from modelcmp.readers import axes, names
from modelcmp.readers.numbers import rounding
from modelcmp.readers.roles import Reading
from modelcmp.readers.table import Column
from modelcmp.wording import listed

_MAY_BE_NEGATIVE = re.compile(r"\b(log(?! loss| error)|ln|bias|signed|aic|bic|nll|likelihood)\b")
# A mean error has a sign, and a loss or a cost may be anything.
_VAGUE = re.compile(r"((test|val|valid|train|mean|avg|metrics) )*(loss|error|cost|regret)")
_PLAIN_SCORE = re.compile(r"((mean|test|val|validation|cv) )*scores?")


class Direction(NamedTuple):
    """Whether higher is better, and the text that says so if the metric's name does not."""

    higher_is_better: bool | None
    evidence: str = ""
    is_explicit: bool = False


def metric_names(reading: Reading) -> tuple[np.ndarray, np.ndarray]:
    """The codes and the names of the metrics. `metric=` names scores that have no name."""
    if own := reading.roles["metric"]:
        codes, labels = axes.joined_key(own)
        if len(labels) > 1 or not own[0].in_header or not names.is_plain_value(labels[0]):
            return codes, labels
    return axes.constant_key(reading.options.metric or UNNAMED_METRIC)


def table_direction(reading: Reading, name: str, *, is_sole: bool = True) -> Direction:
    """A metric's direction, by its name or by the text around the scores."""
    way = direction.higher_is_better(name)
    # An arrow beside "Model" points at the rows.
    corners = [key.name for key in reading.row_keys() if not names.loose_role(key.name)]
    texts = [*reading.table.caption, *corners]
    if reading.across("model"):
        shared = set(map(_labelled_metric, reading.header[0].labels))
        texts += shared if len(shared) == 1 else []
    rules: list[Any] = [direction.stated_direction] if way is None or is_sole else []
    for rule in [*rules, direction.caption_direction] if way is None else rules:
        found = {own: text for text in reversed(texts) if (own := rule(text)) is not None}
        if len(found) > 1:
            return Direction(None)
        for own, text in found.items():
            evidence = "" if own is way else shorten(text, 70, placeholder="…")
            return Direction(own, evidence, is_explicit=rule is direction.stated_direction)
    # As in scikit-learn, a plain score is a gain.
    is_score = _PLAIN_SCORE.fullmatch(" ".join(direction.words_of(reading.scores[0].name)))
    return Direction(True if way is None and is_score and not reading.down("metric") else way)


def likely_direction(reading: Reading) -> bool | None:
    """The direction of the default metric, before the scores are read."""
    name, stated = metric_names(reading)[1][0], reading.options.higher_is_better
    stated = stated.get(name) if isinstance(stated, Mapping) else stated
    return table_direction(reading, name).higher_is_better if stated is None else bool(stated)


def directions(reading: Reading, frame: pd.DataFrame) -> dict[str, bool | None]:
    """What the table and its scores say of each metric, the default first."""
    labels = metric_names(reading)[1].tolist()
    if not (reading.across("metric") or "metric" in reading.stated):
        labels.sort(key=lambda label: names.metric_priority(label)[0])
    way, evidence, is_explicit = table_direction(reading, labels[0], is_sole=len(labels) == 1)
    known = {name: direction.higher_is_better(name) for name in labels} | {labels[0]: way}
    if False in known.values() and not is_explicit and (frame["value"] < 0).any():
        for name, values in frame.groupby("metric")["value"]:
            if known[name] is False and values.min() < 0 >= values.max():
                known[name] = _direction_below_zero(name, reading)
                note = f"{name} is never above zero here, as when scikit-learn negates a loss."
                reading.notes.append(note)
    if evidence and known[labels[0]] is way and reading.options.higher_is_better is None:
        reading.notes.append(f"{'Higher' if way else 'Lower'} is better, by {evidence!r}.")
    return known


def _direction_below_zero(name: str, reading: Reading) -> bool | None:
    """scikit-learn's `cross_validate` negates a loss, yet files it under the user's name for it."""
    if name.startswith("test_") and {"fit_time", "score_time"} <= reading.table.named.keys():
        return True
    words = " ".join(direction.words_of(name))
    if _VAGUE.fullmatch(words) or direction.higher_is_better(name) is None:
        return None
    return not _MAY_BE_NEGATIVE.search(words)


def add_dataset_metrics(reading: Reading) -> None:
    """Give each dataset its own metric, if a label or a copied column says that they differ."""
    datasets = reading.roles["dataset"][:1]
    if reading.roles["metric"]:
        codes = axes.row_codes(reading.down("dataset")[:1], len(reading.table.rows))
        own = _copied_metrics(reading, codes)
    elif datasets and datasets[0].has_text and datasets[0].n_labels < 2000:
        codes, own = datasets[0].codes, list(map(_labelled_metric, datasets[0].labels))
    else:
        return
    if len(ways := set(map(direction.higher_is_better, own))) == 1:
        reading.table = replace(reading.table, caption=(*reading.table.caption, own[0]))
    elif False in ways:
        in_header = bool(reading.across("dataset"))
        if reading.roles["metric"]:
            reading.keep_scores([0])
        reading.roles["metric"] = [Column(("",), np.array(own, object)[codes], in_header=in_header)]


def _copied_metrics(reading: Reading, codes: np.ndarray) -> list[str]:
    """For each dataset, the column that a column "result" repeats, if there always is one."""
    main, *others = reading.scores
    others = [column for column in others if direction.higher_is_better(column.name) is not None]
    is_plain = reading.header == reading.roles["metric"] and names.is_plain_value(main.name)
    if not is_plain or not others or reading.options.metric in [c.name for c in others]:
        return []
    is_copy = []
    for column in others:
        slack = min(0.005, max(rounding(column.values), rounding(main.values))) + 1e-12
        differs = ~(np.abs(column.values - main.values) <= slack) & ~np.isnan(main.values)
        is_copy.append(np.bincount(codes, differs) == 0)
    if not np.any(is_copy, axis=0).all():
        return []
    copied = [others[at].name for at in np.argmax(is_copy, axis=0)]
    reading.notes.append(f"Column {main.title} repeats {listed(dict.fromkeys(copied), last='or')}.")
    return copied


@lru_cache(maxsize=4096)
def _labelled_metric(label: str) -> str:
    if (way := direction.stated_direction(label)) is not None:
        return f"{UNNAMED_METRIC} {'↑' if way else '↓'}"
    bracket = re.search(r"\(([^()]+)\)$", label)
    return bracket[1] if bracket and direction.is_metric(bracket[1]) else UNNAMED_METRIC
