"""Reading the files that a command names, and the ways to go on if they do not suit it."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import modelcmp
from modelcmp.analysis.data.selection import select, settle_missing
from modelcmp.choices import (
    Assumption,
    ChoiceError,
    Keywords,
    Offer,
    require_directions,
    trying_offers,
)
from modelcmp.cli import flags
from modelcmp.cli.arguments import Args, keywords, refuse_flags
from modelcmp.cli.designs import named_design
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


def read_results(args: Args, analyse: Callable[[Scores, Args], object]) -> Scores:
    """The scores in the files. An error offers only flags with which `analyse` succeeds."""
    files = opened(args.scores, **keywords(args, *flags.FILE_FORMAT))
    stated = keywords(args, "columns", "where", "drop")

    def attempt(given: Keywords) -> Scores:
        own = Args(**{**vars(args), **given})
        options = keywords(own, *flags.RESULTS, "drop", "models")
        metrics = own.metric if isinstance(own.metric, list) else [own.metric]
        options["metric"] = metrics[0]
        # The command decides which of several metrics a direction is for.
        way = options.pop("higher_is_better", None) if len(metrics) > 1 else None
        if own.design in (None, "runs"):
            refuse_flags(own, flags.SHAPE, "without a splitter in `design=`")
        else:
            options["design"] = named_design(own.design, own)
        scores = combined(files, options)
        _check_fit(scores, own, is_first_try=given is stated)
        for metric in metrics:
            _check_selection(scores, own, metric, way)
        if given is not stated:
            with warnings.catch_warnings(action="ignore"):
                analyse(scores, own)
        return scores

    return trying_offers(attempt, stated, lambda scores: outline(record_of(scores)))


def _check_fit(scores: Scores, args: Args, *, is_first_try: bool) -> None:
    """Refuse scores that the command cannot use. At first, offer other ways to use them."""
    design, is_compare = scores.design, args.command == "compare"
    n_splits = design.n_repeats * design.n_folds
    is_single = len(scores.datasets) == 1 or args.dataset is not None
    needs_datasets = args.command in ("rank", "leaderboard") and args.over != "runs"
    offers: list[Any] = []
    if is_single and (needs_datasets or is_compare) and n_splits == 1 and not design.is_stated:
        problem = (
            "There is one score for each model, on one dataset, so nothing can be tested. "
            "'modelcmp table' shows such scores."
        )
        if is_first_try:
            show, outcome = modelcmp.significance_table, "the scores, untested"
            offers = [{"rows": "models"}, *_other_command(scores, args, "table", show, outcome)]
    elif is_single and needs_datasets:
        problem = (
            "At least 2 datasets are needed, and these scores are the folds or resamples of one. "
            "To test those, use 'modelcmp compare --scores'."
        )
        if is_first_try:
            outcome = f"a comparison on {design}"
            offers = _other_command(scores, args, "compare", modelcmp.compare_scores, outcome)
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
    if not is_first_try:
        raise InputError(problem)
    raise ChoiceError(" ".join([problem, *scores.notes]), offers)


def _other_command(
    scores: Scores, args: Args, command: str, analyse: Callable[..., object], outcome: str
) -> list[Offer]:
    """Offers of another command on the same files, if it works on them."""
    try:
        trying_offers(lambda given: analyse(scores, **given), {"metric": args.metric}, lambda _: "")
    except InputError as error:
        return [Offer(own.keywords, outcome, command) for own in getattr(error, "offers", ())]
    return [Offer({}, outcome, command)]


def _check_selection(scores: Scores, args: Args, metric: Any, way: Any) -> None:
    """Offer the ways to handle missing scores, and both directions if the metric's is unknown."""
    dataset = args.dataset if args.dataset in scores.datasets else None
    selection = select(scores, metric, dataset=dataset, higher_is_better=way)
    if flags.MISSING in flags.COMMANDS[args.command].flags and len(selection.metric_of) > 1:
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
