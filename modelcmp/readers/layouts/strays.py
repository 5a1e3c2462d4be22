"""Checks against the numbers that what was taken for a model or a dataset is one.

A stray is on another scale than the rest, or is computed from them. It is left out if its name
confirms that, and otherwise it stops the reading. A model that is only far worse is no stray.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd

from modelcmp.direction import is_metric
from modelcmp.errors import InputError
from modelcmp.readers.layouts import names
from modelcmp.readers.layouts.directions import likely_direction
from modelcmp.readers.layouts.layout import Layout
from modelcmp.readers.layouts.summaries import rounding
from modelcmp.readers.tidy import Options
from modelcmp.wording import listed

# Shares and percentages end here; scores beyond both have no bound that could be crossed.
_BOUNDS = (1, 100)
# Scores of one metric seldom lie further apart, unless they are losses or times.
_SUSPECT_RATIO = 30
# The quantile that stands for the size of some scores.
_SIZE = 0.75
_FEWEST_CASES = 5
_MOST_CASES = 2000


def checked(layout: Layout, options: Options) -> Layout:
    """The layout of a table of models by datasets, less its strays. Others need no check."""
    across = layout.across()
    down = {"model": "dataset", "dataset": "model"}.get(" ".join(across))
    if down is None or layout.roles.get("metric"):
        return layout
    direction = likely_direction(layout, options.higher_is_better)
    if not (options.columns or {}).get("value"):
        layout = _with_columns_checked(layout, across[0], direction)
    keys = [role for role in ("dataset", "model", "repeat", "fold") if layout.roles.get(role)]
    if keys == [down] and len(layout.table.rows) <= _MOST_CASES:
        layout = _with_rows_checked(layout, down, direction, may_stop=options.rows is None)
    return layout


def scale_notes(frame: pd.DataFrame, directions: Mapping[str, bool | None]) -> list[str]:
    """A sentence on the first two models whose scores of one metric seem to differ in scale."""
    largest = frame.groupby(["metric", "model"], sort=False)["value"].max().dropna()
    for metric, by_model in largest.groupby(level="metric", sort=False):
        low, high = by_model.min(), by_model.max()
        is_suspect = 0 < low <= 1 and max(1, _SUSPECT_RATIO * low) < high <= 100
        if is_suspect and directions[str(metric)] is not False:
            models = by_model.index.get_level_values("model")
            return [
                f"The scores of {models[by_model.argmax()]!r} reach {high:g}, and those of "
                f"{models[by_model.argmin()]!r} only {low:g}; if some are percentages and some "
                "fractions, put them on one scale."
            ]
    return []


def _with_columns_checked(layout: Layout, role: str, direction: bool | None) -> Layout:
    table, columns = layout.table, list(layout.scores)
    labels = [table.names[column] for column in columns]
    confirmed, strays, notes = _judged(_grid(layout).T, labels, role, direction, across=True)
    if strays:
        kept = [label for at, label in enumerate(labels) if at not in confirmed]
        keeping = f"`columns={json.dumps({'value': kept}, ensure_ascii=False)}`"
        keeping += ' `rows="models"`' * (role == "dataset")
        raise _stray_error(table.source, "column", role, strays, keeping, direction)
    scores = {c: layout.scores[c] for at, c in enumerate(columns) if at not in confirmed}
    return replace(layout, scores=scores, notes=(*layout.notes, *notes))


def _with_rows_checked(
    layout: Layout, role: str, direction: bool | None, *, may_stop: bool
) -> Layout:
    table = layout.table
    labels = table.texts(layout.roles[role][0]).tolist()
    confirmed, strays, notes = _judged(_grid(layout), labels, role, direction)
    if strays and may_stop:
        raise _stray_error(table.source, "row", role, strays, f'`rows="{role}s"`', direction)
    notes += [f"{label!r} was kept, though it {why}." for label, why in strays.items()]
    if confirmed:
        phrase = f"row {listed(repr(labels[at]) for at in confirmed)} (no {role})"
        table = table.keeping(~np.isin(np.arange(len(labels)), confirmed), phrase)
    return replace(layout, table=table, notes=(*layout.notes, *notes))


def _grid(layout: Layout) -> np.ndarray:
    """The scores as the table has them, or a sample of its rows."""
    step = len(layout.table.rows) // (_MOST_CASES + 1) + 1
    grid = np.array([layout.table.numbers(column).values[::step] for column in layout.scores]).T
    return np.where(np.isfinite(grid), grid, np.nan)


def _judged(
    lines: np.ndarray, labels: list[str], role: str, direction: bool | None, *, across: bool = False
) -> tuple[list[int], dict[str, str], list[str]]:
    """Among lines of scores: the strays that their names confirm, other strays, and notes."""
    filled = [at for at, line in enumerate(lines) if not np.isnan(line).all()]
    named = [at for at in filled if names.is_description(labels[at])]
    if not (plain := [at for at in filled if at not in named]):
        return [], {}, []
    confirmed = [
        at
        for at in named
        # One more dataset hardly differs from any line of numbers, but it is not called "Params".
        if (role == "dataset" and names.is_description(labels[at], wholly=True))
        or _is_apart(lines[at], lines[plain])
        or _derivation(lines[at], lines[plain])
    ]
    kept = [at for at in filled if at not in confirmed]
    notes = [
        f"{labels[at]!r} was taken as a {role}, though it is not named like one; "
        f"{_dropping([labels[at]])} leaves it out."
        for at in named
        if at in kept
        and (
            names.is_description(labels[at], wholly=True)
            or is_metric(labels[at])
            or (role == "model" and not _moves_with(lines[at], _typical(lines[plain])))
        )
    ]
    rest, kept_labels = lines[kept], [labels[at] for at in kept]
    if role == "model":
        strays = dict(_off_scale_models(rest, kept_labels, direction, notes))
    else:
        # What describes the models stands before the datasets as often as after them.
        strays = dict(_off_scale_ends(rest[::-1], kept_labels[::-1], direction)) if across else {}
        strays |= _off_scale_ends(rest, kept_labels, direction)
    if len(kept) > 2 and (how := _derivation(rest[-1], rest[:-1])):
        strays[kept_labels[-1]] = f"is {how} of the others"
    elif role == "dataset" and len(kept) > 3 and _is_mean(rest[-1], rest[:-1]):
        notes.append(
            f"{kept_labels[-1]!r} was kept, though its scores are the means of the others; "
            f"{_dropping(kept_labels[-1:])} leaves it out."
        )
    return confirmed, strays, notes


def _off_scale_models(
    lines: np.ndarray, labels: list[str], direction: bool | None, notes: list[str]
) -> Iterator[tuple[str, str]]:
    """Those that would win by being on another scale. Any other gets a note."""
    bands = np.array(list(map(_band, lines)))
    usual = np.bincount(bands).argmax()
    if (bands == usual).sum() < 2:
        return
    core = _typical(lines[bands == usual])
    if np.nanmin(core) < 0:  # Among scores of either sign, one near zero is on no other scale.
        return
    quantile = np.nanquantile if np.isnan(lines).any() else np.quantile  # the latter is far quicker
    ratios = quantile(np.abs(lines), _SIZE, axis=1) / (_size(core) or np.nan)
    for line, label, band, ratio in zip(lines, labels, bands, ratios.tolist(), strict=True):
        is_larger = ratio > (2.5 if band > usual else 100 if usual == len(_BOUNDS) else np.inf)
        if not (is_larger or (band < usual and ratio < 0.1 and np.nanmin(line) >= 0)):
            continue
        why = f"is on another scale than the others ({_span(line)} against {_span(core)})"
        wins = (np.nanmean(line) > np.nanmean(core)) == (direction is not False)
        is_percent = (usual, band) == (0, 1) and 50 < ratio < 200
        # A far better model, such as a faster one, still finds the same datasets hard.
        is_model = _moves_with(line, core) and not (is_percent or (usual == 0 and direction))
        if wins and not is_model:
            yield label, why + ", perhaps in percent" * is_percent
        elif wins or not is_model:
            notes.append(f"{label!r} {why}; if it is no model, {_dropping([label])} leaves it out.")


def _off_scale_ends(
    lines: np.ndarray, labels: list[str], direction: bool | None
) -> Iterator[tuple[str, str]]:
    """Closing lines that break a bound which all others keep. Losses have no such bound."""
    plain = [label.casefold() for label in labels]
    if len(labels) > 2 * _FEWEST_CASES and sorted(plain) in (plain, plain[::-1]):
        return
    bands = list(map(_band, lines))
    n_before = next((at for at, band in enumerate(bands) if band > bands[0]), len(bands))
    before, n_models = lines[:n_before], lines.shape[1]
    is_bounded = direction is not False and _size(before) > 0.4 * (*_BOUNDS, np.inf)[bands[0]]
    if (
        is_bounded
        and n_before >= max(3, len(lines) * 2 / 3)
        and min(bands[n_before:], default=0) > bands[0]
    ):
        for line, label in zip(lines[n_before:], labels[n_before:], strict=True):
            if _size(line) > 1.5 * _size(before):
                yield label, f"is on another scale ({_span(line)} against {_span(before)})"
    are_ranks = np.isclose(lines.sum(axis=1), n_models * (n_models + 1) / 2, 0, 0.01 * n_models)
    is_sole = len(lines) > 2 and are_ranks[-1] and not are_ranks[:-1].any()
    if is_sole and lines[-1].min() >= 1 and _is_apart(lines[-1], lines[:-1]):
        yield labels[-1], "adds up as mean ranks do"


def _derivation(line: np.ndarray, others: np.ndarray) -> str | None:
    """How a line is computed from the others, if it is so beyond chance and up to rounding."""
    full = ~np.isnan(line) & ~np.isnan(others).any(axis=0)
    line, others = line[full], others[:, full]
    if len(others) < 2 or len(np.unique(line)) < 2:
        return None
    step = 1.001 * (rounding(line) + rounding(others))
    # The odds that one score falls that near by chance, which is certain beside a twin.
    odds = np.minimum(1, 2 * step / np.maximum(others.std(axis=0), step))
    if odds.prod() > 1e-3 or (np.ptp(others - line, axis=1) <= 2 * step).any():
        return None
    candidates = {"the mean": others.mean(axis=0), "the sum": others.sum(axis=0)}
    if len(np.unique(line)) >= _FEWEST_CASES:
        candidates |= {"the largest": others.max(axis=0), "the smallest": others.min(axis=0)}
    pairs = permutations(others[: 12 * (len(line) > 2)], 2)
    for how, expected in [*candidates.items(), *(("a difference", a - b) for a, b in pairs)]:
        if np.abs(expected - line).max() <= step:
            return how
    return None


def _is_mean(line: np.ndarray, others: np.ndarray) -> bool:
    """Whether a line is the others' mean, if only by chance."""
    slack = min(rounding(line) + rounding(others), 0.01 * _size(line))
    return bool(
        np.ptp(line) > 0
        and (others != line).any()
        and np.allclose(line, others.mean(axis=0), 0, slack)
    )


