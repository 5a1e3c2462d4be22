"""From whatever was passed as `cv=` to numbered splits and their design."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np

from modelcmp.design import Design
from modelcmp.errors import InputError, check_choice, check_count
from modelcmp.splits.designs import design_of_splits, splitter_name
from modelcmp.splits.holdout import Holdout, names_its_rows
from modelcmp.splits.kfold import KFold, LeaveOneOut
from modelcmp.splits.rows import as_indices, count_rows, number_groups
from modelcmp.splits.splitter import MOST_SPLITS, Split, Splitter, check_split_count, numbered
from modelcmp.splits.units import Indices


@dataclass(frozen=True)
class Plan:
    """The splits of one dataset, and the design as it turned out on that data."""

    design: Design
    splits: list[Split]


def plan_splits(
    cv: Any, X: Any, y: Any, groups: Any, *, regression: bool, random_state: Any
) -> Plan:
    """Make all splits of a dataset, once, so that every model sees the same ones.

    Parameters
    ----------
    cv
        None or "kfold" for 10×10 cross-validation, "time-series", a number of folds, a splitter,
        or an iterable of (train, test) pairs of indices or masks.
    X, y
        The rows, and the target or None.
    groups
        A label for each row, or None. Splits that divide a group are refused.
    regression
        Whether y is a quantity, in which case our splitters do not stratify.
    random_state
        The seed for a `cv` of None or a number. A splitter keeps its own.
    """
    cv = as_splitter(cv, random_state)
    if isinstance(cv, Splitter):
        return _plan_own(replace(cv, stratify=False) if regression else cv, X, y, groups)
    return _plan_foreign(cv, X, y, groups)


def as_splitter(cv: Any, random_state: Any) -> Any:
    """The splitter that None, a name or a number of folds stands for, or a generator's splits."""
    if isinstance(cv, Iterator):
        return list(islice(cv, MOST_SPLITS + 1))
    if isinstance(cv, str):
        check_choice("cv", cv, ("kfold", "time-series"))
        if cv == "time-series":
            from sklearn.model_selection import TimeSeriesSplit

            return TimeSeriesSplit(10)
    if cv is None or isinstance(cv, str):
        return KFold(10, n_repeats=10, random_state=random_state)
    if isinstance(cv, Integral):
        check_count("cv", cv, minimum=2)
        return KFold(int(cv), random_state=random_state)
    return cv


def lists_its_rows(cv: Any) -> bool:
    """Whether the user chose the rows of each split."""
    is_predefined = splitter_name(cv) == "PredefinedSplit"
    return is_predefined or isinstance(cv, list | tuple) or names_its_rows(cv)


