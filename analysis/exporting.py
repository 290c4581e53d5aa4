"""The report's charts and tables by name, and as files for a paper."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TypeVar

from routelab.analysis import report
from routelab.analysis.chart import Chart, converted, points_in
from routelab.analysis.saving import write
from routelab.analysis.table import Table
from routelab.errors import InputError, suggestion
from routelab.store import Results

Part = TypeVar("Part", Chart, Table)


class ByName(dict[str, Part]):
    def __missing__(self, name: str) -> Part:
        raise InputError(f"these results have no {name!r} of that kind. {suggestion(name, self)}")


def charts_of(results: Results) -> dict[str, Chart]:
    """Every chart of the report, by name."""
    return ByName(report.by_name(report.contents(results), "charts"))


def tables_of(results: Results) -> dict[str, Table]:
    """Every table of the report, by name."""
    return ByName(report.by_name(report.contents(results), "tables"))


def export(
    results: Results,
    folder: str | Path | None = None,
    *,
    only: Collection[str] = (),
    choose: Mapping[str, object] | None = None,
    width: str | None = None,
) -> dict[Path, str]:
    """Write each chart as SVG and PDF, and each table as CSV and LaTeX.

    `only` names the charts and tables wanted. `choose` sets the menus of the charts that have
    them, and goes into their files' names. Returns each file with its caption. Raises `InputError`.
    """
    points_in(width or "column")  # refused before any slow work
    shown, choose = report.contents(results), choose or {}
    charts, tables = (report.by_name(shown, kind) for kind in report.KINDS)
    only = [only] if isinstance(only, str) else only
    if only:
        for name in only:
            if name not in charts | tables:
                hint = suggestion(name, sorted(charts | tables))
                raise InputError(f"{results.folder}: it has no chart or table {name!r}. {hint}")
        charts, tables = ({x: each[x] for x in only if x in each} for each in (charts, tables))
    folder = results.export_folder if folder is None else folder
    return write_files(folder, _chosen(charts, choose), tables, width)


def write_files(
    folder: str | Path,
    charts: Mapping[str, Chart],
    tables: Mapping[str, Table],
    width: str | None = None,
) -> dict[Path, str]:
    """Returns each file with its caption."""
    written = {}
    for name, table in tables.items():
        for ending in (".csv", ".tex"):
            # Apart, so that no table can take the place of a result such as links.csv.
            written[table.save(Path(folder, "tables", name + ending))] = f"{table.title}."
    for name, chart in charts.items():
        svg = chart.svg(width)
        for ending in (".svg", ".pdf"):
            path = Path(folder, "charts", name + ending)
            written[write(path, converted(svg, ending))] = chart.caption
    return written


def _chosen(charts: dict[str, Chart], choices: Mapping[str, object]) -> dict[str, Chart]:
    """Each with the choices that it has menus for, and named after them."""
    keys = [key for chart in charts.values() for key in chart.options]
    for key in choices:
        if key not in keys:
            hint = suggestion(key, keys) if keys else "None of them has a menu."
            raise InputError(f"no chart to be written has the menu {key!r}. {hint}")
    chosen = {}
    for name, chart in charts.items():
        own = {key: option for key, option in choices.items() if key in chart.options}
        try:
            chart = chart.choose(own)
        except InputError as error:
            raise InputError(f"the chart {name}: {error}") from None
        words = [menu.word() for menu in chart.menus if menu.key in own]
        chosen["-".join([name, *words])] = chart
    return chosen
