"""Links and routers that are picked by a rule, so that an event fits any topology."""

from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import Field

from routelab.compiled import Floats
from routelab.controllers.ospf import link_costs
from routelab.errors import InputError, counted
from routelab.runtime.plan import Plan
from routelab.runtime.random import Random
from routelab.scenarios.checks import Model
from routelab.theory import shortest_path_load
from routelab.units import SECOND

RULES = ("busiest", "random", "random-used")
Names = tuple[str, ...]
"""Of a link's two routers, or of one router."""


class Pick(Model):
    """Equal picks give the same link or router, in every event and under every run's seed."""

    pick: Literal["busiest", "random", "random-used"]
    rank: int = Field(default=1, ge=1, strict=True)
    """2 is the next in the rule's order, and so on."""
    seed: int = Field(default=1, ge=0, lt=2**62, strict=True)
    may_split: bool = False
    """Otherwise those whose loss would split the network come last."""


class Picker:
    """Goes by the mean traffic on shortest paths, before any event. No routing entry has a say."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.remarks: dict[str, None] = {}
        """On picks that are not what their rule's name suggests."""
        self._rankings: dict[tuple[object, ...], list[Names]] = {}

    def link(self, pick: Pick) -> tuple[str, str]:
        """Its busier way."""
        one, other = self._picked(pick, "link", self._use_of_links)
        return one, other

    def router(self, pick: Pick) -> str:
        return self._picked(pick, "router", self._use_of_routers)[0]

    @cached_property
    def _use_of_links(self) -> dict[Names, float]:
        use = _rounded(self._bit_rates / self.plan.links.bandwidth)
        busier = (
            min(link, link + 1, key=lambda way: (-use[way], self.plan.ends_of(way)))
            for link in range(0, len(use), 2)
        )
        return {self.plan.ends_of(way): use[way] for way in busier}

    @cached_property
    def _use_of_routers(self) -> dict[Names, float]:
        """A router is as busy as the traffic that it passes on for others."""
        routers = self.plan.routers
        leaving = np.bincount(self.plan.links.source, self._bit_rates, len(routers))
        own = np.bincount([each.source for each in self.plan.streams], self._means, len(routers))
        transit = _rounded((leaving - own) / leaving.max())
        return {(name,): use for name, use in zip(routers, transit, strict=True)}

    def _splits(self, *names: str) -> bool:
        """Whether losing this link or router would part the others."""
        return frozenset(names) in self._cuts

    def _picked(self, pick: Pick, noun: str, use: dict[Names, float]) -> Names:
        def order(names: Names) -> tuple[bool, bool, float, list[str]]:
            place = -use[names]
            if pick.pick != "busiest":
                place = Random(pick.seed, "pick", *sorted(names)).uniform()
            is_idle = pick.pick != "random" and use[names] <= 0
            return is_idle, not pick.may_split and self._splits(*names), place, sorted(names)

        if pick.rank > len(use):
            raise InputError(f"the network has only {counted(len(use), noun)}. Lower the rank.")
        rule = noun, pick.pick, pick.seed, pick.may_split
        if rule not in self._rankings:
            self._rankings[rule] = sorted(use, key=order)
        ranked = self._rankings[rule]
        names = ranked[pick.rank - 1]
        busiest_left = max(ranked[pick.rank - 1 :], key=use.__getitem__)
        doubts = []
        if not pick.may_split and self._splits(*names):
            doubts.append("for want of another, though its loss splits the network")
        if pick.pick != "random" and use[names] <= 0:
            doubts.append(f"though it carries no {'traffic' if noun == 'link' else 'transit'}")
        if pick.pick == "busiest" and use[busiest_left] > use[names]:
            doubts.append(
                f"over the busier {' - '.join(busiest_left)}, whose loss would split the network. "
                "To pick that one, set may_split = true"
            )
        for doubt in doubts:
            self.remarks[f"The {noun} {' - '.join(names)} was picked {doubt}."] = None
        return names

    @cached_property
    def _means(self) -> Floats:
        """Each stream's bits a second. One that finds its own rate counts as an average one."""
        streams, seconds = self.plan.streams, self.plan.duration / SECOND
        means = np.array([8 * each.sizes.mean * each.expected_packets() for each in streams])
        usual = means[means > 0].mean() if means.any() else 1.0
        means[[bool(each.transfer or each.command) for each in streams]] = usual
        return means / seconds if means.any() else np.ones(len(streams))

    @cached_property
    def _bit_rates(self) -> Floats:
        plan = self.plan
        steady = tuple(
            replace(
                each, times=(0, plan.duration), rates=(mean / 8 / each.sizes.mean,) * 2, mean_off=0
            )
            for each, mean in zip(plan.streams, self._means.tolist(), strict=True)
        )
        load = shortest_path_load(replace(plan, streams=steady), link_costs(plan.links, "auto"))
        return load.utilisation * plan.links.bandwidth

    @cached_property
    def _cuts(self) -> set[frozenset[str]]:
        import networkx as nx  # slow to import

        graph = nx.Graph(map(self.plan.ends_of, range(0, len(self.plan.links), 2)))
        routers = ([name] for name in nx.articulation_points(graph))
        return set(map(frozenset, [*nx.bridges(graph), *routers]))


def _rounded(use: Floats) -> list[float]:
    """So that equals tie, and are then taken in order of name."""
    rounded: list[float] = (use / max(use.max(), 1e-9)).round(9).tolist()
    return rounded
