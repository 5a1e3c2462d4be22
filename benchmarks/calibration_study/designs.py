"""What `compare` would say under every design and test, from one shared set of fits.

The splits and the tests are the product's. What is skipped is the evaluator and the bookkeeping
around a `Comparison`; tests/test_calibration.py holds the outcome equal to `compare`'s.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from modelcmp import stats
from modelcmp.analysis.comparing.compare import LOOKS
from modelcmp.analysis.methods.choice import TESTS_BY_DESIGN
from modelcmp.analysis.samples.predictions import examine_test_set
from modelcmp.errors import ZeroVarianceError
from modelcmp.metrics.scoring import resolve_scoring
from modelcmp.metrics.target import describe_target
from modelcmp.splits import BalancedMx2, Bootstrap, Holdout, KFold, LeaveOneOut, RandomMx2

ALPHA = 0.05
N_RESAMPLES = 499  # a quarter of the default, which would double the time of some problems
SEQUENTIAL, ONE_HOLDOUT, LEAVE_ONE_OUT = "sequential", "one holdout", "leave-one-out"
DESIGNS = {
    "10×10": KFold(10, n_repeats=10),
    "10-fold": KFold(10),
    "30 holdouts": Holdout(n_repeats=30),
    "30 bootstraps": Bootstrap(30),
    "random 5×2": RandomMx2(5),
    "balanced 3×2": BalancedMx2(3),
    "balanced 15×2": BalancedMx2(15),
    SEQUENTIAL: BalancedMx2(LOOKS[-1]),
    ONE_HOLDOUT: Holdout(),
    LEAVE_ONE_OUT: LeaveOneOut(),
}
# These take the first splits of a longer design, and so need no fits of their own.
PART_OF = {
    "10-fold": "10×10",
    "balanced 3×2": "balanced 15×2",
    SEQUENTIAL: "balanced 15×2",
    ONE_HOLDOUT: "30 holdouts",
}
ON_HALVES = {"5x2cv-t": stats.t_5x2cv, "5x2cv-f": stats.f_5x2cv, "balanced-t": stats.balanced_t}


def tests_of(design, *, grouped=False, auc=False):
    """The tests that `compare` allows, its default first. Only DeLong's is not of accuracy."""
    if design == ONE_HOLDOUT:
        if grouped:
            return ["jackknife", "bootstrap", "permutation"]
        return ["mcnemar", "bootstrap", "permutation", *["delong"] * auc]
    needs_independent_rows = ("balanced-z", "mcnemar") if grouped else ()
    allowed = TESTS_BY_DESIGN[DESIGNS[design].design.kind]
    return [test for test in allowed if test not in needs_independent_rows]


def every_test(**traits):
    """Each (design, test) that data with these traits allow."""
    return [(design, test) for design in DESIGNS for test in tests_of(design, **traits)]


class Outcome(NamedTuple):
    """A test's result, or None where it has no p-value, and what `compare` makes of it."""

    result: object
    difference: float
    fits: int
    looks: int = 1

    @property
    def pvalue(self):
        return np.nan if self.result is None else min(self.looks * self.result.pvalue, 1.0)

    @property
    def verdict(self):
        """1 if the first model wins, −1 if the second does, and 0 if neither."""
        wins = self.pvalue < ALPHA and self.difference * self.result.estimate > 0
        return int(np.sign(self.difference)) if wins else 0

    @property
    def interval(self):
        if self.result is None:
            return np.nan, np.nan
        return self.result.confidence_interval(1 - ALPHA / self.looks)


def training_counts(splitter, y, groups=None):
    """How often each row (column) trains in each split (row)."""
    splits = splitter.split(y, y, groups)
    return np.array([np.bincount(train, minlength=len(y)) for train, _ in splits], dtype=float)


@cache
def _each_row_left_out(n):
    return training_counts(DESIGNS[LEAVE_ONE_OUT], np.zeros(n))


