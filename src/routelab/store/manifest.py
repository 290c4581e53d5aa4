"""The manifest: what a folder's results are of, and enough to run them again."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from routelab.errors import InputError
from routelab.policies.policy import WeightPolicy, is_policy
from routelab.scenarios import Entry, Point, Scenario
from routelab.scenarios.layers import UNSHAPED
from routelab.scenarios.sweeps import Value, describe_briefly, written_point
from routelab.store.files import MANIFEST, POINT, file_name_for
from routelab.store.keys import SHAPING_VERSIONS, digest

FORMAT_VERSION = 1
MOST_RUNS = 1_000_000
MOST_REMARKS = 8

_KEYS_THAT_SHAPE_NO_RUN = ("name", "description", "seeds", "first_seed", "baseline")
_KEYS_DIGESTED_APART = ("routing", "shaping", "plain_python", "files")
_RUN_COLUMNS = ("run", "label", "backend", "routing", "shaping", "seed")


class StateRecord(BaseModel):
    """The learned state that a controller or a shaper started from."""

    name: str
    seeds: list[int]
    is_frozen: bool
    digest: str


class EntryRecord(BaseModel):
    label: str
    routing: str
    routing_label: str
    """The label of the entry that has the same routing and no shaper."""
    shaping: str
    is_baseline: bool
    parameters: dict[str, Any]
    ospf: dict[str, Any] | None
    """OSPF's settings, if it ran: as the routing itself, or beside it."""
    shaping_parameters: dict[str, Any]
    states: list[StateRecord]
    is_plain: bool
    """Whether any of its hooks ran as plain Python."""
    is_central: bool
    """Whether it has a policy that learns or sets things at a distance, without any packet."""
    sets_costs: bool
    """Whether a policy changes OSPF's costs."""
    code: list[str]
    """Digests of a user's own code in it, and of the files which that names."""

    @property
    def is_shaped(self) -> bool:
        return self.shaping != UNSHAPED

    @property
    def is_frr_on_mininet(self) -> bool:
        is_bare_ospf = self.routing == "ospf" and not self.is_shaped
        return is_bare_ospf and self.ospf is not None and self.ospf["on_mininet"] == "frr"

    @classmethod
    def of(cls, entry: Entry, digest_of: Callable[[Path], str]) -> Self:
        shaper = entry.shaper
        data = (digest(x.name, digest_of(x.path)) for x in entry.data_files() if x.path.is_file())
        return cls(
            label=entry.label,
            routing=entry.routing,
            routing_label=entry.controller.label,
            shaping=shaper.name if shaper else UNSHAPED,
            is_baseline=entry.is_baseline,
            parameters=entry.parameters.model_dump(mode="json"),
            ospf=entry.ospf.model_dump(mode="json") if entry.ospf else None,
            shaping_parameters=shaper.parameters.model_dump(mode="json") if shaper else {},
            is_plain=entry.is_plain,
            is_central=any(part.not_paid_for for part in entry.parts),
            sets_costs=issubclass(entry.controller.cls, WeightPolicy),
            code=[*entry.code_digests(), *dict.fromkeys(data)],
            states=[
                StateRecord(
                    name=part.name,
                    seeds=part.state.seeds,
                    is_frozen=part.is_frozen,
                    digest=digest(part.state.model_dump()),
                )
                for part in entry.parts
                if part.state is not None
            ],
        )


class RunRecord(BaseModel):
    run: str
    label: str
    backend: str
    seed: int
    point: int
    key: str
    """A digest of everything that could change the run's results. Equal keys are run once."""

    @property
    def file_name(self) -> str:
        return f"{file_name_for(self.label)}-{self.backend}-{self.seed}-{self.key[:8]}"


class PointRecord(BaseModel):
    """A study with no sweep has one point, with no values."""

    values: dict[str, Value]
    entries: list[EntryRecord]
    files: dict[str, str]
    """The digest of each of the scenario's `files`."""
    remarks: list[str]
    key: str
    """A digest of all that its runs share: everything but the entry, the backend and the seed."""

    @classmethod
    def of(cls, point: Point, software: object, digest_of: Callable[[Path], str]) -> Self:
        scenario, named = point.scenario, point.scenario.files
        left_out = (*_KEYS_THAT_SHAPE_NO_RUN, *_KEYS_DIGESTED_APART)
        shared = {key: part for key, part in scenario.resolved().items() if key not in left_out}
        paths = {path.as_posix(): named.folder / path for path in named.paths()} if named else {}
        files = {name: digest_of(path) for name, path in paths.items()}
        return cls(
            values=point.values,
            entries=[EntryRecord.of(entry, digest_of) for entry in scenario.entries()],
            files=files,
            remarks=scenario.remarks(),
            key=digest(shared, files, software),
        )


