"""`routelab solve` and `routelab policies`."""

import json
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from routelab.cli.listing import note_line
from routelab.cli.settings import read_settings
from routelab.errors import InputError, NotConvergedWarning, RunError

if TYPE_CHECKING:
    from routelab.theory import Solution

Source = Annotated[str, Argument(help="A bundled scenario, a TOML file, or a topology.")]
Demands = Annotated[
    Path | None, Option(help="A topology's file of demands.  [default: TNTP's or SNDlib's own]")
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a key of the scenario.")
]


def solve(
    source: Source,
    demands: Demands = None,
    objective: Annotated[
        str, Option(help="wardrop, system, nash, ants or wardrop-ants.")
    ] = "wardrop",
    delay: Annotated[
        str | None, Option(help="A scenario's links: mm1, fixed or bpr.  [default: mm1]")
    ] = None,
    at: Annotated[
        str | None, Option(help="A time in the scenario.  [default: that of most traffic]")
    ] = None,
    settings: Settings = None,
    beta: Annotated[
        float | None, Option(help="The ants' power.  [default: the scenario's]")
    ] = None,
    sigma: Annotated[float | None, Option(help="The data's power, under ants.")] = None,
    exploration: Annotated[
        str | None, Option(help="every-hop, first-hop or first-hop-then-data.")
    ] = None,
    gap: Annotated[float | None, Option(help="Stop at this gap.  [default: 1e-7]")] = None,
    iterations: Annotated[int | None, Option(help="Give up after this many.")] = None,
    anarchy: Annotated[
        bool, Option("--price-of-anarchy", help="Also compare with the system optimum.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
    out: Annotated[
        Path | None, Option(help="A new folder for the links, streams and routing, as CSV.")
    ] = None,
) -> None:
    """Find where routing settles in the analytic model, or the best that it could do."""
    from routelab import study

    if out is not None and out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"--out {out}: it is taken. Name a new folder.")
    options: dict[str, Any] = {"demands": demands, "delay": delay, "at": at}
    options |= {"beta": beta, "sigma": sigma, "exploration": exploration}
    options["settings"] = read_settings(settings)
    limits: dict[str, Any] = {"iterations": iterations} | ({} if gap is None else {"gap": gap})
    with warnings.catch_warnings(action="ignore", category=NotConvergedWarning):  # told below
        found = study.solve(source, objective, **options, **limits)
        best = study.solve(found.model, "system", **limits) if anarchy else None
    figures = found.summary()
    if best is not None:
        figures["price_of_anarchy"] = found.cost_over(best) if found.converged else None
    print(json.dumps(figures, indent=2) if as_json else _in_words(found, figures))
    for each in (found, best):
        if each is not None and not each.converged:
            raise RunError(each.shortfall())
    if out is not None:
        _write_tables(found, out)


def _in_words(found: "Solution", figures: dict[str, Any]) -> str:
    model = found.model
    busiest = int((found.flow / model.delays.capacity).argmax())
    ends = model.nodes[model.source[busiest]], model.nodes[model.target[busiest]]
    is_ants = found.objective == "ants"
    lines = {
        "Objective": f"{found.objective}, with {model.delays.kind} links",
        "Ants": ", ".join(f"{name} {value}" for name, value in found.parameters.items()),
        "Mean delay": f"{found.mean_delay:,.6g}{' ms' if model.is_in_ms else ''}",
        "Total cost": f"{found.total_cost:,.10g}",
        "Beckmann": f"{found.beckmann:,.10g}",
        "Price of anarchy": (ratio := figures.get("price_of_anarchy")) and f"{ratio:.6g}",
        "Busiest link": f"{' to '.join(ends)}, at "
        f"{found.flow[busiest] / model.delays.capacity[busiest]:.1%} of its capacity",
        "Load": found.load and f"{found.load} of the most that any routing could carry",
        "Relative gap": f"{found.relative_gap:.3g}{' from Wardrop' if is_ants else ''}",
        "Residual": is_ants and f"{found.residual:.3g}",
        "Iterations": f"{found.iterations:,}",
    }
    shown = [f"{name + ':':<18}{text}" for name, text in lines.items() if text]
    return "\n".join([*shown, *map(note_line, model.notes)])


def _write_tables(found: "Solution", folder: Path) -> None:
    from routelab.topologies.table import guarded

    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in ("links", "streams", "routing"):
            table = getattr(found, name).map(lambda x: guarded(x) if isinstance(x, str) else x)
            table.to_csv(folder / f"{name}.csv", index=False)
    except OSError as error:
        raise InputError(f"--out {folder}: {error.strerror}. Name another folder.") from None


def policies(
    source: Source,
    demands: Demands = None,
    settings: Settings = None,
    epsilon: Annotated[float, Option(help="The probability of each link not chosen.")] = 0.2,
    figure: Annotated[
        Path | None, Option(help="Draw the cost regions, as .svg, .pdf or .png.")
    ] = None,
) -> None:
    """List a small network's policies, and find the exploration at which the best one flips."""
    from routelab.study import flow_model
    from routelab.theory import DecisionProblem

    problem = DecisionProblem(flow_model(source, demands=demands, settings=read_settings(settings)))
    for level in dict.fromkeys([0.0, epsilon]):
        costs, best = problem.policies(level), problem.best_policy(level)
        print(f"At epsilon {level:g}, each router's next hop, and the cost from each:")
        table = costs.add_prefix("cost from ").rename_axis(index=lambda name: f"{name} to")
        print(table.reset_index().to_string(index=False, float_format="{:.4f}".format))
        print(f"Best: {', '.join(f'{router} to {hop}' for router, hop in best.items())}\n")
    flips = {"epsilon over": problem.flip_epsilon(), "beta under": problem.flip_beta()}
    for name, flip in flips.items():
        finding = f"at {name} {flip:.5g}" if flip else f"at no {name.split()[0]}"
        print(f"The best policy leaves the shortest paths {finding}.")
    if figure is not None:
        from routelab.analysis import cost_regions_chart

        cost_regions_chart(problem, epsilon).save(figure)
        print(f"Figure: {figure}")
