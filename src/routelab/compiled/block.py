"""`Block`: structs side by side in memory, so that finding one takes no load."""

from collections.abc import Iterator
from typing import Generic, Self, TypeVar

from routelab.compiled.primitives import address_of, at, stride_of
from routelab.compiled.struct import Struct, Value

S = TypeVar("S", bound=Struct)


class Block(Value, Generic[S]):
    """A field that refers to a run of `side_by_side` structs. It does not keep them alive."""

    start: int
    stride: int
    length: int

    @classmethod
    def of(cls, items: tuple[S, ...]) -> Self:
        block = cls()
        if items:
            block.start, block.stride = address_of(items[0]), stride_of(type(items[0]))
            block.length = len(items)
        return block

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> S:
        if not 0 <= index < self.length:
            raise IndexError("index out of range")
        item: S = at(self.Item, self.start + index * self.stride)
        return item

    def __iter__(self) -> Iterator[S]:
        return (self[index] for index in range(self.length))


for _field in Block.layout.values():
    _field.is_fixed = True
