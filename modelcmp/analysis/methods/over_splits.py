"""The tests of scores over splits. Their settings are the kinds of design."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from modelcmp.analysis.data.folds import FoldScores
from modelcmp.analysis.data.selection import TIME_COLUMNS
from modelcmp.analysis.methods.records import (
    Evidence,
    PairTest,
    TestOptions,
    each_pair,
    pair_positions,
)
from modelcmp.errors import Note, NoTestError
from modelcmp.interval import Interval
from modelcmp.stats.over_splits.half_sample import half_sample_t, with_double_variance
from modelcmp.stats.over_splits.t_tests import corrected_t, paired_t, paired_t_pairs, welch_t
from modelcmp.stats.over_splits.twofold import balanced_t, balanced_z, f_5x2cv, t_5x2cv
from modelcmp.stats.ranks.signed_rank import wilcoxon
from modelcmp.stats.result import Alternative, EstimateResult
from modelcmp.stats.student import StudentResult
from modelcmp.stats.ties import Floats, differences
from modelcmp.wording import listed

# A function of `stats`, which takes two models' scores and `alternative=`.
Function = Callable[..., EstimateResult]
_REPEAT_IT = "Leave `cv=` out, for 10×10 cross-validation."


def _each_pair(
    function: Function,
    data: FoldScores,
    options: TestOptions,
    *,
    scores_of: Callable[[FoldScores, str], Floats] = FoldScores.scores_of,
    alone: Function | None = None,
) -> Evidence:
    """Run the function on each pair. It gives one model's interval too, unless `alone` does."""
    scores = {model: scores_of(data, model) for model in data.models}
    return Evidence(
        outcomes=each_pair(
            lambda a, b: function(scores[a], scores[b], alternative=options.alternative),
            options.pairs_of(data.models),
        ),
        interval_of=partial(_against_zero, alone or function, scores),
    )


def _against_zero(
    function: Function, scores: Mapping[str, Floats], model: str, level: float
) -> Interval:
    return function(scores[model], 0 * scores[model]).confidence_interval(level)


def _corrected_t(data: FoldScores, options: TestOptions) -> Evidence:
    _check_stable_enough(data, options)
    ratio, pairs = data.test_train_ratio, pair_positions(data.models, options.control)
    scores = {model: data.scores_of(model) for model in data.models}
    return Evidence(
        outcomes=paired_t_pairs(
            data.values.to_numpy(), *pairs, test_train_ratio=ratio, alternative=options.alternative
        ),
        interval_of=partial(_against_zero, partial(corrected_t, test_train_ratio=ratio), scores),
        notes=tuple(_notes_on_splitter(data)),
    )


def _half_sample_t(data: FoldScores, options: TestOptions) -> Evidence:
    _check_stable_enough(data, options)
    skewed, note = _without_interval(data)

    def test(first: str, second: str) -> StudentResult:
        if _is_one_kfold_by_default(data, options):
            _check_halves_differ(data, first, second)
        return half_sample_test(data, first, second, options.alternative)

    return Evidence(
        outcomes=each_pair(test, options.pairs_of(data.models)),
        interval_of=partial(_half_sample_interval, data),
        notes=(note,) if skewed else (),
    )


def _half_sample_interval(data: FoldScores, model: str, level: float) -> Interval:
    skewed, note = _without_interval(data)
    if model in skewed:
        raise NoTestError(note)
    return half_sample_test(data, model).confidence_interval(level)


def _without_interval(data: FoldScores) -> tuple[list[str], Note]:
    """The models whose own score is too skewed for a t interval, and a note that says so."""
    if data.is_near_interpolation:
        return data.models, Note(f"{_interpolation_text(data)}, so a single model has no interval.")
    return data.collapsed, Note(
        f"There is no interval for {listed(data.collapsed, 4)}: most half-sample fits score 0.",
        "Use more rows of the rare class, or a metric of scores such as roc_auc.",
    )


def _is_one_kfold_by_default(data: FoldScores, options: TestOptions) -> bool:
    return options.test is None and data.design.is_kfold and data.design.n_repeats == 1


def _check_halves_differ(data: FoldScores, first: str, second: str) -> None:
    agree_on_halves = np.array_equal(data.half_scores(first), data.half_scores(second))
    if agree_on_halves and differences(data.scores_of(first), data.scores_of(second)).any():
        raise NoTestError(
            f"{first} and {second} score the same in every half-sample fit, so one "
            "cross-validation does not show how their difference varies.",
            _REPEAT_IT,
        )


