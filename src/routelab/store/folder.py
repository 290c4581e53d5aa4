"""Writing a result folder.

Each run is stored whole or not at all, under a key that covers all that could change it, and no
stored run is ever deleted. The tables and the report are those of the latest study. Before
another study writes its own, they move to `earlier/`.
"""

import itertools
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import filelock

from routelab.errors import InputError
from routelab.runtime.plan import Plan
from routelab.runtime.readings import Readings
from routelab.store import files, run_file
from routelab.store.files import CAPTURES, EARLIER, MANIFEST, RUNS
from routelab.store.manifest import Manifest, RunRecord

if TYPE_CHECKING:
    from routelab.store.tables import TableMaker


class ResultFolder:
    def __init__(self, path: Path, manifest: Manifest, plans: Sequence[Plan]) -> None:
        """`plans` has that of each point."""
        self.path, self.manifest, self.plans = path, manifest, plans
        self.earlier: Path | None = None
        """Where `begin` put the results that were here."""
        self._makers: dict[str, TableMaker] = {}

    def objection(self) -> str | None:
        """What in the folder is not routelab's. Raises `InputError` if that cannot be told."""
        try:
            if self.path.exists() and not self.path.is_dir():
                return "it is a file"
            for parent in filter(Path.is_file, self.path.parents):
                raise self._refusal(f"{parent} is a file")
            if not (self.path / MANIFEST).exists():
                names = (*files.ASSEMBLED, *files.SHARED_FOLDERS, RUNS, CAPTURES, EARLIER)
                taken = self._found(*names)
                return f"it has a {taken[0].name} that routelab did not make" if taken else None
        except OSError as error:
            raise self._refusal(f"it cannot be used: {error.strerror}") from None
        try:
            Manifest.read(self.path)
        except InputError:
            return f"it has a {MANIFEST} that this routelab did not make"
        return None

    def check(self) -> None:
        if objection := self.objection():
            raise self._refusal(objection)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the folder for this study, or raise `InputError`. Call `begin` before writing."""
        self.check()
        lock = filelock.FileLock(self.path / files.LOCK)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise self._refusal("another routelab is writing there") from None
        except OSError as error:
            raise self._refusal(f"it cannot be written: {error.strerror}") from None
        try:
            self.check()  # again, now that nothing else can change it
            for leftover in self._found(*files.LEFTOVERS):
                leftover.unlink()
            for leftover in self._found(f"{CAPTURES}/*.partial"):
                shutil.rmtree(leftover)
            yield
        finally:
            lock.release()

    def begin(self, runs: Sequence[RunRecord]) -> None:
        """Make way for the study, which is about to do `runs`.

        From here on nothing that it replaces is in its place, so a study that is cut short shows
        no old table as its own, and resumes with no run that it was told to do again.
        """
        old = Manifest.read(self.path) if (self.path / MANIFEST).exists() else None
        if old and not runs and old.is_same(self.manifest):
            return
        if old:
            again = [path for run in runs for path in self.paths_of(run) if path.exists()]
            outdated = [*self._assembled(old), *again, *self._captures_left_by(old)]
            if outdated or next(self._places_aside()).exists():
                self._set_aside(outdated)
        self._write_manifest()
        (self.path / RUNS).mkdir(exist_ok=True)

    def remark(self, point: int, text: str) -> None:
        """Something that came up while it ran, and that a reader must know."""
        if text not in (remarks := self.manifest.point(point).remarks):
            remarks.append(text)
            self._write_manifest()

    def _write_manifest(self) -> None:
        with files.replacing(self.path / MANIFEST) as partial:
            partial.write_text(self.manifest.model_dump_json(indent=1), "utf-8")

    def _set_aside(self, paths: Sequence[Path]) -> None:
        """The manifest comes last, so a move that was cut short goes on in the same place."""
        for place in self._places_aside():
            moves = {path: place / path.relative_to(self.path) for path in paths}
            if not any(map(Path.exists, moves.values())):
                break
        for path, new in moves.items():
            new.parent.mkdir(parents=True, exist_ok=True)
            path.rename(new)
        with files.replacing(place / MANIFEST) as partial:
            # With its time, by which `Results` finds it.
            shutil.copy2(self.path / MANIFEST, partial)
        self.earlier = place

    def _places_aside(self) -> Iterator[Path]:
        """Those after the last that was finished."""
        names = (path.parent.name for path in self._found(f"{EARLIER}/*/{MANIFEST}"))
        last = max(map(int, filter(str.isdecimal, names)), default=0)
        return (self.path / EARLIER / str(number) for number in itertools.count(last + 1))

    def has(self, run: RunRecord) -> bool:
        return run_file.is_reusable(self.place_of(run))

    def is_valid(self, run: RunRecord) -> bool:
        """Whether the machine kept up with a stored run."""
        return bool(run_file.read_table(self.place_of(run), "summary")["valid"][0].as_py())

    def add(self, run: RunRecord, readings: Readings, is_reusable: bool = True) -> None:
        others = {run_file.OUTPUTS + name: content for name, content in readings.files.items()}
        if readings.state is not None:
            others[run_file.STATE] = readings.state
        if not is_reusable:
            others[run_file.NOT_TO_BE_REUSED] = b""
        if self.unfinished_captures(run).exists():
            self.unfinished_captures(run).rename(self._captures_of(run))
        tables = self.maker(run.point).of_run(readings, run.seed)
        run_file.write(self.place_of(run), tables, others)

    def assemble(self, failures: Mapping[str, str]) -> None:
        """Join the runs into the folder's tables. `failures` has each missing key's cause."""
        from routelab.store.assembly import Assembly  # imports pandas, which is slow

        Assembly(self).write(failures)

    def maker(self, point: int) -> "TableMaker":
        from routelab.store.tables import TableMaker  # imports pyarrow, which is slow

        key = self.manifest.point(point).key
        if key not in self._makers:
            self._makers = {key: TableMaker(self.plans[point - 1])}  # runs come point by point
        return self._makers[key]

    def place_of(self, run: RunRecord) -> Path:
        return self.path / RUNS / f"{run.key}.zip"

    def paths_of(self, run: RunRecord) -> list[Path]:
        """All that may make up a stored run: its file, and the folder of its captures."""
        return [self.place_of(run), self._captures_of(run)]

    def unfinished_captures(self, run: RunRecord) -> Path:
        """Where a run writes its pcap files. `add` moves them into place."""
        return self._captures_of(run).with_suffix(".partial")

    def has_captures(self, run: RunRecord) -> bool:
        return self._captures_of(run).is_dir()

    def _captures_of(self, run: RunRecord) -> Path:
        return self.path / CAPTURES / run.file_name

    def _assembled(self, study: Manifest) -> list[Path]:
        """What was made from its stored runs. The summary is first, as it marks them as whole."""
        own = {files.point_report(self.path, n) for n in range(1, len(study.points) + 1)}
        shared = self._found(*(f"{name}/*" for name in files.SHARED_FOLDERS))
        for run in study.runs if shared else ():
            own |= {files.state_file(self.path, run.run), self.path / files.OUTPUTS / run.file_name}
        return [*self._found(*files.ASSEMBLED), *(path for path in shared if path in own)]

    def _captures_left_by(self, old: Manifest) -> list[Path]:
        """Those of its runs that this study does not have."""
        names = {run.file_name for run in old.runs} - {run.file_name for run in self.manifest.runs}
        return [path for path in self._found(f"{CAPTURES}/*") if path.name in names]

    def _found(self, *patterns: str) -> list[Path]:
        return [path for pattern in patterns for path in self.path.glob(pattern)]

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"{self.path}: {reason}. Choose another folder with --out.")
