"""The controller interface, through controllers and a shaper written for the purpose."""

import numpy as np
import pytest
from support import cbr, frames, network

from routelab import Event, Flow, Routing, Scenario
from routelab.backends.sim import SimRun
from routelab.compiled import Float32, UInt8, UInt16, Value, native
from routelab.runtime import (
    NO_PORT,
    Controller,
    Header,
    Loss,
    PacketQueue,
    Route,
    RoutingTable,
    Shaper,
)
from routelab.runtime.plan import LayerPlan

MILLISECOND = 10**6
LINE = network("A-B", "B-D")


def start(controller=None, shaper=None, *, topology=LINE, flows=None, argument=None, **keys):
    quiet = Routing(name="ospf", hello_interval="1000h")
    keys = {"duration": "10s", "routing": quiet} | keys
    scenario = Scenario(topology=topology, flows=flows or [cbr()], **keys)
    plan = scenario.plan()
    stack = scenario.entries()[0].stack(plan)
    if controller:
        stack = stack._replace(controller=LayerPlan(controller, (argument,)))
    if shaper:
        stack = stack._replace(shaper=LayerPlan(shaper, (argument,)))
    return SimRun(plan, stack, seed=1)


class Visit(Value):
    router: UInt16
    cost_left: Float32


class Log(Header):
    tag: UInt8
    visits: Route[Visit]


class Logger(Controller[Log]):
    """Follows OSPF, notes each router in the header, and keeps what it sees at the end."""

    beside_ospf = True
    cost_sum: float
    seen: int
    marked: int
    timers: int

    def __init__(self, parameters, router):
        self.route_limit = 3

    def on_start(self, router):
        for key in range(1, 101):
            router.set_timer(key * 50 * MILLISECOND, 7, key)

    def on_timer(self, router, name, key):
        self.timers += name == 7 and router.now % (50 * MILLISECOND) == 0

    def on_packet(self, router, packet):
        visit = self.header(packet).visits.append()
        visit.router, visit.cost_left = router.id, router.ospf.distance[packet.destination]
        packet.ecn_capable, packet.priority = True, packet.flow == 1
        if packet.destination != router.id:
            router.send(router.ospf.port_for(packet.destination, packet.flow), packet)
            return
        self.cost_sum = 0
        for each in self.header(packet).visits:
            self.cost_sum += each.cost_left
        self.seen += 1
        self.marked += packet.congested
        router.deliver(packet)


def test_a_header_travels_with_the_packet_and_is_paid_for_by_its_fields():
    run = start(Logger, flows=[cbr(stop="1s")])
    links = frames(run).links
    assert links.control_bytes[["A-B", "B-D"]].tolist() == [100 * (3 + 6), 100 * (3 + 12)]
    assert run.state(2)["cost_sum"] == 2 + 1 + 0


def test_a_failed_router_loses_its_state_and_its_timers():
    events = [Event(at="1.01s", router="D", state="down"), Event(at="2s", router="D", state="up")]
    run = start(Logger, events=events, flows=[cbr(stop="1s")])
    run.advance(10**9)
    assert run.state(2)["seen"] > 90
    run.finish()
    assert (run.state(2)["seen"], run.state(2)["timers"]) == (0, 100)


def test_priority_packets_wait_as_cobhams_formula_says():
    link = network("A-D", bandwidth="8Mbps", delay="0ms", queue=10**6)
    flows = [Flow(source="A", destination="D", rate=f"{n}pps", size="991B") for n in (400, 300)]
    delays = frames(start(Logger, topology=link, flows=flows, duration="2000s")).flows.delay_mean_ms
    residual = 0.7 / 2  # a packet and its header take 1 ms
    assert delays.tolist() == pytest.approx(
        [1 + residual / (0.7 * 0.3), 1 + residual / 0.7], rel=0.02
    )


def test_ecn_marks_in_proportion_to_the_queue():
    link = network("A-D", bandwidth="8Mbps", delay="0ms", queue=50)
    flows = [Flow(source="A", destination="D", rate="800pps", size="991B")]
    run = start(Logger, topology=link, flows=flows, duration="1000s")
    total = frames(run).total
    mean_queue = 0.8**2 / (2 * (1 - 0.8))  # of M/D/1, which Poisson arrivals see
    assert run.state(1)["marked"] / total.delivered == pytest.approx(mean_queue / 50, rel=0.07)


class Stamp(Header):
    number: UInt16


class Pacer(Shaper[Stamp]):
    """Lets a packet out every 20 ms, and keeps up to ten."""

    waiting: PacketQueue

    def on_start(self, router):
        router.set_timer(20 * MILLISECOND)

    def on_data(self, router, packet):
        if len(self.waiting) < 10:
            router.hold(self.waiting, packet)
        else:
            router.drop(packet, Loss.SHAPER)

    def on_timer(self, router, name, key):
        self.on_start(router)
        if len(self.waiting) > 0:
            packet = router.take(self.waiting)
            self.header(packet).number = 0xFFFF
            router.send(packet.port, packet)


@pytest.mark.parametrize("routing", ["ospf", "cpn"])
def test_a_shaper_holds_only_the_data_that_enters_at_its_router(routing):
    flows = frames(start(shaper=Pacer, flows=[cbr("A"), cbr("B")], routing=routing)).flows
    assert flows.delivered.tolist() == pytest.approx([499, 499], abs=1)
    assert (flows.lost_shaper == flows.lost).all()
    assert (flows.lost_at_source == flows.lost).all()
    assert flows.delay_p50_ms.tolist() == pytest.approx([197, 197], abs=7)  # the wait is counted


def test_a_shapers_header_is_overhead_all_the_way():
    links = frames(start(shaper=Pacer, flows=[cbr(rate="10pps", stop="1s")])).links
    assert links.control_bytes[["A-B", "B-D"]].tolist() == [20, 20]


def test_packets_held_by_a_router_that_fails_are_lost():
    events = [Event(at="5.015s", router="A", state="down")]
    total = frames(start(shaper=Pacer, flows=[cbr(stop="5.015s")], events=events)).total
    assert (total.lost_router_down, total.in_flight) == (10, 0)


class Faulty(Controller[Log]):
    fault: int

    def __init__(self, fault, router):
        self.fault = fault

    def on_packet(self, router, packet):
        if self.fault == 0:
            router.send(0, packet)
            router.send(0, packet)
        elif self.fault == 1:
            router.send(5, packet)
        elif self.fault == 2:
            router.deliver(packet)
        elif self.fault == 3:
            self.header(packet).visits.append()
        elif self.fault == 4:
            router.set_timer(-1)
        elif self.fault == 5:
            router.send(np.zeros(2, np.int64)[router.id + 2], packet)
        elif self.fault == 6:
            router.send(0, packet)


FAULTS = ["already sent", "no such port", "only at its destination", "route is full", "negative"]


@pytest.mark.parametrize(
    ("fault", "message"), [*enumerate([*FAULTS, "out of bounds"]), (7, "a packet not sent")]
)
def test_a_controllers_fault_raises(fault, message):
    with pytest.raises((ValueError, IndexError), match=message):
        start(Faulty, argument=fault).finish()


def test_data_caught_in_a_loop_dies_at_the_hop_limit():
    total = frames(start(Faulty, argument=6, flows=[cbr(stop="1s")])).total
    assert total.lost_hop_limit == total.sent == 100


def test_routelabs_own_code_takes_no_index_from_the_end():
    table = RoutingTable(3, np.ones(2, np.int64), salt=0)
    assert native(table.port_for)(2, 0) == NO_PORT
    with pytest.raises(IndexError):
        native(table.port_for)(-1, 0)
