"""The load that shortest-path routing puts on each link, before any packet is simulated."""

from typing import NamedTuple

import numpy as np

from routelab.compiled import FloatGrid, Floats, Ints
from routelab.runtime.plan import Links, Plan
from routelab.theory.paths import on_shortest_paths

MOST_MOMENTS = 64
CELLS_AT_ONCE = 500_000
"""Destinations times links. It bounds the memory."""


class ShortestPathLoad(NamedTuple):
    utilisation: Floats
    """What each link is offered over what it can carry, when that is highest. May exceed 1."""
    packet_hops: float
    """The link crossings of all data in the run, if none is lost."""


def shortest_path_load(plan: Plan, costs: Ints) -> ShortestPathLoad:
    """Traffic splits evenly where paths tie. The links are as they start: events are ignored."""
    links, routers, sent = plan.links, len(plan.routers), _sent(plan)
    source, destination = np.array([(each.source, each.destination) for each in plan.streams]).T
    destinations, at_once = np.unique(destination), max(1, CELLS_AT_ONCE // len(links))
    carried = np.zeros((len(links), sent.shape[1]))
    for first in range(0, len(destinations), at_once):
        some = destinations[first : first + at_once]
        ways = _Ways(links, costs, routers, some)
        own = np.isin(destination, some)
        states = some.searchsorted(destination[own]) * routers + source[own]
        ways.carry(states, sent[own], carried)
    return ShortestPathLoad(carried[:, :-1].max(axis=1) / links.bandwidth, carried[:, -1].sum())


def _sent(plan: Plan) -> FloatGrid:
    """A row for each flow: its bit rate at each busy moment, and last its number of packets."""
    moments = _busy_moments(plan)
    sent = np.empty((len(plan.streams), len(moments) + 1))
    for row, stream in zip(sent, plan.streams, strict=True):
        rates = np.interp(moments, stream.times, stream.rates, left=0, right=0)
        row[:-1], row[-1] = 8 * stream.sizes.mean * stream.duty * rates, stream.expected_packets()
    return sent


def _busy_moments(plan: Plan) -> Floats:
    """Just before and just after each corner of any flow's rate, where a peak must lie."""
    corners = np.array(sorted({time for stream in plan.streams for time in stream.times}))
    moments: Floats = np.sort(np.concatenate([corners - 0.5, corners + 0.5]))
    return moments[:: -(-len(moments) // MOST_MOMENTS)]


class _Ways:
    """The ways on from each state, which is one of some destinations and a router."""

    def __init__(self, links: Links, costs: Ints, routers: int, destinations: Ints) -> None:
        order, _ = links.by_router(routers)
        onward = on_shortest_paths(links, costs, routers, destinations.tolist())
        row, place = np.array([is_onward[order] for is_onward in onward]).nonzero()
        self.link = order[place]
        self.next_state = row * routers + links.target[self.link]
        state = row * routers + links.source[self.link]  # in rising order
        self.count = np.bincount(state, minlength=len(destinations) * routers)
        self.first = self.count.cumsum() - self.count

    def carry(self, states: Ints, traffic: FloatGrid, carried: FloatGrid) -> None:
        """Move each row of `traffic` from its state to its destination, all of them a hop at a
        time, and add it to the rows of `carried` of the links that it takes."""
        while len(states):
            count = self.count[states]  # 0 at the destination
            row = np.repeat(np.arange(len(states)), count)
            rank = np.arange(len(row)) - (count.cumsum() - count)[row]
            way = self.first[states[row]] + rank
            shares = traffic[row] / count[row, None]
            used, sums = _summed(self.link[way], shares)
            carried[used] += sums
            states, traffic = _summed(self.next_state[way], shares)


def _summed(keys: Ints, rows: FloatGrid) -> tuple[Ints, FloatGrid]:
    """The distinct keys, and the sum of the rows of each."""
    order = keys.argsort(kind="stable")
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    return keys[order[firsts]], np.add.reduceat(rows[order], firsts)
