"""The logs of lm-evaluation-harness and Inspect: a model's tasks end to end, on one metric."""

import glob
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median, mode
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.direction import higher_is_better
from modelcmp.errors import InputError
from modelcmp.readers.items import GRADES, Items, ModelItems
from modelcmp.readers.names import chosen, names_success
from modelcmp.readers.options import Options
from modelcmp.readers.records import is_harness_results, json_values
from modelcmp.readers.source import check_size, decode, read_content, zipfile
from modelcmp.wording import counted, listed

_HARNESS_FILE = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT[-\d.]+)\.jsonl")
_HARNESS_FIELDS = re.compile(
    r"doc(_id)?|target|arguments|(filtered_)?resps|filter|metrics|\w+_hash"
)
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_HEADER, _START = "header.json", "_journal/start.json"


# The fields of a sample: its id, what was asked or a digest of it, and what the dataset says of it.
_SAMPLE = ["item", "question", "fields"]


@dataclass(frozen=True, kw_only=True)
class Log:
    """The log of one model on one task. The mappings are by metric.

    Attributes:
        samples: A row for each try at an item.
        scores: For each sample, a column per metric, the default first; NaN if it was not scored.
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
    samples: pd.DataFrame
    scores: pd.DataFrame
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
    if is_harness_results(first):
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


def _harness_log(records: list[Any], source: str) -> Log:
    """samples_TASK_DATE.jsonl has a line per document and filter; results_DATE.json lies beside."""
    path = Path(source)
    task, date = named.groups() if (named := _HARNESS_FILE.match(path.name)) else ("", "")
    files = map(str, sorted(path.parent.glob(f"*_{glob.escape(date)}.json")) if named else ())
    beside = (json_values(decode(read_content(f), "utf-8", f), f)[0] for f in files)
    results: Any = next(filter(is_harness_results, beside), {})
    stated = results.get("higher_is_better", {}).get(task, {})
    samples, scores, directions = {}, dict[str, dict[str, Any]](), {}
    config = results.get("configs", {}).get(task, {})
    filters = dict(enumerate((own["name"] for own in config.get("filter_list") or ()), 1))
    n_lines = Counter[str]()
    for record in records:
        n_lines[item := str(record["doc_id"])] += 1
        # Older versions do not name a line's filter, but write the filters in their order.
        unnamed = filters.get(n_lines[item], f"filter{n_lines[item]}")
        suffix = f",{record.get('filter', unnamed)}".removesuffix(",filter1")
        fields = record["doc"] if isinstance(record.get("doc"), dict) else {}
        samples[item] = item, record.get("doc_hash", ""), fields
        # Older versions do not list the metrics.
        for key in record.get("metrics") or [k for k in record if not _HARNESS_FIELDS.fullmatch(k)]:
            value = float(record[key]) if isinstance(record[key], int | float) else record[key]
            # The harness logs a document's log-likelihood as "perplexity"; only the total is one.
            is_likelihood = key == "perplexity" and isinstance(value, float) and value <= 0
            name = "log_likelihood" if is_likelihood else key
            label = (name + suffix).removesuffix(",none")
            scores.setdefault(item, {})[label] = value
            directions[label] = stated.get(name, higher_is_better(name))
    totals = results.get("results", {}).get(task, {})
    return Log(
        source=source,
        program="lm-evaluation-harness",
        model=str(results.get("model_name") or (path.resolve().parent.name if named else "")),
        task=task,
        run=date,
        samples=pd.DataFrame(samples.values(), columns=_SAMPLE),
        scores=pd.DataFrame([scores.get(item, {}) for item in samples]),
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
                used = [v for k, v in sample.get("metadata", {}).items() if k.casefold() in wanted]
                if log.get("invalidated") or any(str(v).endswith(("...", "1k)")) for v in used):
                    full = member(f"samples/{sample['id']}_epoch_{sample['epoch']}.json")
                    sample |= {key: full.get(key) for key in ("metadata", "invalidation")}
    except (InputError, MemoryError):
        raise
    except Exception:  # Each kind of packing has its own errors.
        raise InputError(f"{path} is a damaged zip or .eval file; copy it again.") from None
    return json_log([log], path)


def _inspect_log(log: dict[str, Any], source: str) -> Log:
    about, config, notes = log["eval"], log["eval"].get("config") or {}, []
    # A sample that was run again comes twice, and the later one counts.
    records = {(str(s["id"]), s.get("epoch", 1)): s for s in log.get("samples") or ()}
    if not records:
        raise InputError(f"{source} has no samples. Run Inspect without --no-log-samples.")
    if n_invalid := sum(bool(record.get("invalidation")) for record in records.values()):
        notes.append(f"{source} has no score for {counted(n_invalid, 'invalidated sample')}.")
    if (status := log.get("status", "started")) != "success":
        notes.append(f"The run of {about['model']} did not finish (its status is {status!r}).")
        for item in (about.get("dataset") or {}).get("sample_ids") or ():
            for epoch in range(1, (config.get("epochs") or 1) + 1):
                records.setdefault((str(item), epoch), {})
    # An unscored sample has a bare NaN, even if its scorer gives a dict.
    numbers = [{label: _number(v) for label, v in _values(r)} for r in records.values()]
    scores = pd.DataFrame(numbers).dropna(axis=1, how="all")
    headline = (log.get("results") or {}).get("headline") or about.get("headline_metric") or {}
    reducer = headline.get("reducer") or (config.get("epochs_reducer") or ["mean"])[0]
    totals = [s for s in _totals(log) if headline.get("reducer") in (None, s[1].get("reducer"))]
    first_totals = dict(reversed(totals))  # Of several reducers, the first counts.
    directions, reported, reducers = {}, {}, {}
    # A 1 may as well mark a hallucination as a right answer, but a C is always right.
    graded = {label for r in records.values() for label, v in _values(r) if v in ("C", "I")}
    for label in scores:
        total = first_totals.get(label, {"metrics": {}})
        key = label.rpartition("/")[2]
        is_accuracy = "accuracy" in total["metrics"] or label in graded or names_success(key)
        way = higher_is_better(key)
        directions[label] = True if way is None and is_accuracy else way
        mean = total["metrics"].get("accuracy") or total["metrics"].get("mean") or {}
        reported[label], reducers[label] = mean.get("value"), total.get("reducer") or reducer
    samples = [(item, _answer(r), r.get("metadata") or {}) for (item, _), r in records.items()]
    return Log(
        source=source,
        program="Inspect",
        model=str(about["model"]),
        task=str(about["task"]),
        samples=pd.DataFrame(samples, columns=_SAMPLE),
        scores=scores[sorted(scores, key=lambda label: not _is_headline(label, headline))],
        directions=directions,
        reported=reported,
        reducers=reducers,
        clusters=_clusters(log),
        notes=tuple(notes),
    )


def _values(record: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each of a sample's values, by its scorer and key."""
    for scorer, score in ({} if record.get("invalidation") else record.get("scores") or {}).items():
        value = score.get("value")
        for key, part in value.items() if isinstance(value, dict) else [("", value)]:
            yield f"{scorer}/{key}".removesuffix("/"), part


