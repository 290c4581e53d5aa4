"""What a study will take, said before it starts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from routelab.backends import BACKENDS
from routelab.controllers.ospf import link_costs
from routelab.errors import counted
from routelab.runtime.plan import Plan
from routelab.scenarios import Point
from routelab.store import EntryRecord, Manifest, RunRecord
from routelab.theory import shortest_path_load
from routelab.units import SECOND, nanoseconds

# Rough, from the benchmarks. They only shape the estimate.
LEARNER_COST = 5
"""The time that a learning controller takes, with its control packets, over OSPF's."""
START_UP_SECONDS = 2
SECONDS_A_ROW = 1e-6
"""Of a flow's time series."""
SECONDS_A_RUN = 0.03
SECONDS_A_FLOW = 2e-4
SECONDS_A_PLAIN_HOP = 30e-6
SECONDS_TO_BUILD_A_NETWORK = 15
HELLOS_UNTIL_FRR_IS_READY = 3


@dataclass(frozen=True)
class Forecast:
    runs: int
    already_done: int
    workers: int
    seconds: float
    """A rough guess, without the first compilation."""
    busiest_link: tuple[str, str]
    busiest_load: float
    """What that link is offered under shortest paths, as a share of its bandwidth."""
    points: int = 1
    shared: int = 0
    """The runs of a sweep that are the same as one at an earlier point, and so are not done."""

    def __str__(self) -> str:
        time = f"{self.seconds:.0f} s" if self.seconds < 120 else f"{self.seconds / 60:,.0f} min"
        done = f" ({self.already_done:,} already done)" if self.already_done else ""
        points = f" at {self.points:,} points" if self.points > 1 else ""
        shared = f" Sharing runs between points saves {self.shared:,}." if self.shared else ""
        cores = counted(self.workers, "core")
        return (
            f"{counted(self.runs, 'run')}{points}{done}, about {time} on {cores}"
            f" once compiled.{shared}\n"
            f"Under shortest paths the busiest link{' of any point' if points else ''}, "
            f"{' to '.join(self.busiest_link)}, has a load of {100 * self.busiest_load:,.1f}%."
        )


def forecast(
    points: Sequence[Point], manifest: Manifest, left: Sequence[RunRecord], workers: int
) -> Forecast:
    runs_at: dict[int, list[RunRecord]] = defaultdict(list)
    for run in left:
        runs_at[run.point].append(run)
    seconds, loads, busiest = 0.0, {}, []
    for point, record in zip(points, manifest.points, strict=True):
        plan = point.scenario.plan()
        rule = ["auto", *(entry.ospf["cost"] for entry in record.entries if entry.ospf)][-1]
        if (record.key, rule) not in loads:
            loads[record.key, rule] = shortest_path_load(plan, link_costs(plan.links, rule))
        load = loads[record.key, rule]
        busiest.append((load.utilisation.max(), plan.ends_of(int(load.utilisation.argmax()))))
        entries = {entry.label: entry for entry in record.entries}
        plain = {entry.label for entry in point.scenario.entries() if entry.is_plain}
        for run in runs_at[point.number]:
            hops = load.packet_hops / workers
            seconds += _seconds(plan, entries[run.label], run, hops, run.label in plain)
    runs = len(manifest.distinct_runs())
    busiest_load, busiest_link = max(busiest, key=lambda each: each[0])
    return Forecast(
        runs=runs,
        already_done=runs - len(left),
        workers=workers,
        seconds=START_UP_SECONDS + float(seconds),
        busiest_link=busiest_link,
        busiest_load=float(busiest_load),
        points=len(points),
        shared=len(manifest.runs) - runs,
    )


def _seconds(plan: Plan, entry: EntryRecord, run: RunRecord, hops: float, is_plain: bool) -> float:
    if BACKENDS[run.backend].is_real_time:
        return (plan.duration + _wait_for_frr(entry)) / SECOND + SECONDS_TO_BUILD_A_NETWORK
    cost = 1 if entry.routing == "ospf" else LEARNER_COST
    cost += entry.is_shaped  # for its acknowledgements
    storing = SECONDS_A_RUN + len(plan.streams) * (SECONDS_A_FLOW + SECONDS_A_ROW * plan.intervals)
    in_python = is_plain * hops * SECONDS_A_PLAIN_HOP
    return storing + in_python + cost * hops / BACKENDS[run.backend].hops_a_second


def _wait_for_frr(entry: EntryRecord) -> int:
    if entry.ospf is None or not entry.is_frr_on_mininet:
        return 0
    return HELLOS_UNTIL_FRR_IS_READY * nanoseconds(entry.ospf["hello_interval"])
