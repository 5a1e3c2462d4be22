"""Designs by the names that --cv and --design take."""

from dataclasses import replace
from typing import Any

from modelcmp import splits
from modelcmp.cli.arguments import Args, keywords, refuse_flags
from modelcmp.design import Design
from modelcmp.errors import InputError, check_count, check_probability
from modelcmp.splits.designs import as_design

# For each name: its splitter, and the splitter's keyword for each flag.
SPLITTERS: dict[str, tuple[str, dict[str, str]]] = {
    "kfold": ("KFold", {"repeats": "n_repeats", "folds": "n_splits"}),
    "holdout": ("Holdout", {"repeats": "n_repeats", "test_size": "test_size"}),
    "bootstrap": ("Bootstrap", {"repeats": "n_repeats"}),
    "loo": ("LeaveOneOut", {}),
    "5x2": ("RandomMx2", {"repeats": "m"}),
    "balanced": ("BalancedMx2", {"repeats": "m"}),
    "fixed": ("FixedSplit", {"repeats": "n_runs", "test_size": "test"}),
    "time-series": ("TimeSeriesSplit", {"folds": "n_splits"}),
}


def named_splitter(args: Args, test_rows: Any = None) -> Any:
    """The splitter that --cv and the flags for its shape describe."""
    name = args.cv or ("balanced" if args.sequential else "kfold")
    splitter, keyword_of = SPLITTERS[name]
    settings = {keyword_of[flag]: value for flag, value in _shape(name, args).items()}
    if name == "time-series":
        from sklearn.model_selection import TimeSeriesSplit

        refuse_flags(args, ["stratify"], f"to the design {name}")
        check_count("folds", n_folds := settings.get("n_splits", 10), minimum=2)
        return TimeSeriesSplit(n_folds)
    if name == "kfold":
        settings.setdefault("n_repeats", 10)
    if name == "fixed":
        settings.setdefault("test", 1 / 3 if test_rows is None else test_rows)
    settings["stratify"] = {"yes": True, "no": False}.get(args.stratify, "auto")
    return getattr(splits, splitter)(**settings, **keywords(args, "random_state"))


def named_design(name: str, args: Args) -> Design:
    """The design of a file of results. The file itself supplies any count that is left at 1."""
    shape = _shape(name, args)
    design = replace(
        as_design(name), n_repeats=shape.get("repeats", 1), n_folds=shape.get("folds", 1)
    )
    if name != "holdout":
        return design
    if (share := args.test_size) is None:
        raise InputError("The test depends on the holdout's test share. Give it as `test_size=`.")
    check_probability("test_size", share)
    return replace(design, test_train_ratio=share / (1 - share))


def _shape(name: str, args: Args) -> dict[str, Any]:
    given = keywords(args, "repeats", "folds", "test_size")
    refuse_flags(args, sorted(given.keys() - SPLITTERS[name][1].keys()), f"to the design {name}")
    return given
