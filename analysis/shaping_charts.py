"""Charts of the shapers: a port over time, the learning curve, the state plane and the components.

Each is None if no shaper recorded what it needs. A chart of one port has a menu of the busiest
ports of each entry, under the first seed.
"""

from functools import cached_property, partial

import numpy as np
import pandas as pd

from routelab.analysis import vega
from routelab.analysis.chart import Chart
from routelab.analysis.findings import Findings
from routelab.analysis.menus import Menu
from routelab.analysis.shaping import PORT
from routelab.analysis.styles import COLOURS, FAINT, INK
from routelab.analysis.sums import ratio
from routelab.analysis.time_charts import chart_over_time, network_loss_chart, time_axis
from routelab.analysis.vega import Spec, field
from routelab.controllers.shaping.plane import RINGS, SECTORS
from routelab.units import SECOND

PORTS_SHOWN = 4
"""Of each entry."""
MOST_STEPS = 250
MOST_SCORES = 300
PANEL_HEIGHT = 76
PLANE_RADIUS = 380
RATES = {"input_mbps": "Input", "token_mbps": "Token rate", "shaped_mbps": "Shaped"}
SHARES = {"buffer": "Used buffer", "sr_drop": "SR-drop", "nr_drop": "NR-drop"}
OF_CHOSEN_PORT = {"filter": "datum.case == port"}
TELLING_COLUMNS = {
    "series": "time_s",
    "policy": "first_angle",
    "axes": "input",
    "components": "fitted_at",
    "scores": "score_1",
}
"""For each table, a column that the bundled shapers fill. A user's own may have the same name."""


