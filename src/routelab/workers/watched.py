"""A worker process under watch, which is replaced if it dies or its run hangs."""

import contextlib
import io
import pickle
import queue
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from typing import cast

from routelab.runtime.readings import Readings
from routelab.workers import launching
from routelab.workers.worker import BEING_BUILT, Answer, Failure, patience

ATTEMPTS = 2
"""A process may be killed through no fault of its run, so that gets another go."""


class WatchedWorker:
    """Its process starts at once. `prefix` is the command that it runs under."""

    def __init__(self, limit: int, prefix: Sequence[str] = ()) -> None:
        self._limit, self._prefix = limit, prefix
        self._is_stopped, self._lock = False, threading.Lock()
        self._process = launching.launch(prefix)

    def wait_until_ready(self) -> None:
        """Or until its process has ended."""
        cast(io.BufferedReader, self._process.stdout).peek()

    def perform(self, task: bytes, tell_progress: Callable[[float], None]) -> Readings | Failure:
        """`task` is a pickled `Task`."""
        for _ in range(ATTEMPTS):
            with self._lock:
                if self._is_stopped:
                    break
                if self._process.poll() is not None:
                    self.close()
                    self._process = launching.launch(self._prefix)
            if (outcome := self._attempt(task, tell_progress)) is not None:
                return outcome
        return Failure(_how_it_ended(self._process.wait()))

    def stop(self) -> None:
        """From any thread. A `perform` that is under way returns."""
        with self._lock:
            self._is_stopped = True
            self._process.kill()

    def close(self) -> None:
        launching.end(self._process)

    def _attempt(
        self, task: bytes, tell_progress: Callable[[float], None]
    ) -> Readings | Failure | None:
        """None if the process died."""
        answers: queue.SimpleQueue[Answer | None] = queue.SimpleQueue()
        talk = threading.Thread(target=self._talk, args=(task, answers.put), daemon=True)
        talk.start()
        watch = StallWatch(self._limit)
        while not watch.has_stalled():
            try:
                answer = answers.get(timeout=0.2)
            except queue.Empty:
                continue
            if not isinstance(answer, float):
                return answer
            watch.hear(answer)
            tell_progress(max(0.0, answer))
        self._process.kill()
        talk.join()
        self._process.wait()
        return Failure(watch.cause())

    def _talk(self, task: bytes, tell: Callable[[Answer | None], None]) -> None:
        process = self._process
        assert process.stdin is not None
        assert process.stdout is not None
        try:
            pickle.dump(self._limit, process.stdin)
            process.stdin.write(task)
            process.stdin.flush()
            while isinstance(answer := pickle.load(process.stdout), float):
                tell(answer)
        except Exception:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(timeout=1)  # so that its own ending is the one that is told
            process.kill()
            process.wait()
            answer = None
        tell(answer)


class StallWatch:
    """Notices a run whose clock has stopped. Building it and reading it may take longer."""

    def __init__(self, limit: int) -> None:
        self._limit, self._share = limit, BEING_BUILT
        self._last_look, self._stood_still = time.monotonic(), 0.0

    def hear(self, share: float) -> None:
        if share > self._share:
            self._share, self._stood_still = share, 0.0

    def has_stalled(self) -> bool:
        now = time.monotonic()
        self._stood_still += min(now - self._last_look, 1)  # a longer gap means that we were away
        self._last_look = now
        return self._stood_still > self._limit_now()

    def _limit_now(self) -> float:
        return patience(self._limit, self._share)

    def cause(self) -> str:
        return (
            f"its clock stood still for {self._limit_now():g} s, so it was ended. "
            "If it is only slow, set ROUTELAB_STALL_SECONDS higher."
        )


def _how_it_ended(status: int) -> str:
    if status >= 0:
        return f"its process ended with status {status}."
    name = signal.Signals(-status).name
    hint = "Did memory run out?" if name == "SIGKILL" else "Any message above is its own."
    return f"its process was ended by {name}. {hint}"
