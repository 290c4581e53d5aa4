"""Tables of demands: a row for each pair, or a square matrix with a row for each source."""

import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from routelab.errors import InputError, nearest
from routelab.topologies.formats.common import MAX_DEMANDS, Demand, DemandList, too_many
from routelab.topologies.headings import Heading, capitals_note, is_bare, read_heading
from routelab.topologies.numerals import Numerals, amount
from routelab.topologies.table import Row, Table, has_header, read_table
from routelab.units import BANDWIDTH, bits_per_second

_EXAMPLE = "source,destination,rate (or, for a matrix, an empty cell and the routers' names)"
_OTHER_NAMES = {
    "source": re.compile(r"^(origin|ingress)$", re.IGNORECASE),
    "target": re.compile(r"^(egress|sink)$", re.IGNORECASE),
    "rate": re.compile(r"^(demand[ _]?value|demand|traffic|volume|value|load)", re.IGNORECASE),
}
_UNIT = re.compile(r"((rate|demand|traffic)[ _])?units?", re.IGNORECASE)
_NO_TRAFFIC = ("", "-", "\N{EN DASH}", "\N{EM DASH}")
_TOTAL = re.compile(r"(grand )?(total|sum)s?:?|all", re.IGNORECASE)


class _Cell(NamedTuple):
    source: str
    destination: str
    text: str
    row: Row
    unit: str = ""
    """From a column of units."""


class _Routers:
    """The topology's names. A table may write one in another case, if only one router fits."""

    def __init__(self, names: Collection[str]) -> None:
        counts = Counter(name.casefold() for name in names)
        self.names = set(names)
        self._folded = {name.casefold(): name for name in names if counts[name.casefold()] == 1}

    def spelled(self, text: str) -> str:
        return text if text in self.names else self._folded.get(text.casefold(), text)

    def has(self, text: str) -> bool:
        return self.spelled(text) in self.names

    def is_total(self, text: str) -> bool:
        return not self.has(text) and _TOTAL.fullmatch(text) is not None


def read_demand_table(path: Path, names: Collection[str]) -> DemandList:
    routers = _Routers(names)
    names_ends = has_header(path, lambda text: _field(text) in ("source", "target"))
    if names_ends or not has_header(path, routers.has):
        table = read_table(path, lambda text: _field(text) is not None, _EXAMPLE, MAX_DEMANDS)
        return _long_form(table, routers)
    return _matrix(read_table(path, routers.has, _EXAMPLE, MAX_DEMANDS, is_matrix=True), routers)


def _in_link_terms(text: str) -> str:
    """The heading as a table of links would have it: "Demand (Mb/s)" is "rate (Mb/s)"."""
    if BANDWIDTH.factor(text.strip("()[] ").lower()):
        text = f"{'RATE' if text.isupper() else 'rate'} {text}"
    for name, others in _OTHER_NAMES.items():
        text = others.sub(name.upper() if text.isupper() else name, text)
    return text


def _field(text: str) -> str | None:
    heading = read_heading(_in_link_terms(text))
    return heading.field if heading else None


def _long_form(table: Table, routers: _Routers) -> DemandList:
    fields = list(map(_field, table.header.cells))
    for field, word in (("source", "source"), ("target", "destination"), ("bandwidth", "rate")):
        if fields.count(field) != 1:
            raise InputError(
                f"{table.place(table.header)}: exactly one column must give the {word}, "
                "as in source,destination,rate (Mb/s)."
            )
    source, target, rate = map(fields.index, ("source", "target", "bandwidth"))
    units = [index for index, text in enumerate(table.header.cells) if _UNIT.fullmatch(text)][:1]
    cells = []
    line_of_pair: dict[tuple[str, str], int] = {}
    for row in table.rows:
        pair = routers.spelled(row.cells[source]), routers.spelled(row.cells[target])
        if not all(pair) and any(map(routers.is_total, pair)):
            continue
        if not all(pair) or not (row.cells[rate] or pair[0] == pair[1]):
            raise InputError(f"{table.place(row)}: a cell is empty. Fill it in, or delete the row.")
        if (first := line_of_pair.setdefault(pair, row.line)) != row.line:
            raise InputError(
                f"{table.place(row)}: the demand from {pair[0]!r} to {pair[1]!r} is already on "
                f"line {first}. Keep one row."
            )
        cells.append(_Cell(*pair, row.cells[rate], row, *(row.cells[index] for index in units)))
    used = (source, target, rate, *units)
    ignored = [text for index, text in enumerate(table.header.cells) if index not in used]
    return _rates(table, cells, _in_link_terms(table.header.cells[rate]), ignored)


