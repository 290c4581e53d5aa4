"""One run in the caller's own process, outside any study."""

from numbers import Integral
from pathlib import Path

from routelab.backends import backend_named
from routelab.errors import InputError, suggestion
from routelab.runtime.run import Run
from routelab.scenarios import Scenario, load_scenario


def up_to_date(scenario: str | Path | Scenario) -> Scenario:
    """A user's code may have been edited since a scenario was made."""
    if isinstance(scenario, Scenario) and not scenario.has_own_code():
        return scenario
    return load_scenario(scenario)


def start(scenario: str | Path | Scenario, label: str | None = None, seed: int = 1) -> Run:
    """One run on the simulator, in this process, for you to `advance`. Nothing is stored.

    `label` picks the entry, and without it the first is taken.
    """
    if not (isinstance(seed, Integral) and seed >= 0):
        raise InputError(f"seed: {seed!r} does not fit. Give a whole number, 0 or more.")
    scenario = up_to_date(scenario)
    entries = {entry.label: entry for entry in scenario.entries()}
    if label is not None and label not in entries:
        raise InputError(f"there is no entry {label!r}. {suggestion(label, entries)}")
    plan = scenario.plan()
    sim = backend_named("sim")
    sim.check(plan)
    return sim.run_class()(plan, entries[label or next(iter(entries))].stack(plan), int(seed))
