"""The meter of routes used.

Each data packet carries its whole path in one number, its trail. This is the meter's own
record: it takes no room on the wire and no controller sees it. Every hop appends one digit,
for the port that the packet came in on. A digit of 0 means that the digits before it number
either a flow, where every trail starts, or an earlier trail that had grown too long.
"""

from routelab.compiled import Ints, Struct, Table, rare
from routelab.runtime.deliveries import Delivery
from routelab.runtime.packet import Packet

UNKNOWN = 0
"""The trail of a packet that had grown too long when there was no room left to number it."""
SPARE_ROUTES = 2**18


class Numbered(Struct):
    number: int


class RouteUse(Struct):
    """The packets of one flow that were sent in one phase and delivered along one route."""

    trail: int
    phase_start: int
    flow: int
    packets: int
    delay_sum: float
    first_sent: int
    last_sent: int
    step: int
    """The step of `History` that its latest packet was sent in."""
    filed: int
    """How many of its packets are in the counts at the address `by_step`."""
    by_step: int

    def count(self, delivery: Delivery) -> None:
        self.packets += 1
        self.delay_sum += delivery.delay
        self.first_sent = min(self.first_sent, delivery.born)
        self.last_sent = max(self.last_sent, delivery.born)


class Trails(Struct):
    digit_bits: int
    flows: int
    phase_starts: Ints
    numbers: Table[Numbered]
    uses: tuple[Table[RouteUse], ...]
    """For each phase, by trail."""
    use_count: int
    limit: int
    """On the routes that are told apart, so that memory does not grow with the packets sent."""

    def __init__(self, flows: int, most_ports: int, phase_starts: Ints) -> None:
        self.digit_bits = max(1, most_ports.bit_length())
        self.flows = flows
        self.phase_starts = phase_starts
        self.numbers = Table[Numbered]()
        self.uses = tuple(Table[RouteUse]() for _ in phase_starts)
        self.limit = SPARE_ROUTES + 16 * flows

    def begin(self, packet: Packet) -> None:
        packet._trail = (packet.flow + 1) << self.digit_bits

    def extend(self, packet: Packet) -> None:
        trail = packet._trail
        if trail >> (62 - self.digit_bits) != 0:
            trail = self._number(trail) << self.digit_bits
        if trail != UNKNOWN:
            trail = trail << self.digit_bits | (packet.port + 1)
        packet._trail = trail

    def phase_at(self, time: int) -> int:
        phase, after = 0, len(self.phase_starts)
        while after - phase > 1:
            middle = (phase + after) // 2
            if self.phase_starts[middle] <= time:
                phase = middle
            else:
                after = middle
        return phase

    def use_of(self, delivery: Delivery) -> RouteUse:
        uses, trail = self.uses[delivery.phase], delivery.trail
        is_full = self.use_count >= self.limit + self.flows * delivery.phase
        is_unknown = trail == UNKNOWN or (is_full and trail not in uses)
        # The flow's bare start stands for all of its routes that cannot be told apart.
        use = uses[(delivery.flow + 1) << self.digit_bits if is_unknown else trail]
        if use.packets == 0:
            self.use_count += 1
            use.trail = UNKNOWN if is_unknown else trail
            use.flow, use.first_sent = delivery.flow, delivery.born
            use.phase_start = self.phase_starts[delivery.phase]
        return use

    @rare
    def _number(self, trail: int) -> int:
        if len(self.numbers) >= self.limit and trail not in self.numbers:
            return UNKNOWN
        entry = self.numbers[trail]
        if entry.number == 0:
            entry.number = self.flows + len(self.numbers)
        return entry.number
