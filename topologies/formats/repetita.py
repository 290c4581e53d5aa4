"""REPETITA's files: X.graph with NODES and EDGES, and X.demands. Nodes go by number, from 0.

A section is a line with its name and its count of rows, a line of column names, and the rows.
"""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from routelab.errors import InputError
from routelab.topologies.formats.common import (
    IF_CUT_OFF,
    Demand,
    DemandList,
    Line,
    lines_of,
    whole_costs,
)
from routelab.topologies.geography import Place
from routelab.topologies.sketch import Edge, Sketch, check_edge_count

LONGEST_MS = 500
"""No link on Earth takes this long, so a file with such a delay counts in microseconds."""
_COLUMNS = {
    "NODES": ("label", "x", "y"),
    "EDGES": ("label", "src", "dest", "weight", "bw", "delay"),
    "DEMANDS": ("label", "src", "dest", "bw"),
}


def read_graph(path: Path) -> Sketch:
    nodes, rows = _sections(path, "NODES", "EDGES")
    check_edge_count(str(path), len(nodes), len(rows))
    names = _names(nodes)
    routers = list(map(Line.site, nodes, names, _places(nodes)))
    costs, notes = whole_costs([line.amount("the weight", line.words[3]) for line in rows])
    edges = []
    for line, cost in zip(rows, costs, strict=True):
        bandwidth, delay = line.amount("bw", line.words[4]), line.amount("delay", line.words[5])
        given: dict[str, object] = {"bandwidth": bandwidth, "delay": delay, "cost": cost}
        edges.append(Edge(*_ends(line, names), line.place, given, one_way=True))
    units = {"bandwidth": "kbps", "delay": "us"}
    if _is_from_defo(rows):
        units["delay"] = "ms"
        notes.append(
            "REPETITA's manual says that delays are in us, but its files from Rocketfuel and DEFO "
            "have ms. This one is like those: edges named Link_N, with short delays."
        )
    return Sketch(path.stem, str(path), routers, edges, notes, units)


def _is_from_defo(rows: list[Line]) -> bool:
    """In those files, London to New York has a delay of 29."""
    return all(
        label.startswith("Link_") and float(delay) < LONGEST_MS
        for label, *_, delay in (line.words for line in rows)
    )


def read_demands(path: Path, routers: Sequence[str]) -> DemandList:
    """Nodes are numbered as in the graph beside `path`, or else as in `routers`."""
    (rows,) = _sections(path, "DEMANDS")
    beside = (path.with_name(f"{stem}.graph") for stem in (path.stem, Path(path.stem).stem))
    graph = next((each for each in beside if each.is_file()), None)
    names = _names(_sections(graph, "NODES", "EDGES")[0]) if graph else routers
    demands = [
        Demand(*_ends(line, names), 1000 * line.amount("bw", line.words[3]), line.number)
        for line in rows
    ]
    order = graph.name if graph else "the topology"
    return DemandList(demands, [f"Demands are read in kbps, with nodes numbered as in {order}."])


def _sections(path: Path, *names: str) -> list[list[Line]]:
    """The rows of each named section, with their words in the usual order."""
    sections: dict[str, list[Line]] = {}
    for line in lines_of(path):
        if line.words[0].upper() in _COLUMNS and len(line.words) <= 2:
            if line.words[0].upper() in sections:
                raise line.fault("this section comes twice. Keep one.")
            current = sections[line.words[0].upper()] = [line]
        elif sections:
            current.append(line)
        else:
            raise line.fault(f'this is not a REPETITA file, which starts as in "{names[0]} 42".')
    if "NODES" in names and sections.keys() == {"DEMANDS"}:
        raise InputError(f"{path} holds demands, not a network. Name the .graph file.")
    if "DEMANDS" in names and "DEMANDS" not in sections and "NODES" in sections:
        raise InputError(f"{path} holds a network, not demands. Name a .demands file.")
    for name in names:
        if name not in sections:
            raise InputError(f"{path}: it has no section {name}. {IF_CUT_OFF}")
    return [_rows(_COLUMNS[name], *sections[name]) for name in names]


def _rows(usual: tuple[str, ...], title: Line, *below: Line) -> list[Line]:
    columns = [word.lower() for word in below[0].words] if below else []
    rows = below[1:]
    if not rows or title.words[1:] not in ([], [str(len(rows))]):
        raise title.fault(
            f"it says {' '.join(title.words)!r:.40}, but {len(rows):,} rows follow the column "
            f"names. {IF_CUT_OFF} Otherwise correct this line."
        )
    if not set(usual) <= set(columns):
        raise below[0].fault(f'this line must name the columns, as in "{" ".join(usual)}".')
    order = [columns.index(name) for name in usual]
    for line in rows:
        if len(line.words) != len(columns):
            raise line.fault(
                f"it has {len(line.words)} values for {len(columns)} columns. Complete it, and "
                f"write labels without spaces. {IF_CUT_OFF}"
            )
        line.words[:] = [line.words[index] for index in order]
    return list(rows)


def _names(nodes: list[Line]) -> list[str]:
    labels = [line.words[0] for line in nodes]
    counts = Counter(labels)
    return [f"{label} ({n})" if counts[label] > 1 else label for n, label in enumerate(labels)]


def _places(nodes: list[Line]) -> list[Place | None]:
    """x is the longitude, but in DEFO's synthetic networks the latitude. 0 0 means unknown."""
    points = [[line.amount("a coordinate", x, -math.inf) for x in line.words[1:]] for line in nodes]
    for places in ([Place(y, x) for x, y in points], [Place(x, y) for x, y in points]):
        if all(place.is_on_earth() for place in places):
            return [place if any(place) else None for place in places]
    return [None] * len(nodes)


def _ends(line: Line, names: Sequence[str]) -> tuple[str, str]:
    for word in line.words[1:3]:
        if not (word.isdecimal() and len(word) < 10 and int(word) < len(names)):
            raise line.fault(
                f"there is no node {word!r:.40}: the network's are 0 to {len(names) - 1}. "
                "Correct it, or check that the files belong together."
            )
    return names[int(line.words[1])], names[int(line.words[2])]
