"""The environments as Gymnasium and PettingZoo expect them, and what they refuse."""

import copy
import gc
import pickle
import subprocess
import sys
import tracemalloc
import warnings
from functools import partial

import gymnasium
import numpy as np
import pytest
from episodes import CONTROLS, eventful, play
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test, state_test
from pettingzoo.utils import parallel_to_aec
from support import cbr, network, sized, two_ways

from routelab import Flow, InputError, Routing, Scenario, Shaping
from routelab.compiled import Memory, struct
from routelab.envs import CentralEnv, ParallelEnv

each_control = pytest.mark.parametrize("control", CONTROLS)


@pytest.fixture(scope="module")
def scenario():
    return eventful()


@each_control
def test_gymnasiums_own_check_passes_without_a_warning(scenario, control):
    env = gymnasium.make(f"routelab/{control.title()}-v0", scenario=scenario)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env.unwrapped)


@each_control
def test_pettingzoos_own_checks_pass(scenario, control):
    make = partial(ParallelEnv, scenario, control)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        parallel_api_test(make(), num_cycles=100)
        parallel_seed_test(make)
    state_test(parallel_to_aec(make()), make(), num_cycles=3)


@each_control
def test_a_seed_gives_one_episode_whatever_came_before(scenario, control):
    env = CentralEnv(scenario, control)
    first, other, again = (play(env, seed) for seed in (3, 4, 3))
    assert (first.observations == again.observations).all()
    assert (first.rewards, first.totals) == (again.rewards, again.totals)
    assert first.totals["sent"] != other.totals["sent"]
    assert all(map(env.observation_space.contains, first.observations))


@pytest.mark.parametrize("kind", [CentralEnv, ParallelEnv])
def test_later_episodes_follow_from_the_seed_and_avoid_those_of_studies(scenario, kind):
    def seeds(env):
        env.reset(seed=1)
        infos = [env.reset()[1] for _ in range(3)]
        return [info.get("A", info)["seed"] for info in infos]

    one, other = (seeds(kind(scenario, "weights")) for _ in range(2))
    assert one == other
    assert len(set(one)) == 3
    assert min(one) >= 2**32


@each_control
def test_the_agents_together_are_the_central_one(scenario, control):
    central, parallel = CentralEnv(scenario, control), ParallelEnv(scenario, control)
    central.reset(seed=2), parallel.reset(seed=2)
    while parallel.agents:
        action = central.action_space.sample()
        by_name = dict(zip(central.action_names, action, strict=True))
        actions = {x: [by_name[name] for name in own] for x, own in parallel.action_names.items()}
        whole, reward, *_ = central.step(action)
        observations, rewards, *_ = parallel.step(actions)
        seen = dict(zip(central.observation_names, whole, strict=True))
        assert set(rewards.values()) == {reward}
        assert (parallel.state() == whole).all()
        for agent, names in parallel.observation_names.items():
            assert observations[agent].tolist() == [seen[name] for name in names]
            assert {name[1] for name in names} == {agent.partition("->")[0]}  # only its router's


def test_the_last_step_is_cut_short_and_truncates(scenario):
    env = CentralEnv(scenario, "rates", step="700ms", observe=lambda view: [view["time"]])
    assert play(env, 1).observations.ravel().tolist() == pytest.approx([0, 0.7, 1.4, 2.1, 2.8, 3])
    with pytest.raises(InputError, match="Call reset"):
        env.step(env.action_space.sample())


def test_own_observations_and_rewards(scenario):
    def reward(outcome):
        sources = np.array([source for source, _ in outcome.flows])
        return {router: outcome.sent[sources == router].sum() for router in "ABCD"}

    env = ParallelEnv(scenario, "weights", observe=lambda view: view["queue"], reward=reward)
    observations, _ = env.reset(seed=1)
    assert {agent: len(own) for agent, own in observations.items()} == dict(A=2, B=3, C=3, D=2)  # noqa: C408
    _, rewards, *_ = env.step({agent: env.action_space(agent).sample() for agent in env.agents})
    assert rewards["A"] > 20
    assert rewards["D"] == 0


def test_vector_environments_in_other_processes_agree_with_one_here(scenario):
    make = partial(CentralEnv, scenario, "splits")
    alone = [play(make(), seed, lambda observation: np.zeros(6)) for seed in (5, 6)]
    many = gymnasium.vector.AsyncVectorEnv([pickle.loads(pickle.dumps(make))] * 2, context="spawn")
    try:
        many.reset(seed=5)
        rewards = [many.step(np.zeros((2, 6), np.float32))[1] for _ in range(35)]  # past a reset
    finally:
        many.close()
    assert np.transpose(rewards[:30]).tolist() == [episode.rewards for episode in alone]


def test_a_copy_is_built_anew(scenario):
    env = CentralEnv(scenario, "rates", step="1s")
    rewards = play(env, 1).rewards
    for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert play(twin, 1).rewards == rewards


