"""Packets and timers, the pools that they come from, and queues of them.

A packet is in exactly one place at a time, and its `_state` says which. That is how the
runtime catches one that is sent twice or forgotten, and finds those still in flight.
"""

from enum import IntEnum

import numpy as np

from routelab.compiled import (
    Int8,
    Int16,
    Int32,
    Ints,
    Memory,
    Struct,
    Value,
    address_of,
    array_at,
    at,
    lent,
    rare,
)
from routelab.compiled.lending import GONE

# Not -1, which an array with an element for each port or flow would take as its last.
NO_PORT = -(2**15)
NO_FLOW = -(2**31)


class Loss(IntEnum):
    """Why a packet was lost."""

    QUEUE = 0
    LINK_ERROR = 1
    LINK_DOWN = 2
    ROUTER_DOWN = 3
    NO_ROUTE = 4
    HOP_LIMIT = 5
    CONTROLLER = 6
    SHAPER = 7


class Kind(IntEnum):
    PACKET = 0
    TIMER = 1
    SOURCE = 2
    SAMPLE = 3
    PAYLOAD = 4
    """A packet whose life has ended, and whose payload the backend must now take back."""
    BACKEND = 5


class Level(IntEnum):
    """A layer's place in the stack."""

    CONTROLLER = 0
    OSPF = 1
    SHAPER = 2


class State(IntEnum):
    FREE = 0
    IN_HAND = 1
    HELD = 2
    SHOWN = 3
    """To a shaper, as it is delivered. Up to here, a layer may look at the packet."""
    SENT = 4
    DELIVERED = 5
    DROPPED = 6


class Event(Struct):
    """Anything that can wait in a queue, or for its time. Links are addresses; 0 is none."""

    _time: int
    _next: int
    _child: int
    _order: int
    _kind: Int8


class Timer(Event):
    layer: Int8
    router: Int32
    haste: Int16
    """How many very short timers in a row have led to this one."""
    boot: int
    """A timer set before its router last failed does not fire."""
    name: int
    key: int


class Packet(Event):
    """A packet. A controller reads these fields, and writes only `priority` and `ecn_capable`."""

    _state: Int8
    _layer: Int8
    _cause: Int8
    _is_shaped: bool
    _is_foreign: bool
    """Whether its payload is the backend's: a TCP segment, say."""
    priority: bool
    """Whether it goes before all other packets in each queue."""
    ecn_capable: bool
    congested: bool
    """ECN's mark, which a port may set on a packet that is `ecn_capable`."""
    port: Int16
    """The port that it came in on, or `NO_PORT`. For a shaper, the port that it is bound for."""
    hops: Int16
    """The links that it has crossed."""
    flow: Int32
    source: Int32
    destination: Int32
    size: Int32
    """Bytes on the wire at its last hop, headers included."""
    _bare_size: Int32
    """Bytes without the controller's header."""
    _data_size: Int32
    """Bytes that the application sent."""
    _link_epoch: Int32
    _place: int
    """The address of the port that it was last sent to, or of the router that holds it."""
    born: int
    """When it was made, or when the application sent it."""
    _sequence: int
    _trail: int
    _payload: int
    """What the application put in it, which nothing else looks into."""

    open_fields = ("priority", "ecn_capable")

    @property
    def is_data(self) -> bool:
        return self.flow != NO_FLOW

    @property
    def _address(self) -> int:
        """Unlike `address_of`, in plain Python this fails for anything but a live packet."""
        return address_of(self)

    def _check_use(self) -> None:
        if not State.IN_HAND <= self._state <= State.SHOWN:
            raise ValueError(GONE)


class EventQueue(Value):
    """First in, first out, through the events' own links, so it has no limit."""

    _first: int
    _last: int

    def _push(self, event: Event) -> None:
        event._next = 0
        if self._first == 0:
            self._first = address_of(event)
        else:
            at(Event, self._last)._next = address_of(event)
        self._last = address_of(event)

    def _pop(self) -> Event:
        event = at(Event, self._first)
        self._first = event._next
        return event


class PacketQueue(EventQueue):
    """Where packets wait. A controller fills one with `router.hold`; see also `router.take`."""

    length: int

    open_fields = ()

    def __len__(self) -> int:
        return self.length

    def first(self) -> Packet:
        """The packet that has waited longest. It stays in the queue."""
        if self.length == 0:
            raise IndexError("the queue is empty")
        return lent(at(Packet, self._first))

    def _add(self, packet: Packet) -> None:
        self._push(packet)
        self.length += 1

    def _remove(self) -> Packet:
        packet = self.first()
        self._pop()
        self.length -= 1
        return packet


class Pool(Struct):
    """Equal slots of memory. It grows when all are in use, and a slot never moves."""

    slot_size: int
    first_free: int
    newest: int
    """Each slot ends with the address of the slot made before it."""
    memory: Memory

    def __init__(self, size: int) -> None:
        # An odd number of cache lines, so that the slots' starts spread over the whole cache.
        self.slot_size = ((size + 8 + 63) & -64) | 64
        self.memory = Memory()

    def take(self) -> int:
        """The address of a slot, which holds whatever its last user left."""
        if self.first_free == 0:
            self._grow()
        address = self.first_free
        self.first_free = at(Event, address)._next
        return address

    def give_back(self, event: Event) -> None:
        event._next = self.first_free
        self.first_free = address_of(event)

    @rare
    def _grow(self) -> None:
        self.first_free = self.memory.allocate(self.slot_size)
        self._link_of(self.first_free)[0] = self.newest
        self.newest = self.first_free

    def _link_of(self, address: int) -> Ints:
        return array_at(address + self.slot_size - 8, (1,), np.int64)

    def before(self, address: int) -> int:
        """With `newest`, walks every slot ever made, in use or not. The walk ends at 0."""
        return int(self._link_of(address)[0])
