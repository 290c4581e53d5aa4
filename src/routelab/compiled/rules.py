"""What a controller may do to a struct. Machine code and plain Python are held to it alike.

A field that routelab declares is read-only, unless its class lists it in `open_fields`. A number
must fit its field: nothing is cut off or wraps round.
"""

import ctypes
import functools
import operator
import sys
from collections.abc import Sized
from typing import Any

import numpy as np

from routelab.compiled.places import is_trusted
from routelab.compiled.primitives import owns_memory
from routelab.errors import nearest

PLAIN_PYTHON = "run with --plain-python"
_set = ctypes.Structure.__setattr__


@functools.cache
def bounds_of(ctype: Any) -> tuple[int, int] | None:
    """The least and the most that a whole number of this type can be."""
    dtype = np.dtype(ctype)
    return (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else None


def read_only(cls: type, name: str) -> str:
    return f"{_name_of(cls)}.{name} is read-only."


def not_whole(what: str) -> str:
    return f"{what} takes a whole number, and this is a float. Use int(), round() or //."


def does_not_fit(cls: type, name: str, bounds: tuple[int, int]) -> str:
    mend = "Give it a wider type" + (f", or mask it with & {bounds[1]:#x}" * (bounds[0] == 0))
    return f"{_name_of(cls)}.{name} holds only {bounds[0]:,} to {bounds[1]:,}. {mend}."


def no_such_field(cls: type, name: str) -> str:
    public = (each for each in dir(cls) if not each.startswith("_"))
    return f"{_name_of(cls)} has no {name!r}.{nearest(name, public)}"


def _name_of(cls: type) -> str:
    return cls.__name__.removeprefix("Plain")


def checked_setattr(struct: Any, name: str, value: Any) -> None:
    """The `__setattr__` of every struct that a controller's plain Python can reach."""
    cls = type(struct)
    field = cls.layout.get(name)
    if is_trusted(sys._getframe(1).f_globals.get("__name__")):
        pass
    elif field is None:
        # Such an attribute would go with the view, which is made anew each time.
        if not (owns_memory(struct) or isinstance(getattr(cls, name, None), property)):
            raise AttributeError(f"{no_such_field(cls, name)} It keeps only annotated fields.")
    elif field.is_read_only:
        raise AttributeError(read_only(cls, name))
    elif field.bounds is not None:
        if type(value) is not int:
            value = whole(value, f"{cls.__name__}.{name}")
        if not field.bounds[0] <= value <= field.bounds[1]:
            raise OverflowError(does_not_fit(cls, name, field.bounds))
    elif field.is_copied:
        if isinstance(value, Sized) and len(value) + len(getattr(struct, name)):
            raise ValueError(f"{cls.__name__}.{name} cannot be copied or replaced unless empty.")
        if getattr(value, "__dict__", None):  # it keeps arrays alive, and the copy would not
            if not owns_memory(struct):
                raise TypeError(f"{cls.__name__}.{name} can take only a Value of plain numbers.")
            vars(struct)[f"{name} as given"] = value
    _set(struct, name, value)


def whole(value: Any, what: str) -> int:
    """`value` as an `int`, if it is a whole number of any library's type."""
    try:
        return operator.index(value)
    except TypeError:
        if isinstance(value, np.bool_):
            return int(value)
        if isinstance(value, float | np.floating):
            raise TypeError(not_whole(what)) from None
        raise TypeError(f"{what} takes a whole number, and this is {value!r:.60}.") from None
