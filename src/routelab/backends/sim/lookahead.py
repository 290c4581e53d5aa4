"""Fetching from memory what the next events will need. It changes nothing but the speed.

A large network does not fit in the processor's cache, and a hop follows a chain of addresses: the
packet, its link, the router, its table, the next link. Waiting for each in turn would take most of
the time. So the events of a whole span of the calendar go along their chains together, a step at
a time, and their waits overlap.
"""

from enum import IntEnum
from typing import Any

import numpy as np

from routelab.backends.sim.calendar import Calendar
from routelab.backends.sim.link import Link, Wakeup
from routelab.compiled import (
    CACHE_LINE,
    Ints,
    Struct,
    address_of,
    at,
    prefetch,
    rare,
    trailing_zeros,
)
from routelab.runtime.layer import Layer
from routelab.runtime.network import Network
from routelab.runtime.packet import Event, Kind, Packet
from routelab.runtime.stack import Stack

LEAST_EVENTS = 4000
"""With fewer to come, all that they need stays in the cache."""
SPAN_BITS = 8
"""A span has 2 ** SPAN_BITS days, and about fifty events."""
MOST_EVENTS = 256
PORTS_FETCHED = 4


class Needs(IntEnum):
    """What a controller most likely reads for a packet. A wrong guess only costs time."""

    NOTHING = 0
    TABLE_ITEM = 1
    PORT_STATE = 2
    OSPF_ROUTE = 3


class Lookahead(Struct):
    controller: Layer[Any]
    """Any router's, for where things lie in a packet."""
    needs: int
    events: Ints
    """This and the next two are addresses."""
    arrivals: Ints
    routers: Ints
    keys: Ints
    """Under which the routers will look the arrivals up."""

    def __init__(self, network: Network) -> None:
        self.controller = network.routers[0].controller
        self.needs = _needs_of(network)
        self.events, self.arrivals, self.routers, self.keys = np.zeros((4, MOST_EVENTS), np.int64)

    @rare
    def read(self, calendar: Calendar, span: int) -> None:
        """Call this as the calendar enters `span`."""
        events = self._gather(calendar, span)
        arrivals = wakeups = 0
        for place in range(events):  # sorted without an `if`, which no processor could guess
            address = self.events[place]
            kind = at(Event, address)._kind
            self.arrivals[arrivals] = self.events[wakeups] = address
            arrivals += kind == Kind.PACKET
            wakeups += kind == Kind.BACKEND
        self._fetch_for_wakeups(wakeups)
        self._find_routers(arrivals)
        if self.needs == Needs.TABLE_ITEM:
            self._fetch_table_items(arrivals)
        elif self.needs == Needs.PORT_STATE:
            self._fetch_port_states(arrivals)
        elif self.needs == Needs.OSPF_ROUTE:
            self._fetch_ospf_routes(arrivals)

    def _gather(self, calendar: Calendar, span: int) -> int:
        """Fill `events`, and return how many there are."""
        events, count = self.events, 0
        for day in range(span << SPAN_BITS, (span + 1) << SPAN_BITS, 64):
            first_bucket = day & (len(calendar.buckets) - 1)
            days = calendar.occupied[first_bucket >> 6]
            while days != 0 and count < MOST_EVENTS:
                events[count] = calendar.buckets[first_bucket + trailing_zeros(days)]
                days &= days - 1
                count += 1
        for place in range(count):
            _fetch_lines(events[place], 3)
        place = 0
        while place < count < MOST_EVENTS:  # a day may have more
            events[count] = following = at(Event, events[place])._next
            _fetch_lines(following or events[place], 3)
            place, count = place + 1, count + (following != 0)
        return count

    def _fetch_for_wakeups(self, count: int) -> None:
        for place in range(count):
            _fetch_lines(at(Wakeup, self.events[place]).link, 5)
        for place in range(count):
            link = at(Link, at(Wakeup, self.events[place]).link)
            _fetch_lines(link.waiting._first or address_of(link), 2)

    def _find_routers(self, count: int) -> None:
        for place in range(count):
            packet = at(Packet, self.arrivals[place])
            _fetch_lines(packet._place + CACHE_LINE, 3)  # the first is about the queue
            self.keys[place] = self.controller._key_in_table(packet)
        for place in range(count):
            self.routers[place] = at(Link, at(Packet, self.arrivals[place])._place)._far_router
            _fetch_lines(self.routers[place], 3)
        for place in range(count):
            _fetch_lines(address_of(self._router(place).controller), 3)

    def _fetch_ospf_routes(self, count: int) -> None:
        for place in range(count):
            prefetch(address_of(self._router(place).ospf))
        for place in range(count):
            ports = self._router(place).ospf.only_port
            prefetch(ports.ctypes.data + self.keys[place] * ports.itemsize)
        for place in range(count):
            router = self._router(place)
            port = max(0, router.ospf.only_port[at(Packet, self.arrivals[place]).destination])
            _fetch_lines(router.ports.start + port * router.ports.stride + CACHE_LINE, 3)

    def _fetch_table_items(self, count: int) -> None:
        for place in range(count):
            prefetch(address_of(self._router(place).main_table))
        for place in range(count):
            self._router(place).main_table._prefetch_slot(self.keys[place])
        for place in range(count):
            self._router(place).main_table._prefetch_item(self.keys[place], 3)

    def _fetch_port_states(self, count: int) -> None:
        for place in range(count):
            prefetch(self._router(place).port_states.ctypes.data)
        for place in range(count):
            states = self._router(place).port_states
            # Always as many, since no processor could guess where the loop ends.
            for port in range(PORTS_FETCHED if len(states) > 0 else 0):
                prefetch(states[min(port, len(states) - 1)])

    def _router(self, place: int) -> Stack:
        return at(Stack, self.routers[place])


def _needs_of(network: Network) -> Needs:
    first = network.routers[0]
    if first.main_table.Item is not Struct and first.controller.prefetch_key is not None:
        return Needs.TABLE_ITEM
    if len(first.port_states) > 0:
        return Needs.PORT_STATE
    return Needs.NOTHING if network.stack_plan.ospf is None else Needs.OSPF_ROUTE


def _fetch_lines(address: int, count: int) -> None:
    for line in range(count):
        prefetch(address + line * CACHE_LINE)
