"""Running tasks on a Dask cluster.

A Dask worker does no run itself. Each of its threads watches a worker process of ours, as a study
on one machine does, so a run that hangs or crashes cannot take the Dask worker with it.
"""

import copy
import importlib
import io
import itertools
import json
import logging
import os
import pickle
import secrets
import threading
import time
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from routelab.backends import backend_named
from routelab.errors import InputError, RunError
from routelab.runtime.readings import Readings
from routelab.runtime.watchdog import stall_seconds
from routelab.store import keys
from routelab.study.parcel import Layout, check_unsent, extract
from routelab.usercode import FileCode
from routelab.usercode.data_files import file_digest
from routelab.workers.pool import Answers
from routelab.workers.watched import WatchedWorker
from routelab.workers.worker import Failure, Task

CONNECT_SECONDS = 10
FEWEST_WAITING = 64
"""Tasks that the scheduler is given at a time, at least. An adaptive cluster grows to meet them."""
MUST_MATCH = ("code", "python")

_log = logging.getLogger("routelab")


class Cluster:
    def __init__(self, address: str, backends: Sequence[str]) -> None:
        self.address, self.backends = address, list(backends)
        self.threads = 1
        self._versions: dict[str, str] = {}

    def versions(self) -> dict[str, str]:
        """Those of its workers. Raises `InputError` unless they all have this routelab."""
        with self._client() as client:
            try:
                found = client.run(_versions_there, self.backends)
                if not found:
                    _log.warning("%s has no worker yet. Waiting for the first.", self.address)
                    first = client.submit(_versions_there, self.backends, pure=False)
                    found = {"its first worker": first.result()}
            except InputError as error:
                raise self._refusal(f"on a worker: {error}") from None
            except Exception as error:
                reason = f"a worker cannot load this routelab ({error!r:.200})"
                raise self._refusal(f"{reason}. Install the same one there.") from None
            self.threads = max(1, sum(client.nthreads().values()))
        here, first = keys.versions_here({}), next(iter(found.values()))
        self._versions = first | {name: here[name] for name in MUST_MATCH}
        for worker, versions in found.items():
            if difference := _difference(worker, versions, self._versions):
                raise self._refusal(difference)
        return dict(self._versions)

    @contextmanager
    def performing(
        self, tasks: Iterable[Task], layout: Layout, unsent: dict[str, str]
    ) -> Iterator[Answers]:
        """`unsent` has the digest of each file that the workers must have already."""
        name = f"routelab-{secrets.token_hex(8)}"
        terms = Terms(name, self.backends, self._versions, unsent, stall_seconds())
        with self._client() as client, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # A task, since what is scattered is lost with the worker that holds it.
            parcel = client.submit(bytes, layout.zipped(), key=f"{name}-files")
            submitted = (
                client.submit(_perform, terms, parcel, _pickled(task, layout), key=(name, position))
                for position, task in enumerate(tasks)
            )
            yield self._answers(client, submitted)

    def _answers(self, client: Any, submitted: Iterator[Any]) -> Answers:
        try:
            yield from self._outcomes(client, submitted)
        except InputError as error:
            raise self._refusal(f"{error} Finished runs are kept.") from None
        except Exception as error:  # Dask has many ways to say that it cannot go on
            raise RunError(
                f"--scheduler {self.address}: the cluster failed or was lost ({error!r:.200}). "
                "Finished runs are kept, and the same command does the rest."
            ) from None

    def _outcomes(self, client: Any, submitted: Iterator[Any]) -> Answers:
        dask = _distributed()
        under_way, count, last_count = dask.as_completed(loop=client.loop), 0, time.monotonic()
        while True:
            if time.monotonic() - last_count > 5:
                self.threads, last_count = sum(client.nthreads().values()), time.monotonic()
            room = max(FEWEST_WAITING, 3 * self.threads) - count
            for future in itertools.islice(submitted, max(0, room)):
                under_way.add(future)
                count += 1
            if not count:
                return
            future, count = next(under_way), count - 1
            try:
                outcome = future.result()
            except dask.KilledWorker:
                outcome = Failure("each Dask worker that took it died. Did memory run out?")
            future.release()
            yield future.key[1], outcome

    @contextmanager
    def _client(self) -> Iterator[Any]:
        dask, is_file = _distributed(), self.address.endswith(".json")
        try:
            # First, since a client that fails on these is slow to end, and noisy.
            address = (
                json.loads(Path(self.address).read_bytes())["address"] if is_file else self.address
            )
            dask.comm.get_address_host_port(address)
        except (OSError, ValueError, LookupError, TypeError):
            mend = "give an address such as tcp://HOST:8786, or a scheduler's file."
            raise self._refusal(mend) from None
        try:
            client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, TypeError, RuntimeError) as error:
            raise self._refusal(f"no scheduler answers there: {error}.") from None
        log = logging.getLogger("distributed.client")
        log.addFilter(_has_no_traceback)  # what goes wrong is said once, by us
        try:
            with client:
                yield client
        finally:
            log.removeFilter(_has_no_traceback)

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"--scheduler {self.address}: {reason}")


