"""What is measured in each step. Routers write here and never read, so they learn nothing by it."""

from enum import IntEnum

import numpy as np

from routelab.compiled import FloatGrid, IntGrid, Ints, Struct
from routelab.runtime import Packet, Router
from routelab.runtime.network import Network
from routelab.runtime.plan import Plan
from routelab.units import SECOND


class OfLink(IntEnum):
    UTILISATION = 0
    QUEUE = 1
    DROPS = 2
    IS_UP = 3


class OfFlow(IntEnum):
    SENT = 0
    DELIVERED = 1
    LOST = 2
    DELAY_SUM = 3
    SLOWNESS = 4


BUSY, PACKETS, DROPPED = range(3)


class Gauges(Struct):
    """Each reading covers the time since the one before."""

    links: FloatGrid
    """A row for each link, and a column for each of `OfLink`."""
    links_before: IntGrid
    offered_bytes: Ints
    """For each flow."""
    flows: FloatGrid
    """Totals since the run began: a row for each of `OfFlow`, and a column for each flow."""
    delay_scale: float

    def __init__(self, plan: Plan) -> None:
        self.links = np.zeros((len(plan.links), len(OfLink)))
        self.links_before = np.zeros((len(plan.links), 3), np.int64)
        self.offered_bytes = np.zeros(len(plan.streams), np.int64)
        self.flows = np.zeros((len(OfFlow), len(plan.streams)))
        self.delay_scale = SECOND

    def clear(self) -> None:
        for array in (self.links_before, self.offered_bytes, self.flows):
            array.fill(0)

    def count_offer(self, packet: Packet) -> None:
        self.offered_bytes[packet.flow] += packet._data_size

    def count_delivery(self, router: Router, packet: Packet) -> None:
        delay = router.now - packet.born
        self.flows[OfFlow.DELIVERED, packet.flow] += 1
        self.flows[OfFlow.DELAY_SUM, packet.flow] += delay / SECOND
        self.flows[OfFlow.SLOWNESS, packet.flow] += delay / (delay + self.delay_scale)

    def read(self, network: Network, elapsed: int) -> None:
        before = self.links_before
        for link in range(len(before)):
            port = network.ports[link]
            meter = port._meter
            # A packet's whole time is counted when it starts, so some may belong to later on.
            busy = min(meter.busy - before[link, BUSY], elapsed)
            sent = meter.packets - before[link, PACKETS]
            dropped = meter.dropped - before[link, DROPPED]
            before[link, BUSY] += busy
            before[link, PACKETS], before[link, DROPPED] = meter.packets, meter.dropped
            self.links[link, OfLink.UTILISATION] = busy / max(1, elapsed)
            self.links[link, OfLink.QUEUE] = min(1.0, port.fill)
            self.links[link, OfLink.DROPS] = dropped / max(1, dropped + sent)
            self.links[link, OfLink.IS_UP] = port.is_up
        for flow in range(len(self.offered_bytes)):
            self.flows[OfFlow.SENT, flow] = network.sources[flow].meter.ever_sent
            self.flows[OfFlow.LOST, flow] = network.meters.flows[flow].ever_lost
