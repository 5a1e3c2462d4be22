"""Every method by the keyword that chooses it, and the choice of a test for given data."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

from modelcmp.analysis.data.base import Data
from modelcmp.analysis.data.folds import settings_of
from modelcmp.analysis.methods import one_test_set, over_datasets, over_splits
from modelcmp.analysis.methods.corrections import CORRECTIONS
from modelcmp.analysis.methods.ranks import OMNIBUS_TESTS, POSTHOC_TESTS
from modelcmp.analysis.methods.records import Evidence, PairTest, TestOptions
from modelcmp.design import Design
from modelcmp.errors import InputError, NoTestError, check_choice
from modelcmp.wording import listed

# A name may recur, for settings that do not overlap.
PAIR_TESTS = (*over_splits.TESTS, *one_test_set.TESTS, *over_datasets.TESTS)
NAMES_BY_KEYWORD = {
    "test": tuple(dict.fromkeys(test.name for test in PAIR_TESTS)),
    "correction": tuple(CORRECTIONS),
    "omnibus": tuple(OMNIBUS_TESTS),
    "posthoc": tuple(POSTHOC_TESTS),
}


def run_test(data: Data, options: TestOptions) -> Evidence:
    """Run the test that was named, or the default one, on each pair of models."""
    n_pairs = len(options.pairs_of(data.models))
    if (choice := _choose(data, options)) is None:
        refusal = NoTestError(
            "Leave-one-out has no valid test.", "For a p-value, use k-fold in `cv=`."
        )
        means = [data, *data.other_forms()][-1].means
        return Evidence(outcomes=[refusal] * n_pairs, title="no test", means=means)
    test, tested = choice
    try:
        found = test.run(tested, options)
    except NoTestError as refusal:
        found = Evidence(outcomes=[refusal] * n_pairs, notes=() if n_pairs else (refusal.note,))
    test = found.test or test
    title, note = found.title or test.title, test.note
    if not n_pairs:
        title, note = test.alone or title.removeprefix("paired "), ""
    has_same_notes = type(tested) is type(data) or data.design.is_runs
    design_notes = () if has_same_notes else data.notes()
    return replace(
        found,
        test=test,
        title=title,
        means=tested.means,
        cautions=_once([*test.cautions(tested), *tested.cautions(), *found.cautions]),
        notes=_once([note, *found.notes, *tested.notes(), *design_notes]),
        n_looks=len(data.design.looks) or 1,
    )


def _choose(data: Data, options: TestOptions) -> tuple[PairTest, Data] | None:
    """The test, and the form of the data that it takes; None if there is no default."""
    blocked, fitting = "", []
    for form in chain([data], data.other_forms()):
        wants_default = options.test is None
        for test in _tests_for(form.setting):
            is_default = form.setting in test.default_for
            is_wanted = test.name == options.test or (wants_default and is_default)
            if (reason := test.unsupported_reason(form)) is None:
                if is_wanted:
                    _check_options(test, options)
                    return test, form
                fitting.append(test)
            elif is_wanted:
                blocked, wants_default = reason, wants_default or test.falls_back_to_default
    if options.test is not None:
        cause = blocked or data.lacks
        subject = f"{data.subject}: {cause}" if cause else data.subject
        raise _misfit(options.test, subject, fitting)
    if blocked:
        raise NoTestError(f"{blocked[0].upper()}{blocked[1:]}.")
    return None


def tests_before_fitting(design: Design, n_splits: int, options: TestOptions) -> list[PairTest]:
    """The test that was named, if any. One that the design rules out is refused before any fit."""
    allowed = _tests_in(design, n_splits)
    named = [test for test in allowed if test.name == options.test]
    if options.test is not None and not named:
        raise _misfit(options.test, str(design), allowed)
    for test in named:
        _check_options(test, options)
    return named


def _tests_in(design: Design, n_splits: int) -> list[PairTest]:
    return [test for setting in settings_of(design, n_splits) for test in _tests_for(setting)]


def _tests_for(setting: str) -> list[PairTest]:
    fitting = [test for test in PAIR_TESTS if test.fits(setting)]
    return sorted(fitting, key=lambda test: setting not in test.default_for)


def _check_options(test: PairTest, options: TestOptions) -> None:
    if test.two_sided_only and (options.alternative != "two-sided" or options.margin is not None):
        raise InputError(
            f"The {test.title} cannot answer a one-sided question (`alternative=`, `margin=`). "
            "Leave `test=` out."
        )
    if options.horizon is not None and not test.takes_horizon:
        takers = (f'`test="{other.name}"`' for other in PAIR_TESTS if other.takes_horizon)
        raise InputError(
            f"The {test.title} needs no `horizon=`. Leave it out, or use {listed(takers)}."
        )


def _misfit(name: str, subject: str, fitting: Sequence[PairTest]) -> InputError:
    names = _once(test.name for test in fitting)
    if name not in NAMES_BY_KEYWORD["test"]:
        check_choice("test", name, names or NAMES_BY_KEYWORD["test"])
    remedy = f"Tests that do: {listed(names)}." if names else "Leave `test=` out."
    return InputError(f'`test="{name}"` does not fit {subject}. {remedy}')


def _once(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, texts)))