def _counts_of(design, y, groups, **settings):
    if design == LEAVE_ONE_OUT:
        return _each_row_left_out(len(y))
    return training_counts(replace(DESIGNS[design], **settings), y, groups)


@cache
def _scoring(name):
    target = describe_target(np.array([0, 1]), regression=False)
    return *resolve_scoring(name, target), target


@dataclass
class Fits:
    """Two models' margins on one design's splits, in the shape (2, splits, rows)."""

    margins: np.ndarray
    tested: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None
    seed: int

    def __post_init__(self):
        self._outcomes = {}

    @cached_property
    def hits(self):
        return ((self.margins > 0) == (self.y == 1)) & self.tested

    @cached_property
    def accuracies(self):
        return self.hits.sum(axis=2) / self.tested.sum(axis=1)

    def outcome(self, design, test):
        if design == SEQUENTIAL:
            for m in LOOKS:
                outcome = self._on_splits(test, 2 * m)._replace(looks=len(LOOKS))
                if outcome.verdict:
                    break
            return outcome
        if design == ONE_HOLDOUT:
            rows = self.tested[0]
            return self._on_rows(test, rows, self.margins[:, 0, rows], fits=1)
        if design == LEAVE_ONE_OUT:
            return self._on_rows(test, slice(None), self.margins[:, self.tested], fits=len(self.y))
        return self._on_splits(test, DESIGNS[design].get_n_splits())

    def _on_splits(self, test, n_splits):
        if (test, n_splits) not in self._outcomes:
            a, b = self.accuracies[:, :n_splits]
            try:
                result = self._split_test(test, a, b, self.tested[:n_splits])
            except ZeroVarianceError:
                result = None
            difference = round(a.mean() - b.mean(), 12)
            self._outcomes[test, n_splits] = Outcome(result, difference, n_splits)
        return self._outcomes[test, n_splits]

    def _split_test(self, test, a, b, tested):
        if test == "corrected-t":
            return stats.corrected_t(a, b, test_train_ratio=tested.sum() / (~tested).sum())
        if test == "paired-t":
            return stats.paired_t(a, b)
        if test == "balanced-z":
            gaps = np.subtract(*self.hits[:, : len(tested)], dtype=float)
            return stats.balanced_z(gap[rows] for gap, rows in zip(gaps, tested, strict=True))
        return ON_HALVES[test](a.reshape(-1, 2), b.reshape(-1, 2))

    def _on_rows(self, test, rows, margins, *, fits):
        a, b = margins if test == "delong" else (margins > 0).astype(int)
        evidence = examine_test_set(
            *_scoring("roc_auc" if test == "delong" else "accuracy"),
            self.y[rows],
            {"a": a, "b": b},
            [("a", "b")],
            groups=None if self.groups is None else self.groups[rows],
            test=test,
            alternative="two-sided",
            n_resamples=N_RESAMPLES,
            random_state=self.seed,
        )
        return Outcome(evidence.results[0], evidence.values["a"] - evidence.values["b"], fits)


def outcomes(fit, y, *, seed, tests, pairs=((0, 1),), groups=None, stratify="auto"):
    """Each `Outcome`, by (pair, design, test). `fit(counts)` gives every model's margins."""
    sources = {design: PART_OF.get(design, design) for design, _ in tests}
    counts = {
        source: _counts_of(source, y, groups, random_state=seed, stratify=stratify)
        for source in dict.fromkeys(sources.values())
    }
    ends = np.cumsum([len(part) for part in counts.values()])
    margins = np.split(np.array(fit(np.vstack([*counts.values()]))), ends[:-1], axis=1)
    found = {}
    for pair in pairs:
        fits = {
            source: Fits(part[list(pair)], counts[source] == 0, y, groups, seed)
            for source, part in zip(counts, margins, strict=True)
        }
        for design, test in tests:
            found[pair, design, test] = fits[sources[design]].outcome(design, test)
    return found
