"""From scores on one dataset to a `Comparison`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from modelcmp.analysis.comparison import Comparison, with_warnings
from modelcmp.analysis.data.folds import fold_scores
from modelcmp.analysis.data.selection import ScoresLike, as_scores, select
from modelcmp.analysis.methods.records import TestOptions
from modelcmp.errors import InputError
from modelcmp.scores.scores import Scores, choose_dataset
from modelcmp.stats.result import Alternative


def compare_scores(
    scores: ScoresLike,
    *,
    metric: str | None = None,
    dataset: str | None = None,
    design: Any = None,
    higher_is_better: bool | Mapping[str, bool] | None = None,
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
    """Compare models on one dataset, with a test that is valid for the scores' design.

    Parameters
    ----------
    scores : Scores, path, DataFrame or mapping
        A mapping gives each model's score on each split, as `cross_val_score` returns them, and
        needs `design`.
    metric : str, optional
        The metric to test, or `"fit_time"` or `"predict_time"`. By default the first. For unnamed
        scores, what to call them.
    dataset : str, optional
        The dataset, if there are several.
    design : splitter or str, optional
        What made the scores of a file, frame or mapping: the splitter, or a name such as
        `"kfold"` or `"runs"`.
    higher_is_better : bool or mapping, optional
        Overrides the direction, for all scores or for each metric by name.
    test : str, optional
        A test that is valid for the design; by default, the design's default test.
    alpha : float
        The significance level. Printed intervals are at 1 − alpha.
    alternative : {"two-sided", "greater", "less"}
        `"greater"` asks whether first minus second is above zero, whether or not higher is
        better, and `"less"` whether it is below.
    margin : float, optional
        A difference, in the metric's units, that is too small to matter. It adds a second test
        and leaves the first alone.
    margin_test : {"equivalence", "non-inferiority"}
        Non-inferiority is that of the first model to the second.
    control : str, optional
        A model to test each other one against, in place of all pairs.
    correction : str
        The correction for testing several pairs, as in `stats.adjust_pvalues`.
    n_resamples : int
        On a single test set, the draws of the bootstrap or the permutation test.
    random_state : int
        Their seed.

    Returns
    -------
    Comparison

    References
    ----------
    Nadeau, C. and Bengio, Y. (2003). Inference for the generalization error. Machine Learning
    52(3), 239–281.

    Examples
    --------
    >>> folds = {"a": [0.91, 0.88, 0.93, 0.90, 0.92], "b": [0.89, 0.88, 0.90, 0.86, 0.91]}
    >>> round(compare_scores(folds, design="kfold", higher_is_better=True).pvalue, 3)
    0.132
    """
    options = TestOptions.from_arguments(locals())
    if isinstance(scores, Mapping) and design is None:
        raise InputError(
            "The right test depends on how the scores were made. Give the splitter as `design=`, "
            'or `design="runs"` for runs on one fixed split. For a score per item, use '
            "compare_items; for one per dataset, rank."
        )
    return with_warnings(
        compare_on_dataset(
            as_scores(scores, design=design),
            options,
            metric=metric,
            dataset=dataset,
            higher_is_better=higher_is_better,
        )
    )


def compare_on_dataset(
    scores: Scores,
    options: TestOptions,
    *,
    metric: str | None = None,
    dataset: str | None = None,
    higher_is_better: bool | Mapping[str, bool] | None = None,
) -> Comparison:
    """The comparison, without its warnings."""
    options.check_models(scores.models, fewest=1)
    dataset = choose_dataset(scores, dataset)
    selection = select(scores, metric, dataset=dataset, higher_is_better=higher_is_better)
    folds = fold_scores(selection, dataset, selection.rows, scores.models)
    result = Comparison._of(folds.as_tested(), options, selection)
    if metric is not None:
        return result
    frame = selection.record.frame.dropna(subset="value")
    scored = set(frame["metric"][frame["dataset"] == dataset])
    others = [name for name in scores.metrics if name in scored and name != result.metric]
    # A single direction is that of the first metric. The others keep their own.
    directions = higher_is_better if isinstance(higher_is_better, Mapping) else None
    retest = partial(
        compare_on_dataset, scores, options, dataset=dataset, higher_is_better=directions
    )
    return replace(result, metrics=(result.metric, *others), _retest=retest)
