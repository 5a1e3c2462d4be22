"""The data that commands fit models on: a user's table, or what scikit-learn ships."""

import argparse
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from sklearn import datasets

from modelcmp.cli.data import read_rows, take_column
from modelcmp.cli.flags import refuse_flags
from modelcmp.errors import InputError
from modelcmp.readers.layouts.names import is_id
from modelcmp.wording import counted, listed

# A target of whole numbers with more distinct values than this is taken to be an amount.
_MOST_CLASSES = 20
_NO_DATA = "without DATA, which goes before --models and --scoring"


@dataclass(frozen=True)
class Examples:
    X: Any
    y: Any
    notes: list[str]
    groups: Any = None
    regression: bool = False
    text_columns: list[str] = field(default_factory=list)


def load_examples(args: argparse.Namespace) -> Examples:
    if args.data is None:
        refuse_flags(args, ("target", "groups", "task", "sheet", "encoding"), _NO_DATA)
        X, y = datasets.load_breast_cancer(return_X_y=True)
        return Examples(X, y, ["Data: scikit-learn's breast cancer set."])
    table, notes = read_rows(args.data, args)
    if args.target is None:
        raise InputError(
            f"Name the column to predict with `target=`: {listed(table.columns, last='or')}. "
            "If the file holds results, give it as `scores=`."
        )
    y = take_column(table, "target", args.target)
    groups = None if args.groups is None else take_column(table, "groups", args.groups)
    # Where rows are sorted by the target, their numbers give it away.
    if ids := [name for name, column in table.items() if _names_rows(str(name), column)]:
        table = table.drop(columns=ids)
        notes.append(f"Left out as an id: column {listed(map(repr, ids))}; rename it to keep it.")
    if table.empty:
        raise InputError(f"{args.data} has no column to predict {args.target!r} from.")
    task = args.task or _guess_task(y)
    guessed = "" if args.task else " (`task=` overrides that)"
    features = counted(table.shape[1], "column")
    notes.append(f"Predicting {args.target!r} from {features}, as {task}{guessed}.")
    text = [name for name, column in table.items() if not pd.api.types.is_numeric_dtype(column)]
    if text:
        notes.append(f"Taken as categories, for holding text: column {listed(map(repr, text))}.")
    if n_missing := table.drop(columns=text).isna().to_numpy().sum():
        notes.append(f"Filled with the training median: {counted(n_missing, 'missing number')}.")
    X = table.astype(dict.fromkeys(text, object))
    return Examples(X, y, notes, groups, task == "regression", text)


def _names_rows(name: str, column: pd.Series) -> bool:
    is_measured = pd.api.types.is_float_dtype(column)  # such as a refractive index
    return is_id(name) and column.is_unique and not is_measured


def _guess_task(y: Any) -> str:
    if not pd.api.types.is_numeric_dtype(y):
        return "classification"
    amounts = (y % 1 != 0).any() or y.nunique() > min(_MOST_CLASSES, max(2, len(y) / 2))
    return "regression" if amounts else "classification"


def small_benchmark() -> dict[str, Any]:
    """Ten small classification tasks that need no download."""
    digits, digit = (part[:500] for part in datasets.load_digits(return_X_y=True))
    patients, progression = datasets.load_diabetes(return_X_y=True)
    return {
        "iris": datasets.load_iris(return_X_y=True),
        "wine": datasets.load_wine(return_X_y=True),
        "breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "digits": (digits, digit),
        "diabetes": (patients, progression > progression.mean()),
        "moons": datasets.make_moons(300, noise=0.3, random_state=0),
        "circles": datasets.make_circles(300, noise=0.2, factor=0.5, random_state=0),
        "blobs": datasets.make_blobs(300, cluster_std=1.5, random_state=0),
        "quantiles": datasets.make_gaussian_quantiles(n_samples=300, n_features=4, random_state=0),
        "hypercube": datasets.make_classification(300, n_informative=6, random_state=0),
    }
