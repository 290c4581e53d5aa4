"""One router's map of the network: a row for each one-way link that it has heard of."""

from enum import IntEnum

import numpy as np

from routelab.control import Int32s, Memory, Struct, rare

NO_LINK = -1
DOWN = 0
"""The delay of a link that does not work. No other is this short."""
WHOLE = 1000
"""Shares are in thousandths."""


class Column(IntEnum):
    """An advert is the columns before `NEXT`."""

    SOURCE = 0
    TARGET = 1
    VERSION = 2
    PORT = 3
    DELAY = 4
    """In the ticks of a time stamp."""
    KBPS = 5
    LOSS = 6
    ROOM = 7
    """The packets that its queue holds."""
    LOAD = 8
    NEXT = 9
    """The next link from the same router."""
    SENT_IN = 10
    """And on, one for each port: the number of the message that last told that neighbour."""


ADVERT = int(Column.NEXT)


class Atlas(Struct):
    rows: np.ndarray[tuple[int, int], np.dtype[np.int32]]
    length: int
    first_link: Int32s
    """For each router."""
    updates: int
    """Counts all news; and below, that which is about more than load."""
    changes: int
    log_kbps: float
    """Summed over the links."""
    memory: Memory

    def __init__(self, routers: int, ports: int) -> None:
        self.memory = Memory()
        self.rows = self.memory.zeros((4 * routers, Column.SENT_IN + ports), np.int32)
        self.first_link = self.memory.zeros((routers,), np.int32)
        self.first_link[:] = NO_LINK

    def find(self, source: int, target: int) -> int:
        """The number of a link. One that is new starts as down, with version 0."""
        link = int(self.first_link[source])
        while link != NO_LINK and self.rows[link, Column.TARGET] != target:
            link = int(self.rows[link, Column.NEXT])
        return link if link != NO_LINK else self._add(source, target)

    def install(self, link: int, advert: Int32s) -> bool:
        """Returns whether more than its load has changed."""
        rows, is_changed = self.rows, False
        self.log_kbps += np.log(advert[Column.KBPS] / rows[link, Column.KBPS])
        for column in range(ADVERT):
            if column == Column.DELAY or column == Column.KBPS or column == Column.LOSS:
                is_changed |= rows[link, column] != advert[column]
            rows[link, column] = advert[column]
        self.updates += 1
        self.changes += is_changed
        return is_changed

    def typical_bandwidth(self) -> float:
        """The geometric mean, in bits a second."""
        return float(1000 * np.exp(self.log_kbps / max(1, self.length)))

    @rare
    def _add(self, source: int, target: int) -> int:
        link, old = self.length, self.rows
        if link == len(old):
            self.rows = self.memory.zeros((2 * link, old.shape[1]), np.int32)
            for row in range(link):
                for column in range(old.shape[1]):
                    self.rows[row, column] = old[row, column]
        rows = self.rows
        rows[link, Column.SOURCE], rows[link, Column.TARGET] = source, target
        rows[link, Column.KBPS], rows[link, Column.NEXT] = 1, self.first_link[source]
        self.first_link[source] = link
        self.length += 1
        return link
