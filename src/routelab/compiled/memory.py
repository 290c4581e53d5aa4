"""`Memory`: where machine code gets more room while it runs."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

import numpy as np

from routelab.compiled.lending import owned_by
from routelab.compiled.primitives import (
    CACHE_LINE,
    address_of,
    array_at,
    at,
    call_python,
    rare,
    size_of,
)
from routelab.compiled.struct import Struct

LARGEST_BLOCK = 1 << 25

_shared: ContextVar["Memory | None"] = ContextVar("shared memory", default=None)


class Memory(Struct):
    """Hands out zeroed bytes that never move. They last as long as this object does."""

    _next_free: int
    _end: int
    total: int
    _blocks_id: int

    def __new__(cls) -> "Memory":
        memory = _shared.get()
        if memory is None:
            memory = super().__new__(cls)
            memory._blocks_id = id(vars(memory).setdefault("its blocks", _Blocks()))
        return memory

    @rare
    def allocate(self, size: int) -> int:
        """The address of `size` zero bytes."""
        size = (size + 7) & -8
        if self._next_free + size > self._end or self._end == 0:
            block_size = max(size, min(self.total, LARGEST_BLOCK)) + 2 * CACHE_LINE
            call_python(self._blocks_id, address_of(self), block_size, 0)
        self._next_free += size
        return self._next_free - size

    def zeros(self, shape: tuple[int, ...], dtype: Any) -> np.ndarray[Any, Any]:
        """Like `np.zeros`, but the array may be stored in a struct by machine code."""
        size = size_of(dtype)
        for length in shape:
            if length < 0:
                raise ValueError("an array cannot have a negative length")
            size *= length
        return owned_by(array_at(self.allocate(size), shape, dtype), self)


class _Blocks(list[Any]):
    """They come from numpy, which asks the system for huge pages when an array is large."""

    def __call__(self, memory_address: int, size: int, _: int) -> None:
        self.append(np.zeros(size, np.uint8))
        memory, start = at(Memory, memory_address), self[-1].ctypes.data
        memory._next_free, memory._end = start + -start % CACHE_LINE, start + size
        memory.total += size


@contextlib.contextmanager
def shared_memory() -> Iterator[None]:
    """Within this, every `Memory()` is the same one. What thousands of routers keep then lies in
    a few large pages, and finding its page is most of what a read from a large network costs."""
    token = _shared.set(Memory())
    try:
        yield
    finally:
        _shared.reset(token)
