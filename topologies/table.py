"""Tables in UTF-8 text, as people and spreadsheets save them.

The separator, a title above the header, empty rows and stray spaces make no difference. What could
be read in two ways is refused. This module knows nothing of what the columns mean.
"""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from routelab.errors import InputError

MAX_BYTES = 50_000_000
HEADER_WITHIN_LINES = 50
SEPARATORS = ",;\t|"

# A spreadsheet takes a leading = + - or @ for a formula, and we take # for a comment. An apostrophe
# in front keeps such a cell as text; a cell that already looks guarded gets one more.
_NEEDS_GUARD = re.compile(r"'*[=+\-@#]")
_SPREADSHEET_ERROR = re.compile(r"#N/A|#[A-Z/0]+[!?]")


class Row(NamedTuple):
    """One row's cells, in the header's order, and the line of the file where it starts."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """A header and the rows below it. Every row has a cell for each column."""

    path: Path
    separator: str
    header: Row
    rows: list[Row]

    def place(self, row: Row) -> str:
        return f"{self.path}, line {row.line}"


def guarded(text: str) -> str:
    """`text` as a cell that a spreadsheet shows as text and that `read_table` reads back."""
    return f"'{text}" if _NEEDS_GUARD.match(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NEEDS_GUARD.match(cell) else cell


def read_table(
    path: Path,
    is_heading: Callable[[str], bool],
    example: str,
    max_rows: int,
    is_matrix: bool = False,
) -> Table:
    """Read the table under the line that has the most cells for which `is_heading` holds.

    `example` is a good header, for messages. In a matrix, the first column holds the rows' names,
    and is kept even if it has no heading. Raises `InputError` with the file and line.
    """
    lines = io.StringIO(read_text(path)).readlines()
    found = _find_header(lines[:HEADER_WITHIN_LINES], is_heading, is_matrix)
    if found is None:
        raise InputError(
            f"{path} has no header with two known names. Start it with a line such as "
            f"{example}, with commas, semicolons, tabs or | between the columns."
        )
    header_index, separator = found
    for index, line in enumerate(lines[:header_index]):
        if _is_data(_split(line, separator)):
            raise InputError(
                f"{path}, line {index + 1}: this looks like data, but the header is below it, on "
                f"line {header_index + 1}. Move the header up, or delete this line."
            )
    below = _rows(path, lines, header_index, separator)
    table = Table(path, separator, header=next(below), rows=[])
    for row in below:
        if any(row.cells) and not _is_comment(table, row):
            table.rows.append(row)
        if len(table.rows) > max_rows:
            raise InputError(f"{path} is over the limit of {max_rows:,} rows. Use a smaller one.")
    if table.rows and not is_matrix:
        _move_units_into_header(table, is_heading)
    if not table.rows:
        raise InputError(
            f"{path} has a header but no rows. Add some below line {header_index + 1}."
        )
    _check_widths(table, ends_in_newline=lines[-1].endswith("\n"))
    return _named_columns(table, is_matrix)


def has_header(path: Path, is_heading: Callable[[str], bool]) -> bool:
    lines = read_text(path).split("\n", HEADER_WITHIN_LINES)[:HEADER_WITHIN_LINES]
    return _find_header(lines, is_heading, is_matrix=False) is not None


def read_bytes(path: Path) -> bytes:
    """The content of a file that is neither empty nor too large."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES:,} bytes. Use a smaller one.")
    if not data.removeprefix(codecs.BOM_UTF8).strip():
        raise InputError(f"{path} is empty. Check that it was saved or fetched in full.")
    return data


def read_text(path: Path) -> str:
    try:
        text = io.TextIOWrapper(io.BytesIO(read_bytes(path)), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        form = '"CSV UTF-8"' if path.suffix.lower() == ".csv" else "UTF-8"
        raise InputError(
            f"{path}, line {line}: this is not UTF-8 text. Save the file as {form}."
        ) from None
    # "ü" may be stored as one character or as two, and must name the same thing either way.
    return unicodedata.normalize("NFC", text)


def _split(line: str, separator: str) -> list[str]:
    """A rough split, good enough to tell a header from a title."""
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        cells = line.split(separator)
    return [unguarded(cell.strip()) for cell in cells]


def _find_header(
    lines: list[str], is_heading: Callable[[str], bool], is_matrix: bool
) -> tuple[int, str] | None:
    def score(cells: list[str]) -> int:
        # Where names are numbers, the rows of a matrix hold some too, and may hold one twice.
        return sum(map(is_heading, set(cells[:100]) if is_matrix else cells[:100]))

    scores = {
        (index, separator): score(_split(line, separator))
        for index, line in enumerate(lines)
        for separator in SEPARATORS
    }
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] >= 2 else None


