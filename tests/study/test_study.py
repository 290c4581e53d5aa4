import importlib.metadata
import json
import platform
import shutil
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support import assert_same_tables, cbr, network, two_ways

import routelab
from routelab import Event, Flow, InputError, RateChange, Results, Scenario, Study

EVERY_RUN = {"run", "label", "backend", "routing", "shaping", "seed"}
COUNTS = {"sent", "delivered", "lost", "delay_mean_ms"}
ENDS = {"flow", "source", "destination"}


def small(**changes):
    events = [Event(at="3s", link=("B", "D"), add_delay="40ms")]
    keys = {"topology": two_ways(), "flows": [cbr(), cbr()], "duration": "6s", "events": events}
    return Scenario(**keys | {"routing": "cpn", "seeds": 3} | changes)


def run(scenario, out, **options):
    return routelab.run(scenario, out=out, report=False, **options)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return run(small(), tmp_path_factory.mktemp("study"), jobs=1)


def test_the_folder_holds_the_promised_tables(results):
    summary = pd.read_csv(results.folder / "summary.csv")
    flows = pd.read_csv(results.folder / "flows.csv")
    timeline = pd.read_parquet(results.folder / "timeline.parquet")
    only_summary = {"lost_at_source", "in_flight", "control_bytes", "packet_hops", "run_s"}
    assert set(summary) >= EVERY_RUN | COUNTS | only_summary | {"delay_p99_ms"}
    assert set(flows) >= EVERY_RUN | COUNTS | ENDS | {"delay_p99_ms"}
    assert set(timeline) >= EVERY_RUN | COUNTS | ENDS | {"time_s"}
    assert (len(summary), len(flows), len(timeline)) == (6, 6 * 2, 6 * 2 * 6)
    assert set(timeline.source) == {"A"}


def test_routes_stand_beside_the_least_possible_delay_of_their_phase(results):
    best = results.best_routes[results.best_routes.flow == 0]
    assert best.least_delay_ms.tolist() == pytest.approx([2.8, 20.8])
    assert ["".join(path) for path in best.path] == ["ABD", "ACD"]
    ospf = results.routes.query("run == 'ospf-sim-1' and flow == 0")
    assert ospf.idle_delay_ms.tolist() == pytest.approx([2.8, 42.8])
    assert ospf.delay_mean_ms.tolist() == pytest.approx([2.8, 42.8], abs=0.4)


def test_the_number_of_workers_changes_nothing(results, tmp_path):
    assert_same_tables(run(small(), tmp_path, jobs=3), results)


def test_the_manifest_is_enough_to_run_it_again(results, tmp_path):
    assert_same_tables(run(results.folder / "manifest.json", tmp_path), results)


def test_more_seeds_extend_a_study_and_repeat_no_run(results, tmp_path):
    first = run(small(seeds=2), tmp_path).summary
    extended = run(small(), tmp_path)
    assert extended.summary.run_s[:4].tolist() == first.run_s.tolist()
    assert_same_tables(extended, results)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("change", [{"duration": "7s"}, {"seeds": 2}, {"routing": "ospf"}])
def test_another_study_takes_the_folder_and_loses_nothing(results, tmp_path, change):
    folder = shutil.copytree(results.folder, tmp_path / "out")
    unread = Results(folder)
    other = run(small(**change), folder, jobs=1)
    assert {*other.summary.run} == {each.run for each in Study(small(**change)).manifest.runs}
    assert_same_tables(unread, results)
    assert_same_tables(Results(folder / "earlier" / "1"), results)
    back = run(small(), folder)
    assert back.summary.run_s.tolist() == results.summary.run_s.tolist()


@pytest.mark.parametrize("name", ["summary.csv", "manifest.json", "report.html"])
def test_a_users_own_file_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        run(small(), tmp_path)
    assert snapshot(tmp_path) == {tmp_path / name: b"mine"}


def test_what_is_left_of_pruned_results_is_not_overwritten(results, tmp_path):
    for name in ("manifest.json", "flows.csv"):
        shutil.copy(results.folder / name, tmp_path)
    run(small(seeds=1), tmp_path, jobs=1)
    kept = (tmp_path / "earlier" / "1" / "flows.csv").read_bytes()
    assert kept == (results.folder / "flows.csv").read_bytes()