def _is_apart(line: np.ndarray, others: np.ndarray) -> bool:
    """Whether a line is on another scale, by a looser standard that needs a name to confirm it."""
    ratio = _size(line) / (_size(others) or np.nan)
    is_whole = rounding(line) == 0.5 > rounding(others)
    is_far = not 0.5 <= ratio <= 2 and not _moves_with(line, _typical(others))
    return is_whole or is_far or _band(line) > _band(others) == 0


def _typical(lines: np.ndarray) -> np.ndarray:
    return pd.DataFrame(lines).median().to_numpy()


def _band(values: np.ndarray) -> int:
    return int(np.searchsorted(_BOUNDS, np.nanmax(np.abs(values))))


def _size(values: np.ndarray) -> float:
    return float(np.nanquantile(np.abs(values), _SIZE))


def _moves_with(line: np.ndarray, core: np.ndarray) -> bool:
    ranks = pd.DataFrame({"line": line, "core": core}).dropna().rank()
    return len(ranks) >= _FEWEST_CASES and ranks.corr().iloc[0, 1] >= 0.8


def _span(values: np.ndarray) -> str:
    return f"{np.nanmin(values):.3g} to {np.nanmax(values):.3g}"


def _dropping(labels: list[str]) -> str:
    return f"`drop={json.dumps(labels, ensure_ascii=False)}`"


def _stray_error(
    source: str, line: str, role: str, strays: dict[str, str], keeping: str, direction: bool | None
) -> InputError:
    found = listed(f"{line} {label!r} {why}" for label, why in strays.items())
    is_loss = direction is None and any("scale" in why for why in strays.values())
    return InputError(
        f"{source}: {found}, so it may be no {role}. Leave it out with {_dropping(list(strays))}. "
        + "If the scores are errors, say so with `higher_is_better=False`. " * is_loss
        + f"To keep it as it is, give {keeping}."
    )
