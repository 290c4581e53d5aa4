"""Starting worker processes.

They are fresh interpreters, as on Windows. Unlike `multiprocessing`, they do not import the user's
script again, and the death of one is known as the failure of one task.
"""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from subprocess import PIPE

Process = subprocess.Popen[bytes]

_spares: list[Process] = []


def python_command(module: str, arguments: str = "") -> list[str]:
    """Calls a module's `main` in a new interpreter that finds modules exactly where we do."""
    start = (
        "import gc, sys; sys.path[:] = sys.argv[1:]; "
        f"gc.disable(); from {module} import main; gc.enable(); main({arguments})"
    )
    return [sys.executable, "-c", start, *map(os.path.abspath, sys.path)]


def launch(prefix: Sequence[str] = ()) -> Process:
    """A worker that runs under the command `prefix`."""
    command = [*prefix, *python_command("routelab.workers.worker")]
    if _spares and _spares[-1].args == command:
        return _spares.pop()
    # In a session of its own, so that Ctrl-C reaches only the study.
    return subprocess.Popen(command, stdin=PIPE, stdout=PIPE, start_new_session=True)


def end(process: Process) -> None:
    process.kill()
    with contextlib.suppress(OSError), process:  # closes its pipes and waits for it
        pass


@contextlib.contextmanager
def head_start() -> Iterator[None]:
    """Start a worker now for the next `launch`, so that it imports while this process does."""
    _spares.append(launch())
    try:
        yield
    finally:
        while _spares:
            end(_spares.pop())