def _matrix(table: Table, routers: _Routers) -> DemandList:
    header = table.header.cells
    # The rows' names are in the first column that holds a router without being headed by one.
    naming = (n for n, text in enumerate(header) if not routers.has(text))
    side = next((n for n in naming if routers.has(table.rows[0].cells[n])), 0)
    rows = [row for row in table.rows if not routers.is_total(row.cells[side])]
    down = [routers.spelled(row.cells[side]) for row in rows]
    others = {index: text for index, text in enumerate(header) if index != side}
    along = {n: routers.spelled(x) for n, x in others.items() if routers.has(x) or x in down}
    ignored = {index: text for index, text in others.items() if index not in along}
    # A column of remarks is harmless, but one of numbers may be a router's under a wrong name.
    doubtful = [
        text
        for index, text in ignored.items()
        if not routers.is_total(text) and any(row.cells[index][:1].isdigit() for row in rows)
    ]
    if len(rows) * len(along) > MAX_DEMANDS:
        raise too_many(table.path, MAX_DEMANDS, "demands")
    # A pivot table has rows only for those that send, and columns only for those that receive.
    is_pivot = all(map(routers.has, down)) and not doubtful and not {*down} <= {*along.values()}
    _check_names(table, list(along.values()), list(zip(down, rows, strict=True)), not is_pivot)
    for text in doubtful:
        if hint := nearest(text, sorted(routers.names - {*along.values()})):
            raise InputError(
                f"{table.place(table.header)}: there is no router {text!r}.{hint} If the column "
                "holds no demands, remove it."
            )
    is_turned = _is_turned(table, header[side])

    cells = []
    for name, row in zip(down, rows, strict=True):
        for index, other in along.items():
            if other != name or row.cells[index][:1].isdigit():  # The diagonal may hold an x.
                ends = (other, name) if is_turned else (name, other)
                cells.append(_Cell(*ends, row.cells[index], row))
    words = re.split(r"[\s_()\[\],]", header[side])
    units = (_in_link_terms(word) for word in words if BANDWIDTH.factor(word.lower()))
    found = _rates(table, cells, next(units, ""), list(ignored.values()))
    found.notes.append(f"Each row of the matrix is a {'destination' if is_turned else 'source'}.")
    return found


def _is_turned(table: Table, corner: str) -> bool:
    """Whether the rows are destinations, as a corner such as "to/from" says."""
    ends = [_field(word) for word in re.findall("[A-Za-z]+", corner)]
    ends = [end for end in ends if end in ("source", "target")]
    if ends == ["target"]:
        raise InputError(
            f"{table.place(table.header)}: {corner!r} could name the rows or the columns. "
            'Write "from/to" if each row is a source, or "to/from" if it is a destination.'
        )
    return ends[:1] == ["target"]


def _check_names(
    table: Table, along: list[str], down: list[tuple[str, Row]], is_square: bool
) -> None:
    """A matrix that lacks a row or a column would otherwise read as less traffic."""
    columns, seen = set(along), set()
    if len(columns) < len(along):
        raise InputError(f"{table.place(table.header)}: two columns have one name. Keep one.")
    for name, row in down:
        if name in seen or (is_square and name not in columns):
            problem = "has a row already" if name in seen else "names no column"
            raise InputError(
                f"{table.place(row)}: {name!r} {problem}. A matrix has the same routers "
                "down its first column as along its header."
            )
        seen.add(name)
    if is_square and (missing := [name for name in along if name not in seen]):
        raise InputError(
            f"{table.path}: the matrix has a column for {missing[0]!r}, but no row. "
            "Add the row, or check that the file was not cut off."
        )


def _rates(table: Table, cells: list[_Cell], title: str, ignored: list[str]) -> DemandList:
    """`title` is the heading that may give the unit."""
    cells = [cell for cell in cells if cell.text not in _NO_TRAFFIC]
    numerals = Numerals((cell.text for cell in cells), table.separator)
    heading = read_heading(title) or Heading("bandwidth", "")
    rates: dict[tuple[str, str], float] = {}
    first_bare, has_unit = None, False
    for cell in cells:
        if (key := (cell.text, cell.unit)) in rates:
            continue
        try:
            own = heading._replace(unit=f" {cell.unit}") if cell.unit else heading
            text = own.with_unit(numerals.plain(cell.text))
            lacks_unit = is_bare(text)
            rates[key] = amount("the rate", text) if lacks_unit else bits_per_second(text)
        except InputError as error:
            raise InputError(f"{table.place(cell.row)}: {error}") from None
        has_unit |= not lacks_unit
        if lacks_unit and rates[key] and first_bare is None:
            first_bare = cell
    if has_unit and first_bare:
        raise InputError(
            f"{table.place(first_bare.row)}: {first_bare.text!r} has no unit, but other rates "
            "have. Give it one."
        )
    demands = [Demand(x.source, x.destination, rates[x.text, x.unit], x.row.line) for x in cells]
    notes = list(capitals_note([title]))
    if ignored := [text for text in ignored if text]:
        notes.append(f"These columns of demands are not used: {', '.join(ignored)}.")
    return DemandList(demands, notes, has_unit)
