"""What the report of a sweep shows. `templates/sweep.html` has its text and its order."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from routelab.analysis import pooling, setup, sweeps
from routelab.analysis.chart import Chart
from routelab.analysis.comparisons import (
    DELAY,
    DELIVERY,
    GOODPUT,
    OVERHEAD,
    RTT,
    Outcome,
    Pair,
    by_pair,
)
from routelab.analysis.own_metrics import PREFIX
from routelab.analysis.periods import WHOLE_RUN
from routelab.analysis.statistics import estimate, rows_by_group
from routelab.analysis.sweep_charts import BOUNDS, Axis, Panel, sweep_chart
from routelab.analysis.sweep_verdict import NO_WINNER, places, standing, tally
from routelab.analysis.table import Column, Table, text
from routelab.analysis.tables import (
    DELIVERED,
    ENTRY,
    MEAN_DELAY,
    MEASURE_NAMES,
    OTHER_MEANS,
    signed,
)
from routelab.analysis.wording import count, interval, listed
from routelab.scenarios.sweeps import describe
from routelab.store import Results
from routelab.store.files import POINT, file_name_for

MOST_ROWS = 1000
MOST_VALUES_LISTED = 30

MEANS = [
    Panel(DELAY, MEASURE_NAMES[DELAY]),
    Panel(DELIVERY, MEASURE_NAMES[DELIVERY], has_zero=False),
    *(Panel(name, MEASURE_NAMES[name]) for name in (OVERHEAD, RTT, GOODPUT)),
    Panel("delay_p99_ms", "99th percentile, whole run (ms)"),
]
IF_SHAPED = Panel("lost_in_network_percent", "Lost past the source (%)")
DIFFERENCES = [
    Panel(DELAY, "Mean delay, difference (ms)", level=0),
    Panel(DELIVERY, "Delivered, difference (points)", level=0),
    Panel(OVERHEAD, "Control, difference (kb/s)", level=0),
    Panel(RTT, "Round trip, difference (ms)", level=0),
    Panel(GOODPUT, "Goodput, difference (kb/s)", level=0),
]
OVER_NETWORKS = [
    Panel(DELAY, "Mean delay, ratio", level=1),
    Panel(DELIVERY, "Delivered, difference (points)", level=0),
    Panel(OVERHEAD, "Control, difference (% of data)", level=0),
    Panel(RTT, "Round trip, ratio", level=1),
    Panel(GOODPUT, "Goodput, ratio", level=1),
]
RELATIVE = {
    DELAY: "Mean delay (% more)",
    DELIVERY: "Delivered (points more)",
    OVERHEAD: "Control (more, in % of data)",
    RTT: "Round trip (% more)",
    GOODPUT: "Goodput (% more)",
}


def contents(results: Results) -> dict[str, Any]:
    runs = results.comparable.manifest.runs
    first = results.at(1)
    return {
        "backends": [Section(results, name) for name in dict.fromkeys(x.backend for x in runs)],
        "point_count": len(results.manifest.points),
        "run_count": len(results.manifest.distinct_runs()),
        "tables": {
            "swept": _swept_table(results),
            "entries": setup.entries_table(first),
            "setup": setup.setup_table(first),
        },
    }


def _axis(results: Results, name: str) -> Axis:
    return Axis(name, results.points[name].drop_duplicates().tolist())


def _swept_table(results: Results) -> Table:
    names = sweeps.axes_of(results) or results.points.columns[1:]
    facts = {x: [listed(_axis(results, x).texts, MOST_VALUES_LISTED, ", ")] for x in names}
    return Table.of_facts("What was swept", facts)


class Section:
    """Of one backend."""

    def __init__(self, results: Results, backend: str) -> None:
        self.results, self.name = results, backend
        self.measured = self._own(sweeps.measure_sweep(results))
        self.compared = self._own(sweeps.compare_sweep(results))
        ran = set(self.measured["label"])
        entries = [entry for entry in results.manifest.entries if entry.label in ran]
        self.labels = [entry.label for entry in entries]
        self.baseline = next((entry.label for entry in entries if entry.is_baseline), None)
        self.is_shaped = any(entry.is_shaped for entry in entries)
        met = set(zip(self.compared["label"], self.compared["against"], strict=True))
        self.pairs = [pair for pair in sweeps.judged_pairs(results) if pair in met]
        self.seeds = int(self.measured.groupby(POINT)["seed"].nunique().max())
        self.tests = int(self.compared["p_value"].count())
        points = self.measured.groupby("period", sort=False)[POINT].nunique()
        self.periods = points.index[2 * points >= points.max()].tolist()
        """Those that at least half of the points have."""
        self.hides_periods = len(self.periods) < len(points)
        self.metrics = sweeps.own_metrics_of(results)
        self.axes = sweeps.axes_of(results)
        self.networks = pooling.network_axes(results) if self.pairs else []
        self.others = [axis for axis in self.axes if axis not in self.networks]
        self._values = results.points.set_index(POINT)[self.axes].to_dict("index")

    def _own(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame[frame["backend"] == self.name]

    def _name_of(self, point: int) -> str:
        return describe(self._values[point]) or f"point {point}"  # type: ignore[arg-type]

    @cached_property
    def _by_point(self) -> dict[tuple[str, str, str], dict[int, Pair]]:
        """For each period and pair."""
        found: dict[tuple[str, str, str], dict[int, Pair]] = defaultdict(dict)
        for (*_, period, label, against), pair in by_pair(self.compared, [POINT]):
            found[period, label, against][pair[DELAY].point] = pair
        return found

    @cached_property
    def _judged(self) -> list[tuple[str, str, str]]:
        """The periods and pairs of the verdict, in its order."""
        every = ((period, *pair) for period in self.periods for pair in self.pairs)
        return [key for key in every if self._by_point[key]]

    def claims(self) -> dict[str, dict[str, str]]:
        """For each period: what is claimed, and where."""
        found: dict[str, dict[str, str]] = defaultdict(dict)
        for key in self._judged:
            by_name = {self._name_of(point): pair for point, pair in self._by_point[key].items()}
            found[key[0]] |= places(by_name)
        return found

    @cached_property
    def _tallies(self) -> pd.DataFrame:
        overall = {key[1:]: pair for key, pair in by_pair(pooling.pooled(self.compared))}
        return pd.DataFrame(
            dict(zip(("period", "label", "against"), key, strict=True))
            | tally(self._by_point[key].values())
            | {_change_of(measure)[0]: row.difference for measure, row in overall[key].items()}
            for key in self._judged
        )

    @property
    def is_mostly_undecided(self) -> bool:
        return bool(2 * self._tallies[Outcome.UNDECIDED].sum() > self._tallies["points"].sum())

    def _verdict_table(self) -> Table:
        rows = self._tallies
        outcomes = ["points", "wins", "loses", *(str(x) for x in NO_WINNER if rows[x].any())]
        columns = [
            *(text("", "period"), ENTRY, text("Against", "against")),
            *(Column(name.capitalize(), name, count) for name in outcomes),
            *(Column(title, _change_of(name)[0], _rounded) for name, title in RELATIVE.items()),
        ]
        return Table("At how many points each entry wins", rows, columns, has_titles=True)

    @cached_property
    def keys(self) -> dict[str, str]:
        """For each axis, what ends the names of its charts."""
        keys: dict[str, str] = {}
        for axis in (*self.others, *self.networks):
            key = file_name_for(axis).lower()
            keys[axis] = f"{key}-{len(keys)}" if key in keys.values() else key
        return keys

    @cached_property
    def charts(self) -> dict[str, Chart | None]:
        """For each axis: the means, and the differences from the last entry."""
        means = [*MEANS, IF_SHAPED] if self.is_shaped else MEANS
        metrics = [Panel(name, name.removeprefix(PREFIX)) for name in self.metrics]
        differences, last = self._differences(self.compared), self.labels[-1]
        charts = {}
        for axis, key in self.keys.items():
            rest = [each for each in self.axes if each != axis]
            title = f"Means against {axis}"
            charts[f"means-{key}"] = self._chart(self._means, axis, rest, means, title)
            title = f"Own metrics against {axis}"
            charts[f"metrics-{key}"] = self._chart(self._means, axis, rest, metrics, title, False)
            title = f"Differences from {last}, against {axis}"
            charts[f"differences-{key}"] = self._chart(differences, axis, rest, DIFFERENCES, title)
        for axis in self.others if self.networks else ():
            rows, key = _as_ratios(self._differences(self._over_networks)), self.keys[axis]
            rest = [each for each in self.others if each != axis]
            title = f"Differences from {last} over all networks, against {axis}"
            charts[f"networks-{key}"] = self._chart(rows, axis, rest, OVER_NETWORKS, title)
        return charts

    @cached_property
    def tables(self) -> dict[str, Table | None]:
        return {
            "verdict": self._verdict_table() if self.pairs else None,
            "points": self._points_table(),
            "networks": self._networks_table() if self.networks else None,
        }

    def _chart(
        self,
        rows: pd.DataFrame,
        axis: str,
        menus: Sequence[str],
        panels: Sequence[Panel],
        title: str,
        has_periods: bool = True,
    ) -> Chart | None:
        axes = [_axis(self.results, name) for name in (axis, *menus)]
        rows = rows[rows["period"].isin(self.periods)]
        choices = [Axis("Period", self.periods), *axes[1:]] if has_periods else axes[1:]
        return sweep_chart(
            self, rows.assign(Period=rows["period"]), axes[0], choices, panels, title
        )

    def _differences(self, compared: pd.DataFrame) -> pd.DataFrame:
        own = compared[compared["against"] == self.labels[-1]]
        return own.assign(mean=own["difference"])

    @cached_property
    def _means(self) -> pd.DataFrame:
        """A row for each point, period, entry and measure, with its interval over seeds."""
        keys = [POINT, "period", "label"]
        cells = self.measured[keys].drop_duplicates()
        cell = self.measured.groupby(keys, sort=False).ngroup()
        frames = []
        for measure in (*(x.measure for x in (*MEANS, IF_SHAPED)), *BOUNDS, *self.metrics):
            found = estimate(rows_by_group(self.measured[measure], cell))
            least, most = 0.0, 100 if measure.endswith("percent") else np.inf
            if measure in self.metrics:  # nothing is known of its range
                least, most = -np.inf, np.inf
            ends = {"low": found.low.clip(least, most), "high": found.high.clip(least, most)}
            frame = cells.assign(measure=measure, mean=found.mean, **ends)
            is_bound = measure in BOUNDS  # one line, and not one for each entry
            frames.append(frame.drop_duplicates(keys[:2], keep="last") if is_bound else frame)
        return self.results.points.merge(pd.concat(frames), on=POINT)

    def _points_table(self) -> Table:
        whole, last = self._means[self._means["period"] == WHOLE_RUN], self.labels[-1]
        means = whole.pivot(index=[POINT, "label"], columns="measure", values="mean")
        rows = whole[[POINT, *self.axes, "label"]].drop_duplicates([POINT, "label"])
        rows = rows.join(means, on=[POINT, "label"])
        pairs = [
            self._by_point[WHOLE_RUN, label, last].get(point)
            for point, label in zip(rows[POINT], rows["label"], strict=True)
        ]
        rows["outcome"] = [standing(pair) if pair else None for pair in pairs]
        columns = [
            text(
                "Point", [POINT, *self.axes], lambda point, *_: f"{point}. {self._name_of(point)}"
            ),
            ENTRY,
            text(f"Against {last}", "outcome"),
            *(DELIVERED, MEAN_DELAY, *OTHER_MEANS),
        ]
        return Table("Means of the whole run at each point", rows, columns, most_rows=MOST_ROWS)

    @cached_property
    def _over_networks(self) -> pd.DataFrame:
        compared = self._own(pooling.compare_over_networks(self.results))
        return compared[compared["period"].isin(self.periods)]

    def _networks_table(self) -> Table:
        rows = []
        keys = [*self.others, "backend", "period", "label", "against"]
        renamed = self._over_networks.rename(columns={"networks": "seeds"})
        for values, pair in by_pair(renamed, self.others):
            row = dict(zip(keys, values, strict=True))
            row |= {"outcome": standing(pair), "networks": pair[DELIVERY].seeds}
            for measure, found in pair.items():
                numbers: tuple[Any, ...] = found.difference, found.low, found.high
                row |= dict(zip(_change_of(measure), numbers, strict=True))
            rows.append(row)
        rows.sort(key=lambda row: self._judged.index((row["period"], row["label"], row["against"])))

        def where(*values: Any) -> str:
            return describe(dict(zip(self.others, values, strict=True)))

        columns = [
            text("", ["period", "label", "against"], "{}: {} against {}".format),
            *([text("At", self.others, where)] if self.others else []),
            *(text("Outcome", "outcome"), Column("Networks", "networks", count)),
            *(Column(title, _change_of(name), _with_interval) for name, title in RELATIVE.items()),
        ]
        title = "Differences over all networks"
        return Table(title, pd.DataFrame(rows), columns, has_titles=True, most_rows=MOST_ROWS)


def _rounded(change: float) -> str:
    return signed(round(change, 3))


def _as_ratios(rows: pd.DataFrame) -> pd.DataFrame:
    """For a logarithmic axis, on which half and double lie equally far from no change."""
    is_ratio = rows["measure"].isin(pooling.RATIOS)
    numbers = {x: rows[x].mask(is_ratio, 1 + rows[x] / 100) for x in ("mean", "low", "high")}
    return rows.assign(**numbers)


def _change_of(measure: str) -> list[str]:
    name = f"{measure.partition('_')[0]}_more_{'points' if measure == DELIVERY else 'percent'}"
    return [name, f"{name}_low", f"{name}_high"]


def _with_interval(difference: float, low: float, high: float) -> str:
    return signed(difference) + ("" if np.isnan(low) else f" ({interval(low, high)})")
