"""Scores on many datasets, laid out for a leaderboard."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from modelcmp.analysis.data.base import Data, Profile
from modelcmp.analysis.data.selection import Selection, bounds_holding, bounds_of, positions_in
from modelcmp.design import Design
from modelcmp.errors import InputError, Note
from modelcmp.stats.aggregates import runs, skill
from modelcmp.stats.aggregates.centres import trimmed_means
from modelcmp.stats.aggregates.win_rates import win_shares
from modelcmp.stats.ties import Floats, differences
from modelcmp.wording import counted, listed

# A dataset whose scores are this many times another's is on a different scale.
_SCALE_RATIO = 30


@dataclass(frozen=True, eq=False)
class DatasetTable(Data):
    """One summary for each model, over datasets that are taken as a sample."""

    selection: Selection
    # The mean of each cell, datasets by models.
    table: pd.DataFrame

    dataset = ""

    @property
    @abstractmethod
    def _estimates(self) -> Floats: ...

    @property
    def design(self) -> Design:  # type: ignore[override]
        return self.selection.scores.design

    @property
    def datasets(self) -> list[str]:
        return list(self.table.index)

    @cached_property
    def means(self) -> Mapping[str, float]:
        return dict(zip(self.table.columns, self._estimates.tolist(), strict=True))

    @property
    def higher_is_better(self) -> bool:
        """The direction of the summary, which need not be that of the scores."""
        return True

    @property
    def direction(self) -> str:
        scores = self.selection.direction_sentence
        if len(self.selection.directions) == 1:
            name = "the scores" if (name := self.selection.metric_name) == "score" else name
            scores = f"For {name}, {scores[0].lower()}{scores[1:]}"
        return f"{scores} A higher {self.metric} is better."

    @property
    def description(self) -> str:
        return f"over {counted(len(self.table), 'dataset')}"

    @property
    def subject(self) -> str:
        return f"the {self.metric} over datasets"

    def notes(self) -> Iterator[str]:
        yield "The datasets are treated as a random sample, so the result is about similar ones."

    def profile(self, higher_is_better: bool) -> Profile:
        """In the direction of the scores, which need not be that of the summary."""
        self._check_one_metric("A profile")
        scores = {model: column.dropna().to_numpy() for model, column in self._scores.items()}
        weighted = {model: (x, np.full(len(x), 1 / len(x))) for model, x in scores.items()}
        return Profile(weighted, self.selection.metric_name, self._scores_are_gains, "datasets")

    @property
    def _scores_are_gains(self) -> bool:
        return bool(self._signs[0, 0] > 0)

    @property
    def _scores(self) -> pd.DataFrame:
        return self.table

    @cached_property
    def _signs(self) -> NDArray[np.int_]:
        return self.selection.signs(self.table.index)

    def _check_one_metric(self, what: str) -> None:
        if len(metrics := self.selection.directions) > 1:
            raise InputError(
                f"{what} needs one metric, and the datasets have {listed(metrics)}. Choose one "
                "with `metric=`. Win rate and skill can combine different metrics."
            )


@dataclass(frozen=True, eq=False)
class WinRates(DatasetTable):
    """The share of its opponents that each model beats. Gaps in the table are allowed."""

    gaps_rank_last: bool

    metric = "win rate"
    setting = "win rate over datasets"
    bounds = (0.0, 1.0)

    def __post_init__(self) -> None:
        present = ~np.isnan(self.shares)
        if not present.all() and (alone := present.sum(axis=0) < 2).any():
            raise InputError(
                f"{listed(self.table.columns[alone])} can be compared on one dataset only, and an "
                "interval needs 2. Choose another `missing=`."
            )

    @cached_property
    def shares(self) -> Floats:
        return win_shares(self.gains)

    @property
    def gains(self) -> Floats:
        """The scores, with higher being better."""
        return self._scores.to_numpy() * self._signs

    @property
    def _estimates(self) -> Floats:
        return np.nanmean(self.shares, axis=0)

    @property
    def _scores(self) -> pd.DataFrame:
        if not self.gaps_rank_last:
            return self.table
        filled = np.where(self.table.isna(), -np.inf * self._signs, self.table)
        return pd.DataFrame(filled, self.table.index, self.table.columns)

    def notes(self) -> Iterator[str]:
        yield from super().notes()
        if np.isnan(self.shares).any():
            yield (
                "Each win rate is over the model's own datasets and the opponents there, so a "
                "pair's difference need not be that of its win rates."
            )


@dataclass(frozen=True, eq=False)
class Skills(DatasetTable):
    """The share of a baseline's error that each model removes."""

    baseline: str

    metric = "skill"
    setting = "skill over datasets"

    @cached_property
    def logs(self) -> Floats:
        return skill.clipped_logs(self._ratios)

    @cached_property
    def _ratios(self) -> Floats:
        scores = self.table.to_numpy()
        errors = np.where(self._signs > 0, differences(self._best_scores, scores), scores)
        if (errors < 0).any():
            raise InputError(self._refusal(*np.argwhere(errors < 0)[0]))
        return skill.error_ratios(errors, self.table.columns.get_loc(self.baseline))

    @cached_property
    def _best_scores(self) -> Floats:
        """A column with the gain of a model without error: 1, or 0 for a negated loss."""
        metrics = [self.selection.metric_of[dataset] for dataset in self.table.index]
        return np.where(np.isin(metrics, self._negated_losses), 0.0, 1.0)[:, None]

    @cached_property
    def _negated_losses(self) -> list[str]:
        """The gains that are never above 0, unless their name says that they can be."""
        is_negative = (self.table <= 0).all(axis=1) & (self.table < 0).any(axis=1)
        negated = []
        for metric, rows in self.table.groupby(dict(self.selection.metric_of)):
            suspects = rows.index[is_negative[rows.index]]
            is_loss = self.selection.directions[str(metric)] is False
            if is_loss or suspects.empty or bounds_of(str(metric))[1] == 1:
                continue
            if (rows > 0).any(axis=None):
                raise InputError(
                    f"No {metric} on {listed(sorted(suspects), 4)} is above 0, unlike on the other "
                    "datasets, so the error may be 1 − score or the score without its sign. Name "
                    "each dataset's metric in a column, or give the errors themselves with "
                    "`higher_is_better=False`."
                )
            negated.append(str(metric))
        return negated

    def _refusal(self, row: int, column: int) -> str:
        dataset, model = self.table.index[row], self.table.columns[column]
        metric = self.selection.metric_of[dataset]
        found = f"{metric} is {self.table.iat[row, column]:g} for {model!r} on {dataset!r}"
        if self._signs[row, 0] < 0:
            return f"Skill needs losses of 0 or more, and {found}. Choose another `statistic=`."
        return (
            f"Skill takes the error as 1 − score, and {found}. If the scores are percentages, "
            "divide them by 100. If they have no upper limit, choose another `statistic=`."
        )

    @property
    def _estimates(self) -> Floats:
        return skill.skill_of(self.logs.mean(axis=0))

    @property
    def description(self) -> str:
        return f"against {self.baseline}, {super().description}"

    def _error_name(self, metric: str) -> str:
        if self.selection.directions[metric] is False:
            return metric
        return f"−{metric}" if metric in self._negated_losses else f"1 − {metric}"

    def notes(self) -> Iterator[str]:
        errors = map(self._error_name, self.selection.directions)
        yield Note(
            f"Skill is the share of the error ({listed(errors, last='or')}) of {self.baseline} "
            f"that a model removes, so {self.baseline} has exactly 0."
        )
        beyond = (self._ratios > skill.MOST_RATIO) | (self._ratios < 1 / skill.MOST_RATIO)
        if beyond.any():
            names = listed(sorted(self.table.index[beyond.any(axis=1)]), 4)
            yield Note(
                f"Error ratios were clipped to 0.01–100 in {counted(int(beyond.sum()), 'cell')}, "
                f"on {names}.",
                "They still have a large influence on the result.",
            )
        yield from super().notes()


