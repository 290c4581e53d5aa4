"""The CPN paper's disturbance experiment, shortened, on the simulator and on Mininet."""

import numpy as np
import pytest
from emulation import QUICK, in_real_time
from support import sized

import routelab

pytestmark = in_real_time

EVENT_AND_END_S = {"cpn": sized((12, 24), (60, 120)), "ospf": sized((8, 9), (60, 120))}
"""OSPF has nothing to learn, so a short run shows as much."""
SLOWED = {"UniBE", "IWB"}


@pytest.fixture(scope="module", params=EVENT_AND_END_S)
def label(request):
    return request.param


@pytest.fixture(scope="module")
def results(label, tmp_path_factory):
    event_s, end_s = EVENT_AND_END_S[label]
    settings = {"duration": f"{end_s}s", "warmup": f"{event_s // 2}s", "events.0.at": f"{event_s}s"}
    if label == "ospf":
        settings |= {f"ospf.{key}": value for key, value in QUICK.items()}
    else:
        settings |= {"cpn.smart_packets": sized(0.5, 0.1)}
    options = {"routing": label, "baseline": False, "seeds": 1}
    out = tmp_path_factory.mktemp("disturbance")
    return routelab.run(
        "cpn-disturbance", backend=["sim", "mininet"], settings=settings, out=out, **options
    )


def median_delays(results, label, backend):
    """Of each flow, over the seconds between the warm-up and the event."""
    rows, (event_s, _) = results.timeline.query("backend == @backend"), EVENT_AND_END_S[label]
    steady = rows[rows["time_s"].between(event_s // 2, event_s - 2)]
    return steady.groupby("flow")["delay_mean_ms"].median()


def test_median_delay_is_the_simulators(results, label, tmp_path):
    simulated = routelab.run(results.scenario, seeds=15, out=tmp_path, report=False)
    ours, theirs = median_delays(results, label, "mininet"), median_delays(simulated, label, "sim")
    # In one short run, a flow under CPN may not have found its best route yet.
    assert np.mean(abs(ours - theirs) <= 1 + 0.05 * theirs) >= {"ospf": 1, "cpn": 0.6}[label]


def test_cpn_moves_and_frr_stays(results, label):
    routes = results.routes.query("backend == 'mininet' and phase_s > 0")
    hit = routes[routes["source"].isin(["UniBE", "UniFR", "Jungfraujoch"])]
    share = np.average(hit["path"].map(SLOWED.issubset), weights=hit["packets"])
    # On a noisy machine, one of CPN's three stays.
    assert share == 1 if label == "ospf" else share < 0.6


def test_the_report_has_the_timing_and_the_agreement(results, label):
    page = results.report_path.read_text()
    assert f"{label} on mininet" in page
    is_compared = bool(results.summary["valid"].all())  # which is up to this machine
    assert ("mininet against sim" in page) == is_compared
