"""Phrases that comparisons, rankings and tables share."""

import math
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from modelcmp.tables.formats import aligned_text
from modelcmp.wording import listed

MOST_PRINTED_ROWS = 45
_MOST_DIGITS = 13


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


def against_control(
    control: str,
    beaten: Mapping[str, set[str]],
    measure: str,
    pairs: pd.DataFrame,
    sought: str = "different",
) -> str:
    """The verdict when each model was tested against one, for being `sought`."""
    better = sorted(name for name, losers in beaten.items() if control in losers)
    worse = sorted(beaten[control])
    untested = sorted(pairs["first"][pairs["pvalue"].isna()])
    unclear = sorted(beaten.keys() - {control, *better, *worse, *untested})
    kinds = {"better": better, "worse": worse, f"not clearly {sought}": unclear}
    clauses = [
        f"{listed(names, 5)} {'is' if len(names) == 1 else 'are'} {kind}"
        for kind, names in kinds.items()
        if names
    ]
    if untested:
        clauses.append(f"there is no p-value for {listed(untested, 5)}")
    return f"Against {control}, by {measure}: {'; '.join(clauses)}."


def among_all(
    order: Sequence[str],
    beaten: Mapping[str, set[str]],
    standing: str,
    doubt: str = "is not clearly",
) -> str:
    """The verdict when all pairs were tested and no model beat every other."""
    leader = order[0]
    close = [name for name in order[1:] if name not in beaten[leader]]
    rest = listed(close, 5, last="or") if beaten[leader] or len(close) == 1 else "any other model"
    return f"No clear winner: {leader} has {standing}, but {doubt} better than {rest}."


def short_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], total: int, attribute: str
) -> str:
    """A table of the first rows, and where to find the others."""
    text = aligned_text(header, rows, text_columns=2 if header[0] == "first" else 1)
    more = total - len(rows)
    return f"{text}\n… and {more:,} more, in {attribute}." if more else text
