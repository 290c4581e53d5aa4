"""A scenario's `[[series]]`: links whose properties follow a table of times."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar, get_args

from pydantic import Field, model_validator

from routelab.errors import InputError, counted
from routelab.imports import no_garbage_collection
from routelab.scenarios.changes import PROPERTIES, State, Step
from routelab.scenarios.checks import Model, PlacedError, TimeText, within
from routelab.scenarios.events import Ends, LinkName, placed_link
from routelab.scenarios.picks import Picker
from routelab.scenarios.timed_tables import TimedTable, heading_of, time_heading
from routelab.topologies.headings import Heading, capitals_note, read_heading, read_headings
from routelab.topologies.reach import Reach
from routelab.topologies.table import read_table
from routelab.units import (
    BANDWIDTH,
    MILLISECOND,
    bits_per_second,
    format_bandwidth,
    format_time,
    fraction,
    nanoseconds,
)

MOST_STEPS = 200_000
EXAMPLE = "time (s),bandwidth (Mbps),delay (ms),loss (%)"
Value = TypeVar("Value")
Nanoseconds = Annotated[int, Field(ge=0, lt=2**61)]


class Columns(Model):
    """A series' table in order of time, in ns and bits a second. None is an empty cell."""

    name: str
    time: list[Nanoseconds] = Field(min_length=1)
    link: list[Ends] | None = None
    bandwidth: list[Annotated[float, Field(ge=0)] | None] | None = None
    delay: list[Nanoseconds | None] | None = None
    loss: list[Annotated[float, Field(ge=0, le=1)] | None] | None = None
    state: list[State | None] | None = None
    notes: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key in ("link", *PROPERTIES):
            if len(getattr(self, key) or self.time) != len(self.time):
                raise PlacedError([key], "it is not as long as time. Give the series as a file.")
        return self