def _number(value: Any) -> Any:
    """The value as a number, if it stands for one."""
    with suppress(TypeError, ValueError):
        return float(GRADES.get(str(value), _WORDS.get(str(value).lower(), value)))
    return value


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
    is_scorer = headline.get("scorer") in (None, scorer)
    return is_scorer and headline.get("score") in (None, key or scorer)


def log_items(logs: Sequence[Log], options: Options) -> Items:
    """The models in some logs, as the logs state their metric, direction, epochs and clusters."""
    given = vars(options) | {"statistic": options.wants_counts}
    if unfit := list(filter(given.get, ("item", "columns", "rows", "drop", "where", "statistic"))):
        raise InputError(f"`{unfit[0]}=` is for tables, and {logs[0].source} is a log. Omit it.")
    metric, *others = _metrics(logs, options.metric)
    way = _agreed(logs, "directions", metric)
    programs = listed(dict.fromkeys(log.program for log in logs))
    tasks = listed(dict.fromkeys(log.task or "one task" for log in logs), 3)
    read = f"Read {counted(len(logs), 'log')} of {programs} on {tasks}, scored by {metric!r}"
    choices = f"; `metric=` chooses {listed(map(repr, others), last='or')}" if others else ""
    notes = [f"{read}{choices}.", *(note for log in logs for note in log.notes)]
    if (reducer := _agreed(logs, "reducers", metric)) not in (None, "mean"):
        notes.append(f"As in the logs, an item's epochs were reduced by {reducer}.")
    frames = (_scored_samples(log, metric, notes).assign(model=name) for name, log in _named(logs))
    rows = pd.concat(frames, ignore_index=True)
    about = {key: _field(key, n, rows) for key, n in options.about.items() if isinstance(n, str)}
    clusters = {log.task: log.clusters[metric] for log in logs if metric in log.clusters}
    if clusters and "groups" not in options.about:
        samples = zip(rows["task"], rows["item"], rows["fields"], strict=True)
        about["groups"] = np.array([f"{t}/{own.get(clusters.get(t), i)}" for t, i, own in samples])
        notes.append(f"As in the logs, items are grouped by {listed({*clusters.values()})}.")
    if rows.groupby("model")["task"].nunique().max() > 1:
        rows["item"] = rows["task"] + "/" + rows["item"]
        if "macro" not in options.about:
            notes.append('Every item has the same weight; with `macro="task"`, every task has.')
    asked = rows[rows["question"] != ""].drop_duplicates(["item", "question"])
    for item, own in asked[asked.duplicated("item", keep=False)].groupby("item"):
        raise InputError(
            f"In {listed(own['source'], 2)}, the id {item!r} stands for different questions or "
            "answers. Name the logs of one task, run on the same data in the same order."
        )
    models = [
        ModelItems(
            name=name,
            ids=pd.Index(own["item"].to_numpy()),
            values=own[["value"]].to_numpy(),
            metric=metric,
            about={key: labels[own.index] for key, labels in about.items()},
            higher_is_better=way,
        )
        for name, own in rows.groupby("model", sort=False)
    ]
    return Items(models, tuple(notes))


