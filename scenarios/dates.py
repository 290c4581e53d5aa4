"""Dates and times of day in a table. Only the time between them matters."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

from routelab.errors import InputError
from routelab.units import SECOND

DAY = 86_400 * SECOND
_FORM = re.compile(
    r"(?:(?P<date>[\w ,./-]{6,20}?\d)[T ,]+)?(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d(?:[.,]\d+)?))? ?(?P<half>[AP]M)? ?"
    r"(?:(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?|Z|(?P<zone>[A-Z]{3,5}))?"
)
_DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y/%j", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y"),
    *("%d %b %Y", "%d-%b-%Y", "%b %d, %Y"),
)


def is_clock_time(cell: str) -> bool:
    """Alone, 10:30 could be hours or minutes."""
    match = _FORM.fullmatch(cell)
    return match is not None and bool(match["date"] or match["second"])


class Clock:
    """Reads the cells of one column, which must all be written as its first is."""

    def __init__(self, cells: list[str]) -> None:
        self._first = cells[0]
        matches = list(filter(None, map(_FORM.fullmatch, cells)))
        self._kind = _kind(matches[0])
        self._days = _days(dict.fromkeys(match["date"] for match in matches if match["date"]))
        self.has_dates = bool(self._days)
        self._start = self._time(self._first)

    def time(self, cell: str) -> int:
        time = self._time(cell)
        has_passed_midnight = not self.has_dates and time < self._start - DAY // 2
        return time + DAY * has_passed_midnight

    def _time(self, cell: str) -> int:
        match = _FORM.fullmatch(cell)
        if match is None or _kind(match) != self._kind:
            raise InputError(f"{cell!r} is not written as the first row's time, {self._first!r}.")
        hour = int(match["hour"])
        if match["half"]:
            hour = hour % 12 + 12 * (match["half"] == "PM")
        ahead = 60 * int(match["zone_hour"] or 0) + int(match["zone_minute"] or 0)
        minutes = 60 * hour + int(match["minute"]) + (ahead if match["sign"] == "-" else -ahead)
        seconds = 60 * minutes + Decimal((match["second"] or "0").replace(",", "."))
        return self._days.get(match["date"], 0) * DAY + round(seconds * SECOND)


def _kind(match: re.Match[str]) -> object:
    return bool(match["date"]), bool(match["second"]), bool(match["sign"]), match["zone"]


def _days(dates: Iterable[str]) -> dict[str, int]:
    """From the first. Whether the day or the month comes first need not always be known."""
    dates, readings = list(dates), set()
    for form in _DATES:
        with suppress(ValueError):
            days = [datetime.strptime(date, form).toordinal() for date in dates]
            readings.add(tuple(day - days[0] for day in days))
    if len(readings) != 1:
        problem = "could have the day or the month first" if readings else "cannot all be read"
        raise InputError(f"the dates from {dates[0]!r} {problem}. Write them as 2024-12-31.")
    return dict(zip(dates, readings.pop(), strict=True))
