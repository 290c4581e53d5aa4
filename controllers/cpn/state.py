"""What a CPN router remembers, besides its neural networks' weights."""

from routelab.control import Ints, PacketQueue, Route, Struct, rare
from routelab.controllers.cpn.header import Hop
from routelab.controllers.cpn.neurons import NeuralNetwork

LOSS_MEMORY = 0.998
"""A link's loss rate is taken over about its last 500 packets."""
LONGEST_GAP = 1024
"""A longer gap in a link's sequence is a late packet, or a neighbour that has restarted."""


class Learner(NeuralNetwork):
    """A router's neural network for one destination."""

    last_confirmed: int
    """When an acknowledgement last showed that data gets there from here."""


class Connection(Struct):
    """A source's route to one destination, and the data that waits for it."""

    route: Ints
    length: int
    """The routers in `route`, both ends included. 0 while there is none."""
    route_number: int
    reward: float
    round_trip: int
    unanswered: int
    """Data packets sent since the route's last acknowledgement; and below, the first's time."""
    unanswered_since: int
    is_searching: bool
    _waiting: PacketQueue

    def follows(self, route: Route[Hop]) -> bool:
        if len(route) != self.length:
            return False
        for position in range(self.length):
            if route[position].router != self.route[position]:
                return False
        return True

    @rare
    def switch_to(self, route: Route[Hop]) -> None:
        self.length = len(route)
        for position in range(self.length):
            self.route[position] = route[position].router
        self.route_number = (self.route_number + 1) & 0xFFFF
        self.unanswered = 0


class LinkWatch(Struct):
    """Measures the loss on the way in to one port, in the neighbour's queue and on the wire."""

    next_to_send: int
    next_expected: int
    received: float
    missed: float

    def number_next(self) -> int:
        self.next_to_send += 1
        return (self.next_to_send - 1) & 0xFFFF

    def note(self, sequence: int) -> None:
        gap = (sequence - self.next_expected) & 0xFFFF
        self.next_expected = sequence + 1
        self.received = self.received * LOSS_MEMORY + 1
        self.missed = self.missed * LOSS_MEMORY + (gap if gap < LONGEST_GAP else 0)

    def survival(self) -> float:
        return self.received / (self.received + self.missed) if self.received > 0 else 1.0
