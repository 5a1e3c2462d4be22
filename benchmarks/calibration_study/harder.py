"""The default tests on other metrics, small samples, rare classes and very unstable learners."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .designs import SEQUENTIAL
from .learners import centroid, nearest, needing, ridge, stump
from .measures import f1, negated_mse, roc_auc
from .synthetic import Problem, run_problems

TRIALS = 1000
MEASURED = [
    *("10×10", "4×5", "10-fold", "5-fold", "30 holdouts", "200 bootstraps", "30 bootstraps"),
    *("balanced 15×2", "balanced 3×2", SEQUENTIAL, "random 10×2", "random 3×2"),
]
SKEWED_SIZES = (80, 30, 20, 12, 10, 8, 6, 5, 5, 4, 4, 3, 3, 2, 2, 2, 1, 1, 1, 1)


@dataclass(frozen=True)
class Regression(Problem):
    """A quantity that every feature measures with noise, and on top of that noise of its own.

    Attributes:
        tails: The degrees of freedom of the t distribution of all noise.
    """

    tails: float = 1000

    def draw(self, rng):
        latent = rng.normal(size=(self.n, 1))
        noise = rng.standard_t(self.tails, size=(2, self.n, self.width))
        y = latent[:, 0] + rng.standard_t(self.tails, size=self.n) / 2
        return list(noise + latent * self.signal / np.sqrt(self.width)), y, None


ridge_regression = partial(Regression, ridge, signal=1.5, metric=negated_mse)
in_groups = partial(Problem, clustered=True, grouped=True)

OTHER_NULLS = {
    "1-NN, 30 rows": Problem(nearest, n=30),
    "Centroid, 50 features": Problem(centroid, n=60, width=50),
    "1-NN, alike": Problem(nearest, alike=0.9),
    "1-NN, 16 groups": in_groups(nearest, n=80),
    "1-NN, unequal groups": in_groups(nearest, group_sizes=SKEWED_SIZES),
    "AUC, noise": Problem(centroid, n=100, signal=0, metric=roc_auc, stratify=True),
    "F1, stump": Problem(stump, n=100, metric=f1),
    "F1, rare, centroid": Problem(centroid, share=0.1, metric=f1),
    "MSE": ridge_regression(n=100),
    "MSE, heavy tails": ridge_regression(n=100, tails=3),
}
UNSTABLE_NULLS = {
    "F1, rare, ridge": Problem(ridge, n=300, share=0.05, metric=f1),
    "F1, rare, ridge, more signal": Problem(ridge, share=0.1, signal=0.9, metric=f1),
    "F1, a fifth, ridge": Problem(ridge, share=0.2, signal=0.4, metric=f1),
    "F1, rare, 1-NN": Problem(nearest, share=0.05, metric=f1),
    "MSE, 23 features": ridge_regression(n=40, width=23),
    "MSE, 34 features": ridge_regression(n=40, width=34),
    "MSE, 49 features": ridge_regression(n=40, width=49),
    "Too few rows, stump": Problem(needing(100, stump)),
}
GAPS = {
    "Too few rows, gap": Problem(needing(100, centroid), edge=0.4),
    "Rare, gap": Problem(centroid, n=300, share=0.05, edge=0.4),
    "F1, rare, gap": Problem(ridge, share=0.1, signal=0.9, edge=0.6, metric=f1),
}


def measure(run):
    return run_problems(run, OTHER_NULLS | UNSTABLE_NULLS | GAPS, MEASURED, TRIALS)
