"""What identifies a function, a class or a module in a fingerprint.

A library's code is known by its name and version, and a user's own by its instructions. What those
read from outside is left to `verification`, since no reading of code can find it all.
"""

import dis
import functools
import site
import sys
import sysconfig
from types import CodeType, FunctionType, ModuleType
from typing import Any

Definition = type | FunctionType | ModuleType | CodeType

_LIBRARY_FOLDERS = (
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
)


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
