"""A run on ns-3. Its simulator is a global, so a process has one run at a time."""

from pathlib import Path
from typing import cast

from routelab.backends.ns3.engine import PAUSE, Engine
from routelab.backends.ns3.library import load_shim
from routelab.backends.wire import Wire
from routelab.compiled import native
from routelab.runtime.plan import LinkState, Plan, StackPlan
from routelab.runtime.port import PRIORITY_QUEUE_PACKETS
from routelab.runtime.readings import Readings
from routelab.runtime.run import Run

NOTICES_BETWEEN_PROGRESS = 2**14
LARGEST_QUEUE = 2**31

CONGESTION_CONTROLS = {
    "bbr": "TcpBbr",
    "bic": "TcpBic",
    "cubic": "TcpCubic",
    "highspeed": "TcpHighSpeed",
    "htcp": "TcpHtcp",
    "hybla": "TcpHybla",
    "illinois": "TcpIllinois",
    "ledbat": "TcpLedbat",
    "lp": "TcpLp",
    "newreno": "TcpNewReno",
    "reno": "TcpLinuxReno",
    "scalable": "TcpScalable",
    "vegas": "TcpVegas",
    "veno": "TcpVeno",
    "westwood": "TcpWestwoodPlus",
    "yeah": "TcpYeah",
}


class Ns3Run(Run):
    port_class = Wire

    def __init__(
        self, plan: Plan, stack: StackPlan, seed: int, captures: Path | None = None
    ) -> None:
        super().__init__(plan, stack, seed)
        has_tcp = any(stream.transfer for stream in plan.streams)
        self._shim = shim = load_shim(has_tcp, captures is not None)
        self._wires = cast(tuple[Wire, ...], self.network.ports)
        self._engine = engine = Engine()
        engine.network = self.network
        engine.next, engine.send = shim.address_of("Next"), shim.address_of("Send")
        engine.schedule = shim.address_of("Schedule")
        engine.end_payload = shim.address_of("EndPayload") if has_tcp else 0
        self._run = native(engine.run)

        shim.call("End")  # of a run that was never finished
        shim.call("Begin", seed, len(plan.routers))
        # ns-3 breaks ties in the order of scheduling, so these come before all else at their time.
        change_times = (change.time for change in self.plan.changes)  # with this seed's failures
        step_times = self._step_times(plan.duration)
        self._pauses = {plan.warmup, plan.duration, *change_times, *step_times} - {0}
        for time in sorted(self._pauses):
            shim.call("Schedule", time, PAUSE)
        self._add_links()
        self._add_transfers()
        if captures is not None:
            self._capture(captures)

    def finish(self) -> Readings:
        readings = super().finish()
        self._shim.call("End")  # which also closes the captures
        return readings

    def _add_links(self) -> None:
        links = self.plan.links
        for state in links.first_states():
            wire = self._wires[state.link]
            ends = links.source[state.link], wire.neighbour
            queue = min(wire.queue_limit, LARGEST_QUEUE), wire.queue_in_bytes
            self._shim.call("AddLink", *ends, *queue, PRIORITY_QUEUE_PACKETS)
            self._set_link(state)

    def _add_transfers(self) -> None:
        for flow, stream in enumerate(self.plan.streams):
            if stream.transfer is not None:
                tcp = f"ns3::{CONGESTION_CONTROLS[stream.transfer.congestion_control]}"
                sizes = int(stream.sizes.mean), stream.transfer.size
                ends = stream.source, stream.destination
                times = stream.times[0], stream.times[-1]
                self._shim.call("AddTransfer", flow, *ends, tcp, *sizes, *times)

    def _capture(self, folder: Path) -> None:
        import resource  # not on Windows

        from routelab.store import file_name_for  # slow to import

        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        folder.mkdir(parents=True, exist_ok=True)
        for link in range(0, len(self.plan.links), 2):
            ends = "-".join(map(file_name_for, self.plan.ends_of(link)))
            self._shim.call("Capture", link, folder / f"{link // 2}-{ends}.pcap")

    def _run_until(self, until: int) -> None:
        if until not in self._pauses:
            self._shim.call("Schedule", until, PAUSE)
        while not self._run(NOTICES_BETWEEN_PROGRESS):
            self.on_progress(self.network.desk.now)

    def _set_link(self, state: LinkState) -> None:
        loss = round(state.loss * 1e12)
        self._shim.call("SetLink", state.link, round(state.bandwidth), state.delay, loss)
        self._wires[state.link].set_passes(state.passes)

    def _empty_queue(self, link: int) -> None:
        self._shim.call("Flush", link)
