"""The few operations on raw memory that everything else is built from.

These are their plain Python forms. `intrinsics.py` has the machine code of each.
"""

import ctypes
import math
import typing
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

S = TypeVar("S")
F = TypeVar("F")

CACHE_LINE = 64


def rare(function: F) -> F:
    """Marks a function that is seldom called. All others are compiled into their callers."""
    function.is_rare = True  # type: ignore[attr-defined]
    return function


def at(cls: type[S], address: int) -> S:
    """The struct of class `cls` that lies at `address`. Nothing is copied or kept alive."""
    return cls.from_address(int(address))  # type: ignore[attr-defined, no-any-return]


address_of: Callable[[Any], int] = ctypes.addressof


def size_of(cls: type[Any]) -> int:
    """Bytes in a struct class or a numpy scalar type."""
    return ctypes.sizeof(cls) if issubclass(cls, ctypes.Structure) else np.dtype(cls).itemsize


def stride_of(cls: type[Any]) -> int:
    """The size of a struct class, in bytes that make whole cache lines. For Python only."""
    return max(1, math.ceil(size_of(cls) / CACHE_LINE)) * CACHE_LINE


def side_by_side(cls: type[S], count: int) -> tuple[S, ...]:
    """`count` structs of zeros, each at the start of a cache line. No `__init__` is called."""
    stride = stride_of(cls)
    memory = np.zeros(count * stride + CACHE_LINE, np.uint8)
    first = -memory.ctypes.data % CACHE_LINE
    from_buffer: Any = cls.from_buffer  # type: ignore[attr-defined]
    structs = tuple(from_buffer(memory, first + index * stride) for index in range(count))
    for struct in structs:
        vars(struct)["owns its memory"] = True
    return structs


def owns_memory(struct: Any) -> bool:
    """False for a mere view: one from `at`, or of a value inside another struct."""
    return bool(struct._b_needsfree_) or "owns its memory" in vars(struct)


def array_at(address: int, shape: tuple[int, ...], dtype: Any) -> np.ndarray[Any, Any]:
    """The array that lies at `address`. Nothing is copied or kept alive."""
    memory: Any = (ctypes.c_char * (math.prod(shape) * size_of(dtype))).from_address(int(address))
    return np.frombuffer(memory, dtype).reshape(shape)


def arrays_at(addresses: np.ndarray[Any, Any], dtype: np.dtype[Any]) -> np.ndarray[Any, Any]:
    """A copy of the `dtype` at each of `addresses`, as one array. For Python only."""
    pieces = (ctypes.string_at(address, dtype.itemsize) for address in addresses.tolist())
    return np.frombuffer(b"".join(pieces), dtype)


def clear(value: Any) -> None:
    """Set each number of a `Value` to zero."""
    ctypes.memset(ctypes.addressof(value), 0, ctypes.sizeof(value))


def call(address: int, *arguments: object) -> None:
    """Call the method whose `machine_address` is given. Its exceptions pass through."""
    raise NotImplementedError("only machine code can call machine code by its address")


def call_python(address: int, first: int, second: int, third: int) -> None:
    """Call the Python object whose `id` is given. Its exceptions pass through."""
    typing.cast(Any, ctypes.cast(address, ctypes.py_object).value)(first, second, third)


def call_c(address: int, *arguments: int) -> int:
    """Call the C function at `address`, which takes 64-bit integers and returns one."""
    signature = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * len(arguments))
    return int(signature(address)(*arguments))


def prefetch(address: int) -> None:
    """Start fetching the memory at `address`, which need not be a valid one."""


def usually(condition: bool) -> bool:
    """`condition`, which holds most times. Machine code is laid out for that case."""
    return condition


def trailing_zeros(word: int) -> int:
    """The position of the lowest bit that is set in a word other than 0."""
    return (int(word) & -int(word)).bit_length() - 1


def bit_length(word: int) -> int:
    """As `int.bit_length`, for a number that is not negative."""
    return int(word).bit_length()


def multiply_wrapping(left: int, right: int) -> int:
    """The low 64 bits of the product, as a signed number."""
    return ctypes.c_int64(int(left) * int(right)).value
