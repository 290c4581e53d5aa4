"""The map: in each step of time, how busy each link was and how many packets crossed it."""

from collections import Counter
from functools import cached_property

import numpy as np
import pandas as pd

from routelab.analysis import vega
from routelab.analysis.chart import Chart
from routelab.analysis.findings import Findings
from routelab.analysis.flow_charts import flow_names, shown_flows
from routelab.analysis.layout import positions
from routelab.analysis.map_data import LEAST_PERCENT, MapData
from routelab.analysis.measures import flow_ends
from routelab.analysis.menus import Menu
from routelab.analysis.periods import events_in_order
from routelab.analysis.styles import CHANGED_COLOUR, INK, LOAD_COLOURS
from routelab.analysis.sums import Array
from routelab.analysis.vega import Spec, field
from routelab.analysis.wording import number, percent
from routelab.units import MILLISECOND, SECOND, format_bandwidth

MOST_HEIGHT = 540
MARGIN = 34
ROUTER_SPACE = 150
"""The side of the square that each router gets, until the map is at its most height."""
MOST_NAMES = 60
MOST_EVENTS_NAMED = 12
NAME_SIZE = 11
_LEGEND = {"orient": "bottom", "direction": "horizontal", "symbolType": "stroke", "symbolSize": 300}
_NOW = {
    "used": {"filter": "datum.entry == entry && datum.option == option && datum.by_step[step]"},
    "best": {"filter": "datum.option == option && datum.by_step[step]"},
    "changed": {"filter": "datum.by_step[step]"},
}
_RANK = {"op": "row_number", "as": "rank"}
_BEST = {"color": INK, "strokeWidth": 2.5, "strokeDash": [0.1, 7]}
_CHANGED = {"color": CHANGED_COLOUR, "strokeWidth": 10}


