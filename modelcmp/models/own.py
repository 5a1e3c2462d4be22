"""A user's own estimators, named as `file.py:NAME` or `package.module:NAME`.

Their code is imported as if by a script beside it, so its sibling modules can be imported too.
"""

import importlib
import importlib.util
import inspect
import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

from modelcmp.errors import FitError, InputError
from modelcmp.files import expanded
from modelcmp.wording import listed

# The folders that were put on the import path, and the modules that were loaded before that.
_folders: dict[Path, set[str]] = {}


def is_own(name: str) -> bool:
    return ":" in name or name.endswith(".py")


def own_models(spec: str) -> dict[str, Any]:
    """Run the code that `spec` names, and return its estimator or estimators by name."""
    source, _, name = spec.rpartition(":") if not spec.endswith(".py") else (spec, "", "")
    module = _load(source)
    if name not in vars(module) and not hasattr(module, name):
        found = [
            f"{source}:{key}"
            for key, value in vars(module).items()
            if _holds_models(value) and not _is_imported_function(value, module)
        ]
        remedy = f"Write {listed(found, last='or')}" if found else "It defines no estimator"
        cause = f"{source} has no {name!r}" if name else f"name what to take from {source}"
        raise InputError(f"`models=`: {cause}. {remedy}.")
    value = getattr(module, name)
    if not isinstance(value, Mapping):
        return {name: _checked(value, spec)}
    if not value:
        raise InputError(f"{spec} is empty. Map each model's name to an estimator.")
    return {str(key): _checked(model, f"{spec}[{key!r}]") for key, model in value.items()}


def has_own_code() -> bool:
    return bool(_folders)


@contextmanager
def own_code() -> Iterator[None]:
    """Say where in the user's code a fit failed, and forget that code afterwards."""
    try:
        yield
    except FitError as error:
        if place := _place(error):
            raise FitError(f"{place}: {error}") from error
        raise
    finally:
        for name in _own_modules():
            del sys.modules[name]
        for folder in _folders:
            if str(folder) in sys.path:
                sys.path.remove(str(folder))
        _folders.clear()


@contextmanager
def pickled_by_value() -> Iterator[None]:
    """Let the user's code travel with its models, to machines that do not have its files."""
    # cloudpickle sends the code itself of whatever it cannot find in an imported module.
    hidden = {name: sys.modules.pop(name) for name in _own_modules()}
    try:
        yield
    finally:
        sys.modules.update(hidden)


def _load(source: str) -> ModuleType:
    is_file = source.endswith(".py")
    file = expanded(source).absolute()
    if is_file and not file.is_file():
        raise InputError(f"`models=`: the file {source} was not found. Check its path.")
    if not is_file and not all(part.isidentifier() for part in source.split(".")):
        raise InputError(f"`models=` takes file.py:NAME or package.module:NAME; got {source!r}.")
    folder = file.parent if is_file else Path.cwd()
    if folder not in _folders:
        _folders[folder] = set(sys.modules)
        sys.path.insert(0, str(folder))
        importlib.invalidate_caches()
    try:
        with redirect_stdout(sys.stderr):
            return _import_file(file) if is_file else importlib.import_module(source)
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error.msg if isinstance(error, SyntaxError) else error}"
        remedy = "Fix that, or check the name in `models=`"
        if isinstance(error, SystemExit):
            remedy = 'Put what only a script should do under if __name__ == "__main__"'
        place = _place(error) or source
        raise InputError(f"{place}: {cause.rstrip('.')}. {remedy}.") from error


def _import_file(file: Path) -> ModuleType:
    name = file.stem
    if "." not in name and name not in sys.stdlib_module_names:
        spec = sys.modules[name].__spec__ if name in sys.modules else importlib.util.find_spec(name)
        if spec and spec.origin == str(file):
            return importlib.import_module(name)
    # No worker could import the file by its name, so it gets one that is pickled by value.
    spec = importlib.util.spec_from_file_location("own_" + name.replace(".", "_"), file)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    finally:
        del sys.modules[spec.name]
    return module


def _own_modules() -> list[str]:
    """The modules that were imported from the user's folders, and not from a library in one."""
    return [
        name
        for name, module in list(sys.modules.items())
        for top in [name.partition(".")[0]]
        if any(
            top not in before and _lies_in(module, folder / top)
            for folder, before in _folders.items()
        )
    ]


def _lies_in(module: Any, package: Path) -> bool:
    spec = getattr(module, "__dict__", {}).get("__spec__")
    places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    return any(Path(place).with_suffix("").is_relative_to(package) for place in places if place)


def _place(error: BaseException) -> str | None:
    """The innermost line of the user's code in a traceback, which from a worker is only text."""
    text = "".join(traceback.format_exception(error))
    for name, line in reversed(re.findall(r'File "(.+)", line (\d+)', text)):
        file = Path(name)
        is_library = file.is_relative_to(Path(__file__).parents[1]) or "site-packages" in name
        is_library |= file.is_relative_to(Path(traceback.__file__).parent)
        if file.suffix == ".py" and not is_library and any(map(file.is_relative_to, _folders)):
            shown = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
            return f"{shown}, line {line}"
    return None


def task_of(model: Any) -> str | None:
    """What the model says that it is, such as "classifier" or "regressor"."""
    try:
        return model.__sklearn_tags__().estimator_type
    except AttributeError:  # not built on BaseEstimator
        return getattr(model, "_estimator_type", None)


def is_model_function(value: Any) -> bool:
    """Whether it can be called as f(X_train, y_train, X_test), which a network itself cannot."""
    if hasattr(value, "fit") or hasattr(value, "forward") or isinstance(value, type):
        return False
    try:
        inspect.signature(value).bind_partial("X_train", "y_train", "X_test")
    except (TypeError, ValueError):
        return False
    return True


def _is_model(value: Any) -> bool:
    is_estimator = hasattr(value, "fit") and not isinstance(value, type | ModuleType)
    return is_estimator or is_model_function(value)


def _is_imported_function(value: Any, module: ModuleType) -> bool:
    return is_model_function(value) and getattr(value, "__globals__", None) is not vars(module)


def _holds_models(value: Any) -> bool:
    members = list(value.values()) if isinstance(value, Mapping) else [value]
    return bool(members) and all(map(_is_model, members))


def _checked(model: Any, place: str) -> Any:
    if _is_model(model):
        return model
    if isinstance(model, type):
        raise InputError(f"{place} is a class. Name an instance: MODEL = {model.__name__}().")
    raise InputError(
        f"{place} is a {type(model).__name__}, which has no fit method. Name an estimator, a "
        'function f(X_train, y_train, X_test), or a mapping such as {"ridge": Ridge()}.'
    )
