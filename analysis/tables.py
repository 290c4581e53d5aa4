"""The report's tables of results. Each function gives one table."""

from functools import partial

import numpy as np
import pandas as pd

from routelab.analysis.comparisons import DELAY, DELIVERY, GOODPUT, OVERHEAD, RTT, by_pair, decide
from routelab.analysis.findings import Findings
from routelab.analysis.statistics import percent_never, time_for
from routelab.analysis.sums import ratio
from routelab.analysis.table import Column, Table, text
from routelab.analysis.wording import (
    NOTHING,
    count,
    ends,
    flow_name,
    interval,
    number,
    percent,
    wait,
)
from routelab.runtime import Loss

BUSIEST_LINKS = 3
"""For each entry."""
MOST_TRANSFERS = 20
LEAST_P_SHOWN = 0.001
MEASURE_NAMES = {
    DELIVERY: "Delivered (%)",
    DELAY: "Mean delay (ms)",
    OVERHEAD: "Control (kb/s)",
    RTT: "Round trip (ms)",
    GOODPUT: "Goodput (kb/s)",
}
milliseconds = partial(number, decimals=2)
signed = partial(number, sign="+")
PERIOD, PHASE, ENTRY = text("Period", "period"), text("Phase", "phase"), text("Entry", "label")
FLOW = text("Flow", ["flow", "source", "destination"], flow_name)
DELIVERED, LOST = Column("Delivered", DELIVERY, percent), Column("Lost", "lost_percent", percent)
MEAN_DELAY = Column(MEASURE_NAMES[DELAY], DELAY, milliseconds)
OTHER_MEANS = [
    Column(MEASURE_NAMES[RTT], RTT, milliseconds),
    *(Column(MEASURE_NAMES[name], name) for name in (GOODPUT, OVERHEAD)),
]
REORDERED = Column("Reordered", "reordered_percent", percent)


def means_table(findings: Findings) -> Table:
    means = findings.means.loc[[period.name for period in findings.periods]].reset_index()
    means["control_percent_of_data"] = ratio(100 * means[OVERHEAD], means["data_kbps"])
    columns = [
        *(PERIOD, ENTRY, DELIVERED, LOST, MEAN_DELAY),
        Column("Least possible (ms)", "least_delay_ms", milliseconds),
        *OTHER_MEANS,
        Column("Control (% of data)", "control_percent_of_data"),
    ]
    return Table("Means over seeds, in each period", means, columns)


def differences_table(findings: Findings) -> Table:
    rows = []
    for _, pair in by_pair(findings.compared):
        decision = dict(zip(("outcome", "winner"), decide(pair), strict=True))
        rows += [row._asdict() | decision for row in pair.values() if row.seeds]

    def pair_name(period: str, label: str, against: str, outcome: str, winner: object) -> str:
        decision = f"{winner} {outcome}" if isinstance(winner, str) else outcome
        return f"{period}: {label} minus {against} ({decision})"

    columns = [
        text("", ["period", "label", "against", "outcome", "winner"], pair_name),
        text("Measure", "measure", MEASURE_NAMES.__getitem__),
        text("Finding", "finding"),
        Column("Difference", "difference", signed),
        Column(
            "95% interval",
            ["low", "high", "is_constant"],
            lambda low, high, is_constant: "no spread" if is_constant else interval(low, high),
        ),
        Column(
            "p (Holm)", "p_holm", lambda p: f"< {LEAST_P_SHOWN}" if p < LEAST_P_SHOWN else number(p)
        ),
        Column("Seeds", "seeds", count),
    ]
    return Table("Differences between entries", pd.DataFrame(rows), columns, has_titles=True)


def settling_table(findings: Findings) -> Table:
    rows = findings.settling.groupby(["phase", "label"], sort=False, as_index=False).agg(
        cases=("run", "size"),
        reached_p50_s=("reached_s", time_for),
        settled_p50_s=("settled_s", time_for),
        settled_p90_s=("settled_s", partial(time_for, share=0.9)),
        never_settled_percent=("settled_s", percent_never),
        ended_near_best_percent=("ends_near_best", lambda cases: 100 * cases.mean()),
    )
    columns = [
        *(PHASE, ENTRY, Column("Cases", "cases", count)),
        Column("Half reached by", "reached_p50_s", wait),
        Column("Half settled by", "settled_p50_s", wait),
        Column("90% settled by", "settled_p90_s", wait),
        Column("Never settled", "never_settled_percent", percent),
        Column("Ended near-best", "ended_near_best_percent", percent),
    ]
    return Table("Time to settle", rows, columns)


