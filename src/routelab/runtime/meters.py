"""Meters: sums and histograms, so that memory does not grow with the packets sent.

A packet is counted where it was sent: in that interval of the time series, and in the totals
only if that was after the warm-up.
"""

from enum import IntEnum

import numpy as np

from routelab.compiled import (
    IntGrid,
    Ints,
    Memory,
    Struct,
    Value,
    array_at,
    bit_length,
    prefetch,
    rare,
)
from routelab.runtime.deliveries import BATCH, Deliveries, Delivery
from routelab.runtime.history import History
from routelab.runtime.packet import Event, Kind, Loss, Packet
from routelab.runtime.plan import Plan
from routelab.runtime.port import Port
from routelab.runtime.trails import Trails

STEP_BITS = 8
STEPS = 1 << STEP_BITS
"""The histogram of delays has this many equal steps in each doubling: none is over 0.4%."""
OCTAVES = 64 - STEP_BITS


class Series(IntEnum):
    """The flows' time series."""

    SENT = 0
    DELIVERED = 1
    LOST = 2
    DELAY_SUM = 3
    ROUND_TRIPS = 4
    ROUND_TRIP_SUM = 5
    LOST_AT_SOURCE = 6


class TransferMeter(Value):
    """What a TCP flow's two ends report."""

    bytes_left: int
    """Under 0 for a transfer with no end."""
    ends: int
    """When the flow stops, or sooner if the transfer is complete."""
    received_bytes: int
    retransmissions: int


class SendMeter(Value):
    """A source keeps it, as the source is in the processor's cache when it sends."""

    sent: int
    ever_sent: int
    """With those of the warm-up."""


class FlowMeter(Struct):
    delivered: int
    delivered_bytes: int
    delay_sum: float
    delay_least: int = 2**62
    delay_most: int
    last_delay: int
    jitter_sum: float
    highest_sequence: int
    reordered: int
    octaves: Ints
    """The address of each doubling's counts, which are made when first needed."""
    lost: Ints
    lost_at_source: int
    ever_lost: int
    """With those of the warm-up."""
    in_flight: int
    in_flight_from_warmup: int
    last_echo: int
    round_trips: int
    round_trip_sum: float
    transfer: TransferMeter

    def __init__(self) -> None:
        self.octaves = np.zeros(OCTAVES, np.int64)
        self.lost = np.zeros(len(Loss), np.int64)

    def count_delay(self, delivery: Delivery, memory: Memory) -> None:
        delay = delivery.delay
        if self.delivered > 0:
            self.jitter_sum += abs(delay - self.last_delay)
        self.last_delay = delay
        self.delivered += 1
        self.delivered_bytes += delivery.size
        self.delay_sum += delay
        self.delay_least = min(self.delay_least, delay)
        self.delay_most = max(self.delay_most, delay)
        self.reordered += delivery.sequence < self.highest_sequence
        self.highest_sequence = max(self.highest_sequence, delivery.sequence)

        octave, step = _place_in_histogram(delay)
        if self.octaves[octave] == 0:
            self.octaves[octave] = memory.allocate(8 * STEPS)
        array_at(self.octaves[octave], (STEPS,), np.int64)[step] += 1

    def prefetch_step(self, delay: int) -> None:
        octave, step = _place_in_histogram(delay)
        prefetch(self.octaves[octave] + 8 * step)


def _place_in_histogram(delay: int) -> tuple[int, int]:
    """Octave 0 holds the delays under STEPS nanoseconds, one to a step."""
    octave = bit_length(delay >> STEP_BITS)
    return octave, (delay >> max(0, octave - 1)) & (STEPS - 1)


