"""What shaping did: how much got through, where the rest was lost, and how evenly it was shared."""

import numpy as np
import pandas as pd

from routelab.analysis.findings import Findings
from routelab.analysis.statistics import estimate
from routelab.analysis.sums import ratio, sums_of
from routelab.analysis.table import Column, Table
from routelab.analysis.tables import ENTRY
from routelab.analysis.wording import number, percent
from routelab.store import Results
from routelab.units import SECOND

RUN = ["run", "label", "backend", "seed"]
_OF_UNSHAPED = {"delivered": "delivered_mbps", "lost": "lost_in_network_percent"}


def measure_shaping(results: Results) -> pd.DataFrame:
    """A row for each run, shaped or not, over all that was sent after the warm-up.

    `fairness` is Jain's index of what the source routers got through: 1 for equal rates, and
    1 / n if one of n gets everything. With a single source it is NaN.
    """
    results = results.comparable
    runs, plan = results.summary, sums_of(results).plan
    by_source = results.flows.groupby(["run", "source"])[["sent", "delivered_bytes"]].sum()
    rates = by_source.loc[by_source["sent"] > 0, "delivered_bytes"].astype(float)
    total, squares, sources = (
        each.reindex(runs["run"]).to_numpy()
        for each in (
            rates.groupby("run").sum(),
            (rates**2).groupby("run").sum(),
            rates.groupby("run").size(),
        )
    )
    seconds = (plan.duration - plan.warmup) / SECOND
    return runs[RUN].assign(
        delivered_mbps=8 * runs["delivered_bytes"] / 1e6 / seconds,
        lost_at_source_percent=ratio(100 * runs["lost_at_source"], runs["sent"]),
        lost_in_network_percent=ratio(100 * (runs["lost"] - runs["lost_at_source"]), runs["sent"]),
        delay_mean_ms=runs["delay_mean_ms"],
        fairness=np.where(sources > 1, ratio(total**2, sources * squares), np.nan),
    )


def unshaped_twins(results: Results) -> dict[str, str]:
    """For each shaped entry, the entry with the same routing and no shaper, if that was run."""
    labels = {entry.label for entry in results.manifest.entries}
    return {
        entry.label: entry.routing_label
        for entry in results.manifest.entries
        if entry.is_shaped and entry.routing_label in labels
    }


def shaping_table(findings: Findings) -> Table:
    runs = findings.own(measure_shaping(findings.results)).set_index(["label", "seed"])
    twins, rows = unshaped_twins(findings.results), []
    for label in findings.labels:
        own = runs.xs(label)
        row = {"label": label, **own.mean(numeric_only=True)}
        for name, measure in _OF_UNSHAPED.items() if label in twins else ():
            unshaped = runs.xs(twins[label])[measure].reindex(own.index)
            shares = estimate(ratio(100 * own[measure], unshaped)[None])
            row |= dict(zip(_share(name), (*shares.mean, *shares.high - shares.mean), strict=True))
        rows.append(row)
    columns = [
        *(ENTRY, Column("Delivered (Mb/s)", "delivered_mbps")),
        Column("Of unshaped", _share("delivered"), _with_margin),
        Column("Lost at source", "lost_at_source_percent", percent),
        Column("Lost in network", "lost_in_network_percent", percent),
        Column("Of unshaped", _share("lost"), _with_margin),
        *(Column("Delay (ms)", "delay_mean_ms"), Column("Fairness", "fairness")),
    ]
    return Table("What shaping did", pd.DataFrame(rows), columns)


def _share(name: str) -> list[str]:
    return [f"{name}_percent_of_unshaped", f"{name}_margin_points"]


def _with_margin(mean: float, margin: float) -> str:
    return percent(mean) + (f"\N{NO-BREAK SPACE}±{number(margin)}" if margin >= 0.01 else "")
