"""A sweep's tables are those of its points run apart, and its statistics are the textbook's."""

import io

import numpy as np
import pandas as pd
import pytest
from projects import Project
from scipy import stats
from support import TABLES, cbr, network

import routelab
from routelab import FailedRunsError, Flow, InputError, Results, Routing, Scenario, Sizes, analysis
from routelab.analysis import pooling, sweep_charts, sweep_report, sweeps

DETOURS = {"=1+1": 10, "<b>NA</b>": 20, "007": 40}
"""The delay of the direct link, which OSPF by hops takes, where the other way has 2 ms."""


def triangle(name):
    graph = network("A-B", "B-D", ("A-D", {"delay": f"{DETOURS[name]}ms"}), bandwidth="900kbps")
    graph.name = name
    return graph


def scenario(**changes):
    routing = [Routing(name="ospf", cost="hops"), Routing(name="ospf", label="quick", cost="delay")]
    size = Sizes(distribution="uniform", min="100B", max="500B")
    flows = [Flow(source="A", destination="D", rate="100pps", size=size, stop="4s")]
    keys = {"topology": triangle("007"), "flows": flows, "duration": "5s", "routing": routing}
    return Scenario(**keys | {"seeds": 4} | changes)


def run(scenario, out, **options):
    return routelab.run(scenario, out=out, **{"jobs": 1, "report": False} | options)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    sweep = {"topology": [*map(triangle, DETOURS)], "flows.rate": ["50pps", "100pps"]}
    return run(scenario(sweep=sweep), tmp_path_factory.mktemp("sweep"), report=True)


def test_a_point_has_the_tables_and_the_verdict_of_a_study_of_its_own(results, tmp_path):
    own = results.at({"topology": "007", "flows.rate": "100pps"})
    alone = run(scenario(), tmp_path)
    for name in (*TABLES, "yardsticks"):
        ours, theirs = (
            getattr(x, name).drop(columns=["run", "run_s"], errors="ignore") for x in (own, alone)
        )
        assert ours.pop("point").unique().tolist() == [6]
        assert ours.pop("topology").unique().tolist() == ["007"]
        pd.testing.assert_frame_equal(ours.drop(columns="flows.rate"), theirs, check_exact=True)
    assert analysis.verdict_text(own) == analysis.verdict_text(alone)
    assert "Point 6: topology = 007" in analysis.write_report(own).read_text("utf-8")
    assert own.report_path != results.report_path


def test_intervals_are_paired_within_a_point_and_holm_is_over_all(results):
    compared = analysis.compare_sweep(results)
    delays = results.summary.pivot_table("delay_mean_ms", ["point", "seed"], "label")
    whole = compared.query("period == 'Whole run' and measure == 'delay_mean_ms'")
    assert whole.point.tolist() == [1, 2, 3, 4, 5, 6]
    for row in whole.itertuples():
        test = stats.ttest_rel(delays.loc[row.point, "quick"], delays.loc[row.point, "ospf"])
        assert (row.low, row.high) == pytest.approx(tuple(test.confidence_interval()))
    assert compared.p_holm.min() == pytest.approx(compared.p_value.min() * compared.p_value.count())
    judged = analysis.judge_sweep(results).query("period == 'Whole run'")
    assert judged.winner.tolist() == ["quick"] * 6


def test_over_networks_each_is_one_observation(results):
    pooled = analysis.compare_over_networks(results).set_index(["flows.rate", "period", "measure"])
    runs = results.summary[results.summary["flows.rate"] == "50pps"]
    means = runs.pivot_table("delay_mean_ms", "topology", "label")
    ratios = means.quick / means.ospf
    row = pooled.loc["50pps", "Whole run", "delay_mean_ms"]
    assert (row.networks, row.difference) == (3, pytest.approx(100 * stats.gmean(ratios) - 100))
    test = stats.ttest_1samp(np.log(ratios), 0)
    assert (row.low, row.high) == pytest.approx(100 * np.expm1(test.confidence_interval()))
    assert row.p_value == pytest.approx(test.pvalue)


