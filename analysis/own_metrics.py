"""The report's table of what controllers and shapers measured of themselves."""

from functools import partial

import pandas as pd

from routelab.analysis.findings import Findings
from routelab.analysis.statistics import estimate
from routelab.analysis.table import Column, Table, text
from routelab.analysis.tables import ENTRY
from routelab.analysis.wording import count, interval

PREFIX = "metric_"


def metrics_table(findings: Findings) -> Table | None:
    runs = findings.own(findings.results.summary)
    names = [name for name in runs.columns if name.startswith(PREFIX)]
    values = runs.melt(["label", "seed"], names, "metric").dropna() if names else runs[:0]
    if values.empty:
        return None
    by_seed = values.pivot_table("value", ["metric", "label"], "seed", sort=False, observed=True)
    rows = pd.DataFrame(estimate(by_seed.to_numpy(float))._asdict(), by_seed.index).reset_index()
    rows["metric"] = rows["metric"].str.removeprefix(PREFIX)
    columns = [
        *(text("Metric", "metric"), ENTRY, Column("Mean", "mean")),
        Column("95% interval", ["low", "high"], partial(interval, sign="")),
        Column("Seeds", "seeds", count),
    ]
    return Table("Own metrics", rows, columns)
