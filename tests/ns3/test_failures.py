"""ns-3 may abort or stall. The user gets an error, and keeps what was finished."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

from routelab import RunError, Study, load_scenario


@pytest.mark.parametrize(
    ("sign", "message"), [(signal.SIGABRT, "ended by SIGABRT"), (signal.SIGSTOP, "stood still")]
)
def test_a_run_that_aborts_or_stalls_is_named(tmp_path, monkeypatch, sign, message):
    monkeypatch.setenv("ROUTELAB_STALL_SECONDS", "3")
    scenario = load_scenario(
        "cpn-sorting", settings={"duration": "40s", "seeds": 1, "baseline": False}
    )
    study = Study(scenario, backend="ns3", out=tmp_path, jobs=1)

    def in_the_second_run(done):
        if 1 < done < 2:
            for thread in Path("/proc/self/task").iterdir():
                with contextlib.suppress(OSError):  # it may have ended since
                    for child in (thread / "children").read_text().split():
                        if b"workers.worker" in Path(f"/proc/{child}/cmdline").read_bytes():
                            os.kill(int(child), sign)

    with pytest.raises(RunError, match=f"run no-sorting-ns3-1 failed: .*{message}"):
        study.run(report=False, on_progress=in_the_second_run)
    assert study.forecast().already_done == len(study.manifest.runs) - 1
