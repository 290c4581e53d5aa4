"""A real Dask scheduler with two workers, on loopback."""

import contextlib
import socket
import subprocess
import sys

import pytest
from distributed import Client
from projects import FREEZE, Project
from support import assert_same_tables

from routelab import FailedRunsError, InputError, Study, load_scenario
from routelab.store import keys

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Dask:
    def __init__(self, folder, stack):
        self.folder, self.stack, self.file = folder, stack, folder / "scheduler.json"
        self.start("scheduler", "--port", "0")
        self.workers = [self.add_worker(), self.add_worker()]
        self.client = stack.enter_context(Client(scheduler_file=self.file, set_as_default=False))
        self.client.wait_for_workers(2, timeout=120)
        self.address = self.client.scheduler.address

    def add_worker(self):
        local = ("--local-directory", self.folder / "work 'space'")
        return self.start("worker", "--nthreads", "1", "--no-nanny", *local)

    def start(self, kind, *options):
        module = f"distributed.cli.dask_{kind}"
        command = [sys.executable, "-m", module, "--scheduler-file", self.file, *LOOPBACK, *options]
        process = subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL)
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield Dask(tmp_path_factory.mktemp("dask"), stack)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_the_tables_are_those_of_local_workers_from_what_was_sent(dask, project, tmp_path):
    (project.folder / "more.txt").write_text("2")
    project.edit("helper.py", "1", "int((Path(__file__).parent / 'more.txt').read_text())")
    project.edit("helper.py", "ONE_IN", "from pathlib import Path\nONE_IN")
    places = "(os.getcwd(), os.path.abspath(helper.__file__))"
    fault = f"assert not any(x.startswith({str(project.folder)!r}) for x in {places})"
    settings = {"sweep.Mine.keeps": [1, 3], "seeds": 3}
    local = project.run(settings=settings, jobs=2)
    there = project.run(
        settings=settings | {"Mine.fault": fault}, scheduler=dask.address, out=tmp_path / "dask"
    )
    assert local.summary.query("label == 'Mine'").delivered.unique().tolist() == [30, 10]
    assert_same_tables(there, local)
    same = Study(
        load_scenario(project.scenario, settings=settings),
        out=local.folder,
        scheduler=str(dask.file),
    )
    assert same.forecast().already_done == 9


@pytest.mark.parametrize(
    ("fault", "cause"), [(FREEZE, "stood still for 2 s"), ("os._exit(7)", "status 7")]
)
def test_a_run_that_hangs_or_crashes_takes_no_worker_along(
    dask, project, monkeypatch, fault, cause
):
    monkeypatch.setenv("ROUTELAB_STALL_SECONDS", "2")
    with pytest.raises(FailedRunsError, match=cause) as raised:
        project.run(settings={"Mine.fault": fault}, seeds=1, scheduler=dask.address)
    assert raised.value.results.summary.label.tolist() == ["ospf"]
    assert [worker.poll() for worker in dask.workers] == [None, None]


def test_no_study_gets_a_process_with_what_an_earlier_one_imported(dask, project):
    options = {"scheduler": dask.address, "baseline": False, "seeds": 4}
    for study in (1, 2):
        fault = f"assert vars(os).setdefault('study', {study}) == {study}"
        assert len(project.run(settings={"Mine.fault": fault}, **options).summary) == 4


def test_a_worker_must_have_the_file_that_the_code_names_by_its_absolute_path(dask, project):
    (table := project.folder / "table.txt").write_text("the user's")
    project.edit("helper.py", "ONE_IN", f"TABLE = {str(table)!r}\nONE_IN")
    study = Study(project.scenario, out=project.out, scheduler=dask.address)
    table.write_text("the worker's")
    with pytest.raises(InputError, match=r"has no .*table\.txt, or another than yours"):
        study.run(report=False)


def test_another_routelab_is_refused(dask, project, monkeypatch):
    monkeypatch.setattr(keys, "code_digest", lambda: "edited")
    monkeypatch.setattr(keys, "CODE_AT_IMPORT", "edited")
    with pytest.raises(InputError, match=r"tcp://127.* has another routelab"):
        project.run(scheduler=dask.address)
    assert not project.out.exists()


def test_what_a_cluster_cannot_do_is_refused(dask, project):
    with pytest.raises(InputError, match="mininet needs a machine to itself"):
        project.run(scheduler=dask.address, backend="mininet", routing="ospf")
    for address in ("nowhere.json", "foo://127.0.0.1:1", "127.0.0.1:port", ""):
        with pytest.raises(InputError, match="a scheduler's file"):
            project.run(scheduler=address)


def test_a_port_with_no_scheduler_gives_one_message(project, monkeypatch):
    monkeypatch.setattr("routelab.study.cluster.CONNECT_SECONDS", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no scheduler answers"):
            project.run(scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


def test_the_runs_of_a_dask_worker_that_is_killed_go_to_the_other(dask, project, tmp_path):
    """It comes last, since it leaves the cluster with one worker."""
    scenario = load_scenario(project.scenario, settings={"seeds": 12, "baseline": False})
    study = Study(scenario, out=tmp_path / "dask", scheduler=dask.address)
    there = study.run(report=False, on_progress=lambda done: dask.workers[0].kill())
    assert_same_tables(there, project.run(seeds=12, baseline=False))
