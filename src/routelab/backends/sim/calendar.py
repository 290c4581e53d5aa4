"""The simulator's list of things to come, in order of time and then of being scheduled.

Time is cut into days. A ring of unsorted buckets, one for each day, holds the near future, and
a bitmap finds the next day that has anything. A day is short enough that most have one event
at most, so scheduling and taking cost a few instructions. Two heaps take the rest: one sorts a
crowded day, and one holds what lies beyond the ring. How long a day is affects only the speed.
"""

import numpy as np

from routelab.compiled import (
    CACHE_LINE,
    Ints,
    Struct,
    Value,
    address_of,
    at,
    prefetch,
    rare,
    trailing_zeros,
)
from routelab.runtime.packet import Event

NEVER = 2**62
DAYS_IN_GAP_BITS = 3
"""The mean gap between events is from 4 to 8 days."""
DAYS_FOR_EACH_EVENT = 24


def _meld(first: int, second: int) -> int:
    """Join two pairing heaps, neither of them empty."""
    one, other = at(Event, first), at(Event, second)
    if other._time < one._time or (other._time == one._time and other._order < one._order):
        one, other = other, one
    other._next = one._child
    one._child = address_of(other)
    return address_of(one)


class Heap(Value):
    """A pairing heap, through the events' own links, so it has no limit."""

    root: int

    def push(self, event: Event) -> None:
        event._child = 0
        self.root = address_of(event) if self.root == 0 else _meld(self.root, address_of(event))

    def pop(self) -> Event:
        earliest = at(Event, self.root)
        child, pairs = earliest._child, 0
        while child != 0:  # meld the children two by two...
            pair, sibling = child, at(Event, child)._next
            child = 0
            if sibling != 0:
                child = at(Event, sibling)._next
                pair = _meld(pair, sibling)
            at(Event, pair)._next = pairs
            pairs = pair
        self.root = 0
        while pairs != 0:  # ...and then the pairs, last first
            pair, pairs = pairs, at(Event, pairs)._next
            self.root = pair if self.root == 0 else _meld(self.root, pair)
        return earliest


class Calendar(Struct):
    day_bits: int
    """A day lasts 2 ** day_bits nanoseconds."""
    today: int
    buckets: Ints
    occupied: Ints
    in_ring: int
    due: Heap
    """The events of today, and of any day before."""
    distant: Heap
    first_distant_day: int = NEVER
    scheduled: int
    taken: int

    def __init__(self, day_bits: int, ring_bits: int, now: int) -> None:
        self.day_bits = day_bits
        self.today = now >> day_bits
        self.buckets = np.zeros(1 << ring_bits, np.int64)
        self.occupied = np.zeros(len(self.buckets) // 64, np.int64)

    def __len__(self) -> int:
        return self.scheduled - self.taken

    def retuned(self, mean_gap: int, now: int) -> "Calendar":
        """An empty calendar that suits events `mean_gap` apart, or this one if it does."""
        day_bits = max(0, mean_gap.bit_length() - DAYS_IN_GAP_BITS)
        ring_bits = max(10, (DAYS_FOR_EACH_EVENT * len(self)).bit_length())
        ring_bits_now = len(self.buckets).bit_length() - 1
        if day_bits == self.day_bits and 0 <= ring_bits_now - ring_bits <= 1:
            return self
        return Calendar(day_bits, ring_bits, now)

    def schedule(self, event: Event) -> None:
        event._order = self.scheduled
        self.scheduled += 1
        self._place(event)

    def take_before(self, until: int) -> int:
        """Remove the earliest event and return its address, or 0 if none is before `until`."""
        if self.due.root == 0:
            address = self._start_next_day()
            if address != 0:
                event = at(Event, address)
                if event._next == 0 and self.due.root == 0 and event._time < until:
                    self.taken += 1
                    return address
                self._make_due(address)
        if self.due.root == 0 or at(Event, self.due.root)._time >= until:
            return 0
        self.taken += 1
        return address_of(self.due.pop())

    def _place(self, event: Event) -> None:
        day = event._time >> self.day_bits
        if day <= self.today:
            self.due.push(event)
        elif day - self.today < len(self.buckets):
            bucket = day & (len(self.buckets) - 1)
            word = self.occupied[bucket >> 6]
            # An empty bucket is seldom in the cache, so the first is read in its place. An `if`
            # would cost more, since no processor can guess it.
            is_occupied = (word >> (bucket & 63)) & 1
            event._next = self.buckets[bucket * is_occupied] * is_occupied
            self.buckets[bucket] = address_of(event)
            self.occupied[bucket >> 6] = word | 1 << (bucket & 63)
            self.in_ring += 1
        else:
            self.distant.push(event)
            self.first_distant_day = min(self.first_distant_day, day)

    def _start_next_day(self) -> int:
        """Move on to the next day that has an event. Return the list from its bucket."""
        start, mask = self.today + 1, len(self.buckets) - 1
        days = self._days_from(start)
        while days == 0 and self.in_ring > 0:
            start += 64
            days = self._days_from(start)
        day = start + trailing_zeros(days) if days != 0 else NEVER
        if self.first_distant_day <= day:
            self._bring_distant_day()
            if self.today < day or day == NEVER:
                return 0
        self.today = day
        self.occupied[(day & mask) >> 6] &= ~(1 << (day & 63))
        self.in_ring -= 1  # `_make_due` counts off the rest
        # The event after this one can come from memory while this one is handled.
        likely_next = self.buckets[(start + trailing_zeros(days & (days - 1))) & mask]
        prefetch(likely_next)
        prefetch(likely_next + CACHE_LINE)
        return int(self.buckets[day & mask])

    def _days_from(self, start: int) -> int:
        """A bit for each of the 64 days from `start` on, which is set if the day has an event."""
        word, skipped, mask = start >> 6, start & 63, len(self.occupied) - 1
        first, second = self.occupied[word & mask], self.occupied[(word + 1) & mask]
        low = (first >> skipped) & ~(-2 << (63 - skipped))  # without the copies of its sign
        return int(low | second << 1 << (63 - skipped))

    @rare
    def _bring_distant_day(self) -> None:
        if self.distant.root != 0:
            self.today = self.first_distant_day
        while self.distant.root != 0:
            self.first_distant_day = at(Event, self.distant.root)._time >> self.day_bits
            if self.first_distant_day > self.today:
                return
            self.due.push(self.distant.pop())
        self.first_distant_day = NEVER

    def _make_due(self, address: int) -> None:
        self.in_ring += 1
        while address != 0:
            event = at(Event, address)
            address = event._next
            self.due.push(event)
            self.in_ring -= 1

    def move_into(self, other: "Calendar") -> None:
        """Hand every event over to an empty calendar, keeping their order."""
        other.scheduled, other.taken = self.scheduled, self.taken
        for _ in range(len(self)):
            other._place(at(Event, self.take_before(2**63 - 1)))
