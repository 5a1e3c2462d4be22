"""The flags for reading files, the reading of results, and the commands that errors offer."""

import argparse
import shlex
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from modelcmp.choices import (
    Assumption,
    ChoiceError,
    Keywords,
    Offer,
    require_directions,
    trying_offers,
)
from modelcmp.cli.designs import DESIGN_NAMES, SHAPE_FLAGS, add_shape_flags, named_design
from modelcmp.cli.flags import add_flags, keywords, refuse_flags
from modelcmp.errors import InputError
from modelcmp.wording import counted

if TYPE_CHECKING:
    from modelcmp.scores.scores import Scores

RESULTS_FLAGS = ("columns", "rows", "where", "higher-is-better", "design")
_TABLE_FLAGS = ("columns", "where", "drop", "models")


class _Pairs(argparse.Action):
    """Collects NAME=VALUE entries as a list of values for each name."""

    def __call__(self, parser: Any, args: Any, entries: Any, flag: str | None = None) -> None:
        pairs = getattr(args, self.dest) or {}
        for entry in entries:
            name, equals, value = entry.partition("=")
            if not equals:
                parser.error(f"{flag} takes {self.metavar}; got {entry!r}")
            pairs.setdefault(name, []).extend([value] if value else [])
        setattr(args, self.dest, pairs)


def add_table_flags(parser: Any, *, rows: Sequence[str] = (), models: bool = True) -> None:
    """The flags of any command that reads a table."""
    if models:
        parser.add_argument("--models", nargs="+", metavar="NAME", help="keep only these models")
    add_flags(parser, "sheet", "encoding")
    parser.add_argument(
        "--columns",
        nargs="+",
        action=_Pairs,
        metavar="OURS=THEIRS",
        help="name the file's columns, as in model=algo value=acc, or model=@file, @folder or "
        "@header; repeat a name for several, and write model= for none",
    )
    if rows:
        parser.add_argument("--rows", choices=rows, help="what a row of a wide table is")
    parser.add_argument(
        "--where", nargs="+", action=_Pairs, metavar="COL=VALUE", help="keep only these rows"
    )
    parser.add_argument(
        "--drop", nargs="+", action="extend", metavar="NAME", help="rows or columns to leave out"
    )


def add_direction_flags(parser: Any) -> None:
    direction = parser.add_mutually_exclusive_group()
    for way, example in (("higher", "accuracy"), ("lower", "an error")):
        direction.add_argument(
            f"--{way}-is-better",
            dest="higher_is_better",
            action="store_const",
            const=way == "higher",
            help=f"as for {example} (default: by the metric's name)",
        )


def add_test_set_flags(parser: argparse.ArgumentParser) -> None:
    """The flags that describe the rows of one test set."""
    group = parser.add_argument_group("the rows")
    add_flags(group, "groups")
    group.add_argument("--sample-weight", metavar="COL", help="a column of sampling weights")
    group.add_argument(
        "--by", nargs="+", metavar="COL", help="also compare within each combination of values"
    )
    group.add_argument(
        "--runs", metavar="COL", help="training runs (default: a seed or run column)"
    )
    group.add_argument(
        "--no-runs", dest="runs", action="store_const", const=False, help="no column is of runs"
    )
    group.add_argument(
        "--ordered",
        action=argparse.BooleanOptionalAction,
        help="whether the rows are a time series (default: if they have dates)",
    )
    group.add_argument(
        "--horizon", type=int, metavar="N", help="for diebold-mariano: the steps ahead (default: 1)"
    )


def add_results_flags(parser: argparse.ArgumentParser, *, also_fits: bool = False) -> None:
    """The flags of `read_results`. A command that also fits models has its own --models."""
    about = "Several files are read as one."
    if also_fits:
        about += " --models keeps only the models named."
    group = parser.add_argument_group("reading results", about)
    add_table_flags(group, rows=["datasets", "models", "folds"], models=not also_fits)
    add_direction_flags(group)
    group.add_argument("--design", choices=[*DESIGN_NAMES, "runs"], help="how the scores were made")
    add_shape_flags(parser.add_argument_group("the shape of the design"))


def refuse_fitting_flags(args: argparse.Namespace, names: Sequence[str], reason: str) -> None:
    """Refuse those of a command's flags for fitting that mean nothing for results."""
    refuse_flags(args, [name for name in names if name != "models"], reason)


def read_results(
    paths: Sequence[str],
    args: argparse.Namespace,
    analyse: Callable[["Scores", argparse.Namespace], object],
) -> "Scores":
    """The scores in some files. An error offers only flags with which `analyse` succeeds."""
    from modelcmp.scores.importing import outline
    from modelcmp.scores.read import combined, opened
    from modelcmp.scores.scores import record_of

    files = opened(paths, **keywords(args, "sheet", "encoding"))
    stated = keywords(args, "columns", "where", "drop")

    def attempt(given: Keywords) -> "Scores":
        own = argparse.Namespace(**{**vars(args), **given})
        options = keywords(own, *_TABLE_FLAGS, *RESULTS_FLAGS)
        metrics = own.metric if isinstance(own.metric, list) else [own.metric]
        options["metric"] = metrics[0]
        # The command decides which of several metrics a direction is for.
        way = options.pop("higher_is_better", None) if len(metrics) > 1 else None
        if own.design in (None, "runs"):
            refuse_flags(own, SHAPE_FLAGS, "without a splitter in `design=`")
        else:
            options["design"] = named_design(own.design, own)
        scores = combined(files, options)
        _check_fit(scores, own, paths if given is stated else ())
        for metric in metrics:
            _check_selection(scores, own, metric, way)
        if given is not stated:
            with warnings.catch_warnings(action="ignore"):
                analyse(scores, own)
        return scores

    return trying_offers(attempt, stated, lambda scores: outline(record_of(scores)))


