"""Time stamps that fit in four bytes of a header."""

TICK_BITS = 6
"""A time stamp counts ticks of 64 ns in 32 bits, so it can time up to 274 s."""
STAMP_MASK = 2**32 - 1


def stamp_of(time: int) -> int:
    return (time >> TICK_BITS) & STAMP_MASK


def moved(stamp: int, ticks: int) -> int:
    """A stamp that is so many ticks later."""
    return (stamp + ticks) & STAMP_MASK


def ticks_since(stamp: int, now: int) -> int:
    return (stamp_of(now) - stamp) & STAMP_MASK


def time_between(earlier: int, later: int) -> int:
    """From one stamp to another, in nanoseconds, and never 0."""
    return max(1, (later - earlier) & STAMP_MASK) << TICK_BITS


def time_since(stamp: int, now: int) -> int:
    return time_between(stamp, stamp_of(now))
