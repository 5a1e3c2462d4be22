"""Pairs the models' scores item by item, and makes a test set of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from modelcmp import direction
from modelcmp.analysis.data.dependence import row_labels
from modelcmp.analysis.data.folds import BY_ITEM
from modelcmp.analysis.data.one_test_set import Inputs
from modelcmp.analysis.data.runs import named_runs
from modelcmp.choices import require_directions
from modelcmp.columns import UNNAMED_METRIC, as_times
from modelcmp.errors import InputError, check_choice
from modelcmp.metrics import items as item_metrics
from modelcmp.metrics.formula import Array
from modelcmp.metrics.target import is_indicator
from modelcmp.readers.item_sources import find_items
from modelcmp.readers.items import Items, ModelItems
from modelcmp.readers.options import Options
from modelcmp.scores.record import MetricInfo
from modelcmp.wording import counted, listed

MISSING_CHOICES = ("raise", "drop-items", "drop-models", "worst")
# Beyond this, sums overflow.
_LARGEST_SCORE = 1e300


def item_inputs(
    sources: Any,
    options: Options,
    missing: str,
    statistic: item_metrics.Statistic | None,
    model_of: Mapping[str, str] | None,
) -> Inputs:
    """Read and pair the items. Unless `model_of` is given, a column may name training runs."""
    check_choice("missing", missing, MISSING_CHOICES)
    found, k = _read(sources, options)
    models = _with_shared_counts(found.models)
    if model_of is None:
        models, model_of = _split_runs(models)
    name = _metric_name(models, options, statistic)
    table = _ItemTable(models, options.about, found.notes)
    known = direction.settle_directions({name: _direction(name, models)}, options.higher_is_better)
    table.settle_missing(missing, {name: known[name]}, model_of)
    table.combine_samples(k)
    table.put_in_order(is_series=options.is_series)
    if len(table.kept) < 2:
        raise InputError(f"A comparison needs at least 2 items; got {len(table.kept)}.")
    higher_is_better = require_directions(known)[name]
    if statistic is None:
        scorer, info = item_metrics.item_mean(name), MetricInfo(higher_is_better, BY_ITEM)
    else:
        scorer = item_metrics.corpus_metric(name, statistic, models[0].counts)
        info = MetricInfo(higher_is_better, metric=scorer)
    columns = slice(None) if len(models[0].counts) > 1 else 0
    return Inputs(
        metrics={name: (scorer, info)},
        target=item_metrics.NO_TRUTH,
        y=np.zeros(len(table.kept)),
        outputs={m: {scorer.response: own[table.kept, columns]} for m, own in table.scores.items()},
        index=table.items[table.kept],
        notes=table.notes,
        about={keyword: labels[table.kept] for keyword, labels in table.about.items()},
        model_of={run: model for run, model in model_of.items() if run in table.scores},
    )


def _read(sources: Any, options: Options) -> tuple[Items, int]:
    """The items, and the k of the pass@k to compute from their samples; 1 for their mean."""
    k = item_metrics.samples_asked_for(options.metric)
    if k is None or options.wants_counts:
        return find_items(sources, options), 1
    try:
        samples = find_items(sources, replace(options, metric=None))
    except InputError:  # Several columns may hold the scores, and `metric=` may name one.
        return find_items(sources, options), 1
    if samples.models[0].metric != UNNAMED_METRIC:
        try:  # The source may have a column of that name.
            return find_items(sources, options), 1
        except InputError:
            # Without samples, pass@k cannot be computed from a score of another name.
            if k > 1 and all(model.ids.is_unique for model in samples.models):
                raise
    models = [replace(model, metric=str(options.metric)) for model in samples.models]
    return replace(samples, models=models), k


def _with_shared_counts(models: Sequence[ModelItems]) -> Sequence[ModelItems]:
    if not models[0].counts:
        return models
    shared = tuple(c for c in models[0].counts if all(c in model.counts for model in models))
    if not shared:
        raise InputError("The models share no column of counts. Give the columns the same names.")
    return [
        replace(model, counts=shared, values=model.values[:, list(map(model.counts.index, shared))])
        for model in models
    ]


def _split_runs(models: Sequence[ModelItems]) -> tuple[Sequence[ModelItems], Mapping[str, str]]:
    """An entry for each training run that the source names, and the model of each."""
    if all(model.runs is None for model in models):
        return models, {}
    runs = named_runs({model.name: _runs_of(model) for model in models})
    return [replace(run, name=name) for name, run in runs.outputs.items()], runs.model_of


def _runs_of(model: ModelItems) -> dict[Any, ModelItems]:
    # Runs that each have items of their own are parts of one test set.
    if model.runs is None or model.ids.is_unique:
        return {0: model}
    runs = {}
    for label, at in pd.Series(model.runs).groupby(model.runs).indices.items():
        about = {keyword: labels[at] for keyword, labels in model.about.items()}
        runs[label] = replace(model, ids=model.ids[at], values=model.values[at], about=about)
    return runs


def _metric_name(models: Sequence[ModelItems], options: Options, statistic: Any) -> str:
    if statistic is not None:
        name = getattr(statistic, "__name__", "")
        return options.metric or (name if name.isidentifier() else UNNAMED_METRIC)
    # Columns with different names hold the same metric, unless they name different metrics.
    named = {model.metric: model.name for model in models}
    known = [name for name in named if direction.is_metric(name)]
    if len(known) > 1:
        each = listed((f"{name!r} ({named[name]})" for name in known), 4)
        raise InputError(f"The models have different metrics: {each}. Choose one with `metric=`.")
    return next(iter(named)) if len(named) == 1 else UNNAMED_METRIC


def _direction(name: str, models: Sequence[ModelItems]) -> bool | None:
    stated = {model.higher_is_better for model in models} - {None}
    way = stated.pop() if len(stated) == 1 else direction.higher_is_better(name)
    # An error below zero is signed or has been negated.
    is_negative = not models[0].counts and any((model.values < 0).any() for model in models)
    return None if way is False and is_negative else way


class _ItemTable:
    """Every model's score for every item. Its methods drop, fill and order them in place."""

    def __init__(
        self, models: Sequence[ModelItems], about: Mapping[str, Any], notes: Sequence[str]
    ) -> None:
        self.models, self.notes = models, list(notes)
        self.has_ids = {model.has_ids for model in models}
        self.items, positions = _line_up(models)
        # The positions of the items that are used, in their order.
        self.kept = np.arange(len(self.items))
        # By model: the item of each of its rows, and the number of samples expected of each item.
        self.positions = {model.name: at for model, at in zip(models, positions, strict=True)}
        expected = _expected_samples(positions, len(self.items))
        self.n_samples = dict(zip(self.positions, expected, strict=True))
        # By model: the mean of each item's samples, and the share of them that are missing.
        self.scores: dict[str, Array] = {}
        self.gaps: dict[str, Array] = {}
        for model in models:
            self._average(model)
        self.about = {
            key: self._labels(key, about.get(key)) for key in {**about, **models[0].about}
        }

    def _average(self, model: ModelItems) -> None:
        at, n_items = self.positions[model.name], len(self.items)
        if (is_too_large := (np.abs(model.values) > _LARGEST_SCORE).any(axis=1)).any():
            raise InputError(
                f"Model {model.name!r} has an infinite score for item "
                f"{self._shown(at[is_too_large], 1)}, or one beyond the limit of 1e300. Rescale or "
                "fix it, or give NaN if it is missing."
            )
        is_known = ~np.isnan(model.values).any(axis=1)
        n_scored = np.bincount(at[is_known], minlength=n_items)
        sums = [np.bincount(at[is_known], column, n_items) for column in model.values[is_known].T]
        self.scores[model.name] = np.transpose(sums / np.maximum(n_scored, 1))
        self.gaps[model.name] = 1 - n_scored / self.n_samples[model.name]

    def _labels(self, keyword: str, given: Any) -> Array:
        """Each item's group, subgroup or weight, on which all of its rows must agree."""
        known = [
            pd.Series(model.about[keyword], self.positions[model.name])
            for model in self.models
            if keyword in model.about
        ]
        labels = pd.concat(known or [self._given_labels(keyword, given)])
        seen, first = np.unique(labels.index, return_index=True)
        if len(lacking := np.delete(self.kept, seen)):
            raise InputError(
                f"`{keyword}=` has no value for {counted(len(lacking), 'item')}, such as "
                f"{self._shown(lacking)}. Give one for each item, indexed as the scores are."
            )
        codes = pd.factorize(labels)[0]
        if len(differing := labels.index[codes != codes[first][labels.index]]):
            raise InputError(
                f"`{keyword}=` differs between the rows of item {self._shown(differing, 1)}. Give "
                "each item one value, or name all the columns that make up its id in `item=`."
            )
        return labels.to_numpy()[first]

    def _given_labels(self, keyword: str, given: Any) -> pd.Series:
        """Values that are not a column of the scores: matched by id, or else by position."""
        given = pd.Series(given) if isinstance(given, Mapping) else given
        if isinstance(given, pd.Series) and any(self.has_ids):
            at = self.items.get_indexer(_dated(given.index))
            return given.set_axis(at)[at >= 0]
        rows, *others = self.positions.values()
        if not all(np.array_equal(pd.unique(rows), pd.unique(other)) for other in others):
            raise InputError(
                f"The models' rows differ in number or order, so `{keyword}=` cannot be matched to "
                "them. Give a Series indexed by item, or the name of a column."
            )
        if hasattr(given, "__len__") and len(given) == len(self.items):
            rows = self.kept
        return pd.Series(row_labels(keyword, given, len(rows), None), rows)

    def settle_missing(
        self, missing: str, directions: Mapping[str, bool | None], model_of: Mapping[str, str]
    ) -> None:
        gaps = {name: share > 0 for name, share in self.gaps.items() if share.any()}
        if not gaps:
            return
        self._check_some_item_is_shared()
        lacking = np.any(list(gaps.values()), axis=0)
        who = listed((f"{name!r} lacks {gap.sum():,}" for name, gap in gaps.items()), 4)
        share = f"{lacking.sum():,} of {counted(len(lacking), 'item')}"
        # A model is dropped with all of its runs, since those that finished are not a fair sample.
        incomplete = {model_of.get(name, name) for name in gaps}
        complete = [name for name in self.scores if model_of.get(name, name) not in incomplete]
        remedies = {"drop-items": "compares on the rest"} if not lacking.all() else {}
        if complete:
            remedies["drop-models"] = "leaves such models out"
        if not self.models[0].counts:
            remedies["worst"] = "counts a gap as a failure"
        if missing not in remedies:
            is_partly = any((self.gaps[name][gap] < 1).any() for name, gap in gaps.items())
            choices = "; ".join(f'`missing="{key}"` {effect}' for key, effect in remedies.items())
            problem = (
                f"Scores are missing for {'some or all samples of ' if is_partly else ''}{share}, "
                f"such as {self._shown(lacking)}: {who}. Supply them, or choose: {choices}."
            )
            raise InputError(" ".join([problem, *self.notes[1:]]))
        if missing == "drop-items":
            self.kept = self.kept[~lacking]
            self.notes.append(
                f"Left out for missing scores: {share} ({who}). That favours a model which fails "
                "to finish the hard ones."
            )
        elif missing == "drop-models":
            self.scores = {name: self.scores[name] for name in complete}
            self.notes.append(f"Left out for missing items: {who}.")
        else:
            seen = np.array([0, 1]) if is_indicator(self._samples) else self._samples
            worst = seen.min() if all(require_directions(directions).values()) else seen.max()
            for name in gaps:
                gap = self.gaps[name][:, None]
                self.scores[name] = (1 - gap) * self.scores[name] + gap * worst
            self.notes.append(f"Missing scores were set to {worst:g}: {who}.")

    def _check_some_item_is_shared(self) -> None:
        gaps = np.array(list(self.gaps.values()))
        if (gaps == 1).any(axis=0).all() and gaps.any(axis=1).all():
            some = [f"{m!r} has {self._shown(own < 1) or 'none'}" for m, own in self.gaps.items()]
            raise InputError(
                f"No item has a score from every model: {'; '.join(some[:2])}. Spell the ids the "
                "same way, or name their column with `item=`."
            )

    def combine_samples(self, k: int) -> None:
        """The samples have been averaged, which is pass@1. For a larger k, compute pass@k."""
        n_samples = {name: self.n_samples[name][self.kept] for name in self.scores}
        fewest, most = np.min([*n_samples.values()]), np.max([*n_samples.values()])
        if k > 1 and not is_indicator(self._samples):
            if most == 1 and self._samples.min() >= 0 and self._samples.max() <= 1:
                return  # A share for each item is its pass@k already.
            raise InputError(
                f"pass@{k} needs samples that are 0 or 1, and these have other scores. Mark each "
                "as passed or failed, or choose another `metric=`."
            )
        if k > 1:
            for name, counts in n_samples.items():
                self.scores[name][self.kept, 0] = self._pass_at(k, name, counts)
        if most > 1:
            many = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
            use = f"give its pass@{k}" if k > 1 else "were averaged"
            self.notes.append(
                f"Each of the {counted(len(self.kept), 'item')} has {many} samples, which {use}: "
                "the item is the unit of the test."
            )

    def _pass_at(self, k: int, name: str, n_samples: Array) -> Array:
        if (few := n_samples < k).any():
            raise InputError(
                f"pass@{k} needs {k} samples of each item, and {name!r} has only "
                f"{n_samples[few][0]} of {self._shown(self.kept[few], 1)}. Give them all, or "
                "choose a smaller k in `metric=`. If seeds number the samples, pass `runs=False`."
            )
        n_correct = np.round(self.scores[name][self.kept, 0] * n_samples)
        return item_metrics.pass_at_k(n_correct, n_samples, k)

    def put_in_order(self, *, is_series: bool) -> None:
        """By date, or else as the model with the most items lists them."""
        items = self.items[self.kept]
        if len(self.has_ids) > 1:
            self.notes.append("Not every model has ids, so the items were paired by their order.")
        for level in map(items.get_level_values, range(items.nlevels)):
            if level.dtype.kind == "M":
                self.kept = self.kept[np.argsort(level.to_numpy(), kind="stable")]
                return
        is_kept = np.bincount(self.kept, minlength=len(self.items)) > 0
        first, *others = (self.positions[name] for name in self.scores)
        distinct = [first, *(at for at in others if not np.array_equal(at, first))]
        listings = [pd.unique(at[is_kept[at]]) for at in distinct]
        longest = max(listings, key=len)
        self.kept = pd.unique(np.concatenate([longest, self.kept]))
        if not is_series:
            return
        places = map(pd.Index(longest).get_indexer, listings)
        if len(longest) < len(self.kept) or any((np.diff(own) < 0).any() for own in places):
            raise InputError(
                "For a test over time, the models must list the same items in the same order. "
                "Give each a row for every item, sorted by time, or use dates as ids."
            )
        if items.dtype.kind in "iuf" and not self.items[self.kept].is_monotonic_increasing:
            self.notes.append(
                "The rows were assumed to be in time order, though their ids do not increase."
            )

    @property
    def _samples(self) -> Array:
        values = np.concatenate([model.values.ravel() for model in self.models])
        return values[~np.isnan(values)]

    def _shown(self, at: Array, most: int = 3) -> str:
        ids = self.items[at][:most].tolist()
        return listed(repr(each) if isinstance(each, str) else str(each) for each in ids)


