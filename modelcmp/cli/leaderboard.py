"""Make a leaderboard over many datasets, with intervals and the models that may be the best."""

import argparse
from typing import Any

from modelcmp.cli import flags
from modelcmp.cli.output import finish
from modelcmp.cli.reading import add_results_flags, read_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="results, as CSV, TSV, xlsx or saved scores"
    )
    parser.add_argument(
        "--statistic",
        choices=["win_rate", "mean", "median", "iqm", "skill"],
        help="the figure for each model (default: win_rate; over runs, iqm)",
    )
    parser.add_argument(
        "--over", choices=["datasets", "runs"], help="what is taken as random (default: datasets)"
    )
    parser.add_argument("--baseline", metavar="MODEL", help="what skill is measured against")
    flags.add_flags(parser, "metric", "missing", *flags.VERDICT_FLAGS)
    flags.add_format_flags(parser)
    flags.add_seed(parser)
    kinds = ("leaderboard", "differences", "profile", "tradeoff")
    flags.add_plot_flags(parser, *kinds, default="leaderboard")
    add_results_flags(parser)


def run(args: argparse.Namespace) -> str:
    flags.check_output_flags(args)
    result = _aggregate(read_results(args.files, args, _aggregate), args)
    args.kind = args.kind or "leaderboard"
    return finish(result, args)


def _aggregate(scores: Any, args: argparse.Namespace) -> Any:
    from modelcmp.analysis.aggregate import aggregate

    options = flags.keywords(
        args, "statistic", "over", "baseline", "metric", "missing", "random-state"
    )
    return aggregate(scores, **options, **flags.verdict_keywords(args))
