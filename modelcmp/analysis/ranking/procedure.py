"""The omnibus and post-hoc tests of a ranking, and which of them go together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from modelcmp.analysis.methods.rules import check_correction
from modelcmp.analysis.samples.missing import MISSING_CHOICES
from modelcmp.analysis.verdicts.pairs import corrected
from modelcmp.errors import InputError, check_choice, check_probability
from modelcmp.stats.ranks import omnibus as omnibus_tests
from modelcmp.stats.ranks.omnibus import FRIEDMAN_METHODS, OmnibusResult
from modelcmp.stats.ranks.posthoc import (
    critical_difference,
    nemenyi_pvalues,
    rank_standard_error,
    rank_z_pvalues,
)
from modelcmp.stats.ranks.signed_rank import pair_effects, wilcoxon_pairs
from modelcmp.stats.ties import Floats, rank_rows

_OTHER_OMNIBUS = {
    "quade": omnibus_tests.quade,
    "aligned-ranks": omnibus_tests.aligned_ranks,
    "skillings-mack": omnibus_tests.skillings_mack,
}
_USE_SIZES = ("quade", "aligned-ranks", "wilcoxon")
# With more datasets than this, any permitted number of models can be told apart.
_PLENTY_OF_DATASETS = 30


@dataclass(frozen=True, kw_only=True)
class Procedure:
    """How a table, in which higher is better, is tested. Nemenyi's test has no `correction`."""

    alpha: float
    omnibus: str
    posthoc: str
    correction: str | None
    control: str | None
    tie_correction: bool

    @property
    def uses_sizes(self) -> bool:
        """Whether a test weighs the size of differences, and not only their order."""
        return self.omnibus in _USE_SIZES or self.posthoc in _USE_SIZES

    def test_all(self, table: Floats) -> OmnibusResult:
        if np.isnan(table).any() and (self.omnibus, self.posthoc) != ("skillings-mack", "wilcoxon"):
            raise InputError(
                'Only `omnibus="skillings-mack"` with `posthoc="wilcoxon"` can test a table with '
                "gaps. Leave those two out, or choose another `missing=`."
            )
        if np.isinf(table).any() and self.omnibus in _USE_SIZES:
            raise InputError(
                f'`omnibus="{self.omnibus}"` weighs the size of differences, and `missing="worst"` '
                "gives a failed run none. Use the default omnibus test."
            )
        if self.omnibus in _OTHER_OMNIBUS:
            return _OTHER_OMNIBUS[self.omnibus](table)
        return omnibus_tests.friedman(
            table, method=self.omnibus, tie_correction=self.tie_correction
        )

    def test_pairs(self, table: pd.DataFrame, omnibus: OmnibusResult) -> pd.DataFrame:
        """The table that `Ranking.pairs` documents."""
        scores, models = table.to_numpy(), table.columns
        first, second = self._pairs(models)
        if self.posthoc == "wilcoxon":
            pvalues, *effects = wilcoxon_pairs(scores, first, second)
        else:
            effects = list(pair_effects(scores, first, second))
            ranks = mean_ranks(scores)
            z = np.abs(ranks[first] - ranks[second]) / rank_standard_error(len(models), len(scores))
            nemenyi = self.posthoc == "nemenyi"
            pvalues = nemenyi_pvalues(z, len(models)) if nemenyi else rank_z_pvalues(z)
        adjusted = pvalues if self.correction is None else corrected(pvalues, self.correction)
        admitted = self.posthoc == "wilcoxon" or omnibus.pvalue < self.alpha
        effect_size, wins, ties, losses = effects
        return pd.DataFrame(
            {
                "first": models[first],
                "second": models[second],
                "wins": wins,
                "ties": ties,
                "losses": losses,
                "effect_size": effect_size,
                "pvalue": pvalues,
                "adjusted_pvalue": adjusted,
                "significant": (adjusted < self.alpha) & admitted,
            }
        )

    def critical_difference(self, n_datasets: int, n_models: int) -> float | None:
        if self.posthoc == "nemenyi":
            return critical_difference(n_models, n_datasets, alpha=self.alpha)
        if (self.posthoc, self.correction) == ("rank-z", "bonferroni") and self.control is not None:
            method = "bonferroni-dunn"
            return critical_difference(n_models, n_datasets, alpha=self.alpha, method=method)
        return None

    def could_separate(self, table: pd.DataFrame) -> bool:
        """Whether some pair would differ if all of these datasets agreed on one order."""
        if len(table) > _PLENTY_OF_DATASETS:
            return True
        order = np.where(table.columns == self.control, -1.0, np.arange(table.shape[1]))
        unanimous = pd.DataFrame(np.tile(order, (len(table), 1)), columns=table.columns)
        pairs = self.test_pairs(unanimous, self.test_all(unanimous.to_numpy()))
        return bool(pairs["significant"].any())

    def _pairs(self, models: pd.Index) -> tuple[NDArray[np.intp], ...]:
        if self.control is None:
            return np.triu_indices(len(models), 1)
        others = np.flatnonzero(models != self.control)
        return others, np.full_like(others, models.get_loc(self.control))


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
    check_choice("omnibus", omnibus, (*FRIEDMAN_METHODS, *_OTHER_OMNIBUS))
    if missing == "keep":
        omnibus = "skillings-mack" if omnibus == "auto" else omnibus
        posthoc = "wilcoxon" if posthoc is None else posthoc
    adjusts = control is not None or correction is not None
    if posthoc is None:
        posthoc = "rank-z" if adjusts else "nemenyi"
    check_choice("posthoc", posthoc, ("nemenyi", "rank-z", "wilcoxon"))
    if posthoc != "nemenyi":
        correction = "holm" if correction is None else correction
        check_correction(correction, control)
    elif adjusts:
        raise InputError(
            "Nemenyi's test covers all pairs and allows for their number itself, so it takes no "
            '`control=` or `correction=`. Use `posthoc="rank-z"` or `posthoc="wilcoxon"`.'
        )
    return Procedure(
        alpha=alpha,
        omnibus=omnibus,
        posthoc=posthoc,
        correction=correction,
        control=control,
        tie_correction=tie_correction,
    )


def mean_ranks(table: Floats) -> Floats:
    """Each column's mean rank. The ranks of a row with gaps are stretched to the full scale."""
    ranks = rank_rows(table)
    present = np.count_nonzero(~np.isnan(ranks), axis=1, keepdims=True)
    return np.nanmean(ranks * ((ranks.shape[1] + 1) / (present + 1)), axis=0)
