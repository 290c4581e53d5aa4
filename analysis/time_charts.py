"""Charts of a measure over time, with the events marked. Each is None if it would be empty."""

import pandas as pd

from routelab.analysis import vega
from routelab.analysis.chart import Chart
from routelab.analysis.findings import Findings
from routelab.analysis.periods import event_numbers, events_in_order
from routelab.analysis.styles import EQUILIBRIUM, INK, LEAST, OPTIMUM
from routelab.analysis.sums import ratio
from routelab.analysis.vega import Spec, field
from routelab.analysis.wording import listed
from routelab.units import SECOND

HEIGHT, NARROW_HEIGHT = 220, 170
DELAY_TITLE = "Mean one-way delay (ms)"
MOST_EVENTS_NUMBERED = 12
MOST_EVENTS_MARKED = 1000
MOST_EVENTS_IN_A_TOOLTIP = 4
_STEPPED = {"interpolate": "step-after", "clip": True}


def delay_chart(findings: Findings) -> Chart | None:
    steps = findings.over_time
    known = steps["delivered"].where(steps["least_delay_ms"].notna())
    weighted = steps.assign(total=steps["least_delay_ms"] * known, delivered=known)
    sums = weighted.groupby(["start_s", "end_s"], as_index=False)[["total", "delivered"]].sum()
    least = sums[["start_s", "end_s"]].assign(mean=ratio(sums["total"], sums["delivered"]))
    titles = "Delay over time", DELAY_TITLE
    return chart_over_time(findings, steps, "delay_mean_ms", *titles, references={LEAST: least})


def yardsticks_chart(findings: Findings) -> Chart | None:
    rows = findings.results.yardsticks
    if rows["system_delay_ms"].isna().all():
        return None
    # A row of nothing between two that do not meet, so that no line bridges a pause.
    pauses = rows.loc[rows["end_s"] < rows["start_s"].shift(-1), ["end_s"]]
    rows = pd.concat([rows, pauses.assign(start_s=pauses["end_s"])]).sort_values("start_s")
    references = {
        name: rows[["start_s", "end_s"]].assign(mean=rows[column].array)
        for name, column in ((OPTIMUM, "system_delay_ms"), (EQUILIBRIUM, "wardrop_delay_ms"))
    }
    titles = "Delay against the optimum and the equilibrium", DELAY_TITLE
    return chart_over_time(
        findings, findings.over_time, "delay_mean_ms", *titles, references, type="log"
    )


def round_trip_chart(findings: Findings) -> Chart | None:
    titles = "The application's round trip over time", "Round trip (ms)"
    return chart_over_time(findings, findings.over_time, "rtt_mean_ms", *titles)


def loss_chart(findings: Findings) -> Chart | None:
    if not findings.over_time["lost"].any():
        return None
    titles = "Loss over time", "Lost (% of packets sent)"
    return chart_over_time(findings, findings.over_time, "lost_percent", *titles, zero=True)


def overhead_chart(findings: Findings) -> Chart | None:
    titles = "Control traffic over time", "Control traffic (kb/s)"
    return chart_over_time(
        findings, findings.over_time, "control_kbps", *titles, x_title="Time (s)", zero=True
    )


def network_loss_chart(findings: Findings) -> Chart | None:
    measure, titles = "lost_in_network_percent", ("Loss past the source", "Lost in the network (%)")
    return chart_over_time(findings, findings.over_time, measure, *titles, zero=True)


