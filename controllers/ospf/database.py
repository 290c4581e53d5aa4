"""One router's link-state database, and the shortest paths that follow from it."""

import numpy as np

from routelab.compiled import Frontier, Int32s, Ints, Struct, rare
from routelab.controllers.ospf.area import Area
from routelab.runtime import RoutingTable
from routelab.runtime.routing_table import PORTS_IN_WORD, UNREACHABLE

UNKNOWN = -1


class Database(Struct):
    """Holds the newest version heard of each link. Even versions say up, and odd ones down."""

    versions: Int32s
    target: Ints
    cost: Ints
    links_by_router: Ints
    first_link: Ints
    frontier: Frontier

    def __init__(self, area: Area, is_converged: bool) -> None:
        self.versions = np.zeros(len(area.target), np.int32)
        if not is_converged:
            self.versions[:] = UNKNOWN
        self.target, self.cost = area.target, area.cost
        self.links_by_router, self.first_link = area.links_by_router, area.first_link
        self.frontier = Frontier()

    def says_up(self, link: int) -> bool:
        return bool(self.versions[link] & 1 == 0)

    @rare
    def calculate(self, root: int, table: RoutingTable) -> None:
        """Dijkstra's algorithm, keeping every first hop that ties."""
        distance, port_sets = table.distance, table.port_sets
        for router in range(len(distance)):
            distance[router] = UNREACHABLE
            self._clear_ports(table, router)
        distance[root] = 0
        self.frontier.push(0.0, root)
        while len(self.frontier) > 0:
            listed_at, router = self.frontier.pop()
            reached = distance[router]
            if listed_at > reached:
                continue
            for port in range(self.first_link[router + 1] - self.first_link[router]):
                link = self.links_by_router[self.first_link[router] + port]
                neighbour, through = self.target[link], reached + self.cost[link]
                # A link counts only if both of its ends advertise it.
                if through > distance[neighbour] or not (
                    self.says_up(link) and self.says_up(link ^ 1)
                ):
                    continue
                if through < distance[neighbour]:
                    distance[neighbour] = through
                    self._clear_ports(table, neighbour)
                    self.frontier.push(float(through), neighbour)
                if router == root:
                    port_sets[neighbour, port // PORTS_IN_WORD] |= 1 << port % PORTS_IN_WORD
                for word in range(port_sets.shape[1]):
                    port_sets[neighbour, word] |= port_sets[router, word]
        table.update_short_cuts()

    def _clear_ports(self, table: RoutingTable, router: int) -> None:
        for word in range(table.port_sets.shape[1]):
            table.port_sets[router, word] = 0
