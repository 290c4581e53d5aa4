"""A table: its numbers as a frame or as CSV, and its text for the report or for LaTeX."""

import csv
import io
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from routelab.analysis import latex
from routelab.analysis.pages import template
from routelab.analysis.saving import save_as
from routelab.analysis.wording import NOTHING, count, number
from routelab.topologies.table import guarded


@dataclass(frozen=True)
class Column:
    """A column as it is read. `show` makes a cell's text from the values of `fields`."""

    heading: str
    fields: str | Sequence[str]
    show: Callable[..., str] = number
    is_text: bool = False

    @property
    def names(self) -> Sequence[str]:
        return [self.fields] if isinstance(self.fields, str) else self.fields


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        return guarded(value)
    return "" if pd.isna(value) is True else value


def _as_text(value: Any) -> str:
    return NOTHING if pd.isna(value) is True else str(value)


def text(heading: str, fields: str | Sequence[str], show: Callable[..., str] = _as_text) -> Column:
    return Column(heading, fields, show, is_text=True)


def _plain_column(name: Any, kind: str) -> Column:
    """`kind` is numpy's letter for its type."""
    if kind in "fiu":
        return Column(name, name, number if kind == "f" else count)
    return text(name, name)


@dataclass(frozen=True, eq=False)
class Table:
    title: str
    data: pd.DataFrame = field(repr=False)
    columns: Sequence[Column] = field(repr=False)
    has_titles: bool = field(default=False, repr=False)
    """The first column is long, so each of its values gets a line above its rows."""
    most_rows: int | None = field(default=None, repr=False)
    """Of text. The frame and the CSV have them all."""
    central: frozenset[str] = field(default=frozenset(), repr=False)
    """The entries that its text marks as central policies."""

    @classmethod
    def of(cls, title: str, frame: pd.DataFrame) -> "Table":
        """With a column for each of the frame's, and for its index if that has a name."""
        frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
        return cls(title, frame, [_plain_column(name, frame[name].dtype.kind) for name in frame])

    @classmethod
    def of_facts(cls, title: str, facts: Mapping[str, Iterable[str]]) -> "Table":
        """Lines of text about each of some subjects, with no headings."""
        rows = [(subject, line) for subject, lines in facts.items() for line in lines]
        frame = pd.DataFrame(rows, columns=["subject", "fact"])
        return cls(title, frame, [text("", "subject"), text("", "fact")])

    def __len__(self) -> int:
        return len(self.data)

    @property
    def frame(self) -> pd.DataFrame:
        """The numbers, unrounded."""
        return self.data.reindex(columns=[*self._values]).reset_index(drop=True)

    @cached_property
    def _values(self) -> dict[str, list[Any]]:
        names = dict.fromkeys(name for column in self.columns for name in column.names)
        return {
            x: self.data[x].tolist() if x in self.data else [math.nan] * len(self) for x in names
        }

    @cached_property
    def _cells(self) -> list[tuple[Column, list[str]]]:
        """Of the columns that have something to show."""
        values = {name: each[: self.most_rows] for name, each in self._values.items()}
        shown = []
        for column in self.columns:
            cells = list(map(column.show, *(values[name] for name in column.names)))
            if any(cell != NOTHING for cell in cells):
                shown.append((column, cells))
        return shown

    @property
    def shown(self) -> list[Column]:
        return [column for column, _ in self._cells]

    @property
    def rows(self) -> list[tuple[str, ...]]:
        marks = {label: f"{label} (central)" for label in self.central}
        columns = ([marks.get(cell, cell) for cell in cells] for _, cells in self._cells)
        return list(zip(*columns, strict=True))

    def csv(self) -> str:
        file = io.StringIO()
        rows = [list(self._values), *zip(*self._values.values(), strict=True)]
        csv.writer(file, lineterminator="\n").writerows(map(_csv_cell, row) for row in rows)
        return file.getvalue()

    def latex(self) -> str:
        headings = [column.heading for column in self.shown]
        is_text = [column.is_text for column in self.shown]
        return latex.tabular(headings, is_text, self.rows, self.has_titles)

    def save(self, path: str | Path) -> Path:
        """As CSV or LaTeX, by the file's ending. Raises `InputError`."""
        return save_as(
            path,
            {
                ".csv": lambda: self.csv().encode(errors="replace"),
                ".tex": lambda: self.latex().encode(errors="replace"),
            },
        )

    def _repr_html_(self) -> Any:
        return template("grid.html").module.grid(self)  # type: ignore[attr-defined]