def _agreed(logs: Sequence[Log], setting: str, metric: str) -> Any:
    stated = {getattr(log, setting).get(metric): log.source for log in logs}
    stated.pop(None, None)
    if len(stated) > 1:
        raise InputError(
            f"{listed(stated.values())} differ in the {setting.removesuffix('s')} of {metric!r}, "
            "so they cannot be pooled. Name logs that agree."
        )
    return next(iter(stated), None)


def _metrics(logs: Sequence[Log], wanted: str | None) -> list[str]:
    """The metrics that are numbers in every log. The first is the wanted one, or has that part."""
    labels = {log.source: list(log.scores.select_dtypes(float)) for log in logs}
    shared = [m for m in labels[logs[0].source] if all(m in own for own in labels.values())]
    if not shared:
        each = listed(
            (f"{source} has {listed(own) or 'none'}" for source, own in labels.items()), 3
        )
        raise InputError(
            f"The logs share no metric that is a number for each item: {each}. Name logs that "
            "share one, or give the scores in a table."
        )
    shared.sort(key=lambda label: (label != wanted, wanted not in re.split("[,/]", label)))
    if wanted not in (None, shared[0], *re.split("[,/]", shared[0])):
        is_known = any(wanted in (m, m.split(",")[0]) for log in logs for m in log.scores)
        cause = "is not a number for each item of every log" if is_known else "is not in the logs"
        choices = listed(map(repr, shared), last="or")
        raise InputError(f"The metric {wanted!r} {cause}. `metric=` takes {choices}.")
    return shared


def _named(logs: Sequence[Log]) -> Iterator[tuple[str, Log]]:
    """Two runs of a model on one task may differ in any setting, so they are two models."""
    keys = [(log.model, log.task) for log in logs if log.model and not log.is_named]
    rerun = {model for model, task in keys if keys.count((model, task)) > 1}
    seen: dict[tuple[str, ...], str] = {}
    for log in logs:
        name = f"{log.model} ({log.run or log.name})" if log.model in rerun else log.model
        if (key := (name or log.name, log.task, log.run or log.source)) in seen:
            raise InputError(f"{seen[key]} and {log.source} are the same run. Leave one out.")
        seen[key] = log.source
        yield name or log.name, log


def _scored_samples(log: Log, metric: str, notes: list[str]) -> pd.DataFrame:
    """The samples with their values, or one for each item if the log has a reducer."""
    rows = log.samples.assign(value=log.scores[metric], task=log.task, source=log.source)
    if (reducer := log.reducers.get(metric, "mean")) != "mean" and not rows["item"].is_unique:
        reduced = rows.groupby("item")["value"].transform(_reduced, reducer, log.source)
        rows = rows.assign(value=reduced).drop_duplicates("item")
    reported, mean = log.reported.get(metric), rows.groupby("item")["value"].mean().mean()
    is_comparable = isinstance(reported, int | float) and not rows["value"].hasnans
    if is_comparable and abs(reported - mean) > 1e-6:
        notes.append(
            f"{log.program} reports {reported:.4g} for {log.model} on {log.task}, but the mean of "
            f"the logged items is {mean:.4g}, and that is what is compared."
        )
    return rows


def _reduced(epochs: pd.Series, reducer: str, source: str) -> float:
    """An item's score from its epochs, by one of Inspect's own reducers."""
    name, k = re.findall(r"^(.*?)(?:_(\d+))?$", reducer)[0]
    values, k = epochs.to_numpy(), int(k or 1)
    n, n_right, usual = len(values), int((values >= 1).sum()), mode(values)
    if np.isnan(values).any() or n < k:
        return math.nan
    scores = {
        "max": max(values),
        "min": min(values),
        "median": median(values),
        "mode": usual,
        "majority": usual if 2 * (values == usual).sum() > n else math.nan,
        "at_least": float(n_right >= k),
        "pass_at": 1 - math.comb(n - n_right, k) / math.comb(n, k),
        "pass_k": math.comb(n_right, k) / math.comb(n, k),
    }
    if name not in scores:
        raise InputError(
            f"{source} reduces its epochs by {reducer!r}, which is not one of Inspect's own "
            "reducers. Give the reduced score of each item in a table."
        )
    return scores[name]


def _field(keyword: str, name: str, rows: pd.DataFrame) -> np.ndarray:
    fields = [own | {"task": task} for own, task in zip(rows["fields"], rows["task"], strict=True)]
    offered = [k for k in fields[0] if all(isinstance(f.get(k), str | int | float) for f in fields)]
    (name,) = chosen(keyword, [name], offered)
    return pd.Series([own[name] for own in fields]).to_numpy()
