"""Estimators that let a test see, slow down or break the fits, in any process."""

import os
import time
from pathlib import Path

from sklearn.naive_bayes import GaussianNB


class Probe(GaussianNB):
    """Appends a line to the file `log` for each call. Fit number n fails if `log`.fail holds n."""

    def __init__(self, log=None, pause=0.0, var_smoothing=1e-9):
        super().__init__(var_smoothing=var_smoothing)
        self.log, self.pause = log, pause

    def fit(self, X, y):
        order = Path(f"{self.log}.fail")
        if order.exists() and int(order.read_text()) == len(calls(self.log)):
            order.unlink()
            raise RuntimeError("told to fail")
        time.sleep(self.pause)
        self._note("fit")
        return super().fit(X, y)

    def predict(self, X):
        self._note("predict")
        return super().predict(X)

    def _note(self, method):
        with Path(self.log).open("a") as file:
            file.write(f"{method} {os.getpid()}\n")


class Hits:
    """A metric whose state may hold a lock, which cannot be fingerprinted."""

    def __init__(self, factor, lock):
        self.factor, self.lock = factor, lock

    def __call__(self, y, predicted):
        return self.factor * (y == predicted).mean()


def calls(log, method="fit"):
    """The process id of each call so far."""
    lines = Path(log).read_text().splitlines() if Path(log).exists() else []
    return [int(line.split()[1]) for line in lines if line.startswith(f"{method} ")]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def values(scores):
    """All that must not depend on how a run was carried out."""
    return scores.to_frame().drop(columns="fit_time")


def scores_of(scores, metric=None):
    frame = scores.to_frame()
    return frame["value"][frame["metric"] == (metric or scores.metrics[0])].to_numpy()


def has_fits_to_make(record):
    done, planned = record.progress
    return bool(record.unreached) or done < planned
