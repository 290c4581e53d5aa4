"""How an entry looks in a chart.

Each has its own colour, marker and dashes, so that it can be told apart without its colour.
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

COLOURS = ("#004488", "#e69f00", "#cc3311", "#66ccee", "#663333", "#7b68ee", "#66aa66")
"""Chosen to stay apart, and apart from the baseline's grey, in each kind of colour blindness."""
BASELINE_COLOUR, INK, FAINT = "#8a8a8a", "#1b1b1b", "#d4d4d4"
LOAD_COLOURS = ("#c5cdd6", "#5ba3d9", "#1f5fa8", "#2a0a4a")
"""From idle to the busiest, each darker than the one before."""
CHANGED_COLOUR = "#f7dc9f"
SOLID = (1, 0)
DASHES = (SOLID, (6, 2), (2, 2), (8, 2, 2, 2), (12, 3))
LEAST, OPTIMUM, EQUILIBRIUM = "least possible", "optimum", "equilibrium"
REFERENCES = {LEAST: (1.5, 3), OPTIMUM: (10, 4), EQUILIBRIUM: (6, 3, 1.5, 3)}
"""The black lines that entries are held against, with their dashes."""

Outline = Sequence[complex]
"""Corners about the origin, with y downwards."""


def _polygon(corners: int, radius: float, first_degrees: float) -> Outline:
    angles = np.radians(first_degrees + np.arange(corners) * 360 / corners)
    return list(radius * np.exp(1j * angles))


_PLUS = [
    turn * 1j**quarter for quarter in range(4) for turn in (0.4 - 0.4j, 1.2 - 0.4j, 1.2 + 0.4j)
]
OUTLINES = (
    _polygon(20, 1, 0),
    _polygon(3, 1.35, -90),
    _polygon(4, 1.25, 0),
    _polygon(3, 1.35, 90),
    _PLUS,
    _polygon(3, 1.35, 180),
    [corner * 1j**0.5 for corner in _PLUS],
    _polygon(3, 1.35, 0),
)
"""Not as many as the colours or the dashes, so that later entries get new combinations."""
_SQUARE = _polygon(4, 1.2, 45)


def key_width(has_line: bool) -> int:
    """Of an entry's sign in a legend, in pixels."""
    return 34 if has_line else 12


class Style(NamedTuple):
    colour: str
    dashes: Sequence[float]
    outline: Outline = ()

    def marker(self) -> str:
        return _path([self.outline])

    def key(self, has_line: bool) -> str:
        """The path of its sign in a legend: the marker on a piece of the line.

        Where there are no lines, a reference is an upright tick.
        """
        half = key_width(has_line) // 2
        parts = [[4 * corner for corner in self.outline]]
        if not has_line and not self.outline:
            parts.append([-0.75 - 6j, 0.75 - 6j, 0.75 + 6j, -0.75 + 6j])
        elif has_line:
            edges = np.cumsum([-half, *list(self.dashes) * 2 * half])
            spans = edges.clip(max=half)[:-1].reshape(-1, 2).tolist()
            for start, end in [(-half, half)] if self.dashes == SOLID else spans:
                if start < end:
                    parts.append([start - 0.75j, end - 0.75j, end + 0.75j, start + 0.75j])
        return _path([corner / half for corner in part] for part in parts)


def of_entries(labels: Sequence[str], baseline: str | None) -> list[Style]:
    """A style for each label, and then one for each of `REFERENCES`."""
    others = map(Style, *map(itertools.cycle, (COLOURS, DASHES, OUTLINES)))
    return [
        *(
            Style(BASELINE_COLOUR, SOLID, _SQUARE) if x == baseline else next(others)
            for x in labels
        ),
        *(Style(INK, dashes) for dashes in REFERENCES.values()),
    ]


def _path(outlines: Iterable[Outline]) -> str:
    corners = ("L".join(f"{z.real:.3f},{z.imag:.3f}" for z in each) for each in outlines if each)
    return "".join(f"M{each}Z" for each in corners) or "M0,0"
