"""The one door for files of scores, ours and other people's."""

from collections.abc import Mapping, Sequence
from typing import Any

from modelcmp.errors import InputError
from modelcmp.readers.files.source import expanded
from modelcmp.scores import storage
from modelcmp.scores.importing import import_file
from modelcmp.scores.scores import Scores


def read_scores(
    path: storage.FilePath,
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

    Args:
        path: A saved file, or a wide or long table as CSV, TSV (also gzipped) or xlsx, of at
            most 1 GB unpacked.
        columns: Our column names (`dataset`, `model`, `repeat`, `fold`, `metric`, `value`)
            mapped to the file's, where those are not the usual ones: to one column, to a list of
            columns, or to None if the file has none. `n_train` and `n_test` give the sizes.
        higher_is_better: The direction of the scores, or of each metric by name. By default it
            comes from the metric's name.
        design: The splitter that made the scores, or `"runs"` for independent runs on one fixed
            split. By default a fold column means k-fold cross-validation.
        sheet: The name, or the position from 0, of a workbook's sheet.
        encoding: The encoding of a text file.
    """
    file = expanded(path)
    table_options = {
        "columns": columns,
        "higher_is_better": higher_is_better,
        "design": design,
        "rows": rows,
        "drop": drop,
        "sheet": sheet,
    }
    if not (file.is_file() and (file.suffix == ".jsonl" or storage.is_saved_file(file))):
        return Scores(import_file(file, encoding=encoding, **table_options))
    for keyword, value in table_options.items():
        if value is not None:
            raise InputError(
                f"{path} was saved by modelcmp and says itself how it was made, so `{keyword}=` "
                "does not apply. Leave it out, or give it when reading the original table."
            )
    return Scores(storage.load(file))
