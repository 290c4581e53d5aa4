"""The paper's four figures, from our results."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from routelab.analysis import Chart, Table, vega
from routelab.analysis.layout import positions
from routelab.analysis.statistics import time_for
from routelab.analysis.styles import COLOURS, INK
from routelab.analysis.table import Column, text
from routelab.analysis.vega import Spec, field
from routelab.analysis.wording import ends, percent, wait
from routelab.papers.charts import dots_chart, lines_chart
from routelab.papers.cpn.experiments import (
    DISTURBED,
    NO_SORTING,
    OSPF,
    TEN,
    Evidence,
    pings_of,
)
from routelab.papers.paper import Exhibit, Studies
from routelab.scenarios import Scenario
from routelab.units import MILLISECOND

TIME = field("time_s", "Time (s)", scale={"nice": False})
PING = field("ping_ms", "Ping (ms)", scale={"zero": False})
MEAN_PING = PING | {"title": "Mean ping (ms)"}
STEP_S = 5
"""Of the means over runs."""
AROUND_EVENT_S = (-20, 60)


def exhibits(found: Evidence, studies: Studies) -> Iterator[Exhibit]:
    labels = found.runs["label"].unique().tolist()
    shares = [label for label in labels if label != NO_SORTING]
    lines = vega.Lines(shares, OSPF)
    by_client = found.clients.groupby(["client", "label"], as_index=False, sort=False)
    means = by_client[["ping_ms"]].mean()
    pings = found.pings
    first_run = pings[pings["seed"] == pings["seed"].min()]
    sorting = vega.Lines([TEN, NO_SORTING])

    yield Exhibit(
        "figure-1",
        _map(studies[DISTURBED].scenario),
        "Our reconstruction of the backbone. Thicker, darker links have more delay, up to 40 ms. "
        "The square is the server, and the named dots are the clients.",
    )
    title = "One client's ping, with sorting and without"
    yield Exhibit(
        "figure-2a",
        lines_chart(title, _of(first_run, sorting.labels), sorting, TIME, PING, menu="client"),
        "In the first run, for each second. Both have 10% smart packets, and cpn-10% sorts.",
    )
    title = "Each client's mean ping, with sorting and without"
    yield Exhibit(
        "figure-2b",
        dots_chart(title, _of(means, sorting.labels), sorting, "client", MEAN_PING),
        "Over all runs.",
    )
    title = "Each client's mean ping, by the share of smart packets"
    yield Exhibit(
        "figure-3a",
        dots_chart(title, _of(means, shares), lines, "client", MEAN_PING),
        "Over all runs. The tables below have the differences, which are small at this scale.",
    )
    steps = _of(pings, shares).assign(time_s=lambda rows: (rows["time_s"] // STEP_S + 0.5) * STEP_S)
    steps = steps.groupby(["client", "label", "time_s"], as_index=False)[["ping_ms"]].mean()
    of_all = steps.groupby(["label", "time_s"], as_index=False)[["ping_ms"]].mean()
    steps = pd.concat([of_all.assign(client="all"), steps])
    yield Exhibit(
        "figure-3b",
        lines_chart("The ping while CPN learns", steps, lines, TIME, PING, menu="client"),
        f"Means over all runs, in steps of {STEP_S} s.",
    )
    yield Exhibit("learning", _learning_table(found), "Over all clients and runs.")
    table = means.pivot(index="client", columns="label", values="ping_ms")[labels].reset_index()
    columns = [text("Client", "client"), *(Column(x, x, "{:.2f}".format) for x in labels)]
    yield Exhibit("pings", Table("Each client's mean ping (ms)", table, columns), "Over all runs.")
    yield from _disturbance(found, studies)


def _of(rows: pd.DataFrame, labels: list[str]) -> pd.DataFrame:
    return rows[rows["label"].isin(labels)]


def _learning_table(found: Evidence) -> Table:
    rows = found.runs.groupby("label", sort=False)[["ping_ms"]].mean()
    columns = [text("Entry", "label"), Column("Mean ping (ms)", "ping_ms", "{:.2f}".format)]
    for way, flows in {"clients": found.clients, "server": found.replies}.items():
        times = flows.groupby("label", sort=False)["found_s"]
        rows[f"{way}_found_percent"] = 100 * times.agg(lambda own: np.isfinite(own).mean())
        rows[f"{way}_median_s"] = times.agg(time_for)
        columns.append(Column(f"Found by the {way}", f"{way}_found_percent", percent))
        columns.append(Column("Median time", f"{way}_median_s", wait))
    return Table("Finding an optimal route", rows.reset_index(), columns)


def _disturbance(found: Evidence, studies: Studies) -> Iterator[Exhibit]:
    results, slowed = studies[DISTURBED], found.slowed.sort_values("is_client", ascending=False)
    if slowed.empty:
        return
    event_s, pings = results.best_routes["phase_s"].max(), pings_of(results)
    pings = pings[(pings["time_s"] - event_s).between(*AROUND_EVENT_S)]
    pings = pings[pings["client"].isin([*slowed["source"], *slowed["destination"]])]
    medians = pings.groupby(["client", "label", "time_s"], as_index=False)[["ping_ms"]].median()
    time = TIME | {"scale": {"zero": False, "nice": False}}
    lines = vega.Lines(["cpn", OSPF], OSPF)
    title = "The ping when a link of the route is slowed"
    yield Exhibit(
        "figure-4",
        lines_chart(
            title,
            medians,
            lines,
            time,
            PING,
            menu="client",
            event_at=event_s,
            interpolate="step-after",
        ),
        "The median over runs. At the upright line the link gets 40 ms more each way. The ping "
        "comes all the way down only when the server's route to the client has moved too.",
    )
    flows = slowed.groupby(["source", "destination"], sort=False).agg(
        runs=("left_s", "size"),
        in_a_second_percent=("left_s", lambda times: 100 * (times <= 1).mean()),
        left_s=("left_s", time_for),
        found_s=("found_s", time_for),
    )
    columns = [
        *(text("Flow", ["source", "destination"], ends), Column("Runs", "runs", str)),
        Column("Left within 1 s", "in_a_second_percent", percent),
        *(Column("Left after", "left_s", wait), Column("Optimal after", "found_s", wait)),
    ]
    yield Exhibit(
        "reaction",
        Table("The flows whose route was slowed", flows.reset_index(), columns),
        "Times are medians over the runs. A client sends 30 packets a second, and the server 10.",
    )


def _map(scenario: Scenario) -> Chart:
    plan = scenario.plan()
    places = positions(scenario.topology, plan.links)
    places = (places - places.min(axis=0)) / np.ptp(places[:, 0])
    one_way = plan.links.source < plan.links.target
    ends = np.hstack([places[plan.links.source], places[plan.links.target]])
    links = pd.DataFrame(ends, columns=["x", "y", "x2", "y2"])
    links = links.assign(delay=plan.links.delay / MILLISECOND)[one_way]
    routers = pd.DataFrame(places, columns=["x", "y"]).assign(name=plan.routers)
    (game,) = scenario.flows
    hosts = routers[routers["name"].isin([*game.source, game.destination])]
    hosts = hosts.assign(shape=np.where(hosts["name"] == game.destination, "square", "circle"))
    delay = field("delay", legend=None)
    by_delay = {
        "x2": {"field": "x2"},
        "y2": {"field": "y2"},
        "strokeWidth": delay | {"scale": {"range": [1, 4]}},
        "stroke": delay | {"scale": {"range": ["#9a9a9a", INK]}},
    }
    dot = {"type": "point", "filled": True, "opacity": 1}
    name = {"type": "text", "dy": -11, "color": COLOURS[0], "fontWeight": "bold"}
    layers: list[tuple[pd.DataFrame, Spec, Spec]] = [
        (links, {"type": "rule"}, by_delay),
        (routers, dot | {"size": 18, "color": INK}, {"tooltip": vega.tooltip(name="Router")}),
        (
            hosts,
            dot | {"size": 90, "color": COLOURS[1]},
            {"shape": {"field": "shape", "scale": None}},
        ),
        (hosts, name | vega.HALO, {"text": {"field": "name"}}),
        (hosts, name, {"text": {"field": "name"}}),
    ]

    def draw(width: int) -> Spec:
        width = min(width, 700)
        place = {x: field(x, axis=None, scale={"nice": False, "padding": 18}) for x in "xy"}
        return {
            "width": width,
            "height": round(width * places[:, 1].max()),
            "layer": [
                {"data": vega.data(rows), "mark": mark, "encoding": place | more}
                for rows, mark, more in layers
            ],
        }

    return Chart("The network", draw, width="120mm")
