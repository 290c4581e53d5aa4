"""Telling of the runs that failed, with each cause said once."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from routelab.errors import ControllerError, RunError, counted
from routelab.store import Results, RunRecord
from routelab.store.files import FAILED_RUNS
from routelab.workers.worker import Failure

MOST_CAUSES = 3


class FailedRunsError(RunError):
    """Some runs failed. All others are stored, and are in `results` unless there are none."""

    def __init__(self, message: str, results: Results | None = None) -> None:
        super().__init__(message)
        self.results = results


class FailedControllerError(FailedRunsError, ControllerError):
    """Every failure was the fault of a user's controller or shaper."""


def error_of(
    runs: Sequence[RunRecord],
    failures: Mapping[str, Failure],
    folder: Path,
    results: Results | None,
) -> FailedRunsError:
    """Causes with the same first line are taken for one."""
    causes = {key: failure.cause for key, failure in failures.items()}
    alike: dict[str, list[RunRecord]] = {}
    for run in runs:
        if run.key in causes:
            alike.setdefault(causes[run.key].partition("\n")[0], []).append(run)
    lines = [
        f"{_which(failed, runs)} failed: {causes[failed[0].key]}"
        for failed in list(alike.values())[:MOST_CAUSES]
    ]
    if len(alike) > MOST_CAUSES:
        more = counted(len(alike) - MOST_CAUSES, "more cause")
        lines.append(f"{folder / FAILED_RUNS} has {more}.")
    is_users = all(failure.is_users for failure in failures.values())
    return (FailedControllerError if is_users else FailedRunsError)("\n".join(lines), results)


def _which(failed: Sequence[RunRecord], runs: Sequence[RunRecord]) -> str:
    labels = dict.fromkeys(run.label for run in failed)
    if len(failed) == 1:
        return f"run {failed[0].run}"
    if len(failed) == sum(run.label in labels for run in runs):
        return f"all {len(failed):,} runs of {', '.join(labels)}"
    return f"run {failed[0].run} and {len(failed) - 1:,} more"
