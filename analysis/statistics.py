"""Student's t over seeds, and Holm's correction."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from routelab.analysis.sums import Array, ratio

ALPHA = 0.05
ROUNDING = 1e-11
"""Numbers that agree to this share of their size differ only by the order of additions."""


class Estimate(NamedTuple):
    """Of the mean of each row. An interval and a p-value need two seeds that differ."""

    seeds: Array
    mean: Array
    low: Array
    high: Array
    p_value: Array
    is_constant: Array
    """There are two seeds or more, and all gave the same value."""


def estimate(samples: Array, scale: Array | float = 0.0) -> Estimate:
    """The two-sided t test against zero, for rows with a column for each seed. NaN is left out.

    For differences, `scale` is the size of what was subtracted: it tells rounding from spread.
    """
    seeds = np.isfinite(samples).sum(axis=1)
    mean = ratio(np.nansum(samples, axis=1), seeds)
    deviation = np.sqrt(ratio(np.nansum((samples - mean[:, None]) ** 2, axis=1), seeds - 1))
    rounding = ROUNDING * np.fmax(np.abs(mean), scale)
    is_constant = deviation <= rounding
    mean = np.where(np.abs(mean) <= rounding, 0.0, mean)
    error = np.where(is_constant, np.nan, ratio(deviation, np.sqrt(seeds)))
    freedom = np.maximum(seeds - 1.0, 1.0)
    reach = error * special.stdtrit(freedom, 1 - ALPHA / 2)
    p_value = 2 * special.stdtr(freedom, -np.abs(mean / error))
    return Estimate(seeds, mean, mean - reach, mean + reach, p_value, is_constant)


def rows_by_group(values: ArrayLike, groups: "pd.Series[int]") -> Array:
    """For `estimate`: a row for each group, which are numbered from 0, filled up with NaN."""
    columns = groups.groupby(groups).cumcount()
    samples = np.full((groups.max() + 1, columns.max() + 1), np.nan)
    samples[groups, columns] = values
    return samples


def holm(p_values: Array) -> Array:
    """Holm's adjusted p-values. NaN is no test: it stays NaN and does not count."""
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    adjusted = np.full(len(p_values), np.nan)
    tests_left = np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p_values[order] * tests_left))
    return adjusted


def time_for(times_s: ArrayLike, share: float = 0.5) -> float:
    """The time by which `share` of the cases were done, with "never" counted as the longest."""
    return float(np.quantile(np.asarray(times_s), share, method="inverted_cdf"))


def percent_never(times_s: ArrayLike) -> float:
    return 100 * float(np.isinf(times_s).mean())
