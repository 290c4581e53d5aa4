"""GraphML, as the Topology Zoo, networkx, igraph, Gephi and yEd write it."""

from collections.abc import Iterator, Mapping
from html import escape
from pathlib import Path

from routelab.errors import InputError
from routelab.topologies.formats.plain import Plain, Value
from routelab.topologies.formats.xml_tree import Element
from routelab.topologies.graphs import Arc, Attributed, Node, own_notes, sketch_of_file
from routelab.topologies.sketch import Sketch

_TYPES = {str: "string", int: "long", float: "double"}


def read_graphml(path: Path, root: Element) -> Sketch:
    graphs = list(root.all("graph"))
    if len(graphs) != 1:
        raise InputError(f"{path}: it holds {len(graphs)} graphs. Keep exactly one.")
    (graph,) = graphs
    if unread := [*graph.all("hyperedge"), *graph.all("node", "graph")]:
        what = "a graph inside a node" if unread[0].tag == "graph" else "a <hyperedge>"
        raise InputError(
            f"{path}, line {unread[0].line}: {what} cannot be read. Use plain nodes and edges."
        )
    keys = _Keys(root)

    def required(element: Element, name: str) -> str:
        if name not in element.attributes:
            raise InputError(f"{place(element)}: this {element.tag} has no {name}. Give it one.")
        return element.attributes[name]

    def place(element: Element) -> str:
        return f"{path}, line {element.line}"

    usual = "true" if graph.attributes.get("edgedefault") == "directed" else "false"
    nodes = [Node(required(node, "id"), place(node), keys.of(node)) for node in graph.all("node")]
    arcs = [
        Arc(
            required(edge, "source"),
            required(edge, "target"),
            place(edge),
            keys.of(edge),
            one_way=edge.attributes.get("directed", usual) in ("true", "1"),
        )
        for edge in graph.all("edge")
    ]
    return sketch_of_file(Attributed(path.stem, str(path), nodes, arcs, own_notes(keys.of(graph))))


class _Keys:
    """The names and default values that the file declares for its data."""

    def __init__(self, root: Element) -> None:
        self._names: dict[str, str] = {}
        self._numeric: set[str] = set()
        self._defaults: dict[str, dict[str, object]] = {"graph": {}, "node": {}, "edge": {}}
        for key in root.all("key"):
            id_ = key.attributes.get("id", "")
            name = self._names[id_] = key.attributes.get("attr.name", id_)
            if key.attributes.get("attr.type") in ("float", "double"):
                self._numeric.add(id_)
            for kind, defaults in self._defaults.items():
                if key.attributes.get("for", "all") in (kind, "all") and key.text_of("default"):
                    defaults[name] = key.text_of("default")

    def of(self, element: Element) -> dict[str, object]:
        values = dict(self._defaults[element.tag])
        for data in element.all("data"):
            key, text = data.attributes.get("key", ""), data.text.strip()
            if not data.children:
                is_gap = key in self._numeric and text.lower() == "nan"
                values[self._names.get(key, key)] = None if is_gap else text
            for shape in data.children:  # yEd keeps the label in the drawing.
                if label := shape.text_of("NodeLabel"):
                    values.setdefault("label", label)
        return values


def graphml_lines(plain: Plain) -> Iterator[str]:
    def data(kind: str, values: Mapping[str, Value]) -> str:
        return "".join(
            f'<data key="{kind[0]}{ids[kind, name]}">{escape(str(value))}</data>'
            for name, value in values.items()
        )

    own: dict[str, Value] = {"name": plain.name, "notes": "\n".join(plain.notes)}
    groups = {"graph": [own], "node": plain.nodes, "edge": [edge[2] for edge in plain.edges]}
    types = {
        (kind, name): _TYPES[type(value)]
        for kind, group in groups.items()
        for values in group
        for name, value in values.items()
    }
    ids = {key: number for number, key in enumerate(types)}
    yield '<?xml version="1.0" encoding="utf-8"?>'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    for (kind, name), type_ in types.items():
        id_ = f"{kind[0]}{ids[kind, name]}"
        yield f'<key id="{id_}" for="{kind}" attr.name="{name}" attr.type="{type_}"/>'
    yield f'<graph edgedefault="{"directed" if plain.is_directed else "undirected"}">'
    yield data("graph", own)
    names = [f'"{escape(str(values["label"]))}"' for values in plain.nodes]
    for name, values in zip(names, plain.nodes, strict=True):
        yield f"<node id={name}>{data('node', values)}</node>"
    for source, target, values in plain.edges:
        yield f"<edge source={names[source]} target={names[target]}>{data('edge', values)}</edge>"
    yield "</graph>"
    yield "</graphml>"
