"""The tests that run on a model's scores over splits, each declared once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from modelcmp.analysis.methods.evidence import NoTestError
from modelcmp.analysis.samples.split_scores import Sample
from modelcmp.errors import InputError
from modelcmp.stats.over_splits.t_tests import corrected_t, paired_t, welch_t
from modelcmp.stats.over_splits.twofold import balanced_t, balanced_z, f_5x2cv, t_5x2cv
from modelcmp.stats.ranks.signed_rank import wilcoxon
from modelcmp.stats.result import Alternative, EstimateResult
from modelcmp.stats.ties import differences

Runner = Callable[[Sample, str, str, Alternative], EstimateResult]


@dataclass(frozen=True)
class SplitTest:
    """A test's name in a sentence, how to run it on a pair, and what every use of it must say."""

    title: str
    run: Runner
    note: str = ""
    # What its interval is for, if not the mean difference.
    centre: str = ""


def balanced_z_obstacle(sample: Sample) -> str | None:
    """Why the balanced z-test cannot be run on this sample, if it cannot."""
    if sample.design.grouped:
        return "it takes rows to be independent, and these come in groups"
    if sample.scoring is None:
        return "it needs predictions, and those were not kept (`keep_predictions=True`)"
    from modelcmp.metrics.formula import is_mean_over_rows

    if not is_mean_over_rows(sample.scoring[0]):
        return f"it needs a metric that is a mean over rows, which {sample.metric} is not"
    return None


def _row_scores(sample: Sample, model: str) -> list[NDArray[np.float64]]:
    from modelcmp.metrics.scoring import row_scores

    assert sample.scoring is not None and sample.info.rows is not None
    metric, target = sample.scoring
    return [
        np.asarray(
            row_scores(metric, target, sample.info.rows.y[fit.rows], fit.outputs[metric.response])
        )
        for fit in sample.fits[model]
    ]


def _balanced_z(
    sample: Sample, first: str, second: str, alternative: Alternative
) -> EstimateResult:
    sample.halves_of(first)
    rows = map(differences, _row_scores(sample, first), _row_scores(sample, second))
    return balanced_z(rows, alternative=alternative)


def _corrected_t(
    sample: Sample, first: str, second: str, alternative: Alternative
) -> EstimateResult:
    a, b = sample.scores_of(first), sample.scores_of(second)
    return corrected_t(a, b, test_train_ratio=sample.test_train_ratio, alternative=alternative)


def _welch_t(sample: Sample, first: str, second: str, alternative: Alternative) -> EstimateResult:
    a, b = (runs[~np.isnan(runs)] for runs in map(sample.scores_of, (first, second)))
    if min(len(a), len(b)) < 2:
        model = first if len(a) < 2 else second
        raise NoTestError(f"Model {model!r} has one run, and a test needs 2 of every model.")
    return welch_t(a, b, alternative=alternative)


def _on_pairs(test: Callable[..., EstimateResult]) -> Runner:
    def run(sample: Sample, first: str, second: str, alternative: Alternative) -> EstimateResult:
        a, b = sample.scores_of(first), sample.scores_of(second)
        if (np.isnan(a) != np.isnan(b)).any():
            raise InputError(
                f"{first!r} and {second!r} do not have the same runs on {sample.dataset!r}, so "
                'they cannot be paired. Use `test="welch-t"`.'
            )
        return test(a[~np.isnan(a)], b[~np.isnan(b)], alternative=alternative)

    return run


def _on_halves(test: Callable[..., EstimateResult]) -> Runner:
    def run(sample: Sample, first: str, second: str, alternative: Alternative) -> EstimateResult:
        return test(sample.halves_of(first), sample.halves_of(second), alternative=alternative)

    return run


SPLIT_TESTS = {
    "corrected-t": SplitTest("corrected t-test", _corrected_t),
    "paired-t": SplitTest("paired t-test", _on_pairs(paired_t)),
    "welch-t": SplitTest("Welch t-test", _welch_t),
    "wilcoxon": SplitTest(
        "Wilcoxon signed-rank test",
        _on_pairs(wilcoxon),
        "The Wilcoxon interval is for the typical difference (Hodges–Lehmann), not for the mean.",
        "typical difference",
    ),
    "5x2cv-t": SplitTest(
        "5x2cv t-test",
        _on_halves(t_5x2cv),
        "The 5x2cv t-test and its interval centre on the first fold's difference, not on the mean.",
        "first fold",
    ),
    "5x2cv-f": SplitTest("5x2cv F-test", _on_halves(f_5x2cv)),
    "balanced-t": SplitTest(
        "balanced t-test",
        _on_halves(balanced_t),
        "The balanced t-test is conservative: it misses real differences that others would find.",
    ),
    "balanced-z": SplitTest("balanced z-test", _balanced_z),
}
