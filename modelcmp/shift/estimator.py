"""Estimate a model's metrics on a batch that has no labels."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from modelcmp.errors import InputError, check_choice, warn
from modelcmp.metrics.catalogue import FORMULAS
from modelcmp.metrics.formula import formula_of
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.responses import own_copy
from modelcmp.metrics.scoring import is_named, positive_class
from modelcmp.shift.batches import (
    Batch,
    Scored,
    expected_error,
    overlap_of,
    refuse_training_rows,
    score_batches,
    unpack_batch,
    with_shape,
)
from modelcmp.shift.distances import TrainingSet, mmd_from, mmr_from
from modelcmp.shift.line import ALPHA, N_FOLDS, Bounds, Line, cross_validated_errors
from modelcmp.shift.rows import Matrix, column_names, in_column_order
from modelcmp.splits.splitter import fixed_seed
from modelcmp.stats.ties import differences
from modelcmp.wording import listed, p_equals

if TYPE_CHECKING:
    from modelcmp.plots.style import Axes

DISTANCES: dict[str, Callable[[TrainingSet, Matrix], float]] = {
    "mmd": partial(mmd_from, unbiased=True),
    "mmr": mmr_from,
}
# Each feature's name in text.
FEATURES = {"mmd": "MMD", "mmr": "MMR", "confidence": "confidence"}
COLUMNS = ["estimate", "low", "high"]

BETTER = "better than guessing the mean"
NO_BETTER = "no better than guessing the mean"

UNBOUNDED = (-math.inf, math.inf)
# scikit-learn's scores whose formulas carry no range, by the start of their names.
_SKLEARN_SCORES = {
    ("explained_variance", "d2_", "adjusted_mutual_info"): (-math.inf, 1.0),
    ("adjusted_rand",): (-0.5, 1.0),
    ("mutual_info",): (0.0, math.inf),
}


class PerformanceEstimator:
    """Estimate metrics from how far a batch lies from the training rows.

    `fit` regresses each metric on the features of labelled batches, and `predict` applies those
    lines to a batch without labels. Print the fitted estimator to see whether they beat guessing
    the mean. A change in the labels alone cannot be seen this way.

    Parameters
    ----------
    fitted_model : estimator
        A classifier or a regressor. It is never refitted.
    X_train : array-like, DataFrame or sparse matrix
        The rows that it was trained on.
    scoring : str, scorer, Metric, or a list or dict of them, optional
        As for `evaluate`.
    features : str or sequence of str, default ("mmd", "mmr")
        What to regress on: the distances "mmd" (unbiased) and "mmr", and "confidence", the error
        that a classifier expects of itself by its `predict_proba`.
    transform : callable, optional
        A function from rows to the numbers that distances are measured in, such as
        `pipeline[:-1].transform`. The model still gets the rows as they are.
    bounds : dict, optional
        `{metric name: (low, high)}`, for a metric of your own, which is otherwise unbounded.
    pos_label : optional
        The positive one of two classes.
    random_state : int, default 0
        The seed of the folds in `summary`.

    Attributes
    ----------
    distances_ : pandas.DataFrame
        After `fit`, each batch's features.
    scores_ : pandas.DataFrame
        After `fit`, each batch's metrics.

    References
    ----------
    Zhang Min and Yu Shengbo (2016). Estimating evaluation metrics of multi-label classifiers based
    on samples difference. doi:10.3969/j.issn.1000-386x.2016.09.064

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> rng = np.random.default_rng(0)
    >>> X, *shifted = (rng.normal(centre, size=(50, 1)) for centre in np.linspace(0, 3, 13))
    >>> model = LinearRegression().fit(X, X[:, 0] ** 2)
    >>> estimator = PerformanceEstimator(model, X).fit([(x, x[:, 0] ** 2) for x in shifted])
    >>> estimator.summary().loc["rmse", "verdict"]
    'better than guessing the mean'
    >>> estimator.predict(rng.normal(2, size=(50, 1))).columns.tolist()
    ['estimate', 'low', 'high']
    """

    def __init__(
        self,
        fitted_model: Any,
        X_train: Any,
        *,
        scoring: Any = None,
        features: str | Sequence[str] = ("mmd", "mmr"),
        transform: Callable[[Any], Any] | None = None,
        bounds: Mapping[str, tuple[float, float]] | None = None,
        pos_label: Any = None,
        random_state: Any = 0,
    ) -> None:
        self._features = _checked_features(features)
        if not (transform is None or callable(transform)):
            raise InputError("`transform=` takes a function, such as pipeline[:-1].transform.")
        if not (bounds is None or isinstance(bounds, Mapping)):
            raise InputError("`bounds=` takes a dict of metric name to (low, high).")
        self._model, self._scoring, self._seed = fitted_model, scoring, fixed_seed(random_state)
        self._transform, self._given_bounds = transform, dict(bounds or {})
        self._columns, self._pos_label = column_names(X_train), pos_label
        # Confidence alone measures no distance, so the rows need not be numbers.
        has_distances = not DISTANCES.keys().isdisjoint(self._features)
        self._training = TrainingSet(self._transformed(X_train)) if has_distances else None
        self._X_train = with_shape(X_train)
        self._lines: dict[str, Line] = {}

    def fit(self, labelled_batches: Iterable[Batch]) -> Self:
        """Fit a line for each metric.

        Parameters
        ----------
        labelled_batches : list of (X, y)
            Rows that the model was not trained on. It takes 4 batches more than there are
            features; about 20 work better.

        Returns
        -------
        PerformanceEstimator
            This estimator.
        """
        batches = self._checked_batches(labelled_batches)
        measured = [self._distances(X, name) for name, (X, _) in batches.items()]
        scored = score_batches(self._model, batches, self._scoring, self._pos_label)
        refuse_training_rows(self._X_train, batches)
        bounds, self._target = self._bounds_for(scored), scored.target
        self._positive_class = positive_class(scored.metrics, scored.target)
        self._usual_size = float(np.median([X.shape[0] for X, _ in batches.values()]))
        self._overlap = overlap_of(batches, scored.y) * self._usual_size
        self.scores_ = scored.values
        self.distances_ = pd.DataFrame(
            self._with_confidence(each, X)
            for each, (X, _) in zip(measured, batches.values(), strict=True)
        )
        self._lines = {
            name: Line(self.distances_.to_numpy(), values.to_numpy(), bounds[name], self._overlap)
            for name, values in self.scores_.items()
        }
        return self

    def predict(self, X_new: Any) -> pd.DataFrame:
        """Estimate the metrics on a batch without labels.

        A batch that lies far outside the labelled ones gets NaN, with the metric's whole range as
        its interval. A batch smaller than they are gets a wider interval.

        Parameters
        ----------
        X_new : array-like, DataFrame or sparse matrix
            The batch's rows.

        Returns
        -------
        pandas.DataFrame
            A row per metric, with its `estimate` and the 95% prediction interval `low`, `high`.
        """
        self._check_fitted()
        X_new = in_column_order(X_new, self._columns, "X_new", "X_train")
        distances = self._with_confidence(self._distances(X_new), X_new)
        point = np.array([list(distances.values())])
        # A metric on fewer rows than the labelled batches had is noisier than they show.
        noise = max(1, self._usual_size / np.shape(X_new)[0])
        rows = [line.predict(point, noise)[0] for line in self._lines.values()]
        if far := self._far_features(distances):
            warn(
                f"X_new lies far outside the labelled batches ({'; '.join(far)}), so there is no "
                "estimate. Label some of its rows, and fit again."
            )
            rows = [np.array([np.nan, *line.bounds]) for line in self._lines.values()]
        return pd.DataFrame(rows, index=self._lines, columns=COLUMNS).rename_axis("metric")

    def summary(self) -> pd.DataFrame:
        """How far to trust the estimates.

        Returns
        -------
        pandas.DataFrame
            A row per metric. `error` is the line's mean absolute error under 4-fold
            cross-validation over the batches, `error_of_mean` that of guessing the mean, and
            `ratio` the first over the second. `pvalue` is from the F test of the line against a
            constant, allowing for rows that batches share. The `verdict` is "better than guessing
            the mean" only if the ratio is below 1 and the p-value below 0.05.
        """
        self._check_fitted()
        rows = {name: self._summary_of(name) for name in self._lines}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("metric")

    def plot(
        self,
        *,
        metric: str | None = None,
        feature: str | None = None,
        ax: "Axes | None" = None,
        width: float | None = None,
    ) -> "Axes":
        """Plot a metric against one feature, with the line on that feature alone and its band.

        Parameters
        ----------
        metric : str, optional
            By default, the first.
        feature : str, optional
            One of `features`; by default, the first.
        ax : matplotlib.axes.Axes, optional
            The axes to draw on; by default, a new figure's.
        width : float, optional
            The width to lay a new figure out for, in inches.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from modelcmp.plots.canvas import Canvas
        from modelcmp.plots.charts import draw_trend

        self._check_fitted()
        metric = next(iter(self._lines)) if metric is None else metric
        feature = self._features[0] if feature is None else feature
        check_choice("metric", metric, self._lines)
        check_choice("feature", feature, self._features)
        x, y = self.distances_[feature].to_numpy(), self.scores_[metric].to_numpy()
        grid = np.linspace(x.min(), x.max(), 200)
        line = Line(x[:, None], y, self._lines[metric].bounds, self._overlap)
        fitted = pd.DataFrame(line.predict(grid[:, None]), index=grid, columns=COLUMNS)
        label = f"{FEATURES[feature]} from the training rows"
        xlabel = label if feature in DISTANCES else "error that the model expects"
        return draw_trend(x, y, fitted, Canvas(ax, width), xlabel=xlabel, ylabel=metric)

    def __repr__(self) -> str:
        distances = listed(FEATURES[feature] for feature in self._features)
        if not self._lines:
            return f"PerformanceEstimator on {distances}, not fitted yet."
        verdicts = [_sentence(name, self._summary_of(name)) for name in self._lines]
        basis = (
            f"Fitted to the {distances} of {len(self.scores_)} batches. "
            f"Errors are mean absolute, by {N_FOLDS}-fold cross-validation."
        )
        if self._positive_class is not None:
            basis += f"\nThe positive class is {self._positive_class}."
        return "\n".join([*verdicts, basis])

    def _checked_batches(self, labelled_batches: Iterable[Batch]) -> dict[str, Batch]:
        if not isinstance(labelled_batches, Iterable):
            raise InputError("Give the labelled batches as a list of (X, y).")
        batches = {}
        for position, batch in enumerate(labelled_batches):
            name = f"batch {position}"
            X, y = unpack_batch(batch, name)
            # Training rows without column names leave the order to the first batch that has some.
            self._columns = self._columns or column_names(X)
            batches[name] = in_column_order(X, self._columns, name, "X_train"), y
        # So that every training fold has more batches than the line has coefficients.
        if len(batches) < (fewest := len(self._features) + N_FOLDS):
            raise InputError(
                f"Too few labelled batches: got {len(batches)}, and fitting and checking a line "
                f"takes at least {fewest}. graded_batches makes more from the same rows."
            )
        return batches

    def _transformed(self, X: Any) -> Any:
        return X if self._transform is None else self._transform(own_copy(X))

    def _distances(self, X: Any, name: str = "X_new") -> dict[str, float]:
        if self._training is None:
            return {}
        new = self._training.matched(self._transformed(X), name)
        if new.shape[0] < 2:
            raise InputError(f"{name} has 1 row, but a batch needs 2 or more. Add rows.")
        wanted = (feature for feature in self._features if feature in DISTANCES)
        return {feature: DISTANCES[feature](self._training, new) for feature in wanted}

    def _with_confidence(self, distances: dict[str, float], X: Any) -> dict[str, float]:
        """Every feature, in order. Distances come first, as their errors name the bad cell."""
        if "confidence" in self._features:
            distances = distances | {"confidence": expected_error(self._model, X, self._target)}
        return {feature: distances[feature] for feature in self._features}

    def _bounds_for(self, scored: Scored) -> dict[str, Bounds]:
        bounds = {metric.name: _range_of(metric, scored) for metric in scored.metrics}
        for name, given in self._given_bounds.items():
            check_choice("bounds", name, bounds)
            bounds[name] = _checked_bounds(name, given, scored.values[name])
        return bounds

    def _summary_of(self, metric: str) -> dict[str, Any]:
        line, values = self._lines[metric], self.scores_[metric].to_numpy()
        features = self.distances_.to_numpy()
        error, error_of_mean = cross_validated_errors(features, values, line.bounds, self._seed)
        return {
            "error": error,
            "error_of_mean": error_of_mean,
            "ratio": error / error_of_mean if error_of_mean else math.nan,
            "pvalue": line.pvalue,
            # A useless line often has the lower error by luck, so it must also pass the F test.
            "verdict": BETTER if error < error_of_mean and line.pvalue < ALPHA else NO_BETTER,
        }

    def _far_features(self, distances: dict[str, float]) -> list[str]:
        """The features that lie beyond the labelled batches by over half of their range."""
        low, high = self.distances_.min(), self.distances_.max()
        return [
            f"{FEATURES[name]} {value:.3g}, against {low[name]:.3g} to {high[name]:.3g}"
            for name, value in distances.items()
            if differences(abs(value - (low[name] + high[name]) / 2), high[name] - low[name]) > 0
        ]

    def _check_fitted(self) -> None:
        if not self._lines:
            raise InputError("The estimator is not fitted yet. Call fit with labelled batches.")


