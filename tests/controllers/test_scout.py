"""Scout, against networkx, the flow model's optimum, CPN and OSPF."""

import itertools
import random

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import cbr, events_on, frames, graphs, network, simulate, sized, two_ways

import routelab
from routelab import Event, Flow, InputError, Routing, Scenario, Sizes, topologies
from routelab.controllers.scout.atlas import ADVERT, DOWN, Column
from routelab.controllers.scout.average import Average
from routelab.controllers.scout.survey import VERSION_TIME
from routelab.scenarios import Traffic
from routelab.theory import idle_networks

SEEDS = range(1, sized(2, 6))
NETWORKS = [("random-backbone:20", {"seed": 101}), ("waxman:30", {"seed": 103}), ("ring:12", {})]
each_network = pytest.mark.parametrize("source", NETWORKS, ids=lambda source: source[0])
EXPONENTIAL = Sizes(distribution="exponential", mean="500B")
QUICK_OSPF = Routing(name="ospf", hello_interval="1s")


def scout(topology, flows, duration, **keys):
    return simulate(topology, flows, duration, **{"routing": "scout"} | keys)


def light(source, seed, duration, **keys):
    topology = topologies.load(source[0], options=source[1])
    names, draw = [router.name for router in topology.routers], random.Random(seed)
    flows = [cbr(*draw.sample(names, 2), "30pps") for _ in range(20)]
    return Scenario(topology=topology, flows=flows, duration=duration, **keys)


def last_path(tables, flow=0):
    return tables.routes.query(f"flow == {flow}").sort_values("last_s").path.iloc[-1]


def times_to_best(run):
    """For each phase, of the flows whose best route it changed: when each first took one within
    1% of the best, and when it last took another."""
    routes, before, phases = run.finish().routes, None, []
    for idle in idle_networks(run.plan):
        best, start, times = idle.best_routes(), idle.start / 1e9, []
        for flow, (least, _) in enumerate(best):
            if before is None or idle.route_delay(flow, before[flow][1]) > 1.01 * least:
                used = np.flatnonzero((routes["flow"] == flow) & (routes["phase_s"] == start))
                good = [r for r in used if idle.route_delay(flow, routes["path"][r]) < 1.01 * least]
                bad = np.setdiff1d(used, good)
                reached = min(routes["first_s"][good], default=np.inf)
                times.append((reached - start, max(routes["last_s"][bad], default=start) - start))
        phases.append(np.array(times))
        before = best
    return phases


@each_network
@pytest.mark.parametrize("seed", SEEDS)
def test_light_flows_follow_the_best_route_through_delay_changes(source, seed):
    """OSPF counts hops here, so that it gives no head start."""
    events = [
        Event(at="10s", link="busiest", add_delay="40ms"),
        Event(at="20s", link="busiest", add_delay="-40ms"),
    ]
    routing = [Routing(name="scout"), Routing(name="ospf", cost="hops")]
    run = routelab.start(light(source, seed, "30s", events=events, routing=routing), seed=seed)
    for times in times_to_best(run):
        assert times[:, 0].max() < 4
        assert np.median(times[:, 0]) < 0.6
    assert times[:, 1].max() < 4
    assert frames(run).total.lost == 0


def test_it_is_ten_times_quicker_than_cpn_for_fewer_bytes():
    events = [Event(at="60s", link="busiest", add_delay="40ms")]
    scenario = light(("random-backbone:40", {"seed": 102}), 1, "120s", events=events)
    ours, cpn = (
        routelab.start(scenario.model_copy(update={"routing": [Routing(name=name)]}))
        for name in ("scout", "cpn")
    )
    for own, other in zip(times_to_best(ours), times_to_best(cpn), strict=True):
        assert np.median(own[:, 0]) < np.median(other[:, 0]) / 10
    assert frames(ours).total.control_bytes < frames(cpn).total.control_bytes


@each_network
@pytest.mark.parametrize("seed", SEEDS)
def test_heavy_load_is_near_the_optimum_and_stays_there(source, seed):
    """With long links, since the model's own error lies in the queues; and in so many flows that
    none is over a tenth of a link, since scout moves whole flows."""

    def scenario(load):
        return Scenario(
            topology={"name": source[0], "delay_scale": 4} | source[1],
            traffic=Traffic(
                matrix="gravity", load=load, pairs=40, count=48, size=EXPONENTIAL, seed=seed
            ),
            duration="25s",
            warmup="10s",
            routing="scout",
        )

    optimum = routelab.solve(scenario(0.8), "system", gap=1e-5).mean_delay_ms
    tables = frames(routelab.start(scenario(0.8), seed=seed))
    assert tables.total.delay_mean_ms < 1.05 * optimum
    steps = tables.timeline.query("time_s >= 10").eval("delay = delay_mean_ms * delivered")
    sums = steps.groupby("time_s").sum()
    assert (sums.delay / sums.delivered).max() < 1.15 * optimum
    assert tables.total.reordered < 0.001 * tables.total.sent
    total = frames(routelab.start(scenario(0.9), seed=seed)).total
    assert total.lost < 0.01 * total.sent


