"""The errors, notes and warning that modelcmp gives.

A message names the cause, the place and the remedy. It writes a keyword in backticks, as
`missing="keep"` or `encoding=`, so that the command line can name its flag instead.
"""

import difflib
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from inspect import currentframe
from numbers import Real
from typing import Self

MOST_RESAMPLES = 1_000_000


class InputError(ValueError):
    """The input is invalid or ambiguous; the message gives the remedy."""


class Note(str):
    """A statement about a result, which belongs in a paper, and advice, which does not."""

    statement: str
    advice: str

    def __new__(cls, statement: str, advice: str = "") -> Self:
        note = super().__new__(cls, f"{statement} {advice}".strip())
        note.statement, note.advice = statement, advice
        return note


class NoTestError(InputError):
    """The data allow no valid test. A result can still show the scores, with this reason."""

    def __init__(self, reason: str, remedy: str = "") -> None:
        self.note = Note(reason, remedy)
        super().__init__(str(self.note))


class ZeroVarianceError(InputError):
    """A difference is constant and not zero, so a test has no noise to measure it against."""


class UndefinedMetricError(InputError):
    """A metric has no value on these rows, such as ROC AUC on a single class."""


class FitError(InputError):
    """A model failed to fit or to predict."""


class ModelcmpWarning(UserWarning):
    """A method that was asked for by name is unreliable here, or a font or the like is missing."""


def warn(message: str) -> None:
    """Issue a `ModelcmpWarning` that points at the caller's own line."""
    frame, level = currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("modelcmp."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ModelcmpWarning, stacklevel=level)


@contextmanager
def about_model(name: object) -> Iterator[None]:
    """Say which model an `InputError` is about, and keep the error's type."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"Model {name!r}: {error}") from error


def check_choice(keyword: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is not among the choices, naming the nearest ones if there are many."""
    if isinstance(value, str) and value in choices:
        return
    if len(choices) <= 15:
        remedy = f"Choose from: {', '.join(choices)}."
    else:
        nearest = difflib.get_close_matches(str(value), choices, n=6, cutoff=0)
        remedy = f"The nearest of the {len(choices)} choices: {', '.join(nearest)}."
    raise InputError(f"Unknown value {value!r} for `{keyword}=`. {remedy}")


def check_probability(keyword: str, value: float) -> None:
    """Refuse a level or a share outside (0, 1)."""
    if not (isinstance(value, Real) and 0 < value < 1):
        raise InputError(f"`{keyword}=` must lie strictly between 0 and 1; got {value!r}.")


def check_count(keyword: str, value: object, minimum: int = 1) -> None:
    """Refuse anything but a whole number of at least `minimum`."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or value.__index__() < minimum:
        raise InputError(f"`{keyword}=` must be a whole number, {minimum} or more; got {value!r}.")


def check_width(width: float) -> float:
    """The width of a table or a figure, in inches."""
    if not (isinstance(width, Real) and 2 <= width <= 50):
        raise InputError(
            f"`width=` is in inches, from 2 to 50, such as 3.25 for one column; got {width!r}."
        )
    return float(width)


def check_resamples(n_resamples: int, minimum: int = 1) -> None:
    """Refuse a number of resamples that is no count, or more than any test needs."""
    check_count("n_resamples", n_resamples, minimum)
    if n_resamples > MOST_RESAMPLES:
        raise InputError(f"`n_resamples=` can be at most {MOST_RESAMPLES:,}; got {n_resamples:,}.")
