"""The report: one HTML file that opens offline. `templates/` has its text and its order."""

import importlib
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from routelab.analysis import (
    agreement,
    comparisons,
    emulation,
    flow_charts,
    map_data,
    own_metrics,
    periods,
    restless,
    route_map,
    route_use,
    settling,
    setup,
    shaping,
    shaping_charts,
    sweep_report,
    tables,
    time_charts,
    vega,
    yardsticks,
)
from routelab.analysis.failed_runs import failures_table
from routelab.analysis.findings import Findings
from routelab.analysis.layout import has_coordinates
from routelab.analysis.pages import compile_all, template
from routelab.analysis.sums import sums_of
from routelab.analysis.verdict import verdicts
from routelab.scenarios.sweeps import describe
from routelab.store import Results
from routelab.store.files import replacing
from routelab.units import format_time

KINDS = ("charts", "tables")
_QUOTED = {
    # The text quotes the very constants that the analysis uses.
    "fewest_seeds_alike": comparisons.FEWEST_SEEDS_ALIKE,
    "negligible_points": comparisons.NEGLIGIBLE_POINTS,
    "negligible_share": f"{comparisons.NEGLIGIBLE_SHARE:.0%}",
    "start_up_share": f"{periods.START_UP_SHARE:.0%}",
    "near_best": f"{route_use.NEAR_BEST:.0%}",
    "hold_share": f"{settling.HOLD_SHARE:.0%}",
    "most_event_periods": periods.MOST_EVENT_PERIODS,
    "most_events_marked": time_charts.MOST_EVENTS_MARKED,
    "most_lost_percent": f"{yardsticks.MOST_LOST_PERCENT:g}%",
    "ports_shown": shaping_charts.PORTS_SHOWN,
    "most_flows": flow_charts.MOST_FLOWS,
    "least_percent": map_data.LEAST_PERCENT,
}


def write_report(results: Results) -> Path:
    """Write `report.html` in the results' folder, and return its path.

    That of one point of a sweep goes in `points/`.
    """
    shown = contents(results)
    names = {id(part): name for kind in KINDS for name, part in by_name(shown, kind).items()}
    remarks = [*results.warnings(), *results.manifest.remarks]
    page = template(shown["template"]).render(
        scenario=(results.at(1) if results.manifest.is_sweep else results).scenario,
        point=results.point and f"{results.point}: {describe(results.manifest.points[0].values)}",
        remarks=[*remarks, *shaping.untrained_remarks(results)],
        script=vega.drawing_script() if shown["backends"] else None,
        name_of=lambda part: names[id(part)],
        **shown,
        **_QUOTED,
    )
    results.report_path.parent.mkdir(exist_ok=True)
    with replacing(results.report_path) as partial:
        partial.write_bytes(page.encode(errors="replace"))
    return results.report_path


def prepare() -> None:
    """Do what every report needs, for a caller that has time to spare before its results come."""
    importlib.import_module("scipy.sparse")
    compile_all()


def contents(results: Results) -> dict[str, Any]:
    """What the template is given. It has `tables`, and each of its `backends` has both kinds."""
    compared = results.comparable
    found: dict[str, Any] = {"template": "no_runs.html", "backends": [], "tables": {}}
    if compared.manifest.runs and results.manifest.is_sweep:
        found = {"template": "sweep.html", **sweep_report.contents(results)}
    elif compared.manifest.runs:
        found = {"template": "report.html", **_contents(compared)}
    found["tables"] |= {
        "failed_runs": failures_table(results),
        "timing": emulation.timing_table(results),
    }
    central = frozenset(entry.label for entry in results.manifest.entries if entry.is_central)
    for own in (found["tables"], *(backend.tables for backend in found["backends"])):
        own |= {name: replace(each, central=central) for name, each in own.items() if each}
    return found


def by_name(shown: dict[str, Any], kind: str) -> dict[str, Any]:
    """The "charts" or the "tables" that are not empty. A later backend's end in its name."""
    parts = {
        f"{name}-{backend.name}" if number else name: part
        for number, backend in enumerate(shown["backends"])
        for name, part in getattr(backend, kind).items()
    }
    return {name: part for name, part in (parts | shown.get(kind, {})).items() if part}


def _contents(results: Results) -> dict[str, Any]:
    scenario, sums = results.scenario, sums_of(results)
    event_times = periods.event_numbers(scenario)
    all_findings = Findings.of_each_backend(results)
    agreed, is_loaded = agreement.section(all_findings), not results.yardsticks.empty
    return {
        "backends": [_sections(findings) for findings in all_findings],
        "agreement": agreed and agreed.sentences,
        "tables": {
            "agreement": agreed and agreed.table,
            "load": yardsticks.load_table(results) if is_loaded else None,
            "entries": setup.entries_table(results),
            "setup": setup.setup_table(results),
        },
        "caveats": yardsticks.caveats(results) if is_loaded else [],
        "restless": restless.sentences(results),
        "flow_count": len(sums.plan.streams),
        "event_count": len(event_times),
        "has_warmup": sums.plan.warmup > 0,
        "is_off_grid": any(time % sums.plan.sample for time in (sums.plan.warmup, *event_times)),
        "is_geographic": has_coordinates(scenario.topology),
        "step": format_time(sums.intervals_in_a_step * sums.plan.sample),
        "joined_samples": sums.intervals_in_a_step,
    }


def _sections(findings: Findings) -> SimpleNamespace:
    """What the report shows of one backend."""
    routes = route_map.RouteMap(findings)
    is_shaped = any(entry.is_shaped for entry in findings.results.manifest.entries)
    return SimpleNamespace(
        name=findings.backend,
        seeds=len(findings.seeds),
        labels=findings.labels,
        tests=int(findings.compared["p_value"].count()),
        verdicts=verdicts(findings),
        map_thinned=routes.thinned(),
        tables={
            "means": tables.means_table(findings),
            "differences": tables.differences_table(findings),
            "transfers": tables.transfers_table(findings),
            "metrics": own_metrics.metrics_table(findings),
            "commands": emulation.commands_table(findings),
            "shaping": shaping.shaping_table(findings) if is_shaped else None,
            "optimum": yardsticks.distance_table(findings),
            "settling": tables.settling_table(findings),
            "reaction": tables.reaction_table(findings),
            "loss": tables.loss_table(findings),
            "spread": tables.spread_table(findings),
            "links": tables.links_table(findings),
        },
        charts={
            **(shaping_charts.ShapingCharts(findings).by_name() if is_shaped else {}),
            "optimum": time_charts.yardsticks_chart(findings),
            "delay": time_charts.delay_chart(findings),
            "round_trip": time_charts.round_trip_chart(findings),
            "loss": time_charts.loss_chart(findings),
            "flows": flow_charts.flows_chart(findings),
            "excess": flow_charts.excess_chart(findings),
            "settling": flow_charts.settling_chart(findings),
            "reaction": flow_charts.reaction_chart(findings),
            "overhead": time_charts.overhead_chart(findings),
            "map": routes.chart(),
        },
    )
