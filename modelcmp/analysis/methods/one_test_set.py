"""The tests of predictions on one test set. Their settings are those of `TestSet.setting`."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from modelcmp.analysis.methods.influence import SHORT_SERIES, Influence
from modelcmp.analysis.methods.records import (
    Evidence,
    Outcome,
    PairTest,
    TestOptions,
    each_pair,
    has_no_variance,
    pair_positions,
)
from modelcmp.errors import MOST_RESAMPLES, InputError, NoTestError, ZeroVarianceError
from modelcmp.interval import Interval
from modelcmp.stats.one_test_set import auc, resampling
from modelcmp.stats.one_test_set.adjusted import Adjusted
from modelcmp.stats.one_test_set.discordance import cochran_q_of_hits, mcnemar_pairs
from modelcmp.stats.one_test_set.proportions import binomial_ci
from modelcmp.stats.one_test_set.sequential import confidence_sequence
from modelcmp.stats.one_test_set.serial import cosine_t, diebold_mariano
from modelcmp.stats.over_splits.t_tests import paired_t, paired_t_pairs
from modelcmp.stats.result import Alternative, EstimateResult
from modelcmp.stats.student import student_test
from modelcmp.wording import counted

if TYPE_CHECKING:  # it brings scikit-learn, which scores made elsewhere never need
    from modelcmp.analysis.data.one_test_set import TestSet

# The jackknife costs groups × rows, and gains nothing on this many.
_MOST_JACKKNIFE_UNITS = 5000
# Every pair keeps its draws for its interval, and this many fill a gigabyte.
_MOST_KEPT_DRAWS = 125_000_000
_FEWEST_SEQUENTIAL = 30
_NO_WEIGHTS = "it cannot take `sample_weight=`"
_RESAMPLING = ("Efron and Tibshirani 1993",)


def _mcnemar(data: "TestSet", options: TestOptions) -> Evidence:
    # For the error, the marked rows are the wrong ones, which gives the difference its sign.
    marked, pairs = data.row_scores.astype(bool), pair_positions(data.models, options.control)
    return Evidence(
        outcomes=mcnemar_pairs(marked, *pairs, alternative=options.alternative),
        interval_of=partial(_wilson_interval, data),
        omnibus=cochran_q_of_hits(list(marked.T)) if len(data.models) > 2 else None,
    )


def _wilson_interval(data: "TestSet", model: str, level: float) -> Interval:
    n = len(data.rows)
    return binomial_ci(round(data.means[model] * n), n, method="wilson", confidence_level=level)


def _adjusted_t(data: "TestSet", options: TestOptions) -> Evidence:
    return Influence(data, options).evidence()


def _where_adequate(
    run: Callable[["TestSet", TestOptions], Evidence], data: "TestSet", options: TestOptions
) -> Evidence:
    """A classical test. As the default, the adjusted t-test replaces it where they differ."""
    if options.test is not None:
        return run(data, options)
    influence = Influence(data, options)
    pairs = influence.pairs if len(data.models) > 1 else influence.alone
    # DeLong's is a z-test. Its placements and right-or-wrong marks hide no long tail.
    df = pairs.above.df if data.is_mean else math.inf
    is_bounded = data.has_labels or not data.is_mean
    if not pairs.is_nearly_plain(df, most_skewness=0.15 if is_bounded else 0.1):
        return replace(influence.evidence(), test=ADJUSTED_T)
    # The plain t-tests follow from the sums that are at hand.
    is_at_hand = run in (_paired_t, _stratified_t) and (pairs.above.error > 0).all()
    found = _plain_t(influence) if is_at_hand else run(data, options)
    return replace(found, interval_of=partial(_interval_with_width, found, influence))


def _plain_t(influence: Influence) -> Evidence:
    return Evidence(
        outcomes=influence.outcomes(influence.pairs.plain()),
        interval_of=partial(influence.interval_of, is_plain=True),
    )


def _stratified_t(data: "TestSet", options: TestOptions) -> Evidence:
    return _plain_t(Influence(data, options))


def _confidence_sequence(data: "TestSet", options: TestOptions) -> Evidence:
    if data.rows.ordered:
        raise NoTestError(
            "A sequential test needs items in random order, and these are in time order or "
            "resemble their neighbours, so there is no p-value.",
            "Shuffle them before the evaluation, or leave `sequential=` out.",
        )
    if data.effective_units < _FEWEST_SEQUENTIAL:
        raise NoTestError(
            f"A sequential test gives no verdict on under {_FEWEST_SEQUENTIAL} "
            f"{data.sampling_unit}s.",
            "Score more, and compare again.",
        )
    influence = Influence(data, options)
    outcomes = [
        _look(data, options, influence.pairs.take(place), options.alternative)
        for place in range(len(influence.pairs.estimates))
    ]
    return Evidence(outcomes=outcomes, interval_of=partial(_sequence_interval, influence))


def _look(
    data: "TestSet", options: TestOptions, found: Adjusted, alternative: Alternative
) -> Outcome:
    # One more disagreement is counted, so that items on which all agree leave some variance.
    n, estimate = data.effective_units, float(found.estimates)
    error = math.hypot(found.above.error, 1 / n if data.is_right_or_wrong else 0)
    if error == 0:
        return None if estimate else student_test(0, 0, df=None, alternative=alternative)
    step = float(max(found.above.step, found.below.step))
    return confidence_sequence(
        estimate, error, n, alpha=options.alpha, alternative=alternative, step=step, span=found.span
    )


def _sequence_interval(influence: Influence, model: str, level: float) -> Interval:
    own = influence.alone.plain().take(influence.data.models.index(model))
    look = _look(influence.data, influence.options, own, "two-sided")
    if not isinstance(look, EstimateResult):
        raise ZeroVarianceError(f"The score of {model} does not vary.")
    return look.confidence_interval(level)


def _interval_with_width(
    found: Evidence, influence: Influence, model: str, level: float
) -> Interval:
    interval = found.model_interval(model, level)
    return interval if interval.low < interval.high else influence.interval_of(model, level)


def _delong(data: "TestSet", options: TestOptions) -> Evidence:
    # With the classes exchanged, the AUC is one minus itself.
    positive = auc.positive_rows(data.rows.y, data.target) ^ data.computes("one_minus_auc")
    placed = {name: auc.placements(positive, scores) for name, scores in data.outputs.items()}
    test = partial(auc.delong_of_placements, alternative=options.alternative)
    return Evidence(
        outcomes=each_pair(lambda a, b: test(placed[a], placed[b]), options.pairs_of(data.models)),
        interval_of=partial(_delong_interval, placed),
    )


def _delong_interval(placed: Mapping[str, auc.Placements], model: str, level: float) -> Interval:
    return auc.auc_interval(placed[model].mean, placed[model].variance, level)


def _paired_t(data: "TestSet", options: TestOptions) -> Evidence:
    pairs = pair_positions(data.models, options.control)
    return Evidence(
        outcomes=paired_t_pairs(data.row_scores, *pairs, alternative=options.alternative),
        interval_of=partial(_against_zero, paired_t, data),
    )


def _in_time_order(
    function: Callable[..., EstimateResult], data: "TestSet", options: TestOptions
) -> Evidence:
    scores = dict(zip(data.models, data.series.T, strict=True))

    def test(first: str, second: str) -> EstimateResult:
        result = function(scores[first], scores[second], alternative=options.alternative)
        if math.isnan(result.pvalue):
            raise NoTestError(*SHORT_SERIES)
        return result

    return Evidence(
        outcomes=each_pair(test, options.pairs_of(data.models)),
        interval_of=partial(_against_zero, function, data),
    )


def _diebold_mariano(data: "TestSet", options: TestOptions) -> Evidence:
    horizon = options.horizon or 1
    found = _in_time_order(partial(diebold_mariano, horizon=horizon), data, options)
    return replace(found, title=f"Diebold–Mariano test (horizon {horizon})")


def _against_zero(
    function: Callable[..., EstimateResult], data: "TestSet", model: str, level: float
) -> Interval:
    scores = data.series[:, data.models.index(model)]
    return function(scores, 0 * scores).confidence_interval(level)


def _count_resamples(data: "TestSet", options: TestOptions) -> int:
    """`n_resamples`, or more if no p-value from so few could survive the correction."""
    n_tests = len(options.pairs_of(data.models)) * data.n_subgroups
    if options.correction == "none":
        n_tests = min(n_tests, 1)
    n_tails = n_tests * (2 if options.alternative == "two-sided" else 1)
    if n_tails / (options.n_resamples + 1) < options.alpha:
        return options.n_resamples
    needed = math.ceil(2 * n_tails / options.alpha)
    affordable = min(MOST_RESAMPLES, _MOST_KEPT_DRAWS // n_tests)
    if needed > affordable:
        raise InputError(
            f"{counted(n_tests, 'test')} would take over {affordable:,} resamples for any "
            "corrected p-value to be significant. Leave `test=` out, or name a `control=`."
        )
    return needed


def _bootstrap(data: "TestSet", options: TestOptions) -> Evidence:
    cells, n_resamples = (
        resampling.collapse(data.rows, data.outputs),
        _count_resamples(data, options),
    )
    replicates = resampling.bootstrap(
        data.resampled, cells, n_resamples=n_resamples, random_state=options.random_state
    )
    units = f" of {counted(cells.n_groups, 'group')}" if cells.n_groups else ""
    return replace(
        _from_replicates(replicates, data, options),
        title=f"paired bootstrap{units} ({counted(n_resamples, 'resample')})",
        notes=_note_on_undefined(int(replicates.undefined.sum()), n_resamples),
    )


def _jackknife(data: "TestSet", options: TestOptions) -> Evidence:
    units, unit = data.units, data.sampling_unit
    if data.rows.ordered:
        influence = Influence(data, options)
        spread = (influence.pairs if len(data.models) > 1 else influence.alone).above
        if np.isnan(spread.error).any():
            raise NoTestError(*SHORT_SERIES)
        units, unit = data.time_blocks(int(spread.df.min())), "consecutive block"
    cells = resampling.collapse(replace(data.rows, groups=units), data.outputs)
    found = _from_replicates(resampling.jackknife(data.resampled, cells), data, options)
    return replace(found, title=f"jackknife t-test over {counted(cells.n_groups, unit)}")


def _from_replicates(
    replicates: resampling.Bootstrap | resampling.Jackknife, data: "TestSet", options: TestOptions
) -> Evidence:
    test = partial(replicates.test, alternative=options.alternative)
    return Evidence(
        outcomes=each_pair(test, options.pairs_of(data.models)), interval_of=replicates.interval
    )


def _permutation(data: "TestSet", options: TestOptions) -> Evidence:
    is_plain = data.rows.groups is None and data.rows.weights is None
    leaves_out = data.has_few_units and not (is_plain or _too_many_units(data))
    basis = (_jackknife if leaves_out else _bootstrap)(data, options)
    n_resamples, outcomes, n_undefined = _count_resamples(data, options), list(basis.outcomes), 0
    for place, pair in enumerate(options.pairs_of(data.models)):
        if (result := basis.results[place]) is not None and not has_no_variance(result):
            outcomes[place] = permuted = resampling.permutation(
                data.resampled,
                resampling.collapse(data.rows, {name: data.outputs[name] for name in pair}),
                result,
                n_resamples=n_resamples,
                random_state=options.random_state,
            )
            n_undefined = max(n_undefined, permuted.n_undefined)
    caveat = (
        "The permutation test asks whether the models' outputs are exchangeable, so it can reject "
        f"when their scores are equal. Intervals and margins come from the {basis.title}."
    )
    return replace(
        basis,
        outcomes=outcomes,
        title=f"paired permutation test ({counted(n_resamples, 'resample')})",
        notes=(caveat, *basis.notes, *_note_on_undefined(n_undefined, n_resamples)),
    )


def _note_on_undefined(n_undefined: int, n_resamples: int) -> tuple[str, ...]:
    note = (
        f"The metric was undefined in {n_undefined:,} of {n_resamples:,} resamples. They were "
        "left out, so the result holds for test sets on which it is defined."
    )
    return (note,) if n_undefined else ()


def _not_a_plain_mean(data: "TestSet") -> str | None:
    if data.rows.weights is not None:
        return _NO_WEIGHTS
    return None if data.is_mean else f"it needs a mean over rows, which {data.metric} is not"


def _not_right_or_wrong(data: "TestSet") -> str | None:
    if not data.is_right_or_wrong:
        return "it needs rows that are right or wrong"
    return _not_a_plain_mean(data)


def _not_binary_auc(data: "TestSet") -> str | None:
    is_auc = data.computes("roc_auc", "roc_auc_ovr", "one_minus_auc")
    if not (is_auc and data.target.kind == "binary"):
        return "it is for the AUC of two classes"
    return None if data.rows.weights is None else _NO_WEIGHTS


def _too_many_units(data: "TestSet") -> str | None:
    too_many = data.n_units > _MOST_JACKKNIFE_UNITS and not data.rows.ordered
    return f"it takes up to {_MOST_JACKKNIFE_UNITS:,} groups or rows" if too_many else None


def _left_out_rows_are_dependent(data: "TestSet") -> Iterator[str]:
    if data.design.is_leave_one_out:
        yield "Leave-one-out predictions are not independent, so McNemar's test overstates."


def _unfit_for_resampling(data: "TestSet") -> Iterator[str]:
    if data.computes("ece", "max_error"):
        yield f"This test overstates significance for {data.metric}. Leave `test=` out."


def _too_few_to_draw(data: "TestSet") -> Iterator[str]:
    yield from _unfit_for_resampling(data)
    if data.has_few_units:
        yield (
            f"With so few {data.sampling_unit}s that count, the bootstrap overstates significance. "
            "Leave `test=` out."
        )


ADJUSTED_T = PairTest(
    name="adjusted-t",
    title="adjusted t-test",
    run=_adjusted_t,
    default_for=("rows", "groups", "series", "tasks"),
    needs_predictions=True,
    references=_RESAMPLING,
    own_steps="The adjustments are modelcmp's own: the standard error, from the influence function "
    "or from resampling, is raised under the null hypothesis by the skewness of the estimate, and "
    "no p-value is below the chance of having missed every row that would close the gap.",
)
TESTS = (
    PairTest(
        name="mcnemar",
        title="exact McNemar test",
        run=_mcnemar,
        alone="Wilson interval",
        default_for=("rows",),
        also_for=("left-out rows",),
        unsupported_reason=_not_right_or_wrong,
        cautions=_left_out_rows_are_dependent,
        references=("McNemar 1947",),
    ),
    PairTest(
        name="delong",
        title="DeLong test",
        run=partial(_where_adequate, _delong),
        default_for=("rows",),
        unsupported_reason=_not_binary_auc,
        references=("DeLong et al. 1988",),
    ),
    PairTest(
        name="paired-t",
        title="paired t-test",
        run=partial(_where_adequate, _paired_t),
        default_for=("rows",),
        unsupported_reason=_not_a_plain_mean,
    ),
    PairTest(
        name="cosine-t",
        title="cosine t-test",
        run=partial(_where_adequate, partial(_in_time_order, cosine_t)),
        default_for=("series",),
        unsupported_reason=_not_a_plain_mean,
        falls_back_to_default=True,
        needs_predictions=True,
        needs_order=True,
        references=("Lazarus et al. 2018",),
        own_steps="The number of cosine terms was chosen from the data by a rule that is "
        "modelcmp's own.",
    ),
    PairTest(
        name="stratified-t",
        title="stratified paired t-test",
        run=partial(_where_adequate, _stratified_t),
        default_for=("tasks",),
        references=("Satterthwaite 1946",),
    ),
    PairTest(
        name="confidence-sequence",
        title="confidence sequence",
        run=_confidence_sequence,
        default_for=("sequence",),
        note="The p-values and intervals stay valid however often they are computed as items are "
        "added.",
        references=("Waudby-Smith et al. 2024",),
        own_steps="Counting one extra disagreement in the variance of right-or-wrong items, and "
        "testing a margin with at least the variance that it implies, are modelcmp's own steps.",
    ),
    ADJUSTED_T,
    PairTest(
        name="diebold-mariano",
        title="Diebold–Mariano test",
        run=_diebold_mariano,
        also_for=("series",),
        unsupported_reason=_not_a_plain_mean,
        takes_horizon=True,
        needs_predictions=True,
        needs_order=True,
        note="The Diebold–Mariano test takes errors a horizon or more apart to be uncorrelated; "
        "the cosine t-test does not.",
        references=("Diebold and Mariano 1995", "Harvey et al. 1997"),
    ),
    PairTest(
        name="jackknife",
        title="jackknife t-test",
        run=_jackknife,
        also_for=("rows", "groups", "series"),
        unsupported_reason=_too_many_units,
        cautions=_unfit_for_resampling,
        own_steps="Taking the degrees of freedom from the effective number of groups is modelcmp's "
        "own step.",
        needs_predictions=True,
        references=_RESAMPLING,
    ),
    PairTest(
        name="bootstrap",
        title="paired bootstrap",
        run=_bootstrap,
        also_for=("rows", "groups"),
        cautions=_too_few_to_draw,
        references=_RESAMPLING,
    ),
    PairTest(
        name="permutation",
        title="paired permutation test",
        run=_permutation,
        also_for=("rows", "groups"),
        references=_RESAMPLING,
    ),
)
