"""The command as a whole: what it leaves on the host, a stalled machine, and the prompt."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from emulation import in_real_time

pytestmark = in_real_time

SCENARIO = """
topology = "links.csv"
duration = "{duration}"
seeds = 1
[routing]
name = "ospf"
hello_interval = "250ms"
retransmit_interval = "3s"
lsa_interval = "0s"
[[flows]]
source = "A"
destination = "New York"
rate = "200pps"
[[flows]]
source = "A"
destination = "New York"
model = "command"
server = "{server}"
client = "setsid sleep 1000 & touch started"
"""
LISTENER = "iperf3 --server"
WITHOUT_ROOT = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]


def launch(folder, *words, duration="1s", server=LISTENER, prefix=(), **options):
    folder.mkdir(exist_ok=True)
    links = "source,target,bandwidth,delay\nA,B,10Mbps,5ms\nB,New York,10Mbps,5ms\n"
    (folder / "links.csv").write_text(links)
    (folder / "s.toml").write_text(SCENARIO.format(duration=duration, server=server))
    words = words or ("run", "s.toml", "--backend", "mininet", "--out", "out")
    return subprocess.Popen(
        [*prefix, sys.executable, "-m", "routelab", *words],
        cwd=folder,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        **options,
    )


def processes_in(folder):
    """All that a run starts has its working folder."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cwd").readlink() == folder:
                found[int(process.name)] = (process / "cmdline").read_text()
    return found


def host_state():
    settings = {}
    for folder in ("net/core", "net/ipv4", "kernel/pty", "fs/inotify"):
        for path in Path("/proc/sys", folder).rglob("*"):
            with contextlib.suppress(OSError):
                if path.stat().st_mode & 0o200:  # the others are counters
                    settings[path] = path.read_text()
    places = ("/sys/class/net", "/run/lock", "/run/frr", "/run/netns", "/var/tmp/frr")
    names = [sorted(Path(place).glob("*")) if os.access(place, os.R_OK) else [] for place in places]
    return settings, names, Path("/proc/self/mountinfo").read_text()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("ending", "status"), [("error", 1), (signal.SIGINT, 130), (signal.SIGKILL, -9)]
)
def test_nothing_is_left_on_the_host(tmp_path, ending, status):
    before = host_state()
    server = "setsid sleep 1000 & exit 1" if ending == "error" else LISTENER
    # CI may have been started with Ctrl-C ignored.
    with launch(
        tmp_path, duration="100s", server=server, prefix=["env", "--default-signal"]
    ) as run:
        if ending != "error":
            wait_for((tmp_path / "started").exists)
            assert sum("ospfd" in line for line in processes_in(tmp_path).values()) == 3
            run.send_signal(ending)
        assert run.wait(120) == status
    wait_for(lambda: not processes_in(tmp_path))
    assert host_state() == before


def test_two_run_at_once_one_without_root_and_leave_nothing(tmp_path):
    before = host_state()
    folders = tmp_path / "as root", tmp_path / "as a user"
    runs = launch(folders[0]), launch(folders[1], prefix=WITHOUT_ROOT)
    for run, folder in zip(runs, folders, strict=True):
        said = run.communicate(timeout=120)[0]
        assert run.returncode == 0, said
        assert pd.read_csv(folder / "out/summary.csv")["delivered"][0] > 100
        wait_for(lambda folder=folder: not processes_in(folder))
    assert host_state() == before


def test_a_run_on_a_stalled_machine_is_invalid(tmp_path):
    with launch(tmp_path, duration="2s") as run:
        wait_for((tmp_path / "started").exists)
        processes = processes_in(tmp_path).items()
        (worker,) = (n for n, line in processes if re.match(r"[^\0]*\0-c\0.*workers.worker", line))
        os.kill(worker, signal.SIGSTOP)
        time.sleep(0.4)
        os.kill(worker, signal.SIGCONT)
        assert "1 of 1 runs on mininet is invalid" in run.communicate(timeout=120)[0]
    summary = pd.read_csv(tmp_path / "out/summary.csv").iloc[0]
    assert not summary["valid"]
    assert summary["lateness_max_ms"] > 300
    assert "No seed is left" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize("routing", ["cpn", "ospf"])
def test_the_prompt_is_on_the_running_network(tmp_path, routing):
    lines = [
        "A ping -c 3 -i 0.1 New_York",
        "B vtysh -c 'show ip ospf neighbor'",
        "pingall",
        "link A B silent",
        "A ping -c 1 -W 0.3 New_York",
    ]
    shell = launch(tmp_path, "shell", "s.toml", "--routing", routing, stdin=subprocess.PIPE)
    said = shell.communicate("\n".join(lines), timeout=120)[0]
    assert shell.returncode == 0, said
    assert re.findall(r" (\d) received", said) == ["3", "0"]
    assert "6/6 received" in said
    assert 20 < float(re.search(r"= ([\d.]+)/", said)[1]) < 25
    assert said.count("Full") == (2 if routing == "ospf" else 0)
    wait_for(lambda: not processes_in(tmp_path))
