"""How well backends agree: each against the first, on the same entries and seeds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from routelab.analysis.comparisons import Row, judge
from routelab.analysis.findings import Findings
from routelab.analysis.periods import WHOLE_RUN
from routelab.analysis.statistics import estimate
from routelab.analysis.table import Column, Table, text
from routelab.analysis.wording import interval, listed, number
from routelab.store import Results

CLOSE, WITHIN_CHANCE, DIFFERS = "close", "within chance", "differs"
MOST_NAMED = 4


class Measure(NamedTuple):
    title: str
    tolerance_percent: float


MEASURES = {
    "delivered": Measure("Packets delivered", 1),
    "delay_mean_ms": Measure("Mean delay (ms)", 2),
    "delay_p50_ms": Measure("Median delay (ms)", 2),
    "delay_p99_ms": Measure("99th percentile (ms)", 5),
    "control_bytes": Measure("Control bytes", 5),
    "goodput_mbps": Measure("Goodput (Mb/s)", 5),
}
COLUMNS = [
    *("backend", "against", "label", "measure", "seeds", "mean", "mean_against"),
    *("difference_percent", "low", "high", "finding"),
]


def compare_backends(results: Results) -> pd.DataFrame:
    """A row for each backend but the first, entry and measure. Differences are in percent."""
    return _compare(Findings.of_each_backend(results))


def _compare(all_findings: Sequence[Findings]) -> pd.DataFrame:
    first, *others = all_findings
    rows = []
    for other in others:
        ours, theirs = (each.own(each.results.summary) for each in (other, first))
        paired = ours.merge(theirs, on=["label", "seed"], suffixes=("", "_against"))
        for label, runs in paired.groupby("label", sort=False):
            for name, measure in MEASURES.items():
                values = runs[[name, f"{name}_against"]].dropna().to_numpy(float)
                if len(values):
                    numbers = _difference(values, measure.tolerance_percent)
                    rows.append((other.backend, first.backend, label, name, *numbers))
    return pd.DataFrame(rows, columns=COLUMNS)


def _difference(values: np.ndarray, tolerance: float) -> tuple[object, ...]:
    mean, mean_against = values.mean(axis=0)
    size = mean_against or mean or 1
    gap = estimate(100 * (values[:, 0] - values[:, 1])[None] / size, scale=100)
    difference, low, high = gap.mean[0], gap.low[0], gap.high[0]
    if abs(difference) <= tolerance:
        finding = CLOSE
    else:
        finding = WITHIN_CHANCE if low <= tolerance and high >= -tolerance else DIFFERS
    return len(values), mean, mean_against, difference, low, high, finding


@dataclass(frozen=True)
class Section:
    sentences: list[str]
    table: Table


def section(all_findings: Sequence[Findings]) -> Section | None:
    """What the report shows, if there are several backends."""
    first, *others = all_findings
    if not others:
        return None
    compared = _compare(all_findings)
    tolerances = [MEASURES[name].tolerance_percent for name in compared["measure"]]
    columns = [
        text("", ["label", "backend", "against"], "{}: {} against {}".format),
        text("Measure", "measure", lambda name: MEASURES[name].title),
        text("Finding", "finding"),
        Column("Mean", ["measure", "mean"], _mean),
        Column("Against", ["measure", "mean_against"], _mean),
        Column("Difference (%)", "difference_percent", lambda x: number(round(x, 3), sign="+")),
        Column("95% interval", ["low", "high"], lambda a, b: interval(round(a, 3), round(b, 3))),
        Column("Tolerance (%)", "tolerance_percent", "{:g}".format),
    ]
    rows = compared.assign(tolerance_percent=tolerances)
    return Section(
        [f"{_on_numbers(other, first, compared)} {_on_verdicts(other, first)}" for other in others],
        Table("Agreement between backends", rows, columns, has_titles=True),
    )


def _mean(measure: str, mean: float) -> str:
    return number(mean, decimals=2 * measure.endswith("_ms"))


def _on_numbers(other: Findings, first: Findings, compared: pd.DataFrame) -> str:
    own, both = other.own(compared), f"{other.backend} and {first.backend}"
    if own.empty:
        return f"{both} have no seed in common, so they cannot be compared."
    for finding, wording in (
        (DIFFERS, "differ on"),
        (WITHIN_CHANCE, "agree only within chance on"),
    ):
        rows: Iterator[Row] = own[own["finding"] == finding].itertuples()
        if names := [f"{_in_a_sentence(row.measure)} under {row.label}" for row in rows]:
            return f"{both} {wording}: {listed(names, MOST_NAMED)}."
    return f"{both} are close on every measure."


def _in_a_sentence(measure: str) -> str:
    return MEASURES[measure].title.partition(" (")[0].lower()


def _on_verdicts(other: Findings, first: Findings) -> str:
    if len(first.labels) == 1 or min(len(first.seeds), len(other.seeds)) < 2:
        return ""
    ours, theirs = (judge(each.compared).fillna("") for each in (other, first))
    pairs = ours.merge(theirs, on=["period", "label", "against"])
    pairs = pairs[pairs["period"] == WHOLE_RUN]
    if pairs.empty:
        return ""
    apart = pairs.query("outcome_x != outcome_y or winner_x != winner_y")
    if apart.empty:
        return "They reach the same verdict on the whole run."
    names = list(apart["label"] + " against " + apart["against"])
    return f"Their verdicts on the whole run are not the same for {listed(names, MOST_NAMED)}."
