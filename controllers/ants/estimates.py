"""Ants that keep trip-time estimates, as in Costa, Taylor and Bean's model.

For each destination a router has Q_j, the time that a packet takes to get there if it leaves by
port j. Every departure of an ant is a sample of it, loops and all. `ordinary.py` and
`wardrop.py` differ in the probabilities that they make of Q.
"""

import math

import numpy as np

from routelab.control import (
    MILLISECOND,
    NO_PORT,
    SECOND,
    Duration,
    Field,
    Floats,
    Ints,
    Memory,
    Packet,
    Router,
    Struct,
    Table,
    rare,
)
from routelab.controllers.ants.colony import Colony, ColonyParameters, Way, any_port
from routelab.controllers.stamps import TICK_BITS, moved, time_between

BLIND_SHARE = 0.25
"""Of first hops, taken with no regard to Q: a port that once looked bad is still tried."""
FORGOTTEN_AFTER_S = 30
SIZE_MEMORY = 0.01
LONGEST_TRIP_S = 60
"""Estimates for a router that cannot be reached grow, and must stay within what a stamp holds."""


class EstimateParameters(ColonyParameters):
    beta: float = Field(2.0, ge=0, le=1000)
    """An exploring ant takes a port in proportion to Q to the power of minus this."""
    ant_interval: Duration = Field(100 * MILLISECOND, gt=0)
    """Between a router's ants to one destination."""
    most_ants: float = Field(50.0, gt=0, le=1e6)
    """That a router makes in a second. With many destinations, each then gets fewer."""
    sample_weight: float = Field(0.02, gt=0, le=1)
    """How far each sample moves its estimate."""


class Destination(Struct):
    """What a router knows of one destination. Arrays have an element for each port."""

    shares: Floats
    """These three are for `wardrop.py`, which moves the data's shares step by step."""
    steps: int
    last_step: int
    q: Floats
    """In seconds; infinite until the first sample."""
    samples: Floats
    ant_weights: Floats
    # What data needs comes last, since the first array lies right behind it in memory.
    data_weights: Floats
    last_data: int
    """When there was last data for it, here or at a router that an ant came from."""
    is_listed: bool
    has_had_data: bool

    @rare
    def start(self, ports: int, memory: Memory) -> None:
        self.data_weights = memory.zeros((ports,), np.float64)
        self.ant_weights = memory.zeros((ports,), np.float64)
        self.q = memory.zeros((ports,), np.float64)
        self.samples = memory.zeros((ports,), np.float64)
        self.shares = memory.zeros((ports,), np.float64)
        for port in range(ports):
            self.q[port] = math.inf

    def least_q(self) -> float:
        least = math.inf
        for q in self.q:
            least = min(least, q)
        return least

    def weigh(self, weights: Floats, power: float) -> None:
        """In proportion to Q to the power of minus `power`; 0 where Q is not known."""
        least = self.least_q()
        for port in range(len(weights)):
            ratio = least / self.q[port]
            weights[port] = raised(ratio, power) * (ratio > 0)


def raised(base: float, power: float) -> float:
    """A whole power takes a few multiplications, and any other ten times as long."""
    if power != int(power):
        return float(base**power)
    result, rest = 1.0, int(power)
    while rest > 0:
        result *= base if rest & 1 else 1.0
        base, rest = base * base, rest >> 1
    return result


