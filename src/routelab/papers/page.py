"""The report of a reproduction: one HTML file that opens offline. `report.html` has its text."""

from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pandas as pd

from routelab.analysis import Chart, Table, vega
from routelab.analysis.pages import template
from routelab.analysis.saving import write
from routelab.analysis.table import Column, text
from routelab.papers.cpn.experiments import OPTIMAL
from routelab.papers.paper import Exhibit, Paper, Studies
from routelab.papers.verdicts import Verdict

SHORTENED = "Not full size: these runs are too few and too short to judge the papers by."


def write_page(
    path: Path,
    papers: Sequence[Paper[Any]],
    claims: pd.DataFrame,
    exhibits: Mapping[str, Sequence[Exhibit]],
    results: Mapping[str, Studies],
    is_quick: bool,
) -> None:
    totals, studies = _totals_table(claims), _studies_table(results)
    names = {id(x.part): f"{paper}-{x.name}" for paper, own in exhibits.items() for x in own}
    names |= {id(totals): "verdicts", id(studies): "studies"}
    source = (resources.files("routelab.papers") / "report.html").read_text(encoding="utf-8")
    page = template("page.html").environment.from_string(source)
    content = page.render(
        scenario=SimpleNamespace(name="The papers' claims, tested", description=""),
        point=None,
        remarks=[SHORTENED] if is_quick else [],
        tables={"failed_runs": None, "totals": totals, "studies": studies},
        script=vega.drawing_script(),
        name_of=lambda part: names[id(part)],
        is_chart=lambda part: isinstance(part, Chart),
        papers=papers,
        claims=claims,
        exhibits=exhibits,
        kinds={str(verdict): verdict.name.lower() for verdict in Verdict},
        optimal=f"{OPTIMAL:.0%}",
    )
    write(path, content.encode())


def _totals_table(claims: pd.DataFrame) -> Table:
    verdicts = [*map(str, Verdict)]
    counts = pd.crosstab(claims["paper"], claims["verdict"])
    counts = counts.reindex(claims["paper"].unique(), columns=verdicts, fill_value=0)
    columns = [text("Paper", "paper"), *(Column(x.capitalize(), x, str) for x in verdicts)]
    return Table("The verdicts", counts.rename_axis("paper").reset_index(), columns)


def _studies_table(results: Mapping[str, Studies]) -> Table:
    rows = []
    for paper, studies in results.items():
        for name, study in studies.items():
            entries, seeds = study.summary["label"].unique(), study.summary["seed"].nunique()
            rows.append((paper, name, ", ".join(entries), study.scenario.duration, seeds))
    frame = pd.DataFrame(rows, columns=["Paper", "Study", "Entries", "Length", "Seeds"])
    return Table.of("The studies", frame)
