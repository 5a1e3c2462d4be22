"""What all splitters share: their settings, scikit-learn's protocol, and a compact split."""

import hashlib
import math
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modelcmp.design import Design, DesignKind
from modelcmp.errors import InputError, check_count
from modelcmp.splits.units import Indices, Stratify, Units, find_units

SEED_LIMIT = 2**32
MOST_SPLITS = 100_000
LEAST_COUNTS = {"n_splits": 2, "n_repeats": 1, "n_runs": 1, "m": 1}

# How many times each unit trains in one split. The units that never do are the test set.
Draw = NDArray[np.bool_] | Indices


@dataclass(frozen=True, kw_only=True, repr=False)
class Splitter(ABC):
    """Settings that turn a dataset into the same splits on every call.

    A subclass states its `design` and draws units; rows, groups and strata are handled here.
    """

    stratify: Stratify = "auto"
    random_state: int = 0

    def __post_init__(self) -> None:
        counts = {name: getattr(self, name) for name in LEAST_COUNTS if hasattr(self, name)}
        for name, count in counts.items():
            check_count(name, count, LEAST_COUNTS[name])
            object.__setattr__(self, name, int(count))
        n_splits = math.prod(map(int, counts.values())) * (2 if "m" in counts else 1)
        check_split_count(n_splits, " with ".join(f"`{name}={n}`" for name, n in counts.items()))
        if isinstance(self.stratify, np.bool_):
            object.__setattr__(self, "stratify", bool(self.stratify))
        if not isinstance(self.stratify, bool | str):
            raise InputError(
                f'`stratify=` must be True, False or "auto"; got {type(self.stratify).__name__}. '
                "The classes are read from y."
            )
        if isinstance(self.stratify, str) and self.stratify != "auto":
            raise InputError(f'`stratify=` must be True, False or "auto"; got {self.stratify!r}.')
        object.__setattr__(self, "random_state", fixed_seed(self.random_state))

    def __repr__(self) -> str:
        public = [setting for setting in fields(self) if setting.repr]
        settings = sorted(public, key=lambda setting: bool(setting.kw_only))
        shown = [
            f"{setting.name}={reprlib.repr(getattr(self, setting.name))}"
            for setting in settings
            if not setting.kw_only or getattr(self, setting.name) != setting.default
        ]
        return f"{type(self).__name__}({', '.join(shown)})"

    @property
    @abstractmethod
    def design(self) -> Design:
        """The design, as far as the settings determine it without any data."""

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Indices, Indices]]:
        """Yield the training and test rows of each split, as sorted positions.

        Parameters
        ----------
        X : array-like or sparse matrix
            Anything with one entry for each row.
        y : array-like, optional
            The target, which is read only to stratify.
        groups : array-like, optional
            A label for each row. Rows that share one stay on the same side.

        Yields
        ------
        train, test : ndarray of int
            The positions of the training rows, and those of the test rows.

        Examples
        --------
        >>> from modelcmp.splits import KFold
        >>> [test.tolist() for train, test in KFold(2).split(range(4), groups=list("abab"))]
        [[1, 3], [0, 2]]
        """
        return self._split_units(self._units(X, y, groups))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Count the splits, over all repetitions.

        Parameters
        ----------
        X, y, groups : array-like, optional
            Not read; scikit-learn passes them.

        Returns
        -------
        int
            The number of splits.

        Examples
        --------
        >>> from modelcmp.splits import KFold
        >>> KFold(5, n_repeats=3).get_n_splits()
        15
        """
        return self.design.n_repeats * self.design.n_folds

    def get_metadata_routing(self) -> Any:
        """Ask scikit-learn's metadata routing for `groups`.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
            A request for `groups` in `split`.
        """
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param="groups", alias=True)
        return request

    @abstractmethod
    def _draw(self, units: Units, rng: np.random.RandomState) -> Iterator[Draw]:
        """Draw the splits in order, so that later repetitions never change earlier ones."""

    def _design(self, kind: DesignKind, n_repeats: int, n_folds: int, *, ratio: float) -> Design:
        return Design(
            kind,
            n_repeats,
            n_folds,
            stratified=self.stratify is True,
            test_train_ratio=float(ratio),
        )

    def _check_enough(self, units: Units) -> None:
        if len(units) < 2:
            raise InputError(f"{self!r} needs at least 2 groups; got {units}. Check `groups=`.")

    def _units(self, X: Any, y: Any, groups: Any) -> Units:
        ratio = self.design.test_train_ratio
        # Test sets of one unit, the only ones without a ratio, have no class shares to keep.
        stratify, share = (self.stratify, ratio / (1 + ratio)) if ratio else (False, 0.0)
        units = find_units(X, y, groups, stratify=stratify, test_share=share)
        self._check_enough(units)
        return units

    def _split_units(self, units: Units) -> Iterator[tuple[Indices, Indices]]:
        # Unlike Generator, RandomState keeps its stream across numpy versions, as saved runs need.
        for draw in self._draw(units, np.random.RandomState(self.random_state)):
            times = draw if units.of_row is None else draw[units.of_row]
            train = times.nonzero()[0]
            if times.dtype != bool:
                train = train.repeat(times[train])
            yield train, np.logical_not(times).nonzero()[0]


def check_split_count(n_splits: int, source: str) -> None:
    """Refuse a design that would take hours to draw, before drawing any of it."""
    if n_splits > MOST_SPLITS:
        raise InputError(
            f"{source} makes {n_splits:,} splits, and the limit is {MOST_SPLITS:,}. Ask for "
            "fewer: beyond a few hundred, more splits of the same rows add almost nothing."
        )


def fixed_seed(random_state: Any) -> int:
    """The seed itself, or one drawn now from a generator or, for None, from the system."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(SEED_LIMIT))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(SEED_LIMIT, dtype=np.int64))
    check_count("random_state", random_state, minimum=0)
    if random_state >= SEED_LIMIT:
        raise InputError(f"`random_state=` must be below 2**32; got {random_state}.")
    return int(random_state)


