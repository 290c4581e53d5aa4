"""The analytic model of a scenario, or of a network and its demands: what `routelab solve` does."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from routelab.errors import InputError, NotConvergedWarning
from routelab.scenarios import Routing, Scenario, load_scenario
from routelab.scenarios.checks import within
from routelab.scenarios.drafts import Draft
from routelab.scenarios.options import Options
from routelab.theory import FlowModel, Solution, read_tntp
from routelab.theory.solving import GAP, check_choice, solve_model
from routelab.theory.stretches import LINK_DELAYS, approximations, stretches
from routelab.topologies import is_name
from routelab.topologies.files import format_of
from routelab.units import format_time, nanoseconds

Source = str | Path | Scenario | FlowModel


def flow_model(
    source: Source,
    *,
    demands: str | Path | None = None,
    delay: str | None = None,
    at: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> FlowModel:
    """The model of a scenario, or of a TNTP network or any topology under `demands`.

    A scenario's links have the `delay` "mm1", "fixed" or "bpr". It is taken as it is `at` a time,
    or else when its traffic is first at its greatest. Raises `InputError`.
    """
    return _model_of(_read(source, demands, settings), delay, at)


def _read(
    source: Source, demands: str | Path | None, settings: Mapping[str, Any] | None
) -> Scenario | FlowModel:
    if isinstance(source, str | Path) and _is_topology(source, demands):
        path = Path(source)
        file_format = format_of(path) if path.suffix and not is_name(source) else ""
        if file_format == "tntp":
            _refuse({"settings": settings or None}, "it is not for TNTP networks")
            return read_tntp(path, demands)
        if demands is None and (file_format == "sndlib" or path.suffix.lower() == ".xml"):
            demands = path
        return _under_demands(source, demands, settings or {})
    _refuse({"demands": demands}, "it is for a topology, and a scenario has its own flows")
    if isinstance(source, FlowModel):
        _refuse({"settings": settings or None}, "it is for scenarios")
        return source
    return load_scenario(source, settings=settings)


def _is_topology(source: str | Path, demands: str | Path | None) -> bool:
    """A folder or a JSON file may also be the results of a scenario."""
    suffix = Path(source).suffix.lower()
    if is_name(source) or suffix not in ("", ".toml", ".json", ".py"):
        return True
    return demands is not None and (suffix == ".json" or os.path.isdir(source))  # noqa: PTH112


def _under_demands(
    topology: str | Path, demands: str | Path | None, settings: Mapping[str, Any]
) -> Scenario:
    if demands is None and "traffic.matrix" not in settings:
        raise InputError(f"{topology} is a topology with no demands. Name a file with --demands.")
    data = {"name": Path(topology).stem, "topology": {"name": topology}, "duration": "1s"}
    traffic = {} if demands is None else {"matrix": Path(demands)}
    draft = Draft(data | {"traffic": traffic}, Path(), str(topology))
    return draft.scenario(Options(settings=settings))


def _refuse(options: Mapping[str, object], reason: str) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"{name}: {reason}. Leave it out.")


def _model_of(scenario: Scenario | FlowModel, delay: str | None, at: str | None) -> FlowModel:
    if isinstance(scenario, FlowModel):
        other_delay = None if delay == scenario.delays.kind else delay
        _refuse({"delay": other_delay, "at": at}, "it is for scenarios")
        return scenario
    delay = delay or "mm1"
    check_choice("delay", delay, LINK_DELAYS)
    plan = scenario.plan()
    with within("at"):
        time = None if at is None else nanoseconds(at)
        if time is not None and time >= plan.duration:
            raise InputError(f"the scenario ends at {scenario.duration}. Give an earlier time.")
    every = list(stretches(plan, None if time is None else [time, time + 1]))
    stretch = max(every, key=lambda each: float(f"{each.bit_rates().sum():.12g}"))
    if not stretch.rates.any():
        when = f" at {at}" if at else ""
        raise InputError(
            f"{scenario.name}: no flow has a rate{when}, so there is nothing to solve."
        )
    notes = approximations(plan) if delay == "mm1" else []
    if len(every) > 1:
        span = f"from {format_time(stretch.start)} to {format_time(stretch.end)}"
        notes.insert(0, f"The scenario changes. This is it {span}; choose a time with --at.")
    notes += [*scenario.topology.notes, *scenario.planning().traffic_notes, *scenario.remarks()]
    return replace(stretch.model(delay), notes=tuple(notes))


def solve(
    source: Source,
    objective: str = "wardrop",
    *,
    beta: float | None = None,
    sigma: float | None = None,
    exploration: str | None = None,
    gap: float = GAP,
    iterations: int | None = None,
    demands: str | Path | None = None,
    delay: str | None = None,
    at: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Solution:
    """Solve for "wardrop", "system", "nash", "ants" or "wardrop-ants". See `flow_model` too.

    `beta`, `sigma` and `exploration` are for "ants"; without them it takes those of the scenario's
    first `ants` entry, or else the controller's defaults. Raises `InputError`, also if no routing
    could carry the demand, and warns with `NotConvergedWarning` if it stopped short.
    """
    of_ants: dict[str, Any] = {"beta": beta, "sigma": sigma, "exploration": exploration}
    if objective != "ants":
        _refuse(of_ants, "it is for the objective ants")
    read = _read(source, demands, settings)
    entries = read.entries() if isinstance(read, Scenario) else []
    own = (each.parameters for each in entries if each.routing == "ants")
    usual = next(own, Routing(name="ants").parameters())
    of_ants = {name: getattr(usual, name) if x is None else x for name, x in of_ants.items()}
    model = _model_of(read, delay, at)
    solution = solve_model(model, objective, gap=gap, iterations=iterations, **of_ants)
    if not solution.converged:
        warnings.warn(solution.shortfall(), NotConvergedWarning, stacklevel=2)
    return solution


def price_of_anarchy(source: Source, objective: str = "wardrop", **options: Any) -> float:
    """The total cost under `objective` over the system optimum's. Options are those of `solve`."""
    selfish = solve(source, objective, **options)
    limits = {name: options[name] for name in ("gap", "iterations") if name in options}
    return selfish.cost_over(solve(selfish.model, "system", **limits))
