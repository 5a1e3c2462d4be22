"""Fits from earlier runs, reused only if fingerprints and repeated fits show that they hold."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from modelcmp.errors import InputError, warn
from modelcmp.evaluation.candidates import Candidate
from modelcmp.evaluation.dataset import Dataset
from modelcmp.evaluation.fingerprint import fingerprint, holds_own_code, metric_recipe
from modelcmp.evaluation.fitting import EXTRA, TOLERANCE, Job, same_sample, sample_of, score
from modelcmp.evaluation.header import data_fingerprint
from modelcmp.evaluation.pool import lost_its_worker, run_jobs
from modelcmp.evaluation.work import Work
from modelcmp.scores.editing import same_design, same_splits
from modelcmp.scores.record import (
    ALL_ROWS,
    BY_NAME,
    Fit,
    FitKey,
    HalfKey,
    Key,
    Record,
    fingerprints_of,
    keeping_metrics,
    pooled_outputs,
    rests_on,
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
Thing = tuple[str, str]
Differs = Callable[[Fit, Fit], bool]


class Earlier:
    """The results in one file or `Scores`, which was passed as `keyword`."""

    def __init__(self, record: Record, keyword: str) -> None:
        if record.seed is None:
            raise InputError(
                f"The scores in `{keyword}=` were not made by evaluate, benchmark or compare with "
                "one `random_state=`, so nothing proves that they fit these data and models. "
                f"{_from_scratch(keyword)}"
            )
        self._record, self._keyword = record, keyword
        self._fingerprints = fingerprints_of(record)
        self._fits = {
            fit.key: fit if is_final else without_failures(fit)
            for fit in record.all_fits
            if (is_final := _is_final(fit, record)) or rests_on(fit)
        }
        # What has only failed so far may be fixed under the same name.
        self._in_use = {thing for fit in self._fits.values() for thing in rests_on(fit)}
        self._proven: dict[str, set[str]] = {}
        self.version_1 = Version1Fits(self._fits.values())

    def check(self, header: Record, wave: Sequence[Work]) -> None:
        """Refuse a run whose inputs differ from those of the saved fits, or prepare for reuse."""
        self._proven = {noun: set() for noun in _CHANGES}
        for thing, now in fingerprints_of(header).items():
            before = self._fingerprints.get(thing)
            if now is None or before is None:
                continue
            if now == before or self.version_1.may_match(thing, before, now, wave):
                self._proven[thing[0]].add(thing[1])
            elif thing in self._in_use:
                raise self._refusal(thing)
        if change := next(self._design_changes(header), None):
            raise InputError(
                f"{change} since the scores in `{self._keyword}=` were made. "
                f"{_from_scratch(self._keyword)}"
            )

    def verify(self, header: Record, work: Work, n_fits: int) -> None:
        """Refuse a run in which code that no fingerprint covers does not do what it did."""
        metrics = [metric.name for metric in work.data.metrics]
        suspects = [
            ("model", model.name)
            for model in work.models
            # Earlier releases left an inner splitter that ignores groups as it was.
            if model.name in work.own_models
            or model.was_regrouped
            or self.version_1.needs_check(model, work)
        ]
        own_metrics = [
            name
            for name in metrics
            if holds_own_code(header.metrics[name].fingerprint)
            or ("metric", name) in self.version_1.undecided
        ]
        suspects += [("metric", name) for name in own_metrics]
        if not (work.options.verify and suspects):
            return
        verifier = Verifier(work, self.fit, own_metrics)
        for noun, name in suspects:
            answer = (verifier.model if noun == "model" else verifier.metric)(name, n_fits)
            if answer == "changed":
                raise self._refusal((noun, name), verifier.evidence(noun, name))
            if answer == "random":
                raise InputError(
                    f"The {noun} {name!r} is random, as two new tries disagree, so nothing shows "
                    f"that its scores in `{self._keyword}=` still hold. If it is unchanged, pass "
                    f"`verify=False`; otherwise rename it. {_from_scratch(self._keyword)}"
                )

    def _refusal(self, thing: Thing, evidence: str = "") -> InputError:
        noun, name = thing
        change = f"The {noun} {name!r} has changed" if evidence else _CHANGES[noun].format(name)
        return InputError(
            f"{change} since the scores in `{self._keyword}=` were made{evidence}. "
            + _from_scratch(self._keyword)
            + ("" if noun == "dataset" else f" To keep the rest, rename the {noun}.")
        )

    def fit(self, key: Key) -> Fit | None:
        """What is proven to hold of a fit of the run that was checked last."""
        fit, proven = self._fits.get(key), self._proven
        if fit is None or key.model not in proven["model"] or key.dataset not in proven["dataset"]:
            return None
        return keeping_metrics(fit, proven["metric"])

    def holds(self, fit: Fit) -> bool:
        """Whether `fit` adds nothing to these results."""
        known = self.fit(fit.key)
        return known is not None and all(
            getattr(fit, part).keys() <= getattr(known, part).keys()
            for part in ("values", "training_values", "outputs")
        )

    def _design_changes(self, header: Record) -> Iterator[str]:
        earlier = self._record
        for name in sorted(self._proven["dataset"]):
            if not same_splits(earlier.datasets[name], header.datasets[name]):
                yield f"The splits of dataset {name!r} have changed (`cv=` or its `random_state=`)"
        if not same_design(earlier.design, header.design):
            yield f"The splits have changed, from {earlier.design} to {header.design},"
        if earlier.seed != header.seed:
            yield f"`random_state=`, which seeds the models, has changed from {earlier.seed}"


def _is_final(fit: Fit, record: Record) -> bool:
    """Failures are tried again, except those of half-sample fits, which would recur."""
    may_pass = lost_its_worker(fit) or holds_own_code(record.models[fit.key.model])
    return isinstance(fit.key, HalfKey) and (bool(rests_on(fit)) or not may_pass)


def warn_of_unverifiable(header: Record) -> None:
    for (noun, name), value in fingerprints_of(header).items():
        if value is None:
            warn(
                f"The {noun} {name!r} holds something that cannot be fingerprinted, such as a "
                "lock or an open file, so its scores are never reused."
            )


def _from_scratch(keyword: str) -> str:
    way = "choose a new file" if keyword == "checkpoint" else f"leave `{keyword}=` out"
    return f"To fit from scratch, {way}."


class Verifier:
    """Repeats fits on one dataset. Its answers are "same", "changed", or "random"."""

    def __init__(
        self, work: Work, saved: Callable[[Key], Fit | None], own_metrics: Collection[str]
    ) -> None:
        self._work, self._own_metrics = work, own_metrics
        self._jobs = {
            job.key: job for job in work.whole_jobs() if job.key.fold != ALL_ROWS and saved(job.key)
        }
        self._saved = sorted(filter(None, map(saved, self._jobs)), key=_seconds)
        pooled = (FitKey(work.data.name, model.name, ALL_ROWS, ALL_ROWS) for model in work.models)
        self._pooled = [fit for fit in map(saved, pooled) if fit and fit.values]
        self._repeats: tuple[dict[Key, Fit], ...] = ({}, {})

    def model(self, name: str, n_fits: int) -> str:
        fits = _first([fit for fit in self._saved if fit.key.model == name], n_fits)
        return self._repeat_and_compare(fits, self._outputs_differ)

    def metric(self, name: str, n_fits: int) -> str:
        """Checked on every model, since a dummy, the quickest, scores the same on many metrics."""
        fits = [fit for fit in (*self._saved, *self._pooled_with_outputs()) if name in fit.values]
        by_model: dict[str, list[Fit]] = {}
        for fit in fits:
            by_model.setdefault(fit.key.model, []).append(fit)
        answers = set()
        for own in by_model.values():
            answers.add(self._metric_on(own, name, max(1, n_fits // len(by_model))))
            if "changed" in answers:
                return "changed"
        return "random" if "random" in answers else "same"

    def _metric_on(self, fits: Sequence[Fit], name: str, n_fits: int) -> str:
        """Uses kept predictions if there are any, and then the fits that are repeated anyway."""
        differs = partial(_scores_differ, [name])
        (metric,) = (metric for metric in self._work.data.metrics if metric.name == name)
        if kept := [fit for fit in fits if metric.response in fit.outputs]:
            return self._repeat_and_compare(
                kept[:_MOST_RESCORED], differs, lambda fits, _: self._rescored(fits, name)
            )
        fits = [fit for fit in fits if fit.key in self._jobs]
        repeated = [fit for fit in fits if fit.key in self._repeats[0]]
        return self._repeat_and_compare(repeated or _first(fits, n_fits), differs)

    def evidence(self, noun: str, name: str) -> str:
        """How a change showed, as the end of a sentence."""
        where = f"on dataset {self._work.data.name!r}"
        if noun == "metric":
            return f": it gives other scores {where}"
        again = [fit for key, fit in self._repeats[1].items() if key.model == name]
        if error := next((fit.error for fit in again if fit.error), None):
            return f": fitted again {where}, it fails ({error.rstrip('.')})"
        if all(fit.sample or fit.outputs for fit in self._saved if fit.key.model == name):
            return f": fitted again {where}, it gives other outputs"
        return (
            f": fitted again {where}, it gets other scores (or else a metric of your own changed)"
        )

    def _repeat_and_compare(
        self,
        saved: Sequence[Fit],
        differs: Differs,
        repeat: Callable[[Sequence[Fit], int], list[Fit]] | None = None,
    ) -> str:
        repeat = repeat or self._refitted
        again = repeat(saved, 0)
        if not any(map(differs, saved, again)):
            return "same"
        once_more = repeat(saved, 1)
        if any(fit.error for fit in again) and not any(map(differs, saved, once_more)):
            return "same"  # the failure was an accident
        # A fit that failed has nothing to compare, so each is checked against the other.
        is_random = any(map(differs, [*again, *once_more], [*once_more, *again]))
        return "random" if is_random else "changed"

    def _refitted(self, saved: Sequence[Fit], attempt: int) -> list[Fit]:
        done = self._repeats[attempt]
        jobs = [self._job_like(fit) for fit in saved if fit.key not in done]
        for fit in run_jobs(jobs, n_jobs=self._work.options.n_jobs, one_by_one=False):
            done[fit.key] = fit
        return [done[fit.key] for fit in saved]

    def _job_like(self, fit: Fit) -> tuple[Dataset, Job]:
        """The job for the scores and outputs that were saved, whichever this run asks for."""
        data = self._work.data
        data = replace(
            data, metrics=[metric for metric in data.metrics if metric.name in fit.values]
        )
        outputs = tuple({*fit.sample, *fit.outputs} - {EXTRA})
        job = self._jobs[fit.key]
        return data, replace(
            job, raise_errors=False, keep_predictions=True, further_outputs=outputs
        )

    def _rescored(self, saved: Sequence[Fit], name: str) -> list[Fit]:
        data = self._work.data
        metrics = [metric for metric in data.metrics if metric.name == name]
        return [
            replace(fit, values=score(data, metrics, fit.rows, fit.outputs, False)[0])
            for fit in saved
            if fit.rows is not None
        ]

    def _pooled_with_outputs(self) -> Iterator[Fit]:
        for fit in self._pooled:
            parts = {part.key: part for part in self._saved if part.key.model == fit.key.model}
            ordered = [parts[key] for key in sorted(parts) if parts[key].rows is not None]
            if len(ordered) == len(self._work.plan.splits):
                rows, outputs = pooled_outputs(ordered)
                yield replace(fit, rows=rows, outputs=outputs)

    def _outputs_differ(self, first: Fit, second: Fit) -> bool:
        """By the outputs and the scores of known code, or failing both by any scores."""
        target = self._work.data.target
        a, b = (sample_of(fit.outputs, target) | dict(fit.sample) for fit in (first, second))
        if not same_sample(a, b):
            return True
        names = first.values.keys() & second.values.keys()
        known = names - set(self._own_metrics)
        if a.keys() - {EXTRA}:
            return _scores_differ(known, first, second, _ROUGHLY)
        return _scores_differ(known or names, first, second)


def _scores_differ(
    names: Collection[str], first: Fit, second: Fit, tolerance: float = TOLERANCE
) -> bool:
    a, b = ([fit.values[name] for name in names] for fit in (first, second))
    return not np.allclose(a, b, rtol=tolerance, atol=tolerance**2, equal_nan=True)


def _seconds(fit: Fit) -> float:
    return (fit.fit_time or 0) + (fit.predict_time or 0)


def _first(fits: Sequence[Fit], most: int) -> Sequence[Fit]:
    while most > 1 and sum(map(_seconds, fits[:most])) > _ENOUGH_SECONDS:
        most -= 1
    return fits[:most]


class Version1Fits:
    """Those of some saved fits that may be of version 1, which did not time the predicting."""

    def __init__(self, fits: Iterable[Fit]) -> None:
        old = [fit for fit in fits if fit.predict_time is None and rests_on(fit)]
        self._things = {thing for fit in old for thing in rests_on(fit)}
        self._cells = {(fit.key.dataset, fit.key.model) for fit in old}
        # The saved fingerprints of what was accepted although its present one differs.
        self._accepted: dict[Thing, str] = {}
        # Those of them that only a repeated fit can check.
        self.undecided: set[Thing] = set()

    def may_match(self, thing: Thing, saved: str, now: str, wave: Sequence[Work]) -> bool:
        """Whether a saved fingerprint matches by the old recipe, or that recipe cannot tell."""
        if thing[0] == "dataset" and saved in _without_pos_label(wave, thing[1]):
            self._accepted[thing] = saved
            return True
        if thing not in self._things or ":" in saved or saved == BY_NAME:
            return False
        if thing not in self._accepted:
            is_same = not holds_own_code(now) and saved in _old_fingerprints(wave, *thing)
            # A metric's recipe also covers modelcmp's own classes, which change between releases.
            if not is_same and not holds_own_code(now) and thing[0] != "metric":
                return False
            self._accepted[thing] = saved
            if not is_same:
                self.undecided.add(thing)
        return True

    def needs_check(self, model: Candidate, work: Work) -> bool:
        dataset = work.data.name
        # Version 1 gave the groups to searches, but to no other inner splitter.
        may_have_lacked_groups = model.splits_by_groups and work.plan.design.grouped
        return ("dataset", dataset) in self.undecided or (
            may_have_lacked_groups and (dataset, model.name) in self._cells
        )

    def continued(self, header: Record) -> Record:
        """The header to append to these fits: a new fingerprint would disown them."""

        def as_saved(noun: str, infos: Mapping[str, Any]) -> dict[str, Any]:
            return {
                name: replace(info, fingerprint=self._accepted.get((noun, name), info.fingerprint))
                for name, info in infos.items()
            }

        return replace(
            header,
            models={n: self._accepted.get(("model", n), now) for n, now in header.models.items()},
            metrics=as_saved("metric", header.metrics),
            datasets=as_saved("dataset", header.datasets),
        )


def _without_pos_label(wave: Sequence[Work], name: str) -> Iterator[str | None]:
    """A dataset's fingerprints in a run that took the same class as positive, without naming it."""
    for data in (work.data for work in wave if work.data.name == name):
        named, assumed = data.target, replace(data.target, pos_label=None)
        if named.pos_label is not None and named.positive == assumed.positive == assumed.scored:
            unnamed = replace(data, target=assumed)
            yield from (data_fingerprint(unnamed, compact=compact) for compact in (True, False))


def _old_fingerprints(wave: Sequence[Work], noun: str, name: str) -> Iterator[str | None]:
    """What version 1 recorded for a thing, if that holds none of the user's own code."""
    if noun == "dataset":
        datasets = (work.data for work in wave if work.data.name == name)
        return (data_fingerprint(data, compact=False) for data in datasets)
    recipes: list[tuple[Any, ...]]
    if noun == "metric":
        metrics = (metric for work in wave for metric in work.data.metrics)
        recipes = [metric_recipe(metric) for metric in metrics if metric.name == name]
    else:
        params = dict(wave[0].data.params[name])
        recipes = [(model.estimator, params) for model in wave[0].models if model.name == name]
    return (fingerprint(recipe, with_incidental=True) for recipe in recipes)
