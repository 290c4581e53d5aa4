"""Notes on delivered packets, which the meters count a batch at a time.

A delivery touches counters all over the memory. Within a batch, the waits for them overlap.
"""

from collections.abc import Iterator

from routelab.compiled import Block, Int32, Struct, side_by_side
from routelab.runtime.packet import Packet

BATCH = 128


class Delivery(Struct):
    flow: Int32
    size: Int32
    born: int
    delay: int
    sequence: int
    trail: int
    interval: int
    """The time series' interval that the packet was sent in; and below, the run's phase."""
    phase: int


class Deliveries(Struct):
    Item = Delivery

    notes: Block[Delivery]
    length: int

    def __init__(self) -> None:
        self.room = side_by_side(Delivery, BATCH)
        self.notes = Block[Delivery].of(self.room)

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> Delivery:
        return self.notes[index]

    def __iter__(self) -> Iterator[Delivery]:
        return iter(self.room[: self.length])

    def add(self, packet: Packet, now: int) -> None:
        note = self.notes[self.length]
        note.flow, note.size, note.trail = packet.flow, packet._data_size, packet._trail
        note.born, note.delay, note.sequence = packet.born, now - packet.born, packet._sequence
        self.length += 1
