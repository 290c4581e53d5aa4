"""The ant controllers and Q-routing, as packets."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize
from support import cbr, frames, network, simulate, sized, two_ways

import routelab
from routelab import Event, Flow, Routing, Scenario, Sizes
from routelab.units import nanoseconds

ANTS = ["ants", "wardrop-ants", "antnet"]
ALL = [*ANTS, "q-routing"]
EXPONENTIAL = Sizes(distribution="exponential", mean="500B")


def estimates(run, router, destination):
    """Q in milliseconds, by neighbour."""
    names = run.plan.routers
    q = run.state(names.index(router))[f"destinations.{names.index(destination)}.q"]
    ports = run.network.routers[names.index(router)].ports
    return {names[port.neighbour]: 1000 * each for port, each in zip(ports, q, strict=True)}


def second_example(**parameters):
    """The slides' three routers, with a millisecond for their unit."""
    links = ("1-2", {"delay": "1ms"}), ("2-3", {"delay": "0.7ms"}), ("1-3", {"delay": "2ms"})
    routing = Routing(
        name="ants", ant_interval="1ms", most_ants=1000, sample_weight=1e-4, **parameters
    )
    graph, flows = network(*links, bandwidth="100Gbps"), [cbr("1", "3", "10pps")]
    run = routelab.start(Scenario(topology=graph, flows=flows, duration="200s", routing=routing))
    run.finish()
    return estimates(run, "1", "3")


@pytest.mark.parametrize("hop_limit", [0, 2], ids=["long lives", "cut short"])
@pytest.mark.parametrize(("beta", "expected"), [(1, 2.139886), (2, 1.821072)])
def test_ants_that_explore_at_every_hop_measure_the_models_fixed_point(beta, expected, hop_limit):
    q = second_example(beta=beta, hop_limit=hop_limit)
    assert q == pytest.approx({"2": expected, "3": 2}, rel=0.015)


def test_ants_that_explore_at_the_first_hop_only_measure_the_shortest_paths():
    q = second_example(beta=1, exploration="first-hop")
    assert q == pytest.approx({"2": 1.7, "3": 2}, rel=1e-3)


def test_ants_time_a_packet_of_the_datas_size_and_data_carries_no_header():
    link = network("A-D", bandwidth="1Mbps")
    flows = [cbr(rate="1pps", size="1000B")]
    run = routelab.start(Scenario(topology=link, flows=flows, duration="100s", routing="ants"))
    assert frames(run).total.delay_p50_ms == pytest.approx(1 + 8, rel=0.004)
    assert estimates(run, "A", "D") == pytest.approx({"D": 1 + 8}, rel=0.02)


def test_q_routing_learns_the_shortest_delays_on_an_idle_network():
    graph = routelab.random_backbone(12, seed=3)
    nx.set_edge_attributes(graph, "1000Gbps", "bandwidth")
    scenario = Scenario(
        topology=graph, flows=[cbr("R0", "R11")], duration="60s", routing="q-routing"
    )
    run = routelab.start(scenario)
    last_second = frames(run).timeline.delay_mean_ms.iloc[-1]

    def delay_ms(_, __, link):
        return nanoseconds(link["delay"]) / 1e6

    least = nx.shortest_path_length(graph, "R0", "R11", weight=delay_ms)
    assert min(estimates(run, "R0", "R11").values()) == pytest.approx(least, rel=1e-3)
    assert last_second == pytest.approx(least, rel=1e-3)


@pytest.mark.parametrize("seed", range(sized(2, 10)))
@pytest.mark.parametrize(
    ("name", "least", "most"), [("ospf", 0, 0.5), ("wardrop-ants", 0.99, 1), ("antnet", 0.75, 1)]
)
def test_three_parallel_paths_at_three_quarters_of_their_capacity(name, least, most, seed):
    paths = network("A-B", "B-D", "A-C", "C-D", "A-E", "E-D")
    flow = Flow(source="A", destination="D", rate="22.5Mbps", size=EXPONENTIAL)
    total = simulate(paths, [flow], "60s", routing=name, seed=seed).total
    assert least <= total.delivered / total.sent <= most