class Meters(Event):
    """Every meter of a run. As an event, it is due at the end of each interval."""

    flows: tuple[FlowMeter, ...]
    series: IntGrid
    """A row for each of `Series`, with a cell for each interval and flow."""
    sample: int
    warmup: int
    deliveries: Deliveries
    trails: Trails
    history: History
    memory: Memory
    ports: tuple[Port, ...]
    bytes_so_far: IntGrid
    """For each interval, all bytes and data bytes that had crossed links by its end."""
    goodput_bytes: Ints
    """For each interval, what TCP handed to its applications."""
    closed_intervals: int

    def __init__(self, plan: Plan, ports: tuple[Port, ...]) -> None:
        self._kind = Kind.SAMPLE
        self._time = self.sample = plan.sample
        self.warmup = plan.warmup
        self.flows = tuple(FlowMeter() for _ in plan.streams)
        for flow, stream in zip(self.flows, plan.streams, strict=True):
            if stream.transfer is not None:
                flow.transfer.bytes_left = stream.transfer.size or -1
                flow.transfer.ends = stream.times[-1]
        self.series = np.zeros((len(Series), plan.intervals * len(plan.streams)), np.int64)
        most_ports = int(np.bincount(plan.links.source).max())
        self.trails = Trails(len(plan.streams), most_ports, plan.phase_starts)
        self.history = History(plan)
        self.deliveries = Deliveries()
        self.memory = Memory()
        self.ports = ports
        self.bytes_so_far = np.zeros((plan.intervals, 2), np.int64)
        self.goodput_bytes = np.zeros(plan.intervals, np.int64)

    def count_sent(self, meter: SendMeter, packet: Packet) -> None:
        packet._sequence = meter.ever_sent
        meter.ever_sent += 1
        meter.sent += packet.born >= self.warmup
        self.series[Series.SENT, self._cell(packet)] += 1
        self.trails.begin(packet)

    def count_delivered(self, packet: Packet, now: int) -> None:
        self.deliveries.add(packet, now)
        if len(self.deliveries) == BATCH:
            self.catch_up()

    @rare
    def catch_up(self) -> None:
        """Count the deliveries that have only been noted."""
        deliveries, trails = self.deliveries, self.trails
        # Each loop asks for the memory that the next one needs.
        for delivery in deliveries:
            delivery.interval = delivery.born // self.sample
            delivery.phase = trails.phase_at(delivery.born)
            trails.uses[delivery.phase]._prefetch_slot(delivery.trail)
            self.flows[delivery.flow].prefetch_step(delivery.delay)
        for delivery in deliveries:
            trails.uses[delivery.phase]._prefetch_item(delivery.trail, 2)
            cell = self._cell_in(delivery.interval, delivery.flow)
            self.series[Series.DELIVERED, cell] += 1
            self.series[Series.DELAY_SUM, cell] += delivery.delay
            if delivery.born >= self.warmup:
                self.flows[delivery.flow].count_delay(delivery, self.memory)
        for delivery in deliveries:
            use = trails.use_of(delivery)
            self.history.follow(use, delivery.interval)
            use.count(delivery)
        deliveries.length = 0

    def count_lost(self, packet: Packet, cause: int, at_source: bool) -> None:
        self.series[Series.LOST, self._cell(packet)] += 1
        self.series[Series.LOST_AT_SOURCE, self._cell(packet)] += at_source
        flow = self.flows[packet.flow]
        flow.ever_lost += 1
        if packet.born >= self.warmup:
            flow.lost[cause] += 1
            flow.lost_at_source += at_source

    def count_in_flight(self, packet: Packet) -> None:
        flow = self.flows[packet.flow]
        flow.in_flight += packet.born >= self.warmup
        flow.in_flight_from_warmup += packet.born < self.warmup

    @rare
    def count_echo(self, packet: Packet, now: int) -> None:
        """A game's server times each snapshot until the first packet that acknowledges it."""
        flow, cell = self.flows[packet.flow], self._cell(packet)
        if packet._payload <= flow.last_echo:
            return
        flow.last_echo = packet._payload
        round_trip = now - (packet._payload - 1)
        self.series[Series.ROUND_TRIPS, cell] += 1
        self.series[Series.ROUND_TRIP_SUM, cell] += round_trip
        if packet.born >= self.warmup:
            flow.round_trips += 1
            flow.round_trip_sum += round_trip

    def count_received(self, flow: int, size: int, now: int) -> None:
        """TCP has handed `size` more bytes, in order, to the receiving application."""
        transfer = self.flows[flow].transfer
        if now < transfer.ends:
            transfer.received_bytes += size if now >= self.warmup else 0
            self.goodput_bytes[now // self.sample] += size
            transfer.bytes_left -= size
            if transfer.bytes_left == 0:
                transfer.ends = now

    def count_retransmission(self, flow: int, now: int) -> None:
        self.flows[flow].transfer.retransmissions += now >= self.warmup

    def close_due_interval(self, now: int) -> None:
        if now >= (self.closed_intervals + 1) * self.sample:
            self.close_interval(now)

    @rare
    def close_interval(self, now: int) -> None:
        interval = self.closed_intervals
        length = now - interval * self.sample  # the last may be short
        for port in self.ports:
            meter = port._meter
            self.bytes_so_far[interval, 0] += meter.bytes
            self.bytes_so_far[interval, 1] += meter.data_bytes
            # A packet's whole time is counted when it starts, so some may belong to later on.
            busy = min(meter.busy - meter.busy_at_last_sample, length)
            meter.busy_at_last_sample += busy
            self.history.count_busy(port._link, interval, busy)
            if now > self.warmup:
                meter.utilisation_peak = max(meter.utilisation_peak, busy / length)
        self.closed_intervals += 1

    def _cell(self, packet: Packet) -> int:
        return self._cell_in(packet.born // self.sample, packet.flow)

    def _cell_in(self, interval: int, flow: int) -> int:
        return interval * len(self.flows) + flow
