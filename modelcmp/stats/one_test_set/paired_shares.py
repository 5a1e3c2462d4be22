"""Tail probabilities for a difference of two shares on the same rows, under any null value.

Of `n` rows, `b` count for the first share only and `c` for the second only. Each function gives
the p-value of "the difference is above `null`", and at 0 is one of McNemar's tests.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

_Shape = tuple[int, int]
_STEPS = np.linspace(-40, 40, 1601)


def exact_tail(b: int, c: int, n: int, null: float) -> float:
    """The melded test of Fay and Lumbard (2021)."""
    return _melded((b, c + 1), b + c, n, null)


def midp_tail(b: int, c: int, n: int, null: float) -> float:
    """The melded test, counting the observed split of the discordant rows half."""
    return (exact_tail(b, c, n, null) + _melded((b + 1, c), b + c, n, null)) / 2


def score_tail(b: int, c: int, n: int, null: float, correction: float = 0.0) -> float:
    """Tango's (1998) score test, whose variance is estimated under the null."""
    slope = (2 * n - b + c) * null - b - c
    root = math.sqrt(max(slope**2 + 8 * n * c * null * (1 - null), 0))
    variance = (root - slope) / 2 + n * null * (1 - null)
    excess = b - c - n * null - correction
    return float(special.ndtr(-excess / math.sqrt(variance)) if variance > 0 else excess <= 0)


def _melded(split: _Shape, discordant: int, n: int, null: float) -> float:
    """P(T·(2S − 1) ≤ null), for independent beta variables T and S.

    T stands for the share of rows that are discordant, and S for the first model's part of
    them. Each is the Clopper–Pearson bound on the side that favours the null.
    """
    if null == 0:
        return float(_cdf(split, 0.5))
    share = (discordant, n - discordant + 1) if null > 0 else (discordant + 1, n - discordant)
    if share[0] == 0:
        return 1.0
    # Average over the variable that matters less, so that what is averaged is smooth.
    mean = share[0] / sum(share)
    if _spread(share) * abs(null) / mean <= 2 * _spread(split) * mean:
        t, weights = _grid(share)
        return float(weights @ _cdf(split, (1 + null / t) / 2))
    s, weights = _grid(split)
    reach = np.maximum((2 * s - 1) * np.sign(null), abs(null))
    beyond = abs(null) / reach
    return float(weights @ (_cdf(share, beyond) if null > 0 else _cdf(share[::-1], 1 - beyond)))


def _cdf(shape: _Shape, x: Any) -> Any:
    """The beta distribution function; a shape of zero puts all the mass at one end."""
    if 0 in shape:
        return np.asarray(x >= (shape[1] == 0), dtype=float)
    return special.betainc(*shape, np.clip(x, 0, 1))


def _spread(shape: _Shape) -> float:
    total = sum(shape)
    return math.sqrt(shape[0] * shape[1] / (total + 1)) / total


def _grid(shape: _Shape) -> tuple[NDArray[Any], NDArray[Any]]:
    """Points and weights that stand for a beta distribution, evenly spaced in log-odds."""
    a, b = shape
    if 0 in shape:
        return np.array([float(b == 0)]), np.ones(1)
    log_odds = math.log(a / b) + _STEPS * math.sqrt(1 / a + 1 / b)
    density = a * special.log_expit(log_odds) + b * special.log_expit(-log_odds)
    return special.expit(log_odds), special.softmax(density)
