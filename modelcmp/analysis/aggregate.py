"""From scores on many datasets to a leaderboard."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from modelcmp.analysis.comparison import Comparison, with_warnings
from modelcmp.analysis.data.datasets import Averages, DatasetTable, RunAverages, Skills, WinRates
from modelcmp.analysis.data.selection import ScoresLike, as_scores, dataset_means, select
from modelcmp.analysis.methods.records import TestOptions
from modelcmp.design import Design
from modelcmp.errors import InputError, check_choice
from modelcmp.splits.splitter import fixed_seed
from modelcmp.stats.result import Alternative

STATISTICS = ("win_rate", "mean", "median", "iqm", "skill")
_DEFAULT_STATISTIC = {"datasets": "win_rate", "runs": "iqm"}


def aggregate(
    scores: ScoresLike,
    *,
    statistic: str | None = None,
    over: str = "datasets",
    baseline: str | None = None,
    metric: str | None = None,
    missing: str = "raise",
    higher_is_better: bool | Mapping[str, bool] | None = None,
    design: Any = None,
    test: str | None = None,
    alpha: float = 0.05,
    alternative: Alternative = "two-sided",
    margin: float | None = None,
    margin_test: str = "equivalence",
    control: str | None = None,
    correction: str = "holm",
    n_resamples: int | None = None,
    random_state: Any = 0,
) -> Comparison:
    """Make a leaderboard over datasets: how much better each model is, and its likely rank.

    Parameters
    ----------
    scores : Scores, path or DataFrame
        Scores on several datasets. A DataFrame may have a row per dataset and a column per model.
    statistic : {"win_rate", "mean", "median", "iqm", "skill"}, optional
        The summary for each model. By default the win rate over datasets, and the interquartile
        mean (IQM) over runs. Mean, median and IQM need one metric, on one scale.
    over : {"datasets", "runs"}
        What is taken as random. Over datasets, folds and runs are averaged first, and the result
        is about other datasets like these. Over runs, the datasets are held fixed; that takes
        mean, median or IQM, and two independent runs or more in every cell.
    baseline : str, optional
        For skill: the model whose error the others are measured against.
    metric : str, optional
        Keeps the datasets that have this metric. By default each dataset's first is used.
    missing : {"raise", "drop-datasets", "drop-models", "worst", "keep"}
        What to do about a cell that lacks a score. The last two are for the win rate only.
    higher_is_better : bool or mapping, optional
        The direction of the scores, for all or for each metric by name. A higher win rate or
        skill is better either way.
    design : splitter or str, optional
        How scores from a file or a DataFrame were made, as for `read_scores`.
    test : str, optional
        Each statistic has one default test. For the mean and skill over datasets, `"paired-t"`
        leaves out the correction for skewness.
    alpha : float
        The significance level. Intervals are at 1 − alpha.
    alternative : {"two-sided", "greater", "less"}
        The alternative hypothesis: first minus second differs from zero, is above it, or below.
    margin : float, optional
        A difference in the statistic that is too small to matter. It adds a second test.
    margin_test : {"equivalence", "non-inferiority"}
        What that test asks.
    control : str, optional
        A model to test each other one against, in place of all pairs. It changes no statistic.
    correction : str
        The correction for testing several pairs, as in `stats.adjust_pvalues`.
    n_resamples : int, optional
        The draws of the bootstrap that gives the standard error of a median, or of any
        statistic over runs. By default 2,000.
    random_state : int, Generator or None
        Their seed.

    Returns
    -------
    Comparison
        Its `means` hold the statistic, best first. Over runs, `pairs` has the further column
        `probability_of_improvement`.

    See Also
    --------
    rank : Mean ranks and the critical difference diagram.

    References
    ----------
    Agarwal, R., Schwarzer, M., Castro, P. S., Courville, A. and Bellemare, M. G. (2021). Deep
    reinforcement learning at the edge of the statistical precipice. NeurIPS 34, 29304–29320.

    Yuen, K. K. (1974). The two-sample trimmed t for unequal population variances. Biometrika
    61(1), 165–170.

    Examples
    --------
    >>> import pandas as pd
    >>> errors = pd.DataFrame({"new": [0.1, 0.2, 0.05, 0.3], "old": [0.2, 0.8, 0.1, 0.3]})
    >>> aggregate(errors, higher_is_better=False).means.to_dict()
    {'new': 0.875, 'old': 0.125}
    >>> skill = aggregate(errors, statistic="skill", baseline="old", higher_is_better=False)
    >>> round(skill.difference, 3)
    0.5
    """
    n_resamples = TestOptions.n_resamples if n_resamples is None else n_resamples
    options = replace(TestOptions.from_arguments(locals()), random_state=fixed_seed(random_state))
    statistic = _choose_statistic(statistic, over, baseline)
    selection = select(as_scores(scores, design=design), metric, higher_is_better=higher_is_better)
    options.check_models(selection.scores.models)
    if over == "runs":
        _check_runs(selection.scores.design)
    baseline = None if baseline is None else str(baseline)
    selection, table = dataset_means(
        selection,
        missing,
        allows_gaps=statistic == "win_rate",
        control=options.control,
        baseline=baseline,
    )
    data: DatasetTable
    if statistic == "win_rate":
        data = WinRates(selection, table, gaps_rank_last=missing == "worst")
    elif baseline is not None:
        data = Skills(selection, table, baseline)
    else:
        data = (RunAverages if over == "runs" else Averages)(selection, table, statistic)
    return with_warnings(Comparison._of(data, options, selection))


def _choose_statistic(statistic: str | None, over: str, baseline: str | None) -> str:
    check_choice("over", over, _DEFAULT_STATISTIC)
    statistic = _DEFAULT_STATISTIC[over] if statistic is None else statistic
    check_choice("statistic", statistic, STATISTICS)
    if over == "runs" and statistic not in RunAverages.FUNCTIONS:
        raise InputError(
            f'`over="runs"` takes the mean, the median or the IQM. For `statistic="{statistic}"`, '
            'use `over="datasets"`.'
        )
    if statistic == "skill" and baseline is None:
        raise InputError("Skill is measured against one of the models. Name it in `baseline=`.")
    if statistic != "skill" and baseline is not None:
        raise InputError(
            '`baseline=` is for `statistic="skill"`. To test each model against one, use '
            "`control=`."
        )
    return statistic


def _check_runs(design: Design) -> None:
    if design.is_paired:
        raise InputError(
            f'`over="runs"` needs independent runs, and the splits of {design} share their data. '
            'Use `over="datasets"`. If they really are runs on one fixed split, read them with '
            '`design="runs"`.'
        )
