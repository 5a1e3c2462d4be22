"""Write one HTML file with the verdict, table, diagrams and a methods paragraph."""

import argparse
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

from modelcmp.cli.flags import add_flags, keywords
from modelcmp.cli.reading import add_results_flags, read_results
from modelcmp.cli.table import add_files_and_metrics, metric_keywords

_REPORT_FLAGS = ("alpha", "control", "test", "omnibus", "posthoc", "correction", "missing")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files_and_metrics(parser)
    parser.add_argument("-o", "--output", metavar="FILE", required=True, help="such as report.html")
    add_flags(parser, *_REPORT_FLAGS)
    add_results_flags(parser)


def run(args: argparse.Namespace) -> str:
    from modelcmp.analysis.report import check_report_path, report

    def write(scores: Any, args: argparse.Namespace, path: str) -> None:
        report(scores, path, **metric_keywords(args), **keywords(args, *_REPORT_FLAGS))

    check_report_path(args.output)
    with TemporaryDirectory() as folder:
        scores = read_results(args.file, args, partial(write, path=f"{folder}/trial.html"))
    write(scores, args, args.output)
    return f"Wrote {args.output}."
