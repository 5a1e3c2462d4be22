"""Rank models over many datasets, and draw the critical difference diagram."""

import argparse
from typing import TYPE_CHECKING, Any

from modelcmp.cli import flags
from modelcmp.cli.fitting import FITTING_FLAGS, add_fitting_flags, fitting_keywords, workers
from modelcmp.cli.output import finish
from modelcmp.cli.reading import (
    RESULTS_FLAGS,
    add_results_flags,
    read_results,
    refuse_fitting_flags,
)

if TYPE_CHECKING:
    from modelcmp.scores.scores import Scores

_RANK_FLAGS = ("metric", "alpha", "omnibus", "posthoc", "correction", "control", "missing")
_DEMO_MODELS = ("svm", "logistic", "knn", "tree", "bayes")
_DEMO_NOTE = "Data: small tasks that scikit-learn ships or makes."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="*", metavar="FILE", help="results (default: fit a small benchmark first)"
    )
    flags.add_flags(parser, *_RANK_FLAGS)
    flags.add_format_flags(parser)
    parser.add_argument(
        "--tie-correction",
        action=argparse.BooleanOptionalAction,
        help="of Friedman's statistic (default: on)",
    )
    flags.add_plot_flags(parser, "cd", "intervals", "matrix", "scatter", "simplex", default="cd")
    parser.add_argument("--pair", nargs=2, metavar="MODEL", help="for a scatter or a simplex")
    parser.add_argument(
        "--rope", type=float, help="for a simplex: a difference too small to matter"
    )
    add_results_flags(parser, also_fits=True)
    add_fitting_flags(parser)


def run(args: argparse.Namespace) -> str:
    flags.check_output_flags(args)
    if args.kind not in ("scatter", "simplex"):
        flags.refuse_flags(args, ["pair"], 'without `kind="scatter"` or `kind="simplex"`')
    if args.kind != "simplex":
        flags.refuse_flags(args, ["rope"], 'without `kind="simplex"`')
    if not args.file:
        scores, notes = _fit_benchmark(args), [_DEMO_NOTE]
    else:
        refuse_fitting_flags(args, (*FITTING_FLAGS, "random-state"), "to a FILE of results")
        scores, notes = read_results(args.file, args, _rank), []
    return finish(_rank(scores, args), args, notes)


def _rank(scores: "Scores", args: argparse.Namespace) -> Any:
    from modelcmp.analysis.rank import rank

    return rank(scores, **flags.keywords(args, *_RANK_FLAGS, "tie-correction"))


def _fit_benchmark(args: argparse.Namespace) -> "Scores":
    from modelcmp.cli.examples import small_benchmark
    from modelcmp.evaluation.evaluate import benchmark
    from modelcmp.models.named import named_pipelines

    flags.refuse_flags(args, (*RESULTS_FLAGS, "sheet", "encoding"), "without a FILE")
    if args.cv in (None, "kfold") and args.repeats is None:
        args.repeats = 1
    args.confirm = bool(args.confirm)  # ranks need no half-sample fits
    models = named_pipelines(args.models or _DEMO_MODELS, regression=False)
    with workers(args.scheduler):
        return benchmark(models, small_benchmark(), **fitting_keywords(args))
