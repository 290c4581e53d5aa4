"""Making all that a reader sees in a result folder, from the stored runs."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import ZipFile

import pandas as pd
import pyarrow as pa

from routelab.store import files, run_file
from routelab.store.joining import Part, join
from routelab.store.manifest import RunRecord
from routelab.theory.yardsticks import LOADED, could_be_loaded, yardsticks

if TYPE_CHECKING:
    from routelab.store.folder import ResultFolder


class Assembly:
    def __init__(self, folder: "ResultFolder") -> None:
        self.folder, self.manifest = folder, folder.manifest
        self._parts: dict[str, list[Part]] = defaultdict(list)
        # A backend or a layer may have columns of its own, which are empty on the others' rows.
        self._columns: dict[str, pa.Schema] = {}
        self._loaded_points: set[int] = set()

    def write(self, failures: Mapping[str, str]) -> None:
        """`failures` has the cause for the key of each run that is not stored."""
        summary = self.folder.path / files.TABLES["summary"]
        summary.unlink(missing_ok=True)  # it comes last, since it marks the folder as finished
        self._write_failures(failures)
        for run in self.manifest.runs:
            if run.key not in failures:
                self._take_run(run)
        if not self._parts:
            return
        for number in range(1, len(self.manifest.points) + 1):
            self._take_point(number)
        file_names = files.TABLES | {"yardsticks": files.YARDSTICKS, "failures": files.FAILURES}
        for name in sorted(self._parts, key=lambda name: name == "summary"):
            path = self.folder.path / file_names.get(name, f"{name}.parquet")
            join(name, self._parts[name], self._columns[name], path)

    def _write_failures(self, failures: Mapping[str, str]) -> None:
        failed = (run for run in self.manifest.runs if run.key in failures)
        if rows := [self.manifest.labels_of(run) | {"cause": failures[run.key]} for run in failed]:
            frame = files.with_text_guarded(pd.DataFrame(rows), self.manifest.text_columns())
            with files.replacing(self.folder.path / files.FAILED_RUNS) as partial:
                frame.to_csv(partial, index=False)

    def _take_run(self, run: RunRecord) -> None:
        path = self.folder.place_of(run)
        with run_file.opened(path) as archive:
            self._take(archive, Part(self.manifest.labels_of(run), path))
            links = run_file.stream_in(archive, "links").read_all()
            if links["utilisation_peak"].to_numpy().max() >= LOADED:
                self._loaded_points.add(run.point)
            for name in archive.namelist():
                if name == run_file.STATE:
                    self._extract(archive, name, files.state_file(self.folder.path, run.run))
                elif name.startswith(run_file.OUTPUTS):
                    outputs = self.folder.path / files.OUTPUTS / run.file_name
                    self._extract(archive, name, outputs / Path(name).name)

    def _take(self, archive: ZipFile, part: Part) -> None:
        for name in run_file.tables_in(archive):
            self._parts[name].append(part)
            own = run_file.stream_in(archive, name).schema
            known = self._columns.setdefault(name, own)
            if known != own:
                self._columns[name] = pa.unify_schemas([known, own], promote_options="permissive")

    def _extract(self, archive: ZipFile, name: str, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            files.replacing(path) as partial,
            archive.open(name) as source,
            partial.open("wb") as to,
        ):
            shutil.copyfileobj(source, to)

    def _take_point(self, number: int) -> None:
        """What holds for all of its runs. It is stored as they are, since solving takes time."""
        maker = self.folder.maker(number)
        makers: dict[str, Callable[[], dict[str, pa.Table]]]
        makers = {"best_routes": lambda: {"best_routes": maker.best_routes()}}
        if number in self._loaded_points and could_be_loaded(maker.plan):
            makers["yardsticks"] = lambda: _as_table("yardsticks", yardsticks(maker.plan))
        for name, make in makers.items():
            path = self.folder.path / files.RUNS / f"{name}-{self.manifest.point(number).key}.zip"
            if not run_file.is_reusable(path):
                run_file.write(path, make())
            with run_file.opened(path) as archive:
                self._take(archive, Part(self.manifest.labels_of_point(number), path))


def _as_table(name: str, records: list[Any]) -> dict[str, pa.Table]:
    return {name: pa.Table.from_pylist(list(map(asdict, records)))} if records else {}
