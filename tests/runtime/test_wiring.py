import networkx as nx
import pytest
from support import cbr, two_ways

import routelab
from routelab import Event, Flow, Scenario
from routelab.control import NO_PORT, SECOND

STAR_OF_LIKE_NUMBERS = nx.compose(nx.path_graph(70), nx.star_graph([3, 0, 32, 64]))


@pytest.mark.parametrize("graph", [STAR_OF_LIKE_NUMBERS, nx.gnm_random_graph(40, 300, seed=1)])
def test_port_to_knows_the_neighbours_and_no_others(graph):
    flows = [Flow(source=0, destination=1, rate="1pps")]
    routers = routelab.start(Scenario(topology=graph, flows=flows, duration="1s")).network.routers
    for router in routers:
        ports = {port.neighbour: number for number, port in enumerate(router.ports)}
        assert ports.keys() == set(graph[router.id])
        for other in graph:
            assert router.port_to(other) == ports.get(other, NO_PORT)
    with pytest.raises(IndexError):
        routers[0].port_to(len(graph))


def test_a_restarted_router_keeps_nothing_in_the_memory_that_the_others_share():
    events = [Event(at="1s", router="B", state="down"), Event(at="2s", router="B", state="up")]
    scenario = Scenario(
        topology=two_ways(), flows=[cbr()], duration="3s", routing="q-routing", events=events
    )
    run = routelab.start(scenario)

    def memories():
        return {id(router.main_table.memory) for router in run.network.routers}

    assert len(memories()) == 1
    run.advance(3 * SECOND)
    assert len(memories()) == 2
