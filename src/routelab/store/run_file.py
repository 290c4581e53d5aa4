"""A stored run: one zip file, with each table as an Arrow stream and any other file as it is.

Its rows do not say which run they are of, since one run may serve many points and studies.
"""

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from types import MappingProxyType
from typing import TYPE_CHECKING

from routelab.errors import RunError
from routelab.store.files import replacing

if TYPE_CHECKING:
    import pyarrow as pa

TABLE_ENDING = ".arrows"
STATE = "state.json"
OUTPUTS = "commands/"
NOT_TO_BE_REUSED = "not-to-be-reused"
"""An empty file that marks a run which its key may not describe."""
NO_FILES: Mapping[str, bytes] = MappingProxyType({})


def write(
    path: Path, tables: Mapping[str, "pa.Table"], others: Mapping[str, bytes] = NO_FILES
) -> None:
    import pyarrow as pa

    packed = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, table in tables.items():
            sink = pa.BufferOutputStream()
            is_large = table.nbytes > 2**14  # packing each column of a small one gains nothing
            options = packed if is_large else None
            with pa.ipc.new_stream(sink, table.schema, options=options) as out:
                out.write_table(table)
            archive.writestr(name + TABLE_ENDING, memoryview(sink.getvalue()).cast("B"))
        for name, content in others.items():
            archive.writestr(name, content, zipfile.ZIP_DEFLATED)


def is_reusable(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return NOT_TO_BE_REUSED not in archive.namelist()
    except (FileNotFoundError, zipfile.BadZipFile):  # such as a copy that was cut short
        return False


@contextmanager
def opened(path: Path) -> Iterator[zipfile.ZipFile]:
    """A file that fails its checksums is set aside, so that its run is done again."""
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except zipfile.BadZipFile:
        path.replace(path.with_suffix(".damaged"))
        raise RunError(f"{path}: it is damaged. Repeat the command, which makes it anew.") from None


def stream_in(archive: zipfile.ZipFile, name: str) -> "pa.RecordBatchReader":
    """A table that is not yet unpacked."""
    import pyarrow as pa

    options = pa.ipc.IpcReadOptions(use_threads=False)
    return pa.ipc.open_stream(archive.read(name + TABLE_ENDING), options=options)


def read_table(path: Path, name: str) -> "pa.Table":
    with opened(path) as archive:
        return stream_in(archive, name).read_all()


def tables_in(archive: zipfile.ZipFile) -> list[str]:
    """Each becomes a file's name, and the run may be another machine's, so none is a path."""
    names = (name for name in archive.namelist() if PureWindowsPath(name).name == name)
    return [name.removesuffix(TABLE_ENDING) for name in names if name.endswith(TABLE_ENDING)]
