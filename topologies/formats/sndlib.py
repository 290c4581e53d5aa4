"""SNDlib's networks, in its native text and in XML. Both hold nodes, links and demands."""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from routelab.errors import InputError, counted
from routelab.topologies.formats.common import IF_CUT_OFF, Demand, DemandList, Line, lines_of
from routelab.topologies.formats.xml_tree import Element
from routelab.topologies.geography import Place, are_pixels
from routelab.topologies.model import Site
from routelab.topologies.sketch import Edge, Sketch, check_edge_count
from routelab.topologies.table import read_text
from routelab.units import BANDWIDTH

_UNITS = {f"{prefix.upper()}BITPERSEC": f"{prefix}bps" for prefix in ("", "k", "M", "G", "T")}
_NODE = re.compile(r"([^()\s]+)(?: \( (?:(\S+) (\S+) )?\))?(?: \( \))*")
_ENDS = r"\S+ \( (\S+) (\S+) \)"
_LINK = re.compile(rf"{_ENDS} (\S+) \S+ \S+ \S+ \( ((?:[^()\s]+ [^()\s]+ )*)\)")
_DEMAND = re.compile(rf"{_ENDS} (\S+) (\S+) \S+")


class _Node(NamedTuple):
    line: Line
    name: str
    x: str | None
    y: str | None


class _Link(NamedTuple):
    line: Line
    source: str
    target: str
    installed: str
    modules: list[str]


class _Demand(NamedTuple):
    line: Line
    source: str
    target: str
    routing_unit: str
    value: str


@dataclass
class Network:
    path: Path
    nodes: list[_Node] = field(default_factory=list)
    links: list[_Link] = field(default_factory=list)
    demands: list[_Demand] = field(default_factory=list)
    stated_unit: str = ""
    coordinates_type: str = ""

    def unit(self) -> str:
        """Of capacities and demands. Most files state none."""
        if (unit := _UNITS.get(self.stated_unit.upper() or "MBITPERSEC")) is None:
            known = ", ".join(_UNITS)
            raise InputError(f"{self.path}: the unit {self.stated_unit!r} is not one of {known}.")
        return unit

    def sketch(self) -> Sketch:
        check_edge_count(str(self.path), len(self.nodes), len(self.links))
        if not self.links:
            raise InputError(
                f"{self.path}: it has no links. If it holds only demands, name the network's own "
                f"file. {IF_CUT_OFF}"
            )
        routers, notes = self._routers()
        names = {router.name for router in routers}
        pairs = {(link.source, link.target) for link in self.links}
        # Networks that were made for directed routing list each link once for each way.
        one_way = all((target, source) in pairs for source, target in pairs)
        edges, from_modules = [], 0
        for line, source, target, installed, modules in self.links:
            if unknown := {source, target} - names:
                raise line.fault(f"there is no node {min(unknown)!r}. Add it, or correct the name.")
            capacity = line.amount("the capacity", installed or "0")
            if not capacity and modules:
                capacity = max(line.amount("a module's capacity", each) for each in modules)
                from_modules += 1
            given: dict[str, object] = {"bandwidth": capacity} if capacity else {}
            edges.append(Edge(source, target, line.place, given, one_way))
        if from_modules:
            notes.append(
                f"No capacity is installed on {counted(from_modules, 'link')} of the file: each "
                "gets one of its largest module."
            )
        if one_way:
            notes.append("Each link is listed both ways, so each entry is taken as one way of it.")
        units = {"bandwidth": self.unit()}
        return Sketch(self.path.stem, str(self.path), routers, edges, notes, units)

    def _routers(self) -> tuple[list[Site], list[str]]:
        places = {
            name: Place(line.amount("y", y, -math.inf), line.amount("x", x, -math.inf))
            for line, name, x, y in self.nodes
            if x and y
        }
        points, notes = list(places.values()), []
        kind = self.coordinates_type or ("pixel" if are_pixels(points) else "geographical")
        if points and (kind != "geographical" or not all(map(Place.is_on_earth, points))):
            places, notes = {}, ["The coordinates are points of a drawing, so they are not used."]
        return [line.site(name, places.get(name)) for line, name, _, _ in self.nodes], notes

    def demand_list(self) -> DemandList:
        worth = BANDWIDTH.units[self.unit()]
        demands = [
            Demand(
                source,
                target,
                line.amount("the demand", value) * line.amount("its unit", unit or "1") * worth,
                line.number,
            )
            for line, source, target, unit, value in self.demands
        ]
        notes = [] if self.stated_unit else ["The demands state no unit, and are read in Mbps."]
        return DemandList(demands, notes)


