"""AntNet, after Di Caro and Dorigo, "AntNet: Distributed Stigmergetic Control for
Communications Networks", Journal of Artificial Intelligence Research 9, 1998."""

import math

import numpy as np

from routelab.control import (
    MILLISECOND,
    NO_PORT,
    Duration,
    Field,
    Floats,
    Memory,
    Packet,
    Router,
    Struct,
    Table,
    rare,
)
from routelab.controllers.ants.colony import Colony, ColonyParameters, Way
from routelab.controllers.stamps import time_between

CONFIDENCE = 1.7
BEST_TIME_WEIGHT = 0.7
TINY = 1e-100
"""Keeps a probability from reaching 0, or the denormal numbers that processors are slow at."""


class AntNetParameters(ColonyParameters):
    """The paper's values, but for `squash`, which it does not give, and `most_reward`."""

    ant_interval: Duration = Field(300 * MILLISECOND, gt=0)
    """Between a router's ants."""
    alpha: float = Field(0.3, ge=0, le=100)
    """The weight of short queues in an ant's choice."""
    eta: float = Field(0.005, gt=0, le=1)
    """How far each trip time moves their mean and variance."""
    window: int = Field(300, ge=1, strict=True)
    """The trip times among which the best is remembered."""
    squash: float = Field(10.0, ge=0, le=100)
    most_reward: float = Field(0.3, gt=0, le=1)
    """Ours. At 1, an ant that meets no queue moves all the data to its path at once."""
    data_power: float = Field(1.2, ge=0, le=100)


class Destination(Struct):
    mean: float
    variance: float
    best: float
    in_window: int
    probabilities: Floats
    data_weights: Floats
    has_news: bool

    @rare
    def start(self, ports: int, memory: Memory) -> None:
        self.data_weights = memory.zeros((ports,), np.float64)
        self.probabilities = memory.zeros((ports,), np.float64)
        for port in range(ports):
            self.probabilities[port] = self.data_weights[port] = 1 / ports

    def note_trip(self, time: float, parameters: AntNetParameters) -> None:
        if self.in_window == 0:
            self.mean = time
        self.in_window = self.in_window % parameters.window + 1
        self.best = time if self.in_window == 1 else min(self.best, time)
        self.variance += parameters.eta * ((time - self.mean) ** 2 - self.variance)
        self.mean += parameters.eta * (time - self.mean)

    def upper_limit(self) -> float:
        return self.mean + CONFIDENCE * math.sqrt(self.variance / self.in_window)

    def reinforce(self, port: int, time: float, parameters: AntNetParameters) -> None:
        width = max(0.0, self.upper_limit() - self.best)
        spread = width + time - self.best
        nearness = width / spread if spread > 0 else 1.0
        goodness = BEST_TIME_WEIGHT * self.best / time + (1 - BEST_TIME_WEIGHT) * nearness
        steepness = parameters.squash / len(self.probabilities)
        reward = (1 + math.exp(steepness)) / (1 + math.exp(min(steepness / goodness, 700)))
        reward = min(reward, parameters.most_reward)
        for each in range(len(self.probabilities)):
            change = reward * ((each == port) - self.probabilities[each])
            self.probabilities[each] += change + TINY
        self.has_news = True

    def weights(self, power: float) -> Floats:
        if self.has_news:
            self.has_news = False
            for port in range(len(self.probabilities)):
                self.data_weights[port] = self.probabilities[port] ** power
        return self.data_weights


class AntNet(Colony):
    """AntNet: ants that heed the queues, and reinforce a port by how good their trip was."""

    hurries_back = True
    learned_fields = ("destinations",)
    learned_under = ("data_power",)

    parameters: AntNetParameters
    destinations: Table[Destination]
    bytes_sent: Floats
    """By destination, of the data that has entered here."""
    all_bytes_sent: float
    _weights: Floats

    def __init__(self, parameters: AntNetParameters, router: Router) -> None:
        super().__init__(parameters, router)
        self.destinations = Table[Destination]()
        self.bytes_sent = np.zeros(router.router_count)
        self._weights = Memory().zeros((len(router.ports),), np.float64)

    def before_saving(self) -> None:
        for _, destination in self.destinations.items():
            destination.weights(self.parameters.data_power)

    def destination(self, router: Router, number: int) -> Destination:
        destination = self.destinations[number]
        if len(destination.data_weights) == 0:
            destination.start(len(router.ports), self.destinations.memory)
        return destination

    def on_data(self, router: Router, packet: Packet) -> None:
        self.bytes_sent[packet.destination] += packet.size
        self.all_bytes_sent += packet.size
        self.forward_data(router, packet)

    def data_weights(self, router: Router, packet: Packet) -> Floats:
        """Data does not turn straight back, unless `pick` finds no other way."""
        weights = self.destination(router, packet.destination).weights(self.parameters.data_power)
        for port in range(len(router.ports)):
            self._weights[port] = weights[port] * (port != packet.port)
        return self._weights

    def on_start(self, router: Router) -> None:
        router.set_timer(router.random.below(self.parameters.ant_interval))

    def on_timer(self, router: Router, name: int, key: int) -> None:
        """Ants go to each destination as often as this router's own data does."""
        router.set_timer(self.parameters.ant_interval)
        if self.to_all:
            number = (
                router.id + 1 + router.random.below(router.router_count - 1)
            ) % router.router_count
        elif self.all_bytes_sent > 0:
            number, rest = -1, router.random.uniform() * self.all_bytes_sent
            while rest >= 0:
                number += 1
                rest -= self.bytes_sent[number]
        else:
            return
        self.arrive(router, router.new_packet(number))

    def on_forward_ant(self, router: Router, ant: Packet) -> None:
        if self.cut_cycle(router, ant) and ant.hops < self.hop_limit:
            self.send_forward(router, self.choose(router, ant), ant)
        else:
            self.turn_back(router, ant, Way.BACK_WITHOUT_NEWS)

    def cut_cycle(self, router: Router, ant: Packet) -> bool:
        """Forget a cycle that the ant has just closed. False if it took over half its life."""
        steps = self.header(ant).steps
        now = steps[len(steps) - 1].stamp
        for position in range(len(steps) - 1):
            if steps[position].router == router.id:
                cycle = time_between(steps[position].stamp, now)
                steps.cut(position + 1)
                return 2 * cycle <= time_between(steps[0].stamp, now)
        return True

    def choose(self, router: Router, ant: Packet) -> int:
        """Among neighbours not yet visited, or among all if there are none."""
        probabilities = self.destination(router, ant.destination).probabilities
        queued = 0
        for each in router.ports:
            queued += each.queued_bytes
        for port in range(len(router.ports)):
            share = router.ports[port].queued_bytes / queued if queued else 1 / len(router.ports)
            self._weights[port] = probabilities[port] + self.parameters.alpha * (1 - share)
            self._weights[port] *= router.ports[port].is_up
        for step in self.header(ant).steps:
            if router.port_to(step.router) != NO_PORT:
                self._weights[router.port_to(step.router)] = 0
        return self.pick(router, self._weights, router.random.uniform(), even_silent=True)

    def learn(self, router: Router, ant: Packet) -> None:
        """The ant has also timed the way to each later router. That counts if it was good."""
        header = self.header(ant)
        steps = header.steps
        for later in range(header.position + 1, len(steps)):
            time = float(time_between(steps[header.position].stamp, steps[later].stamp))
            destination = self.destination(router, steps[later].router)
            is_last = later == len(steps) - 1
            if is_last or destination.in_window == 0 or time < destination.upper_limit():
                destination.note_trip(time, self.parameters)
                destination.reinforce(ant.port, time, self.parameters)
