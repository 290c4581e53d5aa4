"""Parts of a scenario that can have no effect. Shortening a study makes these, so they are
remarked on and not refused."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from routelab.errors import counted
from routelab.scenarios.layers import BASELINE, UNSHAPED
from routelab.units import format_time, nanoseconds, packets_per_second

if TYPE_CHECKING:
    from routelab.scenarios.scenario import Scenario


def idle_parts(scenario: "Scenario") -> Iterator[str]:
    duration, warmup = nanoseconds(scenario.duration), nanoseconds(scenario.warmup)
    planning = scenario.planning()
    too_late = f"never happens: the run ends at {scenario.duration}."
    for event in planning.events:
        if event.time >= duration:
            yield f"The event at {event.at} ({event.describe()}) {too_late}"
    yield from planning.pick_remarks
    for index in range(len(scenario.series)):
        if index not in planning.series_notes:
            yield f"The first step of series[{index}] {too_late}"
    for index, failures in enumerate(scenario.failures):
        if nanoseconds(failures.start) >= duration:
            yield f"The start of failures[{index}] at {failures.start} {too_late}"
    flows = {f"flows[{index}]": flow for index, flow in enumerate(scenario.flows)}
    if traffic := scenario.traffic:
        flows["traffic"] = traffic.pattern()
        if cut_off := planning.demands_cut_off:
            yield f"The matrix leaves out {counted(cut_off, 'demand')} with no path."
        for key in traffic.idle_keys():
            yield f"traffic.{key} has no effect on this kind of matrix."
    for name, flow in flows.items():
        stop = nanoseconds(flow.stop or scenario.duration)
        rates = [rate for rate in (flow.rate, *(change.rate for change in flow.changes)) if rate]
        if nanoseconds(flow.start) >= duration:
            yield f"The start of {name} at {flow.start} {too_late}"
        elif flow.packets and nanoseconds(flow.start) + flow.packets.times[0] >= min(
            stop, duration
        ):
            first = format_time(int(flow.packets.times[0]))
            yield f"{name} sends nothing: its trace's first packet comes only after {first}."
        elif stop <= warmup:
            yield f"{name} stops within the warm-up, so it is not in the totals."
        elif rates and not any(packets_per_second(rate, 1) for rate in rates):
            yield f"{name} has a rate of 0 throughout."
        for change in flow.changes:
            if nanoseconds(change.at) >= min(stop, duration):
                yield f"The change of {name} at {change.at} never happens: the flow is over."
    labels = {part.label for entry in scenario.entries() for part in entry.parts}
    for routing in scenario.routing:
        if (label := routing.label or BASELINE) not in labels and routing.name == BASELINE:
            yield f"The entry {label!r} is not run: it is the baseline, and that is switched off."
    for shaping in scenario.shaping:
        if (label := shaping.part().label) not in labels and shaping.name != UNSHAPED:
            yield f"The shaper {label!r} is not run: every routing has shaped = false."


def learning_remarks(scenario: "Scenario") -> Iterator[str]:
    parts = {part.label: part for entry in scenario.entries() for part in entry.parts}
    if scenario.save_state and not any(part.cls.learned_fields for part in parts.values()):
        yield "No state is saved: nothing here has `learned_fields`."
    for label, part in parts.items():
        if part.not_paid_for:
            yield (
                f"{label} is central: it {part.not_paid_for}. It pays no bandwidth, delay or loss "
                "for that, and no failure cuts it off, which flatters it."
            )
        if part.state and (again := sorted({*part.state.seeds} & {*scenario.seed_list()})):
            yield (
                f"{label} was trained on {'seeds' if again[1:] else 'seed'} "
                f"{', '.join(map(str, again))}, which this study uses again. It meets the traffic "
                "that it learned from, which may flatter it. "
                f"For a fair test, add --first-seed {max(part.state.seeds) + 1}."
            )
