"""Where a table keeps its scores and their keys."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from modelcmp.readers.files.cells import Cells
from modelcmp.readers.layouts.roles import Roles


@dataclass(frozen=True)
class Layout:
    """Each key of a score comes from its row, from its column's name, or from nowhere.

    Attributes:
        table: The cells, without the rows that hold no scores.
        roles: The columns of the keys and sizes that each row gives.
        scores: The columns of scores, in order, each with the keys that its name gives.
        notes: Sentences on what was assumed.
        has_folds: Whether the source of the `fold` key is evidence of k-fold cross-validation.
        directions: By metric, where the table tells more than the metric's name.
        negated: The metrics that the table holds with a minus sign.
    """

    table: Cells
    roles: Roles
    scores: Mapping[int, Mapping[str, str]]
    notes: tuple[str, ...] = ()
    has_folds: bool = False
    directions: Mapping[str, bool | None] = field(default_factory=dict)
    negated: tuple[str, ...] = ()

    def across(self) -> list[str]:
        """The keys that the columns' names give."""
        return list(next(iter(self.scores.values())))
