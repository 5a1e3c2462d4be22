"""Which pairs of models differ in mean rank."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from modelcmp.errors import check_choice, check_count, check_probability
from modelcmp.stats.ranks.normal_range import range_isf, range_sf
from modelcmp.stats.score_arrays import as_table
from modelcmp.stats.ties import Floats, rank_rows


@dataclass(frozen=True, kw_only=True, eq=False)
class NemenyiResult:
    """Two k×k arrays, or DataFrames labelled by model if the table was one.

    Attributes:
        statistic: z, the gap between two mean ranks over its standard error.
        pvalue: The p-values, which already allow for all pairs being tested.
    """

    statistic: Any
    pvalue: Any


def nemenyi(table: ArrayLike) -> NemenyiResult:
    """Compare the mean ranks of all pairs of models (Nemenyi 1963; Demšar 2006).

    z = |R₁ − R₂| / √(k(k + 1) / 6N), and the p-value is the chance that the range of k standard
    normals exceeds z√2. Use it after `friedman` has rejected.

    Args:
        table: A row per dataset and a column per model.
    """
    ranks = rank_rows(as_table(table))
    n_datasets, n_models = ranks.shape
    sums = ranks.sum(axis=0)
    z = np.abs(sums[:, None] - sums) / n_datasets / rank_standard_error(n_models, n_datasets)
    pvalues = nemenyi_pvalues(z, n_models)
    if isinstance(table, pd.DataFrame):
        z, pvalues = (pd.DataFrame(square, table.columns, table.columns) for square in (z, pvalues))
    return NemenyiResult(statistic=z, pvalue=pvalues)


def critical_difference(
    n_models: int, n_datasets: int, *, alpha: float = 0.05, method: str = "nemenyi"
) -> float:
    """The gap between two mean ranks beyond which they differ: q √(k(k + 1) / 6N).

    Args:
        n_models: k.
        n_datasets: N.
        alpha: The chance of any false claim among the comparisons.
        method: "nemenyi" for all pairs, where q is the studentized range quantile over √2; or
            "bonferroni-dunn" against one control, where q is the normal quantile at α / 2(k − 1).

    Examples:
        >>> round(critical_difference(3, 4), 3)
        1.657
    """
    check_count("n_models", n_models, 2)
    check_count("n_datasets", n_datasets)
    check_probability("alpha", alpha)
    check_choice("method", method, ("nemenyi", "bonferroni-dunn"))
    if method == "nemenyi":
        quantile = range_isf(alpha, n_models) / math.sqrt(2)
    else:
        quantile = -special.ndtri(alpha / (2 * (n_models - 1)))
    return float(quantile * rank_standard_error(n_models, n_datasets))


def rank_standard_error(n_models: int, n_datasets: int) -> float:
    """The standard error of the gap between two mean ranks."""
    return math.sqrt(n_models * (n_models + 1) / 6 / n_datasets)


def rank_z_pvalues(z: ArrayLike) -> Floats:
    """Two-sided p-values, each for one pair on its own."""
    return 2 * special.ndtr(-np.abs(np.asarray(z, dtype=float)))


def nemenyi_pvalues(z: ArrayLike, n_models: int) -> Floats:
    """Two-sided p-values that allow for all pairs of `n_models` being tested."""
    return range_sf(math.sqrt(2) * np.abs(np.asarray(z, dtype=float)), n_models)
