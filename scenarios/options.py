"""The options of `load_scenario`, and the order in which they change a scenario's plain data."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from routelab.errors import InputError
from routelab.scenarios import sweeps
from routelab.scenarios.checks import Model
from routelab.scenarios.layers import Names
from routelab.scenarios.placing import place_files
from routelab.scenarios.scenario import is_written_out
from routelab.scenarios.settings import (
    Place,
    apply_setting,
    choose_routing,
    choose_shaping,
    load_state,
)
from routelab.scenarios.sweeps import Data

HERE = Path()
"""A path that the user has just typed starts from where they are."""
Written = dict[str, list[Place]]
"""Where each option or swept key put its value, by what a message calls it."""


@dataclass(frozen=True)
class Options:
    routing: Names | None = None
    shaping: Names | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    state: str | Path | None = None
    frozen: bool = False

    def apply_to(self, data: Data, swept: Collection[str] = ()) -> Written:
        """A value for one of the `swept` keys does what it would do in the sweep."""
        written: Written = {}
        settings = {key: copied(x) for key, x in self.settings.items() if not is_of_sweep(key)}
        if "baseline" in settings:  # first, since asking for OSPF by name overrules it
            written["--set baseline"] = apply_setting(data, "baseline", settings.pop("baseline"))
        for wanted, choose in ((self.shaping, choose_shaping), (self.routing, choose_routing)):
            if wanted is not None:
                choose(data, [wanted] if isinstance(wanted, str | type) else wanted)
        for key, value in sweeps.wholes_first(settings).items():
            own_key = swept_key(data, key, value) if key in swept else key
            written[f"--set {key}"] = apply_setting(data, own_key, value)
        if self.state is not None:
            written["--load-state"] = load_state(data, self.state, self.frozen)
        elif self.frozen:
            raise InputError("--frozen: there is nothing to keep as it is. Add --load-state FILE.")
        place_files(HERE, data)
        return written

    def fixed_keys(self) -> set[str]:
        """The keys that these give a value."""
        roles = [role for role in ("routing", "shaping") if getattr(self, role) is not None]
        return {*self.settings, *roles, *(f"{role}.name" for role in roles)}


def is_of_sweep(key: str) -> bool:
    return key.partition(".")[0] == "sweep"


def swept_key(data: Data, key: str, value: Any) -> str:
    """A sweep over networks sets only the name, so that the options hold for each."""
    table = data.get("topology")
    has_options = isinstance(table, dict) and not is_written_out(table)
    is_name = key == "topology" and has_options and not isinstance(value, Mapping)
    return "topology.name" if is_name else key


def copied(value: Any) -> Any:
    """As tables and lists that are safe to change. Graphs, topologies and traces are shared."""
    if isinstance(value, Model):
        given = {key: x for key, x in value if key in value.model_fields_set and x is not None}
        return copied(given | (value.model_extra or {}))  # a parameter's None may mean something
    if isinstance(value, dict):
        return {key: copied(each) for key, each in value.items()}
    return [copied(each) for each in value] if isinstance(value, list) else value
