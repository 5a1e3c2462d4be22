"""Two equally good forecasters on one series: the cosine t against the plain t and others."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import modelcmp as mc

from .series import autoregressive, overlapping, volatile
from .study import claims_and_warnings, rates

TRIALS = 1000
PRICES = Path("items", "nordpool_hourly.csv")
WEEK = 7 * 24
# Forecasts are this much too high, so that the absolute error is the series itself, moved up.
OFFSET = 10


@dataclass(frozen=True)
class Errors:
    """`process(rng, (2, n))` gives both models' errors, of forecasts `horizon` steps ahead."""

    process: Callable
    n: int
    horizon: int = 1
    offset: float = OFFSET

    def __call__(self, rng):
        forecasts = dict(zip("ab", self.offset + self.process(rng, (2, self.n)), strict=True))
        ways = {
            "cosine-t": {"ordered": True},
            "jackknife, RMSE": {"ordered": True, "scoring": "rmse"},
            "diebold-mariano": {"test": "diebold-mariano", "horizon": self.horizon},
            "paired-t": {"test": "paired-t"},
        }
        for test, options in ways.items():
            options = {"scoring": "mae"} | options
            result = mc.compare_predictions(np.zeros(self.n), forecasts, **options)
            yield {"test": test, **claims_and_warnings(result.winner is not None, result)}


def _swapped_by_week(errors, rng, shape):
    """Real errors, which a coin gives to one model or the other for each week."""
    swap = rng.integers(2, size=shape[1] // WEEK + 1)[np.arange(shape[1]) // WEEK]
    return np.where(swap, errors, errors[::-1])


def _ar(phi, n, lag=1):
    return Errors(partial(autoregressive, phi, lag=lag), n)


NULLS = {
    "independent, 200": _ar(0, 200),
    "AR 0.5, 50": _ar(0.5, 50),
    "AR 0.5, 500": _ar(0.5, 500),
    "AR 0.9, 50": _ar(0.9, 50),
    "AR 0.9, 200": _ar(0.9, 200),
    "AR 0.9, 2,000": _ar(0.9, 2000),
    "daily cycle, 1,000": _ar(0.5, 1000, lag=24),
    "12 steps ahead, 500": Errors(partial(overlapping, 12), 500, horizon=12),
    "volatile, 500": Errors(volatile, 500, offset=0),
}


def _real_nulls(path):
    if not path.is_file():
        print(f"Prices are left out: there is no {path}", file=sys.stderr)
        return
    prices = pd.read_csv(path)
    for other in ("DNN 3", "LEAR Ensemble"):
        errors = prices[["DNN Ensemble", other]].sub(prices["Real price"], axis=0).to_numpy().T
        swapped = partial(_swapped_by_week, errors)
        yield f"prices, {other}", Errors(swapped, len(prices), horizon=24, offset=0)


def measure(run):
    return rates(run, NULLS | dict(_real_nulls(run.data / PRICES)), ["test"], TRIALS)
