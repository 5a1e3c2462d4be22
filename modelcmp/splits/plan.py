"""From whatever was passed as `cv=` to numbered splits and their design."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from modelcmp.design import Design
from modelcmp.errors import InputError, check_count
from modelcmp.splits.designs import design_of_splits
from modelcmp.splits.foreign import foreign_pairs
from modelcmp.splits.kfold import KFold
from modelcmp.splits.split import Split
from modelcmp.splits.splitter import Splitter


@dataclass(frozen=True)
class Plan:
    """The splits of one dataset, and the design as it turned out on that data."""

    design: Design
    splits: list[Split]


def plan_splits(
    cv: Any, X: Any, y: Any, groups: Any, *, regression: bool, random_state: Any
) -> Plan:
    """Make all splits of a dataset, once, so that every model sees the same ones.

    Args:
        cv: None for 10×10 cross-validation, a number of folds, a splitter of ours or
            scikit-learn's, or an iterable of (train, test) pairs of indices or masks.
        X: The rows.
        y: The target, or None.
        groups: A label for each row, or None. Splits that divide a group are refused.
        regression: Whether y is a quantity, in which case our splitters do not stratify.
        random_state: The seed for a `cv` of None or a number. A splitter keeps its own.
    """
    if cv is None:
        cv = KFold(10, n_repeats=10, random_state=random_state)
    elif isinstance(cv, Integral):
        check_count("cv", cv, minimum=2)
        cv = KFold(int(cv), random_state=random_state)
    if isinstance(cv, Splitter):
        return _plan_own(replace(cv, stratify=False) if regression else cv, X, y, groups)
    return _plan_foreign(cv, X, y, groups)


def _plan_own(cv: Splitter, X: Any, y: Any, groups: Any) -> Plan:
    units = cv._units(X, y, groups)
    design = replace(cv.design, stratified=units.stratified, grouped=groups is not None)
    if design.kind == "loo":
        design = replace(design, n_folds=len(units))
    pairs = enumerate(cv._split_units(units))
    return Plan(design, [Split(*divmod(number, design.n_folds), *pair) for number, pair in pairs])


def _plan_foreign(cv: Any, X: Any, y: Any, groups: Any) -> Plan:
    splits = [Split(0, 0, train, test) for train, test in foreign_pairs(cv, X, y, groups)]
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
