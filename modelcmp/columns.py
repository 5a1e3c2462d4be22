"""The columns of a table of scores, and whether a user's column holds ids, runs or times."""

import re
import warnings
from functools import lru_cache

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from modelcmp.direction import words_of

# These identify a score. A table without datasets or metrics gets the two names below.
KEY_COLUMNS = ["dataset", "model", "repeat", "fold", "metric"]
SOLE_DATASET = "data"
UNNAMED_METRIC = "score"

_ID_WORDS = {"id", "index", "idx", "row", "uid", "uuid", "qid"}
_ITEM = re.compile(
    r"(.* )?(question|item|example|sample|prompt|query|sentence|segment|doc|instance|case"
    r"|utterance|image|patient)s?( name)?"
)
_TASK = re.compile(r"(sub)?(task|dataset|benchmark|category|subset|topic|domain|language)( .*)?")
_NUMBERED = r"s?(id|idx|index|no|num|number)?"
_RUN = re.compile(rf"(random|training|train)?(seed|run|randomstate){_NUMBERED}")
_SAMPLE = re.compile(
    rf"(sample|epoch|generation|gen|attempt|completion|rollout|draw|try|session|trial|rep|repeat){_NUMBERED}"
)
_TIME_WORDS = {"date", "datetime", "time", "timestamp", "ds", "year", "yr", "month", "week", "day"}


@lru_cache(maxsize=4096)
def is_id(name: object) -> bool:
    """Whether the name says that the column identifies something, as PassengerId does."""
    return not _ID_WORDS.isdisjoint(words_of(str(name))[-1:])


@lru_cache(maxsize=4096)
def is_item(name: object) -> bool:
    """Whether the name is that of an id, or of what a test set consists of, such as "question"."""
    return is_id(name) or bool(_ITEM.fullmatch(" ".join(words_of(str(name)))))


def is_person(name: object, *, is_text: bool) -> bool:
    """Whether the column numbers people. A "subject" in words is a topic."""
    return str(name).lower() in ("subject", "participant") and not is_text


def is_task(name: object) -> bool:
    """Whether the name is that of a fixed part of a benchmark, which is not a random cluster."""
    return bool(_TASK.fullmatch(" ".join(words_of(str(name)))))


def is_run(name: object) -> bool:
    """Whether the name is that of a model's training runs: seed, run_id, random_state."""
    return bool(_RUN.fullmatch("".join(words_of(str(name)))))


@lru_cache(maxsize=4096)
def is_sample(name: object) -> bool:
    """Whether the name is that of one model's repeated answers to an item: sample, epoch."""
    return bool(_SAMPLE.fullmatch("".join(words_of(str(name)))))


def is_time_name(name: object) -> bool:
    """Whether the name is that of a date or a time."""
    words = words_of(str(name))
    return bool(words) and _TIME_WORDS.issuperset(words)


def is_time(column: pd.Series | pd.Index) -> bool:
    """Whether a column holds dates, or is named as a time and does not hold durations."""
    is_named = is_time_name(column.name)
    if column.dtype.kind in "iuf":
        is_stamp = str(column.name).lower() == "timestamp"
        return is_named and (is_stamp or not (column.dropna().to_numpy(float) % 1).any())
    return is_named or bool(_readings(pd.Index(column.dropna()[:100]).unique()))


def holds_dates(column: pd.Series | pd.Index) -> bool:
    """By the values alone: a "month" that comes round again is not a date."""
    return is_time(column.rename(None)) and column.nunique() > 2


def as_times(column: pd.Series | pd.Index) -> pd.Index | None:
    """The values in a form that sorts by time: numbers as they are, and dates in UTC.

    None if a value is missing or is not a date. Dates such as 01/02/2024 are read in the way in
    which they first appear in order; if they are sorted in neither way, the result is None.
    """
    codes, distinct = pd.factorize(column)
    if (codes < 0).any():
        return None
    readings = [distinct] if column.dtype.kind in "iuf" else _readings(distinct)
    if len(readings) > 1 and not readings[0].equals(readings[1]):
        readings = [dates for dates in readings if _direction(dates)]
    return readings[0].take(codes).rename(column.name) if readings else None


def time_order(column: pd.Series | pd.Index) -> int:
    """1 if the times rise, -1 if they fall, and 0 if they are not sorted or do not vary."""
    times = as_times(column)
    return 0 if times is None else _direction(times)


def _direction(times: pd.Index) -> int:
    return int(times.is_monotonic_increasing) - int(times.is_monotonic_decreasing)


def _readings(distinct: pd.Index) -> list[pd.Index]:
    """The values as dates, month first and day first, as far as all of them can be read so."""
    if isinstance(distinct, pd.PeriodIndex):
        return [distinct.to_timestamp()]
    if distinct.dtype.kind == "M":
        return [pd.to_datetime(distinct, utc=True).tz_localize(None)]
    if distinct.dtype.kind == "m":
        return [distinct]
    if distinct.inferred_type == "bytes":
        return []
    texts = distinct.astype(str)
    readings = (
        pd.to_datetime(texts, format=form, errors="coerce", utc=True).tz_localize(None)
        for form in (_formats(str(texts[0])) if len(texts) else ())
    )
    return [dates for dates in readings if not dates.hasnans]


def _formats(text: str) -> list[str]:
    """The formats that pandas finds in a date. A number alone is not a date."""
    if re.fullmatch(r"[-+]?\d*[.,]?\d*", text):
        return []
    if re.match(r"\d{4}-\d\d\b", text):
        return ["ISO8601"]
    if short_year := re.fullmatch(r"\d\d?([-/.])\d\d?\1\d\d", text):
        return [short_year[1].join(parts) for parts in (["%m", "%d", "%y"], ["%d", "%m", "%y"])]
    if re.fullmatch(r"[A-Z][a-z]{2} \d{4}", text):
        return ["%b %Y"]
    ways = [False] if text[:4].isdecimal() else [False, True]
    with warnings.catch_warnings(action="ignore"):
        formats = [guess_datetime_format(text, dayfirst=dayfirst) for dayfirst in ways]
    return [form for form in dict.fromkeys(formats) if form and "%y" in form.lower()]
