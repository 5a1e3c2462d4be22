"""How a set of scores was resampled."""

from dataclasses import dataclass, field
from typing import Literal

from modelcmp.wording import counted

DesignKind = Literal[
    "holdout", "kfold", "loo", "bootstrap", "random-mx2", "balanced-mx2", "runs", "other", "unknown"
]


@dataclass(frozen=True)
class Design:
    """The resampling behind a set of scores, which decides the tests that are valid for them.

    Parameters
    ----------
    kind : str
        The family: `"kfold"`, `"holdout"`, `"loo"`, `"bootstrap"`, `"random-mx2"` or
        `"balanced-mx2"`. Besides, `"runs"` are independent runs on one fixed split, `"other"` is
        a splitter that no test was derived for, and `"unknown"` is a file that does not say.
    n_repeats : int
        The number of repetitions; m, in an m×2 design.
    n_folds : int
        The number of splits in a repetition.
    stratified : bool
        Whether the splits hold the class proportions fixed.
    grouped : bool
        Whether each group of rows was kept on one side.
    test_train_ratio : float, optional
        Test rows over training rows, for scores that carry no sizes.
    looks : tuple of int
        The numbers of repetitions at which a sequential run could stop.
    splitter : str
        The splitter's name, if the kind is `"other"`.
    searched : bool
        Whether the models are the candidates of a search, whose best was picked on these splits.

    Examples
    --------
    >>> print(Design("kfold", n_repeats=10, n_folds=10))
    10x10 cross-validation
    """

    kind: DesignKind
    n_repeats: int = 1
    n_folds: int = 1
    stratified: bool = False
    grouped: bool = False
    test_train_ratio: float | None = None
    looks: tuple[int, ...] = ()
    splitter: str = ""
    searched: bool = field(default=False, compare=False)

    @property
    def is_kfold(self) -> bool:
        """Whether each repetition tests every row once, in folds."""
        return self.kind == "kfold"

    @property
    def is_holdout(self) -> bool:
        """Whether each repetition draws one test set."""
        return self.kind == "holdout"

    @property
    def is_twofold(self) -> bool:
        """Whether this is an m×2 design, random or balanced."""
        return self.kind in ("random-mx2", "balanced-mx2")

    @property
    def is_leave_one_out(self) -> bool:
        """Whether each split tests a single row or group."""
        return self.kind == "loo"

    @property
    def is_bootstrap(self) -> bool:
        """Whether training rows were drawn with replacement."""
        return self.kind == "bootstrap"

    @property
    def is_runs(self) -> bool:
        """Whether the scores are independent runs on one fixed split."""
        return self.kind == "runs"

    @property
    def is_stated(self) -> bool:
        """Whether it is known how the scores were made."""
        return self.kind != "unknown"

    @property
    def is_paired(self) -> bool:
        """Whether every model was scored on the same splits, and so needs a score on each."""
        return self.kind not in ("runs", "unknown")

    @property
    def fixes_folds(self) -> bool:
        """Whether the number of folds is a setting, and not a count that varies with the data."""
        return self.kind not in ("loo", "other", "runs", "unknown")

    @property
    def has_one_split(self) -> bool:
        """Whether there is a single test set."""
        return self.n_repeats * self.n_folds == 1 and self.is_paired and not self.is_leave_one_out

    @property
    def keeps_time_order(self) -> bool:
        """Whether each split tests the rows that follow its training rows."""
        return self.splitter == "TimeSeriesSplit"

    def __str__(self) -> str:
        repeats, folds = self.n_repeats, self.n_folds
        shape = f"{repeats}x{folds}" if repeats > 1 else f"{folds}-fold"
        runs = f"{repeats * folds} independent runs" if repeats * folds > 1 else "one run"
        name = {
            "holdout": f"{repeats} random holdouts" if repeats > 1 else "one holdout",
            "kfold": f"{shape} cross-validation",
            "loo": "leave-one-out cross-validation",
            "bootstrap": f"{repeats} bootstrap resamples",
            "random-mx2": f"{repeats}x2 cross-validation",
            "balanced-mx2": f"balanced {repeats}x2 cross-validation",
            "runs": f"{runs} on one fixed split",
            "other": f"{counted(repeats * folds, 'split')} from {self.splitter}",
            "unknown": "an unstated design",
        }[self.kind]
        traits = [trait for trait in ("stratified", "grouped") if getattr(self, trait)]
        return f"{name} ({', '.join(traits)})" if traits else name
