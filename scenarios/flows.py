"""A scenario's traffic, and the streams that it becomes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from routelab.errors import InputError
from routelab.runtime import plan
from routelab.runtime.traffic import LARGEST_PACKET
from routelab.scenarios.checks import (
    Model,
    PlacedError,
    RateText,
    RouterName,
    SizeText,
    TimeText,
    within,
)
from routelab.scenarios.commands import check_line, check_metrics
from routelab.scenarios.filters import Filter
from routelab.scenarios.traces import Packets, planned_trace, read_trace
from routelab.units import byte_count, nanoseconds, packets_per_second

MOST_FLOWS = 200_000
MOST_PACKETS_A_SECOND = 1e9
TCP_PACKET_BYTES = range(200, 9001)
TCP_ACK_SIZE = "54B"
UNKNOWN_SIZE = "28B"
"""The yardsticks take a command's packets as the least that a program can send."""


def _packet_bytes(text: object) -> int:
    size = byte_count(text)
    if not 1 <= size <= LARGEST_PACKET:
        raise InputError(f'{text!r} is no size for a packet. Write one from "1B" to "1GB".')
    return size


class Sizes(Model):
    """Packet sizes that are drawn."""

    distribution: Literal["exponential", "uniform", "choice"]
    mean: SizeText | None = None
    min: SizeText | None = None
    max: SizeText | None = None
    values: list[SizeText] | None = Field(default=None, min_length=1)
    weights: list[Annotated[float, Field(gt=0)]] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        needed = {"exponential": ["mean"], "uniform": ["min", "max"], "choice": ["values"]}
        keys = needed[self.distribution]
        allowed = [*keys, "weights"] if self.distribution == "choice" else keys
        for key in ("mean", "min", "max", "values", "weights"):
            is_given = getattr(self, key) is not None
            if (is_given and key not in allowed) or (key in keys and not is_given):
                raise PlacedError([key], f"{self.distribution} sizes take {' and '.join(allowed)}.")
        self.planned()
        return self

    def planned(self) -> plan.Sizes:
        if self.distribution == "exponential":
            return plan.Sizes(_packet_bytes(self.mean))
        if self.distribution == "uniform":
            least, most = _packet_bytes(self.min), _packet_bytes(self.max)
            if least > most:
                raise InputError("min is over max. Swap them.")
            return plan.Sizes((least + most) / 2, (least,), (most,), (1.0,))
        values = tuple(map(_packet_bytes, self.values or ()))
        weights = tuple([1.0] * len(values) if self.weights is None else self.weights)
        if len(weights) != len(values):
            raise PlacedError(["weights"], f"give one weight for each of the {len(values)} values.")
        mean = sum(value * weight for value, weight in zip(values, weights, strict=True))
        return plan.Sizes(mean / sum(weights), values, values, weights)


def _fixed_or_drawn(size: object) -> object:
    if isinstance(size, Mapping | Sizes):
        return Sizes.model_validate(size)
    _packet_bytes(size)
    return size


Size = Annotated[str | Sizes, BeforeValidator(_fixed_or_drawn)]


def _planned(size: str | Sizes) -> plan.Sizes:
    if isinstance(size, Sizes):
        return size.planned()
    fixed = _packet_bytes(size)
    return plan.Sizes(float(fixed), (fixed,), (fixed,), (1.0,))


class RateChange(Model):
    """From `at`, a flow's rate steps to `rate`, or moves there evenly over `ramp`."""

    at: TimeText
    rate: RateText
    ramp: TimeText = "0s"


# Quake II's server sends ten snapshots a second. The client's rate and both sizes are ours.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "cbr": {"size": "500B"},
    "poisson": {"size": "500B"},
    "onoff": {"size": "500B", "on": "1s", "off": "1s"},
    "tcp": {"size": "1500B", "congestion_control": "cubic"},
    "game": {
        "rate": "30pps",
        "size": Sizes(distribution="uniform", min="55B", max="75B"),
        "server_rate": "10pps",
        "server_size": Sizes(distribution="uniform", min="70B", max="230B"),
    },
}
_OWN_KEYS = {
    "onoff": ("on", "off", "pareto_shape"),
    "game": ("server_rate", "server_size"),
    "tcp": ("transfer", "congestion_control"),
    "command": ("client", "server", "metrics", "save_trace"),
    "trace": ("filter", "packets", "read_from"),
}
_GAPS = {"poisson": plan.Gaps.EXPONENTIAL, "game": plan.Gaps.UNSTEADY}


