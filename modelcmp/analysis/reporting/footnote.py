"""What a significance table says below its cells."""

from collections.abc import Callable, Iterator, Sequence
from math import hypot, isnan, sqrt

from modelcmp.analysis.comparing.confirming import how_to_check
from modelcmp.analysis.methods.rules import Rules
from modelcmp.analysis.reporting.marking import Entry, MarkedRow
from modelcmp.analysis.samples.selection import Selection
from modelcmp.analysis.verdicts.sentences import capitalized, named
from modelcmp.stats.over_splits.half_sample import BEYOND_DOUBT
from modelcmp.wording import counted, listed, p_equals

_FEW_SPLITS = 20
# A large gap is over this share of the scores, and over their standard deviation.
_LARGE_GAP = 0.05


def contents(selection: Selection, *, spreads: bool) -> str:
    spread = f", mean ± sd over {_unit(selection)}s" * spreads
    return f"Cells show {selection.metric_name}{spread}. {selection.direction_sentence}"


def remarks(
    rows: Sequence[MarkedRow], selection: Selection, rules: Rules, shown: Callable[[Entry], str]
) -> Iterator[str]:
    """`shown` gives a cell's mean as the table prints it."""
    yield from _notes_of_rows(rows)
    yield from _method(rules, tested=any(row.test for row in rows))
    yield from _large_ties(rows, _unit(selection), shown)
    yield from _checks(rows)
    n_complete = sum(not any(isnan(entry.mean) for entry in row.entries) for row in rows)
    if n_complete < len(rows):
        yield (
            "A dash is a missing result, or one with a failed or absent fold; mean ranks cover the "
            f"{counted(n_complete, 'dataset')} with none."
        )
    unfinished = selection.unfinished
    yield from (unfinished if unfinished.startswith(note) else note for note in selection.notes)


def _unit(selection: Selection) -> str:
    return "split" if selection.scores.design.is_paired else "run"


def _notes_of_rows(rows: Sequence[MarkedRow]) -> Iterator[str]:
    """Each note once, with its datasets unless it holds for all that have any."""
    datasets_by_note: dict[str, list[str]] = {}
    for row in rows:
        for note in row.notes:
            datasets_by_note.setdefault(note, []).append(row.dataset)
    everywhere = sum(bool(row.notes) for row in rows)
    for note, datasets in datasets_by_note.items():
        yield note if len(datasets) == everywhere else f"On {named(datasets, 4)} only: {note}"


def _method(rules: Rules, *, tested: bool) -> Iterator[str]:
    against = f"against {rules.control or 'the best of each row'}"
    if not tested:
        sole = "" if rules.control else "; a win is the sole best"
        yield f"Win/tie/loss compares the scores {against}, without a test{sole}."
        return
    family = "all pairs" if rules.control is None else "the comparisons"
    yield f"{capitalized(rules.adjustment.title)} over {family} in a row, α = {rules.alpha:g}."
    win = "" if rules.control else "; a win is a significant lead over every other model"
    yield f"Win/tie/loss is {against}: a tie is no significant difference{win}."


def _large_ties(
    rows: Sequence[MarkedRow], unit: str, shown: Callable[[Entry], str]
) -> Iterator[str]:
    """The largest gap that few splits leave unmarked."""
    ties = [
        (row, row.reference, entry)
        for row in rows
        if row.reference and row.n_splits < _FEW_SPLITS
        for entry in row.entries
        if not (entry.mark or isnan(entry.adjusted_pvalue))
        and abs(entry.mean - row.reference.mean) > hypot(entry.sd, row.reference.sd) / sqrt(2)
        and _relative_gap(entry, row.reference) > _LARGE_GAP
    ]
    if ties:
        row, reference, entry = max(ties, key=lambda tie: _relative_gap(*tie[1:]))
        yield (
            f"With as few as {counted(row.n_splits, unit)}, a large gap can be a tie: "
            f"{shown(reference)} against {shown(entry)} is one "
            f"({named([reference.model, entry.model])} on {row.dataset}). "
            f"More {unit}s make the test more sensitive."
        )


def _relative_gap(a: Entry, b: Entry) -> float:
    return abs(a.mean - b.mean) / max(abs(a.mean), abs(b.mean))


def _checks(rows: Sequence[MarkedRow]) -> Iterator[str]:
    """What the half-sample t-test says of the marks, or how to ask it."""
    marks = [(row, cell) for row in rows if row.needs_check for cell in row.entries if cell.mark]
    if n_confirmed := sum(cell.confirmed is True for _, cell in marks):
        yield (
            f"Confirmed by the stricter half-sample t-test, or by a statistic over "
            f"{BEYOND_DOUBT:g} times its critical value: {n_confirmed:,} of "
            f"{counted(len(marks), 'mark')}."
            if any(cell.confirmed and isnan(cell.confirming_pvalue) for _, cell in marks)
            else f"The stricter half-sample t-test confirms {n_confirmed:,} of "
            f"{counted(len(marks), 'mark')}."
        )
    if doubted := [cell for _, cell in marks if cell.confirmed is False]:
        places = (f"{_place(cell)} ({p_equals(cell.confirming_pvalue)})" for cell in doubted)
        yield (
            f"Not confirmed by the half-sample t-test: {listed(places)}. That does not mean no "
            "difference, and win/tie/loss counts every mark."
        )
    by_reason: dict[str, list[Entry]] = {}
    for row, cell in marks:
        if cell.confirmed is None:
            reason = row.unhalvable.get(cell.model) or row.unhalvable.get(cell.reference, "")
            by_reason.setdefault(reason, []).append(cell)
    how = how_to_check(
        is_kfold=all(row.design and row.design.is_kfold for row, _ in marks),
        asked=any(row.asks_check for row, cell in marks if cell.confirmed is None),
    )
    for reason, cells in by_reason.items():
        which = "" if len(cells) == len(marks) else f" for {listed(map(_place, cells), 4)}"
        yield (
            f"The marks{which} could not be checked by the half-sample t-test: {reason}."
            if reason
            else f"The marks{which} were not checked, and may be too sure with an unstable learner "
            f"or a rare class. To check them, fit the models with {how}."
        )


def _place(cell: Entry) -> str:
    return f"{cell.model} on {cell.dataset}"
