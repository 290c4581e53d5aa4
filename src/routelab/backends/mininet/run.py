"""A run on Mininet, in real time. Building one builds, measures and starts the network."""

import gc
import os
import struct
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import monotonic_ns
from typing import cast

import numpy as np

from routelab.backends.mininet import limits, linux
from routelab.backends.mininet.applications import Applications
from routelab.backends.mininet.delay_line import READ_BYTES, DelayLine
from routelab.backends.mininet.engine import LivePort
from routelab.backends.mininet.forwarder import Forwarder
from routelab.backends.mininet.frr import Frr
from routelab.backends.mininet.net import EmulatedNet
from routelab.backends.mininet.observer import FREE_BYTES, KernelRouting, Observer
from routelab.backends.mininet.pacing import sleep_until, wake_on_time
from routelab.backends.mininet.ports import Ports, ethernet_header
from routelab.backends.mininet.probes import Probes
from routelab.backends.mininet.topo import RouterTopo
from routelab.backends.mininet.wire_format import ETHERTYPE
from routelab.backends.sim.calendar import NEVER
from routelab.compiled import native
from routelab.errors import RunError
from routelab.runtime.plan import Change, LayerPlan, LinkState, Plan, StackPlan
from routelab.runtime.readings import Readings
from routelab.runtime.run import Run
from routelab.units import MILLISECOND

WORKSPACE = Path("/run/lock")
"""Every Linux has this folder, and no user keeps files there. A private one is put over it."""
CHORE_INTERVAL = 50 * MILLISECOND
OVERDUE = 500 * MILLISECOND
"""A packet that is this late is lost."""
OVERDUE_AT_THE_END = 5 * MILLISECOND
PCAP_HEADER = struct.pack("=IHH8xII", 0xA1B23C4D, 2, 4, READ_BYTES, 1)
"""For Ethernet frames with times in nanoseconds."""


