"""What is known about the rows of a dataset, apart from their features."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Rows:
    """Each row's target, with its group and weight if any, and whether rows are in time order."""

    y: "NDArray[Any]"
    groups: "NDArray[Any] | None" = None
    weights: "NDArray[Any] | None" = None
    ordered: bool = False

    def __len__(self) -> int:
        return len(self.y)

    @property
    def y_with_weight(self) -> "NDArray[Any]":
        """The targets that count: a row of weight 0 is as good as absent."""
        return self.y if self.weights is None else self.y[self.weights > 0]

    def take(self, positions: "NDArray[Any]") -> "Rows":
        """A copy of the rows at these positions."""
        return replace(
            self,
            y=self.y[positions],
            groups=None if self.groups is None else self.groups[positions],
            weights=None if self.weights is None else self.weights[positions],
        )
