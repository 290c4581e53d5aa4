"""Finding state that routers share: whatever two of them can reach, and that then changes."""

import random
import sys
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from routelab.compiled import Memory, Struct
from routelab.compiled.fingerprint import names_used
from routelab.compiled.places import is_trusted, is_users_file
from routelab.runtime import Router

_UNCHANGING = (int, float, complex, str, bytes, type(None), np.generic)
_OURS = ("its hooks", " as kept", "its items")
"""Attributes of a struct that are no state. Some appear when it is only read."""


class SharedState:
    def __init__(self, layers: Sequence[object]) -> None:
        reached = [_reachable_from(layer) for layer in layers]
        routers = Counter(key for things in reached for key in things)
        shared = {key: x for things in reached for key, x in things.items() if routers[key] > 1}
        self._before = [
            (name, x, _content(x), list(_parts(name, x))) for name, x in shared.values()
        ]

    def changed(self) -> Iterator[str]:
        for name, thing, content, parts in self._before:
            before, now = dict(parts), dict(_parts(name, thing))
            for key in before.keys() & now.keys():
                if before[key] is not now[key] and not isinstance(now[key], MethodType):
                    yield key
            if before.keys() != now.keys() or content != _content(thing):
                yield name


def _reachable_from(layer: object) -> dict[int, tuple[str, Any]]:
    """By id: what to call it, by the shortest way there, and the thing."""
    found: dict[int, tuple[str, Any]] = {}
    waiting = deque([("self", layer)])
    while waiting:
        name, thing = waiting.popleft()
        if id(thing) not in found and not isinstance(thing, (*_UNCHANGING, Router, Memory)):
            found[id(thing)] = name, thing
            waiting += _parts(name, thing)
    return found


def _parts(name: str, thing: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(thing, Mapping):
        yield from ((f"{name}[{key!r}]", value) for key, value in thing.items())
    elif isinstance(thing, list | tuple | deque):
        yield from ((f"{name}[{index}]", item) for index, item in enumerate(thing))
    elif isinstance(thing, np.ndarray):
        yield name, thing.base
    elif isinstance(thing, FunctionType):
        yield from _parts_of_function(thing) if _is_subjects(thing.__module__) else ()
    elif isinstance(thing, MethodType):
        yield name, thing.__self__
    elif isinstance(thing, property | staticmethod | classmethod):
        yield name, thing.fget if isinstance(thing, property) else thing.__func__
    elif isinstance(thing, type):
        for cls in (each for each in thing.__mro__ if _is_subjects(each.__module__)):
            own = {key: x for key, x in vars(cls).items() if key[:2] != "__" or callable(x)}
            yield from ((f"{cls.__name__}.{key}", x) for key, x in own.items() if key != "layout")
    elif not isinstance(thing, ModuleType) and not _is_pythons(type(thing).__module__):
        yield f"the class of {name}", type(thing)
        attributes = getattr(thing, "__dict__", {})
        yield from (
            (f"{name}.{key}", x) for key, x in attributes.items() if not key.endswith(_OURS)
        )


def _parts_of_function(function: FunctionType) -> Iterator[tuple[str, Any]]:
    names = names_used(function.__code__)
    scopes = deque([("the global ", function.__globals__)])
    while scopes:
        prefix, scope = scopes.popleft()
        for name in (each for each in dict.fromkeys(names) if each in scope):
            yield prefix + name, scope[name]
            is_module = isinstance(scope[name], ModuleType) and f"{name}." not in prefix
            if is_module and _is_subjects(scope[name].__name__):
                scopes.append((f"{prefix}{name}.", vars(scope[name])))
    yield f"the defaults of {function.__name__}", function.__defaults__
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        yield name, cell.cell_contents


def _content(thing: Any) -> object:
    """What `thing` holds besides its parts."""
    if isinstance(thing, set | bytearray):
        return thing.copy()
    if isinstance(thing, Struct):
        return bytes(thing)  # type: ignore[call-overload]
    if isinstance(thing, random.Random):
        return thing.getstate()
    if isinstance(thing, np.random.Generator):
        return repr(thing.bit_generator.state)
    if isinstance(thing, np.ndarray):
        return thing.tobytes()
    is_tensor = not isinstance(thing, type | ModuleType) and hasattr(type(thing), "tolist")
    return repr(thing.tolist()) if is_tensor else None


def _is_subjects(module: str | None) -> bool:
    """Whether it is the user's, or a bundled controller's, and not a library."""
    file = getattr(sys.modules.get(module or ""), "__file__", None) or ""
    is_bundled = (module or "").startswith("routelab.")
    return not is_trusted(module) and (
        is_bundled or (is_users_file(file) and not _is_pythons(module))
    )


def _is_pythons(module: str | None) -> bool:
    return module != "types" and (module or "").partition(".")[0] in sys.stdlib_module_names
