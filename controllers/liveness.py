"""Which ports work. A link that has gone silent shows only in the answers that stop coming."""

import numpy as np

from routelab.control import Floats, Ints, Memory, Router, Struct

UNANSWERED_WHEN_SILENT = 5


class Liveness(Struct):
    """Arrays have an element for each port."""

    works: Floats
    """1 or 0, to multiply a weight by."""
    all_work: bool
    unanswered: Ints
    first_asked: Ints
    timeout: int

    def __init__(self, router: Router, timeout: int) -> None:
        memory, ports = Memory(), len(router.ports)
        self.works = memory.zeros((ports,), np.float64)
        self.works[:] = [port.is_up for port in router.ports]
        self.unanswered, self.first_asked = memory.zeros((2, ports), np.int64)
        self.all_work, self.timeout = bool(self.works.all()), timeout

    def note_asked(self, port: int, now: int) -> None:
        self.unanswered[port] += 1
        if self.unanswered[port] == 1:
            self.first_asked[port] = now
        is_overdue = now - self.first_asked[port] > self.timeout
        if is_overdue and self.unanswered[port] >= UNANSWERED_WHEN_SILENT:
            self._set(port, False)

    def note_news(self, router: Router, port: int) -> None:
        """An answer has come in on `port`, or its carrier has changed."""
        self.unanswered[port] = 0
        self._set(port, router.ports[port].is_up)

    def _set(self, port: int, works: bool) -> None:
        if not (works and self.all_work):
            self.works[port] = works
            self.all_work = bool(self.works.all())