class MininetRun(Run):
    """Only for process 1 of private namespaces, whose end takes all of the network with it."""

    port_class = LivePort

    def __init__(
        self, plan: Plan, stack: StackPlan, seed: int, captures: Path | None = None
    ) -> None:
        if os.getpid() != 1:
            raise RunError("an emulation needs namespaces of its own. Use `routelab.run`.")
        ospf = limits.frr_parameters(stack)
        super().__init__(plan, StackPlan(LayerPlan(KernelRouting, ())) if ospf else stack, seed)
        foreign, mtu = [stream.is_foreign for stream in plan.streams], limits.application_mtu(plan)
        self.engine = engine = (Observer if ospf else Forwarder)(self.network, foreign, mtu)
        self._step, self._give_up_on = native(engine.step), native(engine.give_up_on)
        self._lose_queue = native(engine.empty_queue)
        self._links = cast(tuple[LivePort, ...], self.network.ports)
        self._largest_packet = max(map(limits.largest_packet, plan.streams))
        self._helper = ThreadPoolExecutor(1)
        self._jobs: list[Future[None]] = []
        self._next_chores = self._event_lateness = 0

        linux.cover_with_empty(WORKSPACE)
        self._line = DelayLine()
        self._applications = Applications(plan, engine, WORKSPACE / "applications")
        self.net = EmulatedNet(
            RouterTopo(plan, routes=False),
            kernel_queues=ospf is not None,
            free_bytes=FREE_BYTES,
            mtu=limits.LINK_MTU,
            line=self._line,
            seed=seed,
        )
        self.frr = Frr(self.net, ospf, limits.costs_of(plan, stack), WORKSPACE) if ospf else None
        self._ports = Ports(self.net, plan, mtu)
        engine.listen(self._ports.sockets, self._ports.tunnels)
        self._bring_up(seed)
        if captures is not None:
            self._open_captures(captures)

    def finish(self) -> Readings:
        if self._readings is not None:
            return self._readings
        self.advance(self.plan.duration)
        self._applications.count_retransmissions(self.now)
        self._give_up_on(self.now - OVERDUE_AT_THE_END, True)
        timing = self._timing()
        readings = super().finish()
        self._wait_for_jobs()
        self._applications.end()
        if self.frr:
            self.frr.check_alive()
            readings.links["queue_peak"] = np.full(len(self._links), np.nan)  # only Linux knows
        if self.engine.unwritten:
            raise RunError("a capture or a trace could not be written. Is the disk full?")
        self._ports.close()
        columns = timing | {"valid": limits.is_valid(timing, readings.summary["packet_hops"][0])}
        summary = readings.summary | {name: np.array([value]) for name, value in columns.items()}
        self._readings = self._applications.added_to(replace(readings, summary=summary))
        return self._readings

    def _bring_up(self, seed: int) -> None:
        """Loss starts last, so that it can neither hide a link's timing nor hold FRR up."""
        wake_on_time()
        states = self.plan.links.first_states()
        for state in states:
            self.net.set_link(state._replace(loss=0.0))
        probes = Probes(self._ports, self.plan, self._line, self.engine.poller)
        probes.check_times()
        if self.frr:
            self._aside(partial(self.frr.start_all, seed))
        self._applications.prepare(self.net, self._aside)
        self._aside(self._applications.start_servers)
        self._wait_for_jobs()
        for state in states:
            self._set_link(state)
            header = ethernet_header(state.link, ETHERTYPE)
            self._links[state.link].ethernet = np.array(list(header), np.uint8)
        self._ports.forget()
        probes.check_loss()
        gc.freeze()  # a search of all that has been imported would stop the clock for long

    def _run_until(self, until: int) -> None:
        engine, line, applications = self.engine, self._line, self._applications
        if engine.origin == 0:
            self._ports.forget()
            self.net.tell_kernel = self._aside_on_time
            engine.origin = monotonic_ns()
        origin, desk = engine.origin, self.network.desk
        descriptors = [engine.epoll, line.fileno(), applications.sockets.fileno()]
        while True:
            due = self._step(until)
            now = desk.now
            if now == until:
                applications.count_retransmissions(until - 1)
                return
            due = min(due, line.step() - origin, applications.step(now), self._next_chores)
            if now >= self._next_chores:
                self._do_chores(now)
            sleep_until(origin + due, descriptors)

    def _do_chores(self, now: int) -> None:
        self._next_chores = now + CHORE_INTERVAL
        self._give_up_on(now - OVERDUE, False)
        self._applications.count_retransmissions(now)
        while self._jobs and self._jobs[0].done():
            self._jobs.pop(0).result()
        self.on_progress(now)

    def _set_link(self, state: LinkState) -> None:
        link = self._links[state.link]
        link.set_bandwidth(state.bandwidth)
        link.wire_delay = state.delay
        link.may_lose |= state.loss > 0
        link.set_passes(state.passes)
        link.last_down = min(link.last_down, self.now) if state.has_carrier else NEVER
        if isinstance(self.engine, Observer):
            self.engine.allow_for(link, self._largest_packet)
        self.net.set_link(state)

    def _empty_queue(self, link: int) -> None:
        self._lose_queue(self._links[link])

    def _apply(self, change: Change) -> None:
        super()._apply(change)
        if self.frr:
            for router in change.failed:
                self._aside(partial(self.frr.kill, router))
            if change.booted:
                self._aside(partial(self.frr.start, list(change.booted)))

    def _aside(self, job: Callable[[], None]) -> None:
        """Do a slow job on the helper thread, in turn, while packets keep moving."""
        self._jobs.append(self._helper.submit(job))

    def _aside_on_time(self, job: Callable[[], None]) -> None:
        due = self.engine.origin + self.now

        def timed() -> None:
            job()
            self._event_lateness = max(self._event_lateness, monotonic_ns() - due)

        self._aside(timed)

    def _wait_for_jobs(self) -> None:
        """While the links carry what FRR sends."""
        while self._jobs:
            if self._jobs[0].done():
                self._jobs.pop(0).result()
            else:
                due = min(self._line.step(), monotonic_ns() + 5 * MILLISECOND)
                sleep_until(due, [self._line.fileno()])

    def _open_captures(self, folder: Path) -> None:
        """A file for each cable, with the frames that reach either end."""
        folder.mkdir(parents=True)
        for link in range(0, len(self._links), 2):
            name = f"{self.net.sender(link).name}-{self.net.sender(link + 1).name}.pcap"
            file = os.open(folder / name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
            os.write(file, PCAP_HEADER)
            self._links[link].capture = self._links[link + 1].capture = file

    def _timing(self) -> dict[str, float]:
        lateness = self.engine.lateness
        return {
            "lateness_mean_ms": lateness.mean_ms(),
            "lateness_p50_ms": lateness.percentile_ms(50),
            "lateness_p99_ms": lateness.percentile_ms(99),
            "lateness_max_ms": lateness.most / MILLISECOND,
            "event_lateness_ms": self._event_lateness / MILLISECOND,
            "machine_drops": max(self.engine.vanished, self._ports.missed()),
            "malformed": self.engine.malformed,
        }
