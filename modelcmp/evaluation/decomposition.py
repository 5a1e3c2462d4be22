"""A model's loss, decomposed into bias, variance and noise."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from modelcmp.errors import InputError, check_choice, check_count
from modelcmp.evaluation.candidates import prepare_candidates
from modelcmp.evaluation.dataset import load_dataset
from modelcmp.evaluation.evaluate import evaluate
from modelcmp.evaluation.work import is_regression
from modelcmp.metrics.target import as_target_array, is_numeric
from modelcmp.scores.record import SOLE_DATASET, pooled_outputs
from modelcmp.scores.scores import kept_fits, record_of
from modelcmp.splits.bootstrap import Bootstrap
from modelcmp.stats.columns import check_labels
from modelcmp.wording import Printable, one_line

if TYPE_CHECKING:
    from modelcmp.plots.style import Axes

_METRIC_OF_LOSS = {"squared": "mse", "0-1": "error"}
_PARTS = ("loss", "bias", "variance", "noise")
Parts = tuple[float, float, float | None]


@dataclass(frozen=True, repr=False, eq=False)
class BiasVariance(Printable):
    """`loss = bias + variance + noise`. For several models, each part is a Series by name.

    Attributes
    ----------
    kind : {"squared", "0-1"}
        The loss that was decomposed.
    loss : float or Series
        The expected loss on a new row.
    bias : float or Series
        The squared bias, or the share of rows whose most frequent prediction is wrong.
    variance : float or Series
        For 0-1 loss, the net variance: varying helps on a biased row, so it can be negative.
    noise : float, Series or None
        None without `y_clean`, and then included in `bias`.
    notes : tuple of str
        What was done about ids and duplicate rows.

    See Also
    --------
    bias_variance : Makes one.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> zero = DummyRegressor(strategy="constant", constant=0)
    >>> parts = bias_variance(zero, np.zeros((9, 1)), [2.0] * 9, n_repeats=5)
    >>> parts.bias, parts.variance
    (4.0, 0.0)
    """

    kind: str
    loss: Any
    bias: Any
    variance: Any
    noise: Any
    notes: tuple[str, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        """Give the parts as a table.

        Returns
        -------
        DataFrame
            A row per model, and the columns `loss`, `bias`, `variance` and, if known, `noise`.
        """
        parts = {name: part for name in _PARTS if (part := getattr(self, name)) is not None}
        return pd.DataFrame(parts, index=getattr(self.loss, "index", ["model"]))

    def plot(
        self, *, xlabel: str = "complexity", ax: "Axes | None" = None, width: float | None = None
    ) -> "Axes":
        """Draw the parts over the models, whose keys label the x-axis.

        Parameters
        ----------
        xlabel : str, default "complexity"
            What the keys stand for.
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default, a new figure.
        width : float, optional
            The width to lay a new figure out for, in inches.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from modelcmp.plots.canvas import Canvas
        from modelcmp.plots.charts import draw_decomposition

        canvas, ylabel = Canvas(ax, width), f"{self.kind} loss"
        return draw_decomposition(self.to_frame(), canvas, xlabel=xlabel, ylabel=ylabel)

    def __str__(self) -> str:
        terms = "bias + variance + noise"
        if self.noise is None:
            terms = "bias + variance, where the bias includes the noise"
        table = self.to_frame().rename(index=one_line).to_string(float_format="{:.4g}".format)
        return "\n\n".join([f"Out-of-bag {self.kind} loss = {terms}.", table, *self.notes])


