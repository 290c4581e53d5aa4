"""A study as one zip file, for another machine: its scenario, and the files that its runs read.

The scenario holds its topologies, traffic and code itself. The other files keep their places
relative to each other, so a run finds them by the same names and has the same key.
"""

import copy
import io
import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from routelab.errors import InputError
from routelab.scenarios import Scenario, load_scenario
from routelab.store.files import MANIFEST
from routelab.usercode import ABSENT
from routelab.usercode.data_files import DataFile

LARGEST_PARCEL = 1_000_000_000
TREE = "files"


class Layout:
    """Where a scenario's files go in a parcel. One that is named by its absolute path is `unsent`,
    and must be there on the other side."""

    def __init__(self, scenario: Scenario) -> None:
        self.folders, files = {Path.cwd()}, set[DataFile]()
        for own in (point.scenario for point in scenario.points()):
            if named := own.files:
                self.folders.add(Path(named.folder))
                files |= {DataFile(str(path), named.folder / path) for path in named.paths()}
            for entry in own.entries():
                self.folders |= {path.parent for path in entry.source_files()}
                files |= {file for file in entry.data_files() if file.path.is_file()}
        self.unsent = {path for name, path in files if Path(name).is_absolute()}
        sent = (path for name, path in files if not Path(name).is_absolute())
        self.files = sorted({Path(os.path.normpath(path)) for path in sent})
        if (size := sum(path.stat().st_size for path in self.files)) > LARGEST_PARCEL:
            raise InputError(
                f"the files of {scenario.name} have {size:,} bytes, and at most {LARGEST_PARCEL:,} "
                "are sent. Put them on both machines, and name them by absolute paths."
            )

    def place_of(self, path: str | Path) -> str:
        """The whole path is kept, so that `..` leads where it did."""
        drive, *parts = Path(os.path.normpath(path)).parts
        letters = "".join(filter(str.isalnum, drive))  # C for C:\, and none for /
        return PurePosixPath(TREE, letters, *parts).as_posix()

    def zipped(self, description: Any = None) -> bytes:
        """The same bytes for the same content."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:

            def add(name: str, content: bytes | str, mode: int = 0o644) -> None:
                member = zipfile.ZipInfo(name)
                member.external_attr = mode << 16
                archive.writestr(member, content, zipfile.ZIP_DEFLATED, compresslevel=1)

            add(MANIFEST, json.dumps(description))
            for folder in sorted(map(self.place_of, self.folders)):
                add(f"{folder}/", b"", 0o755)
            for path in self.files:
                mode = 0o755 if os.access(path, os.X_OK) else 0o644
                add(self.place_of(path), path.read_bytes(), mode)
        return buffer.getvalue()


def check_unsent(machine: str, ours: Mapping[str, str], theirs: Mapping[str, str]) -> None:
    """Each has the digests of the unsent files, by their paths."""
    for name, digest in ours.items():
        if theirs.get(name) != digest:
            mend = "Copy it there, or name it by a relative path, so that it is sent."
            raise InputError(f"{machine} has no {name}, or another than yours. {mend}")


def pack(scenario: Scenario) -> bytes:
    """Raises `InputError` for what cannot be sent."""
    layout, written = Layout(scenario), copy.deepcopy(scenario.resolved())
    for table in _tables_with_a_folder(written):
        layout.folders.add(Path(table["folder"]))
        table["folder"] = layout.place_of(table["folder"])
    return layout.zipped({"scenario": written, "working_folder": layout.place_of(Path.cwd())})


def _tables_with_a_folder(written: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for part in (written, *written.get("sweep", {}).get("parts", ())):
        if part.get("files"):
            yield part["files"]
        for entry in (*part.get("routing", ()), *part.get("shaping", ())):
            if entry.get("own_code") == ABSENT:
                raise InputError(
                    f"{entry['name']} was given as a class, which cannot be sent to a host. "
                    f'Put it in a file, and name it as "my_file.py:{entry["name"]}".'
                )
            if "own_code" in entry:
                yield entry["own_code"]


def extract(parcel: bytes, folder: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(parcel)) as archive:
        for member in archive.infolist():
            Path(archive.extract(member, folder)).chmod(member.external_attr >> 16)


def unpack(parcel: bytes, folder: Path) -> Scenario:
    """The scenario that was packed, with its files under `folder`. See `working_folder` too."""
    extract(parcel, folder)
    return load_scenario(folder / MANIFEST)


def working_folder(folder: Path) -> Path:
    """What stands, in an unpacked parcel, for the folder in which the study was started."""
    return folder / str(json.loads((folder / MANIFEST).read_bytes())["working_folder"])
