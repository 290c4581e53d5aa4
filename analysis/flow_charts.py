"""Charts of single flows, and of how they are distributed. Each is None if it would be empty."""

import numpy as np
import pandas as pd

from routelab.analysis import vega
from routelab.analysis.chart import Chart
from routelab.analysis.findings import Findings
from routelab.analysis.menus import Menu
from routelab.analysis.styles import INK, LEAST
from routelab.analysis.sums import ratio
from routelab.analysis.vega import Spec, field
from routelab.analysis.wording import flow_name

MOST_FLOWS = 30
MOST_CORNERS = 200
"""Of each curve of a distribution."""
ROW_HEIGHT = 22
NAMES_WIDTH = 130
MS = ",.4~r"


def flow_names(flows: pd.DataFrame) -> list[str]:
    return list(map(flow_name, flows["flow"], flows["source"], flows["destination"]))


def shown_flows(findings: Findings) -> list[int]:
    """All; or, of many, those that some entry served worst: half by loss, the rest by delay."""
    if len(findings.plan.streams) <= MOST_FLOWS:
        return list(range(len(findings.plan.streams)))
    whole = findings.flows[findings.flows["period"] == findings.periods[0].name]
    keys = ["flow", "source", "destination"]
    worst = whole.assign(excess=_excess_percent(whole)).groupby(keys)[["lost_percent", "excess"]]
    flows = worst.max().reset_index(keys[1:])
    lossy = _worst(flows[flows["lost_percent"] > 0], "lost_percent", MOST_FLOWS // 2)
    return sorted([*lossy, *_worst(flows.drop(lossy), "excess", MOST_FLOWS - len(lossy))])


def _worst(flows: pd.DataFrame, measure: str, count: int) -> list[int]:
    """Flows with the same ends fare alike, so each pair of ends has its turn before any repeats."""
    ranked = flows.sort_values(measure, ascending=False, kind="stable")
    turns = ranked.groupby(["source", "destination"]).cumcount()
    return turns.sort_values(kind="stable").index[:count].tolist()


def _excess_percent(flows: pd.DataFrame) -> "pd.Series[float]":
    return pd.Series(
        100 * ratio(flows["delay_mean_ms"], flows["least_delay_ms"]) - 100, flows.index
    )


def flows_chart(findings: Findings) -> Chart | None:
    """Each flow's delay beside the least possible, its excess over that, and its loss."""
    flows = findings.flows[findings.flows["flow"].isin(shown_flows(findings))]
    if not flows["sent"].any():
        return None
    periods = [period.name for period in findings.periods]
    points = pd.DataFrame(
        {
            "entry": vega.entry_numbers(findings, flows["label"]),
            "period": pd.Index(periods).get_indexer(pd.Index(flows["period"])),
            "name": flow_names(flows),
            "flow": flows["flow"],
            "delay": flows["delay_mean_ms"],
            "least": flows["least_delay_ms"],
            "excess": _excess_percent(flows),
            "lost": flows["lost_percent"],
        }
    )
    titles: dict[str, str] = {}
    if flows["delivered"].any():
        titles |= {"delay": "Mean delay (ms)", "excess": "Above the least (%)"}
    if flows["lost"].any() or not titles:
        titles["lost"] = "Lost (%)"
    hover = [
        *vega.tooltip(name="Flow", label="Entry"),
        *(field(name, title, format=MS) for name, title in titles.items()),
        field("least", "Least possible (ms)", format=MS),
    ]
    names = points["name"].unique().tolist()
    row_height = max(ROW_HEIGHT, 6 * len(findings.labels))
    drawn = points["entry"].tolist()
    if "delay" in titles:
        drawn.append(vega.reference_number(findings, LEAST))

    def panel(measure: str, looks: dict[str, Spec]) -> Spec:
        axis = {"labelExpr": "names[datum.value]", "labels": measure == next(iter(titles))}
        axis |= {"grid": True, "tickBand": "extent", "ticks": False, "labelPadding": 6}
        rows = {"type": "band", "domain": [*range(len(names))], "padding": 0}
        dots = vega.encoded(
            vega.entry_markers(looks, size=50),
            x=field(measure, titles[measure], axis={"tickCount": 4}),
            yOffset={"field": "entry", "scale": {"paddingOuter": 0.6}},
            tooltip=hover,
        )
        least = {
            "mark": {"type": "tick", "color": INK, "thickness": 1.5, "opacity": 1},
            "encoding": {"x": field("least", titles[measure]), "tooltip": hover},
        }
        return {
            "height": row_height * len(names),
            "encoding": {
                "y": {"field": "row", "type": "ordinal", "title": None, "scale": rows, "axis": axis}
            },
            "layer": [least, dots] if measure == "delay" else [dots],
        }

    def draw(width: int) -> Spec:
        looks = vega.by_entry(findings, drawn, width, has_lines=False)
        shown = [*titles]
        if width < vega.NARROW and "excess" in shown:  # it only repeats the first panel
            shown.remove("excess")
        each_width = max(40, (width - NAMES_WIDTH) // len(shown))
        body = {
            "data": vega.data(points.assign(row=pd.factorize(points["flow"])[0])),
            "transform": [{"filter": "datum.period == period"}, vega.NAME_ENTRY],
            "hconcat": [panel(measure, looks) | {"width": each_width} for measure in shown],
        }
        return vega.with_labels(findings, body, names=names)

    menu = Menu("period", "Period", periods)
    return Chart("Each flow against its least possible delay", draw, [menu], width="page")


def excess_chart(findings: Findings) -> Chart | None:
    """All flows at once, where they are too many for a row each."""
    if findings.flows["flow"].nunique() <= MOST_FLOWS:
        return None
    flows = findings.flows[findings.flows["sent"] > 0]
    excess = _excess_percent(flows).clip(lower=0).fillna(np.inf)
    cases = flows.assign(value=excess)
    return _distribution(
        findings,
        cases,
        "period",
        "All flows against their least delay",
        "Above the least possible delay (%)",
        "Flows",
    )


def settling_chart(findings: Findings) -> Chart | None:
    cases = findings.settling.rename(columns={"settled_s": "value"})
    return _distribution(
        findings, cases, "phase", "Time to settle", "Time to settle (s)", "Settled"
    )


def reaction_chart(findings: Findings) -> Chart | None:
    cases = findings.reaction.rename(columns={"left_s": "value"})
    return _distribution(
        findings, cases, "phase", "Time to react", "Time to leave the route (s)", "Have left"
    )


def _distribution(
    findings: Findings, cases: pd.DataFrame, menu: str, title: str, x_title: str, share_title: str
) -> Chart | None:
    """The share of cases up to each `value`. Infinite ones keep a curve short of 100%."""
    finite = cases["value"][np.isfinite(cases["value"])]
    if finite.empty:
        return None
    # The axis is logarithmic, and spans at most five powers of ten.
    right = 10.0 ** (np.floor(np.log10(finite.max() or 1)) + 1)
    left = 10.0 ** np.floor(np.log10(np.clip(finite.quantile(0.05), right / 1e5, right / 100)))
    options = cases[menu].unique().tolist()
    curves, samples = [], []
    for (option, label), own in cases.groupby([menu, "label"], sort=False):
        values = np.sort(own["value"].to_numpy())
        corners = np.unique([left, *values[np.isfinite(values)].clip(left), right])
        if len(corners) > MOST_CORNERS:
            corners = np.geomspace(left, right, MOST_CORNERS)
        share = 100 * values.searchsorted(corners, "right") / len(values)
        keys = {"option": options.index(option), "entry": findings.labels.index(str(label))}
        curves.append(pd.DataFrame({"value": corners, "share": share, **keys}))
        places = np.geomspace(left, right, MOST_CORNERS)
        share = share[corners.searchsorted(places, "right").clip(1) - 1]
        samples.append(pd.DataFrame({"value": places, "share": share, **keys}))
    decades = np.geomspace(left, right, round(np.log10(right / left)) + 1).tolist()
    axis = {"values": decades, "format": ",~r"}
    rows, by_option = pd.concat(curves), pd.concat(samples).groupby("option")
    chosen = [{"filter": "datum.option == option"}]

    def draw(width: int) -> Spec:
        looks = vega.by_entry(findings, rows["entry"], width, menus=rows[["option"]])
        markers = pd.concat(vega.spaced(own, width) for _, own in by_option)
        scale = {"type": "log", "domain": [left, right]}
        body = {
            "width": width,
            "height": 170 if width < vega.NARROW else 200,
            "encoding": {
                "x": field("value", x_title, scale=scale, axis=axis),
                "y": field("share", f"{share_title} (%)", scale={"domain": [0, 100]}),
            },
            "layer": [
                layer | {"data": vega.data(own), "transform": chosen}
                for layer, own in (
                    (vega.entry_lines(looks, interpolate="step-after"), rows),
                    (vega.entry_markers(looks), markers),
                )
            ],
        }
        return vega.with_labels(findings, body)

    return Chart(title, draw, [Menu("option", menu.capitalize(), options)])
