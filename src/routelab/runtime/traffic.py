"""Traffic sources: when each flow sends, and how much.

A flow's rate may step and ramp, so gaps are drawn in packets' worth of rate, not in time: the
next packet is due when the area under the rate has grown by the gap. That is exact for a
Poisson process with a changing rate, and keeps an even flow even.
"""

import math

import numpy as np

from routelab.compiled import Floats, Int32, Ints, rare
from routelab.runtime.meters import SendMeter
from routelab.runtime.packet import Event, Kind
from routelab.runtime.plan import Gaps, Stream
from routelab.runtime.random import Random
from routelab.units import SECOND

LARGEST_PACKET = 2**30
UNSTEADINESS = 0.2
"""A game client's frames vary by this share, so they do not lock on to the server's."""


class Source(Event):
    """One flow's sender. As an event, it is due when its next packet is."""

    flow: Int32
    router: Int32
    destination: Int32
    gaps: Int32
    meter: SendMeter
    random: Random
    clock: float
    """The time of the next packet, before it is rounded to a nanosecond."""
    steady_gap: float
    steady_until: float
    """Until then the rate stays one packet every `steady_gap`, and nothing else matters."""
    fixed_size: int
    echo: int
    """For a game's client: one more than the time at which its newest snapshot was sent."""
    echoed_by: int

    segment: int
    times: Floats
    rates: Floats
    on_until: float
    mean_on: float
    mean_off: float
    period_shape: float

    mean_size: float
    least_sizes: Ints
    most_sizes: Ints
    size_shares: Floats

    trace_times: Ints
    trace_sizes: Ints
    replayed: int

    def __init__(self, flow: int, stream: Stream, seed: int) -> None:
        self._kind = Kind.SOURCE
        self.flow, self.router, self.destination = flow, stream.source, stream.destination
        self.echoed_by = -1 if stream.echoed_by is None else stream.echoed_by
        self.random = Random(seed, "flow", *stream.name)
        self.gaps = stream.gaps
        self.times = np.array(stream.times, np.float64)
        self.rates = np.array(stream.rates, np.float64) / SECOND
        self.clock = stream.times[0]
        self.mean_on, self.mean_off = stream.mean_on, stream.mean_off
        self.period_shape = stream.period_shape

        sizes = stream.sizes
        self.mean_size = sizes.mean
        if stream.trace is not None:
            self.trace_times, self.trace_sizes = stream.trace
        elif len({*sizes.least, *sizes.most}) == 1:
            self.fixed_size = sizes.least[0]
        elif sizes.weights:
            self.least_sizes, self.most_sizes = np.array(sizes.least), np.array(sizes.most)
            self.size_shares = np.cumsum(sizes.weights) / sum(sizes.weights)

    def start(self) -> bool:
        """Find the first packet's time. False if there is none."""
        if self.gaps == Gaps.TRACED:
            return self._replay()
        self.on_until = math.inf
        if self.mean_off > 0:
            if self.random.uniform() * (self.mean_on + self.mean_off) < self.mean_off:
                self.clock += self._period(self.mean_off)
            self.on_until = self.clock + self._period(self.mean_on)
        if self.gaps == Gaps.EXPONENTIAL:
            return self.advance()
        # Even flows start out of step with each other, as real ones do.
        return self._spend(self.random.uniform())

    def advance(self) -> bool:
        """Find the next packet's time. False if the flow has ended."""
        gap = 1.0
        if self.gaps == Gaps.EXPONENTIAL:
            gap = self.random.exponential(1.0)
        elif self.gaps == Gaps.UNSTEADY:
            gap += UNSTEADINESS * (2.0 * self.random.uniform() - 1.0)
        elif self.gaps == Gaps.TRACED:
            return self._replay()
        due = self.clock + gap * self.steady_gap
        if due >= self.steady_until:
            return self._spend(gap)
        self.clock = due
        self._time = int(due)
        return True

    def draw_size(self) -> int:
        if self.fixed_size > 0:
            return self.fixed_size
        if len(self.size_shares) == 0:
            return min(max(1, int(self.random.exponential(self.mean_size) + 0.5)), LARGEST_PACKET)
        share, pick = self.random.uniform(), 0
        while pick < len(self.size_shares) - 1 and share >= self.size_shares[pick]:
            pick += 1
        least = int(self.least_sizes[pick])
        return least + self.random.below(self.most_sizes[pick] - least + 1)

    @rare
    def _replay(self) -> bool:
        if self.replayed == len(self.trace_times):
            return False
        self._time = self.trace_times[self.replayed]
        self.fixed_size = self.trace_sizes[self.replayed]
        self.replayed += 1
        return True

    @rare
    def _spend(self, gap: float) -> bool:
        """Move the clock on by `gap` packets' worth, through steps, ramps and pauses."""
        while self.segment + 1 < len(self.times):
            begin, end = self.times[self.segment], self.times[self.segment + 1]
            if self.clock >= end:
                self.segment += 1
                continue
            if self.clock >= self.on_until:
                self.clock += self._period(self.mean_off)
                self.on_until = self.clock + self._period(self.mean_on)
                continue
            slope = (self.rates[self.segment + 1] - self.rates[self.segment]) / (end - begin)
            rate = self.rates[self.segment] + slope * (self.clock - begin)
            until = min(end, self.on_until)
            area = (rate + slope * (until - self.clock) / 2.0) * (until - self.clock)
            if gap >= area:
                gap -= area
                self.clock = until
                continue
            if gap > 0.0:
                last_rate = math.sqrt(max(0.0, rate * rate + 2.0 * slope * gap))
                self.clock += 2.0 * gap / (rate + last_rate)
            self.steady_gap = 1.0 / rate if slope == 0.0 else 0.0
            self.steady_until = until if slope == 0.0 else 0.0
            self._time = int(self.clock)
            return True
        return False

    @rare
    def _period(self, mean: float) -> float:
        if self.period_shape > 0.0:
            return self.random.pareto(mean, self.period_shape)
        return self.random.exponential(mean)
