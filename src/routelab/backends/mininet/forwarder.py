"""The forwarder: live controllers, with the simulator's own port queues and transmitters.

When a packet's last bit has left its port, it becomes a frame on the emulated link. The next
router's controller sees it when, and if, the frame comes in there.
"""

from routelab.backends.mininet.engine import LARGEST_FRAME, LiveEngine, LivePort, big_endian
from routelab.backends.mininet.net import ETHERNET_BYTES
from routelab.backends.mininet.system_calls import Bytes, bytes_at
from routelab.backends.mininet.wire_format import ETHERTYPE, PREAMBLE_BYTES, HeaderFormat, Preamble
from routelab.compiled import address_of, at
from routelab.runtime.network import Network
from routelab.runtime.packet import Level, Loss, Packet

HEADERS_START = ETHERNET_BYTES + PREAMBLE_BYTES


class Forwarder(LiveEngine):
    formats: tuple[HeaderFormat, ...]
    """One for each `Level`."""

    def __init__(self, network: Network, foreign: list[bool], application_mtu: int) -> None:
        super().__init__(network, foreign, application_mtu)
        self.formats = tuple(map(HeaderFormat, network.routers[0].layers))

    def _arrive(self, packet: Packet) -> None:
        """To the simulator's port the wire has no length, so this is when sending has ended."""
        link = at(LivePort, packet._place)
        if link.has_lost(packet):
            self.network.lose(packet, Loss.LINK_DOWN)
            return
        self.tickets.issue(packet)
        packet._time += link.wire_delay
        frame = bytes_at(self.outgoing, LARGEST_FRAME)
        for position in range(ETHERNET_BYTES):
            frame[position] = link.ethernet[position]
        at(Preamble, self.outgoing + ETHERNET_BYTES).describe(packet)
        end = HEADERS_START + self.formats[packet._layer].write(packet, frame[HEADERS_START:])
        if packet._is_shaped:
            end += self.formats[Level.SHAPER].write(packet, frame[end:])
        self.system.write(link.socket, self.outgoing, self._write_body(packet, end))

    def _from_link(self, link: LivePort, frame: Bytes, is_leaving: bool) -> None:
        if is_leaving or big_endian(frame[12:ETHERNET_BYTES]) != ETHERTYPE:
            return  # a program's own use of the link
        address = self._decode(link, frame)
        if address == 0:
            self.malformed += 1
            return
        packet = at(Packet, address)
        self.tickets.take_back(packet)
        self.lateness.count(self.network.desk.now - packet._time)
        if link.has_lost(packet):
            self.network.lose(packet, Loss.LINK_DOWN)
        else:
            self.network.receive(link, packet)

    def _decode(self, link: LivePort, frame: Bytes) -> int:
        """The address of the frame's packet, with its headers. 0, with nothing changed, if the
        frame is malformed."""
        preamble = at(Preamble, self.incoming + ETHERNET_BYTES)
        address = self.tickets.find(preamble.ticket) if len(frame) >= HEADERS_START else 0
        if address == 0:
            return 0
        packet = at(Packet, address)
        if packet._place != address_of(link) or not preamble.describes(packet):
            return 0
        own, shaper = self.formats[packet._layer], self.formats[Level.SHAPER]
        middle = HEADERS_START + own.size_on(frame[HEADERS_START:], packet)
        end = middle + (shaper.size_on(frame[middle:], packet) if packet._is_shaped else 0)
        if end + packet._bare_size != len(frame):
            return 0
        own.read(frame[HEADERS_START:middle], packet)
        shaper.read(frame[middle:end], packet)
        self._read_body(packet, end)
        return address
