"""Compare models by their predictions on one test set."""

import argparse
from typing import TYPE_CHECKING, Any

from modelcmp.cli.flags import VERDICT_FLAGS, add_flags, add_seed, keywords, verdict_keywords
from modelcmp.cli.output import save_plot, shown
from modelcmp.errors import InputError, check_choice
from modelcmp.wording import listed

if TYPE_CHECKING:
    import pandas as pd


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a row per example, a column per model")
    parser.add_argument("--truth", metavar="COL", required=True, help="the column of true values")
    parser.add_argument(
        "--models",
        nargs="+",
        metavar="COL",
        help="the models' columns (default: all others); for a column per class, name them "
        "MODEL:CLASS in the file, and MODEL here",
    )
    add_flags(parser, "scoring", "groups", *VERDICT_FLAGS)
    add_seed(parser)
    add_flags(parser, "json", "plot", "sheet", "encoding")


def run(args: argparse.Namespace) -> str:
    from modelcmp.analysis.comparing.predictions import compare_predictions
    from modelcmp.cli.data import read_rows, take_column, without_gaps

    table, notes = read_rows(args.file, args)
    truth = take_column(table, "truth", args.truth)
    groups = None if args.groups is None else take_column(table, "groups", args.groups)
    classes = set(truth.unique())
    outputs = _by_model(table, set(map(str, classes)))
    names = _model_names(list(outputs), args.models, notes)
    predictions = {name: _as_labels(outputs[name].apply(without_gaps), classes) for name in names}
    options = keywords(args, "scoring", "random-state") | verdict_keywords(args)
    try:
        result = compare_predictions(truth, predictions, groups=groups, **options)
    except InputError as error:
        if args.models is None and any(f"Model {name!r}" in str(error) for name in names):
            raise InputError(f"{error} If it is no model, name the others in `models=`.") from error
        raise
    save_plot(result, args.plot)
    return shown(result, args, notes)


def _model_names(offered: list[str], wanted: list[str] | None, notes: list[str]) -> list[str]:
    from modelcmp.readers.layouts.names import is_id
    from modelcmp.readers.layouts.spellings import as_spelled

    if wanted is None:
        if ids := list(filter(is_id, offered)):
            notes.append(
                f"Left out as an id: column {listed(map(repr, ids))}; `models=` overrides this."
            )
        return [name for name in offered if name not in ids]
    names = [as_spelled(name, offered) for name in wanted]
    for name in names:
        check_choice("models", name, offered)
    return names


def _as_labels(output: "pd.DataFrame", classes: set[Any]) -> "pd.DataFrame":
    """Among the classes 1, 2 and "other", a model that never says "other" was read as numbers."""
    if output.shape[1] > 1 or output.dtypes.iloc[0].kind != "i":
        return output
    return output.astype(str) if classes & set(map(str, output.iloc[:, 0].unique())) else output


def _by_model(table: "pd.DataFrame", classes: set[str]) -> dict[str, Any]:
    """Each model's columns: one, or those named MODEL:CLASS if there is one for every class."""
    by_prefix: dict[str, dict[str, str]] = {}
    for name in table.columns:
        prefix, _, label = name.rpartition(":")
        by_prefix.setdefault(prefix, {})[name] = label
    outputs = {}
    for name in table.columns:
        prefix = name.rpartition(":")[0]
        labels = by_prefix[prefix]
        if prefix and classes <= set(labels.values()):
            outputs[prefix] = table[list(labels)].rename(columns=labels)
        else:
            outputs[name] = table[[name]]
    return outputs
