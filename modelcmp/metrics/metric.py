"""A metric: a function of truth and output, with its name and direction."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from modelcmp import direction
from modelcmp.errors import InputError, check_choice

RESPONSES = ("predict", "predict_proba", "decision_function", "estimator")


@dataclass(frozen=True, init=False)
class Metric:
    """A metric of your own, for `scoring=`.

    Parameters
    ----------
    name : str
        What results call it.
    function : callable
        `function(y_true, output)`, giving one number. It sees your own labels. On two classes,
        scores and probabilities are one column: that of `pos_label`, or else of the last class in
        sorted order. To be weighted, it needs a parameter named `sample_weight`.
    higher_is_better : bool, optional
        May be left out only if the name implies it, as "squared_error" does.
    response : str, default "predict"
        The output that the function needs: "predict", "predict_proba", or "decision_function" for
        any ranking score (probabilities, if a model has no other).

    Examples
    --------
    >>> worst = Metric("worst", lambda y, p: max(abs(a - b) for a, b in zip(y, p)),
    ...                higher_is_better=False)
    >>> worst([1, 2], [1, 5])
    3.0
    """

    name: str
    function: Callable[..., Any]
    higher_is_better: bool
    response: str

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        *,
        higher_is_better: bool | None = None,
        response: str = "predict",
    ) -> None:
        if not (isinstance(name, str) and name and callable(function)):
            raise InputError("A Metric takes a name, then a function of (y_true, output).")
        check_choice("response", response, RESPONSES)
        if higher_is_better is None:
            higher_is_better = direction.higher_is_better(name)
        if higher_is_better not in (True, False):
            raise InputError(
                f"It is not known whether higher or lower values of {name!r} are better. "
                "Pass `higher_is_better=True` or `higher_is_better=False`."
            )
        vars(self).update(
            name=name, function=function, higher_is_better=bool(higher_is_better), response=response
        )

    def __call__(self, y_true: Any, output: Any, sample_weight: Any = None) -> float:
        """Score one model's output.

        Parameters
        ----------
        y_true : array-like
            The truth.
        output : array-like
            What the model's `response` gave.
        sample_weight : array-like, optional
            A weight for each row.

        Returns
        -------
        float
        """
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        value = self.function(y_true, output, **weights)
        try:
            return float(value)
        except (TypeError, ValueError):
            raise InputError(
                f"The metric {self.name!r} must return one number, but returned a value of type "
                f"{type(value).__name__}. Average it, or make a Metric of each part."
            ) from None
