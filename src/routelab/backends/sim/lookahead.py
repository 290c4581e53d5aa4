"""Fetching from memory what the next events will need. It changes nothing but the speed.

A large network does not fit in the processor's cache, and a hop follows a chain of addresses: the
packet, its link, the router, its table, the next link. Waiting for each in turn would take most of
the time. So the calendar is read a few spans ahead, each span one step further along the chain,
and the waits of a span's events overlap.
"""

from routelab.backends.sim.calendar import Calendar
from routelab.backends.sim.link import Link, Wakeup
from routelab.compiled import CACHE_LINE, Value, address_of, at, prefetch, rare, trailing_zeros
from routelab.runtime.packet import Event, Kind, Packet
from routelab.runtime.stack import Stack

SPAN_BITS = 6
"""A span is the days of one word of the calendar's bitmap, and has about a dozen events."""
STEPS = 5
LINK_LINES = 5
LEAST_EVENTS = 4000
"""With fewer to come, all that they need stays in the cache."""


class Lookahead(Value):
    is_on: bool
    has_ospf: bool
    span: int

    def keep_ahead_of(self, calendar: Calendar) -> None:
        if self.is_on and calendar.today >> SPAN_BITS != self.span:
            self._fetch(calendar)

    @rare
    def _fetch(self, calendar: Calendar) -> None:
        self.span = span = calendar.today >> SPAN_BITS
        for step in range(STEPS):
            word = (span + STEPS - 1 - step) & (len(calendar.occupied) - 1)
            days = calendar.occupied[word]
            while days != 0:
                bucket = (word << SPAN_BITS) + trailing_zeros(days)
                days &= days - 1
                self._fetch_for(calendar.buckets[bucket], step)

    def _fetch_for(self, address: int, step: int) -> None:
        if step == 0:
            _fetch_lines(address, 3)
        elif at(Event, address)._kind == Kind.PACKET:
            self._fetch_for_arrival(at(Packet, address), step)
        elif at(Event, address)._kind == Kind.BACKEND:
            link = at(Link, at(Wakeup, address).link)
            if step == 1:
                _fetch_lines(address_of(link), LINK_LINES)
            elif step == 2:
                _fetch_lines(link.waiting._first, 2)

    def _fetch_for_arrival(self, packet: Packet, step: int) -> None:
        if step == 1:
            _fetch_lines(packet._place + CACHE_LINE, 3)  # the first is about the queue
            return
        router = at(Stack, at(Link, packet._place)._far_router)
        if step == 2:
            _fetch_lines(address_of(router), 3)
        elif step == 3:
            _fetch_lines(address_of(router.controller), 3)
            router.main_table._prefetch_slot(packet.destination)
            if self.has_ospf:
                port = router.ospf.only_port[packet.destination]
                _fetch_lines(router.ports.start + port * router.ports.stride + CACHE_LINE, 3)
        else:
            router.main_table._prefetch_item(packet.destination, 4)


def _fetch_lines(address: int, count: int) -> None:
    for line in range(count):
        prefetch(address + line * CACHE_LINE)
