"""Numbers in a table as different countries write them: 1234.5, "1.234,5" or 1'234.5."""

import math
import re
from collections.abc import Iterable
from itertools import filterfalse

from routelab.errors import InputError

_NUMERAL = re.compile(r"([-+]?)([.,]?\d(?:[\d.,]|['\u2019\s](?=\d))*)(.*)", re.DOTALL)
_LARGEST = 1e30  # Past any real amount, and still far from overflowing in a product.
_GROUPING = r"['\u2019\s]"
_USUAL = re.compile(r"\d+(?:\.\d+)?")
_CLEAR_POINT = re.compile(r"(?![1-9]\d{0,2}\.\d{3}$)\d+\.\d+")
_THOUSANDS_IF_WHOLE = re.compile(r"[1-9]\d{0,2}[.,](?!000)\d{3}")
# The whole numeral, for each decimal mark. The other mark may part the thousands.
_FORMS = {
    ".": re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:(?:,|{_GROUPING})\d{{3}})+)(?:\.(\d*))?"),
    ",": re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:(?:\.|{_GROUPING})\d{{3}})+)(?:,(\d*))?"),
}


def amount(what: str, value: object, least: float = 0) -> float:
    """A number in a format that knows only the decimal point."""
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not (abs(number) < _LARGEST and number >= least):
        mend = f"Write a number{' of 0 or more' if least == 0 else ''}, as in 1250.5."
        raise InputError(f"{what} is {str(value)[:40]!r}. {mend}")
    return number


def _readings(cell: str) -> dict[str, str]:
    """`cell` in plain form, under each decimal mark with which it makes sense."""
    numeral = _NUMERAL.fullmatch(cell)
    if numeral is None:
        return {}
    sign, digits, unit = numeral.groups()
    readings = {}
    for mark, form in _FORMS.items():
        if match := form.fullmatch(digits):
            whole = re.sub(r"\D", "", match[1])
            readings[mark] = sign + whole + (f".{match[2]}" if match[2] else "") + unit
    return readings


class Numerals:
    """Reads one table's numbers. Its clear ones, such as 0,5, settle what 1,250 means."""

    def __init__(self, cells: Iterable[str], separator: str, whole: Iterable[str] = ()) -> None:
        """`whole` are those of the cells that can hold no fraction, so that 1,500 is 1500."""
        cells = set(cells)
        self._unusual = {cell: _readings(cell) for cell in filterfalse(_USUAL.fullmatch, cells)}
        self._marks = {
            mark for readings in self._unusual.values() if len(readings) == 1 for mark in readings
        }
        if any(map(_CLEAR_POINT.fullmatch, cells)):
            self._marks.add(".")
        if not self._marks:
            grouped = filter(_THOUSANDS_IF_WHOLE.fullmatch, set(whole))
            self._marks = {"." if "," in cell else "," for cell in grouped}
        # Commas between cells go with decimal points, unless the file shows otherwise.
        self._comma_separated = separator == ","
        self._has_points = "," not in self._marks and (self._comma_separated or bool(self._marks))

    def plain(self, cell: str) -> str:
        """One of the cells, with a decimal point and no grouping. Its unit is left as it is."""
        if cell not in self._unusual and (self._has_points or "." not in cell):
            return cell  # a trace has millions of these
        readings = self._unusual.get(cell) or _readings(cell)
        if len(set(readings.values())) <= 1:
            return next(iter(readings.values()), cell)
        if self._comma_separated and "." in cell:
            if self._has_points:
                return readings["."]
        elif len(self._marks) == 1:
            return readings[next(iter(self._marks))]
        larger, smaller = sorted(readings.values(), key=len)
        clear = re.sub(r"(\.\d+)", r"\g<1>0", smaller)
        raise InputError(
            f"{cell!r} could have a decimal mark or a thousands mark. Write {larger} or {clear}."
        )
