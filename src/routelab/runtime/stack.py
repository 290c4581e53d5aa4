"""A router's stack of layers, and where each layer's header lies in a packet."""

from typing import Any

import numpy as np

from routelab.compiled import Ints, Struct, Table, at, call, machine_address, size_of
from routelab.compiled.places import is_users
from routelab.compiled.struct import first_addresses
from routelab.errors import ControllerError
from routelab.runtime.faults import users_code
from routelab.runtime.header import LONGEST_ROUTE, Route, route_name, wire_bytes
from routelab.runtime.layer import Layer
from routelab.runtime.learned import restore
from routelab.runtime.packet import Level, Packet
from routelab.runtime.plain import PlainRouter, run_as_plain_python
from routelab.runtime.plan import LayerPlan, StackPlan
from routelab.runtime.router import Router
from routelab.runtime.watchdog import watched

_NO_TABLE = Table[Struct]()


class LeakError(Exception):
    """A hook has returned with a packet in hand."""


class Stack(Router):
    """A router with its layers, which a controller does not see."""

    is_up: bool
    controller: Layer[Any]
    """The first of `layers`, which nearly every packet needs, with one load less."""
    main_table: Table[Any]
    """The controller's first table, most often by destination. It is only for prefetching."""
    port_states: Ints
    """Likewise the addresses in its first tuple, which most often has a struct for each port."""
    layers: tuple[Layer[Any], ...]
    """One for each `Level`. Where the plan has none, a blank one that is never called."""

    def build(self, plan: StackPlan) -> None:
        """Start the router with new layers, which remember nothing. For Python only."""
        layers: list[Layer[Any]] = [Layer(None, self) for _ in Level]
        for level in (Level.OSPF, Level.CONTROLLER, Level.SHAPER):  # the controller may read OSPF
            if (layer_plan := plan[level]) is not None:
                layer = layers[level] = self._new_layer(layer_plan)
                if (start := layer_plan.learning.start) is not None:
                    restore(layer, start.routers[self.id])
                    layer.is_frozen = layer_plan.learning.is_frozen
        self.layers, self.controller = tuple(layers), layers[Level.CONTROLLER]
        tables = (each for each in vars(self.controller).values() if isinstance(each, Table))
        self.main_table = next(tables, _NO_TABLE)
        self.port_states = first_addresses(self.controller)
        self.is_up = True

    def run(self, level: int, hook: int, first: int, second: int) -> None:
        layer = self.controller if level == Level.CONTROLLER else self.layers[level]
        self._desk.layer, self._desk.router = level, self.id
        call(layer._entry, layer, self, int(hook), first, second)
        if self._desk.in_hand != 0:
            self._desk.hook = hook
            raise LeakError

    def _new_layer(self, plan: LayerPlan) -> Layer[Any]:
        if plan.is_plain or is_users(plan.cls.__module__):
            router = PlainRouter.of(self)
            with users_code(), watched():
                layer = plan.cls(*plan.arguments, router)
            if plan.is_plain:
                run_as_plain_python(layer, router)
                return layer
        else:
            layer = plan.cls(*plan.arguments, self)
        layer._entry = machine_address(layer._dispatch)
        return layer


class PacketLayout:
    """A packet in memory: the `Packet`, then the layers' headers, then their routes.

    OSPF's header is the last, so that other packets need not touch its part of the memory.
    """

    def __init__(self, stacks: tuple[Stack, ...]) -> None:
        offsets, end = {}, size_of(Packet)
        for level in (Level.CONTROLLER, Level.SHAPER, Level.OSPF):
            offsets[level] = end
            end += _whole_words(size_of(stacks[0].layers[level].Item))
        template = np.zeros(end // 8, np.int64)
        self.blank_headers = template[size_of(Packet) // 8 :]
        self.words_before_ospf = (offsets[Level.OSPF] - size_of(Packet)) // 8
        self.places: list[tuple[int, int, int, int]] = []
        for level in Level:
            header, offset = stacks[0].layers[level].Item, offsets[level]
            route_offset = entry_bytes = 0
            if name := route_name(header):
                field = header.layout[name]
                route_offset, entry_bytes = offset + field.offset, wire_bytes(field.ctype.Item)
                limit = max(stack.layers[level].route_limit for stack in stacks)
                if not 0 <= limit <= LONGEST_ROUTE:
                    raise ControllerError(
                        f"route_limit is {limit}, and may be at most {LONGEST_ROUTE}."
                    )
                route = at(Route, template.ctypes.data + route_offset)
                route._limit, route._distance = limit, end - route_offset
                end += _whole_words(limit * size_of(field.ctype.Item))
            self.places.append((offset, wire_bytes(header), route_offset, entry_bytes))
        self.size = end

    def tell(self, stack: Stack) -> None:
        for layer, place in zip(stack.layers, self.places, strict=True):
            layer._header_offset, layer._header_bytes = place[:2]
            layer._route_offset, layer._entry_bytes = place[2:]
            layer._is_on_data = layer.data_has_header
            if key_field := layer.Item.layout.get(layer.prefetch_key):
                layer._key_offset = layer._header_offset + key_field.offset


def _whole_words(size: int) -> int:
    return (size + 7) & -8
