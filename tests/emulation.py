"""Running things on the real Mininet."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from routelab import InputError, Routing, Scenario, Study
from routelab.backends.mininet import Mininet, needs

QUICK = {"hello_interval": "1s", "retransmit_interval": "3s", "lsa_interval": "0s"}
FRR = Routing(name="ospf", **QUICK)
MODEL = Routing(name="ospf", label="model", on_mininet="model", **QUICK)


def _lack():
    try:
        Mininet().version()
    except InputError as error:
        return str(error)
    return ""


needs_mininet = pytest.mark.skipif(bool(lack := _lack()), reason=lack)
in_real_time = [needs_mininet, pytest.mark.real_time]


class SideBySide(Study):
    """Its emulations run at once, to save time. Each must be light."""

    def _do_runs(self, left, *listeners):
        do_runs = super()._do_runs
        do_runs([run for run in left if run.backend != "mininet"], *listeners)
        with ThreadPoolExecutor(len(left)) as threads:
            live = ([run] for run in left if run.backend == "mininet")
            list(threads.map(lambda runs: do_runs(runs, *listeners), live))


def emulate(out, topology, flows, duration, routing, backend=("sim", "mininet"), **others):
    pcap, report = (others.pop(key, False) for key in ("pcap", "report"))
    scenario = Scenario(
        topology=topology, flows=flows, duration=duration, routing=routing, seeds=1, **others
    )
    return SideBySide(scenario, backend=backend, out=out, pcap=pcap).run(report=report)


def isolated(function, *arguments, timeout=150):
    """Call a test module's function as process 1 of private namespaces. Both ways in JSON."""
    code = (
        "import json, os, sys; module, name, arguments, *sys.path[:] = sys.argv[1:];"
        "print(json.dumps(getattr(__import__(module), name)(*json.loads(arguments))), flush=True);"
        "os._exit(0)"
    )
    path = Path(function.__code__.co_filename)
    call = [path.stem, function.__name__, json.dumps(arguments), *sys.path, path.parent]
    command = [*needs.isolation(), sys.executable, "-c", code, *call]
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def live_run(scenario, captures=None):
    """The first entry's run, built and not yet started. For use under `isolated`."""
    plan = scenario.plan()
    return Mininet().run_class()(plan, scenario.entries()[0].stack(plan), 1, captures)