@pytest.mark.parametrize(
    ("measure", "ours", "theirs", "change"),
    [
        ("delay_mean_ms", [20, 200], [10, 400], 0),
        ("goodput_kbps", [0, 10, 10], [10, 10, 10], -90),
        ("goodput_kbps", [10, 10, 10], [0, 10, 10], 900),
        ("control_kbps", [30, 50], [10, 10], 3),
        ("delivered_percent", [90, 50], [100, 40], 0),
    ],
)
def test_networks_weigh_alike_whichever_entry_is_first(measure, ours, theirs, change):
    keys = {"backend": "sim", "period": "", "label": "a", "against": "b", "measure": measure}
    compared = pd.DataFrame(keys | {"mean": ours, "mean_against": theirs, "margin": 10.0})
    compared["difference"] = compared["mean"] - compared["mean_against"]
    assert pooling.pooled(compared).difference.tolist() == [pytest.approx(change)]


def test_the_report_keeps_users_text_as_text(results):
    page = results.report_path.read_text("utf-8")
    assert "quick wins on delay against ospf" in page
    verdict = analysis.tables_of(results)["verdict"].frame.iloc[0]
    assert verdict[["label", "points", "wins", "loses"]].tolist() == ["quick", 6, 6, 0]
    assert "Over all networks" in page
    assert "<b>NA" not in page
    assert results.flows.topology.unique().tolist() == [*DETOURS]
    assert pd.read_csv(results.folder / "summary.csv").topology[0] == "'=1+1"


def test_runs_that_are_the_same_at_several_points_are_done_once(tmp_path):
    sweep = {"quick.cost": ["delay", "hops", "bandwidth"]}
    swept = run(scenario(sweep=sweep, seeds=2), tmp_path)
    assert (len(swept.summary), swept.summary.run_s.nunique()) == (12, 8)
    sweep = {"quick.cost": ["hops", "delay"], "duration": ["5s", "6s"]}
    forecast = routelab.Study(scenario(sweep=sweep, seeds=2), out=tmp_path).forecast()
    assert (forecast.runs, forecast.already_done, forecast.shared) == (12, 6, 4)


def test_dropping_packets_wins_no_point(tmp_path):
    lossy = network(("A-B", {"loss": 0.3}), "B-D", ("A-D", {"delay": "40ms"}))
    swept = run(scenario(topology=lossy, sweep={"flows.size": ["100B", "900B"]}), tmp_path)
    verdict = analysis.tables_of(swept)["verdict"].frame.iloc[0]
    assert verdict[["label", "wins", "loses"]].tolist() == ["quick", 0, 2]
    assert verdict.delay_more_percent < 0


def test_a_period_is_judged_though_some_points_lack_it(tmp_path):
    down = [{"at": "2s", "link": ["B", "D"], "state": "down"}]
    cases = [{"name": "calm"}, {"events": down}, {"events": down, "flows.count": 2}]
    verdict = analysis.tables_of(run(scenario(sweep=cases, seeds=1), tmp_path))["verdict"].frame
    points = verdict.set_index("period").points
    assert (points["Whole run"], points["After the event"]) == (3, 2)


@pytest.mark.parametrize(
    ("sweep", "axes", "networks"),
    [
        ({"routing.name": ["cpn", "ants"], "save_state": [False]}, ["routing.name"], []),
        ({"routing": ["cpn", ["cpn", "ospf"]]}, ["sweep.routing"], []),
        ({"baseline": [False, True]}, ["baseline"], []),
        ({"flows.rate": ["0pps"]}, [], []),
        ([{}, {"flows.count": 2}, {"warmup": "1s", "baseline": True}], ["case"], []),
        ([{"topology": triangle(name)} for name in DETOURS], ["case"], ["case"]),
    ],
)
def test_odd_sweeps_have_a_report(tmp_path, sweep, axes, networks):
    routing = [Routing(name="ospf", label="a"), Routing(name="ospf")]
    odd = scenario(
        sweep=sweep, seeds=1, flows=[cbr()], routing="cpn" if "routing.name" in sweep else routing
    )
    swept = run(odd, tmp_path, report=True)
    assert (sweeps.axes_of(swept), pooling.network_axes(swept)) == (axes, networks)
    assert "Verdict" in swept.report_path.read_text("utf-8")


