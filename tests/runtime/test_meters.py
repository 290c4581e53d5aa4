import networkx as nx
import pytest
from support import cbr, frames, network, simulate

import routelab
from routelab import Event, RateChange, Routing, Scenario
from routelab.runtime import route_readings

SILENT_OSPF = Routing(name="ospf", hello_interval="1000h")


def test_warmup_is_left_out_of_the_totals_but_not_of_the_time_series():
    faster = Event(at="2s", link=("A", "D"), delay="1ms")
    link = network("A-D", delay="5ms")
    run = simulate(link, [cbr(stop="4s")], "5s", warmup="2s", events=[faster], routing=SILENT_OSPF)
    assert (run.total.sent, run.total.data_bytes) == (200, 200 * 500)
    assert run.total.delay_max_ms == pytest.approx(1.4)
    assert run.timeline.sent.tolist() == [100, 100, 100, 100, 0]


def test_a_packet_counts_in_the_interval_where_it_was_sent():
    run = simulate(network("A-D", delay="2.5s"), [cbr(stop="1s")], "4s")
    assert run.timeline.delivered.tolist() == [100, 0, 0, 0]


def test_jitter_is_the_mean_change_of_delay_from_one_packet_to_the_next():
    events = [Event(at=f"{n}s", link=("A", "D"), delay=f"{1 + 4 * (n % 2)}ms") for n in range(11)]
    run = simulate(network("A-D"), [cbr()], "12s", events=events, routing=SILENT_OSPF)
    assert run.total.jitter_ms == pytest.approx(10 * 4 / (run.total.delivered - 1))


def test_link_load_has_its_mean_and_its_peak():
    flow = cbr(rate="2Mbps", changes=[RateChange(at="3s", rate="6Mbps")])
    link = simulate(network("A-D"), [flow], "4s", sample="3s", routing=SILENT_OSPF).links.loc["A-D"]
    assert (link.utilisation, link.utilisation_peak) == pytest.approx((0.3, 0.6), abs=1e-3)


def test_a_route_too_long_for_one_number_is_still_told_whole():
    line = nx.path_graph(150)
    line.add_edges_from((75, f"leaf{n}") for n in range(40))  # a hub makes every digit wide
    run = simulate(line, [cbr(0, 149), cbr(140, 3)], "1s")
    paths = [range(150), range(140, 2, -1)]
    assert run.routes.path.tolist() == ["-".join(map(str, path)) for path in paths]


def test_routes_beyond_the_limit_are_summed_and_none_is_told_wrongly(monkeypatch):
    monkeypatch.setattr(route_readings, "ROUTES_KEPT", 10**6)
    ring = nx.cycle_graph(16)
    random_walk = Routing(name="ants", sigma=0)
    scenario = Scenario(topology=ring, flows=[cbr(0, 8)], duration="20s", routing=random_walk)
    run = routelab.start(scenario)
    run.network.meters.trails.limit = 300
    tables = frames(run)
    paths = [list(map(int, path.split("-"))) for path in tables.routes.path if path]
    assert len(paths) == len(tables.routes) - 1 <= 300
    assert max(map(len, paths)) > 40
    assert all(nx.is_path(ring, path) and (path[0], path[-1]) == (0, 8) for path in paths)
    assert tables.routes.packets.sum() == tables.total.delivered
