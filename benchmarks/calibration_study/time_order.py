"""Two forecasters on one series: the default test against the published ones."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import modelcmp as mc

from .designs import ALPHA
from .series import autoregressive, overlapping, volatile
from .study import rates

TRIALS = 400
# The hardest problems take more trials to place.
MORE_TRIALS = {"weekly cycle, 70": 1500, "prices, DNN 3": 1500}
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
    gap: float = 0.0

    def __call__(self, rng):
        a, b = self.offset + self.process(rng, (2, self.n)) + [[self.gap], [0]]
        measure = "power" if self.gap else "false positives"
        for scoring in ("mae", "rmse"):
            forecasts = {"a": a, "b": b}
            result = mc.compare_predictions(0 * a, forecasts, scoring=scoring, ordered=True)
            claims = {measure: result.winner is not None, "no p-value": np.isnan(result.pvalue)}
            yield {"test": f"default, {scoring}", **claims}
        published_df = max(int(0.4 * self.n ** (2 / 3) + 1e-9), 2)
        others = {
            "cosine-t, fixed df": partial(mc.stats.cosine_t, df=published_df),
            "diebold-mariano": partial(mc.stats.diebold_mariano, horizon=self.horizon),
            "paired-t": mc.stats.paired_t,
        }
        for test, run in others.items():
            yield {"test": test, measure: run(abs(a), abs(b)).pvalue < ALPHA}


def _swapped_by_week(errors, rng, shape):
    """Real errors, which a coin gives to one model or the other for each week."""
    swap = rng.integers(2, size=shape[1] // WEEK + 1)[np.arange(shape[1]) // WEEK]
    return np.where(swap, errors, errors[::-1])


def _ar(phi, n, lag=1):
    return Errors(partial(autoregressive, phi, lag=lag), n)


PROBLEMS = {
    "independent, 200": _ar(0, 200),
    "AR 0.5, 50": _ar(0.5, 50),
    "AR 0.9, 50": _ar(0.9, 50),
    "AR 0.9, 200": _ar(0.9, 200),
    "AR 0.9, 2,000": _ar(0.9, 2000),
    "AR 0.97, 500": _ar(0.97, 500),
    "daily cycle, 300": _ar(0.5, 300, lag=24),
    "weekly cycle, 70": _ar(0.5, 70, lag=7),
    "cycle of 5, 50": _ar(0.5, 50, lag=5),
    "daily cycle, 1,000": _ar(0.5, 1000, lag=24),
    "12 steps ahead, 500": Errors(partial(overlapping, 12), 500, horizon=12),
    "volatile, 500": Errors(volatile, 500, offset=0),
    "independent, 500, a gap": Errors(partial(autoregressive, 0), 500, gap=0.17),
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
    problems = PROBLEMS | dict(_real_nulls(run.data / PRICES))
    return pd.concat(
        rates(run, {name: trial}, ["test"], MORE_TRIALS.get(name, TRIALS))
        for name, trial in problems.items()
    )
