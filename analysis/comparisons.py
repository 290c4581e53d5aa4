"""Comparing any two entries, seed by seed, and the rules that say who wins.

Nothing is ever pooled or compared across backends.
"""

import itertools
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from routelab.analysis.measures import measure_periods
from routelab.analysis.statistics import ALPHA, Estimate, estimate, holm
from routelab.analysis.sums import Array, ratio
from routelab.store import Results

DELIVERY, DELAY, OVERHEAD, RTT = "delivered_percent", "delay_mean_ms", "control_kbps", "rtt_mean_ms"
GOODPUT = "goodput_kbps"
MEASURES = (DELIVERY, DELAY, OVERHEAD, RTT, GOODPUT)
PAIR = ["backend", "period", "label", "against"]

NEGLIGIBLE_POINTS = 0.1
"""Of the percentage delivered."""
NEGLIGIBLE_SHARE = 0.01
"""Of the two entries' delay or goodput; and, for control traffic, of their data traffic."""
FEWEST_SEEDS_ALIKE = 3
"""A difference with no spread cannot be tested. In fewer seeds than this it may well be chance."""

Row = Any
"""A row of a frame, from `itertuples`."""
Pair = dict[str, Row]
"""The comparisons of two entries in one period, by measure."""


class Finding(StrEnum):
    """How `label` stands to `against` on one measure."""

    HIGHER = "higher"
    LOWER = "lower"
    NEGLIGIBLE = "negligible"
    IDENTICAL = "identical"
    UNCLEAR = "not significant"
    UNTESTED = "untested"
    NO_DATA = "no data"


class Outcome(StrEnum):
    """How a pair stands on all measures together."""

    GOODPUT = "wins on goodput"
    DELIVERY_AND_DELAY = "wins on delivery and delay"
    DELIVERY = "wins on delivery"
    DELAY = "wins on delay"
    OVERHEAD = "wins on overhead"
    TRADE_OFF = "trade-off"
    LEVEL = "level"
    UNDECIDED = "undecided"
    UNTESTED = "untested"
    NO_DATA = "no data"


def compare_entries(results: Results) -> pd.DataFrame:
    """A row for each backend, period, pair of entries and measure: `label` minus `against`."""
    return compare(measure_periods(results))


def judge_entries(results: Results) -> pd.DataFrame:
    """A row for each backend, period and pair of entries, with its `outcome` and `winner`."""
    return judge(compare_entries(results))


def compare(measured: pd.DataFrame) -> pd.DataFrame:
    """`compare_entries`, for a frame like that of `measure_periods`."""
    by_backend = measured.groupby("backend", sort=False)
    return pd.concat([_compare(str(name), rows) for name, rows in by_backend], ignore_index=True)


def _compare(backend: str, measured: pd.DataFrame) -> pd.DataFrame:
    # `values` is by period, entry, seed and column, so that a pair's seeds line up.
    codes, (periods, labels, seeds) = zip(
        *(pd.factorize(measured[key]) for key in ("period", "label", "seed")), strict=True
    )
    measured = measured.assign(length_ms=1000 * (measured["end_s"] - measured["start_s"]))
    columns = [*MEASURES, "data_kbps", "lost_percent", "length_ms"]
    values = np.full((len(periods), len(labels), len(seeds), len(columns)), np.nan)
    values[codes] = measured.reindex(columns=columns).to_numpy()

    # From here on, each array has a row for each period, pair and measure.
    pairs = list(itertools.combinations(range(len(labels)), 2))
    cases = itertools.product(range(len(periods)), pairs, range(len(MEASURES)))
    rows = [(period, *pair, measure) for period, pair, measure in cases]
    period, first, second, measure = np.array(rows, np.int64).reshape(-1, 4).T
    ours, theirs = values[period, first, :, measure], values[period, second, :, measure]
    is_unpaired = np.isnan(ours - theirs)
    mean, mean_against = (
        estimate(np.where(is_unpaired, np.nan, side)).mean for side in (ours, theirs)
    )
    size = (mean + mean_against) / 2
    difference = estimate(ours - theirs, scale=size)

    names = np.array(MEASURES)[measure]
    over_seeds = ratio(np.nansum(values, axis=2), np.isfinite(values).sum(axis=2))
    one, other = (
        pd.DataFrame(over_seeds[period, each], columns=columns) for each in (first, second)
    )
    margin = NEGLIGIBLE_SHARE * np.where(names == OVERHEAD, (one + other)["data_kbps"] / 2, size)
    margin = np.where(names == DELIVERY, _delivery_margin(one, other), margin)
    return pd.DataFrame(
        {
            "backend": backend,
            "period": periods.take(period),
            "label": labels.take(first),
            "against": labels.take(second),
            "measure": names,
            "mean": mean,
            "mean_against": mean_against,
            **tested(difference, margin),
        }
    )


