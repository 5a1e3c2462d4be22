"""The library's keywords as flags: in messages, and in the commands that an error offers."""

import ast
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from modelcmp.choices import Offer, with_lines
from modelcmp.cli import flags
from modelcmp.cli.arguments import Args, Flag, keywords

# Messages put users' names in quotes, so quoted text is matched first, and then left alone.
_QUOTED_OR_KEYWORD = re.compile(r"""(?<!\w)(['"]).*?\1(?!\w)|`(?P<keyword>\w+)=(?P<value>[^`]*)`""")
# What the library sets through a splitter or a method, and the command line in other words.
_RENAMED = {"candidate": "gate", "m": "repeats", "n_repeats": "repeats", "n_splits": "folds"}
_REWORDED = {
    "`keep_predictions=True`": "--save",
    "`stratify=True`": "--stratify yes",
    "`stratify=False`": "--stratify no",
    "`cv=LeaveOneOut()`": "--cv loo",
}


def with_flags(message: str, quote: str = "") -> str:
    """The message with each keyword in backticks as its flag, if it has one.

    >>> with_flags('Model alpha=1 failed. Pass `n_jobs=1` or `missing="keep"`.')
    'Model alpha=1 failed. Pass --jobs 1 or --missing keep.'
    """

    def reworded(match: re.Match[str]) -> str:
        flag = _REWORDED.get(match[0]) or _as_flag(match["keyword"], match["value"])
        return f"{quote}{flag}{quote}" if flag else match[0]

    return _QUOTED_OR_KEYWORD.sub(reworded, message)


def _as_flag(keyword: str | None, value: Any) -> str:
    keyword = _RENAMED.get(keyword or "", keyword)
    options = [f for f in flags.ALL_FLAGS if f.keyword == keyword and f.names[0].startswith("-")]
    if not value:
        options = [flag for flag in options if "const" not in flag.settings] or options
        return " or ".join(dict.fromkeys(flag.names[0] for flag in options))
    with suppress(ValueError, SyntaxError):  # as for nan
        value = ast.literal_eval(value)
    if keyword == "higher_is_better" and isinstance(value, dict):
        ((metric, way),) = value.items()
        return shlex.join(["--metric", metric, *_words(options, way)])
    return shlex.join(_words(options, value))


def _words(options: Iterable[Flag], value: Any) -> list[str]:
    return next(filter(None, (flag.words(value) for flag in options)), [])


def offered_command(offer: Offer, args: Args) -> str:
    """The command that was given, with the offer's keywords. Another takes only how to read."""
    name = offer.command or args.command
    own = flags.COMMANDS[name].flags
    reading = ("scores", "metric", flags.MODELS, *flags.FILES, *flags.RESULTS, *flags.SHAPE)
    given = keywords(args, *(reading if offer.command else own))
    kept = {keyword: value for keyword, value in given.items() if keyword not in offer.keywords}
    words = ["modelcmp", name]
    for keyword, value in (*kept.items(), *offer.keywords.items()):
        words += _words((flag for flag in own if flag.keyword == keyword), value)
    return shlex.join(words)


def complain(kind: str, message: str, commands: Sequence[tuple[str, str]] = ()) -> None:
    line = f"modelcmp: {kind}: {with_flags(' '.join(message.split()))}"
    print(with_lines(line, commands), file=sys.stderr)
