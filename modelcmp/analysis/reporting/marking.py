"""The rows of a significance table: which cell is best in each, and which get a mark."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from modelcmp.analysis.comparing.confirming import Confirmation
from modelcmp.analysis.methods.choice import gather_evidence
from modelcmp.analysis.methods.records import PairTest
from modelcmp.analysis.methods.rules import Rules
from modelcmp.analysis.samples.sample import NoTestError
from modelcmp.analysis.samples.selection import TIME_COLUMNS, Selection
from modelcmp.analysis.samples.split_scores import SplitScores, make_sample, rows_by_dataset
from modelcmp.analysis.verdicts.pairs import judge_pairs
from modelcmp.design import Design
from modelcmp.errors import InputError
from modelcmp.stats.moments import clean_mean
from modelcmp.stats.ties import Floats, gaps_between, rank_rows
from modelcmp.tables.grid import Mark


@dataclass
class Entry:
    """A row of `Table.cells`."""

    dataset: str
    model: str
    metric: str
    mean: float
    sd: float
    best: bool
    reference: str = ""
    test: str = ""
    adjusted_pvalue: float = math.nan
    mark: Mark = ""
    confirmed: bool | None = None
    confirming_pvalue: float = math.nan


@dataclass
class MarkedRow:
    """The models on one dataset, and what the footnote has to say about their test."""

    dataset: str
    entries: list[Entry]
    # Each model's place in the row; 1 is the best.
    ranks: Floats
    # These are known once two models have scores.
    design: Design | None = None
    n_splits: int = 0
    reference: Entry | None = None
    test: PairTest | None = None
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    # Whether a mark needs the half-sample t-test, whether the run asked for it, and why it could
    # not be run, by model.
    needs_check: bool = False
    asks_check: bool = False
    unhalvable: dict[str, str] = field(default_factory=dict)


def marked_rows(selection: Selection, rules: Rules) -> Iterator[MarkedRow]:
    means, deviations = (table.to_numpy() for table in selection.cells())
    if selection.unfinished and np.isnan(means).all():
        raise InputError(f"No model has all its scores on any dataset. {selection.unfinished}")
    if selection.scores.design.is_leave_one_out:
        # A spread of single rows would not be one of scores.
        deviations = deviations * np.nan
    for index, (dataset, rows) in enumerate(rows_by_dataset(selection)):
        yield _row(selection, rules, dataset, rows, means[index], deviations[index])


def _row(
    selection: Selection, rules: Rules, dataset: str, rows: pd.DataFrame, means: Floats, sd: Floats
) -> MarkedRow:
    models, sign, present = selection.scores.models, selection.sign(dataset), ~np.isnan(means)
    ranks, sample, notes = rank_rows([sign * means])[0], None, []
    if present.sum() > 1:
        sample = make_sample(selection, dataset, rows, [models[i] for i in np.flatnonzero(present)])
        untied = _untied(ranks[present], sample, sign)
        if (untied != ranks[present]).any():
            notes.append(
                "A huge score that models share makes their means look alike. They are compared "
                "split by split."
            )
        ranks[present] = untied
    metric, best = selection.metric_of[dataset], ranks == ranks[present].min(initial=math.inf)
    cells = zip(models, means.tolist(), sd.tolist(), best.tolist(), strict=True)
    entries = {name: Entry(dataset, name, metric, *values) for name, *values in cells}
    row = MarkedRow(dataset, [*entries.values()], ranks, notes=notes)
    if sample is None:
        return row
    row.design, row.n_splits = sample.design, int(sample.values.notna().to_numpy().sum(0).min())
    # Of models that tie for best, the first by name: the order of the columns plays no part.
    reference = entries[rules.control or min(name for name in entries if entries[name].best)]
    if math.isnan(reference.mean):
        return row
    row.reference = reference
    for entry in row.entries:
        entry.reference = reference.model
    try:
        _mark(row, reference.model, sample, rules, sign)
    except InputError as reason:
        if rules.test is not None or not isinstance(reason, NoTestError):
            raise type(reason)(f"Dataset {dataset!r}: {reason}") from reason
        row.notes.append(f"No marks. {reason}")
    return row


def _untied(ranks: Floats, sample: SplitScores, sign: int) -> Floats:
    """Where a huge shared score makes means tie, the paired differences decide."""
    places, counts = np.unique(ranks, return_counts=True)
    untied, scores = ranks.copy(), sample.values.to_numpy().T
    for place in places[counts > 1] if sample.design.is_paired else ():
        tied = scores[ranks == place]
        leads = [sign * clean_mean(*gaps_between(own, tied[0])) for own in tied]
        untied[ranks == place] += rank_rows([leads])[0] - (len(tied) + 1) / 2
    return untied


def _mark(row: MarkedRow, reference: str, sample: SplitScores, rules: Rules, sign: int) -> None:
    evidence = gather_evidence(sample, rules)
    if evidence.test is None:
        raise NoTestError(evidence.notes[0])
    row.test, row.cautions = evidence.test, [*evidence.cautions]
    pairs = judge_pairs(rules.pairs_of(sample.models), [evidence], rules, higher_is_better=sign > 0)
    is_resampled = sample.has_redrawn_splits and not sample.design.keeps_time_order
    row.needs_check = is_resampled and not (row.test.needs_halves or sample.metric in TIME_COLUMNS)
    if row.needs_check and sample.info.confirms:
        check = Confirmation(sample, rules, pairs, sign > 0)
        pairs = pairs.assign(confirmed=check.confirmed, confirming_pvalue=check.pvalues)
        row.cautions += check.cautions()
        row.asks_check, row.unhalvable = True, sample.unhalvable
    entries = {entry.model: entry for entry in row.entries}
    entries[reference].test = row.test.name
    against = pairs[(pairs["first"] == reference) | (pairs["second"] == reference)]
    for pair in against.itertuples():
        entry, turn = (
            (entries[pair.first], 1) if pair.second == reference else (entries[pair.second], -1)
        )
        entry.test, entry.adjusted_pvalue = row.test.name, pair.adjusted_pvalue
        if pair.significant:
            entry.mark = "better" if turn * sign * pair.difference > 0 else "worse"
            entry.confirmed = None if pair.confirmed is pd.NA else bool(pair.confirmed)
            entry.confirming_pvalue = pair.confirming_pvalue
    design = replace(sample.design, stratified=False)
    row.notes += [f"Marks: {evidence.title}, on {design}.", *row.cautions, *evidence.notes]
    if against["pvalue"].isna().any():
        row.notes.append(
            "A difference with zero variance has no p-value, so it gets no mark and counts as no "
            "win, tie or loss."
        )
