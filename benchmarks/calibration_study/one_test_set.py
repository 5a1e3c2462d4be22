"""The tests of one test set, without the checks and the text of `compare_predictions`."""

import numpy as np

from modelcmp import stats
from modelcmp.rows import Rows
from modelcmp.stats.one_test_set import resampling
from modelcmp.stats.one_test_set.cells import collapse
from modelcmp.stats.one_test_set.discordance import mcnemar_of_hits

from .measures import hits

N_RESAMPLES = 499  # a quarter of the default, which would double the time of some problems


def _weighted_accuracy(y, labels):
    return lambda weights: (y == labels) @ weights / weights.sum(axis=0)


def run_test(test, y, margins, groups, seed):
    """The result for two models' margins, on under 50 groups if there are any."""
    if test == "delong":
        return stats.delong(y, *margins)
    if test == "mcnemar":
        return mcnemar_of_hits(*hits(margins, y), method="exact", alternative="two-sided")
    cells = collapse(Rows(y, groups), dict(zip("ab", np.int_(margins > 0), strict=True)))
    draws = {"n_resamples": N_RESAMPLES, "random_state": seed}
    if test == "bootstrap" or groups is None:
        replicates = resampling.bootstrap(_weighted_accuracy, cells, **draws)
    else:
        replicates = resampling.jackknife(_weighted_accuracy, cells)
    result = replicates.test("a", "b", "two-sided")
    if test == "permutation":
        return resampling.permutation(_weighted_accuracy, cells, result, **draws)
    return result
