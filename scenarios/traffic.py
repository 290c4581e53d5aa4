"""A scenario's `[traffic]`: a matrix of demands, scaled to a load, and the streams it becomes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from routelab import topologies
from routelab.errors import InputError, counted, suggestion
from routelab.runtime import plan
from routelab.runtime.random import Random
from routelab.scenarios import matrices
from routelab.scenarios.checks import Model, PlacedError, RouterName, TimeText, within
from routelab.scenarios.flows import MOST_FLOWS, MOST_PACKETS_A_SECOND, Flow, RateChange, Size
from routelab.scenarios.matrices import Matrix
from routelab.theory.capacity import load_of_matrix
from routelab.topologies import Topology
from routelab.topologies.reach import Reach
from routelab.units import Fraction, bits_per_second, format_bandwidth

GENERATED = ("uniform", "gravity", "hotspot")
DEFAULT_PAIRS = 10_000
HIGHEST_LOAD = 10
_OWN_KEYS = {"gravity": ("masses",), "hotspot": ("hot_spots", "hot_share")}


def _load(given: Any) -> Any:
    if isinstance(given, str) and given.strip().endswith("%"):
        with suppress(ValueError):
            given = float(given.strip()[:-1]) / 100
    if isinstance(given, bool) or (isinstance(given, int | float) and given > HIGHEST_LOAD):
        raise InputError(
            f"{given!r} is no load: 1.0 is the most that any routing could carry, and the limit "
            f'is {HIGHEST_LOAD}. Write one such as 0.6 or "60%".'
        )
    return given


Load = Annotated[float, BeforeValidator(_load), Field(ge=0, le=HIGHEST_LOAD)]


class LoadChange(Model):
    """From `at`, the whole matrix steps to `load`, or moves there evenly over `ramp`."""

    at: TimeText
    load: Load
    ramp: TimeText = "0s"


class Demands(Model):
    """A matrix written out. A file is read into one, so that the results hold what was run."""

    name: str
    rates: list[tuple[RouterName, RouterName, Annotated[float, Field(ge=0)]]] = Field(repr=False)
    """Source, destination and bits a second."""
    has_unit: bool = True
    """If not, the rates are only proportions."""
    notes: tuple[str, ...] = ()


def _matrix(given: Any) -> Any:
    if isinstance(given, Mapping) and all(isinstance(key, tuple) for key in given):
        has_unit = any(isinstance(rate, str) for rate in given.values())
        rates: Any = [
            (*pair, bits_per_second(x) if has_unit and x != 0 else x) for pair, x in given.items()
        ]
        return Demands(name="the scenario", rates=rates, has_unit=has_unit)
    if isinstance(given, Mapping | Demands):
        return Demands.model_validate(given)
    if not isinstance(given, str | Path):
        raise InputError(
            f"give one of {', '.join(GENERATED)}, a file, or a dict such as "
            '{("A", "B"): "2Mbps"}. A square data frame becomes one by frame.stack().to_dict().'
        )
    if isinstance(given, str) and not names_a_file(given) and given not in GENERATED:
        hint = suggestion(str(given), GENERATED)
        raise InputError(f"{given!r:.80} is no kind of matrix, and no file's name. {hint}")
    return given


def names_a_file(matrix: object) -> bool:
    return isinstance(matrix, str) and (Path(matrix).suffix != "" or len(Path(matrix).parts) > 1)


class Offer(NamedTuple):
    """What a matrix comes to on one topology."""

    rates: Matrix
    """Bits a second: at a load of 1 if the traffic has a `load`, and otherwise as given."""
    notes: list[str]
    cut_off: int
    """How many of a file's demands are left out, since they have no path."""


