"""The omnibus and post-hoc tests of a ranking. They take a table in which higher is better."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from modelcmp.analysis.methods.records import Method
from modelcmp.errors import InputError
from modelcmp.stats.ranks import omnibus
from modelcmp.stats.ranks.omnibus import OmnibusResult
from modelcmp.stats.ranks.posthoc import (
    critical_difference,
    nemenyi_pvalues,
    rank_standard_error,
    rank_z_pvalues,
)
from modelcmp.stats.ranks.signed_rank import PairTests, pair_effects, wilcoxon_pairs
from modelcmp.stats.ties import Floats, differences, rank_rows

Positions = NDArray[np.intp]


@dataclass(frozen=True, kw_only=True, repr=False)
class RankTest(Method):
    # Whether it weighs the size of differences, and not only their order.
    uses_sizes: bool = False
    takes_gaps: bool = False


@dataclass(frozen=True, kw_only=True, repr=False)
class OmnibusTest(RankTest):
    """A test of whether any models differ."""

    # None for a form of Friedman's test, which `stats.friedman` knows by the same name.
    function: Callable[[Floats], OmnibusResult] | None = None
    symbol: str = "χ²"

    def run(self, table: Floats, *, tie_correction: bool) -> OmnibusResult:
        if self.function is not None:
            return self.function(table)
        return omnibus.friedman(table, method=self.name, tie_correction=tie_correction)


@dataclass(frozen=True, kw_only=True, repr=False)
class PosthocTest(RankTest):
    """A test of pairs, given the positions of their first and of their second models."""

    run: Callable[[Floats, Positions, Positions], PairTests]
    # Whether its p-values allow for all pairs already.
    corrects_itself: bool = False
    # Whether it compares mean ranks, and so only counts once the omnibus test has rejected.
    on_mean_ranks: bool = True
    # The gap in mean rank beyond which a pair differs, given the table and α, if there is one.
    critical_difference: Callable[[Floats, float], float | None] | None = None


def mean_ranks(table: Floats) -> Floats:
    """Each column's mean rank. The ranks of a row with gaps are stretched to the full scale."""
    ranks = rank_rows(table)
    present = np.count_nonzero(~np.isnan(ranks), axis=1, keepdims=True)
    return np.nanmean(ranks * ((ranks.shape[1] + 1) / (present + 1)), axis=0)


def _z(table: Floats, first: Positions, second: Positions) -> Floats:
    ranks = mean_ranks(table)
    return np.abs(ranks[first] - ranks[second]) / rank_standard_error(len(ranks), len(table))


def _nemenyi(table: Floats, first: Positions, second: Positions) -> PairTests:
    pvalues = nemenyi_pvalues(_z(table, first, second), table.shape[1])
    return PairTests(pvalues, *pair_effects(table, first, second))


def _nemenyi_gap(table: Floats, alpha: float) -> float:
    return critical_difference(table.shape[1], len(table), alpha=alpha)


def _rank_z(table: Floats, first: Positions, second: Positions) -> PairTests:
    return PairTests(rank_z_pvalues(_z(table, first, second)), *pair_effects(table, first, second))


def _signs(table: Floats, first: Positions, second: Positions) -> PairTests:
    if table.shape[1] > 2:
        raise InputError('`posthoc="sign"` is for two models. Use `posthoc="wilcoxon"`.')
    effects = pair_effects(table, first, second)
    return PairTests(_sign_pvalues(effects.wins, effects.wins + effects.losses), *effects)


def _sign_pvalues(wins: Positions, n_untied: Positions) -> Floats:
    return np.minimum(2 * special.bdtr(np.minimum(wins, n_untied - wins), n_untied, 0.5), 1.0)


def _sign_gap(table: Floats, alpha: float) -> float:
    """Two mean ranks differ by (wins − losses) / N, which moves in steps of 2 / N."""
    n_untied = np.count_nonzero(differences(*table.T), keepdims=True)
    losses = np.arange(n_untied.item() // 2 + 1)
    fewest_kept = np.count_nonzero(_sign_pvalues(losses, n_untied) < alpha)
    return float(n_untied.item() - 2 * fewest_kept + 1) / len(table)


_FRIEDMAN = ("Friedman 1937", "Demšar 2006")
OMNIBUS_TESTS = {
    test.name: test
    for test in (
        OmnibusTest(name="auto", title="Friedman test", references=_FRIEDMAN),
        OmnibusTest(name="chi2", title="Friedman test", references=_FRIEDMAN),
        OmnibusTest(
            name="iman-davenport",
            title="Friedman test (Iman–Davenport)",
            references=("Friedman 1937", "Iman and Davenport 1980", "Demšar 2006"),
        ),
        OmnibusTest(name="exact", title="Friedman test (exact)", references=_FRIEDMAN),
        OmnibusTest(
            name="quade",
            title="Quade test",
            function=omnibus.quade,
            symbol="F",
            uses_sizes=True,
            references=("Quade 1979",),
        ),
        OmnibusTest(
            name="aligned-ranks",
            title="Friedman aligned-ranks test",
            function=omnibus.aligned_ranks,
            uses_sizes=True,
            references=("García et al. 2010",),
        ),
        OmnibusTest(
            name="skillings-mack",
            title="Skillings–Mack test",
            function=omnibus.skillings_mack,
            takes_gaps=True,
            references=("Skillings and Mack 1981",),
        ),
    )
}
NEMENYI = PosthocTest(
    name="nemenyi",
    title="Nemenyi test",
    run=_nemenyi,
    corrects_itself=True,
    critical_difference=_nemenyi_gap,
    references=("Nemenyi 1963",),
)
RANK_Z = PosthocTest(name="rank-z", title="Rank-z test", run=_rank_z, references=("Demšar 2006",))
WILCOXON = PosthocTest(
    name="wilcoxon",
    title="Wilcoxon signed-rank test",
    run=wilcoxon_pairs,
    on_mean_ranks=False,
    uses_sizes=True,
    takes_gaps=True,
    references=("Wilcoxon 1945", "Benavoli et al. 2016"),
)
# Tied datasets water down the tests of mean ranks. Friedman's exact test of two models is this.
SIGN = PosthocTest(
    name="sign",
    title="Exact sign test",
    run=_signs,
    corrects_itself=True,
    critical_difference=_sign_gap,
    references=("Demšar 2006",),
)
POSTHOC_TESTS = {test.name: test for test in (NEMENYI, RANK_Z, WILCOXON, SIGN)}
