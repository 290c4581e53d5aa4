"""routelab beside stock ns-3 in C++, in packet-hops a second on one core.

The work is switch46 with 200 Poisson flows of 100 packets/s, with every meter on. Each round
draws new flows and times every contender on them, so a ratio is taken within one round.
"""

import argparse
import statistics
import sys
import tempfile

import stock_ns3
from work import poisson_flows, random_pairs

import routelab
from routelab import topologies
from routelab.controllers import CONTROLLERS

STOCK_SECONDS = 10
SECONDS = {"sim": 100, "ns3": 10}


def one_round(seed: int) -> dict[str, float]:
    topology = topologies.load("switch46")
    pairs = random_pairs(topology, 200, seed)
    stock = stock_ns3.measure(topology, pairs, 100, 500, STOCK_SECONDS, seed)
    speeds = {"stock ns-3": stock.packet_hops / stock.run_s}
    for backend, seconds in SECONDS.items():
        scenario = routelab.Scenario(
            topology=topology,
            flows=poisson_flows(pairs, 100),
            duration=f"{seconds}s",
            routing=list(CONTROLLERS) if backend == "sim" else "cpn",
        )
        with tempfile.TemporaryDirectory() as folder:
            options = {"seeds": 1, "first_seed": seed, "jobs": 1, "report": False}
            runs = routelab.run(scenario, backend=backend, out=folder, **options).summary
        for run in runs.itertuples():
            speeds[f"{run.label} on {backend}"] = run.packet_hops / run.run_s
    return speeds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = [one_round(seed) for seed in range(1, parser.parse_args().rounds + 1)]
    print(f"{'':<22}{'M hops/s':>9}{'times stock':>13}  (least to most)")
    for name in rounds[0]:
        speed = statistics.median(speeds[name] for speeds in rounds) / 1e6
        ratios = [speeds[name] / speeds["stock ns-3"] for speeds in rounds]
        spread = f"({min(ratios):.1f} to {max(ratios):.1f})"
        print(f"{name:<22}{speed:>9.2f}{statistics.median(ratios):>13.1f}  {spread}")


if __name__ == "__main__":
    try:
        main()
    except routelab.RunError as error:
        sys.exit(str(error))
