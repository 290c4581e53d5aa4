"""One way in for every source of networks: a name, a file, a graph or a topology."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from routelab.errors import InputError, suggestion
from routelab.imports import no_garbage_collection
from routelab.topologies import generators
from routelab.topologies.backbone import build_backbone
from routelab.topologies.defaults import NOTHING, OPTIONS, Defaults
from routelab.topologies.files import read_file
from routelab.topologies.formats.node_link import read_zoo
from routelab.topologies.graphs import sketch_of_graph
from routelab.topologies.model import Topology, checked
from routelab.topologies.parts import largest_part
from routelab.topologies.scaling import Scales, scaled
from routelab.topologies.sketch import Sketch, assemble
from routelab.topologies.switch import BANDWIDTH_SCALE, build_switch46

if TYPE_CHECKING:
    import networkx as nx

BUNDLED = {
    "switch46": "The Swiss research backbone SWITCH, reconstructed: 46 routers and 74 links.",
    "random-backbone": "A random geographic backbone, with the options routers, links and seed.",
    "ring": "A ring, as in ring:8.",
    "grid": "A grid of rows and columns, as in grid:4x5.",
    "fat-tree": "A data centre of k-port switches, as in fat-tree:4, with the option hosts.",
    "waxman": "Random places, near ones linked, as in waxman:50. Options: alpha, beta, seed.",
    "barabasi-albert": "Random, with hubs, as in barabasi-albert:50. Options: m, seed.",
}

_GENERATORS: dict[str, Callable[..., Sketch]] = {
    "ring": generators.ring,
    "grid": generators.grid,
    "fat-tree": generators.fat_tree,
    "waxman": generators.waxman,
    "barabasi-albert": generators.barabasi_albert,
}
_OWN_OPTIONS = {"random-backbone": ("routers", "links", "seed")} | {
    name: tuple(inspect.signature(generate).parameters) for name, generate in _GENERATORS.items()
}
_COMMON_OPTIONS = ("bandwidth_scale", "delay_scale", "parts", *OPTIONS)


def is_name(source: object) -> bool:
    """Whether `source` is a name such as "switch46", "ring:8" or "zoo:Abilene", and not a path."""
    return isinstance(source, str) and source.partition(":")[0] in (*BUNDLED, "zoo")


@no_garbage_collection()
def load(
    source: str | Path | nx.Graph[Any] | Topology,
    *,
    folder: Path = Path(),
    options: Mapping[str, object] = NOTHING,
) -> Topology:
    """The topology of a name in `BUNDLED`, "zoo:NAME", a file in `folder`, a graph or a topology.

    `docs/topologies.md` lists the formats and the options. Raises `InputError` with the place and
    the mend.
    """
    name, _, detail = str(source).partition(":") if is_name(source) else ("", "", "")
    shape = _shape(name, detail, options)
    defaults = Defaults(options)
    usual_bandwidth_scale = BANDWIDTH_SCALE if name == "switch46" else 1
    scales = Scales.read(
        options.get("bandwidth_scale", usual_bandwidth_scale), options.get("delay_scale", 1)
    )
    if (kept := options.get("parts", "all")) not in ("all", "largest"):
        raise InputError(f'topology option parts: {kept!r} is not "all" or "largest". Write one.')

    if name == "switch46":
        return build_switch46(scales, defaults).with_notes(*defaults.notes())
    if name == "random-backbone":
        topology = build_backbone(defaults, **shape).with_notes(*defaults.notes())
    elif name:
        sketch = read_zoo(detail) if name == "zoo" else _GENERATORS[name](**shape)
        topology = assemble(sketch, defaults)
    elif isinstance(source, str | Path):
        topology = assemble(read_file(_existing(folder / source), defaults), defaults)
    elif isinstance(source, Topology):
        # `model_copy` makes a topology without checking it.
        topology = checked(Topology, source.name, dict(source)).with_notes(*defaults.notes())
    else:
        topology = assemble(sketch_of_graph(_as_graph(source)), defaults)
    return scaled(largest_part(topology) if kept == "largest" else topology, scales)


def _shape(name: str, size: str, options: Mapping[str, object]) -> dict[str, object]:
    """A generator's own options. The size in "grid:4x5" gives the first, unless they are set."""
    own = _OWN_OPTIONS.get(name, ())
    for option in options:
        if option not in _COMMON_OPTIONS + own:
            hint = suggestion(str(option), _COMMON_OPTIONS + own)
            raise InputError(f"This topology has no option {option!r}. {hint}")
    if size and name == "switch46":
        raise InputError(f"switch46 has one size. Leave out {':' + size!r}.")
    sizes = size.split("x", 1 if name == "grid" else 0) if size else []
    shape: dict[str, object] = dict(zip(own, sizes, strict=False))
    return shape | {option: options[option] for option in own if option in options}


def _existing(path: Path) -> Path:
    if not path.suffix and not os.path.exists(path):  # noqa: PTH110 (Path raises for a long name)
        hint = suggestion(path.name, [*BUNDLED, "zoo:NAME"])
        raise InputError(f"{path.name!r} is neither a bundled topology nor a file. {hint}")
    return path


def _as_graph(source: object) -> nx.Graph[Any]:
    import networkx as nx

    if not isinstance(source, nx.Graph):
        raise InputError(
            f"A topology cannot be made from a value of type {type(source).__name__}. "
            "Give a bundled name, a path, a networkx graph or a Topology."
        )
    return source
