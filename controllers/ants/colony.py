"""What all ant controllers share: the ants' journey there and back, and splitting the data.

A forward ant notes each router that it leaves, and when. At its destination it turns into a
backward ant, which retraces its steps and tells each router how long the rest of the trip took.
Routers' clocks are taken to agree.
"""

from enum import IntEnum
from typing import ClassVar, Literal

from routelab.control import (
    NO_PORT,
    SECOND,
    Controller,
    Duration,
    Field,
    Floats,
    Header,
    Int32,
    Loss,
    Packet,
    Parameters,
    Route,
    Router,
    UInt8,
    UInt16,
    UInt32,
    Value,
    scramble,
)
from routelab.controllers.liveness import Liveness
from routelab.controllers.stamps import moved, stamp_of


class ColonyParameters(Parameters):
    destinations: Literal["traffic", "all"] = "traffic"
    """Whether ants go only to routers that data is bound for."""
    split: Literal["packet", "flow"] = "packet"
    """Whether each packet draws its own port, or a flow keeps to one path while it can."""
    hop_limit: int = Field(0, ge=0, le=4000, strict=True)
    """The hops after which an ant turns back. 0 means 32, or three widths of a wider network."""
    port_timeout: Duration = Field(1 * SECOND, gt=0)
    """A port over which five ants in a row, and this long, bring no answer gets no data."""


class Way(IntEnum):
    FORWARD = 0
    BACK = 1
    BACK_WITHOUT_NEWS = 2


class Step(Value):
    router: UInt16
    stamp: UInt32


class AntHeader(Header):
    way: UInt8
    position: UInt16
    """On the way back: the place in `steps` of the router that the ant is going to."""
    steps: Route[Step]
    idle_s: UInt8
    """How long ago, as far as its maker knew, there was data for its destination."""
    data_size: UInt16
    """The size of the data packet that it is timing."""
    extra_ticks: Int32
    """How much later than this ant such a packet would be by now."""


class Colony(Controller[AntHeader]):
    """Data carries no header."""

    data_has_header = False
    hurries_back: ClassVar[bool] = False
    """Whether backward ants have priority."""

    parameters: ColonyParameters
    splits_by_flow: bool
    to_all: bool
    salt: int
    hop_limit: int
    liveness: Liveness

    def __init__(self, parameters: ColonyParameters, router: Router) -> None:
        super().__init__(parameters, router)
        self.splits_by_flow = parameters.split == "flow"
        self.to_all = parameters.destinations == "all"
        self.salt = router.random.below(2**52)
        self.hop_limit = parameters.hop_limit or min(max(32, 3 * router.diameter), 4000)
        self.route_limit = self.hop_limit + 1
        self.liveness = Liveness(router, parameters.port_timeout)

    def data_weights(self, router: Router, packet: Packet) -> Floats:
        """For each port, a number in proportion to the chance that the data takes it."""
        raise NotImplementedError

    def on_forward_ant(self, router: Router, ant: Packet) -> None:
        """End with `send_forward` or `turn_back`. This router is the last of the ant's steps."""
        raise NotImplementedError

    def learn(self, router: Router, ant: Packet) -> None:
        """A backward ant has come in over the port that it left by."""
        raise NotImplementedError

    def on_port(self, router: Router, port: int) -> None:
        self.liveness.note_news(router, port)

    def on_packet(self, router: Router, packet: Packet) -> None:
        if packet.is_data:
            self.forward_data(router, packet)
        elif self.header(packet).way == Way.FORWARD:
            self.arrive(router, packet)
        else:
            self.liveness.note_news(router, packet.port)
            if self.header(packet).way == Way.BACK and not self.is_frozen:
                self.learn(router, packet)
            self.send_back(router, packet)

    # Data

    def forward_data(self, router: Router, packet: Packet) -> None:
        if packet.destination == router.id:
            router.deliver(packet)
            return
        if self.splits_by_flow:  # with the hop count, so that a flow that loops gets out again
            draw = scramble(self.salt + router.flow_key(packet) + packet.hops) * 2.0**-53
        else:
            draw = router.random.uniform()
        port = self.pick(router, self.data_weights(router, packet), draw)
        if port == NO_PORT:
            router.drop(packet, Loss.NO_ROUTE)
        else:
            router.send(port, packet)

    def pick(self, router: Router, weights: Floats, draw: float, even_silent: bool = False) -> int:
        """A port that works, by weight. If none of those has any, then any port that is up."""
        works, ports, total = self.liveness.works, len(router.ports), 0.0
        takes_all = even_silent or self.liveness.all_work
        for port in range(ports):
            total += weights[port] if takes_all else weights[port] * works[port]
        if total == 0:
            return any_port(router, draw)
        # Counted, not searched for: a processor cannot predict where a random search stops.
        threshold, passed, choice = draw * total, 0.0, 0
        for port in range(ports - 1):
            passed += weights[port] if takes_all else weights[port] * works[port]
            choice += passed <= threshold
        return choice

    # Ants

    def arrive(self, router: Router, ant: Packet) -> None:
        self.note_step(router, ant)
        if ant.destination == router.id:
            self.turn_back(router, ant, Way.BACK)
        else:
            self.on_forward_ant(router, ant)

    def note_step(self, router: Router, ant: Packet) -> None:
        header = self.header(ant)
        step = header.steps.append()
        step.router, step.stamp = router.id, moved(stamp_of(router.now), header.extra_ticks)

    def send_forward(self, router: Router, port: int, ant: Packet) -> None:
        if port == NO_PORT:
            self.turn_back(router, ant, Way.BACK_WITHOUT_NEWS)
        else:
            self.liveness.note_asked(port, router.now)
            router.send(port, ant)

    def turn_back(self, router: Router, ant: Packet, way: int) -> None:
        """Even an ant with no news goes home, to show that the links it crossed are alive."""
        header = self.header(ant)
        header.way, header.position = way, len(header.steps) - 1
        ant.priority = self.hurries_back
        self.send_back(router, ant)

    def send_back(self, router: Router, ant: Packet) -> None:
        header = self.header(ant)
        if header.position == 0:
            router.drop(ant)
        else:
            header.position -= 1
            router.send(router.port_to(header.steps[header.position].router), ant)


def any_port(router: Router, draw: float) -> int:
    """One of the ports that are up, all alike, or `NO_PORT`."""
    count = 0
    for each in router.ports:
        count += each.is_up
    rest = int(draw * count)
    for port in range(len(router.ports)):
        rest -= router.ports[port].is_up
        if rest < 0:
            return port
    return NO_PORT
