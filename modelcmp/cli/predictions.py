"""Compare models by their predictions on one test set."""

import argparse

from modelcmp.cli.flags import VERDICT_FLAGS, add_flags, add_seed, keywords, verdict_keywords
from modelcmp.cli.output import save_plot, shown
from modelcmp.cli.reading import add_drop_flag
from modelcmp.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a row per example and a column per model, or a row per example and model",
    )
    parser.add_argument("--truth", metavar="COL", required=True, help="the column of true values")
    parser.add_argument(
        "--models",
        nargs="+",
        metavar="COL",
        help="the models (default: all other columns); name a column of one class's scores "
        "MODEL:CLASS in the file, and MODEL here",
    )
    add_flags(parser, "scoring", "groups", *VERDICT_FLAGS)
    add_seed(parser)
    add_flags(parser, "json", "plot", "sheet", "encoding")
    add_drop_flag(parser)


def run(args: argparse.Namespace) -> str:
    from modelcmp.analysis.comparing.predictions import compare_predictions
    from modelcmp.cli.data import column_name, read_rows
    from modelcmp.readers.predictions import find_predictions

    table, notes = read_rows(args.file, args)
    truth = column_name(table, "truth", args.truth)
    # By keyword, the columns that describe the examples.
    columns = {key: column_name(table, key, name) for key, name in keywords(args, "groups").items()}
    found = find_predictions(table, truth, describing=[*columns.values()], models=args.models)
    options = keywords(args, "scoring", "random-state") | verdict_keywords(args)
    options |= {keyword: found.examples[name] for keyword, name in columns.items()}
    try:
        result = compare_predictions(found.examples[truth], found.outputs, **options)
    except InputError as error:
        if args.models is None and any(f"Model {name!r}" in str(error) for name in found.outputs):
            raise InputError(f"{error} If it is no model, name the others in `models=`.") from error
        raise
    save_plot(result, args.plot)
    return shown(result, args, [*found.notes, *notes])
