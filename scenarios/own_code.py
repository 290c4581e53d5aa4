"""How an entry's `name` leads to a user's own class. What is found is kept under `own_code`."""

import functools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from routelab.errors import InputError
from routelab.runtime import Layer, Parameters
from routelab.usercode import ABSENT, FileCode, GivenClass, OwnCode, names_a_class
from routelab.usercode.data_files import texts_in

_may_execute = ContextVar("may_execute", default=True)


@dataclass(frozen=True)
class Unread:
    """A name, and the folder that it starts from."""

    name: str
    folder: Path


def place_own_code(folder: Path, entry: dict[str, Any]) -> None:
    """A file that is not in the current folder is left for the scenario's to be tried."""
    name, known = entry.get("name"), entry.get("own_code")
    if isinstance(known, Unread | OwnCode) and known.name != name:
        known = entry["own_code"] = None
    if isinstance(known, GivenClass):  # what it uses may have changed since
        entry["own_code"] = GivenClass(known.load())
    elif isinstance(known, FileCode) and not known.is_stored:
        entry["own_code"] = Unread(known.name, Path(known.snapshot.folder))
    elif isinstance(known, dict) and isinstance(known.get("folder"), str):
        known["folder"] = str(folder.absolute() / known["folder"])
    elif known is None and isinstance(name, str) and names_a_class(name):
        is_here = folder != Path() or FileCode.exists(name, folder)
        entry["own_code"] = Unread(name, folder) if is_here else None


def code_of(entry: Mapping[str, Any]) -> OwnCode | str | None:
    """None for a bundled name. Reads and executes a user's file."""
    name, known = entry.get("name"), entry.get("own_code")
    if isinstance(name, type):
        return GivenClass(name)
    if known == ABSENT or (isinstance(known, OwnCode) and known.name == name):
        return known
    if not (isinstance(name, str) and names_a_class(name)):
        return None
    if not _may_execute.get():
        return ABSENT
    if isinstance(known, Mapping) and known.get("name") == name:
        try:
            return FileCode.stored(known)
        except ValidationError:
            raise InputError("its stored code is damaged.") from None
    folder = known.folder if isinstance(known, Unread) else Path()
    parameters = [x for key, x in entry.items() if key not in ("own_code", "load_state")]
    return FileCode.read(name, folder, texts_in(parameters))


@contextmanager
def without_own_code() -> Iterator[None]:
    """A scenario that is read in this block neither needs a user's files nor executes any."""
    token = _may_execute.set(False)
    try:
        yield
    finally:
        _may_execute.reset(token)


@functools.cache
def stand_in() -> type[Layer[Any]]:
    """The class of an entry whose code is absent."""

    class AnyParameters(Parameters, extra="allow"):
        pass

    class Absent(Layer[Any]):
        parameters: AnyParameters

    return Absent
