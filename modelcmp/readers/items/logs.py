"""Puts the logs of evaluations together: a model's tasks end to end, on one metric."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.errors import InputError
from modelcmp.readers.items.found import Found, ModelItems, Request, spelled_choice
from modelcmp.readers.programs import inspect_ai, lm_eval
from modelcmp.readers.programs.evaluation_log import EvaluationLog, LoggedSample
from modelcmp.wording import counted, listed

_PROGRAMS = (lm_eval, inspect_ai)


def as_log(records: list[Any], source: str, name: str) -> EvaluationLog | None:
    """The log that a file's JSON values make up, if they are one."""
    for program in _PROGRAMS if records and isinstance(records[0], dict) else ():
        if program.recognises(records[0]):
            try:
                log: EvaluationLog = program.read_log(records, source, name)
            except InputError:
                raise
            except (LookupError, TypeError, AttributeError, ValueError) as error:
                raise InputError(
                    f"{source} starts as the log of an evaluation, but has been cut or edited "
                    f"({type(error).__name__}: {error}). Use the file as it was written."
                ) from None
            return log
    return None


def log_items(logs: Sequence[EvaluationLog], request: Request) -> Found:
    unfit = {"item": request.item, "drop": request.drop, "statistic": request.wants_counts}
    for keyword in filter(unfit.__getitem__, unfit):
        raise InputError(
            f"`{keyword}=` is for tables, and {logs[0].source} is a log. Leave it out."
        )
    metric, others = _choose_metric(logs, request.metric)
    by_model = _by_model(logs)
    has_tasks = any(len({log.task for log in own}) > 1 for own in by_model.values())
    models, questions = [], {}
    for name, own in by_model.items():
        rows = [(log, sample) for log in own for sample in _samples_of(log, metric)]
        ids = pd.Index([f"{log.task}/{s.item}" if has_tasks else s.item for log, s in rows])
        questions[name] = dict(zip(ids, (sample.question for _, sample in rows), strict=True))
        models.append(
            ModelItems(
                name=name,
                ids=ids,
                values=np.array([[sample.scores.get(metric)] for _, sample in rows], dtype=float),
                metric=metric,
                about={key: _field(key, c, rows) for key, c in request.named_columns.items()},
                higher_is_better=own[0].directions.get(metric),
            )
        )
    tasks = list(dict.fromkeys(log.task for log in logs if log.task))
    read = (
        f"Read {counted(len(logs), 'log')} of {listed(dict.fromkeys(log.program for log in logs))}"
        f"{f' on {listed(tasks, 3)}' * bool(tasks)}, scored by {metric!r}"
        f"{f'; `metric=` chooses {_choices(others)}' * bool(others)}."
    )
    pooled = 'The items of all tasks count alike; `by="task"` also compares within each.'
    cautions = (
        *(caution for log in logs for caution in log.cautions),
        *_cautions_on_totals(logs, metric),
        *_cautions_on_questions(questions, are_other_tasks=len(tasks) > 1 and not has_tasks),
    )
    return Found(models, (read, *[pooled] * (has_tasks and "by" not in request.about)), cautions)


def _choices(labels: Sequence[str]) -> str:
    return listed(map(repr, labels), last="or")


def _labels(log: EvaluationLog) -> dict[str, bool]:
    """Each metric of a log, and whether every item has a number of its own for it."""
    labels: dict[str, bool] = {}
    for sample in log.samples:
        for label, value in sample.scores.items():
            labels[label] = labels.get(label, True) and value is not None
    return labels


def _choose_metric(logs: Sequence[EvaluationLog], wanted: str | None) -> tuple[str, list[str]]:
    """The first metric that every log has and that fits, by its label or one part of it."""
    labels = list(map(_labels, logs))
    shared = [label for label in labels[0] if all(own.get(label) for own in labels)]
    if not shared:
        offers = [listed(label for label in own if own[label]) or "none" for own in labels]
        sources = dict(zip(offers, (log.source for log in logs), strict=True))
        each = "; ".join([f"{source} has {offer}" for offer, source in sources.items()][:3])
        raise InputError(
            f"The logs have no score per item in common: {each}. Name the logs of tasks that are "
            "scored alike."
        )
    fitting = [label for label in shared if label == wanted]
    fitting = fitting or [label for label in shared if wanted in (None, *re.split("[,/]", label))]
    if not fitting:
        known = [label for own in labels for label in own if wanted in (label, label.split(",")[0])]
        cause = "is not a number for each item of every log" if known else "is not in the logs"
        raise InputError(f"The metric {wanted!r} {cause}. `metric=` takes {_choices(shared)}.")
    return fitting[0], [label for label in shared if label != fitting[0]]


def _samples_of(log: EvaluationLog, metric: str) -> list[LoggedSample]:
    """Those of other filters are no tries at this one. One that failed has no score at all."""
    scored = {sample.item for sample in log.samples if metric in sample.scores}
    return [s for s in log.samples if metric in s.scores or not s.scores or s.item not in scored]


def _by_model(logs: Sequence[EvaluationLog]) -> dict[str, list[EvaluationLog]]:
    """Two runs of a model on one task may differ in any setting, so they are kept apart."""
    keys = [(log.model, log.task) for log in logs if not log.is_named]
    rerun = {model for model, task in keys if keys.count((model, task)) > 1}
    by_model: dict[str, list[EvaluationLog]] = {}
    for log in logs:
        name = f"{log.model} ({log.run})" if log.model in rerun else log.model
        own = by_model.setdefault(name, [])
        if twins := [
            other.source for other in own if (other.task, other.run) == (log.task, log.run)
        ]:
            raise InputError(f"{twins[0]} and {log.source} are the same run. Leave one out.")
        own.append(log)
    return by_model


def _field(
    keyword: str, name: str, rows: Sequence[tuple[EvaluationLog, LoggedSample]]
) -> np.ndarray:
    fields = [{**sample.fields, "task": log.task} for log, sample in rows]
    offered = [
        key
        for key in fields[0]
        if all(isinstance(each.get(key), str | int | float) for each in fields)
    ]
    name = spelled_choice(keyword, name, offered)
    return pd.Series([each[name] for each in fields]).to_numpy()


def _cautions_on_totals(logs: Sequence[EvaluationLog], metric: str) -> Iterator[str]:
    for log in logs:
        scores = pd.Series([sample.scores.get(metric) for sample in log.samples], dtype=float)
        mean = scores.groupby(np.array([sample.item for sample in log.samples])).mean().mean()
        reported = log.reported.get(metric)
        if isinstance(reported, int | float) and not math.isclose(reported, mean, abs_tol=1e-6):
            yield (
                f"{log.program} reports {reported:.4g} for {log.model} on {log.task}, but the mean "
                f"of the logged items is {mean:.4g}, and that is what is compared. The log may be "
                "cut short, or its total may be no mean."
            )
            return


def _cautions_on_questions(
    questions: dict[str, dict[str, str]], *, are_other_tasks: bool
) -> Iterator[str]:
    (first, asked), *others = questions.items()
    for name, own in others:
        shared = [item for item, question in own.items() if question and asked.get(item)]
        if differing := [item for item in shared if own[item] != asked[item]]:
            problem = (
                f"In the logs of {first} and {name}, {len(differing):,} of the "
                f"{counted(len(shared), 'shared id')}, such as {differing[0]!r}, stand for "
                "different questions or answers."
            )
            if are_other_tasks and 2 * len(differing) > len(shared):
                raise InputError(f"{problem} Name the logs of one task.")
            yield f"{problem} Check that both runs had the same data, in the same order."
            return
