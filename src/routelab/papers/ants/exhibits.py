"""The slides' figures and tables, from our model, and what the packets did."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from routelab.analysis import Table, cost_regions_chart, vega
from routelab.analysis.table import Column, text
from routelab.analysis.vega import field
from routelab.papers.ants import model
from routelab.papers.ants.experiments import CHANGE_S, Evidence
from routelab.papers.charts import dots_chart, lines_chart
from routelab.papers.paper import Exhibit, Studies
from routelab.theory import DecisionProblem

REGIONS = (
    ("example-1", 1, 0.2, "Exploration leaves the best policy as it is."),
    ("example-2", 2, 0.2, "The same exploration makes another policy best."),
    ("example-2-reduced", 2, 0.05, "With less exploration the true policy is best again."),
)


def exhibits(found: Evidence, studies: Studies) -> Iterator[Exhibit]:
    columns = [
        *(text("Example", "example"), text("Next hops of routers 1 and 2", "policy")),
        *(Column(f"Cost from {router}", f"from_{router}", _cost) for router in (1, 2)),
    ]
    table = Table("The policies of the two examples", found.policies, columns)
    yield Exhibit("policies", table, "The destination is router 3.")
    for name, example, epsilon, caption in REGIONS:
        chart = cost_regions_chart(DecisionProblem(model.example(example)), epsilon)
        title = f"Example {example}: the costs of policies, at an epsilon of {epsilon}"
        caption += " Dots are policies, and regions their mixtures."
        yield Exhibit(name, replace(chart, title=title), caption)
    yield _first_choice()
    yield _misled(found)
    yield from _under_load(found)
    yield _adapting(found)


def _cost(cost: float) -> str:
    return f"{cost:g}".replace("inf", "infinite")


def _lines(rows: pd.DataFrame) -> vega.Lines:
    return vega.Lines(rows["label"].unique().tolist())


def _first_choice() -> Exhibit:
    rows = model.first_choice_by_beta()
    rows["label"] = "by router " + rows["next_hop"]
    axes = field("beta", "Beta"), field("q", "Router 1's estimate Q", scale={"zero": False})
    title = "Example 2: router 1's two estimates"
    return Exhibit(
        "estimates",
        lines_chart(title, rows, _lines(rows), *axes, menu="exploration"),
        "The true costs are 1.7 by router 2 and 2 by router 3. A lower beta explores more, and "
        "where the lines cross the ants' choice turns wrong.",
    )


def _misled(found: Evidence) -> Exhibit:
    rows = found.estimates.query("exploration == 'every-hop'")
    rows = rows.assign(
        label="beta " + rows["beta"].astype(str), percent=100 * rows["misled"] / rows["choices"]
    )
    x = field("percent", "Wrong first choices (%)")
    return Exhibit(
        "wrong-choices",
        dots_chart("Where the least estimate misleads", rows, _lines(rows), "network", x),
        "Of all routers and destinations, with fixed delays and ants that explore at every hop.",
    )


def _under_load(found: Evidence) -> Iterator[Exhibit]:
    simulated = found.delays.groupby(["network", "label"], as_index=False)[["delay_ms"]].mean()
    simulated["form"] = simulated["label"] + ", with packets"
    rows = pd.concat([found.equilibria, simulated])
    networks = rows["network"].unique().tolist()
    delays = rows.pivot(index="form", columns="network", values="delay_ms")
    delays = delays.reindex(rows["form"].unique()).rename_axis("form").reset_index()
    columns = [text("Routing", "form"), *(Column(x, x, "{:.2f}".format) for x in networks)]
    yield Exhibit(
        "loaded",
        Table("Mean delay under load (ms)", delays, columns),
        "In the model, but for the last two rows. There, ants have beta 2 and sigma 8.",
    )
    rows = found.equilibria[found.equilibria["form"].isin(model.FORMS_OF_ANTS)]
    rows = rows.assign(label=rows["form"], percent=100 * rows["excess"])
    x = field("percent", "Above the quickest trip (%)")
    yield Exhibit(
        "wardrop-gap",
        dots_chart("The distance from the Wardrop equilibrium", rows, _lines(rows), "network", x),
        "In the model. At the equilibrium no packet has a quicker trip than the one it takes.",
    )


def _adapting(found: Evidence) -> Exhibit:
    rows = found.changes[found.changes["time_s"] < found.changes["time_s"].max()]
    rows = rows.assign(label=rows["change"], percent=100 * rows["delivered"] / rows["sent"])
    x = field("time_s", "Time of sending (s)")
    y = field("percent", "Delivered (%)", scale={"zero": False, "padding": 8, "nice": False})
    title = "Ants through four changes"
    return Exhibit(
        "adapting",
        lines_chart(title, rows, _lines(rows), x, y, event_at=CHANGE_S, interpolate="step-after"),
        "With packets, on three parallel paths, over all runs. Each starts at the upright line. "
        "The packets that a failure catches on their way were sent just before it.",
    )
