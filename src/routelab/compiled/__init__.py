"""Annotated classes whose methods run as machine code. The one place that knows numba.

Write a `Struct` as an ordinary class, and build it in Python. `native(thing.method)` returns
that method compiled, with every method and plain function that it calls. Both forms work on
the same memory, so Python can look at a struct, or change it, between calls.

numba itself is imported only when machine code is first asked for.
"""

from routelab.compiled.block import Block
from routelab.compiled.frontier import Frontier
from routelab.compiled.lending import lent
from routelab.compiled.memory import Memory, shared_memory
from routelab.compiled.native import cache_folder, machine_address, native
from routelab.compiled.primitives import (
    CACHE_LINE,
    address_of,
    array_at,
    arrays_at,
    at,
    bit_length,
    call,
    call_c,
    call_python,
    clear,
    multiply_wrapping,
    prefetch,
    rare,
    side_by_side,
    size_of,
    trailing_zeros,
    usually,
)
from routelab.compiled.struct import (
    Advice,
    Float32,
    FloatGrid,
    Floats,
    Int8,
    Int16,
    Int32,
    Int32s,
    IntGrid,
    Ints,
    Struct,
    UInt8,
    UInt16,
    UInt32,
    Value,
)
from routelab.compiled.table import Table, named_arrays

__all__ = [
    "CACHE_LINE",
    "Advice",
    "Block",
    "Float32",
    "FloatGrid",
    "Floats",
    "Frontier",
    "Int8",
    "Int16",
    "Int32",
    "Int32s",
    "IntGrid",
    "Ints",
    "Memory",
    "Struct",
    "Table",
    "UInt8",
    "UInt16",
    "UInt32",
    "Value",
    "address_of",
    "array_at",
    "arrays_at",
    "at",
    "bit_length",
    "cache_folder",
    "call",
    "call_c",
    "call_python",
    "clear",
    "lent",
    "machine_address",
    "multiply_wrapping",
    "named_arrays",
    "native",
    "prefetch",
    "rare",
    "shared_memory",
    "side_by_side",
    "size_of",
    "trailing_zeros",
    "usually",
]
