import networkx as nx
import numpy as np
import pytest

from routelab.errors import InputError
from routelab.topologies import from_graph


def one_edge(attributes):
    return nx.Graph([("A", "B", attributes)])


def notes(topology):
    return " ".join(topology.notes)


def test_a_bare_graph_gets_stated_defaults():
    topology = from_graph(nx.grid_2d_graph(1, 2))
    (link,) = topology.links
    assert (link.source, link.target) == ("(0, 0)", "(0, 1)")
    assert (link.bandwidth, link.delay, link.queue) == (10e6, 1_000_000, (100, False))
    for default in ("10Mbps", "1ms", "100 packets"):
        assert f"1 of 1 links: {default}" in notes(topology)


@pytest.mark.parametrize(
    ("name", "value", "field", "expected"),
    [
        ("Delay", "5ms", "delay", 5_000_000),
        ("delay_ms", 5, "delay", 5_000_000),
        ("delay_s", np.float64(1e-05), "delay", 10_000),
        ("latencyUs", np.int64(5), "delay", 5000),
        ("delay", float("nan"), "delay", 1_000_000),
        ("bandwidth_mbps", 2.5, "bandwidth", 2.5e6),
        ("bandwidth_MBps", 1, "bandwidth", 8e6),
        ("bw", "1Gbps", "bandwidth", 1e9),
        ("capacity", "1Gbps", "bandwidth", 1e9),
        ("max_queue_size", 7, "queue", (7, False)),
        ("queue_bytes", 7000, "queue", (7000, True)),
        ("loss_percent", 1, "loss", 0.01),
        ("cost", 5.0, "cost", 5),
    ],
)
def test_attributes_are_read_under_their_usual_names(name, value, field, expected):
    assert getattr(from_graph(one_edge({name: value})).links[0], field) == expected


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"delay": 5}, "delay: 5 has no unit"),
        ({"bw": 10}, "bandwidth: 10 has no unit"),
        ({"dealy": "5ms"}, "rename it to 'delay'"),
        ({"delays": 5}, "rename it to 'delay'"),
        ({"delay_min": 5}, "rename it to 'delay'"),
        ({"rtt": "5ms"}, "rename it to 'delay'"),
        ({"MaxSpeed": 1e9}, "rename it to 'bandwidth'"),
        ({"delay": "1ms", "delay_ms": 5}, "both give the delay"),
        ({"cost": True}, "whole number"),
    ],
)
def test_unclear_attributes_are_refused_with_the_edge(attributes, cause):
    with pytest.raises(InputError, match=rf"^edge \('A', 'B'\).*{cause}"):
        from_graph(one_edge(attributes))


def test_other_attributes_are_listed_as_unused():
    topology = from_graph(one_edge({"weight": 3, "color": "red"}))
    assert topology.links[0].cost is None
    assert "not used: color, weight" in notes(topology)


def test_graphml_defaults_count_as_given():
    graph = nx.Graph([("A", "B"), ("B", "C", {"delay": "2ms"})], edge_default={"delay": "7ms"})
    assert [link.delay for link in from_graph(graph).links] == [7_000_000, 2_000_000]


def test_directed_graphs_keep_each_way():
    delays = {("A", "B"): 1, ("B", "A"): 2, ("C", "B"): 3}
    topology = from_graph(nx.DiGraph((*ends, {"delay_ns": ns}) for ends, ns in delays.items()))
    ways = {(start, end): way.delay for start, end, way in topology.directions()}
    assert ways == delays | {("B", "C"): 3}
    assert "made two-way (1 of them)" in notes(topology)


def test_parallel_edges_are_merged_and_loops_dropped():
    graph = nx.MultiGraph()
    graph.add_edge("A", "B", bandwidth="30Mbps", delay="1ms", queue=10, loss=0.0, cost=9)
    graph.add_edge("B", "A", bandwidth="10Mbps", delay="5ms", queue=20, loss=0.4, cost=4)
    graph.add_edge("A", "A")
    topology = from_graph(graph)
    merged = {"bandwidth": "40Mbps", "delay": "2ms", "queue": "30packets", "loss": 0.1, "cost": 4}
    assert [link.as_text() for link in topology.links] == [merged]
    assert "merged (1 set" in notes(topology)
    assert "dropped (1 of them)" in notes(topology)


def test_separate_parts_and_coordinates_are_kept():
    graph = nx.Graph([(1, 2)])
    graph.add_node(3, Latitude=46.2, lon=6.1)
    site = from_graph(graph).routers[2]
    assert (site.name, site.latitude, site.longitude) == ("3", 46.2, 6.1)


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        (nx.Graph(), "no routers"),
        (nx.Graph([(1, "1")]), "1 and '1' would both be named '1'"),
        (nx.Graph([("\ud800", "B")]), "not valid Unicode"),
        (nx.empty_graph(10_001), "limit of 10,000"),
        (nx.Graph([(1, 2, {"cost": 1}), (2, 3)]), "from '2' to '3' has no cost"),
        (nx.MultiGraph([(1, 2, {"cost": 1}), (1, 2)]), "only some parallel edges"),
        (nx.MultiGraph([(1, 2, {"queue": "1kB"}), (1, 2)]), "in packets and in bytes"),
    ],
)
def test_unsound_graphs_are_refused(graph, cause):
    with pytest.raises(InputError, match=cause):
        from_graph(graph)