def _checked_features(features: str | Sequence[str]) -> list[str]:
    single = isinstance(features, str) or not isinstance(features, Iterable)
    names: list[Any] = [features] if single else list(features)
    for name in names:
        check_choice("features", name, FEATURES)
    if not names:
        raise InputError(f"`features=` is empty. Choose from: {', '.join(FEATURES)}.")
    return list(dict.fromkeys(names))


def _checked_bounds(name: str, bounds: Any, values: pd.Series) -> Bounds:
    try:
        low, high = map(float, bounds)
    except (TypeError, ValueError):
        raise InputError(
            f"`bounds=` needs a pair (low, high) for {name}; got {bounds!r}."
        ) from None
    if not values.between(low, high).all():
        raise InputError(
            f"`bounds=` keeps {name} within {low:g} to {high:g}, but on the batches it runs from "
            f"{values.min():g} to {values.max():g}. Widen them."
        )
    return low, high


def _range_of(metric: Metric, scored: Scored) -> Bounds:
    """The values that the metric can take, as far as they are known."""
    formula = formula_of(metric)
    if formula is FORMULAS["coverage"]:
        return 0.0 if scored.y.any(axis=1).all() else -1.0, scored.y.shape[1] - 1.0
    if formula is FORMULAS["brier"] and scored.target.kind == "binary":
        return 0.0, 1.0
    if formula is not None and formula.bounds != UNBOUNDED:
        return formula.bounds
    if not is_named(metric):
        return UNBOUNDED
    known = (span for starts, span in _SKLEARN_SCORES.items() if metric.name.startswith(starts))
    return next(known, (0.0, 1.0 if metric.higher_is_better else math.inf))


def _sentence(metric: str, row: dict[str, Any]) -> str:
    evidence = f"error {row['error']:.3g} against {row['error_of_mean']:.3g}"
    if not row["error_of_mean"]:
        evidence = "it was the same on every batch, so its spread is unknown"
    elif row["verdict"] == NO_BETTER and row["ratio"] < 1 and row["pvalue"] < 1:
        evidence += f", which may be chance: {p_equals(row['pvalue'])}"
    return f"{metric}: {row['verdict']} ({evidence})."
