"""A scenario's events."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from routelab.errors import InputError
from routelab.scenarios.changes import State, Step
from routelab.scenarios.checks import (
    BandwidthText,
    Model,
    PlacedError,
    RouterName,
    TimeText,
    within,
)
from routelab.scenarios.picks import RULES, Pick, Picker
from routelab.topologies.reach import Reach
from routelab.units import bits_per_second, fraction, nanoseconds


def _signed_nanoseconds(text: object) -> int:
    unsigned = str(text).strip().removeprefix("-")
    return nanoseconds(text) if unsigned == str(text).strip() else -nanoseconds(unsigned)


def read_link(link: Any) -> Any:
    if link in RULES or isinstance(link, Mapping | Pick):
        return Pick.model_validate({"pick": link} if link in RULES else link)
    if not isinstance(link, list | tuple) or len(link) != 2:
        raise InputError(
            f'{link!r} is not a link. Name its two routers, as in ["A", "B"], or one of these '
            f"rules: {', '.join(RULES)}."
        )
    return link


def read_router(router: Any) -> Any:
    return Pick.model_validate(router) if isinstance(router, Mapping | Pick) else str(router)


Ends = tuple[RouterName, RouterName]
LinkName = Annotated[Ends | Pick, BeforeValidator(read_link)]
RouterOrPick = Annotated[str | Pick, BeforeValidator(read_router)]


class Event(Model):
    """Something that happens to one link or one router."""

    at: TimeText
    link: LinkName | None = None
    one_way: bool = False
    """Change only the way from the link's first router to its second."""
    router: RouterOrPick | None = None
    state: State | None = None
    """Neighbours notice "down" at once, by the carrier. "silent" loses packets with no sign."""
    delay: TimeText | None = None
    add_delay: Annotated[str, BeforeValidator(str)] | None = None
    bandwidth: BandwidthText | None = None
    loss: Annotated[float, BeforeValidator(fraction)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.link is None) == (self.router is None):
            raise InputError('name either a link, as link = ["A", "B"], or a router.')
        keys = ("delay", "add_delay", "bandwidth", "loss")
        of_links = [key for key in keys if getattr(self, key) is not None]
        if self.router is not None and (of_links or self.one_way):
            raise PlacedError(
                [(*of_links, "one_way")[0]], "a router has only a state. Name a link."
            )
        if self.state is None and not of_links:
            raise InputError("it changes nothing. Add state, delay, add_delay, bandwidth or loss.")
        if self.delay is not None and self.add_delay is not None:
            raise PlacedError(["add_delay"], "delay is set too. Keep one of them.")
        with within("add_delay"):
            _signed_nanoseconds("0s" if self.add_delay is None else self.add_delay)
        if self.bandwidth is not None and bits_per_second(self.bandwidth) < 1:
            raise PlacedError(
                ["bandwidth"], 'it is under 1bps. To stop a link, set state = "down".'
            )
        return self

    @property
    def time(self) -> int:
        return nanoseconds(self.at)

    @property
    def names(self) -> tuple[str, ...]:
        """Its link's two routers, or its router, or until it is `placed`, the rule."""
        given = self.link or self.router
        if isinstance(given, tuple):
            return given
        return (given.pick if isinstance(given, Pick) else str(given),)

    def placed(self, reach: Reach, picker: Picker) -> Self:
        """With names in place of a rule. Raises `InputError` if the network lacks them."""
        if self.link is not None:
            with within("link"):
                return self.model_copy(update={"link": placed_link(self.link, reach, picker)})
        assert self.router is not None
        with within("router"):
            return self.model_copy(update={"router": placed_router(self.router, reach, picker)})

    def step(self, index: int) -> Step:
        return Step(
            self.time,
            ("events", index),
            self.names,
            self.one_way,
            self.state,
            bandwidth=None if self.bandwidth is None else bits_per_second(self.bandwidth),
            delay=None if self.delay is None else nanoseconds(self.delay),
            loss=self.loss,
            add_delay=_signed_nanoseconds(self.add_delay or "0s"),
        )

    def describe(self) -> str:
        """In words, such as "link A - B: 40ms more delay"."""
        effects = []
        if self.state is not None:
            effects.append("comes up" if self.state == "up" else f"goes {self.state}")
        if self.add_delay is not None:
            more = "more" if _signed_nanoseconds(self.add_delay) >= 0 else "less"
            effects.append(f"{self.add_delay.strip().lstrip('+-')} {more} delay")
        loss = None if self.loss is None else f"{100 * self.loss:g}%"
        for name, value in (("delay", self.delay), ("bandwidth", self.bandwidth), ("loss", loss)):
            if value is not None:
                effects.append(f"{name} becomes {value}")
        ends = (" to " if self.one_way else " - ").join(self.names)
        return f"{f'link {ends}' if self.link else f'router {ends}'}: {', '.join(effects)}"


def placed_router(router: str | Pick, reach: Reach, picker: Picker) -> str:
    if router in RULES and router not in reach.neighbours:
        router = Pick.model_validate({"pick": router})
    name = picker.router(router) if isinstance(router, Pick) else router
    reach.check(name)
    return name


def placed_link(link: Ends | Pick, reach: Reach, picker: Picker) -> Ends:
    ends = picker.link(link) if isinstance(link, Pick) else link
    reach.check_link(*ends)
    return ends
