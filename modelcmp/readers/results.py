"""Reads a table of results: a score for each dataset, model, split and metric."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from modelcmp import direction
from modelcmp.choices import Assumption, ChoiceError
from modelcmp.columns import KEY_COLUMNS, SOLE_DATASET, is_id, is_item
from modelcmp.design import Design
from modelcmp.errors import InputError
from modelcmp.readers import axes, checks, metrics, names, programs, roles
from modelcmp.readers.options import Options, as_names, finished_runs, has_label, selected
from modelcmp.readers.resampling import settle_design, split_role
from modelcmp.readers.roles import SIZES, Reading, Stated
from modelcmp.readers.table import FRAME, Column, Table
from modelcmp.wording import listed

MAX_SCORES = 10 * 10**6

_TEXT = pd.Index([""]).dtype  # It depends on the version of pandas.
_ROWS = ("datasets", "models", "folds")
_ITEMS_ADVICE = "For a score per question or example, use compare_items, or 'modelcmp items'."


@dataclass(frozen=True)
class Results:
    """A row per score, with the `KEY_COLUMNS` and `value`, and what else the table told."""

    frame: pd.DataFrame
    design: Design
    # By metric, the default first. None where it is unknown.
    directions: Mapping[str, bool | None]
    notes: tuple[str, ...]
    models: Sequence[str]
    datasets: Sequence[str]


def read_results(tables: Sequence[Table], options: Options, paths: Sequence[str] = ()) -> Results:
    """The scores in one table, or in several with the same keys. `paths` are all the files."""
    stated = roles.stated_names(options, [*KEY_COLUMNS, "value", *SIZES], _ROWS)
    if len(tables[0].columns) == 1:
        raise InputError(
            f"{tables[0].source} has a single column, {tables[0].columns[0].name[:40]!r}. Scores "
            "need several, separated by commas, semicolons or tabs."
        )
    tables[0].check_header()
    table = axes.stacked(list(map(axes.filled_down, tables)), paths, stated)
    table = finished_runs(selected(table, options), options, asks=False)
    return export_results(programs.recognised(_with_wanted_models(table, options), stated), options)


def export_results(export: programs.Export, options: Options) -> Results:
    read = partial(_reading, options=options, stated=export.columns)
    table = export.table
    reading = read(table) if export.is_exact else checks.checked(table, read)
    reading.check_filled(*KEY_COLUMNS)
    _check_paired(reading)
    _check_unique(reading)
    metrics.add_dataset_metrics(reading)
    keys = {role: _key(reading, role) for role in KEY_COLUMNS}
    frame = _assembled(reading, keys)
    known = {**metrics.directions(reading, frame), **export.directions}
    has_folds = options.rows == "folds" or "fold" in export.columns
    has_folds |= any("fold" in axis.name.lower() for axis in reading.roles["fold"])
    frame, design, notes = settle_design(frame, options.design, has_folds, export.most_folds)
    for role in ("dataset", "model", "metric"):
        labels = keys[role][1][:1000]
        _check_spelling(frame, role, labels, table.source)
        notes += tuple(names.spelling_notes(labels, f"{role}s"))
    notes = (*notes, *reading.table.notes, *reading.notes)
    if table.source != FRAME or reading.left_out or reading.notes:
        notes = (reading.description("score"), *notes)
    directions = direction.settle_directions(known, options.higher_is_better, options.metric)
    return Results(frame, design, directions, notes, [*keys["model"][1]], [*keys["dataset"][1]])


def _with_wanted_models(table: Table, options: Options) -> Table:
    """Files may disagree on the models that are not wanted."""
    for column in table.columns:
        if table.files and options.models and names.role_of(column.name) == "model":
            wanted = [names.as_spelled(name, column.labels) for name in as_names(options.models)]
            if set(wanted) < set(column.labels):
                return table.keeping(has_label(column, wanted), "the other models (as asked)")
    return table


def _reading(table: Table, options: Options, stated: Stated) -> Reading:
    """The roles that names give, completed by convention and elimination."""
    reading = roles.find_roles(table, options, stated, "dataset")
    if reading.down("metric") and "metric" not in stated:
        axis = reading.down("metric")[0]
        spreads = [label for label in axis.labels[:1000] if names.is_spread(label)]
        if 0 < len(spreads) < axis.n_labels:
            kept = table.keeping(~has_label(axis, spreads), f"row {listed(map(repr, spreads), 3)}")
            return _reading(kept, options, stated)
    # A tracker's id, which is new in every row, numbers the runs only if nothing else does.
    run_ids = [key for key in reading.down("repeat") if key.is_unique and key.number]
    if "repeat" in stated or reading.across("model"):
        run_ids = []
    if run_ids:
        reading.roles["repeat"], reading.roles["about"] = [], run_ids
    if reading.lacks("model"):
        _find_model(reading)
    if reading.lacks("dataset"):
        _find_dataset(reading)
    if options.rows == "folds" and not reading.roles["fold"]:
        reading.roles["fold"] = [_row_numbers(reading)]
    elif run_ids and not reading.are_unique(reading.row_keys()) and not _further_keys(reading):
        reading.roles["repeat"] = run_ids
    reading.roles["about"] = []
    return reading


def _find_model(reading: Reading) -> None:
    keys, candidates = reading.row_keys(), roles.model_candidates(reading)
    if reading.roles["model"]:  # Files that name the same model are not other models.
        candidates = [key for key in candidates if key.number and axes.tells_apart(key, keys)]
    completing = [key for key in candidates if reading.are_unique([*keys, key])]
    if len(completing) == 1 and not is_id(completing[0].name):
        is_likeliest = axes.n_distinct(keys) > 1 or completing[0].number == 1
        candidates = completing if is_likeliest else candidates
    roles.choose_model(reading, candidates)
    if reading.roles["model"]:
        return
    labels = [key.keyword for key in reading.keys if key.n_labels > 1 and key not in keys]
    offers: list[Any] = [{"model": label} for label in labels[:3]]
    by_metric: dict[str, list[str]] = {}
    for name in (column.name for column in reading.scores):
        by_metric.setdefault(direction.metric_part(name), []).append(name)
    for own in by_metric.values():
        if len(own) > 1 and not {True, False} <= {*map(direction.higher_is_better, own)}:
            offers.append({"model": "@header", "value": own})
    offers += [{"model": "@file"}] if len(labels) < 2 else []
    raise ChoiceError(
        f"{reading.table.source} seems to hold the metrics of one model: no column has a usual "
        "name for the model. Give each model's file, or say where the models are.",
        [{"columns": offer} for offer in offers],
    )


def _find_dataset(reading: Reading) -> None:
    """By convention, files that differ are datasets, and so are the rows of a wide table."""
    roles.add_loose_dataset(reading)
    files, rows = _dataset_files(reading), reading.options.rows
    if reading.lacks("dataset") and len(files) == 1 and _files_disagree(reading):
        reading.roles["dataset"] = files
    is_long = any(key.number for key in reading.down("model"))
    if reading.roles["dataset"] or is_long or (label := _row_label(reading)) is None:
        return
    is_anonymous = not (label.name or label.is_text)
    role = split_role(reading.options.design, rows) if is_anonymous else None
    if rows == "folds" and 2 * label.n_labels > len(reading.table.rows):
        role = role or "fold"
    if role:
        reading.roles[role] = reading.roles[role] or [label]
        return
    if not rows and names.is_stage(label.name):
        raise ChoiceError(
            f"{reading.table.source}: by column {label.title}, the rows are stages of one training "
            "run, which are not independent datasets. Keep one stage of each run.",
            [
                roles.last_stage(label),
                *([{"rows": "folds"}] if "round" in label.name.lower() else []),
            ],
        )
    reading.roles["dataset"] = [label]
    if not rows and is_item(label.name) and label.name.lower() != "id":
        reading.notes.append(f"Each row was taken as a dataset. {_ITEMS_ADVICE}")
    elif not rows and is_anonymous:
        note = (
            "No column names the datasets, so each row was taken as one; if the rows are the "
            'folds of one dataset, read it with `rows="folds"`.'
        )
        reading.notes.append(Assumption(note, {"rows": "folds"}))


def _dataset_files(reading: Reading) -> list[Column]:
    """The names of files or folders that may be the datasets, once the models are known."""
    files, models = reading.file_axes(), reading.down("model")
    if not any(key.name in axes.FOLDER_LEVELS for key in files):
        return files
    free = [key for key in files if axes.tells_apart(key, models)]
    are_all_free = free == axes.crossed_levels(reading.table)
    return [key for key in reading.keys if key.name == "@folder"] if are_all_free else free


def _row_label(reading: Reading) -> Column | None:
    """What labels the rows, if there is a column or a file per model."""
    keys = reading.row_keys()
    labels = [key for key in reading.spare if key.number and axes.tells_apart(key, keys)]
    index = [key for key in labels if key.is_index or not key.name]
    if len(index) > 1 and not any(map(axes.counts_rows, index)):
        return None  # Nothing says which level is which.
    if axes.n_distinct(keys) > 1:
        labels = [key for key in labels if key.is_text or not key.is_unique]
    if len(reading.table.rows) == 1:
        labels = [key for key in reading.keys if key.is_text and key not in keys]
    if not labels:
        return _row_numbers(reading) if reading.across("model") and not keys else None
    labels = [key for key in labels if key.is_text] or labels
    # A column of domains has too few labels to tell the rows apart, and one of remarks too many.
    completing = [key for key in labels if reading.are_unique([*keys, key])]
    return min(completing, key=lambda key: key.n_labels, default=labels[0])


def _row_numbers(reading: Reading) -> Column:
    """An axis that numbers, from 1, the rows which the other keys do not tell apart."""
    keys = [*reading.row_keys(), *(key for key in reading.spare if key.name in axes.FILE_AXES)]
    return Column(("",), axes.counted_within(keys, len(reading.table.rows)) + 1)


def _files_disagree(reading: Reading) -> bool:
    """Whether two files give different scores under the same keys."""
    if (files := reading.table.files) is None:
        return False
    codes = axes.row_codes(reading.row_keys(), len(files.cells))
    means = pd.DataFrame([column.values for column in reading.scores]).T
    by_key = means.groupby([codes, files.codes]).mean().groupby(level=0)
    return bool((by_key.max() > by_key.min()).any(axis=None))


def _further_keys(reading: Reading) -> list[Column]:
    """A few unused columns that tell apart the rows which have the same keys."""
    spare = [key for key in reading.spare if not key.is_unique]
    if not reading.across("model"):  # A setting may have passed for a metric.
        unused = [c for c in reading.table.columns if c not in [*reading.keys, *reading.row_keys()]]
        coarse = [c for c in unused if 1 < c.n_labels <= len(c.cells) / 2]
        spare += [c for c in coarse if names.metric_priority(c.name)[0] == names.UNKNOWN_PRIORITY]
    keys, extra = reading.row_keys(), list[Column]()
    while spare := [key for key in spare if axes.tells_apart(key, [*keys, *extra])]:
        labels = [key for key in spare if key in reading.keys] or spare
        extra.append(max(labels, key=lambda k: (axes.n_distinct([*keys, *extra, k]), -k.n_labels)))
    return extra


def _check_paired(reading: Reading) -> None:
    """Ask about a fold or a dataset that no two models share."""
    n_models = axes.n_distinct(reading.down("model"))
    for role in ("fold", "dataset"):
        key = next((key for key in reading.down(role) if key.is_unique), None)
        if key and role not in reading.stated and 1 < n_models <= key.n_labels / 2:
            raise ChoiceError(
                f"{reading.table.source}: column {key.title} was read as the {role}, but it "
                "differs in every row, so no two scores are paired.",
                [{"drop": [key.keyword]}, reading.offer(**{role: []})],
            )


def _check_unique(reading: Reading) -> None:
    """Every score needs a key of its own. Files that agree may overlap."""
    table, keys = reading.table, reading.row_keys()
    files = [table.files] if table.files and not _files_disagree(reading) else []
    if reading.are_unique([*keys, *files]):
        return
    codes = axes.row_codes([*keys, *files], len(table.rows))
    second = int(pd.Index(codes).duplicated().argmax())
    first = int((codes == codes[second]).argmax())
    same = listed(f"{key.title} = {key.texts[second]!r}" for key in keys) or "no key"
    places = f"{table.place(first)} and {table.place(second).removeprefix(table.source + ', ')}"
    problem = f"{places} are duplicates: both have {same}."
    if any(is_item(key.name) and not names.role_of(key.name) for key in reading.spare):
        problem += f" {_ITEMS_ADVICE}"
    if extra := _further_keys(reading):
        split = "fold" if reading.roles["repeat"] and not reading.roles["fold"] else "repeat"
        offers = list(roles.further_keys(reading, extra, ("dataset", "model", split)))
        raise ChoiceError(f"{problem} They differ in {listed(k.title for k in extra)}.", offers)
    may_be_folds = np.bincount(codes).min() > 1 and not reading.options.rows
    problem += " Remove one, or add a run or fold column that tells them apart."
    raise ChoiceError(problem, [{"rows": "folds"}] if may_be_folds else [])


def _check_spelling(frame: pd.DataFrame, role: str, labels: np.ndarray, source: str) -> None:
    """Refuse "SVM" beside "svm", unless both occur under the same other keys."""
    for first, second in names.similar_pairs(labels):
        both = frame[frame[role].isin([first, second])].drop_duplicates(KEY_COLUMNS)
        if not both.duplicated([key for key in KEY_COLUMNS if key != role]).any():
            raise InputError(f"{source}: {names.spelling_problem(first, second, role)}")


def _assembled(reading: Reading, keys: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> pd.DataFrame:
    """A row per score, column after column, with its keys and sizes."""
    table, shape = reading.table, (len(reading.scores), len(reading.table.rows))
    if shape[0] * shape[1] > MAX_SCORES:
        raise InputError(
            f"{table.source} holds more than the limit of {MAX_SCORES:,} scores; read fewer "
            'columns with `columns={"value": ["NAME", "NAME"]}`, or fewer rows.'
        )
    columns = {role: _key_column(codes, labels, shape) for role, (codes, labels) in keys.items()}
    columns["value"] = table.read_values(reading.scores, scales=keys["metric"][0]).ravel()
    for role in filter(reading.roles.get, (*SIZES, "fit_time")):
        (details,) = table.read_values(reading.roles[role][:1])
        if role in SIZES and (details < 1).any():
            problem = f"{role} must be a number of rows, 1 or more."
            raise table.error((details < 1).argmax(), reading.roles[role][0], problem)
        columns[role] = np.tile(details, shape[0])
    if np.isnan(columns["value"]).all():
        title = reading.scores[0].title
        raise InputError(f"{table.source} holds no scores: column {title} is empty.")
    frame = pd.DataFrame(columns, copy=False)
    if table.files is None:
        return frame
    present = frame[np.concatenate(list(map(table.rows_with, reading.scores)))]
    return present.groupby(KEY_COLUMNS, sort=False, as_index=False).first()


def _key_column(codes: np.ndarray, labels: np.ndarray, shape: tuple[int, int]) -> Any:
    """A key's label for each score."""
    if labels.dtype != object:
        return np.broadcast_to(labels[codes], shape).flatten()
    # Converting the few labels is faster than converting every cell.
    return pd.array(labels, dtype=_TEXT).take(np.broadcast_to(codes, shape).ravel())


