"""The tests of scores over splits. Their settings are the kinds of design."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from modelcmp.analysis.methods.evidence import Evidence, each_pair
from modelcmp.analysis.methods.records import PairTest
from modelcmp.analysis.methods.rules import Rules
from modelcmp.analysis.samples.sample import NoTestError
from modelcmp.analysis.samples.split_scores import SplitScores
from modelcmp.errors import InputError
from modelcmp.stats.over_splits.t_tests import corrected_t, paired_t, welch_t
from modelcmp.stats.over_splits.twofold import balanced_t, balanced_z, f_5x2cv, t_5x2cv
from modelcmp.stats.ranks.signed_rank import wilcoxon
from modelcmp.stats.result import Alternative, EstimateResult
from modelcmp.stats.ties import differences
from modelcmp.wording import listed

# Tests the first model against the second.
OnePair = Callable[[SplitScores, str, str, Alternative], EstimateResult]


def _each_pair(test: OnePair, sample: SplitScores, rules: Rules) -> Evidence:
    pairs = rules.pairs_of(sample.models)
    return Evidence(results=each_pair(lambda a, b: test(sample, a, b, rules.alternative), pairs))


def _corrected_t(sample: SplitScores, first: str, second: str, side: Alternative) -> EstimateResult:
    a, b = sample.scores_of(first), sample.scores_of(second)
    return corrected_t(a, b, test_train_ratio=sample.test_train_ratio, alternative=side)


def _welch_t(sample: SplitScores, first: str, second: str, side: Alternative) -> EstimateResult:
    a, b = (runs[~np.isnan(runs)] for runs in map(sample.scores_of, (first, second)))
    if min(len(a), len(b)) < 2:
        model = first if len(a) < 2 else second
        raise NoTestError(f"Model {model!r} has one run, and a test needs 2 of every model.")
    return welch_t(a, b, alternative=side)


def _paired(
    test: Callable[..., EstimateResult],
    sample: SplitScores,
    first: str,
    second: str,
    side: Alternative,
) -> EstimateResult:
    a, b = sample.scores_of(first), sample.scores_of(second)
    if (np.isnan(a) != np.isnan(b)).any():
        raise InputError(
            f"{first!r} and {second!r} do not have the same runs on {sample.dataset!r}, so "
            'they cannot be paired. Use `test="welch-t"`.'
        )
    return test(a[~np.isnan(a)], b[~np.isnan(b)], alternative=side)


def _twofold(
    test: Callable[..., EstimateResult],
    sample: SplitScores,
    first: str,
    second: str,
    side: Alternative,
) -> EstimateResult:
    return test(sample.twofold_scores(first), sample.twofold_scores(second), alternative=side)


def _f_5x2cv(sample: SplitScores, rules: Rules) -> Evidence:
    found = _each_pair(partial(_twofold, f_5x2cv), sample, rules)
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


def _balanced_z(sample: SplitScores, first: str, second: str, side: Alternative) -> EstimateResult:
    sample.twofold_scores(first)
    rows = map(differences, sample.row_scores(first), sample.row_scores(second))
    return balanced_z(rows, alternative=side)


def _lacks_independent_row_scores(sample: SplitScores) -> str | None:
    if sample.design.grouped:
        return "it takes rows to be independent, and these come in groups"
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


def _splitter_unstudied(sample: SplitScores) -> Iterator[str]:
    if sample.design.splitter:
        yield f"How often the test errs on splits from {sample.design.splitter} is unknown."


TESTS = (
    PairTest(
        name="corrected-t",
        title="corrected t-test",
        run=partial(_each_pair, _corrected_t),
        default_for=("kfold", "holdout", "bootstrap", "other"),
        cautions=_splitter_unstudied,
        references=("Nadeau and Bengio 2003", "Bouckaert and Frank 2004"),
    ),
    PairTest(
        name="welch-t",
        title="Welch t-test",
        run=partial(_each_pair, _welch_t),
        default_for=("runs",),
        references=("Welch 1947",),
    ),
    PairTest(
        name="paired-t",
        title="paired t-test",
        run=partial(_each_pair, partial(_paired, paired_t)),
        also_for=("kfold", "holdout", "bootstrap", "runs"),
        cautions=_training_sets_overlap,
    ),
    PairTest(
        name="wilcoxon",
        title="Wilcoxon signed-rank test",
        run=partial(_each_pair, partial(_paired, wilcoxon)),
        also_for=("runs",),
        centre="typical difference",
        note="The Wilcoxon interval is for the typical difference (Hodges–Lehmann), not for the "
        "mean.",
        references=("Wilcoxon 1945",),
    ),
    PairTest(
        name="balanced-z",
        title="balanced z-test",
        run=partial(_each_pair, _balanced_z),
        default_for=("balanced-mx2",),
        also_for=("random-mx2",),
        obstacle=_lacks_independent_row_scores,
        needs_predictions=True,
        references=("Wang et al. 2017", "Yang et al. 2023"),
    ),
    PairTest(
        name="balanced-t",
        title="balanced t-test",
        run=partial(_each_pair, partial(_twofold, balanced_t)),
        default_for=("balanced-mx2",),
        also_for=("random-mx2",),
        note="The balanced t-test is conservative: it misses real differences that others would "
        "find.",
        references=("Wang et al. 2014", "Wang et al. 2017"),
    ),
    PairTest(
        name="5x2cv-t",
        title="5x2cv t-test",
        run=partial(_each_pair, partial(_twofold, t_5x2cv)),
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
