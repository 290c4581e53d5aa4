"""Noticing the files that a user's code opens in a run, since it may not spell their names out."""

import builtins
import contextlib
import functools
import io
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from routelab.compiled.places import is_installed, is_users, is_users_file
from routelab.runtime.plan import StackPlan
from routelab.usercode.data_files import file_digest

_OF_THE_SYSTEM = ("/dev/", "/etc/", "/proc/", "/sys/", "/usr/lib/", "/usr/share/")
_READERS_OF_CODE = ("importlib", "_frozen_importlib", "_frozen_importlib_external", "linecache")
# An audit hook would hear of more, but it slows hooks in plain Python by 40%, and for good.
_OPENERS = ((builtins, "open"), (io, "open"), (np, "loadtxt"), (np, "genfromtxt"))
"""Libraries open files through these. numpy's two have kept an `open` of their own."""


@contextlib.contextmanager
def noting_reads(stack: StackPlan) -> Iterator[dict[str, str]]:
    """When the block ends, it has the digest of each file that was opened to read, by its path."""
    has_own_code = any(layer and (layer.load or layer.pilot) for layer in stack)
    paths, digests = set[str](), dict[str, str]()
    with contextlib.ExitStack() as undo:
        for module, name in _OPENERS if has_own_code else ():
            opener = getattr(module, name)
            undo.callback(setattr, module, name, opener)
            setattr(module, name, _noting(opener, paths))
        yield digests
    digests |= {path: file_digest(Path(path)) for path in sorted(paths) if _is_data(path)}


def _noting(opener: Callable[..., Any], paths: set[str]) -> Callable[..., Any]:
    @functools.wraps(opener)
    def open_and_note(*arguments: Any, **keywords: Any) -> Any:
        opened = opener(*arguments, **keywords)
        file = arguments[0] if arguments else keywords.get("file", keywords.get("fname"))
        is_read = not isinstance(opened, io.IOBase) or opened.readable()
        if is_read and isinstance(file, str | bytes | os.PathLike) and _is_users(sys._getframe(1)):
            paths.add(os.path.abspath(os.fsdecode(file)))  # noqa: PTH100
        return opened

    return open_and_note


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
