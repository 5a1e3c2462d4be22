"""ROC, precision-recall, cost and calibration curves of several models on one test set."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike
from sklearn.metrics import precision_recall_curve, roc_curve

from modelcmp.errors import InputError, about_model, check_count, warn
from modelcmp.metrics import ranking
from modelcmp.metrics.calibration import reliability
from modelcmp.metrics.costs import cost_curve
from modelcmp.metrics.formula import Array
from modelcmp.metrics.positive_class import doubts_on_positive_class
from modelcmp.plots.layout import finish, inches, legend_height, widest
from modelcmp.plots.style import GREY, SMALL_SIZE, add_legend, keep_as_text, new_axes, series_style
from modelcmp.stats import binomial_ci
from modelcmp.stats.columns import check_indexes

_WIDTH, _HEIGHT = 360.0, 316.8  # In points.
_REFERENCE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "zorder": 1}


def roc_curves(
    y_true: ArrayLike,
    scores: Mapping[str, ArrayLike],
    *,
    pos_label: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each model's ROC curve, with its AUC in the legend.

    Parameters
    ----------
    y_true : array-like
        Labels of two classes.
    scores : mapping or pandas.DataFrame
        Each model's scores or probabilities of the positive class, by name.
    pos_label : optional
        The positive class; by default the last in sorted order. A warning names this keyword if
        every model's AUC is under 0.5, or if the default is the large majority.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.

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
    ax, legend = _axes(ax, models, below=False), []
    for index, (name, values) in enumerate(models.items()):
        false_positive_rate, true_positive_rate, _ = roc_curve(positive, values)
        (line,) = ax.plot(false_positive_rate, true_positive_rate, **series_style(index))
        area = ranking.auc(*ranking.level_counts(positive, values))
        legend.append((line, f"{name} (AUC {area:.3f})"))
    legend.append((ax.plot([0, 1], [0, 1], **_REFERENCE)[0], "chance"))
    ax.set(xlabel="False positive rate", ylabel="True positive rate", ylim=(-0.02, 1.02))
    return _finished(ax, legend, loc="lower right" if _has_short_legend(models) else None)


def precision_recall_curves(
    y_true: ArrayLike,
    scores: Mapping[str, ArrayLike],
    *,
    pos_label: Any = None,
    ax: Axes | None = None,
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
        The positive class; by default the last in sorted order. A warning names this keyword if
        every model's AUC is under 0.5, or if the default is the large majority.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.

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
    ax, legend = _axes(ax, models, below=True, figures="AP 0.000, break-even 0.000"), []
    for index, (name, values) in enumerate(models.items()):
        precision, recall, _ = precision_recall_curve(positive, values)
        (line,) = ax.plot(recall, precision, drawstyle="steps-post", **series_style(index))
        counts = ranking.level_counts(positive, values)
        area, even = ranking.average_precision(*counts), float(ranking.break_even(*counts))
        ax.scatter([even], [even], color=line.get_color(), edgecolors="white", zorder=3)
        legend.append((line, f"{name} (AP {area:.3f}, break-even {even:.3f})"))
    ax.plot([0, 1], [0, 1], linestyle=":", **_REFERENCE)
    legend.append((ax.plot([0, 1], [positive.mean()] * 2, **_REFERENCE)[0], "chance"))
    ax.set(xlabel="Recall", ylabel="Precision", ylim=(-0.02, 1.02))
    # These curves can pass through any corner, so the legend goes below the axes.
    return _finished(ax, legend, loc=None)


def cost_curves(
    y_true: ArrayLike,
    scores: Mapping[str, ArrayLike],
    *,
    pos_label: Any = None,
    ax: Axes | None = None,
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
        The positive class; by default the last in sorted order. A warning names this keyword if
        every model's AUC is under 0.5, or if the default is the large majority.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.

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
    ax, legend = _axes(ax, models, below=False, figures="expected total cost 0.000"), []
    for index, (name, values) in enumerate(models.items()):
        curve = cost_curve(positive, values)
        (line,) = ax.plot(curve.probability_cost, curve.normalized_cost, **series_style(index))
        legend.append((line, f"{name} (expected total cost {curve.area:.3f})"))
    legend.append((ax.plot([0, 0.5, 1], [0, 0.5, 0], **_REFERENCE)[0], "constant score (0.250)"))
    # No curve passes 0.5, which leaves the top free for the legend.
    top = 0.52 + 0.035 * len(legend) * _has_short_legend(models)
    ax.set(xlabel="Probability cost", ylabel="Normalized expected cost", ylim=(0, top))
    return _finished(ax, legend, loc="upper left" if _has_short_legend(models) else None)


def calibration_curves(
    y_true: ArrayLike,
    probabilities: Mapping[str, ArrayLike],
    *,
    pos_label: Any = None,
    n_bins: int = 10,
    ax: Axes | None = None,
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
        The positive class; by default the last in sorted order. A warning names this keyword if
        every model's AUC is under 0.5, or if the default is the large majority.
    n_bins : int, default 10
        The number of bins, of equal width. Empty ones are left out.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.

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
    tables = {}
    for name, values in models.items():
        with about_model(name):
            tables[name] = reliability(positive, values, n_bins=n_bins)
    ax, legend = _axes(ax, models, below=True), []
    weight = min(1.0, (6 / len(models)) ** 0.5)  # Many curves need thinner lines.
    for index, (name, bins) in enumerate(tables.items()):
        x, positives, rows = (bins[key].to_numpy() for key in ("probability", "positives", "rows"))
        style = series_style(index)
        (line,) = ax.plot(x, positives / rows, marker="o", ms=4 * weight, lw=1.3 * weight, **style)
        low, high = np.transpose([tuple(each) for each in map(binomial_ci, positives, rows)])
        ax.vlines(x, low, high, color=style["color"], linewidth=weight, alpha=0.5 * weight)
        error = abs(x * rows - positives).sum() / rows.sum()
        legend.append((line, f"{name} (ECE {error:.3f})"))
    legend.append((ax.plot([0, 1], [0, 1], **_REFERENCE)[0], "calibrated"))
    ax.set(xlabel="Mean predicted probability", ylabel="Share of positives", ylim=(-0.02, 1.02))
    return _finished(ax, legend, loc=None, caption="Bars are 95% Wilson intervals, bin by bin.")


def _checked(y_true: Any, scores: Any, pos_label: Any) -> tuple[Array, dict[Any, Array]]:
    """Which rows are positive, and each model's scores."""
    if not isinstance(scores, Mapping | pd.DataFrame) or not len(scores):
        raise InputError("Give the scores as a dict from each model's name to its scores.")
    check_indexes({"y_true": y_true, **{f"model {name!r}": each for name, each in scores.items()}})
    models = {}
    for name, values in scores.items():
        with about_model(name):
            positive, models[name] = ranking.positives_and_scores(y_true, values, pos_label)
    for doubt in doubts_on_positive_class(
        np.ravel(y_true), positive, models.values(), could_be_mistaken=pos_label is None
    ):
        warn(doubt)
    return positive, models


def _has_short_legend(models: dict[Any, Array]) -> bool:
    """Whether the legend fits in a corner of the plot."""
    return len(models) <= 8 and widest([*map(str, models)], SMALL_SIZE) < 130


def _axes(
    ax: Axes | None, models: dict[Any, Array], *, below: bool, figures: str = "AUC 0.000"
) -> Axes:
    """Axes with room for a legend below them, if it will stand there, with such `figures`."""
    if not below and _has_short_legend(models):
        return new_axes(ax, size=inches(_WIDTH, _HEIGHT))
    width = _WIDTH if len(models) <= 8 else 1.4 * _WIDTH
    labels = [f"{name} ({figures})" for name in models]
    return new_axes(ax, size=inches(width, 0.9 * width + legend_height(labels, width - 50)))


def _finished(
    ax: Axes, legend: list[tuple[Line2D, str]], *, loc: str | None, caption: str = ""
) -> Axes:
    ax.set_xlim(-0.02, 1.02)
    for line, label in legend:
        line.set_label(label)
    if loc is None:
        finish(ax, key={label: line for line, label in legend}, caption=caption)
    else:
        add_legend(ax, [line for line, _ in legend], [label for _, label in legend], loc=loc)
        keep_as_text(ax)
    return ax
