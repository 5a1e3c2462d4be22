"""Finds where a table writes the keys of its scores: in columns, in the header, in file names."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from modelcmp import direction
from modelcmp.choices import ChoiceError
from modelcmp.columns import is_id, is_item, is_sample
from modelcmp.direction import words_of
from modelcmp.readers import names
from modelcmp.readers.numbers import find_notation
from modelcmp.readers.source import check_cells
from modelcmp.readers.table import Column, Table
from modelcmp.wording import listed

FOLDER_LEVELS = ("@folder1", "@folder2", "@folder3")
PATH_AXES = ("@file", "@folder")
FILE_AXES = (*PATH_AXES, *FOLDER_LEVELS)
_EXTENSIONS = re.compile(r"(\.[a-zA-Z]\w{1,6})?(\.tar)?(\.(gz|bz2|xz|zst|zip))?$")
_FILLER = re.compile(r"(?i)(result|prediction|pred|score)s?")


def header_axis(name: str, labels: Iterable[object]) -> Column:
    """An axis with a label for each column of scores."""
    return Column((name,), np.fromiter(labels, dtype=object), in_header=True)


def short_names(paths: Sequence[str]) -> list[str]:
    """The files' own names if they differ, or else those of their folders."""
    return next((own for own in _path_parts(paths) if len(set(own)) == len(paths)), list(paths))


def file_stem(path: str) -> str:
    return _EXTENSIONS.sub("", Path(path).name, count=1)


def _path_parts(paths: Sequence[str]) -> tuple[list[str], list[str]]:
    """The names of the files and of their folders, without a shared metric or "results"."""
    stems = list(map(file_stem, paths))
    for _, shared in direction.name_parts(stems[0].replace("-", "_")):
        affix = re.compile(rf"^{re.escape(shared)}[ _.-]+(?=.)|(?<=.)[ _.-]+{re.escape(shared)}$")
        is_filler = direction.is_metric(shared) or _FILLER.fullmatch(shared)
        if is_filler and len(set(stems)) > 1 and all(map(affix.search, stems)):
            stems = [affix.sub("", stem, count=1) for stem in stems]
    folders = [Path(path).absolute().parent.parts for path in paths]
    levels = [level for level in zip(*folders, strict=False) if len(set(level)) > 1]
    if not levels or len(set(map(len, folders))) > 1:
        return stems, [parts[-1] for parts in folders]
    return stems, ["/".join(parts) for parts in zip(*levels, strict=True)]


def key_names(table: Table) -> frozenset[str]:
    """The names of the columns of keys. Tables that agree in these can be stacked."""
    return frozenset(name.casefold() for name in table.named if names.role_of(name) or is_id(name))


def stacked(tables: Sequence[Table], paths: Sequence[str] = (), columns: Any = None) -> Table:
    """The tables end to end.

    The names of their files become axes if there are several `paths`, or if `columns` names one.
    """
    table, sources = tables[0], [table.source for table in tables]
    paths, sizes = list(paths or sources), [len(table.rows) for table in tables]
    if len(tables) > 1:
        by_key = [{column.keyword.casefold(): column for column in own.columns} for own in tables]
        if sum(map(len, by_key)) < sum(len(own.columns) for own in tables):  # Both "a" and "A".
            by_key = [{column.keyword: column for column in own.columns} for own in tables]
        keys = dict.fromkeys(chain(*by_key))
        check_cells(len(keys) * sum(sizes), listed(sources, 2))
        joined = [_stacked_column([own.get(key) for own in by_key], sizes) for key in keys]
        notation = find_notation([column.cells for column in joined])
        table = replace(
            table,
            source=listed(sources, 2),
            columns=[replace(column, notation=notation) for column in joined],
            rows=table.rows.append([own.rows for own in tables[1:]]),
            files=Column(("file",), np.array(sources, dtype=object).repeat(sizes)),
            caption=tuple(dict.fromkeys(text for own in tables for text in own.caption)),
            left_out=tuple(dict.fromkeys(text for own in tables for text in own.left_out)),
            notes=tuple(dict.fromkeys(text for own in tables for text in own.notes)),
        )
    axes = []
    if len(paths) > 1 or any(keyword in str(columns) for keyword in FILE_AXES):
        for keyword, labels in zip(PATH_AXES, _path_parts(paths), strict=True):
            whole = Column((keyword,), np.array(labels, object)[list(map(paths.index, sources))])
            parts = with_numbered_parts(whole, keeps_whole=True)
            parts += _folder_levels(parts[0])
            axes += [replace(part, cells=part.cells.repeat(sizes)) for part in parts]
    caption = (*table.caption, *_shared_metric(list(map(file_stem, sources))))
    return replace(table, columns=[*table.columns, *axes], caption=caption)


