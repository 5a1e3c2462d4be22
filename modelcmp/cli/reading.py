"""Reading the files that a command names, and the ways to go on if they do not suit it."""

from collections.abc import Callable, Sequence
from typing import Any

import modelcmp
from modelcmp.analysis.data.selection import select, settle_missing
from modelcmp.choices import Assumption, ChoiceError, Keywords, Offer, trying_offers
from modelcmp.cli import flags
from modelcmp.cli.arguments import Args, keywords, refuse_flags
from modelcmp.cli.designs import named_design
from modelcmp.design import Design
from modelcmp.errors import InputError
from modelcmp.readers.table import Table
from modelcmp.scores.importing import outline
from modelcmp.scores.read import combined, opened
from modelcmp.scores.scores import Scores, record_of
from modelcmp.wording import counted


def open_tables(paths: Sequence[str], args: Args) -> list[Table]:
    """The cells of files of examples."""
    tables = []
    for name, file in opened(paths, **keywords(args, *flags.FILE_FORMAT)).items():
        if not isinstance(file, Table):
            raise InputError(
                f"{name} holds saved scores, not examples. Test them with "
                "'modelcmp compare --scores'."
            )
        tables.append(file)
    return tables


def analyse_files(args: Args, analyse: Callable[[Scores, Args], Any]) -> Any:
    """The analysis of the files of results. An error offers only flags with which it succeeds."""
    files = opened(args.scores, **keywords(args, *flags.FILE_FORMAT))
    stated = keywords(args, "columns", "where", "drop")

    def attempt(given: Keywords) -> tuple[Scores, Any]:
        own = args if given is stated else Args(**{**vars(args), **given})
        scores = combined(files, _reading_keywords(own))
        if misfit := _misfit(scores, own):
            problem, offers = misfit
            if own is not args:  # An offer does not lead on to another command.
                raise InputError(problem)
            raise ChoiceError(" ".join([problem, *scores.notes]), offers)
        if own.command == "compare":
            _require_design(scores.design)
        _check_missing(scores, own)
        return scores, analyse(scores, own)

    return trying_offers(attempt, stated, lambda outcome: outline(record_of(outcome[0])))[1]


def _metrics(args: Args) -> list[Any]:
    return args.metric if isinstance(args.metric, list) else [args.metric]


def _reading_keywords(args: Args) -> dict[str, Any]:
    options = keywords(args, *flags.RESULTS, "drop", "models")
    options["metric"], *further = _metrics(args)
    if further:  # The analysis decides which of several metrics a direction is for.
        options.pop("higher_is_better", None)
    if args.design in (None, "runs"):
        refuse_flags(args, flags.SHAPE, "without a splitter in `design=`")
    else:
        options["design"] = named_design(args.design, args)
    return options


def _misfit(scores: Scores, args: Args) -> tuple[str, Sequence[Offer | Keywords]] | None:
    """Why the command cannot use these scores, if it cannot, and other ways to use them."""
    design, is_compare = scores.design, args.command == "compare"
    if len(scores.datasets) > 1 and args.dataset is None:
        problem = (
            f"These scores are of {counted(len(scores.datasets), 'dataset')}. Choose one with "
            "`dataset=`, or use 'modelcmp rank'."
        )
        readings = [note.keywords for note in scores.notes if isinstance(note, Assumption)]
        return (problem, readings) if is_compare else None
    needs_datasets = args.command in ("rank", "leaderboard") and args.over != "runs"
    is_one_score = design.n_repeats * design.n_folds == 1 and not design.is_stated
    if is_one_score and (needs_datasets or is_compare):
        problem = (
            "There is one score for each model, on one dataset, so nothing can be tested. "
            "'modelcmp table' shows such scores."
        )
        show, outcome = modelcmp.significance_table, "the scores, untested"
        return problem, [{"rows": "models"}, *_other_command(scores, args, "table", show, outcome)]
    if needs_datasets:
        problem = (
            "At least 2 datasets are needed, and these scores are the folds or resamples of one. "
            "To test those, use 'modelcmp compare --scores'."
        )
        outcome = f"a comparison on {design}"
        return problem, _other_command(scores, args, "compare", modelcmp.compare_scores, outcome)
    return None


def _other_command(
    scores: Scores, args: Args, command: str, analyse: Callable[..., object], outcome: str
) -> list[Offer]:
    """Offers of another command on the same files, if it works on them."""
    try:
        trying_offers(lambda given: analyse(scores, **given), {"metric": args.metric}, lambda _: "")
    except InputError as error:
        return [Offer(own.keywords, outcome, command) for own in getattr(error, "offers", ())]
    return [Offer({}, outcome, command)]


def _require_design(design: Design) -> None:
    if design.is_stated:
        return
    n_splits = design.n_repeats * design.n_folds
    is_flat = 1 in (design.n_repeats, design.n_folds)
    sizes = dict.fromkeys([10, 5, n_splits]) if is_flat else [design.n_folds]
    kfolds = [
        {"design": "kfold", "repeats": n_splits // k, "folds": k} for k in sizes if not n_splits % k
    ]
    holdouts = []
    if ratio := design.test_train_ratio:  # The file gives the sizes of its splits.
        share = ratio / (1 + ratio)
        kfolds = [offer for offer in kfolds if offer["folds"] == round(1 / share)]
        holdouts = [{"design": "holdout", "test_size": round(share, 3)}]
    raise ChoiceError(
        f"The test depends on how the {n_splits} splits were made, which the file does not "
        "say. Give `design=`; random holdouts also need `test_size=`.",
        [*kfolds, *holdouts, {"design": "runs"}],
    )


def _check_missing(scores: Scores, args: Args) -> None:
    """Offer the ways to handle missing scores, if the command has them and none was chosen."""
    if args.missing or flags.MISSING not in flags.COMMANDS[args.command].flags:
        return
    for selection in (select(scores, metric) for metric in _metrics(args)):
        if len(selection.metric_of) > 1:
            try:
                settle_missing(selection, "raise")
            except InputError as error:
                _, *ways = flags.MISSING.settings["choices"]
                raise ChoiceError(str(error), [{"missing": way} for way in ways]) from None
