"""The logs of lm-evaluation-harness and Inspect: a model's tasks end to end, on one metric."""

import glob
import math
import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median, mode
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from modelcmp.direction import higher_is_better
from modelcmp.errors import InputError, check_choice
from modelcmp.readers.items import GRADES, Items, ModelItems
from modelcmp.readers.names import as_spelled
from modelcmp.readers.options import Options
from modelcmp.readers.records import json_values
from modelcmp.readers.source import check_size, decode, read_content
from modelcmp.wording import counted, listed

# Inspect packs with Zstandard, which zipfile reads from Python 3.14 on.
if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

_HARNESS_FILE = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT[-\d.]+)\.jsonl")
_HARNESS_FIELDS = re.compile(
    r"doc(_id)?|target|arguments|(filtered_)?resps|filter|metrics|\w+_hash"
)
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_HEADER, _START = "header.json", "_journal/start.json"


class Sample(NamedTuple):
    """One try at one item.

    Attributes:
        scores: By metric; NaN if it was not scored, and None if the value is not a number.
        question: What was asked, or a digest of it, by which to check the pairing.
        fields: What the dataset says about the item.
    """

    item: str
    scores: Mapping[str, float | None]
    question: str
    fields: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Log:
    """The log of one model on one task. The mappings are by metric, the default first.

    Attributes:
        name: The file's short name, for a model or a run that the log does not name.
        is_named: Whether the caller named the model, which makes all its runs one model's.
        reported: The score that the program itself gave.
        reducers: How an item's epochs become its score, if not by their mean.
        clusters: The field by which the standard error is clustered.
    """

    source: str
    program: str
    model: str
    task: str
    samples: Sequence[Sample]
    directions: Mapping[str, bool | None]
    reported: Mapping[str, Any]
    run: str = ""
    name: str = ""
    is_named: bool = False
    reducers: Mapping[str, str] = field(default_factory=dict)
    clusters: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def json_log(records: list[Any], source: str) -> Log | None:
    """The log that some JSON values are, if they are one."""
    first = records[0] if isinstance(records[0], dict) else {}
    if _is_harness_results(first):
        raise InputError(
            f"{source} holds only the totals of a run of lm-evaluation-harness. Name the "
            "samples_*.jsonl files beside it, which --log_samples writes, or use rank."
        )
    try:
        if {"doc_id", "filtered_resps"} <= first.keys():
            return _harness_log(records, source)
        is_inspect = isinstance(first.get("eval"), dict) and {"task", "model"} <= {*first["eval"]}
        return _inspect_log(first, source) if is_inspect else None
    except InputError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise InputError(
            f"{source} starts as the log of an evaluation, but has been cut or edited "
            f"({type(error).__name__}: {error}). Use the file as it was written."
        ) from None


def _is_harness_results(data: Any) -> bool:
    return isinstance(data, dict) and {"results", "configs", "n-shot"} <= data.keys()


def _harness_log(records: list[Any], source: str) -> Log:
    """samples_TASK_DATE.jsonl has a line per document and filter; results_DATE.json lies beside."""
    path = Path(source)
    task, date = named.groups() if (named := _HARNESS_FILE.match(path.name)) else ("", "")
    files = map(str, sorted(path.parent.glob(f"*_{glob.escape(date)}.json")) if named else ())
    beside = (json_values(decode(read_content(f), "utf-8", f), f)[0] for f in files)
    results: Any = next(filter(_is_harness_results, beside), {})
    # The harness logs a document's log-likelihood as "perplexity"; only the total is one.
    perplexities = (record.get("perplexity") for record in records)
    is_likelihood = not any(isinstance(value, int | float) and value > 0 for value in perplexities)
    renamed = {"perplexity": "log_likelihood"} if is_likelihood else {}
    stated, samples, directions = results.get("higher_is_better", {}).get(task, {}), [], {}
    for record in records:
        scores, suffix = {}, f",{record.get('filter', 'none')}".removesuffix(",none")
        # Older versions do not list the metrics.
        for key in record.get("metrics") or [k for k in record if not _HARNESS_FIELDS.fullmatch(k)]:
            name, value = renamed.get(key, key), record[key]
            scores[name + suffix] = float(value) if isinstance(value, int | float) else None
            directions[name + suffix] = stated.get(name, higher_is_better(name))
        fields = record["doc"] if isinstance(record.get("doc"), dict) else {}
        samples.append(Sample(str(record["doc_id"]), scores, record.get("doc_hash", ""), fields))
    totals = results.get("results", {}).get(task, {})
    return Log(
        source=source,
        program="lm-evaluation-harness",
        model=str(results.get("model_name") or (path.resolve().parent.name if named else "")),
        task=task,
        run=date,
        samples=samples,
        directions=directions,
        reported={label.removesuffix(",none"): value for label, value in totals.items()},
    )