class Traffic(Model):
    """Flows between many routers at once. `docs/traffic.md` describes each key."""

    matrix: Annotated[Demands | Path | str, BeforeValidator(_matrix)]
    load: Load | None = None
    changes: list[LoadChange] = Field(default_factory=list)
    routers: list[RouterName] | str | None = None
    pairs: int | None = Field(default=None, ge=1, le=MOST_FLOWS, strict=True)
    seed: int = Field(default=1, ge=0, lt=2**62, strict=True)
    masses: Literal["random", "bandwidth"] = "random"
    hot_spots: Annotated[int, Field(ge=1, strict=True)] | list[RouterName] = 1
    hot_share: Annotated[Fraction, Field(gt=0)] = 0.5
    model: Literal["poisson", "cbr", "onoff"] = "poisson"
    count: int = Field(default=1, ge=1, le=MOST_FLOWS, strict=True)
    size: Size | None = None
    start: TimeText = "0s"
    stop: TimeText | None = None
    on: TimeText | None = None
    off: TimeText | None = None
    pareto_shape: float | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        is_relative = self.matrix in GENERATED or not getattr(self.matrix, "has_unit", True)
        if self.load is None and (is_relative or self.changes):
            why = "changes need a load to start from" if self.changes else "the matrix has no unit"
            raise PlacedError(["load"], f"this key is missing, and {why}. Add one such as 0.6.")
        self.pattern()
        return self

    def idle_keys(self) -> list[str]:
        """Those that belong to another kind of matrix. A sweep over the kinds leaves them."""
        others = (key for kind, keys in _OWN_KEYS.items() if kind != self.matrix for key in keys)
        return [key for key in others if getattr(self, key) != Traffic.model_fields[key].default]

    def with_file_read(self, topology: Topology) -> Self:
        if isinstance(self.matrix, Demands) or self.matrix in GENERATED:
            return self
        with within("matrix"):
            table = topologies.read_demands(self.matrix, topology)
        demands = Demands(
            name=Path(self.matrix).name,
            rates=[(*pair, rate) for pair, rate in table.rates.items()],
            has_unit=table.has_unit,
            notes=table.notes,
        )
        keys = {key: getattr(self, key) for key in self.model_fields_set}
        return self.model_validate(keys | {"matrix": demands})

    def pattern(self) -> Flow:
        """The flow of a demand of one bit a second. Each pair's is a multiple of it."""
        shared = ("model", "count", "size", "start", "stop", "on", "off", "pareto_shape")
        return Flow(
            source="source",
            destination="destination",
            rate=f"{1 if self.load is None else self.load}bps",
            changes=[RateChange(at=x.at, rate=f"{x.load}bps", ramp=x.ramp) for x in self.changes],
            **{key: getattr(self, key) for key in shared},
        )

    def offer(self, topology: Topology, reach: Reach, links: plan.Links) -> Offer:
        routers = self._routers(reach, topology)
        parts = reach.parts(routers)
        if not parts:
            raise InputError("no two of its routers have a path between them. Add links.")
        cut_off = 0
        if isinstance(self.matrix, Demands):
            matrix, notes, cut_off = self._given(self.matrix, reach, set(routers))
        else:
            matrix, notes = self._generated(parts, topology)
            if len(parts[0]) < len(routers):
                notes.append("The network is in parts, and only routers with a path are paired.")
        matrix = {pair: matrix[pair] for pair in sorted(matrix) if matrix[pair] > 0}
        if (flows := len(matrix) * self.count) > MOST_FLOWS:
            raise InputError(
                f"it makes {flows:,} flows, and the limit is {MOST_FLOWS:,}. Lower pairs or count."
            )
        if self.load is None:
            return Offer(matrix, [*notes, f"It offers {_total(matrix)}, as given."], cut_off)

        numbers = {name: number for number, name in enumerate(reach.neighbours)}
        origins, ends = np.array([[numbers[name] for name in pair] for pair in matrix]).T
        low, high = load_of_matrix(links, len(numbers), origins, ends, np.array([*matrix.values()]))
        most = float(f"{high:.9g}")  # a solver's last digits differ from machine to machine
        matrix = {pair: rate / most for pair, rate in matrix.items()}
        doubt = f", or up to {high / low - 1:.2%} more" if high > low * (1 + 5e-5) else ""
        notes.append(f"The most of it that any routing could carry is {_total(matrix)}{doubt}.")
        return Offer(matrix, notes, cut_off)

    def streams(
        self, offer: Offer, numbers: Mapping[str, int], duration: int
    ) -> Iterator[plan.Stream]:
        (keys,) = self.pattern().stream_keys(duration)
        duty = plan.Stream((), self.model, 0, 0, **keys).duty  # a demand is a mean rate
        shape = [rate / duty / self.count for rate in keys.pop("rates")]
        if max(shape) * max(offer.rates.values()) > MOST_PACKETS_A_SECOND:
            raise InputError("a flow would send over a packet a nanosecond. Slow the links down.")
        for (source, destination), demand in offer.rates.items():
            rates = tuple(demand * rate for rate in shape)
            ends = numbers[source], numbers[destination]
            for number in range(1, self.count + 1):
                name = "matrix", source, destination, number
                yield plan.Stream(name, self.model, *ends, rates=rates, **keys)

    def _routers(self, reach: Reach, topology: Topology) -> list[str]:
        if self.routers is None and self.matrix in GENERATED:
            return [router.name for router in topology.routers if not router.transit_only]
        with within("routers"):
            return reach.matching("*" if self.routers is None else self.routers)

    def _generated(self, parts: list[list[str]], topology: Topology) -> tuple[Matrix, list[str]]:
        pairs, notes = self.pairs or DEFAULT_PAIRS, []
        routers = [name for part in parts for name in part]
        if self.matrix == "uniform":
            matrix, kind = matrices.uniform(parts, pairs, self.seed), "A uniform matrix"
        elif self.matrix == "gravity":
            masses = matrices.random_masses(routers, self.seed)
            if self.masses == "bandwidth":
                masses = _bandwidths(topology)
            matrix = matrices.gravity(parts, pairs, self.seed, masses)
            kind = f"A gravity matrix with {self.masses} masses"
        else:
            spots = self._spots(parts, routers)
            if pairs < (fewest := len(spots) + (self.hot_share < 1)):
                raise PlacedError(["pairs"], f"these hot spots need {fewest} or more. Raise it.")
            matrix = matrices.hot_spot(parts, pairs, self.seed, spots, self.hot_share)
            kind = "A hot-spot matrix"
            notes.append(f"{100 * self.hot_share:g}% of it goes to {', '.join(spots)}.")
        possible = len(matrices.Pairs(parts, routers))
        return matrix, [self._introduction(kind, len(matrix), possible), *notes]

    def _spots(self, parts: list[list[str]], routers: list[str]) -> list[str]:
        if isinstance(self.hot_spots, int):
            spots = matrices.hot_spots(parts, self.hot_spots, self.seed)
        else:
            spots = sorted(set(self.hot_spots))
        if (name := min(set(spots) - set(routers), default=None)) is not None:
            hint = suggestion(name, routers)
            raise PlacedError(["hot_spots"], f"{name!r} is no router of the matrix. {hint}")
        if not 0 < len(spots) < len(routers):
            raise PlacedError(["hot_spots"], f"give from 1 to {len(routers) - 1} routers.")
        return spots

    def _given(
        self, demands: Demands, reach: Reach, chosen: set[str]
    ) -> tuple[Matrix, list[str], int]:
        matrix: Matrix = defaultdict(float)
        for source, destination, rate in demands.rates:
            with within("matrix"):
                reach.check(source)
                reach.check(destination)
            if rate > 0 and source != destination:
                matrix[source, destination] += rate
        wanted = list(filter(chosen.issuperset, matrix))
        usable = sorted(pair for pair in wanted if reach.connects(*pair))
        if not usable:
            raise PlacedError(["matrix"], "it has no demand with a path. Check the topology.")
        random = Random(self.seed, "matrix", "pairs")
        drawn = matrices.drawn_numbers(len(usable), self.pairs or len(usable), random)
        introduction = self._introduction(f"The matrix of {demands.name}", len(drawn), len(matrix))
        kept = {usable[each]: matrix[usable[each]] for each in drawn}
        return kept, [introduction, *demands.notes], len(wanted) - len(usable)

    def _introduction(self, kind: str, pairs: int, possible: int) -> str:
        some = "all" if pairs == possible else f"{pairs:,} of"
        return f"{kind}, on {some} {counted(possible, 'pair')} of routers."


def _bandwidths(topology: Topology) -> matrices.Masses:
    sending: dict[str, float] = defaultdict(float)
    receiving: dict[str, float] = defaultdict(float)
    for source, target, way in topology.directions():
        sending[source] += way.bandwidth
        receiving[target] += way.bandwidth
    return matrices.Masses(sending, receiving)


def _total(matrix: Matrix) -> str:
    return format_bandwidth(float(f"{sum(matrix.values()):.4g}"))
