"""The commands that analyse scores. Without a file of them, two first fit models."""

from tempfile import TemporaryDirectory
from typing import Any

import modelcmp
from modelcmp.cli import flags
from modelcmp.cli.arguments import Args, Flag, keywords, refuse_flags
from modelcmp.cli.output import finish, verdict_keywords
from modelcmp.cli.reading import analyse_files
from modelcmp.errors import InputError


def compare(args: Args) -> str:
    def analyse(scores: Any, args: Args) -> Any:
        options = keywords(args, "metric", "dataset") | verdict_keywords(args)
        return modelcmp.compare_scores(scores, **options)

    if args.scores is None:
        from modelcmp.cli.fitting import fit_and_compare

        refuse_flags(args, [*flags.RESULTS, "dataset"], "without `scores=`")
        return fit_and_compare(args)
    if args.data is not None:
        raise InputError("Give either DATA, to fit models on, or `scores=`, but not both.")
    refuse_flags(args, [*flags.FITTING, *flags.DATA, "sequential"], "to `scores=`")
    return finish(analyse_files(args, analyse), args)


def rank(args: Args) -> str:
    def analyse(scores: Any, args: Args) -> Any:
        return modelcmp.rank(scores, **keywords(args, *flags.RANKING))

    if not args.scores:
        from modelcmp.cli.fitting import DEMO_NOTE, fit_demo

        refuse_flags(args, [*flags.RESULTS, *flags.FILES], "without a FILE")
        return finish(analyse(fit_demo(args), args), args, [DEMO_NOTE])
    refuse_flags(args, [*flags.FITTING, flags.SEED], "to a FILE of results")
    return finish(analyse_files(args, analyse), args)


def leaderboard(args: Args) -> str:
    def analyse(scores: Any, args: Args) -> Any:
        options = keywords(args, *flags.LEADERBOARD) | verdict_keywords(args)
        return modelcmp.aggregate(scores, **options)

    result = analyse_files(args, analyse)
    args.kind = args.kind or "leaderboard"
    return finish(result, args)


def table(args: Args) -> str:
    def analyse(scores: Any, args: Args) -> Any:
        return modelcmp.significance_table(scores, **_with_direction(args, flags.TABLE))

    return finish(analyse_files(args, analyse), args)


def report(args: Args) -> str:
    from modelcmp.analysis.report import check_report_path

    def write(scores: Any, own: Args) -> None:
        with TemporaryDirectory() as folder:
            # Trying out an offer must not write the user's file.
            path = args.output if own is args else f"{folder}/trial.html"
            modelcmp.report(scores, path, **_with_direction(own, flags.REPORT))

    check_report_path(args.output)
    analyse_files(args, write)
    return f"Wrote {args.output}."


def _with_direction(args: Args, own: list[Flag]) -> dict[str, Any]:
    """Of several metrics, the analysis decides which a direction is for; the reader cannot."""
    return keywords(args, *own, *(flags.DIRECTION if len(args.metric or ()) > 1 else ()))
