"""A run's real applications: when each starts and stops, and what it leaves behind."""

import os
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from routelab.backends.mininet.commands import Programs
from routelab.backends.mininet.engine import LiveEngine
from routelab.backends.mininet.net import EmulatedNet
from routelab.backends.mininet.transfers import Sockets, Transfer
from routelab.backends.sim.calendar import NEVER
from routelab.runtime.plan import Plan
from routelab.runtime.readings import Readings
from routelab.scenarios.traces import trace_text

Job = Callable[[], None]


class Applications:
    def __init__(self, plan: Plan, engine: LiveEngine, folder: Path) -> None:
        self.plan, self.engine, self.folder = plan, engine, folder
        self.sockets = Sockets()
        self.transfers: list[Transfer] = []
        self.programs: list[Programs] = []
        self._agenda: deque[tuple[int, Job]] = deque()
        self._trace_starts: dict[int, int] = {}
        folder.mkdir()

    def prepare(self, net: EmulatedNet, aside: Callable[[Job], object]) -> None:
        """`aside` does a job on another thread, so that packets need not wait for it."""
        agenda: list[tuple[int, Job]] = []
        for flow, stream in enumerate(self.plan.streams):
            start: Job
            stop: Job
            if stream.transfer:
                transfer = Transfer(flow, stream, net, self.engine.network.meters, self.sockets)
                self.transfers.append(transfer)
                start, stop = transfer.start, transfer.stop
            elif stream.command:
                programs = Programs(flow, stream, net, self.folder)
                self.programs.append(programs)
                start = partial(aside, programs.start_client)  # type: ignore[assignment]
                stop = partial(aside, programs.interrupt_client)  # type: ignore[assignment]
                for way in (flow, flow + 1) if stream.command.saves_trace else ():
                    self.engine.traces[way] = os.open(self._notes(way), os.O_WRONLY | os.O_CREAT)
                    self._trace_starts[way] = stream.times[0]
            else:
                continue
            agenda += [(stream.times[0], start), (stream.times[-1], stop)]
        in_time = (item for item in agenda if item[0] < self.plan.duration)
        self._agenda = deque(sorted(in_time, key=lambda item: item[0]))

    def start_servers(self) -> None:
        for programs in self.programs:
            programs.start_server()

    def step(self, now: int) -> int:
        """Returns when something is next due."""
        if self.sockets.handlers:
            self.sockets.step(now)
        while self._agenda and self._agenda[0][0] <= now:
            self.count_retransmissions(now)
            self._agenda.popleft()[1]()
        return self._agenda[0][0] if self._agenda else NEVER

    def count_retransmissions(self, now: int) -> None:
        for transfer in self.transfers:
            transfer.count_retransmissions(now)

    def end(self) -> None:
        for role in ("client", "server"):
            for programs in self.programs:
                programs.end(role)

    def added_to(self, readings: Readings) -> Readings:
        flows = dict(readings.flows)
        for programs in self.programs:
            for name, value in programs.readings().items():
                column = flows.setdefault(name, np.full(len(self.plan.streams), np.nan))
                column[programs.flow] = value
        files = {path.name: path.read_bytes() for path in self.folder.glob("flow*")}
        for flow, start in self._trace_starts.items():
            times, sizes = np.fromfile(self._notes(flow), np.int64).reshape(-1, 2).T
            files[f"flow{flow}-trace.csv"] = trace_text((times - start).clip(0), sizes).encode()
        return replace(readings, flows=flows, files=files)

    def _notes(self, flow: int) -> Path:
        return self.folder / f"packets{flow}"