def from_text(path: Path) -> Network:
    network = Network(path)
    for section, line in _entries(path):
        text = " ".join(line.words)
        if section == "META" and (unit := re.fullmatch(r"unit ?= ?(.*)", text)):
            network.stated_unit = unit[1]
        elif section == "NODES":
            name, x, y = _fields(line, _NODE, "Bern ( 7.45 46.95 )")
            network.nodes.append(_Node(line, name, x, y))
        elif section == "LINKS":
            source, target, installed, modules = _fields(line, _LINK, "L1 ( A B ) 0 0 0 0 ( 40 1 )")
            network.links.append(_Link(line, source, target, installed, modules.split()[::2]))
        elif section == "DEMANDS":
            fields = _fields(line, _DEMAND, "D1 ( A B ) 1 20.5 UNLIMITED")
            network.demands.append(_Demand(line, *fields))
    return network


def _entries(path: Path) -> Iterator[tuple[str, Line]]:
    """Each line of a section, with the section's name."""
    text = re.sub(r"(?m)\s#.*", lambda remark: remark[0][0], read_text(path))
    lines = list(lines_of(path, text.replace("(", " ( ").replace(")", " ) ")))
    section, depth = "", 0
    for line in lines:
        before = depth
        # The text of META is free, so its brackets need not pair.
        if section != "META" or line.words == [")"]:
            depth += line.words.count("(") - line.words.count(")")
        if line is lines[-1] and (depth > 0 or (before == 0 and ")" not in line.words)):
            raise line.fault(f"the file ends before its last section is closed. {IF_CUT_OFF}")
        if before == 0 and not line.words[0].startswith("?"):
            if line.words[1:] not in (["("], ["(", ")"]):
                raise line.fault('this is outside any section. Start one as in "NODES (".')
            section = line.words[0].upper()
        elif before > 0 and line.words != [")"]:
            yield section, line
        if depth <= 0:
            section, depth = "", 0


def _fields(line: Line, form: re.Pattern[str], example: str) -> tuple[str, ...]:
    if match := form.fullmatch(" ".join(line.words)):
        return match.groups()
    raise line.fault(f'this line is not in SNDlib\'s form. Write it as in "{example}".')


def from_xml(path: Path, root: Element) -> Network:
    def line(element: Element) -> Line:
        return Line(path, element.line, [])

    def ends(element: Element) -> tuple[str, str]:
        return _name(element.text_of("source")), _name(element.text_of("target"))

    if root.tag != "network":
        raise InputError(
            f"{path}: its XML is <{root.tag[:40]}>. Only GraphML and SNDlib's <network> are read."
        )
    network = Network(path, stated_unit=root.text_of("meta", "unit"))
    for nodes in root.all("networkStructure", "nodes"):
        network.coordinates_type = nodes.attributes.get("coordinatesType", "")
        for node in nodes.all("node"):
            x, y = (node.text_of("coordinates", axis) for axis in "xy")
            network.nodes.append(_Node(line(node), _name(node.attributes.get("id", "")), x, y))
    for link in root.all("networkStructure", "links", "link"):
        installed = link.text_of("preInstalledModule", "capacity")
        modules = [each.text for each in link.all("additionalModules", "addModule", "capacity")]
        network.links.append(_Link(line(link), *ends(link), installed, modules))
    for demand in root.all("demands", "demand"):
        amounts = demand.text_of("routingUnit"), demand.text_of("demandValue")
        network.demands.append(_Demand(line(demand), *ends(demand), *amounts))
    return network


def _name(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())