class Split:
    """The rows of one split, and its place in the design.

    Attributes
    ----------
    repeat, fold
        The repetition, and the split's place in it, from 0.
    n_train, n_test
        The numbers of distinct training rows, and of test rows.
    fingerprint
        16 hex digits that identify both index arrays, order included, on any platform. Saved runs
        hold it, so its recipe must never change.
    """

    __slots__ = ("_test", "_train", "fingerprint", "fold", "n_test", "n_train", "repeat")

    def __init__(self, repeat: int, fold: int, train: Indices, test: Indices) -> None:
        self.repeat, self.fold, self.n_test = repeat, fold, len(test)
        self._test = _compact(test)
        self._train = None if _is_sorted_complement(train, test) else _compact(train)
        self.n_train = len(train) if self._train is None else int(np.sum(np.bincount(train) > 0))
        digest = hashlib.sha256()
        for part in ([len(train), len(test)], test, [] if self._train is None else train):
            digest.update(np.asarray(part, dtype="<i8").tobytes())
        self.fingerprint = digest.hexdigest()[:16]

    @property
    def train(self) -> Indices:
        """The training rows, in a new array; a row that was drawn twice appears twice."""
        if self._train is None:
            return _complement(self.test, self.n_train + self.n_test)
        return _expanded(self._train)

    @property
    def test(self) -> Indices:
        """The test rows, in a new array."""
        return _expanded(self._test)


def numbered(pairs: Iterable[tuple[Indices, Indices]], n_folds: int) -> list[Split]:
    """The pairs of training and test rows as splits, `n_folds` to each repetition."""
    return [Split(*divmod(number, n_folds), *pair) for number, pair in enumerate(pairs)]


def _compact(indices: Indices) -> NDArray[Any] | bytes:
    """A bit for each row if the indices are sorted and many, as a half sample's are."""
    highest = indices.max()
    if 10_000 < highest < 32 * len(indices) and (np.diff(indices) > 0).all():
        return np.packbits(np.bincount(indices).astype(bool)).tobytes()
    return indices.astype(np.min_scalar_type(highest))


def _expanded(compact: NDArray[Any] | bytes) -> Indices:
    if isinstance(compact, bytes):
        return np.flatnonzero(np.unpackbits(np.frombuffer(compact, np.uint8)))
    return compact.astype(np.intp)


def _complement(test: NDArray[Any], n_rows: int) -> Indices:
    trains = np.ones(n_rows, dtype=bool)
    trains[test] = False
    return trains.nonzero()[0]


def _is_sorted_complement(train: Indices, test: Indices) -> bool:
    n_rows = len(train) + len(test)
    return bool(test.max() < n_rows) and np.array_equal(train, _complement(test, n_rows))
