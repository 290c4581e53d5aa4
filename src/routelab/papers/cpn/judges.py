"""A function for each testable claim of `claims.toml`, which states its criterion."""

import itertools

import numpy as np
import pandas as pd

from routelab.analysis.statistics import time_for
from routelab.analysis.wording import number, wait
from routelab.papers.cpn.experiments import NO_SORTING, ONE, OSPF, TEN, TWENTY, Evidence
from routelab.papers.verdicts import (
    Difference,
    Outcome,
    Verdict,
    by_cases,
    by_conditions,
    share,
    tally,
)

SHARES = {ONE: "1%", TEN: "10%", TWENTY: "20%"}


def sorting_steadies(found: Evidence, start_s: float, times: float) -> Outcome:
    pings = _of(found.pings[found.pings["time_s"] >= start_s], TEN, NO_SORTING)
    of_runs = pings.groupby(["label", "seed", "client"], as_index=False)[["ping_ms"]].var()
    variance = _by_client(of_runs)
    ratios = variance[NO_SORTING] / variance[TEN]
    return Outcome(
        by_cases(ratios >= times),
        f"{tally(ratios >= times, 'clients')}; the variance is {number(ratios.min())} to "
        f"{number(ratios.max())} times as large",
    )


def sorting_lowers_delay(found: Evidence) -> Outcome:
    gain = Difference.of(found.runs, "ping_ms", TEN, minus=NO_SORTING)
    pings = _by_client(found.clients)
    is_lower = pings[TEN] < pings[NO_SORTING]
    return Outcome(
        by_conditions(gain.is_fall, is_lower.all()),
        f"it changes by {gain.text('ms')}; lower for {tally(is_lower, 'clients')}",
    )


def sorting_stays(found: Evidence, time: float, most: float) -> Outcome:
    stays, replies_stay = (
        _of(flows, TEN)["loyalty"].dropna() >= time for flows in (found.clients, found.replies)
    )
    return _both_ways(*(Outcome(by_cases(x, most), tally(x)) for x in (stays, replies_stay)))


def ospf_is_optimal(found: Evidence) -> Outcome:
    is_optimal = _of(found.clients, OSPF)["ends_optimal"]
    return Outcome(by_cases(is_optimal), tally(is_optimal))


def close_to_optimal(found: Evidence, within: float) -> Outcome:
    pings = found.runs.groupby("label")["ping_ms"].mean()
    excess = pings[[*SHARES]] / pings[OSPF] - 1
    return Outcome(
        by_conditions(*excess.abs() <= within),
        f"above OSPF's {number(pings[OSPF], 'ms')} by {_at_each_share(excess)}",
    )


def more_probes_less_delay(found: Evidence) -> Outcome:
    return _falls_with_more_probes(found.runs, "ping_ms", "ms")


def always_finds(found: Evidence) -> Outcome:
    return _finds(found, [TEN, TWENTY], found.duration_s)


def finds_at_one_percent(found: Evidence) -> Outcome:
    return _finds(found, [ONE], found.duration_s)


def more_probes_sooner(found: Evidence) -> Outcome:
    def outcome(flows: pd.DataFrame) -> Outcome:
        flows = flows.assign(found_s=flows["found_s"].clip(upper=found.duration_s))
        runs = flows.groupby(["label", "seed"], as_index=False)[["found_s"]].median()
        return _falls_with_more_probes(runs, "found_s", "s")

    return _both_ways(outcome(found.clients), outcome(found.replies))


def finds_soon(found: Evidence, within_s: float, most: float) -> Outcome:
    return _finds(found, [TEN], within_s, most)


def ten_is_enough(found: Evidence, within: float, many: float, some: float) -> Outcome:
    pings = _by_client(found.clients)
    gaps = (pings[TEN] / pings[TWENTY] - 1).abs()
    return Outcome(
        by_cases(gaps <= within, many, some),
        f"{tally(gaps <= within, 'clients')}; the largest difference is {share(gaps.max())}",
    )


