"""On the far side: the program that answers while a connection lasts.

It checks a study, starts its `Job`, and hands over finished runs. A run is deleted only once the
caller says that it has stored it.
"""

import contextlib
import shlex
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from routelab.errors import InputError
from routelab.testbed.installer import HOME
from routelab.testbed.job import LOOK_SECONDS, Job
from routelab.testbed.messages import Caller

CHUNK = 2**20
RUNS_AT_ONCE = 100
WAIT_SECONDS = 0.5


class Server:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._log_told = self._news_told = 0

    def check(self, parcel: bytes, options: dict[str, Any]) -> dict[str, Any]:
        """Refuse what this machine cannot run, and say what it would run it with."""
        from routelab.testbed.far_study import FarStudy, with_users_paths  # slow to import

        self._parcel, self._options = parcel, options
        with tempfile.TemporaryDirectory(dir=HOME) as name, contextlib.chdir(name):
            folder = Path(name)
            try:
                study = FarStudy(parcel, folder, out=folder / "results", **options)
            except InputError as error:
                text = with_users_paths(str(error), folder)
                if "No module named" in text:
                    pip = shlex.join([sys.executable, "-m", "pip"])
                    text += f"\nTo add a package there, run: {pip} install NAME"
                raise InputError(text) from None
            unsent = study.unsent_files()
        return {"versions": study.manifest.versions, "jobs": study.jobs, "unsent": unsent}

    def take_up(self, ticket: str, study: str, wanted: dict[str, list[str]], anew: bool) -> bool:
        """Find the job that an earlier connection left, and say whether there is one.

        `wanted` has the paths of each run in a store, by its key. The job of another `study` is
        stopped, but its runs count where their keys are wanted.
        """
        self._job, self._study, self._wanted = _job_of(ticket), study, wanted
        if anew:
            self._job.clear(wanted)
        elif self._job.order().get("study") != study:
            self._job.stop()
        self._log_told = self._job.log.stat().st_size if self._job.log.exists() else 0
        return bool(self._job.order() or self._ready())

    def start(self, salt: str) -> None:
        order = {"study": self._study, "options": self._options, "salt": salt}
        self._job.start(self._parcel, order | {"keys": list(self._wanted)})
        self._log_told = self._news_told = 0

    def collect(self, stored: list[str]) -> dict[str, Any]:
        """Send some finished runs, and then the job's state. `stored` answers the last call."""
        for key in stored:
            file, *folders = (self._job.results / path for path in self._wanted.pop(key))
            file.unlink(missing_ok=True)
            for folder in folders:
                shutil.rmtree(folder, ignore_errors=True)
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            is_running = self._job.is_running()  # first, or its last runs could be missed
            ready = self._ready()
            if ready or not is_running or time.monotonic() > deadline:
                break
            time.sleep(LOOK_SECONDS)
        for key in ready[:RUNS_AT_ONCE]:
            self._send(key)
        is_over = not is_running and not ready
        state = self._job.state()
        news, self._news_told = state["news"][self._news_told :], len(state["news"])
        return state | {"is_over": is_over, "news": news, "printed": self._newly_printed()}

    def stop(self, ticket: str) -> None:
        _job_of(ticket).stop()

    def clear(self, ticket: str, keys: list[str]) -> bool:
        return _job_of(ticket).clear(keys)

    def keep(self, parcel: bytes) -> str:
        """Put a parcel in a file, for `prompt`."""
        with tempfile.NamedTemporaryFile(dir=HOME, delete=False) as file:
            file.write(parcel)
        return file.name

    def _ready(self) -> list[str]:
        results = self._job.results
        keys = (key for key in self._job.finished() if key in self._wanted)
        return [key for key in keys if all((results / x).exists() for x in self._wanted[key])]

    def _send(self, key: str) -> None:
        own, *folders = (self._job.results / path for path in self._wanted[key])
        for path in [own, *(capture for folder in folders for capture in folder.iterdir())]:
            with path.open("rb") as file:
                while True:  # an empty file is sent too
                    chunk = file.read(CHUNK)
                    self._caller.tell(chunk, key=key, capture=None if path is own else path.name)
                    if len(chunk) < CHUNK:
                        break
        self._caller.tell(key=key, is_whole=True)

    def _newly_printed(self) -> str:
        if not self._job.log.exists():
            return ""
        with self._job.log.open("rb") as log:
            log.seek(self._log_told)
            printed = b"".join(log.readlines(CHUNK))
        self._log_told += len(printed)
        return printed.decode(errors="replace")


def _job_of(ticket: str) -> Job:
    return Job(HOME / "studies" / ticket)


if __name__ == "__main__":
    caller = Caller()
    caller.serve(Server(caller))
