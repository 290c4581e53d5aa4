"""Reading one study's files, whole or at one point, wherever they are by now."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from routelab.errors import InputError
from routelab.store import files
from routelab.store.manifest import Manifest

if TYPE_CHECKING:
    import pandas as pd

_WRITE_AGAIN = "Repeat the study's `routelab run` command, which writes it again."


class Reader:
    def __init__(self, folder: Path) -> None:
        self._folder, self._whole_path = folder, folder.absolute()
        self._stamp = _stamp_of(folder)
        self.manifest = Manifest.read(folder)
        self._frames: dict[str, pd.DataFrame] = {}
        self._rows: dict[str, dict[Any, Any]] = {}
        self._layouts: dict[str, tuple[Any, dict[int, list[int]]]] = {}
        for name in files.TABLES.values():
            if not (folder / name).is_file():
                cause = "the study was not finished"
                if self.holds(files.FAILED_RUNS):
                    cause = f"no run was finished: see {files.FAILED_RUNS}"
                raise InputError(
                    f"{folder}: {name} is missing, so {cause}. "
                    "Repeat its `routelab run` command, which does only what is left."
                )

    def home(self) -> Path:
        """The folder, or its part under `earlier/` once another study has taken its place."""
        is_in_reach = self._folder.absolute() == self._whole_path
        folder = self._folder if is_in_reach else self._whole_path
        if _stamp_of(folder) == self._stamp:
            return folder
        for place in folder.glob(f"{files.EARLIER}/*"):
            if _stamp_of(place) == self._stamp:
                return place
        raise InputError(f"{folder}: it no longer holds these results. Open it again.")

    def holds(self, name: str) -> bool:
        return (self.home() / name).exists()

    def table(self, name: str, point: int | None) -> pd.DataFrame:
        import pandas as pd

        if not name.endswith(".csv"):
            with self._parquet(name, point, ()) as (file, groups):
                is_whole = point is None  # threads only slow down the few rows of a point
                table = file.read_row_groups(groups, use_threads=is_whole)
                frame: pd.DataFrame = table.to_pandas(use_threads=is_whole)
            return frame
        if name not in self._frames:  # kept, since each point needs its own rows of it
            self._frames[name] = self._read_csv(name)
        frame = self._frames[name]
        if point is None:
            return frame.copy()
        if name not in self._rows:
            self._rows[name] = frame.groupby(files.POINT).indices
        own = frame.take(self._rows[name].get(point, []))
        own.index = pd.RangeIndex(len(own))  # quicker than `reset_index`, which copies
        return own

    def _read_csv(self, name: str) -> pd.DataFrame:
        with self._reading(name) as path:
            # A copy holds the columns of one type together, so rows are quicker to take.
            frame = files.read_csv(path, self.manifest.text_columns()).copy()
        is_of_runs = name in files.RUN_TABLES.values()
        if len(frame.columns) == 1 or (is_of_runs and not self._has_each_run_in_turn(frame)):
            change = "its rows were sorted or removed, or it was saved in another form"
            raise InputError(f"{path}: {change}. {_WRITE_AGAIN}")
        return frame

    def _has_each_run_in_turn(self, frame: pd.DataFrame) -> bool:
        """The analysis relies on that, and a spreadsheet may have undone it."""
        if "run" not in frame:
            return False
        has_failures = self.holds(files.FAILED_RUNS)
        failed = set(self.table(files.FAILED_RUNS, None)["run"]) if has_failures else set()
        runs = frame["run"]
        in_turn = runs[runs != runs.shift()].tolist()
        return in_turn == [run.run for run in self.manifest.runs if run.run not in failed]

    def batches(self, name: str, columns: Sequence[str], point: int | None) -> Iterator[Any]:
        """Arrow's, with text as dictionaries."""
        texts = set(files.TEXT_COLUMNS) & set(columns)
        with self._parquet(name, point, [*texts]) as (file, groups):
            yield from file.iter_batches(files.ROWS_AT_ONCE, groups, [*columns], point is None)

    @contextmanager
    def _parquet(
        self, name: str, point: int | None, categorical: Sequence[str]
    ) -> Iterator[tuple[Any, Sequence[int]]]:
        """The open file, and the groups of rows that hold the point."""
        import pyarrow.parquet as pq

        with self._reading(name) as path:
            if name not in self._layouts:
                metadata = pq.read_metadata(path)
                self._layouts[name] = metadata, _groups_by_point(metadata)
            metadata, groups = self._layouts[name]
            wanted = range(metadata.num_row_groups) if point is None else groups.get(point, [])
            with pq.ParquetFile(path, metadata=metadata, read_dictionary=categorical) as file:
                yield file, wanted

    @contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        path = self.home() / name
        try:
            yield path
        except (ValueError, OSError):
            raise InputError(f"{path}: it is damaged, or gone. {_WRITE_AGAIN}") from None


def _stamp_of(folder: Path) -> tuple[int, int] | None:
    """A manifest is written anew whenever the tables beside it are to change."""
    try:
        facts = (folder / files.MANIFEST).stat()
    except OSError:
        return None
    return facts.st_mtime_ns, facts.st_size


def _groups_by_point(metadata: Any) -> dict[int, list[int]]:
    groups: dict[int, list[int]] = {}
    if files.POINT in metadata.schema.names:
        column = metadata.schema.names.index(files.POINT)
        for number in range(metadata.num_row_groups):
            if (group := metadata.row_group(number)).num_rows:
                groups.setdefault(group.column(column).statistics.min, []).append(number)
    return groups
