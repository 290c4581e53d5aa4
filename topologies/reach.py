"""Which routers can reach each other, and how wide the network is."""

import fnmatch
from collections import defaultdict
from collections.abc import Iterable, Sequence

from routelab.errors import InputError, suggestion
from routelab.topologies.model import Topology
from routelab.topologies.parts import parts

MOST_VISITS = 100_000


class Reach:
    def __init__(self, topology: Topology) -> None:
        self.neighbours: dict[str, list[str]] = {router.name: [] for router in topology.routers}
        for source, target, _ in topology.directions():
            self.neighbours[source].append(target)
        self._part_of = {name: part[0] for part in parts(topology) for name in part}

    def diameter(self) -> int:
        """In hops. Each search bounds how far any router can be from the rest, and the next
        starts from the highest bound. On a large network it may stop a little short."""
        bounds = dict.fromkeys(self.neighbours, len(self.neighbours))
        widest = visits = 0
        while bounds and visits < MOST_VISITS:
            hops = self._hops_from(max(bounds, key=bounds.__getitem__))
            farthest = max(hops.values())
            widest, visits = max(widest, farthest), visits + len(bounds) + len(hops)
            for name in hops.keys() & bounds.keys():
                bounds[name] = min(bounds[name], farthest + hops[name])
            bounds = {name: bound for name, bound in bounds.items() if bound > widest}
        return widest

    def connects(self, one: str, other: str) -> bool:
        return self._part_of[one] == self._part_of[other]

    def parts(self, names: Iterable[str]) -> list[list[str]]:
        """`names` in groups that can reach each other, without those that are alone."""
        groups = defaultdict(list)
        for name in sorted(names):
            groups[self._part_of[name]].append(name)
        return [group for group in groups.values() if len(group) > 1]

    def check(self, name: str) -> None:
        if name not in self.neighbours:
            raise InputError(f"there is no router {name!r}. {suggestion(name, self.neighbours)}")

    def check_link(self, one: str, other: str) -> None:
        self.check(one)
        self.check(other)
        if other not in (near := self.neighbours[one]):
            raise InputError(
                f"there is no link between {one!r} and {other!r}. "
                f"Name one of the first's neighbours: {', '.join(near[:15]) or 'it has none'}."
            )

    def matching(self, given: str | Sequence[str]) -> list[str]:
        """The routers of a list, or those that fit a pattern such as "edge*"."""
        names = [given] if isinstance(given, str) else list(dict.fromkeys(given))
        if isinstance(given, str) and given not in self.neighbours:
            names = [name for name in self.neighbours if fnmatch.fnmatchcase(name, given)] or names
        if not names:
            raise InputError("the list is empty. Name some routers.")
        for name in names:
            self.check(name)
        return names

    def _hops_from(self, start: str) -> dict[str, int]:
        hops, order = {start: 0}, [start]
        for name in order:
            for neighbour in self.neighbours[name]:
                if neighbour not in hops:
                    hops[neighbour] = hops[name] + 1
                    order.append(neighbour)
        return hops