def bias_variance(
    model: Any,
    X: Any,
    y: Any,
    *,
    loss: str | None = None,
    n_repeats: int = 200,
    y_clean: Any = None,
    groups: Any = None,
    params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    random_state: Any = 0,
) -> BiasVariance:
    """Refit on bootstrap samples, and measure the bias and variance of out-of-bag predictions.

    Parameters
    ----------
    model : estimator, mapping or list
        One model, or several, such as `{depth: tree}` to trace over a complexity.
    X : array-like
        The rows, as in `evaluate`.
    y : array-like
        One label or number for each row.
    loss : {"squared", "0-1"}, optional
        By default, squared for a regressor and 0-1 for a classifier. For a model that does not
        say which it is, the target and its predictions decide.
    n_repeats : int, default 200
        The number of bootstrap refits.
    y_clean : array-like, optional
        The targets without noise, if known, which separate noise from bias.
    groups : array-like, optional
        A label for each row; whole groups are then resampled.
    params : mapping, optional
        Keywords for `fit`, as in `evaluate`.
    n_jobs : int, optional
        The number of joblib workers. Results do not depend on it.
    progress : bool, optional
        Whether to show a bar. By default, on long runs in a terminal or a notebook.
    random_state : int, generator or None, default 0
        The seed of the samples, and of a model that has none.

    Returns
    -------
    BiasVariance

    References
    ----------
    Domingos, P. (2000). A unified bias-variance decomposition and its applications. ICML 17,
    231–238.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> trees = {depth: DecisionTreeRegressor(max_depth=depth) for depth in (1, 9)}
    >>> parts = bias_variance(trees, *load_diabetes(return_X_y=True), n_repeats=10)
    >>> bool(parts.variance[9] > parts.variance[1])
    True
    """
    check_count("n_repeats", n_repeats, minimum=2)
    is_single = not isinstance(model, Mapping | list | tuple)
    models = {"model": model} if is_single else model
    truth = as_target_array(y)
    if truth.ndim != 1:
        raise InputError("The decomposition takes one target. Pass one column of y at a time.")
    candidates = prepare_candidates(models, params)
    data = load_dataset(SOLE_DATASET, (X, y, groups), candidates)
    loss = _checked_loss(loss, truth, regression=is_regression(candidates, data))
    clean = _checked_clean(truth, y_clean, loss)
    scores = evaluate(
        models,
        X,
        y,
        cv=Bootstrap(n_repeats, stratify=False, random_state=random_state),
        scoring=_METRIC_OF_LOSS[loss],
        groups=groups,
        params=params,
        n_jobs=n_jobs,
        progress=progress,
        keep_predictions=True,
        confirm=False,
        random_state=random_state,
    )
    decompose = _squared_parts if loss == "squared" else _zero_one_parts
    table = []
    for name in scores.models:
        rows, outputs = pooled_outputs(kept_fits(record_of(scores), SOLE_DATASET, name))
        bias, variance, noise = decompose(rows, outputs["predict"], truth, clean)
        table.append((bias + variance + (noise or 0.0), bias, variance, noise))
    if is_single:
        return BiasVariance(loss, *table[0], data.notes)
    keys = list(model if isinstance(model, Mapping) else scores.models)
    index = pd.Index(keys, dtype=object if None in keys else None)
    columns = [
        None if None in part else pd.Series(part, index) for part in zip(*table, strict=True)
    ]
    return BiasVariance(loss, **dict(zip(_PARTS, columns, strict=True)), notes=data.notes)


def _checked_loss(loss: str | None, y: NDArray[Any], *, regression: bool) -> str:
    usual = "squared" if regression else "0-1"
    if loss is None:
        return usual
    check_choice("loss", loss, _METRIC_OF_LOSS)
    if loss != usual and (regression or not is_numeric(y)):
        task = "a regressor" if regression else "labels that are not numbers"
        raise InputError(f'`loss="{loss}"` does not fit {task}. Use `loss="{usual}"`.')
    return loss


def _checked_clean(y: NDArray[Any], y_clean: Any, loss: str) -> NDArray[Any] | None:
    if y_clean is None:
        return None
    clean = as_target_array(y_clean, name="`y_clean=`")
    if clean.shape != y.shape or is_numeric(clean) != is_numeric(y):
        raise InputError(
            f"`y_clean=` must hold values like those of y, one for each of its {len(y)} rows."
        )
    if loss == "0-1":
        check_labels("`y_clean=`", clean, y)
    return clean


def _mean_over_rows(rows: NDArray[Any], values: NDArray[Any]) -> float:
    """Each row counts once, however often it was out of bag."""
    return float(np.average(values, weights=1 / np.bincount(rows)[rows]))


def _squared_parts(
    rows: NDArray[Any], predicted: NDArray[Any], y: NDArray[Any], clean: NDArray[Any] | None
) -> Parts:
    centre = np.bincount(rows, predicted)[rows] / np.bincount(rows)[rows]
    bias = _mean_over_rows(rows, (centre - (y if clean is None else clean)[rows]) ** 2)
    noise = None if clean is None else float(np.mean(np.subtract(y, clean, dtype=float) ** 2))
    return bias, _mean_over_rows(rows, (predicted - centre) ** 2), noise


def _zero_one_parts(
    rows: NDArray[Any], predicted: NDArray[Any], y: NDArray[Any], clean: NDArray[Any] | None
) -> Parts:
    labels, codes = np.unique(predicted, return_inverse=True)
    votes = np.zeros((len(y), len(labels)), dtype=np.int32)
    np.add.at(votes, (rows, codes), 1)
    optimal = (y if clean is None else clean)[rows]
    bias = _mean_over_rows(rows, labels[votes.argmax(axis=1)][rows] != optimal)
    # What Domingos's weighted variance and noise terms come to, in sum.
    clean_loss = _mean_over_rows(rows, predicted != optimal)
    noise = None if clean is None else _mean_over_rows(rows, predicted != y[rows]) - clean_loss
    return bias, clean_loss - bias, noise
