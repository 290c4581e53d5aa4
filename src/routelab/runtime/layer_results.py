"""What the layers themselves have to show at the end of a run: tables, and what they learned."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from routelab.compiled.places import is_users
from routelab.errors import RunError
from routelab.runtime import Layer, Router, learned
from routelab.runtime.faults import users_code
from routelab.runtime.network import Network
from routelab.runtime.packet import Level
from routelab.runtime.plan import Plan
from routelab.runtime.readings import Columns
from routelab.runtime.watchdog import watched
from routelab.units import SECOND

ROLES = {Level.CONTROLLER: "routing", Level.SHAPER: "shaping"}


def layer_tables(plan: Plan, network: Network) -> dict[str, Columns]:
    """By name, such as `shaping_series`. Each has the column `router`, and may have `port`."""
    parts: dict[str, list[Columns]] = defaultdict(list)
    times = np.arange(plan.intervals) * plan.sample / SECOND
    for level, role in ROLES.items():
        names = network.any_layers[level].series_names
        for router, port, means in network.desk.recorder.means(level):
            rows = ~np.isnan(means).all(axis=1)
            columns = {"time_s": times[rows], **dict(zip(names, means[rows].T, strict=True))}
            parts[f"{role}_series"].append(_with(columns, router=router, port=port))
        for stack in network.routers:
            for name, columns in _own_tables(stack.layers[level], stack):
                if not (name.isidentifier() and name.isascii()):
                    raise RunError(f"a table's name must be one word, and {name!r} is not.")
                parts[f"{role}_{name}"].append(columns)
    return {name: _joined(name, own) for name, own in parts.items()}


def _joined(name: str, parts: list[Columns]) -> Columns:
    for part in parts:
        if odd := sorted(part.keys() ^ parts[0].keys()):
            raise RunError(
                f"only some rows of the table {name} have the column {odd[0]!r}. "
                "Make `result_tables` give the same columns each time."
            )
    return {column: np.concatenate([part[column] for part in parts]) for column in parts[0]}


def _own_tables(layer: Layer[Any], router: Router) -> list[tuple[str, Columns]]:
    with _calling(layer):
        tables = layer.result_tables(router)
        return [(str(name), _with(columns, router=router.id)) for name, columns in tables]


@contextlib.contextmanager
def _calling(layer: Layer[Any]) -> Iterator[None]:
    with users_code(), watched() if is_users(type(layer).__module__) else contextlib.nullcontext():
        yield


def _with(columns: Columns, **constants: int) -> Columns:
    arrays = np.broadcast_arrays(*constants.values(), *map(np.atleast_1d, columns.values()))
    return dict(zip([*constants, *columns], arrays, strict=True))


def learned_state(plan: Plan, network: Network, seed: int) -> bytes | None:
    """The content of a state file, if the run is to save one. Checks frozen layers too."""
    saved = {}
    for level, role in ROLES.items():
        if (layer_plan := network.stack_plan[level]) is None:
            continue
        layers = [stack.layers[level] for stack in network.routers]
        name, start, is_frozen, is_saved = layer_plan.learning
        if start is not None and is_frozen:
            for layer, numbers in zip(layers, start.routers, strict=True):
                learned.check_unchanged(layer, numbers)
        if is_saved:
            for layer in layers:
                with _calling(layer):
                    layer.before_saving()
            seeds = {*(start.seeds if start else ()), *(() if is_frozen else [seed])}
            saved[role] = learned.LayerState(
                name=name,
                parameters=learned.defining_parameters(type(layers[0]), layer_plan.arguments[0]),
                seeds=sorted(seeds),
                ports=plan.neighbours(),
                routers=list(map(learned.learned_by, layers)),
            )
    return learned.StateFile.model_validate(saved).model_dump_json().encode() if saved else None