def test_wardrop_ants_make_the_paths_in_use_equally_slow_and_leave_the_rest_unused():
    graph = network(
        "A-B", "B-D", ("A-C", {"delay": "3ms"}), "C-D", ("A-E", {"delay": "50ms"}), "E-D"
    )
    nx.set_edge_attributes(graph, {("A", "B"): "4Mbps", ("A", "C"): "4Mbps"}, "bandwidth")
    nx.set_edge_attributes(graph, {("B", "D"): "10Gbps", ("C", "D"): "10Gbps"}, "bandwidth")
    flow = Flow(source="A", destination="D", rate="1200pps", size=EXPONENTIAL)
    run = simulate(graph, [flow], "600s", warmup="100s", routing="wardrop-ants")

    def excess_ms(by_b):  # two M/M/1 queues that serve 1,000 packets a second
        return (2 + 1000 / (1000 - by_b)) - (4 + 1000 / (1000 - (1200 - by_b)))

    by_b = optimize.brentq(excess_ms, 300, 900)
    assert run.links.data_bytes["A-B"] / run.total.delivered_bytes == pytest.approx(
        by_b / 1200, abs=0.02
    )
    assert run.links.data_bytes["A-E"] == 0
    assert run.total.delay_mean_ms == pytest.approx(2 + 1000 / (1000 - by_b), rel=0.05)


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("state", ["down", "silent"])
def test_data_leaves_a_dead_link_and_it_is_used_again_once_mended(name, state):
    events = [
        Event(at="20s", link=("B", "D"), state=state),
        Event(at="60s", link=("B", "D"), state="up"),
        Event(at="100s", link=("A", "C"), state="down"),
    ]
    timeline = simulate(two_ways(), [cbr()], "120s", events=events, routing=name).timeline
    assert timeline.lost[40:59].sum() == timeline.lost[110:].sum() == 0
    assert timeline.delay_mean_ms[50:59].mean() < 30


@pytest.mark.parametrize("name", ALL)
def test_a_link_that_is_only_slow_to_answer_loses_nothing(name):
    assert simulate(network("A-D", delay="900ms"), [cbr()], "9s", routing=name).total.lost == 0


@pytest.mark.parametrize("name", ANTS)
def test_split_by_flow_keeps_packets_in_order_and_still_uses_every_path(name):
    paths = network("A-B", "B-D", ("A-C", {"delay": "1.2ms"}), "C-D", bandwidth="2Mbps")
    flows = [Flow(source="A", destination="D", rate="15pps", size=EXPONENTIAL)] * 40

    def run(split):
        return simulate(paths, flows, "100s", routing=Routing(name=name, split=split))

    by_flow, by_packet = run("flow"), run("packet")
    assert by_flow.total.reordered < 0.2 * by_packet.total.reordered
    assert by_flow.links.data_bytes[["A-B", "A-C"]].min() > 0.3 * by_flow.total.delivered_bytes


@pytest.mark.parametrize("name", ANTS)
def test_ants_go_only_where_data_does_unless_told_to_go_everywhere(name):
    def destinations(rule):
        routing = Routing(name=name, destinations=rule)
        scenario = Scenario(
            topology=network("A-D", "D-E"), flows=[cbr()], duration="20s", routing=routing
        )
        run = routelab.start(scenario)
        run.finish()
        return {key.split(".")[1] for key in run.state(0) if key.startswith("destinations.")}

    assert (destinations("traffic"), destinations("all")) == ({"1"}, {"1", "2"})


def test_ants_come_at_their_rate_and_stop_after_the_data():
    routing = Routing(name="ants", ant_interval="50ms")
    run = simulate(two_ways(), [cbr(stop="10s")], "60s", routing=routing)
    assert run.overhead.control_bytes[9] > 0 == run.overhead.control_bytes[42:].sum()
    alone = simulate(network("A-D"), [cbr()], "100s", routing=routing)
    assert alone.links.packets["D-A"] == pytest.approx(2000, rel=0.03)


@given(st.lists(st.floats(-3, 3), min_size=3, max_size=3))
def test_shares_are_projected_on_to_the_simplex(given):
    scenario = Scenario(
        topology=network("A-B", "A-C", "A-D", "B-D", "C-D"),
        flows=[cbr()],
        duration="1s",
        routing="wardrop-ants",
    )
    run = routelab.start(scenario)
    run.finish()
    controller, shares = run.network.routers[0].layers[0], np.array(given)
    controller.project(controller.destinations[3], shares)
    level = optimize.brentq(lambda level: np.maximum(np.array(given) - level, 0).sum() - 1, -5, 5)
    assert shares == pytest.approx(np.maximum(np.array(given) - level, 0), abs=1e-9)


def test_a_trip_is_not_negative_where_data_is_smaller_than_an_ant_and_links_take_no_time():
    graph = network("A-B", "B-D", bandwidth="100Gbps", delay="0ms")
    scenario = Scenario(topology=graph, flows=[cbr(size="20B")], duration="3s", routing="ants")
    run = routelab.start(scenario)
    run.finish()
    assert estimates(run, "A", "D")["B"] < 0.001
