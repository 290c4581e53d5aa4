"""One way in for every objective, which first makes sure that the question has an answer."""

import math
from dataclasses import replace

import numpy as np

from routelab.errors import InputError, suggestion
from routelab.theory.ants import EXPLORATIONS, ants, wardrop_ants
from routelab.theory.capacity import Load, load_of
from routelab.theory.delays import LAST_KNEE
from routelab.theory.equilibrium import CHOOSERS, equilibrium
from routelab.theory.model import FlowModel
from routelab.theory.solution import Solution
from routelab.theory.tree import least_delays

ITERATIONS = dict.fromkeys(CHOOSERS, 1000) | {"ants": 3000, "wardrop-ants": 30_000}
"""For each objective, the most that it takes unless it is told otherwise."""
GAP = 1e-7


def solve_model(
    model: FlowModel,
    objective: str,
    *,
    beta: float,
    sigma: float,
    exploration: str,
    gap: float,
    iterations: int | None,
) -> Solution:
    """Raises `InputError` if the demand cannot be carried. Look at `converged` in the answer."""
    check_choice("objective", objective, tuple(ITERATIONS))
    check_choice("exploration", exploration, EXPLORATIONS)
    iterations = ITERATIONS[objective] if iterations is None else iterations
    numbers = {"beta": beta, "sigma": sigma, "gap": gap, "iterations": iterations}
    for name, value in numbers.items():
        if not 0 <= value < math.inf:
            raise InputError(f"{name}: {value} does not fit. Give a finite number of 0 or more.")
    load = _checked_load(model)
    if objective == "ants":
        solution = ants(model, beta, sigma, exploration, gap, iterations)
        used = {"beta": beta, "sigma": sigma, "exploration": exploration}
        solution = replace(solution, parameters=used)
    elif objective == "wardrop-ants":
        solution = wardrop_ants(model, gap, iterations)
    else:
        solution = equilibrium(model, objective, gap, iterations)
    return replace(solution, load=load)


def check_choice(name: str, given: str, choices: tuple[str, ...]) -> None:
    if given not in choices:
        raise InputError(f"{name}: there is no {given!r}. {suggestion(given, choices)}")


def check_paths(model: FlowModel) -> None:
    demands = model.demands
    if not len(demands):
        raise InputError("There is no demand. Give some traffic a rate over 0.")
    is_cut_off = np.isinf(least_delays(model, model.delays.idle))
    if is_cut_off.any():
        stream = is_cut_off.argmax()
        origin, destination = demands.origin[stream], demands.destination[stream]
        raise InputError(
            f"The demand cannot be carried: there is no path from {model.nodes[origin]!r} to "
            f"{model.nodes[destination]!r}. Add a link that joins them, or remove that traffic."
        )


def _checked_load(model: FlowModel) -> Load | None:
    """Only a queue has a capacity that cannot be passed."""
    check_paths(model)
    if not model.delays.is_queue:
        return None
    load = load_of(model)
    if load.low >= LAST_KNEE:
        raise InputError(
            f"The demand cannot be carried: it is {load} times the most that any routing could "
            f"carry. Lower the rates to under {1 / load.high:.1%} of these, or add capacity."
        )
    return load