def _check_fit(scores: "Scores", args: argparse.Namespace, paths: Sequence[str]) -> None:
    """Refuse scores that the command cannot use. With `paths`, offer other ways to use them."""
    from modelcmp.analysis.compare_scores import compare_scores
    from modelcmp.analysis.significance import significance_table

    design, is_compare = scores.design, args.command == "compare"
    n_splits = design.n_repeats * design.n_folds
    is_single = len(scores.datasets) == 1 or vars(args).get("dataset") is not None
    needs_datasets = args.command in ("rank", "leaderboard") and vars(args).get("over") != "runs"
    offers: list[Any]
    if is_single and (needs_datasets or is_compare) and n_splits == 1 and not design.is_stated:
        problem = (
            "There is one score for each model, on one dataset, so nothing can be tested. "
            "'modelcmp table' shows such scores."
        )
        table = _other_command(scores, args, ["table"], paths, significance_table)
        offers = [{"rows": "models"}, *table]
    elif is_single and needs_datasets:
        problem = (
            "At least 2 datasets are needed, and these scores are the folds or resamples of one. "
            "To test those, use 'modelcmp compare --scores'."
        )
        offers = _other_command(scores, args, ["compare", "--scores"], paths, compare_scores)
    elif is_compare and not is_single:
        problem = (
            f"These scores are of {counted(len(scores.datasets), 'dataset')}. Choose one with "
            "`dataset=`, or use 'modelcmp rank'."
        )
        offers = [note.keywords for note in scores.notes if isinstance(note, Assumption)]
    elif is_compare and not design.is_stated:
        raise ChoiceError(
            f"The test depends on how the {n_splits} splits were made, which the file does not "
            "say. Give `design=`; random holdouts also need `test_size=`.",
            [*_kfold_offers(design.n_repeats, design.n_folds), {"design": "runs"}],
        )
    else:
        return
    raise ChoiceError(" ".join([problem, *scores.notes]), offers) if paths else InputError(problem)


def _other_command(
    scores: "Scores",
    args: argparse.Namespace,
    command: Sequence[str],
    paths: Sequence[str],
    analyse: Callable[..., object],
) -> list[Offer]:
    """Offers of a command that takes the same files and flags for reading, if it works on them."""
    if not paths:
        return []
    flags = keywords(args, *_TABLE_FLAGS, *RESULTS_FLAGS, *SHAPE_FLAGS, "sheet", "encoding")
    outcome = "the scores, untested" if "table" in command else f"a comparison on {scores.design}"
    try:
        trying_offers(lambda given: analyse(scores, **given), {"metric": args.metric}, lambda _: "")
        added: list[Keywords] = [{}]
    except InputError as error:
        added = [offer.keywords for offer in getattr(error, "offers", ())]
    flags |= keywords(args, "metric")
    return [Offer({**flags, **own}, outcome, shlex.join([*command, *paths])) for own in added]


def _check_selection(scores: "Scores", args: argparse.Namespace, metric: Any, way: Any) -> None:
    """Offer the ways to handle missing scores, and both directions if the metric's is unknown."""
    from modelcmp.analysis.data.selection import select, settle_missing

    dataset = args.dataset if vars(args).get("dataset") in scores.datasets else None
    selection = select(scores, metric, dataset=dataset, higher_is_better=way)
    if hasattr(args, "missing") and len(selection.metric_of) > 1:
        try:
            settle_missing(selection, args.missing or "raise")
        except InputError as error:
            choices = [] if args.missing else ["drop-datasets", "drop-models", "worst", "keep"]
            raise ChoiceError(str(error), [{"missing": choice} for choice in choices]) from None
    require_directions(selection.known_directions)


def _kfold_offers(n_repeats: int, n_folds: int) -> list[Keywords]:
    n_splits = n_repeats * n_folds
    sizes = [n_folds] if 1 not in (n_repeats, n_folds) else dict.fromkeys([10, 5, n_splits])
    return [
        {"design": "kfold", "repeats": n_splits // k, "folds": k} for k in sizes if not n_splits % k
    ]


def offered_commands(error: ChoiceError, argv: Sequence[str]) -> list[tuple[str, str]]:
    """Each offer as a complete command, with its outcome."""
    commands = []
    for offer in error.offers:
        words, is_replaced = [], False
        for word in shlex.split(offer.command) or argv:
            # An offer repeats what was given for a flag of several values.
            if word.startswith("-"):
                name = word.lstrip("-").partition("=")[0]
                is_replaced = name in _TABLE_FLAGS and name in offer.keywords
            if not is_replaced:
                words.append(word)
        for keyword, value in offer.keywords.items():
            words += _flag_words(keyword, value)
        commands.append((shlex.join(["modelcmp", *words]), offer.outcome))
    return commands


def _flag_words(keyword: str, value: Any) -> list[str]:
    if keyword == "higher_is_better":
        return ["--higher-is-better" if value else "--lower-is-better"]
    flag = "--" + keyword.replace("_", "-")
    if isinstance(value, Mapping):
        return [flag, *(f"{key}={each}" for key in value for each in _each(value[key]) or [""])]
    return [flag, *map(str, _each(value))]


def _each(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]
