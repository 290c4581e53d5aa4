"""A scenario's `[[failures]]`: links and routers that fail and are repaired at random."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from routelab.errors import InputError, counted
from routelab.runtime.plan import FailureProcess, Plan
from routelab.scenarios.checks import Model, PlacedError, TimeText, within
from routelab.scenarios.events import (
    LinkName,
    RouterOrPick,
    placed_link,
    placed_router,
    read_link,
    read_router,
)
from routelab.scenarios.picks import RULES, Pick, Picker
from routelab.topologies.reach import Reach
from routelab.units import nanoseconds

ALL = "all"
MOST_OUTAGES = 100_000


def _listed(given: Any) -> Any:
    return [given] if isinstance(given, Mapping | Pick) or given in RULES else given


def _links(given: Any) -> Any:
    if given == ALL:
        return given
    links = _listed(given)
    if not isinstance(links, list | tuple) or not links or _are_names(links):
        raise InputError('write "all", or a list of links such as [["A", "B"], ["B", "C"]].')
    return list(map(read_link, links))


def _routers(given: Any) -> Any:
    routers = _listed(given)
    return list(map(read_router, routers)) if isinstance(routers, list | tuple) else str(routers)


def _are_names(links: Sequence[Any]) -> bool:
    return all(isinstance(link, str | int) and link not in RULES for link in links)


class Failures(Model):
    """Each of these links or routers fails on its own, and is repaired, again and again."""

    links: Annotated[list[LinkName] | Literal["all"], BeforeValidator(_links)] | None = None
    routers: Annotated[list[RouterOrPick] | str, BeforeValidator(_routers)] | None = None
    mtbf: TimeText
    """The mean time from a repair to the next failure, of each link or router."""
    mttr: TimeText
    state: Literal["down", "silent"] = "down"
    start: TimeText = "0s"
    stop: TimeText | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.links is None and not self.routers:
            raise InputError('nothing would fail. Add links = "all", or routers, or both.')
        for key in ("mtbf", "mttr"):
            if nanoseconds(getattr(self, key)) == 0:
                raise PlacedError([key], "it must be longer than 0s.")
        if self.stop is not None and nanoseconds(self.stop) <= nanoseconds(self.start):
            raise PlacedError(["stop"], f"it must be later than start, which is {self.start}.")
        return self

    def victims(self, reach: Reach, picker: Picker) -> list[tuple[str, ...]]:
        """Each link as its two routers in order of name, and each router alone."""
        with within("links"):
            if isinstance(self.links, str):
                links = [(one, far) for one, near in reach.neighbours.items() for far in near]
            else:
                links = [placed_link(link, reach, picker) for link in self.links or ()]
        with within("routers"):
            if isinstance(self.routers, str):
                routers = reach.matching("*" if self.routers == ALL else self.routers)
            else:
                routers = [placed_router(router, reach, picker) for router in self.routers or ()]
        return sorted({tuple(sorted(names)) for names in links} | {(name,) for name in routers})

    def describe(self, victims: Sequence[tuple[str, ...]]) -> str:
        sizes = Counter(map(len, victims))
        kinds = {1: "router", 2: "link"}
        what = " and ".join(counted(count, kinds[size]) for size, count in sizes.items())
        if len(victims) <= 3:
            what = ", ".join(f"{kinds[len(names)]} {' - '.join(names)}" for names in victims)
        each = "Each of " if len(victims) > 1 else "The "
        until = "" if self.stop is None else f" until {self.stop}"
        return (
            f"{each}{what} goes {self.state} at random from {self.start}{until}, after a mean of "
            f"{self.mtbf} up, for a mean of {self.mttr}."
        )


def plan_failures(
    placed: Sequence[tuple[Failures, list[tuple[str, ...]]]], plan: Plan
) -> Iterator[FailureProcess]:
    numbers = {name: number for number, name in enumerate(plan.routers)}
    ways: dict[tuple[str, ...], list[int]] = {(name,): [] for name in plan.routers}
    for link in range(len(plan.links)):
        one, other = sorted(plan.ends_of(link))
        for owner in ((one, other), (one,), (other,)):
            ways.setdefault(owner, []).append(link)
    alike: Counter[tuple[str, ...]] = Counter()
    expected = 0.0
    for index, (failures, victims) in enumerate(placed):
        up, down, start = map(nanoseconds, (failures.mtbf, failures.mttr, failures.start))
        stop = plan.duration if failures.stop is None else nanoseconds(failures.stop)
        stop = min(stop, plan.duration)
        expected += len(victims) * max(0, stop - start) / (up + down)
        if expected > MOST_OUTAGES:
            raise PlacedError(
                ["failures", index, "mtbf"],
                f"a run would have about {expected:,.0f} failures, and the limit is "
                f"{MOST_OUTAGES:,}. Make it longer.",
            )
        for names in victims if start < stop else ():
            alike[names] += 1
            router = numbers[names[0]] if len(names) == 1 else None
            name: tuple[str | int, ...] = (*names, alike[names])
            is_silent = failures.state == "silent"
            yield FailureProcess(name, (*ways[names],), router, is_silent, up, down, start, stop)
