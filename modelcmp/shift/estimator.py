"""Estimate a model's metrics on a batch that has no labels."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import binom
from sklearn.model_selection import KFold

from modelcmp.errors import InputError, check_choice, warn
from modelcmp.metrics.catalogue import FORMULAS
from modelcmp.metrics.formula import formula_of
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.responses import own_copy
from modelcmp.metrics.scoring import is_named, positive_class
from modelcmp.metrics.target import Target
from modelcmp.shift.batches import (
    Batch,
    Scored,
    expected_error,
    score_batches,
    stacked,
    unpack_batch,
    with_shape,
)
from modelcmp.shift.distances import TrainingSet, mmd_from, mmr_from
from modelcmp.shift.rows import Matrix, column_names, in_column_order
from modelcmp.splits.rows import row_codes
from modelcmp.splits.splitter import fixed_seed
from modelcmp.stats.ties import differences
from modelcmp.wording import listed, p_equals

if TYPE_CHECKING:
    from modelcmp.plots.style import Axes

DISTANCES: dict[str, Callable[[TrainingSet, Matrix], float]] = {
    "mmd": partial(mmd_from, unbiased=True),
    "mmr": mmr_from,
}
# What text calls each feature.
FEATURES = {"mmd": "MMD", "mmr": "MMR", "confidence": "confidence"}


N_FOLDS = 4
ALPHA = 0.05
COLUMNS = ["estimate", "low", "high"]

Floats = NDArray[np.float64]

UNBOUNDED = (-math.inf, math.inf)

# scikit-learn's scores whose formulas carry no range, by the start of their names.
_SKLEARN_SCORES = {
    ("explained_variance", "d2_", "adjusted_mutual_info"): (-math.inf, 1.0),
    ("adjusted_rand",): (-0.5, 1.0),
    ("mutual_info",): (0.0, math.inf),
}

BETTER = "better than guessing the mean"
NO_BETTER = "no better than guessing the mean"


class Bounds(NamedTuple):
    low: float
    high: float
    assumed: bool = False


class Line:
    """Ordinary least squares with an intercept, kept within the metric's range.

    `distances` have a row per batch and a column per kind of distance.
    """

    def __init__(self, distances: Floats, values: Floats, bounds: Bounds) -> None:
        from statsmodels.regression.linear_model import OLS

        self._bounds = bounds
        # A distance that never varies says nothing; the others are put on one scale.
        self._used = _varies(distances)
        used = distances[:, self._used]
        self._centre, self._spread = used.mean(axis=0), used.std(axis=0)
        self._fit = OLS(values, self._design(distances), hasconst=True).fit()
        has_slope = self._used.any() and _varies(values)
        with np.errstate(divide="ignore"):
            self.pvalue = float(self._fit.f_pvalue) if has_slope else 1.0

    def predict(self, distances: Floats, weight: float = 1) -> Floats:
        """For each batch, the `COLUMNS`. Its variance is that of a labelled one over `weight`."""
        prediction = self._fit.get_prediction(self._design(distances), weights=weight)
        table = np.column_stack([prediction.predicted, prediction.conf_int(obs=True, alpha=ALPHA)])
        return table.clip(self._bounds.low, self._bounds.high)

    def _design(self, distances: Floats) -> Floats:
        scaled = (distances[:, self._used] - self._centre) / self._spread
        return np.column_stack([np.ones(len(scaled)), scaled])


def _varies(values: Floats) -> NDArray[np.bool_]:
    return differences(values.max(axis=0), values.min(axis=0)) > 0


class Errors(NamedTuple):
    """Mean absolute errors on batches that were left out."""

    line: float
    mean: float


def cross_validated_errors(
    distances: Floats, values: Floats, bounds: Bounds, random_state: int
) -> Errors:
    """The error of the line, and that of guessing the mean of the other folds."""
    guesses = np.empty((2, len(values)))
    # Graded batches come in order: unshuffled, the outer folds would be extrapolated.
    for train, test in KFold(N_FOLDS, shuffle=True, random_state=random_state).split(values):
        line = Line(distances[train], values[train], bounds)
        guesses[0, test] = line.predict(distances[test])[:, 0]
        guesses[1, test] = values[train].mean()
    return Errors(*np.abs(differences(guesses, values)).mean(axis=1).tolist())


def given_bounds(name: str, bounds: Any, values: NDArray[np.float64]) -> Bounds:
    """The user's range, which must hold the values seen."""
    try:
        low, high = map(float, bounds)
    except (TypeError, ValueError):
        raise InputError(
            f"`bounds=` needs a pair (low, high) for {name}; got {bounds!r}."
        ) from None
    if not low <= values.min() <= values.max() <= high:
        raise InputError(
            f"`bounds=` keeps {name} within {low:g} to {high:g}, but on the batches it runs from "
            f"{values.min():g} to {values.max():g}. Widen them."
        )
    return Bounds(low, high)


