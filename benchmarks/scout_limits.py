"""Cases in which scout does badly: very few flows, and a few large ones. Five seeds of each."""

from statistics import mean

from scout_results import EXPONENTIAL, light_flows, simulate

import routelab
from routelab import Scenario, Traffic, topologies

SEEDS = range(1, 6)
SECONDS = 100


def control_kilobytes_a_second(routing: str, flows: int, seed: int) -> float:
    network = topologies.load("switch46")
    work = light_flows(network, flows, seed)
    scenario = Scenario(topology=network, flows=work, duration=f"{SECONDS}s", routing=routing)
    _, readings = simulate(scenario, routing, seed)
    return float(readings.summary["control_bytes"][0]) / SECONDS / 1000


def above_optimum(seed: int) -> tuple[float, float]:
    """Of eight equal flows on a grid at a load of 0.7; and each one's share of a link."""
    traffic = Traffic(matrix="uniform", load=0.7, pairs=8, size=EXPONENTIAL, seed=seed)
    common = {"topology": "grid:4x4", "traffic": traffic, "duration": "60s", "warmup": "30s"}
    optimum = routelab.solve(Scenario(**common), "system")
    _, readings = simulate(Scenario(routing="scout", **common), "scout", seed)
    share = optimum.model.demands.rate.mean() / optimum.model.delays.capacity.mean()
    return readings.summary["delay_mean_ms"][0] / optimum.mean_delay_ms - 1, share


if __name__ == "__main__":
    for flows in (1, 3):
        for routing in ("scout", "cpn"):
            rates = [round(control_kilobytes_a_second(routing, flows, seed)) for seed in SEEDS]
            print(f"{flows} of 30 packets/s under {routing}: {rates} kB/s of control traffic")
    excess, shares = zip(*map(above_optimum, SEEDS), strict=True)
    print(
        f"flows of {min(shares):.0%} to {max(shares):.0%} of a link: {mean(excess):.0%} above the "
        f"optimum, from {min(excess):.0%} to {max(excess):.0%}"
    )