def keeping_groups(cv: Any, random_state: Any) -> Any:
    """Our counterpart of a scikit-learn splitter that ignores groups; any other as it is."""
    design = design_of_splits(cv, 1) if hasattr(cv, "get_n_splits") else None
    if design is None or design.grouped:
        return cv
    seed = getattr(cv, "random_state", None)
    settings: dict[str, Any] = {
        "stratify": design.stratified,
        "random_state": seed if isinstance(seed, Integral) else random_state,
    }
    if design.is_kfold:
        return KFold(cv.get_n_splits() // design.n_repeats, design.n_repeats, **settings)
    if design.is_holdout and (ratio := design.test_train_ratio):
        return Holdout(round(ratio / (1 + ratio), 12), cv.get_n_splits(), **settings)
    return LeaveOneOut() if design.is_leave_one_out else cv


def plan_in_order(cv: Any, order: Indices, groups: Any) -> Plan:
    """The splits of the rows at these positions, in this order."""
    plan = _plan_foreign(cv, order, None, None if groups is None else groups[order])
    splits = [Split(s.repeat, s.fold, order[s.train], order[s.test]) for s in plan.splits]
    return Plan(plan.design, splits)


def plan_by_copies(cv: Splitter, y: Any, groups: Any, copies: Indices, *, regression: bool) -> Plan:
    """Splits by `groups` that hold together the duplicates, which share a number in `copies`."""
    # A class that was oversampled is as rare as its distinct rows are.
    distinct = y[np.unique(copies, return_index=True)[1]]
    stratify = not regression and cv._units(distinct, distinct, None).stratified
    return _plan_own(replace(cv, stratify=stratify), y, y, groups)


def without_shared(split: Split, codes: Indices, what: str) -> Split:
    """The split without the training rows that share their code, for `what`, with a test row."""
    train = split.train[~np.isin(codes[split.train], codes[split.test])]
    if not train.size:
        raise InputError(
            f"In one of the splits, every training row has the same {what} as a test row. "
            "Give `cv=` fewer splits, or larger training sets."
        )
    return Split(split.repeat, split.fold, train, split.test)


def _plan_own(cv: Splitter, X: Any, y: Any, groups: Any) -> Plan:
    units = cv._units(X, y, groups)
    design = replace(cv.design, stratified=units.stratified, grouped=groups is not None)
    if design.is_leave_one_out:
        design = replace(design, n_folds=len(units))
    return Plan(design, numbered(cv._split_units(units), design.n_folds))


def _plan_foreign(cv: Any, X: Any, y: Any, groups: Any) -> Plan:
    splits = numbered(_checked_pairs(cv, X, y, groups), 1)
    if not splits:
        raise InputError(
            "`cv=` gave no splits. A generator can be read only once: pass the splitter itself, "
            "or a list."
        )
    # The splits carry their own sizes, which are more exact than a splitter's settings.
    design = design_of_splits(cv, len(splits))
    design = replace(design, grouped=groups is not None, test_train_ratio=None)
    for number, split in enumerate(splits):
        split.repeat, split.fold = divmod(number, design.n_folds)
    return Plan(design, splits)


def _checked_pairs(cv: Any, X: Any, y: Any, groups: Any) -> Iterator[tuple[Indices, Indices]]:
    """Each split's training and test rows, checked to be valid and not to leak."""
    if isinstance(cv, str | bytes | type) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise InputError(
            "`cv=` must be a number of folds, a splitter such as KFold(10), "
            f"or a list of (train, test) pairs; got {cv!r}."
        )
    n_rows = count_rows(X, y, groups)
    group_of = None if groups is None else number_groups(groups)
    # Some splitters cannot count, or say better what they lack when they split.
    n_splits = 0
    with suppress(AttributeError, TypeError, ValueError, NotImplementedError):
        n_splits = int(cv.get_n_splits(X, y, groups))
    if n_splits > n_rows:  # leave-one-out has no limit
        check_split_count(n_splits, f"{splitter_name(cv)} in `cv=`")
    pairs = _run_splitter(cv, X, y, groups) if hasattr(cv, "split") else cv
    for number, pair in enumerate(pairs):
        place = f"Split {number} from {splitter_name(cv)}"
        train, test = _as_pair(pair, n_rows, place)
        if (row := _first_shared(train, test)) is not None:
            raise InputError(
                f"{place} has row {test[row]} in both its training and its test set, "
                "which inflates the scores. Give `cv=` splits whose sides share no row."
            )
        if group_of is not None and (
            (row := _first_shared(group_of[train], group_of[test])) is not None
        ):
            group = np.asarray(groups, dtype=object).ravel()[test[row]]
            raise InputError(
                f"{place} has rows of group {group!r} on both sides, which inflates the scores. "
                "Give `cv=` a splitter that keeps groups whole: any in modelcmp.splits, "
                "or scikit-learn's GroupKFold."
            )
        yield train, test


def _run_splitter(cv: Any, X: Any, y: Any, groups: Any) -> Iterator[Any]:
    try:
        with warnings.catch_warnings():
            # Whether ignoring the groups does harm is checked on the splits themselves.
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            pairs = cv.split(X, y) if groups is None else cv.split(X, y, groups=groups)
        yield from pairs
    except (TypeError, ValueError) as error:
        cause = " ".join(str(error).split()).rstrip(".")
        raise InputError(
            f"{splitter_name(cv)} cannot split this data: {cause}. "
            "Check y and `groups=`, or change `cv=`."
        ) from error


def _as_pair(pair: Any, n_rows: int, place: str) -> tuple[Indices, Indices]:
    try:
        train, test = map(np.asarray, pair)
    except (TypeError, ValueError):
        raise InputError(
            f"{place} is not a pair of index arrays. Give `cv=` as [(train, test), ...]."
        ) from None
    return (
        as_indices(train, n_rows, f"{place}: the training set"),
        as_indices(test, n_rows, f"{place}: the test set"),
    )


def _first_shared(train: Indices, test: Indices) -> int | None:
    """The first place in `test` whose value is also in `train`."""
    shared = np.isin(test, train, kind="table")
    return int(shared.argmax()) if shared.any() else None