def bounds_of(
    metric: Metric, target: Target, y: NDArray[Any], values: NDArray[np.float64]
) -> Bounds:
    """The metric's own range where it is known, or else one that its `values` suggest."""
    formula = formula_of(metric)
    if formula is FORMULAS["coverage"]:
        return Bounds(0.0 if y.any(axis=1).all() else -1.0, y.shape[1] - 1.0)
    if formula is FORMULAS["brier"] and target.kind == "binary":
        return Bounds(0.0, 1.0)
    if formula is not None and formula.bounds != UNBOUNDED:
        return Bounds(*formula.bounds)
    if is_named(metric):
        known = (span for starts, span in _SKLEARN_SCORES.items() if metric.name.startswith(starts))
        return Bounds(*next(known, (0.0, 1.0 if metric.higher_is_better else math.inf)))
    # A regression score such as R² turns negative under shift, however positive it has been.
    if values.min() < 0 or (metric.higher_is_better and target.kind == "regression"):
        return Bounds(*UNBOUNDED)
    is_share = metric.higher_is_better and values.max() <= 1
    return Bounds(0.0, 1.0 if is_share else math.inf, assumed=True)


def summary_row(errors: Errors, pvalue: float) -> dict[str, Any]:
    """A useless line often has the lower error by luck, so it must also pass the F test."""
    return {
        "error": errors.line,
        "error_of_mean": errors.mean,
        "ratio": errors.line / errors.mean if errors.mean else math.nan,
        "pvalue": pvalue,
        "verdict": BETTER if errors.line < errors.mean and pvalue < ALPHA else NO_BETTER,
    }


