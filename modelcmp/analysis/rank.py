"""From scores on many datasets to a `Ranking`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.analysis.data.selection import ScoresLike, Selection, as_scores, dataset_means, select
from modelcmp.analysis.methods.ranks import SIGN, Procedure, choose_procedure, mean_ranks
from modelcmp.analysis.methods.records import check_model_count
from modelcmp.analysis.ranking import OMNIBUS_DECIDES, Ranking, upsets
from modelcmp.stats.ranks.omnibus import OmnibusResult
from modelcmp.wording import counted


def rank(
    scores: ScoresLike,
    *,
    metric: str | None = None,
    design: Any = None,
    higher_is_better: bool | Mapping[str, bool] | None = None,
    alpha: float = 0.05,
    omnibus: str = "auto",
    posthoc: str | None = None,
    correction: str | None = None,
    control: str | None = None,
    missing: str = "raise",
    tie_correction: bool = True,
) -> Ranking:
    """Rank models over datasets, and test which of them differ. Folds and runs are averaged first.

    Parameters
    ----------
    scores : Scores, path, DataFrame or mapping
        A frame has a row per dataset and a column per model, or is long.
    metric : str, optional
        Keeps the datasets that have this metric. By default each dataset's first is used.
    design : splitter or str, optional
        What made the scores of a file or frame, as in `read_scores`.
    higher_is_better : bool or mapping, optional
        Overrides the direction, for all scores or for each metric by name.
    alpha : float
        The significance level.
    omnibus : str
        Friedman's test as `"auto"`, `"chi2"`, `"iman-davenport"` or `"exact"`; or `"quade"`,
        `"aligned-ranks"` or `"skillings-mack"`.
    posthoc : {"nemenyi", "rank-z", "wilcoxon", "sign"}, optional
        The default is Nemenyi's test; the exact sign test for two models; rank-z if `control` or
        `correction` is given; and Wilcoxon's with `missing="keep"`.
    correction : str, optional
        For rank-z and Wilcoxon, as in `stats.adjust_pvalues`. By default Holm's.
    control : str, optional
        A model to test each other one against, in place of all pairs.
    missing : {"raise", "drop-datasets", "drop-models", "worst", "keep"}
        What to do about a cell that is absent, failed or unfinished.
    tie_correction : bool
        Whether Friedman's statistic is corrected for ties.

    Returns
    -------
    Ranking

    See Also
    --------
    aggregate : Says how much better each model is.

    References
    ----------
    Demšar, J. (2006). Statistical comparisons of classifiers over multiple data sets. Journal of
    Machine Learning Research 7, 1–30.

    Examples
    --------
    >>> table = pd.DataFrame({"A": [3, 3, 3, 3], "B": [2, 1, 2, 2], "C": [1, 1, 1, 1]})
    >>> rank(table, higher_is_better=True).groups
    (('A', 'B'), ('B', 'C'))
    """
    procedure = choose_procedure(
        alpha=alpha,
        omnibus=omnibus,
        posthoc=posthoc,
        correction=correction,
        control=None if control is None else str(control),
        missing=missing,
        tie_correction=tie_correction,
    )
    selection = select(as_scores(scores, design=design), metric, higher_is_better=higher_is_better)
    check_model_count(selection.scores.models, all_pairs=control is None)
    selection, means = dataset_means(selection, missing, control=procedure.control)
    if means.shape[1] == 2 and posthoc is None and correction is None and missing != "keep":
        procedure = replace(procedure, posthoc=SIGN, correction=None)
    table = means * selection.signs(means.index)
    if missing == "worst":
        table = table.fillna(-np.inf)
    ranks = pd.Series(mean_ranks(table.to_numpy()), table.columns, name="mean_rank")
    # Ties are ordered by name, so that the order of the columns changes nothing.
    ranks = ranks.sort_index().sort_values(kind="stable")
    table = table[ranks.index]
    overall = procedure.test_all(table.to_numpy())
    pairs = procedure.test_pairs(table, ranks.to_numpy(), overall)
    return Ranking(
        mean_ranks=ranks,
        omnibus=overall,
        critical_difference=procedure.critical_difference(table),
        _tested=pairs,
        notes=(*selection.notes, *_notes(selection, procedure, table, overall, pairs)),
        higher_is_better=selection.directions,
        alpha=alpha,
        posthoc=procedure.posthoc.name,
        posthoc_title=procedure.posthoc_title,
        correction=procedure.correction.name if procedure.correction else None,
        control=procedure.control,
        tie_correction=tie_correction,
        means=means,
        _gains=table,
        scores=selection.scores,
        metric=selection.metric_name,
        direction=selection.direction_sentence,
    )


def _notes(
    selection: Selection,
    procedure: Procedure,
    table: pd.DataFrame,
    omnibus: OmnibusResult,
    pairs: pd.DataFrame,
) -> Iterator[str]:
    posthoc = procedure.posthoc
    if len(selection.directions) > 1 and (procedure.omnibus.uses_sizes or posthoc.uses_sizes):
        yield (
            "The test compares the sizes of differences across metrics. `metric=` keeps one metric."
        )
    if procedure.correction and procedure.correction.note:
        yield procedure.correction.note
    if not pairs["significant"].any() and not procedure.could_separate(table):
        yield (
            f"{counted(len(table), 'dataset')} are too few for any pair to differ, even if all "
            "of them agreed. Add datasets."
        )
    elif posthoc.on_mean_ranks and not omnibus.pvalue < procedure.alpha:
        yield OMNIBUS_DECIDES
    yield from upsets(pairs, table.columns, procedure.control)