def _folder_levels(folders: Column) -> list[Column]:
    """Labels such as iris/svm as an axis for each level."""
    paths = [Path(label).parts for label in folders.labels]
    if len({*map(len, paths)}) > 1 or len(paths[0]) < 2:
        return []
    return [
        Column((keyword,), np.array(level, dtype=object)[folders.codes])
        for keyword, level in zip(FOLDER_LEVELS, zip(*paths, strict=True), strict=False)
    ]


def crossed_levels(table: Table) -> list[Column]:
    """The levels of folders that are not nested, as a dataset's and a model's are not."""
    levels = [column for column in table.columns if column.name in FOLDER_LEVELS]
    return [
        level
        for level in levels
        if any(tells_apart(level, [other]) and tells_apart(other, [level]) for other in levels)
    ]


def _stacked_column(parts: Sequence[Column | None], sizes: Sequence[int]) -> Column:
    present = list(filter(None, parts))
    is_text = any(part.has_text for part in present)
    gap = np.array([""], dtype=object) if is_text else np.array([np.nan])
    cells = [
        gap.repeat(size) if part is None else part.texts if is_text else part.cells
        for part, size in zip(parts, sizes, strict=True)
    ]
    return replace(present[0], cells=np.concatenate(cells))


def _shared_metric(stems: Sequence[str]) -> list[str]:
    """The metric that the name of every file ends with, as in svm_rmse.csv."""
    metrics = {stem if direction.is_metric(stem) else direction.metric_part(stem) for stem in stems}
    if len(metrics) > 1 or None in map(direction.higher_is_better, stems):
        return []
    return [metric for metric in metrics if metric and not direction.is_cost(metric)]


def filled_down(table: Table) -> Table:
    """Repeat a key that only heads its block of rows, if the next column is alike in each block."""
    columns = list(table.columns)
    for at in reversed(range(len(columns) - 1)):
        cells = columns[at].cells
        if cells.dtype != object or len(cells) < 4 or not cells[0] or cells[1]:
            continue
        heads = np.flatnonzero(cells != "")
        size, beside = len(cells) // len(heads), columns[at + 1].codes
        is_regular = len(heads) > 1 and np.array_equal(heads, np.arange(0, len(cells), size))
        if is_regular and np.array_equal(beside, np.tile(beside[:size], len(heads))):
            columns[at] = replace(columns[at], cells=cells[heads].repeat(size))
    return replace(table, columns=columns)


def key_columns(table: Table, unit: str, *, counts_too: bool) -> set[Column]:
    """The columns that label the rows. `counts_too` includes sizes and other counts."""
    keys = {column for column in table.columns if _is_key(column, table, counts_too)}
    scores = [column for column in table.columns if column not in keys]
    if len(scores) < 3 or any(k.number and (k.name or k.is_text) for k in keys):
        return keys
    # If no other column does, a first column of whole numbers may.
    first, *others = scores
    is_label = first.is_whole and first.is_unique and not names.is_measure(first.name)
    are_shares = (np.nanmax(column.values, initial=0) <= 1 for column in others)
    if is_label and (counts_rows(first) or (unit == "dataset" and all(are_shares))):
        keys.add(first)
    return keys


