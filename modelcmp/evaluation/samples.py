"""A few numbers that stand for a fit's outputs, to tell later whether it would give the same."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modelcmp.metrics.target import Target

# The last bits of a number change with the number of threads.
TOLERANCE = 1e-6
_BLOCKS = 12
# The name of an output that only the sample has.
EXTRA = "extra"


def sample_of(outputs: Mapping[str, NDArray[Any]], target: Target) -> dict[str, Any]:
    """For labels a digest, and for numbers the sums of a few blocks, so that every row counts."""
    return {
        name: _block_sums(output) if _is_numbers(name, output, target) else _digest(output)
        for name, output in outputs.items()
    }


def same_sample(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """Whether the second has all that the first has."""
    return all(name in second and _same(part, second[name]) for name, part in first.items())


def _is_numbers(name: str, output: NDArray[Any], target: Target) -> bool:
    is_predicted_label = name == "predict" and target.kind != "regression"
    return output.dtype.kind == "f" if is_predicted_label else output.dtype.kind in "biuf"


def _digest(labels: NDArray[Any]) -> str:
    return hashlib.sha256(ascii(labels.tolist()).encode()).hexdigest()[:16]


def _block_sums(output: NDArray[Any]) -> list[float]:
    values = np.nan_to_num(output.astype(float).ravel()).clip(-1e300, 1e300)
    # Unequal weights, since a row's probabilities always have the same plain sum.
    weighted = values * (1 + np.arange(len(values)) * 0.6180339887 % 1)
    starts = np.arange(0, len(values), len(values) // _BLOCKS + 1)
    return [float(f"{total:.9g}") for total in np.add.reduceat(weighted, starts)]


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, str) or isinstance(second, str) or len(first) != len(second):
        return bool(first == second)
    # A value near zero is no more exact than the larger ones that it was computed along with.
    return np.allclose(first, second, rtol=TOLERANCE, atol=TOLERANCE * np.abs(first).mean())
