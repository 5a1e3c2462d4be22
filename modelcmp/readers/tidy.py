"""What the readers are told, and what they return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from modelcmp.design import Design

KEY_COLUMNS = ["dataset", "model", "repeat", "fold", "metric"]
SOLE_DATASET = "data"
UNNAMED_METRIC = "score"


@dataclass(frozen=True)
class Options:
    """What the caller says about a table: the keywords of `read_scores`."""

    columns: Mapping[str, Any] | None = None
    higher_is_better: bool | Mapping[str, bool] | None = None
    design: Any = None
    rows: str | None = None
    drop: str | Sequence[str] | None = None
    # What to call the model, if the table holds the metrics of only one.
    lone_model: str | None = None


@dataclass(frozen=True)
class Tidy:
    """A row per score, with the `KEY_COLUMNS` and `value`, and what else the table told."""

    frame: pd.DataFrame
    design: Design
    # By metric, the default first. None where nothing tells.
    directions: Mapping[str, bool | None]
    notes: tuple[str, ...]
