"""One fit: clone, seed, train, predict once, score, and sample the outputs for later checks."""

import hashlib
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.pipeline import Pipeline

from modelcmp.errors import FitError, InputError, UndefinedMetricError
from modelcmp.evaluation.candidates import Candidate, hand_over_groups, seed_model
from modelcmp.evaluation.dataset import Dataset
from modelcmp.evaluation.functions import FunctionModel
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.responses import predict_outputs
from modelcmp.metrics.scoring import score_outputs
from modelcmp.metrics.target import Target
from modelcmp.scores.record import ALL_ROWS, Fit, Key
from modelcmp.splits.splitter import Split

# The most output values that the score of shuffled predictions is computed from.
_CHANCE_BUDGET = 1_000_000
_EXTRA_ROWS = 24
_WRAPPED = ("estimator_", "regressor_", "final_estimator_")

# The last bits of a number change with the number of threads.
TOLERANCE = 1e-6
_BLOCKS = 12
# The name of an output that only the sample has.
EXTRA = "extra"


@dataclass(frozen=True)
class Job:
    """One fit to be done, without its data, which travels apart."""

    key: Key
    model: Candidate
    split: Split
    # The metrics to score on this split alone; leave-one-out pools the others later.
    metric_names: tuple[str, ...]
    seed: int
    sklearn_config: Mapping[str, Any]
    keep_predictions: bool = False
    raise_errors: bool = False
    keep_sample: bool = False
    # Outputs to compute although no metric needs them.
    further_outputs: tuple[str, ...] = ()

    def metrics(self, data: Dataset) -> list[Metric]:
        return [metric for metric in data.metrics if metric.name in self.metric_names]

    def failed(self, cause: str, **details: Any) -> Fit:
        names = () if self.key.fold == ALL_ROWS else self.metric_names
        return Fit(self.key, dict.fromkeys(names, math.nan), error=cause, **details)


def run_job(data: Dataset, job: Job) -> Fit:
    split, model = job.split, job.model
    details: dict[str, Any] = {"n_train": split.n_train, "n_test": split.n_test}
    try:
        with config_context(**_config(data, job)):
            train, test = split.train, split.test
            estimator, details["fit_time"] = fitted_clone(data, model, train, job.seed, job.key)
            model.is_valid = True
            details["best_params"] = {} if model.is_plain else _best_params(estimator)
            X_test = data.features(model, test, train)
            responses = [*(metric.response for metric in data.metrics), *job.further_outputs]
            started = time.perf_counter()
            outputs = predict_outputs(estimator, X_test, responses, data.target)
            if isinstance(estimator, FunctionModel):  # it trains and predicts in one call
                details["fit_time"] += time.perf_counter() - started
            elif set(responses) != {"estimator"}:  # such a scorer predicts for itself
                details["predict_time"] = time.perf_counter() - started
            if job.key.fold == ALL_ROWS:
                return Fit(job.key, **details, **_training_scores(data, outputs))
            if job.keep_predictions:
                details |= {"rows": test, "outputs": _arrays(outputs)}
            values, failure = score(data, job.metrics(data), test, outputs)
            if failure and job.raise_errors:
                raise UndefinedMetricError(failure)
            if job.keep_sample:
                arrays = _arrays(outputs) | _extra_output(data, job, estimator)
                details["sample"] = sample_of(arrays, data.target)
            return Fit(job.key, values, error=failure, **details)
    except Exception as error:
        cause = " ".join(str(error).split())
        if not isinstance(error, InputError):
            cause = f"{type(error).__name__}: {cause}"
        if not job.raise_errors:
            return job.failed(cause, **details)
        kind = UndefinedMetricError if isinstance(error, UndefinedMetricError) else FitError
        raise kind(
            f"The fit of {job.key} failed. {cause.rstrip('.')}. "
            + " ".join([*data.notes, "To record failures and go on, pass `error_score=nan`."])
        ) from error


def score(
    data: Dataset, metrics: Sequence[Metric], rows: Any, outputs: Mapping[str, Any]
) -> tuple[dict[str, float], str | None]:
    """The scores on `rows`, and the reason if a metric is undefined there. It spares the others."""
    as_given = None if data.as_pandas is None else partial(data.truth_as_given, rows)
    names = [metric.name for metric in metrics]
    try:
        values = score_outputs(metrics, data.target, data.rows.take(rows), outputs, as_given)
    except UndefinedMetricError as error:
        if len(metrics) == 1:
            return {names[0]: math.nan}, str(error)
        return {m.name: score(data, [m], rows, outputs)[0][m.name] for m in metrics}, str(error)
    return dict(zip(names, values, strict=True)), None


