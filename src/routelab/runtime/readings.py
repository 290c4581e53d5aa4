"""Reading the meters at the end of a run, as tables of plain columns."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from routelab.compiled import Floats, IntGrid, Ints, array_at
from routelab.errors import RunError
from routelab.runtime.history import History, step_starts
from routelab.runtime.meters import STEPS, FlowMeter, Series
from routelab.runtime.network import Network
from routelab.runtime.packet import Loss
from routelab.runtime.plan import Plan
from routelab.runtime.port import Port
from routelab.runtime.route_readings import read_routes
from routelab.units import MILLISECOND, SECOND

Columns = dict[str, np.ndarray[Any, Any]]

PERCENTILES = (50, 95, 99)


@dataclass(frozen=True)
class Readings:
    """The tables of one run, with routers as numbers. `docs/results.md` explains each column."""

    summary: Columns
    flows: Columns
    timeline: Columns
    overhead: Columns
    links: Columns
    routes: Columns
    link_history: Columns
    route_history: Columns
    files: dict[str, bytes] = field(default_factory=dict)
    """What a user's programs printed, and the traces of their traffic, by file name."""
    layer_tables: dict[str, Columns] = field(default_factory=dict)
    """What the controller and the shaper have to show, by name."""
    state: bytes | None = None
    """What they have learned, as a file, if the run is to save it."""
    files_read: dict[str, str] = field(default_factory=dict)
    """The digest of each file that a user's code opened, by its path."""


def read_meters(plan: Plan, network: Network, links_at_warmup: Columns, run_s: float) -> Readings:
    meters = network.meters
    series = meters.series.reshape(len(Series), plan.intervals, len(plan.streams))
    counts = _columns(meters.flows, *_FLOW_COUNTS)
    counts |= _columns([source.meter for source in network.sources], "sent", "ever_sent")
    counts["lost_by_cause"] = np.array([flow.lost for flow in meters.flows])
    _check_every_packet(counts, series.sum(axis=1))

    links = _links(plan, network.ports, links_at_warmup)
    flows, whole = _delay_spreads(meters.flows)
    counts["jitter_count"] = np.maximum(counts["delivered"] - 1, 0)
    sums = {name: column.sum(axis=0, keepdims=True) for name, column in counts.items()}
    transfers = _transfers(plan, meters.flows)
    summary = _totals(sums, whole) | {
        **_all_transfers(plan, meters.flows),
        "data_bytes": links["data_bytes"].sum(keepdims=True),
        "control_bytes": links["control_bytes"].sum(keepdims=True),
        "packet_hops": np.array([sum(port._meter.packets for port in network.ports)]),
        "run_s": np.array([run_s]),
        "valid": np.array([True]),
    }
    times = np.arange(plan.intervals) * plan.sample / SECOND
    all_bytes, data_bytes = np.diff(meters.bytes_so_far, axis=0, prepend=0).T
    edges = np.append(step_starts(plan) * plan.sample, plan.duration)
    routes, packets_by_step = read_routes(plan, meters.trails, len(edges) - 1)
    return Readings(
        summary=summary,
        flows={"flow": np.arange(len(plan.streams))} | _totals(counts, flows) | transfers,
        timeline=_timeline(series, times),
        overhead={
            "time_s": times,
            "data_bytes": data_bytes,
            "control_bytes": all_bytes - data_bytes,
            "goodput_bytes": meters.goodput_bytes,
        },
        links=links,
        routes=routes,
        link_history=_link_history(plan, meters.history, edges),
        route_history=_route_history(routes, packets_by_step, edges),
    )


_FLOW_COUNTS = (
    *("delivered", "delivered_bytes", "lost_at_source", "reordered"),
    *("in_flight", "in_flight_from_warmup"),
    *("delay_sum", "jitter_sum", "round_trips", "round_trip_sum"),
)


