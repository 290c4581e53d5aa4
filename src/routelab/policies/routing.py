"""What both ways of routing by a policy share: OSPF underneath, and a view of the demand."""

import numpy as np

from routelab.compiled import Ints, address_of, at
from routelab.controllers.ospf import Ospf
from routelab.controllers.ospf.area import Area
from routelab.policies.controls import Panel
from routelab.policies.gauges import Gauges
from routelab.runtime import Router
from routelab.runtime.packet import Level
from routelab.runtime.plan import Plan, StackPlan
from routelab.runtime.stack import Stack
from routelab.units import SECOND


def ospf_at(router: Router) -> Ospf:
    return at(Ospf, address_of(at(Stack, address_of(router)).layers[Level.OSPF]))


def area_of(stack: StackPlan) -> Area:
    assert stack.ospf is not None
    area: Area = stack.ospf.arguments[1]
    return area


class Demand:
    """The pairs of routers that have flows, in order of source and then of destination."""

    def __init__(self, plan: Plan) -> None:
        ends = [(stream.source, stream.destination) for stream in plan.streams]
        self.pairs, pair_of_flow = np.unique(ends, axis=0, return_inverse=True)
        self.pair_of_flow: Ints = pair_of_flow.ravel().astype(np.int64)
        self.sources: Ints = self.pairs[:, 0]
        self._names = [(plan.routers[one], plan.routers[other]) for one, other in self.pairs]
        bandwidth = np.bincount(plan.links.source, plan.links.bandwidth)[self.sources]
        self._byte_time = 8 * SECOND / bandwidth
        self._values = np.zeros((len(self.pairs), 1))

    def panel(self, agent_of_router: Ints) -> Panel:
        return Panel(self._values, ["demand"], self._names, agent_of_router[self.sources])

    def read(self, gauges: Gauges, elapsed: int) -> None:
        """What each pair offered, as a share of what all of its source's ports could send."""
        offered = gauges.offered_bytes
        busy = np.bincount(self.pair_of_flow, offered) * self._byte_time
        np.minimum(busy / max(1, elapsed), 1.0, out=self._values[:, 0])
        offered.fill(0)