def reaction_table(findings: Findings) -> Table:
    stages, failures = ("left", "improved", "reached"), ("left", "reached")
    rows = findings.reaction.groupby(["phase", "label"], sort=False, as_index=False).agg(
        cases=("run", "size"),
        **{f"{stage}_p50_s": (f"{stage}_s", time_for) for stage in stages},
        **{f"never_{stage}_percent": (f"{stage}_s", percent_never) for stage in failures},
    )
    columns = [
        *(PHASE, ENTRY, Column("Cases", "cases", count)),
        *(Column(f"Half {stage} by", f"{stage}_p50_s", wait) for stage in stages),
        *(Column(f"Never {stage}", f"never_{stage}_percent", percent) for stage in failures),
    ]
    return Table("Time to react", rows, columns)


def _summary_means(findings: Findings) -> pd.DataFrame:
    summary = findings.own(findings.results.summary)
    return summary.groupby("label", sort=False).mean(numeric_only=True).reset_index()


def loss_table(findings: Findings) -> Table:
    means = _summary_means(findings)
    causes = {f"lost_{cause.name.lower()}": cause.name.replace("_", " ") for cause in Loss}
    parts = {name: cause.capitalize() for name, cause in causes.items() if means[name].any()}
    parts = {"lost": "Lost", **parts, "lost_at_source": "At source", "in_flight": "In flight"}
    shares = {f"{name}_percent": ratio(100 * means[name], means["sent"]) for name in parts}
    columns = [
        *(ENTRY, Column("Sent in a run", "sent", count)),
        *(Column(heading, f"{name}_percent", percent) for name, heading in parts.items()),
    ]
    return Table("Loss by cause", means.assign(**shares), columns)


def spread_table(findings: Findings) -> Table:
    means = _summary_means(findings)
    means["reordered_percent"] = ratio(100 * means["reordered"], means["delivered"])
    columns = [
        ENTRY,
        Column("Median delay (ms)", "delay_p50_ms"),
        Column("95th percentile (ms)", "delay_p95_ms"),
        Column("99th percentile (ms)", "delay_p99_ms"),
        Column("Longest (ms)", "delay_max_ms"),
        Column("Jitter (ms)", "jitter_ms"),
        REORDERED,
    ]
    return Table("The spread of delay", means, columns)


def transfers_table(findings: Findings) -> Table | None:
    if not any(stream.transfer for stream in findings.plan.streams):
        return None
    flows = findings.own(findings.results.flows).dropna(subset="retransmissions")
    flows = flows.assign(completion_s=flows["completion_s"].fillna(np.inf))
    keys = [*FLOW.names, "label"]
    rows = (
        flows.sort_values("flow", kind="stable")
        .groupby(keys, sort=False, as_index=False)
        .agg(
            **{
                x: (x, "mean")
                for x in ("goodput_mbps", "retransmissions", "reordered", "delivered")
            },
            completion_p50_s=("completion_s", time_for),
        )
    )
    transfers = [findings.plan.streams[flow].transfer for flow in rows["flow"]]
    rows.loc[[not (each and each.size) for each in transfers], "completion_p50_s"] = np.nan
    rows["reordered_percent"] = ratio(100 * rows["reordered"], rows["delivered"])
    columns = [
        *(FLOW, ENTRY, Column("Goodput (Mb/s)", "goodput_mbps")),
        *(Column("Retransmissions", "retransmissions", _mean_count), REORDERED),
        Column("Completed in", "completion_p50_s", wait),
    ]
    return Table("TCP flows", rows, columns, most_rows=MOST_TRANSFERS * len(findings.labels))


def _mean_count(value: float) -> str:
    return NOTHING if np.isnan(value) else f"{value:,.1f}"


def links_table(findings: Findings) -> Table:
    links = findings.own(findings.results.links)
    means = links.groupby(["label", "source", "target"], sort=False).mean(numeric_only=True)
    ranked = means.sort_values("utilisation", ascending=False, kind="stable")
    rows = ranked.groupby("label").head(BUSIEST_LINKS).reset_index()
    rows = rows.take(np.argsort(rows["label"].map(findings.labels.index), kind="stable")).assign(
        busy_percent=lambda x: 100 * x["utilisation"],
        busy_peak_percent=lambda x: 100 * x["utilisation_peak"],
        control_percent=lambda x: ratio(100 * x.control_bytes, x.control_bytes + x.data_bytes),
    )
    columns = [
        *(ENTRY, text("Link", ["source", "target"], ends)),
        Column("Busy", "busy_percent", percent),
        Column("Busy at peak", "busy_peak_percent", percent),
        Column("Control share", "control_percent", percent),
        Column("Longest queue", "queue_peak", _mean_count),
        Column("Drops", "dropped", _mean_count),
    ]
    return Table("The busiest links", rows, columns)
