"""What was run, in enough detail for a reader to judge whether the comparison was fair."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from routelab.analysis.periods import event_numbers, events_in_order
from routelab.analysis.table import Table
from routelab.analysis.wording import listed, moment, number, percent, shortened, span
from routelab.errors import counted
from routelab.scenarios import Flow, Scenario
from routelab.store import Results
from routelab.units import MILLISECOND, SECOND, format_bandwidth

MOST_LISTED = 12
_COST_RULES = {
    "given": "those that the topology gives",
    "optimised": "searched for every flow at its peak rate, before any event, as if ties split "
    "traffic evenly (they split it by flow, which is even only for many flows)",
}


def setup_table(results: Results) -> Table:
    scenario, topology = results.scenario, results.scenario.topology
    ways = [way for _, _, way in topology.directions()]
    queues = Counter(
        f"{way.queue.amount:,} {'B' if way.queue.in_bytes else 'packets'}" for way in ways
    )
    seeds = scenario.seed_list()
    size = f"{counted(len(topology.routers), 'router')}, {counted(len(topology.links), 'link')}"
    facts = {
        "Network": [f"{topology.name}: {size}.", *topology.notes],
        "Links": [
            f"Bandwidth {_range([way.bandwidth for way in ways], format_bandwidth)}; "
            f"delay {_range([way.delay / MILLISECOND for way in ways], number)} ms; "
            f"random loss {_range([100 * way.loss for way in ways], percent)}."
        ],
        "Queues": [f"{listed([queue for queue, _ in queues.most_common()], MOST_LISTED)}."],
        "Time": [
            f"{scenario.duration}, sampled every {scenario.sample}; warm-up {scenario.warmup}."
        ],
        "Seeds": [f"{_range(seeds, str)}, the same for every entry."],
        "Traffic": shortened(_traffic(scenario), MOST_LISTED),
        "Events": shortened(_events(scenario), MOST_LISTED),
        "Series": shortened([*scenario.planning().series_notes.values()], MOST_LISTED),
        "Random failures": shortened(scenario.planning().failure_notes, MOST_LISTED),
        "Versions": [_settings(results.manifest.versions)],
    }
    return Table.of_facts("Set-up", facts)


def entries_table(results: Results) -> Table:
    has_costs = results.scenario.topology.links[0].cost is not None
    facts = {}
    for entry in results.manifest.entries:
        role = " (the baseline)" if entry.is_baseline else ""
        shaping = f", shaping {entry.shaping}" if entry.is_shaped else ""
        lines = [f"Routing {entry.routing}{role}{shaping}."]
        if entry.parameters and entry.parameters != entry.ospf:
            lines.append(_settings(entry.parameters))
        if entry.shaping_parameters:
            lines.append(f"Shaper: {_settings(entry.shaping_parameters)}")
        for state in entry.states:
            lines.append(
                f"{state.name} starts from what it learned under "
                f"{'seeds' if state.seeds[1:] else 'seed'} {_value(state.seeds)}, and "
                f"{'is frozen' if state.is_frozen else 'goes on learning'}."
            )
        if entry.ospf is None:
            lines.append("It runs without OSPF.")
        else:
            if entry.routing != "ospf":
                lines.append("It runs beside OSPF, can read its costs, and pays for its messages.")
            timers = dict(entry.ospf)
            cost, _ = timers.pop("cost"), timers.pop("on_mininet")
            if entry.routing == "ospf" and "mininet" in results.manifest.versions:
                router = "FRR" if entry.is_frr_on_mininet else "the model, not FRR"
                lines.append(f"On Mininet it is {router}.")
            cost = ("given" if has_costs else "delay") if cost == "auto" else cost
            rule = _COST_RULES.get(cost, f"set by {cost}")
            later = "the policy scales them at each step" if entry.sets_costs else "never change"
            lines.append(f"OSPF's costs are {rule}, and {later}. Timers: {_settings(timers)}")
        facts[entry.label] = lines
    return Table.of_facts("Entries", facts)


def _range(values: Sequence[float], write: Callable[[float], str]) -> str:
    return span(min(values), max(values), write)


def _settings(settings: Mapping[str, Any]) -> str:
    equals = "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}"
    return ", ".join(
        f"{key}{equals}{_value(value)}" for key, value in settings.items() if value is not None
    )


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"({' '.join(map(_value, value.values()))})"
    if isinstance(value, list):
        return f"[{listed([_value(each) for each in value], MOST_LISTED, ', ')}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _traffic(scenario: Scenario) -> list[str]:
    """A line for each kind of flow."""
    kinds: dict[str, list[Flow]] = {}
    for flow in scenario.flows:
        left_out = {"source", "destination", "model", "packets"}
        keys = flow.model_dump(exclude=left_out, exclude_defaults=True)
        keys |= {"packets": len(flow.packets)} if flow.packets else {}
        kinds.setdefault(f"{flow.model}, {_settings(keys)}", []).append(flow)
    lines = []
    if traffic := scenario.traffic:
        keys = traffic.model_dump(exclude={"matrix", *traffic.idle_keys()}, exclude_defaults=True)
        keys |= traffic.pattern().model_dump(include={"model", "size"}, exclude_none=True)
        lines.append(" ".join([*scenario.planning().traffic_notes, f"{_settings(keys)}."]))
    for kind, flows in kinds.items():
        ends = [f"{source} to {flow.destination}" for flow in flows for source in flow.sources]
        lines.append(f"{len(ends):,} of {kind}: {listed(ends, MOST_LISTED)}.")
    return lines


def _events(scenario: Scenario) -> list[str]:
    numbers = event_numbers(scenario)
    return [
        f"{numbers[event.time]}. At {moment(event.time / SECOND)}, {event.describe()}."
        for event in events_in_order(scenario)
    ] or ["None."]
