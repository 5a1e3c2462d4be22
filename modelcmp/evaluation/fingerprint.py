"""Fingerprints that prove that data or a model is the same as in an earlier run."""

import functools
import hashlib
import inspect
import types
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats.distributions import rv_frozen

from modelcmp.evaluation.definitions import Definition, definition_parts, is_own
from modelcmp.splits.rows import is_indexed

_SCALARS = (type(None), type(...), bool, int, float, complex, str, bytes)
# Wrappers that add nothing to what their function returns.
_PLAIN_WRAPPERS: tuple[type, ...] = (type(functools.cache(len)), type(np.mean))
# Settings that change how a fit runs, and not its result.
INCIDENTAL = ("n_jobs", "verbose")
# Opens the fingerprint of whatever holds code that no library's version vouches for.
OWN_CODE = "code:"
# Objects that refer to each other are met once per path, which is exponential. So those nested
# this deep are read again only this many times, and after that are named by a number.
_DEEP, _MOST_REREADS = 8, 20_000


def fingerprint(value: Any, *, with_incidental: bool = False) -> str | None:
    """A SHA-256 that equal values share in any process, or None if some part cannot be read.

    Files of format version 1 hold fingerprints `with_incidental` settings.
    """
    hasher = _Hasher(with_incidental)
    try:
        hasher.add(value)
    except Exception:  # an object's own __reduce__ may raise anything
        return None
    return OWN_CODE * hasher.met_own_code + hasher.digest.hexdigest()


def holds_own_code(fingerprint: str | None) -> bool:
    return fingerprint is not None and fingerprint.startswith(OWN_CODE)


def without_index(data: Any) -> Any:
    """A value per row as it is fingerprinted: rows are paired by position, not by their index."""
    # Dates in an index are data, from which a model may make features.
    if is_indexed(data) and not isinstance(data.index, pd.DatetimeIndex | pd.PeriodIndex):
        return data.reset_index(drop=True)
    return data


class _Hasher:
    def __init__(self, with_incidental: bool) -> None:
        self.digest = hashlib.sha256()
        self.met_own_code = False
        self._with_incidental = with_incidental
        # By id, with the object itself, so that no other takes its id.
        self._deep: dict[int, tuple[int, Any]] = {}
        self._rereads = 0
        self._enclosing: list[int] = []
        self._definitions: dict[Any, int] = {}

    def add(self, value: Any) -> None:
        if type(value) in _SCALARS:
            text = ascii(value)
            self.digest.update(f"{len(text)}:{text}".encode())
        elif type(value) in (np.ndarray, np.memmap) and not value.dtype.hasobject:
            self._add_array(value)
        elif id(value) in self._enclosing:
            self.add(("cycle", self._enclosing.index(id(value))))
        elif len(self._enclosing) >= _DEEP and self._is_read_enough(value):
            self.digest.update(f"@{self._deep[id(value)][0]};".encode())
        else:
            self._enclosing.append(id(value))
            self.digest.update(b"(")
            for part in self._parts(value):
                self.add(part)
            self.digest.update(b")")
            self._enclosing.pop()

    def _is_read_enough(self, value: Any) -> bool:
        if id(value) not in self._deep:
            self._deep[id(value)] = (len(self._deep), value)
            return False
        self._rereads += 1
        return self._rereads > _MOST_REREADS

    def _add_array(self, array: np.ndarray) -> None:
        if array.dtype.names:  # the padding between fields is arbitrary
            self.add([(name, array[name]) for name in array.dtype.names])
        else:
            self.add(("array", str(array.dtype), array.shape))
            self.digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)

    def _parts(self, value: Any) -> Iterable[Any]:
        if type(value) in (list, tuple):
            return (type(value).__name__, *value)
        if isinstance(value, Definition):
            if value in self._definitions:
                return ("defined above", self._definitions[value])
            self._definitions[value] = len(self._definitions)
            self.met_own_code |= is_own(value)
            return definition_parts(value)
        if isinstance(value, np.ufunc):  # np.frompyfunc hides the function that it wraps
            self.met_own_code |= value.__name__.endswith("(vectorized)")
            return ("ufunc", value.__name__)
        parts = _container_parts(value) or _object_parts(value)
        if self._with_incidental or not hasattr(type(value), "fit"):
            return parts
        return [_with_defaults(part, type(value)) if type(part) is dict else part for part in parts]


def _with_defaults(state: dict[Any, Any], cls: type) -> dict[Any, Any]:
    """An estimator's state, as if its incidental settings had been left alone."""
    if state.keys().isdisjoint(INCIDENTAL):
        return state
    parameters = inspect.signature(cls).parameters
    return state | {
        name: getattr(parameters.get(name), "default", None) for name in state.keys() & INCIDENTAL
    }


def _container_parts(value: Any) -> tuple[Any, ...] | None:
    """The contents, without what cannot matter: a memory layout, an order of keys."""
    if type(value) is np.ndarray:
        return ("objects", value.shape, value.ravel().tolist())
    if isinstance(value, pd.DataFrame):
        columns = (_column_parts(column) for _, column in value.items())
        return ("frame", value.index, list(value.columns), *columns)
    if isinstance(value, pd.Series):
        return ("series", value.index, _column_parts(value))
    if isinstance(value, pd.Index):
        return ("index", value.to_numpy())
    if sparse.issparse(value):
        rows = sparse.csr_array(value, copy=True)
        rows.sum_duplicates()
        return ("sparse", rows.shape, rows.data, rows.indices.astype(int), rows.indptr.astype(int))
    if isinstance(value, set | frozenset):
        return ("set", *sorted(value, key=repr))
    if type(value) in (dict, types.MappingProxyType):
        return ("dict", *sorted(value.items(), key=lambda item: repr(item[0])))
    return None


def _column_parts(column: pd.Series) -> tuple[Any, ...]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return (column.cat.categories, column.cat.ordered, column.cat.codes.to_numpy())
    return (column.to_numpy(),)


def _object_parts(value: Any) -> Iterable[Any]:
    """The class and the state, as pickling would take them apart."""
    if isinstance(value, rv_frozen):  # its state includes numpy's global generator
        return (type(value.dist), value.args, value.kwds, getattr(value.dist, "xk", None),
                getattr(value.dist, "pk", None))  # fmt: skip
    if isinstance(value, types.MethodType):
        return (value.__func__, value.__self__)
    if isinstance(value, _PLAIN_WRAPPERS) and hasattr(value, "__wrapped__"):
        return (type(value), value.__wrapped__)
    state = value.__reduce_ex__(4)
    if isinstance(state, str):
        return (getattr(value, "__module__", None), state)
    return [list(part) if isinstance(part, Iterator) else part for part in state]
