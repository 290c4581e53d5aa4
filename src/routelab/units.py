"""Quantities with units: "5ms", "10Mb/s", "500B", "30pps".

Inside routelab, time is whole nanoseconds, bandwidth is bits per second and size is bytes.
A bare number is refused, because guessing its unit would give a silently wrong result.
Parsers raise `InputError` with the mend; the caller adds the place.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator, PlainSerializer

from routelab.errors import InputError

MICROSECOND = 1_000
MILLISECOND = 1_000_000
SECOND = 1_000_000_000

_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)\s*(.*)")
_PREFIXES = {"": 1, "k": 10**3, "K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}


@dataclass(frozen=True, eq=False)
class Dimension:
    """One kind of quantity, and the worth of each of its units in the smallest one."""

    name: str
    example: str
    units: dict[str, int]
    largest: str

    @lru_cache(maxsize=1024)  # noqa: B019 (a dimension lives for ever)
    def factor(self, unit: str) -> int | None:
        """The worth of `unit`. Letter case counts only where it tells bits from bytes."""
        if unit in self.units:
            return self.units[unit] or None
        alike = {name: worth for name, worth in self.units.items() if name.lower() == unit.lower()}
        if len(set(alike.values())) > 1:
            # "mbps" is bits and "mBps" is bytes, but "MBPS" could be either.
            kept = () if unit.isupper() else alike
            alike = {name: alike[name] for name in kept if ("B" in name) == ("B" in unit)}
        return next(iter(alike.values()), None) or None

    def parse(self, text: object) -> Decimal:
        number, unit = self._split(text)
        factor = self.factor(unit)
        if factor is None:
            problem = f"has the unit {unit!r}, which is not clearly one of {self.name}"
            if unit.lower() in map(str.lower, self.units):
                problem = f"has the unit {unit!r}, which could mean bits or bytes"
            raise self._refusal(text, problem if unit else "has no unit")
        if number < 0:
            raise self._refusal(text, "is negative")
        if (amount := number * factor) > self._limit:
            raise self._refusal(text, f"is over the limit of {self.largest}")
        return amount

    def knows(self, text: object) -> bool:
        """Whether `text` is a number with one of this dimension's units."""
        match = _QUANTITY.fullmatch(str(text).strip())
        return match is not None and self.factor(match[2]) is not None

    @cached_property
    def _limit(self) -> Decimal:
        number, unit = self._split(self.largest)
        return number * self.units[unit]

    def _split(self, text: object) -> tuple[Decimal, str]:
        match = _QUANTITY.fullmatch(str(text).strip())
        if match is None:
            raise self._refusal(text, "is not a number with a unit")
        return Decimal(match[1]), match[2]

    def _refusal(self, text: object, problem: str) -> InputError:
        return InputError(f"{text!r} {problem}. Write a {self.name} such as {self.example}.")


def _spelled(worth: int, *names: str) -> dict[str, int]:
    return dict.fromkeys(names, worth)


def _prefixed(units: dict[str, int]) -> dict[str, int]:
    return {
        prefix + name: multiple * worth
        for prefix, multiple in _PREFIXES.items()
        for name, worth in units.items()
    }


