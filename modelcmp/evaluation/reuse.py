"""Fits from earlier runs, reused only if fingerprints and repeated fits show that they hold."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from modelcmp.errors import InputError, warn
from modelcmp.evaluation.fingerprint import fingerprint, holds_own_code
from modelcmp.evaluation.fitting import EXTRA, TOLERANCE, same_sample, sample_of, score
from modelcmp.evaluation.pool import lost_its_worker, run_jobs
from modelcmp.evaluation.work import Work
from modelcmp.metrics.metric import Metric
from modelcmp.scores.editing import changed_settings
from modelcmp.scores.record import (
    ALL_ROWS,
    BY_NAME,
    Fit,
    FitKey,
    HalfKey,
    Key,
    Record,
    fingerprints_of,
    inputs_of,
    keeping_metrics,
    pooled_outputs,
    without_failures,
)

_CHANGES = {
    "dataset": "The data (X, y, groups, weights or positive class) of dataset {!r} has changed",
    "model": "The model {!r} has changed (its parameters, fit parameters, code or library version)",
    "metric": "The metric {!r} has changed",
}

MOST_FITS = 3
_MOST_RESCORED = 20
# No further fit is repeated once those before it took this many seconds in all.
_ENOUGH_SECONDS = 10
# A score can magnify what the sample misses, as log loss does a probability of 1e-7 for 1e-15.
# It magnifies the last bits too, so beside a sample it is compared less exactly.
_ROUGHLY = 1e-3

# A "dataset", "model" or "metric", and its name.
Input = tuple[str, str]
# Makes a fit anew; the second argument counts the attempts.
Repeat = Callable[[Key, int], Fit]


class SavedRun:
    """The results in one file or `Scores`, which was passed as `keyword`."""

    def __init__(self, record: Record, keyword: str) -> None:
        self._scores = f"the scores in `{keyword}=`"
        way = "choose a new file" if keyword == "checkpoint" else f"leave `{keyword}=` out"
        self._remedy = f"To fit from scratch, {way}."
        if record.seed is None:
            raise InputError(
                f"The scores in `{keyword}=` were not made by evaluate, benchmark or compare with "
                "one `random_state=`, so they cannot be matched with these data and models. "
                + self._remedy
            )
        self._record, self._fingerprints = record, fingerprints_of(record)
        self._fits = {
            fit.key: fit if is_final else without_failures(fit)
            for fit in record.all_fits
            if (is_final := _is_final(fit, record)) or inputs_of(fit)
        }
        # What has only failed so far may be fixed under the same name.
        self._in_use = {item for fit in self._fits.values() for item in inputs_of(fit)}
        # Format version 1 did not time the predicting.
        untimed = (fit for fit in self._fits.values() if fit.predict_time is None)
        self._of_version_1 = {item for fit in untimed for item in inputs_of(fit)}
        # The saved fingerprints of what is unchanged in the datasets that were checked last.
        self.unchanged: dict[Input, str] = {}
        self._metrics: set[str] = set()

    def check(self, header: Record, works: Sequence[Work]) -> None:
        """Refuse a run whose inputs differ from those of the saved fits, or prepare for reuse."""
        self.unchanged = {}
        for item, now in fingerprints_of(header).items():
            if now is None or (saved := self._fingerprints.get(item)) is None:
                continue
            if saved == now or self._may_be_older_form(item, saved, now, works):
                self.unchanged[item] = saved
            elif item in self._in_use:
                raise self._refusal(item, _CHANGES[item[0]].format(item[1]))
        self._metrics = {name for noun, name in self.unchanged if noun == "metric"}
        datasets = [name for noun, name in self.unchanged if noun == "dataset"]
        if change := next(changed_settings(self._record, header, datasets), None):
            raise InputError(f"Since {self._scores} were made, {change}. {self._remedy}")

    def _may_be_older_form(self, item: Input, saved: str, now: str, works: Sequence[Work]) -> bool:
        """Version 1 fingerprinted code in ways that cannot be repeated, so `verify` decides."""
        is_old = item in self._of_version_1 and ":" not in saved and saved != BY_NAME
        is_code = holds_own_code(now) or item[0] == "metric"
        return (is_old and is_code) or saved in _older_fingerprints(item, works)

    def _refusal(self, item: Input, change: str, evidence: str = "") -> InputError:
        rename = "" if item[0] == "dataset" else f" To keep the rest, rename the {item[0]}."
        return InputError(
            f"{change} since {self._scores} were made{evidence}. {self._remedy}{rename}"
        )

    def fit(self, key: Key) -> Fit | None:
        """What still holds of a fit on the datasets that were checked last."""
        needed = {("model", key.model), ("dataset", key.dataset)}
        if key not in self._fits or not needed <= self.unchanged.keys():
            return None
        return keeping_metrics(self._fits[key], self._metrics)

    def holds(self, fit: Fit) -> bool:
        """Whether `fit` adds nothing to these results."""
        known = self.fit(fit.key)
        return known is not None and all(
            getattr(fit, part).keys() <= getattr(known, part).keys()
            for part in ("values", "training_values", "outputs")
        )

    def verify(self, header: Record, work: Work, n_fits: int) -> None:
        """Refuse a run in which code that no fingerprint covers does not do what it did."""
        dataset, now = ("dataset", work.data.name), fingerprints_of(header)

        def is_unproven(item: Input) -> bool:
            saved = self.unchanged.get(item)
            return holds_own_code(now[item]) or saved not in (None, now[item])

        metrics = [each for each in work.data.metrics if is_unproven(("metric", each.name))]
        refit = cache(partial(self._refit, work))
        is_old = dataset in self._of_version_1
        for model in work.models:
            # Version 1 gave the groups to searches, but to no other inner splitter.
            lacked_groups = is_old and model.splits_by_groups and work.plan.design.grouped
            is_suspect = model.name in work.own_models or model.was_regrouped or lacked_groups
            is_suspect |= is_old and holds_own_code(now[dataset])
            if not (is_suspect or metrics):
                continue
            keys = (FitKey(dataset[1], model.name, s.repeat, s.fold) for s in work.plan.splits)
            fits = [fit for key in keys if (fit := self.fit(key))]
            if is_suspect:
                differs = partial(_outputs_differ, work, {metric.name for metric in metrics})
                self._confirm(("model", model.name), _quickest(fits, n_fits), refit, differs)
            # On every model, since a dummy, the quickest, scores the same on many metrics.
            most = n_fits if is_suspect else max(1, n_fits // len(work.models))
            for metric in metrics:
                self._verify_metric(metric, work, fits, most, refit)

    def _verify_metric(
        self, metric: Metric, work: Work, fits: list[Fit], n_fits: int, refit: Repeat
    ) -> None:
        """On kept predictions if there are any, and otherwise on repeated fits."""
        item, differs = ("metric", metric.name), partial(_scores_differ, [metric.name])
        kept = [fit for fit in fits if metric.response in fit.outputs]
        if len(kept) == len(work.plan.splits) and work.plan.design.is_leave_one_out:
            rows, outputs = pooled_outputs(kept)
            if pooled := self.fit(FitKey(work.data.name, kept[0].key.model, ALL_ROWS, ALL_ROWS)):
                kept.append(pooled._replace(rows=rows, outputs=outputs))
        scored = {fit.key: fit for fit in kept if metric.name in fit.values}

        def rescore(key: Key, _attempt: int) -> Fit:
            fit = scored[key]
            return Fit(key, score(work.data, [metric], fit.rows, fit.outputs)[0])

        if scored:
            self._confirm(item, list(scored.values())[:_MOST_RESCORED], rescore, differs)
        else:
            fits = [fit for fit in fits if metric.name in fit.values]
            self._confirm(item, _quickest(fits, n_fits), refit, differs)

    def _confirm(
        self, item: Input, saved: list[Fit], repeat: Repeat, differs: Callable[[Fit, Fit], bool]
    ) -> None:
        """Repeat the fits and, if they differ, once more to tell a change from randomness."""
        again = [repeat(fit.key, 0) for fit in saved]
        if not any(map(differs, saved, again)):
            return
        once_more = [repeat(fit.key, 1) for fit in saved]
        if any(fit.error for fit in again) and not any(map(differs, saved, once_more)):
            return  # the failure was an accident
        subject = f"The {item[0]} {item[1]!r}"
        # A fit that failed has nothing to compare, so each is checked against the other.
        if any(map(differs, again + once_more, once_more + again)):
            raise InputError(
                f"{subject} is random: it gives other results each time, so {self._scores} cannot "
                f"be verified. If it is unchanged, pass `verify=False`; otherwise rename it. "
                + self._remedy
            )
        errors = (f"fails ({fit.error.rstrip('.')})" for fit in once_more if fit.error)
        outcome = next(errors, "gives other outputs or scores")
        evidence = f": repeated on dataset {saved[0].key.dataset!r}, it {outcome}"
        raise self._refusal(item, f"{subject} has changed", evidence)

    def _refit(self, work: Work, key: Key, _attempt: int) -> Fit:
        """The fit anew, with the scores and outputs that were saved, whichever this run wants."""
        saved, job = self.fit(key), next(job for job in work.jobs if job.key == key)
        assert saved is not None
        data = replace(work.data, metrics=[m for m in work.data.metrics if m.name in saved.values])
        outputs = tuple({*saved.sample, *saved.outputs} - {EXTRA})
        job = replace(job, raise_errors=False, keep_predictions=True, further_outputs=outputs)
        (fit,) = run_jobs([(data, job)], n_jobs=work.options.n_jobs, one_by_one=False)
        return fit


def warn_of_unverifiable(header: Record) -> None:
    for (noun, name), value in fingerprints_of(header).items():
        if value is None:
            warn(
                f"The {noun} {name!r} holds something that cannot be fingerprinted, such as a "
                "lock or an open file, so its scores are never reused."
            )


def _is_final(fit: Fit, record: Record) -> bool:
    """Failures are tried again, except those of half-sample fits, which would recur."""
    may_pass = lost_its_worker(fit) or holds_own_code(record.models[fit.key.model])
    return isinstance(fit.key, HalfKey) and (bool(inputs_of(fit)) or not may_pass)


def _older_fingerprints(item: Input, works: Sequence[Work]) -> Iterator[str | None]:
    """What format version 1 recorded, or a run that assumed the positive class now named."""
    for model in works[0].models:
        if item == ("model", model.name):
            yield fingerprint((model.estimator, dict(model.params)), with_incidental=True)
    for data in (work.data for work in works if item == ("dataset", work.data.name)):
        yield data.fingerprint(compact=False)
        named, assumed = data.target, replace(data.target, pos_label=None)
        if named.pos_label is not None and named.positive == assumed.positive == assumed.scored:
            unnamed = replace(data, target=assumed)
            yield from (unnamed.fingerprint(compact=compact) for compact in (True, False))


def _outputs_differ(work: Work, own_metrics: set[str], first: Fit, second: Fit) -> bool:
    """By the outputs and the scores of known code, or failing both by any scores."""
    a, b = (sample_of(fit.outputs, work.data.target) | dict(fit.sample) for fit in (first, second))
    if not same_sample(a, b):
        return True
    names = first.values.keys() & second.values.keys()
    if a.keys() - {EXTRA}:
        return _scores_differ(names - own_metrics, first, second, _ROUGHLY)
    return _scores_differ(names - own_metrics or names, first, second)


def _scores_differ(
    names: Collection[str], first: Fit, second: Fit, tolerance: float = TOLERANCE
) -> bool:
    a, b = ([fit.values[name] for name in names] for fit in (first, second))
    return not np.allclose(a, b, rtol=tolerance, atol=tolerance**2, equal_nan=True)


def _quickest(fits: list[Fit], most: int) -> list[Fit]:
    def seconds(fit: Fit) -> float:
        return (fit.fit_time or 0) + (fit.predict_time or 0)

    chosen = sorted(fits, key=seconds)[:most]
    while len(chosen) > 1 and sum(map(seconds, chosen)) > _ENOUGH_SECONDS:
        chosen.pop()
    return chosen
