"""A draft: a scenario's plain data, which options change and a sweep multiplies into points."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from routelab.errors import InputError
from routelab.scenarios import sweeps
from routelab.scenarios.checks import PlacedError, are_the_same, snapshot, within
from routelab.scenarios.options import HERE, Options, Written, copied, is_of_sweep, swept_key
from routelab.scenarios.placing import place_files
from routelab.scenarios.scenario import Scenario
from routelab.scenarios.settings import Place, apply_setting, entries_of, label_of
from routelab.scenarios.sweeps import Data, Point, Value
from routelab.topologies import Topology


class Expansion(NamedTuple):
    """What a sweep's scenario keeps, so that its points are built once."""

    fields: Data
    """Its values then, as snapshots."""
    draft: "Draft"
    points: list[Point]


@dataclass(frozen=True)
class Draft:
    data: Data
    folder: Path
    place: str
    """What a message calls it."""
    typed: frozenset[str] = frozenset()
    """The swept keys whose values came from an option, and not from the file."""
    networks: list[tuple[Any, Topology]] = field(default_factory=list)
    """Those that its points have loaded so far, each after its key `topology`."""

    @classmethod
    def of(cls, scenario: Scenario, options: Options) -> Self:
        if expansion := vars(scenario).get("_expansion"):
            draft: Self = expansion.draft
            if sweeps.is_written_out_sweep(scenario.sweep):  # its changes were made point by point
                draft = replace(draft, data=sweeps.written_out(expansion.points))
            return draft._with(scenario, _changed_fields(scenario))
        draft = cls({}, HERE, scenario.name)._with(scenario, set(Scenario.model_fields))
        keys = options.settings
        if scenario.sweep or any(key.startswith("topology.") or is_of_sweep(key) for key in keys):
            draft.data["topology"] = copied(scenario.topology_as_given())
        return draft

    def _with(self, scenario: Scenario, keys: set[str]) -> Self:
        data = self.data | {key: getattr(scenario, key) for key in keys}
        return replace(self, data={key: x for key, x in data.items() if x is not None})

    def scenario(self, options: Options) -> Scenario:
        """With every point of its sweep checked. Its own keys are those of the first point."""
        draft = replace(self, data=copied(self.data), networks=[])
        if sweeps.is_written_out_sweep(draft.data.get("sweep")):
            return draft._swept(draft._written_points(options))
        place_files(draft.folder, draft.data)
        with draft._placing_faults(draft.data):
            swept, _ = sweeps.grid_and_cases(draft.data.get("sweep") or {})
            draft = draft._with_sweep_changed(options)
        written = options.apply_to(draft.data, swept)
        place_files(draft.folder, draft.data)  # a controller's file that is not where the user is
        if not draft.data["sweep"]:
            return draft._checked(draft.data)
        return draft._swept(draft._points(written))

    def _with_sweep_changed(self, options: Options) -> Self:
        """`sweep.KEY` sweeps a key, and a value for a swept key takes it out of the sweep."""
        given = options.settings.get("sweep", self.data.get("sweep"))
        grid, cases = sweeps.grid_and_cases({} if given is None else given)
        in_cases = {key for case in cases for key in case if key != "name"}
        typed = {*grid, *in_cases} if "sweep" in options.settings else set(self.typed)
        fixed = options.fixed_keys()
        if key := min(fixed & in_cases, default=None):
            raise PlacedError(["sweep"], f"its cases set {key}. Drop the option that sets it too.")
        grid = {key: values for key, values in grid.items() if key not in fixed}
        for key, values in options.settings.items():
            if key.startswith("sweep."):
                grid[key.removeprefix("sweep.")] = values
                typed.add(key.removeprefix("sweep."))
        sweep = ({sweeps.CASES: cases} if cases else {}) | grid
        return replace(self, data=self.data | {"sweep": sweep}, typed=frozenset(typed))

    def _points(self, by_options: Written) -> Iterator[Point]:
        with self._placing_faults(self.data):
            every = sweeps.settings_of_points(self.data["sweep"])
        for number, (values, settings) in enumerate(every, 1):
            data = copied(self.data | {"sweep": None})
            written = dict(by_options)
            with self._placing_faults(data, values):
                for key, value in settings.items():
                    places = _set_swept(data, key, copied(value))
                    _refuse_overriding(key, places, written)
                    written[f"the sweep's {key}"] = places
                    place_files(HERE if key in self.typed else self.folder, data)
            yield Point(number, values, self._checked(data, values))

    def _written_points(self, options: Options) -> Iterator[Point]:
        try:
            every = [dict(point["values"]) for point in self.data["sweep"]["points"]]
            drafts = [sweeps.written_point(self.data, n + 1) for n in range(len(every))]
            swept = every[0].keys() & options.fixed_keys()
        except (LookupError, TypeError, ValueError, AttributeError):
            raise InputError(f"{self.place}: its sweep is damaged.") from None
        if key := min([*swept, *filter(is_of_sweep, options.settings)], default=None):
            raise InputError(f"--set {key}: a manifest's sweep is fixed. Run the scenario's file.")
        for number, (values, data) in enumerate(zip(every, map(copied, drafts), strict=True), 1):
            place_files(self.folder, data)
            options.apply_to(data)
            yield Point(number, values, self._checked(data, values))

    def _swept(self, points: Iterator[Point]) -> Scenario:
        every = list(points)
        scenario = every[0].scenario.model_copy(update={"sweep": self.data["sweep"]})
        _keep(scenario, self, every)
        return scenario

    def _checked(self, data: Data, values: Mapping[str, Value] | None = None) -> Scenario:
        with self._placing_faults(data, values):
            keys = {key: value for key, value in data.items() if key != "sweep"}
            scenario = Scenario.model_validate(keys, context=self.networks)
            if scenario.files:  # here, since stored results are read without them
                with within("files"):
                    scenario.files.paths()
            return scenario

    @contextmanager
    def _placing_faults(
        self, data: Data, values: Mapping[str, Value] | None = None
    ) -> Iterator[None]:
        try:
            with within():
                yield
        except PlacedError as error:
            point = f"where the sweep has {sweeps.describe(values):.200}: " if values else ""
            raise InputError(f"{self.place}: {point}{_as_written(error, data)}") from None


