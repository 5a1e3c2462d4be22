"""The logs of Inspect: one JSON value, or a zip archive of several (.eval)."""

import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from modelcmp.errors import InputError
from modelcmp.readers.files.delimited import decode
from modelcmp.readers.files.records import json_values
from modelcmp.readers.files.source import check_size
from modelcmp.readers.programs.evaluation_log import EvaluationLog, LoggedSample

# Correct, partly correct, incorrect and no answer, as Inspect's value_to_float takes them.
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_HEADER, _START = "header.json", "_journal/start.json"


def recognises(first: dict[str, Any]) -> bool:
    about = first.get("eval")
    return isinstance(about, dict) and {"task", "model"} <= about.keys()


def unpack(path: Path) -> dict[str, Any] | None:
    """A .eval file as the JSON log would be, less the transcripts; None for any other file."""
    # Inspect packs with Zstandard, which zipfile reads from Python 3.14 on.
    if sys.version_info >= (3, 14):
        import zipfile
    else:
        from backports.zstd import zipfile

    if not (path.is_file() and zipfile.is_zipfile(path)):
        return None
    try:
        with zipfile.ZipFile(path) as archive:
            names = dict.fromkeys(archive.namelist())
            if _HEADER not in names and _START not in names:
                return None
            # A run that was cut off has only its journal.
            parts = [name for name in names if name == "summaries.json"]
            parts = parts or [name for name in names if name.startswith("_journal/summaries/")]
            parts.insert(0, _HEADER if _HEADER in names else _START)
            check_size(sum(archive.getinfo(name).file_size for name in parts), str(path))
            texts = [decode(archive.read(name), "utf-8", str(path)) for name in parts]
        header, *summaries = (json_values(text, str(path))[0] for text in texts)
        return {**header, "samples": [sample for part in summaries for sample in part]}
    except (InputError, MemoryError):
        raise
    except Exception:  # Each kind of packing has its own errors.
        raise InputError(f"{path} is a damaged zip or .eval file; copy it again.") from None


def read_log(records: list[Any], source: str, name: str) -> EvaluationLog:
    """`name` tells this run from others of the same model."""
    (log,) = records
    # A sample that was run again comes twice, and the later one counts.
    samples = {(str(s["id"]), s.get("epoch")): s for s in log.get("samples") or ()}.values()
    if not samples:
        raise InputError(
            f"{source} is an Inspect log without samples. Evaluate without --no-log-samples."
        )
    graded: dict[str, bool] = {}
    for label, value in (pair for sample in samples for pair in _values(sample)):
        graded[label] = graded.get(label, True) and (value is None or str(value) in _GRADES)
    status = log.get("status", "started")
    unfinished = (
        f"The run of {log['eval']['model']} did not finish (its status is {status!r}), so its "
        "items may be the quicker or easier ones."
    )
    return EvaluationLog(
        source=source,
        program="Inspect",
        model=str(log["eval"]["model"]),
        task=str(log["eval"]["task"]),
        run=name,
        samples=list(map(_sample, samples)),
        directions={label: True for label, is_graded in graded.items() if is_graded},
        reported=dict(_reported(log)),
        cautions=() if status == "success" else (unfinished,),
    )


def _sample(sample: dict[str, Any]) -> LoggedSample:
    scores = {label: _number(value) for label, value in _values(sample)}
    # The input is no guide: it holds the prompt, which may be the very thing compared.
    target = str(sample.get("target"))[:100]
    return LoggedSample(str(sample["id"]), scores, target, sample.get("metadata") or {})


def _values(sample: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for scorer, score in (sample.get("scores") or {}).items():
        if isinstance(value := score.get("value"), dict):
            yield from ((f"{scorer}/{key}", part) for key, part in value.items())
        else:
            yield scorer, value


def _number(value: Any) -> float | None:
    """NaN for a sample that was left unscored, and None for what is no number."""
    if isinstance(value, str):
        value = _GRADES.get(value, _WORDS.get(value.lower(), value))
    try:
        return math.nan if value is None else float(value)
    except (TypeError, ValueError):
        return None


def _reported(log: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for score in reversed((log.get("results") or {}).get("scores") or ()):
        name, scorer, metrics = score["name"], score.get("scorer"), score.get("metrics") or {}
        if headline := metrics.get("accuracy") or metrics.get("mean"):
            yield name if scorer in (name, None) else f"{scorer}/{name}", headline["value"]
