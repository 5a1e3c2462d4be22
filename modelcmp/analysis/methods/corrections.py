"""The corrections for testing several pairs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from modelcmp.analysis.methods.references import Method
from modelcmp.errors import InputError, check_choice
from modelcmp.stats.corrections import ALL_PAIRS_CORRECTIONS, adjust_pvalues
from modelcmp.stats.ties import Floats


@dataclass(frozen=True, kw_only=True, repr=False)
class Correction(Method):
    """A method of `stats.adjust_pvalues`."""

    @property
    def needs_all_pairs(self) -> bool:
        """Whether it rests on equality being transitive, and so needs every two-sided pair."""
        return self.name in ALL_PAIRS_CORRECTIONS

    def adjust(self, pvalues: ArrayLike) -> Floats:
        """Adjusted p-values. A missing one still counts in the family, and stays missing."""
        raw = np.asarray(pvalues, dtype=float)
        adjusted = adjust_pvalues(np.nan_to_num(raw, nan=1.0), method=self.name)
        return np.where(np.isnan(raw), np.nan, adjusted)


_DEMSAR, _GARCIA, _HERRERA = ("Demšar 2006",), ("García et al. 2010",), ("García and Herrera 2008",)
HOLM = Correction(name="holm", title="Holm's correction", references=("Holm 1979",))
BONFERRONI = Correction(name="bonferroni", title="Bonferroni's correction")
CORRECTIONS = {
    correction.name: correction
    for correction in (
        HOLM,
        BONFERRONI,
        Correction(name="hochberg", title="Hochberg's correction", references=_DEMSAR),
        Correction(name="hommel", title="Hommel's correction", references=_DEMSAR),
        Correction(name="holland", title="Holland's correction", references=_GARCIA),
        Correction(
            name="finner",
            title="Finner's correction",
            references=_GARCIA,
            note="When some models differ, Finner's correction does not control the family-wise "
            "error rate.",
        ),
        Correction(name="li", title="Li's correction", references=_GARCIA),
        Correction(
            name="fdr_bh",
            title="the Benjamini–Hochberg correction",
            references=("Benjamini and Hochberg 1995",),
        ),
        Correction(
            name="shaffer", title="Shaffer's correction", references=("Shaffer 1986", *_HERRERA)
        ),
        Correction(
            name="bergmann-hommel", title="the Bergmann–Hommel correction", references=_HERRERA
        ),
        Correction(name="none", title="no correction for multiplicity"),
    )
}


def choose_correction(name: str, control: str | None) -> Correction:
    check_choice("correction", name, CORRECTIONS)
    if control is not None and CORRECTIONS[name].needs_all_pairs:
        raise InputError(
            f'`correction="{name}"` is for all pairs, so it cannot go with `control=`. '
            "Use holm, or leave the control out."
        )
    return CORRECTIONS[name]
