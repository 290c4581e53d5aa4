"""Reading the meter of routes. Ants try a great many, so each step works on all of them at once."""

import itertools
from typing import Any

import numpy as np

from routelab.compiled import IntGrid, Ints, arrays_at
from routelab.runtime.plan import Plan
from routelab.runtime.trails import UNKNOWN, Trails
from routelab.units import MILLISECOND, SECOND

ROUTES_KEPT = 256
"""For each flow and phase. The least used beyond these are summed in a row with no path."""


def read_routes(plan: Plan, trails: Trails, steps: int) -> tuple[dict[str, Any], IntGrid]:
    """The table of routes, and each row's packets in each step of the history."""
    uses = np.concatenate([phase.records()[1] for phase in trails.uses])
    is_unknown = uses["trail"] == UNKNOWN
    uses = uses[np.lexsort((-uses["packets"], is_unknown, uses["phase_start"], uses["flow"]))]

    place = np.arange(len(uses))
    is_first = (np.diff(uses["flow"], prepend=-1) | np.diff(uses["phase_start"], prepend=-1)) != 0
    rank = place - np.maximum.accumulate(place * is_first)
    is_kept = (rank < ROUTES_KEPT) & (uses["trail"] != UNKNOWN)
    starts_row = is_first | np.roll(is_kept, 1)
    rows, firsts = uses[starts_row], np.flatnonzero(starts_row)

    packets = np.add.reduceat(uses["packets"], firsts)
    destinations = np.array([stream.destination for stream in plan.streams])[rows["flow"]]
    shown = np.where(is_kept[firsts], rows["trail"], UNKNOWN)
    table = {
        "flow": np.array(rows["flow"]),
        "route": np.arange(len(rows), dtype=np.int64),
        "phase_s": rows["phase_start"] / SECOND,
        "path": np.fromiter(_paths(plan, trails, shown, destinations), object, len(rows)),
        "packets": packets,
        "delay_mean_ms": np.add.reduceat(uses["delay_sum"], firsts) / packets / MILLISECOND,
        "first_s": np.minimum.reduceat(uses["first_sent"], firsts) / SECOND,
        "last_s": np.maximum.reduceat(uses["last_sent"], firsts) / SECOND,
    }
    return table, _packets_by_step(uses, starts_row.cumsum() - 1, (len(rows), steps))


def _packets_by_step(uses: Any, row_of_use: Ints, shape: tuple[int, int]) -> IntGrid:
    packets = np.zeros(shape, np.int64)
    has_filed = uses["by_step"] != 0
    filed = arrays_at(uses["by_step"][has_filed], np.dtype((np.int64, shape[1:])))
    np.add.at(packets, row_of_use[has_filed], filed)
    np.add.at(packets, (row_of_use, uses["step"]), uses["packets"] - uses["filed"])
    return packets


def _paths(plan: Plan, trails: Trails, trail: Ints, router: Ints) -> list[list[int]]:
    """Follow each trail back from its last router, a digit at a time. An unknown one has none."""
    order, first_port = plan.links.by_router(len(plan.routers))
    neighbours = plan.links.target[order]
    long_trails, numbered = trails.numbers.records()
    earlier = np.full(trails.flows + len(long_trails) + 1, UNKNOWN)  # nothing precedes a flow
    earlier[numbered["number"]] = long_trails

    count, route = len(trail), np.flatnonzero(trail != UNKNOWN)
    trail, router = trail[route], router[route]
    visits = [(route, router.copy())]
    while len(route) > 0:
        trail, digit = np.divmod(trail, 1 << trails.digit_bits)
        hops = digit != 0
        router[hops] = neighbours[first_port[router[hops]] + digit[hops] - 1]
        visits.append((route[hops], router[hops]))
        trail[~hops] = earlier[trail[~hops]]
        goes_on = trail != UNKNOWN
        route, trail, router = route[goes_on], trail[goes_on], router[goes_on]

    route, router = map(np.concatenate, zip(*reversed(visits), strict=True))
    routers = router[np.argsort(route, kind="stable")].tolist()
    ends = np.bincount(route, minlength=count).cumsum().tolist()
    return [routers[start:end] for start, end in itertools.pairwise([0, *ends])]
