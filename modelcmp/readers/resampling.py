"""Settles the design of imported scores from their repeats and folds."""

from dataclasses import replace

import numpy as np
import pandas as pd

from modelcmp.choices import ChoiceError
from modelcmp.design import Design
from modelcmp.errors import InputError
from modelcmp.readers.roles import SIZES
from modelcmp.splits.designs import as_design
from modelcmp.wording import counted

Settled = tuple[pd.DataFrame, Design, tuple[str, ...]]


def settle_design(
    frame: pd.DataFrame, design: object, has_folds: bool, most_folds: int = 10
) -> Settled:
    """The frame with its splits laid out as the design has them, the design, and notes.

    More than `most_folds` folds may be several repetitions, which would make p-values far too
    small, so their design stays unknown unless the sizes of the splits are given.
    """
    n_repeats = _most(frame, "repeat", within=["dataset", "model"])
    n_folds = _most(frame, "fold", within=["dataset", "repeat"])
    if design is not None:
        frame, stated, notes = _fitted(frame, as_design(design), n_repeats, n_folds)
        return frame, _with_ratio(frame, stated), notes
    if not has_folds or n_folds == 1 or (n_folds > most_folds and not set(SIZES) <= set(frame)):
        return frame, _with_ratio(frame, Design("unknown", n_repeats, n_folds)), ()
    assumed = Design("kfold", n_repeats, n_folds)
    note = f"The folds were assumed to come from {assumed}; `design=` overrides this."
    return frame, _with_ratio(frame, assumed), (note,)


def _most(frame: pd.DataFrame, key: str, *, within: list[str]) -> int:
    """The most values that a key takes in any one group."""
    if not np.ptp(frame[key].to_numpy()):
        return 1
    # In a complete table the first group has them all, and grouping is slow.
    is_first = np.all([frame[name] == frame[name].iloc[0] for name in within], axis=0)
    if frame[key][is_first].nunique() == (n_values := frame[key].nunique()):
        return int(n_values)
    return int(frame.groupby(within, sort=False)[key].nunique().max())


def split_role(design: object, rows: str | None) -> str | None:
    """The key that rows without a name are, if the caller says that there are several splits."""
    stated = Design("unknown") if design is None else as_design(design)
    has_splits = stated.n_repeats > 1 or (stated.is_stated and not stated.is_holdout)
    if rows == "folds" or (rows is None and has_splits):
        return "repeat" if stated.is_runs else "fold"
    return None


def _fitted(frame: pd.DataFrame, design: Design, n_repeats: int, n_folds: int) -> Settled:
    """Check a stated design against the scores. Where it has a count of 1, they give the count."""
    shape = _shape(design, n_repeats, n_folds)
    is_free = not (design.fixes_folds or design.is_leave_one_out)
    if shape is None or (not is_free and design.n_repeats not in (1, shape[0])):
        raise ChoiceError(
            f"`design=` says {design}, which does not fit the scores: they have "
            f"{counted(n_repeats, 'repeat')} of {counted(n_folds, 'fold')}. State the design that "
            "made them, or name the repeat and fold columns with `columns=`.",
            [{"rows": "folds"}] if n_repeats * n_folds == 1 else [],
        )
    design = replace(design, n_repeats=shape[0], n_folds=shape[1])
    if shape == (n_repeats, n_folds):
        return frame, design, ()
    key = "fold" if n_folds > 1 else "repeat"
    labels, position = np.unique(frame[key], return_inverse=True)
    if len(labels) != n_repeats * n_folds:
        raise InputError(
            f"`design=` says {design}, but the scores have {len(labels)} different {key}s. "
            "Number the splits alike for every model and dataset."
        )
    repeat, fold = np.divmod(position, shape[1])
    note = f"The {len(labels)} {key}s were taken, in order, as the splits of {design}."
    return frame.assign(repeat=repeat, fold=fold), design, (note,) if shape[1] > 1 else ()


def _shape(design: Design, n_repeats: int, n_folds: int) -> tuple[int, int] | None:
    """The repeats and folds that the scores have under the design; None if they cannot."""
    n_splits, is_one_column = n_repeats * n_folds, 1 in (n_repeats, n_folds)
    if design.is_holdout or design.is_bootstrap:
        return (n_splits, 1) if is_one_column else None
    if design.is_leave_one_out:
        return (1, n_splits) if is_one_column and n_splits > 1 else None
    if design.is_twofold:
        fits = n_folds == 2 or (is_one_column and n_splits % 2 == 0)
        return (n_splits // 2, 2) if fits else None
    if not design.is_kfold or (n_folds > 1 and design.n_folds in (1, n_folds)):
        return n_repeats, n_folds
    fits = is_one_column and design.n_folds > 1 and n_splits == design.n_repeats * design.n_folds
    return (design.n_repeats, design.n_folds) if fits else None


def _with_ratio(frame: pd.DataFrame, design: Design) -> Design:
    ratio = design.test_train_ratio
    if set(SIZES) <= set(frame) and len(sizes := frame[list(SIZES)].dropna()):
        ratio = float(sizes["n_test"].sum() / sizes["n_train"].sum())
    elif design.is_kfold or design.is_leave_one_out or design.is_twofold:
        ratio = 1 / (design.n_folds - 1)
    return replace(design, test_train_ratio=ratio)