def fitted_clone(
    data: Dataset, model: Candidate, train: NDArray[Any], seed: int, key: Key
) -> tuple[Any, float]:
    """A fitted clone, and the seconds that fitting took."""
    estimator = model.fresh()
    if isinstance(estimator, FunctionModel):
        estimator.target = data.target
    if model.needs_seed:
        seed_model(estimator, seed, key)
    if data.rows.groups is not None and model.splits_by_groups:
        hand_over_groups(estimator, data.rows.groups[train])
    X_train, params = data.features(model, train, train), data.fit_params(model, train)
    y_train = data.targets(train, X_train)
    started = time.perf_counter()
    estimator.fit(X_train, y_train, **params)
    return estimator, time.perf_counter() - started


def _config(data: Dataset, job: Job) -> Mapping[str, Any]:
    if job.model.is_plain and job.model.is_valid:
        unchecked = {"assume_finite": True} if data.is_finite else {}
        return {**job.sklearn_config, **unchecked, "skip_parameter_validation": True}
    if data.rows.groups is not None and job.model.needs_routing:
        return {**job.sklearn_config, "enable_metadata_routing": True}
    return job.sklearn_config


def _extra_output(data: Dataset, job: Job, fitted: Any) -> dict[str, NDArray[Any]]:
    """The model's finest output on a few rows: labels, or a lone test row, hide most edits."""
    if isinstance(fitted, FunctionModel):  # further rows would train it again
        return {EXTRA: fitted.last_output}
    method = next(filter(partial(hasattr, fitted), ("predict_proba", "decision_function")), None)
    train, test = job.split.train, job.split.test
    if method is None and len(test) >= _EXTRA_ROWS:
        return {}
    spread = train[:: len(train) // _EXTRA_ROWS + 1]
    rows = np.sort(np.concatenate([test, spread])[:_EXTRA_ROWS])
    try:
        output = getattr(fitted, method or "predict")(data.features(job.model, rows, train))
        return {EXTRA: np.asarray(output)} if np.size(output) and np.ndim(output) else {}
    except Exception:  # nobody asked for this output, so it need not work
        return {}


def _best_params(fitted: Any, prefix: str = "") -> dict[str, Any]:
    """What a search chose, be it the model, a named part of it, or an estimator that it wraps."""
    state = getattr(fitted, "__dict__", {})
    if "best_params_" in state:
        return {prefix + name: _plain(value) for name, value in state["best_params_"].items()}
    parts = [
        *(fitted.steps if isinstance(fitted, Pipeline) else ()),
        *state.get("named_estimators_", {}).items(),
        *((name[:-1], state[name]) for name in _WRAPPED if name in state),
    ]
    return {
        name: value
        for step, part in parts
        for name, value in _best_params(part, f"{prefix}{step}__").items()
    }


def _plain(value: Any) -> Any:
    """A number, a word or None as it is, and anything else as text, so that it can be saved."""
    value = value.item() if isinstance(value, np.generic) else value
    is_finite = isinstance(value, float) and math.isfinite(value)
    return value if is_finite or isinstance(value, str | int | None) else repr(value)


def _arrays(outputs: Mapping[str, Any]) -> dict[str, NDArray[Any]]:
    return {name: output for name, output in outputs.items() if name != "estimator"}


def _training_scores(data: Dataset, outputs: Mapping[str, Any]) -> dict[str, Any]:
    """Score a fit on its own rows, and on pairings of each truth with other rows' predictions."""
    n, arrays = len(data.rows), _arrays(outputs)
    size = max((output.size for output in arrays.values()), default=n)
    # All n cyclic shifts are all n² pairings; past the budget, a random choice of them.
    rng = np.random.default_rng(0)
    order, shifts = rng.permutation(n), rng.permutation(n)[: max(1, _CHANCE_BUDGET // size)]
    truth = np.tile(order, len(shifts))
    partners = order[(np.arange(n) + shifts[:, None]) % n].ravel()
    shuffled = {name: output[partners] for name, output in arrays.items()}
    of_outputs = [metric for metric in data.metrics if metric.response in shuffled]
    return {
        "training_values": score(data, data.metrics, np.arange(n), outputs)[0],
        "chance_values": score(data, of_outputs, truth, shuffled)[0],
    }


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
