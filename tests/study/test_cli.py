import importlib.metadata
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from routelab.workers import launching

COMMAND = [sys.executable, "-m", "routelab"]
SHORT = ["cpn-disturbance", "--set", "duration=8s", "--set", "events.0.at=4s", "--seeds", "2"]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="finds the workers through /proc")


@pytest.fixture
def routelab(tmp_path):
    def call(*arguments, status=0):
        done = subprocess.run([*COMMAND, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout if status == 0 else done.stderr

    return call


def test_run_writes_tables_and_a_report_that_report_writes_again(routelab, tmp_path):
    output = routelab("run", *SHORT, "--first-seed", "5")
    folder = tmp_path / "results" / "cpn-disturbance"
    summary = pd.read_csv(folder / "summary.csv")
    assert summary.run.tolist() == ["cpn-sim-5", "ospf-sim-5", "cpn-sim-6", "ospf-sim-6"]
    assert output.startswith("4 runs, about")
    assert output.endswith("report.html\n")
    totals = summary.groupby("label")[["control_bytes", "data_bytes"]].sum().loc["cpn"]
    assert f" {100 * totals.control_bytes / totals.data_bytes:.3f}\n" in output
    report = (folder / "report.html").read_bytes()
    (folder / "report.html").unlink()
    routelab("report", str(folder))
    assert (folder / "report.html").read_bytes() == report


def test_a_dry_run_says_what_would_be_done_and_writes_nothing(routelab, tmp_path):
    output = routelab("run", "cpn-smart-packets", "--dry-run", "--no-baseline")
    assert output.startswith("80 runs")
    assert "busiest link" in output
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "cpn-disturbence"], "Did you mean 'cpn-disturbance'?"),
        (["run", "nowhere/study.toml"], "nowhere/study.toml: there is no such file"),
        (["run", *SHORT, "--set", "flows.rate=-1kbps"], "flows[0].rate: '-1kbps' is negative"),
        (["run", *SHORT, "--set", "warmup"], "write KEY=VALUE"),
        (["run", *SHORT, "--routing", "cpm"], "Did you mean 'cpn'?"),
        (["run", *SHORT, "--backend", "simm"], "Did you mean 'sim'?"),
        (["run", *SHORT, "--jobs", "0"], "Give 1 or more"),
        (["report", "nowhere"], "manifest.json"),
        (["topology", "nowhere.csv"], "nowhere.csv"),
    ],
)
def test_bad_input_exits_2_with_one_line(routelab, tmp_path, arguments, message):
    [line] = routelab(*arguments, status=2).splitlines()
    assert message in line
    assert list(tmp_path.iterdir()) == []


def test_topology_counts_and_exports(routelab):
    facts = json.loads(routelab("topology", "switch46", "--json", "--export", "out.csv"))
    again = json.loads(routelab("topology", "out.csv", "--json"))
    assert (facts["nodes"], facts["links"], facts["diameter_hops"]) == (46, 74, 9)
    assert (again["nodes"], again["links"], again["delay_ms"]) == (46, 74, facts["delay_ms"])
    assert "does not exist yet" in routelab("topology", "switch46", "--export", "out.csv", status=2)


def test_list_names_what_is_bundled(routelab):
    assert {"cpn-disturbance", "switch46", "cpn", "ospf", "sim"} <= set(routelab("list").split())


def test_it_tells_its_version(routelab):
    assert routelab("--version").split() == ["routelab", importlib.metadata.version("routelab")]


def test_help_imports_nothing_heavy():
    check = "import sys, routelab.cli; print({'numpy', 'pandas', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.fixture
def long_study(tmp_path):
    """A study that has stored one run and has many to go, with its workers' process ids."""
    arguments = ["run", "cpn-disturbance", "--jobs", "2", "--out", "out", "--no-report"]
    arguments += ["--set", "duration=300s", "--seeds", "10"]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, *arguments], cwd=tmp_path, **pipes) as study:
        wait_for(lambda: list(tmp_path.glob("out/runs/*.zip")))
        workers = Path(f"/proc/{study.pid}/task/{study.pid}/children").read_text().split()
        assert len(workers) == 2
        yield study, list(map(int, workers)), arguments
        study.kill()


@linux_only
def test_ctrl_c_stops_cleanly_and_the_same_command_does_the_rest(long_study, routelab, tmp_path):
    study, workers, arguments = long_study
    study.send_signal(signal.SIGINT)
    [line] = study.communicate(timeout=20)[1].splitlines()
    assert (study.returncode, line.split(".")[0]) == (130, "Stopped")
    assert not any(map(is_running, workers))
    assert "not finished" in routelab("report", "out", status=2)
    assert "already done" in routelab(*arguments)
    assert len(pd.read_csv(tmp_path / "out" / "summary.csv")) == 20


@linux_only
def test_the_run_of_a_worker_that_is_killed_is_done_again(long_study, tmp_path):
    study, workers, _ = long_study
    os.kill(workers[0], signal.SIGKILL)
    assert (study.communicate(timeout=120)[1], study.returncode) == ("", 0)
    assert len(pd.read_csv(tmp_path / "out" / "summary.csv")) == 20


@linux_only
def test_workers_end_when_the_study_is_killed(long_study):
    study, workers, _ = long_study
    study.kill()
    assert wait_for(lambda: not any(map(is_running, workers)))


def test_a_worker_imports_neither_scenarios_nor_the_store():
    heavy = "{'routelab.scenarios', 'routelab.store', 'routelab.theory', 'pandas'}"
    check = f"import sys, routelab.workers.worker; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"


def test_the_worker_with_a_head_start_is_used_or_else_ended():
    with launching.head_start():
        (unused,) = launching._spares
    with launching.head_start():
        (spare,) = launching._spares
        assert launching.launch() is spare
    assert (unused.poll() is None, spare.poll() is None) == (False, True)
    launching.end(spare)