def archived_log(path: str, fields: Collection[str]) -> Log | None:
    """The log in one of Inspect's .eval files; None for any other file."""
    if not (Path(path).is_file() and zipfile.is_zipfile(path)):
        return None

    def member(name: str) -> Any:
        check_size(archive.getinfo(name).file_size, path)
        return json_values(decode(archive.read(name), "utf-8", path), path)[0]

    try:
        with zipfile.ZipFile(path) as archive:
            names = dict.fromkeys(archive.namelist())
            if _HEADER not in names and _START not in names:
                return None
            # A run that was cut off has only its journal.
            log = member(_HEADER if _HEADER in names else _START)
            parts = [name for name in names if name == "summaries.json"]
            parts = parts or [name for name in names if name.startswith("_journal/summaries/")]
            check_size(sum(archive.getinfo(name).file_size for name in parts), path)
            log["samples"] = [sample for name in parts for sample in member(name)]
            wanted = {key.casefold() for key in (*fields, *_clusters(log).values())}
            for sample in log["samples"]:
                # A summary shortens long metadata, and does not say that it was invalidated.
                values = (
                    v for k, v in sample.get("metadata", {}).items() if k.casefold() in wanted
                )
                if log.get("invalidated") or any(str(v).endswith(("...", "1k)")) for v in values):
                    full = member(f"samples/{sample['id']}_epoch_{sample['epoch']}.json")
                    sample |= {key: full.get(key) for key in ("metadata", "invalidation")}
    except (InputError, MemoryError):
        raise
    except Exception:  # Each kind of packing has its own errors.
        raise InputError(f"{path} is a damaged zip or .eval file; copy it again.") from None
    return json_log([log], path)


def _inspect_log(log: dict[str, Any], source: str) -> Log:
    about, config = log["eval"], log["eval"].get("config") or {}
    # A sample that was run again comes twice, and the later one counts.
    records = {(str(s["id"]), s.get("epoch", 1)): s for s in log.get("samples") or ()}
    if not records:
        raise InputError(
            f"{source} is an Inspect log without samples. Evaluate without --no-log-samples."
        )
    notes = []
    if n_invalid := sum(bool(record.get("invalidation")) for record in records.values()):
        notes.append(
            f"{about['model']} has no score for {counted(n_invalid, 'invalidated sample')}."
        )
    if (status := log.get("status", "started")) != "success":
        notes.append(f"The run of {about['model']} did not finish (its status is {status!r}).")
        for item in (about.get("dataset") or {}).get("sample_ids") or ():
            for epoch in range(1, (config.get("epochs") or 1) + 1):
                records.setdefault((str(item), epoch), {})
    values = [dict(_scores(record)) for record in records.values()]
    # An unscored sample has a bare NaN, even if its scorer gives a dict.
    labels = [label for own in values for label, v in own.items() if v is None or not math.isnan(v)]
    headline = (log.get("results") or {}).get("headline") or about.get("headline_metric") or {}
    totals = [s for s in _totals(log) if headline.get("reducer") in (None, s[1].get("reducer"))]
    totals = list(reversed(totals))  # Of several reducers, the first counts.
    reported = {
        label: total["value"]
        for label, score in totals
        if (total := score["metrics"].get("accuracy") or score["metrics"].get("mean"))
    }
    accuracies = {label for label, score in totals if "accuracy" in score["metrics"]}
    reducer = headline.get("reducer") or (config.get("epochs_reducer") or ["mean"])[0]
    directions = {}
    for label in sorted(dict.fromkeys(labels), key=lambda label: not _is_headline(label, headline)):
        are_grades = all(own.get(label) in (0, 0.5, 1) or pd.isna(own.get(label)) for own in values)
        way = higher_is_better(label.rpartition("/")[2])
        directions[label] = True if way is None and (are_grades or label in accuracies) else way
    unscored = dict.fromkeys(directions, math.nan)
    return Log(
        source=source,
        program="Inspect",
        model=str(about["model"]),
        task=str(about["task"]),
        samples=[
            Sample(item, unscored | own, _answer(record), record.get("metadata") or {})
            for ((item, _), record), own in zip(records.items(), values, strict=True)
        ],
        directions=directions,
        reported=reported,
        reducers=dict.fromkeys(directions, reducer)
        | {k: s["reducer"] for k, s in totals if s.get("reducer")},
        clusters=_clusters(log),
        notes=tuple(notes),
    )


def _scores(record: dict[str, Any]) -> Iterator[tuple[str, float | None]]:
    for scorer, score in ({} if record.get("invalidation") else record.get("scores") or {}).items():
        value = score.get("value")
        parts = {f"{scorer}/{k}": v for k, v in value.items()} if isinstance(value, dict) else None
        for label, part in (parts or {scorer: value}).items():
            part = (
                GRADES.get(part, _WORDS.get(part.lower(), part)) if isinstance(part, str) else part
            )
            try:
                yield label, math.nan if part is None else float(part)
            except (TypeError, ValueError):
                yield label, None


