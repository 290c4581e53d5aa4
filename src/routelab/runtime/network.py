"""The routers, sources and meters of one run: everything but the links and the clock.

A backend sets `desk.now`, calls `receive` or `wake`, and then carries out each `next_request`
until there is none. A request is a packet to put on its link, or an event to hand to `wake` at
its time. A packet that the backend cannot carry goes to `lose`.

A backend with applications of its own, such as TCP, hands their packets to `inject`. Each
comes back as a request of the kind `PAYLOAD`, delivered or not, and then goes to `release`.
"""

from typing import Any

import numpy as np

from routelab.compiled import Block, Struct, address_of, at, rare, shared_memory, size_of
from routelab.runtime.layer import Hook, Layer
from routelab.runtime.meters import Meters
from routelab.runtime.packet import Event, Kind, Level, Loss, Packet, Pool, State, Timer
from routelab.runtime.plan import Plan, StackPlan
from routelab.runtime.port import Port
from routelab.runtime.random import Random
from routelab.runtime.recorder import Recorder
from routelab.runtime.router import Desk
from routelab.runtime.stack import PacketLayout, Stack
from routelab.runtime.traffic import Source
from routelab.runtime.wiring import wire_up

LEAST_HOP_LIMIT = 64


class Network(Struct):
    desk: Desk
    stacks: Block[Stack]
    ports: tuple[Port, ...]
    """Each link's sending port."""
    sources: tuple[Source, ...]
    meters: Meters
    hop_limit: int
    """Ends data caught in a loop. No path without a loop is this long."""
    is_shaped: bool
    has_games: bool
    any_layers: tuple[Layer[Any], ...]
    """For the sizes of headers, which are alike at every router."""

    def __init__(self, plan: Plan, stack_plan: StackPlan, seed: int, port: type[Port]) -> None:
        self.desk = Desk()
        with shared_memory():  # but not after a failure, or restarts would pile up in it
            self.routers, self.ports = wire_up(plan, seed, self.desk, port)
            for stack in self.routers:
                stack.build(stack_plan)
        self.stacks = Block[Stack].of(self.routers)
        self.stack_plan, self.packet_layout = stack_plan, PacketLayout(self.routers)
        for stack in self.routers:
            self.packet_layout.tell(stack)
        self.any_layers = self.routers[0].layers
        self.desk.packets = Pool(self.packet_layout.size)
        self.desk.blank_headers = self.packet_layout.blank_headers
        self.desk.words_before_ospf = self.packet_layout.words_before_ospf
        self.desk.timers = Pool(size_of(Timer))
        widths = [len(layer.series_names) for layer in self.any_layers]
        self.desk.recorder = Recorder(widths, plan.sample, plan.intervals)
        self.sources = tuple(Source(flow, each, seed) for flow, each in enumerate(plan.streams))
        self.desk.flow_keys = np.array([Random(0, *each.name).draws >> 10 for each in plan.streams])
        self.meters = Meters(plan, self.ports)
        self.hop_limit = max(LEAST_HOP_LIMIT, len(plan.routers))
        self.is_shaped = stack_plan.shaper is not None
        self.has_games = any(stream.echoed_by is not None for stream in plan.streams)

    def rebuild(self, router: int) -> None:
        """Before a `boot` that follows a failure. For Python only."""
        stack = self.routers[router]
        stack.boots += 1
        stack.build(self.stack_plan)
        self.packet_layout.tell(stack)

    # What a run and its backend call

    def start(self) -> None:
        for source in self.sources:
            if source.start():
                self.desk.outbox._push(source)
        self.desk.outbox._push(self.meters)

    def boot(self, router: int) -> None:
        self._tell_layers(router, Hook.START, 0)

    def tell_port(self, link: int) -> None:
        """The carrier has changed at the port that sends on `link`."""
        far_end = self.ports[link ^ 1]
        self._tell_layers(far_end.neighbour, Hook.PORT, far_end._far_port)

    def fail(self, router: int) -> None:
        stack = self.stacks[router]
        stack.is_up = False
        address = self.desk.packets.newest
        while address != 0:
            packet = at(Packet, address)
            if packet._state == State.HELD and packet._place == address_of(stack):
                self.lose(packet, Loss.ROUTER_DOWN)
            address = self.desk.packets.before(address)

    def receive(self, port: Port, packet: Packet) -> None:
        """`packet`, sent from `port`, has reached the far end of the link."""
        packet.port = port._far_port
        packet.hops = min(packet.hops + 1, 2**15 - 1)
        if packet.is_data:
            if packet.hops > self.hop_limit:
                self.lose(packet, Loss.HOP_LIMIT)
                return
            self.meters.trails.extend(packet)
        self.desk.pick_up(packet)
        at(Stack, port._far_router).run(packet._layer, Hook.PACKET, address_of(packet), 0)

    def inject(self, flow: int, size: int, payload: int) -> None:
        self._originate(self.sources[flow], size, payload, True)

    def release(self, packet: Packet) -> None:
        packet._state = State.FREE
        self.desk.packets.give_back(packet)

    def wake(self, event: Event) -> None:
        if event._kind == Kind.SOURCE:
            self._emit(at(Source, address_of(event)))
        elif event._kind == Kind.TIMER:
            timer = at(Timer, address_of(event))
            stack = self.stacks[timer.router]
            if stack.is_up and stack.boots == timer.boot:
                self.desk.haste = timer.haste
                stack.run(timer.layer, Hook.TIMER, timer.name, timer.key)
                self.desk.haste = 0
            self.desk.timers.give_back(timer)
        else:
            self.meters.close_due_interval(self.desk.now)
            self.meters._time += self.meters.sample
            self.desk.outbox._push(self.meters)

    @rare
    def lose(self, packet: Packet, cause: int) -> None:
        if packet.is_data:
            never_queued = packet.hops == 0 and packet._state != State.SENT
            self.meters.count_lost(packet, cause, never_queued)
        packet._state = State.DROPPED
        self._end(packet)

    def next_request(self) -> int:
        """The address of the next event that is the backend's to handle, or 0."""
        outbox = self.desk.outbox
        while outbox._first != 0:
            event = outbox._pop()
            if event._kind != Kind.PACKET:
                return address_of(event)
            packet = at(Packet, address_of(event))
            if packet._state == State.SENT:
                if self._is_ready_to_leave(packet):
                    return address_of(packet)
            elif packet._state == State.DELIVERED:
                self._deliver(packet)
            else:
                self.lose(packet, packet._cause)
        return 0

    def close_meters(self) -> None:
        """End the run. Packets in flight are counted by looking for them, to check the meters."""
        self.meters.catch_up()
        self.meters.close_interval(self.desk.now)
        address = self.desk.packets.newest
        while address != 0:
            packet = at(Packet, address)
            if packet._state != State.FREE and packet.is_data:
                self.meters.count_in_flight(packet)
            address = self.desk.packets.before(address)

    # The rest

    def _tell_layers(self, router: int, hook: int, argument: int) -> None:
        stack = self.stacks[router]
        for level in (Level.OSPF, Level.CONTROLLER, Level.SHAPER):
            if stack.is_up and stack.layers[level]._entry != 0:
                stack.run(level, hook, argument, 0)

    def _emit(self, source: Source) -> None:
        self._originate(source, source.draw_size(), source.echo, False)
        if source.advance():
            self.desk.outbox._push(source)

    def _originate(self, source: Source, size: int, payload: int, is_foreign: bool) -> None:
        packet = self.desk.new_packet(Level.CONTROLLER, source.router, source.destination, size)
        packet.flow, packet._data_size = source.flow, size
        packet._payload, packet._is_foreign = payload, is_foreign
        self.meters.count_sent(source.meter, packet)
        stack = self.stacks[source.router]
        if stack.is_up:
            self.desk.pick_up(packet)
            stack.run(Level.CONTROLLER, Hook.DATA, address_of(packet), 0)
        else:
            self.lose(packet, Loss.ROUTER_DOWN)

    def _is_ready_to_leave(self, packet: Packet) -> bool:
        """Size a packet that a layer has sent. False if the shaper takes it first."""
        layers = self.any_layers
        must_be_shaped = self.is_shaped and packet.is_data and not packet._is_shaped
        if must_be_shaped:
            packet._is_shaped = True
            packet._bare_size += layers[Level.SHAPER]._header_bytes
        packet.size = layers[packet._layer].wire_size(packet)
        if must_be_shaped:
            self.desk.pick_up(packet)
            self.stacks[packet.source].run(Level.SHAPER, Hook.DATA, address_of(packet), 0)
        return not must_be_shaped

    def _deliver(self, packet: Packet) -> None:
        self.meters.count_delivered(packet, self.desk.now)
        if packet._payload != 0 and not packet._is_foreign:
            self.meters.count_echo(packet, self.desk.now)
        client = self.sources[packet.flow].echoed_by if self.has_games else -1
        if client >= 0:
            self.sources[client].echo = max(self.sources[client].echo, packet.born + 1)
        if packet._is_shaped:
            packet._state = State.SHOWN
            self.stacks[packet.destination].run(Level.SHAPER, Hook.DELIVERY, address_of(packet), 0)
            packet._state = State.DELIVERED
        self._end(packet)

    def _end(self, packet: Packet) -> None:
        if packet._is_foreign:
            packet._kind = Kind.PAYLOAD
            self.desk.outbox._push(packet)
        else:
            self.release(packet)