class Manifest(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")  # learned state may hold them

    format_version: int
    versions: dict[str, str]
    points: list[PointRecord]
    runs: list[RunRecord]
    """In the order of their points."""
    scenario: dict[str, Any]

    @classmethod
    def of(
        cls,
        scenario: Scenario,
        backends: Sequence[str],
        versions: Mapping[str, str],
        digest_of: Callable[[Path], str],
        salt: str,
    ) -> Self:
        """The manifest of a study that is yet to be run.

        `salt` goes into the keys of runs whose programs are not known, so no other study has them.
        """
        points, seeds = scenario.points(), scenario.seed_list()
        count = len(backends) * len(seeds) * sum(len(each.scenario.entries()) for each in points)
        if count > MOST_RUNS:
            raise InputError(f"{count:,} runs are over the limit, {MOST_RUNS:,}. Split the study.")
        software = [versions[name] for name in SHAPING_VERSIONS]
        records = [
            PointRecord.of(point, [software, _is_opaque(point.scenario) and salt], digest_of)
            for point in points
        ]
        runs = []
        for number, point in enumerate(records, 1):
            ending = f"-p{number}" if scenario.sweep else ""
            own = {x.label: digest(x.model_dump(exclude={"is_baseline"})) for x in point.entries}
            runs += [
                RunRecord(
                    run=f"{label}-{backend}-{seed}{ending}",
                    label=label,
                    backend=backend,
                    seed=seed,
                    point=number,
                    key=digest(point.key, entry, backend, versions.get(backend), seed),
                )
                for backend in backends
                for seed in seeds
                for label, entry in own.items()
            ]
        return cls(
            format_version=FORMAT_VERSION,
            versions=dict(versions),
            points=records,
            runs=runs,
            scenario=scenario.resolved(),
        )

    @property
    def is_sweep(self) -> bool:
        return "sweep" in self.scenario

    @property
    def entries(self) -> list[EntryRecord]:
        """Each label's entry where it first occurs. As at each point, the shaped ones come before
        their routing unshaped, and the baseline is last."""
        first: dict[str, EntryRecord] = {}
        for entry in (entry for point in self.points for entry in point.entries):
            first.setdefault(entry.label, entry)
        routings = [entry.routing_label for entry in first.values()]
        return sorted(
            first.values(),
            key=lambda x: (x.is_baseline, routings.index(x.routing_label), not x.is_shaped),
        )

    @property
    def remarks(self) -> list[str]:
        """Each is said once, with a point at which it holds unless it holds at all."""
        where: dict[str, list[PointRecord]] = {}
        for point in self.points:
            for remark in point.remarks:
                where.setdefault(remark, []).append(point)
        remarks = list(self._placed(where))
        if self.is_sweep and (more := remarks[MOST_REMARKS:]):
            return [*remarks[:MOST_REMARKS], f"The manifest has {len(more)} more remarks."]
        return remarks

    def _placed(self, where: Mapping[str, list[PointRecord]]) -> Iterator[str]:
        for remark, points in where.items():
            others = f", and at {len(points) - 1} more points" if points[1:] else ""
            place = f"Where {describe_briefly(points[0].values)}{others}: "
            yield remark if len(points) >= len(self.points) else place + remark

    def distinct_runs(self) -> list[RunRecord]:
        """The first of the runs with each key."""
        first: dict[str, RunRecord] = {}
        for run in self.runs:
            first.setdefault(run.key, run)
        return list(first.values())

    def point(self, number: int) -> PointRecord:
        """A manifest of one point answers with that, whatever its number in a sweep."""
        return self.points[number - 1 if self.is_sweep else 0]

    def at(self, number: int) -> Self:
        """As if that point had been a study of its own."""
        first = bisect_left(self.runs, number, key=lambda run: run.point)
        end = bisect_right(self.runs, number, key=lambda run: run.point)
        own = {
            "points": [self.point(number)],
            "runs": self.runs[first:end],
            "scenario": written_point(self.scenario, number),
        }
        return self.model_copy(update=own)

    def entry_of(self, run: RunRecord) -> EntryRecord:
        return next(each for each in self.point(run.point).entries if each.label == run.label)

    def labels_of_point(self, number: int) -> dict[str, Value]:
        """The columns that say which point a row is of. Without a sweep there are none."""
        values = self.point(number).values
        return {POINT: number, **{column_of(key): x for key, x in values.items()}} if values else {}

    def labels_of(self, run: RunRecord) -> dict[str, Value]:
        """The columns that say which run a row is of."""
        entry = self.entry_of(run)
        own: list[Value] = [run.run, run.label, run.backend, entry.routing, entry.shaping, run.seed]
        return dict(zip(_RUN_COLUMNS, own, strict=True)) | self.labels_of_point(run.point)

    def text_columns(self) -> set[str]:
        """The swept columns that hold text."""
        values = (item for point in self.points for item in point.values.items())
        return {column_of(key) for key, value in values if isinstance(value, str)}

    def is_same(self, other: Self) -> bool:
        return self.model_dump_json() == other.model_dump_json()

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / MANIFEST
        try:
            content = json.loads(path.read_bytes())
            if content["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path}: a newer routelab wrote it. Upgrade to open it.")
            return cls.model_validate(content)
        except OSError as error:
            mend = "Name a folder that `routelab run` wrote."
            raise InputError(f"{path}: it cannot be read: {error.strerror}. {mend}") from None
        except (json.JSONDecodeError, UnicodeError, ValidationError, KeyError, TypeError):
            raise InputError(
                f"{path}: it is damaged, or not routelab's. Use another folder."
            ) from None


def column_of(swept_key: str) -> str:
    return f"sweep.{swept_key}" if swept_key in _RUN_COLUMNS else swept_key


def _is_opaque(scenario: Scenario) -> bool:
    """Whether it runs programs or a policy, and nothing tells if they or its weights have
    changed."""
    names_files = scenario.files is not None and bool(scenario.files.names)
    has_policy = any(is_policy(part.cls) for entry in scenario.entries() for part in entry.parts)
    has_command = any(flow.model == "command" for flow in scenario.flows)
    return not names_files and (has_policy or has_command)
