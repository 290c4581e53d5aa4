"""The simulator's event loop, kept in step with the real clock and fed by real devices.

This is what both kinds of run share: the clock, the programs' TUN devices, captures, and the
search for packets that never came back. `Forwarder` and `Observer` add the links.
"""

import os
import select
import socket
from typing import cast

import numpy as np

from routelab.backends.mininet.addresses import FLOWS, HOSTS
from routelab.backends.mininet.ledger import Lateness, Tickets
from routelab.backends.mininet.limits import LINK_MTU
from routelab.backends.mininet.net import ETHERNET_BYTES
from routelab.backends.mininet.system_calls import Bytes, System, bytes_at
from routelab.backends.sim.calendar import NEVER, Calendar
from routelab.backends.sim.engine import Engine
from routelab.backends.sim.link import Link, Wakeup
from routelab.compiled import Int32, IntGrid, Ints, Value, address_of, at, rare, size_of
from routelab.runtime.network import Network
from routelab.runtime.packet import NO_FLOW, Event, Kind, Loss, Packet, Pool, State
from routelab.units import SECOND

LARGEST_FRAME = ETHERNET_BYTES + LINK_MTU
IP_BYTES = 20
NO_FILE = -1
ROOM_BEFORE_FRAME = 18
"""For a capture's record. It also aligns what follows the Ethernet header."""
NO_CAUSE, STILL_QUEUED = -1, -2


class LivePort(Link):
    """The port that sends on a link, and receives from its other way."""

    socket: int
    capture: int
    wire_delay: int
    """Unlike `delay`, which stays 0, this one is the emulated link's to add."""
    may_lose: bool
    """Whether the scenario has ever had this link lose packets."""
    last_down: int
    """The last time that it had no carrier, and so no queue."""
    ethernet: Bytes
    """The header of the frames that it sends."""


class CaptureRecord(Value):
    seconds: Int32
    nanoseconds: Int32
    saved_bytes: Int32
    frame_bytes: Int32


class TraceRecord(Value):
    time: int
    size: int


def big_endian(data: Bytes) -> int:
    number = 0
    for byte in data:
        number = number << 8 | int(byte)
    return number