def _is_key(column: Column, table: Table, counts_too: bool) -> bool:
    name, role = column.name, names.role_of(column.name)
    if column.is_index or not (name and column.number) or column.is_text:
        return True
    if names.is_tracked_setting(name) or name.lower() == "timestamp":
        return True
    if names.is_exit_code(name) or (names.is_status(name) and not column.n_numbers):
        return True
    if role in ("dataset", "model"):
        # In a wide table, "Baseline system" or "model" may head a model's scores.
        is_first = column is next(own for own in table.columns if not own.is_index)
        if role == "dataset":
            is_label = is_first or column.is_whole
        else:
            is_label = is_first and column.is_whole
        is_coarse = 2 * column.n_labels <= len(table.rows) and column.values.max() > 1
        has_measure = any(map(names.is_measure, table.named))
        return is_label or is_coarse or has_measure or column.n_words >= column.n_numbers
    if not column.is_whole:
        return bool(role or is_id(name)) and (column.n_words > 0 or not column.n_numbers)
    # A column of 0 and 1 may hold the scores of a model called llama_index.
    is_named = is_item(name) or (counts_too and (names.is_count(name) or names.is_stage(name)))
    is_named = is_named and (np.nanmax(column.values) > 1 or column.is_unique)
    return bool(role) or is_sample(name) or (is_named and not _is_among_models(column, table))


def _is_among_models(column: Column, table: Table) -> bool:
    """Whether whole numbers under a name such as "two-step" are on the scale of the models'."""
    is_long = any(names.role_of(name) == "model" or names.is_measure(name) for name in table.named)
    if is_long or is_id(column.name) or len(words_of(column.name)) < 2 or counts_rows(column):
        return False
    return any(
        _size(column) / 2 <= _size(other) <= _size(column) * 2
        for name, other in table.named.items()
        if other.is_whole and not (other.is_index or names.is_count(name) or names.role_of(name))
    )


def is_spread(column: Column, scores: Sequence[Column]) -> bool:
    """Whether it is a standard deviation or the like, as knn_se is and a model "SD" is not."""
    *first, last = words_of(column.name) or [""]
    if last in ("se", "var", "variance", "err") and first:
        owners = (c for c in scores if words_of(c.name) in (first, [*first, "mean"]))
        return any(_size(column) < _size(owner) / 4 for owner in owners)
    if not names.is_spread(column.name):
        return False
    plain = [c for c in scores if not names.is_spread(c.name)]
    has_owner = any(first and words_of(c.name)[: len(first)] == first for c in plain)
    is_labelled = any(names.is_measure(c.name) or direction.metrics_in(c.name) for c in scores)
    is_doubtful = last in ("sd", "ci", "sem") and len(plain) > 1 and not (has_owner or is_labelled)
    return not (is_doubtful and _size(column) >= min(map(_size, plain)) / 2)


def _size(column: Column) -> float:
    return float(pd.Series(column.values).abs().median())


def counts_rows(column: Column) -> bool:
    """Whether a column runs 0, 1, 2, … or 1, 2, 3, …, for longer than scores would by chance."""
    values = column.values
    is_long = len(values) > 5 or not column.name
    return is_long and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def with_numbered_parts(axis: Column, *, keeps_whole: bool = False) -> list[Column]:
    """An axis with labels such as "svm_seed1" or "Fold1.Rep2" as an axis for each part."""
    labels = [label for label in axis.labels[:1000] if not names.is_summary(label)]
    if not any(names.numbered_parts(label)[1] for label in labels[:20]):
        return [axis]
    rests, numbers = zip(*map(names.numbered_parts, axis.labels), strict=True)
    words = list(dict.fromkeys(word for own in numbers for word in own))
    subjects = {rest for rest in rests if not names.is_summary(rest)}
    if len(subjects) == len(labels) or (len(subjects) > 1 and "" in subjects):
        return [axis]
    if axis.in_header and all(map(names.role_of, words)):
        _check_bare_names(axis)
    # A summary keeps its label, and a model without seeds has one run.
    pairs = list(zip(rests, numbers, strict=True))
    parts = {
        word: [own.get(word, "0" if rest in subjects else rest) for rest, own in pairs]
        for word in words
    }
    if keeps_whole or subjects != {""}:
        parts = {axis.name: list(rests if subjects != {""} else axis.labels), **parts}
    cells = {name: np.array(own, dtype=object)[axis.codes] for name, own in parts.items()}
    return [replace(axis, path=(name,), cells=own, number=0) for name, own in cells.items()]