def _check_stable_enough(data: FoldScores, options: TestOptions) -> None:
    """One repetition has too few folds to measure the variance of heavy-tailed scores."""
    if _is_one_kfold_by_default(data, options) and data.is_near_interpolation:
        raise NoTestError(
            f"{_interpolation_text(data)}, and one cross-validation has no valid test.",
            _REPEAT_IT,
        )


def _interpolation_text(data: FoldScores) -> str:
    return (
        f"With {data.info.n_features:,} features on {round(data.n_train):,} training rows, a "
        "regression's error can vary extremely between samples"
    )


def half_sample_test(
    data: FoldScores, first: str, second: str | None = None, alternative: Alternative = "two-sided"
) -> StudentResult:
    """The half-sample t-test of two models, or of one."""
    assert data.info.n_units is not None
    result = half_sample_t(
        _by_repetition(data, first),
        None if second is None else _by_repetition(data, second),
        halves_a=data.half_scores(first),
        halves_b=None if second is None else data.half_scores(second),
        n_units=data.info.n_units,
        test_train_ratio=data.test_train_ratio,
        collapsed=first in data.collapsed or second in data.collapsed,
        alternative=alternative,
    )
    # Where least squares interpolates, k-fold has more variance than its halves show.
    if data.design.is_kfold and data.is_near_interpolation:
        return with_double_variance(result)
    return result


def _by_repetition(data: FoldScores, model: str) -> Floats:
    scores, n_folds = data.scores_of(model), data.design.n_folds
    if len(scores) % n_folds:
        raise NoTestError(
            "The run is unfinished: its last repetition lacks some folds.",
            "To resume it, repeat its call with `checkpoint=`.",
        )
    return scores.reshape(-1, n_folds) if n_folds > 1 else scores


def _welch_t(a: Floats, b: Floats, **options: Any) -> EstimateResult:
    return welch_t(a[~np.isnan(a)], b[~np.isnan(b)], **options)


def _around_the_mean(a: Floats, b: Floats) -> EstimateResult:
    """The 5x2cv tests' standard error, without centring on the first fold."""
    return replace(t_5x2cv(a, b), estimate=float(np.mean(a - b)))


_twofold = partial(_each_pair, scores_of=FoldScores.twofold_scores)


def _f_5x2cv(data: FoldScores, options: TestOptions) -> Evidence:
    found = _twofold(f_5x2cv, data, options, alone=_around_the_mean)
    rejected = [
        " − ".join(pair)
        for pair, result in zip(options.pairs_of(data.models), found.results, strict=True)
        if result and result.pvalue_against(result.estimate, "two-sided") < options.alpha
    ]
    caution = (
        f"For {listed(rejected, 4)} the repetitions disagree so much that the F-test rejects "
        "every difference, the observed one too. Its p-value then does not show which model "
        'is better: use `test="balanced-t"`.'
    )
    return replace(found, cautions=(caution,) if rejected else ())


def _balanced_z(data: FoldScores, options: TestOptions) -> Evidence:
    data.twofold_scores(data.models[0])
    function = partial(_z_on_folds, np.cumsum(data.test_sizes)[:-1])
    return _each_pair(function, data, options, scores_of=FoldScores.row_scores)


def _z_on_folds(ends: Any, a: Floats, b: Floats, **options: Any) -> EstimateResult:
    return balanced_z(np.split(differences(a, b), ends), **options)


def _lacks_halves(data: FoldScores) -> str | None:
    if data.metric in TIME_COLUMNS:
        return "it is a test of scores, not of times"
    if data.info.half_shape is None:
        return "it needs fits on halves of the data, which `confirm=True` makes when evaluating"
    return None


def _has_one_run(data: FoldScores) -> str | None:
    runs = data.values.count()
    lone = f"model {runs.idxmin()!r} has one run, and a test needs 2 of every model"
    return lone if runs.min() < 2 else None


def _runs_differ(data: FoldScores) -> str | None:
    gaps = data.values.isna().any()
    lacking = f"{gaps.idxmax()!r} lacks some of the other models' runs, so they cannot be paired"
    return lacking if gaps.any() else None


def _lacks_independent_row_scores(data: FoldScores) -> str | None:
    if data.design.grouped:
        return "it takes rows to be independent, and these come in groups"
    if data.info.weighted:
        return "it cannot take `sample_weight=`"
    if data.scoring is None:
        return "it needs predictions, and those were not kept (`keep_predictions=True`)"
    from modelcmp.metrics.formula import is_mean_over_rows

    if not is_mean_over_rows(data.scoring[0]):
        return f"it needs a metric that is a mean over rows, which {data.metric} is not"
    return None


