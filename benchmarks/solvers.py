"""CPU time of the analytic solvers, at the usual size and ten times it; and what tuning OSPF gains.

With a folder as its argument, it also solves every TNTP network there.
"""

import resource
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from roads import write_roads
from scale import MAXRSS_BYTES
from work import poisson_flows, random_pairs

import routelab
from routelab import theory, topologies
from routelab.controllers.ospf import link_costs
from routelab.theory.yardsticks import yardsticks

LOAD = 0.7


def timed(what: str, work: Callable[..., str], *arguments: object) -> None:
    started = time.process_time()
    found = work(*arguments)
    seconds = time.process_time() - started
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MAXRSS_BYTES / 1e6
    print(f"{what}: {seconds:.2f} s, {found}; peak so far {peak_mb:.0f} MB", flush=True)


def solved(network: Path, objective: str, gap: float) -> str:
    found = routelab.solve(network, objective, gap=gap)
    size = f"{len(found.model.nodes):,} nodes, {len(found.model.demands):,} streams"
    left = f"{found.residual:.1e} left after {found.iterations} iterations"
    return f"{size}, Beckmann {found.beckmann:,.3f}, {left}"


def loaded(topology: topologies.Topology, flows: int) -> routelab.Scenario:
    pairs = random_pairs(topology, flows, seed=1)
    light = routelab.Scenario(topology=topology, flows=poisson_flows(pairs, 1), duration="1s")
    rate = int(LOAD / theory.load_of(routelab.flow_model(light)).high)
    return routelab.Scenario(topology=topology, flows=poisson_flows(pairs, rate), duration="1s")


def measured(scenario: routelab.Scenario) -> str:
    (found,) = yardsticks(scenario.plan())
    gaps = f"gaps {found.system_gap:.0e} and {found.wardrop_gap:.0e}"
    return f"load {found.load_low:.4f} to {found.load_high:.4f}, {gaps}"


def tuned(scenario: routelab.Scenario) -> str:
    plan, model = scenario.plan(), routelab.flow_model(scenario)
    plain, optimised = (
        theory.shortest_path_load(plan, costs).utilisation
        for costs in (link_costs(plan.links, "auto"), theory.optimised_costs(plan))
    )
    optimum = routelab.solve(model, "system", gap=1e-4)
    above = replace(optimum, flow=optimised * model.delays.capacity).cost_over(optimum) - 1
    return f"busiest link from {plain.max():.2f} to {optimised.max():.2f}, {above:.1%} over optimum"


def main() -> None:
    warnings.simplefilter("ignore")  # what is left of each gap is printed
    for objective in ("wardrop", "ants"):  # compile and import first
        routelab.solve("braess", objective)
    theory.optimised_costs(routelab.load_scenario("braess").plan())
    for folder in sys.argv[1:]:
        for network in sorted(Path(folder).glob("*_net.tntp")):
            for objective in ("wardrop", "ants"):
                timed(f"{network.name}, {objective}", solved, network, objective, 1e-7)
    with tempfile.TemporaryDirectory() as folder:
        roads = write_roads(Path(folder), side=30, zones=150)
        cases = ("wardrop", 1e-4), ("wardrop", 1e-7), ("system", 1e-4), ("nash", 1e-4)
        for objective, gap in cases:
            timed(f"{objective} to {gap:.0e}", solved, roads, objective, gap)
        roads = write_roads(Path(folder), side=100, zones=150)
        timed("wardrop to 1e-04", solved, roads, "wardrop", 1e-4)
    networks = [topologies.load("switch46")]
    networks += [topologies.load("random-backbone", options={"routers": 460, "seed": 1})]
    for topology in networks:
        scenario = loaded(topology, 10 * len(topology.routers))
        timed(f"yardsticks, {len(topology.routers)} routers", measured, scenario)
        timed(f"OSPF's costs, {len(topology.routers)} routers", tuned, scenario)


if __name__ == "__main__":
    main()