def test_entries_that_never_meet_are_not_compared(tmp_path):
    sweep = {"routing": ["cpn", "ants"], "topology": [*map(triangle, DETOURS)]}
    swept = run(scenario(sweep=sweep, seeds=1, baseline=False), tmp_path, report=True)
    assert "nothing is compared" in swept.report_path.read_text("utf-8")


def test_a_sweep_is_never_analysed_as_one_study(results):
    for analyse in (analysis.compare_entries, analysis.measure_flows):
        with pytest.raises(InputError, match="is a sweep"):
            analyse(Results(results.folder))
    with pytest.raises(InputError, match="3 points have"):
        results.at({"flows.rate": "50pps"})
    with pytest.raises(InputError, match="Give 1 to 6"):
        results.at(0)


def test_quantities_lie_along_an_axis_by_their_worth():
    assert sweep_charts.Axis("rate", ["1Mbps", "500kb/s"]).amounts() == [1e6, 5e5]
    assert np.array_equal(sweep_charts.Axis("load", [1, 0.5]).amounts(), [1, 0.5])
    for name, values in (("rate", ["1Mbps", "9pps"]), ("topology.seed", [1, 2]), ("x", [True])):
        assert sweep_charts.Axis(name, values).amounts() is None


def test_each_shaper_of_a_sweep_is_judged_against_the_same_routing_unshaped(tmp_path):
    swept = run(scenario(sweep={"shaping": ["aimd", "rl"]}, seeds=2, flows=[cbr()]), tmp_path)
    verdict = analysis.tables_of(swept)["verdict"].frame.query("against == 'quick'")
    assert {*verdict.label} == {"quick+aimd", "quick+rl"}


def test_own_metrics_are_plotted_with_intervals_that_may_be_below_zero(tmp_path):
    project = Project(tmp_path)
    project.edit("mine.py", "import Controller,", "import Controller, Total,")
    project.edit("mine.py", "    plain_python", "    debt: Total\n    plain_python")
    fault = "self.debt.add(-self.one_in * router.random.uniform())"
    swept = project.run(settings={"sweep.Mine.keeps": [1, 2], "Mine.fault": fault}, report=True)
    assert "Own metrics against Mine.keeps" in swept.report_path.read_text("utf-8")
    chart = sweep_report.Section(swept, "sim").charts["metrics-mine-keeps"]
    drawn = pd.read_csv(io.StringIO(chart.spec()["data"]["values"]))
    debts = swept.summary.query("label == 'Mine'").groupby("point").metric_debt
    expected = [(x.mean(), *stats.ttest_1samp(x, 0).confidence_interval()) for _, x in debts]
    assert drawn[["mean", "low", "high"]].to_numpy() == pytest.approx(np.array(expected), rel=1e-4)


@pytest.mark.parametrize("baseline", [True, False])
def test_a_point_at_which_an_entry_always_fails_leaves_the_rest_whole(tmp_path, baseline):
    settings = {"sweep.Mine.fault": ["1 / 0", "pass", "None"]}
    with pytest.raises(FailedRunsError) as raised:
        Project(tmp_path).run(settings=settings, baseline=baseline, report=True)
    measured = analysis.measure_sweep(raised.value.results)
    assert measured.query("label == 'Mine'").point.unique().tolist() == [2, 3]
    assert "2 of" in raised.value.results.report_path.read_text("utf-8")
    assert analysis.write_report(raised.value.results.at(1)).exists()
