"""`Frontier`: the nodes that Dijkstra's algorithm has reached and has yet to go on from."""

import math

import numpy as np

from routelab.compiled.memory import Memory
from routelab.compiled.primitives import rare
from routelab.compiled.struct import Floats, Ints, Struct

AFTER_ALL = 2**62


class Frontier(Struct):
    """A binary heap by distance, and then by node. Place n has the children 2n and 2n + 1.

    With numba's `heapq` a search takes half as long again: it allocates, and it branches where no
    processor can guess.
    """

    _distances: Floats
    _nodes: Ints
    _length: int
    _memory: Memory

    def __init__(self) -> None:
        self._memory = Memory()

    def __len__(self) -> int:
        return self._length

    def clear(self) -> None:
        self._length = 0

    def push(self, distance: float, node: int) -> None:
        if self._length + 1 >= len(self._nodes):
            self._grow()
        self._length += 1
        self._rise(self._length, distance, node)

    def pop(self) -> tuple[float, int]:
        """The nearest. Its place sinks to the bottom, and the last entry rises from there."""
        distances, nodes, last = self._distances, self._nodes, self._length
        if last == 0:
            raise IndexError("the frontier is empty")
        nearest = float(distances[1]), int(nodes[1])
        distance, node = distances[last], nodes[last]
        distances[last], nodes[last], self._length = math.inf, AFTER_ALL, last - 1
        place = 1
        while 2 * place < last:
            left = 2 * place
            child = left + self._is_before(distances[left + 1], nodes[left + 1], left)
            distances[place], nodes[place] = distances[child], nodes[child]
            place = child
        self._rise(place, distance, node)
        return nearest

    def _rise(self, place: int, distance: float, node: int) -> None:
        distances, nodes = self._distances, self._nodes
        while place > 1 and self._is_before(distance, node, place >> 1):
            distances[place], nodes[place] = distances[place >> 1], nodes[place >> 1]
            place >>= 1
        distances[place], nodes[place] = distance, node

    def _is_before(self, distance: float, node: int, place: int) -> bool:
        other = self._distances[place]
        return bool((distance < other) | ((distance == other) & (node < self._nodes[place])))

    @rare
    def _grow(self) -> None:
        distances, nodes = self._distances, self._nodes
        self._distances = self._memory.zeros((2 * len(nodes) + 32,), np.float64)
        self._nodes = self._memory.zeros((2 * len(nodes) + 32,), np.int64)
        for place in range(len(nodes)):
            self._distances[place], self._nodes[place] = distances[place], nodes[place]
