"""A run: one plan, one stack and one seed, advanced through time on some backend."""

import abc
import contextlib
import heapq
import itertools
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from routelab.compiled import named_arrays, native
from routelab.compiled.native import place_of
from routelab.errors import ControllerError
from routelab.runtime.failures import with_failures
from routelab.runtime.faults import reason_of
from routelab.runtime.layer_results import layer_tables, learned_state
from routelab.runtime.metrics import MetricBook
from routelab.runtime.network import Network
from routelab.runtime.packet import Level
from routelab.runtime.plain import strict_numbers
from routelab.runtime.plan import Change, LinkState, Pilot, Plan, StackPlan
from routelab.runtime.port import Port
from routelab.runtime.readings import Columns, Readings, link_totals, read_meters
from routelab.runtime.stack import LeakError, Stack
from routelab.units import format_time

LEAKED = "it returned with a packet not sent, delivered, dropped or held. Do one on every path."


class Run(abc.ABC):
    """Call `advance` as often as you like, then `finish`. How time is sliced changes nothing.

    A backend supplies the abstract methods: its links and its clock.
    """

    port_class: ClassVar[type[Port]] = Port
    """A backend may extend `Port` with what it keeps for each link."""

    def __init__(
        self, plan: Plan, stack: StackPlan, seed: int, captures: Path | None = None
    ) -> None:
        """`captures` is a folder for pcap files, on a backend that writes them."""
        plan = with_failures(plan, seed)
        self.plan, self.seed = plan, seed
        self.on_progress: Callable[[int], None] = lambda now: None
        """The backend tells it the time many times a second, however long `advance` takes."""
        stack = StackPlan._make(layer and layer.loaded() for layer in stack)
        self._pilots: list[Pilot] = []
        for make_pilot in [layer.pilot for layer in stack if layer and layer.pilot]:
            self._pilots.append(make_pilot(plan, stack, seed))
            stack = self._pilots[-1].stack
        self.network = Network(plan, stack, seed, self.port_class)
        self.now = 0
        self.run_s = 0.0
        """The wall time spent in `advance`."""
        self._changes = deque(plan.changes)
        self._at_warmup: Columns | None = None
        self._readings: Readings | None = None
        # Compiled now, so that `run_s` holds no compilation.
        self._boot, self._fail = native(self.network.boot), native(self.network.fail)
        self._tell_port = native(self.network.tell_port)
        self._close_due_interval = native(self.network.meters.close_due_interval)
        self._is_plain = any(layer and layer.is_plain for layer in stack)
        self._fault: ControllerError | None = None
        self._metrics = MetricBook()
        if self._is_plain:
            vars(self.network.desk)["on_progress"] = lambda now: self.on_progress(now)
        native(self.network.start)()
        with self._in_hooks():
            for router in range(len(plan.routers)):
                self._boot(router)

    def advance(self, until: int) -> None:
        """Run everything that is due before `until` nanoseconds, or before the plan's end.

        Raises `ControllerError`, and does so from then on, if a user's hook is at fault.
        """
        started = time.perf_counter()
        until = min(int(until), self.plan.duration)
        for step_time in self._step_times(until) if self._pilots else ():
            with self._in_hooks():
                self._advance(step_time)
            for pilot in self._pilots:
                if step_time % pilot.step == 0:
                    pilot.steer(self.network, step_time)
        with self._in_hooks():
            self._advance(until)
        self.run_s += time.perf_counter() - started

    def _step_times(self, until: int) -> Iterator[int]:
        """When any policy acts, from now on. It does so before all else at that time."""
        each = (range(self.now + -self.now % x.step, until, x.step) for x in self._pilots)
        return (step_time for step_time, _ in itertools.groupby(heapq.merge(*each)))

    def _advance(self, until: int) -> None:
        while self.now < until:
            is_change_due = bool(self._changes) and self._changes[0].time == self.now
            if is_change_due or self.now == self.plan.warmup:
                self._close_due_interval(self.now)  # what happens now belongs to the next one
            if self.now == self.plan.warmup:
                self._at_warmup = link_totals(self.network.ports)
                if self.now > 0:
                    self._collect_metrics(self.network.routers)
                    self._metrics = MetricBook()
                for port in self.network.ports:
                    port._meter.queue_peak = port.queued_packets
            if is_change_due:
                self._apply(self._changes.popleft())
            next_change = self._changes[0].time if self._changes else until
            self.now = min(t for t in (until, next_change, self.plan.warmup) if t > self.now)
            self._run_until(self.now)
            self.on_progress(self.now)

    def finish(self) -> Readings:
        """Run to the end and read the meters. Raises if a packet is unaccounted for."""
        if self._readings is None:
            self.advance(self.plan.duration)
            native(self.network.close_meters)()
            assert self._at_warmup is not None
            self._collect_metrics(self.network.routers)
            readings = read_meters(self.plan, self.network, self._at_warmup, self.run_s)
            central = np.array([any(pilot.is_central for pilot in self._pilots)])
            self._readings = replace(
                readings,
                summary=readings.summary | {"central": central} | self._metrics.columns(),
                layer_tables=layer_tables(self.plan, self.network),
                state=learned_state(self.plan, self.network, self.seed),
            )
        return self._readings

    def state(self, router: int) -> Columns:
        """A copy of the controller's state at `router`, as named plain arrays."""
        return named_arrays(self.network.routers[router].layers[Level.CONTROLLER])

    @contextlib.contextmanager
    def _in_hooks(self) -> Iterator[None]:
        """Say where, and when, a user's hook went wrong."""
        if self._fault is not None:
            raise self._fault
        desk = self.network.desk
        try:
            with strict_numbers() if self._is_plain else contextlib.nullcontext():
                yield
        except Exception as error:
            fault = error
            if isinstance(error, LeakError):
                layer = self.network.routers[desk.router].layers[desk.layer]
                fault = layer._place_of(desk.hook).fault(LEAKED)
            elif place := place_of(error):
                fault = place.fault(reason_of(error))
            if not isinstance(fault, ControllerError):
                raise
            moment = f"At router {self.plan.routers[desk.router]!r}, {format_time(desk.now)} in."
            self._fault = ControllerError(f"{fault}\n{moment}")
            raise self._fault from error.__cause__

    def _collect_metrics(self, routers: Sequence[Stack]) -> None:
        for level, prefix in ((Level.CONTROLLER, "metric_"), (Level.SHAPER, "metric_shaper_")):
            self._metrics.collect((router.layers[level] for router in routers), prefix)

    def _apply(self, change: Change) -> None:
        for router in change.failed:
            self._fail(router)
            for port in self.network.routers[router].ports:
                self._empty_queue(port._link)
        carrier_changed = []
        for state in change.links:
            port = self.network.ports[state.link]
            if port.is_up != state.has_carrier:
                carrier_changed.append(state.link)
            port.is_up, port.bandwidth = state.has_carrier, state.bandwidth
            self._set_link(state)
            if not state.has_carrier:
                self._empty_queue(state.link)
        for link in carrier_changed:  # a router that is about to boot is still down, and deaf
            self._tell_port(link)
        for router in change.booted:
            self._collect_metrics([self.network.routers[router]])
            self.network.desk.router = router  # in case its `__init__` fails
            self.network.rebuild(router)
            self._boot(router)

    @abc.abstractmethod
    def _run_until(self, until: int) -> None:
        """Carry out the requests in the outbox and each event before `until`, and leave the
        clock there."""

    @abc.abstractmethod
    def _empty_queue(self, link: int) -> None:
        """Lose all that waits to be sent on `link`."""

    @abc.abstractmethod
    def _set_link(self, state: LinkState) -> None:
        """Change a link now. One that stops passing packets loses those on its wire."""
