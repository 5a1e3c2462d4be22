"""Rows of text as a format gives them, and the choice among a file's several tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from modelcmp.errors import InputError
from modelcmp.wording import listed


@dataclass(frozen=True)
class Sheet:
    """A table before its header is known.

    Attributes:
        rows: Each row's number in the file, from 1, and its cells.
        separator: What stood between the cells of delimited text, whose rows must all be full.
        is_typeset: Whether a row with nothing but a label is a heading within the table.
        caption: The text that goes with the table.
        notes: Sentences on what may have been lost.
    """

    rows: Iterable[tuple[int, list[str]]]
    separator: str | None = None
    is_typeset: bool = False
    caption: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def choose_sheet(
    titles: Sequence[str], wanted: str | int | None, source: str, *, likely: Sequence[int] = ()
) -> int:
    """The position of the table that `sheet=` names, or of the only likely one."""
    if wanted is None:
        first, *others = likely or range(len(titles))
        if others:
            shown = listed((repr(titles[at]) for at in (first, *others)), most=20)
            raise InputError(f"{source} has several tables, {shown}; choose one with `sheet=`.")
        return first
    plain = [title.strip().casefold() for title in titles]
    if not isinstance(wanted, int) and str(wanted).strip().casefold() in plain:
        return plain.index(str(wanted).strip().casefold())
    if str(wanted).isdecimal() and int(wanted) < len(titles):
        return int(wanted)
    raise InputError(
        f"{source} has no sheet {wanted!r}; `sheet=` takes {listed(map(repr, titles), most=20)}."
    )