def _check_bare_names(axis: Column) -> None:
    """Beside svm_seed1 and svm_seed2, "svm" or "svm_mean" may sum them up, or be one more run."""
    numbered = {rest for rest, own in map(names.numbered_parts, axis.labels) if rest and own}
    bare = [
        label
        for label in axis.labels
        for name in numbered
        if label == name or (label.startswith(name) and names.is_summary(label[len(name) :]))
    ]
    if bare:
        whole = {
            names.loose_role(axis.name) or "model": "@header" if axis.in_header else axis.keyword
        }
        raise ChoiceError(
            f"Beside the numbered seeds or folds, {listed(map(repr, bare), 4)} may be a summary of "
            "them. Leave it out, or number it if it is one more.",
            [{"drop": bare}, {"columns": whole}],
        )


def with_numbered_splits(key: Column, others: Sequence[Column]) -> list[Column]:
    """Names such as "svm_seed1" and "iris_fold2" without their splits, and an axis for each split.

    Names such as "team_run2" and "svm_trial7" stay whole, as they are often different systems. So
    do the seeds of a lone model, and names whose splits another column numbers differently.
    """
    numbers = [names.numbered_parts(label)[1] for label in key.labels[:1000]]
    words = {word for own in numbers for word in own}
    if not words or not words <= {"seed", "fold"}:
        return [key]
    _check_bare_names(key)
    bare, *splits = with_numbered_parts(key, keeps_whole=True)
    is_lone = bare.n_labels < 2 and words == {"seed"} and names.loose_role(key.name) != "dataset"
    lacks_folds = "fold" in words and not all(
        "fold" in own or names.is_summary(label)
        for label, own in zip(key.labels, numbers, strict=False)
    )
    if is_lone or lacks_folds or not splits or any(_has_rival(own, others) for own in splits):
        return [key]
    return [replace(bare, number=key.number), *splits]


def _has_rival(split: Column, others: Sequence[Column]) -> bool:
    """Whether another axis with the same role divides the rows differently."""
    return any(
        1 < other.n_labels < len(other.cells) and not np.array_equal(split.codes, other.codes)
        for other in others
        if names.role_of(other.name) == names.role_of(split.name)
    )


def header_axes(table: Table, scores: Sequence[Column]) -> tuple[list[Column], list[Column]]:
    """The columns of scores, and an axis for each row of the header that tells them apart."""
    is_even = len({len(column.path) for column in scores}) == 1
    cells = np.array([c.path if is_even else (c.name,) for c in scores], dtype=object).T
    titles = table.levels if len(table.levels) == len(cells) else [""] * len(cells)
    kept, levels = np.ones(len(scores), dtype=bool), []
    for title, level in zip(titles, cells, strict=True):
        labels = {label.lower() for label in level} - {""}
        is_stacked_mean = len(cells) > 1 and "mean" in labels
        if is_stacked_mean and all(names.is_summary(s) or s == "count" for s in labels):
            kept &= [label.lower() == "mean" for label in level]
        elif labels:
            levels.append((title if names.role_of(title) else "", level))
    return [*compress(scores, kept)], [header_axis(title, level[kept]) for title, level in levels]


