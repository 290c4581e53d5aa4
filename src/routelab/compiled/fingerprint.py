"""A digest of everything that numba would freeze into a function's machine code.

numba's own cache notices an edit only in the file of the function that it was asked for, and
runs stale code after any other. This digest follows every name that the code can reach. It
reads the code as it was loaded, not the files, which may have changed since.
"""

import contextlib
import enum
import hashlib
import inspect
import sys
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from routelab.compiled.struct import Array, Embedded, Reference, StructMeta

_PLAIN = {int, float, bool, str, bytes, type(None)}


def fingerprint(*things: object) -> str:
    parts: list[str] = []
    seen: dict[int, int] = {}
    to_visit: list[Any] = [things]
    while to_visit:
        thing = to_visit.pop()
        if type(thing) in _PLAIN:
            parts.append(repr(thing))
        elif id(thing) in seen:
            parts.append(f"again {seen[id(thing)]}")
        else:
            if isinstance(thing, StructMeta | FunctionType | enum.EnumMeta):
                seen[id(thing)] = len(seen)
            contents = _contents(thing)
            if isinstance(contents, str):
                parts.append(contents)
            else:
                parts.append(f"{len(contents)} parts")
                to_visit += contents
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def is_compilable(thing: object) -> bool:
    """Whether `thing` is a function to compile from source, not one that numba has built in."""
    return isinstance(thing, FunctionType) and not is_built_in(thing.__module__ or "")


def is_built_in(module: str) -> bool:
    package = module.partition(".")[0]
    return package in ("numpy", "numba") or package in sys.stdlib_module_names


def names_used(code: CodeType) -> list[str]:
    """The global names and attribute names in `code`, and in any code nested in it."""
    nested = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for inner in nested for name in names_used(inner))]


def _contents(thing: Any) -> str | list[Any]:
    """The text that stands for `thing`, or the things that it is made of."""
    thing = getattr(thing, "py_func", thing)  # a function that a user gave to numba themselves
    if isinstance(thing, int | float | complex | str | bytes | np.generic | np.dtype | None):
        return repr(thing)
    if isinstance(thing, slice):
        return [slice, thing.start, thing.stop, thing.step]
    if isinstance(thing, tuple | list):
        return [type(thing), *thing] if hasattr(thing, "_fields") else list(thing)
    if isinstance(thing, frozenset):
        return sorted(thing, key=repr)
    if isinstance(thing, np.ndarray):
        return [thing.dtype, thing.shape, hashlib.sha256(thing.tobytes()).digest()]
    if isinstance(thing, enum.EnumMeta):
        return [(name, member.value) for name, member in thing.__members__.items()]  # type: ignore[var-annotated]
    if isinstance(thing, property):
        return [thing.fget]
    if isinstance(thing, staticmethod):
        return [thing.__func__]
    if isinstance(thing, enum.Enum):
        return [type(thing), thing.name]
    if isinstance(thing, CodeType):
        place = thing.co_filename, thing.co_firstlineno, thing.co_linetable  # errors name it
        return [repr((thing.co_code, thing.co_names, thing.co_varnames, place)), *thing.co_consts]
    if isinstance(thing, StructMeta):
        return _class_contents(thing)
    if is_compilable(thing):
        return _function_contents(thing)
    name = f"{getattr(thing, '__module__', '')}.{getattr(thing, '__name__', type(thing).__name__)}"
    if isinstance(thing, type) and issubclass(thing, tuple) and hasattr(thing, "_fields"):
        return [name, thing._fields, thing.__new__.__defaults__]
    if is_compilable(wrapped := getattr(thing, "__wrapped__", None)):  # as by `numba.vectorize`
        return [name, wrapped]
    return name


def _class_contents(cls: Any) -> list[Any]:
    contents: list[Any] = [cls.__module__, cls.__qualname__]
    for name, field in cls.layout.items():
        kind = f"{type(field).__name__} {field.ctype.__name__} {field.is_read_only}"
        contents.append(f"{name} {field.offset} {kind}")
        if isinstance(field, Array):
            contents.append(field.dtype)
        elif isinstance(field, Reference):
            contents += [field.target, field.advice]
        elif isinstance(field, Embedded):
            contents.append(field.ctype)
    members = {
        name: member for base in reversed(cls.__mro__) for name, member in vars(base).items()
    }
    for name, member in members.items():
        only_for_python = name.startswith("__") and name not in SPECIAL_METHODS
        if not only_for_python and name not in (*cls.layout, "_fields_"):
            contents += [name, member]
    return contents


SPECIAL_METHODS = ("__len__", "__getitem__", "__contains__")
"""The special methods that machine code honours."""


def _function_contents(function: FunctionType) -> list[Any]:
    names = names_used(function.__code__)
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # one that is empty
            used.append(cell.cell_contents)
    modules = []
    for module in used:  # which grows, by the modules within modules too
        if inspect.ismodule(module) and module not in modules:
            modules.append(module)
            used += [vars(module)[name] for name in names if name in vars(module)]
    defaults = function.__defaults__, list((function.__kwdefaults__ or {}).items())
    return [function.__code__, defaults, list(vars(function).items()), used]