def _columns(structs: Any, *names: str) -> Columns:
    return {name: np.array([getattr(struct, name) for struct in structs]) for name in names}


def _mean_ms(total_ns: Any, count: Any) -> Floats:
    mean: Floats = np.divide(total_ns, count, out=np.full(count.shape, np.nan), where=count > 0)
    mean /= MILLISECOND
    return mean


def _check_every_packet(counts: Columns, series_sums: Any) -> None:
    ended = counts["delivered"] + counts["lost_by_cause"].sum(axis=1)
    all_ended = series_sums[Series.DELIVERED] + series_sums[Series.LOST]
    all_in_flight = counts["in_flight"] + counts["in_flight_from_warmup"]
    wrong = (counts["sent"] != ended + counts["in_flight"]) | (
        counts["ever_sent"] != all_ended + all_in_flight
    )
    if wrong.any():
        raise RunError(f"in flow {wrong.argmax()}, sent is not delivered + lost + in flight")


def _totals(counts: Columns, spread: Columns) -> Columns:
    lost = counts["lost_by_cause"]
    return {
        "sent": counts["sent"],
        "delivered": counts["delivered"],
        "lost": lost.sum(axis=1),
        "lost_at_source": counts["lost_at_source"],
        "in_flight": counts["in_flight"],
        "delay_mean_ms": _mean_ms(counts["delay_sum"], counts["delivered"]),
        **spread,
        "jitter_ms": _mean_ms(counts["jitter_sum"], counts["jitter_count"]),
        "rtt_mean_ms": _mean_ms(counts["round_trip_sum"], counts["round_trips"]),
        "reordered": counts["reordered"],
        "delivered_bytes": counts["delivered_bytes"],
        **{f"lost_{cause.name.lower()}": lost[:, cause] for cause in Loss},
    }


def _transfers(plan: Plan, flows: tuple[FlowMeter, ...]) -> Columns:
    """TCP's measures, on the row of each flow that sends the data."""
    goodput, retransmissions, completion = np.full((3, len(flows)), np.nan)
    for flow, stream in enumerate(plan.streams):
        if stream.transfer is not None:
            meter, start = flows[flow].transfer, stream.times[0]
            retransmissions[flow] = meter.retransmissions
            if (active := meter.ends - max(start, plan.warmup)) > 0:
                goodput[flow] = 8 * meter.received_bytes / 1e6 / (active / SECOND)
            if meter.bytes_left == 0:
                completion[flow] = (meter.ends - start) / SECOND
    return {"goodput_mbps": goodput, "retransmissions": retransmissions, "completion_s": completion}


def _all_transfers(plan: Plan, flows: tuple[FlowMeter, ...]) -> Columns:
    """Goodput is all bytes over the time that any flow ran. A sum of the flows' own rates would
    count a link twice if they took turns on it."""
    meters = [
        (max(stream.times[0], plan.warmup), flow.transfer)
        for stream, flow in zip(plan.streams, flows, strict=True)
        if stream.transfer is not None
    ]
    active = covered_until = 0
    for start, end in sorted((start, meter.ends) for start, meter in meters):
        active += max(0, end - max(start, covered_until))
        covered_until = max(covered_until, end)
    received = sum(meter.received_bytes for _, meter in meters)
    resent = sum(meter.retransmissions for _, meter in meters)
    return {
        "goodput_mbps": np.array([8 * received / 1e6 / (active / SECOND) if active else np.nan]),
        "retransmissions": np.array([resent if meters else np.nan], np.float64),
    }


