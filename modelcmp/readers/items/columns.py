"""Tells the columns of scores from those that describe the items, by name and by the numbers."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from modelcmp.direction import is_metric, split_metric, words_of
from modelcmp.errors import InputError
from modelcmp.readers.files.cells import Cells
from modelcmp.readers.files.values import holds_scores, read_values
from modelcmp.readers.items.found import spelled_choice
from modelcmp.readers.items.keys import is_sample_name
from modelcmp.readers.layouts import names
from modelcmp.readers.layouts.spellings import as_spelled
from modelcmp.readers.tidy import UNNAMED_METRIC
from modelcmp.wording import listed

_MARKS = dict.fromkeys(("true", "correct", "right", "pass", "passed"), 1.0)
_MARKS |= dict.fromkeys(("false", "incorrect", "wrong", "fail", "failed"), 0.0)
_MARKS |= dict.fromkeys(("", "na", "nan", "none", "null"), np.nan) | {"1": 1.0, "0": 0.0}
_TRUTH = re.compile(r"y|(y )?(true|truth|actual|real|observed|gold|ground truth|target|label)\b.*")
_TRAITS = re.compile(
    r"(hour|day|weekday|week|month|year|horizon|turn|round|fold|level|difficulty|word|char|weight)s?"
)
_SOLVED = ("pass", "passed", "resolved", "solved", "success", "is correct")


def holds_values(table: Cells, column: int) -> bool:
    """Whether a column is meant as numbers, or as marks such as true and false."""
    return holds_scores(table, column) or _marks(table, column) is not None


def values_in(table: Cells, columns: Sequence[int]) -> dict[int, np.ndarray]:
    marked = {c: marks for c in columns if (marks := _marks(table, c)) is not None}
    plain = [column for column in columns if column not in marked]
    return marked | dict(zip(plain, read_values(table, plain) if plain else (), strict=True))


def is_numbered_sample(name: str) -> bool:
    """Whether a column is one of a model's samples, as sample_0 and run 3 are."""
    stem = name.rstrip("0123456789")
    return stem != name and is_sample_name(stem)


def is_metric_name(name: str) -> bool:
    return is_metric(name) or names.is_plain_value(name) or " ".join(words_of(name)) in _SOLVED


def by_metric(table: Cells, columns: Sequence[int]) -> dict[str, dict[str, int]]:
    """The columns by metric and model, if the header names both, as small_acc and large_acc do."""
    found: dict[str, dict[str, int]] = {}
    plain = {}
    for column in columns:
        if part := split_metric(name := table.names[column]):
            found.setdefault(part[1], {})[part[0]] = column
        elif not _may_describe(name):
            plain[name] = column
    models = [model for own in found.values() for model in own]
    if plain.keys() & models:
        return found | {UNNAMED_METRIC: plain}
    # Among many plain names, "focal_loss" is that of a model.
    is_shared = any(len(own) > max(len(plain), 1) for own in found.values())
    return found if is_shared or len(set(models)) < len(models) else {}


def named_after(table: Cells, columns: Sequence[int], metric: str) -> dict[str, int]:
    """By model, the columns whose names start or end with a metric that was asked for."""
    affix = re.compile(rf"(?i)^{re.escape(metric)}[ _/.:-]+|[ _/.:-]+{re.escape(metric)}$")
    header = {column: table.names[column] for column in columns}
    return {affix.sub("", name): column for column, name in header.items() if affix.search(name)}


def is_one_model(table: Cells, columns: Sequence[int]) -> bool:
    """Whether the columns are a model's metrics, and not the models of a wide table."""
    header = [table.names[column] for column in columns]
    others = [name for name in header if not (is_metric_name(name) or _may_describe(name))]
    has_metric = any(is_metric_name(name) and not _only_describes(name) for name in header)
    return has_metric and len(others) < 2


def choose_metric(offered: Sequence[str], wanted: str | None, source: str) -> str:
    """The metric that was asked for, or the likeliest. A sole unnamed one takes any name."""
    if len(offered) == 1 and (wanted is None or names.is_plain_value(offered[0])):
        return offered[0]
    if wanted is not None:
        return spelled_choice("metric", wanted, offered)
    first = min(offered, key=_priority)
    if _priority(first) >= names.UNKNOWN_PRIORITY:
        raise InputError(
            f"{source} has several columns that may hold the scores: {listed(map(repr, offered))}. "
            "Choose one with `metric=`; for a corpus metric of counts, pass `statistic=`."
        )
    return first


