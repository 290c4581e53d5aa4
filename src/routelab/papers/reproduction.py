"""Running the papers' studies, judging their claims, and writing what was found."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from routelab.analysis import Chart, Table
from routelab.analysis.exporting import write_files
from routelab.errors import InputError, suggestion
from routelab.papers import ants, cpn, shaping
from routelab.papers.page import SHORTENED, write_page
from routelab.papers.paper import Exhibit, Paper
from routelab.store import Results
from routelab.study import Study
from routelab.study.study import DEFAULT_PARENT, OnProgress

PAPERS: dict[str, Paper[Any]] = {x.PAPER.name: x.PAPER for x in (cpn, ants, shaping)}
REPORT, CLAIMS, STUDIES = "report.html", "claims.csv", "studies"

Watcher = Callable[[Study], AbstractContextManager[OnProgress | None]]


@dataclass(frozen=True)
class Reproduced:
    folder: Path
    claims: pd.DataFrame = field(repr=False)
    """The rows of `claims.csv`, indexed as in "cpn/finds-soon"."""
    charts: dict[str, Chart] = field(repr=False)
    """By names such as "cpn/figure-4"."""
    tables: dict[str, Table] = field(repr=False)
    studies: dict[str, Results] = field(repr=False)
    """By the name of each one's scenario."""

    @property
    def report_path(self) -> Path:
        return self.folder / REPORT

    @property
    def claims_path(self) -> Path:
        return self.folder / CLAIMS


class Reproduction:
    """The studies of some papers, or of all. Building one checks them and writes nothing.

    Runs that the folder already has are kept, unless `rerun`.
    """

    def __init__(
        self,
        papers: str | Sequence[str] = (),
        *,
        out: str | Path | None = None,
        jobs: int | None = None,
        quick: bool = False,
        rerun: bool = False,
    ) -> None:
        names = [papers] if isinstance(papers, str) else [*papers] or [*PAPERS]
        for name in names:
            if name not in PAPERS:
                raise InputError(f"there is no paper {name!r}. {suggestion(name, PAPERS)}")
        self.quick = quick
        self.folder = Path(out or DEFAULT_PARENT / ("papers-quick" if quick else "papers"))
        self._check_folder()
        self.studies = {
            name: [
                Study(each, out=self.folder / name / STUDIES / each.name, jobs=jobs, rerun=rerun)
                for each in paper.scenarios(quick)
            ]
            for name, paper in PAPERS.items()
            if name in names
        }
        """By paper."""

    def run(self, watcher: Watcher = lambda study: nullcontext()) -> Reproduced:
        """Each study runs inside `watcher(study)`, which may give what hears of its progress."""
        results: dict[str, dict[str, Results]] = {name: {} for name in self.studies}
        for name, studies in self.studies.items():
            for study in studies:
                with watcher(study) as on_progress:
                    done = study.run(report=False, on_progress=on_progress)
                results[name][study.scenario.name] = done
        return write_findings(self.folder, results, self.quick)

    def _check_folder(self) -> None:
        try:
            is_ours = any((self.folder / name / STUDIES).is_dir() for name in PAPERS)
            taken = [name for name in (REPORT, CLAIMS) if (self.folder / name).exists()]
            if self.folder.is_file():
                objection = "it is a file"
            elif taken and not is_ours:
                objection = f"it has a {taken[0]} that `routelab reproduce` did not write"
            else:
                return
        except OSError as error:
            objection = f"it cannot be used: {error.strerror}"
        raise InputError(f"{self.folder}: {objection}. Name another folder with --out.")


def write_findings(folder: Path, results: dict[str, dict[str, Results]], quick: bool) -> Reproduced:
    """From finished studies, by paper and name."""
    judged, exhibits = [], dict[str, list[Exhibit]]()
    for name, studies in results.items():
        paper = PAPERS[name]
        evidence = paper.measure(studies)
        judged.append(paper.claims(evidence))
        exhibits[name] = [*paper.exhibits(evidence, studies)]
    claims = pd.concat(judged)
    write_page(folder / REPORT, [PAPERS[x] for x in results], claims, exhibits, results, quick)
    if quick:
        claims["remarks"] = f"{SHORTENED} " + claims["remarks"]
    Table.of("The papers' claims", claims).save(folder / CLAIMS)

    found = Reproduced(folder, claims, charts={}, tables={}, studies={})
    for name, own in exhibits.items():
        charts = {x.name: x.part for x in own if isinstance(x.part, Chart)}
        tables = {x.name: x.part for x in own if isinstance(x.part, Table)}
        tables["claims"] = _short_table(claims[claims["paper"] == name])
        write_files(folder / name, charts, tables)
        found.studies.update(results[name])
        found.charts.update({f"{name}/{x}": chart for x, chart in charts.items()})
        found.tables.update({f"{name}/{x}": table for x, table in tables.items()})
    return found


def _short_table(claims: pd.DataFrame) -> Table:
    return Table.of("The verdicts", claims[["claim", "verdict"]].rename(columns=str.capitalize))


def reproduce(
    papers: str | Sequence[str] = (),
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    quick: bool = False,
    rerun: bool = False,
) -> Reproduced:
    """Do what `routelab reproduce` does, silently. Raises `InputError` or `RunError`."""
    return Reproduction(papers, out=out, jobs=jobs, quick=quick, rerun=rerun).run()
