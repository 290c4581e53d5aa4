"""Measuring and judging a sweep at each of its points.

Entries are only ever compared within one point, seed by seed. Holm's correction is over the whole
sweep, since among many points some would otherwise show a winner by chance.
"""

import numpy as np
import pandas as pd

from routelab.analysis.comparisons import compare, judge
from routelab.analysis.measures import columns_by_period
from routelab.analysis.own_metrics import PREFIX
from routelab.analysis.periods import WHOLE_RUN
from routelab.analysis.shaping import unshaped_twins
from routelab.analysis.sums import Columns, once_for_each_study, sums_of
from routelab.analysis.yardsticks import mean_yardstick
from routelab.errors import InputError
from routelab.scenarios.sweeps import CASE
from routelab.store import Results
from routelab.store.files import POINT

OPTIMUM = "system_delay_ms"


def measure_sweep(results: Results) -> pd.DataFrame:
    """`measure_periods` at every point, with the point's values and the optimum's delay.

    The whole run's rows also have the 99th percentile, and controllers' and shapers' own metrics.
    """
    return _with_values(results, _measured(results))


@once_for_each_study
def _measured(results: Results) -> pd.DataFrame:
    compared = results.comparable
    if not (results.manifest.is_sweep and compared.manifest.runs):
        raise InputError(f"{results.folder}: it holds no sweep with runs to compare.")
    numbers = dict.fromkeys(run.point for run in compared.manifest.runs)
    loaded = set(results.yardsticks.get(POINT, ()))
    parts = [_measured_at(compared, number, number in loaded) for number in numbers]
    measured = pd.DataFrame({name: np.concatenate([x[name] for x in parts]) for name in parts[0]})
    whole = compared.summary[["run", "delay_p99_ms", *own_metrics_of(results)]]
    return measured.merge(whole.assign(period=WHOLE_RUN), how="left")


def _measured_at(results: Results, point: int, is_loaded: bool) -> Columns:
    own = results.at(point)
    columns = columns_by_period(own)
    periods = sums_of(own).periods
    optima = {x.name: mean_yardstick(own, OPTIMUM, x) for x in periods} if is_loaded else {}
    optimum = np.array([optima.get(period, np.nan) for period in columns["period"]])
    return {POINT: np.full(len(optimum), point), **columns, OPTIMUM: optimum}


def own_metrics_of(results: Results) -> list[str]:
    return [name for name in results.summary.columns if name.startswith(PREFIX)]


def compare_sweep(results: Results) -> pd.DataFrame:
    """`compare_entries` at every point."""
    return _with_values(results, compared_at_points(results))


@once_for_each_study
def compared_at_points(results: Results) -> pd.DataFrame:
    places = {entry.label: place for place, entry in enumerate(results.manifest.entries)}
    measured = _measured(results)
    # To `compare`, each period of each point is a period of one long study.
    cells = measured[[POINT, "period"]].drop_duplicates(ignore_index=True)
    numbered = measured.assign(period=measured.groupby([POINT, "period"], sort=False).ngroup())
    compared = compare(numbered.sort_values("label", key=lambda x: x.map(places), kind="stable"))
    compared = compared.sort_values("period", kind="stable", ignore_index=True)
    own_cells = cells.take(compared.pop("period").to_numpy()).reset_index(drop=True)
    compared = pd.concat([own_cells, compared], axis=1)
    # An entry need not be at every point.
    present = measured[["backend", POINT, "label"]].drop_duplicates()
    return compared.merge(present).merge(present.rename(columns={"label": "against"}))


def judge_sweep(results: Results) -> pd.DataFrame:
    """`judge_entries` at every point."""
    return _with_values(results, judge(compared_at_points(results), [POINT]))


def judged_pairs(results: Results) -> list[tuple[str, str]]:
    """Each entry against the baseline, or else the last; and each shaped one against its twin."""
    ran = {run.label for run in results.comparable.manifest.runs}
    *others, last = (entry.label for entry in results.manifest.entries if entry.label in ran)
    twins = (pair for pair in unshaped_twins(results).items() if ran.issuperset(pair))
    return list(dict.fromkeys([*((label, last) for label in others), *twins]))


def axes_of(results: Results) -> list[str]:
    """The columns that make up the grid: the case, and each key that varies within a case."""
    points = results.points.drop(columns=POINT)
    if CASE not in points:
        return [key for key in points.columns if points[key].nunique() > 1]
    in_a_case = points.groupby(CASE).nunique().max()
    keys: list[str] = in_a_case.index[in_a_case > 1].tolist()
    return [CASE, *keys] if points[CASE].nunique() > 1 else keys


def _with_values(results: Results, frame: pd.DataFrame) -> pd.DataFrame:
    return results.points.merge(frame, on=POINT)
