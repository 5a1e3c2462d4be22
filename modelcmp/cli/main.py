"""The entry point: builds the parser, runs a command, and turns bad input into one line."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NoReturn

from modelcmp.choices import ChoiceError, Offer
from modelcmp.cli.arguments import Args
from modelcmp.cli.flags import ALL_FLAGS, COMMANDS
from modelcmp.cli.messages import complain, offered_command
from modelcmp.errors import InputError, ModelcmpWarning
from modelcmp.models.own import own_code


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


class _PrintVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version  # slow to import

        print(f"modelcmp {version('modelcmp')}")
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="modelcmp", description="Is one model really better than another?")
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="show the version")
    # A keyword is None unless it is given, also in a command that has no flag for it.
    parser.set_defaults(**{flag.keyword: None for flag in ALL_FLAGS})
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        subparser = subparsers.add_parser(
            name,
            usage=f"%(prog)s {command.flags[0].settings['metavar']} [options]",
            help=command.summary,
            description=command.summary,
            allow_abbrev=False,  # An abbreviation would break whenever a flag is added.
        )
        for title, flags in command.sections.items():
            section = subparser.add_argument_group(title)
            for _, grouped in groupby(flags, lambda flag: flag.keyword):
                rivals = list(grouped)
                place = section.add_mutually_exclusive_group() if len(rivals) > 1 else section
                for flag in rivals:
                    place.add_argument(*flag.names, **flag.settings)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status: 2 for bad input; 1 or 3 from a gate."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    args = Args(command=None, checkpoint=None)
    try:
        _parse(sys.argv[1:] if argv is None else argv, args)
        return _run(args)
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return int(getattr(args, "exit_status", 0))
    except ChoiceError as error:
        commands = [(offered_command(offer, args), offer.outcome) for offer in error.offers]
        complain("error", error.question, commands)
    except (InputError, OSError) as error:
        complain("error", str(error))
    except MemoryError:
        remedy = "fewer workers with `n_jobs=`" if _fits(args) else "a machine with more"
        complain("error", f"Out of memory. Use fewer rows or columns, or {remedy}.")
    except KeyboardInterrupt:
        complain("interrupted", _what_was_kept(args))
        return 130
    return 2


def _parse(argv: Sequence[str], args: Args) -> None:
    """Fill in `args`. A flag with several values swallows files, so offer to move those."""
    parser = build_parser()
    try:
        parser.parse_args(argv, args)
    except InputError as error:
        files = [
            word
            for before, word in pairwise(argv[1:])
            if not before.startswith("-") and Path(word).is_file()
        ]
        if not files:
            raise
        parser.parse_args([argv[0], *files, *(w for w in argv[1:] if w not in files)], args)
        raise ChoiceError(
            "Files go before any flag that takes several values.",
            [Offer({}, "the same, with the files first")],
        ) from error


def _run(args: Args) -> int:
    from modelcmp.cli.output import check_output_flags  # slow to import, and --help does without

    check_output_flags(args)
    with warnings.catch_warnings(record=True) as caught, own_code():
        warnings.simplefilter("always", ModelcmpWarning)
        module = import_module(f"modelcmp.cli.{COMMANDS[args.command].module}")
        text = getattr(module, args.command)(args)
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        complain("warning", message)
    print(text.rstrip("\n"), flush=True)
    return int(getattr(args, "exit_status", 0))


def _fits(args: Args) -> bool:
    return args.command in ("compare", "benchmark", "rank") and not args.scores


def _what_was_kept(args: Args) -> str:
    if args.checkpoint:
        return f"the finished fits are in {args.checkpoint}; the same command resumes from them."
    if _fits(args):
        return "no fit was kept; `checkpoint=` keeps them as they finish."
    return "no result."
