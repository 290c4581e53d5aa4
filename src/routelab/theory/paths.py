"""Shortest distances, by scipy's Dijkstra."""

from collections.abc import Iterator, Sequence

import numpy as np

from routelab.compiled import Floats, Ints
from routelab.runtime.plan import Links
from routelab.theory.model import Flags

ORIGINS_AT_ONCE = 256


def distances_from(
    origins: Sequence[int], routers: int, source: Ints, target: Ints, weight: Floats
) -> Iterator[tuple[int, Floats, Ints]]:
    """For each origin: every router's distance, and the router before it on a shortest path.

    A link of infinite weight is not there. Every other weight must be over 0.
    """
    from scipy.sparse import csgraph, csr_array  # slow to import

    there = np.isfinite(weight)
    ends = source[there].astype(np.int32), target[there].astype(np.int32)
    graph = csr_array((weight[there], ends), shape=(routers, routers))
    for start in range(0, len(origins), ORIGINS_AT_ONCE):
        some = origins[start : start + ORIGINS_AT_ONCE]
        distances, previous = csgraph.dijkstra(graph, indices=some, return_predecessors=True)
        yield from zip(some, distances, previous, strict=True)


def on_shortest_paths(
    links: Links, costs: Ints, routers: int, destinations: Sequence[int]
) -> Iterator[Flags]:
    """For each destination, whether each link starts a shortest path to it."""
    backwards = links.target, links.source, costs.astype(np.float64)
    for _, distance, _ in distances_from(destinations, routers, *backwards):
        left = distance[links.source]
        yield np.isfinite(left) & (left == costs + distance[links.target])


def onward_links(links: Links, costs: Ints, routers: int) -> Iterator[tuple[int, list[int]]]:
    """For every router as a destination, the links that start a shortest path to it."""
    onward = on_shortest_paths(links, costs, routers, range(routers))
    return enumerate(is_onward.nonzero()[0].tolist() for is_onward in onward)
