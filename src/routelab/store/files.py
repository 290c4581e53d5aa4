"""The files of a result folder, and how each is written and read."""

import hashlib
import os
import re
import urllib.parse
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from routelab.topologies.table import guarded, unguarded

if TYPE_CHECKING:
    import pandas as pd

RUN_TABLES = {
    "summary": "summary.csv",
    "flows": "flows.csv",
    "links": "links.csv",
    "timeline": "timeline.parquet",
    "overhead": "overhead.parquet",
    "routes": "routes.parquet",
    "link_history": "link_history.parquet",
    "route_history": "route_history.parquet",
}
TABLES = RUN_TABLES | {"best_routes": "best_routes.parquet"}
YARDSTICKS = "yardsticks.csv"
"""Only a loaded network has it."""
FAILURES = "failures.csv"
"""Only a scenario with random failures has it."""
LAYER_TABLES = ("routing_*.parquet", "shaping_*.parquet")
"""Only some controllers and shapers make these, so only some runs have rows in them."""
REPORT = "report.html"
FAILED_RUNS = "failed_runs.csv"
STATES, OUTPUTS, POINT_REPORTS, EXPORTED = "state", "commands", "points", "exported"
ASSEMBLED = (*TABLES.values(), YARDSTICKS, FAILURES, *LAYER_TABLES, FAILED_RUNS, REPORT, EXPORTED)
SHARED_FOLDERS = (POINT_REPORTS, STATES, OUTPUTS)
"""A study has a file or a folder in these for each run or point. A user may have others."""
MANIFEST = "manifest.json"
RUNS, CAPTURES, EARLIER = "runs", "pcap", "earlier"
LOCK = ".routelab-lock"
LEFTOVERS = (
    *(f".{name}.*.partial" for name in (*ASSEMBLED, MANIFEST)),
    *(f"{RUNS}/.*.partial", f"{STATES}/.*.json.*.partial", f"{POINT_REPORTS}/.*.html.*.partial"),
)
"""What a study that was killed may leave. A user's own files may lie beside them."""

POINT = "point"
TEXT_COLUMNS = (
    *("run", "label", "backend", "routing", "shaping"),
    *("source", "destination", "target", "model", "router", "neighbour", "cause"),
)
ROWS_AT_ONCE = 2**20
LONGEST_NAME = 220
"""File systems allow 255 bytes, and a file's name is longer while it is written."""


def state_file(folder: Path, run: str) -> Path:
    """Named after its run, with what a file's name cannot hold written as in a URL."""
    name = urllib.parse.quote(run, safe="+")
    if len(name) > LONGEST_NAME:  # its end, with the seed, is the more telling
        name = f"{hashlib.sha256(name.encode()).hexdigest()[:16]}-{file_name_for(run[-30:])}"
    return folder / STATES / f"{name}.json"


def point_report(folder: Path, point: int) -> Path:
    return folder / POINT_REPORTS / f"{point}.html"


def layer_tables_in(folder: Path) -> list[str]:
    return sorted(path.stem for pattern in LAYER_TABLES for path in folder.glob(pattern))


def file_name_for(text: str) -> str:
    """As much of a user's text as is safe in a file's name on every system."""
    return re.sub(r"[^\w-]+", "-", text)[:40].strip("-") or "unnamed"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A place to write, which then becomes `path` in one step, or not at all."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())  # or a power cut could leave the name with nothing behind it
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_csv(path: Path, more_texts: Collection[str]) -> "pd.DataFrame":
    import pandas as pd

    # Read as text, or routers named "NA" and "007" would become nothing and 7.
    texts = dict.fromkeys([*TEXT_COLUMNS, *more_texts], str)
    frame = pd.read_csv(path, dtype=texts, keep_default_na=False, na_values=[""])
    return _map_text(frame, more_texts, unguarded)


def with_text_guarded(frame: "pd.DataFrame", more_texts: Collection[str]) -> "pd.DataFrame":
    """So that a spreadsheet takes no user's text for a formula."""
    return _map_text(frame, more_texts, guarded)


def _map_text(
    frame: "pd.DataFrame", more_texts: Collection[str], change: Callable[[str], str]
) -> "pd.DataFrame":
    changed = {}
    for name in {*TEXT_COLUMNS, *more_texts} & {*frame.columns}:
        if any(change(text) != text for text in frame[name].dropna().unique()):
            changed[name] = frame[name].map(change, na_action="ignore")
    return frame.assign(**changed)
