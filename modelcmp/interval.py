"""The two ends of an interval."""

from typing import NamedTuple


class Interval(NamedTuple):
    """A confidence interval. A one-sided one is open to the end of the quantity's range.

    Attributes
    ----------
    low, high : float
        Its ends.

    Examples
    --------
    >>> low, high = Interval(0.01, 0.04)
    >>> low > 0
    True
    """

    low: float
    high: float