def test_marginal_prices_avoid_braess_paradox_and_plain_delay_does_not():
    def delay(**keys):
        changes = {"routing": [Routing(name="scout", **keys)], "events": []}
        return frames(routelab.start(braess.model_copy(update=changes))).total.delay_mean_ms

    braess = routelab.load_scenario("braess")
    optimum = routelab.solve(braess, "system", at="1s").mean_delay_ms
    assert delay() == pytest.approx(optimum, rel=0.05)
    assert delay(marginal=False) > 1.2 * optimum


@each_network
@pytest.mark.parametrize("part", ["link", "router"])
def test_it_loses_less_than_quick_ospf_to_silence_and_no_more_to_a_signalled_failure(source, part):
    def lost(state, label):
        events = [Event(at="3s", state=state, **{part: "busiest"})]
        routing = [Routing(name="scout"), QUICK_OSPF]
        run = routelab.start(light(source, 1, "9s", events=events, routing=routing), label)
        least = [delay for delay, _ in [*idle_networks(run.plan)][1].best_routes()]
        return frames(run).flows.lost[np.isfinite(least)].sum()

    assert lost("silent", "scout") < lost("silent", "ospf") / 5
    assert lost("down", "scout") <= lost("down", "ospf") + 1  # a packet on the wire, or just off it


@pytest.mark.parametrize("state", ["down", "silent"])
@pytest.mark.parametrize("back_at", ["2.01s", "4s"])
def test_a_router_that_restarts_gets_the_map_back_and_is_used_again(state, back_at):
    events = [Event(at="2s", router="B", state=state), Event(at=back_at, router="B", state="up")]
    flows = [cbr(), cbr("B", "C", start=back_at)]
    tables = scout(two_ways(), flows, "7s", events=events)
    assert last_path(tables) == "A-B-D"
    assert tables.flows.lost[0] < 30
    assert tables.flows.lost[1] < 10  # OSPF has no route there for seconds


@settings(max_examples=sized(60, 1000), deadline=None)
@given(st.data())
def test_every_map_ends_up_true_whatever_was_lost_or_failed(data):
    delays = st.sampled_from(["0ms", "1ms", "30ms"])
    graph = data.draw(graphs(delay=delays, loss=st.sampled_from([0, 0, 0.1])))
    events = data.draw(st.lists(events_on(graph, 3000), max_size=8))
    for ends in graph.edges:  # then all is mended, with new delays
        keys = {"state": "up", "bandwidth": "10Mbps", "delay": "7ms", "loss": 0}
        events.append(Event(at="4s", link=ends, **keys))
    events += [Event(at="4s", router=router, state="up") for router in graph]
    flows = [cbr("0", "1", "5pps")]
    run = routelab.start(
        Scenario(topology=graph, flows=flows, duration="40s", events=events, routing="scout")
    )
    run.finish()
    atlases = [router.controller.atlas for router in run.network.routers]
    maps = [sorted(atlas.rows[: atlas.length, :ADVERT].tolist()) for atlas in atlases]
    for rows in zip(*maps, strict=True):
        is_on_its_way = max(row[Column.VERSION] for row in rows) * VERSION_TIME > 39.5e9
        assert is_on_its_way or all(row == rows[0] for row in rows)
    assert len(maps[0]) == 2 * graph.number_of_edges()
    for row in maps[0]:
        assert row[Column.DELAY] != DOWN
        assert row[Column.DELAY] * 64 == pytest.approx(7e6, rel=0.03)


def test_probes_do_not_lock_on_to_even_traffic():
    link = network("A-D", delay="7ms", bandwidth="1Mbps")
    scenario = Scenario(topology=link, flows=[cbr(rate="5pps")], duration="20s", routing="scout")
    for seed in range(40):
        run = routelab.start(scenario, seed=seed)
        run.advance(run.plan.duration)
        delays = run.network.routers[0].controller.atlas.rows[:2, Column.DELAY] * 64
        assert delays == pytest.approx(7e6, rel=0.01)


