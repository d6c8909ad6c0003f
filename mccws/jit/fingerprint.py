"""Fingerprints a function or numba kernel by its code and by the code and constants that it references.

The fingerprint is taken from the loaded objects, not from the source files. So it cannot describe a file that was
edited after the import, and a change to a comment or to an unrelated function does not invalidate a cache.
"""

import hashlib
import re
import sys
from collections.abc import Iterator
from functools import cache, partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic
from numba.core.types import Type


@cache
def fingerprint_kernel(dispatcher: Dispatcher) -> str:
    """Hash the bytecode and options of `dispatcher`, and of every function and constant that it references."""
    return fingerprint_code(dispatcher)


@cache
def fingerprint_module(name: str) -> str:
    """Hash the functions and classes of the module `name`, such as those that implement a numba type."""
    return fingerprint_code(_list_definitions(name))


def fingerprint_code(function: object) -> str:
    """Hash `function` and what it references in this package. Imports inside a function are not followed."""
    lines: list[str] = []
    _describe(function, set(), lines)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def _describe(value: Any, visited: set[int], lines: list[str]) -> None:
    """Append to `lines` strings that determine how `value` behaves, and that are equal in every process."""
    if value is None or isinstance(value, (str, int, float, bytes, slice, np.generic)):
        lines.append(repr(value))
    elif isinstance(value, (tuple, list)):
        lines.append(f"{len(value)} items")
        for item in value:
            _describe(item, visited, lines)
    elif isinstance(value, CodeType):
        _describe([value.co_code, value.co_names, value.co_varnames, value.co_consts], visited, lines)
    elif isinstance(value, (FunctionType, type)):
        lines.append(f"{value.__module__}.{value.__qualname__}")
        if id(value) not in visited and value.__module__.partition(".")[0] == __name__.partition(".")[0]:
            visited.add(id(value))
            _describe(_list_dependencies(value), visited, lines)
    elif isinstance(value, Dispatcher):
        _describe([sorted(value.targetoptions.items()), value.py_func], visited, lines)
    elif isinstance(value, _Intrinsic):
        # An intrinsic also depends on the types and operators that its module registers with numba.
        _describe([value._defn, *_list_definitions(value._defn.__module__)], visited, lines)
    elif isinstance(value, dict):
        _describe([*value.items()], visited, lines)
    elif isinstance(value, partial):
        _describe([value.func, value.args, value.keywords], visited, lines)
    elif type(value).__module__ == "functools" and hasattr(value, "__wrapped__"):
        _describe(value.__wrapped__, visited, lines)
    else:
        lines.append(_describe_leaf(value))


def _describe_leaf(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, set | frozenset):
        return repr(sorted(map(repr, value)))
    if isinstance(value, re.Pattern):
        return repr((value.pattern, value.flags))
    if type(value).__module__.partition(".")[0] in ("pathlib", "pyarrow") or isinstance(value, Type | np.dtype):
        return str(value)
    return value.__name__ if isinstance(value, ModuleType) else type(value).__name__


def _list_definitions(module_name: str) -> list[FunctionType | type]:
    members = vars(sys.modules[module_name]).values()
    return [item for item in members if isinstance(item, (FunctionType, type)) and item.__module__ == module_name]


def _list_dependencies(definition: FunctionType | type) -> list[Any]:
    """List the fields and methods of a class, or the code, defaults, closure and globals of a function."""
    if isinstance(definition, type):
        methods = (member for member in vars(definition).values() if isinstance(member, FunctionType))
        return [
            getattr(definition, "_fields", ()),
            *getattr(definition, "_field_defaults", {}).values(),
            *(method for method in methods if "annotate" not in method.__name__),
        ]
    names = [*_list_names(definition.__code__)]
    referenced = [definition.__globals__.get(name) for name in names]
    package = __name__.partition(".")[0]
    modules = [value for value in referenced if isinstance(value, ModuleType) and value.__name__.startswith(package)]
    attributes = [vars(module).get(name) for module in modules for name in names]
    closure = [cell.cell_contents for cell in definition.__closure__ or ()]
    defaults = (
        (definition.__defaults__, definition.__kwdefaults__) if definition.__kwdefaults__ else definition.__defaults__
    )
    return [definition.__code__, defaults, closure, referenced, attributes]


def _list_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _list_names(constant)
