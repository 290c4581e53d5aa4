"""Noticing that a file was edited after it went into the keys of a study's runs."""

import sys
import time
from collections.abc import Collection, Iterable
from pathlib import Path

from routelab.errors import InputError
from routelab.usercode.data_files import file_digest

LOOK_EVERY_SECONDS = 0.2
_IMPORTED_AT = time.time()


class WatchedFiles:
    """A file that has been seen edited stays so: a run may have read it before it was put back."""

    def __init__(self) -> None:
        self._digests: dict[Path, str] = {}
        self._stamps: dict[Path, object] = {}
        self._edited: set[Path] = set()
        self._last_look = time.monotonic()

    def digest_of(self, path: Path) -> str:
        """As the file was when this was first asked. It is watched from then on."""
        if path not in self._digests:
            self._stamps[path] = _stamp_of(path)
            self._digests[path] = file_digest(path)
        return self._digests[path]

    def may_be_stale_here(self) -> bool:
        """Whether this process has imported one as a library, and perhaps before its last edit."""
        python = (path for path in self._digests if path.suffix == ".py" and path.exists())
        newer = {path.resolve() for path in python if path.stat().st_ctime > _IMPORTED_AT}
        specs = [getattr(each, "__spec__", None) for each in [*sys.modules.values()] if newer]
        return any(Path(x.origin).resolve() in newer for x in specs if x and x.has_location)

    def first_edited(self, paths: Iterable[Path]) -> Path | None:
        return next((x for x in paths if x in self._digests and self._is_edited(x)), None)

    def first_seen_edited(self, paths: Collection[Path]) -> Path | None:
        """As of the last look, which is quicker."""
        return next((path for path in self._edited if path in paths), None)

    def look_now_and_then(self) -> None:
        if time.monotonic() - self._last_look > LOOK_EVERY_SECONDS:
            for path in self._digests:
                self._is_edited(path)
            self._last_look = time.monotonic()

    def _is_edited(self, path: Path) -> bool:
        if path not in self._edited and (stamp := _stamp_of(path)) != self._stamps[path]:
            self._stamps[path] = stamp
            try:
                is_same = file_digest(path) == self._digests[path]  # as when it was only saved
            except InputError:
                is_same = False
            if not is_same:
                self._edited.add(path)
        return path in self._edited


def _stamp_of(path: Path) -> object:
    try:
        facts = path.stat()
    except OSError:
        return None
    return facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns, facts.st_ino
