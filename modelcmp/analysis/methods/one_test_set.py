"""Each test of one test set, run on all models and pairs, with findings in one shape."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from modelcmp.analysis.methods.evidence import Evidence, each_pair
from modelcmp.analysis.samples.prediction_checks import notes_on_method, notes_on_resamples
from modelcmp.errors import check_probability
from modelcmp.interval import Interval
from modelcmp.metrics.catalogue import FORMULAS
from modelcmp.metrics.formula import Array, formula_of
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.scoring import row_scores
from modelcmp.metrics.target import Target
from modelcmp.rows import Rows
from modelcmp.stats.one_test_set import auc, resampling
from modelcmp.stats.one_test_set.cells import collapse
from modelcmp.stats.one_test_set.discordance import cochran_q_of_hits, mcnemar_of_hits
from modelcmp.stats.one_test_set.proportions import binomial_ci
from modelcmp.stats.result import Alternative
from modelcmp.wording import counted


@dataclass(frozen=True, eq=False, kw_only=True)
class Question:
    """The data, each model's score on it, and what is asked of them."""

    metric: Metric
    target: Target
    y_true: Array
    outputs: Mapping[str, Array]
    groups: Array | None
    values: dict[str, float]
    pairs: Sequence[tuple[str, str]]
    alternative: Alternative
    alpha: float
    n_resamples: int
    random_state: int | None


def computes(metric: Metric, *names: str) -> bool:
    """Whether the metric computes one of these, whatever it is called."""
    return formula_of(metric) in [FORMULAS[name] for name in names]


def by_mcnemar(q: Question) -> Evidence:
    # For the error, the marked rows are the wrong ones, which gives the difference its sign.
    marked = {
        name: np.asarray(row_scores(q.metric, q.target, q.y_true, output), dtype=bool)
        for name, output in q.outputs.items()
    }
    counts = {name: (int(rows.sum()), len(rows)) for name, rows in marked.items()}
    test = partial(mcnemar_of_hits, method="exact", alternative=q.alternative)
    return Evidence(
        test="mcnemar",
        title="exact McNemar test",
        values=q.values,
        model_intervals=partial(_intervals, _wilson_interval, counts),
        results=[test(marked[first], marked[second]) for first, second in q.pairs],
        omnibus=cochran_q_of_hits([*marked.values()]) if len(marked) > 2 else None,
    )


def by_delong(q: Question) -> Evidence:
    # With the classes exchanged, the AUC is one minus itself.
    positive = auc.positive_rows(q.y_true) ^ computes(q.metric, "one_minus_auc")
    placed = {name: auc.placements(positive, scores) for name, scores in q.outputs.items()}
    moments = {name: (each.mean, each.variance) for name, each in placed.items()}
    test = partial(auc.delong_of_placements, alternative=q.alternative)
    return Evidence(
        test="delong",
        title="DeLong test",
        values=q.values,
        model_intervals=partial(_intervals, auc.auc_interval, moments),
        results=each_pair(lambda first, second: test(placed[first], placed[second]), q.pairs),
    )


def by_resampling(q: Question, test: str) -> Evidence:
    cells, metric = collapse(Rows(q.y_true, q.groups), q.outputs), _weighted(q)
    replicates: resampling.Bootstrap | resampling.Jackknife
    notes = [*notes_on_method(q.metric, test)]
    if test == "jackknife":
        replicates = resampling.jackknife(metric, cells)
        title = f"jackknife t-test over {counted(cells.n_groups, 'group')}"
    else:
        replicates = resampling.bootstrap(
            metric, cells, n_resamples=q.n_resamples, random_state=q.random_state
        )
        units = f" of {counted(cells.n_groups, 'group')}" if cells.n_groups else ""
        title = f"paired bootstrap{units} ({counted(q.n_resamples, 'resample')})"
        notes += _resample_notes(q, int(replicates.undefined.sum()))
    formula = formula_of(q.metric)
    bounds = formula.bounds if formula else (-np.inf, np.inf)
    arguments = {name: (replicates, name, bounds) for name in q.outputs}
    return Evidence(
        test=test,
        title=title,
        values=q.values,
        model_intervals=partial(_intervals, _resampled_interval, arguments),
        results=each_pair(partial(replicates.test, alternative=q.alternative), q.pairs),
        notes=tuple(notes),
    )


def by_permutation(q: Question, basis: Evidence) -> Evidence:
    """Permutation p-values, with the intervals of `basis`."""
    results = [
        None
        if result is None
        else resampling.permutation(
            _weighted(q),
            collapse(Rows(q.y_true, q.groups), {name: q.outputs[name] for name in pair}),
            result,
            n_resamples=q.n_resamples,
            random_state=q.random_state,
        )
        for pair, result in zip(q.pairs, basis.results, strict=True)
    ]
    n_undefined = max((result.n_undefined for result in results if result), default=0)
    caveat = (
        "The permutation test asks whether the models' outputs are exchangeable, so it can reject "
        f"when their scores are equal. Intervals and margins come from the {basis.title}."
    )
    return replace(
        basis,
        test="permutation",
        title=f"paired permutation test ({counted(q.n_resamples, 'resample')})",
        results=list(results),
        notes=(caveat, *basis.notes, *_resample_notes(q, n_undefined)),
    )


def _weighted(q: Question) -> resampling.WeightedMetric:
    formula, plain = formula_of(q.metric), resampling.by_repeating_rows(q.metric)
    return lambda y, out: (formula and formula.weighted(q.target, y, out)) or plain(y, out)


def _resample_notes(q: Question, n_undefined: int) -> list[str]:
    n_tails = len(q.pairs) * (2 if q.alternative == "two-sided" else 1)
    return [
        *notes_on_resamples(
            n_resamples=q.n_resamples, n_undefined=n_undefined, n_tails=n_tails, alpha=q.alpha
        )
    ]


def _intervals(
    interval: Callable[..., Interval], arguments: Mapping[str, tuple], confidence_level: float
) -> dict[str, Interval]:
    check_probability("confidence_level", confidence_level)
    return {name: interval(*each, confidence_level) for name, each in arguments.items()}


def _wilson_interval(marked: int, n: int, confidence_level: float) -> Interval:
    return binomial_ci(marked, n, method="wilson", confidence_level=confidence_level)


def _resampled_interval(
    replicates: resampling.Bootstrap | resampling.Jackknife,
    name: str,
    bounds: tuple[float, float],
    confidence_level: float,
) -> Interval:
    return Interval(*np.clip(replicates.interval(name, confidence_level), *bounds).tolist())
