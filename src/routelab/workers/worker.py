"""A worker process: it takes tasks on standard input, and answers on standard output.

A compiled loop cannot be interrupted, so runs happen here, where the study can end them.
"""

import contextlib
import gc
import importlib
import os
import pickle
import shutil
import signal
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from routelab.backends import BACKENDS
from routelab.errors import ControllerError, InputError, RunError
from routelab.imports import no_garbage_collection
from routelab.runtime.plan import Plan, StackPlan
from routelab.runtime.readings import Readings
from routelab.usercode.reads import noting_reads
from routelab.usercode.seeding import seeded_libraries

BUILDING_PATIENCE = 30
"""In stall limits, while a run is built or read. Building may mean compiling."""
BEING_BUILT = -1.0


@dataclass(frozen=True)
class Task:
    backend: str
    plan: Plan
    stack: StackPlan
    seed: int
    captures: Path | None
    folder: str
    """Where it runs, so that a user's code finds its files."""


@dataclass(frozen=True)
class Failure:
    cause: str
    is_users: bool = False
    """Whether a user's controller or shaper is at fault."""

    @classmethod
    def of(cls, error: Exception) -> Self:
        if isinstance(error, RunError | InputError):
            return cls(str(error), isinstance(error, ControllerError))
        place = traceback.extract_tb(error.__traceback__)[-1]
        return cls(f"{type(error).__name__}: {error} ({place.filename}, line {place.lineno})")


Answer = float | Readings | Failure
"""The share of the run that is done, from 0 once it is built to 1; and then how it ended."""


def perform(task: Task, tell_progress: Callable[[float], None]) -> Readings:
    run_class = BACKENDS[task.backend].run_class()
    if task.captures:  # an attempt whose process died may have left some
        shutil.rmtree(task.captures, ignore_errors=True)
    with (
        contextlib.chdir(task.folder),
        noting_reads(task.stack) as files_read,
        seeded_libraries(task.stack, task.seed),
    ):
        run = run_class(task.plan, task.stack, task.seed, task.captures)
        run.on_progress = lambda now: tell_progress(now / task.plan.duration)
        tell_progress(0.0)
        run.advance(task.plan.duration)
        tell_progress(1.0)
        readings = run.finish()
    return replace(readings, files_read=files_read)


def patience(stall_seconds: int, share: float) -> int:
    """How long a run that has got this far may say nothing."""
    return stall_seconds * (1 if 0 <= share < 1 else BUILDING_PATIENCE)


def _end_unless_heard_from(seconds: int) -> None:
    """So that a hung run does not outlive a study that was killed. 0 waits for ever."""
    if hasattr(signal, "alarm"):
        signal.alarm(min(seconds, 2**30))


def _no_debugger(*arguments: object, **keywords: object) -> None:
    raise RuntimeError("a debugger cannot reach a worker. Use --jobs 1, on sim or ns3")


def _warm_up() -> None:
    """Import what every run needs, and spare the garbage collector from ever looking at it."""
    with no_garbage_collection():
        for module in ("routelab.compiled.toolchain", "routelab.controllers"):
            importlib.import_module(module)
        gc.freeze()


def main() -> None:
    """It says `BEING_BUILT` once it is ready. Each task comes after its limit for a stall."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the study hears Ctrl-C, and ends its workers
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a controller may print
    sys.stdout = sys.stderr  # which keeps no lines back, to be lost when the worker is ended
    sys.breakpointhook = _no_debugger
    stall_seconds = 0

    def answer(message: Answer) -> None:
        wait = patience(stall_seconds, message) if isinstance(message, float) else 0
        _end_unless_heard_from(3 * wait)
        try:
            pickle.dump(message, answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()
        except OSError:  # the study is gone
            os._exit(1)

    _warm_up()
    answer(BEING_BUILT)
    while True:
        try:
            stall_seconds = pickle.load(sys.stdin.buffer)
            task = pickle.load(sys.stdin.buffer)
        except (EOFError, pickle.UnpicklingError):
            return
        _end_unless_heard_from(3 * patience(stall_seconds, BEING_BUILT))
        try:
            answer(perform(task, answer))
        except Exception as error:
            answer(Failure.of(error))
