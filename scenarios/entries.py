"""A scenario's entries: the things that a study compares. Each is a routing, shaped or not."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from routelab.controllers.ospf import Area, Ospf, OspfParameters, link_costs
from routelab.runtime import Parameters
from routelab.runtime.plan import LayerPlan, Plan, StackPlan
from routelab.scenarios.layers import BASELINE, UNSHAPED, Part, Routing, Shaping, may_be_baseline
from routelab.theory import optimised_costs
from routelab.usercode.data_files import DataFile

STRONG_OSPF = {"name": BASELINE, "label": "ospf-optimised", "cost": "optimised"}
"""An entry that `--routing` can ask for by its label."""


@dataclass(frozen=True)
class Entry:
    """A routing and perhaps a shaper, with nothing left to a default."""

    controller: Part
    shaper: Part | None
    ospf: OspfParameters | None
    """How OSPF is set up, if it runs."""
    is_baseline: bool
    saves_state: bool

    @property
    def parts(self) -> list[Part]:
        return [self.controller, self.shaper] if self.shaper else [self.controller]

    @property
    def label(self) -> str:
        return "+".join(part.label for part in self.parts)

    @property
    def routing(self) -> str:
        return self.controller.name

    @property
    def parameters(self) -> Parameters:
        return self.controller.parameters

    @property
    def is_plain(self) -> bool:
        """Whether any of its hooks run as plain Python."""
        return any(part.is_plain for part in self.parts)

    def source_files(self) -> list[Path]:
        """The files of a user's own controller and shaper, and the local modules they import."""
        paths = (path for part in self.parts if part.code for path in part.code.files())
        return list(dict.fromkeys(paths))

    def data_files(self) -> list[DataFile]:
        """The other files that they seem to read."""
        return list(dict.fromkeys(file for part in self.parts for file in part.data_files()))

    def code_digests(self) -> list[str]:
        """Of the user's own code in it. A file's is the same wherever the file is kept."""
        return [part.code.digest for part in self.parts if part.code]

    def stack(self, plan: Plan) -> StackPlan:
        controller = self.controller.plan(self.saves_state)
        shaper = self.shaper.plan(self.saves_state) if self.shaper else None
        if self.ospf is None:
            return StackPlan(controller, None, shaper)
        rule = self.ospf.cost
        costs = optimised_costs(plan) if rule == "optimised" else link_costs(plan.links, rule)
        area = Area(plan.links, len(plan.routers), costs)
        return StackPlan(controller, LayerPlan(Ospf, (self.ospf, area)), shaper)


def baseline_last(routings: Sequence[Routing]) -> list[Routing]:
    """The baseline is the OSPF entry labelled "ospf", or the first, or else OSPF's defaults."""
    of_ospf = [routing for routing in routings if may_be_baseline(dict(routing))]
    of_ospf.sort(key=lambda routing: (routing.label or BASELINE) != BASELINE)
    baseline = of_ospf[0] if of_ospf else Routing(name=BASELINE, shaped=not routings)
    return [*(routing for routing in routings if routing is not baseline), baseline]


def resolve_entries(
    routings: Sequence[Routing],
    shapings: Sequence[Shaping],
    with_baseline: bool,
    saves_state: bool,
    plain_python: bool,
) -> list[Entry]:
    """Each routing with each shaper, and then by itself. The baseline comes last."""
    *others, baseline = baseline_last(routings)
    shapers = [shaping.part(plain_python) for shaping in shapings if shaping.name != UNSHAPED]
    asks_for_unshaped = len(shapers) < len(shapings)

    def entry(routing: Routing, shaper: Part | None) -> Entry:
        controller = routing.part(plain_python)
        ospf = (routing if routing.name == BASELINE else baseline).parameters()
        assert isinstance(ospf, OspfParameters)
        runs_ospf = controller.cls.beside_ospf or (shaper is not None and shaper.cls.beside_ospf)
        is_baseline = routing is baseline and shaper is None
        return Entry(controller, shaper, ospf if runs_ospf else None, is_baseline, saves_state)

    entries = []
    for routing in (*others, baseline):
        shaped = [entry(routing, shaper) for shaper in shapers if routing.shaped]
        is_only_way = not shaped and (routing is not baseline or not others)
        runs_unshaped = with_baseline or is_only_way or (shaped and asks_for_unshaped)
        entries += [*shaped, entry(routing, None)] if runs_unshaped else shaped
    return entries
