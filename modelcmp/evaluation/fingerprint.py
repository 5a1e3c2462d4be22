"""Fingerprints that prove that data or a model is the same as in an earlier run.

A library's code is known by its name and version, and a user's own by its instructions. What those
read from outside is checked by repeating fits, since no reading of code can find it all.
"""

import dis
import functools
import hashlib
import inspect
import site
import sys
import sysconfig
import types
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats.distributions import rv_frozen

from modelcmp.metrics.catalogue import as_fingerprinted
from modelcmp.metrics.formula import formula_of
from modelcmp.metrics.metric import Metric
from modelcmp.metrics.scoring import is_named
from modelcmp.scores.record import BY_NAME, MetricInfo
from modelcmp.splits.rows import is_indexed

_SCALARS = (type(None), type(...), bool, int, float, complex, str, bytes)
# Wrappers that add nothing to what their function returns.
_PLAIN_WRAPPERS: tuple[type, ...] = (type(functools.cache(len)), type(np.mean))
# Settings that change how a fit runs, and not its result.
INCIDENTAL = ("n_jobs", "verbose")
# Opens the fingerprint of whatever holds code that no library's version vouches for.
OWN_CODE = "code:"
# Opens the fingerprint of a metric made of libraries' code, to tell it from one of version 1.
_LIBRARY_METRIC = "call:"
# Objects that refer to each other are met once per path, which is exponential. So those nested
# this deep are read again only this many times, and after that are named by a number.
_DEEP, _MOST_REREADS = 8, 20_000

Definition = type | FunctionType | ModuleType | CodeType

_LIBRARY_FOLDERS = (
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
)


def fingerprint(value: Any, *, with_incidental: bool = False) -> str | None:
    """A SHA-256 that equal values share in any process, or None if some part cannot be read.

    Files of format version 1 hold fingerprints `with_incidental` settings.
    """
    hasher = _Hasher(with_incidental)
    try:
        hasher.add(value)
    except Exception:  # an object's own __reduce__ may raise anything
        return None
    prefix = OWN_CODE if hasher.met_own_code else ""
    return prefix + hasher.digest.hexdigest()


def holds_own_code(fingerprint: str | None) -> bool:
    return fingerprint is not None and fingerprint.startswith(OWN_CODE)


def describe_metric(metric: Metric) -> MetricInfo:
    if is_named(metric):
        return MetricInfo(metric.higher_is_better, BY_NAME)
    function = as_fingerprinted(formula_of(metric)) or metric.function
    digest = fingerprint((function, metric.response, metric.higher_is_better))
    if digest is not None and not holds_own_code(digest):
        digest = _LIBRARY_METRIC + digest
    return MetricInfo(metric.higher_is_better, digest, metric)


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


def is_own(definition: Definition) -> bool:
    """Whether it is the user's, and not an installed library's."""
    if isinstance(definition, CodeType):
        return False
    if isinstance(definition, FunctionType):  # a wrapper takes the __module__ of what it wraps
        return _library_version(definition.__globals__.get("__name__")) is None
    if isinstance(definition, ModuleType):
        return _library_version(definition.__name__) is None
    # A class made by type() or exec() claims a module, such as abc, that does not hold it.
    home = getattr(sys.modules.get(definition.__module__), "__dict__", {})
    return _library_version(definition.__module__) is None or (
        home.get(definition.__name__) is not definition
        and any(map(is_own, _methods(definition).values()))
    )


def definition_parts(definition: Definition) -> tuple[Any, ...]:
    if isinstance(definition, CodeType):
        code = definition
        return (code.co_code, code.co_consts, code.co_names, code.co_varnames)
    if isinstance(definition, ModuleType):
        return (definition.__name__, _library_version(definition.__name__))
    own, version = is_own(definition), _library_version(definition.__module__)
    made_on_the_fly = "<" in definition.__qualname__ or hasattr(definition, "__wrapped__")
    if not (own or made_on_the_fly):
        return (definition.__module__, definition.__qualname__, version)
    if isinstance(definition, type):
        return ((definition.__qualname__, _methods(definition)), *definition.__mro__[1:])
    cells = zip(definition.__code__.co_freevars, definition.__closure__ or (), strict=True)
    closure = {name: cell.cell_contents for name, cell in cells}
    defaults = (definition.__defaults__, definition.__kwdefaults__)
    if not own:
        return (definition.__code__, defaults, closure)
    # Other values in a closure are as often counters and logs as they are settings.
    functions = [value for value in closure.values() if isinstance(value, FunctionType)]
    return (_instructions(definition.__code__), defaults, functions)


def _library_version(module_name: str | None) -> str | None:
    """The version of the installed package that holds a module; None for a user's own code."""
    name = (module_name or "").partition(".")[0]
    if name == "__main__":  # under a profiler, its __file__ is the profiler's
        return None
    package = sys.modules.get(name)
    path = getattr(package, "__file__", None) or ""
    is_installed = path.startswith(_LIBRARY_FOLDERS) or "site-packages" in path
    # A user's own statistics.py hides the standard one.
    is_standard = name in sys.stdlib_module_names and (is_installed or not path.endswith(".py"))
    if name == "modelcmp" or is_standard:
        return ""
    if is_installed:
        version = getattr(package, "__version__", None)
        return _distribution_version(name) if version is None else str(version)
    return None


@functools.cache
def _distribution_version(package: str) -> str:
    from importlib import metadata

    names = metadata.packages_distributions().get(package, [])
    return " ".join(sorted(map(metadata.version, names)))


def _methods(cls: type) -> dict[str, Any]:
    members = {name: _unwrapped(member) for name, member in vars(cls).items()}
    return {name: member for name, member in members.items() if isinstance(member, FunctionType)}


def _unwrapped(member: Any) -> Any:
    if isinstance(member, staticmethod | classmethod):
        return member.__func__
    if isinstance(member, functools.cached_property):
        return member.func
    return member.fget if isinstance(member, property) else member


def _instructions(code: CodeType) -> list[Any]:
    """What the code does, without docstrings, the names of local variables, or its layout."""
    steps: list[Any] = []
    for step in dis.get_instructions(code):
        if step.opcode in dis.hasconst or step.opcode in dis.hasname:
            value = step.argval
            steps += [step.opname, _instructions(value) if isinstance(value, CodeType) else value]
        elif step.opname not in ("NOP", "EXTENDED_ARG"):
            # The length of a jump varies with the layout, so only the places it may reach count.
            steps += [step.opname, None if step.opcode in dis.hasjrel else step.arg]
        if step.is_jump_target:
            steps.append("target")
    return steps
