"""What shaping did: how much got through, where the rest was lost, and how evenly it was shared."""

import pandas as pd

from routelab.analysis.findings import Findings
from routelab.analysis.measures import measure_periods
from routelab.analysis.periods import WHOLE_RUN
from routelab.analysis.statistics import estimate
from routelab.analysis.sums import ratio
from routelab.analysis.table import Column, Table
from routelab.analysis.tables import ENTRY
from routelab.analysis.wording import ends, listed, number, percent
from routelab.store import Results

PORT = ["label", "router", "neighbour"]
MOST_PORTS_NAMED = 8
_OF_UNSHAPED = {"delivered": "delivered_mbps", "lost": "lost_in_network_percent"}


def measure_shaping(results: Results) -> pd.DataFrame:
    """A row for each run, shaped or not, over all that was sent after the warm-up.

    `fairness` is Jain's index of what the source routers got through: 1 for equal rates, and
    1 / n if one of n gets everything. With a single source it is NaN.
    """
    results = results.comparable
    measured = measure_periods(results)
    whole = measured[measured["period"] == WHOLE_RUN].set_index("run")
    delivered_bytes = results.summary.set_index("run")["delivered_bytes"]
    runs = whole[["label", "backend", "seed"]].assign(
        delivered_mbps=8 * delivered_bytes / 1e6 / (whole["end_s"] - whole["start_s"]),
        lost_at_source_percent=whole["lost_percent"] - whole["lost_in_network_percent"],
        lost_in_network_percent=whole["lost_in_network_percent"],
        delay_mean_ms=whole["delay_mean_ms"],
        fairness=_fairness(results.flows),
    )
    return runs.reset_index()


def _fairness(flows: pd.DataFrame) -> "pd.Series[float]":
    """By run."""
    by_source = flows.groupby(["run", "source"])[["sent", "delivered_bytes"]].sum()
    rates = by_source.loc[by_source["sent"] > 0, "delivered_bytes"].astype(float)
    total, squares = rates.groupby("run").sum(), (rates**2).groupby("run").sum()
    sources = rates.groupby("run").size()
    return (total**2 / (sources * squares)).where(sources > 1)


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
        if twins.get(label) in findings.labels:
            unshaped = runs.xs(twins[label])
            for name, measure in _OF_UNSHAPED.items():
                found = _percent_of(own[measure], unshaped[measure])
                row |= dict(zip(_share(name), found, strict=True))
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


def _percent_of(own: "pd.Series[float]", whole: "pd.Series[float]") -> tuple[float, float]:
    """The ratio of the means over seeds, and half of its interval, by the delta method.

    A mean of ratios would leave out each seed in which `whole` is 0, and be swayed by any near it.
    """
    share = float(ratio(own.mean(), whole.mean()))
    residuals = estimate((own - share * whole).to_numpy()[None], scale=own.mean())
    return 100 * share, 100 * float(ratio(residuals.high[0], whole.mean()))


def untrained_remarks(results: Results) -> list[str]:
    """A frozen agent that has learned nothing keeps the port's full rate, without a sign."""
    frozen = [
        entry.label
        for entry in results.manifest.entries
        if any(state.is_frozen and state.name == entry.shaping for state in entry.states)
    ]
    if not frozen or "shaping_policy" not in results.layer_tables:
        return []
    states = results.layer_table("shaping_policy").reindex(columns=[*PORT, "ring", "share"])
    states = states[states["label"].isin(frozen)].dropna(subset="ring")
    known = states.groupby(PORT, observed=True)["share"].count()
    remarks = []
    for label, ports in known[known == 0].reset_index().groupby("label", observed=True):
        names = listed([*map(ends, ports["router"], ports["neighbour"])], MOST_PORTS_NAMED, ", ")
        remarks.append(
            f"{label} is frozen, and does not shape the ports that it was never trained on: "
            f"{names}. Train it with traffic on them."
        )
    return remarks


def _share(name: str) -> list[str]:
    return [f"{name}_percent_of_unshaped", f"{name}_margin_points"]


def _with_margin(mean: float, margin: float) -> str:
    return percent(mean) + (f"\N{NO-BREAK SPACE}±{number(margin)}" if margin >= 0.01 else "")
