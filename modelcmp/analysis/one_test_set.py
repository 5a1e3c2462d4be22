"""From predictions or scores per item on one test set to a `Comparison`."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.analysis.comparison import Comparison, with_warnings
from modelcmp.analysis.data import dependence
from modelcmp.analysis.data.folds import fold_scores
from modelcmp.analysis.data.items import item_inputs
from modelcmp.analysis.data.one_test_set import FITTED_MODELS, Inputs, TestSet, with_equal_tasks
from modelcmp.analysis.data.predictions import prediction_inputs
from modelcmp.analysis.data.runs import listed_runs, split_runs, with_runs
from modelcmp.analysis.data.selection import select
from modelcmp.analysis.methods.choice import PAIR_TESTS
from modelcmp.analysis.methods.records import TestOptions
from modelcmp.analysis.subgroups import with_subgroups
from modelcmp.choices import Keywords, some_names, trying_offers
from modelcmp.design import Design
from modelcmp.errors import InputError, Note, check_choice
from modelcmp.metrics.items import samples_asked_for
from modelcmp.metrics.scoring import check_weighable
from modelcmp.readers.item_sources import opened
from modelcmp.readers.options import Options, as_names
from modelcmp.scores.record import SOLE_DATASET, DatasetInfo, Fit, FitKey, Record, frame_of
from modelcmp.scores.scores import Scores
from modelcmp.stats.result import Alternative
from modelcmp.wording import counted, direction_text

_SETTINGS_THAT_ALLOW_FOR_ORDER = ("series", "runs and rows", "sequence")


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
    options = TestOptions.from_arguments(locals())
    split = split_runs(predictions, runs, y_true)
    y_true, threshold = split.for_one_run("y_true", y_true), split.by_run(threshold)
    given = prediction_inputs(
        y_true, split.outputs, scoring=scoring, pos_label=pos_label, threshold=threshold
    )
    about = {"groups": groups, "sample_weight": sample_weight, **dependence.subgroup_columns(by)}
    about = {name: split.for_one_run(f"`{name}=`", values) for name, values in about.items()}
    return _compare(replace(given, about=about, model_of=split.model_of), options, ordered)


def compare_items(
    scores: Any,
    *,
    item: str | Sequence[str] | None = None,
    metric: str | None = None,
    missing: str = "raise",
    groups: Any = None,
    ordered: bool | None = None,
    statistic: Callable[[dict[str, float]], float] | None = None,
    higher_is_better: bool | None = None,
    sample_weight: Any = None,
    by: Any = None,
    runs: str | bool | None = None,
    macro: Any = None,
    sequential: bool = False,
    horizon: int | None = None,
    models: Sequence[str] | None = None,
    columns: Mapping[str, Any] | None = None,
    rows: str | None = None,
    drop: str | Sequence[str] | None = None,
    where: Mapping[str, Any] | None = None,
    sheet: str | int | None = None,
    encoding: str = "utf-8",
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
    """Compare models by a score for each question, hour or sentence, with no truth column.

    Scores are paired by the item's id, and an item's repeated samples are averaged. Independent
    items get McNemar's test if every score is 0 or 1, and otherwise the paired t-test. Groups,
    weights, and few or skewed scores get the adjusted t-test, and items in time order the cosine
    t-test. One model alone gets its score with an interval.

    Parameters
    ----------
    scores : mapping, pandas.DataFrame, path or list of paths
        A mapping gives each model an array, a Series indexed by item, a frame or a file; a row
        of a 2-D array holds one item's samples. A frame or a file has a column per model, or a
        row per item and model. Several files hold a model each. A file may be a log of
        lm-evaluation-harness or Inspect.
    item : str or list of str, optional
        The column, or columns, of the items' ids. By default they are found by name.
    metric : str, optional
        The column of scores, or a log's scorer or filter. For unnamed scores, what to call them.
        `"pass@5"` and the like are computed from each item's samples.
    missing : {"raise", "drop-items", "drop-models", "worst"}
        What to do if a model lacks some items, or some of an item's samples. `"worst"` gives
        each the worst score that occurs.
    groups : str or array-like, optional
        A label for each item, such as its passage. Items of a group need not be independent.
        Like `sample_weight` and `by`, it is a column's name, a Series indexed by item, or values
        in the order of the rows.
    ordered : bool, optional
        Whether the items are a time series. By default they are if their ids are dates, or if
        neighbouring items are correlated. Items of the same date are taken together.
    statistic : callable, optional
        A corpus metric, such as BLEU. Each model then has columns of counts, and this takes a
        dict of their sums: `lambda s: s["edits"] / s["words"]`.
    higher_is_better : bool, optional
        Needed unless the metric's name or the log gives the direction.
    sample_weight : str or array-like, optional
        A sampling weight for each item. Scaling them all changes nothing.
    by : str or array-like, optional
        A subgroup for each item, such as its subject. The comparison is repeated within each.
        A list of columns makes a subgroup of each combination.
    runs : str or bool, optional
        For several training runs of each model, which get the two-way t-test: their column, or
        True if each model has a list of runs. By default, a column named like a seed or a run.
        False averages that column's rows as samples.
    macro : str or array-like, optional
        A task for each item. The score is then the mean of the tasks' means, as on leaderboards.
    sequential : bool
        Whether the verdict must stay valid however often it is computed as items are added, so
        that an evaluation can stop once it is clear. The items must come in random order.
    horizon : int, optional
        For `test="diebold-mariano"`, how many steps ahead the forecasts look. By default 1.
    models : list of str, optional
        The models to compare; in a wide table, their columns. By default all.
    columns : mapping, optional
        As in `read_scores`, for the roles `model`, `item`, `run`, `sample`, `metric` and `value`.
    rows : {"items", "models"}, optional
        What a row of a wide table is. By default an item.
    drop, where, sheet, encoding
        As in `read_scores`.
    test, alpha, alternative, margin, margin_test, control, correction, n_resamples, random_state
        As in `compare_scores`.

    Returns
    -------
    Comparison

    See Also
    --------
    compare_predictions : For predictions and the truth that they are scored against.

    References
    ----------
    Miller, E. (2024). Adding error bars to evals: a statistical approach to language model
    evaluations. arXiv:2411.00640.

    Koehn, P. (2004). Statistical significance tests for machine translation evaluation.
    Proceedings of EMNLP 2004, 388–395.

    Examples
    --------
    >>> marks = {"tuned": [1, 1, 1, 1, 0] * 10, "base": [1, 0, 1, 1, 0] * 10}
    >>> result = compare_items(marks, metric="accuracy")
    >>> result.winner, round(result.pvalue, 5)
    ('tuned', 0.00195)
    """
    options = TestOptions.from_arguments(locals())
    if statistic is not None and not callable(statistic):
        raise InputError(
            "`statistic=` must be a function of the sums of the counts, such as "
            f'lambda s: s["edits"] / s["words"]; got {statistic!r}.'
        )
    if statistic is not None and macro is not None:
        raise InputError(
            "`macro=` averages the tasks' mean scores, and `statistic=` is not a mean. Omit one; "
            "`by=` compares within each task."
        )
    if higher_is_better is None and samples_asked_for(metric):
        higher_is_better = True
    model_of: Mapping[str, str] | None = {} if runs is False else None
    if runs is True:
        listed = listed_runs(_only(scores, models))
        scores, model_of, models = listed.outputs, listed.model_of, None
    elif runs:
        columns = {**(columns or {}), "run": runs}
    labels = {"groups": groups, **dependence.subgroup_columns(by), "macro": macro}
    sources = opened(scores, [v for v in labels.values() if isinstance(v, str)], sheet, encoding)

    def attempt(chosen: Keywords) -> Inputs:
        about = labels | {"groups": chosen["groups"], "sample_weight": sample_weight}
        reading = Options(
            **{keyword: value for keyword, value in chosen.items() if keyword != "groups"},
            about={keyword: values for keyword, values in about.items() if values is not None},
            wants_counts=statistic is not None,
            is_series=bool(_stated_order(ordered, options)),
        )
        return item_inputs(sources, reading, missing, statistic, model_of)

    keywords = {"item": item, "metric": metric, "models": models, "groups": groups, "rows": rows}
    keywords |= {"columns": columns, "drop": drop, "where": where}
    given = trying_offers(attempt, keywords | {"higher_is_better": higher_is_better}, _outline)
    if sequential and len(given.models) < len(given.outputs):
        raise InputError(
            "More items do not shrink the variation between training runs, so `sequential=` takes "
            "one run of each model. Leave it out."
        )
    return _compare(given, options, ordered, is_sequential=bool(sequential))


def _only(scores: Any, models: Sequence[str] | None) -> Any:
    if models is None or not isinstance(scores, Mapping):
        return scores
    by_name = {str(name): own for name, own in scores.items()}
    for name in as_names(models):
        check_choice("models", name, by_name)
    return {name: by_name[name] for name in as_names(models)}


def _outline(given: Inputs) -> str:
    ((metric, (_, info)),) = given.metrics.items()
    size = f"{some_names(given.models, 'model')} on {counted(len(given.y), 'item')}"
    return f"{size}; {metric}, {direction_text(info.higher_is_better)}"


def _stated_order(ordered: bool | None, options: TestOptions) -> bool | None:
    """Asking for a test of time series says that the rows are one."""
    is_implied = any(test.needs_order for test in PAIR_TESTS if test.name == options.test)
    return True if ordered is None and is_implied else ordered


def _compare(
    given: Inputs, options: TestOptions, ordered: bool | None, *, is_sequential: bool = False
) -> Comparison:
    """Work out how the rows depend on each other, and test the models on them."""
    options.check_models(given.models, fewest=1)
    ordered, subgroups = _stated_order(ordered, options), dependence.subgroup_labels(given)
    test_sets, notes = _test_sets(given, subgroups, ordered, is_sequential)
    if test_sets[0].rows.ordered and not ordered and _ignores_order(options.test):
        test_sets, notes = _test_sets(given, subgroups, False, is_sequential)
        test_sets = [replace(data, ignores_order=True) for data in test_sets]
    by_metric = {data.metric: data for data in test_sets}
    scores = _as_scores(given, test_sets, notes)
    retest = partial(_compare_by_metric, given, by_metric, subgroups, scores, options)
    result = retest(metric=test_sets[0].metric)
    return with_warnings(replace(result, metrics=tuple(by_metric), _retest=retest))


def _ignores_order(name: str | None) -> bool:
    named = [test for test in PAIR_TESTS if test.name == name]
    fits = (test.fits(setting) for test in named for setting in _SETTINGS_THAT_ALLOW_FOR_ORDER)
    return bool(named) and not any(fits)


def _test_sets(
    given: Inputs, subgroups: pd.Series | None, ordered: bool | None, is_sequential: bool
) -> tuple[list[TestSet], list[Note]]:
    """One for each metric, with each training run as a model; and notes on what was inferred."""
    rows, notes = dependence.describe_rows(given, subgroups, ordered)
    if (tasks := given.about.get("macro")) is not None:
        tasks = pd.factorize(dependence.sortable(tasks), sort=True)[0]
        rows = with_equal_tasks(rows, tasks)
    if rows.weights is not None:
        check_weighable([scorer for scorer, _ in given.metrics.values()])
    n_runs = max(Counter(given.model_of.values()).values(), default=1)
    is_grouped = rows.groups is not None and not rows.ordered
    design = Design("runs" if given.model_of else "holdout", n_runs, grouped=is_grouped)
    test_sets = []
    for name, (scorer, _) in given.metrics.items():
        outputs = {model: own[scorer.response] for model, own in given.outputs.items()}
        data = TestSet(name, design, scorer, given.target, rows, outputs, tasks=tasks)
        test_sets.append(replace(data, scores=data.means, is_sequential=is_sequential))
    if ordered is not None or rows.ordered or is_grouped:
        return test_sets, notes
    first = test_sets[0]
    correlation = dependence.neighbour_correlation(first, given.model_of, given.index, subgroups)
    if correlation is None:
        return test_sets, notes
    note = Note(
        f"Neighbouring {first.unit}s are correlated (autocorrelation {correlation:.2f}), so they "
        "are tested as a time series.",
        "Pass `groups=` if they come in clusters, or `ordered=False` if they are merely sorted.",
    )
    return [replace(data, rows=replace(rows, ordered=True)) for data in test_sets], [note]


def _compare_by_metric(
    given: Inputs,
    test_sets: Mapping[str, TestSet],
    subgroups: pd.Series | None,
    scores: Scores,
    options: TestOptions,
    *,
    metric: str,
) -> Comparison:
    data, selection = test_sets[metric], select(scores, metric)
    if given.model_of:
        over_runs = fold_scores(selection, SOLE_DATASET, selection.rows, scores.models)
        data = with_runs(data, given.model_of, over_runs)
    result = Comparison._of(data, options, selection)
    if subgroups is None:
        return result
    return with_subgroups(result, data, subgroups, options, dependence.time_level(given.index))


def _as_scores(given: Inputs, test_sets: list[TestSet], notes: list[Note]) -> Scores:
    """The scores and predictions in the form that can be saved and tested again."""
    first, positions = test_sets[0], np.arange(len(given.y))
    fits, n_runs = {}, Counter[str]()
    for name, outputs in given.outputs.items():
        model = given.model_of.get(name, name)
        key = FitKey(SOLE_DATASET, model, n_runs[model], 0)
        n_runs[model] += 1
        values = {data.metric: data.means[name] for data in test_sets}
        kept = {response: output.copy() for response, output in outputs.items()}
        fits[key] = Fit(key, values, n_test=len(positions), rows=positions, outputs=kept)
    info = DatasetInfo(
        n_rows=len(positions),
        regression=given.target.kind == "regression",
        grouped=first.design.grouped,
        rows=first.rows.take(positions),
        classes=given.target.classes,
        pos_label=given.target.pos_label,
        weighted=first.rows.weights is not None,
        tasks=first.tasks,
        sequential=first.is_sequential,
    )
    if len(fits) > 1 and not given.model_of:
        notes = [*notes, Note(FITTED_MODELS)]
    record = Record(
        frame=frame_of(fits.values()),
        design=first.design,
        metrics={name: described for name, (_, described) in given.metrics.items()},
        notes=(*given.notes, *notes),
        datasets={SOLE_DATASET: info},
        fits=fits,
    )
    return Scores(record)
