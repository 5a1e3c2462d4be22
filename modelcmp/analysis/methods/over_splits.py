"""The tests of scores over splits. Their settings are the kinds of design."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from modelcmp.analysis.methods.evidence import Evidence, each_pair
from modelcmp.analysis.methods.records import PairTest
from modelcmp.analysis.methods.rules import Rules, pair_positions
from modelcmp.analysis.samples.selection import TIME_COLUMNS
from modelcmp.analysis.samples.split_scores import SplitScores
from modelcmp.interval import Interval
from modelcmp.stats.over_splits.half_sample import half_sample_t
from modelcmp.stats.over_splits.t_tests import corrected_t, paired_t, paired_t_pairs, welch_t
from modelcmp.stats.over_splits.twofold import balanced_t, balanced_z, f_5x2cv, t_5x2cv
from modelcmp.stats.ranks.signed_rank import wilcoxon
from modelcmp.stats.result import Alternative, EstimateResult
from modelcmp.stats.ties import Floats, differences
from modelcmp.wording import listed

# A function of `stats`, which takes two models' scores and `alternative=`.
Function = Callable[..., EstimateResult]


def _each_pair(
    function: Function,
    sample: SplitScores,
    rules: Rules,
    *,
    scores_of: Callable[[SplitScores, str], Floats] = SplitScores.scores_of,
    alone: Function | None = None,
) -> Evidence:
    """Run the function on each pair. It gives one model's interval too, unless `alone` does."""
    scores = {model: scores_of(sample, model) for model in sample.models}
    return Evidence(
        results=each_pair(
            lambda a, b: function(scores[a], scores[b], alternative=rules.alternative),
            rules.pairs_of(sample.models),
        ),
        interval_of=partial(_against_zero, alone or function, scores),
    )


def _against_zero(
    function: Function, scores: Mapping[str, Floats], model: str, level: float
) -> Interval:
    return function(scores[model], 0 * scores[model]).confidence_interval(level)


def _corrected_t(sample: SplitScores, rules: Rules) -> Evidence:
    ratio, pairs = sample.test_train_ratio, pair_positions(sample.models, rules.control)
    scores = {model: sample.scores_of(model) for model in sample.models}
    return Evidence(
        results=paired_t_pairs(
            sample.values.to_numpy(), *pairs, test_train_ratio=ratio, alternative=rules.alternative
        ),
        interval_of=partial(_against_zero, partial(corrected_t, test_train_ratio=ratio), scores),
    )


def half_sample_test(
    sample: SplitScores, first: str, second: str | None, alternative: Alternative
) -> EstimateResult:
    """The half-sample t of two models, or of one. Both must have their half-sample scores."""
    assert sample.info.n_units is not None
    return half_sample_t(
        sample.scores_of(first),
        None if second is None else sample.scores_of(second),
        halves_a=sample.halves[first],
        halves_b=None if second is None else sample.halves[second],
        n_units=sample.info.n_units,
        test_train_ratio=sample.test_train_ratio,
        alternative=alternative,
    )


def _half_sample_t(sample: SplitScores, rules: Rules) -> Evidence:
    test = partial(half_sample_test, sample, alternative=rules.alternative)
    return Evidence(
        results=each_pair(test, rules.pairs_of(sample.models)),
        interval_of=partial(_half_sample_interval, sample),
    )


def _half_sample_interval(sample: SplitScores, model: str, level: float) -> Interval:
    return half_sample_test(sample, model, None, "two-sided").confidence_interval(level)


def _welch_t(a: Floats, b: Floats, **options: Any) -> EstimateResult:
    return welch_t(a[~np.isnan(a)], b[~np.isnan(b)], **options)


def _around_the_mean(a: Floats, b: Floats) -> EstimateResult:
    """The 5x2cv tests' standard error, without their habit of centring on the first fold."""
    return replace(t_5x2cv(a, b), estimate=float(np.mean(a - b)))


_twofold = partial(_each_pair, scores_of=SplitScores.twofold_scores)


def _f_5x2cv(sample: SplitScores, rules: Rules) -> Evidence:
    found = _twofold(f_5x2cv, sample, rules, alone=_around_the_mean)
    rejected = [
        " − ".join(pair)
        for pair, result in zip(rules.pairs_of(sample.models), found.results, strict=True)
        if result and result.pvalue_against(result.estimate, "two-sided") < rules.alpha
    ]
    caution = (
        f"For {listed(rejected, 4)} the repetitions disagree so much that the F-test rejects "
        "every difference, the observed one too. Its p-value then does not show which model "
        'is better: use `test="balanced-t"`.'
    )
    return replace(found, cautions=(caution,) if rejected else ())


def _balanced_z(sample: SplitScores, rules: Rules) -> Evidence:
    sample.twofold_scores(sample.models[0])
    function = partial(_z_on_folds, np.cumsum(sample.test_sizes)[:-1])
    return _each_pair(function, sample, rules, scores_of=SplitScores.row_scores)


