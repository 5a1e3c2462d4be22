"""Tail probabilities for a difference of two shares on the same rows, under any null value.

Of `n` rows, `b` count for the first share only and `c` for the second only. Each tail is the
p-value of "the difference is above `null`", and at 0 is one of McNemar's tests. All arguments
are flat arrays, with an element for each pair of models.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from scipy.optimize import elementwise

from modelcmp.stats.ties import Floats

_EDGE = 1 - 1e-12
# A beta distribution is summed over 40 standard deviations of its log-odds, each way. The larger
# the smallest count, the smoother is what is summed, and the fewer points it takes.
_REACH = 40
_POINTS_FROM_COUNT = {0: 1601, 3: 641, 8: 241, 25: 135}
_POINTS_AT_ONCE = 2**16


def upper_tails(
    method: str, b: ArrayLike, c: ArrayLike, n: ArrayLike, null: ArrayLike, negligible: float = 0.0
) -> Floats:
    """The tails by one of `METHODS`. Terms of a sum that are `negligible` are skipped."""
    b, c, n, null = np.array(np.broadcast_arrays(*np.atleast_1d(b, c, n, null)), dtype=float)
    tails = (b - c <= n * null).astype(float)
    open_ = (np.abs(null) < 1) & ((b + c > 0) | (null != 0))
    tails[open_] = METHODS[method](b[open_], c[open_], n[open_], null[open_], negligible)
    return tails


def lower_limits(method: str, b: ArrayLike, c: ArrayLike, n: ArrayLike, tail: float) -> Floats:
    """The null values at which the tails equal `tail`."""
    (b, c, n), inverse = np.unique(np.array([b, c, n], dtype=float), axis=1, return_inverse=True)
    z = special.ndtri(tail)

    def excess(null: Floats, *counts: Floats) -> Floats:
        # As a normal quantile, the tail is nearly a straight line, whose root is soon found.
        tails = upper_tails(method, counts[0], counts[1], counts[2], null, tail * 1e-10)
        return special.ndtri(np.clip(tails, 1e-300, _EDGE)) - z

    guess = (b - c + z * np.sqrt(b + c - (b - c) ** 2 / n)) / n
    limits, unknown = np.full(len(b), -1.0), np.ones(len(b), dtype=bool)
    # Look near the normal limit, then everywhere. If no null is rejected, the limit stays −1.
    for reach in ((2 + z * z) / n, np.inf):
        bracket = np.clip([guess - reach, guess + reach], -_EDGE, 1.0)[:, unknown]
        found = elementwise.find_root(
            excess,
            tuple(bracket),
            args=(b[unknown], c[unknown], n[unknown]),
            tolerances={"fatol": 1e-10, "xatol": 1e-14},
        )
        limits[unknown] = np.where(found.success, found.x, -1.0)
        unknown[unknown] = ~found.success
        if not unknown.any():
            break
    return limits[inverse.ravel()]


def _exact(b: Floats, c: Floats, n: Floats, null: Floats, negligible: float) -> Floats:
    """The melded test of Fay and Lumbard (2021)."""
    return _melded(np.array([b, c + 1]), n, null, negligible)


def _midp(b: Floats, c: Floats, n: Floats, null: Floats, negligible: float) -> Floats:
    """The melded test, counting the observed split of the discordant rows half."""
    splits = np.array([[b, c + 1], [b + 1, c]])
    return np.mean([_melded(split, n, null, negligible) for split in splits], axis=0)


def _score(
    b: Floats, c: Floats, n: Floats, null: Floats, _: float, correction: float = 0.0
) -> Floats:
    """Tango's (1998) score test, whose variance is estimated under the null."""
    slope = (2 * n - b + c) * null - b - c
    root = np.sqrt(np.maximum(slope**2 + 8 * n * c * null * (1 - null), 0))
    variance = (root - slope) / 2 + n * null * (1 - null)
    excess = b - c - n * null - correction
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(variance > 0, special.ndtr(-excess / np.sqrt(variance)), excess <= 0)


METHODS: dict[str, Callable[[Floats, Floats, Floats, Floats, float], Floats]] = {
    "exact": _exact,
    "midp": _midp,
    "chi2": _score,
    "corrected": partial(_score, correction=1.0),
}


def _melded(split: Floats, n: Floats, null: Floats, negligible: float) -> Floats:
    """P(T·(2S − 1) ≤ null), for independent beta variables T and S.

    T stands for the share of rows that are discordant, and S, of shape `split`, for the first
    model's part of them. Each is the Clopper–Pearson bound on the side that favours the null.
    """
    discordant = split.sum(axis=0) - 1
    share = np.array([discordant + (null < 0), n - discordant + (null >= 0)])
    tails = _cdf(split, np.full(len(null), 0.5))
    grade = np.digitize(np.minimum(split, share).min(axis=0), [*_POINTS_FROM_COUNT]) - 1
    for number, n_points in enumerate(_POINTS_FROM_COUNT.values()):
        pairs, size = np.flatnonzero((grade == number) & (null != 0)), _POINTS_AT_ONCE // n_points
        for start in range(0, len(pairs), size):
            at = pairs[start : start + size, None]
            tails[at[:, 0]] = _average(split[:, at], share[:, at], null[at], n_points, negligible)
    return tails


def _average(
    split: Floats, share: Floats, null: Floats, n_points: int, negligible: float
) -> Floats:
    """Average over the variable that matters less, so that what is averaged is smooth."""
    mean = share[0] / share.sum(axis=0)
    over_share = _spread(share) * np.abs(null) <= 2 * _spread(split) * mean**2
    points, weights = _grid(np.where(over_share, share, split), n_points)
    with np.errstate(divide="ignore"):
        split_at = (1 + null / points) / 2
    beyond = np.abs(null) / np.maximum((2 * points - 1) * np.sign(null), np.abs(null))
    shape = np.where(over_share, split, np.where(null > 0, share, share[::-1]))
    x = np.where(over_share, split_at, np.where(null > 0, beyond, 1 - beyond))
    counted = weights > negligible
    weights[counted] *= _cdf(np.broadcast_to(shape, (2, *x.shape))[:, counted], x[counted])
    return np.sum(weights * counted, axis=1)


def _cdf(shape: Floats, x: Floats) -> Floats:
    """The beta distribution function; a shape of zero puts all the mass at one end."""
    a, b = shape
    proper = special.betainc(np.maximum(a, 1), np.maximum(b, 1), np.clip(x, 0, 1))
    return np.where(a * b == 0, x >= (b == 0), proper)


def _spread(shape: Floats) -> Floats:
    total = shape.sum(axis=0)
    return np.sqrt(shape.prod(axis=0) / (total + 1)) / total


def _grid(shape: Floats, n_points: int) -> tuple[Floats, Floats]:
    """A row of points and of weights for each beta distribution, evenly spaced in log-odds."""
    a, b = np.maximum(shape, 1)
    log_odds = np.log(a / b) + np.linspace(-_REACH, _REACH, n_points) * np.sqrt(1 / a + 1 / b)
    density = (a + b) * special.log_expit(log_odds) - b * log_odds
    at_one_end = shape.prod(axis=0) == 0
    return (
        np.where(at_one_end, shape[1] == 0, special.expit(log_odds)),
        np.where(at_one_end, np.arange(n_points) == 0, special.softmax(density, axis=1)),
    )
