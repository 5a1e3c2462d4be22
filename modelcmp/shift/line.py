"""The regression of a metric on the features of labelled batches, which may share rows."""

import numpy as np
from scipy import stats
from sklearn.model_selection import KFold

from modelcmp.stats.ties import Floats, differences

N_FOLDS = 4
ALPHA = 0.05

Bounds = tuple[float, float]


class Line:
    """Least squares with an intercept, kept within the metric's range.

    `features` have a row per batch. The batches' errors have a covariance proportional to
    `overlap`, which is the identity for disjoint batches of one size. Standard errors come from
    the sandwich formula with that covariance, and degrees of freedom from Satterthwaite's.
    """

    def __init__(self, features: Floats, values: Floats, bounds: Bounds, overlap: Floats) -> None:
        self.bounds = bounds
        # A feature that never varies says nothing; the others are put on one scale.
        self._used = differences(features.max(axis=0), features.min(axis=0)) > 0
        used = features[:, self._used]
        self._centre, self._spread = used.mean(axis=0), used.std(axis=0)
        design = self._design(features)
        solver = np.linalg.pinv(design)
        self._coefficients = solver @ values
        self._covariance = solver @ overlap @ solver.T
        self._fitted = design @ self._coefficients
        # Each squared residual, scaled so that their mean estimates the variance of one batch.
        left = overlap - design @ solver @ overlap
        self._squares = differences(values, self._fitted) ** 2
        if self._squares.any():
            self._squares *= len(values) / left.trace()
            self._df = left.trace() ** 2 / (left @ left).trace()

    @property
    def pvalue(self) -> float:
        """From the F test that every slope is zero."""
        if not (self._used.any() and self._squares.any()):
            return 1.0
        slopes, covariance = self._coefficients[1:], self._covariance[1:, 1:] * self._squares.mean()
        n_slopes = np.linalg.matrix_rank(covariance)
        statistic = slopes @ np.linalg.pinv(covariance) @ slopes / n_slopes
        return float(stats.f.sf(statistic, n_slopes, self._df))

    def estimate(self, features: Floats) -> Floats:
        return self._design(features) @ self._coefficients

    def predict(self, features: Floats, noise: float = 1) -> Floats:
        """A row per batch: the estimate, and the ends of its prediction interval.

        `noise` is the variance of a new batch over that of a labelled one.
        """
        design, estimates = self._design(features), self.estimate(features)
        # Residuals of zero do not show that a new batch would have no error.
        reach = np.inf
        if self._squares.any():
            of_line = np.sum(design @ self._covariance * design, axis=1)
            variances = self._variance_at(estimates) * (noise + of_line)
            reach = stats.t.isf(ALPHA / 2, self._df) * np.sqrt(variances)
        return np.column_stack([estimates, estimates - reach, estimates + reach]).clip(*self.bounds)

    def _variance_at(self, estimates: Floats) -> Floats:
        """The pooled variance, or more where the residuals grow, as they do when errors do."""
        centre, spread = self._fitted.mean(), self._fitted.var()
        pooled = self._squares.mean()
        has_slope = differences(self._fitted.max(), self._fitted.min()) > 0
        slope = np.mean((self._fitted - centre) * self._squares) / spread if has_slope else 0
        return np.maximum(pooled, pooled + slope * (estimates - centre))

    def _design(self, features: Floats) -> Floats:
        scaled = (features[:, self._used] - self._centre) / self._spread
        return np.column_stack([np.ones(len(scaled)), scaled])


def cross_validated_errors(
    features: Floats, values: Floats, bounds: Bounds, random_state: int
) -> list[float]:
    """The mean absolute error of the line, and that of guessing the mean of the other folds."""
    guesses = np.empty((2, len(values)))
    # Graded batches come in order: unshuffled, the outer folds would be extrapolated.
    for train, test in KFold(N_FOLDS, shuffle=True, random_state=random_state).split(values):
        line = Line(features[train], values[train], bounds, np.eye(len(train)))
        guesses[0, test] = line.estimate(features[test]).clip(*bounds)
        guesses[1, test] = values[train].mean()
    return list(np.abs(differences(guesses, values)).mean(axis=1).tolist())