def points_of(scenario: Scenario) -> list[Point]:
    if "_expansion" not in vars(scenario) or _changed_fields(scenario):
        built: Expansion = vars(Draft.of(scenario, Options()).scenario(Options()))["_expansion"]
        _keep(scenario, built.draft, built.points)
    expansion: Expansion = vars(scenario)["_expansion"]
    return expansion.points


def _keep(scenario: Scenario, draft: Draft, points: list[Point]) -> None:
    fields = {key: snapshot(getattr(scenario, key)) for key in Scenario.model_fields}
    vars(scenario)["_expansion"] = Expansion(fields, draft, points)


def _changed_fields(scenario: Scenario) -> set[str]:
    """Since its points were built. `model_copy` can do that, and so can adding to a list."""
    fields = vars(scenario)["_expansion"].fields
    return {key for key, then in fields.items() if not are_the_same(then, getattr(scenario, key))}


def _set_swept(data: Data, key: str, value: Any) -> list[Place]:
    try:
        return apply_setting(data, swept_key(data, key, value), value)
    except InputError as error:
        raise InputError(str(error).removeprefix("--set ")) from None


def _refuse_overriding(key: str, places: list[Place], earlier: Written) -> None:
    """Different keys may name one value, as `routing.sorting` and `cpn.sorting` do."""
    replaced = set(places)

    def is_replaced(place: Place) -> bool:
        return any(place[: depth + 1] in replaced for depth in range(len(place)))

    for name, own in earlier.items():
        if all(map(is_replaced, own)):
            raise InputError(
                f"{name} would have no effect, as {key} replaces it. Drop one of the two, or "
                f"fix the swept key with --set {key}=VALUE."
            )


def _as_written(error: PlacedError, data: Data) -> PlacedError:
    """Name an entry as the user knows it: its place in the list may not be the file's."""
    match error.keys:
        case ("routing" | "shaping" as role, int(index), *rest):
            entries = entries_of(data, role)
            name = role if len(entries) == 1 else f"{role} {label_of(entries[index])!r}"
            return PlacedError([name, *rest], error.reason)
    return error
