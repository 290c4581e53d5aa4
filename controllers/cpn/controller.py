"""The Cognitive Packet Network, as in section 2 of Gellman and Liu's paper.

Smart packets explore, steered at each router by a neural network. Dumb packets carry the data
along the source's current route. The destination acknowledges both, back along the same
route, and each acknowledgement trains every router that it passes.
"""

from enum import IntEnum

import numpy as np

from routelab.control import NO_PORT, SECOND, Controller, Loss, Packet, Router, Table, rare
from routelab.controllers.cpn.header import CpnHeader, Kind
from routelab.controllers.cpn.neurons import TOLERANCE, NeuralNetwork
from routelab.controllers.cpn.parameters import CpnParameters
from routelab.controllers.cpn.state import Connection, Learner, LinkWatch
from routelab.controllers.stamps import moved, stamp_of, ticks_since, time_since

LEAST_LOSS = 0.001
"""Added to the goal "loss", whose reward would otherwise be infinite on a clean route."""
UNANSWERED_WHEN_DEAD = 3


class Goal(IntEnum):
    DELAY = 0
    LOSS = 1
    HOPS = 2
    DELAY_LOSS = 3


class Cpn(Controller[CpnHeader]):
    """Cognitive Packet Network: source routes, found by reinforcement learning."""

    learned_fields = tuple(f"learners.*.{name}" for name in NeuralNetwork.layout)
    learned_under = ("goal", "reward_scale")

    parameters: CpnParameters
    goal: int
    watches_loss: bool
    hop_limit: int
    learners: Table[Learner]
    connections: Table[Connection]
    links: tuple[LinkWatch, ...]

    def __init__(self, parameters: CpnParameters, router: Router) -> None:
        super().__init__(parameters, router)
        self.goal = Goal[parameters.goal.upper().replace("-", "_")]
        self.watches_loss = self.goal in (Goal.LOSS, Goal.DELAY_LOSS)
        self.hop_limit = parameters.hop_limit or min(max(30, router.diameter * 10 // 3), 4000)
        self.route_limit = min(self.hop_limit + 1, router.router_count)
        self.learners = Table[Learner]()
        self.connections = Table[Connection]()
        self.links = tuple(LinkWatch() for _ in router.ports)

    def before_saving(self) -> None:
        for _, learner in self.learners.items():
            learner.solve()

    def on_packet(self, router: Router, packet: Packet) -> None:
        header = self.header(packet)
        if self.watches_loss:
            self.links[packet.port].note(header.link_sequence)
        if header.kind == Kind.DUMB:
            header.position += 1
            self.forward_dumb(router, packet)
        elif header.kind == Kind.DUMB_ACK or header.kind == Kind.SMART_ACK:
            self.on_ack(router, packet)
        else:
            self.forward_smart(router, packet)

    # The source

    def on_data(self, router: Router, packet: Packet) -> None:
        destination = packet.destination
        connection = self.connections[destination]
        if connection.length > 0 and self.is_dead(router, connection):
            connection.length = 0
        if connection.length > 0:
            self.send_dumb(router, connection, packet)
        else:
            self.wait_for_route(router, connection, packet)
        if router.random.uniform() < self.parameters.smart_packets:
            self.send_smart(router, destination, connection)

    def is_dead(self, router: Router, connection: Connection) -> bool:
        """A dead route brings no acknowledgement, so its reward would stay high for ever."""
        if not router.ports[router.port_to(connection.route[1])].is_up:
            return True
        patience = max(self.parameters.route_timeout, 3 * connection.round_trip)
        is_overdue = router.now - connection.unanswered_since > patience
        return connection.unanswered >= UNANSWERED_WHEN_DEAD and is_overdue

    @rare
    def wait_for_route(self, router: Router, connection: Connection, packet: Packet) -> None:
        if len(connection._waiting) == self.parameters.wait_limit:
            router.drop(router.take(connection._waiting), Loss.NO_ROUTE)
        router.hold(connection._waiting, packet)
        if not connection.is_searching:
            connection.is_searching = True
            router.set_timer(0, key=packet.destination)

    def on_timer(self, router: Router, name: int, key: int) -> None:
        """Keep searching for a route to `key` while data waits for one."""
        connection = self.connections[key]
        self.drop_stale(router, connection)
        connection.is_searching = len(connection._waiting) > 0
        if connection.is_searching:
            self.send_smart(router, key, connection)
            router.set_timer(self.parameters.search_interval, key=key)

    @rare
    def drop_stale(self, router: Router, connection: Connection) -> None:
        waiting, oldest = connection._waiting, router.now - self.parameters.wait_timeout
        while len(waiting) > 0 and waiting.first().born < oldest:
            router.drop(router.take(waiting), Loss.NO_ROUTE)

    def on_ack_at_source(
        self, router: Router, header: CpnHeader, reward: float, round_trip: int
    ) -> None:
        connection = self.connections[header.route[len(header.route) - 1].router]
        if header.kind == Kind.DUMB_ACK:  # updates its route's reward, and switches nothing
            if header.route_number != connection.route_number:
                return
            connection.unanswered = 0
        elif not connection.follows(header.route):
            if self.parameters.sorting and connection.length > 0 and reward <= connection.reward:
                return
            if len(connection.route) == 0:
                connection.route = self.connections.memory.zeros((self.route_limit,), np.int64)
            connection.switch_to(header.route)
            self.drop_stale(router, connection)
            while len(connection._waiting) > 0:
                self.send_dumb(router, connection, router.take(connection._waiting))
        connection.reward, connection.round_trip = reward, round_trip

    # Dumb packets

    def send_dumb(self, router: Router, connection: Connection, packet: Packet) -> None:
        header = self.header(packet)
        header.kind, header.route_number = Kind.DUMB, connection.route_number
        for position in range(connection.length):
            hop = header.route.append()
            hop.router, hop.stamp = connection.route[position], 0
        if connection.unanswered == 0:
            connection.unanswered_since = router.now
        connection.unanswered += 1
        self.forward_dumb(router, packet)

    def forward_dumb(self, router: Router, packet: Packet) -> None:
        header = self.header(packet)
        header.route[header.position].stamp = stamp_of(router.now)
        if packet.destination == router.id:
            self.acknowledge(router, packet, Kind.DUMB_ACK)
            router.deliver(packet)
        else:
            self.send(router, router.port_to(header.route[header.position + 1].router), packet)

    # Smart packets

    @rare
    def send_smart(self, router: Router, destination: int, connection: Connection) -> None:
        packet = router.new_packet(destination)
        self.header(packet).kind = Kind.SMART if connection.length > 0 else Kind.SEARCH
        self.forward_smart(router, packet)

    def forward_smart(self, router: Router, packet: Packet) -> None:
        self.record_visit(router, self.header(packet))
        if packet.destination == router.id:
            self.acknowledge(router, packet, Kind.SMART_ACK)
            router.drop(packet)
            return
        port = self.choose(router, packet) if packet.hops < self.hop_limit else NO_PORT
        if port == NO_PORT:
            router.drop(packet)
        else:
            self.send(router, port, packet)

    def record_visit(self, router: Router, header: CpnHeader) -> None:
        """Add this router to the route. If it is there already, cut out the loop and its time."""
        route = header.route
        for position in range(len(route)):
            if route[position].router == router.id:
                loop_ticks = ticks_since(route[position].stamp, router.now)
                route.cut(position + 1)
                for hop in route:
                    hop.stamp = moved(hop.stamp, loop_ticks)
                return
        hop = route.append()
        hop.router, hop.stamp = router.id, stamp_of(router.now)

    def choose(self, router: Router, packet: Packet) -> int:
        """The port of the most excited neuron, or now and then any port. Ties go at random."""
        is_steered = self.is_steered(router, packet)
        if is_steered:
            self.learners[packet.destination].solve()
        choice, best, tied = packet.port, -1.0, 0  # at a dead end, the only way is back
        for port in range(len(router.ports)):
            if port == packet.port or not router.ports[port].is_up:
                continue
            q = self.learners[packet.destination].q[port] if is_steered else 0.0
            if q > best + TOLERANCE:
                choice, best, tied = port, q, 1
            elif q >= best - TOLERANCE:
                tied += 1
                if router.random.below(tied) == 0:
                    choice = port
        return choice

    def is_steered(self, router: Router, packet: Packet) -> bool:
        has_choice = len(router.ports) > (1 if packet.port == NO_PORT else 2)
        if not has_choice or packet.destination not in self.learners:
            return False
        # Nothing punishes a network that points at a dead link, so a search ignores a stale one.
        age = router.now - self.learners[packet.destination].last_confirmed
        if age > self.parameters.route_timeout and self.header(packet).kind == Kind.SEARCH:
            return False
        return router.random.uniform() >= self.parameters.exploration

    # Acknowledgements

    def acknowledge(self, router: Router, packet: Packet, kind: int) -> None:
        ack = router.new_packet(packet.source)
        header, original = self.header(ack), self.header(packet)
        header.kind, header.route_number, header.survival = kind, original.route_number, 1.0
        header.position = len(original.route) - 1
        for hop in original.route:
            copy = header.route.append()
            copy.router, copy.stamp = hop.router, hop.stamp
        self.forward_ack(router, ack)

    def forward_ack(self, router: Router, packet: Packet) -> None:
        header = self.header(packet)
        header.position -= 1
        port = router.port_to(header.route[header.position].router)
        if self.watches_loss:
            header.survival *= self.links[port].survival()
        self.send(router, port, packet)

    def on_ack(self, router: Router, packet: Packet) -> None:
        header = self.header(packet)
        round_trip = time_since(header.route[header.position].stamp, router.now)
        reward = self.reward(header, round_trip)
        if len(router.ports) > 1:
            learner = self.learners[packet.source]
            if learner.ports == 0:
                learner.start(len(router.ports), self.learners.memory)
            if not self.is_frozen:
                learner.learn(packet.port, reward, self.parameters.threshold_memory)
            if header.kind == Kind.DUMB_ACK:
                learner.last_confirmed = router.now
        if header.position > 0:
            self.forward_ack(router, packet)
        else:
            self.on_ack_at_source(router, header, reward, round_trip)
            router.drop(packet)

    def reward(self, header: CpnHeader, round_trip: int) -> float:
        """One over the goal, for the part of the route from this router on."""
        if self.goal == Goal.DELAY:
            goal = round_trip / SECOND
        elif self.goal == Goal.HOPS:
            goal = len(header.route) - 1 - header.position
        elif self.goal == Goal.LOSS:
            goal = 1 - header.survival + LEAST_LOSS
        else:
            retries = (1 - header.survival) / max(header.survival, LEAST_LOSS)
            goal = (round_trip + self.parameters.route_timeout * retries) / SECOND
        return self.parameters.reward_scale / goal

    def send(self, router: Router, port: int, packet: Packet) -> None:
        if self.watches_loss:
            self.header(packet).link_sequence = self.links[port].number_next()
        router.send(port, packet)
