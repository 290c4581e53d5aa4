"""Finding the files that a user's code seems to read, from the texts that it spells out."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from os.path import isdir, isfile  # unlike pathlib's, they take any text
from pathlib import Path, PurePath
from typing import NamedTuple

from routelab.errors import InputError

MOST_PARTS = 3
"""Of a path that is put together, as in `HERE / "data" / "trained" / "q.npy"`."""


class DataFile(NamedTuple):
    name: str
    """The way to it from the user's folder. If the code has its absolute path, that: a copy in
    another place would then not be read."""
    path: Path


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:24]
    except OSError as error:
        raise InputError(f"{path}: it cannot be read: {error.strerror}.") from None


def spelled_out(texts: Iterable[str], folders: Iterable[Path], home: Path) -> set[DataFile]:
    """The files that the texts name, alone or joined, from any of `folders`.

    `home` is the folder that their names start from.
    """
    parts = {str(Path.home() / text[2:]) if text[:2] == "~/" else text for text in texts}
    parts -= {"", ".", "/"}
    found = set()
    for folder in set(folders):
        for way in _ways_to_files(parts, folder):
            path = Path(folder, way)
            is_fixed = Path(way).is_absolute()
            found.add(DataFile(path.as_posix(), path) if is_fixed else placed(path, home))
    return found


def _ways_to_files(parts: set[str], folder: Path) -> Iterator[str]:
    # As text, since a module may spell out thousands of words.
    starts = {""}
    for _ in range(MOST_PARTS):
        ways = {os.path.join(start, part) for start in starts for part in parts}  # noqa: PTH118
        places = {way: os.path.join(folder, way) for way in ways}  # noqa: PTH118
        yield from (way for way, place in places.items() if isfile(place))  # noqa: PTH113
        starts = {way for way, place in places.items() if isdir(place)}  # noqa: PTH112


def placed(path: Path, home: Path) -> DataFile:
    return DataFile(way_to(path.resolve(), home.resolve()), path.resolve())


def way_to(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()


def texts_in(value: object) -> Iterator[str]:
    """Each text or path in a class's parameters, however deep in lists and tables."""
    if isinstance(value, str | PurePath):
        yield str(value)
    elif isinstance(value, Mapping | list | tuple | set):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from texts_in(each)
