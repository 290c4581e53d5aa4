"""Noticing the files that a user's code opens in a run, since it may not spell their names out."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any

from routelab.compiled.places import is_installed, is_users, is_users_file
from routelab.runtime.plan import StackPlan
from routelab.usercode.data_files import file_digest

_OF_THE_SYSTEM = ("/dev/", "/etc/", "/proc/", "/sys/", "/usr/lib/", "/usr/share/")
_READERS_OF_CODE = ("importlib", "_frozen_importlib", "_frozen_importlib_external", "linecache")
_watches: list[set[str]] = []


@contextlib.contextmanager
def noting_reads(stack: StackPlan) -> Iterator[dict[str, str]]:
    """When the block ends, it has the digest of each file that was opened to read, by its path."""
    if any(layer and (layer.load or layer.pilot) for layer in stack):
        _listen()
    digests: dict[str, str] = {}
    _watches.append(paths := set[str]())
    try:
        yield digests
    finally:
        _watches.pop()
    digests |= {path: file_digest(Path(path)) for path in sorted(paths) if _is_data(path)}


@functools.cache
def _listen() -> None:
    """Python cannot take such a hook back, so a process with no user's code goes without."""
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _watches:
        file, _, flags = arguments
        if not isinstance(file, int) and not flags & os.O_WRONLY and _is_users(sys._getframe(1)):
            _watches[-1].add(os.path.abspath(os.fsdecode(file)))  # noqa: PTH100


def _is_users(frame: FrameType | None) -> bool:
    """Whether the user's code asked for it, itself or through a library, and not to import it."""
    while frame is not None:
        module = str(frame.f_globals.get("__name__"))
        if not is_users(module) or module.partition(".")[0] in _READERS_OF_CODE:
            return False
        if is_users_file(frame.f_code.co_filename):
            return True
        frame = frame.f_back
    return False


def _is_data(path: str) -> bool:
    is_software = is_installed(path) or path.startswith(_OF_THE_SYSTEM) or "__pycache__" in path
    return not is_software and os.path.isfile(path) and os.access(path, os.R_OK)  # noqa: PTH113
