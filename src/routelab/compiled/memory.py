"""`Memory`: where machine code gets more room while it runs."""

from typing import Any

import numpy as np

from routelab.compiled.lending import owned_by
from routelab.compiled.primitives import (
    CACHE_LINE,
    array_at,
    calloc,
    free,
    owns_memory,
    rare,
    size_of,
)
from routelab.compiled.struct import Struct

LARGEST_BLOCK = 1 << 22


class Memory(Struct):
    """Hands out zeroed bytes that never move. They last as long as this object does."""

    newest_block: int
    """Each block starts with the address of the one before it."""
    next_free: int
    end: int
    total: int

    @rare
    def allocate(self, size: int) -> int:
        """The address of `size` zero bytes."""
        size = (size + 7) & -8
        if self.next_free + size > self.end:
            self._add_block(size)
        self.next_free += size
        return self.next_free - size

    def zeros(self, shape: tuple[int, ...], dtype: Any) -> np.ndarray[Any, Any]:
        """Like `np.zeros`, but the array may be stored in a struct by machine code."""
        size = size_of(dtype)
        for length in shape:
            if length < 0:
                raise ValueError("an array cannot have a negative length")
            size *= length
        return owned_by(array_at(self.allocate(size), shape, dtype), self)

    def _add_block(self, needed: int) -> None:
        size = max(needed, min(self.total, LARGEST_BLOCK)) + 2 * CACHE_LINE
        block = calloc(size)
        if block == 0:
            raise MemoryError("out of memory")
        array_at(block, (1,), np.int64)[0] = self.newest_block
        self.newest_block = block
        self.next_free = (block + CACHE_LINE) & -CACHE_LINE
        self.end = block + size
        self.total += size

    def __del__(self) -> None:
        while owns_memory(self) and (block := self.newest_block):
            self.newest_block = int(array_at(block, (1,), np.int64)[0])
            free(block)
