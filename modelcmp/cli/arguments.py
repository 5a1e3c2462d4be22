"""A flag, and the keywords that the flags on a command line stand for."""

import argparse
from collections.abc import Iterable, Mapping
from typing import Any

from modelcmp.errors import InputError

Args = argparse.Namespace


class Flag:
    """The arguments of argparse's `add_argument`. Its destination is the library's keyword."""

    def __init__(self, names: str, metavar: str | None, help: str, **settings: Any) -> None:
        self.names = names.split()
        self.keyword: str = settings.get("dest", self.names[0].lstrip("-").replace("-", "_"))
        self.settings = {"metavar": metavar, "help": help, **settings}

    def words(self, value: Any) -> list[str]:
        """What to type to give the keyword this value; nothing if this flag cannot."""
        name = self.names[0]
        if "const" in self.settings:
            return [name] if value is self.settings["const"] else []
        if self.settings.get("action") is argparse.BooleanOptionalAction:
            return [name if value else f"--no-{name[2:]}"]
        if isinstance(value, bool):
            return []
        if isinstance(value, Mapping):
            value = [f"{key}={each}" for key in value for each in _each(value[key]) or [""]]
        values = list(map(str, _each(value)))
        if not name.startswith("-"):
            return values
        if len(values) == 1 and values[0].startswith("-"):
            return [f"{name}={values[0]}"]
        return [name, *values]


def _each(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [] if value is None else [value]


def switch(name: str, help: str, const: bool = True, **settings: Any) -> Flag:
    return Flag(name, None, help, action="store_const", const=const, **settings)


def toggle(name: str, help: str) -> Flag:
    """A flag with a --no- form."""
    return Flag(name, None, help, action=argparse.BooleanOptionalAction)


def choice(name: str, choices: Iterable[str], help: str) -> Flag:
    return Flag(name, None, help, choices=choices)


def several(name: str, metavar: str, help: str, action: Any = "extend") -> Flag:
    return Flag(name, metavar, help, nargs="+", action=action)


class Pairs(argparse.Action):
    """Collects NAME=VALUE entries as a list of values for each name."""

    def __call__(self, parser: Any, args: Any, entries: Any, flag: str | None = None) -> None:
        pairs = getattr(args, self.dest) or {}
        for entry in entries:
            name, equals, value = entry.partition("=")
            if not equals:
                parser.error(f"{flag} takes {self.metavar}; got {entry!r}")
            pairs.setdefault(name, []).extend([value] if value else [])
        setattr(args, self.dest, pairs)


def numbers_by_name(keyword: str, entries: list[str]) -> dict[str, float]:
    """The entries of a flag that takes NAME=NUMBER. A bare number has the name ""."""
    parts = [entry.rpartition("=") for entry in entries]
    try:
        numbers = {name: float(number) for name, _, number in parts}
    except ValueError:
        numbers = {}
    if len(numbers) < len(entries):
        raise InputError(
            f"`{keyword}=` takes one number, or NAME=NUMBER once for each name; got {entries}. "
            "Files go before it."
        )
    return numbers


def keywords(args: Args, *flags: Flag | str) -> dict[str, Any]:
    """The keywords of those flags that were given. The others keep the library's defaults."""
    names = (flag if isinstance(flag, str) else flag.keyword for flag in flags)
    return {name: value for name in names if (value := getattr(args, name)) is not None}


def refuse_flags(args: Args, flags: Iterable[Flag | str], reason: str) -> None:
    """A flag that would have no effect is an error, so that nobody believes that it had one."""
    for keyword, value in keywords(args, *flags).items():
        given = value if isinstance(value, bool) else ""
        raise InputError(f"`{keyword}={given}` does not apply {reason}. Leave it out.")