class Series(Model):
    """From each row's time, the link has that row's properties until another row sets them."""

    link: LinkName | None = None
    """Left out if the table has the columns source and target."""
    one_way: bool = False
    start: TimeText = "0s"
    repeat: TimeText | None = None
    file: str | Path | None = None
    """It is read at once into `columns`, so that the results hold what was run."""
    columns: Columns | None = Field(default=None, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _read_file(cls, given: Any) -> Any:
        if not isinstance(given, Mapping) or given.get("file") is None:
            return given
        with within("file"):
            return {**given, "file": None, "columns": read_series(Path(str(given["file"])))}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.columns is None:
            raise PlacedError(["file"], 'this key is missing. Add one such as "bandwidth.csv".')
        if self.link is not None and self.columns.link is not None:
            raise PlacedError(["link"], "the table names its own links. Drop this.")
        if self.link is None and self.columns.link is None:
            mend = 'Add one such as ["A", "B"], or give the table the columns source and target.'
            raise PlacedError(["link"], f"this key is missing. {mend}")
        if self.repeat is not None and nanoseconds(self.repeat) <= (last := max(self.columns.time)):
            mend = f"it must be later than the last row, at {format_time(last)}."
            raise PlacedError(["repeat"], mend)
        return self

    def steps(self, index: int, reach: Reach, picker: Picker, duration: int) -> Iterator[Step]:
        """Those before the end of the run."""
        columns = self.columns
        assert columns is not None
        with within("file" if self.link is None else "link"):
            links = columns.link or []
            for link in dict.fromkeys(links):
                reach.check_link(*link)
            if self.link is not None:
                links = [placed_link(self.link, reach, picker)] * len(columns.time)
        empty = [None] * len(links)
        values = (getattr(columns, key) or empty for key in ("state", "bandwidth", "delay", "loss"))
        rows = list(zip(columns.time, links, *values, strict=True))
        self._check_ties(rows)
        period = duration if self.repeat is None else nanoseconds(self.repeat)
        for start in range(nanoseconds(self.start), duration, period):
            for time, link, *row in rows:
                if start + time < duration:
                    yield Step(start + time, ("series", index), link, self.one_way, *row)

    def _check_ties(self, rows: list[tuple[Any, ...]]) -> None:
        seen: dict[tuple[Any, ...], Any] = {}
        for time, link, *row in rows:
            for column, value in enumerate(row):
                key = time, column, *(link if self.one_way else sorted(link))
                if value is not None and seen.setdefault(key, value) != value:
                    raise PlacedError(
                        ["file"],
                        f"two rows set the link {' - '.join(link)} differently at "
                        f"{format_time(time)}. Keep one, or if they are its two ways, set "
                        "one_way = true.",
                    )

    def describe(self, steps: list[Step]) -> str:
        assert self.columns is not None
        links = {step.names if self.one_way else tuple(sorted(step.names)) for step in steps}
        what = f"{counted(len(links), 'link')} follow"
        if len(links) == 1:
            what = f"The link {(' to ' if self.one_way else ' - ').join(steps[0].names)} follows"
        writers: dict[str, Callable[[Any], str]] = {
            "bandwidth": lambda bps: format_bandwidth(float(f"{bps:.4g}")),
            "delay": lambda ns: f"{ns / MILLISECOND:.4g}ms",
            "loss": lambda share: f"{100 * share:.4g}%",
        }
        spans = []
        for key, write in writers.items():
            if values := {getattr(step, key) for step in steps} - {None}:
                ends = dict.fromkeys([write(min(values)), write(max(values))])
                spans.append(f"{key} {' to '.join(ends)}")
        spans += ["state"] if any(step.state for step in steps) else []
        stops = any(step.bandwidth == 0 for step in steps)
        silent = " At a bandwidth of 0 a link is silent." if stops else ""
        sentence = (
            f"{what} {self.columns.name}, in {counted(len(steps), 'step')} from "
            f"{format_time(steps[0].time)} to {format_time(steps[-1].time)}: "
            f"{', '.join(spans)}.{silent}"
        )
        return " ".join([sentence, *self.columns.notes])


@no_garbage_collection()
def read_series(path: Path) -> Columns:
    raw = read_table(path, lambda text: _heading(text) is not None, EXAMPLE, MOST_STEPS)
    table = TimedTable(raw, _heading)
    table.need("time", EXAMPLE)
    _check_headings(table)
    table.learn_numerals(["time", "bandwidth", "delay", "loss"])
    parsers = {"bandwidth": _bandwidth, "delay": nanoseconds, "loss": fraction}
    columns: dict[str, list[Any]] = {"time": table.times()}
    for field in filter(table.columns.__contains__, parsers):
        columns[field] = table.values(field, _or_empty(parsers[field]))
    if "state" in table.columns:
        columns["state"] = table.parsed("state", _or_empty(_state))
    if all(value is None for key in PROPERTIES for value in columns.get(key, ())):
        raise table.refusal("no column changes a link.", f"Name them as in {EXAMPLE}.")
    if table.columns.keys() & {"source", "target"}:
        for end in ("source", "target"):
            table.need(end, f"source,target,{EXAMPLE}")
        columns["link"] = list(zip(table.cells("source"), table.cells("target"), strict=True))
    order = sorted(range(len(raw.rows)), key=columns["time"].__getitem__)
    in_order = {key: [column[row] for row in order] for key, column in columns.items()}
    notes = list(capitals_note(raw.header.cells))
    if table.unused:
        notes.append(f"These columns are not used: {', '.join(table.unused)}.")
    return Columns.model_validate({"name": path.name, "notes": notes, **in_order})


def _check_headings(table: TimedTable) -> None:
    """Refuse a column that was meant to change a link, and would otherwise be passed over."""
    known = (text for text in table.table.header.cells if read_heading(text))
    try:
        read_headings((*known, *table.unused), ("bandwidth", "delay", "loss"))
    except InputError as error:
        raise table.refusal(str(error), "") from None
    for field in table.columns:
        if field not in ("time", "source", "target", *PROPERTIES):
            raise table.refusal(f"a link's {field} cannot change.", "Remove that column.")
    for text in table.unused:
        words = re.split(r"[\s_()\[\]]+", text.lower())
        if words[0] == "back":
            mend = "Give that way a series of its own, with one_way = true on both."
        elif words == ["link"] and "source" not in table.columns:
            mend = "Name the link's ends in the columns source and target, or remove it."
        elif "bandwidth" not in table.columns and any(map(BANDWIDTH.factor, words)):
            mend = "If it is the bandwidth, rename it to 'bandwidth'; if not, remove it."
        else:
            continue
        raise table.refusal(f"the column {text!r} would not be read.", mend)


def _heading(text: str) -> Heading | None:
    return time_heading(text) or heading_of(text, "state", "state|status") or read_heading(text)


def _or_empty(parse: Callable[[object], Value]) -> Callable[[object], Value | None]:
    return lambda cell: None if cell == "" else parse(cell)


def _bandwidth(text: object) -> float:
    bandwidth = bits_per_second(text)
    if 0 < bandwidth < 1:
        raise InputError(f"{text!r} is under 1bps. To stop the link, write 0.")
    return bandwidth


def _state(text: object) -> str:
    if (state := str(text).lower()) not in get_args(State):
        raise InputError(f"{text!r} is no state. Write down, silent or up.")
    return state
