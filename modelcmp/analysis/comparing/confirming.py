"""Checks each claim that rests on resampled scores with the stricter half-sample t-test."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from modelcmp.analysis.methods.evidence import each_pair
from modelcmp.analysis.methods.over_splits import cautions_on_halves, half_sample_test
from modelcmp.analysis.methods.rules import Rules, pair_positions
from modelcmp.analysis.samples.split_scores import SplitScores
from modelcmp.stats.over_splits.half_sample import BEYOND_DOUBT, is_beyond_doubt
from modelcmp.stats.over_splits.t_tests import paired_t_pairs
from modelcmp.stats.ties import Floats
from modelcmp.wording import counted, listed, p_equals


def how_to_check(*, is_kfold: bool, asked: bool) -> str:
    """If a check was `asked` for, `compare` made only the halves that its own claims needed."""
    if not is_kfold:
        return "k-fold and `confirm=True`"
    return "`confirm=True`" + " in evaluate or benchmark, which always make its fits" * asked


@dataclass(frozen=True)
class Confirmation:
    """What became of the claims, which are the significant ones among the `pairs`."""

    sample: SplitScores
    rules: Rules
    pairs: pd.DataFrame
    higher_is_better: bool

    @cached_property
    def pvalues(self) -> Floats:
        """The corrected half-sample p-value of each claim whose models both have halves."""
        sample, raw = self.sample, self.pairs["pvalue"].to_numpy(copy=True)
        halved = self.pairs[["first", "second"]].isin([*sample.halves]).all(axis=1).to_numpy()
        test = partial(half_sample_test, sample, alternative=self.rules.alternative)
        results = each_pair(test, self.pairs.loc[halved, ["first", "second"]].to_numpy().tolist())
        raw[halved] = [result.pvalue if result else np.nan for result in results]
        return np.where(halved & self._claims, self.rules.adjustment.adjust(raw), np.nan)

    @cached_property
    def confirmed(self) -> pd.Series:
        """True or False for each claim that was checked, and otherwise missing."""
        verdicts = pd.Series(self.pvalues < self.rules.alpha, dtype="boolean")
        return verdicts.where(~np.isnan(self.pvalues)).mask(self._beyond_doubt, True)

    def doubts(self) -> Iterator[str]:
        """What the verdict says of the claims that failed, for a script that never prints it."""
        if (failed := self.confirmed.eq(False).fillna(False).to_numpy(bool)).any():
            claims = (" may be better than ".join(pair) for pair in self._sides(failed))
            pvalues = listed(map(p_equals, self.pvalues[failed]), 3)
            yield (
                f"{listed(claims, 3)}, but the stricter half-sample t-test does not confirm it "
                f"({pvalues})."
            )

    def cautions(self) -> Iterator[str]:
        if not np.isnan(self.pvalues).all():
            yield from cautions_on_halves(self.sample)

    def notes(self) -> Iterator[str]:
        n_claims, n_confirmed = self._claims.sum(), self.confirmed.sum()
        if n_confirmed and len(self.pairs) == 1 and self._beyond_doubt[0]:
            yield (
                f"The statistic is over {BEYOND_DOUBT:g} times its critical value, which confirms "
                "it without the stricter half-sample t-test."
            )
        elif n_confirmed and len(self.pairs) == 1:
            yield f"The stricter half-sample t-test confirms it ({p_equals(self.pvalues[0])})."
        elif self.confirmed.notna().any() and len(self.pairs) > 1:
            yield (
                f"Confirmed, by the stricter half-sample t-test or by a statistic over "
                f"{BEYOND_DOUBT:g} times its critical value: {n_confirmed:,} of "
                f"{counted(n_claims, 'significant pair')}."
            )
        if not self.confirmed.all():
            yield "Not confirmed does not mean no difference: the stricter test misses real ones."
        if self._unchecked.any() or self.pairs.empty:
            yield self._why_unchecked()

    def _why_unchecked(self) -> str:
        sides = self._sides(self._unchecked)
        involved = set().union(*sides) or self.sample.models
        claim = "The claim" if sides else "The interval"
        if len(self.pairs) > 1:
            claim += f" for {listed(map(' − '.join, sides), 3)}"
        for name, reason in self.sample.unhalvable.items():
            if name in involved:
                return f"{claim} could not be checked by the half-sample t-test: {reason}."
        how = how_to_check(is_kfold=self.sample.design.is_kfold, asked=self.sample.info.confirms)
        return (
            f"{claim} was not checked, and may be too sure with an unstable learner or a rare "
            f"class. To check it, fit the models with {how}."
        )

    def _sides(self, chosen: NDArray[np.bool_]) -> list[tuple[str, str]]:
        """The model that is ahead, and the other, in the chosen pairs."""
        rows = self.pairs[chosen].itertuples()
        return [
            (p.first, p.second)
            if (p.difference > 0) == self.higher_is_better
            else (p.second, p.first)
            for p in rows
        ]

    @property
    def _claims(self) -> NDArray[np.bool_]:
        return self.pairs["significant"].to_numpy()

    @property
    def _unchecked(self) -> NDArray[np.bool_]:
        return self._claims & self.confirmed.isna().to_numpy()

    @cached_property
    def _beyond_doubt(self) -> NDArray[np.bool_]:
        """The claims without halves whose corrected t would survive any likely extra variance."""
        sample, rules = self.sample, self.rules
        beyond = self._claims & np.isnan(self.pvalues) & sample.info.confirms
        if beyond.any():
            first, second = (side[beyond] for side in pair_positions(sample.models, rules.control))
            results = paired_t_pairs(
                sample.values.to_numpy(),
                first,
                second,
                test_train_ratio=sample.test_train_ratio,
                alternative=rules.alternative,
            )
            # No correction asks more of a pair than Bonferroni's does.
            level = rules.alpha / len(self.pairs)
            beyond[beyond] = [bool(result and is_beyond_doubt(result, level)) for result in results]
        return beyond
