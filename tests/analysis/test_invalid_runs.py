"""A run that is marked invalid takes its seed out of every comparison."""

import pandas as pd
import pytest
from support import cbr, two_ways

import routelab
from routelab import Results, Scenario, analysis


@pytest.fixture(scope="module")
def spoilt_and_shorter(tmp_path_factory):
    scenario = Scenario(topology=two_ways(), flows=[cbr()], duration="5s", routing="cpn")
    options = {"report": False, "jobs": 1}
    spoilt = routelab.run(scenario, seeds=4, out=tmp_path_factory.mktemp("four"), **options).folder
    summary = pd.read_csv(spoilt / "summary.csv")
    summary.loc[summary["run"] == "cpn-sim-1", "valid"] = False
    summary.to_csv(spoilt / "summary.csv", index=False)
    out = tmp_path_factory.mktemp("three")
    return Results(spoilt), routelab.run(scenario, seeds=3, first_seed=2, out=out, **options)


@pytest.mark.parametrize(
    "name",
    [
        *("compare_entries", "judge_entries", "measure_flows", "measure_over_time"),
        *("measure_periods", "reaction_times", "settling_times"),
    ],
)
def test_the_analysis_is_that_of_a_study_without_the_seed(spoilt_and_shorter, name):
    pd.testing.assert_frame_equal(*map(getattr(analysis, name), spoilt_and_shorter))


def test_the_report_counts_it_and_the_tables_keep_it(spoilt_and_shorter):
    spoilt, shorter = spoilt_and_shorter
    page = analysis.write_report(spoilt).read_text("utf-8")
    assert "1 of 8 runs on sim is invalid" in page
    assert "run on sim under seed 1 is left out" in page
    assert "3 seeds on sim" in page
    assert analysis.verdict_text(spoilt) == analysis.verdict_text(shorter)
    assert len(spoilt.summary) == 8
