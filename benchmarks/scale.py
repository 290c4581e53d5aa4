"""Time and memory of whole studies on large networks, and at ten times the duration."""

import multiprocessing
import resource
import sys
import tempfile
import time

from work import poisson_flows, random_pairs

import routelab
from routelab import topologies

CASES = [("cpn", 1000, 2000, 30), ("cpn", 1000, 2000, 300), ("ospf", 1000, 2000, 30)]
CASES += [("scout", 1000, 2000, 30), ("ospf", 10_000, 20_000, 10)]
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


def measure(routing: str, routers: int, flows: int, seconds: int) -> None:
    started = time.perf_counter()
    topology = topologies.load("random-backbone", options={"routers": routers, "seed": 1})
    scenario = routelab.Scenario(
        topology=topology,
        flows=poisson_flows(random_pairs(topology, flows, seed=1), 10),
        duration=f"{seconds}s",
        routing=routing,
    )
    with tempfile.TemporaryDirectory() as folder:
        run = routelab.run(scenario, seeds=1, baseline=False, out=folder).summary.iloc[0]
    study_mb, worker_mb = (
        resource.getrusage(whose).ru_maxrss * MAXRSS_BYTES / 1e6
        for whose in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    print(
        f"{routing}, {routers:,} routers, {flows:,} flows of 10 packets/s, {seconds} s: "
        f"{run.delivered / run.sent:.1%} delivered, "
        f"{run.packet_hops / run.run_s / 1e6:.1f} M hops/s, "
        f"{time.perf_counter() - started:.0f} s with the report, "
        f"peak {worker_mb:.0f} MB in the worker and {study_mb:.0f} MB in the study",
        flush=True,
    )


if __name__ == "__main__":
    for case in CASES:  # each in a new process, which has its own peak
        process = multiprocessing.get_context("spawn").Process(target=measure, args=case)
        process.start()
        process.join()