def test_a_report_is_kept_until_it_is_out_of_date(tmp_path):
    run(small(seeds=1), tmp_path).report_path.write_text("of one seed")
    assert run(small(seeds=1), tmp_path).report_path.exists()
    assert not run(small(seeds=2), tmp_path).report_path.exists()


def test_the_default_folder_gives_way_only_to_what_is_not_routelabs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run(small(name="../a b", seeds=1), None, jobs=1)
    changed = small(name="../a b", duration="5s")
    assert Study(changed).folder.path.as_posix() == "results/a-b"
    (tmp_path / "results/a-b/manifest.json").write_text("mine")
    assert Study(changed).folder.path.as_posix() == "results/a-b-2"


def test_two_studies_cannot_write_one_folder_at_once(tmp_path):
    with Study(small(), out=tmp_path).folder.claimed(), pytest.raises(InputError, match="writing"):
        run(small(), tmp_path)


def test_names_stay_text(tmp_path):
    names = ["=1+1", "NA", "007", 'Zürich, "HB"', "'@x", "東京"]
    flows = [cbr(name, names[0]) for name in names[1:]]
    routing = routelab.Routing(name="cpn", label="-a/b")
    scenario = small(
        topology=nx.path_graph(names), flows=flows, events=[], seeds=1, routing=routing
    )
    results = run(scenario, tmp_path)
    assert results.flows.source[:5].tolist() == names[1:]
    assert set(results.flows.destination) == set(results.timeline.destination) == {"=1+1"}
    assert set(results.summary.label) == {"-a/b", "ospf"}
    as_a_spreadsheet_sees_it = pd.read_csv(tmp_path / "flows.csv", dtype=str)
    assert not as_a_spreadsheet_sees_it.stack().str.match("[=+@-]").any()


def test_a_study_that_delivers_nothing_is_stored(tmp_path):
    results = run(small(topology=network("A-D", loss=1), events=[], seeds=1), tmp_path)
    assert results.routes.empty
    assert results.summary.delay_mean_ms.isna().all()
    assert results.best_routes.least_delay_ms.isna().all()


def test_results_of_a_newer_format_are_refused(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"format_version": 999}))
    with pytest.raises(InputError, match="newer routelab"):
        Results(tmp_path)


def test_the_forecast_splits_ties_and_finds_the_peak(tmp_path):
    square = network("A-B", "A-C", ("B-D", {"bandwidth": "2Mbps"}), "C-D")
    burst = [RateChange(at="1s", rate="3Mbps"), RateChange(at="2s", rate="0bps")]
    flows = [cbr(rate="1Mbps", changes=burst), cbr("B", rate="1Mbps", start="3s")]
    forecast = Study(small(topology=square, flows=flows), out=tmp_path).forecast()
    assert (forecast.runs, forecast.busiest_link) == (6, ("B", "D"))
    assert forecast.busiest_load == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"flows": [Flow(source="A", destination="D", model="tcp")]}, {}, "sim cannot run tcp"),
        ({}, {"pcap": True}, "sim writes no captures"),
        ({"flows": [cbr(size="20MB")]}, {"backend": "ns3"}, "packets of up to 10MB"),
        (
            {"topology": two_ways(bandwidth="400Gbps")},
            {"backend": "ns3"},
            "rounds time to nanoseconds",
        ),
    ],
)
def test_what_a_backend_cannot_do_is_refused_before_the_run(tmp_path, changes, options, message):
    with pytest.raises(InputError, match=message):
        run(small(**changes), tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_without_ns3_one_message_says_what_to_do(tmp_path, monkeypatch):
    def missing(name):
        raise importlib.metadata.PackageNotFoundError(name)

    monkeypatch.setattr(importlib.metadata, "distribution", missing)
    monkeypatch.setattr(sys, "platform", "linux")
    for machine, message in (("x86_64", r"pip install '\.\[ns3\]'"), ("aarch64", "only for Linux")):
        monkeypatch.setattr(platform, "machine", lambda machine=machine: machine)
        with pytest.raises(InputError, match=message):
            run(small(), tmp_path, backend="ns3")


def test_start_takes_a_seed_by_its_value():
    scenario = routelab.load_scenario("cpn-sorting", settings={"duration": "2s"})
    runs = (routelab.start(scenario, seed=seed).finish() for seed in (3, np.int64(3)))
    assert len({run.summary["delay_mean_ms"][0] for run in runs}) == 1
    with pytest.raises(InputError, match="whole number"):
        routelab.start(scenario, seed=1.5)
