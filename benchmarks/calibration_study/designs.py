"""What `compare` would say under every design and test, from one shared set of fits.

The splits and the tests are the product's. What is skipped is the evaluator and the bookkeeping
around a `Comparison`; tests/test_calibration.py holds the outcome equal to `compare`'s.
"""

from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from modelcmp import stats
from modelcmp.analysis.data.folds import is_near_interpolation
from modelcmp.errors import ZeroVarianceError
from modelcmp.splits import BalancedMx2, Bootstrap, Holdout, KFold, LeaveOneOut, RandomMx2
from modelcmp.splits.half_samples import half_sample_pairs, half_shape_for
from modelcmp.splits.plan import plan_splits
from modelcmp.stats.over_splits.half_sample import has_collapsed, with_double_variance

from .measures import accuracy, hits

ALPHA = 0.05
LOOKS = (3, 7, 15)
SEQUENTIAL, ONE_HOLDOUT, LEAVE_ONE_OUT = "sequential", "one holdout", "leave-one-out"
HALF_SAMPLE, CORRECTED = "half-sample-t", "corrected-t"
# Each design's splitter, and the tests that are measured on it. The default test comes first.
_STUDIED = {
    "10×10": (KFold(10, n_repeats=10), [HALF_SAMPLE, CORRECTED, "paired-t"]),
    "4×5": (KFold(5, n_repeats=4), [HALF_SAMPLE, CORRECTED]),
    "10-fold": (KFold(10), [HALF_SAMPLE, CORRECTED]),
    "5-fold": (KFold(5), [CORRECTED]),
    "2-fold": (KFold(2), [CORRECTED]),
    "30 holdouts": (Holdout(n_repeats=30), [HALF_SAMPLE, CORRECTED]),
    "200 bootstraps": (Bootstrap(200), [HALF_SAMPLE, CORRECTED]),
    "30 bootstraps": (Bootstrap(30), [HALF_SAMPLE]),
    "balanced 15×2": (BalancedMx2(15), [HALF_SAMPLE, "balanced-z", "balanced-t"]),
    "balanced 3×2": (BalancedMx2(3), [HALF_SAMPLE]),
    SEQUENTIAL: (BalancedMx2(LOOKS[-1]), [HALF_SAMPLE]),
    "random 5×2": (RandomMx2(5), ["5x2cv-t", "5x2cv-f"]),
    "random 10×2": (RandomMx2(10), [HALF_SAMPLE, "5x2cv-t"]),
    "random 3×2": (RandomMx2(3), [HALF_SAMPLE, "5x2cv-t"]),
    ONE_HOLDOUT: (Holdout(), ["mcnemar"]),
    LEAVE_ONE_OUT: (LeaveOneOut(), ["mcnemar"]),  # which has no default
}
DESIGNS = {name: splitter for name, (splitter, _) in _STUDIED.items()}
TESTS = {name: tests for name, (_, tests) in _STUDIED.items()}
# These take the first splits of a longer design, and so need no fits of their own.
PART_OF = {
    "10-fold": "10×10",
    "5-fold": "4×5",
    "30 bootstraps": "200 bootstraps",
    "balanced 3×2": "balanced 15×2",
    SEQUENTIAL: "balanced 15×2",
    "random 3×2": "random 10×2",
    ONE_HOLDOUT: "30 holdouts",
}
TWOFOLD = {"5x2cv-t": stats.t_5x2cv, "5x2cv-f": stats.f_5x2cv, "balanced-t": stats.balanced_t}
ON_ROWS = ("balanced-z", "mcnemar")


def every_test(designs, *, on_rows=True):
    """Each (design, test). Tests `on_rows` need the accuracy of independent rows."""
    return [
        (design, test)
        for design in designs
        for test in TESTS[design]
        if on_rows or test not in ON_ROWS
    ]


