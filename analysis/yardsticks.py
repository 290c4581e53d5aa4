"""How far each entry is from the system optimum and the equilibrium, on a loaded network."""

import numpy as np
import pandas as pd

from routelab.analysis.findings import Findings
from routelab.analysis.measures import measure_periods
from routelab.analysis.periods import Period
from routelab.analysis.sums import ratio, sums_of
from routelab.analysis.table import Column, Table, text
from routelab.analysis.tables import ENTRY, LOST, MEAN_DELAY, PERIOD, milliseconds
from routelab.analysis.wording import NOTHING, moment, number, span
from routelab.store import Results
from routelab.theory.stretches import approximations

MOST_LOST_PERCENT = 1.0
"""Beyond it an entry gets no distance: dropping the slow packets would bring it nearer."""
YARDSTICKS = ("system", "wardrop")
_REASONS = {
    "overloaded": "Where the load is 1 or more no routing carries it, so there is no optimum.",
    "not converged": "Where a solver fell short of its gap, its delay is left out.",
    "too large": "The network is too large to solve for a report. Try routelab solve.",
    "no path": "At times no traffic has a path.",
}


def measure_yardsticks(results: Results) -> pd.DataFrame:
    """A row for each run and period, or none if the network was not loaded.

    It has each yardstick's mean delay, and how far above that the run's is, in per cent.
    """
    results = results.comparable
    runs = measure_periods(results)
    runs = runs[["backend", "label", "seed", "run", "period", "lost_percent", "delay_mean_ms"]]
    for name in YARDSTICKS:
        delay = f"{name}_delay_ms"
        means = {
            each.name: mean_yardstick(results, delay, each) for each in sums_of(results).periods
        }
        runs = runs.assign(**{delay: runs["period"].map(means)})
        runs[f"above_{name}_percent"] = _above(runs, delay)
    return runs if len(results.yardsticks) else runs.iloc[:0]


def mean_yardstick(results: Results, column: str, period: Period) -> float:
    """Over the period's packets. NaN if it is not known for all of them."""
    rows = results.yardsticks
    start, end, rates, delays = (
        rows[name].to_numpy(np.float64) for name in ("start_s", "end_s", "packets_per_s", column)
    )
    packets = rates * (end.clip(max=period.end_s) - start.clip(min=period.start_s)).clip(min=0)
    return float(ratio(packets[packets > 0] @ delays[packets > 0], packets.sum()))


def _above(runs: pd.DataFrame, delay: str) -> "pd.Series[float]":
    above = 100 * runs["delay_mean_ms"] / runs[delay] - 100
    return above.where(runs["lost_percent"] <= MOST_LOST_PERCENT)


def distance_table(findings: Findings) -> Table | None:
    if findings.results.yardsticks[["system_delay_ms", "wardrop_delay_ms"]].isna().all(axis=None):
        return None
    runs = findings.own(measure_yardsticks(findings.results))
    means = runs.groupby(["period", "label"], sort=False).mean(numeric_only=True)
    for name in YARDSTICKS:  # of the means, so that no seed is left out for its losses
        means[f"above_{name}_percent"] = _above(means, f"{name}_delay_ms")
    rows = means.loc[[period.name for period in findings.periods]].reset_index()
    plan, of = findings.plan, ""
    if plan.is_restless and findings.results.yardsticks["is_averaged"].any():
        of = " on mean links"
    of += " with no random failure" if plan.failures else ""
    columns = [PERIOD, ENTRY, LOST, MEAN_DELAY]
    for name, heading in zip(YARDSTICKS, ("Optimum", "Equilibrium"), strict=True):
        columns.append(Column(f"{heading}{of} (ms)", f"{name}_delay_ms", milliseconds))
        columns.append(Column("Above it", f"above_{name}_percent", _signed))
    return Table("Against the optimum and the equilibrium", rows, columns)


def _signed(value: float) -> str:
    return NOTHING if np.isnan(value) else f"{value:+,.1f}%".replace("-", "\N{MINUS SIGN}")


def load_table(results: Results) -> Table:
    rows = results.yardsticks
    rows = rows.assign(
        fits_low_mbps=rows["offered_mbps"] / rows["load_high"],
        fits_high_mbps=rows["offered_mbps"] / rows["load_low"],
        price_of_anarchy=rows["wardrop_delay_ms"] / rows["system_delay_ms"],
    )
    columns = [
        text("Time", ["start_s", "end_s", "is_averaged"], _stretch),
        Column("Offered (Mb/s)", "offered_mbps"),
        Column("With no path (Mb/s)", "cut_off_mbps", lambda rate: number(rate or np.nan)),
        Column("Most that fits (Mb/s)", ["fits_low_mbps", "fits_high_mbps"], span),
        Column("Load", ["load_low", "load_high"], span),
        Column("Price of anarchy", "price_of_anarchy", lambda price: number(price, decimals=3)),
    ]
    return Table("The load offered, and the most that fits", rows, columns)


def _stretch(start_s: float, end_s: float, is_averaged: bool) -> str:
    return f"{moment(start_s)} to {moment(end_s)}{' (mean)' if is_averaged else ''}"


def caveats(results: Results) -> list[str]:
    """What a reader must know of these yardsticks in particular."""
    rows = results.yardsticks
    sentences = approximations(sums_of(results).plan)
    sentences += [reason for status, reason in _REASONS.items() if (rows["status"] == status).any()]
    if rows["is_averaged"].any():
        sentences.append(
            "In a time marked (mean), rates or links change. It is solved for its mean rates "
            "and mean links, so the true optimum may lie either side."
        )
    if rows["cut_off_mbps"].any():
        sentences.append("Traffic with no path is left out of the yardsticks.")
    if (rows["load_low"] < rows["load_high"]).any():
        sentences.append("The network is large, so its load is given between proven bounds.")
    if not any((entry.ospf or {}).get("cost") == "optimised" for entry in results.manifest.entries):
        sentences.append(
            "No entry is OSPF with costs tuned to this demand, and beating untuned costs proves "
            "little. Add ospf-optimised to --routing."
        )
    return sentences
