"""A sweep's comparisons taken together, with each point as one observation.

Networks differ in size, so delay, round trip and goodput are compared as ratios, and their mean is
geometric: double on one network and half on another is no change, whichever entry is named first.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from routelab.analysis.comparisons import (
    DELAY,
    DELIVERY,
    GOODPUT,
    NEGLIGIBLE_SHARE,
    OVERHEAD,
    PAIR,
    RTT,
    tested,
)
from routelab.analysis.statistics import estimate, rows_by_group
from routelab.analysis.sums import Array, ratio
from routelab.analysis.sweeps import axes_of, compare_sweep, judged_pairs
from routelab.errors import InputError
from routelab.scenarios.sweeps import CASE
from routelab.store import Results

NETWORK_KEYS = ("topology", "topology.name", "topology.seed")
FEWEST_NETWORKS = 3
RATIOS = (DELAY, RTT, GOODPUT)
LARGEST_RATIO = 1000
"""Either way. So a network with no goodput under one entry still counts, and heavily."""


def network_axes(results: Results) -> list[str]:
    """Those that only pick the network. The case does, if each has a network of its own."""
    points, axes = results.points, axes_of(results)
    found = [axis for axis in axes if axis in NETWORK_KEYS]
    in_cases = [key for key in NETWORK_KEYS if key in points and key not in axes]
    if (
        CASE in axes
        and in_cases
        and len(points[in_cases].drop_duplicates()) == points[CASE].nunique()
    ):
        found.append(CASE)
    return found if found and len(points[found].drop_duplicates()) >= FEWEST_NETWORKS else []


def compare_over_networks(results: Results) -> pd.DataFrame:
    """Like `compare_entries`, for the pairs in the verdict, with each network as one observation.

    There are rows for each combination of the other swept values. The `difference` is in points
    for delivery; in per cent of the data traffic for control traffic; and otherwise in per cent of
    the value under `against`, from the geometric mean of the ratios.
    """
    networks = network_axes(results)
    if not networks:
        raise InputError(f"{results.folder}: it sweeps fewer than {FEWEST_NETWORKS} networks.")
    pairs = pd.DataFrame(judged_pairs(results), columns=["label", "against"])
    at_points = compare_sweep(results).merge(pairs)
    if at_points.empty:
        raise InputError(f"{results.folder}: no point has two entries to compare.")
    others = [axis for axis in axes_of(results) if axis not in networks]
    by_backend = at_points.groupby("backend", sort=False)
    compared = pd.concat([pooled(rows, others) for _, rows in by_backend], ignore_index=True)
    return compared.rename(columns={"seeds": "networks"})


def pooled(compared: pd.DataFrame, within: Sequence[str] = ()) -> pd.DataFrame:
    """From one backend's rows of `compare_sweep`: those that agree in `within`, taken together."""
    groups = compared.groupby([*within, *PAIR, "measure"], sort=False, as_index=False)
    rows = pd.DataFrame(groups[["margin"]].mean())
    found = estimate(rows_by_group(_changes(compared), groups.ngroup()), scale=1)
    is_ratio = rows["measure"].isin(RATIOS).to_numpy()
    mean, low, high = (_in_per_cent(x, is_ratio) for x in (found.mean, found.low, found.high))
    margin = np.where(rows["measure"] == DELIVERY, rows.pop("margin"), 100 * NEGLIGIBLE_SHARE)
    return rows.assign(**tested(found._replace(mean=mean, low=low, high=high), margin))


def _changes(compared: pd.DataFrame) -> Array:
    """For each row, on a scale that all networks share. A ratio is given by its logarithm."""
    ratios = (compared["mean"] / compared["mean_against"]).clip(1 / LARGEST_RATIO, LARGEST_RATIO)
    data_kbps = compared["margin"] / NEGLIGIBLE_SHARE  # in the rows of control traffic
    changes: Array = np.select(
        [compared["measure"].isin(RATIOS), compared["measure"] == OVERHEAD],
        [np.log(ratios), ratio(100 * compared["difference"], data_kbps)],
        compared["difference"],
    )
    return changes


def _in_per_cent(changes: Array, is_logarithm: Array) -> Array:
    in_per_cent: Array = changes.copy()
    in_per_cent[is_logarithm] = 100 * np.expm1(changes[is_logarithm])
    return in_per_cent
