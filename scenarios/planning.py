"""Laying a scenario's traffic and events on its topology, which gives the plan."""

import hashlib
import itertools
from dataclasses import replace
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import numpy as np

from routelab.errors import InputError
from routelab.imports import no_garbage_collection
from routelab.runtime.plan import Links, Plan
from routelab.scenarios.changes import Step, plan_changes
from routelab.scenarios.checks import PlacedError, within
from routelab.scenarios.events import Event
from routelab.scenarios.failures import plan_failures
from routelab.scenarios.flows import MOST_FLOWS, plan_streams
from routelab.scenarios.picks import Picker
from routelab.scenarios.series import MOST_STEPS
from routelab.topologies import Topology
from routelab.topologies.reach import Reach
from routelab.units import format_time, nanoseconds

if TYPE_CHECKING:
    from routelab.scenarios.scenario import Scenario

MOST_TIMELINE_ROWS = 50_000_000
PLANNED = (
    *("topology", "duration", "warmup", "sample"),
    *("flows", "traffic", "events", "series", "failures"),
)
"""The keys of a scenario that its planning reads."""


def plan_links(topology: Topology) -> Links:
    numbers = {router.name: number for number, router in enumerate(topology.routers)}
    ways = topology.directions()
    return Links(
        source=np.array([numbers[source] for source, _, _ in ways], np.int64),
        target=np.array([numbers[target] for _, target, _ in ways], np.int64),
        bandwidth=np.array([way.bandwidth for *_, way in ways], np.float64),
        delay=np.array([way.delay for *_, way in ways], np.int64),
        loss=np.array([way.loss for *_, way in ways], np.float64),
        queue_limit=np.array([way.queue.amount for *_, way in ways], np.int64),
        queue_in_bytes=np.array([way.queue.in_bytes for *_, way in ways], np.bool_),
        given_cost=np.array([way.cost or 0 for *_, way in ways], np.int64),
    )


class Planning:
    """Raises `InputError` where a part of the scenario does not fit the topology."""

    @no_garbage_collection()
    def __init__(self, scenario: "Scenario") -> None:
        reach, links = Reach(scenario.topology), plan_links(scenario.topology)
        numbers = {name: number for number, name in enumerate(reach.neighbours)}
        duration = nanoseconds(scenario.duration)
        _check_flows(scenario, reach)
        flows = sum(len(x.sources) * x.count * (1 + x.has_way_back) for x in scenario.flows)
        _check_size(scenario, flows)
        streams = list(plan_streams(scenario.flows, numbers, duration))

        self.traffic_notes: list[str] = []
        self.demands_cut_off = 0
        if traffic := scenario.traffic:
            with within("traffic"):
                offer = traffic.offer(scenario.topology, reach, links)
                streams += traffic.streams(offer, numbers, duration)
            self.traffic_notes, self.demands_cut_off = offer.notes, offer.cut_off
            _check_size(scenario, len(streams))

        calm = Plan(
            routers=tuple(numbers),
            diameter=reach.diameter(),
            links=links,
            streams=tuple(streams),
            changes=(),
            duration=duration,
            warmup=nanoseconds(scenario.warmup),
            sample=nanoseconds(scenario.sample),
        )
        self.events: list[Event] = []
        """With names in place of rules."""
        self.series_notes: dict[int, str] = {}
        """By their place in the scenario, for those that have a step before the end."""
        picker = Picker(calm)
        changes = plan_changes(self._steps(scenario, reach, picker), calm)
        failing = []
        for index, failures in enumerate(scenario.failures):
            with within("failures", index):
                failing.append((failures, failures.victims(reach, picker)))
        self.failure_notes = [failures.describe(victims) for failures, victims in failing]
        processes = tuple(plan_failures(failing, calm)) if failing else ()
        self.plan = replace(calm, changes=tuple(changes), failures=processes)
        self.pick_remarks = list(picker.remarks)

    def _steps(self, scenario: "Scenario", reach: Reach, picker: Picker) -> list[Step]:
        steps: list[Step] = []
        for index, series in enumerate(scenario.series):
            with within("series", index):
                every = series.steps(index, reach, picker, picker.plan.duration)
                own = list(itertools.islice(every, MOST_STEPS + 1))
                if len(steps) + len(own) > MOST_STEPS:
                    raise InputError(
                        f"the series come to over {MOST_STEPS:,} steps in a run. Thin them out."
                    )
            if own:
                self.series_notes[index] = series.describe(own)
            steps += own
        for index, event in enumerate(scenario.events):
            with within("events", index):
                self.events.append(event.placed(reach, picker))
        return steps + [event.step(index) for index, event in enumerate(self.events)]


_in_use: WeakValueDictionary[tuple[Topology, bytes], Planning] = WeakValueDictionary()


def planning_of(scenario: "Scenario") -> Planning:
    """Scenarios that differ only in their entries or seeds, as a sweep's often do, share one."""
    keys = scenario.model_dump(include=set(PLANNED) - {"topology"}, exclude_none=True)
    problem = scenario.topology, hashlib.sha256(repr(keys).encode()).digest()
    if (planning := _in_use.get(problem)) is None:
        planning = _in_use[problem] = Planning(scenario)
    return planning


def _check_flows(scenario: "Scenario", reach: Reach) -> None:
    for index, flow in enumerate(scenario.flows):
        with within("flows", index, "destination"):
            reach.check(flow.destination)
        for source in flow.sources:
            with within("flows", index, "source"):
                reach.check(source)
            if not reach.connects(source, flow.destination):
                raise PlacedError(
                    ["flows", index],
                    f"there is no path from {source!r} to {flow.destination!r}. "
                    "Add a link that joins them, or remove the flow.",
                )


def _check_size(scenario: "Scenario", flows: int) -> None:
    if not scenario.flows and scenario.traffic is None:
        raise PlacedError(["flows"], "there is no traffic. Add [[flows]] or [traffic].")
    if flows > MOST_FLOWS:
        raise PlacedError(["flows"], f"there are {flows:,}. Give from 1 to {MOST_FLOWS:,}.")
    duration, sample = nanoseconds(scenario.duration), nanoseconds(scenario.sample)
    if (rows := flows * -(-duration // sample)) > MOST_TIMELINE_ROWS:
        enough = format_time(10 ** len(str(duration * flows // MOST_TIMELINE_ROWS)))
        raise PlacedError(
            ["sample"],
            f"a run's time series would have {rows:,} rows, and the limit is "
            f'{MOST_TIMELINE_ROWS:,}. Set sample = "{enough}".',
        )
