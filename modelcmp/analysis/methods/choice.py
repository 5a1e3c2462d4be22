"""Picks the test that a sample allows, runs it, and says what it cannot promise."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from modelcmp.analysis.methods.catalogue import PAIR_TESTS
from modelcmp.analysis.methods.evidence import Evidence
from modelcmp.analysis.methods.records import PairTest
from modelcmp.analysis.methods.rules import Rules
from modelcmp.analysis.samples.sample import NoTestError, Sample
from modelcmp.analysis.samples.split_scores import settings_of
from modelcmp.design import Design
from modelcmp.errors import InputError
from modelcmp.wording import listed


def gather_evidence(sample: Sample, rules: Rules) -> Evidence:
    if (choice := _choose(sample, rules)) is None:
        return Evidence(
            results=[None] * len(rules.pairs_of(sample.models)),
            title="no test",
            means=sample.means,
            notes=("Leave-one-out has no valid test. For a p-value, use k-fold in `cv=`.",),
        )
    test, view = choice
    found = test.run(view, rules)
    design_notes = () if view is sample else sample.notes()
    title, note = found.title or test.title, test.note
    if not found.results:
        title, note = test.alone or title.removeprefix("paired "), ""
    return replace(
        found,
        test=test,
        title=title,
        means=view.means,
        cautions=_once([*test.cautions(view), *view.cautions(), *found.cautions]),
        notes=_once([note, *found.notes, *view.notes(), *design_notes]),
        n_looks=len(sample.design.looks) or 1,
    )


def tests_before_fitting(design: Design, n_splits: int, rules: Rules) -> list[PairTest]:
    """The test that was named, if any. One that the design rules out is refused before any fit."""
    allowed = _tests_in(design, n_splits)
    named = [test for test in allowed if test.name == rules.test]
    if rules.test is not None and not named:
        raise _misfit(rules.test, str(design), allowed)
    for test in named:
        _check_options(test, rules)
    return named


def _choose(sample: Sample, rules: Rules) -> tuple[PairTest, Sample] | None:
    """The test, and the view of the sample that it takes; None if there is no default."""
    blocked, fitting = "", []
    for view in sample.views():
        wants_default = rules.test is None
        for test in _tests_for(view.setting):
            is_default = view.setting in test.default_for
            is_wanted = test.name == rules.test or (wants_default and is_default)
            if (obstacle := test.obstacle(view)) is None:
                if is_wanted:
                    _check_options(test, rules)
                    return test, view
                fitting.append(test)
            elif is_wanted:
                blocked, wants_default = obstacle, wants_default or test.gives_way
    if rules.test is not None:
        cause = blocked or sample.lacks
        raise _misfit(rules.test, sample.subject + (cause and f": {cause}"), fitting)
    if blocked:
        raise NoTestError(f"{blocked[0].upper()}{blocked[1:]}.")
    return None


def _tests_in(design: Design, n_splits: int) -> list[PairTest]:
    return [test for setting in settings_of(design, n_splits) for test in _tests_for(setting)]


def _tests_for(setting: str) -> list[PairTest]:
    fitting = [test for test in PAIR_TESTS if test.fits(setting)]
    return sorted(fitting, key=lambda test: setting not in test.default_for)


def _check_options(test: PairTest, rules: Rules) -> None:
    if test.two_sided_only and (rules.alternative != "two-sided" or rules.margin is not None):
        raise InputError(
            f"The {test.title} cannot answer a one-sided question (`alternative=`, `margin=`). "
            "Leave `test=` out."
        )
    if rules.horizon is not None and not test.takes_horizon:
        takers = (f'`test="{other.name}"`' for other in PAIR_TESTS if other.takes_horizon)
        raise InputError(
            f"The {test.title} needs no `horizon=`. Leave it out, or use {listed(takers)}."
        )


def _misfit(name: str, subject: str, fitting: Sequence[PairTest]) -> InputError:
    names = _once(test.name for test in fitting)
    remedy = f"Tests that do: {listed(names)}." if names else "Leave `test=` out."
    return InputError(f'`test="{name}"` does not fit {subject}. {remedy}')


def _once(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, texts)))
