"""`routelab topology` and `routelab list`."""

import json
import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from routelab.cli.settings import read_settings
from routelab.errors import InputError

_OTHER_TOPOLOGIES = {
    "zoo:NAME": "A network of the Internet Topology Zoo, as in zoo:Abilene. See list --zoo.",
    "FILE": "CSV, GML, GraphML, node-link JSON, SNDlib, Rocketfuel, REPETITA or TNTP.",
}


def topology(
    source: Annotated[str, Argument(help="A bundled name, zoo:NAME, or a file.")],
    as_json: Annotated[bool, Option("--json", help="Print the facts as JSON.")] = False,
    export: Annotated[
        Path | None, Option(help="Write it to a new .csv, .graphml, .gml or .json file.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Set an option, as in delay_scale=0.5."),
    ] = None,
) -> None:
    """Describe a topology, and say what was assumed in reading it."""
    from routelab import topologies
    from routelab.topologies.reach import Reach
    from routelab.units import MILLISECOND, format_bandwidth

    loaded = topologies.load(source, options=read_settings(settings))
    if export is not None:
        if os.path.lexists(export):
            raise InputError(f"--export {export}: name a file that does not exist yet.")
        topologies.export(loaded, export)

    reach, ways = Reach(loaded), [way for _, _, way in loaded.directions()]
    names, diameter = list(reach.neighbours), reach.diameter()
    is_connected = all(reach.connects(names[0], name) for name in names)
    bandwidths = _range([way.bandwidth for way in ways])
    delays = _range([way.delay / MILLISECOND for way in ways])
    if as_json:
        facts = {"name": loaded.name, "nodes": len(names), "links": len(loaded.links)}
        facts |= {"connected": is_connected, "diameter_hops": diameter, "routers": names}
        facts |= {"bandwidth_bps": bandwidths, "delay_ms": delays, "notes": loaded.notes}
        print(json.dumps(facts, indent=2))
        return
    shape = f"{diameter} hops across" + ("" if is_connected else ", not connected")
    print(f"{loaded.name}: {len(names):,} routers, {len(loaded.links):,} links, {shape}")
    print(f"Bandwidth: {' to '.join(map(format_bandwidth, dict.fromkeys(bandwidths)))}")
    print(f"Delay: {' to '.join(f'{delay:.3g}ms' for delay in dict.fromkeys(delays))}")
    print(f"Routers: {', '.join(map(_shown, names[:100]))}{', ...' if len(names) > 100 else ''}")
    for note in loaded.notes:
        print(note_line(note))


def note_line(note: str) -> str:
    """A note may quote a file, with codes that a terminal would obey."""
    return f"Note: {note if note.isprintable() else repr(note)}"


def _shown(name: str) -> str:
    """In quotes if it would blur the list, or holds codes that a terminal would obey."""
    return name if name.isprintable() and "," not in name else repr(name)


def _range(values: list[float]) -> list[float]:
    return [min(values), max(values)] if values else []


def list_bundled(
    zoo: Annotated[bool, Option("--zoo", help="List the networks of the Zoo instead.")] = False,
) -> None:
    """List the bundled scenarios, topologies, controllers, shapers and backends."""
    if zoo:
        from routelab.topologies.formats.node_link import zoo_files

        print("\n".join(f"zoo:{name}" for name in zoo_files()))
        return
    from routelab.backends import BACKENDS
    from routelab.controllers import CONTROLLERS, SHAPERS
    from routelab.scenarios import bundled_scenarios
    from routelab.topologies import BUNDLED

    controllers, shapers = (
        {name: str(cls.__doc__).splitlines()[0] for name, cls in bundled.items()}
        for bundled in (CONTROLLERS, SHAPERS)
    )
    sections = {
        "Scenarios": bundled_scenarios(),
        "Topologies": BUNDLED | _OTHER_TOPOLOGIES,
        "Controllers": controllers,
        "Shapers": shapers,
        "Backends": {name: backend.description for name, backend in BACKENDS.items()},
    }
    for title, descriptions in sections.items():
        print(f"{title}:")
        for name, description in descriptions.items():
            print(f"  {name:<27}{description}")
