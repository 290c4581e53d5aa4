import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import cbr, network, two_ways

import routelab
from routelab import InputError, Routing, Scenario, load_scenario

BASE = """
duration = "5s"
routing = "cpn"
[topology]
name = "a.csv"
delay_scale = 2
[[flows]]
source = "A"
destination = "D"
rate = "1kbps"
"""


@pytest.fixture
def load(tmp_path):
    for name, delay in (("a", 1), ("b", 7)):
        links = f"source,target,bandwidth,delay\nA,D,1Mbps,{delay}ms\n"
        (tmp_path / f"{name}.csv").write_text(links)

    def load(sweep, **options):
        (tmp_path / "study.toml").write_text(BASE + sweep)
        return load_scenario(tmp_path / "study.toml", **options)

    return load


def facts(scenario):
    return [
        (each.plan().links.delay[0] / 1e6, each.flows[0].rate)
        for each in (point.scenario for point in scenario.points())
    ]


GRID = '[sweep]\ntopology = ["a.csv", "b.csv"]\nflows.rate = ["2kbps", "3kbps"]\n'
OF_GRID = [(2, "2kbps"), (2, "3kbps"), (14, "2kbps"), (14, "3kbps")]


def test_a_grid_has_every_combination_and_keeps_the_topologys_options(load):
    scenario = load(GRID)
    assert facts(scenario) == OF_GRID
    assert scenario.points()[2].values == {"topology": "b.csv", "flows.rate": "2kbps"}


def test_a_case_takes_nothing_from_another(load):
    cases = '[[sweep]]\nname = "far"\ntopology = "b.csv"\n[[sweep]]\nflows.rate = "9kbps"\n'
    scenario = load(cases)
    assert [point.values["case"] for point in scenario.points()] == ["far", "flows.rate = 9kbps"]
    longer = scenario.model_copy(update={"duration": "9s"})
    for each in (scenario, load_scenario(scenario, settings={"seeds": 2}), longer):
        assert facts(each) == [(14, "1kbps"), (2, "9kbps")]
    assert {point.scenario.duration for point in longer.points()} == {"9s"}


def test_options_pin_add_and_drop_keys(load):
    assert facts(load(GRID, settings={"flows.rate": "5kbps"})) == [(2, "5kbps"), (14, "5kbps")]
    assert facts(load(GRID, settings={"sweep": {}})) == [(2, "1kbps")]
    assert len(load(GRID, settings={"sweep.cpn.smart_packets": [0.1, 0.2]}).points()) == 8
    pinned = load_scenario(
        load(GRID),
        settings={
            "flows.rate": "5kbps",
            "topology": "switch46",
            "flows.source": "CERN",
            "flows.destination": "ETH",
        },
    )
    assert pinned.sweep is None


def test_a_pinned_network_keeps_its_options_as_in_the_sweep(load, tmp_path):
    assert facts(load(GRID, settings={"topology": tmp_path / "b.csv"})) == OF_GRID[2:]


@pytest.mark.parametrize(
    ("sweep", "settings", "loser"),
    [
        ("routing.sorting = [true]", {"cpn.sorting": False}, "--set cpn.sorting"),
        ("cpn.sorting = [true]", {"routing.sorting": False}, "--set routing.sorting"),
        ("routing = ['cpn', 'ants']", {"cpn.sorting": False}, "--set cpn.sorting"),
        ("flows.rate = ['1pps']", {"flows.0.rate": "2pps"}, "--set flows.0.rate"),
        ("topology.name = ['a.csv']", {"topology": "ring"}, "--set topology"),
        ("cpn.sorting = [true]\nrouting.sorting = [false]", {}, "the sweep's cpn.sorting"),
    ],
)
def test_a_value_that_a_swept_key_would_replace_is_refused(load, sweep, settings, loser):
    with pytest.raises(InputError, match=f"{loser} would have no effect"):
        load(f"[sweep]\n{sweep}", settings=settings)


def test_a_sweep_may_change_a_part_of_what_an_option_set(load):
    flows = [{"source": "A", "destination": "D", "rate": "1pps", "size": "99B"}]
    *_, last = load(GRID, settings={"flows": flows}).points()
    assert (last.scenario.flows[0].rate, last.scenario.flows[0].size) == ("3kbps", "99B")


def test_points_share_a_plan_only_if_they_differ_in_their_entries_alone(load):
    scenario = load("[sweep]\ncpn.sorting = [true, false]\nflows.size = ['50B', '60B']")
    plans = [point.scenario.plan() for point in scenario.points()]
    assert [plan.streams[0].sizes.mean for plan in plans] == [50, 60, 50, 60]
    assert plans[0] is plans[2] is load_scenario(scenario, settings={"seeds": 2}).planning().plan


