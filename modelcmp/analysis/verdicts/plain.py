"""Results as plain Python values that strict JSON can hold."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd


def plain(value: Any) -> Any:
    """NaN and infinity become None, a Series a dict by name, and a DataFrame a list of rows."""
    if value is pd.NA:
        return None
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if isinstance(value, Mapping | pd.Series):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return plain(vars(value)) if dataclasses.is_dataclass(value) else value


def attributes(result: object, *names: str) -> dict[str, Any]:
    return {name: plain(getattr(result, name)) for name in names}
