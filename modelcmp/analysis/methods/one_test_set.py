"""The tests of predictions on one test set. Their settings are those of `TestSet.setting`."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, product
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from modelcmp.analysis.methods import records
from modelcmp.analysis.methods.influence import SHORT_SERIES, Influence, Positions
from modelcmp.analysis.methods.records import Evidence, Outcome, PairTest, TestOptions, each_pair
from modelcmp.errors import MOST_RESAMPLES, InputError, Note, NoTestError, ZeroVarianceError
from modelcmp.interval import Interval
from modelcmp.stats.one_test_set import auc, resampling
from modelcmp.stats.one_test_set.adjusted import Adjusted
from modelcmp.stats.one_test_set.mcnemar import cochran_q_of_hits, mcnemar_pairs
from modelcmp.stats.one_test_set.proportions import binomial_ci
from modelcmp.stats.one_test_set.sequential import confidence_sequence
from modelcmp.stats.one_test_set.serial import cosine_t, diebold_mariano
from modelcmp.stats.one_test_set.two_way import Runs, TwoWayVariance
from modelcmp.stats.result import Alternative, EstimateResult
from modelcmp.stats.ties import Floats, differences
from modelcmp.wording import counted

if TYPE_CHECKING:  # they bring scikit-learn, which scores made elsewhere never need
    from modelcmp.analysis.data.one_test_set import TestSet
    from modelcmp.analysis.data.runs import TestSetWithRuns

# The jackknife costs groups × rows, and gains nothing on this many.
_MOST_JACKKNIFE_UNITS = 5000
# Every pair keeps its draws for its interval, and this many fill a gigabyte.
_MOST_KEPT_DRAWS = 125_000_000
# With fewer rows or groups, or fewer weighted rows in effect, the bootstrap is overconfident.
_ENOUGH_UNITS, _ENOUGH_WEIGHTED_ROWS = 50, 200
_FEWEST_SEQUENTIAL = 30
# Variances are added up, and those of scores beyond this or its inverse do not fit in a float.
_LARGEST_SCORE = 1e130
_NO_WEIGHTS = "it cannot take `sample_weight=`"
_RESAMPLING = ("Efron and Tibshirani 1993",)


def _mcnemar(data: "TestSet", options: TestOptions) -> Evidence:
    # For the error, the marked rows are the wrong ones, which gives the difference its sign.
    marked = data.row_scores.astype(bool)
    pairs = records.pair_positions(data.models, options.control)
    return Evidence(
        outcomes=mcnemar_pairs(marked, *pairs, alternative=options.alternative),
        interval_of=partial(_wilson_interval, data),
        omnibus=cochran_q_of_hits(marked) if len(data.models) > 2 else None,
    )


def _wilson_interval(data: "TestSet", model: str, level: float) -> Interval:
    n = len(data.rows)
    return binomial_ci(round(data.means[model] * n), n, method="wilson", confidence_level=level)


def _adjusted_t(data: "TestSet", options: TestOptions) -> Evidence:
    return Influence(data, options).adjusted_t()


def _where_adequate(
    run: Callable[[Influence], Evidence], data: "TestSet", options: TestOptions
) -> Evidence:
    """A classical test. As the default, the adjusted t-test replaces it where they differ."""
    influence = Influence(data, options)
    if options.test is not None:
        return run(influence)
    pairs = influence.pairs if len(data.models) > 1 else influence.alone
    # DeLong's is a z-test. Its placements and right-or-wrong marks hide no long tail.
    df = pairs.above.df if data.is_mean else math.inf
    is_bounded = data.has_labels or not data.is_mean
    if not pairs.is_nearly_plain(df, most_skewness=0.15 if is_bounded else 0.1):
        return replace(influence.adjusted_t(), test=ADJUSTED_T)
    found = run(influence)
    interval_of = partial(_interval_with_width, found, influence)
    return replace(found, interval_of=interval_of, skewness=pairs.signed_skewness)


def _interval_with_width(
    found: Evidence, influence: Influence, model: str, level: float
) -> Interval:
    interval = found.model_interval(model, level)
    return interval if interval.low < interval.high else influence.interval_of(model, level)


def _delong(influence: Influence) -> Evidence:
    data, options = influence.data, influence.options
    # With the classes exchanged, the AUC is one minus itself.
    positive = auc.positive_rows(data.rows.y, data.target) ^ data.computes("one_minus_auc")
    placed = {name: auc.placements(positive, scores) for name, scores in data.outputs.items()}
    test = partial(auc.delong_of_placements, alternative=options.alternative)
    return Evidence(
        outcomes=each_pair(lambda a, b: test(placed[a], placed[b]), options.pairs_of(data.models)),
        interval_of=partial(_delong_interval, placed),
    )


def _delong_interval(placed: Mapping[str, auc.Placements], model: str, level: float) -> Interval:
    return placed[model].interval(level)


def _cosine_t(influence: Influence) -> Evidence:
    return _in_time_order(cosine_t, influence.data, influence.options)


def _diebold_mariano(data: "TestSet", options: TestOptions) -> Evidence:
    horizon = options.horizon or 1
    found = _in_time_order(partial(diebold_mariano, horizon=horizon), data, options)
    return replace(found, title=f"Diebold–Mariano test (horizon {horizon})")


def _in_time_order(
    function: Callable[..., EstimateResult], data: "TestSet", options: TestOptions
) -> Evidence:
    scores = dict(zip(data.models, data.series.T, strict=True))

    def test(first: str, second: str) -> EstimateResult:
        result = function(scores[first], scores[second], alternative=options.alternative)
        if math.isnan(result.pvalue):
            raise NoTestError(*SHORT_SERIES)
        return result

    outcomes = each_pair(test, options.pairs_of(data.models))
    return Evidence(outcomes=outcomes, interval_of=partial(_against_zero, function, scores))


def _against_zero(
    function: Callable[..., EstimateResult], scores: Mapping[str, Floats], model: str, level: float
) -> Interval:
    return function(scores[model], 0 * scores[model]).confidence_interval(level)


def _confidence_sequence(data: "TestSet", options: TestOptions) -> Evidence:
    if data.rows.ordered:
        raise NoTestError(
            "A sequential test needs items in random order, and these are in time order or "
            "autocorrelated, so there is no p-value.",
            "Shuffle them before the evaluation, or leave `sequential=` out.",
        )
    if data.effective_units < _FEWEST_SEQUENTIAL:
        raise NoTestError(
            f"A sequential test gives no verdict on under {_FEWEST_SEQUENTIAL} "
            f"{data.sampling_unit}s.",
            "Score more, and compare again.",
        )
    influence = Influence(data, options)
    pairs = map(influence.pairs.take, range(len(influence.pairs.estimates)))
    outcomes = [_look(influence, pair, options.alternative) for pair in pairs]
    return Evidence(outcomes=outcomes, interval_of=partial(_sequence_interval, influence))


def _look(influence: Influence, found: Adjusted, alternative: Alternative) -> Outcome:
    # One more disagreement is counted, so that items on which all agree leave some variance.
    n, estimate = influence.data.effective_units, float(found.estimates)
    error = math.hypot(found.above.error, 1 / n if influence.data.is_right_or_wrong else 0)
    if error == 0:
        return influence.without_variance(found)
    step, alpha = float(max(found.above.step, found.below.step)), influence.options.alpha
    return confidence_sequence(
        estimate, error, n, alpha=alpha, alternative=alternative, step=step, span=found.span
    )


def _sequence_interval(influence: Influence, model: str, level: float) -> Interval:
    own = influence.alone.plain().take(influence.data.models.index(model))
    if not isinstance(look := _look(influence, own, "two-sided"), EstimateResult):
        raise ZeroVarianceError(f"The score of {model} does not vary.")
    return look.confidence_interval(level)


class _TwoWay:
    """The t-test over training runs and test examples together."""

    def __init__(self, data: "TestSetWithRuns", options: TestOptions) -> None:
        self.data, self.influence = data, Influence(data.each_run, options)
        parts = self.influence.parts.values
        # A last row of zeros stands for the score 0, against which one model is measured.
        self.parts = np.zeros((len(data.models) + 1, parts.shape[1]))
        # By the position of each model that has several runs.
        self.runs = {}
        for place, (model, at) in enumerate(data.positions.items()):
            self.parts[place], scores = parts[at].mean(axis=0), data.run_scores[model]
            if len(at) > 1:
                squares = np.sum((parts[at] - self.parts[place]) ** 2) if data.is_mean else 0.0
                variance = np.var(differences(scores, scores[0]), ddof=1)
                self.runs[place] = Runs(len(at), float(variance), float(squares / (len(at) - 1)))

    def evidence(self) -> Evidence:
        first, second = records.pair_positions(self.data.models, self.influence.options.control)
        variances, skews = self._variances(first, second)
        errors, df = np.reshape([(each.total**0.5, each.df) for each in variances], (-1, 2)).T
        means = np.array(list(self.data.means.values()))
        moments = differences(means[first], means[second]), errors, skews, df
        pairs = self.influence.adjust(moments, self._allowances(first, second))
        shares = [variance.share_of_runs for variance in variances]
        return Evidence(
            outcomes=self.influence.outcomes(pairs.plain() if pairs.is_nearly_plain(df) else pairs),
            interval_of=self._interval_of,
            variances=variances,
            skewness=pairs.signed_skewness,
            notes=tuple(_note_on_shares(shares)),
            columns={"variance_from_runs": shares},
        )

    def _allowances(self, first: Positions, second: Positions) -> Floats:
        """For each pair of models, the mean over all pairings of their runs."""
        at = list(self.data.positions.values())
        pairings = [list(product(at[a], at[b])) for a, b in zip(first, second, strict=True)]
        runs = np.array(list(chain(*pairings)), dtype=np.intp).reshape(-1, 2)
        sizes = np.array(list(map(len, pairings)), dtype=np.intp)
        sums = np.add.reduceat(self.influence.allowances(*runs.T), sizes.cumsum() - sizes, axis=1)
        return sums / sizes

    def _interval_of(self, model: str, level: float) -> Interval:
        (variance,), _ = self._variances(np.array([self.data.models.index(model)]), np.array([-1]))
        reach = special.stdtrit(variance.df, (1 + level) / 2) * math.sqrt(variance.total)
        return Interval(self.data.means[model] - reach, self.data.means[model] + reach)

    def _variances(
        self, first: Positions, second: Positions
    ) -> tuple[list[TwoWayVariance], Floats]:
        """Of each difference, with its skew."""
        errors, skews, df = self.influence.spread(self.parts, first, second)
        variances = []
        for error, own_df, *pair in zip(errors, df, first, second, strict=True):
            runs = [self.runs[model] for model in pair if model in self.runs]
            variances.append(TwoWayVariance(error**2, own_df, len(self.data.rows), runs))
        return variances, skews * (errors**2 / [variance.total or 1.0 for variance in variances])


def _two_way_t(data: "TestSetWithRuns", options: TestOptions) -> Evidence:
    size = max(np.abs(scores).max() for scores in data.run_scores.values())
    if size > _LARGEST_SCORE or 0 < size < 1 / _LARGEST_SCORE:
        raise InputError(
            f"The two-way t-test takes scores between {1 / _LARGEST_SCORE:g} and "
            f"{_LARGEST_SCORE:g} in size, and the largest here is {size:.2g}. Rescale them, or "
            "leave out a model that diverged."
        )
    return _TwoWay(data, options).evidence()


def _note_on_shares(shares: list[float]) -> Iterator[Note]:
    if not np.isnan(shares).all():
        share = float(np.nanmedian(shares))
        whose = "the difference" if len(shares) == 1 else "a typical pair's difference"
        yield Note(
            f"Training runs make up {share:.0%} of the variance of {whose}, and the choice of "
            f"test examples {1 - share:.0%}.",
            "More runs would help most." if share > 0.5 else "More test examples would help.",
        )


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
    cells, size = resampling.collapse(data.rows, data.outputs), _count_resamples(data, options)
    found = resampling.bootstrap(data.resampled, cells, size, options.random_state)
    units = f" of {counted(cells.n_groups, 'group')}" if cells.n_groups else ""
    title = f"paired bootstrap{units} ({counted(size, 'resample')})"
    notes = _note_on_undefined(int(found.undefined.sum()), size)
    return replace(_from_replicates(found, options, title), notes=notes)


def _jackknife(data: "TestSet", options: TestOptions) -> Evidence:
    units, unit = data.units, data.sampling_unit
    if data.rows.ordered:
        influence = Influence(data, options)
        spread = (influence.pairs if len(data.models) > 1 else influence.alone).above
        if np.isnan(spread.error).any():
            raise NoTestError(*SHORT_SERIES)
        units, unit = data.time_blocks(int(spread.df.min())), "consecutive block"
    cells = resampling.collapse(replace(data.rows, groups=units), data.outputs)
    title = f"jackknife t-test over {counted(cells.n_groups, unit)}"
    return _from_replicates(resampling.jackknife(data.resampled, cells), options, title)


def _from_replicates(
    found: resampling.Bootstrap | resampling.Jackknife, options: TestOptions, title: str
) -> Evidence:
    test = partial(found.test, alternative=options.alternative)
    outcomes = each_pair(test, options.pairs_of(list(found.scores)))
    return Evidence(outcomes=outcomes, interval_of=found.interval, title=title)


def _permutation(data: "TestSet", options: TestOptions) -> Evidence:
    is_plain = data.rows.groups is None and data.rows.weights is None
    if is_plain or _too_many_units(data) or not _has_few_units(data):
        basis = _bootstrap(data, options)
    else:
        basis = _jackknife(data, options)
    size, outcomes, n_undefined = _count_resamples(data, options), list(basis.outcomes), 0
    for place, pair in enumerate(options.pairs_of(data.models)):
        if (result := basis.results[place]) is not None and not records.has_no_variance(result):
            cells = resampling.collapse(data.rows, {name: data.outputs[name] for name in pair})
            found = resampling.permutation(
                data.resampled, cells, result, size, options.random_state
            )
            outcomes[place], n_undefined = found, max(n_undefined, found.n_undefined)
    caveat = (
        "The permutation test asks whether the models' outputs are exchangeable, so it can reject "
        f"when their scores are equal. Intervals and margins come from the {basis.title}."
    )
    title = f"paired permutation test ({counted(size, 'resample')})"
    notes = (caveat, *basis.notes, *_note_on_undefined(n_undefined, size))
    return replace(basis, outcomes=outcomes, title=title, notes=notes)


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


def _has_few_units(data: "TestSet") -> bool:
    """Whether too few rows or groups carry the result for the bootstrap to be trusted."""
    if data.rows.groups is None:
        enough = min(0.9 * data.n_units, _ENOUGH_WEIGHTED_ROWS)
    else:
        enough = min(data.n_units / 2, _ENOUGH_UNITS)
    return data.n_units < _ENOUGH_UNITS or data.effective_units < enough


def _left_out_rows_are_dependent(data: "TestSet") -> Iterator[str]:
    if data.design.is_leave_one_out:
        yield "Leave-one-out predictions are not independent, so McNemar's p-value is too small."


def _unfit_for_resampling(data: "TestSet") -> Iterator[str]:
    if data.computes("ece", "max_error"):
        yield f"This test overstates significance for {data.metric}. Leave `test=` out."


def _too_few_to_draw(data: "TestSet") -> Iterator[str]:
    yield from _unfit_for_resampling(data)
    if _has_few_units(data):
        yield (
            f"With so few informative {data.sampling_unit}s, the bootstrap overstates "
            "significance. Leave `test=` out."
        )


ADJUSTED_T = PairTest(
    name="adjusted-t",
    title="adjusted t-test",
    run=_adjusted_t,
    default_for=("rows", "groups", "series", "tasks"),
    needs_predictions=True,
    references=_RESAMPLING,
    own_steps="The adjustments are modelcmp's own: the variance under the null hypothesis is "
    "corrected for the skewness of the estimate, and the p-value is bounded below by the "
    "probability that the test set missed rare rows that would remove the difference (as in the "
    "rule of three).",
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
        run=partial(_where_adequate, Influence.plain_t),
        default_for=("rows",),
        unsupported_reason=_not_a_plain_mean,
    ),
    PairTest(
        name="cosine-t",
        title="cosine t-test",
        run=partial(_where_adequate, _cosine_t),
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
        run=partial(_where_adequate, Influence.plain_t),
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
        name="two-way-t",
        title="two-way t-test",
        run=_two_way_t,
        default_for=("runs and rows",),
        references=("Satterthwaite 1946",),
        own_steps="The two-way t-test is modelcmp's own: it adds each model's variance between "
        "training runs to the variance over test examples.",
    ),
    PairTest(
        name="diebold-mariano",
        title="Diebold–Mariano test",
        run=_diebold_mariano,
        also_for=("series",),
        unsupported_reason=_not_a_plain_mean,
        takes_horizon=True,
        needs_predictions=True,
        needs_order=True,
        note="The Diebold–Mariano test assumes that errors a horizon or more apart are "
        "uncorrelated; the cosine t-test does not.",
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
