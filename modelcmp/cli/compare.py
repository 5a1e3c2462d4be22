"""Say whether one model is really better than another, on one dataset."""

import argparse
from typing import TYPE_CHECKING, Any

from modelcmp.cli import flags
from modelcmp.cli.designs import check_splits, named_splitter
from modelcmp.cli.fitting import (
    DATA_FLAGS,
    FITTING_FLAGS,
    add_data_flags,
    add_fitting_flags,
    default_scoring,
    fitting_keywords,
    workers,
)
from modelcmp.cli.output import finish
from modelcmp.cli.reading import (
    RESULTS_FLAGS,
    add_results_flags,
    read_results,
    refuse_fitting_flags,
)
from modelcmp.errors import InputError, check_choice

if TYPE_CHECKING:
    from modelcmp.analysis.comparison import Comparison


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", nargs="?", metavar="DATA", help="a table of examples (default: breast cancer data)"
    )
    add_data_flags(parser)
    parser.add_argument(
        "--scores", nargs="+", metavar="FILE", help="test these scores, and fit nothing"
    )
    flags.add_flags(parser, "metric", "dataset", *flags.VERDICT_FLAGS, "gate")
    flags.add_format_flags(parser)
    kinds = ("differences", "leaderboard", "profile", "tradeoff")
    flags.add_plot_flags(parser, *kinds, default="differences; for one model or many, leaderboard")
    add_fitting_flags(parser).add_argument(
        "--sequential", action="store_const", const=True, help="stop early if the verdict is clear"
    )
    add_results_flags(parser, also_fits=True)
    parser.set_defaults(drop=None)


def run(args: argparse.Namespace) -> str:
    notes: list[str] = []
    flags.check_output_flags(args)
    result = _fit_and_compare(args, notes) if args.scores is None else _compare_scores(args)
    return finish(result, args, notes)


def _compare_scores(args: argparse.Namespace) -> "Comparison":
    if args.data is not None:
        raise InputError("Give either DATA, to fit models on, or `scores=`, but not both.")
    refuse_fitting_flags(args, (*FITTING_FLAGS, *DATA_FLAGS, "sequential"), "to `scores=`")
    return _test_scores(read_results(args.scores, args, _test_scores), args)


def _test_scores(scores: Any, args: argparse.Namespace) -> "Comparison":
    from modelcmp.analysis.compare_scores import compare_scores

    options = flags.keywords(args, "metric", "dataset", "random-state")
    options |= flags.verdict_keywords(args)
    return compare_scores(scores, **options)


def _fit_and_compare(args: argparse.Namespace, notes: list[str]) -> "Comparison":
    from modelcmp.analysis.compare import compare
    from modelcmp.cli.examples import load_examples
    from modelcmp.models.named import named_pipelines

    for_results = [flag for flag in RESULTS_FLAGS if flag != "drop"]
    flags.refuse_flags(args, (*for_results, "dataset"), "without `scores=`")
    default_cv = "balanced" if args.sequential else "kfold"
    fitting_keywords(args, default_cv)  # a bad flag is found before the data is read
    examples = load_examples(args)
    check_splits(examples, args, default_cv)
    notes += examples.notes
    options: dict[str, Any] = fitting_keywords(args, default_cv, shapes=[examples.shape])
    if args.metric is not None:
        options["scoring"] = list(dict.fromkeys([args.metric, *(args.scoring or [])]))
    if examples.test_rows is not None:
        options["cv"] = named_splitter("fixed", args, examples.test_rows)
    options.setdefault("scoring", default_scoring(examples.regression))
    if examples.weights is not None:
        options["sample_weight"] = examples.weights
    models = named_pipelines(
        args.models, regression=examples.regression, text_columns=examples.text_columns
    )
    options |= flags.keywords(args, "sequential") | flags.verdict_keywords(args)
    if args.gate is not None:
        check_choice("gate", args.gate, models)
    with workers(args.scheduler):
        return compare(models, examples.X, examples.y, groups=examples.groups, **options)
