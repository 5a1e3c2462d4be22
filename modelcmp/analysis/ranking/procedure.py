"""Which omnibus test, post-hoc test and correction go together, and running them on a table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from modelcmp.analysis.methods.corrections import BONFERRONI, HOLM, Correction, choose_correction
from modelcmp.analysis.methods.ranks import (
    NEMENYI,
    OMNIBUS_TESTS,
    POSTHOC_TESTS,
    RANK_Z,
    WILCOXON,
    OmnibusTest,
    PosthocTest,
)
from modelcmp.analysis.methods.rules import pair_positions
from modelcmp.analysis.samples.missing import MISSING_CHOICES
from modelcmp.errors import InputError, check_choice, check_probability
from modelcmp.stats.ranks.omnibus import OmnibusResult
from modelcmp.stats.ranks.posthoc import critical_difference
from modelcmp.stats.ties import Floats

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
                "gaps. Leave those two out, or choose another `missing=`."
            )
        if np.isinf(table).any() and self.omnibus.uses_sizes:
            raise InputError(
                f'`omnibus="{self.omnibus.name}"` weighs the size of differences, and '
                '`missing="worst"` gives a failed run none. Use the default omnibus test.'
            )
        return self.omnibus.run(table, tie_correction=self.tie_correction)

    def test_pairs(self, table: pd.DataFrame, omnibus: OmnibusResult) -> pd.DataFrame:
        """The table that `Ranking.pairs` documents."""
        models = table.columns
        first, second = pair_positions(models, self.control)
        found = self.posthoc.run(table.to_numpy(), first, second)
        adjusted = self.correction.adjust(found.pvalue) if self.correction else found.pvalue
        admitted = not self.posthoc.on_mean_ranks or omnibus.pvalue < self.alpha
        return pd.DataFrame(
            {
                "first": models[first],
                "second": models[second],
                "wins": found.wins,
                "ties": found.ties,
                "losses": found.losses,
                "effect_size": found.effect_size,
                "pvalue": found.pvalue,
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
        pairs = self.test_pairs(unanimous, self.test_all(unanimous.to_numpy()))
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
    check_choice("missing", missing, MISSING_CHOICES)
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
