"""Bayesian tests with a region of practical equivalence, the rope.

They follow Benavoli, Corani, Demšar and Zaffalon (2017). A difference of exactly ±rope lies
inside the region, so with a rope of 0 it holds the exact ties.
"""

import math
from dataclasses import dataclass, field
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from modelcmp.errors import InputError, check_resamples
from modelcmp.stats.moments import clean_mean
from modelcmp.stats.over_splits.t_tests import corrected_standard_error
from modelcmp.stats.score_arrays import paired_gaps
from modelcmp.stats.ties import Floats, Gaps, denoised

_SIGN_PRIOR = 1.0
_SIGNED_RANK_PRIOR = 0.5
_CELLS_AT_ONCE = 2**16


@dataclass(frozen=True, kw_only=True)
class BayesResult:
    """The posterior probabilities that `a - b` lies above, inside and below ±rope."""

    p_greater: float
    p_equivalent: float
    p_less: float
    rope: float


@dataclass(frozen=True, kw_only=True)
class BayesStudentResult(BayesResult):
    """A posterior that is Student's t around `estimate`, or that one point if `scale` is 0."""

    estimate: float
    scale: float
    df: float


@dataclass(frozen=True, kw_only=True)
class BayesDrawsResult(BayesResult):
    """A posterior by `draws`: each row has the probabilities of less, equivalent and greater."""

    draws: Floats = field(repr=False, compare=False)


def bayes_correlated_t(
    a: ArrayLike, b: ArrayLike, *, test_train_ratio: float, rope: float = 0.0
) -> BayesStudentResult:
    """The posterior of the mean of `a - b` over the splits of one dataset.

    It is Student's t around d̄, with the scale and the degrees of freedom of `corrected_t`.

    Parameters
    ----------
    a : array_like
        The first model's score on each split.
    b : array_like
        The second model's, on the same splits.
    test_train_ratio : float
        Test rows over training rows; 1/(k − 1) for k-fold.
    rope : float
        The largest difference that does not matter, in the scores' units.

    Returns
    -------
    BayesStudentResult
        With the probabilities `p_greater`, `p_equivalent` and `p_less`, and the posterior's
        `estimate`, `scale` and `df`.

    References
    ----------
    Benavoli, Corani, Demšar and Zaffalon (2017). Time for a change: a tutorial for comparing
    multiple classifiers through Bayesian analysis. Journal of Machine Learning Research 18(77),
    1–36.

    Examples
    --------
    >>> a, b = [0.91, 0.88, 0.93, 0.90, 0.92], [0.89, 0.88, 0.90, 0.86, 0.91]
    >>> round(bayes_correlated_t(a, b, test_train_ratio=1 / 4, rope=0.01).p_greater, 2)
    0.8
    """
    gaps = paired_gaps(a, b)
    scale, df = corrected_standard_error(gaps, test_train_ratio), len(gaps.values) - 1
    return student_posterior(clean_mean(*gaps), scale, df, rope, noise=gaps.noise.mean())


def student_posterior(
    estimate: float, scale: float, df: float, rope: float, *, noise: float = 0.0
) -> BayesStudentResult:
    """The three regions of a Student posterior. `noise` is the rounding error of the estimate."""
    check_rope(rope)
    # Seen from the side of the estimate, small probabilities keep their digits.
    beyond = abs(estimate) - rope
    if scale > 0:
        reaches = np.array([beyond, -beyond, -abs(estimate) - rope]) / scale
        near, not_near, far = special.stdtr(df, reaches).tolist()
    else:
        near = float(denoised(beyond, noise) > 0)
        not_near, far = 1 - near, 0.0
    return BayesStudentResult(
        p_greater=near if estimate > 0 else far,
        p_equivalent=not_near - far,
        p_less=far if estimate > 0 else near,
        rope=rope,
        estimate=estimate,
        scale=scale,
        df=df,
    )


def bayes_sign(
    a: ArrayLike,
    b: ArrayLike,
    *,
    rope: float = 0.0,
    n_resamples: int = 50_000,
    random_state: int | np.random.Generator | None = 0,
) -> BayesDrawsResult:
    """Is `a - b` on a new dataset most likely to fall below, inside or above ±rope?

    The posterior is Dirichlet on the three counts, with a prior count of 1 inside. Each
    probability is the share of draws in which that region is the most likely.

    Parameters
    ----------
    a : array_like
        The first model's score on each dataset.
    b : array_like
        The second model's, on the same datasets.
    rope : float
        The largest difference that does not matter, in the scores' units.
    n_resamples : int
        How many draws to take from the posterior.
    random_state : int, Generator or None
        Seeds the draws.

    Returns
    -------
    BayesDrawsResult
        With the probabilities `p_greater`, `p_equivalent` and `p_less`, and the `draws`.

    References
    ----------
    Benavoli, Corani, Demšar and Zaffalon (2017). Time for a change: a tutorial for comparing
    multiple classifiers through Bayesian analysis. Journal of Machine Learning Research 18(77),
    1–36.

    Examples
    --------
    >>> a, b = [91, 85, 78, 96, 88, 70, 82], [88, 86, 72, 91, 84, 68, 75]
    >>> round(bayes_sign(a, b, rope=2.5).p_greater, 1)
    0.8
    """
    (values, noise), mirrored = _oriented_gaps(a, b, rope, n_resamples)
    below, above = np.sum(values < -rope - noise), np.sum(values > rope + noise)
    counts = np.array([below, len(values) - below - above + _SIGN_PRIOR, above], dtype=float)
    weights = np.random.default_rng(random_state).standard_gamma(counts, size=(n_resamples, 3))
    return share_of_draws(weights / weights.sum(axis=1, keepdims=True), rope, mirrored)


