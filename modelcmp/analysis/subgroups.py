"""A comparison on one test set, repeated within each subgroup of its rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pandas as pd

from modelcmp.analysis.data.dependence import in_time_order
from modelcmp.analysis.data.one_test_set import TestSet
from modelcmp.analysis.methods.choice import run_test
from modelcmp.analysis.methods.corrections import HOLM
from modelcmp.analysis.methods.records import Evidence, TestOptions, pair_positions
from modelcmp.analysis.pairs import pair_table
from modelcmp.analysis.results.comparison import ComparisonResult
from modelcmp.errors import InputError, Note
from modelcmp.metrics.formula import formula_of
from modelcmp.stats.one_test_set.adjusted import Adjusted, ResultBatch
from modelcmp.stats.one_test_set.subgroups import adjusted_heterogeneity
from modelcmp.wording import counted, listed

_FEWEST_ROWS = 10
MOST_SUBGROUPS = 1000
_Result = TypeVar("_Result", bound=ComparisonResult)
_EACH_A_SERIES = "Each subgroup is one series, and is tested in time order."


@dataclass(frozen=True)
class _Subgroup:
    label: object
    n: int
    evidence: Evidence
    # Why it was not tested, if it was not.
    unsupported_reason: str = ""

    def __str__(self) -> str:
        return repr(str(self.label))


def with_subgroups(
    result: _Result, data: TestSet, labels: pd.Series, options: TestOptions, dates: pd.Index | None
) -> _Result:
    codes, distinct = pd.factorize(labels, sort=True)
    if not 2 <= len(distinct) <= MOST_SUBGROUPS:
        raise InputError(
            f"`by=` must make 2 to {MOST_SUBGROUPS:,} subgroups; it makes {len(distinct):,}. "
            "Give a column of categories, such as age bands."
        )
    if len(data.models) < 2:
        raise InputError("`by=` compares models within each subgroup. Add a second model.")
    rows = [np.flatnonzero(codes == code) for code in range(len(distinct))]
    groups, data = data.rows.groups, replace(data, n_subgroups=len(distinct))
    are_series = (
        data.setting == "groups"
        and groups is not None
        and all(len(pd.unique(groups[at])) == 1 for at in rows)
    )
    if are_series and dates is not None:
        samples = [_as_series(data.take(at), dates[at]) for at in rows]
        result = replace(result, notes=(*result.notes, _EACH_A_SERIES))
    else:
        samples = list(map(data.take, rows))
    parts = [_examine(*each, options) for each in zip(distinct.tolist(), samples, strict=True)]
    is_shared = groups is not None and pd.Series(codes).groupby(groups).nunique().max() > 1
    are_independent = not (is_shared or any(each.rows.ordered for each in samples))
    # No test of heterogeneity stays valid when it is repeated as items are added.
    variation = None
    if not data.is_sequential:
        variation = _heterogeneity(parts, result.pairs, are_independent=are_independent)
    cautions = tuple(_cautions(parts))
    return replace(
        result,
        subgroups=_table(parts, data, options, result.higher_is_better),
        heterogeneity=variation,
        _subgroup_evidence=tuple((part.label, part.n, part.evidence) for part in parts),
        notes=(*result.notes, *cautions, *_notes(parts)),
        cautions=(*result.cautions, *cautions),
    )


def _as_series(part: TestSet, dates: pd.Index) -> TestSet:
    return replace(part, rows=in_time_order(part.rows, dates))


def _examine(label: object, part: TestSet, options: TestOptions) -> _Subgroup:
    n, means = len(part.rows), dict.fromkeys(part.models, math.nan)
    try:
        if part.n_units == 0:
            raise InputError("all of its weights are zero")
        if _lacks_a_class(part):
            raise InputError("it has only one class")
        means = dict(part.means)
        if n >= _FEWEST_ROWS:
            return _Subgroup(label, n, run_test(part, options))
        unsupported_reason = f"it has under {_FEWEST_ROWS} {part.unit}s"
    except InputError as error:
        unsupported_reason = str(error).split(". ")[0].rstrip(".")
    untested = Evidence(outcomes=[None] * len(options.pairs_of([*means])), means=means)
    return _Subgroup(label, n, untested, unsupported_reason)


def _lacks_a_class(part: TestSet) -> bool:
    """Whether it has one class, under a metric that is not known to do without a second."""
    if part.target.kind == "regression" or len(pd.unique(part.rows.y_with_weight.ravel())) > 1:
        return False
    formula = formula_of(part.scorer)
    return formula is None or formula.needs_two_classes or part.target.kind == "multilabel"


def _table(
    parts: list[_Subgroup], data: TestSet, options: TestOptions, higher_is_better: bool
) -> pd.DataFrame:
    """Every pair in every subgroup is one family, from which untested subgroups are left out."""
    pairs = options.pairs_of(data.models)
    if options.adjustment.needs_all_pairs:
        options = replace(options, correction=HOLM.name)
    is_tested, tables = np.array([not part.unsupported_reason for part in parts]), []
    for places in (np.flatnonzero(is_tested), np.flatnonzero(~is_tested)):
        if family := [parts[place].evidence for place in places]:
            table = pair_table(pairs, family, options, higher_is_better=higher_is_better)
            tables.append(table.set_axis(places.repeat(len(pairs))))
    table = pd.concat(tables).sort_index(kind="stable")
    about = pd.DataFrame([(part.label, part.n) for part in parts], columns=["subgroup", "n"])
    sides = about.take(table.index), table
    table = pd.concat([side.reset_index(drop=True) for side in sides], axis=1)
    means = np.array([[part.evidence.means[name] for name in data.models] for part in parts])
    first, second = pair_positions(data.models, options.control)
    return table.assign(first_score=means[:, first].ravel(), second_score=means[:, second].ravel())


def _heterogeneity(
    parts: list[_Subgroup], pairs: pd.DataFrame, *, are_independent: bool
) -> pd.DataFrame:
    tests = adjusted_heterogeneity(list(map(_as_adjusted, parts)), are_independent=are_independent)
    table = pairs[["first", "second"]].join(
        pd.DataFrame(tests, columns=["statistic", "df", "pvalue"])
    )
    return table.assign(adjusted_pvalue=HOLM.adjust(table["pvalue"]))


def _as_adjusted(part: _Subgroup) -> Adjusted:
    """The estimates of any test, in the form of the adjusted t-test."""
    results = part.evidence.results
    if isinstance(results, ResultBatch):
        return results.adjusted
    untested = (math.nan,) * 3
    estimates, errors, df = np.array(
        [(r.estimate, r.standard_error, r.df or math.inf) if r else untested for r in results]
    ).T
    return Adjusted.of(estimates, errors, 0 * errors, df)


def _cautions(parts: list[_Subgroup]) -> Iterator[str]:
    if doubtful := [part for part in parts if part.evidence.cautions]:
        others = listed(map(str, doubtful[1:]), 4)
        yield f"In subgroup {doubtful[0]}: {doubtful[0].evidence.cautions[0]}" + (
            f" Take like care with {others}." if others else ""
        )


def _notes(parts: list[_Subgroup]) -> Iterator[str]:
    reasons = {str(part): part.unsupported_reason for part in parts}
    if untested := [f"{name} ({reason})" for name, reason in reasons.items() if reason]:
        yield f"Not tested: {counted(len(untested), 'subgroup')}, {listed(untested, 3)}."
    for reason in dict.fromkeys(each for part in parts for each in part.evidence.reasons):
        names = listed((str(part) for part in parts if reason in part.evidence.reasons), 4)
        yield Note(f"In {names}: {reason.statement}", reason.advice)
