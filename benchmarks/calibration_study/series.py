"""Stationary series with mean 0 and variance 1, along the last axis."""

import numpy as np
from scipy.signal import lfilter

BURN_IN = 500


def _filtered(taps, feedback, rng, shape):
    noise = rng.normal(size=(*shape[:-1], BURN_IN + shape[-1]))
    response = lfilter(taps, feedback, np.eye(1, BURN_IN)[0])
    return lfilter(taps, feedback, noise)[..., BURN_IN:] / np.linalg.norm(response)


def autoregressive(phi, rng, shape, lag=1):
    """Each value is `phi` times the one `lag` steps before, plus noise."""
    return _filtered([1], [1, *[0] * (lag - 1), -phi], rng, shape)


def overlapping(horizon, rng, shape):
    """The errors of forecasts so many steps ahead, which share all their shocks but one."""
    return _filtered(np.ones(horizon), [1], rng, shape)


def volatile(rng, shape):
    """Uncorrelated values, in calm and stormy spells that all the series share."""
    return rng.normal(size=shape) * np.exp(autoregressive(0.95, rng, shape[-1:]) / 2 - 0.25)