def _line_up(models: Sequence[ModelItems]) -> tuple[pd.Index, list[Array]]:
    """All the items, in the order in which they first come, and the item of each model's rows."""
    indexes = [_dated(model.ids) for model in models]
    if not all(model.has_ids for model in models):
        indexes = _paired_by_position(models, indexes)
    if are_alike := all(ids.equals(indexes[0]) for ids in indexes):
        indexes = indexes[:1]
    if len({ids.nlevels for ids in indexes}) > 1:
        raise InputError("The models' ids have different parts. Name the columns with `item=`.")
    # The same parts in another order would otherwise pair (1, 2) with (2, 1).
    names = indexes[0].names
    if len(set(names)) == len(names) > 1:
        indexes = [i.reorder_levels(names) if {*i.names} == {*names} else i for i in indexes]
    every = indexes[0].append(indexes[1:]) if indexes[1:] else indexes[0]
    if any(every.get_level_values(level).hasnans for level in range(every.nlevels)):
        raise InputError("An item's id is missing (NaN). Fill it in, or delete its row.")
    codes, items = every.factorize()
    positions = np.split(codes, np.cumsum([len(ids) for ids in indexes[:-1]], dtype=int))
    return items.set_names(names), positions * len(models) if are_alike else positions


def _paired_by_position(models: Sequence[ModelItems], indexes: list[pd.Index]) -> list[pd.Index]:
    """Models without ids take those of a model that has them."""
    distinct = [ids.unique() for ids in indexes]
    named = [ids for ids, model in zip(distinct, models, strict=True) if model.has_ids]
    for model, ids in zip(models, distinct, strict=True):
        if len(ids) != len(distinct[0]) or (model.has_ids and not ids.equals(named[0])):
            raise InputError(
                f"The rows cannot be paired by position: {models[0].name!r} has "
                f"{len(distinct[0]):,} and {model.name!r} has {len(ids):,}"
                f"{', and the ids that some models have differ' if named[1:] else ''}. Give "
                "every model its items' ids, as an index or in a column that `item=` names."
            )
    return [
        named[0].take(ids) if named and not model.has_ids else ids
        for model, ids in zip(models, indexes, strict=True)
    ]


def _dated(ids: pd.Index) -> pd.Index:
    """The ids as dates, if that is what they are."""
    dates = as_times(ids) if ids.nlevels == 1 and ids.dtype.kind in "OM" else None
    return ids if dates is None else dates


def _expected_samples(positions: Sequence[Array], n_items: int) -> Array:
    """By model and item. Items may differ in their samples only if the models confirm it."""
    counts = np.array([np.bincount(at, minlength=n_items) for at in positions])
    most = counts.max(axis=1)
    for level in np.unique(most):
        peers = most == level
        is_confirmed = peers.sum() > 1 or len(counts) == 1
        of_peers = counts[peers].max(axis=0)
        counts[peers] = np.where(is_confirmed & (of_peers > 0), of_peers, level)
    return counts
