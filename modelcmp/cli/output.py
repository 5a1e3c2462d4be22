"""What a command prints and saves, and the checks of the flags that ask for it."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import Any

from modelcmp.cli import flags
from modelcmp.cli.arguments import Args, keywords, numbers_by_name, refuse_flags
from modelcmp.cli.messages import complain, with_flags
from modelcmp.errors import InputError, check_width
from modelcmp.files import expanded
from modelcmp.scores.storage import WouldLoseFitsError, check_writable

_GATE_STATUS = {"pass": 0, "fail": 1, "inconclusive": 3}


def check_output_flags(args: Args) -> None:
    """Refuse flags that have no effect, and files that cannot be written, before any work."""
    if args.json:
        refuse_flags(args, ["format"], "with `json=True`")
    if args.width is not None:
        check_width(args.width)
    if args.format != "latex":
        refuse_flags(args, flags.LATEX, 'without `format="latex"`')
        if args.plot is None:
            refuse_flags(args, ["width"], 'without `format="latex"` or `plot=`')
    for path in keywords(args, "save", "checkpoint").values():
        check_writable(path)
    if args.plot is None:
        refuse_flags(args, ["kind", "no_caption", "pair", "rope"], "without `plot=`")
    else:
        _check_figure_flags(args)


def _check_figure_flags(args: Args) -> None:
    from modelcmp.plots.canvas import check_figure_path

    check_figure_path(args.plot)
    for keyword, path in keywords(args, "save", "checkpoint", "reuse").items():
        if expanded(path).resolve() == expanded(args.plot).resolve():
            raise InputError(f"`plot=` would overwrite the file of `{keyword}=`. Name another.")
    if args.kind not in ("scatter", "simplex"):
        refuse_flags(args, ["pair"], 'without `kind="scatter"` or `kind="simplex"`')
    if args.kind != "simplex":
        refuse_flags(args, ["rope"], 'without `kind="simplex"`')


def verdict_keywords(args: Args) -> dict[str, Any]:
    """The keywords of a comparison's test. With --gate, the margins are for the gate instead."""
    options = keywords(args, *flags.VERDICT, flags.SEED)
    margins = numbers_by_name("margin", options.pop("margin", []))
    if not all(0 < margin < math.inf for margin in margins.values()):
        raise InputError(f"`margin=` takes a number above 0; got {args.margin}.")
    if args.gate is not None:
        refuse_flags(args, ["margin_test", "alternative", "correction", "kind"], "to `gate=`")
        if args.format in ("latex", "html"):
            raise InputError(f"A gate has no {args.format} form. Use text, markdown or JSON.")
        if not margins:
            raise InputError("`gate=` needs a `margin=`: the loss that you could accept.")
    elif not margins:
        refuse_flags(args, ["margin_test"], "without `margin=`")
    elif margins.keys() != {""}:
        raise InputError("`margin=` takes one number. A margin for each metric is for `gate=`.")
    else:
        options["margin"] = margins[""]
    return options


def finish(result: Any, args: Args, notes: Sequence[str] = ()) -> str:
    """Save the files that were asked for, and give the text to print.

    With --gate, that is the gate's text, and its outcome becomes `args.exit_status`.
    """
    if args.save is not None:  # First, since the fits may have taken hours.
        with printed_on_failure(str(result)):
            save_scores(result.scores, args.save)
    if args.gate is not None:
        margins = numbers_by_name("margin", args.margin)
        if "" in margins:
            margins = dict.fromkeys(result.metrics, margins.pop("")) | margins
        result = result.gate(args.gate, margins)
        args.exit_status = _GATE_STATUS[result.status]
    text = shown(result, args, notes)
    if args.plot is not None:
        from modelcmp.plots.canvas import save_figure

        options = keywords(args, "kind", "width", "pair", "rope")
        with printed_on_failure(text):
            save_figure(result.plot(caption=not args.no_caption, **options), args.plot)
    return text


def shown(result: Any, args: Args, notes: Sequence[str] = ()) -> str:
    """A result in the format that was asked for, with the `notes` of the command itself."""
    is_table = hasattr(result, "grid")
    notes = [*(result.grid if is_table else result).notes, *notes]
    if args.format in ("latex", "methods", "bibtex"):
        for note in notes:  # These formats are for a paper, and leave advice out.
            complain("note", note)
        if args.format == "latex":
            return str(result.to_latex(**keywords(args, *flags.LATEX, "width")))
        return str(getattr(result, args.format)())
    is_text = args.format in (None, "text")
    worded = tuple(with_flags(note, quote="" if is_text else "`") for note in notes)
    if is_table:
        result = replace(result, grid=replace(result.grid, notes=worded))
    else:
        result = replace(result, notes=worded)
    if args.json:
        return as_json(result.to_dict())
    return str(result if is_text else getattr(result, f"to_{args.format}")())


def as_json(data: dict[str, Any]) -> str:
    return json.dumps(data, indent=2, allow_nan=False, ensure_ascii=False)


def save_scores(scores: Any, path: str) -> None:
    """Save the scores; under a new name, if the file has fits that they lack."""
    try:
        scores.save(path)
    except WouldLoseFitsError as error:
        file = expanded(path)
        names = (file.with_stem(f"{file.stem}-{number}") for number in count(2))
        scores.save(spare := next(name for name in names if not name.exists()))
        raise InputError(f"{error} These scores were saved as {spare} instead.") from error


@contextmanager
def printed_on_failure(text: str) -> Iterator[None]:
    """Print a result that may have taken hours, if writing its files fails."""
    try:
        yield
    except (InputError, OSError):
        print(text.rstrip("\n"), flush=True)
        raise
