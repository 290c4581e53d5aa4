"""Shortest paths to one destination, for compiled solvers that need millions of them."""

import math

import numpy as np

from routelab.compiled import FloatGrid, Floats, Frontier, Ints, Struct, native, rare
from routelab.theory.model import Flags, FlowModel

NO_LINK = NO_NODE = -1


def links_by(end: Ints, nodes: int) -> tuple[Ints, Ints]:
    """The links in order of one of their ends, and where each node's start in that order."""
    order = np.argsort(end, kind="stable")
    return order, np.searchsorted(end[order], np.arange(nodes + 1))


class Tree(Struct):
    """Dijkstra's algorithm. Lengths may be 0, and links may be parallel."""

    source: Ints
    target: Ints
    arriving: Ints
    first_arriving: Ints
    carries_transit: Flags
    length: Floats
    estimate: Floats
    """For `grow_to`: at most what is left from each node to its goal, which makes it A*."""

    frontier: Frontier
    distance: Floats
    next_link: Ints
    nearest_first: Ints
    reached: int
    """How many of `nearest_first` have a path."""

    def __init__(self, model: FlowModel, length: Floats) -> None:
        nodes = len(model.nodes)
        self.source, self.target, self.length = model.source, model.target, length
        self.arriving, self.first_arriving = links_by(model.target, nodes)
        self.carries_transit, self.frontier = model.carries_transit, Frontier()
        self.distance, self.estimate = np.zeros((2, nodes))
        self.next_link, self.nearest_first = np.zeros((2, nodes), np.int64)

    def grow(self, destination: int) -> None:
        self.grow_to(destination, NO_NODE)

    @rare
    def grow_to(self, destination: int, goal: int) -> None:
        """Stop once the path from `goal` is known."""
        self.distance[:] = math.inf
        self.distance[destination] = 0.0
        self.next_link[destination] = NO_LINK
        self.reached = 0
        self.frontier.clear()
        self.frontier.push(self.estimate[destination], destination)
        while len(self.frontier) > 0:
            key, node = self.frontier.pop()
            distance = self.distance[node]
            if node == goal:
                return
            if key > distance + self.estimate[node]:
                continue
            if goal == NO_NODE:
                self.nearest_first[self.reached] = node
                self.reached += 1
            if node != destination and not self.carries_transit[node]:
                continue
            for place in range(self.first_arriving[node], self.first_arriving[node + 1]):
                link = self.arriving[place]
                before, through = self.source[link], distance + self.length[link]
                if through < self.distance[before]:
                    self.distance[before], self.next_link[before] = through, link
                    self.frontier.push(through + self.estimate[before], before)


def distances(model: FlowModel, length: Floats) -> FloatGrid:
    """By destination with traffic, and node."""
    tree = Tree(model, length)
    grow, destinations = native(tree.grow), model.demands.destinations
    found = np.empty((len(destinations), len(model.nodes)))
    for row, destination in zip(found, destinations.tolist(), strict=True):
        grow(destination)
        row[:] = tree.distance
    return found


def least_delays(model: FlowModel, length: Floats) -> Floats:
    """For each stream. Infinite if it has no path."""
    return distances(model, length)[model.demands.row, model.demands.origin]
