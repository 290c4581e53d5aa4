import pytest
from support import assert_same_tables, cbr, frames, two_ways

import routelab
from routelab import Event, Scenario
from routelab.backends.sim import run as sim_run


@pytest.mark.parametrize("routing", ["ospf", "cpn", "q-routing", "scout"])
def test_looking_ahead_changes_no_result(monkeypatch, routing):
    events = [Event(at="1s", router="B", state="down"), Event(at="2s", router="B", state="up")]
    flows = [cbr(rate="3000pps"), cbr("D", "A", rate="2000pps")]
    scenario = Scenario(
        topology=two_ways(), flows=flows, duration="4s", routing=routing, events=events
    )
    plain = frames(routelab.start(scenario))
    monkeypatch.setattr(sim_run, "LEAST_EVENTS", 0)
    ahead = routelab.start(scenario)
    assert_same_tables(frames(ahead), plain)
    assert ahead._engine.span > 0
