"""The mistakes in a user's class that show without running it."""

import difflib
import inspect
from collections import deque
from collections.abc import Collection, Iterator
from types import FunctionType
from typing import Any

from routelab.compiled.fingerprint import names_used
from routelab.compiled.places import Place
from routelab.compiled.struct import StructMeta
from routelab.errors import ControllerError, InputError, suggestion
from routelab.runtime import Controller, Header, Layer, Parameters
from routelab.runtime.header import check_header
from routelab.runtime.learned import can_hold
from routelab.runtime.metrics import Metric

HOOKS = [name for name in vars(Layer) if name.startswith("on_")]
SETTINGS = [name for name in (*vars(Layer), *Layer.layout) if not name.startswith("_")]
OVERRIDDEN = [*HOOKS, "__init__", "result_tables", "before_saving"]


def check_class(cls: Any, base: type[Layer[Any]], scenario_keys: Collection[str]) -> None:
    """Raise `InputError` unless `cls` can be run as a `base`."""
    if not (isinstance(cls, type) and issubclass(cls, base)):
        name = getattr(cls, "__name__", cls)
        raise InputError(
            f"{name} is not a {base.__name__}. Write: class {name}({base.__name__}), with "
            f"{base.__name__} from routelab.control. A controller goes under [routing], and a "
            "shaper under [shaping]."
        )
    own = {
        name: member
        for each in reversed(cls.__mro__)
        if each not in base.__mro__
        for name, member in vars(each).items()
    }
    for name, problem in _problems(cls, own):
        member = getattr(cls, name, None)
        place = f"{Place.of_function(member)}" if isinstance(member, FunctionType) else cls.__name__
        raise ControllerError(f"{place}: {problem}")
    needed = "on_packet" if issubclass(cls, Controller) else "on_data"
    if needed not in own:
        raise ControllerError(f"{cls.__name__} needs the hook {needed}(self, router, packet).")
    if not issubclass(cls.Item, Header):
        raise ControllerError(f"{cls.Item.__name__} is used as a header, so it must be a Header.")
    check_header(cls.Item)
    for name in _metrics_within(cls, set()):
        raise ControllerError(f"{name}: a metric must be a field of {cls.__name__} itself.")
    for name in cls.learned_fields:
        if not can_hold(cls, name.split(".")):
            raise ControllerError(
                f"{cls.__name__}.learned_fields: {name!r} is no annotated field that can be saved. "
                "Write it as `q` or `table.*.q`. None that starts with an underscore is saved."
            )
    _check_parameters(cls, scenario_keys)


def _problems(cls: type[Layer[Any]], own: dict[str, Any]) -> Iterator[tuple[str, str]]:
    functions = [getattr(each, "fget", each) for each in own.values()]
    codes = [each.__code__ for each in functions if isinstance(each, FunctionType)]
    used = {name for code in codes for name in names_used(code)}
    for name, member in own.items():
        if name in OVERRIDDEN:
            if problem := _signature_problem(name, member):
                yield name, problem
        elif name in ("header", "wire_size") or (name in Layer.layout and name in cls.layout):
            yield name, f"the name {name!r} is routelab's. Choose another."
        elif isinstance(member, Metric):  # all routers would share it, and nothing collect it
            yield name, f"a metric is an annotation. Write `{name}: {type(member).__name__}`."
        elif _is_waiting_to_be_filled(member) and name not in SETTINGS and not name.endswith("__"):
            yield name, f"all routers would share one {name!r}. Set self.{name} in __init__."
        elif name not in used and name not in SETTINGS and name not in cls.layout:
            is_method = isinstance(member, FunctionType)
            is_near = difflib.get_close_matches(name.lower(), [*SETTINGS, "__init__"], cutoff=0.85)
            if is_method and (name.startswith("on_") or is_near):
                hint = suggestion(name, OVERRIDDEN if is_near else HOOKS)
                yield name, f"there is no hook {name!r}, so it would never be called. {hint}"
            elif is_near and not name.startswith("_") and not isinstance(member, type):
                yield name, f"nothing reads {name!r}. {suggestion(name, SETTINGS)}"
    if issubclass(cls, Controller) and "on_delivery" in own and "on_delivery" not in used:
        yield "on_delivery", "only a shaper has this hook. A controller delivers in on_packet."


def _is_waiting_to_be_filled(member: object) -> bool:
    """A table of constants is harmless in a class, but an empty one is meant as state."""
    return isinstance(member, dict | list | set | deque) and not member


def _metrics_within(cls: Any, seen: set[type]) -> Iterator[str]:
    """Those in the structs that `cls` holds, where nothing would collect them."""
    held = [getattr(field, "target", field.ctype) for field in cls.layout.values()]
    for inner in [*held, getattr(cls, "Item", None)]:
        if isinstance(inner, StructMeta) and inner not in seen:
            seen.add(inner)
            for name, field in inner.layout.items():
                if issubclass(field.ctype, Metric):
                    yield f"{inner.__name__}.{name}"
            yield from _metrics_within(inner, seen)


def _signature_problem(name: str, member: object) -> str | None:
    wanted = list(inspect.signature(getattr(Layer, name)).parameters)
    mend = f"Write: def {name}({', '.join(wanted)})."
    if not isinstance(member, FunctionType) or inspect.iscoroutinefunction(member):
        return f"{name} must be an ordinary method. {mend}"
    if inspect.isgeneratorfunction(member) and name != "result_tables":
        return "a hook cannot yield. To go on later, use router.set_timer."
    signature = inspect.signature(member)
    try:
        given = signature.bind(*wanted).arguments
    except TypeError:
        return f"it takes the wrong arguments. {mend}"
    if any(own in wanted and own != meant for own, meant in given.items() if own != "self"):
        return f"its arguments are in the wrong order. {mend}"
    return None


def _check_parameters(cls: type[Layer[Any]], scenario_keys: Collection[str]) -> None:
    parameters: Any = cls.parameter_class()
    if not (isinstance(parameters, type) and issubclass(parameters, Parameters)):
        raise ControllerError(
            f"{cls.__name__}.parameters must be annotated with a class derived from Parameters."
        )
    for name in parameters.model_fields.keys() & set(scenario_keys):
        raise ControllerError(
            f"{parameters.__name__}: scenarios use the key {name!r} themselves. Choose another."
        )
