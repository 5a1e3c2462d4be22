"""The exact p-value of Friedman's test: each dataset's ranks, ties and all, in any order."""

import itertools
import math

import numpy as np
from numpy.typing import NDArray
from scipy import special

from modelcmp.errors import InputError
from modelcmp.stats.ties import Floats

# The most datasets, by the number of models, that can be counted in a second or two.
MAX_DATASETS = {3: 100, 4: 15, 5: 6, 6: 4, 7: 2, 8: 2, 9: 2}


def all_agree(ranks: Floats) -> bool:
    """Whether every dataset ranks the models alike."""
    return bool(np.all(ranks == ranks[0]))


def agreement_pvalue(ranks: Floats) -> float:
    """The chance that every dataset puts its ranks in the order of the first."""
    _, tie_sizes = np.unique(ranks[0], return_counts=True)
    log_orders = math.lgamma(ranks.shape[1] + 1) - sum(math.lgamma(t + 1) for t in tie_sizes)
    return math.exp(-(len(ranks) - 1) * log_orders)


def exact_pvalue(ranks: Floats) -> float:
    """The chance of rank sums at least as far apart as these."""
    # A dataset on which all models tie adds the same to every sum.
    ranks = ranks[np.ptp(ranks, axis=1) > 0]
    n_datasets, n_models = ranks.shape
    if n_datasets < 2:
        return 1.0
    if all_agree(ranks):
        return agreement_pvalue(ranks)
    if n_models == 2:
        wins = np.count_nonzero(ranks[:, 0] == 1)
        return min(1.0, 2 * float(special.bdtr(min(wins, n_datasets - wins), n_datasets, 0.5)))
    if n_datasets > MAX_DATASETS.get(n_models, 0):
        limit = (
            f"{MAX_DATASETS[n_models]} datasets for {n_models} models; got {n_datasets:,}"
            if n_models in MAX_DATASETS
            else f"{max(MAX_DATASETS)} models; got {n_models:,}"
        )
        raise InputError(f'The exact Friedman test takes up to {limit}. Use "iman-davenport".')
    return _counted_pvalue((2 * ranks).astype(np.int64))


def _counted_pvalue(doubled: NDArray[np.int64]) -> float:
    """Add one dataset at a time, keeping the chance of each sorted vector of rank sums."""
    n_models = doubled.shape[1]
    orders = np.array(list(itertools.permutations(range(n_models))))
    sums = doubled[:1]
    chances: np.ndarray = np.ones(1)
    for row in doubled[1:-1]:
        reached = np.sort((sums[:, None] + row[orders]).reshape(-1, n_models), axis=1)
        keys = np.ravel_multi_index(tuple(reached.T), (reached.max() + 1,) * n_models)
        _, examples, state_of = np.unique(keys, return_index=True, return_inverse=True)
        sums = reached[examples]
        chances = np.bincount(state_of, np.repeat(chances / len(orders), len(orders)))
    # The last dataset only has to give |sums + row|², so its states are never built.
    last, observed = doubled[-1], doubled.sum(axis=0)
    needed = observed @ observed - last @ last - (sums**2).sum(axis=1)
    shares = (2 * sums @ last[orders].T >= needed[:, None]).mean(axis=1)
    return min(1.0, float(chances @ shares))