def metric_title(chosen: str, wanted: str | None) -> str:
    return as_spelled(wanted, [chosen]) if wanted else chosen


def without_strays(table: Cells, columns: Sequence[int]) -> list[int]:
    """The columns of a wide table that are models, and not counts, settings or summaries."""
    suspects = [column for column in columns if _may_describe(table.names[column])]
    sure = [column for column in columns if column not in suspects]
    if not sure:
        return [c for c in columns if not _only_describes(table.names[c])] or list(columns)
    scores = np.array([_rough(table, column) for column in sure])
    strays = [
        column
        for column in suspects
        if _only_describes(table.names[column]) or _is_unlike(_rough(table, column), scores)
    ]
    _check_one_scale(table, dict(zip(sure, scores, strict=True)))
    return [column for column in columns if column not in strays]


def check_no_truth(table: Cells, columns: Sequence[int], scores: Sequence[int]) -> None:
    """Beside a truth that they resemble, the columns are likelier predictions than scores."""
    for column in filter(lambda c: _is_truth(table.names[c]), columns):
        others = [_rough(table, other) for other in scores if other != column]
        if others and not _is_unlike(_rough(table, column), np.array(others)):
            name = table.names[column]
            raise InputError(
                f"{table.source} has a column {name!r}, which looks like the truth, so the others "
                "may be predictions: compare those with compare_predictions, or 'modelcmp "
                f'predictions\'. If they are scores, pass `drop="{name}"`; if it is a model, list '
                "it in `models=`."
            )


def _priority(name: str) -> int:
    return 1 if " ".join(words_of(name)) in _SOLVED else names.metric_priority(name)


def _marks(table: Cells, column: int) -> np.ndarray | None:
    if not table.numbers(column).n_words:
        return None
    codes, texts = pd.factorize(table.columns[column])
    if all(text.lower() in _MARKS for text in texts):
        return np.array([_MARKS[text.lower()] for text in texts])[codes]
    return None


def _rough(table: Cells, column: int) -> np.ndarray:
    """A column's numbers, with no complaint about cells that are none."""
    marks = _marks(table, column)
    return table.numbers(column).values if marks is None else marks


def _is_truth(name: str) -> bool:
    return bool(_TRUTH.fullmatch(" ".join(words_of(name)))) and not is_metric(name)


def _may_describe(name: str) -> bool:
    return (
        _only_describes(name)
        or _is_truth(name)
        or names.is_description(name)
        or names.is_setting(name)
    )


def _only_describes(name: str) -> bool:
    is_derived = names.is_summary(name) or names.is_contrast(name) or names.is_spread(name)
    is_trait = is_sample_name(name) or bool(_TRAITS.fullmatch(name.lower()))
    return is_derived or is_trait or names.is_description(name, wholly=True)


def _is_unlike(values: np.ndarray, scores: np.ndarray) -> bool:
    """Whether a column is on another scale than the scores, or counts where they measure."""
    values, scores = values[np.isfinite(values)], scores[np.isfinite(scores)]
    if not (values.size and scores.size):
        return False
    if _is_binary(scores):
        return bool(((values < 0) | (values > 1)).any())
    is_count = values.max() > 1 and not (values % 1).any() and (scores % 1).any()
    return bool(is_count or not scores.min() <= np.median(values) <= scores.max())


def _is_binary(values: np.ndarray) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def _check_one_scale(table: Cells, scores: Mapping[int, np.ndarray]) -> None:
    """A column of counts or grades would beat every model, whatever it is called."""
    scores = {c: own[np.isfinite(own)] for c, own in scores.items() if np.isfinite(own).any()}
    if len(scores) < 2:
        return
    usual = sorted(scores, key=lambda column: scores[column].max())[(len(scores) - 1) // 2]
    top, is_binary = scores[usual].max(), _is_binary(scores[usual])
    for column, values in scores.items():
        if is_binary:
            is_apart = values.max() > 1 and len(scores) > 2
        else:
            is_apart = np.median(values) > 10 * top > 0 and not (values % 1).any()
        if is_apart or (top <= 1 < np.median(values) and not (values % 1).any()):
            raise InputError(
                f"{table.source}, column {table.title(column)} runs from {values.min():g} to "
                f"{values.max():g}, while {table.title(usual)} goes no higher than {top:g}. If "
                f'it is no model, pass `drop="{table.names[column]}"`; if it is one, on the same '
                "scale, list the models in `models=`."
            )
