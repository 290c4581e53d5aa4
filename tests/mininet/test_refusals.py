"""What is refused before any network is built."""

import re

import pytest
from emulation import needs_mininet
from support import cbr, network, two_ways
from typer.testing import CliRunner

from routelab import Event, Flow, InputError, Routing, RunError, Scenario, Study
from routelab.backends.mininet import Mininet, limits, needs
from routelab.cli import app

pytestmark = needs_mininet


def study(flows=None, topology=None, **others):
    topology, flows = topology or two_ways(), flows or [cbr()]
    scenario = Scenario(topology=topology, flows=flows, duration="5s", **others)
    return Study(scenario, backend="mininet")


def tcp(**others):
    return Flow(source="A", destination="D", model="tcp", **others)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"routing": Routing(name="ospf", hello_interval="1500ms")}, "hello_interval: FRR cannot"),
        ({"routing": Routing(name="ospf", lsa_interval="6s")}, "lsa_interval: FRR cannot"),
        ({"events": [Event(at="1s", link=("A", "B"), one_way=True, state="down")]}, "one way"),
        ({"topology": network("A-D", queue="100B")}, "holds no packet"),
        ({"topology": network("A-D", bandwidth="1kbps")}, "slower than"),
    ],
)
def test_what_frr_cannot_do_is_refused_and_left_to_the_model(keys, words):
    with pytest.raises(InputError, match=words):
        study(**keys)
    routing = keys.get("routing", Routing(name="ospf"))
    study(**keys | {"routing": Routing(**routing.model_dump(), on_mininet="model")})


def test_packets_and_congestion_controls_that_linux_cannot_take_are_refused():
    with pytest.raises(InputError, match="size: mininet carries"):
        study([cbr(size="64kB")])
    with pytest.raises(InputError, match=r"no 'renno'\. Did you mean 'reno'"):
        study([tcp(congestion_control="renno")])


@pytest.mark.parametrize("flow", [lambda scale: cbr(rate=f"{1e5 * scale}pps"), lambda _: tcp()])
def test_too_much_load_is_refused_with_a_scale_that_fits(flow):
    def scaled(scale):
        return study([flow(scale)], network("A-B", "B-D", bandwidth=f"{scale}Gbps"), routing="cpn")

    with pytest.raises(InputError, match="packet-hops a second") as refusal:
        scaled(1)
    scale = float(re.search(r"by ([\d.]+),", str(refusal.value))[1])
    scaled(scale)
    with pytest.raises(InputError):
        scaled(1.2 * scale)


def test_runs_go_alone_with_the_entries_interleaved():
    planned = study(routing="cpn", seeds=2)
    turns = [[run.run for run in runs] for runs, _ in planned._turns(planned.manifest.runs)]
    assert turns[2:] == [[f"{name}-mininet-{n}"] for n in (1, 2) for name in ("cpn", "ospf")]


def test_a_run_will_not_start_outside_namespaces_of_its_own():
    planned = study()
    with pytest.raises(RunError, match="namespaces of its own"):
        Mininet().run_class()(planned.scenario.plan(), planned._stack(1, "ospf"), 1)


def test_windows_is_told_where_mininet_can_run(monkeypatch):
    scenario = study().scenario
    monkeypatch.setattr("sys.platform", "win32")
    monkeypatch.delattr("os.geteuid")
    monkeypatch.setattr(limits, "uses_netem", needs.uses_netem.__wrapped__)
    with pytest.raises(InputError, match=r"needs Linux.*--on vagrant"):
        Study(scenario, backend="mininet")


def test_the_forecast_counts_the_wait_for_frr():
    frr, model = (study(routing=Routing(name="ospf", on_mininet=x)) for x in ("frr", "model"))
    assert frr.forecast().seconds - model.forecast().seconds == pytest.approx(10 * 30)  # seeds


def test_the_doctor_and_a_study_name_what_is_missing_and_its_mend(monkeypatch):
    assert CliRunner().invoke(app, ["doctor", "mininet"]).exit_code == 0
    monkeypatch.setitem(needs.PACKAGE_OF, "no-such-daemon", "frr")
    said = CliRunner().invoke(app, ["doctor", "mininet"])
    assert said.exit_code == 1
    assert "lacks no-such-daemon: sudo apt-get install" in said.output
    with pytest.raises(InputError, match=r"needs no-such-daemon.*apt-get install"):
        study()
