"""Print a significance table: datasets by models, with marks."""

import argparse
from dataclasses import replace

from modelcmp.cli.flags import add_flags, keywords, refuse_flags
from modelcmp.cli.output import shown, with_flags
from modelcmp.cli.reading import add_results_flags, read_results

_TABLE_FLAGS = ("metric", "control", "alpha", "test", "correction", "digits")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="+", metavar="FILE", help="results, as CSV, TSV, xlsx or saved scores"
    )
    parser.add_argument("--format", choices=["text", "markdown", "latex", "html", "csv"])
    add_flags(parser, *_TABLE_FLAGS, "json")
    add_results_flags(parser)


def run(args: argparse.Namespace) -> str:
    from modelcmp.analysis.reporting.significance import significance_table

    table = significance_table(read_results(args.file, args), **keywords(args, *_TABLE_FLAGS))
    if args.json:
        refuse_flags(args, ["format"], "with `json=True`")
        return shown(table, args)
    notes = tuple(with_flags(note, quoted=True) for note in table.notes)
    table = replace(table, grid=replace(table.grid, notes=notes))
    return str(table) if args.format in (None, "text") else getattr(table, f"to_{args.format}")()
