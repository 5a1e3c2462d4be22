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

    def take(self, positions: "NDArray[Any]") -> "Rows":
        """A copy of the rows at these positions."""
        return replace(
            self,
            y=self.y[positions],
            groups=None if self.groups is None else self.groups[positions],
            weights=None if self.weights is None else self.weights[positions],
        )
