"""Make a leaderboard over many datasets, with intervals and the models that may be the best."""

import argparse

from modelcmp.cli.flags import (
    VERDICT_FLAGS,
    add_flags,
    add_plot_flags,
    add_seed,
    keywords,
    plot_keywords,
    refuse_flags,
    verdict_keywords,
)
from modelcmp.cli.output import save_plot, shown, with_flags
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
    add_flags(parser, "metric", "missing", *VERDICT_FLAGS, "json")
    add_seed(parser)
    kinds = ("leaderboard", "differences", "profile", "tradeoff")
    add_plot_flags(parser, *kinds, default="leaderboard")
    parser.add_argument("--format", choices=["text", "markdown", "latex"], help="(default: text)")
    add_results_flags(parser)


def run(args: argparse.Namespace) -> str:
    from modelcmp.analysis.comparing.aggregate import aggregate

    figure = {"kind": "leaderboard"} | plot_keywords(args)
    if args.json:
        refuse_flags(args, ["format"], "with `json=True`")
    options = keywords(args, "statistic", "over", "baseline", "metric", "missing", "random-state")
    options |= verdict_keywords(args)
    scores = read_results(args.files, args)
    result = aggregate(scores, **options)
    save_plot(result, args.plot, **figure)
    if args.format in (None, "text"):
        return shown(result, args)
    return with_flags(getattr(result, f"to_{args.format}")(), quoted=True)
