"""The tests of a ranking, and which go together. They take a table in which higher is better."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from modelcmp.analysis.methods.corrections import BONFERRONI, HOLM, Correction, choose_correction
from modelcmp.analysis.methods.records import pair_positions
from modelcmp.analysis.methods.references import Method
from modelcmp.errors import InputError, check_choice, check_probability
from modelcmp.stats.ranks.omnibus import (
    OmnibusResult,
    aligned_ranks,
    friedman,
    quade,
    skillings_mack,
)
from modelcmp.stats.ranks.posthoc import (
    critical_difference,
    nemenyi_pvalues,
    rank_standard_error,
    rank_z_pvalues,
)
from modelcmp.stats.ranks.signed_rank import pair_effects, sign_pvalues, wilcoxon_pairs
from modelcmp.stats.ties import Floats, differences, rank_rows

# The positions of each pair's first model, and those of its second.
PairPositions = tuple[NDArray[np.intp], ...]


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
        return friedman(table, method=self.name, tie_correction=tie_correction)


@dataclass(frozen=True, kw_only=True, repr=False)
class PosthocTest(RankTest):
    """A test of pairs, given a table, its mean ranks and the positions of each pair's models."""

    # It returns each pair's p-value, and a number that is positive if the first model is ahead.
    run: Callable[[Floats, Floats, PairPositions], tuple[Floats, Floats]]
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


def _z(ranks: Floats, pairs: PairPositions, n_datasets: int) -> Floats:
    first, second = pairs
    return (ranks[second] - ranks[first]) / rank_standard_error(len(ranks), n_datasets)


def _nemenyi(table: Floats, ranks: Floats, pairs: PairPositions) -> tuple[Floats, Floats]:
    z = _z(ranks, pairs, len(table))
    return nemenyi_pvalues(z, len(ranks)), z


def _nemenyi_gap(table: Floats, alpha: float) -> float:
    return critical_difference(table.shape[1], len(table), alpha=alpha)


def _rank_z(table: Floats, ranks: Floats, pairs: PairPositions) -> tuple[Floats, Floats]:
    z = _z(ranks, pairs, len(table))
    return rank_z_pvalues(z), z


def _wilcoxon(table: Floats, ranks: Floats, pairs: PairPositions) -> tuple[Floats, Floats]:
    found = wilcoxon_pairs(table, *pairs)
    return found.pvalue, found.effect_size


def _signs(table: Floats, ranks: Floats, pairs: PairPositions) -> tuple[Floats, Floats]:
    if table.shape[1] > 2:
        raise InputError('`posthoc="sign"` is for two models. Use `posthoc="wilcoxon"`.')
    effects = pair_effects(table, *pairs)
    return sign_pvalues(effects.wins, effects.losses), _z(ranks, pairs, len(table))


def _sign_gap(table: Floats, alpha: float) -> float:
    """Two mean ranks differ by (wins − losses) / N, which moves in steps of 2 / N."""
    n_untied = np.count_nonzero(differences(*table.T), keepdims=True)
    losses = np.arange(n_untied.item() // 2 + 1)
    fewest_kept = np.count_nonzero(sign_pvalues(n_untied - losses, losses) < alpha)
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
            function=quade,
            symbol="F",
            uses_sizes=True,
            references=("Quade 1979",),
        ),
        OmnibusTest(
            name="aligned-ranks",
            title="Friedman aligned-ranks test",
            function=aligned_ranks,
            uses_sizes=True,
            references=("García et al. 2010",),
        ),
        OmnibusTest(
            name="skillings-mack",
            title="Skillings–Mack test",
            function=skillings_mack,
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
    run=_wilcoxon,
    on_mean_ranks=False,
    uses_sizes=True,
    takes_gaps=True,
    references=("Wilcoxon 1945", "Benavoli et al. 2016"),
)
# Tied datasets weaken the tests of mean ranks. Friedman's exact test of two models is this.
SIGN = PosthocTest(
    name="sign",
    title="Exact sign test",
    run=_signs,
    corrects_itself=True,
    critical_difference=_sign_gap,
    references=("Demšar 2006",),
)
POSTHOC_TESTS = {test.name: test for test in (NEMENYI, RANK_Z, WILCOXON, SIGN)}


# With more datasets than this, any permitted number of models can be told apart.
_PLENTY_OF_DATASETS = 30


