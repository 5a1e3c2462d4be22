"""A comparison on one test set, repeated within each subgroup of its rows."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from modelcmp.analysis.comparison import Comparison, Subgroup
from modelcmp.analysis.data.dependence import in_time_order
from modelcmp.analysis.data.one_test_set import TestSet
from modelcmp.analysis.methods.choice import run_test
from modelcmp.analysis.methods.corrections import HOLM
from modelcmp.analysis.methods.records import Evidence, TestOptions, pair_positions
from modelcmp.analysis.pairs import pair_table
from modelcmp.errors import InputError, Note, NoTestError
from modelcmp.metrics.formula import formula_of
from modelcmp.stats.one_test_set.adjusted import Adjusted, ResultBatch
from modelcmp.stats.one_test_set.subgroups import adjusted_heterogeneity
from modelcmp.wording import listed, named_list

_FEWEST_ROWS = 10
_MOST_SUBGROUPS = 1000
_ADD_ROWS = "Add rows to it, or merge it with another subgroup."


def with_subgroups(
    result: Comparison,
    data: TestSet,
    labels: pd.Series,
    options: TestOptions,
    dates: pd.Index | None,
) -> Comparison:
    codes, distinct = pd.factorize(labels, sort=True)
    if not 2 <= len(distinct) <= _MOST_SUBGROUPS:
        raise InputError(
            f"`by=` must make 2 to {_MOST_SUBGROUPS:,} subgroups; it makes {len(distinct):,}. "
            "Give a column of categories, such as age bands."
        )
    if len(data.models) < 2:
        raise InputError("`by=` compares models within each subgroup. Add a second model.")
    rows = [np.flatnonzero(codes == code) for code in range(len(distinct))]
    # A small subgroup often lacks the long tail that the whole test set shows.
    skewness = result._evidence.skewness * math.sqrt(data.effective_units)
    data = replace(data, n_subgroups=len(distinct), overall_skewness=skewness)
    groups = data.rows.groups
    are_series = (
        data.setting == "groups"
        and groups is not None
        and all(len(pd.unique(groups[at])) == 1 for at in rows)
    )
    if are_series and dates is not None:
        subsets = [_as_series(data.take(at), dates[at]) for at in rows]
        note = "Each subgroup is one series, and is tested in time order."
        result = replace(result, notes=(*result.notes, note))
    else:
        subsets = list(map(data.take, rows))
    parts = [_examine(*each, options) for each in zip(distinct.tolist(), subsets, strict=True)]
    is_shared = groups is not None and pd.Series(codes).groupby(groups).nunique().max() > 1
    are_independent = not (is_shared or any(each.rows.ordered for each in subsets))
    # No test of heterogeneity stays valid when it is repeated as items are added.
    variation = None
    if not data.is_sequential:
        variation = _heterogeneity(parts, result.pairs, are_independent=are_independent)
    cautions = tuple(_cautions(parts))
    return replace(
        result,
        subgroups=_table(parts, data, options, result.higher_is_better),
        heterogeneity=variation,
        _subgroups=tuple(parts),
        notes=(*result.notes, *cautions, *_notes(parts)),
        cautions=(*result.cautions, *cautions),
    )


def _as_series(part: TestSet, dates: pd.Index) -> TestSet:
    return replace(part, rows=in_time_order(part.rows, dates))


def _examine(label: object, part: TestSet, options: TestOptions) -> Subgroup:
    """If it cannot be tested, its evidence has no test, and the reason in place of each result."""
    n, means = len(part.rows), dict.fromkeys(part.models, math.nan)
    if part.n_units == 0:
        refusal = NoTestError("all of its weights are zero", "Give it weight, or leave it out.")
    elif _lacks_a_class(part):
        remedy = "Add rows of another class to it, or merge it with another subgroup."
        refusal = NoTestError("it has only one class", remedy)
    else:
        try:
            means = dict(part.means)
            if n >= _FEWEST_ROWS:
                return Subgroup(label, n, run_test(part, options))
            remedy = f"Bring it to {_FEWEST_ROWS} {part.unit}s, or merge it with another subgroup."
            refusal = NoTestError(f"it has under {_FEWEST_ROWS} {part.unit}s", remedy)
        except InputError as error:
            remedy = "Leave `test=` out, or add rows to it." if options.test else _ADD_ROWS
            refusal = NoTestError(str(error).split(". ")[0].rstrip("."), remedy)
    outcomes = [refusal] * len(options.pairs_of(part.models))
    return Subgroup(label, n, Evidence(outcomes=outcomes, means=means))


def _lacks_a_class(part: TestSet) -> bool:
    """Whether it has one class, under a metric that is not known to do without a second."""
    if part.target.kind == "regression" or len(pd.unique(part.rows.y_with_weight.ravel())) > 1:
        return False
    formula = formula_of(part.scorer)
    return formula is None or formula.needs_two_classes or part.target.kind == "multilabel"


def _table(
    parts: list[Subgroup], data: TestSet, options: TestOptions, higher_is_better: bool
) -> pd.DataFrame:
    """Every pair in every subgroup is one family, from which untested subgroups are left out."""
    pairs = options.pairs_of(data.models)
    if options.adjustment.needs_all_pairs:
        options = replace(options, correction=HOLM.name)
    tested = [place for place, part in enumerate(parts) if part.evidence.test]
    untested = [place for place, part in enumerate(parts) if not part.evidence.test]
    tables = []
    for places in filter(None, [tested, untested]):
        family = [parts[place].evidence for place in places]
        table = pair_table(pairs, family, options, higher_is_better)
        tables.append(table.set_axis(np.repeat(places, len(pairs))))
    table = pd.concat(tables).sort_index(kind="stable")
    about = pd.DataFrame([(part.label, part.n) for part in parts], columns=["subgroup", "n"])
    table = about.join(table).reset_index(drop=True)
    means = np.array([[part.evidence.means[name] for name in data.models] for part in parts])
    first, second = pair_positions(data.models, options.control)
    return table.assign(first_score=means[:, first].ravel(), second_score=means[:, second].ravel())


def _heterogeneity(
    parts: list[Subgroup], pairs: pd.DataFrame, *, are_independent: bool
) -> pd.DataFrame:
    tests = adjusted_heterogeneity(list(map(_as_adjusted, parts)), are_independent=are_independent)
    table = pairs[["first", "second"]].join(
        pd.DataFrame(tests, columns=["statistic", "df", "pvalue"])
    )
    return table.assign(adjusted_pvalue=HOLM.adjust(table["pvalue"]))


def _as_adjusted(part: Subgroup) -> Adjusted:
    """The estimates of any test, in the form of the adjusted t-test."""
    results = part.evidence.results
    if isinstance(results, ResultBatch):
        return results.adjusted
    untested = (math.nan,) * 3
    estimates, errors, df = np.array(
        [(r.estimate, r.standard_error, r.df or math.inf) if r else untested for r in results]
    ).T
    return Adjusted.of(estimates, errors, 0 * errors, df)


def _name(part: Subgroup) -> str:
    return repr(str(part.label))


def _cautions(parts: list[Subgroup]) -> Iterator[str]:
    for caution in dict.fromkeys(each for part in parts for each in part.evidence.cautions):
        names = [_name(part) for part in parts if caution in part.evidence.cautions]
        yield f"In {named_list('subgroup', names, 4)}: {caution}"


def _notes(parts: list[Subgroup]) -> Iterator[str]:
    tested = [part for part in parts if part.evidence.test]
    untested = [(_name(part), part.evidence.reasons[0]) for part in parts if not part.evidence.test]
    for remedy in dict.fromkeys(reason.advice for _, reason in untested):
        names = [f"{name} ({why.statement})" for name, why in untested if why.advice == remedy]
        yield f"Not tested: {named_list('subgroup', names, 3)}. {remedy}"
    for reason in dict.fromkeys(each for part in tested for each in part.evidence.reasons):
        names = [_name(part) for part in tested if reason in part.evidence.reasons]
        yield Note(f"In {listed(names, 4)}: {reason.statement}", reason.advice)
