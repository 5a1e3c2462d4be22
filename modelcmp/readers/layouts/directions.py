"""Settles the direction of each imported metric."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from modelcmp.direction import higher_is_better, words_of
from modelcmp.errors import InputError
from modelcmp.wording import listed

Directions = dict[str, bool | None]
StatedDirection = bool | Mapping[str, bool]

# Unlike AIC, a likelihood or any metric's logarithm.
_NEVER_NEGATIVE = re.compile(
    r"^(?!.*\b(log(?! loss| error)|ln|bias|signed)\b).*"
    r"\b([nr]?mse|r?msle|mae|medae|s?mape|(squared|absolute)( \w+)? error|log ?loss|brier)\b"
)


def named_directions(frame: pd.DataFrame) -> tuple[Directions, list[str]]:
    """What each metric's name says, and a note for each loss whose sign speaks against it.

    scikit-learn's `cross_validate` negates a loss, yet files it under the user's name for it.
    """
    known: Directions = {}
    notes = []
    for metric, values in frame.groupby("metric", sort=False)["value"]:
        name = str(metric)
        known[name] = higher_is_better(name)
        if known[name] is False and values.max() <= 0 and values.min() < 0:
            known[name] = bool(_NEVER_NEGATIVE.search(" ".join(words_of(name))))
            notes.append(
                f"{name} is never above zero here, as when scikit-learn negates a loss. Check "
                "the direction; `higher_is_better=` sets it."
            )
    return known, notes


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
