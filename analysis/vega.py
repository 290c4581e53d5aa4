"""The parts that charts are made of: their style, their legend, and the script that draws them.

A chart is drawn from a plain Vega-Lite specification. Users' text is only ever a value in its data
or its parameters, never a field's name or part of an expression. Entries go by number for that
reason.
"""

import contextlib
import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
import vl_convert

from routelab.analysis import styles
from routelab.analysis.styles import FAINT, INK, REFERENCES
from routelab.compiled import cache_folder
from routelab.store.files import replacing

Spec = dict[str, Any]

WIDTH = 860
"""Of a plot in the report, in pixels, without its axes."""
NARROW = 500
"""In a plot under this width, panels go one under another."""
FONT_SIZE = 12
MARKER_GAP = 90
LETTER_WIDTH = 6.2
LONGEST_LABEL = 220
ZOOM = {
    "name": "zoom",
    "select": {"type": "interval", "zoom": "wheel![event.altKey]"},  # or it would trap scrolling
    "bind": "scales",
}
ONLY_ON_SCREEN = {"filter": "is_on_screen"}
NAME_ENTRY = {"calculate": "labels[datum.entry]", "as": "label"}
HALO = {"stroke": "white", "strokeWidth": 3, "strokeJoin": "round", "aria": False}
"""For a copy of some text, beneath it, so that it can be read over lines."""
_TEXT = {"labelFontSize": FONT_SIZE, "titleFontSize": FONT_SIZE, "titleFontWeight": "normal"}
_LINES = {"gridColor": "#e8e8e8", "domainColor": "#777777", "tickColor": "#777777"}
_EDGE = {"stroke": "white", "strokeWidth": 0.6}  # so that a marker stands out from a rough line
LEGEND = _TEXT | {"orient": "top", "title": None, "symbolOpacity": 1, "offset": 8}
LEGEND |= {"labelLimit": LONGEST_LABEL, "symbolLimit": 0}
CONFIG = {
    "font": "Helvetica, Arial, 'Liberation Sans', sans-serif",
    "view": {"stroke": None},
    "text": {"fontSize": FONT_SIZE - 1, "color": INK},
    "rule": {"color": FAINT},
    "range": {"category": styles.COLOURS},
    "axis": _TEXT | _LINES | {"labelSeparation": 6},
    "axisY": {"minExtent": 34},  # so that charts line up, one under another
    "header": _TEXT,
    "legend": LEGEND,
}


class Entries(Protocol):
    """What a chart must know of the entries that it shows."""

    @property
    def labels(self) -> list[str]: ...

    @property
    def baseline(self) -> str | None: ...


class Lines(NamedTuple):
    """`Entries` for a chart whose lines are not those of a study's entries."""

    labels: list[str]
    baseline: str | None = None


def with_labels(entries: Entries, body: Spec, /, **values: object) -> Spec:
    """`body` with the parameter that names its entries, and with `values` as more parameters."""
    values |= {"labels": [*entries.labels, *REFERENCES]}
    return {"params": [{"name": name, "value": value} for name, value in values.items()], **body}


def data(frame: pd.DataFrame) -> Spec:
    """NaN becomes null."""
    return {"values": json.loads(frame.to_json(orient="records", double_precision=9))}


def field(name: str, title: str | None = None, **more: Any) -> Spec:
    return {"field": name, "type": "quantitative", "title": title, **more}


def tooltip(**titles: str) -> list[Spec]:
    """For fields that are shown as they are."""
    return [{"field": name, "title": title} for name, title in titles.items()]


def entry_numbers(entries: Entries, labels: "pd.Series[str] | Sequence[str]") -> Any:
    return pd.Index(entries.labels).get_indexer(pd.Index(labels))


def reference_number(entries: Entries, name: str) -> int:
    """A line such as the optimum is drawn as one more entry, so that it is in the legend."""
    return len(entries.labels) + list(REFERENCES).index(name)


