"""Scout against CPN, OSPF and the optimum, on networks that it was not tuned on.

It needs the extra `zoo`, and `ns3` for the part `tcp`. A seed draws the flows too. Each figure is
over all networks and seeds, and its 95% interval comes from drawing the networks again.
"""

import argparse
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from work import random_pairs

import routelab
from routelab import Event, Flow, Routing, Scenario, Sizes, topologies
from routelab.backends import backend_named
from routelab.runtime.plan import Plan
from routelab.runtime.readings import Readings
from routelab.scenarios import Traffic
from routelab.theory import idle_networks
from routelab.topologies import Topology


def zoo(names: str) -> dict[str, dict[str, Any]]:
    return {f"zoo:{name}": {} for name in names.split()}


NETWORKS = {
    "tuning": zoo("Aarnet Arnes Belnet2006 Goodnet Oxford Rediris Xeex")
    | {"switch46": {}, "random-backbone:24": {"seed": 1}, "grid:4x4": {}},
    "unseen": zoo("Abilene Abvt Aconet Ans AttMpls Bics BtEurope BtNorthAmerica Cernet Geant2012")
    | zoo("HiberniaUs Iij Internetmci Janetbackbone Quest Renater2010 Surfnet Uunet")
    | {"random-backbone:20": {"seed": 101}, "random-backbone:40": {"seed": 102}}
    | {"waxman:30": {"seed": 103}, "barabasi-albert:30": {"seed": 104}}
    | {"fat-tree:4": {}, "ring:12": {}},
}
NEAR_BEST = 1.01
PHASE_S = 60
EXPONENTIAL = Sizes(distribution="exponential", mean="500B")
QUICK_OSPF = Routing(name="ospf", hello_interval="1s")
ABLATIONS: dict[str, dict[str, Any]] = {
    "scout": {},
    "own delay, not marginal": {"marginal": False},
    "no notices": {"notices": False},
    "all move at once": {"step": 1000.0},
    "no homing": {"homing": 0},
    "no long memory": {"memory": "200ms"},
}
Rows = Iterator[dict[str, Any]]


def light_flows(network: Topology, count: int, seed: int) -> list[Flow]:
    pairs = random_pairs(network, count, seed)
    return [Flow(source=one, destination=other, model="cbr", rate="30pps") for one, other in pairs]


def simulate(scenario: Scenario, label: str, seed: int, on: str = "sim") -> tuple[Plan, Readings]:
    plan, entry = scenario.plan(), next(x for x in scenario.entries() if x.label == label)
    return plan, backend_named(on).run_class()(plan, entry.stack(plan), seed).finish()


def settling(plan: Plan, readings: Readings) -> Iterator[pd.DataFrame]:
    """For each phase, and each flow whose best route it changed: when the flow first took a
    near-best route, and whether it kept to one for the last tenth of the phase."""
    routes, old_best = pd.DataFrame(readings.routes), None
    for idle in idle_networks(plan):
        least, best = zip(*idle.best_routes(), strict=True)
        start, found = idle.start / 1e9, []
        for flow, used in routes[routes.phase_s == start].groupby("flow"):
            if old_best and idle.route_delay(flow, old_best[flow]) <= NEAR_BEST * least[flow]:
                continue
            delays = np.array([idle.route_delay(flow, path) or np.inf for path in used.path])
            is_good = delays <= NEAR_BEST * least[flow]
            # What the next event turns aside on its way still counts in this phase.
            bad = used[~is_good & (used.first_s < start + PHASE_S - 1)]
            reached = min(used.first_s[is_good], default=np.inf) - start
            found.append((reached, is_good.any() and all(bad.last_s < start + 0.9 * PHASE_S)))
        yield pd.DataFrame(found, columns=["reached_s", "settled"])
        old_best = best


def light(network: Topology, seed: int) -> Rows:
    """The busiest link gains 40 ms, and later, when little uses it, loses them again."""
    events = [
        Event(at=f"{phase * PHASE_S}s", link="busiest", add_delay=change)
        for phase, change in ((1, "40ms"), (2, "-40ms"))
    ]
    common = {"topology": network, "flows": light_flows(network, 20, seed), "events": events}
    common |= {"duration": f"{3 * PHASE_S}s", "sample": f"{PHASE_S}s"}
    for entry, name, cost in (
        ("scout", "scout", "delay"),
        ("scout, OSPF by hops", "scout", "hops"),
        ("cpn", "cpn", "delay"),
    ):
        scenario = Scenario(routing=[Routing(name=name), Routing(name="ospf", cost=cost)], **common)
        plan, readings = simulate(scenario, name, seed)
        control = readings.summary["control_bytes"][0] / readings.summary["data_bytes"][0]
        for phase, flows in zip(("start", "slower", "quicker"), settling(plan, readings)):  # noqa: B905
            for flow in flows.itertuples():
                figures = {"median s": flow.reached_s, "settled %": 100.0 * flow.settled}
                yield {"case": f"{phase}: {entry}", "control %": 100 * control} | figures