class Outcome(NamedTuple):
    """A test's result, or None where it has no p-value, and what `compare` makes of it.

    Attributes:
        alone: The first model's score, and the ends of its interval.
    """

    result: object
    difference: float
    fits: int
    looks: int = 1
    alone: tuple = (np.nan,) * 3

    @property
    def pvalue(self):
        return np.nan if self.result is None else min(self.looks * self.result.pvalue, 1.0)

    @property
    def verdict(self):
        """1 if the first model wins, −1 if the second does, and 0 if neither."""
        wins = self.pvalue < ALPHA and self.difference * self.result.estimate > 0
        return int(np.sign(self.difference)) if wins else 0

    def interval(self, alpha=ALPHA):
        return _interval(self.result, alpha / self.looks)

    def record(self):
        """What the summaries need."""
        alone = dict(zip(("score", "score_low", "score_high"), self.alone, strict=True))
        return {"verdict": self.verdict, "difference": self.difference, "fits": self.fits, **alone}


def _interval(result, alpha):
    if result is None or result.standard_error == 0:
        return np.nan, np.nan
    return result.confidence_interval(1 - alpha)


def as_masks(splits, n_rows):
    """How often each row (column) trains in each split (row), and whether it is tested."""
    splits = list(splits)
    counts, tested = (np.zeros((len(splits), n_rows), dtype) for dtype in (np.uint8, bool))
    for number, (train, test) in enumerate(splits):
        counts[number] = np.bincount(train, minlength=n_rows)
        tested[number, test] = True
    return counts, tested


@dataclass(frozen=True)
class Layout:
    """All that splits depend on. Problems repeat their layouts, so that masks can be reused."""

    classes: tuple
    groups: tuple | None
    seed: int
    stratify: bool | str

    def arrays(self):
        return np.array(self.classes), self.groups and np.array(self.groups)


@lru_cache(4096)
def _design_masks(layout, design):
    y, groups = layout.arrays()
    splitter = replace(DESIGNS[design], random_state=layout.seed, stratify=layout.stratify)
    return as_masks(splitter.split(y, y, groups), len(y))


@lru_cache(4096)
def _is_stratified(layout, design):
    y, groups = layout.arrays()
    splitter = replace(DESIGNS[design], stratify=layout.stratify)
    shortest = replace(splitter, **{"m" if splitter.design.is_twofold else "n_repeats": 3})
    return plan_splits(shortest, y, y, groups, regression=False, random_state=0).design.stratified


@lru_cache(4096)
def _half_masks(layout, stratified, shape):
    options = {"n_halvings": shape[0], "n_folds": shape[1], "random_state": layout.seed}
    pairs = half_sample_pairs(*layout.arrays(), stratified=stratified, **options)
    return as_masks(pairs, len(layout.classes))


def _is_one_kfold(design):
    return design.is_kfold and design.n_repeats == 1


def _or_none(test, *arguments, **options):
    try:
        return test(*arguments, **options)
    except ZeroVarianceError:
        return None


def _remembered(method):
    def call(self, *arguments):
        if (key := (method, *arguments)) not in self._known:
            self._known[key] = method(self, *arguments)
        return self._known[key]

    return call


class Fits(NamedTuple):
    """Models' margins on some splits, in the shape (models, splits, rows), and their scores."""

    margins: np.ndarray
    tested: np.ndarray
    scores: np.ndarray

    def part(self, pair, n_splits=None):
        at = list(pair), slice(n_splits)
        return Fits(self.margins[at], self.tested[:n_splits], self.scores[at])

    def hit_gaps(self, y):
        return np.subtract(*hits(self.margins, y), dtype=float)


