"""Delay on a network with no queues: the least that any routing could give a flow."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from routelab.compiled import Floats
from routelab.runtime.plan import LinkState, Plan
from routelab.theory.paths import distances_from
from routelab.units import SECOND


@dataclass(frozen=True)
class IdleNetwork:
    """The links as they are from one change to the next. Delays are nanoseconds, and count the
    time to send a flow's mean packet, without any controller's header, at every hop."""

    plan: Plan
    start: int
    delay: Floats
    """Infinite where the link passes nothing."""
    byte_time: Floats

    def route_delay(self, flow: int, path: Sequence[int]) -> float:
        size, total = self.plan.streams[flow].sizes.mean, 0.0
        for ends in itertools.pairwise(path):
            delay, byte_time = self._times[ends]
            total += delay + size * byte_time
        return total

    @cached_property
    def _times(self) -> dict[tuple[int, int], tuple[float, float]]:
        """By a link's ends. Plain numbers are much quicker to look up one at a time."""
        links = self.plan.links
        ends = zip(links.source.tolist(), links.target.tolist(), strict=True)
        times = zip(self.delay.tolist(), self.byte_time.tolist(), strict=True)
        return dict(zip(ends, times, strict=True))

    def best_routes(self) -> list[tuple[float, list[int]]]:
        """Each flow's least delay, and one path that has it: infinity and none if it is cut off."""
        plan = self.plan
        flows: dict[float, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for flow, stream in enumerate(plan.streams):
            flows[stream.sizes.mean][stream.source].append(flow)
        best: list[tuple[float, list[int]]] = [(np.inf, [])] * len(plan.streams)
        for size, by_source in flows.items():
            graph = plan.links.source, plan.links.target, self.delay + size * self.byte_time
            for source, delays, previous in distances_from([*by_source], len(plan.routers), *graph):
                for flow in by_source[source]:
                    path = [plan.streams[flow].destination]
                    if np.isfinite(delays[path[0]]):
                        while path[-1] != source:
                            path.append(int(previous[path[-1]]))
                        best[flow] = float(delays[path[0]]), path[::-1]
        return best


def idle_networks(plan: Plan) -> Iterator[IdleNetwork]:
    """One for the start and one for each change, in order. Random failures are left out."""
    links = plan.links
    changes = {change.time: change.links for change in plan.changes}
    delay, byte_time = np.where(links.loss < 1, links.delay, np.inf), 8 * SECOND / links.bandwidth
    for start in sorted({0, *changes}):
        delay, byte_time = delay.copy(), byte_time.copy()
        for state in changes.get(start, ()):
            delay[state.link], byte_time[state.link] = idle_times(state)
        yield IdleNetwork(plan, start, delay, byte_time)


def idle_times(state: LinkState) -> tuple[float, float]:
    """A link's delay, which is infinite if it passes nothing, and its time to send a byte."""
    return state.delay if state.passes and state.loss < 1 else np.inf, 8 * SECOND / state.bandwidth
