"""A run's readings as stored tables: with routers by name, and the yardsticks beside them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from routelab.runtime.failures import outages
from routelab.runtime.plan import Plan
from routelab.runtime.readings import Columns, Readings
from routelab.theory import idle_networks
from routelab.units import MILLISECOND, SECOND


class TableMaker:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.names = pa.array(plan.routers)
        self.sources = np.array([stream.source for stream in plan.streams], np.int32)
        self.destinations = np.array([stream.destination for stream in plan.streams], np.int32)

    def of_run(self, readings: Readings, seed: int) -> dict[str, pa.Table]:
        models = [stream.model for stream in self.plan.streams]
        routes = readings.routes
        tables: dict[str, Mapping[str, Any]] = {
            "summary": readings.summary,
            "flows": self._ends(readings.flows) | {"model": models} | readings.flows,
            "timeline": self._ends(readings.timeline) | readings.timeline,
            "overhead": readings.overhead,
            "links": self._of_links(readings.links),
            "link_history": self._of_links(readings.link_history),
            "route_history": readings.route_history,
            "routes": {
                **self._ends(routes),
                **routes,
                "path": self._named_paths(routes["path"].tolist()),
                "idle_delay_ms": self._idle_delays(routes),
            },
        }
        if self.plan.failures:
            tables["failures"] = self._failures(seed)
        tables |= {name: self._placed(each) for name, each in readings.layer_tables.items()}
        return {name: pa.table(dict(columns)) for name, columns in tables.items()}

    def _of_links(self, columns: Columns) -> dict[str, Any]:
        return columns | {end: self._named(columns[end]) for end in ("source", "target")}

    def _failures(self, seed: int) -> dict[str, Any]:
        drawn = outages(self.plan, seed)
        processes = [outage.process for outage in drawn]
        links = [(None, None) if x.router is not None else x.name[:2] for x in processes]
        return {
            "router": self._named(pa.array([x.router for x in processes], pa.int32())),
            "source": pa.array([source for source, _ in links], pa.string()),
            "target": pa.array([target for _, target in links], pa.string()),
            "state": pa.array(
                ["silent" if x.is_silent else "down" for x in processes], pa.string()
            ),
            "start_s": np.array([outage.start / SECOND for outage in drawn]),
            "end_s": np.array([outage.end / SECOND for outage in drawn]),
        }

    def best_routes(self) -> pa.Table:
        """The same for every run, so it has no run's columns."""
        unknown: list[tuple[float, list[int]]] = [(np.inf, [])] * len(self.plan.streams)
        phases = [(start, unknown) for start in self.plan.phase_starts.tolist()]
        if not self.plan.is_restless:
            phases = [(each.start, each.best_routes()) for each in idle_networks(self.plan)]
        flows = np.tile(np.arange(len(self.plan.streams)), len(phases))
        delays, paths = zip(*(best for _, bests in phases for best in bests), strict=True)
        return pa.table(
            {
                **self._ends({"flow": flows}),
                "phase_s": np.repeat([start / SECOND for start, _ in phases], len(self.sources)),
                "path": self._named_paths(paths),
                "least_delay_ms": _finite_ms(delays),
            }
        )

    def _placed(self, columns: Columns) -> dict[str, Any]:
        """A layer's table, with its routers by name and each port's neighbour."""
        routers = columns["router"]
        named = {"router": self._named(routers)}
        if "port" in columns:
            order, starts = self.plan.links.by_router(len(self.plan.routers))
            ports = np.maximum(columns["port"], -1)  # as a table writes NO_PORT
            columns = columns | {"port": ports}
            links = order[np.minimum(starts[routers] + ports, len(order) - 1)]
            neighbours = pa.array(self.plan.links.target[links], mask=ports < 0)
            named["neighbour"] = self._named(neighbours)
        return named | {name: column for name, column in columns.items() if name != "router"}

    def _ends(self, columns: Columns) -> dict[str, Any]:
        flows = columns["flow"]
        return {
            "flow": flows,
            "source": self._named(self.sources[flows]),
            "destination": self._named(self.destinations[flows]),
        }

    def _named(self, routers: Any) -> pa.Array:
        return pa.DictionaryArray.from_arrays(routers, self.names)

    def _named_paths(self, paths: Sequence[Sequence[int]]) -> pa.Array:
        numbered = pa.array(paths, pa.list_(pa.int32()))
        return pa.ListArray.from_arrays(numbered.offsets, self.names.take(numbered.values))

    def _idle_delays(self, routes: Columns) -> Any:
        rows: dict[float, list[int]] = defaultdict(list)
        for row, phase_s in enumerate(routes["phase_s"].tolist()):
            rows[phase_s].append(row)
        flows, paths = routes["flow"].tolist(), routes["path"].tolist()
        delays = [np.inf] * len(flows)
        for network in () if self.plan.is_restless else idle_networks(self.plan):
            for row in rows[network.start / SECOND]:
                if paths[row]:
                    delays[row] = network.route_delay(flows[row], paths[row])
        return _finite_ms(delays)


def _finite_ms(delays: Any) -> Any:
    return np.where(np.isfinite(delays), np.divide(delays, MILLISECOND), np.nan)
