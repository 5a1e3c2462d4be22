"""What models are compared on: scores over splits, one test set, or many datasets."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import pandas as pd

from modelcmp.design import Design
from modelcmp.errors import InputError
from modelcmp.stats.ties import Floats


class Profile(NamedTuple):
    """Each model's single scores with their weights, and what they are scores of."""

    scores: Mapping[str, tuple[Floats, Floats]]
    metric: str
    higher_is_better: bool
    units: str


class Data(ABC):
    """Some models' results on the same data, ready for a test."""

    # The name of what is compared, and the resampling as it turned out.
    metric: str
    design: Design
    # Empty if the data span several.
    dataset: str
    # The model, if any, whose score is fixed by the metric's definition.
    baseline: str | None = None

    @property
    @abstractmethod
    def means(self) -> Mapping[str, float]:
        """Each model's score, in the order of the models."""

    @property
    @abstractmethod
    def setting(self) -> str:
        """The word by which a test declares that it fits these data."""

    @property
    def models(self) -> list[str]:
        return list(self.means)

    @property
    def datasets(self) -> list[str]:
        """Those that it spans, if it spans several."""
        return []

    @property
    def description(self) -> str:
        """The data and the design, as a verdict states them."""
        return str(self.design)

    @property
    def subject(self) -> str:
        """The data, as the error about an unsuitable test names them."""
        return str(self.design)

    @property
    def scope(self) -> str:
        """A limit on what the verdict is about that must stand in its first line, if any."""
        return ""

    def other_forms(self) -> Iterator["Data"]:
        """The same results as other tests take them, such as all splits' rows as one test set."""
        yield from ()

    @property
    def lacks(self) -> str:
        """What is missing for further tests to fit, if anything."""
        return ""

    @property
    def bounds(self) -> tuple[float, float]:
        """The range of the metric."""
        return -math.inf, math.inf

    @property
    def deviations(self) -> pd.Series | None:
        """Each model's standard deviation, where its score is a mean of several."""
        return None

    def profile(self, higher_is_better: bool) -> Profile:
        """The single scores. `higher_is_better` is the direction of their summary."""
        raise InputError("A profile needs a score for each of several splits, datasets or items.")

    def cautions(self) -> Iterable[str]:
        """What makes any test on these data unreliable."""
        return ()

    def notes(self) -> Iterable[str]:
        """What a result on these data does and does not cover."""
        return ()
