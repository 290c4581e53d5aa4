"""The scenario: checked as a whole when it is built, so that a run meets no bad input."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ModelWrapValidatorHandler,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from routelab import topologies
from routelab.controllers.ospf import link_costs
from routelab.errors import InputError
from routelab.runtime.plan import Plan
from routelab.scenarios.checks import Model, PlacedError, TimeText, are_the_same, snapshot, within
from routelab.scenarios.entries import Entry, baseline_last, resolve_entries
from routelab.scenarios.events import Event
from routelab.scenarios.failures import Failures
from routelab.scenarios.flows import Flow
from routelab.scenarios.layers import Routing, Shaping, told_apart
from routelab.scenarios.named_files import NamedFiles
from routelab.scenarios.planning import PLANNED, Planning, planning_of
from routelab.scenarios.remarks import idle_parts, learning_remarks
from routelab.scenarios.series import Series
from routelab.scenarios.state_files import check_network
from routelab.scenarios.sweeps import Point, grid_and_cases, written_out
from routelab.scenarios.traffic import Traffic
from routelab.topologies import Topology
from routelab.units import nanoseconds
from routelab.usercode import OwnCode

if TYPE_CHECKING:
    import networkx as nx

MOST_SEEDS = 100_000


def is_written_out(topology: Any) -> bool:
    """Whether the key `topology` lists the links itself, as it does in a manifest."""
    return isinstance(topology, Mapping) and isinstance(topology.get("links"), list | tuple)


def _resolve_topology(given: Any, info: ValidationInfo) -> Topology:
    """The context may list those loaded so far, so that a sweep loads each network once."""
    loaded: list[tuple[object, Topology]] = [] if info.context is None else info.context
    for source, topology in reversed(loaded):
        if source == given:
            return topology
    network = _load_topology(given)
    loaded.append((given, network))
    return network


def _load_topology(given: Any) -> Topology:
    """From anything that the key `topology` may hold."""
    if not isinstance(given, Mapping):
        return topologies.load(given)
    if is_written_out(given):
        return Topology.model_validate(given)
    options = dict(given)
    if "name" not in options:
        raise InputError('name the network, as in name = "switch46" or name = "links.csv".')
    return topologies.load(options.pop("name"), options=options)


def _one_or_more(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


def _as_list(given: Any) -> Any:
    return [
        {"name": each} if isinstance(each, str | type) else each for each in _one_or_more(given)
    ]


class Scenario(Model):
    """Everything about a study. `docs/scenarios.md` describes each key."""

    name: str = "scenario"
    description: str = ""
    topology: Annotated[Topology, BeforeValidator(_resolve_topology)]
    duration: TimeText
    warmup: TimeText = "0s"
    sample: TimeText = "1s"
    seeds: int = Field(default=10, ge=1, le=MOST_SEEDS, strict=True)
    first_seed: int = Field(default=1, ge=0, lt=2**62, strict=True)
    baseline: bool = True
    routing: Annotated[list[Routing], BeforeValidator(_as_list), AfterValidator(told_apart)] = (
        Field(default_factory=list)
    )
    shaping: Annotated[list[Shaping], BeforeValidator(_as_list), AfterValidator(told_apart)] = (
        Field(default_factory=list)
    )
    save_state: bool = False
    plain_python: bool = False
    """Whether controllers and shapers run as plain Python. OSPF never does."""
    flows: list[Flow] = Field(default_factory=list)
    traffic: Traffic | None = None
    events: list[Event] = Field(default_factory=list)
    files: NamedFiles | None = None
    sweep: Any = None
    """Lists of values by key, or a list of cases. `points` has the scenario at each."""
    series: Annotated[list[Series], BeforeValidator(_one_or_more)] = Field(default_factory=list)
    failures: Annotated[list[Failures], BeforeValidator(_one_or_more)] = Field(default_factory=list)

    _topology_source: tuple[Any, Topology] | None = PrivateAttr(default=None)
    """The key `topology` as it was given, and what that became."""

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            topology: str | Path | nx.Graph[Any] | Topology | Mapping[str, Any],
            duration: str,
            flows: Sequence[Flow] = (),
            traffic: Traffic | None = None,
            routing: str | type | Routing | Sequence[str | type | Routing] = (),
            shaping: str | type | Shaping | Sequence[str | type | Shaping] = (),
            save_state: bool = False,
            plain_python: bool = False,
            events: Sequence[Event] = (),
            series: Series | Sequence[Series] = (),
            failures: Failures | Sequence[Failures] = (),
            name: str = "scenario",
            description: str = "",
            warmup: str = "0s",
            sample: str = "1s",
            seeds: int = 10,
            first_seed: int = 1,
            baseline: bool = True,
            files: Sequence[str | Path] | None = None,
            sweep: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        ) -> None: ...

    @model_validator(mode="wrap")
    @classmethod
    def _keep_topology_source(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        scenario = validate(given)
        if isinstance(given, Mapping):
            scenario._topology_source = given["topology"], scenario.topology
        return scenario

    @field_validator("traffic")
    @classmethod
    def _read_demands(cls, traffic: Traffic | None, info: ValidationInfo) -> Traffic | None:
        topology = info.data.get("topology")
        return traffic.with_file_read(topology) if traffic and topology else traffic

    def topology_as_given(self) -> Any:
        """Its name and options, so that a changed option replaces the old one."""
        given, became = self._topology_source or (None, None)
        return given if became is self.topology else self.topology

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_times()
        if self.sweep:
            grid_and_cases(self.sweep)
        plan, entries = self.planning().plan, self.entries()
        for entry in entries:
            if entry.ospf is not None:
                with within(entry.label, "cost"):
                    link_costs(plan.links, entry.ospf.cost)
            for part in entry.parts:
                if part.state is not None:
                    with within(part.label, "load_state"):
                        check_network(part.state, plan)
        for label, count in Counter(entry.label for entry in entries).items():
            if count > 1:
                key = "shaping" if "+" in label and self.shaping else "routing"
                raise PlacedError([key], f"two entries are {label!r}. Give each a label.")
        return self

    def _check_times(self) -> None:
        duration, sample = nanoseconds(self.duration), nanoseconds(self.sample)
        for key, time in (("duration", duration), ("sample", sample)):
            if time == 0:
                raise PlacedError([key], "it must be longer than 0s.")
        if nanoseconds(self.warmup) >= duration:
            raise PlacedError(["warmup"], f"it must be shorter than duration, {self.duration}.")

    def seed_list(self) -> list[int]:
        return list(range(self.first_seed, self.first_seed + self.seeds))

    def entries(self) -> list[Entry]:
        """What will be run under each seed, the baseline last."""
        return resolve_entries(
            self.routing, self.shaping, self.baseline, self.save_state, self.plain_python
        )

    def has_own_code(self) -> bool:
        """Whether it names a user's controller or shaper, whose file may have changed since."""
        scenarios = (point.scenario for point in self.points())
        choices = (each for own in scenarios for each in (*own.routing, *own.shaping))
        return any(isinstance(each.own_code, OwnCode) for each in choices)

    def remarks(self) -> list[str]:
        """What the scenario holds that can have no effect, so none of it is dropped silently."""
        remarks = list(idle_parts(self))
        more = [f"{len(remarks) - 5} more parts are alike."] if remarks[5:] else []
        return [*learning_remarks(self), *remarks[:5], *more]

    def plan(self) -> Plan:
        """The scenario as flat arrays, for a backend."""
        if self.sweep:
            raise InputError(
                f"{self.name} is a sweep, and this takes one point. Give each swept key a value "
                "with --set, or add --set 'sweep={}'. In Python, see `points` and `Results.at`."
            )
        return self.planning().plan

    def points(self) -> list[Point]:
        """The scenario at each point of its sweep, or else itself alone. Raises `InputError`."""
        from routelab.scenarios.drafts import points_of  # which builds scenarios

        return points_of(self) if self.sweep else [Point(1, {}, self)]

    def planning(self) -> Planning:
        """Made once, since scaling a matrix and picking links take time."""
        values = [getattr(self, key) for key in PLANNED]
        # pydantic hands what is kept here on to a changed copy.
        kept: tuple[list[list[object]], Planning] | None = vars(self).get("_planning")
        if kept is None or not all(map(are_the_same, kept[0], values)):
            kept = vars(self)["_planning"] = list(map(snapshot, values)), planning_of(self)
        return kept[1]

    def resolved(self) -> dict[str, Any]:
        """As plain data with every default written out: enough to run it again."""
        if self.sweep:
            return written_out(self.points())
        apart = {"routing", "shaping", "sweep"}
        written = self.model_dump(mode="json", exclude_none=True, exclude=apart)
        written["routing"] = [
            routing.part().written_out() | ({} if routing.shaped else {"shaped": False})
            for routing in baseline_last(self.routing)
        ]
        written["shaping"] = [shaping.part().written_out() for shaping in self.shaping]
        return written
