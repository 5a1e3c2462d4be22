"""The commands that analyse scores. Without a file of them, two first fit models."""

from tempfile import TemporaryDirectory
from typing import Any

import modelcmp
from modelcmp.cli import flags
from modelcmp.cli.arguments import Args, Flag, keywords, refuse_flags
from modelcmp.cli.output import check_output_flags, finish, verdict_keywords
from modelcmp.cli.reading import read_results
from modelcmp.errors import InputError


def compare(args: Args) -> str:
    def analyse(scores: Any, args: Args) -> Any:
        options = keywords(args, "metric", "dataset") | verdict_keywords(args)
        return modelcmp.compare_scores(scores, **options)

    check_output_flags(args)
    if args.scores is None:
        from modelcmp.cli.fitting import fit_and_compare

        refuse_flags(args, [*flags.RESULTS, "dataset"], "without `scores=`")
        return fit_and_compare(args)
    if args.data is not None:
        raise InputError("Give either DATA, to fit models on, or `scores=`, but not both.")
    refuse_flags(args, [*flags.FITTING, *flags.DATA, "sequential"], "to `scores=`")
    return finish(analyse(read_results(args, analyse), args), args)


def rank(args: Args) -> str:
    def analyse(scores: Any, args: Args) -> Any:
        return modelcmp.rank(scores, **keywords(args, *flags.RANKING))

    check_output_flags(args)
    if not args.scores:
        from modelcmp.cli.fitting import DEMO_NOTE, fit_demo

        refuse_flags(args, [*flags.RESULTS, *flags.FILES], "without a FILE")
        return finish(analyse(fit_demo(args), args), args, [DEMO_NOTE])
    refuse_flags(args, [*flags.FITTING, flags.SEED], "to a FILE of results")
    return finish(analyse(read_results(args, analyse), args), args)


def leaderboard(args: Args) -> str:
    def analyse(scores: Any, args: Args) -> Any:
        options = keywords(args, *flags.LEADERBOARD) | verdict_keywords(args)
        return modelcmp.aggregate(scores, **options)

    check_output_flags(args)
    result = analyse(read_results(args, analyse), args)
    args.kind = args.kind or "leaderboard"
    return finish(result, args)


def table(args: Args) -> str:
    def analyse(scores: Any, args: Args) -> Any:
        return modelcmp.significance_table(scores, **_with_direction(args, flags.TABLE))

    check_output_flags(args)
    return finish(analyse(read_results(args, analyse), args), args)


def report(args: Args) -> str:
    from modelcmp.analysis.report import check_report_path

    def try_out(scores: Any, args: Args) -> None:
        with TemporaryDirectory() as folder:
            modelcmp.report(scores, f"{folder}/trial.html", **_with_direction(args, flags.REPORT))

    check_report_path(args.output)
    modelcmp.report(read_results(args, try_out), args.output, **_with_direction(args, flags.REPORT))
    return f"Wrote {args.output}."


def _with_direction(args: Args, own: list[Flag]) -> dict[str, Any]:
    """Of several metrics, the analysis decides which a direction is for; the reader cannot."""
    return keywords(args, *own, *(flags.DIRECTION if len(args.metric or ()) > 1 else ()))
