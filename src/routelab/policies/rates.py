"""Token rates: the bundled shapers' buckets and acknowledgements, with a cycle that is the step."""

from enum import IntEnum

import numpy as np
from pydantic import Field

from routelab.compiled import FloatGrid, Floats, Ints, Struct, address_of, at, native
from routelab.controllers.shaping import BucketParameters, FeedbackShaper, Signals
from routelab.errors import InputError
from routelab.policies.controls import Controls, Panel, StepParameters, agent_numbers, measures_in
from routelab.policies.gauges import Gauges
from routelab.runtime import Packet, Router
from routelab.runtime.network import Network
from routelab.runtime.packet import Level
from routelab.runtime.plan import LayerPlan, Plan, StackPlan
from routelab.units import Bytes

_DEFAULTS = BucketParameters.model_validate({})


class RateParameters(StepParameters):
    depth: Bytes = Field(_DEFAULTS.depth, gt=0)
    """The most tokens that the bucket holds: the largest burst."""
    buffer: int = Field(_DEFAULTS.buffer, ge=1, le=10**7)
    """The packets that may wait for tokens."""


class OfOutlet(IntEnum):
    SHARE = 0
    ARRIVAL_RATE = 1
    BUFFER = 2
    SR_DROP = 3
    NR_DROP = 4
    DELAY = 5


class SetRates(FeedbackShaper):
    shares: Floats
    """For each of this router's ports."""
    gauges: Gauges

    def __init__(
        self, parameters: BucketParameters, shares: list[Floats], gauges: Gauges, router: Router
    ) -> None:
        super().__init__(parameters, router)
        self.shares, self.gauges = shares[router.id], gauges

    def choose_share(self, router: Router, port: int, signals: Signals) -> float:
        return float(self.shares[port])

    def cycle_length(self, router: Router) -> int:
        return self.parameters.cycle - router.now % self.parameters.cycle

    def on_delivery(self, router: Router, packet: Packet) -> None:
        self.gauges.count_delivery(router, packet)
        self.acknowledge(router, packet)


class ShapedPorts(Struct):
    """Arrays have an element, or a row, for each."""

    router: Ints
    port: Ints
    share: Floats
    values: FloatGrid

    def read(self, network: Network, elapsed: int) -> None:
        for row in range(len(self.port)):
            stack, port = network.stacks[self.router[row]], self.port[row]
            shaper = at(SetRates, address_of(stack.layers[Level.SHAPER]))
            for column in range(self.values.shape[1]):
                self.values[row, column] = 0.0
            self.values[row, OfOutlet.SHARE] = self.share[row]
            if stack.is_up and port in shaper.outlets:
                shaper.read_signals(stack, port, elapsed)
                signals = shaper.outlets[port].signals
                self.values[row, OfOutlet.ARRIVAL_RATE] = signals.arrival_rate
                self.values[row, OfOutlet.BUFFER] = signals.buffer
                self.values[row, OfOutlet.SR_DROP] = signals.sr_drop
                self.values[row, OfOutlet.NR_DROP] = signals.nr_drop
                self.values[row, OfOutlet.DELAY] = signals.delay


class Rates(Controls):
    """An agent and a number for each port of each router that is a flow's source."""

    parameter_class = RateParameters

    def __init__(self, plan: Plan, stack: StackPlan, parameters: RateParameters) -> None:
        super().__init__(plan, stack, parameters)
        routers = len(plan.routers)
        order, _ = plan.links.by_router(routers)
        links = order[np.isin(plan.links.source[order], [each.source for each in plan.streams])]
        self._ports = ports = ShapedPorts()
        ports.router, ports.port = plan.links.source[links], plan.links.port_numbers(routers)[links]
        ports.share, ports.values = np.ones(len(links)), np.zeros((len(links), len(OfOutlet)))
        self._read_ports = native(ports.read)

        bucket = BucketParameters.model_construct(
            depth=parameters.depth, buffer=parameters.buffer, cycle=parameters.step
        )
        of_routers = np.split(ports.share, np.searchsorted(ports.router, np.arange(1, routers)))
        self.stack = stack._replace(shaper=LayerPlan(SetRates, (bucket, of_routers, self.gauges)))

        names, each = list(map(plan.ends_of, links)), np.arange(len(links))
        agents = list(map("->".join, names))
        if len(set(agents)) < len(agents):
            raise InputError("two ports have the same name. Take '->' out of the routers' names.")
        self.lay_out(
            agents=agents,
            link_owners=agent_numbers(links, len(plan.links)),
            panels=[Panel(ports.values, measures_in(OfOutlet), names, each)],
            action_names=names,
            action_owners=each,
        )

    def clear(self) -> None:
        super().clear()
        self._ports.share.fill(1.0)

    def read_panels(self, network: Network, elapsed: int) -> None:
        self._read_ports(network, elapsed)

    def apply(self, network: Network, action: Floats) -> None:
        self._ports.share[:] = (action + 1) / 2
