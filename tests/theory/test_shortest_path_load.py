from collections import Counter

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import cbr, graphs, network

from routelab import Scenario
from routelab.theory import load, shortest_path_load


@settings(max_examples=40)
@given(graphs(cost=st.integers(1, 3)), st.data())
def test_each_router_splits_evenly_over_networkxs_shortest_paths(graph, data):
    pairs = data.draw(st.lists(st.permutations(list(graph)), min_size=1, max_size=8))
    expected = Counter()

    def send(router, destination, packets):
        paths = nx.all_shortest_paths(graph, router, destination, "cost")
        hops = {path[1] for path in paths if path[1:]}
        for hop in hops:
            expected[router, hop] += packets / len(hops)
            send(hop, destination, packets / len(hops))

    for source, destination, *_ in pairs:
        send(source, destination, 100)
    flows = [cbr(*pair[:2]) for pair in pairs]
    plan = Scenario(topology=graph, flows=flows, duration="1s").plan()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(load, "CELLS_AT_ONCE", 30)  # so that the destinations come in several lots
        found = shortest_path_load(plan, plan.links.given_cost)
    packets = [expected[plan.ends_of(link)] for link in range(len(plan.links))]
    assert found.utilisation * 10e6 / 4000 == pytest.approx(packets)
    assert found.packet_hops == pytest.approx(sum(packets))


def test_only_flows_that_send_at_one_time_add_up():
    flows = [cbr(stop="1s"), cbr(start="1s"), cbr(start="1500ms", rate="50pps")]
    plan = Scenario(topology=network("A-D", cost=1), flows=flows, duration="2s").plan()
    assert shortest_path_load(plan, plan.links.given_cost).utilisation.tolist() == [0.06, 0]
