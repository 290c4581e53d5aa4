"""Under FRR the kernel queues and forwards. This feeds it data, and meters what it does.

Each data packet is wrapped in IP and given to its source's kernel. It is then sighted twice on
each link, as it leaves one port and as it reaches the next. The sightings are read from many
sockets, so in any order; the TTL says which hop each is of.
"""

import numpy as np

from routelab.backends.mininet.addresses import LABELS, ROUTERS
from routelab.backends.mininet.engine import (
    IP_BYTES,
    NO_CAUSE,
    STILL_QUEUED,
    LiveEngine,
    LivePort,
    big_endian,
)
from routelab.backends.mininet.net import ETHERNET_BYTES
from routelab.backends.mininet.system_calls import Bytes, bytes_at
from routelab.compiled import Int32, Ints, Struct, Table, Value, address_of, at
from routelab.runtime import Controller, Header, Route, Router
from routelab.runtime.network import LEAST_HOP_LIMIT, Network
from routelab.runtime.packet import Level, Loss, Packet, State
from routelab.units import SECOND

PROTOCOL = 253
"""RFC 3692 keeps this number for experiments."""
ETHERTYPE_IP = 0x0800
WRAPPING_BYTES = IP_BYTES + 8
"""An IP header and a ticket."""
FREE_BYTES = ETHERNET_BYTES + WRAPPING_BYTES
MOST_HOPS = 254


class Crossing(Value):
    link: Int32


class Sightings(Header):
    """The meters' notes on a packet. They are not on the wire."""

    count: int
    latest: int
    """Twice the links that it has crossed, and one more if it is on a link."""
    router: int
    """The last that it reached."""
    path: Route[Crossing]


class KernelRouting(Controller[Sightings]):
    """Stands where a controller would, and leaves every choice to the kernel."""

    def __init__(self, router: Router) -> None:
        self.route_limit = min(max(LEAST_HOP_LIMIT, router.router_count), MOST_HOPS)

    def on_data(self, router: Router, packet: Packet) -> None:
        router.send(0, packet)

    def on_packet(self, router: Router, packet: Packet) -> None:
        router.deliver(packet)


class Exit(Struct):
    """How a flow leaves a router. The times are of packets reaching that router."""

    link: int
    """One more than its number, or 0 if no packet has left yet."""
    first_through: int
    last_through: int


