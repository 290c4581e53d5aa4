"""The router as a controller sees it. Nothing here knows which backend is running.

A hook's requests go into an outbox, which the backend carries out when the hook has returned.
By then, each packet that the hook was given, made or took must have been sent, delivered,
dropped or held, once.
"""

from typing import Annotated

import numpy as np

from routelab.compiled import (
    Advice,
    Block,
    Ints,
    Struct,
    address_of,
    array_at,
    at,
    clear,
    rare,
    size_of,
)
from routelab.runtime.packet import (
    NO_FLOW,
    NO_PORT,
    EventQueue,
    Kind,
    Level,
    Loss,
    Packet,
    PacketQueue,
    Pool,
    State,
    Timer,
)
from routelab.runtime.port import Port
from routelab.runtime.random import Random
from routelab.runtime.recorder import Recorder
from routelab.runtime.routing_table import RoutingTable

CONTROL_PACKET_BYTES = 28
"""What a control packet weighs before its header: as much as IP and UDP."""
LOSS_CAUSES = len(Loss)
PORT_BITS = 16

# What a hook would otherwise do until the memory or the user's patience ran out.
SHORT_DELAY = 1000
MOST_SHORT_TIMERS = 10_000
MOST_MADE_AT_ONCE = 10**6
MOST_TIMER_BYTES = 2**31


class Desk(Struct):
    """What all routers share, since only one hook runs at a time."""

    now: int
    outbox: EventQueue
    in_hand: int
    layer: int
    """The layer whose hook is running."""
    router: int
    """Where it is running."""
    hook: int
    """Which it was, if it left a packet in hand."""
    haste: int
    """Of the timer whose hook is running."""
    next_progress: float
    growing_at: int
    growing_router: int
    grown: int
    packets: Pool
    blank_headers: Ints
    """What follows a new packet in memory, as `PacketLayout` has it."""
    words_before_ospf: int
    timers: Pool
    flow_keys: Ints
    recorder: Recorder

    def on_progress(self, now: int) -> None:
        """A run puts its own here, for hooks in plain Python to call."""

    @rare
    def note_growth(self) -> None:
        """A hook needs a packet or a timer beyond all that there have been."""
        if self.growing_at != self.now or self.growing_router != self.router:
            self.growing_at, self.growing_router, self.grown = self.now, self.router, 0
        self.grown += 1
        if self.grown > MOST_MADE_AT_ONCE or self.timers.memory.total > MOST_TIMER_BYTES:
            raise MemoryError("packets or timers are being made without end")

    def new_packet(self, layer: int, source: int, destination: int, size: int) -> Packet:
        packet = at(Packet, self.packets.take())
        clear(packet)
        words = len(self.blank_headers) if layer == Level.OSPF else self.words_before_ospf
        headers = array_at(address_of(packet) + size_of(Packet), (words,), np.int64)
        for word in range(words):
            headers[word] = self.blank_headers[word]
        packet._layer = layer
        packet.source = source
        packet.destination = destination
        packet.size = packet._bare_size = size
        packet.flow = NO_FLOW
        packet.port = NO_PORT
        packet.born = self.now
        return packet

    def pick_up(self, packet: Packet) -> None:
        packet._state = State.IN_HAND
        self.in_hand += 1

    def put_down(self, packet: Packet, state: int) -> None:
        if packet._state != State.IN_HAND:
            raise ValueError("this packet was already sent, delivered, dropped or held")
        packet._state = state
        self.in_hand -= 1


