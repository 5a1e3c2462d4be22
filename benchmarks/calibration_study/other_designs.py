"""The tests of all designs but k-fold, on the same samples of the synthetic problems."""

from .designs import DESIGNS, K_FOLDS
from .synthetic import PROBLEMS, run_problems

TRIALS = 1000


def measure(run):
    designs = [design for design in DESIGNS if design not in K_FOLDS]
    return run_problems(run, PROBLEMS, designs, TRIALS)
