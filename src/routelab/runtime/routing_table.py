"""What OSPF has worked out for one router. A controller that runs beside OSPF may read it."""

import numpy as np

from routelab.compiled import Int32s, IntGrid, Ints, Memory, Struct, trailing_zeros
from routelab.runtime.packet import NO_PORT
from routelab.runtime.random import scramble

UNREACHABLE = 2**31 - 1
PORTS_IN_WORD = 32
_SEVERAL = -2


class RoutingTable(Struct):
    """For each destination, the least cost and every port that starts a path of that cost."""

    only_port: np.ndarray[tuple[int], np.dtype[np.int16]]
    """A short cut for forwarding: the port, if there is just one."""
    port_sets: IntGrid
    """A bit for each port."""
    distance: Int32s
    """The least cost, or `UNREACHABLE`."""
    port_cost: Ints
    salt: int
    """Differs between routers, or flows that went one way at one fork would stay together."""

    open_fields = ()

    def __init__(self, routers: int, port_cost: Ints, salt: int) -> None:
        self.only_port = Memory().zeros((routers,), np.int16)
        self.only_port[:] = NO_PORT
        self.port_sets = np.zeros((routers, len(port_cost) // PORTS_IN_WORD + 1), np.int64)
        self.distance = np.full(routers, UNREACHABLE, np.int32)
        self.port_cost = port_cost
        self.salt = salt

    def port_for(self, destination: int, flow_key: int) -> int:
        """The port that a flow takes (equal-cost multipath, by flow), or `NO_PORT`."""
        port = int(self.only_port[destination])
        if port != _SEVERAL:
            return port
        return self.nth_port(
            destination, scramble(self.salt + flow_key) % self.port_count(destination)
        )

    def port_count(self, destination: int) -> int:
        count = 0
        for word in range(self.port_sets.shape[1]):
            bits = self.port_sets[destination, word]
            while bits != 0:
                bits &= bits - 1
                count += 1
        return count

    def nth_port(self, destination: int, position: int) -> int:
        for word in range(self.port_sets.shape[1]):
            bits = self.port_sets[destination, word]
            while bits != 0:
                if position == 0:
                    return word * PORTS_IN_WORD + trailing_zeros(bits)
                bits &= bits - 1
                position -= 1
        return NO_PORT

    def update_short_cuts(self) -> None:
        """Call this after a change to `port_sets`."""
        for destination in range(len(self.only_port)):
            several = self.port_count(destination) > 1
            self.only_port[destination] = _SEVERAL if several else self.nth_port(destination, 0)
