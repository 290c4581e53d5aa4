"""The two kinds of chart that most of the papers' figures are."""

from collections.abc import Sequence

import pandas as pd

from routelab.analysis import Chart, Menu, vega
from routelab.analysis.styles import INK
from routelab.analysis.vega import Spec

NAMES_WIDTH = 80
ROW_HEIGHT = 26


def lines_chart(
    title: str,
    rows: pd.DataFrame,
    lines: vega.Lines,
    x: Spec,
    y: Spec,
    *,
    menu: str | None = None,
    event_at: float | None = None,
    **mark: object,
) -> Chart:
    """A line for each `label` of `rows`. The column `menu` has what a reader may choose among."""
    cases, options = pd.factorize(rows[menu] if menu else pd.Series("", rows.index))
    points = rows[[x["field"], y["field"]]].round(4)
    points = points.assign(entry=vega.entry_numbers(lines, rows["label"]), case=cases)
    chosen = [{"filter": "datum.case == shown"}] if menu else []
    events = [] if event_at is None else [{x["field"]: event_at}]

    def draw(width: int) -> Spec:
        looks = vega.by_entry(lines, points["entry"], width)
        markers = pd.concat(vega.spaced(own, width) for _, own in points.groupby("case"))
        layers = [
            vega.encoded(layer, y=y) | {"data": vega.data(own), "transform": chosen}
            for layer, own in (
                (vega.entry_lines(looks, clip=True, **mark), points),
                (vega.entry_markers(looks), markers),
            )
        ]
        rule = {"data": {"values": events}, "mark": {"type": "rule", "color": INK, "opacity": 0.45}}
        body = {
            "width": width,
            "height": 170 if width < vega.NARROW else 220,
            "encoding": {"x": x},
            "layer": [rule, *layers] if events else layers,
        }
        return vega.with_labels(lines, body)

    menus = [Menu("shown", menu.capitalize(), [*map(str, options)])] if menu else []
    return Chart(title, draw, menus)


def dots_chart(title: str, rows: pd.DataFrame, lines: vega.Lines, name: str, x: Spec) -> Chart:
    """A row for each value of the column `name`, with a marker for each `label`."""
    points = rows[[name, x["field"]]].assign(entry=vega.entry_numbers(lines, rows["label"]))
    names: Sequence[str] = rows[name].unique().tolist()
    axis = {"grid": True, "tickBand": "extent", "ticks": False, "labelPadding": 6}
    scale = x.get("scale", {}) | {"padding": 8, "nice": False}

    def draw(width: int) -> Spec:
        looks = vega.by_entry(lines, points["entry"], width, has_lines=False)
        dots = vega.encoded(
            vega.entry_markers(looks, size=40),
            x=x | {"scale": scale, "axis": {"tickCount": max(4, width // 80)}},
            y={"field": name, "type": "nominal", "title": None, "axis": axis}
            | {"scale": {"type": "band", "domain": names, "padding": 0}},
            yOffset={"field": "entry", "scale": {"paddingOuter": 0.6}},
            tooltip=[
                *vega.tooltip(label="Entry"),
                vega.field(x["field"], x["title"], format=".4~r"),
            ],
        )
        body = {
            "width": width - NAMES_WIDTH,
            "height": max(ROW_HEIGHT, 6 * rows["label"].nunique()) * len(names),
            "data": vega.data(points),
            "transform": [vega.NAME_ENTRY],
            **dots,
        }
        return vega.with_labels(lines, body)

    return Chart(title, draw)
