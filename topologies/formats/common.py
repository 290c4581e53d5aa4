"""What the formats share: limits, lines of words, and a file's list of demands."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from routelab.errors import InputError
from routelab.topologies.geography import Place
from routelab.topologies.model import MAX_COST, Site, checked
from routelab.topologies.numerals import amount
from routelab.topologies.table import read_text

MAX_DEPTH = 50
MAX_ITEMS = 2_000_000
"""XML elements, keys of a GML file, or lines of another format."""
MAX_DEMANDS = 1_000_000
IF_CUT_OFF = "If the file is cut off, fetch it again."


def too_deep(place: object) -> InputError:
    return InputError(
        f"{place}: it is nested deeper than the limit of {MAX_DEPTH} levels. Flatten the file."
    )


def too_many(place: object, limit: int, things: str) -> InputError:
    return InputError(f"{place}: it is over the limit of {limit:,} {things}. Use a smaller file.")


class Line(NamedTuple):
    path: Path
    number: int
    words: list[str]

    @property
    def place(self) -> str:
        return f"{self.path}, line {self.number}"

    def fault(self, reason: str) -> InputError:
        return InputError(f"{self.place}: {reason}")

    def amount(self, what: str, text: str, least: float = 0) -> float:
        try:
            return amount(what, text, least)
        except InputError as error:
            raise self.fault(str(error)) from None

    def site(self, name: str, place: Place | None) -> Site:
        return checked(Site, self.place, {"name": name, **(place._asdict() if place else {})})


def lines_of(path: Path, text: str | None = None) -> Iterator[Line]:
    """The lines that are neither empty nor remarks."""
    text = read_text(path) if text is None else text
    if text.count("\n") > MAX_ITEMS:
        raise too_many(path, MAX_ITEMS, "lines")
    for number, line in enumerate(text.split("\n"), 1):
        if (words := line.split()) and not words[0].startswith("#"):
            yield Line(path, number, words)


class Demand(NamedTuple):
    source: str
    destination: str
    rate: float
    line: int


@dataclass
class DemandList:
    """Demands as a file lists them, in bit/s if `has_unit`."""

    demands: list[Demand]
    notes: list[str] = field(default_factory=list)
    has_unit: bool = True


def whole_costs(weights: list[float]) -> tuple[list[int], list[str]]:
    """OSPF's costs in proportion to `weights`, and a note if they had to be changed."""
    greatest = max(weights)
    for factor in (1, 2, 4, 10, 100, 1000):
        costs = [round(weight * factor) for weight in weights]
        is_exact = all(math.isclose(c, w * factor) for c, w in zip(costs, weights, strict=True))
        if is_exact and min(costs) >= 1 and max(costs) <= MAX_COST:
            note = f"OSPF's costs are the weights times {factor}, which makes them whole."
            return costs, [note] if factor > 1 else []
    scale = MAX_COST / greatest if greatest else 1
    costs = [max(1, round(weight * scale)) for weight in weights]
    return costs, [f"OSPF's costs are the weights times {scale:.6g}, rounded and at least 1."]
