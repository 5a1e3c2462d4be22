"""The tests of k-fold designs, and the confirmed verdict, on the synthetic problems."""

from .designs import K_FOLDS
from .synthetic import PROBLEMS, run_problems

TRIALS = 2000


def measure(run):
    return run_problems(run, PROBLEMS, K_FOLDS, TRIALS)