TIME = Dimension(
    "time",
    '"40ms" or "15s"',
    _spelled(1, "ns", "nanoseconds")
    | _spelled(MICROSECOND, "us", "\N{MICRO SIGN}s", "\N{GREEK SMALL LETTER MU}s", "usec")
    | _spelled(MICROSECOND, "microseconds")
    | _spelled(MILLISECOND, "ms", "msec", "milliseconds")
    | _spelled(SECOND, "s", "sec", "second", "seconds")
    | _spelled(60 * SECOND, "min", "minute", "minutes")
    | _spelled(3600 * SECOND, "h", "hour", "hours"),
    largest="10000h",
)
BANDWIDTH = Dimension(
    "bit rate",
    '"120kbps" or "10Mb/s"',
    _prefixed(
        _spelled(1, "bps", "b/s", "bit/s", "bits/s", "bit/sec", "bits/sec")
        | _spelled(8, "Bps", "B/s", "byte/s")
    ),
    largest="1000Tbps",
)
PACKET_RATE = Dimension(
    "packet rate",
    '"30pps"',
    _prefixed(_spelled(1, "pps")) | _spelled(1, "packet/s", "packets/s", "pkt/s", "p/s", "Hz"),
    largest="1Gpps",
)
SIZE = Dimension(
    "size",
    '"500B" or "64kB"',
    # People write "kb" for both bits and bytes. A worth of 0 makes `factor` refuse it.
    _prefixed(_spelled(1, "B", "byte", "bytes") | _spelled(0, "b"))
    | {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
    | _spelled(0, "Kib", "Mib", "Gib"),
    largest="1TB",
)
PACKETS = Dimension(
    "queue length",
    '"100packets"',
    _spelled(1, "p", "pkt", "pkts", "packet", "packets"),
    largest="1e9p",
)


def nanoseconds(text: object) -> int:
    return round(TIME.parse(text))


def bits_per_second(text: object) -> float:
    return float(BANDWIDTH.parse(text))


def byte_count(text: object) -> int:
    return round(SIZE.parse(text))


def packets_per_second(text: object, packet_bytes: float) -> float:
    """A flow's rate, given in packets or in bits."""
    if PACKET_RATE.knows(text):
        return float(PACKET_RATE.parse(text))
    if not BANDWIDTH.knows(text):
        raise InputError(f'{text!r} has no unit of rate. Write one such as "30pps" or "120kbps".')
    return bits_per_second(text) / (8 * packet_bytes)


def fraction(value: object) -> float:
    """A share from 0 to 1, given as 0.01 or as "1%"."""
    match = _QUANTITY.fullmatch(str(value).strip())
    if match and match[2] in ("", "%"):
        share = float(Decimal(match[1]) / (100 if match[2] else 1))
        if 0 <= share <= 1:
            return share
    raise InputError(f'{value!r} is not a share from 0 to 1. Write one such as 0.01 or "1%".')


def whole_number(value: object, least: int, most: int) -> int:
    """A count, given as 5, 5.0 or "5". True and False are not counts."""
    match = _QUANTITY.fullmatch(str(value).strip())
    if match and not match[2]:
        number = Decimal(match[1])
        if least <= number <= most and number == int(number):
            return int(number)
    raise InputError(f"{value!r} is not allowed. Write a whole number from {least} to {most}.")


class QueueLimit(NamedTuple):
    """How much may wait at a port, not counting the packet being sent."""

    amount: int
    in_bytes: bool

    def __str__(self) -> str:
        return f"{self.amount}{'B' if self.in_bytes else 'packets'}"


def queue_limit(value: object) -> QueueLimit:
    """A queue's size. A bare whole number is a count of packets, which needs no unit."""
    if limit := _queue_limit(str(value)):
        return limit
    raise InputError(f'{value!r} is not a queue size. Write packets as 100, or bytes as "64kB".')


@lru_cache(maxsize=256)  # A large network has thousands of queues, in a few sizes.
def _queue_limit(text: str) -> QueueLimit | None:
    if SIZE.knows(text):
        return QueueLimit(byte_count(text), in_bytes=True)
    # A refusal from `parse` would quote the "p" that the user never wrote.
    with suppress(InputError):
        if (count := PACKETS.parse(text if PACKETS.knows(text) else f"{text}p")) == int(count):
            return QueueLimit(int(count), in_bytes=False)
    return None


def _format(amount: float, dimension: Dimension, *units: str) -> str:
    """`amount` in the first of `units` that it fills, with every digit that it has."""
    unit = next((unit for unit in units if amount >= dimension.units[unit]), units[-1])
    return f"{(Decimal(str(amount)) / dimension.units[unit]).normalize():f}{unit}"


def format_time(time_ns: int) -> str:
    return _format(time_ns, TIME, "s", "ms", "us", "ns") if time_ns else "0s"


def format_bandwidth(bandwidth_bps: float) -> str:
    return _format(bandwidth_bps, BANDWIDTH, "Gbps", "Mbps", "kbps", "bps")


# Field types for pydantic models: read from text, held as numbers, written back as text.
Duration = Annotated[int, BeforeValidator(nanoseconds), PlainSerializer(format_time)]
Bytes = Annotated[int, BeforeValidator(byte_count), PlainSerializer(lambda size: f"{size}B")]
Bandwidth = Annotated[float, BeforeValidator(bits_per_second), PlainSerializer(format_bandwidth)]
Fraction = Annotated[float, BeforeValidator(fraction)]
Queue = Annotated[QueueLimit, BeforeValidator(queue_limit), PlainSerializer(str)]
