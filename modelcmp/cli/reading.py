"""The flags that say how to read a file of results, and the reading."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from modelcmp.cli.designs import DESIGN_NAMES, SHAPE_FLAGS, add_shape_flags, named_design
from modelcmp.cli.flags import add_flags, keywords, refuse_flags
from modelcmp.errors import InputError

if TYPE_CHECKING:
    from modelcmp.scores.scores import Scores

RESULTS_FLAGS = ("columns", "rows", "higher-is-better", "design")


def add_results_flags(parser: argparse.ArgumentParser, *, also_fits: bool = False) -> None:
    """The flags of `read_results`. A command that also fits models has its own --models."""
    about = "Several files are merged." + " --models keeps only the models named." * also_fits
    group = parser.add_argument_group("reading results", about)
    if not also_fits:
        group.add_argument("--models", nargs="+", metavar="NAME", help="keep only these models")
    add_flags(group, "sheet", "encoding")
    group.add_argument(
        "--columns",
        nargs="+",
        action="extend",
        metavar="OURS=THEIRS",
        help="name the file's columns, as in model=algo value=acc; repeat a name for several, "
        "and write model= for none",
    )
    group.add_argument(
        "--rows", choices=["datasets", "models", "folds"], help="what a row of a wide table is"
    )
    add_drop_flag(group)
    direction = group.add_mutually_exclusive_group()
    for way, example in (("higher", "accuracy"), ("lower", "an error")):
        direction.add_argument(
            f"--{way}-is-better",
            dest="higher_is_better",
            action="store_const",
            const=way == "higher",
            help=f"as for {example} (default: by the metric's name)",
        )
    group.add_argument("--design", choices=[*DESIGN_NAMES, "runs"], help="how the scores were made")
    add_shape_flags(parser.add_argument_group("the shape of the design"))


def refuse_fitting_flags(args: argparse.Namespace, names: Sequence[str], reason: str) -> None:
    """Refuse those of a command's flags for fitting that mean nothing for results."""
    refuse_flags(args, [name for name in names if name != "models"], reason)


def add_drop_flag(parser: Any) -> None:
    parser.add_argument(
        "--drop", nargs="+", action="extend", metavar="NAME", help="rows or columns to leave out"
    )


def read_results(paths: Sequence[str], args: argparse.Namespace) -> "Scores":
    from modelcmp.scores.several import read_several

    options = keywords(args, "sheet", "encoding", "higher-is-better", "rows", "drop", "models")
    if args.metric is not None and args.higher_is_better is not None:
        options["higher_is_better"] = {args.metric: args.higher_is_better}
    if args.columns:
        options["columns"] = _column_names(args.columns)
    if args.design in (None, "runs"):
        refuse_flags(args, SHAPE_FLAGS, "without a splitter in `design=`")
        options |= keywords(args, "design")
    else:
        options["design"] = named_design(args.design, args)
    scores = read_several(paths, **options)
    _check_fit(scores, args)
    return scores


def _check_fit(scores: "Scores", args: argparse.Namespace) -> None:
    """Refuse scores that do not fit the command, if how they were read is the likely cause."""
    n_scores = len(scores.datasets) * scores.design.n_repeats * scores.design.n_folds
    notes = " ".join(scores.notes)
    if args.command == "rank" and n_scores == 1 and not scores.design.is_stated:
        raise InputError(f"At least 2 datasets are needed, and these scores are of one. {notes}")
    is_in_doubt = '`rows="folds"`' in notes or "'modelcmp items'" in notes
    if args.command == "compare" and args.dataset is None and is_in_doubt:
        raise InputError(f"{notes} If they are datasets, use 'modelcmp rank'.")


def _column_names(entries: list[str]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for entry in entries:
        ours, equals, theirs = entry.partition("=")
        if not equals:
            raise InputError(f"`columns=` takes OURS=THEIRS, such as model=algo; got {entry!r}.")
        names.setdefault(ours, []).extend([theirs] if theirs else [])
    return names
