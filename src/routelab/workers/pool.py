"""Running tasks on this machine: side by side in worker processes, or else in the caller's."""

import itertools
import pickle
import queue
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from routelab.runtime.plan import StackPlan
from routelab.runtime.watchdog import Stalled, stall_seconds
from routelab.workers.watched import WatchedWorker
from routelab.workers.worker import Answer, Failure, Task, perform

Answers = Iterator[tuple[int, Answer]]
"""A task's position and what its worker said, until every task has ended."""


@contextmanager
def in_workers(tasks: Iterable[Task], count: int, prefix: Sequence[str] = ()) -> Iterator[Answers]:
    """The workers start at once. Leaving the `with` block, for any reason, ends them."""
    limit = stall_seconds()
    waiting: queue.SimpleQueue[tuple[int, bytes] | None] = queue.SimpleQueue()
    said: queue.SimpleQueue[tuple[int, Answer] | BaseException] = queue.SimpleQueue()
    numbered = enumerate(tasks)

    def hand_out(most: int) -> int:
        handed = 0
        for position, task in itertools.islice(numbered, most):
            waiting.put((position, pickle.dumps(task, pickle.HIGHEST_PROTOCOL)))
            handed += 1
        return handed

    def serve(worker: WatchedWorker) -> None:
        try:
            worker.wait_until_ready()  # or it would keep a task from one that is
            for position, task in iter(waiting.get, None):
                outcome = worker.perform(task, lambda share: said.put((position, share)))  # noqa: B023
                said.put((position, outcome))
                del outcome
        except BaseException as error:  # such as a process that cannot be started
            said.put(error)

    def answers(unfinished: int) -> Answers:
        while unfinished:
            try:
                message = said.get(timeout=0.2)  # or Windows would not hear Ctrl-C
            except queue.Empty:
                continue
            if isinstance(message, BaseException):
                raise message
            yield message
            if not isinstance(message[1], float):
                unfinished += hand_out(1) - 1

    workers: list[WatchedWorker] = []
    threads: list[threading.Thread] = []
    try:
        for _ in range(count):
            workers.append(WatchedWorker(limit, prefix))
            threads.append(threading.Thread(target=serve, args=(workers[-1],), daemon=True))
            threads[-1].start()
        # Few at a time, so that finished runs do not pile up in memory faster than they are stored.
        yield answers(hand_out(count + max(1, count // 2)))
    finally:
        for worker in workers:
            worker.stop()
            waiting.put(None)
        for thread in threads:
            thread.join()
        for worker in workers:
            worker.close()


@contextmanager
def in_this_process(tasks: Iterable[Task]) -> Iterator[Answers]:
    """One by one, where a debugger can follow. Quitting the debugger ends them all.

    Once an entry has hung, the user is spared the wait for its other seeds.
    """
    hung: list[tuple[StackPlan, Failure]] = []

    def outcome(task: Task) -> Answer:
        for stack, failure in hung:
            if stack is task.stack:
                first_line = failure.cause.partition("\n")[0]
                return replace(failure, cause=f"{first_line}\nSo this run was not tried.")
        try:
            return perform(task, lambda share: None)
        except Exception as error:
            if isinstance(error.__cause__, Stalled):
                hung.append((task.stack, Failure.of(error)))
            return Failure.of(error)

    yield enumerate(map(outcome, tasks))
