"""What a ranking of models over datasets found."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.analysis.methods.ranks import POSTHOC_TESTS
from modelcmp.analysis.methods.records import Pair, pair_positions
from modelcmp.analysis.pairs import beaten_by, choose_pair, sole_winner
from modelcmp.errors import InputError
from modelcmp.scores.scores import Scores
from modelcmp.stats.ranks.omnibus import OmnibusResult
from modelcmp.stats.ranks.signed_rank import beat_head_to_head


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class RankingResult:
    """The fields of a `Ranking`, which documents them, and what follows from them."""

    mean_ranks: pd.Series
    omnibus: OmnibusResult
    critical_difference: float | None
    pairs: pd.DataFrame
    notes: tuple[str, ...]
    higher_is_better: Mapping[str, bool]
    alpha: float
    posthoc: str
    correction: str | None
    control: str | None
    tie_correction: bool
    posthoc_title: str
    means: pd.DataFrame
    scores: Scores
    metric: str
    direction: str
    # What was tested: the means, with higher being better.
    _gains: pd.DataFrame

    @property
    def winner(self) -> str | None:
        """The model that is significantly better than every other, if there is one.

        There is none if another model significantly beats it head to head.
        """
        return None if self._head_to_head_rivals else sole_winner(self.beaten)

    @cached_property
    def _head_to_head_rivals(self) -> list[str]:
        """The models that beat the winner by mean rank, each in a test of the two alone."""
        leader, models = sole_winner(self.beaten), self._gains.columns
        if leader is None or len(models) == 2 or not POSTHOC_TESTS[self.posthoc].on_mean_ranks:
            return []
        rivals = beat_head_to_head(self._gains.to_numpy(), list(models).index(leader), self.alpha)
        return list(models[rivals])

    @cached_property
    def beaten(self) -> dict[str, set[str]]:
        """For each model, those that it is significantly better than."""
        if not POSTHOC_TESTS[self.posthoc].on_mean_ranks:
            return beaten_by(self.pairs, self.pairs["effect_size"] > 0)
        first, second = (
            self.mean_ranks[self.pairs[side]].to_numpy() for side in ("first", "second")
        )
        return beaten_by(self.pairs, first < second)

    @property
    def pvalue(self) -> float:
        """The p-value of the omnibus test."""
        return self.omnibus.pvalue

    @property
    def n_datasets(self) -> int:
        """The number of datasets that were ranked."""
        return len(self.means)

    @property
    def pvalues(self) -> pd.DataFrame:
        """Adjusted p-values, model by model: 1 on the diagonal, NaN for an untested pair."""
        return self._square("adjusted_pvalue", diagonal=1.0, untested=np.nan)

    @cached_property
    def groups(self) -> tuple[tuple[str, ...], ...]:
        """The diagram's bars: the longest runs of models, by rank, in which no pair differs."""
        if self.control is not None:
            return ()
        models, differ = tuple(self.mean_ranks.index), np.triu(self._significant.to_numpy())
        first_rival = np.where(differ.any(axis=1), differ.argmax(axis=1), len(models))
        ends = np.minimum.accumulate(first_rival[::-1])[::-1]
        return tuple(
            models[start:end]
            for start, end in enumerate(ends)
            if end - start > 1 and (start == 0 or end > ends[start - 1])
        )

    @cached_property
    def loose_pairs(self) -> tuple[Pair, ...]:
        """The pairs that do not differ significantly, and yet share no bar."""
        if self.control is not None:
            return ()
        models, settled = self.mean_ranks.index, self._significant.to_numpy(copy=True)
        for group in self.groups:
            bar = slice(models.get_loc(group[0]), models.get_loc(group[-1]) + 1)
            settled[bar, bar] = True
        first, second = np.nonzero(np.triu(~settled, 1))
        return tuple(zip(models[first], models[second], strict=True))

    @property
    def _significant(self) -> pd.DataFrame:
        return self._square("significant", diagonal=False, untested=False)

    def _square(self, column: str, *, diagonal: Any, untested: Any) -> pd.DataFrame:
        models = self.mean_ranks.index
        first, second = (at[self.pairs.index] for at in pair_positions(list(models), self.control))
        square = np.where(np.eye(len(models), dtype=bool), diagonal, untested)
        square[first, second] = square[second, first] = self.pairs[column]
        return pd.DataFrame(square, models, models)

    def _scores_of(self, pair: Pair | None) -> tuple[pd.Series, pd.Series]:
        if len(self.higher_is_better) > 1:
            raise InputError("The datasets have unlike metrics. Rank on one, with `metric=`.")
        first, second = choose_pair(pair, list(self.means.columns), self.control)
        shared = self.means[[first, second]].dropna()
        return shared[first], shared[second]