class LiveEngine(Engine):
    system: System
    origin: int
    """The machine's monotonic time at the run's time 0."""
    epoll: int
    receiver: Ints
    """For each descriptor: the link that its port sends on, or for a TUN device -1 - router."""
    tunnels: Ints
    """Each router's TUN device."""
    flow_between: IntGrid
    """By source and destination: the flow of packets to a host's address. Mostly empty."""
    is_foreign: Ints
    traces: Ints
    """For each flow, the file that its packets are noted in, or `NO_FILE`."""
    trace_record: TraceRecord
    incoming: int
    outgoing: int
    """The addresses of room for one frame each."""
    payloads: Pool
    tickets: Tickets
    lateness: Lateness
    malformed: int
    vanished: int
    """Packets that were lost where the scenario loses none, so by the machine."""
    unwritten: int
    """Records that a capture or a trace could not take."""

    def __init__(self, network: Network, foreign: list[bool], application_mtu: int) -> None:
        self.network, self.calendar = network, Calendar(day_bits=14, ring_bits=14, now=0)
        self.system = System(is_x86=os.uname().machine == "x86_64")
        self.poller = select.epoll()
        self.epoll = self.poller.fileno()
        self.is_foreign = np.array(foreign, np.int64)
        self.traces = np.full(len(foreign), NO_FILE)
        self._room = np.zeros((2, 2**17), np.uint8)
        self.incoming, self.outgoing = (row.ctypes.data + ROOM_BEFORE_FRAME for row in self._room)
        self.payloads = Pool(max(application_mtu, size_of(Event)))
        self.tickets, self.lateness = Tickets(), Lateness()
        for port in cast(tuple[LivePort, ...], network.ports):
            port.wakeup, port.capture = Wakeup(port), NO_FILE

    def listen(self, sockets: list[socket.socket], tunnels: list[int]) -> None:
        """A packet socket for each link's sending port, and a TUN device for each router."""
        self.tunnels = np.array(tunnels, np.int64)
        receivers = {tunnel: -1 - router for router, tunnel in enumerate(tunnels)}
        for link, each in enumerate(sockets):
            cast(LivePort, self.network.ports[link]).socket = each.fileno()
            receivers[each.fileno()] = link
        self.receiver = np.zeros(max(receivers) + 1, np.int64)
        for descriptor, receiver in receivers.items():
            self.receiver[descriptor] = receiver
            self.poller.register(descriptor, select.EPOLLIN)

    def step(self, until: int) -> int:
        """Handle all that is due or has come in. Returns the run's time when more is due."""
        system = self.system
        while self._catch_up(until):
            count = system.epoll_wait(self.epoll)
            if count == 0:
                first = self.calendar.due.root  # a search that found nothing due left it here
                return min(until, at(Event, first)._time if first != 0 else NEVER)
            for index in range(count):
                if index == 0 or self._catch_up(until):
                    self._read(system.ready(index))
        return until

    def give_up_on(self, due_before: int, is_final: bool) -> None:
        """Count as lost the packets that should have been seen again by `due_before`.

        At the very end, one that the scenario gives no cause to be lost may still be coming.
        """
        packets = self.network.desk.packets
        address = packets.newest
        while address != 0:
            packet = at(Packet, address)
            if packet._time < due_before and self.tickets.find(packet._order) == address:
                cause = self._cause_of_loss(packet, due_before)
                if cause >= 0 or (cause == NO_CAUSE and not is_final):
                    self.vanished += cause == NO_CAUSE
                    self.tickets.take_back(packet)
                    self.network.lose(packet, cause if cause >= 0 else Loss.LINK_ERROR.value)
            address = packets.before(address)

    def _cause_of_loss(self, packet: Packet, due_before: int) -> int:
        """A `Loss`, or `NO_CAUSE` if the scenario gives none, or `STILL_QUEUED`."""
        return self._loss_on_wire(packet)

    def _loss_on_wire(self, packet: Packet) -> int:
        port = at(LivePort, packet._place)
        if port.has_lost(packet):
            return Loss.LINK_DOWN.value
        return Loss.LINK_ERROR.value if port.may_lose else NO_CAUSE

    def _now(self) -> int:
        return self.system.monotonic_ns() - self.origin

    @rare
    def _catch_up(self, until: int) -> bool:
        """Handle each event up to the present, at its own time. False once `until` has come."""
        now = self._now()
        self.run(min(now, until), NEVER)
        return now < until

    def _carry_out_requests(self) -> None:
        while True:
            address = self.network.next_request()
            if address == 0:
                return
            kind = at(Event, address)._kind
            if kind == Kind.PACKET:
                self._send(at(Packet, address), self.network.desk.now)
            elif kind == Kind.PAYLOAD:
                self._hand_to_program(at(Packet, address))
            else:
                self.calendar.schedule(at(Event, address))

    def _read(self, descriptor: int) -> None:
        receiver = self.receiver[descriptor]
        if receiver < 0:
            size = self.system.read(descriptor, self.incoming, LARGEST_FRAME)
            if size >= IP_BYTES:
                self._from_tunnel(-1 - receiver, bytes_at(self.incoming, size))
            return
        size = self.system.recvfrom(descriptor, self.incoming, LARGEST_FRAME)
        if size < 0:  # the port has gone down
            return
        is_leaving = self.system.was_outgoing()
        link = at(
            LivePort, address_of(self.network.ports[receiver if is_leaving else receiver ^ 1])
        )
        if link.capture != NO_FILE and not is_leaving:
            self._capture(link.capture, size)
        self._from_link(link, bytes_at(self.incoming, size), is_leaving)

    def _from_link(self, link: LivePort, frame: Bytes, is_leaving: bool) -> None:
        raise NotImplementedError

    def _from_tunnel(self, router: int, datagram: Bytes) -> None:
        self._from_program(router, datagram)

    def _from_program(self, router: int, datagram: Bytes) -> None:
        flow = self._flow_of(router, big_endian(datagram[16:20]))
        if flow == NO_FLOW or datagram[0] >> 4 != 4:
            return
        if len(datagram) > self.payloads.slot_size - 8:
            raise ValueError("a program sent more than the MTU that its device was given")
        payload = self.payloads.take()
        self.system.memcpy(payload, self.incoming, len(datagram))
        if self.traces[flow] != NO_FILE:
            self.trace_record.time, self.trace_record.size = self.network.desk.now, len(datagram)
            self._write_down(self.traces[flow], address_of(self.trace_record), size_of(TraceRecord))
        self.network.inject(flow, len(datagram), payload)

    def _flow_of(self, router: int, destination: int) -> int:
        flow = destination - FLOWS
        if 0 <= destination - HOSTS < len(self.flow_between):
            flow = self.flow_between[router, destination - HOSTS]
        is_known = 0 <= flow < len(self.is_foreign) and self.is_foreign[flow] != 0
        return flow if is_known and self.network.sources[flow].router == router else NO_FLOW

    def _hand_to_program(self, packet: Packet) -> None:
        if packet._state == State.DELIVERED:
            self.system.write(self.tunnels[packet.destination], packet._payload, packet._data_size)
        self.payloads.give_back(at(Event, packet._payload))
        self.network.release(packet)

    def _write_body(self, packet: Packet, start: int) -> int:
        """Put a program's bytes, or else zeros, at `start` of the outgoing frame. Its size."""
        if start + packet._bare_size > LARGEST_FRAME:
            raise ValueError("a packet and its header are too large for an emulated link")
        self.system.memset(self.outgoing + start, 0, packet._bare_size)
        if packet._is_foreign:
            self.system.memcpy(self.outgoing + start, packet._payload, packet._data_size)
        return start + packet._bare_size

    def _read_body(self, packet: Packet, start: int) -> None:
        if packet._is_foreign:
            self.system.memcpy(packet._payload, self.incoming + start, packet._data_size)

    def _capture(self, file: int, size: int) -> None:
        record = at(CaptureRecord, self.incoming - size_of(CaptureRecord))
        record.seconds, record.nanoseconds = divmod(self.network.desk.now, SECOND)
        record.saved_bytes = record.frame_bytes = size
        self._write_down(file, address_of(record), size_of(CaptureRecord) + size)

    def _write_down(self, file: int, address: int, size: int) -> None:
        self.unwritten += self.system.write(file, address, size) != size
