"""Traces: the time and the size of each packet of one flow, from a table or a capture."""

import functools
import hashlib
import re
from array import array
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import GetCoreSchemaHandler
from pydantic_core import core_schema

from routelab.compiled import Ints
from routelab.errors import InputError
from routelab.imports import no_garbage_collection
from routelab.runtime.plan import Gaps, Sizes, Trace
from routelab.runtime.traffic import LARGEST_PACKET
from routelab.scenarios.captures import frames, is_capture
from routelab.scenarios.filters import Ends, Filter, ends_of, fields_of
from routelab.scenarios.timed_tables import TimedTable, heading_of, time_heading
from routelab.topologies.headings import Heading
from routelab.topologies.table import read_table
from routelab.units import SECOND, SIZE, TIME, nanoseconds, whole_number

MOST_PACKETS = 2_000_000
MOST_FILTERED = 10_000_000
LARGEST_REMEMBERED = 200_000_000
LATEST = nanoseconds(TIME.largest)
EXAMPLE = "time (s),size (B)"
_SIZE_NAMES = (
    r"(?:(?:packet|pkt|frame)[\s_.]*)?(?:size|length|len|bytes)|_ws\.col\.(?:packet_)?length"
)
_OTHER_NAMES = {
    "number": r"no\.?|frame\.number",
    "source": r"source|src|(?:source|src)[\s_]*(?:address|ip)|ip(?:v6)?\.src",
    "destination": r"destination|dst|(?:destination|dst)[\s_]*(?:address|ip)|ip(?:v6)?\.dst",
    "source_port": r"(?:source|src|s)[\s_]*port|(?:tcp|udp)\.srcport",
    "destination_port": r"(?:destination|dest|dst|d)[\s_]*port|(?:tcp|udp)\.dstport",
    "protocol": r"ip\.proto",  # Wireshark's own column has the topmost one, such as DNS
}
_HOST_NAME = re.compile(r"(?:[\w-]+\.)+[a-z]+|localhost", re.IGNORECASE)


class Packets:
    """Nanoseconds and bytes, in order of time.

    A manifest has them as one text, "gap size gap size ...", which is small and quick to read.
    """

    def __init__(self, times: Ints, sizes: Ints) -> None:
        if not 0 < len(times) <= MOST_PACKETS:
            raise InputError(f"give from 1 to {MOST_PACKETS:,} packets.")
        if times.min() < 0 or times.max() > LATEST:
            raise InputError(f"its times must lie within {TIME.largest}. Look for a wrong one.")
        if sizes.min() < 1 or sizes.max() > LARGEST_PACKET:
            raise InputError("its sizes must be from 1B to 1GB. Look for a wrong one.")
        order = np.argsort(times, kind="stable")
        self.times, self.sizes = times[order], sizes[order]

    @classmethod
    def of(cls, given: Any) -> Self:
        """From its text, or from (nanoseconds, bytes) pairs."""
        if isinstance(given, cls):
            return given
        try:
            if isinstance(given, str):
                gaps, sizes = np.fromstring(given, np.int64, sep=" ").reshape(-1, 2).T
                return cls(gaps.cumsum(), sizes)
            times, sizes = np.array(given).astype(np.int64, casting="safe").T
            return cls(times, sizes)
        except InputError:
            raise
        except (ValueError, TypeError):
            raise InputError("give pairs of whole nanoseconds and bytes, or a file.") from None

    @classmethod
    def __get_pydantic_core_schema__(cls, _: Any, __: GetCoreSchemaHandler) -> Any:
        as_text = core_schema.plain_serializer_function_ser_schema(lambda packets: packets.text)
        return core_schema.no_info_plain_validator_function(cls.of, serialization=as_text)

    @functools.cached_property
    def text(self) -> str:
        numbers = np.column_stack([np.diff(self.times, prepend=0), self.sizes])
        return " ".join(map(str, numbers.ravel().tolist()))

    def __len__(self) -> int:
        return len(self.times)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Packets) and all(
            map(np.array_equal, (self.times, self.sizes), (other.times, other.sizes))
        )

    def pairs(self) -> list[tuple[int, int]]:
        return list(zip(self.times.tolist(), self.sizes.tolist(), strict=True))


def trace_text(times: Ints, sizes: Ints) -> str:
    rows = zip(times.tolist(), sizes.tolist(), strict=True)
    return f"{EXAMPLE}\n" + "".join(f"{t // SECOND}.{t % SECOND:09},{size}\n" for t, size in rows)


def read_trace(path: Path, chosen: Filter | None = None) -> Packets:
    """A filter does not move time 0, so the two ways of one capture stay in step."""
    chosen = chosen if chosen and chosen.given else None
    try:
        if not path.is_file():
            raise InputError(f"{path} cannot be read: there is no such file. Check the path.")
        if path.stat().st_size > LARGEST_REMEMBERED:
            return _read.__wrapped__(path, chosen, b"")
        with path.open("rb") as file:
            return _read(path, chosen, hashlib.file_digest(file, "sha256").digest())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


