"""`routelab run`."""

import gc
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from routelab.cli.settings import read_settings
from routelab.cli.waiting import progress, say, stoppable
from routelab.imports import no_garbage_collection

if TYPE_CHECKING:
    from routelab.store import Results, RunRecord
    from routelab.study import Forecast, Study

NAMES = "NAME[,NAME...]"
LONG_STUDY_SECONDS = 120
MOST_SUMMARY_ROWS = 40
Source = Annotated[
    str, Argument(help="A bundled name, a TOML file, or the manifest.json of earlier results.")
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a key, as in cpn.smart_packets=0.2."),
]
On = Annotated[
    str | None, Option(metavar="vagrant|USER@HOST", help="Do it on the testbed, or over SSH.")
]


def run(
    context: Context,
    scenario: Source,
    backend: Annotated[str, Option(metavar=NAMES, help="Where to run.")] = "sim",
    routing: Annotated[
        str | None, Option(metavar=NAMES, help="The scenario's entries, or controllers, to run.")
    ] = None,
    shaping: Annotated[
        str | None, Option(metavar=NAMES, help="The scenario's shapers, or others, or none.")
    ] = None,
    seeds: Annotated[
        int | None, Option(help="How many seeds.  [default: the scenario's, or 10]")
    ] = None,
    first_seed: Annotated[int | None, Option(help="The first seed.  [default: 1]")] = None,
    settings: Settings = None,
    sweep: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE,VALUE...", help="Run at each of these values of a key."),
    ] = None,
    save_state: Annotated[bool, Option("--save-state", help="Keep what each run learns.")] = False,
    load_state: Annotated[
        Path | None, Option(metavar="FILE", help="Start from what an earlier run learned.")
    ] = None,
    frozen: Annotated[bool, Option("--frozen", help="With --load-state: learn no more.")] = False,
    plain_python: Annotated[
        bool, Option("--plain-python", help="Do not compile controllers, so a debugger works.")
    ] = False,
    jobs: Annotated[int | None, Option(help="Runs at a time.  [default: all cores]")] = None,
    out: Annotated[Path | None, Option(help="The result folder.  [default: results/NAME]")] = None,
    no_baseline: Annotated[bool, Option("--no-baseline", help="Do not add OSPF.")] = False,
    no_report: Annotated[bool, Option("--no-report", help="Write only the tables.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Check and estimate; run nothing.")] = False,
    rerun: Annotated[bool, Option("--rerun", help="Repeat runs that the folder has.")] = False,
    pcap: Annotated[bool, Option("--pcap", help="Capture each link's packets.")] = False,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
    ] = None,
    on: On = None,
) -> None:
    """Run a scenario over seeds, beside OSPF, and write its tables and report."""
    from routelab.workers.launching import head_start

    if not (dry_run or plain_python or on or scheduler or backend == "mininet"):
        context.with_resource(head_start())
    with no_garbage_collection():
        from routelab.api import study_on
        from routelab.scenarios import load_scenario
    gc.freeze()

    options = {"seeds": seeds, "first_seed": first_seed, "baseline": False if no_baseline else None}
    options |= {"save_state": save_state or None, "plain_python": plain_python or None}
    changes = read_settings(settings, sweep)
    changes |= {key: value for key, value in options.items() if value is not None}
    loaded = load_scenario(
        scenario,
        routing=routing and _names(routing),
        shaping=shaping and _names(shaping),
        settings=changes,
        state=load_state,
        frozen=frozen,
    )
    study = study_on(
        on,
        loaded,
        say,
        backend=_names(backend),
        out=out,
        jobs=jobs,
        rerun=rerun,
        pcap=pcap,
        scheduler=scheduler,
    )
    for remark in study.manifest.remarks:
        print(f"Note: {remark}")
    if dry_run:
        print(study.forecast())
        return
    _carry_out(study, with_report=not no_report)


def _carry_out(study: "Study", with_report: bool) -> None:
    from routelab.study import FailedRunsError

    def start(forecast: "Forecast") -> None:
        print(forecast, flush=True)
        if study.folder.earlier:
            print(f"What the folder held before is now in {study.folder.earlier}.", flush=True)
        if forecast.seconds > LONG_STUDY_SECONDS:
            study.on_failure = _telling_of_first_failures()

    runs = study.manifest.distinct_runs()
    may_draw = sys.stdout.isatty() and not any(map(study.is_run_here, runs))  # a debugger may speak
    remarks = study.manifest.remarks
    try:
        with stoppable(study.folder.path, study.rerun), progress(len(runs), may_draw) as show:
            results = study.run(report=with_report, on_start=start, on_progress=show)
    except FailedRunsError as error:
        if error.results:
            _print_results(error.results, remarks, with_report)
        raise
    _print_results(results, remarks, with_report)


def _telling_of_first_failures() -> Callable[["RunRecord", str], None]:
    """Nobody should wait an hour to hear that an entry does not work."""
    told: set[str] = set()

    def tell(run: "RunRecord", cause: str) -> None:
        if run.label not in told:
            told.add(run.label)
            print(f"\nRun {run.run} failed, and the others go on: {cause.splitlines()[0]}")

    return tell


def _print_results(results: "Results", remarks_told: list[str], with_report: bool) -> None:
    new_remarks = [remark for remark in results.manifest.remarks if remark not in remarks_told]
    for warning in (*results.warnings(), *new_remarks):
        print(f"Warning: {warning}")
    _print_summary(results.comparable)
    if saved := list(results.state_files.values()):
        print(f"Learned state: {saved[0]}{f' and {len(saved) - 1} more' if saved[1:] else ''}")
    say(f"Report: {results.report_path}" if with_report else f"Tables: {results.folder}")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _print_summary(results: "Results") -> None:
    runs = results.summary
    if runs.empty:
        return
    swept = [*results.points]
    groups = [*swept, "label", "backend"]
    table = runs[groups].assign(
        label=runs["label"].astype(str) + runs["central"].map({True: " (central)", False: ""}),
        **{
            "delay ms": runs["delay_mean_ms"],
            "p99 ms": runs["delay_p99_ms"],
            "lost %": 100 * runs["lost"] / runs["sent"],
            "control": runs["control_bytes"],
            "data": runs["data_bytes"],
        },
    )
    means = (
        table.groupby(groups, sort=False, as_index=False, dropna=False)
        .mean()
        .astype(dict.fromkeys(swept, str))
    )
    means["overhead %"] = 100 * means.pop("control") / means.pop("data")  # as in the report
    shown = means.head(MOST_SUMMARY_ROWS) if swept else means
    print("Means over seeds. Delay is one-way, and overhead is control bytes over data bytes.")
    print(shown.to_string(index=False, float_format="{:.3f}".format, na_rep="-"))
    if len(shown) < len(means):
        print(f"... and {len(means) - len(shown):,} more rows.")