def _key(reading: Reading, role: str) -> tuple[np.ndarray, np.ndarray]:
    """A key's codes, which broadcast to (columns of scores, rows), and its labels."""
    if role == "metric":
        return metrics.metric_names(reading)
    is_split = role in ("repeat", "fold")
    if not reading.roles[role]:
        return axes.constant_key(0 if is_split else SOLE_DATASET)
    codes, labels = axes.joined_key(reading.roles[role])
    return codes, _split_numbers(reading, role, labels) if is_split else labels


def _split_numbers(reading: Reading, role: str, labels: np.ndarray) -> np.ndarray:
    """Whole numbers keep their values; other labels are numbered in their natural order."""
    if all(re.fullmatch(r"[-+]?\d{1,18}([.,]0*)?", label) for label in labels):
        numbers = np.array([int(re.split("[.,]", label)[0]) for label in labels], dtype=np.int64)
        if not (odd := labels[pd.Index(numbers).duplicated()].tolist()):
            return numbers
        problem = f"is another spelling of a {role}'s number. Spell them in the same way."
    else:
        # "all" or "oof" among numbered splits would shrink the variance.
        n_numbered = sum(s.isdecimal() or bool(names.numbered_parts(s)[1]) for s in labels)
        odd = [s for s in labels if n_numbered > 1 and not any(map(str.isdigit, s))]
        problem = (
            f"is not a number, unlike the other {role}s. Give it a number if it is one more "
            f"{role}; remove its rows if they summarize the others."
        )
    axis, *others = reading.roles[role]
    if odd and not others and not axis.in_header:
        raise reading.table.error(has_label(axis, odd[:1]).argmax(), axis, f"{odd[0]!r} {problem}")
    padded = [(re.sub(r"\d+", lambda run: run[0].zfill(40), label), label) for label in labels]
    return np.argsort(sorted(range(len(labels)), key=padded.__getitem__))
