"""The command line and the tables that speed.py and scaling.py share."""

import argparse
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import TypeVar

Case = TypeVar("Case")


def chosen_cases(cases: Mapping[str, Case], doc: str) -> list[Case]:
    """The cases that the command line names, or all of them."""
    parser = argparse.ArgumentParser(description=doc.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="CASE", help=f"any of: {', '.join(cases)}")
    names = parser.parse_args().names or list(cases)
    if unknown := [name for name in names if name not in cases]:
        parser.error(f"there is no case {unknown[0]!r}; choose from {', '.join(cases)}")
    return [cases[name] for name in names]


def figure(value: float) -> str:
    """Two significant digits, which is as far as timings repeat."""
    return f"{float(f'{value:.2g}'):,g}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for cells in chain([header, ["---"] * len(header)], rows):
        print(f"| {' | '.join(cells)} |", flush=True)
