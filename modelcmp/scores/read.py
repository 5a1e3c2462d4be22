"""Reads files of scores, whether modelcmp or another program wrote them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import IO, Any

from modelcmp.choices import Keywords, trying_offers
from modelcmp.columns import SOLE_DATASET
from modelcmp.direction import settle_directions
from modelcmp.errors import InputError
from modelcmp.files import FilePath, expanded
from modelcmp.readers.axes import key_names, short_names
from modelcmp.readers.formats import read_table
from modelcmp.readers.names import as_spelled, chosen
from modelcmp.readers.options import as_names, bears_name
from modelcmp.readers.resampling import settle_design
from modelcmp.readers.source import Source, source_name
from modelcmp.readers.table import Table
from modelcmp.scores import storage
from modelcmp.scores.importing import import_tables, outline
from modelcmp.scores.scores import Scores, record_of
from modelcmp.wording import listed

# Merging takes about 2 kB of memory for each score.
MAX_MERGED = 10**6
_FOR_TABLES = ("sheet", "columns", "design", "rows", "where")


def read_scores(
    path: FilePath | IO[Any] | Sequence[FilePath],
    *,
    columns: Mapping[str, Any] | None = None,
    higher_is_better: bool | Mapping[str, bool] | None = None,
    design: Any = None,
    rows: str | None = None,
    drop: str | Sequence[str] | None = None,
    where: Mapping[str, Any] | None = None,
    sheet: str | int | None = None,
    encoding: str = "utf-8",
) -> Scores:
    """Read a file that `Scores.save` or a checkpoint wrote, or a table of results made elsewhere.

    Parameters
    ----------
    path : path, open file or list of paths
        A saved file, or a wide or long table: CSV, TSV, a workbook (xlsx, xls, ods), JSON, JSON
        Lines, Parquet, Markdown or LaTeX. A table may be compressed, and holds at most 200 MB
        unpacked. The format is found from the contents. Several files are read as one.
    columns : mapping, optional
        Our column names (`dataset`, `model`, `repeat`, `fold`, `metric`, `value`) mapped to the
        file's, where those are not the usual ones: to one column, to a list of columns, or to None
        if the file has none. `"@file"`, `"@folder"`, `"@header"` and `"@header2"` stand for keys
        that are not in a column, and `"@folder1"` to `"@folder3"` for levels of folders.
        `n_train` and `n_test` give the sizes.
    higher_is_better : bool or mapping, optional
        The direction of the scores, or of each metric by name. By default it comes from the
        metric's name, or from the table's title or its file's name.
    design : splitter, str or int, optional
        What made the scores: a splitter, a number of folds, or a name such as `"kfold"`, or
        `"runs"` for independent runs on one fixed split. By default a column of up to 10 folds
        means k-fold cross-validation.
    rows : {"datasets", "models", "folds"}, optional
        What a row of a wide table is. By default a dataset, unless the header says otherwise.
    drop : str or list of str, optional
        Names of columns, or labels of rows, to leave out.
    where : mapping, optional
        For some columns, the value or values of the rows to keep: `{"split": "test"}`.
    sheet : str or int, optional
        The name, or the position from 0, of a workbook's sheet, or of one of several tables in
        Markdown or LaTeX.
    encoding : str, default "utf-8"
        The encoding of a text file.

    Returns
    -------
    Scores
        For a table, the first of its `notes` says how it was read.

    Raises
    ------
    InputError
        If the file can be read in several ways. The message offers the keywords for each.

    Examples
    --------
    >>> import io
    >>> scores = read_scores(io.StringIO("dataset,svm,knn\\niris,0.9,0.8\\nwine,0.7,0.6"))
    >>> scores.notes
    ("Read with a row per dataset, and the models in columns 'svm' and 'knn'.",)
    """
    options = {"columns": columns, "higher_is_better": higher_is_better, "design": design}
    options |= {"rows": rows, "drop": drop, "where": where}
    paths: Any = path if isinstance(path, list | tuple) else [path]
    files = opened(paths, sheet=sheet, encoding=encoding)
    return trying_offers(
        lambda given: combined(files, given), options, lambda s: outline(record_of(s))
    )


def opened(
    paths: Sequence[Source], *, sheet: str | int | None = None, encoding: str = "utf-8"
) -> dict[str, Table | Scores]:
    """What each file holds, by its name. A saved file that is open is read through its name."""
    if not paths:
        raise InputError("Name at least one file of scores.")
    files: dict[str, Table | Scores] = {}
    for path in dict.fromkeys(paths):
        file = expanded(name := source_name(path))
        if file.is_file() and storage.is_saved_file(file):
            files[name] = Scores(storage.load(file))
        else:
            files[name] = read_table(path, sheet=sheet, encoding=encoding)
    _check_options_apply(files, {"sheet": sheet})
    return files


def _check_options_apply(files: Mapping[str, Table | Scores], options: Keywords) -> None:
    """Refuse options for tables if every file holds saved scores."""
    given = [keyword for keyword in _FOR_TABLES if options.get(keyword) is not None]
    if given and all(isinstance(file, Scores) for file in files.values()):
        raise InputError(
            f"{next(iter(files))} was saved by modelcmp and records how it was made, so "
            f"`{given[0]}=` does not apply. Omit it, or give it when reading the original table."
        )


def combined(files: Mapping[str, Table | Scores], options: Keywords) -> Scores:
    """Tables with the same keys are read together, and the rest is merged.

    A name in `models` or `drop` need be in one file only.
    """
    _check_options_apply(files, options)
    groups: dict[object, list[Any]] = {}
    for path, file in files.items():
        groups.setdefault(key_names(file) if isinstance(file, Table) else path, []).append(path)
    holders = {
        name: [path for path, file in files.items() if _has_name(file, name)]
        for name in as_names(options.get("drop"))
    }
    parts = {}
    for paths in groups.values():
        # A name that no file has goes to the first, which refuses it.
        drop = [name for name, own in holders.items() if not own or set(own) & set(paths)]
        if isinstance(first := files[paths[0]], Scores):
            parts[paths[0]] = _directed(_without(first, drop), options)
        else:
            tables: Any = [files[path] for path in paths]
            record = import_tables(tables, list(files), **{**options, "drop": drop})
            parts[paths[0]] = Scores(record)
    titles = dict(zip(files, short_names(list(files)), strict=True))
    scores = _merged(parts, titles, options.get("models"))
    are_tables = all(isinstance(file, Table) for file in files.values())
    return _recounted(scores, options.get("design")) if are_tables and len(parts) > 1 else scores


def _directed(scores: Scores, options: Keywords) -> Scores:
    """Saved scores with the direction that the caller states, which they may lack."""
    record = record_of(scores)
    known = {name: info.higher_is_better for name, info in record.metrics.items()}
    ways = settle_directions(known, options.get("higher_is_better"), options.get("metric"))
    metrics = {name: replace(record.metrics[name], higher_is_better=ways[name]) for name in known}
    return Scores(replace(record, metrics=metrics))


def _has_name(file: Table | Scores, name: str) -> bool:
    if isinstance(file, Table):
        return bears_name(file, name)
    return as_spelled(name, labels := (*file.models, *file.datasets, *file.metrics)) in labels


def _noted(scores: Scores, note: str) -> Scores:
    record = record_of(scores)
    return Scores(replace(record, notes=(*record.notes, note)))


def _without(scores: Scores, drop: list[str]) -> Scores:
    """Saved scores without the models, datasets and metrics of these names."""
    if not drop:
        return scores
    drop = chosen("drop", drop, [*scores.models, *scores.datasets, *scores.metrics])
    for key in ("models", "datasets", "metrics"):
        labels = getattr(scores, key)
        if not (kept := [label for label in labels if label not in drop]):
            raise InputError(f"`drop=` leaves a file no {key}. Name fewer, or leave out that file.")
        if len(kept) < len(labels):
            scores = scores.select(**{key: kept})
    return _noted(scores, f"Left out, as asked: {listed(map(repr, drop))}.")


def _merged(parts: dict[str, Scores], titles: dict[str, str], models: Any) -> Scores:
    """The wanted models' scores. The other models may differ between the files."""
    if models is None:
        return _joined(parts, titles)
    known = list(dict.fromkeys(model for part in parts.values() for model in part.models))
    models = chosen("models", models, known)
    own = {path: [m for m in models if m in part.models] for path, part in parts.items()}
    parts = {path: parts[path].select(models=own[path]) for path in parts if own[path]}
    scores = _joined(parts, titles).select(models=models)
    others = [repr(model) for model in known if model not in models]
    return _noted(scores, f"Left out, as asked: {listed(others)}.") if others else scores


