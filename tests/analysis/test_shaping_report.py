"""What the report says of shapers."""

import html

import pandas as pd
import pytest
from support import cbr, network

import routelab
from routelab import Scenario, analysis
from routelab.analysis import shaping
from routelab.controllers.shaping import Static


def run(out, flows, shaper, **options):
    scenario = Scenario(topology=network("A-B", "B-D"), flows=flows, duration="2s", seeds=1)
    return routelab.run(scenario, shaping=shaper, out=out, jobs=1, **options)


def test_the_measures_are_those_of_the_stored_totals(study):
    results = study("shaped")
    runs, totals = analysis.measure_shaping(results), results.summary
    assert runs.run.tolist() == totals.run.tolist()
    at_source = 100 * totals.lost_at_source / totals.sent
    assert runs.lost_at_source_percent.tolist() == pytest.approx(at_source.tolist())
    assert runs.delivered_mbps.tolist() == pytest.approx([*totals.delivered_bytes * 8 / 4e6])
    one, other = results.flows.delivered_bytes[:2]
    assert runs.fairness[0] == pytest.approx((one + other) ** 2 / 2 / (one**2 + other**2))


def test_a_seed_in_which_only_the_shaped_run_loses_is_counted():
    shaped, unshaped = pd.Series([1.0, 1.0, 7.0]), pd.Series([2.0, 2.0, 0.0])
    share, margin = shaping._percent_of(shaped, unshaped)
    assert share == pytest.approx(225)
    assert margin > share


def test_a_frozen_shaper_is_said_to_leave_untrained_ports_alone(tmp_path):
    trained = run(tmp_path / "a", [cbr()], "rl", save_state=True, report=False)
    (state,) = trained.state_files.values()
    tested = run(tmp_path / "b", [cbr(), cbr("D", "A")], "rl", load_state=state, frozen=True)
    page = html.unescape(tested.report_path.read_text("utf-8"))
    assert "never trained on: D \N{RIGHTWARDS ARROW} B. " in page
    assert shaping.untrained_remarks(trained) == []


class Learner(Static):
    plain_python = True

    def result_tables(self, router):
        for name in ("policy", "components"):
            yield name, {"weight": [1.0, 2.0]}


def test_a_users_table_may_have_the_name_of_a_bundled_one(tmp_path):
    charts = analysis.charts_of(run(tmp_path, [cbr()], Learner, report=False))
    assert "port" in charts
    assert not {"plane", "components"} & {*charts}
