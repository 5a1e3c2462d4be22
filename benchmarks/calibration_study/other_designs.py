"""The tests of all designs but k-fold, on the same samples of the synthetic problems."""

from .designs import DESIGNS, K_FOLDS
from .synthetic import PROBLEMS, run_problems


def measure(run):
    return run_problems(run, PROBLEMS, [design for design in DESIGNS if design not in K_FOLDS])
