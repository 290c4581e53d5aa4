"""A port: one router's end of a link, with the queue of what it has yet to send."""

from routelab.compiled import Int32, Struct, Value
from routelab.runtime.packet import Packet
from routelab.runtime.random import Random

PRIORITY_QUEUE_PACKETS = 1000
"""Priority packets have room of their own, so that a full queue does not shut out OSPF."""


class LinkMeter(Value):
    """What has left a port since the run began."""

    dropped: int
    """Packets of every kind that found the queue full."""
    queue_peak: int
    busy_at_last_sample: int
    utilisation_peak: float
    packets: int
    bytes: int
    data_bytes: int
    busy: int

    def count(self, packet: Packet, sending_time: int) -> None:
        self.packets += 1
        self.bytes += packet.size
        self.data_bytes += packet._data_size
        self.busy += sending_time


class Port(Struct):
    """A controller reads these fields and writes none. The link's delay and loss are not here:
    a real router has to measure them."""

    neighbour: int
    bandwidth: float
    queued_packets: int
    """What waits, without the packet being sent and without priority packets."""
    queued_bytes: int
    queue_limit: int
    """In packets, or in bytes if `queue_in_bytes`."""
    _random: Random
    _link: int
    # What every packet needs comes last, next to what a backend adds.
    _meter: LinkMeter
    _far_router: int
    """Its address."""
    _far_port: Int32
    queue_in_bytes: bool
    is_up: bool
    """Whether the port has a carrier. A link that has gone silent still has one."""

    open_fields = ()

    @property
    def fill(self) -> float:
        """The used share of the queue, from 0 to 1."""
        used = self.queued_bytes if self.queue_in_bytes else self.queued_packets
        return used / max(1, self.queue_limit)

    def _has_room(self, packet: Packet) -> bool:
        if self.queue_in_bytes:
            return self.queued_bytes + packet.size <= self.queue_limit
        return self.queued_packets < self.queue_limit

    def _join(self, packet: Packet) -> None:
        """Note that `packet` starts to wait. ECN marks it with the chance `fill`."""
        if packet.ecn_capable and self._random.uniform() < self.fill:
            packet.congested = True
        self.queued_packets += 1
        self.queued_bytes += packet.size
        self._meter.queue_peak = max(self._meter.queue_peak, self.queued_packets)

    def _leave(self, packet: Packet) -> None:
        self.queued_packets -= 1
        self.queued_bytes -= packet.size
