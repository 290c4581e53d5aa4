"""One pass over the timeline, which may be too large to load, into every sum that is needed."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from routelab.analysis.periods import periods_of
from routelab.store import Results
from routelab.theory.restless import LeastDelays, is_affordable, least_delays_over_time
from routelab.units import SECOND

Array = NDArray[Any]
Columns = dict[str, Array]
Answer = TypeVar("Answer")

MOST_STEPS = 1000
"""A longer time series has neighbouring intervals joined."""
SUMS = (
    *("sent", "delivered", "lost", "delay_sum", "rtt_samples", "rtt_sum"),
    *("least_samples", "least_sum", "lost_at_source"),
)
_RUN_COLUMNS = {"backend": object, "label": object, "seed": np.int64, "run": object}
_COLUMNS = (
    *("run", "flow", "time_s", "sent", "delivered", "lost", "lost_at_source"),
    *("delay_mean_ms", "rtt_samples", "rtt_mean_ms"),
)


class Sums:
    """Arrays that are indexed by run (in the manifest's order), flow, period, phase or step."""

    def __init__(self, results: Results) -> None:
        scenario = results.scenario
        self.plan = plan = scenario.plan()
        self.periods = periods_of(scenario)
        records = results.manifest.runs
        self.run_count = len(records)
        self.run_labels = {
            name: np.array([getattr(run, name) for run in records], kind)
            for name, kind in _RUN_COLUMNS.items()
        }
        self._run_numbers = {run.run: number for number, run in enumerate(records)}
        self.phase_edges = np.append(plan.phase_starts, plan.duration)
        best_routes = results.arrays_in_parts("best_routes", ["least_delay_ms"])  # phase by phase
        least = np.concatenate([part["least_delay_ms"] for part in best_routes])
        self.least_delay_ms = least.reshape(-1, len(plan.streams)).T
        """By flow and phase."""

        starts = np.arange(plan.intervals) * plan.sample
        self.intervals_in_a_step = -(-plan.intervals // MOST_STEPS)
        self.step_edges = np.append(starts[:: self.intervals_in_a_step], plan.duration)
        # A slice is a run of intervals that no period starts or ends inside.
        period_starts = np.unique([0, *(each.start // plan.sample for each in self.periods)])
        self._slice_starts = period_starts * plan.sample
        self._slice_of = self._slice_starts.searchsorted(starts, "right") - 1
        self._find_stretches(starts)

        runs, (flows, phases) = self.run_count, self.least_delay_ms.shape
        self._by_slice = {name: np.zeros((runs, flows, len(period_starts))) for name in SUMS}
        self.by_step = {name: np.zeros((runs, len(self.step_edges) - 1)) for name in SUMS}
        self._missed = np.zeros((runs, flows, len(self._stretches)), np.bool_)
        self.last_dark_s = np.full((runs, flows, phases), -np.inf)
        """The start of the phase's last interval in which the flow lost all that it sent."""
        seeds = {run.seed for run in records}
        self.follows_changes = plan.is_restless and is_affordable(plan, len(seeds))
        """Whether the least delay is found for each interval, as a phase has no single one."""
        self.pathless = self.counted = 0.0
        """If so: the packets after the warm-up that are expected to have had no path, and all."""
        self._least_of_seed: dict[int, LeastDelays] = {}
        for part in results.arrays_in_parts("timeline", _COLUMNS):
            self._add(part)

    @cached_property
    def runs(self) -> pd.DataFrame:
        return pd.DataFrame(self.run_labels)

    def run_numbers(self, names: "pd.Series[str]") -> Array:
        codes, distinct = names.array.factorize()
        known = [self._run_numbers.get(name, -1) for name in np.asarray(distinct)]
        numbers: Array = np.array(known, np.int64)[codes]
        return numbers

    def phase_numbers(self, phase_s: "pd.Series[float]") -> Array:
        return np.asarray((self.phase_edges / SECOND).searchsorted(phase_s.to_numpy()))

    def interval_numbers(self, time_s: Array) -> Array:
        numbers: Array = np.rint(time_s * (SECOND / self.plan.sample)).astype(np.int64)
        return numbers

    def by_period(self) -> Columns:
        """By run, flow and period."""
        inside = self.periods_holding(self._slice_starts)
        return {name: sums @ inside for name, sums in self._by_slice.items()}

    def periods_holding(self, interval_starts: Array) -> Array:
        """By interval and period: 1 where the period has any of the interval, and else 0."""
        starts, ends = np.array([(period.start, period.end) for period in self.periods]).T
        column = interval_starts[:, None]
        inside: Array = (column + self.plan.sample > starts) & (column < ends)
        return inside.astype(np.float64)

    def has_undelivered(self) -> Array:
        """By run, flow and phase: whether an interval that touches the phase has such a packet."""
        found = np.zeros(self.last_dark_s.shape, np.bool_)
        for stretch, (first, last) in enumerate(self._stretches):
            found[:, :, first : last + 1] |= self._missed[:, :, stretch, None]
        return found

    def _find_stretches(self, starts: Array) -> None:
        """A stretch is the intervals inside one phase, or one interval with events inside it."""
        ends = np.append(starts[1:], self.plan.duration)
        first = self.phase_edges.searchsorted(starts, "right") - 1
        last = self.phase_edges.searchsorted(ends, "left") - 1
        _, examples, self._stretch_of = np.unique(
            first + last, return_index=True, return_inverse=True
        )
        self._stretches = np.column_stack([first[examples], last[examples]])
        means = []
        for interval in examples:
            edges = self.phase_edges[first[interval] : last[interval] + 2]
            lengths = np.diff(edges.clip(starts[interval], ends[interval]))
            least = self.least_delay_ms[:, first[interval] : last[interval] + 1]
            means.append(ratio(np.nan_to_num(least) @ lengths, np.isfinite(least) @ lengths))
        self._least_by_stretch = np.column_stack(means)

    def _least_over_time(self, run: Array, flow: Array, interval: Array) -> Array:
        """The parts of `LeastDelays` for each row. Only one seed's are held at a time."""
        seeds = self.run_labels["seed"][run] * bool(self.plan.failures)  # or they are all alike
        found = np.empty((len(LeastDelays._fields), len(run)))
        for seed in pd.unique(seeds).tolist():
            if seed not in self._least_of_seed:
                self._least_of_seed = {seed: least_delays_over_time(self.plan, seed)}
            rows = seeds == seed
            found[:, rows] = [
                grid[interval[rows], flow[rows]] for grid in self._least_of_seed[seed]
            ]
        return found

    def _add(self, part: Columns) -> None:
        run, flow = part["run"], part["flow"]
        interval = self.interval_numbers(part["time_s"])
        stretch = self._stretch_of[interval]
        values = {name: part[name] for name in SUMS if name in part}
        least = self._least_by_stretch[flow, stretch]
        if self.follows_changes:
            least, pathless = self._least_over_time(run, flow, interval)
            counted = values["sent"] * (interval * self.plan.sample >= self.plan.warmup)
            self.pathless += pathless @ counted
            self.counted += counted.sum()
        values["least_samples"] = values["delivered"] * np.isfinite(least)
        for name, mean, count in (
            ("delay_sum", part["delay_mean_ms"], values["delivered"]),
            ("rtt_sum", part["rtt_mean_ms"], values["rtt_samples"]),
            ("least_sum", least, values["least_samples"]),
        ):
            values[name] = np.where(count > 0, mean * count, 0)
        for sums, place in (
            (self._by_slice, (run, flow, self._slice_of[interval])),
            (self.by_step, (run, interval // self.intervals_in_a_step)),
        ):
            cells = np.ravel_multi_index(place, sums["sent"].shape)
            for name, total in sums.items():
                total += np.bincount(cells, values[name], total.size).reshape(total.shape)

        missed = values["sent"] > values["delivered"]
        self._missed[run[missed], flow[missed], stretch[missed]] = True
        dark = np.flatnonzero((values["lost"] > 0) & (values["delivered"] == 0))
        first, last = self._stretches[stretch[dark]].T
        dark, phase = dark[first == last], first[first == last]
        times = part["time_s"][dark]
        np.maximum.at(self.last_dark_s, (run[dark], flow[dark], phase), times)


def once_for_each_study(work: Callable[[Results], Answer]) -> Callable[[Results], Answer]:
    """Like `functools.cache`, but the answer is freed with its `Results`."""
    answers: WeakKeyDictionary[Results, Answer] = WeakKeyDictionary()

    def answer(results: Results) -> Answer:
        if results not in answers:
            answers[results] = work(results)
        return answers[results]

    return answer


sums_of = once_for_each_study(Sums)


def ratio(total: Any, count: Any) -> Array:
    """NaN where there is nothing to divide by."""
    total, count = np.broadcast_arrays(total, count)
    quotient: Array = np.divide(total, count, out=np.full(total.shape, np.nan), where=count > 0)
    return quotient
