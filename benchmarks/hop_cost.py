"""What a hop costs on 2,000 routers, over what it costs on switch46, within one run.

Both networks carry the same number of flows and packets, unless stated. After a warm-up they take
turns, and the figure is the median over the turns.
"""

import argparse
import statistics

from work import poisson_flows, random_pairs

import routelab
from routelab import topologies
from routelab.controllers import CONTROLLERS
from routelab.runtime.run import Run
from routelab.units import MILLISECOND, SECOND

TURNS, HOPS_IN_TURN = 5, 10**6
WARMUP = 3 * SECOND


def warmed_up(routing: str, topology: str, flows: int, rate: int) -> Run:
    network = topologies.load(topology)
    work = poisson_flows(random_pairs(network, flows, seed=1), rate)
    scenario = routelab.Scenario(topology=network, flows=work, duration="200s", routing=routing)
    run = routelab.start(scenario)
    run.advance(WARMUP)
    return run


def seconds_a_hop(run: Run) -> float:
    def hops() -> int:
        return sum(port._meter.packets for port in run.network.ports)

    hops_before, seconds_before = hops(), run.run_s
    while hops() - hops_before < HOPS_IN_TURN:
        run.advance(run.now + 100 * MILLISECOND)
    return (run.run_s - seconds_before) / (hops() - hops_before)


def compare(routing: str, flows: int, rate: int) -> None:
    small = warmed_up(routing, "switch46", 200, 100)
    large = warmed_up(routing, "random-backbone:2000", flows, rate)
    ratio = statistics.median(seconds_a_hop(large) / seconds_a_hop(small) for _ in range(TURNS))
    meters = [port._meter for port in large.network.ports]
    control = 1 - sum(each.data_bytes for each in meters) / sum(each.bytes for each in meters)
    print(
        f"{routing}, {flows:,} flows of {rate} packets/s: {ratio:.1f}; "
        f"{control:.0%} of the large network's bytes are control traffic",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("routing", nargs="*", default=list(CONTROLLERS))
    for name in parser.parse_args().routing:
        compare(name, 200, 100)
        if name == "ospf":
            compare(name, 4000, 10)