@dataclass(frozen=True, kw_only=True)
class Procedure:
    """How a table, in which higher is better, is tested."""

    alpha: float
    omnibus: OmnibusTest
    posthoc: PosthocTest
    correction: Correction | None
    control: str | None
    tie_correction: bool

    def test_all(self, table: Floats) -> OmnibusResult:
        if np.isnan(table).any() and not (self.omnibus.takes_gaps and self.posthoc.takes_gaps):
            raise InputError(
                'Only `omnibus="skillings-mack"` with `posthoc="wilcoxon"` can test a table with '
                "missing scores. Leave those two out, or choose another `missing=`."
            )
        if np.isinf(table).any() and self.omnibus.uses_sizes:
            raise InputError(
                f'`omnibus="{self.omnibus.name}"` weighs the size of differences, and '
                '`missing="worst"` gives a failed run none. Use the default omnibus test.'
            )
        return self.omnibus.run(table, tie_correction=self.tie_correction)

    def test_pairs(
        self, table: pd.DataFrame, ranks: Floats, omnibus: OmnibusResult
    ) -> pd.DataFrame:
        """The columns of `Ranking.pairs` that the verdict rests on, and `first_is_ahead`."""
        models = table.columns
        first, second = pair_positions(models, self.control)
        pvalues, leads = self.posthoc.run(table.to_numpy(), ranks, (first, second))
        adjusted = self.correction.adjust(pvalues) if self.correction else pvalues
        admitted = not self.posthoc.on_mean_ranks or omnibus.pvalue < self.alpha
        return pd.DataFrame(
            {
                "first": models[first],
                "second": models[second],
                "first_is_ahead": leads > 0,
                "pvalue": pvalues,
                "adjusted_pvalue": adjusted,
                "significant": (adjusted < self.alpha) & admitted,
            }
        )

    @property
    def is_bonferroni_dunn(self) -> bool:
        return (self.posthoc, self.correction) == (RANK_Z, BONFERRONI) and self.control is not None

    @property
    def posthoc_title(self) -> str:
        if self.correction is None:
            return self.posthoc.title
        against = "" if self.control is None else f" against {self.control}"
        if self.is_bonferroni_dunn:
            return f"Bonferroni–Dunn test{against}"
        return f"{self.posthoc.title}s{against} with {self.correction.title}"

    def critical_difference(self, table: pd.DataFrame) -> float | None:
        n_datasets, n_models = table.shape
        if self.is_bonferroni_dunn:
            method = "bonferroni-dunn"
            return critical_difference(n_models, n_datasets, alpha=self.alpha, method=method)
        find = self.posthoc.critical_difference
        return find(table.to_numpy(), self.alpha) if find else None

    def could_separate(self, table: pd.DataFrame) -> bool:
        """Whether some pair would differ if all of these datasets agreed on one order."""
        if len(table) > _PLENTY_OF_DATASETS:
            return True
        order = np.where(table.columns == self.control, -1.0, np.arange(table.shape[1]))
        unanimous = pd.DataFrame(np.tile(order, (len(table), 1)), columns=table.columns)
        scores = unanimous.to_numpy()
        pairs = self.test_pairs(unanimous, mean_ranks(scores), self.test_all(scores))
        return bool(pairs["significant"].any())


def choose_procedure(
    *,
    alpha: float,
    omnibus: str,
    posthoc: str | None,
    correction: str | None,
    control: str | None,
    missing: str,
    tie_correction: bool,
) -> Procedure:
    """Fill in the defaults, and refuse a combination that makes no sense."""
    check_probability("alpha", alpha)
    check_choice("omnibus", omnibus, OMNIBUS_TESTS)
    overall = OMNIBUS_TESTS[omnibus]
    adjusts = control is not None or correction is not None
    pairwise = RANK_Z if adjusts else NEMENYI
    if missing == "keep":
        pairwise = WILCOXON
        if omnibus == "auto":
            overall = next(test for test in OMNIBUS_TESTS.values() if test.takes_gaps)
    if posthoc is not None:
        check_choice("posthoc", posthoc, POSTHOC_TESTS)
        pairwise = POSTHOC_TESTS[posthoc]
    if pairwise.corrects_itself and adjusts:
        raise InputError(
            f"The {pairwise.title} covers all pairs and allows for their number itself, so it "
            'takes no `control=` or `correction=`. Use `posthoc="rank-z"` or `posthoc="wilcoxon"`.'
        )
    adjustment = choose_correction(HOLM.name if correction is None else correction, control)
    return Procedure(
        alpha=alpha,
        omnibus=overall,
        posthoc=pairwise,
        correction=None if pairwise.corrects_itself else adjustment,
        control=control,
        tie_correction=tie_correction,
    )
