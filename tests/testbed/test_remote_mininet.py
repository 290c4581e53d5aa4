"""Mininet on a host, from a machine that has none."""

import re
import subprocess
import sys

import pytest
from emulation import needs_mininet
from loopback import until
from projects import Project

import routelab
from routelab import InputError, RemoteStudy, RunError
from routelab.backends.mininet import Mininet

pytestmark = needs_mininet  # nothing here is timed, so the machine may be busy

SCENARIO = """
topology = "links.csv"
duration = "1.5s"
seeds = 1
files = ["say it.sh"]
routing = { name = "ospf", on_mininet = "model" }

[[flows]]
model = "command"
source = "A"
destination = "B"
client = "ping -c 1 {server} && './say it.sh'"
metrics = { answer = "answer" }
"""


@pytest.fixture
def project(client, tmp_path):
    project = Project(tmp_path)
    project.scenario.write_text(SCENARIO)
    (project.folder / "say it.sh").write_text("""#!/bin/sh\necho '{"answer": 42}'\n""")
    (project.folder / "say it.sh").chmod(0o755)
    return project


def test_programs_are_sent_and_their_output_and_captures_come_back(project, monkeypatch):
    for check in ("needs", "version", "check", "check_stacks"):
        monkeypatch.setattr(Mininet, check, lambda *_: pytest.fail("this machine was asked"))
    results = project.run(on="lab", backend="mininet", pcap=True)
    assert results.flows["metric_answer"].dropna().tolist() == [42]
    assert any("1 received" in path.read_text() for path in project.out.glob("commands/*/*"))
    (capture,) = project.out.glob("pcap/*/*.pcap")
    assert capture.stat().st_size > 24
    assert "FRR" in results.manifest.versions["mininet"]

    monkeypatch.setenv("ROUTELAB_HOPS_A_SECOND", "1000")
    with pytest.raises(InputError, match=r"^lab: .*packet-hops"):
        routelab.run("switch46-load", backend="mininet", on="lab")


def test_commands_with_no_files_are_picked_up_after_a_cut_but_never_reused(project, client):
    project.edit("study.toml", 'files = ["say it.sh"]\n', "")
    project.edit("study.toml", "seeds = 1", "seeds = 2")

    def study():
        return RemoteStudy(project.scenario, on="lab", backend="mininet", out=project.out)

    def cut(done):
        if list(project.out.glob("runs/*.zip")):
            client.cable.cut()

    first = study()
    with pytest.raises(RunError, match="the connection was lost"):
        first.run(report=False, on_progress=cut)
    second = study()
    assert second.manifest.runs == first.manifest.runs
    assert len(second.run(report=False).summary) == 2
    third = study()
    third.close()
    assert not {run.key for run in third.manifest.runs} & {run.key for run in first.manifest.runs}


def test_the_prompt_takes_piped_commands(project, client):
    done = subprocess.run(
        [sys.executable, "-m", "routelab", "shell", project.scenario, "--on", "lab"],
        input="A ping -c 2 -i 0.1 B\nlink A B silent\nA ping -c 1 -W 0.3 B\n",
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    assert re.findall(r" (\d) received", done.stdout + done.stderr) == ["2", "0"]
    until(lambda: not list(client.sshd.home.glob(".routelab/tmp*")))  # other tests' come and go
