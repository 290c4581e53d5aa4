"""The controller or shaper under test, and the small networks that it is tried on."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import networkx as nx

from routelab.backends.sim import SimRun
from routelab.controllers import SHAPERS
from routelab.runtime import Layer, Shaper
from routelab.runtime.packet import Level
from routelab.runtime.readings import Readings
from routelab.scenarios import Event, Flow, Routing, Scenario, Shaping
from routelab.scenarios.layers import BASELINE, Choice
from routelab.scenarios.own_code import code_of, place_own_code
from routelab.usercode import OwnCode
from routelab.usercode.seeding import seeded_libraries

QUICK_OSPF = {"hello_interval": "1s", "retransmit_interval": "1s", "lsa_interval": "0s"}
"""So that a layer which leans on OSPF need not wait long after a repair."""


def network(*links: Sequence[str], loss: float = 0.0) -> "nx.Graph[str]":
    """Each link is "AB", for one between the routers A and B. No two have the same delay."""
    graph: nx.Graph[str] = nx.Graph()
    for number, link in enumerate(links, 1):
        graph.add_edge(
            link[0], link[1], bandwidth="1Mbps", delay=f"{number}ms", queue=20, loss=loss
        )
    return graph


def flows(*ends: str, rate: str = "20pps", **keys: Any) -> list[Flow]:
    return [Flow(source=a[0], destination=a[1], rate=rate, size="500B", **keys) for a in ends]


@dataclass(frozen=True)
class Trial:
    topology: "nx.Graph[str]"
    flows: Sequence[Flow]
    duration: str
    warmup: str = "0s"
    events: Sequence[Event] = ()


@dataclass(frozen=True)
class Subject:
    choice: Choice
    is_plain: bool

    @classmethod
    def of(cls, layer: str | type, folder: Path, is_plain: bool, keys: Mapping[str, Any]) -> Self:
        entry: dict[str, Any] = {"name": layer, **keys}
        place_own_code(folder, entry)
        code = code_of(entry)
        is_shaper = layer in SHAPERS
        if isinstance(code, OwnCode):
            is_shaper = isinstance(code.load(), type) and issubclass(code.load(), Shaper)
        choice = (Shaping if is_shaper else Routing)(**entry)
        return cls(choice, is_plain or choice.layer_class().plain_python)

    @contextlib.contextmanager
    def started(self, trial: Trial, plain_python: bool = False) -> Iterator[SimRun]:
        """A run in this process, with the same seed each time."""
        ospf = Routing(name=BASELINE, **QUICK_OSPF)
        layers: dict[str, Any] = {"routing": ospf, "shaping": self.choice}
        if isinstance(self.choice, Routing):
            layers = {"routing": [self.choice] + [ospf] * (self.choice.name != BASELINE)}
        scenario = Scenario(**vars(trial), **layers, plain_python=self.is_plain or plain_python)
        plan = scenario.plan()
        stack = scenario.entries()[0].stack(plan)
        with seeded_libraries(stack, 1):
            yield SimRun(plan, stack, 1)

    def readings(self, trial: Trial, plain_python: bool = False) -> Readings:
        with self.started(trial, plain_python) as run:
            return run.finish()

    def instances(self, run: SimRun) -> list[Layer[Any]]:
        level = Level.SHAPER if isinstance(self.choice, Shaping) else Level.CONTROLLER
        return [router.layers[level] for router in run.network.routers]