def test_a_delay_that_changes_one_way_moves_only_that_way():
    events = [Event(at="1s", link=("B", "D"), one_way=True, add_delay="30ms")]
    tables = scout(two_ways(), [cbr(), cbr("D", "A")], "3s", events=events)
    assert [last_path(tables, flow) for flow in (0, 1)] == ["A-C-D", "D-B-A"]


def test_jitter_is_not_news():
    draw, ways = random.Random(1), two_ways()
    jitter = [
        Event(at=f"{time}ms", link=("A", "B"), delay=f"{1000 + draw.randrange(150)}us")
        for time in range(20, 4000, 20)
    ]
    calm, shaken = (scout(ways, [cbr()], "4s", events=events) for events in ([], jitter))
    assert shaken.total.control_bytes < 1.1 * calm.total.control_bytes


def test_each_flow_gets_the_best_route_for_its_packets_size():
    slow = {"bandwidth": "1Mbps"}
    ways = network(("A-B", slow), ("B-D", slow), ("A-C", {"delay": "5ms"}), "C-D")
    tables = scout(ways, [cbr(rate="5pps", size=size) for size in ("60B", "1500B")], "3s")
    assert [last_path(tables, flow) for flow in (0, 1)] == ["A-B-D", "A-C-D"]


def test_a_lossy_link_is_left_and_is_used_again_when_it_is_mended():
    events = [Event(at=at, link=("B", "D"), loss=loss) for at, loss in (("1s", 0.1), ("30s", 0))]
    tables = scout(two_ways(), [cbr()], "150s", events=events)
    assert tables.timeline.query("15 <= time_s < 30").lost.sum() < 30  # of 150 under OSPF
    assert last_path(tables) == "A-B-D"


@pytest.mark.parametrize(("bandwidth", "size"), [(1e6, 500), (1e8, 1500), (1e10, 60_000)])
def test_two_large_flows_take_a_path_each_and_stay_whole(bandwidth, size):
    ways = network("A-B", "B-D", ("A-C", {"delay": "9ms"}), "C-D", bandwidth=f"{bandwidth:.0f}bps")
    flow = Flow(source="A", destination="D", rate=f"{1.4 * bandwidth:.0f}bps", size=f"{size}B")
    tables = scout(ways, [flow.model_copy(update={"count": 2})], "16s", warmup="8s")
    assert tables.routes.query("last_s > 8").path.sort_values().tolist() == ["A-B-D", "A-C-D"]
    assert (tables.total.lost, tables.total.reordered) == (0, 0)


def test_a_flow_too_large_for_any_path_is_split_unless_that_is_forbidden():
    def loss(**keys):
        routing = Routing(name="scout", **keys)
        total = scout(two_ways(), [cbr(rate="15Mbps")], "12s", warmup="7s", routing=routing).total
        return total.lost / total.sent

    assert loss() == 0
    assert loss(strands=1) == pytest.approx(1 / 3, abs=0.02)


def test_routes_too_long_for_the_header_and_ports_past_a_byte():
    graph = nx.path_graph(100)
    graph.add_edges_from((50, leaf) for leaf in range(100, 240))
    nx.add_path(graph, [239, 240, 241])
    graph = nx.relabel_nodes(graph, str)
    tables = scout(graph, [cbr("0", "99"), cbr("45", "241")], "2.5s")
    assert tables.total.lost == 0
    assert tables.routes.path.str.count("-").tolist() == [99, 8]


def test_data_pays_two_bytes_and_one_for_each_port_still_to_tell():
    line = network(*(f"{a}-{b}" for a, b in itertools.pairwise("ABCDE")))
    quiet = Routing(name="scout", probe_interval="1000s")
    tables = scout(line, [cbr("A", "E", "1000pps")], "3s", warmup="1s", routing=quiet)
    used = tables.links.loc[["A-B", "B-C", "C-D", "D-E"]]
    assert (used.control_bytes / used.packets).tolist() == pytest.approx([4, 3, 2, 2], abs=0.1)


def test_an_average_is_steady_and_yet_follows_a_step():
    draw, average = np.random.default_rng(1), Average()

    def follow(rate, samples):
        for count in draw.poisson(rate, samples):
            average.add(float(count), 1.0, 1.0, 8.0, 400.0)
            yield average.mean

    assert np.std([*follow(50, 2000)][400:]) < 1  # one sample's is 7
    assert [*follow(70, 20)][-1] == pytest.approx(70, rel=0.1)


def test_a_network_too_large_for_its_maps_is_refused():
    with pytest.raises(InputError, match="up to 3,000 routers"):
        scout("ring:3001", [cbr("R0", "R1")], "1s")