class Flow(Model):
    """Traffic from `source` to `destination`. A list of sources gives one flow from each."""

    source: RouterName | list[RouterName]
    destination: RouterName
    model: Literal["cbr", "poisson", "onoff", "game", "tcp", "command", "trace"] = "poisson"
    rate: RateText | None = None
    count: int = Field(default=1, ge=1, strict=True)
    """The number of flows from each source. They share the rate, and ECMP can spread them."""
    size: Size | None = None
    start: TimeText = "0s"
    stop: TimeText | None = None
    changes: list[RateChange] = Field(default_factory=list)
    on: TimeText | None = None
    off: TimeText | None = None
    pareto_shape: float | None = Field(default=None, gt=1)
    server_rate: RateText | None = None
    server_size: Size | None = None
    transfer: SizeText | None = None
    congestion_control: str | None = None
    client: str | None = None
    server: str | None = None
    metrics: dict[str, str] | None = None
    save_trace: bool | None = None
    file: str | Path | None = None
    """A trace. It is read at once into `packets`, so that the results hold what was replayed."""
    filter: Filter | None = None
    packets: Packets | None = Field(default=None, repr=False)
    read_from: str | None = None
    """The file and filter that gave `packets`, for the report."""

    @model_validator(mode="before")
    @classmethod
    def _read_file(cls, given: Any) -> Any:
        if not isinstance(given, Mapping) or given.get("file") is None:
            return given
        with within("file"):
            if given.get("model") != "trace":
                raise InputError('this needs model = "trace". Set that, or drop it.')
        with within("filter"):
            chosen = Filter.model_validate(given.get("filter") or {})
        with within("file"):
            packets = read_trace(path := Path(str(given["file"])), chosen)
        origin = ", ".join([path.name, *(f"{key} {x}" for key, x in chosen.given.items())])
        return {**given, "file": None, "filter": None, "packets": packets, "read_from": origin}

    @model_validator(mode="after")
    def _check(self) -> Self:
        # They stay out of `model_fields_set`, so that a copy with another model gets its own.
        defaults = _DEFAULTS.get(self.model, {}).items()
        vars(self).update({key: value for key, value in defaults if getattr(self, key) is None})
        for model, keys in _OWN_KEYS.items():
            for key in keys:
                if model != self.model and getattr(self, key) is not None:
                    raise PlacedError([key], f'this needs model = "{model}". Set that, or drop it.')
        if self.model == "tcp":
            self._check_tcp()
        elif self.model in ("command", "trace"):
            self._check_own_packets()
        elif self.rate is None:
            raise PlacedError(
                ["rate"], 'this key is missing. Add one such as "120kbps" or "30pps".'
            )
        if not self.sources:
            raise PlacedError(["source"], "the list is empty. Name a router.")
        if self.destination in self.sources:
            raise PlacedError(["destination"], "it is also the source. Name another router.")
        if self.stop is not None and nanoseconds(self.stop) <= nanoseconds(self.start):
            raise PlacedError(["stop"], f"it must be later than start, which is {self.start}.")
        if self.on is not None and nanoseconds(self.on) == 0:
            raise PlacedError(["on"], "the flow would never send. Make it longer than 0s.")
        self._rate_points(self._sizes().mean)
        return self

    def _check_tcp(self) -> None:
        for key in ("rate", "changes"):
            if getattr(self, key):
                raise PlacedError([key], "TCP finds its own rate. Drop this, or set transfer.")
        if not isinstance(self.size, str) or byte_count(self.size) not in TCP_PACKET_BYTES:
            raise PlacedError(["size"], 'TCP takes one size, from "200B" to "9000B".')
        if self.transfer is not None and byte_count(self.transfer) == 0:
            raise PlacedError(
                ["transfer"], "it is empty. Raise it, or drop it to send without end."
            )

    def _check_own_packets(self) -> None:
        for key in ("rate", "size", "changes"):
            if getattr(self, key):
                raise PlacedError([key], f"a {self.model} decides this itself. Drop it.")
        if self.model == "trace" and self.count > 1:
            raise PlacedError(["count"], "a trace has no rate to share out. Drop this.")
        if self.model == "trace" and not self.packets:
            raise PlacedError(["file"], 'this key is missing. Add one such as "trace.csv".')
        if self.filter is not None:
            raise PlacedError(["filter"], "it acts as the file is read. Give file too.")
        if self.model == "command":
            check_line("client", self.client or "")
            if self.server is not None:
                check_line("server", self.server)
            check_metrics(self.metrics or {})

    def _sizes(self) -> plan.Sizes:
        return _planned(self.size or UNKNOWN_SIZE)

    @property
    def has_way_back(self) -> bool:
        """Whether a second stream runs from the destination to each source."""
        return self.model in ("game", "tcp", "command")

    @property
    def sources(self) -> list[str]:
        return self.source if isinstance(self.source, list) else [self.source]

    def _rate_points(self, mean_size: float) -> list[tuple[int, float]]:
        """(time, packets a second) at each corner of the rate."""
        with within("rate"):
            points = [(nanoseconds(self.start), _packet_rate(self.rate or "0pps", mean_size))]
        for index, change in enumerate(self.changes):
            with within("changes", index):
                begin, (free_from, rate) = nanoseconds(change.at), points[-1]
                if begin < free_from:
                    raise InputError(
                        "it comes before the flow's start, or before the last change is over. "
                        "Put the changes in order of time."
                    )
                end = begin + nanoseconds(change.ramp)
                points += [(begin, rate), (end, _packet_rate(change.rate, mean_size))]
        return points

    def stream_keys(self, duration: int) -> list[dict[str, Any]]:
        """What its streams have apart from their ends: the client's, and then the server's."""
        stop = duration if self.stop is None else min(duration, nanoseconds(self.stop))
        if self.packets:
            return [planned_trace(self.packets, nanoseconds(self.start), stop)]
        sizes = self._sizes()
        forward = _until(stop, self._rate_points(sizes.mean)) | {
            "gaps": _GAPS.get(self.model, plan.Gaps.EVEN),
            "sizes": sizes,
            "mean_on": nanoseconds(self.on or "0s"),
            "mean_off": nanoseconds(self.off or "0s"),
            "period_shape": self.pareto_shape or 0.0,
        }
        if self.model == "tcp":
            transfer = plan.Transfer(
                str(self.congestion_control), byte_count(self.transfer or "0B")
            )
            acks = forward | {"is_foreign": True, "sizes": _planned(TCP_ACK_SIZE)}
            return [forward | {"is_foreign": True, "transfer": transfer}, acks]
        if self.client is not None:
            metrics = tuple((self.metrics or {}).items())
            command = plan.Command(self.client, self.server, metrics, bool(self.save_trace))
            forward["is_foreign"] = True
            return [forward | {"command": command}, forward]
        if self.server_size is None:
            return [forward]
        sizes = _planned(self.server_size)
        points = [(nanoseconds(self.start), _packet_rate(self.server_rate, sizes.mean))]
        return [forward, _until(stop, points) | {"gaps": plan.Gaps.EVEN, "sizes": sizes}]


