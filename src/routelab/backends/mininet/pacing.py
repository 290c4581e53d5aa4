"""Waking at the right microsecond. Times here are those of `time.monotonic_ns`."""

import contextlib
import os
import select
from time import monotonic_ns

from routelab.backends.mininet.linux import LIBC
from routelab.units import SECOND

WAKING_TIME = 80_000
"""A sleep ends about this much late, so it is cut short and the caller polls for the rest."""
PR_SET_TIMERSLACK = 29
NICENESS = -15


def wake_on_time() -> None:
    """Ask for exact timers and, where that is allowed, for the processor before other work."""
    LIBC.prctl(PR_SET_TIMERSLACK, 1, 0, 0, 0)
    with contextlib.suppress(OSError):  # for this thread alone, not for the programs it starts
        os.sched_setscheduler(0, os.SCHED_OTHER | os.SCHED_RESET_ON_FORK, os.sched_param(0))
        os.setpriority(os.PRIO_PROCESS, 0, NICENESS)


def sleep_until(due: int, descriptors: list[int]) -> list[int]:
    """Return shortly before `due`, or sooner with those of `descriptors` that are readable.

    Each must be under 1,024, so it should be opened before the network's own are.
    """
    wait = min(max(0, due - monotonic_ns() - WAKING_TIME), SECOND)
    # Not `epoll` or `poll`, which round their time-outs up to a millisecond.
    return select.select(descriptors, (), (), wait / SECOND)[0]
