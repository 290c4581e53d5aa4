"""Running a scenario."""

import importlib
import itertools
import os
import secrets
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from numbers import Integral
from pathlib import Path

import numpy as np

from routelab.backends import backend_named
from routelab.errors import InputError, RunError
from routelab.imports import no_garbage_collection
from routelab.runtime.plan import StackPlan
from routelab.runtime.readings import Readings
from routelab.scenarios import Entry, Scenario
from routelab.scenarios.sweeps import describe
from routelab.store import Manifest, ResultFolder, Results, RunRecord, file_name_for, keys
from routelab.study.cluster import Cluster
from routelab.study.edits import WatchedFiles
from routelab.study.failures import error_of
from routelab.study.forecast import Forecast, forecast
from routelab.study.parcel import Layout
from routelab.study.starting import up_to_date
from routelab.workers.pool import Answers, in_this_process, in_workers
from routelab.workers.worker import Failure, Task

DEFAULT_PARENT = Path("results")

OnStart = Callable[[Forecast], None]
OnProgress = Callable[[float], None]


class Study:
    """Every entry of `scenario` under every seed, at every point of its sweep. Building one
    checks it and writes nothing.

    Without `out`, results go to `results/NAME`. Runs that the folder already has are kept, unless
    `rerun`. Those in plain Python are done in this process, for a debugger, unless `jobs` is
    over 1.
    """

    def __init__(
        self,
        scenario: str | Path | Scenario,
        *,
        backend: str | Sequence[str] = "sim",
        out: str | Path | None = None,
        jobs: int | None = None,
        rerun: bool = False,
        pcap: bool = False,
        scheduler: str | None = None,
        salt: str | None = None,
    ) -> None:
        """`scheduler` is the address of a Dask cluster's, whose workers then do the runs.

        Only studies with the same `salt` share runs of commands that name no `files`.
        """
        backends = list(dict.fromkeys([backend] if isinstance(backend, str) else backend))
        scenario = up_to_date(scenario)
        if not backends:
            raise InputError("backend: the list is empty. Name one, such as sim.")
        if jobs is not None and not (isinstance(jobs, Integral) and jobs >= 1):
            raise InputError(f"jobs: {jobs!r} is no number of processes. Give 1 or more.")
        self.scenario, self.points = scenario, scenario.points()
        self.rerun, self.pcap, self.jobs = rerun, pcap, jobs or _cores()
        self._may_run_here = jobs in (None, 1) and scheduler is None
        self.salt = salt or secrets.token_hex(8)
        self.backends = {name: backend_named(name) for name in backends}
        self.failures: dict[str, Failure] = {}
        """Of the runs that have failed, by key."""
        self.on_failure: Callable[[RunRecord, str], None] = lambda run, cause: None
        self._entries = [point.scenario.entries() for point in self.points]
        self._stacks: dict[tuple[int, str], StackPlan] = {}
        self._check_points()
        if pcap and not any(each.writes_captures for each in self.backends.values()):
            raise InputError(
                f"--pcap: {backends[0]} writes no captures. Add --backend ns3 or mininet."
            )
        self._cluster = None if scheduler is None else self._cluster_at(scheduler)
        self._watched = WatchedFiles()
        self._own_code = {path for _, path in keys.own_code()}
        for path in self._own_code:
            self._watched.digest_of(path)
        self._lay_out(out)
        self._may_run_here &= not self._watched.may_be_stale_here()

    def _lay_out(self, out: str | Path | None) -> None:
        self.manifest = Manifest.of(
            self.scenario, list(self.backends), self._versions(), self._watched.digest_of, self.salt
        )
        self.folder = (
            self._free_folder() if out is None else self._folder_at(Path(out).expanduser())
        )
        self.folder.check()

    def forecast(self) -> Forecast:
        left = self._runs_left()
        cores = self._cluster.threads if self._cluster else self.jobs
        side_by_side, _ = next(self._turns(left))
        workers = max(1, min(cores, len(side_by_side)))
        return forecast(self.points, self.manifest, left, workers)

    def run(
        self,
        *,
        report: bool = True,
        on_start: OnStart | None = None,
        on_progress: OnProgress | None = None,
    ) -> Results:
        """`on_progress` hears how many runs are done, in fractions too.

        A run that fails stops no other: `FailedRunsError` is raised once they are stored.
        """
        with self._writing() as left:

            def while_workers_start() -> None:  # they take a moment: time for slow imports
                if on_start:
                    on_start(self.forecast())
                _import_for_results(report)

            self._do_runs(left, while_workers_start, on_progress or (lambda done: None))
            self.folder.assemble({key: each.cause for key, each in self.failures.items()})
            has_runs = any(run.key not in self.failures for run in self.manifest.runs)
            results = Results(self.folder.path) if has_runs else None
            if report and results:
                from routelab.analysis import write_report

                write_report(results)
        if self.failures or results is None:
            raise error_of(self.manifest.runs, self.failures, self.folder.path, results)
        return results

    def is_run_here(self, run: RunRecord) -> bool:
        """In this process, and not in a worker."""
        is_possible = self._may_run_here and not self.backends[run.backend].is_real_time
        return is_possible and self.manifest.entry_of(run).is_plain

    def unsent_files(self) -> dict[str, str]:
        """The digest of each file that another machine must have itself, by its path."""
        paths = sorted(Layout(self.scenario).unsent)
        return {path.as_posix(): self._watched.digest_of(path) for path in paths}

    def store_runs(self, only: Collection[str], on_progress: OnProgress | None = None) -> None:
        """Do the runs with these keys, if they are left, and make no tables. See `failures`."""
        with self._writing(only) as left:
            self._do_runs(left, lambda: None, on_progress or (lambda done: None))

    @contextmanager
    def _writing(self, only: Collection[str] | None = None) -> Iterator[list[RunRecord]]:
        """Holds the folder, and gives the runs to do."""
        try:
            with self.folder.claimed():
                left = [run for run in self._runs_left() if only is None or run.key in only]
                self.folder.begin(left)
                self.failures.clear()
                yield left
        except OSError as error:
            raise RunError(
                f"{self.folder.path}: {error.strerror or error}. Finished runs are kept, and the "
                "same command does the rest."
            ) from None

    def _do_runs(
        self, left: list[RunRecord], when_started: Callable[[], None], on_progress: OnProgress
    ) -> None:
        """Each ends up in the folder or in `failures`."""
        done = len(self.manifest.distinct_runs()) - len(left)
        for number, (runs, prefix) in enumerate(self._turns(left)):
            under_way: dict[int, float] = {}
            with self._performing(runs, prefix) as answers:
                if number == 0:
                    when_started()
                for position, answer in answers:
                    self._watched.look_now_and_then()
                    if isinstance(answer, float):
                        under_way[position] = answer
                    else:
                        self._keep(runs[position], answer)
                        under_way.pop(position, None)
                        done += 1
                    on_progress(done + sum(under_way.values()))

    def _performing(
        self, runs: list[RunRecord], prefix: list[str]
    ) -> AbstractContextManager[Answers]:
        tasks = map(self._task, runs)
        if runs and self._cluster:
            return self._cluster.performing(tasks, Layout(self.scenario), self.unsent_files())
        if runs and self.is_run_here(runs[0]):
            return in_this_process(tasks)
        return in_workers(tasks, min(self.jobs, len(runs)), prefix)

    def _keep(self, run: RunRecord, outcome: Readings | Failure) -> None:
        if edited := self._watched.first_seen_edited(self._own_code):
            raise RunError(
                f"{edited} was edited while the study ran, and it is part of routelab. Runs that "
                "were finished before are kept. Repeat the command."
            )
        folder, named = self._folder_of(run), self.manifest.point(run.point).files
        if edited := self._watched.first_edited(Path(folder, name) for name in named):
            outcome = Failure(f"{edited} was edited while the study ran. Repeat the command.")
        if isinstance(outcome, Failure):
            self.failures[run.key] = outcome
            self.on_failure(run, outcome.cause)
            return
        if doubt := self._doubt_about_files(run, outcome.files_read):
            self.folder.remark(run.point, doubt)
        # A program that failed may only have been missing, which no key tells.
        has_failed = np.nan_to_num(outcome.flows.get("client_status", 0)).any()
        self.folder.add(run, outcome, is_reusable=not (doubt or has_failed))

    def _doubt_about_files(self, run: RunRecord, read: Mapping[str, str]) -> str | None:
        """Why its key may not cover the files that it read."""
        # These are only a guess at what its code reads. One may as well be a log that it writes.
        spelled_out = [file.path for file in self._entry(run.point, run.label).data_files()]
        if changed := self._watched.first_edited(spelled_out):
            return (
                f"{changed} changed while {run.label} ran, and its code names that file. If it "
                "reads it, repeat the command: these runs are never reused."
            )
        # By their digests, since another machine has them in other places.
        in_key = {self._watched.digest_of(path) for path in spelled_out if path.is_file()}
        in_key |= {*self.manifest.point(run.point).files.values()}
        if others := [path for path, digest in read.items() if digest not in in_key]:
            # Only the folder, or a file for each seed would make a remark for each.
            return (
                f"{run.label} read a file in {Path(others[0]).parent} that its code does not spell "
                "out, so its runs are never reused. Name what it reads in the scenario's `files`."
            )
        return None

    def _versions(self) -> dict[str, str]:
        """Of the machine that does the runs. Raises `InputError` if it cannot."""
        if self._cluster:
            return self._cluster.versions()
        return keys.versions_here({name: each.version() for name, each in self.backends.items()})

    def _cluster_at(self, address: str) -> Cluster:
        for name, backend in self.backends.items():
            if backend.is_real_time:
                mend = "Use --on USER@HOST."
                raise InputError(f"--scheduler: {name} needs a machine to itself. {mend}")
        if self.pcap:
            raise InputError("--scheduler: captures are not brought back. Leave out --pcap.")
        return Cluster(address, list(self.backends))

    def _check_points(self) -> None:
        for point, backend in itertools.product(self.points, self.backends.values()):
            plan, entries = point.scenario.plan(), self._entries[point.number - 1]
            try:
                backend.check(plan)
                backend.check_stacks(plan, (self._stack(point.number, x.label) for x in entries))
            except InputError as error:
                if not point.values:
                    raise
                raise InputError(f"where the sweep has {describe(point.values)}: {error}") from None

    def _task(self, run: RunRecord) -> Task:
        plan, stack = self.points[run.point - 1].scenario.plan(), self._stack(run.point, run.label)
        return Task(
            run.backend, plan, stack, run.seed, self._captures_of(run), self._folder_of(run)
        )

    def _folder_of(self, run: RunRecord) -> str:
        """The one that it takes place in."""
        named = self.points[run.point - 1].scenario.files
        return named.folder if named else str(Path.cwd())

    def _entry(self, point: int, label: str) -> Entry:
        return next(entry for entry in self._entries[point - 1] if entry.label == label)

    def _stack(self, point: int, label: str) -> StackPlan:
        """Made when first needed, since that may take a search for OSPF's costs."""
        if (point, label) not in self._stacks:
            entry, plan = self._entry(point, label), self.points[point - 1].scenario.plan()
            kept = {key: each for key, each in self._stacks.items() if key[0] == point}
            self._stacks = kept | {(point, label): entry.stack(plan)}
        return self._stacks[point, label]

    def _turns(self, runs: list[RunRecord]) -> Iterator[tuple[list[RunRecord], list[str]]]:
        """Runs that may go side by side, and the command that their workers run under.

        Runs in real time come last and alone, seed by seed, so that whatever else changes on
        the machine meets every entry alike.
        """
        simulated = [run for run in runs if not self.backends[run.backend].is_real_time]
        yield [run for run in simulated if not self.is_run_here(run)], []
        yield [run for run in simulated if self.is_run_here(run)], []
        for run in runs:
            if self.backends[run.backend].is_real_time:
                yield [run], self.backends[run.backend].worker_prefix()

    def _runs_left(self) -> list[RunRecord]:
        def is_done(run: RunRecord) -> bool:
            if not self.folder.has(run):
                return False
            if self.backends[run.backend].is_real_time and not self.folder.is_valid(run):
                return False
            return self._captures_of(run) is None or self.folder.has_captures(run)

        return [run for run in self.manifest.distinct_runs() if self.rerun or not is_done(run)]

    def _captures_of(self, run: RunRecord) -> Path | None:
        is_captured = self.pcap and self.backends[run.backend].writes_captures
        return self.folder.unfinished_captures(run).absolute() if is_captured else None

    def _folder_at(self, path: Path) -> ResultFolder:
        return ResultFolder(path, self.manifest, [point.scenario.plan() for point in self.points])

    def _free_folder(self) -> ResultFolder:
        """`results/NAME`, or `results/NAME-2` and so on if that holds what is not routelab's."""
        name = file_name_for(self.scenario.name)
        names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
        folders = (self._folder_at(DEFAULT_PARENT / each) for each in names)
        return next(folder for folder in folders if folder.objection() is None)


@no_garbage_collection()
def _import_for_results(with_report: bool) -> None:
    importlib.import_module("routelab.store.assembly")
    if with_report:
        from routelab.analysis.report import prepare

        prepare()


def _cores() -> int:
    allowed = getattr(os, "sched_getaffinity", None)  # a batch system may give us only some
    return len(allowed(0)) if allowed else os.cpu_count() or 1