class EstimatingColony(Colony):
    learned_fields = tuple(
        f"destinations.*.{name}"
        for name in ("q", "samples", "ant_weights", "data_weights", "shares", "steps")
    )
    learned_under = ("beta", "sigma", "exploration")

    parameters: EstimateParameters
    destinations: Table[Destination]
    listed: Ints
    """The destinations that ants are sent to, in turn."""
    listed_count: int
    turn: int
    data_size: float
    """The mean of the data that has passed, or that ants have told of."""

    def __init__(self, parameters: EstimateParameters, router: Router) -> None:
        super().__init__(parameters, router)
        self.destinations = Table[Destination]()
        self.listed = np.zeros(router.router_count, np.int64)

    def later_hop_weights(self, router: Router, destination: Destination) -> Floats:
        """What an ant goes by after its first hop."""
        raise NotImplementedError

    def update_data_weights(self, router: Router, destination: Destination, is_own: bool) -> None:
        """Q has a new sample. `is_own` says that this router made the ant."""
        raise NotImplementedError

    def least_working_q(self, destination: Destination) -> float:
        least = math.inf
        for port in range(len(destination.q)):
            least = min(least, destination.q[port] if self.liveness.works[port] > 0 else math.inf)
        return least

    def on_start(self, router: Router) -> None:
        for number in range(router.router_count if self.to_all else 0):
            if number != router.id:
                self.destination(router, number, router.now)

    def data_weights(self, router: Router, packet: Packet) -> Floats:
        self.data_size += (packet.size - self.data_size) * (SIZE_MEMORY if self.data_size else 1)
        destination = self.destination(router, packet.destination, router.now)
        if not destination.has_had_data:
            self.try_every_port(router, packet.destination)
        return destination.data_weights

    @rare
    def try_every_port(self, router: Router, number: int) -> None:
        """Or all of a new flow would go wherever the first ant happened to."""
        self.destinations[number].has_had_data = True
        for port in range(len(router.ports)):
            ant = self.new_ant(router, number, 0)
            self.note_step(router, ant)
            self.send_timed(router, port, ant)

    def new_ant(self, router: Router, number: int, idle_s: int) -> Packet:
        ant = router.new_packet(number)
        self.header(ant).idle_s = idle_s
        self.header(ant).data_size = min(int(self.data_size), 0xFFFF)
        return ant

    def destination(self, router: Router, number: int, last_data: int) -> Destination:
        destination = self.destinations[number]
        destination.last_data = max(destination.last_data, last_data)
        if not destination.is_listed:
            self.take_up(router, number)
        return destination

    @rare
    def take_up(self, router: Router, number: int) -> None:
        destination = self.destinations[number]
        if len(destination.q) == 0:
            destination.start(len(router.ports), self.destinations.memory)
        destination.is_listed = True
        self.listed[self.listed_count] = number
        self.listed_count += 1
        if self.listed_count == 1:
            router.set_timer(router.random.below(self.parameters.ant_interval))

    def on_timer(self, router: Router, name: int, key: int) -> None:
        self.turn = (self.turn + 1) % self.listed_count
        number = self.listed[self.turn]
        idle_s = 0 if self.to_all else (router.now - self.destinations[number].last_data) // SECOND
        if idle_s < FORGOTTEN_AFTER_S:
            self.arrive(router, self.new_ant(router, number, idle_s))
        else:
            self.destinations[number].is_listed = False
            self.listed_count -= 1
            self.listed[self.turn] = self.listed[self.listed_count]
        if self.listed_count > 0:
            gap = self.parameters.ant_interval / self.listed_count
            gap = max(gap, SECOND / self.parameters.most_ants)
            # Unevenly, or ants could lock on to even traffic and always meet the same queue.
            router.set_timer(int(gap * (0.5 + router.random.uniform())))

    def on_forward_ant(self, router: Router, ant: Packet) -> None:
        header = self.header(ant)
        # Rounded to longer ago, so that ants cannot keep each other going without data.
        last_data = router.now - (header.idle_s + 1) * SECOND
        destination = self.destination(router, ant.destination, last_data)
        self.data_size = self.data_size or header.data_size
        draw = router.random.uniform()
        if ant.hops == 0 and router.random.uniform() < BLIND_SHARE:
            port = any_port(router, draw)
        elif ant.hops == 0:
            port = self.pick(router, destination.ant_weights, draw)
        elif ant.hops < self.hop_limit:
            port = self.pick(router, self.later_hop_weights(router, destination), draw)
        else:
            self.give_up(router, ant, destination)
            return
        self.send_timed(router, port, ant)

    def send_timed(self, router: Router, port: int, ant: Packet) -> None:
        """An ant is smaller than data, so it adds the time that data would take longer to send."""
        header = self.header(ant)
        if port != NO_PORT and header.data_size > 0:
            extra_bits = 8 * (header.data_size - self.wire_size(ant))
            extra_time = extra_bits * SECOND / router.ports[port].bandwidth
            header.extra_ticks += int(extra_time / 2**TICK_BITS)  # towards 0: no trip is negative
        self.send_forward(router, port, ant)

    @rare
    def give_up(self, router: Router, ant: Packet, destination: Destination) -> None:
        """The time still to go is this router's own estimate. An ant that just died would leave
        every long trip out of the mean, and a loop would go on looking quick."""
        weights, steps = self.later_hop_weights(router, destination), self.header(ant).steps
        total = time_to_go = 0.0
        for port in range(len(weights)):
            if weights[port] > 0 and self.liveness.works[port] > 0:
                total += weights[port]
                time_to_go += weights[port] * destination.q[port]
        if total > 0:
            ticks = int(min(time_to_go / total, LONGEST_TRIP_S) * SECOND) >> TICK_BITS
            last = steps[len(steps) - 1]
            last.stamp = moved(last.stamp, ticks)
        self.turn_back(router, ant, Way.BACK if total > 0 else Way.BACK_WITHOUT_NEWS)

    def learn(self, router: Router, ant: Packet) -> None:
        header, port = self.header(ant), ant.port
        steps, destination = header.steps, self.destinations[ant.destination]
        if len(destination.q) == 0:  # the router has failed and come back since the ant passed
            return
        sample = time_between(steps[header.position].stamp, steps[len(steps) - 1].stamp) / SECOND
        destination.samples[port] += 1
        # The first samples are of ants that were lost, so they fade faster than in a plain mean.
        weight = max(self.parameters.sample_weight, 4 / (destination.samples[port] + 3))
        old = destination.q[port]
        destination.q[port] = sample if weight == 1 else old + weight * (sample - old)
        destination.weigh(destination.ant_weights, self.parameters.beta)
        self.update_data_weights(router, destination, header.position == 0)
