"""The half of scout that steers data. Each flow keeps one route, which its source chooses.

- A packet carries the ports that it is to take. A router whose port is dead chooses anew.
- A flow moves when that lowers the delay of all traffic together, and only if that would still
  be so after a random share of the others had moved first. So they do not all go at once.
- Until the map shows a way, data follows OSPF.
"""

import math

import numpy as np

from routelab.control import NO_PORT, SECOND, Int32s, Loss, Packet, Router, Table, rare, scramble
from routelab.controllers.scout.atlas import Column
from routelab.controllers.scout.messages import MOST_HOPS, Message
from routelab.controllers.scout.parameters import ScoutParameters
from routelab.controllers.scout.planner import LARGE, SAME_SIZE, Flow, Planner, is_among
from routelab.controllers.scout.survey import URGENT_GAP, Survey
from routelab.controllers.scout.watch import SHORTEST_AVERAGE

BY_OSPF = 0
"""In a packet's stack, where each port is one more than its number."""
SEARCH_INTERVAL = 1 * SECOND
"""For a flow that found nothing better last time, and whose route has not grown dearer."""
SIZE_MEMORY = 256
"""In packets."""
LEAST_NOTICE = 0.002
"""Of a typical link. Smaller flows draw lots, and the winner gives notice for them all."""
HOMING_SIZE = 0.3
"""A homing flow passes for this share of its rate."""
OVERLOAD, OVERLOAD_TIME, OVERLOAD_QUEUEFULS = 1.05, 3 * SECOND, 5
"""A flow is stuck when a link has been over this load for so long, and by so much in all."""


