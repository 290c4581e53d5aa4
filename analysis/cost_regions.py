"""The figure of a decision problem: what its policies cost, with and without exploration."""

import numpy as np
import pandas as pd

from routelab.analysis import vega
from routelab.analysis.chart import Chart
from routelab.analysis.styles import BASELINE_COLOUR, COLOURS
from routelab.analysis.vega import Spec, field
from routelab.theory import DecisionProblem

SIDE = 420
MARGIN = 1.25
"""The axes reach this far beyond the dearest policy that they show."""
FARTHEST = 3.0
"""They show a policy that costs up to this many times the dearest without exploration."""


def cost_regions_chart(problem: DecisionProblem, epsilon: float) -> Chart:
    """The costs from its two routers. Dots are policies, and the regions are their mixtures."""
    levels = dict.fromkeys([0.0, epsilon])
    names = [f"ε = {level:g}" if level else "No exploration" for level in levels]
    outlines, dots = [], []
    for level, name in zip(levels, names, strict=True):
        outlines.append(_finite(problem.region(level)).assign(problem=name))
        costs, best = problem.policies(level), tuple(problem.best_policy(level).values())
        words = [f"({', '.join(hops)}){' best' if hops == best else ''}" for hops in costs.index]
        own = _finite(costs, policy=words).assign(problem=name)
        is_left = own["x"] == own["x"].min()
        if not level:  # the other region lies inside this one, so these labels go outside
            is_left |= own["y"] > own["x"]
        dots.append(own.assign(is_left=is_left))
    points = pd.concat(dots)
    dearest = points[["x", "y"]].max(axis=1)
    end = MARGIN * dearest[dearest <= FARTHEST * dots[0][["x", "y"]].max().max()].max()

    axes = {
        axis: field(axis, f"Cost from router {router}", scale={"domain": [0, end], "nice": False})
        for axis, router in zip("xy", problem.routers, strict=True)
    }
    colours = {"domain": names, "range": [BASELINE_COLOUR, COLOURS[0]]}
    by_problem = {"field": "problem", "type": "nominal", "scale": colours}
    outline = pd.concat(outlines).reset_index(names="order")
    regions = {
        "data": vega.data(outline),
        "mark": {"type": "line", "interpolate": "linear-closed", "fillOpacity": 0.18, "clip": True}
        | {"strokeJoin": "round"},
        "encoding": axes | {"order": {"field": "order"}, "fill": by_problem, "stroke": by_problem},
    }
    label = {
        "type": "text",
        "align": {"expr": "datum.is_left ? 'right' : 'left'"},
        "dx": {"expr": "datum.is_left ? -8 : 8"},
    }
    policies = {
        "data": vega.data(points[(dearest <= end).to_numpy()]),
        "encoding": axes | {"fill": by_problem},
        "layer": [
            {
                "mark": {"type": "point", "size": 70, "opacity": 1, "filled": True},
                "encoding": {
                    "shape": by_problem
                    | {"scale": {"domain": names, "range": ["square", "circle"]}}
                },
            },
            {"mark": label, "encoding": {"text": {"field": "policy"}}},
        ],
    }

    def draw(width: int) -> Spec:
        side = min(width, SIDE)
        return {"width": side, "height": side, "layer": [regions, policies]}

    return Chart("The costs of policies, with and without exploration", draw, width="115mm")


def _finite(costs: pd.DataFrame, **more: list[str]) -> pd.DataFrame:
    frame = pd.DataFrame(costs.to_numpy(), columns=["x", "y"]).assign(**more)
    return frame[frame["x"] + frame["y"] < np.inf]
