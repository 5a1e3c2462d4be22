"""Labels that may be one label spelled two ways."""

import unicodedata
from collections.abc import Iterable


def as_spelled(name: str, names: Iterable[str]) -> str:
    """The name as the file has it, if it fits just one of the names when case is ignored."""
    alike = [other for other in names if other.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else name


def spelling_notes(labels: Iterable[str], place: str) -> list[str]:
    """A sentence on the first two distinct labels that differ only in case, spacing or a period."""
    seen: dict[str, str] = {}
    for label in labels:
        plain = "".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
        if (first := seen.setdefault(plain, label)) != label and plain:
            return [
                f"{first!r} and {label!r} ({place}) were kept apart; "
                "spell them alike if they are the same."
            ]
    return []
