"""The tests of predictions on one test set. Their settings are those of `Predictions.setting`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from modelcmp.analysis.methods.evidence import Evidence, each_pair
from modelcmp.analysis.methods.records import PairTest
from modelcmp.analysis.methods.rules import Rules
from modelcmp.analysis.samples.sample import ENOUGH_FOR_BOOTSTRAP
from modelcmp.interval import Interval
from modelcmp.stats.one_test_set import auc, resampling
from modelcmp.stats.one_test_set.cells import collapse
from modelcmp.stats.one_test_set.discordance import cochran_q_of_hits, mcnemar_of_hits
from modelcmp.stats.one_test_set.proportions import binomial_ci
from modelcmp.wording import counted

if TYPE_CHECKING:  # it brings scikit-learn, which scores made elsewhere never need
    from modelcmp.analysis.samples.predictions import Predictions

# The jackknife costs groups × rows, and gains nothing on this many.
_MOST_JACKKNIFE_GROUPS = 5000
_RESAMPLING = ("Efron and Tibshirani 1993",)


def _mcnemar(sample: "Predictions", rules: Rules) -> Evidence:
    # For the error, the marked rows are the wrong ones, which gives the difference its sign.
    marked = dict(zip(sample.models, sample.row_scores.T.astype(bool), strict=True))
    test = partial(mcnemar_of_hits, method="exact", alternative=rules.alternative)
    return Evidence(
        results=[test(marked[a], marked[b]) for a, b in rules.pairs_of(sample.models)],
        interval_of=partial(_wilson_interval, sample),
        omnibus=cochran_q_of_hits([*marked.values()]) if len(marked) > 2 else None,
    )


def _wilson_interval(sample: "Predictions", model: str, level: float) -> Interval:
    n = len(sample.rows)
    return binomial_ci(round(sample.means[model] * n), n, method="wilson", confidence_level=level)


def _delong(sample: "Predictions", rules: Rules) -> Evidence:
    # With the classes exchanged, the AUC is one minus itself.
    positive = auc.positive_rows(sample.rows.y) ^ sample.computes("one_minus_auc")
    placed = {name: auc.placements(positive, scores) for name, scores in sample.outputs.items()}
    test = partial(auc.delong_of_placements, alternative=rules.alternative)
    return Evidence(
        results=each_pair(lambda a, b: test(placed[a], placed[b]), rules.pairs_of(sample.models)),
        interval_of=partial(_delong_interval, placed),
        notes=tuple(sample.notes_on_agreement(rules.pairs_of(sample.models))),
    )


def _delong_interval(placed: Mapping[str, auc.Placements], model: str, level: float) -> Interval:
    return auc.auc_interval(placed[model].mean, placed[model].variance, level)


def _bootstrap(sample: "Predictions", rules: Rules) -> Evidence:
    cells = collapse(sample.rows, sample.outputs)
    replicates = resampling.bootstrap(
        sample.resampled, cells, n_resamples=rules.n_resamples, random_state=rules.random_state
    )
    units = f" of {counted(cells.n_groups, 'group')}" if cells.n_groups else ""
    notes = (
        *_rests_on_single_rows(sample, "bootstrap", "max_error"),
        *_notes_on_resamples(sample, rules, int(replicates.undefined.sum())),
    )
    title = f"paired bootstrap{units} ({counted(rules.n_resamples, 'resample')})"
    return _from_replicates(replicates, sample, rules, title, notes)


def _jackknife(sample: "Predictions", rules: Rules) -> Evidence:
    cells = collapse(sample.rows, sample.outputs)
    notes = _rests_on_single_rows(sample, "jackknife", "max_error", "median_absolute_error")
    title = f"jackknife t-test over {counted(cells.n_groups, 'group')}"
    replicates = resampling.jackknife(sample.resampled, cells)
    return _from_replicates(replicates, sample, rules, title, tuple(notes))


def _from_replicates(
    replicates: resampling.Bootstrap | resampling.Jackknife,
    sample: "Predictions",
    rules: Rules,
    title: str,
    notes: tuple[str, ...],
) -> Evidence:
    pairs = rules.pairs_of(sample.models)
    return Evidence(
        results=each_pair(partial(replicates.test, alternative=rules.alternative), pairs),
        interval_of=replicates.interval,
        title=title,
        notes=(*notes, *sample.notes_on_agreement(pairs)),
    )


def _permutation(sample: "Predictions", rules: Rules) -> Evidence:
    basis = (_jackknife if sample.setting == "few groups" else _bootstrap)(sample, rules)
    results = [
        None
        if result is None
        else resampling.permutation(
            sample.resampled,
            collapse(sample.rows, {name: sample.outputs[name] for name in pair}),
            result,
            n_resamples=rules.n_resamples,
            random_state=rules.random_state,
        )
        for pair, result in zip(rules.pairs_of(sample.models), basis.results, strict=True)
    ]
    n_undefined = max((result.n_undefined for result in results if result), default=0)
    caveat = (
        "The permutation test asks whether the models' outputs are exchangeable, so it can reject "
        f"when their scores are equal. Intervals and margins come from the {basis.title}."
    )
    return replace(
        basis,
        results=list(results),
        title=f"paired permutation test ({counted(rules.n_resamples, 'resample')})",
        notes=(caveat, *basis.notes, *_notes_on_resamples(sample, rules, n_undefined)),
    )


def _rests_on_single_rows(sample: "Predictions", test: str, *metrics: str) -> Iterator[str]:
    if sample.computes(*metrics):
        yield f"The {test} is unreliable for {sample.metric}, which rests on single rows."


def _notes_on_resamples(sample: "Predictions", rules: Rules, n_undefined: int) -> Iterator[str]:
    """Resamples that were left out, or too few."""
    n_resamples, alpha = rules.n_resamples, rules.alpha
    if n_undefined:
        yield (
            f"The metric was undefined in {n_undefined:,} of {n_resamples:,} resamples. They were "
            "left out, so the result holds for test sets on which it is defined."
        )
    n_tails = len(rules.pairs_of(sample.models)) * (2 if rules.alternative == "two-sided" else 1)
    if n_tails / (n_resamples - n_undefined + 1) >= alpha:
        yield (
            f"{counted(n_resamples, 'resample')} may be too few for any corrected p-value to fall "
            f"below {alpha:g}. Use `n_resamples={round(10 * n_tails / alpha)}` or more."
        )


def _not_right_or_wrong(sample: "Predictions") -> str | None:
    return None if sample.computes("accuracy", "error") else "it needs rows that are right or wrong"


def _not_binary_auc(sample: "Predictions") -> str | None:
    is_auc = sample.computes("roc_auc", "roc_auc_ovr", "one_minus_auc")
    return None if is_auc and sample.target.kind == "binary" else "it is for the AUC of two classes"


def _too_many_groups(sample: "Predictions") -> str | None:
    most = _MOST_JACKKNIFE_GROUPS
    return f"it takes up to {most:,} groups" if sample.n_units > most else None


def _left_out_rows_are_dependent(sample: "Predictions") -> Iterator[str]:
    if sample.design.is_leave_one_out:
        yield "Leave-one-out predictions are not independent, so McNemar's test overstates."


def _too_few_to_draw(sample: "Predictions") -> Iterator[str]:
    if sample.n_units < ENOUGH_FOR_BOOTSTRAP:
        grouped = sample.rows.groups is not None
        units, remedy = ("groups", '; `test="jackknife"` is safer') if grouped else ("rows", "")
        yield (
            f"With under {ENOUGH_FOR_BOOTSTRAP} {units} the bootstrap overstates "
            f"significance{remedy}."
        )


TESTS = (
    PairTest(
        name="mcnemar",
        title="exact McNemar test",
        run=_mcnemar,
        default_for=("rows",),
        also_for=("left-out rows",),
        obstacle=_not_right_or_wrong,
        cautions=_left_out_rows_are_dependent,
        references=("McNemar 1947",),
    ),
    PairTest(
        name="delong",
        title="DeLong test",
        run=_delong,
        default_for=("rows",),
        obstacle=_not_binary_auc,
        references=("DeLong et al. 1988",),
    ),
    PairTest(
        name="jackknife",
        title="jackknife t-test",
        run=_jackknife,
        default_for=("few groups",),
        also_for=("groups",),
        obstacle=_too_many_groups,
        references=_RESAMPLING,
    ),
    PairTest(
        name="bootstrap",
        title="paired bootstrap",
        run=_bootstrap,
        default_for=("rows", "groups", "few groups"),
        cautions=_too_few_to_draw,
        references=_RESAMPLING,
    ),
    PairTest(
        name="permutation",
        title="paired permutation test",
        run=_permutation,
        also_for=("rows", "groups", "few groups"),
        references=_RESAMPLING,
    ),
)
