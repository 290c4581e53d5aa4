"""One way of a link: a queue, a transmitter and a wire."""

import math
from fractions import Fraction

from routelab.backends.wire import Wire
from routelab.compiled import address_of
from routelab.runtime.packet import Event, Kind, Packet, PacketQueue
from routelab.runtime.port import PRIORITY_QUEUE_PACKETS
from routelab.runtime.random import Random
from routelab.units import SECOND

PART_BITS = 32
"""A nanosecond has 2 ** PART_BITS parts."""


class Wakeup(Event):
    """Due when a link's transmitter is free. Only a link with packets waiting needs it, so a
    packet that finds its link idle costs one event: its arrival."""

    link: int
    """Its address."""

    def __init__(self, link: "Link") -> None:
        self._kind = Kind.BACKEND
        self.link = address_of(link)


class Link(Wire):
    will_wake: bool
    busy_until: int
    delay: int
    byte_time: int
    byte_time_parts: int
    """A byte takes this many parts of a nanosecond more."""
    parts_owed: int
    """What rounding has left over, so that the bandwidth stays exact."""
    loss: float
    random: Random
    wakeup: Wakeup
    waiting: PacketQueue
    waiting_first: PacketQueue

    def set_bandwidth(self, bandwidth: float) -> None:
        """For Python only."""
        parts = math.ceil(8 * SECOND * 2**PART_BITS / Fraction(bandwidth))
        self.byte_time, self.byte_time_parts = divmod(parts, 2**PART_BITS)

    def admit(self, packet: Packet) -> bool:
        """Queue `packet`, or return False if there is no room."""
        if packet.priority and len(self.waiting_first) < PRIORITY_QUEUE_PACKETS:
            self.waiting_first._add(packet)
        elif not packet.priority and self._has_room(packet):
            self._join(packet)
            self.waiting._add(packet)
        else:
            self._meter.dropped += 1
            return False
        return True

    def has_waiting(self) -> bool:
        return len(self.waiting) + len(self.waiting_first) > 0

    def take(self) -> Packet:
        if len(self.waiting_first) > 0:
            return self.waiting_first._remove()
        packet = self.waiting._remove()
        self._leave(packet)
        return packet

    def transmit(self, packet: Packet, now: int) -> None:
        """Start sending `packet`, and set its time to when it will have arrived."""
        parts = packet.size * self.byte_time_parts + self.parts_owed
        sending_time = packet.size * self.byte_time + (parts >> PART_BITS)
        self.parts_owed = parts & (2**PART_BITS - 1)
        self.busy_until = now + sending_time
        self.put_on(packet, sending_time)
        packet._time = self.busy_until + self.delay