def _distributed() -> Any:
    try:
        return importlib.import_module("distributed")
    except ImportError:
        mend = "In routelab's folder, run: pip install '.[cluster]'"
        raise InputError(f"--scheduler needs Dask. {mend}") from None


def _has_no_traceback(record: logging.LogRecord) -> bool:
    return record.exc_info is None


def _difference(worker: str, versions: Mapping[str, str], wanted: Mapping[str, str]) -> str | None:
    for name, version in wanted.items():
        if versions.get(name) != version:
            what = "routelab" if name == "code" else name
            whose = "this machine" if name in MUST_MATCH else "another worker"
            return (
                f"{worker} has another {what} ({versions.get(name)}) than {whose} ({version}). "
                "Install the same one there, and start it again."
            )
    return None


def _pickled(task: Task, layout: Layout) -> bytes:
    """With the folders that it has in the parcel."""

    class Mover(pickle.Pickler):
        def reducer_override(self, thing: Any) -> Any:
            if not isinstance(thing, FileCode):
                return NotImplemented
            snapshot = copy.copy(thing.snapshot)
            way = os.path.relpath(*map(layout.place_of, (snapshot.folder, task.folder)))
            snapshot.folder = Path(way).as_posix()
            return FileCode, (snapshot, thing.is_stored)

    file = io.BytesIO()
    Mover(file, pickle.HIGHEST_PROTOCOL).dump(replace(task, folder=layout.place_of(task.folder)))
    return file.getvalue()


# The rest runs on the Dask workers.


@dataclass(frozen=True)
class Terms:
    """What holds for all the tasks of one study."""

    name: str
    backends: list[str]
    versions: dict[str, str]
    unsent: dict[str, str]
    stall_seconds: int


_idle: dict[str, list[WatchedWorker]] = defaultdict(list)
"""By study, since a library that one has imported may be edited before the next. They end when
another study begins, or with the Dask worker, when their input closes."""
_folders: dict[str, Path] = {}
_setting_up = threading.Lock()


def _versions_there(backends: Sequence[str]) -> dict[str, str]:
    return keys.versions_here({name: backend_named(name).version() for name in backends})


def _perform(terms: Terms, parcel: bytes, pickled: bytes) -> Readings | Failure:
    with _setting_up:
        folder = _folders.get(terms.name) or _set_up(terms, parcel)
        idle = _idle[terms.name]
        worker = idle.pop() if idle else WatchedWorker(terms.stall_seconds)
    task = pickle.loads(pickled)
    placed = pickle.dumps(replace(task, folder=str(folder / task.folder)), pickle.HIGHEST_PROTOCOL)
    outcome = worker.perform(placed, lambda share: None)
    idle.append(worker)
    return outcome


def _set_up(terms: Terms, parcel: bytes) -> Path:
    """A worker may have joined since the study began, so it is checked again."""
    worker = _distributed().get_worker()
    if difference := _difference(worker.address, _versions_there(terms.backends), terms.versions):
        raise InputError(difference)
    here = {name: file_digest(Path(name)) for name in terms.unsent if Path(name).is_file()}
    check_unsent(worker.address, terms.unsent, here)
    for idle in _idle.values():
        while idle:
            idle.pop().close()
    folder = Path(worker.local_directory, terms.name).absolute()  # Dask removes it in the end
    extract(parcel, folder)
    _folders[terms.name] = folder
    return folder
