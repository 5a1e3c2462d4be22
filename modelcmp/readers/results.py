"""Turns a table of results into tidy scores: finds the layout, checks it, and says what it was."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from modelcmp.errors import InputError, check_choice
from modelcmp.readers.files.cells import Cells
from modelcmp.readers.layouts.arrangement import plain_layout
from modelcmp.readers.layouts.assembly import assemble
from modelcmp.readers.layouts.directions import (
    found_directions,
    settle_directions,
    with_labelled_metrics,
)
from modelcmp.readers.layouts.dropping import without_named
from modelcmp.readers.layouts.layout import Layout
from modelcmp.readers.layouts.reading import reading_notes
from modelcmp.readers.layouts.resampling import settle_design
from modelcmp.readers.layouts.roles import Roles, filled_down, named_roles
from modelcmp.readers.layouts.spellings import spelling_notes
from modelcmp.readers.layouts.strays import checked, scale_notes
from modelcmp.readers.programs import mlflow, mlr3, searches, weka
from modelcmp.readers.tidy import Options, Tidy

ROW_KINDS = ("datasets", "models", "folds")


@dataclass(frozen=True)
class Reader:
    """One kind of table: how to recognise it, and how to lay it out given the named columns."""

    recognises: Callable[[Cells], bool]
    lay_out: Callable[[Cells, Roles, Options], Layout]


# The first that recognises a table reads it.
READERS = (
    Reader(searches.recognises, searches.lay_out),
    Reader(weka.recognises, weka.lay_out),
    Reader(mlflow.recognises, mlflow.lay_out),
    Reader(mlr3.recognises, mlr3.lay_out),
    Reader(lambda table: True, plain_layout),
)


def tidy_scores(table: Cells, options: Options) -> Tidy:
    """The scores in a table of any kind."""
    if options.rows is not None:
        check_choice("rows", options.rows, ROW_KINDS)
    table = without_named(table, options.drop)
    reader = next(reader for reader in READERS if reader.recognises(table))
    return _tidy(reader.lay_out(table, named_roles(table, options.columns), options), options)


def tidy_search(fitted_search: object, design: object) -> Tidy:
    """The scores of a fitted search, on the design of its `cv` unless another is given."""
    layout, own_design = searches.fitted_layout(fitted_search)
    return _tidy(layout, Options(design=own_design if design is None else design))


def _tidy(layout: Layout, options: Options) -> Tidy:
    layout = replace(layout, table=filled_down(layout.table, layout.roles))
    layout = checked(with_labelled_metrics(layout), options)
    frame = assemble(layout)
    if frame["value"].isna().all():
        title = layout.table.title(next(iter(layout.scores)))
        raise InputError(
            f"{layout.table.source} holds no scores: column {title} is empty. Fill it in."
        )
    known, doubts = found_directions(layout, frame)
    directions, overrides = settle_directions(known, options.higher_is_better)
    frame, design, design_notes = settle_design(frame, options.design, has_folds=layout.has_folds)
    for role in ("dataset", "model", "metric"):
        if layout.roles.get(role):
            doubts += spelling_notes(frame[role].unique(), f"{role}s")
    notes = (*design_notes, *layout.table.notes, *layout.notes, *doubts, *overrides)
    return Tidy(
        frame, design, directions, (*reading_notes(layout), *notes, *scale_notes(frame, directions))
    )
