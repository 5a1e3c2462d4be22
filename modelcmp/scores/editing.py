"""Selecting, renaming and merging records."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from modelcmp.design import Design
from modelcmp.errors import InputError, check_choice
from modelcmp.scores.record import (
    SCORE_FIELDS,
    DatasetInfo,
    Fit,
    Key,
    MetricInfo,
    Record,
    group_codes,
    has_all_halves,
    keeping_metrics,
    overall_design,
    with_fits,
    with_half_shapes,
    without_failures,
)
from modelcmp.wording import listed

Info = TypeVar("Info")


def selected(record: Record, models: Any, datasets: Any, metrics: Any) -> Record:
    kept_models = _chosen("models", record.models, models)
    kept_datasets = _chosen("datasets", record.datasets, datasets)
    kept_metrics = _chosen("metrics", record.metrics, metrics)
    frame = record.frame
    frame = frame[
        frame["model"].isin(kept_models)
        & frame["dataset"].isin(kept_datasets)
        & frame["metric"].isin(kept_metrics)
    ].reset_index(drop=True)
    if frame.empty:
        raise InputError("There are no scores for this choice of models, datasets and metrics.")
    scored = set(frame["metric"].unique())

    def kept(fits: Mapping[Any, Fit]) -> dict[Any, Fit]:
        return {
            key: fit if metrics is None else keeping_metrics(fit, kept_metrics)
            for key, fit in fits.items()
            if key.model in kept_models and key.dataset in kept_datasets
        }

    return replace(
        record,
        frame=frame,
        design=overall_design(record.design, kept_datasets),
        models=kept_models,
        datasets=kept_datasets,
        metrics={name: info for name, info in kept_metrics.items() if name in scored},
        fits=kept(record.fits),
        half_fits=kept(record.half_fits),
        unreached=tuple(n for n in record.unreached if datasets is None or n in kept_datasets),
    )


def _chosen(keyword: str, known: Mapping[str, Info], names: Any) -> dict[str, Info]:
    if names is None:
        return dict(known)
    is_one = isinstance(names, str) or not isinstance(names, Iterable)
    texts = [str(name) for name in ([names] if is_one else names)]
    if not texts:
        raise InputError(f"`{keyword}=` is empty. Name one or more, or leave it out to keep all.")
    for name in texts:
        check_choice(keyword, name, known)
    return {name: known[name] for name in texts}


def renamed(record: Record, models: Any, datasets: Any) -> Record:
    model_of = _new_names("models", record.models, models)
    dataset_of = _new_names("datasets", record.datasets, datasets)

    def moved(fits: Mapping[Any, Fit]) -> dict[Any, Fit]:
        keys = [k._replace(dataset=dataset_of[k.dataset], model=model_of[k.model]) for k in fits]
        return {key: fit._replace(key=key) for key, fit in zip(keys, fits.values(), strict=True)}

    frame = record.frame
    return replace(
        record,
        frame=frame.assign(
            model=frame["model"].map(model_of), dataset=frame["dataset"].map(dataset_of)
        ),
        models={model_of[name]: value for name, value in record.models.items()},
        datasets={dataset_of[name]: info for name, info in record.datasets.items()},
        fits=moved(record.fits),
        half_fits=moved(record.half_fits),
        unreached=tuple(dataset_of.get(name, name) for name in record.unreached),
    )


def _new_names(keyword: str, known: Collection[str], changes: Any) -> dict[str, str]:
    if not isinstance(changes, Mapping | None):
        raise InputError(f'`{keyword}=` must map old names to new ones, as {{"old": "new"}} does.')
    names = {name: name for name in known}
    for old, new in (changes or {}).items():
        check_choice(keyword, str(old), known)
        names[str(old)] = str(new)
    if repeated := [repr(name) for name, count in Counter(names.values()).items() if count > 1]:
        raise InputError(f"Two {keyword} would be named {listed(repeated)}. Use different names.")
    return names


def merged(first: Record, second: Record) -> Record:
    if conflict := next(_conflicts(first, second), None):
        raise InputError(f"The scores cannot be merged: {conflict}.")
    fits: dict[Key, Fit] = {fit.key: fit for fit in first.all_fits}
    for fit in second.all_fits:
        if known := fits.get(fit.key):
            _check_same_scores(known, fit)
        fits[fit.key] = joined_fits(known, fit) if known else fit
    datasets = _united(first.datasets, second.datasets, _one_dataset)
    header = replace(
        first,
        design=_one_design(first.design, second.design),
        metrics=_united(first.metrics, second.metrics, _one_metric),
        models=_united(first.models, second.models, _if_equal),
        datasets=datasets,
        notes=tuple(dict.fromkeys([*first.notes, *second.notes, *_assumptions(first, second)])),
        seed=_if_equal(first.seed, second.seed),
        unreached=tuple(_unreached(first, second) | _unreached(second, first)),
    )
    record = with_fits(header, fits.values())
    shapes = {
        name: _shared_half_shape(record, name, a, b)
        for name, a, b in _shared(first.datasets, second.datasets)
    }
    return with_half_shapes(record, shapes)


def _unreached(record: Record, other: Record) -> dict[str, None]:
    """The datasets that one run did not reach, and that the other has not finished."""
    finished = other.datasets.keys() - other.unreached
    return dict.fromkeys(name for name in record.unreached if name not in finished)


def _shared_half_shape(
    record: Record, dataset: str, first: DatasetInfo, second: DatasetInfo
) -> tuple[int, int] | None:
    """The half-sample fits that both runs planned, or else those that every model has."""
    if first.half_shape == second.half_shape:
        return first.half_shape
    if record.seed is None:
        return None
    shapes = sorted(filter(None, [first.half_shape, second.half_shape]), reverse=True)
    return next((shape for shape in shapes if has_all_halves(record, dataset, shape)), None)


def _shared(first: Mapping[str, Info], second: Mapping[str, Info]) -> list[tuple[str, Info, Info]]:
    return [(name, info, second[name]) for name, info in first.items() if name in second]


def _united(first: Mapping[str, Info], second: Mapping[str, Info], join: Any) -> dict[str, Info]:
    return {**first, **second} | {name: join(a, b) for name, a, b in _shared(first, second)}


def _differ(first: Any, second: Any) -> bool:
    """Whether both are known, and unequal."""
    return None not in (first, second) and first != second


def _if_equal(first: Any, second: Any) -> Any:
    return first if first == second else None


def _conflicts(first: Record, second: Record) -> Iterator[str]:
    shared_datasets = _shared(first.datasets, second.datasets)
    for name, a, b in shared_datasets:
        if _differ(a.fingerprint, b.fingerprint) or not _same_truth(a, b):
            yield (
                f"their data (X, y, groups, weights or positive class) differ on dataset {name!r}. "
                "If these are two datasets, give them two names with `Scores.rename`"
            )
    if not _is_one_design(first.design, second.design):
        yield (
            f"their splits differ, as one is from {first.design} and the other from "
            f"{second.design}. Give both the same `cv=`, or state a table's `design=`"
        )
    for name, a, b in shared_datasets:
        if not same_splits(a, b):
            yield (
                f"their splits differ on dataset {name!r}, so they cannot be paired. "
                "Run both with the same `cv=` and `random_state=`"
            )
        short, long = (first, second) if len(a.splits) < len(b.splits) else (second, first)
        is_uneven = a.splits and b.splits and len(a.splits) != len(b.splits)
        if is_uneven and short.models.keys() - long.models.keys():
            yield (
                f"their splits differ on dataset {name!r}, where one has {len(a.splits)} and the "
                f"other {len(b.splits)}. Extend the shorter run with `reuse=`"
            )
    if shared_datasets and (names := _changed_models(first, second)):
        yield f"the model {names[0]!r} differs. Give the two their own names with `Scores.rename`"
    yield from _metric_conflicts(first, second)


def _metric_conflicts(first: Record, second: Record) -> Iterator[str]:
    shared = _shared(first.metrics, second.metrics)
    for name, a, b in shared:
        if _differ(a.higher_is_better, b.higher_is_better):
            yield f"the metric {name!r} has opposite directions. Correct one's `higher_is_better=`"
        if _differ(a.fingerprint, b.fingerprint):
            yield f"the metric {name!r} differs. Leave it out of one with `Scores.select`"
    if not shared and not _shared(first.models, second.models):
        yield (
            f"they share no metric, as one has {listed(first.metrics)} and the other "
            f"{listed(second.metrics)}. Use the same metric in both, under the same name"
        )


def _changed_models(first: Record, second: Record) -> list[str]:
    return [name for name, a, b in _shared(first.models, second.models) if _differ(a, b)]


def _same_truth(first: DatasetInfo, second: DatasetInfo) -> bool:
    a, b = first.rows, second.rows
    if a is None or b is None or None not in (first.fingerprint, second.fingerprint):
        return True
    return (
        np.array_equal(a.y, b.y)
        and np.array_equal(a.weights, b.weights)  # type: ignore[arg-type]
        and np.array_equal(group_codes(a.groups), group_codes(b.groups))  # type: ignore[arg-type]
    )


def _is_one_design(first: Design, second: Design) -> bool:
    return (
        same_design(first, second)
        and (first.looks, first.splitter) == (second.looks, second.splitter)
        and not (first.is_holdout and _differ(first.test_train_ratio, second.test_train_ratio))
    )


def _check_same_scores(first: Fit, second: Fit) -> None:
    for metric, a, b in _shared(first.values, second.values):
        if not (math.isnan(a) or math.isnan(b) or math.isclose(a, b, rel_tol=1e-6)):
            raise InputError(
                f"The scores cannot be merged: both have the {metric} of {first.key}, as {a:.7g} "
                f"and {b:.7g}. Give the models or the datasets their own names with "
                "`Scores.rename`, or leave one out with `Scores.select`."
            )


def _assumptions(first: Record, second: Record) -> Iterator[str]:
    shared = _shared(first.datasets, second.datasets)
    if first.design.is_paired:
        if any(None in (a.fingerprint, b.fingerprint) for _, a, b in shared):
            yield "Merged scores are assumed to come from the same data and splits."
        if not shared and first.design.n_repeats != second.design.n_repeats:
            yield "The merged datasets have different numbers of repetitions."
    if names := _changed_models(first, second):
        yield f"The settings or code of {listed(names)} differ between the merged datasets."


def _one_design(first: Design, second: Design) -> Design:
    return replace(
        first,
        n_repeats=max(first.n_repeats, second.n_repeats),
        n_folds=max(first.n_folds, second.n_folds),
        stratified=first.stratified and second.stratified,
        grouped=first.grouped and second.grouped,
        test_train_ratio=first.test_train_ratio or second.test_train_ratio,
        searched=first.searched or second.searched,
    )


def _one_dataset(first: DatasetInfo, second: DatasetInfo) -> DatasetInfo:
    # Scores from elsewhere know nothing of the dataset.
    return joined_datasets(first, second) if second.n_rows else first


def _one_metric(first: MetricInfo, second: MetricInfo) -> MetricInfo:
    known = second if first.higher_is_better is None else first
    fingerprint = _if_equal(first.fingerprint, second.fingerprint)
    return MetricInfo(known.higher_is_better, fingerprint, first.metric or second.metric)


def same_splits(first: DatasetInfo, second: DatasetInfo) -> bool:
    """Whether the splits that both have, those of the half samples included, hold the same rows."""
    ours, theirs = ({**info.splits, **info.halves} for info in (first, second))
    return all(ours[label] == theirs[label] for label in ours.keys() & theirs.keys())


def same_design(first: Design, second: Design) -> bool:
    """Whether the designs differ at most in their repetitions, or as their datasets make them."""
    return first.kind == second.kind and (first.n_folds == second.n_folds or not first.fixes_folds)


def changed_settings(earlier: Record, later: Record, datasets: Iterable[str]) -> Iterator[str]:
    """The changes of splits or seed that keep a run from continuing an earlier one."""
    if not same_design(earlier.design, later.design):
        yield f"the splits have changed from {earlier.design} to {later.design}"
    for name in datasets:
        if not same_splits(earlier.datasets[name], later.datasets[name]):
            yield f"the splits of dataset {name!r} have changed (`cv=` or its `random_state=`)"
    if earlier.seed != later.seed:
        yield f"`random_state=`, which seeds the models, has changed from {earlier.seed}"


def joined_datasets(earlier: DatasetInfo, later: DatasetInfo) -> DatasetInfo:
    return replace(
        later,
        splits={**earlier.splits, **later.splits},
        positive_class=later.positive_class or earlier.positive_class,
        rows=later.rows or earlier.rows,
        n_units=later.n_units or earlier.n_units,
        halves={**earlier.halves, **later.halves},
    )


def joined_fits(earlier: Fit, later: Fit) -> Fit:
    """The later adds to the earlier, and a score is never replaced by a failure."""
    joined: dict[str, Any] = {
        name: {**getattr(earlier, name), **getattr(later, name)}
        for name in (*SCORE_FIELDS, "outputs", "best_params", "sample")
    }
    joined["values"] |= {**without_failures(earlier).values, **without_failures(later).values}
    for name in ("rows", "fit_time", "predict_time"):
        joined[name] = getattr(earlier if getattr(later, name) is None else later, name)
    failed = any(map(math.isnan, joined["values"].values())) or (later.error and not later.values)
    return later._replace(error=(later.error or earlier.error) if failed else None, **joined)
