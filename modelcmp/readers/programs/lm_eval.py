"""The samples that lm-evaluation-harness writes with --log_samples.

A run leaves samples_TASK_DATE.jsonl for each task, with a line for each document and filter, and
one results_DATE.json beside them, which alone names the model.
"""

import glob
import re
from pathlib import Path
from typing import Any

from modelcmp.direction import higher_is_better
from modelcmp.errors import InputError
from modelcmp.readers.files.delimited import decode
from modelcmp.readers.files.records import json_values
from modelcmp.readers.files.source import read_content
from modelcmp.readers.programs.evaluation_log import EvaluationLog, LoggedSample

_FILE_NAME = re.compile(r"samples_(?P<task>.+)_(?P<date>\d{4}-\d\d-\d\dT[-\d.]+)\.jsonl")
_NOT_METRICS = (
    "doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics",
    "doc_hash", "prompt_hash", "target_hash",
)  # fmt: skip
# A document's "perplexity" is its log-likelihood; only the aggregate is a perplexity.
_RENAMED = {"perplexity": "log_likelihood"}


def recognises(first: dict[str, Any]) -> bool:
    return {"doc_id", "filtered_resps"} <= first.keys() or _is_results(first)


def read_log(records: list[Any], source: str, name: str) -> EvaluationLog:
    """`name` is for a model whose file has been renamed."""
    if _is_results(records[0]):
        raise InputError(
            f"{source} holds only the totals of a run of lm-evaluation-harness. Name the "
            "samples_*.jsonl files beside it, which --log_samples writes."
        )
    path = Path(source)
    named = _FILE_NAME.match(path.name)
    task, date = named.groups() if named else ("", name)
    results = _results(path.parent, date) if named else {}
    samples = [_sample(record) for record in records]
    stated = results.get("higher_is_better", {}).get(task, {})
    labels = {label: label.partition(",")[0] for sample in samples for label in sample.scores}
    return EvaluationLog(
        source=source,
        program="lm-evaluation-harness",
        model=str(results.get("model_name") or (named and path.resolve().parent.name) or name),
        task=task,
        run=date,
        samples=samples,
        directions={label: stated.get(m, higher_is_better(m)) for label, m in labels.items()},
        reported={
            label.removesuffix(",none"): value
            for label, value in results.get("results", {}).get(task, {}).items()
        },
    )


def _is_results(data: dict[str, Any]) -> bool:
    return {"results", "configs", "n-shot"} <= data.keys()


def _results(folder: Path, date: str) -> dict[str, Any]:
    for file in sorted(folder.glob(f"*_{glob.escape(date)}.json")):
        text = decode(read_content(file), "utf-8", str(file))
        for data in json_values(text, str(file)):
            if isinstance(data, dict) and _is_results(data):
                return data
    return {}


def _sample(record: dict[str, Any]) -> LoggedSample:
    # Older versions do not list the metrics.
    metrics = record.get("metrics") or [key for key in record if key not in _NOT_METRICS]
    suffix = f",{record.get('filter', 'none')}".removesuffix(",none")
    scores = {
        _RENAMED.get(name, name) + suffix: float(value) if isinstance(value, int | float) else None
        for name, value in ((name, record[name]) for name in metrics)
    }
    doc = record.get("doc")
    fields = doc if isinstance(doc, dict) else {}
    return LoggedSample(str(record["doc_id"]), scores, record.get("doc_hash", ""), fields)
