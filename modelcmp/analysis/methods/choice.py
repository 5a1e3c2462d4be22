"""Picks the test that a design allows, runs it on each pair, and says what it cannot promise."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from modelcmp.analysis.methods.evidence import RARE_CLASS, Evidence, NoTestError, Request, each_pair
from modelcmp.analysis.methods.over_splits import SPLIT_TESTS, balanced_z_obstacle
from modelcmp.analysis.samples.split_scores import Sample
from modelcmp.design import Design
from modelcmp.errors import InputError
from modelcmp.scores.record import pooled_outputs
from modelcmp.stats.result import EstimateResult
from modelcmp.wording import counted, listed

_RESAMPLED = ("corrected-t", "paired-t")
# The tests that each kind of design allows. The first one that can be run is the default.
TESTS_BY_DESIGN = {
    "kfold": _RESAMPLED,
    "holdout": _RESAMPLED,
    "bootstrap": _RESAMPLED,
    "other": ("corrected-t",),
    "balanced-mx2": ("balanced-z", "balanced-t", "5x2cv-t", "5x2cv-f"),
    "random-mx2": ("5x2cv-t", "5x2cv-f", "balanced-t", "balanced-z"),
    "runs": ("welch-t", "paired-t", "wilcoxon"),
    "loo": ("mcnemar",),
}
_ON_PREDICTIONS = ("mcnemar", "delong", "bootstrap", "jackknife", "permutation")


def gather_evidence(sample: Sample, request: Request) -> Evidence:
    if sample.design.kind == "loo":
        evidence = _leave_one_out(sample, request)
    elif len(sample.values) == 1:
        evidence = _one_test_set(sample, request)
    else:
        evidence = _over_splits(sample, request)
    notes = (*evidence.notes, *_design_notes(sample))
    return replace(evidence, notes=notes, n_looks=len(sample.design.looks) or 1)


def _over_splits(sample: Sample, request: Request) -> Evidence:
    name = _choose(sample, request.test)
    test = SPLIT_TESTS[name]
    results = each_pair(lambda a, b: test.run(sample, a, b, request.alternative), request.pairs)
    return Evidence(
        test=name,
        title=test.title,
        values=sample.values.mean().to_dict(),
        results=results,
        notes=(test.note,) if test.note else (),
        cautions=(*_cautions(sample, name), *_empty_intervals(name, results, request)),
        centre=test.centre,
    )


def _choose(sample: Sample, test: str | None) -> str:
    design = sample.design
    if design.kind == "unknown":
        raise NoTestError(
            "The scores do not say whether each run drew a new split, and the right test depends "
            'on that. Read them with `design="runs"` if the split was fixed, or give the splitter '
            "as `design=`."
        )
    allowed = _allowed(design)
    obstacle = balanced_z_obstacle(sample) if "balanced-z" in allowed else None
    fitting = [name for name in allowed if name != "balanced-z" or obstacle is None]
    if test is None:
        return fitting[0]
    if test not in fitting:
        raise _misfit(test, f"{design}: {obstacle}" if test in allowed else design, fitting)
    return test


def check_test_before_fitting(design: Design, n_splits: int, test: str | None) -> None:
    """Refuse a test that the design rules out, while no time has been spent on fits."""
    allowed = _ON_PREDICTIONS if n_splits == 1 else _allowed(design)
    if test is not None and test not in allowed:
        raise _misfit(test, design, allowed)


def _allowed(design: Design) -> Sequence[str]:
    if design.kind.endswith("mx2") and design.n_repeats < 2:
        raise NoTestError("An m×2 test needs at least 2 repetitions; got 1. Use a larger m.")
    # Balance needs three repetitions to mean anything.
    few = design.kind == "balanced-mx2" and design.n_repeats < 3
    return TESTS_BY_DESIGN["random-mx2" if few else design.kind]


def _misfit(test: str, design: object, fitting: Sequence[str]) -> InputError:
    return InputError(f'`test="{test}"` does not fit {design}. Tests that do: {listed(fitting)}.')


def _one_test_set(sample: Sample, request: Request) -> Evidence:
    if sample.scoring is not None:
        return _on_predictions(sample, request)
    if sample.info.n_rows is None:
        raise NoTestError(
            "There is one score per model, and a test within a dataset needs one for each fold."
        )
    raise NoTestError(
        "One split is tested on its predictions, and they or the metric's function are not at "
        "hand. Evaluate with `keep_predictions=True` and a metric of predictions, or repeat the "
        "split."
    )


def _leave_one_out(sample: Sample, request: Request) -> Evidence:
    if request.test is None:
        return Evidence(
            test=None,
            title="no test",
            values=sample.values.mean().to_dict(),
            results=[None] * len(request.pairs),
            notes=("Leave-one-out has no valid test. For a p-value, use k-fold in `cv=`.",),
        )
    if request.test != "mcnemar" or sample.scoring is None or sample.design.grouped:
        raise InputError(
            f'`test="{request.test}"` does not fit this leave-one-out. Only mcnemar does, on the '
            "kept predictions of ungrouped rows, and roughly at that."
        )
    caution = "Leave-one-out predictions are not independent, so McNemar's test overstates."
    evidence = _on_predictions(sample, request)
    return replace(evidence, cautions=(caution, *evidence.cautions))


def _on_predictions(sample: Sample, request: Request) -> Evidence:
    from modelcmp.analysis.samples.predictions import examine_test_set

    assert sample.scoring is not None and sample.info.rows is not None
    (metric, target), groups = sample.scoring, sample.info.rows.groups
    pooled = {model: pooled_outputs(fits) for model, fits in sample.fits.items()}
    rows = pooled[sample.models[0]][0]
    return examine_test_set(
        metric,
        target,
        sample.info.rows.y[rows],
        {model: outputs[metric.response] for model, (_, outputs) in pooled.items()},
        request.pairs,
        groups=None if groups is None else groups[rows],
        test=request.test,
        alternative=request.alternative,
        n_resamples=request.n_resamples,
        random_state=request.random_state,
        alpha=request.alpha,
    )


def _cautions(sample: Sample, test: str) -> Iterator[str]:
    design = sample.design
    if test == "paired-t" and design.kind != "runs":
        yield (
            "The paired t-test overstates significance here, because the training sets overlap. "
            "The corrected t-test allows for that."
        )
    if test.startswith("5x2cv") and design.n_repeats > 5:
        yield (
            "The 5x2cv tests overstate significance with more than five repetitions. "
            'Use `test="balanced-t"`.'
        )
    if design.kind == "other":
        yield f"How often the test errs on splits from {design.splitter} is unknown."
    if (rarest := sample.info.rarest_class) and rarest[1] < RARE_CLASS:
        rows = counted(rarest[1], "row")
        yield f"Class {rarest[0]!r} has only {rows}, so p-values and intervals are unreliable."


def _empty_intervals(
    test: str, results: Sequence[EstimateResult | None], request: Request
) -> Iterator[str]:
    if test != "5x2cv-f":
        return
    rejected = [
        " − ".join(pair)
        for pair, result in zip(request.pairs, results, strict=True)
        if result and result.pvalue_against(result.estimate, "two-sided") < request.alpha
    ]
    if rejected:
        yield (
            f"For {listed(rejected, 4)} the repetitions disagree so much that the F-test rejects "
            "every difference, the observed one too. Its p-value then does not show which model "
            'is better: use `test="balanced-t"`.'
        )


def _design_notes(sample: Sample) -> Iterator[str]:
    design = sample.design
    if design.stratified:
        yield "The splits are stratified, so the result holds for these class shares."
    if design.kind == "runs":
        yield "The split was fixed, so the test covers training noise only, not the choice of data."
        if (runs := sample.values.count()).nunique() > 1:
            yield f"Not every model has {runs.max()} runs: {runs.idxmin()} has {runs.min()}."
    elif design.kind != "loo" and len(sample.values) == 1 and sample.n_train > 0:
        yield "One split compares these fitted models, not the way they vary with training data."
    if len(design.looks) > 1:
        yield (
            f"The run could stop at any of {len(design.looks)} looks; p-values and intervals allow "
            "for that."
        )
