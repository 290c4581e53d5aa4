"""A run on the built-in simulator."""

from pathlib import Path
from typing import cast

from routelab.backends.sim.calendar import Calendar
from routelab.backends.sim.engine import Engine
from routelab.backends.sim.link import Link, Wakeup
from routelab.backends.sim.lookahead import LEAST_EVENTS, Lookahead
from routelab.compiled import native
from routelab.runtime.plan import LinkState, Plan, StackPlan
from routelab.runtime.random import Random
from routelab.runtime.run import Run

FIRST_TUNING_EVENTS = 2**12
TUNING_EVENTS = 2**19


class SimRun(Run):
    port_class = Link

    def __init__(
        self, plan: Plan, stack: StackPlan, seed: int, captures: Path | None = None
    ) -> None:
        super().__init__(plan, stack, seed)
        self._engine = engine = Engine()
        engine.network = self.network
        engine.lookahead = Lookahead(self.network)
        engine.calendar = Calendar(day_bits=12, ring_bits=14, now=0)
        self._links = cast(tuple[Link, ...], self.network.ports)
        for number, link in enumerate(self._links):
            link.wakeup, link.random = Wakeup(link), Random(seed, "loss", *plan.ends_of(number))
        self._run = native(engine.run)
        self._lose_queue = native(engine.empty_queue)
        self._tuned_at = 0
        self._taken_at_tuning = 0
        self._next_tuning = FIRST_TUNING_EVENTS
        native(engine.calendar.move_into)  # compiled now, so that `run_s` holds no compilation
        for state in plan.links.first_states():
            self._set_link(state)

    def _run_until(self, until: int) -> None:
        while not self._run(
            until, min(TUNING_EVENTS, self._next_tuning - self._engine.calendar.taken)
        ):
            self.on_progress(self.network.desk.now)
            if self._engine.calendar.taken >= self._next_tuning:
                self._tune_calendar()

    def _tune_calendar(self) -> None:
        calendar, now = self._engine.calendar, self.network.desk.now
        events = calendar.taken - self._taken_at_tuning
        retuned = calendar.retuned((now - self._tuned_at) // events, now)
        if retuned is not calendar:
            native(calendar.move_into)(retuned)
            self._engine.calendar = retuned
        self._engine.looks_ahead = len(retuned) >= LEAST_EVENTS
        self._tuned_at, self._taken_at_tuning = now, retuned.taken
        # Soon at first, and then seldom enough that moving every event costs little.
        self._next_tuning = self._taken_at_tuning + max(
            min(2 * events, TUNING_EVENTS), 64 * len(retuned)
        )

    def _set_link(self, state: LinkState) -> None:
        link = self._links[state.link]
        link.set_bandwidth(state.bandwidth)
        link.delay, link.loss = state.delay, state.loss
        link.set_passes(state.passes)

    def _empty_queue(self, link: int) -> None:
        self._lose_queue(self._links[link])