@pytest.mark.parametrize("sweep", [None, {"duration": ["2s"]}])
def test_what_is_added_to_a_scenarios_lists_is_run(sweep):
    scenario = Scenario(topology=two_ways(), flows=[cbr()], duration="2s", sweep=sweep)
    scenario.points()
    scenario.events.append(routelab.Event(at="1s", router="B", state="down"))
    (point,) = load_scenario(scenario, settings={"seeds": 1}).points()
    assert [change.time for change in point.scenario.plan().changes] == [10**9]


def test_a_manifest_holds_every_point_and_each_topology_once(load, tmp_path):
    written = load(GRID).resolved()
    assert json.dumps(written).count('"routers"') == 2
    (tmp_path / "manifest.json").write_text(json.dumps({"scenario": written}))
    (tmp_path / "b.csv").unlink()
    again = load_scenario(tmp_path / "manifest.json", settings={"seeds": 3})
    assert facts(again) == OF_GRID
    assert load_scenario(again, routing="cpn").resolved() == written | {"seeds": 3}
    with pytest.raises(InputError, match="sweep is fixed"):
        load_scenario(again, settings={"flows.rate": "1kbps"})


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ('topology = ["a.csv", "c.csv"]', "where the sweep has topology = c.csv: .*c.csv"),
        ("cpn.smart_packets = [0.1, -1]", "smart_packets = -1.0: routing.smart_packets"),
        ("cpn.smart_packet = [0.1]", "Did you mean 'smart_packets'"),
        ("cnp.smart_packets = [0.1]", "'cnp' is no key"),
        ("duraton = ['1s']", "Did you mean 'duration'"),
        ("duration = '1s'", "sweep.duration: give a list"),
        ("duration = []", "sweep.duration: give a list"),
        ("duration = ['1s', '1s']", "1s is there twice"),
        ("seeds = [1, 2]", "the same at every point"),
        ("cases = [1]", "a table for each case"),
        ("duration = ['1s']\ncases = [{duration = '2s'}]", "a case sets it too"),
        (f"a.x = {[*range(200)]}\na.y = {[*range(200)]}", "40,000 points"),
    ],
)
def test_every_point_is_checked_at_once(load, sweep, message):
    with pytest.raises(InputError, match=f"study.toml: .*{message}"):
        load(f"[sweep]\n{sweep}")


def test_python_sweeps_over_graphs_entries_and_arrays():
    sweep = {
        "topology": [two_ways(), network("A-D")],
        "routing": [Routing(name="cpn", sorting=False)],
        "cpn.smart_packets": np.array([0.25]),
    }
    scenario = Scenario(topology=two_ways(), flows=[cbr()], duration="1s", sweep=sweep)
    points = scenario.points()
    assert [point.values["topology"] for point in points] == ["no. 1", "no. 2"]
    assert [len(point.scenario.topology.routers) for point in points] == [4, 2]
    parameters = points[1].scenario.entries()[0].parameters
    assert (parameters.sorting, parameters.smart_packets) == (False, 0.25)
    with pytest.raises(InputError, match="is a sweep"):
        routelab.start(scenario)


@settings(max_examples=15)
@given(
    st.fixed_dictionaries(
        {"flows.count": st.lists(st.integers(1, 5), min_size=1, max_size=2, unique=True)},
        optional={
            "topology.delay_scale": st.just([0.5, 3]),
            "ospf.cost": st.just(["hops", "delay"]),
            "routing.name": st.just(["cpn", "ants"]),
        },
    )
)
def test_a_point_is_what_its_settings_would_give(sweep):
    keys = {"topology": two_ways(), "flows": [cbr()], "duration": "1s", "routing": "cpn"}
    points = Scenario(**keys, sweep=sweep).points()
    assert len(points) == math.prod(map(len, sweep.values()))
    for point in points:
        alone = load_scenario(Scenario(**keys), settings=point.values)
        assert point.scenario.resolved() == alone.resolved()


def test_files_may_be_folders_and_patterns_beside_the_scenario(load, tmp_path):
    (tmp_path / "data [1]" / "deep").mkdir(parents=True)
    (tmp_path / "data [1]" / "deep" / "w.txt").write_text("")
    (tmp_path / "named.toml").write_text('files = ["*.csv", "data [1]"]' + BASE)
    paths = load_scenario(tmp_path / "named.toml").files.paths()
    assert [path.as_posix() for path in paths] == ["a.csv", "b.csv", "data [1]/deep/w.txt"]
    with pytest.raises(InputError, match=r"files: 'w\.txt' names no file"):
        load("", settings={"files": ["w.txt"]})