@dataclass(frozen=True, eq=False)
class Averages(DatasetTable):
    """The mean, the median or the IQM of the scores themselves."""

    statistic: str

    TITLES: ClassVar = {"mean": "mean", "median": "median", "iqm": "IQM of"}
    TRIMMED: ClassVar = {"mean": 0.0, "iqm": 0.25}

    def __post_init__(self) -> None:
        self._check_one_metric(f'`statistic="{self.statistic}"`')

    @property
    def metric(self) -> str:  # type: ignore[override]
        return f"{self.TITLES[self.statistic]} {self.selection.metric_name}"

    @property
    def setting(self) -> str:
        return f"{self.statistic} over datasets"

    @property
    def higher_is_better(self) -> bool:
        return self._scores_are_gains

    @property
    def direction(self) -> str:
        return self.selection.direction_sentence

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """Those that the metric's name suggests, as shares or as percentages, if all scores fit."""
        bounds = bounds_of(self.selection.metric_name)
        return bounds_holding(self.selection.rows["value"].to_numpy(), bounds)

    @property
    def _estimates(self) -> Floats:
        if self.statistic not in self.TRIMMED:
            return np.median(self.table, axis=0)
        return trimmed_means(self.table.to_numpy(), self.TRIMMED[self.statistic]).estimates

    @cached_property
    def unlike_scales(self) -> Note | None:
        """A note, if the scores of a few datasets are far larger than those of most."""
        sizes = self.table.abs().quantile(0.5, axis=1, interpolation="higher")
        sizes = sizes[sizes > 0].sort_index()
        if sizes.empty or sizes.max() / _SCALE_RATIO <= sizes.quantile(0.5, interpolation="lower"):
            return None
        return Note(
            f"The datasets' scales differ widely: scores are about {sizes.max():,.5g} on "
            f"{sizes.idxmax()!r} and {sizes.min():,.3g} on {sizes.idxmin()!r}, so a few datasets "
            f"dominate the {self.metric}.",
            'Normalize the scores, or use `statistic="win_rate"` with `over="datasets"`.',
        )

    def notes(self) -> Iterator[str]:
        yield from filter(None, [self.unlike_scales])
        yield from super().notes()


