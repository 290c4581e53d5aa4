"""Opening Mininet's prompt on a scenario, in a process with namespaces of its own."""

import pickle
import signal
import subprocess
import tempfile

from routelab.backends import backend_named
from routelab.scenarios import Scenario
from routelab.workers.launching import python_command


def open_shell(scenario: Scenario) -> int:
    """With its first entry and seed, on this terminal. Returns the exit status."""
    backend, plan, entry = backend_named("mininet"), scenario.plan(), scenario.entries()[0]
    stack = entry.stack(plan)
    backend.check(plan)
    backend.check_stacks(plan, [stack])
    backend.version()
    print(f"Starting {scenario.name} under {entry.label}...", flush=True)
    with tempfile.TemporaryFile() as task:
        pickle.dump((plan, stack, scenario.first_seed), task)
        task.seek(0)
        python = python_command("routelab.backends.mininet.shell", str(task.fileno()))
        before = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the prompt
        try:
            return subprocess.call([*backend.worker_prefix(), *python], pass_fds=[task.fileno()])
        finally:
            signal.signal(signal.SIGINT, before)
