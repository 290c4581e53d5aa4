"""How long it takes to make or read a network of 10,000 routers, and a matrix of demands."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import networkx as nx

from routelab.topologies import Topology, export, load, read_demands


def write_published(topology: Topology, folder: Path) -> list[Path]:
    """The formats that routelab reads but does not write."""
    number = {router.name: index for index, router in enumerate(topology.routers)}
    ways = topology.directions()
    texts = {
        "sndlib.txt": [
            "NODES (",
            *(f"{x.name} ( {x.longitude} {x.latitude} )" for x in topology.routers),
            ")\nLINKS (",
            *(f"L ( {x.source} {x.target} ) 0 0 0 0 ( 40 1 )" for x in topology.links),
            ")",
        ],
        "repetita.graph": [
            f"NODES {len(number)}\nlabel x y",
            *(f"{x.name} {x.longitude} {x.latitude}" for x in topology.routers),
            f"EDGES {len(ways)}\nlabel src dest weight bw delay",
            *(f"e {number[a]} {number[b]} 1 1000 {way.delay // 1000}" for a, b, way in ways),
        ],
        "roads_net.tntp": [
            f"<NUMBER OF LINKS> {len(ways)}",
            *(f"{number[a]} {number[b]} 10 1 {way.delay / 1e6} 0.15 4 ;" for a, b, way in ways),
        ],
        "latencies.intra": [f"{a} {b} {way.delay / 1e6}" for a, b, way in ways],
    }
    for name, lines in texts.items():
        (folder / name).write_text("\n".join(lines))
    return [folder / name for name in texts]


def report(name: str, work: Callable[[], object]) -> None:
    start = time.process_time()
    work()
    print(f"{name:<24}{time.process_time() - start:5.2f} s")


def main(folder: Path) -> None:
    network = load("waxman:10000")
    print(f"{len(network.routers):,} routers and {len(network.links):,} links")
    for source in (
        "grid:100x100",
        "barabasi-albert:10000",
        "random-backbone:10000",
        "waxman:10000",
    ):
        report(source, partial(load, source))
    exports = [folder / f"export.{suffix}" for suffix in ("csv", "gml", "graphml", "json")]
    for path in exports:
        report(f"write {path.name}", partial(export, network, path))
    for path in exports + write_published(network, folder):
        report(f"read {path.name}", partial(load, path))
    report("networkx.read_gml", partial(nx.read_gml, folder / "export.gml"))
    report("networkx.read_graphml", partial(nx.read_graphml, folder / "export.graphml"))
    report("scale", partial(load, network, options={"bandwidth_scale": 0.1}))

    names = [f"R{index}" for index in range(300)]
    rows = [
        [name, *(f"{(a * 300 + b) / 100:.2f}" for b in range(300))] for a, name in enumerate(names)
    ]
    (folder / "matrix.csv").write_text("\n".join(map(",".join, [["Mbps", *names], *rows])))
    report("read 300 x 300 demands", partial(read_demands, folder / "matrix.csv", network))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