def _packet_rate(text: object, mean_size: float) -> float:
    rate = packets_per_second(text, mean_size)
    if rate > MOST_PACKETS_A_SECOND:
        raise InputError(f"{text!r} is over a packet a nanosecond. Lower it, or raise the size.")
    return rate


def _until(stop: int, points: list[tuple[int, float]]) -> dict[str, Any]:
    """The corners of the rate up to `stop`, where the last one then lies."""
    kept = [point for point in points if point[0] < stop]
    if not kept:
        return {"times": (stop,), "rates": (0.0,)}
    time, rate = kept[-1]
    if len(kept) < len(points):  # it may stop part of the way up a ramp
        next_time, next_rate = points[len(kept)]
        rate += (next_rate - rate) * (stop - time) / (next_time - time)
    times, rates = zip(*kept, (stop, rate), strict=True)
    return {"times": times, "rates": rates}


def plan_streams(
    flows: Sequence[Flow], numbers: Mapping[str, int], duration: int
) -> Iterator[plan.Stream]:
    """One stream for each source of each flow; any way back comes right after it."""
    alike: Counter[tuple[str, str, str]] = Counter()
    count = 0
    for flow in flows:
        directions = flow.stream_keys(duration)
        for keys in directions:
            keys["rates"] = tuple(rate / flow.count for rate in keys["rates"])
        for source in flow.sources * flow.count:
            ends = numbers[source], numbers[flow.destination]
            kind = flow.model, source, flow.destination
            alike[kind] += 1
            name: tuple[str | int, ...] = (*kind, alike[kind])
            yield plan.Stream(name, flow.model, *ends, **directions[0])
            if flow.has_way_back:
                back = plan.Stream((*name, "server"), flow.model, ends[1], ends[0], **directions[1])
                yield back if back.is_foreign else replace(back, echoed_by=count)
            count += len(directions)
