"""This process's hold on the network: a socket on every port and a TUN device in every router."""

import contextlib
import os
import socket
import struct
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from routelab.backends.mininet import addresses
from routelab.backends.mininet.delay_line import READ_BYTES
from routelab.backends.mininet.linux import IFF_TUN
from routelab.backends.mininet.net import UNREAD_FRAMES, EmulatedNet
from routelab.runtime.plan import Plan

TUNNEL = "app0"
ALL_PROTOCOLS = 3
SOL_PACKET, PACKET_STATISTICS = 263, 6
SOCKET_BYTES = 2**23
"""The kernel lowers this to the host's limit, which is not ours to change."""


def ethernet_header(link: int, ethertype: int) -> bytes:
    return 2 * bytes.fromhex(addresses.cable_mac(link).replace(":", "")) + ethertype.to_bytes(2)


class Ports:
    def __init__(self, net: EmulatedNet, plan: Plan, application_mtu: int) -> None:
        self.net = net
        self.sockets = [self._open_socket(link) for link in range(len(plan.links))]
        self.tunnels = [router.namespace.open_device(TUNNEL, IFF_TUN) for router in net.routers]
        commands = [
            [
                f"link set {TUNNEL} mtu {application_mtu} txqueuelen {UNREAD_FRAMES}",
                f"address add {addresses.host_address(router)}/32 dev {TUNNEL}",
                f"link set {TUNNEL} up",
                f"route add default dev {TUNNEL}",
                f"route add blackhole {addresses.LABEL_NETWORK}",  # for ICMP's errors about data
            ]
            for router in range(len(net.routers))
        ]
        for flow, stream in enumerate(plan.streams):
            if stream.transfer or stream.command:  # the next stream is its way back
                ends = [(stream.source, flow + 1, flow), (stream.destination, flow, flow + 1)]
                for router, *flows in ends:
                    own, other = map(addresses.flow_address, flows)
                    commands[router] += [
                        f"address add {own}/32 dev {TUNNEL}",
                        f"route add {other}/32 dev {TUNNEL} src {own}",
                    ]
        for router, own_commands in zip(net.routers, commands, strict=True):
            router.namespace.batch("ip", own_commands)

    def frames_at(self, link: int) -> Iterator[tuple[bytes, bool]]:
        """Take the frames waiting at the port that sends on `link`, and if each was leaving."""
        with contextlib.suppress(BlockingIOError):
            while True:
                frame, origin = self.sockets[link].recvfrom(READ_BYTES)
                yield frame, origin[2] == socket.PACKET_OUTGOING

    def forget(self) -> None:
        """Throw away the frames seen so far, and the count of those that were missed."""
        for link in range(len(self.sockets)):
            list(self.frames_at(link))
        self.missed()

    def missed(self) -> int:
        """The packets that the kernel dropped because this process did not read them in time."""
        counts = (each.getsockopt(SOL_PACKET, PACKET_STATISTICS, 8) for each in self.sockets)
        unread = sum(router.namespace.unsent(TUNNEL) for router in self.net.routers)
        return unread + sum(int(struct.unpack("II", each)[1]) for each in counts)

    def close(self) -> None:
        with ThreadPoolExecutor(64) as threads:  # each waits for the kernel, which can be shared
            list(threads.map(socket.socket.close, self.sockets))
        for tunnel in self.tunnels:
            os.close(tunnel)

    def _open_socket(self, link: int) -> socket.socket:
        with self.net.sender(link).namespace.entered():
            port = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
        port.bind((self.net.topo.devices[link], ALL_PROTOCOLS))
        port.setblocking(False)
        for buffer in (socket.SO_RCVBUF, socket.SO_SNDBUF):
            port.setsockopt(socket.SOL_SOCKET, buffer, SOCKET_BYTES)
        return port
