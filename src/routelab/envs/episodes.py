"""What both kinds of environment are made of: a scenario, run on the simulator a step at a time."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Space

from routelab.backends.sim import Sim, SimRun
from routelab.controllers.ospf import OspfParameters
from routelab.envs.rewards import Outcome, delivery_reward, full_queue_delay
from routelab.errors import InputError, suggestion
from routelab.policies.controls import Controls, Observe, Vector
from routelab.policies.rates import Rates
from routelab.policies.splits import Splits
from routelab.policies.weights import Weights
from routelab.runtime.plan import Plan, StackPlan
from routelab.scenarios import Scenario, load_scenario
from routelab.scenarios.checks import check_keys, within
from routelab.scenarios.entries import Entry, baseline_last
from routelab.scenarios.layers import BASELINE, UNSHAPED
from routelab.units import nanoseconds

CONTROLS: dict[str, type[Controls]] = {"splits": Splits, "weights": Weights, "rates": Rates}
DRAWN_SEEDS = 2**32, 2**62
"""An episode that is given no seed draws one of these, far from the seeds of studies."""
OWN_OPTIONS = ("routing", "shaping", "settings", "observe", "reward", "delay_scale")
LARGEST = float(np.finfo(np.float32).max)


class Episodes:
    def __init__(
        self,
        scenario: str | Path | Scenario,
        control: str,
        *,
        routing: str | type | None = None,
        shaping: str | type | None = None,
        settings: Mapping[str, Any] | None = None,
        observe: Observe | None = None,
        reward: Callable[[Outcome], Any] = delivery_reward,
        delay_scale: str | None = None,
        **parameters: Any,
    ) -> None:
        if control not in CONTROLS:
            raise InputError(f"control: there is no {control!r}. {suggestion(control, CONTROLS)}")
        kind = CONTROLS[control]
        with within():
            check_keys(parameters, [*kind.parameter_class.model_fields, *OWN_OPTIONS])
            checked = kind.parameter_class.model_validate(parameters)
        plan, stack = _load(scenario, kind is Rates, routing, shaping, settings)
        self.plan, self.controls = plan, kind(plan, stack, checked)
        with within("delay_scale"):
            scale = full_queue_delay(plan) if delay_scale is None else nanoseconds(delay_scale)
        self.controls.gauges.delay_scale = max(1.0, scale)
        self.observe, self._reward = observe, reward
        self.flows = [(plan.routers[x.source], plan.routers[x.destination]) for x in plan.streams]
        packets = sum(stream.expected_packets() for stream in plan.streams) or 1.0
        self._usual_packets = packets * min(1.0, self.controls.step / plan.duration)
        self._counts = self.controls.gauges.flows
        self.run: SimRun | None = None

    def begin(self, seed: int | None, random: np.random.Generator) -> dict[str, Any]:
        """The episode of a seed meets the traffic and failures of a study's run of that seed."""
        seed = int(random.integers(*DRAWN_SEEDS) if seed is None else seed)
        self.run = None  # first, so that there is never the memory of two
        self.controls.clear()
        self.run = SimRun(self.plan, self.controls.stack, seed)
        self.controls.read(self.run.network, 0)
        return {"seed": seed}

    def under_way(self) -> SimRun:
        if self.run is None or self.run.now == self.plan.duration:
            raise InputError("no episode is under way. Call reset first.")
        return self.run

    def step(self, action: Any) -> tuple[Any, bool, dict[str, Any]]:
        """The reward, whether the scenario has ended, and if so the run's totals."""
        run, controls, before = self.under_way(), self.controls, self._counts.copy()
        controls.act(run.network, action)
        run.advance(run.now + controls.step)
        controls.read(run.network, run.now)
        sent, delivered, lost, delay_sum, slowness = self._counts - before
        counts = sent, delivered, lost, delay_sum, slowness
        outcome = Outcome(*counts, self._usual_packets, self.flows, controls.view)
        if run.now < self.plan.duration:
            return self._reward(outcome), False, {}
        summary = run.finish().summary
        totals = {name: x.item() for name, x in summary.items() if not np.isnan(x).any()}
        del totals["run_s"], totals["valid"], totals["central"]
        return self._reward(outcome), True, totals

    def observation_space(self, example: Vector) -> Space[Any]:
        low, high = (0.0, 1.0) if self.observe is None else (-LARGEST, LARGEST)
        return Box(low, high, example.shape, np.float32)


def action_space(size: int) -> Box:
    return Box(-1.0, 1.0, (size,), np.float32)


def check_no_rendering(render_mode: str | None) -> None:
    if render_mode is not None:  # a TypeError, as libraries that try a mode expect
        raise TypeError("render_mode: these environments draw nothing. A study writes a report.")


def _load(
    source: str | Path | Scenario,
    is_shaping: bool,
    routing: str | type | None,
    shaping: str | type | None,
    settings: Mapping[str, Any] | None,
) -> tuple[Plan, StackPlan]:
    """With the layers that a study would put around a policy."""
    own, other = (shaping, routing) if is_shaping else (routing, shaping)
    if own is not None:
        role = "shaping" if is_shaping else "routing"
        raise InputError(f"{role}: in this environment the agents do it. Leave it out.")
    routing, shaping = (routing, UNSHAPED) if is_shaping else (BASELINE, shaping)
    scenario = load_scenario(source, routing=routing, shaping=shaping, settings=settings)
    *others, baseline = baseline_last(scenario.routing)
    routings = [baseline]  # agents that route do so on top of it
    if is_shaping:
        routings = [each for each in (*others, baseline) if each.shaped] or routings
    shapers = [x.part(scenario.plain_python) for x in scenario.shaping if x.name != UNSHAPED]
    if other is not None and (routings[1:] or shapers[1:]):
        raise InputError(f"several entries are called {other!r}. Name one by its label.")
    ospf = (routings[0] if routings[0].name == BASELINE else baseline).parameters()
    assert isinstance(ospf, OspfParameters)
    controller, plan = routings[0].part(scenario.plain_python), scenario.plan()
    Sim().check(plan)
    return plan, Entry(controller, next(iter(shapers), None), ospf, False, False).stack(plan)
