"""Reading a result folder."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from routelab.errors import InputError, counted, suggestion
from routelab.scenarios import Scenario
from routelab.scenarios.own_code import without_own_code
from routelab.scenarios.sweeps import describe
from routelab.store import files
from routelab.store.manifest import Manifest
from routelab.store.reading import Reader
from routelab.theory.yardsticks import Yardstick

if TYPE_CHECKING:
    import pandas as pd


class Results:
    """The tables of a finished study, each read when it is first asked for.

    They stay that study's, even after another has taken its folder. Raises `InputError` if
    `folder` does not hold one.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self._reader = Reader(self.folder)
        self.manifest = self._reader.manifest
        self.point: int | None = None
        """The point's number, if these are the results at one point of a sweep."""
        self._only_runs: list[str] | None = None

    def __repr__(self) -> str:
        return f"Results({str(self.folder)!r})" + (f".at({self.point})" if self.point else "")

    @property
    def report_path(self) -> Path:
        home = self._reader.home()
        return files.point_report(home, self.point) if self.point else home / files.REPORT

    @property
    def export_folder(self) -> Path:
        return self._reader.home() / files.EXPORTED / (f"point-{self.point}" if self.point else "")

    @cached_property
    def points(self) -> pd.DataFrame:
        """A row for each point of a sweep, with the swept values."""
        import pandas as pd

        numbers = [self.point] if self.point else range(1, len(self.manifest.points) + 1)
        return pd.DataFrame([self.manifest.labels_of_point(number) for number in numbers])

    def at(self, point: int | Mapping[str, Any]) -> Results:
        """The results at one point of a sweep: by its number, or by values that only it has."""
        if not self.manifest.is_sweep:
            raise InputError(f"{self.folder}: these results are not of a sweep, so have no points.")
        count = len(self.manifest.points)
        if isinstance(point, Mapping):
            every = dict(enumerate((each.values for each in self.manifest.points), 1))
            found = [n for n, own in every.items() if point.items() <= own.items()]
            if len(found) != 1:
                raise InputError(
                    f"{self.folder}: {len(found)} points have {describe(point)}. "
                    f"Pick out one, such as {every[found[0] if found else 1]}."
                )
            (point,) = found
        if point not in range(1, count + 1):
            raise InputError(f"{self.folder}: there is no point {point}. Give 1 to {count}.")
        manifest = self.manifest.at(point)
        only_runs = None if self._only_runs is None else [run.run for run in manifest.runs]
        return self._view(manifest, int(point), only_runs)

    def _view(self, manifest: Manifest, point: int | None, only_runs: list[str] | None) -> Results:
        view = object.__new__(Results)
        view.folder, view._reader = self.folder, self._reader
        view.manifest, view.point, view._only_runs = manifest, point, only_runs
        return view

    @cached_property
    def scenario(self) -> Scenario:
        """The scenario that was run, with every default written out."""
        with without_own_code():
            scenario = Scenario(**self.manifest.scenario)
            scenario.points()  # now, and not later outside this block
        return scenario

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each run."""
        return self._read("summary")

    @cached_property
    def flows(self) -> pd.DataFrame:
        """A row for each run and flow."""
        return self._read("flows")

    @cached_property
    def links(self) -> pd.DataFrame:
        """A row for each run and way of a link."""
        return self._read("links")

    @cached_property
    def timeline(self) -> pd.DataFrame:
        """A row for each run, flow and interval. If it is too large, see `timeline_in_parts`."""
        return self._read("timeline")

    @cached_property
    def overhead(self) -> pd.DataFrame:
        """A row for each run and interval."""
        return self._read("overhead")

    @cached_property
    def routes(self) -> pd.DataFrame:
        """A row for each run, flow, phase and route used."""
        return self._read("routes")

    @cached_property
    def link_history(self) -> pd.DataFrame:
        """A row for each run, step of time and way of a link that sent anything."""
        return self._read("link_history")

    @cached_property
    def route_history(self) -> pd.DataFrame:
        """A row for each run, step of time and route that delivered a packet sent then."""
        return self._read("route_history")

    @cached_property
    def best_routes(self) -> pd.DataFrame:
        """A row for each flow and phase, with the least possible delay."""
        return self._read("best_routes")

    @cached_property
    def yardsticks(self) -> pd.DataFrame:
        """A row for each stretch of steady demand, or none if the network was not loaded."""
        import pandas as pd

        if self._reader.holds(files.YARDSTICKS):
            return self._read_file(files.YARDSTICKS)
        return pd.DataFrame([Yardstick()]).iloc[:0]

    @cached_property
    def failures(self) -> pd.DataFrame:
        """A row for each run and random failure of a link or router."""
        if self._reader.holds(files.FAILURES):
            return self._read_file(files.FAILURES)
        return self._no_rows("router", "source", "target", "state", "start_s", "end_s")

    @cached_property
    def failed_runs(self) -> pd.DataFrame:
        """A row for each run that failed, with its `cause`. It is in no other table."""
        if self._reader.holds(files.FAILED_RUNS):
            return self._read_file(files.FAILED_RUNS)
        return self._no_rows().assign(cause="")

    def _no_rows(self, *columns: str) -> pd.DataFrame:
        whole = self._reader.manifest
        return self.summary.iloc[:0].reindex(columns=[*whole.labels_of(whole.runs[0]), *columns])

    @property
    def layer_tables(self) -> list[str]:
        """The tables that controllers and shapers made, such as "shaping_series"."""
        return files.layer_tables_in(self._reader.home())

    def layer_table(self, name: str) -> pd.DataFrame:
        """One of `layer_tables`."""
        if name not in self.layer_tables:
            hint = suggestion(name, self.layer_tables) if self.layer_tables else "No run made any."
            raise InputError(f"{self.folder}: there is no table {name!r}. {hint}")
        return self._read_file(f"{name}.parquet")

    @property
    def state_files(self) -> dict[str, Path]:
        """What each run saved with `save_state`, by the run's name."""
        home = self._reader.home()
        paths = {run.run: files.state_file(home, run.run) for run in self.manifest.runs}
        return {run: path for run, path in paths.items() if path.exists()}

    @cached_property
    def comparable(self) -> Results:
        """These results without the seeds under which a run failed or is not valid.

        The whole seed goes, at that point and on that backend, so that entries stay paired. An
        entry that failed under every seed goes alone. All analysis starts from this.
        """
        if self.summary["valid"].to_numpy().sum() == len(self.manifest.runs):
            return self
        valid = set(self.summary.loc[self.summary["valid"], "run"])
        finished = set(self.summary["run"])
        ran = {(x.point, x.backend, x.label) for x in self.manifest.runs if x.run in finished}
        runs = [x for x in self.manifest.runs if (x.point, x.backend, x.label) in ran]
        spoilt = {(x.point, x.backend, x.seed) for x in runs if x.run not in valid}
        runs = [x for x in runs if (x.point, x.backend, x.seed) not in spoilt]
        manifest = self.manifest.model_copy(update={"runs": runs})
        return self._view(manifest, self.point, [run.run for run in runs])

    def warnings(self) -> list[str]:
        """What a reader must know before trusting these results."""
        found = []
        at_point = " at such a run's point" if self.manifest.is_sweep else ""
        if failed := len(self.failed_runs):
            found.append(
                f"{failed:,} of {counted(len(self.manifest.runs), 'run')} failed. A seed under "
                f"which a run failed is left out of every comparison{at_point}, which flatters an "
                "entry that fails where it would do badly. An entry that always failed is left out."
            )
        for backend, runs in self.summary.groupby("backend", sort=False):
            if len(seeds := runs.loc[~runs["valid"], "seed"]):
                spoilt = [str(seed) for seed in seeds.unique()]
                found.append(
                    f"{len(seeds)} of {len(runs)} runs on {backend} "
                    f"{'is' if len(seeds) == 1 else 'are'} invalid: the machine could not keep up. "
                    f"Every entry's run on {backend} under seed{'s' if spoilt[1:] else ''} "
                    f"{', '.join(spoilt)} is left out of the means and comparisons{at_point}, and "
                    "stays in summary.csv. The same command repeats only the invalid runs: give it "
                    "an idle machine, or else lower the traffic."
                )
        if "client_status" in self.flows:
            clients = self.flows["client_status"].dropna()
            if failed := int((clients != 0).sum()):
                found.append(
                    f"{failed} of {len(clients)} client commands ended with a status other than 0. "
                    "Their output is in the folder commands."
                )
        return found

    def timeline_in_parts(self, columns: Sequence[str]) -> Iterator[pd.DataFrame]:
        """Some columns of the timeline, a part at a time. Its text columns are categorical."""
        return self.in_parts("timeline", columns)

    def in_parts(self, table: str, columns: Sequence[str]) -> Iterator[pd.DataFrame]:
        """Like `timeline_in_parts`, for any table that is stored as Parquet."""
        batches = self._reader.batches(files.TABLES[table], columns, self.point)
        return (self._own(batch.to_pandas()) for batch in batches)

    def arrays_in_parts(self, table: str, columns: Sequence[str]) -> Iterator[dict[str, Any]]:
        """Like `in_parts`, without the cost of frames. `run` is a place in `manifest.runs`."""
        import numpy as np

        places = {run.run: place for place, run in enumerate(self.manifest.runs)}
        for batch in self._reader.batches(files.TABLES[table], columns, self.point):
            part = {x: batch[x].to_numpy(zero_copy_only=False) for x in columns if x != "run"}
            if "run" in columns:
                names, codes = batch["run"].dictionary.to_pylist(), batch["run"].indices.to_numpy()
                part["run"] = np.array([places.get(name, -1) for name in names], np.int64)[codes]
                if self._only_runs is not None:
                    part = {name: array[part["run"] >= 0] for name, array in part.items()}
            yield part

    def _own(self, frame: pd.DataFrame) -> pd.DataFrame:
        if self._only_runs is None or "run" not in frame:
            return frame
        return frame[frame["run"].isin(self._only_runs)].reset_index(drop=True)

    def _read(self, table: str) -> pd.DataFrame:
        return self._read_file(files.TABLES[table])

    def _read_file(self, name: str) -> pd.DataFrame:
        return self._own(self._reader.table(name, self.point))
