"""Do any of k models differ across N datasets? A table has a row per dataset.

None of these tests depends on whether higher or lower scores are better.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from modelcmp.errors import InputError, check_choice
from modelcmp.stats.result import TestResult
from modelcmp.stats.score_arrays import as_table
from modelcmp.stats.ties import (
    Floats,
    gaps_between,
    rank_ascending,
    rank_rows,
    tolerance,
)
from modelcmp.wording import listed

FRIEDMAN_METHODS = ("auto", "chi2", "iman-davenport", "exact")
_MAX_AUTO_EXACT_ORDERS = 1e6
# The most datasets, by the number of models, that can be counted in a second or two.
MAX_DATASETS = {3: 100, 4: 15, 5: 6, 6: 4, 7: 2, 8: 2, 9: 2}


@dataclass(frozen=True, kw_only=True)
class OmnibusResult(TestResult):
    """The result of a test of many models; `method` names what gave the p-value."""

    method: str


@dataclass(frozen=True, kw_only=True)
class FriedmanResult(OmnibusResult):
    """Friedman's χ² as `statistic`, and Iman and Davenport's F, whichever gave the p-value.

    `df` belongs to the p-value: one number for "chi2", two for "iman-davenport", None for "exact".
    """

    f_statistic: float


def friedman(
    table: ArrayLike, *, method: str = "auto", tie_correction: bool = True
) -> FriedmanResult:
    """Test whether the models' mean ranks R differ (Friedman 1937; Iman and Davenport 1980).

    χ² = 12N / (k(k + 1)) · (ΣR² − k(k + 1)²/4), and F = (N − 1)χ² / (N(k − 1) − χ²).

    Parameters
    ----------
    table : array_like
        A row per dataset and a column per model.
    method : str
        "chi2", "iman-davenport", "exact", or "auto": exact when k = 2, when (k!)^(N−1) ≤ 10⁶ or
        when all datasets agree, else Iman–Davenport. An infinite F has no p-value of its own, so it
        gets the exact one.
    tie_correction : bool
        Whether to correct for ties, as scipy and R do and most papers do not.

    Returns
    -------
    TestResult
        With χ² as `statistic`, F as `f_statistic`, and the `method` that gave the p-value.

    References
    ----------
    Friedman (1937). The use of ranks to avoid the assumption of normality implicit in the analysis
    of variance. Journal of the American Statistical Association 32(200), 675–701.

    Iman and Davenport (1980). Approximations of the critical region of the Friedman statistic.
    Communications in Statistics 9(6), 571–595.

    Examples
    --------
    >>> table = [[3, 2, 1], [3, 1, 1], [3, 2, 1], [3, 2, 1]]
    >>> result = friedman(table, tie_correction=False)
    >>> result.statistic, round(result.f_statistic, 3), result.method
    (7.125, 24.429, 'exact')
    """
    check_choice("method", method, FRIEDMAN_METHODS)
    ranks = rank_rows(as_table(table))
    n, k = ranks.shape
    centred = ranks - (k + 1) / 2
    between = float(np.sum(centred.sum(axis=0) ** 2))
    total = float(np.sum(centred**2)) if tie_correction else n * k * (k * k - 1) / 12
    chi2 = (k - 1) * between / total if between else 0.0
    f = _f_ratio(between, total, n)
    if method == "auto":
        small = (n - 1) * math.lgamma(k + 1) <= math.log(_MAX_AUTO_EXACT_ORDERS)
        method = "exact" if k == 2 or small or _all_agree(ranks) else "iman-davenport"
    df: float | tuple[float, float] | None
    if method == "chi2":
        df, pvalue = k - 1, special.chdtrc(k - 1, chi2)
    elif method == "iman-davenport" and f < math.inf:
        df = (k - 1, (k - 1) * (n - 1))
        pvalue = special.fdtrc(*df, f)
    else:
        method, df, pvalue = "exact", None, _exact_pvalue(ranks)
    return FriedmanResult(statistic=chi2, pvalue=float(pvalue), df=df, method=method, f_statistic=f)


def quade(table: ArrayLike) -> OmnibusResult:
    """Test whether any models differ, weighting datasets by the rank of their range (Quade 1979).

    With S = weight · (rank − (k + 1)/2), A = ΣS² and B = Σⱼ(ΣᵢS)²/N, the statistic is
    F = (N − 1)B / (A − B), with (k − 1, (k − 1)(N − 1)) degrees of freedom. When it is infinite,
    the p-value is the probability that all datasets agree. The datasets must share a scale.

    Parameters
    ----------
    table : array_like
        A row per dataset and a column per model.

    Returns
    -------
    TestResult
        With the statistic, its degrees of freedom and its p-value.

    References
    ----------
    Quade (1979). Using weighted rankings in the analysis of complete blocks with additive block
    effects. Journal of the American Statistical Association 74(367), 680–683.

    Examples
    --------
    >>> table = [[81, 78, 70], [66, 69, 60], [92, 85, 84], [75, 71, 64], [58, 51, 53]]
    >>> round(quade(table).pvalue, 3)
    0.019
    """
    scores = as_table(table, allow_inf=False)
    n, k = scores.shape
    weights = rank_ascending(*gaps_between(scores.max(axis=1), scores.min(axis=1)))
    ranks = rank_rows(scores)
    weighted = weights[:, None] * (ranks - (k + 1) / 2)
    f = _f_ratio(float(np.sum(weighted.sum(axis=0) ** 2)), float(np.sum(weighted**2)), n)
    df = (k - 1, (k - 1) * (n - 1))
    pvalue = special.fdtrc(*df, f) if f < math.inf else _agreement_pvalue(ranks)
    return OmnibusResult(statistic=f, pvalue=float(pvalue), df=df, method="quade")


def aligned_ranks(table: ArrayLike) -> OmnibusResult:
    """Test whether any models differ, on the joint ranks of all scores less their dataset's mean.

    With M = kN, and Rⱼ and Rᵢ the rank sums of a model and of a dataset,
    T = (k − 1)(ΣRⱼ² − kN²(M + 1)²/4) / (M(M + 1)(2M + 1)/6 − ΣRᵢ²/k) is χ² with k − 1 degrees of
    freedom (Hodges and Lehmann 1962; García et al. 2010). It is not corrected for ties.
    Scores must share a scale across datasets.

    Parameters
    ----------
    table : array_like
        A row per dataset and a column per model.

    Returns
    -------
    TestResult
        With the statistic, its degrees of freedom and its p-value.

    References
    ----------
    García, Fernández, Luengo and Herrera (2010). Advanced nonparametric tests for multiple
    comparisons in the design of experiments in computational intelligence and data mining:
    experimental analysis of power. Information Sciences 180(10), 2044–2064.

    Examples
    --------
    >>> table = [[81, 78, 70], [66, 69, 60], [92, 85, 84], [75, 71, 64], [58, 51, 53]]
    >>> round(aligned_ranks(table).pvalue, 3)
    0.029
    """
    scores = as_table(table, allow_inf=False)
    k = scores.shape[1]
    behind, noise = gaps_between(scores, scores.max(axis=1, keepdims=True))
    aligned = behind - behind.mean(axis=1, keepdims=True)
    ranks = rank_ascending(aligned.ravel(), noise.max(axis=1).repeat(k)).reshape(scores.shape)
    centred = ranks - (ranks.size + 1) / 2
    within = (ranks.size**3 - ranks.size) / 12 - np.sum(centred.sum(axis=1) ** 2) / k
    statistic = (k - 1) * np.sum(centred.sum(axis=0) ** 2) / within
    return _chi2_result(statistic, k - 1, "aligned-ranks")


def skillings_mack(table: ArrayLike) -> OmnibusResult:
    """Test whether any models differ, in a table with scores missing (NaN) at random.

    A model's score is A = Σ √(12/(kᵢ + 1)) · (rank − (kᵢ + 1)/2) over its datasets, each with kᵢ
    models. The statistic AᵀΣ⁻A is χ² with k − 1 degrees of freedom (Skillings and Mack 1981).
    Without gaps it is Friedman's χ², uncorrected for ties.

    Parameters
    ----------
    table : array_like
        A row per dataset and a column per model, with NaN for a gap.

    Returns
    -------
    TestResult
        With the statistic, its degrees of freedom and its p-value.

    References
    ----------
    Skillings and Mack (1981). On the use of a Friedman-type statistic in balanced and unbalanced
    block designs. Technometrics 23(2), 171–177.

    Examples
    --------
    >>> table = [[81, 78, 70], [66, None, 60], [92, 85, 84], [75, 71, None], [58, 51, 53]]
    >>> round(skillings_mack(table).pvalue, 3)
    0.036
    """
    ranks = rank_rows(as_table(table, allow_nan=True))
    ranks = ranks[np.count_nonzero(~np.isnan(ranks), axis=1) > 1]
    if len(ranks) < 2:
        raise InputError(
            f"At least 2 datasets with two or more scores are needed; got {len(ranks)}."
        )
    present = (~np.isnan(ranks)).astype(float)
    sizes = present.sum(axis=1, keepdims=True)
    sums = np.nansum(np.sqrt(12 / (sizes + 1)) * (ranks - (sizes + 1) / 2), axis=0)
    shared = present.T @ present
    _check_connected(shared, table)
    covariance = np.diag(shared.sum(axis=1)) - shared
    # The sums add up to zero, so the first says nothing that the others do not.
    statistic = sums[1:] @ np.linalg.solve(covariance[1:, 1:], sums[1:])
    return _chi2_result(statistic, len(sums) - 1, "skillings-mack")


def _f_ratio(between: float, total: float, n_datasets: int) -> float:
    """The F of a two-way analysis of centred ranks, from Σ(column sum)² and Σ rank²."""
    if between == 0:
        return 0.0
    residual = n_datasets * total - between
    return (n_datasets - 1) * between / residual if residual > tolerance(between, 0) else math.inf


def _chi2_result(statistic: float, df: int, method: str) -> OmnibusResult:
    pvalue = float(special.chdtrc(df, statistic))
    return OmnibusResult(statistic=float(statistic), pvalue=pvalue, df=df, method=method)


def _check_connected(shared: Floats, table: ArrayLike) -> None:
    from scipy.sparse.csgraph import connected_components

    n_parts, part_of = connected_components(shared, directed=False)
    if n_parts > 1:
        apart = np.flatnonzero(part_of != np.bincount(part_of).argmax())
        names = getattr(table, "columns", np.arange(len(shared)))
        raise InputError(
            "Some models share no dataset with the rest, so they cannot be compared. "
            f"Drop these columns: {listed(names[apart])}."
        )


def _all_agree(ranks: Floats) -> bool:
    """Whether every dataset ranks the models alike."""
    return bool(np.all(ranks == ranks[0]))


def _agreement_pvalue(ranks: Floats) -> float:
    """The probability that every dataset puts its ranks in the order of the first."""
    _, tie_sizes = np.unique(ranks[0], return_counts=True)
    log_orders = math.lgamma(ranks.shape[1] + 1) - sum(math.lgamma(t + 1) for t in tie_sizes)
    return math.exp(-(len(ranks) - 1) * log_orders)


def _exact_pvalue(ranks: Floats) -> float:
    """The probability of rank sums this far apart, with each dataset's ranks in any order."""
    # A dataset on which all models tie adds the same to every sum.
    ranks = ranks[np.ptp(ranks, axis=1) > 0]
    n_datasets, n_models = ranks.shape
    if n_datasets < 2:
        return 1.0
    if _all_agree(ranks):
        return _agreement_pvalue(ranks)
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
    """Add one dataset at a time, keeping the probability of each sorted vector of rank sums."""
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
