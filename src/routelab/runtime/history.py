"""The meter of where the traffic went over time: each link's load, and each route's packets.

Its steps are coarser than the samples, so that it stays small however long the run and however
large the network.
"""

import numpy as np

from routelab.compiled import IntGrid, Ints, Memory, Struct, array_at, rare
from routelab.runtime.plan import Plan
from routelab.runtime.trails import RouteUse

MOST_STEPS, FEWEST_STEPS = 60, 6
MOST_LOADS = 250_000
"""Steps times ways of links, unless that would leave fewer than the fewest steps."""


def step_starts(plan: Plan) -> Ints:
    """The first interval of each step. Steps are even, but an event also starts one if few do."""
    most = min(max(MOST_LOADS // len(plan.links), FEWEST_STEPS), MOST_STEPS)
    events = np.unique(plan.phase_starts[1:] // plan.sample)
    events = events[events < plan.intervals] if len(events) <= most // 6 else events[:0]
    least = plan.intervals / (most - len(events))
    rounded = (digit * 10**power for power in range(19) for digit in (1, 2, 3, 5))
    length = next(length for length in rounded if length >= least)
    return np.union1d(np.arange(0, plan.intervals, length), events)


class History(Struct):
    step_of: Ints
    """For each interval."""
    busy: IntGrid
    """For each step and way of a link, the time spent sending."""
    memory: Memory

    def __init__(self, plan: Plan) -> None:
        starts = step_starts(plan)
        self.step_of = starts.searchsorted(np.arange(plan.intervals), "right").astype(np.int64) - 1
        self.busy = np.zeros((len(starts), len(plan.links)), np.int64)
        self.memory = Memory()

    def count_busy(self, link: int, interval: int, time: int) -> None:
        self.busy[self.step_of[interval], link] += time

    def follow(self, use: RouteUse, interval: int) -> None:
        """Call it before `use` counts a packet that was sent in `interval`."""
        if use.step != self.step_of[interval]:
            self._file(use)
            use.step = self.step_of[interval]

    @rare
    def _file(self, use: RouteUse) -> None:
        if use.filed == use.packets:
            return
        steps = self.busy.shape[0]
        if use.by_step == 0:  # only now, since most routes that are tried are never used again
            use.by_step = self.memory.allocate(8 * steps)
        array_at(use.by_step, (steps,), np.int64)[use.step] += use.packets - use.filed
        use.filed = use.packets
