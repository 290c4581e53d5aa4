"""What the map shows in each step of time. All of it is counted, and none interpolated."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from routelab.analysis import vega
from routelab.analysis.findings import Findings
from routelab.analysis.sums import Array, sums_of
from routelab.runtime.history import step_starts
from routelab.units import SECOND

MOST_ROUTES = 100_000
LEAST_PERCENT = 0.1
"""A link with less of the packets is drawn as unused."""


class MapData:
    """A link is both of its ways. An option is 0 for all flows, or a place in `flows` from 1."""

    def __init__(self, findings: Findings, flows: Sequence[int]) -> None:
        self.findings, self.flows = findings, flows
        self.sums = sums_of(findings.results)
        self.plan = plan = findings.plan
        self.edges = np.append(step_starts(plan) * plan.sample, plan.duration)
        self.steps, self.links = len(self.edges) - 1, len(plan.links) // 2
        routes = findings.own(findings.results.routes)
        seeds = len(findings.seeds) * MOST_ROUTES // max(len(routes), 1)
        self.seeds = findings.seeds[: max(seeds, 1)]
        self._routes = routes[routes["seed"].isin(self.seeds)]
        runs = self.sums.runs
        is_shown = (runs["backend"] == findings.backend) & runs["seed"].isin(self.seeds)
        self._entry_of_run = np.where(is_shown, vega.entry_numbers(findings, runs["label"]), -1)
        self._routers = pd.Index(plan.routers)
        self._ways = pd.Index(self._pair(plan.links.source, plan.links.target))

    def busy_percent(self) -> Array:
        """By link, entry and step: the mean over seeds, on the link's busier way."""
        total = np.zeros((2 * self.links, len(self.findings.labels), self.steps))
        for rows in self._rows("link_history", "source", "target", "utilisation"):
            source, target = (
                self._routers.get_indexer(names.categories)[names.codes]
                for names in (pd.Categorical(rows["source"]), pd.Categorical(rows["target"]))
            )
            ways = self._ways.get_indexer(pd.Index(self._pair(source, target)))
            cells = np.ravel_multi_index((ways, rows["entry"], rows["step"]), total.shape)
            total += np.bincount(cells, rows["utilisation"], total.size).reshape(total.shape)
        busier: Array = 100 * np.maximum(total[::2], total[1::2]) / len(self.seeds)
        return busier

    @cached_property
    def shares(self) -> pd.DataFrame:
        """`entry`, `option`, `link`, `step`, and `percent`: of the packets that were sent in the
        step and delivered, those that crossed the link."""
        from scipy.sparse import csr_array  # slow to import

        routes, shape = self._routes, (len(self.findings.labels), len(self.flows) + 1, self.steps)
        most = int(routes["route"].to_numpy().max(initial=0)) + 1
        keys = pd.Index(self.sums.run_numbers(routes["run"]) * most + routes["route"])
        options = pd.Index(self.flows).get_indexer(pd.Index(routes["flow"])) + 1
        packets: Any = csr_array((len(routes), int(np.prod(shape))))
        for rows in self._rows("route_history", "route", "packets"):
            route = keys.get_indexer(pd.Index(rows["run"] * most + rows["route"]))
            of_all = rows.assign(route=route, option=0)
            both = pd.concat([of_all, of_all.assign(option=options[route]).query("option > 0")])
            cells = np.ravel_multi_index((both["entry"], both["option"], both["step"]), shape)
            packets = packets + csr_array((both["packets"], (both["route"], cells)), packets.shape)
        route, link = self.links_on(routes["path"])
        crosses = csr_array((np.ones(len(link)), (link, route)), shape=(self.links, len(routes)))
        crossings = (crosses.sign() @ packets).tocoo()  # a route with a loop counts once
        entry, option, step = np.unravel_index(crossings.col, shape)
        percent = 100 * crossings.data / packets.sum(axis=0)[crossings.col]
        places = {"entry": entry, "option": option, "link": crossings.row, "step": step}
        return pd.DataFrame(places | {"percent": percent}).query(f"percent >= {LEAST_PERCENT}")

    def rare_percent(self) -> float:
        """The largest share of an entry's packets whose routes are stored only as a sum."""
        packets, entries = self._routes["packets"], self._routes["label"]
        rare = packets.where(self._routes["path"].map(len) == 0, 0)
        return float((100 * rare.groupby(entries).sum() / packets.groupby(entries).sum()).max())

    def best(self) -> pd.DataFrame:
        """`option`, `link` and `step`, for one of each flow's best routes at the step's end."""
        best = self.findings.results.best_routes
        phases = self.sums.phase_edges.searchsorted(self.edges[1:]) - 1
        steps = pd.DataFrame({"phase_s": self.sums.phase_edges[phases] / SECOND})
        rows = best[best["flow"].isin(self.flows)].merge(steps.reset_index(names="step"))
        row, link = self.links_on(rows["path"])
        option = pd.Index(self.flows).get_indexer(pd.Index(rows["flow"])) + 1
        return pd.DataFrame({"option": option[row], "link": link, "step": rows["step"].array[row]})

    def changed(self) -> pd.DataFrame:
        """`link` and `step`, where an event has the link other than it began, for any time."""
        first, since = self.plan.links.first_states(), dict[int, int]()
        spans = []
        for change in (each for each in self.plan.changes if each.starts_phase):
            for state in change.links:
                if state != first[state.link]:
                    since.setdefault(state.link, change.time)
                elif state.link in since:
                    spans.append((state.link, since.pop(state.link), change.time))
        spans += [(way, start, self.plan.duration) for way, start in since.items()]
        cells = {
            (way // 2, step)
            for way, start, end in spans
            for step in np.flatnonzero((self.edges[:-1] < end) & (self.edges[1:] > start))
        }
        return pd.DataFrame(sorted(cells), columns=["link", "step"])

    def links_on(self, paths: "pd.Series[Any]") -> tuple[Array, Array]:
        """For each hop of each path: the path's place, and the link."""
        arrays: list[Array] = paths.tolist()
        owners = np.repeat(np.arange(len(arrays)), list(map(len, arrays)))
        routers = self._routers.get_indexer(
            pd.Index(np.concatenate([np.empty(0, object), *arrays]))
        )
        is_hop = owners[1:] == owners[:-1]
        pairs = self._pair(routers[:-1], routers[1:])[is_hop]
        return owners[1:][is_hop], self._ways.get_indexer(pd.Index(pairs)) // 2

    def _pair(self, sources: Array, targets: Array) -> Array:
        pairs: Array = sources.astype(np.int64) * len(self.plan.routers) + targets
        return pairs

    def _rows(self, table: str, *columns: str) -> Iterator[pd.DataFrame]:
        """Those of the runs shown, with the number of their `run`, `entry` and `step`."""
        for part in self.findings.results.in_parts(table, ["run", "start_s", *columns]):
            run = self.sums.run_numbers(part["run"])
            step = (self.edges / SECOND).searchsorted(part["start_s"].to_numpy())
            entry = self._entry_of_run[run]
            yield part.assign(run=run, step=step, entry=entry)[entry >= 0]