def tested(difference: Estimate, margin: Array) -> dict[str, Array]:
    """The columns that say what was found. Holm's correction is over all of these differences."""
    p_holm = holm(difference.p_value)
    is_enough = (difference.seeds >= FEWEST_SEEDS_ALIKE) | (difference.mean == 0)
    is_real = (difference.is_constant & is_enough) | (p_holm < ALPHA)
    return {
        "seeds": difference.seeds,
        "difference": difference.mean,
        "low": difference.low,
        "high": difference.high,
        "p_value": difference.p_value,
        "p_holm": p_holm,
        "is_constant": difference.is_constant,
        "margin": margin,
        "finding": _findings(difference.seeds, difference.mean, is_real, margin),
    }


def _delivery_margin(one: pd.DataFrame, other: pd.DataFrame) -> Array:
    """The end of a run catches more of a slower entry's packets on their way. If it loses no
    more, that is its delay over again, and no second reason to lose."""
    on_their_way = (100 * (one[DELAY] + other[DELAY]) / one["length_ms"]).fillna(0)
    lose_alike = (one["lost_percent"] - other["lost_percent"]).abs() < NEGLIGIBLE_POINTS
    return NEGLIGIBLE_POINTS + np.where(lose_alike, on_their_way, 0)


def _findings(seeds: Array, difference: Array, is_real: Array, margin: Array) -> Array:
    first_that_holds = {
        Finding.NO_DATA: seeds == 0,
        Finding.UNTESTED: seeds == 1,
        Finding.UNCLEAR: ~is_real,
        Finding.IDENTICAL: difference == 0,
        Finding.NEGLIGIBLE: np.abs(difference) < margin,
        Finding.HIGHER: difference > 0,
    }
    names = [finding.value for finding in first_that_holds]
    return np.select(list(first_that_holds.values()), names, Finding.LOWER.value)


def by_pair(
    compared: pd.DataFrame, within: Sequence[str] = ()
) -> Iterator[tuple[tuple[Any, ...], Pair]]:
    """Each backend, period and pair, with its comparisons by measure.

    `within` names more columns that tell comparisons apart, which then come first.
    """
    keys = zip(*(compared[name].tolist() for name in (*within, *PAIR)), strict=True)
    rows: Iterator[tuple[tuple[Any, ...], Row]] = zip(keys, compared.itertuples(), strict=True)
    for key, own in itertools.groupby(rows, lambda each: each[0]):
        yield key, {row.measure: row for _, row in own}


def judge(compared: pd.DataFrame, within: Sequence[str] = ()) -> pd.DataFrame:
    """`judge_entries`, for a frame like that of `compare_entries`."""
    rows = []
    for key, pair in by_pair(compared, within):
        outcome, winner = decide(pair)
        rows.append((*key, outcome.value, winner))
    return pd.DataFrame(rows, columns=[*within, *PAIR, "outcome", "winner"])


def decide(pair: Pair) -> tuple[Outcome, str | None]:
    """The outcome for one pair in one period, and the winner if there is one."""
    delivery, delay = pair[DELIVERY], pair[DELAY]
    if delivery.finding in (Finding.NO_DATA, Finding.UNTESTED):
        return Outcome(delivery.finding), None
    # TCP answers a bad network by sending less, which would pass for less loss and less delay.
    if carries_more := leader(pair[GOODPUT]):
        return Outcome.GOODPUT, carries_more
    if pair[GOODPUT].seeds and not is_level(pair[GOODPUT]):
        return Outcome.UNDECIDED, None
    delivers_more, is_quicker = leader(delivery), leader(delay)
    if delivers_more:  # the delay of fewer packets is no answer to that
        has_both = is_quicker == delivers_more
        return Outcome.DELIVERY_AND_DELAY if has_both else Outcome.DELIVERY, delivers_more
    if is_quicker and may_deliver_less(is_quicker, delivery):
        return Outcome.TRADE_OFF, None
    if is_quicker:
        return Outcome.DELAY, is_quicker
    if delay.finding == Finding.NO_DATA and delivery.finding == Finding.IDENTICAL:
        return Outcome.NO_DATA, None
    if not (is_level(delivery) and is_level(delay)):
        return Outcome.UNDECIDED, None
    if is_cheaper := leader(pair[OVERHEAD]):
        return Outcome.OVERHEAD, is_cheaper
    return Outcome.LEVEL if is_level(pair[OVERHEAD]) else Outcome.UNDECIDED, None


def leader(row: Row) -> str | None:
    """The entry that is better on this measure, significantly and by enough to matter."""
    if row.finding not in (Finding.HIGHER, Finding.LOWER):
        return None
    is_label_better = (row.finding == Finding.HIGHER) == (row.measure in (DELIVERY, GOODPUT))
    return str(row.label if is_label_better else row.against)


def may_deliver_less(label: str, delivery: Row) -> bool:
    """Doubt counts against a win, so this asks neither for Holm's correction nor for size.

    A few dropped packets can hold most of the delay, and few seeds can hide a large loss.
    """
    shortfall = -delivery.difference if label == delivery.label else delivery.difference
    is_significant = delivery.is_constant or delivery.p_value < ALPHA
    return bool(shortfall >= delivery.margin or (shortfall > 0 and is_significant))


def is_level(row: Row) -> bool:
    """Shown to be close, which is more than not shown to differ."""
    if row.is_constant:
        return row.finding in (Finding.IDENTICAL, Finding.NEGLIGIBLE)
    return bool(-row.margin < row.low and row.high < row.margin)
