"""P-values adjusted for the number of tests.

The step procedures are written out because statsmodels lacks half of them, and may run the
garbage collector on each call, which dwarfs the work on the few p-values of a table's row.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from modelcmp.errors import InputError, check_choice
from modelcmp.stats.all_pairs import bergmann_hommel_multipliers, shaffer_multipliers
from modelcmp.stats.score_arrays import as_floats
from modelcmp.stats.ties import Floats, tolerance

MAX_HOMMEL_PVALUES = 20_000

ALL_PAIRS_CORRECTIONS = ("shaffer", "bergmann-hommel")


def adjust_pvalues(p: ArrayLike, *, method: str = "holm") -> Floats:
    """Adjust a family of p-values; reject those whose adjusted value is below α.

    Args:
        p: The raw p-values. For "shaffer" and "bergmann-hommel", those of all pairs of k models,
            in the order of `itertools.combinations(range(k), 2)`.
        method: "holm", "bonferroni", "hochberg", "hommel" (up to 20,000 p-values), "holland",
            "finner", "li", "fdr_bh", "none", "shaffer" (up to 500 models) or "bergmann-hommel"
            (up to 12 models).

    Returns:
        The adjusted p-values, in the order given.

    Examples:
        >>> adjust_pvalues([0.01, 0.04, 0.03]).tolist()
        [0.03, 0.06, 0.06]
    """
    check_choice("method", method, CORRECTIONS)
    raw = _as_pvalues(p)
    adjusted = np.empty_like(raw)
    if not raw.size:
        return adjusted
    order = np.argsort(raw)
    if method == "shaffer":
        adjusted[order] = _step_down(raw[order] * shaffer_multipliers(len(raw)))
    elif method == "bergmann-hommel":
        adjusted[order] = _bergmann_hommel(raw[order], order)
    else:
        adjusted[order] = _ON_ASCENDING[method](raw[order])
    return np.clip(adjusted, raw, 1.0)


def _as_pvalues(p: ArrayLike) -> Floats:
    raw = as_floats(p, "p")
    if raw.ndim != 1:
        raise InputError(f"`p` must be a flat list of p-values; got shape {raw.shape}.")
    valid = (raw >= 0) & (raw <= 1)
    if not valid.all():
        place = np.argmin(valid)
        fault = "missing (NaN)" if np.isnan(raw[place]) else f"{raw[place]}, outside 0 to 1"
        raise InputError(f"The p-value at position {place} is {fault}. Fix it or leave it out.")
    return raw


def _step_down(bounds: Floats) -> Floats:
    return np.maximum.accumulate(bounds)


def _step_up(bounds: Floats) -> Floats:
    return np.minimum.accumulate(bounds[::-1])[::-1]


def _remaining(p: Floats) -> Floats:
    """m, m − 1, …, 1."""
    return np.arange(len(p), 0, -1.0)


def _inverse_share(p: Floats) -> Floats:
    """m/1, m/2, …, 1."""
    return len(p) / np.arange(1.0, len(p) + 1)


def _sidak(p: Floats, exponents: Floats) -> Floats:
    """1 − (1 − p)^exponent, with the digits of a small p."""
    with np.errstate(divide="ignore"):
        return -np.expm1(exponents * np.log1p(-p))


def _li(p: Floats) -> Floats:
    return p / (p + (1 - p[-1])) if p[-1] < 1 else np.ones_like(p)


def _bergmann_hommel(p: Floats, order: NDArray[np.intp]) -> Floats:
    adjusted = _step_down(p * bergmann_hommel_multipliers(order))
    # Tied p-values share the largest value, or the order of the models would decide among them.
    return adjusted[np.searchsorted(p, p + tolerance(p, 0), side="right") - 1]


def _hommel(p: Floats) -> Floats:
    if len(p) > MAX_HOMMEL_PVALUES:
        raise InputError(
            f"Hommel's correction takes up to {MAX_HOMMEL_PVALUES:,} p-values; got {len(p):,}. "
            "Use Hochberg's or Holm's."
        )
    from statsmodels.stats.multitest import multipletests

    return multipletests(p, method="hommel", is_sorted=True)[1]


_ON_ASCENDING: dict[str, Callable[[Floats], Floats]] = {
    "holm": lambda p: _step_down(p * _remaining(p)),
    "bonferroni": lambda p: p * len(p),
    "hochberg": lambda p: _step_up(p * _remaining(p)),
    "hommel": _hommel,
    "holland": lambda p: _step_down(_sidak(p, _remaining(p))),
    "finner": lambda p: _step_down(_sidak(p, _inverse_share(p))),
    "li": _li,
    "fdr_bh": lambda p: _step_up(p * _inverse_share(p)),
    "none": lambda p: p,
}

CORRECTIONS = (*_ON_ASCENDING, *ALL_PAIRS_CORRECTIONS)
