"""Numbers and phrases that comparisons, rankings and tables share."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import pandas as pd

from modelcmp.analysis.methods.corrections import CORRECTIONS
from modelcmp.analysis.output.base import Cite
from modelcmp.design import Design
from modelcmp.errors import Note
from modelcmp.stats.ties import differences
from modelcmp.tables.formats import to_text
from modelcmp.tables.grid import Grid
from modelcmp.wording import listed

MOST_PRINTED_ROWS = 45
# The label of the whole test set, beside those of its subgroups.
ALL_ROWS = "all"
_MOST_DIGITS = 13
_WHERE = 'all are under "{}" in the result and its JSON.'


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def decimals_for(values: Iterable[float], significant: int) -> int:
    """The decimal places that show the largest of the values to so many significant digits."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0.0)
    return max(0, significant - 1 - math.floor(math.log10(largest))) if largest else significant


def without_outliers(values: Iterable[float], usual: float) -> list[float]:
    """Those not far larger than `usual`, so that a diverged model costs the others no digits."""
    return [value for value in values if not usual or abs(value) <= 100 * abs(usual)]


def number(value: float, decimals: int) -> str:
    """Fixed-point, unless that would be long or mostly zeros, or would show a small value as 0."""
    if not math.isfinite(value):
        return "n/a" if math.isnan(value) else str(value)
    fixed = f"{value + 0.0:.{decimals}f}"
    if len(fixed.lstrip("-0.").replace(".", "")) > _MOST_DIGITS:
        return f"{value:.3e}"
    if value and float(fixed) == 0:
        return f"{value:.1g}"
    if decimals > 6 and abs(value) < 1e-4:
        return f"{value:.{len(fixed.lstrip('-0.')) - 1}e}" if value else "0"
    return fixed


def level_text(alpha: float) -> str:
    return f"{100 * (1 - alpha):g}%"


def span(low: float, high: float, decimals: int) -> str:
    if math.isnan(low):
        return "n/a"
    if math.isinf(low) and math.isinf(high):
        return "unbounded"
    if math.isinf(low) or math.isinf(high):
        end, way = (high, "less") if math.isinf(low) else (low, "more")
        return f"{number(end, decimals)} or {way}"
    return f"{number(low, decimals)} to {number(high, decimals)}"


def named(models: Iterable[str], most: int = 8, *, last: str = "and") -> str:
    """A list of models, in quotes if a name could be taken for several."""
    names = list(models)
    if len(names) > 1 and any(re.search(r"[,;]| and | or ", name) for name in names[:most]):
        names = [f'"{name}"' for name in names]
    return listed(names, most, last=last)


def unlike_all(label: object) -> object:
    """A subgroup's label, changed if it could be taken for the whole test set."""
    is_ambiguous = re.fullmatch(rf"{ALL_ROWS}( \(subgroup\))*", str(label).strip())
    return f"{label} (subgroup)" if is_ambiguous else label


def against_control(
    control: str,
    beaten: Mapping[str, set[str]],
    measure: str,
    pairs: pd.DataFrame,
    sought: str = "different",
) -> str:
    """The verdict when each model was tested against one, for being `sought`."""
    better, worse = {name for name, losers in beaten.items() if control in losers}, beaten[control]
    untested = set(pairs["first"][pairs["pvalue"].isna()])
    unclear = beaten.keys() - {control, *better, *worse, *untested}
    clauses = [
        f"{named(sorted(names), 5)} {'is' if len(names) == 1 else 'are'} {claim}"
        for claim, names in [
            ("better", better),
            ("worse", worse),
            (f"not clearly {sought}", unclear),
        ]
        if names
    ]
    if untested:
        clauses.append(f"there is no p-value for {named(sorted(untested), 5)}")
    return f"Against {control}, by {measure}: {'; '.join(clauses)}."


def without_winner(
    scores: pd.Series, close: Sequence[str], measure: str, negation: str = "is not clearly"
) -> str:
    """The verdict when the first of the `scores`, the best, did not beat the `close` models."""
    is_everyone = len(close) == len(scores) - 1 > 1
    rest = "any other model" if is_everyone else named(close, 5, last="or")
    return f"No clear winner: {leading(scores, measure)}, but {negation} better than {rest}."


def leading(scores: pd.Series, measure: str) -> str:
    """The clause "forest has the best accuracy", from scores with the best first."""
    is_shared = differences(scores.iloc[0], scores.iloc[1]) == 0
    return f"{scores.index[0]} has {'a share of ' if is_shared else ''}the best {measure}"


def notes_once(notes: Iterable[tuple[str, str]], n_sources: int, lead: str) -> Iterator[str]:
    """Each note once, from pairs of a source, such as a dataset, and a note.

    A note that only some of the sources have follows `lead`, with their names in place of `{}`.
    """
    sources_of: dict[str, list[str]] = {}
    for source, note in dict.fromkeys(notes):
        sources_of.setdefault(note, []).append(source)
    for note, sources in sources_of.items():
        yield note if len(sources) == n_sources else f"{lead.format(named(sources, 4))}: {note}"


def pair_count(pairs: pd.DataFrame) -> str:
    differ = f"{pairs['significant'].sum():,} of {len(pairs):,} pairs differ"
    return f"{differ}; {_WHERE.format('pairs')}"


def first_rows(grid: Grid, total: int, attribute: str) -> str:
    """A table of some of `total` rows, and where to find the others."""
    if more := total - len(grid.body):
        return f"{to_text(grid)}\n… and {more:,} more; {_WHERE.format(attribute)}"
    return to_text(grid)


def statements(notes: Iterable[str]) -> Iterator[str]:
    """What the notes say that belongs in a paper."""
    return (note.statement for note in notes if isinstance(note, Note))


def correction_clause(correction: str, control: str | None, cite: Cite) -> str:
    family = "all pairs" if control is None else f"the comparisons with {control}"
    method = CORRECTIONS[correction]
    return f", with {method.title}{cite(method)} over {family}"


def early_stopping(design: Design) -> Iterator[str]:
    if looks := design.looks:
        yield (
            f"The run could stop after {listed(looks, last='or')} repetitions, so p-values were "
            f"multiplied by {len(looks)} and intervals widened to match."
        )
