"""Files with a row per example, and the columns that flags name in them."""

import argparse

import pandas as pd

from modelcmp.cli.flags import keywords
from modelcmp.errors import InputError, check_choice
from modelcmp.readers.data import read_data
from modelcmp.readers.files.source import expanded
from modelcmp.readers.layouts.spellings import as_spelled
from modelcmp.scores.storage import is_saved_file


def read_rows(path: str, args: argparse.Namespace) -> tuple[pd.DataFrame, list[str]]:
    """The table, and notes on what was left out of it."""
    file = expanded(path)
    if file.is_file() and is_saved_file(file):
        raise InputError(
            f"{path} holds saved scores, not examples. Test them with 'modelcmp compare --scores'."
        )
    table = read_data(path, **keywords(args, "sheet", "encoding"))
    return table, list(table.attrs.pop("notes"))


def take_column(table: pd.DataFrame, keyword: str, name: str) -> pd.Series:
    """Remove and return the column that a flag names. It must have no empty cell."""
    name = as_spelled(name, table.columns)
    check_choice(keyword, name, list(table.columns))
    return without_gaps(table.pop(name))


def without_gaps(column: pd.Series) -> pd.Series:
    if column.isna().any():
        raise InputError(
            f"Row {column.isna().idxmax()}, column {column.name!r} is empty "
            f"({column.isna().sum()} in all). Fill it in, or delete the row."
        )
    return column
