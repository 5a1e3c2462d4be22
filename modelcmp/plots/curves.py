"""ROC, precision-recall, cost and calibration curves of several models on one test set.

Of more than eight models, the best seven are named and the others are grey.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import precision_recall_curve, roc_curve

from modelcmp.errors import InputError, about_model, check_count
from modelcmp.metrics import ranking
from modelcmp.metrics.calibration import reliability
from modelcmp.metrics.costs import cost_curve
from modelcmp.metrics.formula import Array
from modelcmp.metrics.ranking import check_scored_class
from modelcmp.metrics.target import as_target_array, describe_target, require_positive_class
from modelcmp.plots.canvas import Axes, Canvas, room
from modelcmp.plots.style import GREY, PALETTE, series_legend, series_styles
from modelcmp.stats import binomial_ci
from modelcmp.stats.columns import check_indexes

_REFERENCE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "zorder": 1}


def roc_curves(
    y_true: ArrayLike,
    scores: Mapping[str, ArrayLike],
    *,
    pos_label: Any = None,
    ax: Axes | None = None,
    width: float | None = None,
) -> Axes:
    """Draw each model's ROC curve, with its AUC in the legend.

    Parameters
    ----------
    y_true : array-like
        Labels of two classes.
    scores : mapping or pandas.DataFrame
        Each model's scores or probabilities of the positive class, by name.
    pos_label : optional
        The positive class. Needed unless the labels are 0 and 1, ±1, booleans, or "no" and "yes".
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.
    width : float, optional
        The width of that figure, in inches.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = roc_curves([0, 0, 1, 1], {"forest": [0.1, 0.4, 0.35, 0.8]})
    >>> ax.get_legend().get_texts()[0].get_text()
    'forest (AUC 0.750)'
    """
    positive, models = _checked(y_true, scores, pos_label)
    areas = [ranking.auc(*ranking.level_counts(positive, values)) for values in models.values()]
    plot = _Curves(Canvas(ax, width), areas)
    for (name, values), area in zip(models.items(), areas, strict=True):
        plot.add(f"{name} (AUC {area:.3f})", *roc_curve(positive, values)[:2])
    return plot.finish("False positive rate", "True positive rate", "chance", [0, 1])


def precision_recall_curves(
    y_true: ArrayLike,
    scores: Mapping[str, ArrayLike],
    *,
    pos_label: Any = None,
    ax: Axes | None = None,
    width: float | None = None,
) -> Axes:
    """Draw each model's precision-recall curve, with a dot at its break-even point.

    The curves are steps, whose area is the average precision (AP) in the legend. Tied scores at
    the break-even threshold count in proportion, so the dot may then lie off the step.

    Parameters
    ----------
    y_true : array-like
        Labels of two classes.
    scores : mapping or pandas.DataFrame
        Each model's scores or probabilities of the positive class, by name.
    pos_label : optional
        The positive class. Needed unless the labels are 0 and 1, ±1, booleans, or "no" and "yes".
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.
    width : float, optional
        The width of that figure, in inches.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = precision_recall_curves([0, 0, 1, 1], {"forest": [0.1, 0.4, 0.35, 0.8]})
    >>> ax.get_legend().get_texts()[0].get_text()
    'forest (AP 0.833, break-even 0.500)'
    """
    positive, models = _checked(y_true, scores, pos_label)
    counts = {name: ranking.level_counts(positive, values) for name, values in models.items()}
    areas = [ranking.average_precision(*each) for each in counts.values()]
    plot = _Curves(Canvas(ax, width), areas)
    for (name, values), area in zip(models.items(), areas, strict=True):
        precision, recall, _ = precision_recall_curve(positive, values)
        even = float(ranking.break_even(*counts[name]))
        label = f"{name} (AP {area:.3f}, break-even {even:.3f})"
        if color := plot.add(label, recall, precision, drawstyle="steps-post"):
            plot.ax.scatter([even], [even], s=25, color=color, edgecolors="white", zorder=3)
    plot.ax.plot([0, 1], [0, 1], linestyle=":", **_REFERENCE)
    return plot.finish("Recall", "Precision", "chance", [positive.mean()] * 2)


def cost_curves(
    y_true: ArrayLike,
    scores: Mapping[str, ArrayLike],
    *,
    pos_label: Any = None,
    ax: Axes | None = None,
    width: float | None = None,
) -> Axes:
    """Draw each model's cost curve, with its area, the expected total cost, in the legend.

    Lower is better. See `modelcmp.metrics.cost_curve`.

    Parameters
    ----------
    y_true : array-like
        Labels of two classes.
    scores : mapping or pandas.DataFrame
        Each model's scores or probabilities of the positive class, by name.
    pos_label : optional
        The positive class. Needed unless the labels are 0 and 1, ±1, booleans, or "no" and "yes".
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.
    width : float, optional
        The width of that figure, in inches.

    Returns
    -------
    matplotlib.axes.Axes

    References
    ----------
    Drummond and Holte (2006). Cost curves: an improved method for visualizing classifier
    performance. Machine Learning 65(1), 95–130.

    Examples
    --------
    >>> ax = cost_curves([0, 0, 1, 1], {"forest": [0.1, 0.4, 0.35, 0.8]})
    >>> ax.get_legend().get_texts()[0].get_text()
    'forest (expected total cost 0.125)'
    """
    positive, models = _checked(y_true, scores, pos_label)
    curves = {name: cost_curve(positive, values) for name, values in models.items()}
    plot = _Curves(Canvas(ax, width), [-curve.area for curve in curves.values()])
    for name, curve in curves.items():
        label = f"{name} (expected total cost {curve.area:.3f})"
        plot.add(label, curve.probability_cost, curve.normalized_cost)
    plot.ax.set_ylim(0, 0.52)
    labels = "Probability cost", "Normalized expected cost", "constant score (0.250)"
    return plot.finish(*labels, [0, 0.5, 0])


def calibration_curves(
    y_true: ArrayLike,
    probabilities: Mapping[str, ArrayLike],
    *,
    pos_label: Any = None,
    n_bins: int = 10,
    caption: bool = True,
    ax: Axes | None = None,
    width: float | None = None,
) -> Axes:
    """Draw each model's share of positives against its predicted probability, bin by bin.

    A calibrated model follows the diagonal. Each bar is a 95% Wilson interval for one bin, and
    takes the rows to be independent. The legend gives the expected calibration error (ECE) over
    these bins, which is biased upwards on few rows.

    Parameters
    ----------
    y_true : array-like
        Labels of two classes.
    probabilities : mapping or pandas.DataFrame
        Each model's probabilities of the positive class, by name.
    pos_label : optional
        The positive class. Needed unless the labels are 0 and 1, ±1, booleans, or "no" and "yes".
    n_bins : int, default 10
        The number of bins, of equal width. Empty ones are left out.
    caption : bool
        Whether to explain the bars below the plot.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.
    width : float, optional
        The width of that figure, in inches.

    Returns
    -------
    matplotlib.axes.Axes

    References
    ----------
    Wilson (1927). Probable inference, the law of succession, and statistical inference. Journal
    of the American Statistical Association 22(158), 209–212.

    Examples
    --------
    >>> ax = calibration_curves([0, 0, 1, 1], {"forest": [0.2, 0.4, 0.6, 0.8]})
    >>> ax.get_legend().get_texts()[0].get_text()
    'forest (ECE 0.300)'
    """
    check_count("n_bins", n_bins)
    positive, models = _checked(y_true, probabilities, pos_label)
    tables = []
    for name, values in models.items():
        with about_model(name):
            bins = reliability(positive, values, n_bins=n_bins)
        tables.append(bins[["probability", "positives", "rows"]].to_numpy().T)
    errors = [abs(x * rows - positives).sum() / rows.sum() for x, positives, rows in tables]
    canvas = Canvas(ax, width, caption).captioned("Bars are 95% Wilson intervals.")
    plot = _Curves(canvas, [-error for error in errors])
    for name, (x, positives, rows), error in zip(models, tables, errors, strict=True):
        if color := plot.add(f"{name} (ECE {error:.3f})", x, positives / rows):
            plot.lines[-1].set(marker="o", markersize=3)
            low, high = zip(*map(binomial_ci, positives.astype(int), rows.astype(int)), strict=True)
            plot.ax.vlines(x, low, high, color=color, lw=0.8, alpha=0.5)
    return plot.finish("Mean predicted probability", "Share of positives", "calibrated", [0, 1])


def _checked(y_true: Any, scores: Any, pos_label: Any) -> tuple[Array, dict[Any, Array]]:
    """Which rows are positive, and each model's scores."""
    if not isinstance(scores, Mapping | pd.DataFrame) or not len(scores):
        raise InputError("Give the scores as a dict from each model's name to its scores.")
    check_indexes({"y_true": y_true, **{f"model {name!r}": each for name, each in scores.items()}})
    models = {}
    for name, values in scores.items():
        with about_model(name):
            positive, models[name] = ranking.positives_and_scores(y_true, values, pos_label)
    truth = as_target_array(y_true)
    columns = [models[name] for name, values in scores.items() if np.shape(values)[1:] != (2,)]
    target = describe_target(truth, regression=False, pos_label=pos_label)
    require_positive_class(target, "The curve")
    check_scored_class(truth, columns, target)
    return positive, models


class _Curves:
    """A curve in the unit square for each model, added in the order of their `merits`."""

    def __init__(self, canvas: Canvas, merits: list[float]) -> None:
        self.canvas, self.ax, self.styles = canvas, canvas.axes(310), series_styles(merits)
        self.lines: list[Any] = []
        self.ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))

    def add(self, label: str, x: Any, y: Any, **look: Any) -> str | None:
        """Draw the next curve. Returns its colour, unless it is one of the grey ones."""
        style = self.styles[len(self.lines)]
        self.lines += self.ax.plot(x, y, label=label, **style, **look)
        return style["color"] if style["color"] in PALETTE else None

    def finish(self, xlabel: str, ylabel: str, reference: str, heights: list[float]) -> Axes:
        """Add a line of reference through evenly spaced `heights`, and the legend."""
        ax, x = self.ax, np.linspace(0, 1, len(heights))
        legend = series_legend(self.lines, [line.get_label() for line in self.lines])
        (legend[reference],) = ax.plot(x, heights, label=reference, **_REFERENCE)
        ax.set(xlabel=xlabel, ylabel=ylabel)
        return self.canvas.finish(ax, legend=legend, height=0.9 * room(ax)[0])
