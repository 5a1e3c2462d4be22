"""Scores from other programs' files, from DataFrames and from fitted searches."""

from collections.abc import Mapping
from typing import Any

from modelcmp.errors import InputError
from modelcmp.readers.files.cells import Cells
from modelcmp.readers.files.frames import frame_cells
from modelcmp.readers.layouts.arrangement import find_layout
from modelcmp.readers.layouts.assembly import assemble
from modelcmp.readers.layouts.directions import named_directions, settle_directions
from modelcmp.readers.layouts.resampling import settle_design
from modelcmp.readers.layouts.roles import named_roles
from modelcmp.readers.layouts.scales import scale_notes
from modelcmp.readers.layouts.spellings import spelling_notes
from modelcmp.readers.programs.cv_results import cv_results_layout, in_natural_units, is_cv_results
from modelcmp.readers.programs.fitted_search import search_design, search_results
from modelcmp.readers.programs.weka import is_weka, weka_roles
from modelcmp.readers.tidy import Options, Tidy


def tidy_search(fitted_search: Any, design: Any) -> Tidy:
    """The scores of a fitted search, on the design of its `cv` and by the metric it refits on."""
    results, negated = search_results(fitted_search)
    if design is None:
        n_splits = len({name.partition("_")[0] for name in results if name.startswith("split")})
        design = search_design(fitted_search, n_splits)
    refit = getattr(fitted_search, "refit", None)
    return tidy_scores(frame_cells(results), Options(design=design), negated, refit)


def tidy_scores(
    table: Cells, options: Options, negated: Mapping[str, bool] = {}, first: object = None
) -> Tidy:
    """The scores in a table."""
    named = named_roles(table, options.columns)
    doubts: list[str] = []
    if is_cv_results(table) and "value" not in named:
        layout = cv_results_layout(table, named, first_metric=first)
        frame, known = in_natural_units(assemble(layout), negated)
    else:
        layout = find_layout(*weka_roles(table, named) if is_weka(table) else (table, named))
        frame = assemble(layout)
        known, doubts = named_directions(frame)
    if frame["value"].isna().all():
        title = layout.table.title(next(iter(layout.scores)))
        raise InputError(f"{table.source} holds no scores: column {title} is empty. Fill it in.")
    directions, direction_notes = settle_directions(known, options.higher_is_better)
    frame, settled, design_notes = settle_design(frame, options.design, has_folds=layout.has_folds)
    doubts += [
        note
        for role in ("dataset", "model", "metric")
        if layout.roles.get(role)
        for note in spelling_notes(frame[role].unique(), f"{role}s")
    ]
    doubts += scale_notes(frame, directions)
    return Tidy(
        frame,
        settled,
        directions,
        (*design_notes, *layout.table.notes, *layout.notes, *doubts, *direction_notes),
    )