def reacts_in_a_second(found: Evidence, within_s: float, most: float) -> Outcome:
    return _done_in_time(*_slowed(found, "left_s"), within_s, most)


def finds_new_optimum(found: Evidence, most: float) -> Outcome:
    return _done_in_time(*_slowed(found, "found_s"), found.duration_s, most)


def repeats_agree(found: Evidence, within: float) -> Outcome:
    pings = found.runs.groupby("label")["ping_ms"]
    spread = (pings.std() / pings.mean())[[*SHARES]]
    measured = f"a standard deviation of {_at_each_share(spread)}"
    return Outcome(by_conditions(*spread < within), measured)


def header_costs_little(found: Evidence, last_s: float, within: float, most: float) -> Outcome:
    start_s = found.duration_s - last_s
    late = found.pings[found.pings["time_s"] >= start_s]
    pings = late.pivot_table("ping_ms", index=["seed", "client"], columns="label")
    clients = _of(found.clients, TEN)
    settled = clients[clients["ends_optimal"] & (clients["strayed_s"] < start_s)]
    pings = pings.reindex(pd.MultiIndex.from_frame(settled[["seed", "client"]]))
    excess = pings[TEN] / pings[OSPF] - 1
    is_close = excess.abs() <= within
    return Outcome(
        by_cases(is_close, most),
        f"{tally(is_close)}; the median is {share(excess.median())} above OSPF's",
    )


def _of(rows: pd.DataFrame, *labels: str) -> pd.DataFrame:
    return rows[rows["label"].isin(labels)]


def _by_client(rows: pd.DataFrame) -> pd.DataFrame:
    """Means over the runs, with a column for each entry."""
    return rows.pivot_table("ping_ms", index="client", columns="label")


def _at_each_share(values: "pd.Series[float]") -> str:
    each = (f"{share(values[label])} with {name}" for label, name in SHARES.items())
    return f"{', '.join(each)} smart packets"


def _both_ways(clients: Outcome, replies: Outcome) -> Outcome:
    """The paper judges by the ping, which takes a client's route and the server's route back."""
    verdicts = {clients.verdict, replies.verdict} - {Verdict.UNTESTABLE} or {Verdict.UNTESTABLE}
    return Outcome(
        verdicts.pop() if len(verdicts) == 1 else Verdict.IN_PART,
        f"to the server ({clients.verdict}): {clients.measured}. "
        f"On the way back ({replies.verdict}): {replies.measured}",
    )


def _falls_with_more_probes(runs: pd.DataFrame, measure: str, unit: str) -> Outcome:
    steps = {
        f"from {SHARES[fewer]} to {SHARES[more]}": Difference.of(runs, measure, more, minus=fewer)
        for fewer, more in itertools.pairwise(SHARES)
    }
    return Outcome(
        by_conditions(*(step.is_fall for step in steps.values())),
        "; ".join(f"{name}, {step.text(unit)}" for name, step in steps.items()),
    )


def _finds(found: Evidence, labels: list[str], within_s: float, most: float = 1.0) -> Outcome:
    clients, replies = (_of(flows, *labels)["found_s"] for flows in (found.clients, found.replies))
    return _done_in_time(clients, replies, within_s, most)


def _slowed(found: Evidence, measure: str) -> tuple["pd.Series[float]", "pd.Series[float]"]:
    times, is_client = found.slowed[measure], found.slowed["is_client"]
    return times[is_client], times[~is_client]


def _done_in_time(
    clients: "pd.Series[float]", replies: "pd.Series[float]", within_s: float, most: float
) -> Outcome:
    def outcome(times: "pd.Series[float]") -> Outcome:
        median = wait(time_for(times) if len(times) else np.nan)
        is_done = times <= within_s
        return Outcome(by_cases(is_done, most), f"{tally(is_done)}, median {median}")

    return _both_ways(outcome(clients), outcome(replies))
