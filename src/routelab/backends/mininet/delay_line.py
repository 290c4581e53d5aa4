"""Delay and loss for every link, where the kernel has no netem.

Each end of a cable is a tap device. A frame that a router sends is read from its tap, held, and
written to the tap at the other end.
"""

import contextlib
import heapq
import itertools
import multiprocessing
import os
import select
import signal
from collections.abc import Sequence
from multiprocessing.connection import Connection
from random import Random
from time import monotonic_ns
from typing import NamedTuple

from routelab.backends.mininet.pacing import sleep_until, wake_on_time
from routelab.backends.sim.calendar import NEVER

READ_BYTES = 65535
"""Asked for in one read, which is more than any frame has."""
MOST_READS_IN_A_STEP = 16


class Passage(NamedTuple):
    """What a link does to a frame once it has left the port's queue."""

    delay: int = 0
    loss: float = 0.0
    byte_time: float = 0.0
    """The kernel's shapers release a frame when its sending starts, so the rest is added here."""
    free_bytes: int = 0
    """Of each frame: the emulation's own wrapping, which takes no time."""
    passes: bool = True


class _Way:
    def __init__(self, far_tap: int, random: Random) -> None:
        self.far_tap, self.random = far_tap, random
        self.passage = Passage()
        self.busy_until = 0.0
        self.failures = 0


class DelayLine:
    """Call `step` when `fileno` is readable, and at the time that it last returned."""

    def __init__(self) -> None:
        self._taps = select.epoll()
        self._ways: list[_Way] = []
        self._way_from: dict[int, _Way] = {}
        self._held: list[tuple[int, int, _Way, int, bytes]] = []
        self._order = itertools.count()

    def attach(self, taps: Sequence[int], seed: int) -> None:
        """`taps` has the sending end of each link."""
        self._ways = [_Way(taps[link ^ 1], Random(f"{seed} {link}")) for link in range(len(taps))]
        self._way_from = dict(zip(taps, self._ways, strict=True))
        for tap in taps:
            self._taps.register(tap, select.EPOLLIN)

    def fileno(self) -> int:
        return self._taps.fileno()

    def set(self, link: int, passage: Passage) -> None:
        way = self._ways[link]
        way.failures += way.passage.passes and not passage.passes
        way.passage = passage

    def step(self) -> int:
        """Take in new frames and let out those that are due. Returns when the next one is."""
        held = self._held
        for _ in range(MOST_READS_IN_A_STEP):
            ready = self._taps.poll(0, 64)
            if not ready:
                break
            for tap, _ in ready:
                self._hold(self._way_from[tap], os.read(tap, READ_BYTES))
        now = monotonic_ns()
        while held and held[0][0] <= now:
            _, _, way, failures, frame = heapq.heappop(held)
            if failures == way.failures:
                try:  # noqa: SIM105 (`suppress` is slow for a loop this hot)
                    os.write(way.far_tap, frame)
                except OSError:  # the far port is down
                    pass
        return held[0][0] if held else NEVER

    def close(self) -> None:
        self._taps.close()
        for tap in self._way_from:
            os.close(tap)

    def _hold(self, way: _Way, frame: bytes) -> None:
        delay, loss, byte_time, free_bytes, passes = way.passage
        sent = monotonic_ns()
        if byte_time:
            way.busy_until = max(sent, way.busy_until) + (len(frame) - free_bytes) * byte_time
            sent = int(way.busy_until)
        if passes and not (loss and way.random.random() < loss):
            heapq.heappush(self._held, (sent + delay, next(self._order), way, way.failures, frame))


class DelayProcess:
    """A line in a process of its own, so that a user's script cannot hold it up."""

    def __init__(self, line: DelayLine) -> None:
        self._orders, far_end = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("fork").Process(
            target=self._serve, args=(line, far_end), daemon=True
        )
        self._process.start()
        far_end.close()
        line.close()

    def set(self, link: int, passage: Passage) -> None:
        self._orders.send((link, passage))
        self._orders.recv()

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._orders.close()

    def _serve(self, line: DelayLine, orders: Connection) -> None:
        self._orders.close()  # so that the script's end, however it comes, is heard here
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        wake_on_time()
        low = os.dup2(orders.fileno(), 0)
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                if low in sleep_until(line.step(), [line.fileno(), low]):
                    line.set(*orders.recv())
                    orders.send(None)
