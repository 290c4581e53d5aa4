"""What a link gets when its source says nothing, and the notes that tell the user so."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from routelab.errors import InputError
from routelab.topologies.model import Topology
from routelab.units import (
    BANDWIDTH,
    TIME,
    bits_per_second,
    format_bandwidth,
    format_time,
    nanoseconds,
    queue_limit,
    whole_number,
)

if TYPE_CHECKING:
    import networkx as nx

NOTHING: Mapping[str, Any] = MappingProxyType({})
_USUAL = {"bandwidth": "10Mbps", "delay": "1ms", "queue": "100 packets"}
_AS_TEXT: dict[str, Callable[[object], str]] = {
    "bandwidth": lambda value: format_bandwidth(bits_per_second(value)),
    "delay": lambda value: format_time(nanoseconds(value)),
    "queue": lambda value: str(queue_limit(value)),
}
_DIMENSIONS = {"bandwidth": BANDWIDTH, "delay": TIME}
OPTIONS = (*_USUAL, *(f"{field}_unit" for field in _DIMENSIONS))


class Estimate(NamedTuple):
    """A value for a link that gives none, and the words that end the note about it."""

    value: str
    how: str


class Defaults:
    """Fills in the links of one network, and counts what it had to assume."""

    def __init__(self, options: Mapping[str, object] = NOTHING) -> None:
        self.chosen = {
            field: _read_option(field, as_text, options[field])
            for field, as_text in _AS_TEXT.items()
            if field in options
        }
        """The user's values for links that give none. They come before any estimate."""
        self.units = {
            field: _unit(field, str(options[f"{field}_unit"]))
            for field in _DIMENSIONS
            if f"{field}_unit" in options
        }
        """The user's units for bare numbers."""
        self.bare: set[str] = set()
        """The fields in which bare numbers were met."""
        self.counted = "links"
        self._links = self._with_loss = 0
        self._assumed: dict[str, Counter[str]] = {field: Counter() for field in _USUAL}

    def complete(
        self, given: Mapping[str, object], estimates: Mapping[str, Estimate] = NOTHING
    ) -> dict[str, object]:
        """One link's properties, with a value for each that is missing."""
        self._links += 1
        self._with_loss += "loss" in given
        complete = dict(given)
        for field, usual in _USUAL.items():
            if field in given:
                continue
            if field in estimates and field not in self.chosen:
                complete[field], how = estimates[field]
            else:
                complete[field] = self.chosen.get(field, usual)
                how = f"{complete[field]} is used"
            self._assumed[field][how] += 1
        return complete

    def notes(self) -> list[str]:
        notes = [
            self._note(field, count, how)
            for field, counts in self._assumed.items()
            for how, count in counts.items()
        ]
        # Most networks state no loss at all. Only gaps among stated losses may be a slip.
        if 0 < self._with_loss < self._links:
            notes.append(self._note("loss", self._links - self._with_loss, "0 is used"))
        idle = [field for field in self.chosen if not self._assumed[field]]
        idle += [f"{field}_unit" for field in self.units if field not in self.bare]
        reason = "changes nothing, as every link gives its own"
        return notes + [f"The option {option} {reason}." for option in idle]

    def _note(self, field: str, count: int, how: str) -> str:
        return f"No {field} is given for {count:,} of {self._links:,} {self.counted}: {how}."


def _read_option(name: str, read: Callable[[object], Any], value: object) -> Any:
    try:
        return read(value)
    except InputError as error:
        raise InputError(f"topology option {name}: {error}") from None


def whole_option(name: str, value: object, least: int, most: int) -> int:
    return int(_read_option(name, lambda value: whole_number(value, least, most), value))


def _unit(field: str, unit: str) -> str:
    if _DIMENSIONS[field].factor(unit) is None:
        example = _USUAL[field].lstrip("0123456789")
        raise InputError(
            f'topology option {field}_unit: {unit!r} is unclear. Write a unit like "{example}".'
        )
    return unit


def graph_without_queues(topology: Topology) -> nx.Graph[str]:
    """The graph of a network that states no queues, so that the option `queue` still sets them."""
    graph = topology.to_graph()
    for _, _, attributes in graph.edges(data=True):
        del attributes["queue"]
    return graph