def chart_over_time(
    findings: Findings,
    steps: pd.DataFrame,
    measure: str,
    title: str,
    y_title: str,
    references: dict[str, pd.DataFrame] | None = None,
    x_title: str = "Time of sending (s)",
    **y_scale: object,
) -> Chart | None:
    """`steps` has a row for each run and step of time. A reference has a `mean` for each step."""
    if steps[measure].isna().all():
        return None
    by_step = steps.assign(entry=vega.entry_numbers(findings, steps["label"])).groupby(
        ["entry", "start_s", "end_s"], as_index=False
    )
    series = pd.DataFrame(by_step[measure].agg(["mean", "min", "max"]))
    lines = [
        _as_steps(line.assign(entry=vega.reference_number(findings, name)))
        for name, line in (references or {}).items()
    ]
    corners = pd.concat([_as_steps(series), *lines], ignore_index=True)
    end_s = findings.periods[0].end_s
    room = 16 if findings.results.scenario.events else 8  # for an event's name over the top line
    scale = {"nice": False, "padding": room, **(y_scale or {"zero": False})}
    y = field("mean", y_title, scale=scale, axis={"tickCount": 5})
    if scale.get("type") == "log":
        y["axis"] = {"values": _log_ticks(corners["mean"]), "format": ",~r", "labelOverlap": True}
    pieces = {"detail": {"field": "piece"}}
    hover = {
        "transform": [vega.ONLY_ON_SCREEN, vega.NAME_ENTRY],
        "mark": {"type": "circle", "opacity": 0, "size": 90, "clip": True, "aria": False},
        "encoding": {
            "y": y,
            "tooltip": [
                *vega.tooltip(label="Line", time="From (s)"),
                field("mean", y_title, format=",.4~r"),
            ],
        },
    }

    def draw(width: int) -> Spec:
        looks = vega.by_entry(findings, corners["entry"], width)
        bands = {
            "transform": [{"filter": "isValid(datum.min)"}],
            "mark": {"type": "area", "opacity": 0.16, **_STEPPED},
            "encoding": {"y": y | {"field": "min"}, "y2": {"field": "max"}, **pieces}
            | {"color": looks["color"]},
        }
        lines = vega.encoded(vega.entry_lines(looks, **_STEPPED), y=y, **pieces)
        middles = series.assign(time=(series["start_s"] + series["end_s"]) / 2)
        markers = vega.encoded(vega.entry_markers(looks, clip=True), y=y) | {
            "data": vega.data(vega.spaced(middles[["entry", "time", "mean"]].dropna(), width))
        }
        body = {
            "width": width,
            "height": NARROW_HEIGHT if width < vega.NARROW else HEIGHT,
            "data": vega.data(corners),
            "encoding": {"x": time_axis(x_title, end_s, width)},
            "layer": [
                bands,
                *_event_marks(findings),
                lines | {"params": [vega.ZOOM]},
                markers,
                hover,
            ],
        }
        return vega.with_labels(findings, body)

    return Chart(title, draw)


def _log_ticks(values: "pd.Series[float]") -> list[float]:
    """Vega's own leave much of a short logarithmic axis bare."""
    span = values.max() / values.min()
    digits = (1,) if span > 300 else (1, 2, 5) if span > 8 else (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
    ticks = [digit * 10.0**power for power in range(-6, 9) for digit in digits]
    return [tick for tick in ticks if values.min() / 2 < tick < 2 * values.max()]


def time_axis(title: str | None, end_s: float, width: int) -> Spec:
    axis = {"tickCount": max(4, width // 80), "labels": bool(title)}
    return field("time", title, scale={"domain": [0, end_s], "nice": False}, axis=axis)


def _as_steps(series: pd.DataFrame) -> pd.DataFrame:
    """Corners for a stepped line, in pieces that stop where nothing was measured."""
    is_known = series["mean"].notna()
    known = series.assign(piece=(~is_known).cumsum())[is_known]
    closing = known.drop_duplicates(["entry", "piece"], keep="last")
    corners = pd.concat(
        [known.assign(time=known["start_s"]), closing.assign(time=closing["end_s"])]
    )
    return corners.drop(columns=["start_s", "end_s"])


def _event_marks(findings: Findings) -> list[Spec]:
    scenario = findings.results.scenario
    numbers = event_numbers(scenario)
    described: dict[int, list[str]] = {time: [] for time in numbers}
    for event in events_in_order(scenario):
        described[event.time].append(event.describe())
    marks = [
        {
            "time": time / SECOND,
            "name": "event" if len(numbers) == 1 else str(numbers[time]),
            "what": listed(texts, MOST_EVENTS_IN_A_TOOLTIP),
        }
        for time, texts in list(described.items())[:MOST_EVENTS_MARKED]
    ]
    shared = {"data": {"values": marks}}
    hover = {"tooltip": vega.tooltip(time="At (s)", what="Event")}
    rule = {"type": "rule", "color": INK, "opacity": 0.45, "clip": True}
    if len(marks) > MOST_EVENTS_NUMBERED:  # short ticks, which hide no line
        return [shared | {"mark": rule | {"y": 0, "y2": 8}, "encoding": hover}]
    name = {"type": "text", "y": 0, "dx": 4, "align": "left", "baseline": "top", "clip": True}
    layers = [
        shared | {"mark": rule, "encoding": hover},
        shared | {"mark": name, "encoding": hover | {"text": {"field": "name"}}},
    ]
    return layers if marks else []
