"""Q-routing, after Boyan and Littman, "Packet Routing in Dynamically Changing Networks", 1994.

A router sends each data packet to the port with the least Q, its estimate of the time from here
to the destination that way. The neighbour answers with its own least Q, and then

    Q += eta * (queue time + transit time + the neighbour's least Q - Q).

Q starts at 0, so every port is tried. Routers' clocks are taken to agree.
"""

import math

import numpy as np

from routelab.control import (
    NO_PORT,
    SECOND,
    Controller,
    Duration,
    Field,
    Float32,
    Floats,
    Header,
    Loss,
    Packet,
    Parameters,
    Router,
    Struct,
    Table,
    UInt16,
    UInt32,
)
from routelab.controllers.liveness import Liveness
from routelab.controllers.stamps import stamp_of, time_since

NO_WAY_S = 10.0
"""The answer of a router that has no working port, and the most that any router answers."""


class QRoutingParameters(Parameters):
    eta: float = Field(0.5, gt=0, le=1)
    port_timeout: Duration = Field(1 * SECOND, gt=0)
    """A port over which five packets in a row, and this long, bring no answer is avoided, and
    asked at this interval whether it works again."""


class QHeader(Header):
    stamp: UInt32
    """In data: when it joined its last queue."""
    about: UInt16
    """In an answer: the destination, and below, the time to it from the router that asked."""
    seconds: Float32


class Destination(Struct):
    q: Floats


class QRouting(Controller[QHeader]):
    """Q-routing: each packet takes the port that seems quickest, and the next router answers."""

    learned_fields = ("destinations",)
    prefetch_key = "about"

    parameters: QRoutingParameters
    destinations: Table[Destination]
    liveness: Liveness

    def __init__(self, parameters: QRoutingParameters, router: Router) -> None:
        super().__init__(parameters, router)
        self.destinations = Table[Destination]()
        self.liveness = Liveness(router, parameters.port_timeout)

    def on_start(self, router: Router) -> None:
        router.set_timer(self.parameters.port_timeout)

    def on_timer(self, router: Router, name: int, key: int) -> None:
        self.on_start(router)
        for port in range(len(router.ports)):
            if router.ports[port].is_up and not self.liveness.works[port]:
                router.send(port, router.new_packet(router.id))  # to itself: it is to come back

    def on_port(self, router: Router, port: int) -> None:
        self.liveness.note_news(router, port)

    def on_packet(self, router: Router, packet: Packet) -> None:
        header = self.header(packet)
        if not packet.is_data and packet.destination != router.id:
            router.send(packet.port, packet)
        elif not packet.is_data:
            self.liveness.note_news(router, packet.port)
            if packet.source != router.id and not self.is_frozen:
                q = self.estimates(router, header.about)
                q[packet.port] += self.parameters.eta * (header.seconds - q[packet.port])
            router.drop(packet)
        elif packet.destination == router.id:
            self.answer(router, packet, 0.0)
            router.deliver(packet)
        else:
            self.forward(router, packet)

    def forward(self, router: Router, packet: Packet) -> None:
        q = self.estimates(router, packet.destination)
        best, least = NO_PORT, math.inf
        for port in range(len(q)):
            # A silent port is the last resort, since it may only be slow to answer.
            time = q[port] + (1 - self.liveness.works[port]) * NO_WAY_S
            time = time if self.liveness.works[port] or router.ports[port].is_up else math.inf
            best, least = port if time < least else best, min(time, least)
        self.answer(router, packet, min(least, NO_WAY_S))
        if best == NO_PORT:
            router.drop(packet, Loss.NO_ROUTE)
        else:
            self.liveness.note_asked(best, router.now)
            self.header(packet).stamp = stamp_of(router.now)
            router.send(best, packet)

    def answer(self, router: Router, packet: Packet, time_to_go: float) -> None:
        if packet.port != NO_PORT:
            answer = router.new_packet(router.ports[packet.port].neighbour)
            header = self.header(answer)
            header.about = packet.destination
            header.seconds = time_since(self.header(packet).stamp, router.now) / SECOND + time_to_go
            router.send(packet.port, answer)

    def estimates(self, router: Router, number: int) -> Floats:
        destination = self.destinations[number]
        if len(destination.q) == 0:
            destination.q = self.destinations.memory.zeros((len(router.ports),), np.float64)
        return destination.q