def _is_data(cells: list[str]) -> bool:
    """Whether a line has too many cells and numbers to be a title or a remark."""
    numbers = sum(bool(re.match(r"[-+.]?\d", cell)) for cell in cells)
    return numbers >= 2 and sum(map(bool, cells)) >= 4


def _is_comment(table: Table, row: Row) -> bool:
    is_comment = row.cells[0].startswith("#") and not _SPREADSHEET_ERROR.fullmatch(row.cells[0])
    if is_comment and _is_data(row.cells):
        raise InputError(
            f"{table.place(row)}: {row.cells[0]!r} could start a comment or be a name. "
            "Delete the line, or put an apostrophe before the # to keep it."
        )
    return is_comment


def _rows(path: Path, lines: list[str], start: int, separator: str) -> Iterator[Row]:
    # Without `strict`, a quote that is never closed would swallow the rest of the file.
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            yield Row(line, list(map(str.strip, cells)))
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: this row cannot be split into cells ({error}). "
            "Check that each quote is closed, right before a separator."
        ) from None


def _move_units_into_header(table: Table, is_heading: Callable[[str], bool]) -> None:
    """Treat a first row such as `,,Mbps,ms` as a part of the header."""
    headings, units = table.header.cells, table.rows[0].cells
    joined = {
        index: _with_unit(heading, unit.strip("()[]"))
        for index, (heading, unit) in enumerate(zip(headings, units, strict=False))
        if unit.strip("-")
    }
    has_units = any(map(is_heading, joined.values())) or not joined  # or only dashes
    if has_units and not re.search(r"\d", "".join(units)):
        headings[:] = [joined.get(index, heading) for index, heading in enumerate(headings)]
        del table.rows[0]


def _with_unit(heading: str, unit: str) -> str:
    return heading if unit in re.split(r"[\s_()\[\]]", heading) else f"{heading} ({unit})"


def _check_widths(table: Table, ends_in_newline: bool) -> None:
    """Refuse the rows whose cells may have slipped into other columns, or been cut off."""
    headings = table.header.cells
    narrowest = min(len(row.cells) for row in table.rows)
    surely_fits = len(headings) if all(headings[1:]) else 0
    for row in table.rows:
        if len(row.cells) <= surely_fits:
            continue
        # The first column may be unnamed: pandas and R put row numbers there.
        named = (index < len(headings) and headings[index] for index in range(1, len(row.cells)))
        stray = any(cell and not name for cell, name in zip(row.cells[1:], named, strict=True))
        if stray or len(row.cells) > max(len(headings), narrowest):
            raise InputError(
                f"{table.place(row)}: this row has more cells than the header has names. Name "
                f"every column, and put quotes round a value that holds {table.separator!r}."
            )
    last = table.rows[-1]
    if not ends_in_newline and any(headings[len(last.cells) :]):
        raise InputError(
            f"{table.place(last)}: the file ends in the middle of this row. "
            "Complete the row, or check that the file was not cut off."
        )


def _named_columns(table: Table, keep_first: bool) -> Table:
    """`table` with its named columns only, short rows filled up, and guards taken off."""
    named = [index for index, heading in enumerate(table.header.cells) if heading]
    named = sorted({0, *named}) if keep_first else named

    every_row = [row.cells for row in (table.header, *table.rows)]
    if {*map(len, every_row)} == {len(named)} and "'" not in "".join(map("".join, every_row)):
        return table  # as it usually is, with millions of rows if it is a trace

    def tidy(row: Row) -> Row:
        cells = [row.cells[index] if index < len(row.cells) else "" for index in named]
        return Row(row.line, [unguarded(cell) for cell in cells])

    return Table(table.path, table.separator, tidy(table.header), list(map(tidy, table.rows)))