def by_entry(
    entries: Entries,
    drawn: Iterable[int],
    width: int,
    has_lines: bool = True,
    menus: pd.DataFrame | None = None,
) -> dict[str, Spec]:
    """The "color", "shape" and "strokeDash" of the field `entry`, with a legend of those `drawn`.

    An entry looks the same in every chart. If `menus` has, for each of `drawn`, the values of the
    parameters under which it is shown, the legend follows those.
    """
    every = styles.of_entries(entries.labels, entries.baseline)
    numbers, names = [*range(len(every))], [*entries.labels, *REFERENCES]
    drawn = [*map(int, drawn)]
    listed = sorted({*drawn})
    sign = styles.key_width(has_lines) + 14
    widths = [sign + min(LETTER_WIDTH * len(names[entry]), LONGEST_LABEL) for entry in listed]
    columns = len(listed) if sum(widths) <= width + 14 else (width + 14) // max(widths)
    keys = [style.key(has_lines) for style in every]
    legend = {
        "values": listed if menus is None else _listed_under(menus, drawn),
        "labelExpr": "labels[datum.value]",
        "symbolType": {"expr": f"{json.dumps(keys)}[datum.value]"},
        "symbolSize": styles.key_width(has_lines) ** 2,
        "symbolStrokeWidth": 0,
        "clipHeight": FONT_SIZE + 2,
        "columns": max(1, int(columns)),
    }

    def encoding(values: Sequence[object], domain: list[int] = numbers) -> Spec:
        scale = {"domain": domain, "range": values}
        return {"field": "entry", "type": "nominal", "scale": scale, "legend": None}

    colours = [style.colour for style in every]
    return {
        "color": encoding(colours),
        "shape": encoding([style.marker() for style in every]),
        "strokeDash": encoding([style.dashes for style in every]),
        # With the others' domain, Vega-Lite would merge its legend with theirs, and drop it.
        "legend": encoding(colours, [*numbers, -1]) | {"legend": legend},
    }


def _listed_under(menus: pd.DataFrame, drawn: list[int]) -> Spec:
    listed: dict[str, list[int]] = {}
    for *options, entry in sorted({*zip(*(menus[name] for name in menus), drawn, strict=True)}):
        listed.setdefault(",".join(map(str, options)), []).append(entry)
    return {
        "expr": f"({json.dumps(listed)})[join([{', '.join(menus.columns)}], ',')] || {drawn[:1]}"
    }


def entry_lines(looks: dict[str, Spec], **mark: object) -> Spec:
    """A layer with a line for each entry. `looks` is from `by_entry`."""
    return {
        "mark": {"type": "line", "strokeWidth": 1.5, **mark},
        "encoding": {"stroke": looks["color"], "strokeDash": looks["strokeDash"]},
    }


def entry_markers(looks: dict[str, Spec], **mark: object) -> Spec:
    """A layer with a marker for each row. It brings the legend."""
    return {
        "mark": {"type": "point", "filled": True, "opacity": 1, "size": 64, **_EDGE, **mark},
        "encoding": {"fill": looks["legend"], "shape": looks["shape"]},
    }


def spaced(rows: pd.DataFrame, width: int) -> pd.DataFrame:
    """Evenly spaced rows of each `entry`, to carry its markers. The entries take turns."""
    entries = [np.flatnonzero(rows["entry"] == entry) for entry in rows["entry"].unique()]
    markers = np.arange(max(3, width // MARKER_GAP))
    picked = [
        own[((markers + (turn + 0.5) / len(entries)) / len(markers) * len(own)).astype(int)]
        for turn, own in enumerate(entries)
    ]
    return rows.take(np.unique(picked))


def encoded(layer: Spec, **channels: object) -> Spec:
    return layer | {"encoding": layer["encoding"] | channels}


def drawing_script() -> str:
    """Vega, Vega-Lite and Vega-Embed. Bundling them takes seconds, so the bundle is kept."""
    path = cache_folder() / "report" / f"vega-{vl_convert.__version__}.js"  # type: ignore[attr-defined]
    with contextlib.suppress(OSError):
        return path.read_text(encoding="utf-8")
    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with contextlib.suppress(OSError):  # a cache that cannot be written only costs time
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial:
            partial.write_text(script, encoding="utf-8")
    return script
