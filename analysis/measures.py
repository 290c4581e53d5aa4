"""Delivery, delay and overhead: for each period, for each flow, and over time.

A mean over no packets is NaN, never 0.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from routelab.analysis.sums import Array, Columns, Sums, ratio, sums_of
from routelab.store import Results
from routelab.units import SECOND

_COUNTS = ("sent", "delivered", "lost", "lost_at_source")
_BYTES = ("control_bytes", "data_bytes", "goodput_bytes")
_KILOBITS_IN_A_BYTE = 8 / 1000


def measure_periods(results: Results) -> pd.DataFrame:
    """A row for each run and period. The whole run's numbers are those of `summary.csv`."""
    return pd.DataFrame(columns_by_period(results))


def columns_by_period(results: Results) -> Columns:
    """Those of `measure_periods`. A sweep joins thousands, and a frame for each would be slow."""
    results = results.comparable
    sums, summary = sums_of(results), results.summary
    totals = {name: total.sum(axis=1) for name, total in sums.by_period().items()}
    inside = sums.periods_holding(np.arange(sums.plan.intervals) * sums.plan.sample)
    for name, by_interval in _bytes_by_interval(results).items():
        totals[name] = by_interval @ inside
    whole = sums.run_numbers(summary["run"]), 0
    _take_stored(totals, whole, summary, (*_COUNTS, "control_bytes", "data_bytes"))
    seconds = np.array([period.end_s - period.start_s for period in sums.periods])
    measures = _means(totals) | _rates(totals, seconds)
    measures["rtt_mean_ms"][whole] = summary["rtt_mean_ms"].to_numpy()
    measures["goodput_kbps"][whole] = 1000 * summary["goodput_mbps"].to_numpy()
    return _flattened([sums.run_labels, _period_labels(sums)], measures)


def measure_flows(results: Results) -> pd.DataFrame:
    """A row for each entry, flow and period, over the packets of all seeds."""
    results = results.comparable
    sums, flows = sums_of(results), results.flows
    by_run = sums.by_period()
    whole = sums.run_numbers(flows["run"]), flows["flow"].to_numpy(), 0
    _take_stored(by_run, whole, flows, _COUNTS)
    by_entry = sums.runs.groupby(["backend", "label"], sort=False)
    entry_of_run = by_entry.ngroup().to_numpy()
    totals = {
        name: np.array([total[entry_of_run == each].sum(axis=0) for each in range(len(by_entry))])
        for name, total in by_run.items()
    }
    entries = sums.runs[["backend", "label"]].drop_duplicates()
    axes = entries, flow_ends(sums), _period_labels(sums)
    return pd.DataFrame(_flattened(axes, _means(totals)))


def measure_over_time(results: Results) -> pd.DataFrame:
    """A row for each run and step of time, over all flows, with the warm-up."""
    results = results.comparable
    sums = sums_of(results)
    totals = dict(sums.by_step)
    first_intervals = np.arange(0, sums.plan.intervals, sums.intervals_in_a_step)
    for name, by_interval in _bytes_by_interval(results).items():
        totals[name] = np.add.reduceat(by_interval, first_intervals, axis=1)
    edges = sums.step_edges / SECOND
    steps = {"start_s": edges[:-1], "end_s": edges[1:]}
    measures = _means(totals) | _rates(totals, np.diff(edges))
    return pd.DataFrame(_flattened([sums.run_labels, steps], measures))


def flow_ends(sums: Sums) -> pd.DataFrame:
    """A row for each flow."""
    names = sums.plan.routers
    rows = [
        (flow, names[stream.source], names[stream.destination])
        for flow, stream in enumerate(sums.plan.streams)
    ]
    return pd.DataFrame(rows, columns=["flow", "source", "destination"])


def _take_stored(
    totals: Columns, whole_run: tuple[Any, ...], stored: pd.DataFrame, counts: Sequence[str]
) -> None:
    """Unlike the time series, the stored totals end the warm-up between samples too."""
    for name in counts:
        totals[name][whole_run] = stored[name].to_numpy()
    delays = np.nan_to_num(stored["delay_mean_ms"].to_numpy())
    totals["delay_sum"][whole_run] = delays * totals["delivered"][whole_run]


def _bytes_by_interval(results: Results) -> Columns:
    sums = sums_of(results)
    counts = {name: np.zeros((sums.run_count, sums.plan.intervals)) for name in _BYTES}
    for part in results.arrays_in_parts("overhead", ["run", "time_s", *_BYTES]):
        place = part["run"], sums.interval_numbers(part["time_s"])
        for name, count in counts.items():
            count[place] = part[name]
    if not any(stream.transfer for stream in sums.plan.streams):
        counts["goodput_bytes"][:] = np.nan
    return counts


def _period_labels(sums: Sums) -> Columns:
    return {
        "period": np.array([period.name for period in sums.periods], object),
        "start_s": np.array([period.start_s for period in sums.periods]),
        "end_s": np.array([period.end_s for period in sums.periods]),
    }


def _means(totals: Columns) -> Columns:
    return {
        **{name: totals[name].astype(np.int64) for name in ("sent", "delivered", "lost")},
        "delivered_percent": ratio(100 * totals["delivered"], totals["sent"]),
        "lost_percent": ratio(100 * totals["lost"], totals["sent"]),
        "lost_in_network_percent": ratio(
            100 * (totals["lost"] - totals["lost_at_source"]), totals["sent"]
        ),
        "delay_mean_ms": ratio(totals["delay_sum"], totals["delivered"]),
        "least_delay_ms": ratio(totals["least_sum"], totals["least_samples"]),
        "rtt_mean_ms": ratio(totals["rtt_sum"], totals["rtt_samples"]),
    }


def _rates(totals: Columns, seconds: Array) -> Columns:
    return {
        name.replace("bytes", "kbps"): totals[name] * _KILOBITS_IN_A_BYTE / seconds
        for name in _BYTES
    }


def _flattened(axes: Sequence[Columns | pd.DataFrame], arrays: Columns) -> Columns:
    """A row for each cell of the arrays. `axes` has columns of labels for each dimension."""
    shape = arrays["sent"].shape
    places = np.indices(shape).reshape(len(shape), -1)
    labels = {
        str(name): np.asarray(column)[at]
        for axis, at in zip(axes, places, strict=True)
        for name, column in axis.items()
    }
    return labels | {name: array.ravel() for name, array in arrays.items()}
