"""What traces and time series share: tables of numbers with a column of times."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import chain
from typing import TypeVar

from routelab.errors import InputError
from routelab.scenarios.dates import DAY, Clock, is_clock_time
from routelab.topologies.headings import Heading
from routelab.topologies.numerals import Numerals
from routelab.topologies.table import Table
from routelab.units import SECOND, TIME, nanoseconds

Value = TypeVar("Value")

SPREADSHEET_DATES = range(36_526 * SECOND, 55_000 * SECOND)
"""The days from 2000 to 2050, were they taken for seconds."""
UNIX_TIMES = range(10**8 * SECOND, 10**10 * SECOND)
"""From 1973 to 2286. Times in here are dates, and far too long to be anything else."""
_TIME_NAMES = (
    r"t|time|time[\s_]*stamp|ts|date[\s_/]*time|(?:elapsed|relative|arrival|epoch|unix)[\s_]*time"
    r"|frame\.time(?:_relative|_epoch)?|_ws\.col\.(?:cls_)?time"
)
_TIME_UNITS = "|".join(unicodedata.normalize("NFKC", unit) for unit in TIME.units)
_TOTAL = re.compile(r"(grand )?(total|sum|mean|average):?", re.IGNORECASE)
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d")
_PLAIN = re.compile(r"\d{1,19}(?:\.\d{1,19})?")


def heading_of(text: str, field: str, names: str, units: str = "") -> Heading | None:
    """If `text` is one of `names`, perhaps with one of `units`. Both are regular expressions."""
    text = text.lstrip("# ")  # numpy.savetxt writes its header as a remark
    form = rf"(?:{names})(?:[\s_(\[]+(?:in[\s_])?({units}|)[\s)\]]*)?"
    match = re.fullmatch(form, unicodedata.normalize("NFKC", text), re.IGNORECASE)
    return Heading(field, (match[1] or "").lower()) if match else None


def time_heading(text: str) -> Heading | None:
    return heading_of(text, "time", rf"(?:packet[\s_]*)?(?:{_TIME_NAMES})", _TIME_UNITS)


class TimedTable:
    """`meaning` tells what a heading is, or gives None for a column to pass over."""

    def __init__(self, table: Table, meaning: Callable[[str], Heading | None]) -> None:
        self.table = table
        self.columns: dict[str, tuple[int, Heading]] = {}
        self.unused: list[str] = []
        for index, text in enumerate(table.header.cells):
            if heading := meaning(text) or heading_of(text, "date", "date", ".*"):
                if heading.field in self.columns:
                    first = table.header.cells[self.columns[heading.field][0]]
                    raise self.refusal(f"{first!r} and {text!r} both give the {heading.field}.")
                self.columns[heading.field] = index, heading
            else:
                self.unused.append(text)
        last = table.rows[-1]
        if "target" not in self.columns and any(map(_TOTAL.fullmatch, last.cells)):
            raise InputError(f"{table.place(last)}: this row seems to sum up the rest. Delete it.")
        if "date" in self.columns:
            self._join_dates()
        self._numerals = Numerals((), table.separator)

    def _join_dates(self) -> None:
        """Loggers often keep the date apart, and times of day alone would lose whole days."""
        date, _ = self.columns.pop("date")
        if "time" in self.columns and _TIME_OF_DAY.match(self.cells("time")[0]):
            time, _ = self.columns["time"]
            for row in self.table.rows:
                row.cells[time] = f"{row.cells[date]} {row.cells[time]}"

    def refusal(self, reason: str, mend: str = "Keep one.") -> InputError:
        return InputError(f"{self.table.place(self.table.header)}: {reason} {mend}".strip())

    def need(self, field: str, example: str) -> None:
        if field not in self.columns:
            raise self.refusal(f"no column gives the {field}.", f"Name them as in {example}.")

    def cells(self, field: str) -> list[str]:
        index, _ = self.columns[field]
        return [row.cells[index] for row in self.table.rows]

    def learn_numerals(self, fields: Sequence[str], whole: str | None = None) -> None:
        """Find the decimal mark from these columns, of which `whole` holds no fractions."""
        cells = chain.from_iterable(self.cells(field) for field in fields if field in self.columns)
        self._numerals = Numerals(cells, self.table.separator, self.cells(whole) if whole else ())

    def values(self, field: str, parse: Callable[[object], Value]) -> list[Value]:
        """`parse` gets each number with its heading's unit."""
        _, heading = self.columns[field]
        return self.parsed(field, lambda cell: parse(heading.with_unit(self._numerals.plain(cell))))

    def parsed(
        self, field: str, parse: Callable[[str], Value], cells: list[str] | None = None
    ) -> list[Value]:
        """`cells`, one for each row, may stand in for those of the field's column."""
        cells, known = cells or self.cells(field), {}
        for cell in dict.fromkeys(cells):
            try:
                known[cell] = parse(cell)
            except InputError as error:
                place = self.table.place(self.table.rows[cells.index(cell)])
                raise InputError(f"{place}, {field}: {error}") from None
        return [known[cell] for cell in cells]

    def times(self) -> list[int]:
        """Nanoseconds. Dates, times of day and Unix times count from the earliest."""
        cells, (index, heading) = self.cells("time"), self.columns["time"]
        if is_clock_time(cells[0]):
            try:
                clock = Clock(cells)
            except InputError as error:
                raise self.refusal(str(error), "") from None
            times = self.parsed("time", clock.time)
            if not clock.has_dates and max(times) - min(times) > DAY / 2 and times != sorted(times):
                raise self.refusal(
                    "the times of day span over 12 hours and are not in order, so their days are "
                    "unclear.",
                    "Add a column of dates.",
                )
        else:
            unit = heading.unit or "s"
            worth = TIME.factor(unit) or SECOND
            times = self.parsed("time", lambda cell: self._time(cell, unit, worth))
            if not heading.unit and min(times) in SPREADSHEET_DATES:
                raise self.refusal(
                    f"times from {cells[0]} could be seconds, or a spreadsheet's dates.",
                    f'Name the column "{self.table.header.cells[index]} (s)", or show it as dates.',
                )
            if max(times) not in UNIX_TIMES:
                return times
        earliest = min(times)
        if max(times) - earliest > nanoseconds(TIME.largest):
            raise self.refusal(f"the times span over {TIME.largest}.", "Look for a wrong one.")
        return [time - earliest for time in times]

    def _time(self, cell: str, unit: str, worth: int) -> int:
        text = self._numerals.plain(cell)
        if is_plain := _PLAIN.fullmatch(text):  # the usual case, which must be quick
            time = round(Decimal(text) * worth)
            if time < DAY or time in UNIX_TIMES:
                return time
        if re.search(r"\d:\d|\d[/-]\d", cell):
            raise InputError(
                f"{cell!r} is no clear time. Write seconds in every row, or dates such as "
                "2024-12-31 23:59:59.5 in every row."
            )
        if is_plain and time >= UNIX_TIMES.stop:
            raise InputError(f'{cell!r} is too late a date. Give the unit, as in "time (ms)".')
        return nanoseconds(Heading("time", unit).with_unit(text))
