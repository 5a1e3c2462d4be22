"""Reads several files of scores as one, and keeps the models that are asked for."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from modelcmp.errors import InputError, check_choice
from modelcmp.readers.files.cells import Cells
from modelcmp.readers.files.read import read_cells
from modelcmp.readers.layouts.dropping import bears_name
from modelcmp.readers.layouts.resampling import settle_design
from modelcmp.readers.layouts.spellings import as_spelled
from modelcmp.readers.tidy import SOLE_DATASET
from modelcmp.scores.importing import import_table
from modelcmp.scores.read import is_saved, read_scores
from modelcmp.scores.scores import Scores, record_of
from modelcmp.wording import listed

# Merging takes about 2 kB of memory for each score.
MAX_MERGED = 10**6


def read_several(
    paths: Sequence[str],
    *,
    models: Sequence[str] | None = None,
    drop: Sequence[str] = (),
    **options: Any,
) -> Scores:
    """The files' scores, merged. The options are those of `read_scores`, and go to the tables.

    A name in `models` or `drop` need be in one file only.
    """
    paths = list(dict.fromkeys(paths))
    opening = {key: options.pop(key) for key in ("sheet", "encoding") if key in options}
    tables = {path: read_cells(path, **opening) for path in paths if not is_saved(path)}
    unused = {} if tables else options | opening
    files = {p: tables.pop(p) if p in tables else read_scores(p, **unused) for p in paths}
    are_tables = all(isinstance(file, Cells) for file in files.values())
    # A name that no file has goes to the first, which refuses it.
    unknown = [name for name in drop if not any(_bears(file, name) for file in files.values())]
    names = dict(zip(paths, _short_names(paths), strict=True))
    parts = {}
    for path in paths:
        file = files.pop(path)
        own = [name for name in drop if name in unknown or _bears(file, name)]
        if isinstance(file, Cells):
            lone = names[path] if len(paths) > 1 else None
            parts[path] = Scores(import_table(file, drop=own or None, lone_model=lone, **options))
        else:
            parts[path] = _without(file, own)
    scores = _merged(parts, names, models)
    return _recounted(scores, options.get("design")) if are_tables and len(paths) > 1 else scores


def _bears(file: Cells | Scores, name: str) -> bool:
    if isinstance(file, Cells):
        return bears_name(file, name)
    return as_spelled(name, labels := (*file.models, *file.datasets, *file.metrics)) in labels


def _short_names(paths: list[str]) -> list[str]:
    """The files' own names if they differ, or else those of their folders."""
    packed = [Path(path).with_suffix("") if _is_packed(path) else Path(path) for path in paths]
    options = ([path.stem for path in packed], [path.absolute().parent.name for path in packed])
    return next((names for names in options if len(set(names)) == len(paths)), paths)


def _is_packed(path: str) -> bool:
    return path.endswith((".gz", ".bz2", ".xz", ".zst", ".zip"))


def _noted(scores: Scores, *notes: str) -> Scores:
    record = record_of(scores)
    return Scores(replace(record, notes=(*record.notes, *notes)))


def _without(scores: Scores, drop: list[str]) -> Scores:
    """Saved scores less the models, datasets and metrics of these names."""
    if not drop:
        return scores
    known = {"models": scores.models, "datasets": scores.datasets, "metrics": scores.metrics}
    labels = [label for each in known.values() for label in each]
    drop = [as_spelled(name, labels) for name in drop]
    for name in drop:
        check_choice("drop", name, labels)
    kept = {key: [label for label in each if label not in drop] for key, each in known.items()}
    for key in (key for key in kept if not kept[key]):
        raise InputError(f"`drop=` leaves a file no {key}. Name fewer, or leave out that file.")
    changed = {key: kept[key] for key in kept if len(kept[key]) < len(known[key])}
    return _noted(scores.select(**changed), f"Left out, as asked: {listed(map(repr, drop))}.")


def _merged(
    parts: dict[str, Scores], names: dict[str, str], models: Sequence[str] | None
) -> Scores:
    if models is None:
        return _joined(parts, names)
    known = list(dict.fromkeys(model for part in parts.values() for model in part.models))
    models = [as_spelled(model, known) for model in models]
    for model in models:
        check_choice("models", model, known)
    # Models that are not wanted may differ between the files.
    own = {path: [m for m in models if m in part.models] for path, part in parts.items()}
    parts = {path: parts[path].select(models=own[path]) for path in parts if own[path]}
    scores = _joined(parts, names).select(models=models)
    others = [repr(model) for model in known if model not in models]
    return _noted(scores, f"Left out, as asked: {listed(others)}.") if others else scores


def _joined(parts: dict[str, Scores], names: dict[str, str]) -> Scores:
    """The merged scores. Files that score the same models differently are a dataset each."""
    try:
        return _merged_in_turn(parts)
    except InputError:
        if {part.datasets for part in parts.values()} != {(SOLE_DATASET,)}:
            raise
        if len({frozenset(part.models) for part in parts.values()}) > 1:
            raise
        if any(_data_mark(part) for part in parts.values()) and not _differ_in_data(parts):
            raise
    renamed = {p: part.rename(datasets={SOLE_DATASET: names[p]}) for p, part in parts.items()}
    return _noted(
        _merged_in_turn(renamed),
        f"Each file was taken as a dataset: {listed(names[path] for path in parts)}. If they are "
        'runs on one dataset, give them a column "run".',
    )


def _data_mark(scores: Scores) -> str | None:
    return record_of(scores).datasets[SOLE_DATASET].fingerprint


def _differ_in_data(parts: dict[str, Scores]) -> bool:
    return len(set(map(_data_mark, parts.values()))) == len(parts)


def _merged_in_turn(parts: dict[str, Scores]) -> Scores:
    (first, scores), *others = parts.items()
    if others and sum(len(record_of(part).frame) for part in parts.values()) > MAX_MERGED:
        raise InputError(
            f"These files hold more than the limit of {MAX_MERGED:,} scores for merging. Keep "
            "fewer with `models=`, or put the rows of the tables into one file."
        )
    before = [first]
    for path, part in others:
        try:
            scores = scores.merge(part)
        except InputError as error:
            raise InputError(
                f"{path} does not go with {listed(before, 3)}. {error} Or leave out what differs "
                "with `drop=`."
            ) from error
        before.append(path)
    return scores


def _recounted(scores: Scores, stated: Any) -> Scores:
    """Tables may each hold only some of the runs or folds, so the design is settled anew."""
    record = record_of(scores)
    _, design, notes = settle_design(record.frame, None, has_folds=record.design.is_kfold)
    if (design.n_repeats, design.n_folds) == (record.design.n_repeats, record.design.n_folds):
        return scores
    frame = record.frame
    if stated is not None:
        frame, design, notes = settle_design(frame, stated, has_folds=True)
    kept = [note for note in record.notes if str(record.design) not in note]
    return Scores(replace(record, frame=frame, fits={}, design=design, notes=(*kept, *notes)))
