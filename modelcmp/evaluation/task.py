"""Whether a target is classes or a quantity, which its values alone cannot tell."""

from collections.abc import Sequence

import numpy as np

from modelcmp.evaluation.candidates import Candidate
from modelcmp.evaluation.dataset import Dataset
from modelcmp.evaluation.fitting import fitted_clone
from modelcmp.metrics.target import is_fractional, is_numeric
from modelcmp.scores.record import FitKey

# Up to this many whole numbers are taken for classes without asking the models.
_FEW_VALUES = 10
_TRIAL_ROWS = 500


def is_regression(models: Sequence[Candidate], data: Dataset) -> bool:
    """The models say what the task is. If none does, the target and their predictions tell."""
    tasks, y = {model.task for model in models}, data.rows.y
    if tasks & {"regressor", "classifier"}:
        return "regressor" in tasks
    if is_fractional(y):
        return True
    if not is_numeric(y) or len(np.unique(y)) <= _FEW_VALUES:
        return False
    return any(_predicts_new_values(model, data) for model in models)


def _predicts_new_values(model: Candidate, data: Dataset) -> bool:
    """A classifier only ever predicts a label. One trial fit on some rows shows if this does."""
    if hasattr(model.estimator, "predict_proba"):
        return False
    rows = np.random.RandomState(0).permutation(len(data.rows))[:_TRIAL_ROWS]
    test, train = map(np.sort, np.split(rows, [len(rows) // 5]))
    try:
        fitted, _ = fitted_clone(data, model, train, 0, FitKey(data.name, model.name, 0, 0))
        predicted = np.asarray(fitted.predict(data.features(model, test, train)))
    except Exception:  # the real fits will say what is wrong, and where
        return False
    new = np.setdiff1d(predicted, data.rows.y[train]) if is_numeric(predicted) else np.array([])
    # A single whole number, such as −1, may be a classifier's way to abstain.
    return len(new) > 1 or is_fractional(new)