class Scout(Survey):
    """Scout: each flow takes the route of least marginal delay, on a map that routers measure."""

    beside_ospf = True
    prefetch_key = None
    flows: Table[Flow]
    planner: Planner

    def __init__(self, parameters: ScoutParameters, router: Router) -> None:
        super().__init__(parameters, router)
        self.flows = Table[Flow]()
        self.planner = Planner(parameters, self.atlas, router.id)

    def on_packet(self, router: Router, packet: Packet) -> None:
        if not packet.is_data:
            self.on_message(router, packet)
        elif packet.destination == router.id:
            router.deliver(packet)
        else:
            port = self.next_port(router, packet)
            if port == NO_PORT or self.watches[port].is_dead:
                self.reroute(router, packet)
            else:
                self.send(router, port, packet)

    def next_port(self, router: Router, packet: Packet) -> int:
        header = self.header(packet)
        if header.is_empty():  # the last hop needs no telling
            return router.port_to(packet.destination)
        turn = header.pop()
        return self.ospf_port(router, packet) if turn == BY_OSPF else turn - 1

    @rare
    def ospf_port(self, router: Router, packet: Packet) -> int:
        self.header(packet).push(BY_OSPF)
        return router.ospf.port_for(packet.destination, router.flow_key(packet))

    @rare
    def reroute(self, router: Router, packet: Packet) -> None:
        self.header(packet).stack.cut(0)
        self.on_data(router, packet)

    def on_data(self, router: Router, packet: Packet) -> None:
        key = router.flow_key(packet)
        flow = self.flows[key]
        if flow.strands > 1:
            flow = self.flows[scramble(key + router.random.below(flow.strands))]
            flow.strands = 1
        flow.packets += 1
        flow.bytes += packet.size
        if router.now >= flow.due or flow.changes_seen != self.atlas.changes:
            self.review(router, flow, packet.destination)
        header = self.header(packet)
        for hop in range(min(flow.hops - 2, MOST_HOPS), 0, -1):
            header.push(flow.ports[hop] + 1)
        port = flow.ports[0] if flow.hops > 0 else self.ospf_port(router, packet)
        if port == NO_PORT:
            router.drop(packet, Loss.NO_ROUTE)
        else:
            self.send(router, port, packet)

    def send(self, router: Router, port: int, packet: Packet) -> None:
        watch = self.watches[port]
        watch.packets += 1
        watch.bytes += packet.size
        router.send(port, packet)

    # Choosing a flow's route

    @rare
    def review(self, router: Router, flow: Flow, destination: int) -> None:
        now, planner = router.now, self.planner
        waited = self.measure(flow, now)
        flow.due = now + int(self.parameters.review_interval * (0.5 + router.random.uniform()))
        if flow.restless_for == 0:
            self.split_if_stuck(flow, waited)
        price = planner.price_now(flow)
        if not self.is_search_due(flow, price, now):
            return
        flow.changes_seen, flow.updates_seen = self.atlas.changes, self.atlas.updates
        flow.last_search, flow.searched_price, flow.searched_size = now, price, flow.size
        rate = flow.peak if planner.largest_share(flow, flow.peak) > LARGE else flow.rate.mean
        planner.find_route(flow, rate, destination, now)
        if math.isinf(price):
            self.give_route(router, flow)
        elif planner.gain(flow, rate, 0.0) > 0:
            flow.restless_for += max(1, waited)
            self.move_in_turn(router, flow, rate)
        else:
            flow.restless_for = 0
            self.try_homing(router, flow, destination)

    def is_search_due(self, flow: Flow, price: float, now: int) -> bool:
        if flow.hops == 0 or flow.restless_for > 0 or flow.changes_seen != self.atlas.changes:
            return True
        if abs(flow.size - flow.searched_size) > SAME_SIZE * flow.size:
            return True
        is_stale = now - flow.last_search > SEARCH_INTERVAL or price > 1.1 * flow.searched_price
        return is_stale and flow.updates_seen != self.atlas.updates

    def give_route(self, router: Router, flow: Flow) -> None:
        """To a flow that has none that works. A young map may lack a quicker way than the one
        found, whose news takes twice its delay to come. After a restart OSPF knows even less."""
        delay, hops = self.planner.found_delay(flow.size), self.planner.found_hops
        trusted_from = int(3 * delay) + 2 * URGENT_GAP * hops
        if router.now - self.started >= trusted_from or router.boots > 0:
            self.move(router, flow)
        else:
            flow.hops, flow.due = 0, min(flow.due, self.started + trusted_from)

    def move_in_turn(self, router: Router, flow: Flow, rate: float) -> None:
        """The longer a gain has been there to take, the fewer others can be after it.

        A large flow may be TCP, whose load comes and goes, and which a move sets back. Unless it
        gains mostly by a shorter route, it first waits, and the longer for each recent move.
        """
        planner, parameters = self.planner, self.parameters
        idle_price = planner.idle_price_now(flow)
        is_for_load = idle_price - planner.found_idle_price(flow) < flow.searched_price - idle_price
        patience = 0.0
        if is_for_load:
            size = min(1.0, planner.largest_share(flow, rate) / LARGE)
            patience = parameters.patience * size**2 * (1 + flow.recent_moves)
        if flow.restless_for > patience:
            unseen_for = self.pace() + 2 * planner.found_delay(flow.size)
            boldness = parameters.step * (flow.restless_for - patience) / unseen_for
            if planner.gain(flow, rate, min(1.0, router.random.uniform() / boldness)) > 0:
                flow.recent_moves += 1
                self.move(router, flow)

    def try_homing(self, router: Router, flow: Flow, destination: int) -> None:
        """Where only a swap of two flows would pay, one has to go first: now and then a flow
        takes a shorter route as if it were smaller, and so pushes out one that loses less."""
        planner, rate = self.planner, HOMING_SIZE * flow.rate.mean
        if router.now < flow.next_homing or router.random.uniform() >= self.parameters.homing:
            return
        if planner.largest_share(flow, flow.peak) < LARGE:
            planner.find_route(flow, rate, destination, router.now)
            is_shorter = planner.found_idle_price(flow) < planner.idle_price_now(flow)
            if is_shorter and planner.gain(flow, rate, 0.0) > 0:
                flow.homing_pause = 4 * max(SECOND, flow.homing_pause)
                flow.next_homing = router.now + flow.homing_pause
                self.move(router, flow)

    def measure(self, flow: Flow, now: int) -> int:
        """Take in the packets since the last review, and return how long ago that was."""
        waited = now - flow.last_review if flow.all_packets > 0 else 0
        flow.all_packets += flow.packets
        weight = max(flow.packets, min(flow.all_packets, SIZE_MEMORY))
        flow.size += (flow.bytes - flow.packets * flow.size) / weight
        if waited > 0:
            if flow.rate.span == 0:  # two packets close together do not make a high rate
                flow.rate.span = SHORTEST_AVERAGE / 4
            memory = self.parameters.memory
            flow.rate.add(flow.bytes, waited, 2 * flow.size, SHORTEST_AVERAGE, memory)
            kept = memory / (memory + waited)
            flow.peak = flow.rate.mean + max(0.0, flow.peak - flow.rate.mean) * kept**4
            flow.recent_moves *= kept
        flow.packets = flow.bytes = 0
        flow.last_review = now
        return waited

    def split_if_stuck(self, flow: Flow, waited: int) -> None:
        """TCP slows down once it has filled a queue. A large flow that goes on overflowing one
        is better reordered than lost."""
        planner, queuefuls = self.planner, 0.0
        for hop in range(flow.hops):
            link = flow.links[hop]
            if flow.rate.mean * planner.byte_time(link) > LARGE:
                queue_time = planner.room(link) * flow.size * planner.byte_time(link)
                queuefuls = max(queuefuls, (planner.load(link) - OVERLOAD) * waited / queue_time)
        if queuefuls > 0:
            flow.overloaded_for += waited
            flow.queuefuls += queuefuls
        elif waited > 0:
            flow.overloaded_for, flow.queuefuls = 0, 0.0
        is_stuck = flow.overloaded_for > OVERLOAD_TIME and flow.queuefuls > OVERLOAD_QUEUEFULS
        if is_stuck and flow.strands == 0:
            flow.strands = self.parameters.strands

    @rare
    def move(self, router: Router, flow: Flow) -> None:
        """Put `flow` on the route that the planner has found."""
        found, hops = self.planner.found, self.planner.found_hops
        least = LEAST_NOTICE * self.atlas.typical_bandwidth() / 8
        rate = flow.rate.mean * SECOND
        if self.parameters.notices and flow.hops > 0 and rate > least * router.random.uniform():
            rate = max(rate, least)
            self.give_notice(router, Message.JOINING, rate, found[:hops], flow.links[: flow.hops])
            self.give_notice(router, Message.LEAVING, rate, flow.links[: flow.hops], found[:hops])
        if hops > len(flow.links):
            flow.links = self.flows.memory.zeros((hops + hops // 2,), np.int32)
            flow.ports = self.flows.memory.zeros((hops + hops // 2,), np.int32)
        for hop in range(hops):
            flow.links[hop], flow.ports[hop] = found[hop], self.atlas.rows[found[hop], Column.PORT]
        flow.hops, flow.restless_for = hops, 0
        flow.searched_price = self.planner.price_now(flow)

    @rare
    def give_notice(
        self, router: Router, message: int, rate: float, links: Int32s, unless: Int32s
    ) -> None:
        """To each of `links` that is not among `unless`, by a packet along them."""
        packet = self.new_message(router, 0)
        header = self.header(packet)
        for hop in range(min(len(links), MOST_HOPS) - 1, -1, -1):
            counts = not is_among(links[hop], unless, len(unless))
            if counts or not header.is_empty():
                header.push(2 * self.atlas.rows[links[hop], Column.PORT] + counts)
        if header.is_empty():
            router.drop(packet)
        else:
            header.push(int(rate))
            self.on_notice(router, packet, message)
