"""Signed ranks, their sums and their p-values, with a row for each pair of models."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from modelcmp.stats.ranks.signed_rank_null import exact_cdf, normal_cdf
from modelcmp.stats.result import Alternative
from modelcmp.stats.ties import Floats, gap_noise, rank_sorted


@dataclass(frozen=True)
class SignedRanks:
    """The ranks of each row's differences by size; a zero or missing difference has rank 0."""

    ranks: Floats
    w_plus: Floats
    w_minus: Floats
    wins: NDArray[np.intp]
    ties: NDArray[np.intp]
    losses: NDArray[np.intp]

    def effect_sizes(self) -> Floats:
        """The rank-biserial correlations."""
        total = self.w_plus + self.w_minus
        blank = np.where(self.ties > 0, 0.0, np.nan)
        return np.divide(self.w_plus - self.w_minus, total, out=blank, where=total > 0)

    def pvalues(self, alternative: Alternative, exact_up_to: float) -> Floats:
        """Exact for rows with at most `exact_up_to` non-zero differences, else normal."""
        if alternative == "two-sided":
            rank_sums, sides = np.minimum(self.w_plus, self.w_minus), 2
        else:
            rank_sums, sides = self.w_plus if alternative == "less" else self.w_minus, 1
        sizes = self.wins + self.losses
        tails = np.where(self.ties > 0, 1.0, np.nan)
        large = sizes > exact_up_to
        for rows, cdf in ((large, normal_cdf), (~large & (sizes > 0), exact_cdf)):
            if rows.any():
                tails[rows] = cdf(rank_sums[rows], self.ranks[rows])
        return np.minimum(sides * tails, 1.0)


def signed_ranks(gaps: Floats, noise: Floats) -> SignedRanks:
    """Rank each row of differences, of which those within their `noise` are zero or tied."""
    sizes = np.abs(gaps)
    zero = sizes <= noise
    # Zeros go below every size, so that none ties with a small difference.
    np.putmask(sizes, zero, -np.inf)
    row_starts = np.arange(len(gaps))[:, None] * gaps.shape[1]
    order = np.argsort(sizes, axis=1) + row_starts
    ordered = sizes.take(order)
    ties = np.count_nonzero(zero, axis=1)
    counted = ordered > 0
    ranks = (rank_sorted(ordered, gap_noise(ordered, noise.take(order))) - ties[:, None]) * counted
    won = gaps > noise
    wins = np.count_nonzero(won, axis=1)
    w_plus = np.einsum("ij,ij->i", ranks, won.take(order))
    losses = np.count_nonzero(counted, axis=1) - wins
    return SignedRanks(ranks, w_plus, ranks.sum(axis=1) - w_plus, wins, ties, losses)
