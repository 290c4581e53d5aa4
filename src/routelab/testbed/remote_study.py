"""A study whose runs are done on another machine, and stored and reported here."""

import hashlib
import secrets
import sys
import weakref
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from routelab.errors import InputError, RunError
from routelab.scenarios import Scenario
from routelab.store import RunRecord, file_name_for, keys
from routelab.study import Study
from routelab.study.parcel import check_unsent, pack
from routelab.study.study import OnProgress
from routelab.testbed.arrivals import Arrivals
from routelab.testbed.host import SERVER, Host
from routelab.testbed.messages import ConnectionLostError
from routelab.testbed.ticket import Ticket
from routelab.workers.worker import Failure

if TYPE_CHECKING:
    from routelab.testbed.conversation import Conversation


class RemoteStudy(Study):
    """A `Study` on `on`, which is `vagrant` or `[USER@]HOST[:PORT]`.

    Building one connects, installs routelab there and has that machine check the study. `say`
    hears of slow steps. The connection lasts until the runs are done, or until `close`.
    """

    def __init__(
        self,
        scenario: str | Path | Scenario,
        *,
        on: str,
        say: Callable[[str], None] | None = None,
        **options: Any,
    ) -> None:
        if options.get("scheduler") is not None:
            raise InputError("--on and --scheduler both say where to run. Give only one.")
        self.on, self._say = on, say or (lambda _: None)
        self._jobs_asked = options.get("jobs")
        self._server: Conversation | None = None
        self._closer = ExitStack()
        weakref.finalize(self, self._closer.close)
        with ExitStack() as on_error:
            on_error.callback(self.close)
            super().__init__(scenario, **options)
            check_unsent(on, self.unsent_files(), self._far["unsent"])
            earlier = Ticket.read(self._ticket_file())
            if earlier and earlier.study == self._identity and earlier.salt:
                self.salt = earlier.salt  # or runs of commands would get new keys
                self._lay_out(self.folder.path)
            on_error.pop_all()

    def close(self) -> None:
        self._server = None
        self._closer.close()

    def is_run_here(self, run: RunRecord) -> bool:
        return False

    def _check_points(self) -> None:
        """Left to the far side, since what a backend can do depends on the machine."""

    def _versions(self) -> dict[str, str]:
        self._connected()
        return dict(self._far["versions"])

    def _connected(self) -> "Conversation":
        if self._server is not None:
            return self._server
        parcel = pack(self.scenario)
        self._host = self._closer.enter_context(Host(self.on, self.backends, self._say))
        server = self._closer.enter_context(closing(self._host.converse(SERVER)))
        options = {"backend": list(self.backends), "jobs": self._jobs_asked, "pcap": self.pcap}
        self._far: dict[str, Any] = server.ask("check", parcel, options=options)
        if self._far["versions"]["code"] != keys.CODE_AT_IMPORT:
            raise InputError("routelab's own code has changed since its import. Restart Python.")
        self.jobs, self._server = self._far["jobs"], server
        self._identity = keys.digest(hashlib.sha256(parcel).hexdigest(), options, self._far)
        return server

    def _do_runs(
        self, left: list[RunRecord], when_started: Callable[[], None], on_progress: OnProgress
    ) -> None:
        file = self._ticket_file()
        earlier = Ticket.read(file)
        name = earlier.name if earlier else secrets.token_hex(8)
        ticket = Ticket(name=name, study=self._identity, salt=self.salt)
        spent = ticket.model_copy(update={"salt": ""})
        server = self._connected()
        try:
            ticket.write(file)
            self._see_through(server, ticket, left, when_started, on_progress)
        except ConnectionLostError:
            raise ConnectionLostError(
                f"{self.on}: the connection was lost. The study goes on there, and the same "
                f"command{', without --rerun,' if self.rerun else ''} picks it up."
            ) from None
        except BaseException:
            # Whoever stops a study may go on to mend its programs, so their runs must not be kept.
            with suppress(OSError):
                spent.write(file)
            self._stop(ticket)
            raise
        else:
            spent.write(file)
            every = [run.key for run in self.manifest.distinct_runs()]
            with suppress(ConnectionLostError):  # every run is here
                # The ticket stays for as long as runs of an earlier study wait there.
                if not server.ask("clear", ticket=ticket.name, keys=every):
                    file.unlink()
        finally:
            self.close()

    def _see_through(
        self,
        server: "Conversation",
        ticket: Ticket,
        left: list[RunRecord],
        when_started: Callable[[], None],
        on_progress: OnProgress,
    ) -> None:
        """Collect what an earlier job has done or is doing, and order the rest."""
        arrivals = Arrivals(self.folder, left, lambda run: self._captures_of(run) is not None)
        study = keys.digest(ticket.study, ticket.salt)
        facts: dict[str, Any] = {"ticket": ticket.name, "study": study, "anew": self.rerun}
        if is_picked_up := server.ask("take_up", wanted=arrivals.paths(), **facts):
            self._say(f"{self.on}: picking up the study that was begun there...")
            when_started()
            self._follow(server, arrivals, on_progress, is_earlier=True)
        if arrivals.awaited:
            server.ask("start", salt=self.salt)
        if not is_picked_up:
            when_started()
        if arrivals.awaited:
            error = self._follow(server, arrivals, on_progress, is_earlier=False)
            if arrivals.awaited.keys() - self.failures.keys():
                cause = error or "the study's process was ended. Repeat the command to do the rest."
                raise RunError(f"{self.on}: {cause}")

    def _follow(
        self, server: "Conversation", arrivals: Arrivals, on_progress: OnProgress, is_earlier: bool
    ) -> str:
        """Until the job is over. Returns the error that ended it, if any."""
        total = len(self.manifest.distinct_runs())
        while True:
            state = server.ask("collect", on_part=arrivals.take, stored=arrivals.newly_stored())
            print(state["printed"], end="", file=sys.stderr, flush=True)
            for news in state["news"]:
                if "remark" in news and news["key"] in arrivals.runs:
                    self.folder.remark(arrivals.runs[news["key"]].point, news["remark"])
                elif "failure" in news and not is_earlier:  # else it is tried again, as it is here
                    self.failures[news["key"]] = failure = Failure(**news["failure"])
                    self.on_failure(arrivals.runs[news["key"]], failure.cause)
            here = total - len(arrivals.awaited) + len(self.failures)
            on_progress(here if state["is_over"] else min(total, max(here, state["done"])))
            if state["is_over"] or not arrivals.runs:
                return str(state["error"])

    def _stop(self, ticket: Ticket) -> None:
        """In a conversation of its own, since the first may have been cut off in mid-message."""
        try:
            with closing(self._host.converse(SERVER)) as server:
                server.ask("stop", ticket=ticket.name)
        except RunError:
            self._say(f"{self.on}: it did not answer, so the study may go on there.")

    def _ticket_file(self) -> Path:
        return self.folder.path / f".on-{file_name_for(self.on)}.json"
