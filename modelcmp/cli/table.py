"""Print a significance table: datasets by models, with marks."""

import argparse
from typing import Any

from modelcmp.cli.flags import add_flags, add_format_flags, check_output_flags, keywords
from modelcmp.cli.output import shown
from modelcmp.cli.reading import add_results_flags, read_results

_TABLE_FLAGS = ("control", "alpha", "test", "correction", "digits")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files_and_metrics(parser)
    add_flags(parser, *_TABLE_FLAGS)
    add_format_flags(parser, "csv")
    add_results_flags(parser)


def run(args: argparse.Namespace) -> str:
    check_output_flags(args)
    return shown(_table(read_results(args.file, args, _table), args), args)


def _table(scores: Any, args: argparse.Namespace) -> Any:
    from modelcmp.analysis.significance import significance_table

    return significance_table(scores, **metric_keywords(args), **keywords(args, *_TABLE_FLAGS))


def add_files_and_metrics(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="+", metavar="FILE", help="results, as CSV, TSV, xlsx or saved scores"
    )
    parser.add_argument(
        "--metric", nargs="+", action="extend", help="one or more (default: the first)"
    )


def metric_keywords(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords that choose the metrics."""
    options: dict[str, Any] = {"metric": args.metric}
    if len(args.metric or ()) > 1:  # The table knows which of them a direction is for.
        options["higher_is_better"] = args.higher_is_better
    return options