def _answer(record: dict[str, Any]) -> str:
    """The target. The input is no guide: it holds the prompt, which may be what is compared."""
    choices = dict(zip("ABCDEFGHIJKLMNOPQRSTUVWXYZ", record.get("choices") or (), strict=False))
    target = str(record.get("target", ""))
    return " ".join(choices.get(target, target).split())[:100]  # Choices may have been shuffled.


def _totals(log: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    for score in (log.get("results") or {}).get("scores") or ():
        name, scorer = score["name"], score.get("scorer")
        yield name if scorer in (name, None) else f"{scorer}/{name}", {"metrics": {}, **score}


def _clusters(log: dict[str, Any]) -> dict[str, str]:
    return {
        label: key
        for label, score in _totals(log)
        for metric in score["metrics"].values()
        if (key := (metric.get("params") or {}).get("cluster"))
    }


def _is_headline(label: str, headline: Mapping[str, Any]) -> bool:
    scorer, _, key = label.partition("/")
    return headline.get("scorer") in (None, scorer) and headline.get("score") in (
        None,
        key or scorer,
    )


def log_items(logs: Sequence[Log], options: Options) -> Items:
    """The models in some logs, as the logs state their metric, direction, epochs and clusters."""
    unfit = {key: getattr(options, key) for key in ("item", "columns", "rows", "drop", "where")}
    for keyword in [
        key for key, given in {**unfit, "statistic": options.wants_counts}.items() if given
    ]:
        raise InputError(
            f"`{keyword}=` is for tables, and {logs[0].source} is a log. Leave it out."
        )
    metric, others = _choose_metric(logs, options.metric)
    way = _agreed(
        logs, [log.directions.get(metric) for log in logs], f"the direction of {metric!r}"
    )
    reducer = _agreed(logs, [log.reducers.get(metric) for log in logs], "the reducer of epochs")
    by_model = _by_model(logs)
    has_tasks = any(len({log.task for log in own}) > 1 for own in by_model.values())
    clusters = {log.task: log.clusters[metric] for log in logs if metric in log.clusters}
    clusters = {} if "groups" in options.about else clusters
    models, asked, notes = [], dict[str, tuple[str, str]](), [n for log in logs for n in log.notes]
    for name, own in by_model.items():
        rows = [(log, sample) for log in own for sample in _samples_of(log, metric, notes)]
        ids = [f"{log.task}/{sample.item}" if has_tasks else sample.item for log, sample in rows]
        for item, (log, sample) in zip(ids, rows, strict=True):
            question, source = asked.setdefault(item, (sample.question, log.source))
            if question and sample.question and question != sample.question:
                raise InputError(
                    f"In {source} and {log.source}, the id {item!r} stands for different questions "
                    "or answers. Name the logs of one task, run on the same data in the same order."
                )
        about = {
            key: _field(key, n, rows) for key, n in options.about.items() if isinstance(n, str)
        }
        if clusters:
            groups = (
                f"{log.task}/{s.fields.get(clusters.get(log.task, ''), s.item)}" for log, s in rows
            )
            about["groups"] = np.fromiter(groups, dtype=object)
        values = np.array([[sample.scores.get(metric)] for _, sample in rows], dtype=float)
        models.append(
            ModelItems(
                name=name,
                ids=pd.Index(ids),
                values=values,
                metric=metric,
                about=about,
                higher_is_better=way,
            )
        )
    tasks = listed(dict.fromkeys(log.task for log in logs if log.task), 3)
    read = (
        f"Read {counted(len(logs), 'log')} of {listed(dict.fromkeys(log.program for log in logs))}"
    )
    read += f" on {tasks}, scored by {metric!r}" if tasks else f", scored by {metric!r}"
    read += f"; `metric=` chooses {listed(map(repr, others), last='or')}." if others else "."
    if reducer not in (None, "mean"):
        notes.append(f"As in the logs, an item's epochs were reduced by {reducer}.")
    if clusters:
        notes.append(
            f"As in the logs, items are grouped by {listed(map(repr, {*clusters.values()}))}."
        )
    if has_tasks and "macro" not in options.about:
        notes.append('The items of all tasks count alike; `macro="task"` makes the tasks equal.')
    return Items(models, (read, *notes))


def _agreed(logs: Sequence[Log], values: Sequence[Any], what: str) -> Any:
    stated = {value: log for log, value in zip(logs, values, strict=True) if value is not None}
    if len(stated) > 1:
        sources = listed(log.source for log in stated.values())
        raise InputError(
            f"{sources} differ in {what}, so they cannot be pooled. Name logs that agree."
        )
    return next(iter(stated), None)


def _choose_metric(logs: Sequence[Log], wanted: str | None) -> tuple[str, list[str]]:
    """The first metric that is a number in every log, and fits by its label or a part of it."""
    labels = [
        [m for m in log.directions if all(s.scores.get(m, 0) is not None for s in log.samples)]
        for log in logs
    ]
    if not (shared := [label for label in labels[0] if all(label in own for own in labels)]):
        sources = {listed(own) or "none": log.source for own, log in zip(labels, logs, strict=True)}
        each = "; ".join([f"{source} has {offer}" for offer, source in sources.items()][:3])
        raise InputError(
            f"The logs have no score per item in common: {each}. Name the logs of tasks that are "
            "scored alike."
        )
    fitting = [label for label in shared if label == wanted]
    fitting = fitting or [label for label in shared if wanted in (None, *re.split("[,/]", label))]
    if not fitting:
        is_known = any(wanted in (m, m.split(",")[0]) for log in logs for m in log.directions)
        cause = "is not a number for each item of every log" if is_known else "is not in the logs"
        choices = listed(map(repr, shared), last="or")
        raise InputError(f"The metric {wanted!r} {cause}. `metric=` takes {choices}.")
    return fitting[0], [label for label in shared if label != fitting[0]]


def _by_model(logs: Sequence[Log]) -> dict[str, list[Log]]:
    """Two runs of a model on one task may differ in any setting, so they are kept apart."""
    keys = [(log.model, log.task) for log in logs if log.model and not log.is_named]
    rerun = {model for model, task in keys if keys.count((model, task)) > 1}
    by_model: dict[str, list[Log]] = {}
    for log in logs:
        name = (
            f"{log.model} ({log.run or log.name})" if log.model in rerun else log.model or log.name
        )
        own = by_model.setdefault(name, [])
        for other in own:
            if (other.task, other.run or other.source) == (log.task, log.run or log.source):
                raise InputError(
                    f"{other.source} and {log.source} are the same run. Leave one out."
                )
        own.append(log)
    return by_model


def _samples_of(log: Log, metric: str, notes: list[str]) -> list[Sample]:
    """The samples, or one for each item if the log has a reducer. Other filters are not tries."""
    by_item: dict[str, list[Sample]] = {}
    for sample in log.samples:
        by_item.setdefault(sample.item, []).append(sample)
    samples, means, reducer = [], [], log.reducers.get(metric, "mean")
    for tries in by_item.values():
        tries = [sample for sample in tries if metric in sample.scores] or tries[:1]
        values = np.array([sample.scores.get(metric) for sample in tries], dtype=float)
        if reducer != "mean" and len(log.samples) > len(by_item):
            values = np.array([_reduced(values, reducer, log.source)])
            tries = [tries[0]._replace(scores={metric: values[0]})]
        samples += tries
        means.append(values.mean())
    reported, mean = log.reported.get(metric), np.mean(means)
    if isinstance(reported, int | float) and abs(reported - mean) > 1e-6:
        notes.append(
            f"{log.program} reports {reported:.4g} for {log.model} on {log.task}, but the mean of "
            f"the logged items is {mean:.4g}, and that is what is compared."
        )
    return samples


def _reduced(values: np.ndarray, reducer: str, source: str) -> float:
    """An item's score from its epochs, by one of Inspect's own reducers."""
    n, n_right, usual = len(values), int((values >= 1).sum()), mode(values)
    plain = {"max": max(values), "min": min(values), "median": median(values), "mode": usual}
    plain["majority"] = usual if 2 * (values == usual).sum() > n else math.nan
    if reducer in plain:
        return math.nan if np.isnan(values).any() else plain[reducer]
    if not (found := re.fullmatch(r"(at_least|pass_at|pass_k)_(\d+)", reducer)):
        raise InputError(
            f"{source} reduces its epochs by {reducer!r}, which is not one of Inspect's own "
            "reducers. Give the reduced score of each item in a table."
        )
    if np.isnan(values).any() or n < (k := int(found[2])):
        return math.nan
    if found[1] == "at_least":
        return float(n_right >= k)
    if found[1] == "pass_at":
        return 1 - math.comb(n - n_right, k) / math.comb(n, k)
    return math.comb(n_right, k) / math.comb(n, k)


def _field(keyword: str, name: str, rows: Sequence[tuple[Log, Sample]]) -> np.ndarray:
    fields = [{**sample.fields, "task": log.task} for log, sample in rows]
    offered = [k for k in fields[0] if all(isinstance(f.get(k), str | int | float) for f in fields)]
    check_choice(keyword, name := as_spelled(name, offered), offered)
    return pd.Series([each[name] for each in fields]).to_numpy()
