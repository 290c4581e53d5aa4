"""Saving, loading and freezing what controllers and shapers have learned."""

import json
import pickle

import pytest
from support import cbr, frames, network, two_ways

import routelab
from routelab import Flow, InputError, Routing, RunError, Scenario, Shaping, load_scenario
from routelab.backends.sim import SimRun
from routelab.controllers import CONTROLLERS
from routelab.runtime.plan import LayerPlan

LEARNERS = [name for name, cls in CONTROLLERS.items() if cls.learned_fields]
LINE = network("A-B", ("B-D", {"bandwidth": "4Mbps"}))
SWAPPED = network(("A-B", {"delay": "30ms"}), "B-D", "A-C", "C-D")
"""`two_ways`, but the way by C is the quick one."""
GREEDY = [Flow(source="A", destination="D", rate="9Mbps", size="1500B")]


def saved(scenario, path, seed=1):
    scenario = load_scenario(scenario, settings={"save_state": True})
    path.write_bytes(routelab.start(scenario, seed=seed).finish().state)
    return path


def routed(routing, topology=None, duration="20s", **keys):
    topology = topology or two_ways()
    return Scenario(topology=topology, flows=[cbr()], duration=duration, routing=routing, **keys)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_frozen_controller_keeps_to_what_it_learned_and_a_thawed_one_learns_on(name, tmp_path):
    file = saved(routed(name), tmp_path / "state.json")
    shares = {}
    for frozen in (True, False):
        routing = Routing(name=name, load_state=file, frozen=frozen)
        scenario = routed(routing, SWAPPED, "100s", save_state=True)
        run = routelab.start(scenario, seed=2)
        routes = frames(run).routes.groupby("path").packets.sum()
        shares[frozen] = routes.get("A-C-D", 0) / routes.sum()
        before, after = (json.loads(x)["routing"] for x in (file.read_bytes(), run.finish().state))
        assert (after["routers"][0] == before["routers"][0]) == frozen
        assert after["seeds"] == ([1] if frozen else [1, 2])
    if name != "cpn":  # whose sources take any better route that a random walk turns up
        assert shares[True] < 0.3 < shares[False]


def test_a_trained_shaper_is_good_from_the_first_second(tmp_path):
    training = Scenario(topology=LINE, flows=GREEDY, duration="2000s", shaping="rl-pca")
    results = routelab.run(training, seeds=1, save_state=True, out=tmp_path / "a", report=False)
    assert list(results.state_files) == ["ospf+rl-pca-sim-1"]
    (file,) = results.state_files.values()

    options = {"settings": {"duration": "30s"}, "seeds": 2, "jobs": 1}
    tested = routelab.run(training, load_state=file, frozen=True, out=tmp_path / "b", **options)
    runs = routelab.analysis.measure_shaping(tested).query("label != 'ospf'")
    assert (runs.delivered_mbps > 0.85 * 4).all()
    assert (runs.lost_in_network_percent < 1).all()
    report = tested.report_path.read_text("utf-8")
    assert "rl-pca was trained on seed 1, which this study uses again" in report
    fair = load_scenario(training, state=file, settings={"first_seed": 2})
    assert fair.remarks() == []

    file.unlink()  # the manifest is enough to run it again
    again = routelab.run(tmp_path / "b", out=tmp_path / "c", report=False, jobs=1)
    assert again.summary.delivered.tolist() == tested.summary.delivered.tolist()


@pytest.fixture(scope="module")
def ant_state(tmp_path_factory):
    return saved(routed("ants", duration="2s"), tmp_path_factory.mktemp("state") / "ants.json")


@pytest.mark.parametrize(
    ("topology", "message"),
    [
        (network("A-B", "B-D", "A-C", "C-D", "D-E"), "only one of the two has the router 'E'"),
        (network("A-B", "B-D", "A-C", "C-D", "B-C"), "has other neighbours"),
        (network("A-C", "C-D", "A-B", "B-D"), "another order"),
    ],
)
def test_state_is_refused_on_a_network_that_it_does_not_fit(ant_state, topology, message):
    with pytest.raises(InputError, match=f"learned on another network: .*{message}"):
        routed(Routing(name="ants", load_state=ant_state), topology)


def test_state_is_refused_where_it_would_mean_something_else(ant_state):
    for build, message in [
        (lambda: Routing(name="cpn", load_state=ant_state), "nothing of cpn"),
        (lambda: Shaping(name="rl", load_state=ant_state), "nothing of rl"),
        (lambda: Routing(name="ants", load_state=ant_state, sigma=3), "sigma = 8"),
        (lambda: Routing(name="ants", frozen=True), "Add load_state"),
        (lambda: load_scenario(routed("cpn"), state=ant_state), "which is not run"),
    ]:
        with pytest.raises(InputError, match=message):
            build()


def test_a_shapers_state_is_refused_under_another_cycle(tmp_path):
    file = saved(routed("ospf", duration="1s", shaping="rl"), tmp_path / "state.json")
    with pytest.raises(InputError, match="learned with cycle = '100ms'"):
        Shaping(name="rl", load_state=file, cycle="10ms")


def test_loading_state_leaves_an_entry_frozen(ant_state):
    scenario = load_scenario(routed("ants"), state=ant_state, settings={"ants.frozen": True})
    assert scenario.entries()[0].controller.is_frozen


def test_a_file_that_is_not_whole_learned_state_is_refused(ant_state, tmp_path):
    whole, file = ant_state.read_bytes(), tmp_path / "state.json"
    for content, message in [
        (whole[: len(whole) // 2], "cut off"),
        (b"", "cut off"),
        (pickle.dumps(print), "not learned state"),
        (b"[" * 100_000, "not learned state"),
        (whole.replace(b".samples", b".last_data"), "does not learn"),
    ]:
        file.write_bytes(content)
        with pytest.raises(InputError, match=message):
            Routing(name="ants", load_state=file)


def test_a_layer_that_learns_while_frozen_fails_the_run(tmp_path):
    class Stubborn(CONTROLLERS["q-routing"]):
        def on_start(self, router):
            self.estimates(router, 2)[0] += 1

    file = saved(routed("q-routing"), tmp_path / "state.json")
    scenario = routed(Routing(name="q-routing", load_state=file, frozen=True), SWAPPED)
    stack = scenario.entries()[0].stack(scenario.plan())
    stack = stack._replace(controller=LayerPlan(Stubborn, *stack.controller[1:]))
    with pytest.raises(RunError, match=r"is frozen, but its .* changed"):
        SimRun(scenario.plan(), stack, 1).finish()
