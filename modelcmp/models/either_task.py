"""One model for a benchmark that holds both classification and regression."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone


class EitherTask(BaseEstimator):
    """Fits the regressor to a target of floats, and the classifier to any other."""

    def __init__(self, classifier: Any, regressor: Any) -> None:
        self.classifier = classifier
        self.regressor = regressor

    def fit(self, X: Any, y: Any) -> Self:
        chosen = self.regressor if np.asarray(y).dtype.kind == "f" else self.classifier
        self.estimator_ = clone(chosen).fit(X, y)
        return self

    def __getattr__(self, name: str) -> Any:
        if name in ("predict", "predict_proba", "decision_function", "classes_"):
            return getattr(self.estimator_, name)
        raise AttributeError(name)