@each_control
def test_resets_leak_nothing_even_with_no_garbage_collector(control):
    """Python traces the blocks of `Memory` too, since they are numpy arrays."""
    flows = [Flow(source="A", destination="D", rate="2000pps")]
    env = CentralEnv(Scenario(topology=two_ways(), flows=flows, duration="200ms"), control)
    action = env.action_space.sample()

    def episodes(count):
        for number in range(count):
            env.reset(seed=number % 2)
            for _ in range(1 + number % 2):  # half of them are left unfinished
                env.step(action)

    def memories():
        return sum(isinstance(thing, Memory) for thing in gc.get_objects())

    def bytes_held():
        """But for two caches of fixed size, which take thousands of episodes to fill."""
        struct._array_in.cache_clear()
        sys._clear_type_cache()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    batch = struct.MADE_TOGETHER  # after so many, each class has as many spares as before
    episodes(4)
    gc.collect()
    gc.disable()
    try:
        before = memories()
        episodes(batch * sized(4, 16))
        assert memories() == before
        assert gc.collect() < 100  # so no reset leaves a cycle
        tracemalloc.start()
        episodes(batch)
        held = bytes_held()
        episodes(batch * sized(1, 16))
        assert held > 100_000  # one run
        assert bytes_held() - held < sized(10_000, 50_000)
    finally:
        tracemalloc.stop()
        gc.enable()


def test_the_other_layer_is_the_scenarios_first_unless_it_is_named():
    def lost_at_source(**options):
        shaping = [
            Shaping(name="static", label=f"{n}", rate=f"{n}kbps", buffer=1) for n in (1, 900)
        ]
        scenario = Scenario(topology=two_ways(), flows=[cbr()], duration="2s", shaping=shaping)
        return play(CentralEnv(scenario, "weights", **options), 1).totals["lost_shaper"]

    assert lost_at_source() > 100
    assert lost_at_source(shaping="900") == lost_at_source(shaping="none") == 0

    routing = [Routing(name="ospf", label="hops", cost="hops"), Routing(name="ospf")]
    direct = network("A-B", "B-D", ("A-D", {"delay": "50ms"}))
    scenario = Scenario(topology=direct, flows=[cbr()], duration="1s", routing=routing)
    first, named = (CentralEnv(scenario, "rates", routing=name) for name in (None, "ospf"))
    assert play(first, 1, lambda observation: [1, 1]).totals["delay_mean_ms"] > 50
    assert play(named, 1, lambda observation: [1, 1]).totals["delay_mean_ms"] < 5


@pytest.mark.parametrize(
    ("control", "options", "message"),
    [
        ("split", {}, "Did you mean 'splits'"),
        ("splits", {"stpe": "1s"}, "stpe: unknown key. Did you mean 'step'"),
        ("splits", {"step": "soon"}, "^step: "),
        ("splits", {"paths": 1}, "^paths: 1 does not fit"),
        ("splits", {"routing": "cpn"}, "the agents do it"),
        ("rates", {"shaping": "aimd"}, "the agents do it"),
        ("rates", {"delay_scale": 5}, "^delay_scale: "),
        ("rates", {"settings": {"flows.model": "tcp", "flows.rate": None}}, "sim cannot run tcp"),
        ("rates", {"settings": {"sweep.duration": ["1s", "2s"]}}, "is a sweep"),
    ],
)
def test_bad_options_are_named(scenario, control, options, message):
    with pytest.raises(InputError, match=message):
        CentralEnv(scenario, control, **options)


def test_a_network_with_no_choice_of_path_is_refused():
    with pytest.raises(InputError, match="nothing to split"):
        CentralEnv(Scenario(topology=network("A-D"), flows=[cbr()], duration="1s"), "splits")


def test_bad_actions_are_named_and_change_nothing(scenario):
    env = ParallelEnv(scenario, "splits")
    with pytest.raises(InputError, match="Call reset"):
        env.step({})
    env.reset(seed=1)
    good = np.zeros(3)
    for actions, message in [
        ({"A": good}, "'B' has no action"),
        ({"A": good, "B": good, "b": good}, "no agent 'b'. Did you mean 'B'"),
        ({"A": np.zeros(4), "B": np.zeros(2)}, r"action of 'A' has the shape \(4,\). It must be 3"),
        ({"A": good, "B": good + np.nan}, "action of 'B' holds NaN"),
        ({"A": good, "B": "left"}, "action of 'B' is 'left'"),
    ]:
        with pytest.raises(InputError, match=message):
            env.step(actions)
    _, rewards, *_ = env.step({"A": good, "B": [5, 1, -7]})
    env.reset(seed=1)
    assert env.step({"A": good, "B": [1, 1, -1]})[1] == rewards


def test_without_the_extra_the_mend_is_named_and_policies_still_work():
    code = "import sys; sys.modules['gymnasium'] = None; import routelab.policies, routelab.envs"
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert said.strip().endswith("need gymnasium. In routelab's folder, run: pip install '.[rl]'")