def _z_on_folds(ends: Any, a: Floats, b: Floats, **options: Any) -> EstimateResult:
    return balanced_z(np.split(differences(a, b), ends), **options)


def _lacks_halves(sample: SplitScores) -> str | None:
    if sample.metric in TIME_COLUMNS:
        return "it is a test of scores, not of times"
    if len(sample.halves) == len(sample.models):
        return None
    return next(iter(sample.unhalvable.values()), None) or (
        "it needs fits on halves of the data, which `confirm=True` makes when evaluating"
    )


def cautions_on_halves(sample: SplitScores) -> Iterator[str]:
    """Models that half of the data leaves with no skill, so that all halves agree."""
    if sample.record.metrics[sample.metric].higher_is_better:
        collapsed = [name for name, half in sample.halves.items() if np.mean(half == 0) > 0.5]
        if collapsed:
            yield (
                f"Over half of the half-sample fits of {listed(collapsed, 4)} score 0, and the "
                "half-sample t-test then overstates significance. Use more rows of the rare "
                "class, or a metric of scores such as roc_auc."
            )


def _has_one_run(sample: SplitScores) -> str | None:
    runs = sample.values.count()
    lone = f"model {runs.idxmin()!r} has one run, and a test needs 2 of every model"
    return lone if runs.min() < 2 else None


def _runs_differ(sample: SplitScores) -> str | None:
    gaps = sample.values.isna().any()
    lacking = f"{gaps.idxmax()!r} lacks some of the other models' runs, so they cannot be paired"
    return lacking if gaps.any() else None


def _lacks_independent_row_scores(sample: SplitScores) -> str | None:
    if sample.design.grouped:
        return "it takes rows to be independent, and these come in groups"
    if sample.info.weighted:
        return "it cannot take `sample_weight=`"
    if sample.scoring is None:
        return "it needs predictions, and those were not kept (`keep_predictions=True`)"
    from modelcmp.metrics.formula import is_mean_over_rows

    if not is_mean_over_rows(sample.scoring[0]):
        return f"it needs a metric that is a mean over rows, which {sample.metric} is not"
    return None


def _training_sets_overlap(sample: SplitScores) -> Iterator[str]:
    if not sample.design.is_runs:
        yield (
            "The paired t-test overstates significance here, because the training sets overlap. "
            "The corrected t-test allows for that."
        )


def _over_five_repetitions(sample: SplitScores) -> Iterator[str]:
    if sample.design.n_repeats > 5:
        yield (
            "The 5x2cv tests overstate significance with more than five repetitions. "
            'Use `test="balanced-t"`.'
        )


def _made_for_random_splits(sample: SplitScores) -> Iterator[str]:
    if sample.design.keeps_time_order:
        yield (
            "On splits in time order the corrected t-test misses many real differences. "
            '`test="cosine-t"` finds more, but compares these fitted models, not their learners.'
        )
    elif sample.design.splitter:
        yield f"How often the test errs on splits from {sample.design.splitter} is unknown."


HALF_SAMPLE_T = PairTest(
    name="half-sample-t",
    title="half-sample t-test",
    run=_half_sample_t,
    also_for=("kfold",),
    obstacle=_lacks_halves,
    cautions=cautions_on_halves,
    needs_halves=True,
    references=("Nadeau and Bengio 2003",),
)
TESTS = (
    PairTest(
        name="corrected-t",
        title="corrected t-test",
        run=_corrected_t,
        default_for=("kfold", "holdout", "bootstrap", "other"),
        cautions=_made_for_random_splits,
        references=("Nadeau and Bengio 2003", "Bouckaert and Frank 2004"),
    ),
    HALF_SAMPLE_T,
    PairTest(
        name="welch-t",
        title="Welch t-test",
        run=partial(_each_pair, _welch_t),
        obstacle=_has_one_run,
        default_for=("runs",),
        references=("Welch 1947",),
    ),
    PairTest(
        name="paired-t",
        title="paired t-test",
        run=partial(_each_pair, paired_t),
        obstacle=_runs_differ,
        also_for=("kfold", "holdout", "bootstrap", "runs"),
        cautions=_training_sets_overlap,
    ),
    PairTest(
        name="wilcoxon",
        title="Wilcoxon signed-rank test",
        run=partial(_each_pair, wilcoxon, alone=paired_t),
        obstacle=_runs_differ,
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
        obstacle=_lacks_independent_row_scores,
        needs_predictions=True,
        references=("Wang et al. 2017", "Yang et al. 2023"),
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
    ),
    PairTest(
        name="5x2cv-t",
        title="5x2cv t-test",
        run=partial(_twofold, t_5x2cv, alone=_around_the_mean),
        default_for=("random-mx2",),
        also_for=("balanced-mx2",),
        cautions=_over_five_repetitions,
        centre="first fold",
        note="The 5x2cv t-test and its interval centre on the first fold's difference, not on the "
        "mean.",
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
