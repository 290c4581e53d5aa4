"""The report's tables about runs in real time: their timing, and the user's own commands."""

from routelab.analysis.findings import Findings
from routelab.analysis.own_metrics import PREFIX
from routelab.analysis.table import Column, Table, text
from routelab.analysis.tables import ENTRY, FLOW
from routelab.analysis.wording import NOTHING, count, number
from routelab.store import Results

MOST_COMMAND_ROWS = 40
TIMING = {
    "lateness_mean_ms": "Mean lateness (ms)",
    "lateness_p50_ms": "Median (ms)",
    "lateness_p99_ms": "99th percentile (ms)",
    "event_lateness_ms": "Latest event (ms)",
}
COUNTS = {"machine_drops": "Dropped by the machine", "malformed": "Malformed"}


def timing_table(results: Results) -> Table | None:
    """The worst of all runs, the invalid ones too."""
    runs = results.summary.reindex(columns=["backend", "label", "valid", *TIMING, *COUNTS]).dropna()
    if runs.empty:
        return None
    rows = runs.groupby(["backend", "label"], sort=False, as_index=False).agg(
        runs=("valid", "size"),
        invalid=("valid", lambda valid: int((~valid).sum())),
        **{name: (name, "max") for name in TIMING | COUNTS},
    )
    columns = [
        text("Entry", ["label", "backend"], "{} on {}".format),
        *(Column("Runs", "runs", count), Column("Invalid", "invalid", count)),
        *(Column(heading, name) for name, heading in TIMING.items()),
        *(Column(heading, name, count) for name, heading in COUNTS.items()),
    ]
    return Table("How well the machine kept up", rows, columns)


def commands_table(findings: Findings) -> Table | None:
    flows = findings.own(findings.results.flows)
    if "client_status" not in flows:
        return None
    metrics = [name for name in flows.columns if name.startswith(PREFIX)]
    clients = flows.dropna(subset="client_status")
    rows = clients.groupby([*FLOW.names, "label"], as_index=False).agg(
        runs=("run", "size"),
        succeeded=("client_status", lambda status: int((status == 0).sum())),
        **{name: (name, "mean") for name in metrics},
        **{f"runs_with_{name}": (name, "count") for name in metrics},
    )
    columns = [
        *(FLOW, ENTRY, Column("Status 0", ["succeeded", "runs"], "{} of {}".format)),
        *(Column(x.removeprefix(PREFIX), [x, f"runs_with_{x}", "runs"], _mean) for x in metrics),
    ]
    return Table("Commands", rows, columns, most_rows=MOST_COMMAND_ROWS)


def _mean(mean: float, known: int, runs: int) -> str:
    if not known:
        return NOTHING
    return number(mean) if known == runs else f"{number(mean)} ({known} of {runs})"