class RouteMap:
    """`chart()` gives the chart, and `thinned()` says what it leaves out."""

    def __init__(self, findings: Findings) -> None:
        self.findings, self.plan = findings, findings.plan
        self.topology = findings.results.scenario.topology
        self.flows = shown_flows(findings)
        self.data = MapData(findings, self.flows)

    def thinned(self) -> str:
        shown, seeds = len(self.data.seeds), len(self.findings.seeds)
        sentences = [f"It has only {shown:,} of the {seeds:,} seeds."] if shown < seeds else []
        if (rare := self.data.rare_percent()) >= LEAST_PERCENT:
            sentences.append(
                f"Up to {percent(rare)} of an entry's packets took routes too rare to be stored, "
                "and widen no link."
            )
        return " ".join(sentences)

    def chart(self) -> Chart:
        shares = self.data.shares
        last_in_use = shares.loc[shares["entry"] == 0, "step"].to_numpy().max(initial=0)
        flows = flow_names(flow_ends(self.data.sums).take(self.flows))
        menus = [
            Menu("entry", "Entry", self.findings.labels),
            Menu("option", "Flow", ["All flows", *flows]),
            Menu.of_time("step", (self.data.edges / SECOND).tolist(), int(last_in_use)),
        ]
        return Chart("Routes and link loads", self._draw, menus, width="page")

    @cached_property
    def _places(self) -> Array:
        return positions(self.topology, self.plan.links)

    @cached_property
    def _busy(self) -> Array:
        busy = self.data.busy_percent()
        return busy.round(3 - int(np.log10(busy.max() or 1)))

    @cached_property
    def _marked(self) -> dict[str, list[Spec]]:
        cells = {"used": self.data.shares, "best": self.data.best(), "changed": self.data.changed()}
        return {name: self._by_step(own) for name, own in cells.items()}

    def _draw(self, width: int) -> Spec:
        places, height = _on_the_page(self._places, width)
        routers = pd.DataFrame({"name": self.plan.routers, "x": places[:, 0], "y": places[:, 1]})
        x = field("x", axis=None, scale={"domain": [0, width], "nice": False})
        y = field("y", axis=None, scale={"domain": [0, height], "nice": False})
        size = np.clip(2 * width / len(routers), 1, 36)
        dots = {
            "data": vega.data(routers),
            "params": [vega.ZOOM],
            "mark": {"type": "circle", "size": size, "color": INK, "opacity": 1, "clip": True},
            "encoding": {"tooltip": vega.tooltip(name="Router")},
        }
        text = {"type": "text", "dy": -NAME_SIZE, "fontSize": NAME_SIZE, "limit": 120, "clip": True}
        names = {
            "data": vega.data(self._legible(routers)),
            "encoding": {"text": {"field": "name"}},
            "layer": [{"mark": text | vega.HALO}, {"mark": text}],
        }
        return {
            "width": width,
            "height": height,
            "datasets": {"links": self._links(places), **self._marked},
            "encoding": {"x": x, "y": y},
            "layer": [*self._link_layers(width), dots, names, *_keys(height - 8)],
        }

    def _link_layers(self, width: int) -> list[Spec]:
        about = [
            *vega.tooltip(name="Link", first="At the start"),
            field("load", "Busy (%)", format=".3~r"),
        ]
        fields = ["x", "y", "x2", "y2", "name", "first", "busy"]
        source = {"data": {"name": "links"}, "key": "link", "fields": fields}
        load = {"calculate": "datum.busy[entry][step]", "as": "load"}
        ends = {"x2": {"field": "x2"}, "y2": {"field": "y2"}, "tooltip": about}

        def layer(name: str, mark: Spec, **encoding: object) -> Spec:
            now = {"calculate": "datum.by_step[step]", "as": "share"}
            return {
                "data": {"name": name},
                "transform": [_NOW[name], now, {"lookup": "link", "from": source}, load],
                "mark": {"type": "rule", "clip": True, "strokeCap": "round", **mark},
                "encoding": ends | encoding,
            }

        most = float(self._busy.max()) or 1
        shades = {"domain": [0, most], "range": LOAD_COLOURS, "nice": True, "interpolate": "lab"}
        shading: Spec = {
            "title": "Link busy (%)",
            "gradientLength": width // 5 + 40,
            "gradientThickness": 8,
        }
        colour = field("load", scale=shades, legend=_LEGEND | shading | {"tickCount": 3})
        thickest = 11 if width > vega.NARROW else 7
        # Not up to 100, as the shades may be: Vega-Lite merges the legends of equal domains.
        widths = {"type": "sqrt", "domain": [0, 101], "range": [1, thickest]}
        widening: Spec = {"title": "Packets that crossed it (%)", "values": [1, 25, 100]}
        widening |= {"symbolStrokeColor": LOAD_COLOURS[1], "clipHeight": 12}
        every_link = {
            "data": {"name": "links"},
            "transform": [load],
            "mark": {"type": "rule", "clip": True},
            "encoding": ends | {"color": colour},
        }
        return [
            layer("changed", _CHANGED | {"strokeWidth": thickest + 7}),
            every_link,
            layer(
                "used",
                {},
                color=colour,
                strokeWidth=field("share", scale=widths, legend=_LEGEND | widening),
                tooltip=[*about, field("share", "Packets (%)")],
            ),
            layer("best", _BEST | {"color": "white", "strokeWidth": 4.5}),
            layer("best", _BEST),
        ]

    def _by_step(self, cells: pd.DataFrame) -> list[Spec]:
        """A row for each link and choice of menus, with a list of its value in each step."""
        keys = cells.columns.difference(["step", "percent"]).tolist()
        groups = cells.groupby(keys)
        values = np.zeros((groups.ngroups, self.data.steps))
        values[groups.ngroup(), cells["step"].astype(int)] = cells.get("percent", 1)
        rows = groups.size().reset_index()[keys].to_dict("records")
        lists = _short(values.round(1))
        return [{**row, "by_step": own} for row, own in zip(rows, lists, strict=True)]  # type: ignore[dict-item]

    def _links(self, places: Array) -> list[Spec]:
        ways = self.plan.links
        ends = np.hstack([places[ways.source[::2]], places[ways.target[::2]]]).tolist()
        return [
            {
                "link": place,
                **dict(zip(("x", "y", "x2", "y2"), ends[place], strict=True)),
                "name": f"{link.source} - {link.target}",
                "first": f"{format_bandwidth(link.bandwidth)}, "
                f"{number(link.delay / MILLISECOND, 'ms')}",
                "busy": busy,
            }
            for place, (link, busy) in enumerate(
                zip(self.topology.links, _short(self._busy), strict=True)
            )
        ]

    def _legible(self, routers: pd.DataFrame) -> pd.DataFrame:
        """The routers whose names have room, the most important first."""
        names, streams = self.plan.routers, self.plan.streams
        events = events_in_order(self.findings.results.scenario)[:MOST_EVENTS_NAMED]
        ends = Counter(
            end for flow in self.flows for end in (streams[flow].source, streams[flow].destination)
        )
        wanted = [router for router, _ in ends.most_common()]
        wanted += [names.index(name) for event in events for name in event.names]
        wanted += range(len(names)) if len(names) <= MOST_NAMES else []
        x, y = routers["x"].to_numpy(), routers["y"].to_numpy()
        half_width = np.array([len(name) for name in names]) * NAME_SIZE / 3
        kept: list[int] = []
        for router in wanted:
            is_beside = abs(x[kept] - x[router]) < half_width[kept] + half_width[router]
            if not (is_beside & (abs(y[kept] - y[router]) < NAME_SIZE + 2)).any():
                kept.append(router)
        return routers.take(kept)


def _keys(y: int) -> list[Spec]:
    """Each is there only while it has links. Vega cannot lay out a legend that is empty."""
    keys = ("changed", "changed by an event", _CHANGED, 6), ("best", "a best route", _BEST, 160)
    return [
        {
            "data": {"name": name},
            "transform": [_NOW[name], {"window": [_RANK]}, {"filter": "datum.rank == 1"}],
            "encoding": {"x": {"value": left}, "y": {"value": y}},
            "layer": [
                {"mark": {"type": "rule", "strokeCap": "round", "x2": left + 15, "y2": y, **mark}},
                {"mark": {"type": "text", "text": text, "align": "left", "dx": 25}},
            ],
        }
        for name, text, mark, left in keys
    ]


def _short(values: Array) -> list[object]:
    """As lists in which 0, by far the commonest value, takes one character of JSON."""
    listed: list[object] = np.where(values > 0, values.astype(object), 0).tolist()
    return listed


def _on_the_page(places: Array, width: int) -> tuple[Array, int]:
    """Pixels, centred and in proportion; and the height that they need."""
    low, high = places.min(axis=0), places.max(axis=0)
    most_height = min(MOST_HEIGHT, ROUTER_SPACE * len(places) ** 0.5, 0.7 * width + MARGIN)
    scale = 1 / ((high - low) / (np.array([width, most_height]) - 2 * MARGIN)).max()
    height = round((high - low)[1] * scale) + 2 * MARGIN
    centre = np.array([width, height]) / 2
    return ((places - (low + high) / 2) * scale + centre).round(1), height
