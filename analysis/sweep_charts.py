"""Charts of a sweep: a panel for each measure, against one swept key, with menus for the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from routelab import units
from routelab.analysis import styles, vega
from routelab.analysis.chart import Chart
from routelab.analysis.comparisons import DELAY
from routelab.analysis.menus import Menu
from routelab.analysis.sweeps import OPTIMUM
from routelab.analysis.vega import Spec, field
from routelab.scenarios.sweeps import text_of

PANEL_HEIGHT, GAP = 180, 70
MOST_SIDE_BY_SIDE = 24
"""With more markers than this in a row, a panel gets the page's width."""
MOST_NAMES, MOST_TICKS = 60, 10
LOG_FROM = 30
"""The ratio of the largest value to the least, from which the axis is logarithmic."""
BOUNDS = {"least_delay_ms": styles.LEAST, OPTIMUM: styles.OPTIMUM}
"""Yardsticks of the mean delay, with their names in a legend."""
NUMBER = ",.4~r"


class Panel(NamedTuple):
    measure: str
    title: str
    level: int | None = None
    """The value that means no change: 0 for a difference, and 1 for a ratio."""
    has_zero: bool = True


@dataclass(frozen=True)
class Axis:
    """A swept key, or the period."""

    name: str
    values: Sequence[Any]

    @property
    def texts(self) -> list[str]:
        return list(map(text_of, self.values))

    @property
    def is_scale(self) -> bool:
        """Whether its values lie by their worth, with lines between them. Two are too few."""
        return len(self.values) > 2 and self.amounts() is not None

    def amounts(self) -> list[float] | None:
        """If its values are numbers, or quantities of one kind. A seed is only a name."""
        if self.name.endswith("seed"):
            return None
        if all(type(value) in (int, float) for value in self.values):
            return list(map(float, self.values))
        for kind in (units.TIME, units.BANDWIDTH, units.PACKET_RATE, units.SIZE, units.PACKETS):
            if all(map(kind.knows, self.values)):
                return [float(kind.parse(value)) for value in self.values]
        return None


