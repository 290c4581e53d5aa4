"""A run as flow models: one for each stretch of time in which links and demands hold still.

Flows are packets a second, all of the traffic's mean size, and delays are milliseconds.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from routelab.compiled import Floats
from routelab.runtime.plan import Gaps, Plan
from routelab.theory.delays import Delays
from routelab.theory.idle import IdleNetwork, idle_networks, idle_times
from routelab.theory.model import Demands, FlowModel
from routelab.units import MILLISECOND, SECOND

LINK_DELAYS = ("mm1", "fixed", "bpr")
MOST_STRETCHES = 32
PIECES_OF_A_RAMP = 8


class Stretch(NamedTuple):
    start: int
    end: int
    network: IdleNetwork
    rates: Floats
    """Each flow's packets a second."""
    is_averaged: bool
    """Whether something changes inside it. It then has mean rates and mean links."""

    def bit_rates(self) -> Floats:
        return 8 * self.rates * [stream.sizes.mean for stream in self.network.plan.streams]

    def model(self, link_delay: str = "mm1") -> FlowModel:
        """Of the links that work. Some flow must be sending."""
        plan, bit_rates = self.network.plan, self.bit_rates()
        bits = bit_rates.sum() / self.rates.sum()
        works = np.isfinite(self.network.delay)
        travel = self.network.delay[works] / MILLISECOND
        capacity = 8 * SECOND / self.network.byte_time[works] / bits
        time_scale = SECOND / MILLISECOND
        idle = travel + time_scale / capacity
        delays = {
            "mm1": Delays.mm1(travel, capacity, time_scale),
            "fixed": Delays.fixed(idle, capacity),
            "bpr": Delays.bpr(idle, capacity),
        }[link_delay]
        origin, destination = np.array([(s.source, s.destination) for s in plan.streams]).T
        return FlowModel(
            nodes=plan.routers,
            source=plan.links.source[works],
            target=plan.links.target[works],
            delays=delays,
            demands=Demands.of(origin, destination, bit_rates / bits),
            carries_transit=np.ones(len(plan.routers), np.bool_),
            is_in_ms=True,
        )


def stretches(plan: Plan, edges: Sequence[int] | None = None) -> Iterator[Stretch]:
    """Between `edges`; or else of the whole run, cut where anything changes."""
    pieces = [
        (flow, begin, end, stream.duty * first, stream.duty * last)
        for flow, stream in enumerate(plan.streams)
        for (begin, first), (end, last) in itertools.pairwise(
            zip(stream.times, stream.rates, strict=True)
        )
        if begin < end and first + last > 0
    ]
    flow, begin, end, first, last = np.array(pieces, np.float64).reshape(-1, 5).T
    ramps = np.linspace(begin[first != last], end[first != last], PIECES_OF_A_RAMP + 1)
    changes = [0, *(change.time for change in plan.changes)]
    corners = np.unique(np.concatenate([changes, begin, end, ramps.round().ravel()]))
    spans = list(itertools.pairwise(edges or _edges(plan, corners)))
    for (start, stop), network in zip(spans, _mean_networks(plan, spans), strict=True):
        low, high = begin.clip(start, stop), end.clip(start, stop)
        height = first + (last - first) * ((low + high) / 2 - begin) / (end - begin)
        share = (high - low) / (stop - start)
        rates = np.bincount(flow.astype(np.int64), height * share, len(plan.streams))
        is_ramping = (share[first != last] > 0).any()
        is_averaged = bool(is_ramping or ((start < corners) & (corners < stop)).any())
        yield Stretch(start, stop, network, rates.astype(np.float64), is_averaged)


def _mean_networks(plan: Plan, spans: Sequence[tuple[int, int]]) -> Iterator[IdleNetwork]:
    """A link has its mean bandwidth, which is 0 while it is dead, and its mean delay when alive."""
    first, count = next(idle_networks(plan)), len(plan.links)
    # A row for each spell in which one link holds still, by link and then by time.
    states = [(0, state) for state in plan.links.first_states()]
    states += [(change.time, state) for change in plan.changes for state in change.links]
    states.sort(key=lambda timed: timed[1].link)
    link, begin = np.array([(state.link, time) for time, state in states]).T
    delay, byte_time = np.array([idle_times(state) for _, state in states]).T
    is_links_last = np.diff(link, append=count) > 0
    end = np.where(is_links_last, plan.duration, np.roll(begin, -1))
    works = np.isfinite(delay)
    for start, stop in spans:
        share = works * (end.clip(start, stop) - begin.clip(start, stop)) / (stop - start)
        alive = np.bincount(link, share)
        delays = np.bincount(link, share * np.where(works, delay, 0))
        speed = np.bincount(link, share / byte_time)
        mean_delay = np.divide(delays, alive, out=np.full(count, np.inf), where=alive > 0)
        mean_byte_time = 1 / np.where(alive > 0, speed, 1)
        yield replace(first, start=start, delay=mean_delay, byte_time=mean_byte_time)


def _edges(plan: Plan, corners: Floats) -> list[int]:
    """With too many corners, even steps take their place; but events are kept if they are few."""
    if len(corners) > MOST_STRETCHES:
        events = plan.phase_starts if len(plan.phase_starts) <= MOST_STRETCHES // 2 else 0
        corners = np.append(events, np.linspace(0, plan.duration, MOST_STRETCHES // 2 + 1))
    return sorted({*map(int, corners), plan.duration})


def approximations(plan: Plan) -> list[str]:
    """Where M/M/1 queues differ from this plan's packets, in sentences."""
    streams = [stream for stream in plan.streams if not stream.is_foreign]
    has_loss = plan.links.loss.any() or any(s.loss for c in plan.changes for s in c.links)
    doubts = {
        "Flows that find their own rate, such as TCP, are left out, so the true load is higher.": (
            len(streams) < len(plan.streams)
        ),
        "Some sizes are not exponential. Packets of one fixed size wait half as long.": (
            any(stream.sizes.weights for stream in streams)
        ),
        "Some traffic is not Poisson. Even traffic waits less than the model, and bursts more.": (
            any(stream.gaps != Gaps.EXPONENTIAL or stream.mean_off for stream in streams)
        ),
        "Flows differ in their mean size. The model gives all one size, at the same bit rates.": (
            len({stream.sizes.mean for stream in streams}) > 1
        ),
        "Some links lose packets at random, which the model leaves out.": has_loss,
        "Random failures are left out: this is the network with none.": bool(plan.failures),
    }
    return [sentence for sentence, applies in doubts.items() if applies]
