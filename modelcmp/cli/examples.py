"""The data that commands fit models on: a user's table, or what scikit-learn ships."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from sklearn import datasets

from modelcmp.cli.arguments import Args, refuse_flags
from modelcmp.cli.designs import named_splitter
from modelcmp.cli.reading import open_tables
from modelcmp.columns import is_time
from modelcmp.errors import InputError, Note, check_choice
from modelcmp.evaluation.leaks import find_dates, find_identifiers, order_in_time, refuse_dated_rows
from modelcmp.metrics.task import is_amount
from modelcmp.models.own import is_own
from modelcmp.readers.data import check_classes, data_frame
from modelcmp.readers.names import as_spelled
from modelcmp.readers.options import bears_name
from modelcmp.readers.table import Table
from modelcmp.splits.plan import plan_splits
from modelcmp.wording import counted, listed, named_list


@dataclass(frozen=True)
class Examples:
    X: Any
    y: Any
    notes: list[str]
    shape: tuple[int, int]
    groups: Any = None
    weights: Any = None
    test_rows: Any = None
    regression: bool = False
    # The columns that hold text.
    text: list[str] = field(default_factory=list)
    # The names in --drop that the file has.
    dropped: list[str] = field(default_factory=list)


def read_examples(path: str, args: Args, task: str | None) -> Examples:
    """A file's features and target. Without a `task`, the target's values decide it."""
    (cells,) = open_tables([path], args)
    dropped = [name for name in args.drop or () if bears_name(cells, name)]
    # Dates go only once their order has been seen.
    dates = [name for name in dropped if _holds_dates(cells, name)]
    table = data_frame(cells, drop=[name for name in dropped if name not in dates])
    notes = list(table.attrs.pop("notes"))
    _require_target(list(table.columns), args)
    dates = [name for text in dates if (name := as_spelled(text, table.columns)) in table]
    table = _in_time_order(table, dates, args, notes)
    y = _take_column(table, "target", args.target)
    check_classes(y)
    groups = _take_column(table, "groups", args.groups) if args.groups else args.groups
    weights = None if args.sample_weight is None else _take_weights(table, args.sample_weight)
    test_rows = None
    if args.test_rows is not None:
        test_rows, marks = _take_test_rows(table, args)
        if is_time(marks):  # it may show that the split is a forecast
            table = table.set_index(pd.MultiIndex.from_arrays([table.index, marks]))
    if dates := [name for name in dates if name in table]:
        if args.cv == "fixed":  # its test set is tested over the dates
            table = table.set_index(dates[0], drop=False)
        elif args.cv == "time-series" and (timeline := find_dates(table)) is not None:
            table = table.set_index(timeline)  # so that no date is both trained on and tested
        table = table.drop(columns=dates)
        notes.append(f"Left out: {named_list('column', map(repr, dates))} (as asked).")
    # The evaluator would do the same, but the models' preparation depends on the columns.
    if args.cv != "time-series":
        ids = find_identifiers(table, y, groups, named_splitter(args, test_rows))
        table, groups = ids.removed_from(table), groups if ids.groups is None else ids.groups
        notes += ids.notes
    if table.empty:
        raise InputError(f"{path} has no column to predict {args.target!r} from.")
    if y.nunique() == 1:
        raise InputError(f"Column {y.name!r} has the one value {y.iloc[0]}. Check `target=`.")
    regression, note = _task(table, y, args, task)
    text = [name for name, column in table.items() if not pd.api.types.is_numeric_dtype(column)]
    notes += [note, *_preparation_notes(table, text, args.models)]
    X = table.astype(dict.fromkeys(text, object))
    return Examples(X, y, notes, X.shape, groups, weights, test_rows, regression, text, dropped)


def _require_target(columns: list[str], args: Args) -> None:
    if args.target is None:
        # The target is usually the last column, so a long list keeps its end.
        shown = columns if len(columns) <= 8 else [*columns[:5], "…", *columns[-2:]]
        message = f"Name the column to predict with `target=`: {listed(shown, last='or')}."
        if args.command == "compare":
            message += " If the file holds results, give it as `scores=`."
        raise InputError(message)


def _task(X: pd.DataFrame, y: pd.Series, args: Args, task: str | None) -> tuple[bool, str]:
    """Whether the task is regression, and a note that says what decided it."""
    source = ""
    if args.task is None:
        source = " (`task=` overrides that)" if task is None else ", like your models"
    task = task or ("regression" if is_amount(y.to_numpy()) else "classification")
    features = counted(X.shape[1], "column")
    return task == "regression", f"Predicting {args.target!r} from {features}, as {task}{source}."


def check_splits(data: Examples, args: Args) -> None:
    """Refuse rows that the design cannot split, and say so if their groups were inferred."""
    cv, groups = named_splitter(args, data.test_rows), None if data.groups is False else data.groups
    try:
        plan_splits(cv, data.y, data.y, groups, regression=data.regression, random_state=0)
    except InputError as error:
        inferences = [note for note in data.notes if isinstance(note, Note) and note.advice]
        raise InputError(" ".join([str(error), *inferences])) from error


def _holds_dates(table: Table, name: str) -> bool:
    column = table.find(name)
    return column is not None and is_time(pd.Index(filter(None, column.labels), name=column.name))


def _take_column(table: pd.DataFrame, keyword: str, name: str) -> pd.Series:
    """Remove and return the column that a flag names. It must have no empty cell."""
    check_choice(keyword, name := as_spelled(name, table.columns), list(table.columns))
    if (is_empty := table[name].isna()).any():
        raise InputError(
            f"Row {is_empty.idxmax()}, column {name!r} is empty ({is_empty.sum()} in all). Fill it "
            "in, or delete the row."
        )
    return table.pop(name)


def _take_test_rows(table: pd.DataFrame, args: Args) -> tuple[Any, pd.Series]:
    """A mask of the test rows, and the column that marked them."""
    if args.cv != "fixed":
        refuse_flags(args, ["test_rows"], 'without `cv="fixed"`')
    refuse_flags(args, ["test_size"], "with `test_rows=`")
    name, _, value = args.test_rows.partition("=")
    column = _take_column(table, "test_rows", name)
    marks = column.astype(str)
    if not (is_test := marks == as_spelled(value, marks.unique())).any():
        offers = (f"{name}={mark}" for mark in marks.unique())
        raise InputError(f"`test_rows=` matches no row. Write {listed(offers, last='or')}.")
    return is_test.to_numpy(), column


def _take_weights(table: pd.DataFrame, name: str) -> pd.Series:
    weights = _take_column(table, "sample_weight", name)
    if not pd.api.types.is_numeric_dtype(weights) or weights.min() < 0 or not weights.any():
        raise InputError(
            f"Column {weights.name!r} must hold numbers, none negative and not all zero. "
            "Fix it, or check `sample_weight=`."
        )
    return weights


def _preparation_notes(table: pd.DataFrame, text: list[Any], models: list[str] | None) -> list[str]:
    notes, n_own = [], sum(map(is_own, models or ()))
    n_missing = table.drop(columns=text).isna().to_numpy().sum()
    if not models or n_own < len(models):
        if text:
            notes.append(
                f"Taken as categories, for holding text: {named_list('column', map(repr, text))}."
            )
        if n_missing:
            notes.append(
                f"Filled with the training median: {counted(n_missing, 'missing number')}."
            )
    if n_own and (text or n_missing):
        notes.append("Your own models get text and empty cells as they are.")
    return notes


def _in_time_order(
    table: pd.DataFrame, dropped: list[str], args: Args, notes: list[str]
) -> pd.DataFrame:
    """The rows oldest first, for a time series. Dates count even if they are to be dropped."""
    if args.cv is None:
        refuse_dated_rows(table)
    if args.cv != "time-series":
        return table
    dates = find_dates(table, to_sort_by=True)
    order, _ = order_in_time(table.drop(columns=dropped) if dates is None else table)
    if dates is None:
        notes.append("Rows are taken to be in time order, oldest first.")
    else:
        notes.append(f"Rows are in the order of the dates in column {dates.name!r}, oldest first.")
    return table if order is None else table.iloc[order]


def demo_datasets() -> dict[str, Any]:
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