def row_codes(axes: Iterable[Column], n_rows: int) -> np.ndarray:
    """For each row, a number from 0 that stands for its labels on these axes."""
    varying = [axis for axis in axes if axis.n_labels > 1]
    positions = _grid_positions(varying, n_rows)
    return pd.factorize(positions)[0] if len(varying) > 1 else positions


def counted_within(axes: Iterable[Column], n_rows: int) -> np.ndarray:
    """For each row, how many before it have the same labels on these axes."""
    codes = pd.Series(row_codes(axes, n_rows))
    return codes.groupby(codes).cumcount().to_numpy()


def positions(axes: Sequence[Column], size: int) -> list[tuple[str, np.ndarray]]:
    """Each combination of labels, with its positions; without axes, no label with all."""
    codes, labels = joined_key(axes) if axes else (np.zeros(size, dtype=int), [""])
    ends = np.bincount(codes.ravel()).cumsum()[:-1]
    return list(zip(labels, np.split(np.argsort(codes.ravel(), kind="stable"), ends), strict=True))


def _grid_positions(axes: Iterable[Column], n_rows: int) -> np.ndarray:
    positions, size = np.zeros(n_rows, dtype=np.int64), 1
    for axis in axes:
        positions *= axis.n_labels
        positions += axis.codes
        if (size := size * axis.n_labels) > 8 * n_rows:  # Most of the grid is empty.
            positions, size = pd.factorize(positions)[0], n_rows
    return positions


def n_distinct(axes: Sequence[Column]) -> int:
    """How many combinations of labels occur."""
    axes = [axis for axis in axes if axis.n_labels > 1]
    if len(axes) < 2:
        return axes[0].n_labels if axes else 1
    return int(np.count_nonzero(np.bincount(_grid_positions(axes, len(axes[0].cells)))))


def tells_apart(axis: Column, keys: Sequence[Column]) -> bool:
    """Whether rows that agree in the keys differ on this axis."""
    return axis.n_labels > 1 and n_distinct([*keys, axis]) > n_distinct(keys)


def is_crossed(axis: Column, keys: Sequence[Column]) -> bool:
    """Whether most labels of an axis go with each of the keys, as those of another key would."""
    return axis.n_labels > 1 and n_distinct([*keys, axis]) > 0.75 * n_distinct(keys) * axis.n_labels


def distinct_axes(axes: Iterable[Column]) -> list[Column]:
    """The first of any axes that divide the rows alike, such as a name and its id."""
    kept: list[Column] = []
    for axis in axes:
        if not any(np.array_equal(axis.codes, other.codes) for other in kept):
            kept.append(axis)
    return kept


def joined_key(axes: Sequence[Column]) -> tuple[np.ndarray, np.ndarray]:
    """Codes that broadcast to (columns of scores, rows), and labels such as "gcn layers=3"."""
    first, *others = axes
    codes, labels = _grid_codes(first), first.labels
    for axis in others:
        pairs = codes.astype(np.int64) * axis.n_labels + _grid_codes(axis)
        flat, distinct = pd.factorize(pairs.ravel())
        prefix = f"{axis.name}=" if axis.number and axis.name else ""
        parts = np.array([f" {prefix}{text}" if text else "" for text in axis.labels], dtype=object)
        joined = labels[distinct // axis.n_labels] + parts[distinct % axis.n_labels]
        codes, labels = flat.reshape(pairs.shape), np.array([*map(str.strip, joined)], dtype=object)
    return codes, labels


def constant_key(label: object) -> tuple[np.ndarray, np.ndarray]:
    """What `joined_key` would give for an axis with one label."""
    return np.zeros((1, 1), dtype=int), np.array(
        [label], dtype=object if isinstance(label, str) else int
    )


def _grid_codes(axis: Column) -> np.ndarray:
    return axis.codes[:, np.newaxis] if axis.in_header else axis.codes[np.newaxis, :]