def sentence(metric: str, row: dict[str, Any], bounds: Bounds) -> str:
    error, error_of_mean = row["error"], row["error_of_mean"]
    evidence = f"error {error:.3g} against {error_of_mean:.3g}"
    if not error_of_mean:
        evidence = "it was the same on every batch, so the interval means nothing"
    elif row["verdict"] == NO_BETTER and row["ratio"] < 1 and row["pvalue"] < 1:
        evidence += f", which may be chance: {p_equals(row['pvalue'])}"
    text = f"{metric}: {row['verdict']} ({evidence})."
    if bounds.assumed:
        text += f" Assumed to lie within {bounds.low:g} to {bounds.high:g}; `bounds=` sets that."
    return text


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
        `{metric name: (low, high)}`, for a metric of your own.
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
        self._bounds, self._target = self._bounds_for(scored), scored.target
        distances = pd.DataFrame(
            self._with_confidence(each, X)
            for each, (X, _) in zip(measured, batches.values(), strict=True)
        )
        self.distances_, self.scores_ = distances, scored.values
        self._positive_class = positive_class(scored.metrics, scored.target)
        self._refuse_training_rows(batches)
        self._sizes = [X.shape[0] for X, _ in batches.values()]
        self._lines, self._summary = {}, {}
        for name, values in self.scores_.items():
            data = distances.to_numpy(), values.to_numpy(), self._bounds[name]
            self._lines[name] = Line(*data)
            errors = cross_validated_errors(*data, self._seed)
            self._summary[name] = summary_row(errors, self._lines[name].pvalue)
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
        weight = min(1, np.shape(X_new)[0] / float(np.median(self._sizes)))
        rows = [line.predict(point, weight)[0] for line in self._lines.values()]
        if far := self._far_features(distances):
            warn(
                f"X_new lies far outside the labelled batches ({'; '.join(far)}), so there is no "
                "estimate. Label some of its rows, and fit again."
            )
            rows = [np.array([np.nan, each.low, each.high]) for each in self._bounds.values()]
        return pd.DataFrame(rows, index=self._lines, columns=COLUMNS).rename_axis("metric")

    def summary(self) -> pd.DataFrame:
        """How far to trust the estimates.

        Returns
        -------
        pandas.DataFrame
            A row per metric. `error` is the line's mean absolute error under 4-fold
            cross-validation over the batches, `error_of_mean` that of guessing the mean, and
            `ratio` the first over the second. `pvalue` is from the F test of the line against a
            constant. The `verdict` is "better than guessing the mean" only if the ratio is below 1
            and the p-value below 0.05.
        """
        self._check_fitted()
        return pd.DataFrame.from_dict(self._summary, orient="index").rename_axis("metric")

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
        from modelcmp.plots.charts import draw_trend

        self._check_fitted()
        metric = next(iter(self._lines)) if metric is None else metric
        feature = self._features[0] if feature is None else feature
        check_choice("metric", metric, self._lines)
        check_choice("feature", feature, self._features)
        x, y = self.distances_[feature].to_numpy(), self.scores_[metric].to_numpy()
        grid = np.linspace(x.min(), x.max(), 200)
        line = Line(x[:, None], y, self._bounds[metric])
        return draw_trend(
            x,
            y,
            line=pd.DataFrame(line.predict(grid[:, None]), index=grid, columns=COLUMNS),
            xlabel=f"{FEATURES[feature]} from the training rows"
            if feature in DISTANCES
            else "error that the model expects",
            ylabel=metric,
            ax=ax,
            width=width,
        )

    def __repr__(self) -> str:
        distances = listed(FEATURES[feature] for feature in self._features)
        if not self._lines:
            return f"PerformanceEstimator on {distances}, not fitted yet."
        verdicts = [sentence(name, row, self._bounds[name]) for name, row in self._summary.items()]
        basis = (
            f"Fitted to the {distances} of {len(self._sizes)} batches. "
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
        bounds = {
            metric.name: bounds_of(metric, scored.target, scored.y, scored.values[metric.name])
            for metric in scored.metrics
        }
        for name, given in self._given_bounds.items():
            check_choice("bounds", name, bounds)
            bounds[name] = given_bounds(name, given, scored.values[name])
        return bounds

    def _refuse_training_rows(self, batches: Mapping[str, Batch]) -> None:
        """Rows of few distinct values are in X_train by chance, as often as it repeats its own."""
        tables = {"X_train": self._X_train} | {name: X for name, (X, _) in batches.items()}
        ends = np.cumsum([X.shape[0] for X in tables.values()])
        known, *parts = np.split(row_codes(stacked(tables)), ends[:-1])
        by_chance = np.mean(np.bincount(known)[known] > 1)
        for name, rows in zip(batches, parts, strict=True):
            n_seen = int(np.isin(rows, known).sum())
            if binom.sf(n_seen - 1, len(rows), 0.1 + 0.9 * by_chance) < 1e-4:
                raise InputError(
                    f"Of the {len(rows):,} rows of {name}, {n_seen:,} are also in X_train, and "
                    "would flatter the model. Use rows that it was not trained on."
                )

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
