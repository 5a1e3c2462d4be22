"""The range of k standard normals: the studentized range at infinite degrees of freedom.

scipy's `studentized_range.sf` is slow, and gives 0 below about 1e-16.
"""

import math

import numpy as np
from scipy import special

from modelcmp.stats.ties import Floats

# Beyond this range, the tail is below the smallest float.
_WIDEST = 56.0
_STEP = 0.1
_OFFSETS = np.arange(-90, 91) * _STEP
_KNOTS = np.linspace(0, _WIDEST, 1121)


def range_sf(ranges: Floats, k: int) -> Floats:
    """P(range ≥ each of `ranges`); NaN stays NaN."""
    distinct, inverse = np.unique(np.minimum(ranges, _WIDEST).ravel(), return_inverse=True)
    # A spline is least exact at its ends, so it runs well past the widest range asked for.
    knots = _KNOTS[: np.searchsorted(_KNOTS, np.nanmax(distinct, initial=0) + 2)]
    if len(distinct) <= len(knots):
        logs = _log_sf(distinct, k)
    else:
        from scipy.interpolate import make_interp_spline

        logs = make_interp_spline(knots, _log_sf(knots, k), k=7)(distinct)
    tails = np.where(distinct == 0, 1.0, np.exp(np.minimum(logs, 0)))
    return tails[inverse].reshape(ranges.shape)


def range_isf(tail: float, k: int) -> float:
    """The range that is exceeded with probability `tail`."""
    from scipy.optimize import brentq

    return brentq(lambda q: range_sf(np.array(q), k) - tail, 0, _WIDEST, xtol=1e-14)


def _log_sf(ranges: Floats, k: int) -> Floats:
    """Integrate, over the maximum x, the chance that some other value lies below x − range."""
    q = ranges[:, None]
    x = q / 2 + _OFFSETS
    below = special.ndtr(x)
    with np.errstate(divide="ignore"):
        log_all_near = (k - 1) * np.log1p(-np.minimum(special.ndtr(x - q) / below, 1))
    # The factor exp(q²/4), taken out again below, keeps the integrand from underflowing.
    density = k * np.exp(q**2 / 4 - x**2 / 2 + (k - 1) * np.log(below)) / math.sqrt(2 * math.pi)
    return np.log(_STEP * np.sum(density * -np.expm1(log_all_near), axis=1)) - ranges**2 / 4