def _training_sets_overlap(data: FoldScores) -> Iterator[str]:
    if not data.design.is_runs:
        yield (
            "The paired t-test overstates significance here, because the training sets overlap. "
            "The corrected t-test allows for that."
        )


def _over_five_repetitions(data: FoldScores) -> Iterator[str]:
    if data.design.n_repeats > 5:
        yield (
            "The 5x2cv tests overstate significance with more than five repetitions. "
            'Use `test="balanced-t"`.'
        )


def _notes_on_splitter(data: FoldScores) -> Iterator[str]:
    if data.design.keeps_time_order:
        yield Note(
            "On splits in time order the corrected t-test is conservative.",
            '`test="cosine-t"` has more power, but compares these fitted models, not the '
            "algorithms that trained them.",
        )
    elif data.design.splitter:
        yield f"The splits from {data.design.splitter} are treated as random resamples."


TESTS = (
    PairTest(
        name="half-sample-t",
        title="half-sample t-test",
        run=_half_sample_t,
        default_for=("kfold", "holdout", "bootstrap", "balanced-mx2", "random-mx2"),
        unsupported_reason=_lacks_halves,
        needs_halves=True,
        references=("Nadeau and Bengio 2003",),
        own_steps="The half-sample t-test is a variant of Nadeau and Bengio's conservative Z-test; "
        "the scaling of its variance and its degrees of freedom are modelcmp's own, and rest on "
        "simulation.",
    ),
    PairTest(
        name="corrected-t",
        title="corrected t-test",
        run=_corrected_t,
        default_for=("kfold", "holdout", "bootstrap", "other"),
        references=("Nadeau and Bengio 2003", "Bouckaert and Frank 2004"),
    ),
    PairTest(
        name="welch-t",
        title="Welch t-test",
        run=partial(_each_pair, _welch_t),
        unsupported_reason=_has_one_run,
        default_for=("runs",),
        references=("Welch 1947",),
    ),
    PairTest(
        name="paired-t",
        title="paired t-test",
        run=partial(_each_pair, paired_t),
        unsupported_reason=_runs_differ,
        also_for=("kfold", "holdout", "bootstrap", "runs"),
        cautions=_training_sets_overlap,
    ),
    PairTest(
        name="wilcoxon",
        title="Wilcoxon signed-rank test",
        run=partial(_each_pair, wilcoxon, alone=paired_t),
        unsupported_reason=_runs_differ,
        also_for=("runs",),
        centre="typical difference",
        alone="t interval",
        note="The Wilcoxon interval is for the typical difference (Hodges–Lehmann), not for the "
        "mean.",
        references=("Wilcoxon 1945",),
    ),
    PairTest(
        name="balanced-z",
        title="balanced z-test",
        run=_balanced_z,
        default_for=("balanced-mx2",),
        also_for=("random-mx2",),
        unsupported_reason=_lacks_independent_row_scores,
        needs_predictions=True,
        references=("Wang et al. 2017", "Yang et al. 2023"),
        own_steps="The published test is for 5×2 folds and the 0-1 loss; its extension to any "
        "number of repetitions and any loss per row is modelcmp's own.",
    ),
    PairTest(
        name="balanced-t",
        title="balanced t-test",
        run=partial(_twofold, balanced_t),
        default_for=("balanced-mx2",),
        also_for=("random-mx2",),
        note="The balanced t-test is conservative: it misses real differences that others would "
        "find.",
        references=("Wang et al. 2014", "Wang et al. 2017"),
        own_steps="The published test is for 3×2 folds; its extension to m repetitions, with m "
        "degrees of freedom in place of 2m − 1, is modelcmp's own.",
    ),
    PairTest(
        name="5x2cv-t",
        title="5x2cv t-test",
        run=partial(_twofold, t_5x2cv, alone=_around_the_mean),
        default_for=("random-mx2",),
        also_for=("balanced-mx2",),
        cautions=_over_five_repetitions,
        centre="first fold",
        note=Note(
            "The 5x2cv t-test and its interval centre on the first fold's difference, not on the "
            "mean.",
            "Its p-value is too small with unstable learners, such as 1-NN. Evaluating with "
            "`confirm=True` gives the half-sample t-test.",
        ),
        references=("Dietterich 1998",),
    ),
    PairTest(
        name="5x2cv-f",
        title="5x2cv F-test",
        run=_f_5x2cv,
        also_for=("random-mx2", "balanced-mx2"),
        cautions=_over_five_repetitions,
        two_sided_only=True,
        references=("Alpaydin 1999",),
    ),
)