class Router(Struct):
    """One router. Routers are numbered from 0, and so are each router's ports."""

    id: int
    ports: Block[Port]
    _desk: Desk
    ospf: Annotated[RoutingTable, Advice("Set beside_ospf = True in the class")]
    _neighbours: Ints
    """A hash table in which none collide. An entry is a neighbour and, below it, its port."""
    random: Random
    """This router's own stream."""
    router_count: int
    diameter: int
    """The network's width in hops, as an operator would know it, for setting hop limits."""
    boots: int
    """How many times this router has come back after a failure."""
    _has_taken: bool

    open_fields = ()

    @property
    def now(self) -> int:
        """Nanoseconds since the run began."""
        return self._desk.now

    def port_to(self, neighbour: int) -> int:
        """The port whose link leads to router `neighbour`, or `NO_PORT`."""
        if not 0 <= neighbour < self.router_count:
            raise IndexError("no router has this number")
        entry = int(self._neighbours[neighbour & (len(self._neighbours) - 1)])
        return entry & (2**PORT_BITS - 1) if entry >> PORT_BITS == neighbour else NO_PORT

    def flow_key(self, packet: Packet) -> int:
        """What a hash of a data packet's addresses and ports would give: a number under 2 ** 52
        that is its flow's alone, whatever other flows there are."""
        if packet.flow < 0:
            raise ValueError("only data belongs to a flow")
        return int(self._desk.flow_keys[packet.flow])

    def new_packet(self, destination: int) -> Packet:
        """A control packet from this router, with an empty header."""
        if not 0 <= destination < self.router_count:
            raise IndexError("no router has this number")
        desk = self._desk
        if desk.packets.first_free == 0:
            desk.note_growth()
        packet = desk.new_packet(desk.layer, self.id, destination, CONTROL_PACKET_BYTES)
        desk.pick_up(packet)
        return packet

    def pad(self, packet: Packet, size: int) -> None:
        """Make `packet` weigh `size` more bytes on the wire, which count as overhead."""
        if not 0 <= size <= 2**16:
            raise ValueError("padding must be from 0 to 65,536 bytes")
        packet._bare_size += size

    def send(self, port: int, packet: Packet) -> None:
        """Queue `packet` at `port`. If the port is down or full, the packet is lost."""
        if not 0 <= port < len(self.ports):
            raise IndexError("this router has no such port")
        self._finish(packet, State.SENT)
        packet.port = port
        packet._place = address_of(self.ports[port])

    def deliver(self, packet: Packet) -> None:
        """Hand a data packet that has reached its destination to the application."""
        if packet.destination != self.id or not packet.is_data:
            raise ValueError("only data can be delivered, and only at its destination")
        self._finish(packet, State.DELIVERED)

    def drop(self, packet: Packet, cause: int = int(Loss.CONTROLLER)) -> None:
        """End a packet's life. A data packet counts as lost, by `cause`, which is a `Loss`."""
        if not 0 <= cause < LOSS_CAUSES:
            raise ValueError("the cause must be a member of Loss")
        self._finish(packet, State.DROPPED)
        packet._cause = cause

    def hold(self, queue: PacketQueue, packet: Packet) -> None:
        """Keep `packet` at the back of `queue`, for a later hook."""
        self._desk.put_down(packet, State.HELD)
        packet._place = address_of(self)
        queue._add(packet)

    def take(self, queue: PacketQueue) -> Packet:
        """Remove the packet at the front of `queue`."""
        packet = queue._remove()
        if packet._state != State.HELD or packet._place != address_of(self):
            raise ValueError("this router did not hold this packet. Routers may share no queue")
        self._has_taken = True
        self._desk.pick_up(packet)
        return packet

    def set_timer(self, delay: float, name: int = 0, key: int = 0) -> None:
        """Have `on_timer` called with `name` and `key`, once, in `delay` nanoseconds."""
        if not 0 <= delay < 2**62:
            raise ValueError("a timer's delay must be a number of nanoseconds, and not negative")
        desk = self._desk
        if desk.timers.first_free == 0:
            desk.note_growth()
        timer = at(Timer, desk.timers.take())
        timer.haste = self._haste_after(int(delay)) if delay < SHORT_DELAY else 0
        timer._kind = Kind.TIMER
        timer._time = desk.now + int(delay)
        timer.router, timer.layer, timer.boot = self.id, desk.layer, self.boots
        timer.name, timer.key = name, key
        desk.outbox._push(timer)

    def record(self, series: int, value: float, port: int = NO_PORT) -> None:
        """Note a value of one of the layer's `series_names`, for this router or for one of its
        ports. The results hold the mean of each interval."""
        if port != NO_PORT and not 0 <= port < len(self.ports):
            raise IndexError("this router has no such port")
        desk = self._desk
        desk.recorder.add(desk.now, self.id, desk.layer, port, int(series), float(value))

    @rare
    def _haste_after(self, delay: int) -> int:
        if self._desk.haste < MOST_SHORT_TIMERS:
            return self._desk.haste + 1
        if delay == 0 or not self._has_taken:  # a shaper on a fast link has reason to hurry
            raise ValueError(
                "timers of under a microsecond keep setting each other, so time hardly moves. "
                "A delay is in nanoseconds: for half a second, write SECOND // 2"
            )
        self._has_taken = False
        return 0

    def _finish(self, packet: Packet, state: int) -> None:
        desk = self._desk
        desk.put_down(packet, state)
        desk.outbox._push(packet)