def sweep_chart(
    entries: vega.Entries,
    rows: pd.DataFrame,
    axis: Axis,
    menus: Sequence[Axis],
    panels: Sequence[Panel],
    title: str,
) -> Chart | None:
    """`rows` has a column for each axis, and `label`, `measure`, `mean`, `low` and `high`."""
    rows = rows.dropna(subset="mean")
    known = set(rows["measure"].unique())
    panels = [panel for panel in panels if panel.measure in known]
    measures = [panel.measure for panel in panels]
    if not measures:
        return None
    choices = {f"menu{number}": menu for number, menu in enumerate(menus)}
    places = {
        name: pd.Index(each.values).get_indexer(pd.Index(rows[each.name]))
        for name, each in ({"place": axis} | choices).items()
    }
    frame = pd.DataFrame(places | {"entry": vega.entry_numbers(entries, rows["label"])})
    frame["measure"] = pd.Index(measures).get_indexer(pd.Index(rows["measure"]))
    frame[["mean", "low", "high"]] = rows[["mean", "low", "high"]].to_numpy()
    if DELAY in measures:  # its bounds are drawn as more entries in its panel
        for bound, name in BOUNDS.items():
            own = (rows["measure"] == bound).to_numpy()
            frame.loc[own, "entry"] = vega.reference_number(entries, name)
            frame.loc[own, "measure"] = measures.index(DELAY)
    frame = frame[frame["measure"] >= 0]
    shown_under = frame[[*choices]] if choices else None
    is_wide = not axis.is_scale and len(axis.values) * len(entries.labels) > MOST_SIDE_BY_SIDE
    shared = {
        # As CSV, which for thousands of points is a fraction of the size.
        "data": {
            "values": frame.to_csv(index=False, float_format="%.6g", lineterminator="\n"),
            "format": {"type": "csv", "parse": dict.fromkeys(frame.columns, "number")},
        },
        "transform": [
            *({"filter": f"datum.{name} == {name}"} for name in choices),
            vega.NAME_ENTRY,
            {"calculate": "texts[datum.place]", "as": "text"},
            {"calculate": "amounts[datum.place]", "as": "amount"},
        ],
    }

    def draw(width: int) -> Spec:
        columns = 2 if len(measures) == 4 else min(len(measures), 3)
        columns = 1 if is_wide or width < vega.NARROW else columns
        looks = vega.by_entry(entries, frame["entry"], width, menus=shown_under)
        size = {"width": (width + GAP) // columns - GAP, "height": PANEL_HEIGHT}
        x = _x(axis, size["width"])
        drawn = [
            size | {"layer": _layers(entries, looks, axis, x, number, panel)}
            for number, panel in enumerate(panels)
        ]
        body = shared | {"columns": columns, "concat": drawn}
        return vega.with_labels(entries, body, texts=axis.texts, amounts=axis.amounts() or [])

    first = frame.sort_values([*choices]).iloc[0]  # so that it opens with some data
    controls = [Menu(name, x.name, x.texts, int(first[name])) for name, x in choices.items()]
    return Chart(title, draw, controls, width="page")


def _layers(
    entries: vega.Entries, looks: dict[str, Spec], axis: Axis, x: Spec, number: int, panel: Panel
) -> list[Spec]:
    title, is_entry = panel.title, f"datum.entry < {len(entries.labels)}"
    place = {"x": x, "y": _y(panel)}
    turns = {"domain": [*range(len(entries.labels))], "paddingOuter": 1}
    beside = place | {"xOffset": {"field": "entry", "type": "nominal", "scale": turns}}
    if axis.is_scale:  # a little apart, or their intervals would hide one another
        middle = (len(entries.labels) - 1) / 2
        pixels = min(3, 8 / (middle or 1))
        apart = f"{is_entry} ? (datum.entry - {middle}) * {pixels} : 0"
        beside = place = place | {"xOffset": {"value": {"expr": apart}}}
    hover = [
        *vega.tooltip(text="At", label="Entry"),
        field("mean", title, format=NUMBER),
        field("low", "95% interval from", format=NUMBER),
        field("high", "to", format=NUMBER),
    ]

    def of(rows: str, layer: Spec) -> Spec:
        return layer | {"transform": [{"filter": f"datum.measure == {number} && {rows}"}]}

    ends = {"y": field("low", title), "y2": {"field": "high"}, "stroke": looks["color"]}
    markers = vega.entry_markers(looks, size=56 if len(axis.values) <= MOST_NAMES else 14)
    layers = [
        of(is_entry, {"mark": {"type": "rule", "strokeWidth": 1.2}, "encoding": beside | ends}),
        of(is_entry, vega.encoded(markers, **beside, tooltip=hover)),
    ]
    if axis.is_scale:
        layers.insert(0, of("true", vega.encoded(vega.entry_lines(looks), **place)))
    else:  # a reference is a short line across each name
        across = {
            "x": x | {"bandPosition": 0.05},
            "x2": {"field": "place", "bandPosition": 0.95},
        }
        bounds = vega.encoded(vega.entry_lines(looks, type="rule"), **place | across)
        layers.insert(0, of(f"!({is_entry})", bounds))
    if panel.level is not None:
        no_change = {
            "mark": {"type": "rule", "color": styles.BASELINE_COLOUR},
            "data": {"values": [{"level": panel.level}]},
            "encoding": {"y": field("level", title)},
        }
        layers.insert(0, no_change)
    return layers


def _y(panel: Panel) -> Spec:
    if panel.level == 1:
        scale = {"type": "log", "base": 2, "nice": False, "padding": 6}
        return field("mean", panel.title, scale=scale, axis={"tickCount": 5, "format": ",.5~r"})
    return field("mean", panel.title, scale={"zero": panel.has_zero}, axis={"tickCount": 5})


def _x(axis: Axis, width: int) -> Spec:
    """The key's name is a user's text, so it is a title and never a field's name."""
    amounts = axis.amounts()
    if amounts is None or not axis.is_scale:
        count = len(axis.values)
        is_crowded = count * max(map(len, axis.texts)) * vega.LETTER_WIDTH > width
        labels = {"labelExpr": "texts[datum.value]", "labelAngle": -40 * is_crowded}
        shown = dict.fromkeys(("labels", "ticks", "grid"), count <= MOST_NAMES)
        labels |= {"labelLimit": 150, "tickBand": "extent"}
        scale: Spec = {"domain": [*range(count)], "padding": 0}
        return field("place", axis.name, type="ordinal", scale=scale, axis=labels | shown)
    ordered = np.unique(amounts)
    is_log = ordered[0] > 0 and ordered[-1] / ordered[0] >= LOG_FROM
    is_log = is_log and np.median(ordered) < ordered[-1] / 4  # even steps stay even
    scale = {"type": "log" if is_log else "linear", "domain": ordered[[0, -1]].tolist()}
    ticks = {
        "values": ordered[:: -(-len(ordered) // MOST_TICKS)].tolist(),
        "labelExpr": "texts[indexof(amounts, datum.value)]",
        "labelOverlap": "greedy",
        "labelFlush": False,
    }
    scale |= {"zero": False, "nice": False, "padding": 14}
    return field("amount", axis.name, scale=scale, axis=ticks)
