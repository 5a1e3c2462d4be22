"""The forms in which methods are declared."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from modelcmp.analysis.methods.evidence import Evidence
    from modelcmp.analysis.methods.rules import Rules


@dataclass(frozen=True, kw_only=True)
class Method:
    """A test or a correction: its name as a keyword's value, its title, and its sources."""

    name: str
    title: str
    # Keys of `references.SOURCES`.
    references: tuple[str, ...] = ()
    # What every use of it must say.
    note: str = ""

    def __repr__(self) -> str:
        return self.title


def _no_obstacle(sample: Any) -> str | None:
    return None


def _no_cautions(sample: Any) -> Iterable[str]:
    return ()


@dataclass(frozen=True, kw_only=True, repr=False)
class PairTest(Method):
    """A test of pairs of models. Its functions take a sample in one of its settings."""

    run: "Callable[[Any, Rules], Evidence]"
    # In a setting, the default is the first test that claims it and meets no obstacle.
    default_for: tuple[str, ...] = ()
    also_for: tuple[str, ...] = ()
    # Why the test cannot be run on this sample, if it cannot.
    obstacle: Callable[[Any], str | None] = _no_obstacle
    cautions: Callable[[Any], Iterable[str]] = _no_cautions
    # What its interval is for, if not the difference of the means.
    centre: str = ""
    # What gives one model's interval, if not the test itself.
    alone: str = ""
    two_sided_only: bool = False
    takes_horizon: bool = False
    # If it is named and meets an obstacle, whether the setting's default takes its place.
    gives_way: bool = False
    # What it takes besides the scores.
    needs_predictions: bool = False
    needs_halves: bool = False
    needs_order: bool = False

    def fits(self, setting: str) -> bool:
        return setting in self.default_for or setting in self.also_for
