"""On the far side: a study as it came in a parcel."""

import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from routelab.runtime.readings import Readings
from routelab.scenarios import Scenario
from routelab.store import RunRecord
from routelab.study import Study
from routelab.study.parcel import TREE, unpack, working_folder
from routelab.workers.worker import Failure


def enter(parcel: bytes, folder: Path) -> Scenario:
    """Unpack it, and go to what stands for the folder where the user is."""
    scenario = unpack(parcel, folder)
    os.chdir(working_folder(folder))
    return scenario


def with_users_paths(text: str, folder: Path) -> str:
    """A message about files under `folder`, naming them as on the user's machine."""
    return text.replace(str(folder / TREE), "")


class FarStudy(Study):
    def __init__(self, parcel: bytes, folder: Path, **options: Any) -> None:
        super().__init__(enter(parcel, folder), **options)
        self._files = folder
        self.news: list[dict[str, Any]] = []
        """The failures and remarks so far, as plain data."""

    def is_run_here(self, run: RunRecord) -> bool:
        """No debugger can be waiting, and only a worker can be ended whatever it does."""
        return False

    def _keep(self, run: RunRecord, outcome: Readings | Failure) -> None:
        remarks = self.manifest.point(run.point).remarks
        count = len(remarks)
        super()._keep(run, outcome)
        for remark in remarks[count:]:
            self.news.append({"key": run.key, "remark": with_users_paths(remark, self._files)})
        if failure := self.failures.get(run.key):
            failure = replace(failure, cause=with_users_paths(failure.cause, self._files))
            self.news.append({"key": run.key, "failure": asdict(failure)})