def loaded(network: Topology, seed: int, load: float, entries: dict[str, Routing]) -> Rows:
    traffic = Traffic(matrix="gravity", load=load, pairs=60, count=24, size=EXPONENTIAL, seed=seed)
    common = {"topology": network, "traffic": traffic, "duration": "30s", "warmup": "15s"}
    optimum = routelab.solve(Scenario(**common), "system", gap=1e-5)
    for entry, routing in entries.items():
        plan, readings = simulate(Scenario(routing=routing, **common), routing.name, seed)
        total = {name: column[0] for name, column in readings.summary.items()}
        # The model's delay for the routes taken tells routing's error from the model's own.
        packets = readings.links["data_bytes"] / total["delivered_bytes"]
        rates = packets * optimum.model.demands.rate.sum()
        in_model = packets @ optimum.model.delays.softened(rates, 0.99)
        yield {
            "case": f"load {load}: {entry}",
            "above optimum %": 100 * (total["delay_mean_ms"] / optimum.mean_delay_ms - 1),
            "in the model %": 100 * (in_model / optimum.mean_delay_ms - 1),
            "swing %": 100 * swing(readings, plan),
            "lost %": 100 * total["lost"] / total["sent"],
            "reordered %": 100 * total["reordered"] / total["sent"],
            "control %": 100 * total["control_bytes"] / total["data_bytes"],
        }


def swing(readings: Readings, plan: Plan) -> float:
    """The standard deviation of each second's mean delay, over the mean."""
    steps = pd.DataFrame(readings.timeline).query(f"time_s >= {plan.warmup / 1e9}")
    sums = steps.assign(delay=steps.delay_mean_ms * steps.delivered).groupby("time_s").sum()
    delays = sums.delay / sums.delivered
    return float(delays.std() / delays.mean())


def heavy(network: Topology, seed: int) -> Rows:
    for load in (0.8, 0.9):
        yield from loaded(network, seed, load, {"scout": Routing(name="scout")})


def ablation(network: Topology, seed: int) -> Rows:
    entries = {entry: Routing(name="scout", **keys) for entry, keys in ABLATIONS.items()}
    return loaded(network, seed, 0.8, entries)


def failures(network: Topology, seed: int) -> Rows:
    """The busiest link or router fails for 10 s. Flows from or to that router are left out."""
    for part in ("link", "router"):
        for state in ("down", "silent"):
            events = [
                Event(at=at, state=to, **{part: "busiest"})
                for at, to in (("5s", state), ("15s", "up"))
            ]
            flows, routing = light_flows(network, 50, seed), [Routing(name="scout"), QUICK_OSPF]
            scenario = Scenario(
                topology=network, flows=flows, events=events, duration="25s", routing=routing
            )
            row: dict[str, Any] = {"case": f"{part} {state}"}
            for label in ("scout", "ospf"):
                plan, readings = simulate(scenario, label, seed)
                least = [delay for delay, _ in [*idle_networks(plan)][1].best_routes()]
                row[f"{label} lost"] = readings.flows["lost"][np.isfinite(least)].sum()
            yield row


def tcp(network: Topology, seed: int) -> Rows:
    """At a fifth of the bandwidth, since ns-3 is slow."""
    network = topologies.load(network, options={"bandwidth_scale": 0.2})
    for count in (1, 3, 8):
        pairs = random_pairs(network, count, seed)
        flows = [Flow(source=one, destination=other, model="tcp") for one, other in pairs]
        scenario = Scenario(topology=network, flows=flows, duration="12s", routing="scout")
        ours, ospf = (
            simulate(scenario, label, seed, "ns3")[1].summary["goodput_mbps"][0]
            for label in ("scout", "ospf")
        )
        gain = 100 * (ours / ospf - 1)
        yield {"case": f"{count} flows", "over OSPF %": gain, "median %": gain}


PARTS: dict[str, Callable[[Topology, int], Rows]] = {
    part.__name__: part for part in (light, heavy, failures, ablation, tcp)
}


def summarise(rows: pd.DataFrame) -> None:
    draw = np.random.default_rng(0)
    for case, runs in rows.groupby("case", sort=False):
        print(case)
        for name in rows.columns.drop(["case", "network", "seed"]):
            figure = np.median if name.startswith("median") else np.mean
            values = {network: own.to_numpy() for network, own in runs.groupby("network")[name]}
            drawn = draw.choice(list(values), (1000, len(values)))
            again = [figure(np.concatenate([values[each] for each in some])) for some in drawn]
            low, high = np.percentile(again, [2.5, 97.5], method="nearest")
            each = pd.Series({network: figure(own) for network, own in values.items()})
            print(
                f"    {name:<16}{figure(runs[name]):9.3f} ({low:.3f} to {high:.3f})",
                f"  networks: {each.min():.3g} to {each.max():.3g} ({each.idxmax()})",
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--networks", choices=NETWORKS, default="unseen")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--every", type=int, default=1, help="3 takes every third network")
    parser.add_argument("--csv", help="a file for every row")
    options = parser.parse_args()
    rows = pd.DataFrame(
        row | {"network": name, "seed": seed}
        for name, own in [*NETWORKS[options.networks].items()][:: options.every]
        for seed in range(1, options.seeds + 1)
        for row in PARTS[options.part](topologies.load(name, options=own), seed)
    )
    if options.csv:
        rows.to_csv(options.csv, index=False)
    summarise(rows)


if __name__ == "__main__":
    main()