@functools.lru_cache(8)
def _read(path: Path, chosen: Filter | None, digest: bytes) -> Packets:
    """Remembered by content, since every point of a sweep asks for it."""
    times, sizes = (_from_capture if is_capture(path) else _from_table)(path, chosen)
    if not len(times):
        raise InputError(f"{path}: the filter keeps none of its packets. Check it in Wireshark.")
    try:
        return Packets(times, sizes)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _from_capture(path: Path, chosen: Filter | None) -> tuple[Ints, Ints]:
    times, sizes, earliest = array("q"), array("q"), 2**63
    keeps = functools.lru_cache(2**16)(chosen.keeps) if chosen else None
    for number, (time, length, link_type, frame) in enumerate(frames(path), 1):
        if time < earliest:  # quicker than `min`
            earliest = time
        try:
            if keeps is None or keeps(ends_of(link_type, frame, len(frame) >= length)):
                times.append(time)
                sizes.append(length)
        except InputError as error:
            raise InputError(f"{path}, packet {number}: {error}") from None
        except OverflowError:
            raise InputError(f"{path}, packet {number}: its time is damaged.") from None
        if number > MOST_FILTERED or len(times) > MOST_PACKETS:
            raise InputError(
                f"{path} is over the limit of {MOST_PACKETS:,} packets, or {MOST_FILTERED:,} "
                f"before a filter. Take a part with: editcap -r OLD NEW 1-{MOST_PACKETS}"
            )
    return np.array(times, np.int64) - max(earliest, -(2**62)), np.array(sizes, np.int64)


@no_garbage_collection()
def _from_table(path: Path, chosen: Filter | None) -> tuple[Ints, Ints]:
    """Bare numbers are seconds and bytes."""

    def meaning(text: str) -> Heading | None:
        heading = _heading(text)
        return heading if heading and heading.field not in Ends._fields else None

    raw = read_table(path, lambda text: _heading(text) is not None, EXAMPLE, MOST_PACKETS)
    table = TimedTable(raw, meaning)
    table.need("time", EXAMPLE)
    table.need("size", EXAMPLE)
    table.learn_numerals(["time", "size"], whole="size")
    times = np.array(table.times(), np.int64)
    sizes = np.array(table.values("size", _size), np.int64)
    _refuse_gaps(table, times)
    if chosen is None:
        return times, sizes
    wanted = {field for key in chosen.given for field in fields_of(key)}
    unread = [None] * len(times)
    columns = [_end_values(table, field) if field in wanted else unread for field in Ends._fields]
    keeps = functools.cache(chosen.keeps)
    is_kept = np.array([keeps(Ends(*row)) for row in zip(*columns, strict=True)])
    return times[is_kept], sizes[is_kept]


def _heading(text: str) -> Heading | None:
    if heading_of(text, "size", _SIZE_NAMES, "b|bytes?|octets"):
        return Heading("size", "B")
    others = (heading_of(text, field, names) for field, names in _OTHER_NAMES.items())
    return time_heading(text) or next(filter(None, others), None)


def _size(text: object) -> int:
    size = SIZE.parse(text)
    if size == 0:
        raise InputError("a packet cannot be empty. Delete the row.")
    if size != int(size):
        raise InputError(f"{text!r} is no whole number of bytes. Write it with no thousands mark.")
    return int(size)


def _refuse_gaps(table: TimedTable, times: Ints) -> None:
    """Wireshark heads its column Time even when it shows the time since the packet before."""
    if "number" in table.columns and all(map(str.isdecimal, numbers := table.cells("number"))):
        steps = np.diff(times[np.argsort(np.array(numbers, np.float64), kind="stable")])
        if -steps[steps < 0].sum() > np.ptp(times) / 2:
            raise table.refusal(
                "the times keep falling as the numbers rise, so they seem to be gaps.",
                "In Wireshark, show the seconds since the first packet, and export it again.",
            )


def _end_values(table: TimedTable, field: str) -> list[Any]:
    """tshark has a column for each protocol, as in tcp.srcport and udp.srcport. Where headers are
    nested it lists them all in one cell, the outermost first."""
    headings = enumerate(map(_heading, table.table.header.cells))
    columns = [index for index, heading in headings if heading and heading.field == field]
    if not columns:
        raise table.refusal(
            f"the filter needs the {field.replace('_', ' ')}, and no column gives it"
            f"{' as ip.proto' if field == 'protocol' else ''}.",
            "Add one, or use the capture itself.",
        )
    filled = (filter(None, (row.cells[index] for index in columns)) for row in table.table.rows)
    cells = [next(each, "").partition(",")[0] for each in filled]
    return table.parsed(field, _address if field in ("source", "destination") else _number, cells)


def _address(cell: str) -> str:
    if _HOST_NAME.fullmatch(cell):
        raise InputError(
            f"{cell!r} is a name, and the filter needs addresses. Export it again with name "
            "resolution off."
        )
    return cell


def _number(cell: str) -> int | None:
    return whole_number(cell, 0, 65535) if cell else None


def planned_trace(packets: Packets, start: int, stop: int) -> dict[str, Any]:
    """A stream's keys. Its rate and sizes are the trace's means, for forecasts and yardsticks."""
    count = packets.times.searchsorted(stop - start)
    times, sizes = start + packets.times[:count], packets.sizes[: max(count, 1)]
    begin = min(start + int(packets.times[0]), stop)
    end = min(stop, max(begin + SECOND, start + int(packets.times[-1])))
    return {
        "gaps": Gaps.TRACED,
        "sizes": Sizes(float(sizes.mean()), (int(sizes.min()),), (int(sizes.max()),), (1.0,)),
        "times": (begin, end),
        "rates": (len(times) * SECOND / max(1, end - begin),) * 2,
        "trace": Trace(times, sizes[:count]),
    }
