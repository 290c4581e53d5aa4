"""Putting the runs that another machine sends into a result folder, each whole or not at all."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from routelab.errors import RunError
from routelab.store import ResultFolder, RunRecord
from routelab.store.files import replacing
from routelab.testbed.messages import Message

_PLAIN_NAME = re.compile(r"[^/\\:]*[^/\\:.]")


class Arrivals:
    def __init__(
        self,
        folder: ResultFolder,
        runs: Iterable[RunRecord],
        has_captures: Callable[[RunRecord], bool],
    ) -> None:
        self._folder, self._has_captures = folder, has_captures
        self.runs = {run.key: run for run in runs}
        self.awaited = self.runs.copy()
        self._stored: list[str] = []

    def paths(self) -> dict[str, list[str]]:
        """Where a store has each awaited run's file, and then any folder of its captures."""
        found = {}
        for key, run in self.awaited.items():
            file, captures = self._folder.paths_of(run)
            paths = [file, captures] if self._has_captures(run) else [file]
            found[key] = [path.relative_to(self._folder.path).as_posix() for path in paths]
        return found

    def take(self, message: Message, chunk: bytes) -> None:
        run = self.awaited[message["key"]]
        if message.get("is_whole"):
            self._store(run)
            return
        path = self._unfinished(run)
        if (name := message["capture"]) is not None:
            if not _PLAIN_NAME.fullmatch(name):
                raise RunError(f"the capture {name!r} has a name that is not safe to write here.")
            path = self._folder.unfinished_captures(run) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(chunk)

    def newly_stored(self) -> list[str]:
        stored, self._stored = self._stored, []
        return stored

    def _store(self, run: RunRecord) -> None:
        place, captures = self._folder.paths_of(run)
        if self._has_captures(run):
            self._folder.unfinished_captures(run).mkdir(parents=True, exist_ok=True)
            self._folder.unfinished_captures(run).rename(captures)
        with replacing(place) as partial:
            self._unfinished(run).replace(partial)
        del self.awaited[run.key]
        self._stored.append(run.key)

    def _unfinished(self, run: RunRecord) -> Path:
        """Named so that the folder's next claim clears it away."""
        return self._folder.place_of(run).with_name(f".{run.key}.arriving.partial")
