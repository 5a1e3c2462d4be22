"""From predictions on one test set to a `Comparison`."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.analysis.comparison import Comparison, with_warnings
from modelcmp.analysis.data.dependence import (
    describe_rows,
    neighbour_correlation,
    subgroup_columns,
    subgroup_labels,
    time_level,
)
from modelcmp.analysis.data.folds import fold_scores
from modelcmp.analysis.data.one_test_set import TestSet, with_equal_tasks
from modelcmp.analysis.data.predictions import GivenTestSet, prepare_predictions
from modelcmp.analysis.data.run_inputs import split_runs
from modelcmp.analysis.data.runs import with_runs
from modelcmp.analysis.data.selection import select
from modelcmp.analysis.methods.choice import PAIR_TESTS
from modelcmp.analysis.methods.records import TestOptions
from modelcmp.analysis.subgroups import with_subgroups
from modelcmp.design import Design
from modelcmp.errors import Note, about_model
from modelcmp.metrics.scoring import check_weighable, score_outputs
from modelcmp.rows import Rows
from modelcmp.scores.record import SOLE_DATASET, DatasetInfo, Fit, FitKey, Record, frame_of
from modelcmp.scores.scores import Scores
from modelcmp.stats.result import Alternative

# The scores by model and metric.
_Values = dict[str, dict[str, float]]


def compare_predictions(
    y_true: Any,
    predictions: Mapping[Any, Any] | pd.DataFrame,
    *,
    scoring: Any = None,
    pos_label: Any = None,
    threshold: float | Mapping[Any, float] | None = None,
    groups: Any = None,
    sample_weight: Any = None,
    by: Any = None,
    runs: str | bool | None = None,
    ordered: bool | None = None,
    horizon: int | None = None,
    test: str | None = None,
    alpha: float = 0.05,
    alternative: Alternative = "two-sided",
    margin: float | None = None,
    margin_test: str = "equivalence",
    control: str | None = None,
    correction: str = "holm",
    n_resamples: int = 2000,
    random_state: Any = 0,
) -> Comparison:
    """Compare models by their predictions on one test set, without fitting anything.

    On independent rows, accuracy gets McNemar's test, ROC AUC gets DeLong's, and any other metric
    a paired or an adjusted t-test. Groups are tested whole, and rows in time order get the cosine
    t-test. One model alone gets its score with an interval.

    Parameters
    ----------
    y_true : array-like
        The true labels or values.
    predictions : mapping or pandas.DataFrame
        Each model's labels, scores, probabilities or regression outputs, by name.
    scoring : str, scorer, Metric or a list of them, optional
        As in `evaluate`. The first metric is tested.
    pos_label : optional
        The positive one of two classes, which a single column of scores is for. Needed unless
        the labels are 0 and 1, ±1, booleans, or "no" and "yes".
    threshold : float or mapping, optional
        For metrics of labels, a score at or above it predicts the class that the scores are for.
        A mapping gives each model its own.
    groups : array-like, optional
        A label for each row, such as its patient. Rows of a group need not be independent.
    sample_weight : array-like, optional
        A sampling weight for each row. Scaling them all changes nothing.
    by : array-like, optional
        A subgroup for each row, such as its age band. The comparison is repeated within each.
        Several columns, as a list or a DataFrame, make a subgroup of each combination.
    runs : str or bool, optional
        For several training runs of each model, which get the two-way t-test: the column of
        `predictions` that names each row's run, or True if each model has a list of runs. By
        default, a column named like a seed or a run.
    ordered : bool, optional
        Whether to test over time. By default that is done if the index has dates, or if
        neighbouring rows are correlated. Rows of the same date are taken together.
    horizon : int, optional
        For `test="diebold-mariano"`, how many steps ahead the forecasts look. By default 1.
    test, alpha, alternative, margin, margin_test, control, correction, n_resamples, random_state
        As in `compare_scores`.

    Returns
    -------
    Comparison

    References
    ----------
    Dietterich, T. G. (1998). Approximate statistical tests for comparing supervised
    classification learning algorithms. Neural Computation 10(7), 1895–1923.

    Examples
    --------
    >>> truth = ["cat", "dog"] * 20
    >>> compare_predictions(truth, {"sharp": truth, "lazy": ["cat"] * 40}).winner
    'sharp'
    """
    options = TestOptions(
        test=test,
        alpha=alpha,
        alternative=alternative,
        margin=margin,
        margin_test=margin_test,
        control=control,
        correction=correction,
        n_resamples=n_resamples,
        random_state=random_state,
        horizon=horizon,
    )
    split = split_runs(predictions, runs, y_true)
    given = prepare_predictions(
        split.for_one_run("y_true", y_true),
        split.outputs,
        scoring=scoring,
        pos_label=pos_label,
        threshold=split.by_run(threshold),
    )
    about = {"groups": groups, "sample_weight": sample_weight, **subgroup_columns(by)}
    about = {name: split.for_one_run(f"`{name}=`", values) for name, values in about.items()}
    given = replace(given, model_of=split.model_of)
    subgroups = [about.pop(key) for key in subgroup_columns(by)] or None
    return compare_on_test_set(given, options, ordered=ordered, by=subgroups, **about)


def compare_on_test_set(
    given: GivenTestSet,
    options: TestOptions,
    *,
    groups: Any,
    sample_weight: Any,
    by: Any,
    ordered: bool | None,
) -> Comparison:
    """Work out how the rows depend on each other, test the models on them, and warn."""
    options.check_models([*dict.fromkeys(given.model_of.values() or given.outputs)], fewest=1)
    ordered = stated_order(ordered, options)
    subgroups = None if by is None else subgroup_labels(by, len(given.y), given.index)

    def described(ordered: bool | None) -> tuple[Rows, list[Note]]:
        rows, notes = describe_rows(
            given.y,
            given.index,
            groups=groups,
            sample_weight=sample_weight,
            subgroups=subgroups,
            ordered=ordered,
        )
        return rows if given.tasks is None else with_equal_tasks(rows, given.tasks), notes

    rows, notes = described(ordered)
    values = _score(given, rows)
    names = tuple(metric.name for metric in given.metrics)
    if ordered is None and not rows.ordered and rows.groups is None:
        independent = _test_set(given, rows, values, names[0])
        if correlation := neighbour_correlation(
            independent, given.model_of, given.index, subgroups
        ):
            rows = replace(rows, ordered=True)
            notes.append(_note_on_neighbours(independent.unit, correlation))
    cautions = given.cautions
    if rows.ordered and not (ordered or _fits_series(options)):
        rows, notes = described(ordered=False)
        cautions += (
            "The rows have dates or resemble their neighbours, but this test ignores their order, "
            "so its p-value may be too small. Leave `test=` out.",
        )
    scores = _as_scores(given, rows, values, notes)
    retest = partial(_compare_by_metric, given, rows, values, subgroups, scores, options)
    result = retest(metric=names[0])
    return with_warnings(
        replace(
            result,
            metrics=names,
            notes=(*cautions, *result.notes),
            cautions=(*cautions, *result.cautions),
            _retest=retest,
        )
    )


def _compare_by_metric(
    given: GivenTestSet,
    rows: Rows,
    values: _Values,
    subgroups: pd.Series | None,
    scores: Scores,
    options: TestOptions,
    *,
    metric: str,
) -> Comparison:
    data = _test_set(given, rows, values, metric)
    selection = select(scores, metric)
    if given.model_of:
        over_runs = fold_scores(selection, SOLE_DATASET, selection.rows, scores.models)
        data = with_runs(data, given.model_of, over_runs)
    result = Comparison._of(data, options, selection)
    if subgroups is None:
        return result
    return with_subgroups(result, data, subgroups, options, time_level(given.index))


def _test_set(given: GivenTestSet, rows: Rows, values: _Values, metric: str) -> TestSet:
    scorer = next(each for each in given.metrics if each.name == metric)
    return TestSet(
        metric,
        _design(given, rows),
        scorer,
        given.target,
        rows,
        {model: outputs[scorer.response] for model, outputs in given.outputs.items()},
        {model: own[metric] for model, own in values.items()},
        tasks=given.tasks,
        is_sequential=given.is_sequential,
    )


def _design(given: GivenTestSet, rows: Rows) -> Design:
    grouped = rows.groups is not None and not rows.ordered
    if not given.model_of:
        return Design("holdout", grouped=grouped)
    return Design("runs", max(Counter(given.model_of.values()).values()), grouped=grouped)


def _score(given: GivenTestSet, rows: Rows) -> _Values:
    if rows.weights is not None:
        check_weighable(given.metrics)
    names, values = [metric.name for metric in given.metrics], {}
    for model, outputs in given.outputs.items():
        with about_model(model):
            scores = score_outputs(given.metrics, given.target, rows, outputs)
        values[model] = dict(zip(names, scores, strict=True))
    return values


def stated_order(ordered: bool | None, options: TestOptions) -> bool | None:
    """Asking for a test of time series says that the rows are one."""
    is_implied = any(test.needs_order for test in PAIR_TESTS if test.name == options.test)
    return True if ordered is None and is_implied else ordered


def _fits_series(options: TestOptions) -> bool:
    named = [test for test in PAIR_TESTS if test.name == options.test]
    settings = ("series", "runs and rows", "sequence")
    return not named or any(test.fits(setting) for test in named for setting in settings)


def _note_on_neighbours(unit: str, correlation: float) -> Note:
    return Note(
        f"Neighbouring {unit}s are correlated (autocorrelation {correlation:.2f}), so the test is "
        f"that for {unit}s in order.",
        "Pass `groups=` if they come in clusters, or `ordered=False` if they are merely sorted.",
    )


def _as_scores(given: GivenTestSet, rows: Rows, values: _Values, notes: list[Note]) -> Scores:
    """The scores and predictions in the form that can be saved and tested again."""
    target, positions, fits = given.target, np.arange(len(rows)), {}
    design, n_runs = _design(given, rows), Counter[str]()
    for name, outputs in given.outputs.items():
        model = given.model_of.get(name, name)
        key = FitKey(SOLE_DATASET, model, n_runs[model], 0)
        n_runs[model] += 1
        kept = {response: output.copy() for response, output in outputs.items()}
        fits[key] = Fit(key, values[name], n_test=len(rows), rows=positions, outputs=kept)
    info = DatasetInfo(
        n_rows=len(rows),
        regression=target.kind == "regression",
        grouped=design.grouped,
        rows=rows.take(positions),
        classes=target.classes,
        pos_label=target.pos_label,
        weighted=rows.weights is not None,
        tasks=given.tasks,
        sequential=given.is_sequential,
    )
    if len(fits) > 1 and not given.model_of:
        notes = [*notes, Note("The verdict is about these trained models, not their learners.")]
    record = Record(
        frame=frame_of(fits.values()),
        design=design,
        metrics=given.described,
        notes=(*given.notes, *notes),
        datasets={SOLE_DATASET: info},
        fits=fits,
    )
    return Scores(record)
