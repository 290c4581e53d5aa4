"""`Table`: structs by key, each made on first use. And any struct's state as plain arrays."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

import numpy as np

from routelab.compiled.lending import owned_by
from routelab.compiled.memory import Memory
from routelab.compiled.primitives import (
    CACHE_LINE,
    address_of,
    array_at,
    arrays_at,
    at,
    multiply_wrapping,
    prefetch,
    rare,
    size_of,
)
from routelab.compiled.rules import whole
from routelab.compiled.struct import (
    IntGrid,
    Ints,
    Model,
    Number,
    Struct,
    has_defaults,
    is_left_to_python,
)

S = TypeVar("S", bound=Struct)
F = TypeVar("F", bound=Callable[..., Any])

KEY, ADDRESS = range(2)
_GOLDEN_RATIO = -0x61C8864680B583EB


def _remembered(get_item: F) -> F:
    """Hooks in plain Python keep each item's view, since making one takes many times as long.
    Machine code is made from `get_item` itself."""

    def recall(table: Struct, key: int) -> Any:
        key = whole(key, "the key")
        item = table.__dict__.get("its items", {}).get(key)
        if item is None:
            item = get_item(table, key)
            if is_left_to_python(table):
                vars(table).setdefault("its items", {})[key] = item
        return item

    vars(recall)["for_machine_code"] = get_item
    return recall  # type: ignore[return-value]


class Table(Struct, Generic[S]):
    """Like a `defaultdict` from whole numbers to structs, whose fields start at their defaults.

    An item never moves. Arrays for it come from `table.memory.zeros`.
    """

    slots: IntGrid
    length: int
    memory: Memory
    template: np.ndarray[tuple[int], np.dtype[np.uint8]]
    """The bytes of a new item, unless they are all zero."""

    open_fields = ()
    __iter__ = None  # or a loop would make an item for every key from 0 on

    def __init__(self) -> None:
        item = getattr(self, "Item", None)
        if item is None:
            raise TypeError("write Table[Item](), where Item is a Struct class")
        if has_defaults(item):
            if not all(isinstance(item.layout[name], Number) for name in item.defaults):
                raise TypeError(f"in a Table, only the numbers of a {item.__name__} have defaults")
            self.template = np.frombuffer(bytearray(item.__new__(item)), np.uint8)
        if item.__init__ is not Struct.__init__:
            raise TypeError(f"a Table would never call {item.__name__}.__init__. Use defaults")
        self.memory = Memory()
        self.slots = self.memory.zeros((4, 2), np.int64)

    def __len__(self) -> int:
        return self.length

    def __contains__(self, key: int) -> bool:
        return bool(self.slots[self._slot_of(key), ADDRESS] != 0)

    @_remembered
    def __getitem__(self, key: int) -> S:
        address = self.slots[self._slot_of(key), ADDRESS]
        item: S = at(self.Item, address if address != 0 else self._add(key))
        return owned_by(item, self)

    def _slot_of(self, key: int) -> int:
        """The slot that holds `key`, or else the empty one where it belongs."""
        slots = self.slots
        mask = len(slots) - 1
        slot = self._home_of(key)
        while slots[slot, KEY] != key and slots[slot, ADDRESS] != 0:
            slot = (slot + 1) & mask
        return slot

    def _home_of(self, key: int) -> int:
        """Small keys, such as routers' numbers, keep their order and so seldom collide."""
        return (key + (multiply_wrapping(key >> 12, _GOLDEN_RATIO) >> 32)) & (len(self.slots) - 1)

    def _prefetch_slot(self, key: int) -> None:
        prefetch(self.slots.ctypes.data + self._home_of(key) * self.slots.strides[0])

    def _prefetch_item(self, key: int, lines: int) -> None:
        """A while after `_prefetch_slot`. The item's arrays may lie in the lines behind it."""
        address = self.slots[self._slot_of(key), ADDRESS] or address_of(self)
        for line in range(lines):
            prefetch(address + line * CACHE_LINE)

    @rare
    def _add(self, key: int) -> int:
        if 2 * self.length >= len(self.slots):
            old = self.slots
            self.slots = self.memory.zeros((2 * len(old), 2), np.int64)
            for slot in range(len(old)):
                if old[slot, ADDRESS] != 0:
                    self._place(old[slot, KEY], old[slot, ADDRESS])
        address = self.memory.allocate(max(1, size_of(self.Item)))
        bytes_of_item = array_at(address, (len(self.template),), np.uint8)
        for position in range(len(self.template)):
            bytes_of_item[position] = self.template[position]
        self._place(key, address)
        self.length += 1
        return address

    def _place(self, key: int, address: int) -> None:
        slot = self._slot_of(key)
        self.slots[slot, KEY] = key
        self.slots[slot, ADDRESS] = address

    def items(self) -> Iterator[tuple[int, S]]:
        """The keys in rising order, with their items. For Python only."""
        for key, address in self._filled_slots().tolist():
            # A second view could assign an array, and the one that Python keeps would not know.
            yield key, self[key] if is_left_to_python(self) else at(self.Item, address)

    def records(self) -> tuple[Ints, np.ndarray[Any, Any]]:
        """The keys in rising order, and a copy of their items as a numpy array with fields. The
        items must hold only numbers. For Python only."""
        keys, addresses = self._filled_slots().T
        layout = self.Item.layout
        fields: Any = {name: (field.ctype, field.offset) for name, field in layout.items()}
        return keys, arrays_at(addresses, np.dtype(fields))

    def _filled_slots(self) -> IntGrid:
        filled: IntGrid = self.slots[self.slots[:, ADDRESS] != 0]
        return filled[filled[:, KEY].argsort()]


def named_arrays(
    struct: Struct, wanted: tuple[str, ...] = ("*",)
) -> dict[str, np.ndarray[Any, Any]]:
    """A copy of what `struct` holds, by dotted name, such as `learners.7.threshold`.

    Only what is `wanted` is read, with all that it holds. In those names `*` is any one step.
    """
    return dict(_arrays_in(struct, wanted, ""))


def state_fields(cls: Any) -> list[str]:
    """Parameters, and fields whose names start with an underscore, are not state."""
    fields = cls.layout.items()
    return [name for name, field in fields if name[0] != "_" and not isinstance(field, Model)]


def _arrays_in(holder: Any, wanted: tuple[str, ...], prefix: str) -> Iterator[tuple[str, Any]]:
    parts: Iterable[tuple[Any, Any]]
    if isinstance(holder, Table):
        parts = holder.items()
    elif isinstance(holder, tuple):
        parts = enumerate(holder)
    else:
        names = (name for name in state_fields(type(holder)) if _wanted_within(name, wanted))
        parts = ((name, getattr(holder, name)) for name in names)
    for step, part in parts:
        if not isinstance(part, Struct | tuple):
            yield f"{prefix}{step}", np.array(part)
        elif within := _wanted_within(str(step), wanted):
            yield from _arrays_in(part, within, f"{prefix}{step}.")


@functools.lru_cache(maxsize=2**14)
def _wanted_within(step: str, wanted: tuple[str, ...]) -> tuple[str, ...]:
    splits = (name.partition(".") for name in wanted)
    return tuple(rest or "*" for first, _, rest in splits if first in (step, "*"))
