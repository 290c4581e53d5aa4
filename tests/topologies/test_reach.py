import networkx as nx
from hypothesis import given
from support import graphs

from routelab.topologies import from_graph
from routelab.topologies.reach import Reach


@given(graphs(most_routers=30), graphs())
def test_parts_and_diameter_are_those_of_networkx(one, other):
    reach = Reach(from_graph(nx.union(one, other, rename=("a", "b"))))
    assert reach.diameter() == max(nx.diameter(one), nx.diameter(other))
    assert reach.connects("a0", f"a{len(one) - 1}")
    assert not reach.connects("a0", "b0")