class ShapingCharts:
    def __init__(self, findings: Findings) -> None:
        self.findings, self.plan = findings, findings.plan
        self.step_s = -(-self.plan.intervals // MOST_STEPS) * self.plan.sample / SECOND

    def by_name(self) -> dict[str, Chart | None]:
        return {
            "network_loss": network_loss_chart(self.findings),
            "port": self.panels(),
            "learning": self.learning_curve(),
            "plane": self.plane(),
            "components": self.components(),
            "variance": self.variance_curve(),
        }

    def panels(self) -> Chart | None:
        """The paper's figure."""
        if "input_mbps" not in self._series:
            return None
        rows, menu = self._of_busiest_ports(self._series)
        steps = rows.reindex(columns=["case", "time", *RATES, "dropped_mbps", "buffer", "nr_drop"])
        means = steps.groupby(["case", "time"], as_index=False).mean()
        means["sr_drop"] = ratio(means.pop("dropped_mbps"), means["input_mbps"])
        rates = means[["case", "time", *RATES]].rename(columns={x: n for n, x in enumerate(RATES)})
        rates = rates.melt(["case", "time"], var_name="entry").round(4)
        recorded = rates.dropna()
        ports = recorded[["case"]].rename(columns={"case": "port"})
        lines, end_s = vega.Lines([*RATES.values()], baseline="Input"), self.plan.duration / SECOND

        def draw(width: int) -> Spec:
            looks = vega.by_entry(lines, recorded["entry"], width, menus=ports)
            markers = pd.concat(vega.spaced(own, width) for _, own in rates.groupby("case"))
            top = {
                "height": 2 * PANEL_HEIGHT,
                "encoding": {
                    "x": time_axis(None, end_s, width),
                    "y": field("value", "Rate (Mb/s)"),
                },
                "layer": [
                    layer | {"data": vega.data(own), "transform": [OF_CHOSEN_PORT]}
                    for layer, own in (
                        (vega.entry_lines(looks, clip=True), rates),
                        (vega.entry_markers(looks, clip=True), markers),
                    )
                ],
            }
            shares = [
                {
                    "height": PANEL_HEIGHT,
                    "transform": [OF_CHOSEN_PORT],
                    "mark": {"type": "line", "strokeWidth": 1.2, "color": INK, "clip": True},
                    "encoding": {
                        "x": time_axis("Time (s)" if name == "nr_drop" else None, end_s, width),
                        "y": field(name, title, scale={"domain": [0, 1]}, axis={"format": "%"}),
                    },
                }
                for name, title in SHARES.items()
            ]
            body = {
                "data": vega.data(means[["case", "time", *SHARES]].round(4)),
                "spacing": 10,
                "vconcat": [panel | {"width": width} for panel in (top, *shares)],
            }
            return vega.with_labels(lines, body)

        return Chart("One port's rates, buffer and drops", draw, [menu])

    def learning_curve(self) -> Chart | None:
        return self._curve("reward", "The learning curve", "Mean reward")

    def variance_curve(self) -> Chart | None:
        return self._curve("variance_1", "The first component at each fit", "Share of the variance")

    def plane(self) -> Chart | None:
        if (states := self._table("policy")).empty:
            return None
        states, menu = self._of_busiest_ports(states)
        axes, _ = self._of_busiest_ports(self._table("axes"), listed_in=states)
        # The fan is turned to stand upright. With one component it has no width, so it gets some.
        width = states["width"].clip(lower=0.8)
        lean = (0.5 - (states["sector"] + 0.5) / SECTORS) * width  # clockwise, as Vega has it
        radius = (states["ring"] + np.where(states["ring"] == 0, 0.8, 0.5)) / RINGS
        cells = states[["case", "visits", "share"]].assign(
            start=lean - width / SECTORS / 2,
            end=lean + width / SECTORS / 2,
            inner=states["ring"] / RINGS,
            outer=(states["ring"] + 1) / RINGS,
            x=radius * np.sin(lean),
            y=radius * np.cos(lean),
            visited=ratio(states["visits"], states.groupby("case")["visits"].transform("sum")),
        )
        middles = (states["first_angle"] + states["width"] / 2).groupby(states["case"]).first()
        turn = np.exp(1j * (np.pi / 2 - axes["case"].map(middles).to_numpy()))
        ends = (axes["x"].to_numpy() + 1j * axes["y"].to_numpy()) * turn
        arrows = axes[["case", "input"]].assign(x=ends.real, y=ends.imag)
        draw = partial(_draw_plane, cells.round(4), arrows.round(4))
        return Chart("The state plane's visits and policy", draw, [menu], width="120mm")

    def components(self) -> Chart | None:
        if (components := self._table("components")).empty:
            return None
        components, menu = self._of_busiest_ports(components)
        components = components[components["component"] <= 2].assign(
            name=lambda rows: [
                f"Component {number}: {share:.1%}{'' if is_kept else ', dropped'}"
                for number, share, is_kept in rows[["component", "variance", "is_kept"]].to_numpy()
            ]
        )
        bars = {
            "data": vega.data(components[["case", "name", "input", "coefficient"]].round(4)),
            "transform": [OF_CHOSEN_PORT],
            "mark": {"type": "bar", "color": COLOURS[0], "tooltip": True},
            "encoding": {
                "x": field(
                    "coefficient", "Coefficient", scale={"domain": [-1, 1]}, axis={"tickCount": 4}
                ),
                "y": {"field": "input", "type": "nominal", "title": None, "sort": None},
                "row": {"field": "name", "title": None, "header": _ROW_HEADER},
            },
        }
        parts: list[Spec] = [bars]
        if not (scores := self._table("scores")).empty:  # a frozen agent has none
            recent = self._of_busiest_ports(scores, components)[0].groupby("case").tail(MOST_SCORES)
            points = {
                "data": vega.data(recent[["case", "score_1", "score_2"]].round(3)),
                "transform": [OF_CHOSEN_PORT],
                "height": 200,
                "mark": {"type": "circle", "color": COLOURS[0], "opacity": 0.4},
                "encoding": {"x": field("score_1", "Score 1"), "y": field("score_2", "Score 2")},
            }
            parts.append(points)

        def draw(width: int) -> Spec:
            columns = 1 if width < vega.NARROW else 2
            each = {"width": width // columns - 80}
            return {"columns": columns, "concat": [part | each for part in parts]}

        return Chart("The principal components", draw, [menu], width="page")

    @cached_property
    def _series(self) -> pd.DataFrame:
        """With `time`, the middle of the step that a row is in."""
        if (rows := self._table("series")).empty:
            return rows
        steps = np.floor(rows["time_s"] / self.step_s + 1e-9)
        return rows.assign(time=(steps + 0.5) * self.step_s)

    def _table(self, name: str) -> pd.DataFrame:
        results = self.findings.results
        if f"shaping_{name}" not in results.layer_tables:
            return pd.DataFrame()
        rows, column = results.layer_table(f"shaping_{name}"), TELLING_COLUMNS[name]
        return self.findings.own(rows).dropna(subset=column) if column in rows else pd.DataFrame()

    @cached_property
    def _busiest_ports(self) -> pd.DataFrame:
        rows = self._series[self._series["seed"] == self.findings.seeds[0]]
        rows = rows.dropna(subset="input_mbps")
        offered = rows.groupby(PORT, as_index=False)[["input_mbps"]].sum()
        offered["entry"] = vega.entry_numbers(self.findings, offered["label"])
        ordered = offered.sort_values(["entry", "input_mbps"], ascending=[True, False])
        return ordered.groupby("label").head(PORTS_SHOWN).sort_values(["entry", *PORT])[PORT]

    def _of_busiest_ports(
        self, rows: pd.DataFrame, listed_in: pd.DataFrame | None = None
    ) -> tuple[pd.DataFrame, Menu]:
        """Their rows, with each port's place in the menu as `case`; and the menu."""
        rows = rows[rows["seed"] == self.findings.seeds[0]]
        listed = (rows if listed_in is None else listed_in)[PORT].drop_duplicates()
        ports = self._busiest_ports.merge(listed).reset_index(names="case")
        names = [f"{label}: {one} to {other}" for label, one, other in ports[PORT].to_numpy()]
        return ports.merge(rows), Menu("port", "Port", names)

    def _curve(self, measure: str, title: str, y_title: str) -> Chart | None:
        if measure not in self._series:
            return None
        means = self._series.groupby(["label", "seed", "time"], as_index=False)[[measure]].mean()
        starts = means["time"] - self.step_s / 2
        steps = means.assign(start_s=starts, end_s=starts + self.step_s).dropna()
        return chart_over_time(self.findings, steps, measure, title, y_title, x_title="Time (s)")


_ROW_HEADER = {"labelOrient": "top", "labelAnchor": "start", "labelFontSize": 12}


def _draw_plane(cells: pd.DataFrame, arrows: pd.DataFrame, width: int) -> Spec:
    """A radius of 1 is the plane's reach."""
    radius = min(PLANE_RADIUS, width / 2.1)
    domains = {"x": [-1.05, 1.05], "y": [min(0.0, float(cells["y"].min())) - 0.05, 1.05]}
    place = {
        name: field(name, scale={"domain": domain, "nice": False}, axis=None)
        for name, domain in domains.items()
    }
    radii = {"domain": [0, 1], "range": [0, radius], "type": "linear"}
    shades = {"type": "sqrt", "domain": [0, 1], "range": ["#fff", "#56b4e9"], "interpolate": "rgb"}
    arcs = {
        "x": {"datum": 0, "axis": None},
        "y": {"datum": 0, "axis": None},
        "theta": field("start", scale=None, stack=None),
        "theta2": {"field": "end"},
        "radius": field("outer", scale=radii, stack=None),
        "radius2": {"field": "inner"},
        "color": field("visited", scale=shades, legend={"format": "%", "title": "Visits"}),
        "tooltip": [*vega.tooltip(visits="Visits"), field("share", "Rate", format=".1%")],
    }
    red = {"color": COLOURS[2]}
    outside = {
        "align": {"expr": "datum.x > 0 ? 'left' : 'right'"},
        "dx": {"expr": "datum.x > 0 ? 6 : -6"},
    }
    layers = [
        (cells, {"type": "arc", "stroke": FAINT}, arcs),
        (arrows, {"type": "rule", **red}, place | {"x2": {"datum": 0}, "y2": {"datum": 0}}),
        (arrows, {"type": "circle", "opacity": 1, **red}, place),
        (arrows, {"type": "text", **red, **outside}, place | {"text": {"field": "input"}}),
        (cells.dropna(), {"type": "text"}, place | {"text": field("share", format=".0%")}),
    ]
    width, height = (round((high - low) * radius) for low, high in domains.values())
    return {
        "width": width,
        "height": height,
        "layer": [
            {"data": vega.data(rows), "transform": [OF_CHOSEN_PORT], "mark": mark, "encoding": how}
            for rows, mark, how in layers
        ],
    }
