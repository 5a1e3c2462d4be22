"""The error that a classifier expects of itself on a batch."""

from typing import Any

import numpy as np

from modelcmp.errors import InputError
from modelcmp.metrics.responses import own_copy, predict_outputs
from modelcmp.metrics.target import Target


def expected_error(model: Any, X: Any, target: Target) -> float:
    """The mean of 1 − the top probability; with several labels, of min(p, 1 − p) over them all."""
    if target.kind == "regression" or not hasattr(model, "predict_proba"):
        raise InputError(
            'The feature "confidence" needs a classifier with predict_proba, which '
            f"{type(model).__name__} is not. Leave it out of `features=`, or wrap a classifier in "
            "CalibratedClassifierCV."
        )
    p = predict_outputs(model, own_copy(X), ["predict_proba"], target)["predict_proba"]
    top = p.max(axis=1) if target.kind == "multiclass" else np.maximum(p, 1 - p)
    return float(np.mean(1 - top, dtype=float))