class Trial:
    """One sample and one seed. Each fit is made once, when it is first needed.

    `fit(counts, tested)` gives all models' margins. `n_features` is for a regression.
    """

    def __init__(
        self, fit, y, *, seed, groups=None, stratify="auto", metric=accuracy, n_features=None
    ):
        self.fit, self.y, self.metric, self.n_features = fit, y, metric, n_features
        self.n_units = len(y if groups is None else set(groups))
        classes = y.tolist() if y.dtype.kind == "i" else [0] * len(y)
        labels = None if groups is None else tuple(groups.tolist())
        self.layout = Layout(tuple(classes), labels, seed, stratify)
        self._known = {}

    def outcome(self, name, test, pair=(0, 1)):
        source, design = PART_OF.get(name, name), DESIGNS[name].design
        if test == "mcnemar":
            return self._mcnemar(self._fits(source).part(pair, 1 if name == ONE_HOLDOUT else None))
        if name == SEQUENTIAL:
            for m in LOOKS:
                look = replace(design, n_repeats=m, looks=LOOKS)
                outcome = self._on_splits(pair, source, look, test)
                outcome = outcome._replace(looks=len(LOOKS), alone=(np.nan,) * 3)
                if outcome.verdict:
                    break
            return outcome
        outcome = self._on_splits(pair, source, design, test)
        if _is_one_kfold(design) and test == TESTS[name][0] and self._is_unstable(source):
            return outcome._replace(result=None, alone=(outcome.alone[0], np.nan, np.nan))
        return outcome

    def _is_unstable(self, source):
        n_train = (~self._fits(source).tested).sum(axis=1).mean()
        return self.n_features is not None and is_near_interpolation(self.n_features, n_train)

    def _fit(self, counts, tested):
        margins = np.array(self.fit(counts.astype(float), tested))
        return Fits(margins, tested, self.metric(margins, self.y, tested))

    @_remembered
    def _fits(self, design):
        return self._fit(*_design_masks(self.layout, design))

    @_remembered
    def _half_scores(self, stratified, shape):
        scores = self._fit(*_half_masks(self.layout, stratified, shape)).scores
        return scores.reshape(len(scores), shape[0], 2, -1)

    def _on_splits(self, pair, source, design, test):
        n_splits = design.n_repeats * design.n_folds
        fits = self._fits(source).part(pair, n_splits)
        (a, b), tested = fits.scores, fits.tested
        outcome = partial(Outcome, difference=round(a.mean() - b.mean(), 12), fits=n_splits)
        if test in TWOFOLD:
            return outcome(_or_none(TWOFOLD[test], a.reshape(-1, 2), b.reshape(-1, 2)))
        if test == "balanced-z":
            folds = (gap[rows] for gap, rows in zip(fits.hit_gaps(self.y), tested, strict=True))
            return outcome(_or_none(stats.balanced_z, folds))
        if test == "paired-t":
            return outcome(_or_none(stats.paired_t, a, b))
        ratio = tested.sum() / (~tested).sum()
        if test == CORRECTED:
            t_test = partial(_or_none, stats.corrected_t, test_train_ratio=ratio)
            return outcome(t_test(a, b), alone=(a.mean(), *_interval(t_test(a, 0 * a), ALPHA)))
        stratified = _is_stratified(self.layout, source)
        halves = self._half_scores(stratified, half_shape_for(design))[list(pair)]
        a, b = fits.scores.reshape(2, design.n_repeats, -1)
        collapsed = has_collapsed(a, halves[0]), has_collapsed(b, halves[1])
        t_test = partial(
            _or_none, stats.half_sample_t, n_units=self.n_units, test_train_ratio=ratio
        )
        is_skewed = collapsed[0] or self._is_unstable(source)
        alone = None if is_skewed else t_test(a, halves_a=halves[0])
        result = t_test(a, b, halves_a=halves[0], halves_b=halves[1], collapsed=any(collapsed))
        if result and design.is_kfold and self._is_unstable(source):
            result = with_double_variance(result)
        if _is_one_kfold(design) and np.array_equal(*halves) and not np.array_equal(a, b):
            result = None
        return outcome(
            result,
            fits=n_splits + halves[0].size,
            alone=(a.mean(), *_interval(alone, ALPHA)),
        )

    def _mcnemar(self, fits):
        labels = (fits.margins[:, fits.tested] > 0).astype(int)
        result = stats.mcnemar(self.y[fits.tested.nonzero()[1]], *labels)
        return Outcome(result, result.estimate, len(fits.tested))