class Observer(LiveEngine):
    sightings_offset: int
    first_ttl: int
    exits: Table[Exit]
    longest_wait: Ints
    """For each router, the longest that a packet can be in one of its queues."""

    def __init__(self, network: Network, foreign: list[bool], application_mtu: int) -> None:
        super().__init__(network, foreign, application_mtu)
        layer = network.routers[0].layers[Level.CONTROLLER]
        self.sightings_offset, self.first_ttl = layer._header_offset, layer.route_limit + 1
        self.exits = Table[Exit]()
        self.longest_wait = np.zeros(len(network.routers), np.int64)

    def allow_for(self, link: LivePort, largest_packet: int) -> None:
        """Note how long the link's queue takes to drain at its new rate. For Python only."""
        queued = link.queue_limit * (1 if link.queue_in_bytes else largest_packet)
        wait = int((queued + largest_packet) * 8 * SECOND / link.bandwidth)
        router = self.network.ports[link._link ^ 1].neighbour
        self.longest_wait[router] = max(self.longest_wait[router], wait)

    def _send(self, packet: Packet, now: int) -> None:
        self.tickets.issue(packet)
        packet.size, packet._time = packet._bare_size, now
        sightings = self._sightings_of(packet)
        sightings.router, sightings.path.length = packet.source, self.first_ttl - 1
        size = self._write_body(packet, WRAPPING_BYTES)
        header = bytes_at(self.outgoing, WRAPPING_BYTES)
        _put(header[0:4], 0x4500 << 16 | size)
        _put(header[4:8], 0x4000)  # do not fragment
        _put(header[8:12], self.first_ttl << 24 | PROTOCOL << 16)
        _put(header[12:16], LABELS + packet.flow)
        _put(header[16:20], ROUTERS + packet.destination)
        _put(header[10:12], _checksum(header[:IP_BYTES]))
        _put(header[IP_BYTES:], packet._order)
        self.lateness.count(self._now() - now)
        self.system.write(self.tunnels[packet.source], self.outgoing, size)

    def _from_tunnel(self, router: int, datagram: Bytes) -> None:
        """The default route leads to the TUN device, so what has no other route comes back."""
        if not _is_wrapped(datagram):
            self._from_program(router, datagram)
            return
        address = self._find(datagram)
        if address != 0:
            packet = at(Packet, address)
            self.tickets.take_back(packet)
            packet.hops, packet._state = self.first_ttl - 1 - datagram[8], State.DROPPED
            is_up = self.network.stacks[router].is_up
            self.network.lose(packet, Loss.NO_ROUTE if is_up else Loss.ROUTER_DOWN)

    def _from_link(self, link: LivePort, frame: Bytes, is_leaving: bool) -> None:
        datagram = frame[ETHERNET_BYTES:]
        if big_endian(frame[12:ETHERNET_BYTES]) != ETHERTYPE_IP or not _is_wrapped(datagram):
            if is_leaving:  # OSPF's messages, mostly
                link._meter.packets += 1
                link._meter.bytes += len(datagram)
                link._meter.busy += int(len(datagram) * 8 * SECOND / link.bandwidth)
            return
        address, hop = self._find(datagram), self.first_ttl - int(datagram[8])
        if address == 0 or not 0 < hop < self.first_ttl:
            self.malformed += not is_leaving
            return
        packet = at(Packet, address)
        sightings = self._sightings_of(packet)
        sightings.count += 1
        sightings.path[hop - 1].link = link._link
        if is_leaving:
            self._note_leaving(packet, link, 2 * hop - 1)
        elif 2 * hop > sightings.latest:
            self._note_arrival(packet, link, 2 * hop)
        has_arrived = sightings.router == packet.destination
        if has_arrived and sightings.count == sightings.latest:
            self._deliver(packet, sightings.latest // 2)

    def _note_leaving(self, packet: Packet, link: LivePort, stage: int) -> None:
        sightings, reached = self._sightings_of(packet), packet._time
        if stage == sightings.latest + 1:
            way_out = self._exit(packet, sightings.router)
            if way_out.link != link._link + 1:
                way_out.link, way_out.first_through = link._link + 1, reached
            way_out.last_through = reached
        link.transmit(packet, max(self.network.desk.now, link.busy_until))
        if stage > sightings.latest:
            sightings.latest, packet._place = stage, address_of(link)
            packet._time += link.wire_delay
        else:
            packet._time = reached

    def _note_arrival(self, packet: Packet, link: LivePort, stage: int) -> None:
        sightings, now = self._sightings_of(packet), self.network.desk.now
        if stage == sightings.latest + 1:
            self.lateness.count(now - packet._time)
        sightings.latest, sightings.router, packet._time = stage, link.neighbour, now
        if link.neighbour == packet.destination:
            self._read_body(packet, FREE_BYTES)

    def _deliver(self, packet: Packet, hops: int) -> None:
        network, path = self.network, self._sightings_of(packet).path
        self.tickets.take_back(packet)
        for hop in range(hops - 1):
            packet.port = network.ports[path[hop].link]._far_port
            network.meters.trails.extend(packet)
        packet.hops = hops - 1
        if network.stacks[packet.destination].is_up:
            network.receive(network.ports[path[hops - 1].link], packet)
        else:
            network.lose(packet, Loss.ROUTER_DOWN)

    def _cause_of_loss(self, packet: Packet, due_before: int) -> int:
        sightings = self._sightings_of(packet)
        if sightings.latest % 2 == 1:
            return self._loss_on_wire(packet)
        if sightings.router == packet.destination:  # a sighting was lost
            return NO_CAUSE
        if sightings.latest // 2 == self.first_ttl - 1:
            return Loss.HOP_LIMIT.value
        way_out = self._exit(packet, sightings.router)
        is_overtaken = way_out.first_through < packet._time < way_out.last_through
        if not is_overtaken and packet._time + self.longest_wait[sightings.router] >= due_before:
            return STILL_QUEUED
        if way_out.link > 0:
            port = at(LivePort, address_of(self.network.ports[way_out.link - 1]))
            if port.last_down >= packet._time:
                return Loss.LINK_DOWN.value
            port._meter.dropped += 1
        return Loss.QUEUE.value

    def _find(self, datagram: Bytes) -> int:
        address = self.tickets.find(big_endian(datagram[IP_BYTES:WRAPPING_BYTES]))
        is_whole = address != 0 and len(datagram) == WRAPPING_BYTES + at(Packet, address).size
        return address if is_whole else 0

    def _sightings_of(self, packet: Packet) -> Sightings:
        return at(Sightings, address_of(packet) + self.sightings_offset)

    def _exit(self, packet: Packet, router: int) -> Exit:
        return self.exits[packet.flow * len(self.longest_wait) + router]


def _is_wrapped(datagram: Bytes) -> bool:
    return len(datagram) >= WRAPPING_BYTES and datagram[9] == PROTOCOL


def _put(data: Bytes, number: int) -> None:
    """Big-endian."""
    for position in range(len(data)):
        data[position] = number >> 8 * (len(data) - 1 - position) & 0xFF


def _checksum(header: Bytes) -> int:
    total = 0
    for position in range(0, len(header), 2):
        total += big_endian(header[position : position + 2])
    total = (total & 0xFFFF) + (total >> 16)
    return ~(total + (total >> 16)) & 0xFFFF
