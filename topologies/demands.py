"""One way in for every file of demands: SNDlib, REPETITA, TNTP, or a table."""

from pathlib import Path
from typing import NamedTuple

from routelab.errors import InputError, suggestion
from routelab.imports import no_garbage_collection
from routelab.topologies.demands_csv import read_demand_table
from routelab.topologies.files import format_of
from routelab.topologies.formats import repetita, sndlib, tntp
from routelab.topologies.formats.common import IF_CUT_OFF, MAX_DEMANDS, DemandList, too_many
from routelab.topologies.formats.xml_tree import read_xml
from routelab.topologies.model import Topology


class DemandTable(NamedTuple):
    rates: dict[tuple[str, str], float]
    """From one router to another, by name. Each is over 0, and in bit/s if `has_unit`."""
    has_unit: bool
    """False for a table of bare numbers, which gives only proportions."""
    notes: tuple[str, ...]


@no_garbage_collection()
def read_demands(path: str | Path, topology: Topology) -> DemandTable:
    """The demands between the routers of `topology`. Raises `InputError` with the file and line."""
    path, names = Path(path), [router.name for router in topology.routers]
    listed, known = _read(path, names), set(names)
    if len(listed.demands) > MAX_DEMANDS:
        raise too_many(path, MAX_DEMANDS, "demands")
    rates: dict[tuple[str, str], float] = {}
    loops = repeats = 0
    for source, destination, rate, line in listed.demands:
        for name in (source, destination):
            if rate and name not in known:
                raise InputError(
                    f"{path}, line {line}: {topology.name} has no router {name!r}. "
                    + suggestion(name, names)
                )
        if rate and source == destination:
            loops += 1
        elif rate:
            repeats += (source, destination) in rates
            rates[source, destination] = rates.get((source, destination), 0) + rate
    if not rates:
        raise InputError(f"{path}: it has no demand between two routers. {IF_CUT_OFF}")
    notes = listed.notes
    if loops:
        notes.append(f"Demands from a router to itself are dropped ({loops:,} of them).")
    if repeats:
        notes.append(f"Demands for a pair that has one already are added to it ({repeats:,}).")
    if len(rates) > 1 and not any((end, start) in rates for start, end in rates):
        notes.append("No pair has a demand both ways. Each runs only the way that it is listed.")
    return DemandTable(rates, listed.has_unit, tuple(notes))


def _read(path: Path, names: list[str]) -> DemandList:
    match format_of(path):
        case "table":
            return read_demand_table(path, names)
        case "sndlib":
            return sndlib.from_text(path).demand_list()
        case "xml" if (root := read_xml(path)).tag != "graphml":
            return sndlib.from_xml(path, root).demand_list()
        case "repetita":
            return repetita.read_demands(path, names)
        case "tntp":
            return tntp.read_demands(path, names)
    raise InputError(f"{path} holds no demands. Name an SNDlib, REPETITA, TNTP or CSV file.")
