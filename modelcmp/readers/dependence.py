"""What the columns of a test set say of how its rows depend on each other."""

from collections.abc import Iterator

import pandas as pd

from modelcmp.direction import words_of

_TIME_WORDS = {"date", "datetime", "time", "timestamp", "ds", "year", "month", "week", "day"}
_MOST_CLASSES = 10
_DATE = r"\d{4}[-/.]\d\d?(?:[-/.]\d\d?\b|$)|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?\b"


def is_time(column: pd.Series) -> bool:
    """Whether a column holds dates, or is named as a time and holds text or whole numbers."""
    is_named = bool(words := words_of(str(column.name))) and _TIME_WORDS.issuperset(words)
    if column.dtype.kind in "iuf":
        return is_named and not (column.dropna() % 1).any()
    first = column.dropna().head(100).astype(str)
    return is_named or (len(first) > 0 and bool(first.str.match(_DATE).all()))


def runs_one_way(times: pd.Series) -> bool:
    """Whether the times are sorted. Where 01/02 may be read two ways, either order will do."""
    return any(
        read.notna().all()
        and read.nunique() > 1
        and (read.is_monotonic_increasing or read.is_monotonic_decreasing)
        for read in _readings(times)
    )


def _readings(times: pd.Series) -> Iterator[pd.Series]:
    if times.dtype.kind in "iuf":
        yield times
        return
    distinct = pd.Series(times.unique())
    # Sorted rows hold each time in one run.
    if (times != times.shift()).sum() > len(distinct):
        return
    is_year_first = distinct.astype(str).str.match(r"\d{4}").all()
    for dayfirst in (False,) if is_year_first else (True, False):
        yield pd.to_datetime(distinct, format="mixed", dayfirst=dayfirst, errors="coerce", utc=True)


def recurring_id(ids: pd.DataFrame, truth: pd.Series) -> str | None:
    """The coarsest id that several rows share, unless it only numbers the classes."""
    counts = {
        str(name): count
        for name, column in ids.items()
        if 1 < (count := column.nunique()) < column.count() and not _is_of_classes(column, truth)
    }
    return min(counts, key=counts.__getitem__, default=None)


def _is_of_classes(ids: pd.Series, truth: pd.Series) -> bool:
    if ids.nunique() > truth.nunique():
        return False
    if {"class", "label", "target", "pred", "predicted"} & {*words_of(str(ids.name))}:
        return True
    # An example's id goes with its truth too, where the truth is an amount.
    return truth.nunique() <= _MOST_CLASSES and bool(ids.groupby(truth).nunique().max() == 1)
