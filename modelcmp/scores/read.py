"""The one door for files of scores, ours and other people's."""

from collections.abc import Mapping, Sequence
from typing import IO, Any

from modelcmp.errors import InputError
from modelcmp.files import FilePath, expanded
from modelcmp.readers.files.source import source_name
from modelcmp.scores import storage
from modelcmp.scores.importing import import_file
from modelcmp.scores.scores import Scores


def read_scores(
    path: FilePath | IO[Any],
    *,
    columns: Mapping[str, Any] | None = None,
    higher_is_better: bool | Mapping[str, bool] | None = None,
    design: Any = None,
    rows: str | None = None,
    drop: str | Sequence[str] | None = None,
    sheet: str | int | None = None,
    encoding: str = "utf-8",
) -> Scores:
    """Read a file that `Scores.save` or a checkpoint wrote, or a table of results made elsewhere.

    Parameters
    ----------
    path : path or open file
        A saved file, or a wide or long table: CSV, TSV, a workbook (xlsx, xls, ods), JSON, JSON
        Lines, Parquet, Markdown or LaTeX. A table may be compressed, and holds at most 200 MB
        unpacked. The format is told from the contents.
    columns : mapping, optional
        Our column names (`dataset`, `model`, `repeat`, `fold`, `metric`, `value`) mapped to the
        file's, where those are not the usual ones: to one column, to a list of columns, or to None
        if the file has none. `n_train` and `n_test` give the sizes.
    higher_is_better : bool or mapping, optional
        The direction of the scores, or of each metric by name. By default it comes from the
        metric's name or the table's title.
    design : splitter, str or int, optional
        What made the scores: a splitter, a number of folds, or a name such as `"kfold"`, or
        `"runs"` for independent runs on one fixed split. By default a fold column means k-fold
        cross-validation.
    rows : {"datasets", "models", "folds"}, optional
        What a row of a wide table is. By default the header tells, or else a dataset.
    drop : str or list of str, optional
        Names of columns, or labels of rows, to leave out.
    sheet : str or int, optional
        The name, or the position from 0, of a workbook's sheet, or of one of several tables in
        Markdown or LaTeX.
    encoding : str, default "utf-8"
        The encoding of a text file.

    Returns
    -------
    Scores
        For a table, the first of its `notes` says how it was read.

    Examples
    --------
    >>> import io
    >>> scores = read_scores(io.StringIO("dataset,svm,knn\\niris,0.9,0.8\\nwine,0.7,0.6"))
    >>> scores.notes
    ("Read with a row per dataset, and the models in columns 'svm' and 'knn'.",)
    """
    options: dict[str, Any] = {
        "columns": columns,
        "higher_is_better": higher_is_better,
        "design": design,
    }
    options |= {"rows": rows, "drop": drop, "sheet": sheet}
    if not is_saved(path):
        return Scores(import_file(path, encoding=encoding, **options))
    file = expanded(source_name(path))
    for keyword, value in options.items():
        if value is not None:
            raise InputError(
                f"{file} was saved by modelcmp and says itself how it was made, so `{keyword}=` "
                "does not apply. Leave it out, or give it when reading the original table."
            )
    return Scores(storage.load(file))


def is_saved(path: FilePath | IO[Any]) -> bool:
    """Whether modelcmp saved the file. An open one is told, and read, by its name."""
    file = expanded(source_name(path))
    return file.is_file() and storage.is_saved_file(file)
