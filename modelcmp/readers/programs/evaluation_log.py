"""What the log of one model on one task holds, whichever program wrote it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class LoggedSample:
    """One try at one item.

    Attributes:
        scores: By metric; None where the value is no score of this item alone.
        question: What was asked, or a digest of it, by which to check the pairing.
        fields: What the dataset says about the item.
    """

    item: str
    scores: Mapping[str, float | None]
    question: str
    fields: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class EvaluationLog:
    """A log.

    Attributes:
        is_named: Whether the caller named the model, which makes all its runs one model's.
        run: Tells it from other logs of the same model and task.
        directions: By metric, whether higher is better, where the log tells.
        reported: By metric, the score that the program itself gave.
    """

    source: str
    program: str
    model: str
    task: str
    run: str
    samples: Sequence[LoggedSample]
    directions: Mapping[str, bool | None] = field(default_factory=dict)
    reported: Mapping[str, Any] = field(default_factory=dict)
    is_named: bool = False
    cautions: tuple[str, ...] = ()