def _joined(parts: dict[str, Scores], titles: dict[str, str]) -> Scores:
    """The merged scores. Files that score the same models differently are a dataset each."""
    try:
        return _merged_in_turn(parts)
    except InputError:
        if {part.datasets for part in parts.values()} != {(SOLE_DATASET,)}:
            raise
        data = {record_of(part).datasets[SOLE_DATASET].fingerprint for part in parts.values()}
        if any(data) and len(data) < len(parts):  # Two of the files were made on the same data.
            raise
    renamed = {p: part.rename(datasets={SOLE_DATASET: titles[p]}) for p, part in parts.items()}
    return _noted(
        _merged_in_turn(renamed),
        f"Each file was taken as a dataset: {listed(titles[path] for path in parts)}. If they are "
        'runs on one dataset, give them a column "run".',
    )


def _merged_in_turn(parts: dict[str, Scores]) -> Scores:
    paths = list(parts)
    if len(paths) > 1 and sum(len(record_of(part).frame) for part in parts.values()) > MAX_MERGED:
        raise InputError(
            f"These files hold more than the limit of {MAX_MERGED:,} scores for merging. Keep "
            "fewer with `models=`, or put the rows of the tables into one file."
        )
    scores = parts[paths[0]]
    for at, path in enumerate(paths[1:], 1):
        try:
            scores = scores.merge(parts[path])
        except InputError as error:
            raise InputError(
                f"{path} cannot be merged with {listed(paths[:at], 3)}. {error} Or leave out what "
                "differs with `drop=`."
            ) from error
    return scores


def _recounted(scores: Scores, stated: Any) -> Scores:
    """Tables may each hold only some of the runs or folds, so the design is settled anew."""
    record = record_of(scores)
    frame, design, notes = settle_design(record.frame, None, has_folds=record.design.is_kfold)
    if (design.n_repeats, design.n_folds) == (record.design.n_repeats, record.design.n_folds):
        return scores
    if stated is not None:
        frame, design, notes = settle_design(frame, stated, has_folds=True)
    kept = [note for note in record.notes if str(record.design) not in note]
    return Scores(replace(record, frame=frame, fits={}, design=design, notes=(*kept, *notes)))
