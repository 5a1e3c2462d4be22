"""Matches the columns of a model's output to the classes or labels that they are named after."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import pandas as pd

from modelcmp.errors import InputError
from modelcmp.metrics.target import Target
from modelcmp.wording import listed


def column_order(model: str, names: Sequence[Any], wanted: Sequence[Any]) -> list[int] | None:
    """The position of each wanted column among `names`; None if the names do not tell."""
    if not len(names) == len(wanted) == len(set(wanted)):
        return None
    if set(names) == set(wanted):
        return [names.index(label) for label in wanted]
    for stems, texts in product(_stems([*map(str, names)]), _spellings(wanted)):
        if set(stems) != set(texts):
            continue
        # As text, "10" sorts before "2", so counting up may or may not be naming the classes.
        if stems != texts and stems == [*map(str, range(len(stems)))]:
            raise InputError(
                f"The columns of model {model!r} ({listed(names, 3)}) could be positions or could "
                f"name the classes, whose order is {listed(map(repr, wanted), 4)}. Name them "
                "exactly as the classes, or pass .to_numpy() if they are in that order."
            )
        return [stems.index(text) for text in texts]
    return None


def check_lone_column(model: str, given: Any, target: Target) -> None:
    """Refuse scores that are named after one of two classes, and would be read as the other's."""
    names = list(given.columns) if isinstance(given, pd.DataFrame) else [getattr(given, "name", 0)]
    other = target.labels[1 - target.scored]
    # pandas numbers unnamed columns, and a table of predictions names them after the models.
    if names == [other] and isinstance(other, str) and other != model:
        raise InputError(
            f"Model {model!r} has one column, named after class {other!r}, but a single column is "
            f"read as that of class {target.labels[-target.scored]!r}. Pass `pos_label={other!r}`, "
            "or give both columns."
        )


def _stems(names: list[str]) -> Iterator[list[str]]:
    """The names less any start and end that they share, such as the "p_" of "p_cat"."""
    cuts = range(min(map(len, names), default=0))
    lefts = [cut for cut in cuts if len({name[:cut] for name in names}) == 1]
    rights = [cut for cut in cuts if len({name[len(name) - cut :] for name in names}) == 1]
    for left, right in product(lefts, rights):
        yield [name[left : len(name) - right] for name in names]


def _spellings(labels: Sequence[Any]) -> Iterator[list[str]]:
    yield [*map(str, labels)]
    if all(isinstance(label, float | bool) for label in labels):
        yield [f"{label:g}" for label in labels]
