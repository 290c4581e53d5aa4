"""The paper's figures 3 to 5 and its tables, from our results. Figures 1 and 2 are diagrams."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from routelab.analysis import Chart, Table
from routelab.analysis.findings import Findings
from routelab.analysis.shaping_charts import ShapingCharts
from routelab.analysis.table import Column, text
from routelab.analysis.wording import moment, percent
from routelab.papers.paper import Exhibit, Studies
from routelab.papers.shaping.experiments import (
    ABLATION,
    FIRST_PORT,
    FULL_LENGTH,
    RL,
    RL_PCA,
    Evidence,
)
from routelab.papers.verdicts import share
from routelab.units import SECOND

MARKS = "NR-drop is the share of acknowledgements that were marked, which is more than is lost."


def exhibits(found: Evidence, studies: Studies) -> Iterator[Exhibit]:
    shorter, long = (ShapingCharts(Findings(studies[x], "sim")) for x in (ABLATION, FULL_LENGTH))
    panels = shorter.panels()
    yield Exhibit(
        "ablation",
        _ablation(found),
        "After learning, as means over the runs; losses are shares of the packets offered. Static "
        "rates are shares of the port, and each fits the bottleneck behind one of the four.",
    )
    yield Exhibit(
        "figure-3",
        _of_first_port(shorter.plane(), RL),
        "The 20 states, with the best rate in each as a share of the port's. The geometry is ours.",
    )
    yield Exhibit(
        "figure-4", _of_first_port(panels, RL), f"In the first run; rl has no PCA. {MARKS}"
    )
    yield Exhibit("figure-5", _of_first_port(panels, RL_PCA), "In the first run; rl-pca has PCA.")
    yield Exhibit(
        "full-length",
        _of_first_port(long.panels(), RL_PCA, ", in the long run"),
        f"With PCA, in the one long run: {moment(long.plan.duration / SECOND)} in cycles of 10 ms.",
    )
    yield Exhibit(
        "components",
        _components(found),
        "The paper's tables 1 to 3, as means over the runs. There is a fit every 1,000 cycles. The "
        "paper's first has 84.95% and 14.70%.",
    )


def _of_first_port(chart: Chart | None, shaper: str, more: str = "") -> Chart:
    assert chart is not None
    return replace(chart, title=f"{chart.title}{more}").choose(
        port=f"ospf+{shaper}: SR to {FIRST_PORT}"
    )


def _ablation(found: Evidence) -> Table:
    runs = pd.concat([found.runs, found.static]).groupby("label", sort=False)
    rows = runs.mean().assign(runs=runs.size()).reset_index()
    columns = [
        *(text("Shaper", "label"), Column("Runs", "runs", str)),
        Column("Delivered (Mb/s)", "delivered_mbps", "{:.2f}".format),
        Column("Lost at source", "lost_at_source_percent", percent),
        Column("Lost in network", "lost_in_network_percent", percent),
        Column("Delay (ms)", "delay_mean_ms"),
    ]
    return Table("PCA and the third input, each with and without the other", rows, columns)


def _components(found: Evidence) -> Table:
    fits = found.fits[found.fits["label"] == RL_PCA].astype({"neighbour": str})
    rows = fits.groupby(["neighbour", "fit"], as_index=False)[["variance_1", "variance_2"]].mean()
    columns = [
        *(text("Port to", "neighbour"), Column("Fit", "fit", str)),
        *(Column(f"Component {number}", f"variance_{number}", share) for number in (1, 2)),
    ]
    return Table("The components' shares of the variance", rows, columns)
