"""What layers have learned, as plain numbers that a later run can start from.

A layer names what it learns in `learned_fields`. The rest of its state, such as times, queues
and counts of what is under way, means nothing in another run.
"""

import fnmatch
import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from routelab.compiled import Memory, Table, named_arrays
from routelab.compiled.struct import Array, References, StructMeta
from routelab.compiled.table import state_fields
from routelab.errors import RunError
from routelab.runtime.layer import Layer

Numbers = dict[str, Any]
"""By dotted name, such as `learners.7.threshold`: a number, or nested lists of them."""


class Saved(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants")


class LayerState(Saved):
    """What one layer has learned, at every router."""

    name: str
    parameters: dict[str, Any]
    """Those that it was learned under, and that it has no meaning without."""
    seeds: list[int]
    """Of every run that it was learned in."""
    ports: dict[str, list[str]]
    """Each router's neighbours. Routers and ports are numbered in this order."""
    routers: list[Numbers]


class StateFile(Saved):
    routelab_state: Literal[1] = 1
    routing: LayerState | None = None
    shaping: LayerState | None = None


class Learning(NamedTuple):
    """What a run does about one layer's learning."""

    name: str = ""
    start: LayerState | None = None
    is_frozen: bool = False
    is_saved: bool = False


def learned_by(layer: Layer[Any]) -> Numbers:
    arrays = named_arrays(layer, tuple(layer.learned_fields))
    return {name: array.tolist() for name, array in arrays.items()}


def can_hold(cls: Any, steps: Sequence[str]) -> bool:
    """Whether a dotted name, in `steps`, leads to any state in a struct of this class."""
    if not steps or not isinstance(cls, StructMeta):
        return not steps
    step, rest, layout = steps[0], steps[1:], cls.layout
    if issubclass(cls, Table | References):
        is_key = step == "*" or step.removeprefix("-").isdecimal()
        return is_key and can_hold(getattr(cls, "Item", None), rest)
    fields = (layout[name] for name in state_fields(cls) if step in (name, "*"))
    return any(can_hold(getattr(field, "target", field.ctype), rest) for field in fields)


def learned_names(cls: type[Layer[Any]]) -> re.Pattern[str]:
    """Matches the learned fields, and all that they hold."""
    globs = [field + within for field in cls.learned_fields for within in ("", ".*")]
    return re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)")


def defining_parameters(cls: type[Layer[Any]], parameters: BaseModel) -> dict[str, Any]:
    return parameters.model_dump(mode="json", include=set(cls.learned_under))


def restore(layer: Layer[Any], numbers: Numbers) -> None:
    for name, value in numbers.items():
        try:
            _assign(layer, name.split("."), value)
        except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
            raise RunError(
                f"the saved {name!r} does not fit {type(layer).__name__}: {error}. Train it again."
            ) from None


def _assign(holder: Any, path: Sequence[str], value: Any) -> None:
    memory: Memory | None = None
    *steps, name = path
    for step in steps:
        if isinstance(holder, Table):
            memory, holder = holder.memory, holder[int(step)]
        elif isinstance(holder, tuple):
            holder = holder[int(step)]
        else:
            holder = getattr(holder, _field_of(holder, step).name)
    field = _field_of(holder, name)
    if not isinstance(field, Array):
        setattr(holder, name, type(getattr(holder, name))(value))
    elif (saved := np.array(value, field.dtype)).size:
        if getattr(holder, name).size == 0:  # it would have been made on first use
            new = memory.zeros(saved.shape, saved.dtype.type) if memory else saved
            setattr(holder, name, new)
        if (shape := getattr(holder, name).shape) != saved.shape:
            raise ValueError(f"its shape is {saved.shape}, not {shape}")
        getattr(holder, name)[...] = saved


def _field_of(struct: Any, name: str) -> Any:
    if name.startswith("_") or name not in type(struct).layout:
        raise AttributeError(f"there is no field {name!r}")
    return type(struct).layout[name]


def check_unchanged(layer: Layer[Any], start: Numbers) -> None:
    """A layer has to freeze itself, so make sure that it did."""
    now = learned_by(layer)
    for name, value in start.items():
        if np.size(value) and not np.array_equal(now[name], value, equal_nan=True):
            raise RunError(
                f"{type(layer).__name__} is frozen, but its {name!r} changed. "
                "It must learn nothing while `self.is_frozen`."
            )
