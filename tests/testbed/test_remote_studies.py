"""Studies through a real sshd, against the same studies on local workers."""

import signal
import subprocess
import sys

import pytest
from loopback import until
from projects import Project
from support import assert_same_tables

import routelab
from routelab import InputError, RemoteStudy, Results, RunError
from routelab.errors import ControllerError
from routelab.testbed.job import Job
from routelab.testbed.ticket import Ticket

# Notes each run. All but the first wait for as long as the gate is shut.
WAITING = """
import time
from pathlib import Path
notes = Path({notes!r})
with (notes / "begun").open("a") as file:
    file.write("x")
while (notes / "begun").stat().st_size > 1 and (notes / "shut").exists():
    time.sleep(0.02)
"""


class Gated(Project):
    """Four runs, which a test can hold up after the first."""

    def __init__(self, client):
        super().__init__(client.folder.parent)
        self.client, self.notes = client, client.folder.parent
        fault = WAITING.format(notes=str(self.notes))
        self.edit("mine.py", 'fault: str = ""', f"fault: str = {fault!r}")
        self.edit("study.toml", "seeds = 2", "seeds = 4\nbaseline = false")
        self.edit("study.toml", '"cbr"', '"poisson"')
        (self.notes / "shut").touch()

    def command(self, *options):
        arguments = ["run", self.scenario, "--on", "lab", "--out", self.out, "--jobs=1", *options]
        return subprocess.Popen(
            [sys.executable, "-m", "routelab", *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def wait_for_the_first_run(self):
        until(lambda: list(self.out.glob("runs/*.zip")) and self.begun() == 2)
        ticket = Ticket.read(self.out / ".on-lab.json")
        self.job = Job(self.client.sshd.home / ".routelab/studies" / ticket.name)

    def open_the_gate(self):
        (self.notes / "shut").unlink(missing_ok=True)

    def begun(self):
        return len((self.notes / "begun").read_text())

    def assert_same_as_here(self, results, **options):
        assert not self.job.folder.exists()
        assert not list(self.out.glob(".on-*"))
        assert_same_tables(results, self.run(out=self.folder / "here", **options))


@pytest.fixture
def gated(client):
    project = Gated(client)
    yield project
    project.open_the_gate()


def test_a_sweep_with_own_code_and_files_gives_the_tables_of_local_workers(client, tmp_path):
    project = Project(tmp_path)
    project.edit("study.toml", '"cbr"', '"poisson"')
    name = """name = "$(touch oops) `touch oops` 'é'"\n"""
    project.edit("study.toml", "seeds = 2", f"{name}seeds = 2")
    options = {"settings": {"sweep.Mine.keeps": [1, 3]}, "jobs": 2}
    there = project.run(on="lab", report=True, **options)
    here = project.run(out=tmp_path / "here", **options)
    assert_same_tables(there, here)
    assert there.manifest.is_same(here.manifest)
    assert "Mine" in there.report_path.read_text("utf-8")

    more = routelab.load_scenario(project.scenario, settings=options["settings"] | {"seeds": 3})
    study = RemoteStudy(more, on="lab", out=here.folder)
    study.close()
    assert study.forecast().already_done == len(here.manifest.distinct_runs())


def test_after_a_cut_the_study_goes_on_and_the_same_command_collects_it(gated):
    with gated.command() as first:
        gated.wait_for_the_first_run()
        gated.client.cable.cut()
        _, said = first.communicate()
    assert first.returncode == 1
    assert said.startswith("error: lab: the connection was lost. The study goes on there")
    assert gated.job.is_running()
    gated.open_the_gate()
    until(lambda: not gated.job.is_running())

    with gated.command() as second:
        printed, said = second.communicate()
    assert second.returncode == 0, said
    assert "4 runs (1 already done)" in printed
    assert "100%" in printed
    assert gated.begun() == 4
    gated.assert_same_as_here(Results(gated.out))


def test_a_silent_connection_is_given_up_and_the_running_study_is_joined_again(gated):
    gated.client.configure("ServerAliveInterval 2", "ServerAliveCountMax 3")

    def go_silent(done):
        if list(gated.out.glob("runs/*.zip")):
            gated.wait_for_the_first_run()
            gated.client.cable.is_silent = True

    options = {"on": "lab", "out": gated.out, "jobs": 1}
    with pytest.raises(RunError, match="the connection was lost"):
        RemoteStudy(gated.scenario, **options).run(report=False, on_progress=go_silent)
    gated.client.cable.is_silent = False
    gated.client.configure()
    study = RemoteStudy(gated.scenario, **options)
    results = study.run(report=False, on_progress=lambda done: gated.open_the_gate())
    assert gated.begun() == 4
    gated.assert_same_as_here(results)


def test_ctrl_c_stops_the_study_there(gated):
    with gated.command() as command:
        gated.wait_for_the_first_run()
        command.send_signal(signal.SIGINT)
        _, said = command.communicate()
    assert (command.returncode, said[:8]) == (130, "Stopped.")
    assert not gated.job.is_running()


def test_an_edit_after_a_cut_neither_uses_nor_loses_the_runs_that_wait_there(gated):
    with gated.command() as command:
        gated.wait_for_the_first_run()
        command.kill()
    gated.open_the_gate()
    until(lambda: not gated.job.is_running())
    assert len(list(gated.job.results.glob("runs/*.zip"))) >= 3
    gated.edit("helper.py", "ONE_IN = 1", "ONE_IN = 2")
    results = gated.run(on="lab")
    assert (results.summary["lost"] > 0).all()
    gated.edit("helper.py", "ONE_IN = 2", "ONE_IN = 1")
    results = gated.run(on="lab")
    assert gated.begun() == 8
    gated.assert_same_as_here(results)


def test_a_failed_run_stops_no_other_and_names_the_users_own_file(client, tmp_path, capsys):
    project = Project(tmp_path)
    with pytest.raises(ControllerError, match="ZeroDivisionError") as caught:
        project.run(on="lab", seeds=1, settings={"Mine.fault": "print('said there'); 1 / 0"})
    assert ".routelab/studies" not in str(caught.value)
    assert list(caught.value.results.summary["label"]) == ["ospf"]
    assert "said there" in capsys.readouterr().err


def test_a_package_that_the_host_lacks_is_named_with_the_mend(client, tmp_path, monkeypatch):
    project = Project(tmp_path)
    packages = tmp_path / "site-packages"
    packages.mkdir()
    (packages / "only_here.py").touch()
    monkeypatch.syspath_prepend(packages)
    project.edit("mine.py", "import helper", "import helper\n__import__('only' + '_here')")
    with pytest.raises(InputError, match=r"(?s)^lab: .*only_here.* -m pip install NAME"):
        project.run(on="lab")
    assert not project.out.exists()


def test_a_host_and_a_scheduler_together_are_refused():
    with pytest.raises(InputError, match="Give only one"):
        routelab.run("cpn-sorting", on="lab", scheduler="tcp://127.0.0.1:1")