@dataclass(frozen=True, eq=False)
class RunAverages(Averages):
    """The mean, the median or the IQM over the runs of datasets that are held fixed."""

    setting = "resampled runs"
    FUNCTIONS: ClassVar[Mapping[str, runs.Statistic]] = {
        "mean": runs.mean,
        "median": runs.median,
        "iqm": runs.iqm,
    }

    @cached_property
    def runs_of(self) -> dict[str, runs.Runs]:
        """By dataset name and then by score, so that the order of the input changes no draw."""
        values = np.split(self._rows["value"].to_numpy(), self._model_ends)
        repeats, folds = (pd.factorize(self._rows[key])[0] for key in ("repeat", "fold"))
        seeds = np.split(repeats * (folds.max() + 1) + folds, self._model_ends)
        return dict(
            zip(self.table.columns, map(runs.Runs, values, self._sizes, seeds), strict=True)
        )

    @property
    def function(self) -> runs.Statistic:
        return self.FUNCTIONS[self.statistic]

    @cached_property
    def _rows(self) -> pd.DataFrame:
        rows = self.selection.rows
        model = positions_in(self.table.columns, rows["model"])
        dataset = positions_in(self.table.index.sort_values(), rows["dataset"])
        cell = np.where((model < 0) | (dataset < 0), -1, model * len(self.table) + dataset)
        order = np.lexsort([rows["value"], cell])[np.count_nonzero(cell < 0) :]
        return rows.assign(cell=cell).iloc[order]

    @cached_property
    def _sizes(self) -> NDArray[np.intp]:
        """The number of runs, models by datasets."""
        sizes = np.bincount(self._rows["cell"]).reshape(self.table.shape[::-1])
        if (single := sizes < 2).any():
            model, dataset = np.argwhere(single)[0]
            raise InputError(
                f'`over="runs"` needs 2 runs or more of every model on every dataset. '
                f"{self.table.columns[model]!r} has one on {sorted(self.table.index)[dataset]!r} "
                f'({counted(int(single.sum()), "such cell")}). Add runs, or use `over="datasets"`.'
            )
        return sizes

    @property
    def _model_ends(self) -> NDArray[np.intp]:
        return self._sizes.sum(axis=1).cumsum()[:-1]

    @property
    def _estimates(self) -> Floats:
        return np.array([self.function(each, each.weights) for each in self.runs_of.values()])

    @property
    def description(self) -> str:
        fewest, most = self._sizes.min(), self._sizes.max()
        count = f"{fewest:,} to {most:,}" if fewest < most else f"{most:,}"
        return f"over {count} runs on each of {counted(len(self.table), 'dataset')}"

    @property
    def subject(self) -> str:
        return f"the {self.metric} over runs"

    def profile(self, higher_is_better: bool) -> Profile:
        weighted = {model: (each.values, each.weights) for model, each in self.runs_of.items()}
        return Profile(weighted, self.selection.metric_name, higher_is_better, "runs")

    def notes(self) -> Iterator[str]:
        yield from filter(None, [self.unlike_scales])
        yield "The datasets are held fixed: the result is about new runs on them."
        if self._sizes.min() < self._sizes.max():
            yield "The numbers of runs differ, and each dataset has the same weight."