def bayes_signed_rank(
    a: ArrayLike,
    b: ArrayLike,
    *,
    rope: float = 0.0,
    n_resamples: int = 50_000,
    random_state: int | np.random.Generator | None = 0,
) -> BayesDrawsResult:
    """As `bayes_sign`, for the pairwise means (dᵢ + dⱼ)/2, so that sizes count too.

    Each draw weights the differences by a flat Dirichlet, with a prior difference of 0 that has
    weight 0.5, and a pair by the product of its two weights.

    Parameters
    ----------
    a : array_like
        The first model's score on each dataset.
    b : array_like
        The second model's, on the same datasets.
    rope : float
        The largest difference that does not matter, in the scores' units.
    n_resamples : int
        How many draws to take from the posterior.
    random_state : int, Generator or None
        Seeds the draws.

    Returns
    -------
    BayesDrawsResult
        With the probabilities `p_greater`, `p_equivalent` and `p_less`, and the `draws`.

    References
    ----------
    Benavoli, Corani, Demšar and Zaffalon (2017). Time for a change: a tutorial for comparing
    multiple classifiers through Bayesian analysis. Journal of Machine Learning Research 18(77),
    1–36.

    Examples
    --------
    >>> a, b = [91, 85, 78, 96, 88, 70, 82], [88, 86, 72, 91, 84, 68, 75]
    >>> round(bayes_signed_rank(a, b, rope=2.5).p_greater, 1)
    0.8
    """
    gaps, mirrored = _oriented_gaps(a, b, rope, n_resamples)
    values, noise = (np.append(column, 0.0) for column in gaps)
    rng = np.random.default_rng(random_state)
    less, greater = _PairsAbove(-values - noise, rope), _PairsAbove(values - noise, rope)
    draws = np.empty((n_resamples, 3))
    for block in np.array_split(draws, 1 + n_resamples * len(values) // _CELLS_AT_ONCE):
        weights = rng.standard_exponential((len(values), len(block)))
        weights[-1] = rng.standard_gamma(_SIGNED_RANK_PRIOR, len(block))
        weights /= weights.sum(axis=0)
        block[:, 0], block[:, 2] = less.weight(weights), greater.weight(weights)
    draws[:, 1] = np.maximum(1 - draws[:, 0] - draws[:, 2], 0)
    return share_of_draws(draws, rope, mirrored)


class _PairsAbove:
    """The pairs whose mean is above `rope`. Sorted, each value's partners are the first few."""

    def __init__(self, values: Floats, rope: float) -> None:
        self._order = np.argsort(-values)
        descending = values[self._order]
        n_partners = np.searchsorted(-descending, descending - 2 * rope)
        self._last_partner = n_partners[n_partners > 0] - 1

    def weight(self, weights: Floats) -> Floats:
        """Σ wᵢwⱼ over these pairs, for each column of weights, in linear time."""
        ordered = weights[self._order[: len(self._last_partner)]]
        return np.einsum("ij,ij->j", ordered, ordered.cumsum(axis=0)[self._last_partner])


def _oriented_gaps(a: ArrayLike, b: ArrayLike, rope: float, n_resamples: int) -> tuple[Gaps, bool]:
    """Sorted and led by the better model, so that neither order changes the draws."""
    check_rope(rope)
    check_resamples(n_resamples)
    gaps = paired_gaps(a, b, minimum=1)
    mirrored = clean_mean(*gaps) < 0
    values = -gaps.values if mirrored else gaps.values
    order = np.argsort(values)
    return Gaps(values[order], gaps.noise[order]), mirrored


def share_of_draws(draws: Floats, rope: float, mirrored: bool) -> BayesDrawsResult:
    if mirrored:
        draws = draws[:, ::-1]
    draws.flags.writeable = False
    shares = np.bincount(draws.argmax(axis=1), minlength=3) / len(draws)
    less, equivalent, greater = shares.tolist()
    return BayesDrawsResult(
        p_greater=greater, p_equivalent=equivalent, p_less=less, rope=rope, draws=draws
    )


def check_rope(rope: float) -> None:
    if not (isinstance(rope, Real) and 0 <= rope < math.inf):
        raise InputError(f"`rope=` must be 0 or more, in the scores' units; got {rope!r}.")
