"""Sweeps: the settings of each point, and how a manifest writes the points out.

A point is the scenario with some keys set, exactly as `--set` would set them.
"""

import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import BaseModel

from routelab.scenarios.checks import PlacedError

if TYPE_CHECKING:
    from routelab.scenarios.scenario import Scenario

MOST_POINTS = 10_000
CASES, CASE = "cases", "case"
SAME_AT_EVERY_POINT = ("name", "description", "seeds", "first_seed", "sweep")

Data = dict[str, Any]
Value = str | int | float | bool | None
"""A swept value as tables show it. None where a case leaves the key alone."""


@dataclass(frozen=True)
class Point:
    number: int
    """From 1, as in the tables."""
    values: dict[str, Value]
    scenario: "Scenario"


def describe(values: Mapping[str, Value]) -> str:
    shown = {key: text_of(value) for key, value in values.items() if value is not None}
    return ", ".join(f"{key} = {text}" for key, text in shown.items())


def describe_briefly(values: Mapping[str, Value]) -> str:
    """A case's name says more than its lists and tables would."""
    is_long = {key: CASE in values and str(x).startswith(("[", "{")) for key, x in values.items()}
    return describe({key: x for key, x in values.items() if key == CASE or not is_long[key]})


def text_of(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def grid_and_cases(sweep: Any) -> tuple[dict[str, list[Any]], list[Data]]:
    """The values of each key of the grid, and the settings of each case, which has its name too."""
    if is_written_out_sweep(sweep):
        return {}, []
    table = {CASES: sweep} if isinstance(sweep, list | tuple) else sweep
    if not isinstance(table, Mapping):
        raise PlacedError(["sweep"], 'give keys with lists, as in "flows.rate" = ["1Mbps"].')
    grid = dict(_dotted({key: x for key, x in table.items() if key != CASES}))
    for key, values in grid.items():
        is_list = isinstance(values, list | tuple | range | np.ndarray)
        if not is_list or not len(values):
            raise PlacedError(["sweep", key], "give a list of values, as in [1, 2, 3].")
        if len(values) > MOST_POINTS:
            raise PlacedError(["sweep", key], f"the limit is {MOST_POINTS:,} values.")
        grid[key] = [x.item() if isinstance(x, np.generic) else x for x in values]
    given = table.get(CASES, [])
    if not isinstance(given, list | tuple) or not all(isinstance(x, Mapping) for x in given):
        raise PlacedError(["sweep", CASES], "give a table for each case, under [[sweep.cases]].")
    cases = [dict(_dotted(case)) for case in given]
    in_cases = [key for case in cases for key in case if key != "name"]
    for key in (*grid, *in_cases):
        if key.partition(".")[0] in SAME_AT_EVERY_POINT:
            raise PlacedError(["sweep", key], "it is the same at every point. Set it outside.")
    for key in in_cases:
        if key in grid:
            raise PlacedError(["sweep", key], "a case sets it too. Keep one of the two.")
    return grid, cases


def _dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads a bare flows.rate as nested tables. The table of a quoted key is its value."""
    for key, value in table.items():
        if isinstance(value, Mapping) and value and "." not in str(key):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def settings_of_points(sweep: Any) -> list[tuple[dict[str, Value], Data]]:
    """For each point, its values and its settings: every case with every cell of the grid."""
    grid, cases = grid_and_cases(sweep)
    if (count := math.prod(map(len, grid.values())) * max(1, len(cases))) > MOST_POINTS:
        raise PlacedError(["sweep"], f"it has {count:,} points, and the limit is {MOST_POINTS:,}.")
    axes = [_named_cases(cases)] if cases else []
    for key, values in grid.items():
        shown = _of_one_type(values)
        _refuse_twins(key, shown)
        axes.append([({key: text}, {key: x}) for text, x in zip(shown, values, strict=True)])
    points = []
    for cell in itertools.product(*axes):
        settings = wholes_first({key: x for _, own in cell for key, x in own.items()})
        points.append(({key: x for own, _ in cell for key, x in own.items()}, settings))
    return points


def wholes_first(settings: Mapping[str, Any]) -> Data:
    """A table is set before its parts, or it would wipe them out."""
    return dict(sorted(settings.items(), key=lambda item: item[0].count(".")))


def _named_cases(cases: list[Data]) -> list[tuple[dict[str, Value], Data]]:
    names = [case.pop("name", None) for case in cases]
    keys = dict.fromkeys(key for case in cases for key in case)
    columns = {key: _of_one_type([case.get(key) for case in cases]) for key in keys}
    rows = [{key: columns[key][row] for key in keys} for row in range(len(cases))]
    names = [
        str(name or describe(row) or "as written") for name, row in zip(names, rows, strict=True)
    ]
    _refuse_twins(CASES, names)
    return [({CASE: name} | row, case) for name, row, case in zip(names, rows, cases, strict=True)]


def _of_one_type(values: Sequence[Any]) -> list[Value]:
    """So that they make a column: all numbers, all true or false, or else all text."""
    kinds = {type(value) for value in values if value is not None}
    if kinds <= {int, float} or kinds == {bool}:
        return [float(x) if float in kinds and x is not None else x for x in values]
    return [None if x is None else _as_text(x, number) for number, x in enumerate(values, 1)]


def _as_text(value: Any, number: int) -> str:
    """A graph goes by its name, or else by its place in the list."""

    def named(part: Any) -> Any:
        if isinstance(part, Path):
            return part.as_posix()
        if isinstance(part, BaseModel) and not hasattr(part, "routers"):
            return part.model_dump(exclude_unset=True, exclude_none=True)
        return str(getattr(part, "name", "") or getattr(part, "__name__", "") or f"no. {number}")

    plain = json.loads(json.dumps(value, default=named))
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def _refuse_twins(key: str, shown: Sequence[Value]) -> None:
    seen = set()
    for value in shown:
        if value in seen:
            raise PlacedError(["sweep", key], f"{text_of(value):.80} is there twice. Drop one.")
        seen.add(value)


def written_out(points: Sequence[Point]) -> Data:
    """The first point's scenario, whose `sweep` holds the keys that differ at each point.

    A part that several points share, such as a topology, is written once.
    """
    first, numbers = points[0].scenario.resolved(), dict[str, int]()
    written = []
    for point in points:
        own = point.scenario.resolved()
        differing = [key for key in first | own if own.get(key) != first.get(key)]
        texts = (json.dumps({key: own.get(key)}) for key in differing)
        parts = [numbers.setdefault(text, len(numbers)) for text in texts]
        written.append({"values": point.values, "parts": parts})
    return first | {"sweep": {"points": written, "parts": list(map(json.loads, numbers))}}


def is_written_out_sweep(sweep: Any) -> bool:
    return isinstance(sweep, Mapping) and sweep.keys() == {"points", "parts"}


def written_point(data: Data, number: int) -> Data:
    """One point's scenario, from what `written_out` gave."""
    parts = (data["sweep"]["parts"][n] for n in data["sweep"]["points"][number - 1]["parts"])
    own = {key: value for part in parts for key, value in part.items()}
    return {key: x for key, x in (data | own).items() if x is not None and key != "sweep"}