def _delay_spreads(flows: tuple[FlowMeter, ...]) -> tuple[Columns, Columns]:
    """The least, the percentiles and the most of delay: for each flow, and for all together."""
    rows = []
    together: dict[int, Ints] = defaultdict(lambda: np.zeros(STEPS, np.int64))
    for flow in flows:
        octaves = np.flatnonzero(flow.octaves).tolist()
        histogram = {each: array_at(flow.octaves[each], (STEPS,), np.int64) for each in octaves}
        rows.append(_spread(histogram, flow.delay_least, flow.delay_most))
        for octave, counts in histogram.items():
            together[octave] += counts
    least = min(flow.delay_least for flow in flows)
    whole = _spread(dict(sorted(together.items())), least, max(flow.delay_most for flow in flows))
    names = ["delay_min_ms", *(f"delay_p{each}_ms" for each in PERCENTILES), "delay_max_ms"]
    return (
        dict(zip(names, np.array(rows).T, strict=True)),
        dict(zip(names, np.array([whole]).T, strict=True)),
    )


def _spread(histogram: dict[int, Ints], least: int, most: int) -> list[float]:
    if not histogram:
        return [np.nan] * (len(PERCENTILES) + 2)
    octaves, counts = list(histogram), np.concatenate(list(histogram.values()))
    running = counts.cumsum()
    delays: list[float] = [least]
    for percentile in PERCENTILES:
        rank = running[-1] * percentile / 100
        place = int(running.searchsorted(rank))
        octave, step = octaves[place // STEPS], place % STEPS
        within = 1 - (running[place] - rank) / counts[place]
        delay = (STEPS + step + within) * 2 ** (octave - 1) if octave else step
        delays.append(min(max(delay, least), most))
    return [delay / MILLISECOND for delay in (*delays, most)]


def _timeline(series: Any, times: Floats) -> Columns:
    _, intervals, flows = series.shape

    def by_flow(column: Series) -> Any:
        return series[column].T.ravel()

    delivered, round_trips = by_flow(Series.DELIVERED), by_flow(Series.ROUND_TRIPS)
    return {
        "flow": np.repeat(np.arange(flows, dtype=np.int32), intervals),
        "time_s": np.tile(times, flows),
        "sent": by_flow(Series.SENT),
        "delivered": delivered,
        "lost": by_flow(Series.LOST),
        "lost_at_source": by_flow(Series.LOST_AT_SOURCE),
        "delay_mean_ms": _mean_ms(by_flow(Series.DELAY_SUM), delivered),
        "rtt_samples": round_trips,
        "rtt_mean_ms": _mean_ms(by_flow(Series.ROUND_TRIP_SUM), round_trips),
    }


def link_totals(ports: tuple[Port, ...]) -> Columns:
    meters = [port._meter for port in ports]
    return _columns(meters, "packets", "bytes", "data_bytes", "busy", "dropped")


def _links(plan: Plan, ports: tuple[Port, ...], at_warmup: Columns) -> Columns:
    totals = {name: column - at_warmup[name] for name, column in link_totals(ports).items()}
    return {
        "source": plan.links.source,
        "target": plan.links.target,
        "packets": totals["packets"],
        "data_bytes": totals["data_bytes"],
        "control_bytes": totals["bytes"] - totals["data_bytes"],
        "dropped": totals["dropped"],
        "utilisation": np.minimum(totals["busy"] / (plan.duration - plan.warmup), 1.0),
        **_columns([port._meter for port in ports], "utilisation_peak", "queue_peak"),
    }


def _link_history(plan: Plan, history: History, edges: Ints) -> Columns:
    step, link = np.nonzero(history.busy)
    return {
        "source": plan.links.source[link],
        "target": plan.links.target[link],
        **_spans(edges, step),
        "utilisation": (history.busy[step, link] / np.diff(edges)[step]).astype(np.float32),
    }


def _route_history(routes: Columns, packets: IntGrid, edges: Ints) -> Columns:
    step, route = np.nonzero(packets.T)
    return {
        **{name: routes[name][route] for name in ("flow", "route")},
        **_spans(edges, step),
        "packets": packets[route, step],
    }


def _spans(edges: Ints, step: Ints) -> Columns:
    return {"start_s": edges[step] / SECOND, "end_s": edges[step + 1] / SECOND}
