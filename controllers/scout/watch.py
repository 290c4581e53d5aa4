"""What a router has measured of one of its own links: its delay, loss, load and life."""

import math

from routelab.control import MICROSECOND, MILLISECOND, SECOND, Struct
from routelab.controllers.scout.atlas import NO_LINK
from routelab.controllers.scout.average import Average
from routelab.controllers.stamps import TICK_BITS

DOUBT = 9.0
"""Something is believed when the chance that it is a fluke is under e to the minus this."""
DELAY_TOLERANCE = 0.002
CLOCK_STEP = 1 << TICK_BITS
JITTER = 300 * MICROSECOND
"""What a busy host may add to a sample of delay."""
LEAST_MISSES = 4
LOSS_MEMORY = 2000.0
"""In messages."""
SHORTEST_AVERAGE = 200.0 * MILLISECOND
USUAL_PACKET = 500


class Watch(Struct):
    """Times are nanoseconds, and rates are bytes a nanosecond."""

    packets: int
    """Data sent since the last tick."""
    bytes: int
    is_dead: bool
    all_packets: int
    all_bytes: int
    rate: Average

    link: int = NO_LINK
    """Its number in the atlas, and that of the link back."""
    link_back: int = NO_LINK
    is_measured: bool
    delay: float
    last_sample: float
    jitter: float
    round_trip: int
    evidence: float
    """That the delay has risen, and to no more than `higher_delay`."""
    higher_delay: float
    loss: Average
    mended_after: float
    """So many more messages without a loss will show that the link has none."""

    last_probed: int
    earned: float
    """The share of its next probe that data has paid for."""
    unanswered: int
    first_unanswered: int
    misses: int
    """Probes sent since an echo became overdue."""
    last_miss: int

    sent: int
    """Probes and news are numbered, so that echoes can show which were lost."""
    heard: int
    settled: int
    """The last probe to be echoed, and how many messages had been lost by then."""
    lost: int
    neighbour_boots: int
    last_advertised: int

    def packet_size(self) -> float:
        return (self.all_bytes + USUAL_PACKET) / (self.all_packets + 1)

    def note_data(self, span: int, memory: int) -> None:
        """Take in what was sent over the last `span`."""
        self.all_packets += self.packets
        self.all_bytes += self.bytes
        self.rate.add(self.bytes, span, 2 * self.packet_size(), SHORTEST_AVERAGE, memory)
        self.packets = self.bytes = 0

    def load(self, bandwidth: float) -> float:
        return self.rate.mean * 8 * SECOND / bandwidth

    def load_error(self, bandwidth: float) -> float:
        return math.sqrt(self.rate.variance(2 * self.packet_size())) * 8 * SECOND / bandwidth

    def note_delay(self, sample: float, bandwidth: float) -> None:
        """A probe passes the queue, but waits for the packet being sent. So a low sample is
        true, and high ones are believed only when such waits can no longer explain them."""
        sending_time = self.packet_size() * 8 * SECOND / bandwidth
        if self.is_measured:
            self.jitter += (min(abs(sample - self.last_sample), JITTER) - self.jitter) / 8
        self.last_sample, excess = sample, sample - self.delay
        tolerance = DELAY_TOLERANCE * (self.delay + sending_time) + 2 * self.jitter + CLOCK_STEP
        if excess <= tolerance or not self.is_measured:
            self.evidence = 0.0
            if excess < -tolerance or not self.is_measured:
                self.delay, self.is_measured = sample, True
            return
        self.higher_delay = min(self.higher_delay, sample) if self.evidence > 0 else sample
        busy = min(1.0, 0.03 + self.load(bandwidth))
        self.evidence += 0.02 + excess / (2 * sending_time + JITTER) - math.log(busy)
        if self.evidence > DOUBT:
            self.delay, self.evidence = self.higher_delay, 0.0

    def note_probe(self, now: int) -> None:
        if self.is_overdue(now) and self.misses < self.misses_when_dead():
            self.misses, self.last_miss = self.misses + 1, now
        if self.unanswered == 0:
            self.first_unanswered = now
        self.unanswered += 1
        self.last_probed, self.earned = now, 0.0

    def note_echo(self, round_trip: int, messages: int, lost: int) -> None:
        """`lost` of `messages` since the last echo did not arrive."""
        if self.is_measured:
            self.note_loss(messages, lost)
        self.round_trip, self.is_dead = round_trip, False
        self.unanswered = self.misses = 0

    def note_loss(self, messages: int, lost: int) -> None:
        """An outage is one mishap. A message that was only overtaken is taken back later."""
        mishaps = min(max(-1, lost), 1)
        self.loss.add(mishaps, max(1, messages - max(0, lost - 1)), 1.0, 1.0, LOSS_MEMORY)
        self.mended_after -= messages
        if mishaps > 0:
            self.mended_after = DOUBT / max(self.loss.mean, 1 / LOSS_MEMORY)
        elif self.mended_after <= 0 and self.loss.mean > 0:
            self.loss.mean = self.loss.span = self.loss.run_excess = 0.0

    def is_overdue(self, now: int) -> bool:
        return self.unanswered > 0 and now - self.first_unanswered > self.patience()

    def has_gone_silent(self, now: int) -> bool:
        return self.misses >= self.misses_when_dead() and now - self.last_miss > self.patience()

    def patience(self) -> int:
        return self.round_trip * 5 // 4 + 10 * MILLISECOND

    def misses_when_dead(self) -> float:
        miss = min(0.8, 2 * self.loss.mean)
        return max(LEAST_MISSES, DOUBT / -math.log(miss) if miss > 0 else 0.0)

    def sure_loss(self) -> float:
        """The measured loss, less two messages, so that a single mishap moves no route."""
        return max(0.0, self.loss.mean - 2 / max(1.0, self.loss.span))
