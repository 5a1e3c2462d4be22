"""What the readers of items are asked for, and what they find."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.errors import check_choice
from modelcmp.readers.layouts.spellings import as_spelled
from modelcmp.readers.tidy import UNNAMED_METRIC


@dataclass(frozen=True, kw_only=True)
class Request:
    """The keywords of `compare_items` that bear on reading.

    Attributes:
        about: For "groups", "by" and "sample_weight", a column's name or the values.
        wants_counts: Whether every column of numbers is wanted, for a corpus metric.
        is_series: Whether the items are said to be in time order.
    """

    item: Sequence[str] = ()
    metric: str | None = None
    models: Sequence[str] = ()
    about: Mapping[str, Any] = field(default_factory=dict)
    wants_counts: bool = False
    is_series: bool = False
    drop: Any = None
    sheet: str | int | None = None
    encoding: str = "utf-8"

    @property
    def named_columns(self) -> dict[str, str]:
        return {key: name for key, name in self.about.items() if isinstance(name, str)}


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelItems:
    """One model's rows, in which an item may recur.

    Attributes:
        ids: Each row's item; None if only its position tells.
        values: A column for each sample, or for each of `counts`. NaN where there is none.
        about: By keyword, such as "groups", a value for each row.
    """

    name: str
    ids: pd.Index | None
    values: np.ndarray
    metric: str = UNNAMED_METRIC
    counts: tuple[str, ...] = ()
    about: Mapping[str, np.ndarray] = field(default_factory=dict)
    # As the source states it.
    higher_is_better: bool | None = None


@dataclass(frozen=True)
class Found:
    """Some models, with sentences on how they were read and on what may make that wrong."""

    models: Sequence[ModelItems]
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()


def spelled_choice(keyword: str, name: str, choices: Collection[str]) -> str:
    """The choice that a keyword names, whatever its case."""
    name = as_spelled(name, choices)
    check_choice(keyword, name, choices)
    return name
