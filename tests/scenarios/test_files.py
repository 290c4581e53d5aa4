import pytest

from routelab import Flow, InputError, Routing, Scenario, load_scenario
from routelab.control import Controller, Parameters
from routelab.scenarios import bundled_scenarios

LINKS = "source,target,bandwidth,delay\nAnna,Bert,10Mbps,5ms\nBert,Carl,10Mbps,5ms\nX,Y,1Mbps,1ms\n"
GOOD = """
topology = "links.csv"
duration = "10s"

[routing]
name = "cpn"
smart_packets = 0.1

[[flows]]
source = "Anna"
destination = "Carl"
rate = "120kbps"
size = "500B"

[[events]]
at = "5s"
link = ["Anna", "Bert"]
add_delay = "40ms"
"""


@pytest.fixture
def write(tmp_path):
    (tmp_path / "links.csv").write_text(LINKS)

    def write(text=GOOD):
        (tmp_path / "study.toml").write_text(text, "utf-8", newline="")
        return tmp_path / "study.toml"

    return write


FAULTS = [
    ("duration", "durration", "durration: unknown key. Did you mean 'duration'?"),
    ("smart_packets", "smart_packet", "routing.smart_packet: unknown key. Did you mean 'smart_p"),
    ("size =", "sise =", "flows[0].sise: unknown key. Did you mean 'size'?"),
    ('source = "Anna"', 'source = "Ana"', "flows[0].source: there is no router 'Ana'. Did you"),
    ('"10s"', "10", "duration: 10 has no unit. Write a time"),
    ('"120kbps"', '"120"', "flows[0].rate: '120' has no unit"),
    ('"120kbps"', '"-5kbps"', "flows[0].rate: '-5kbps' is negative"),
    ('"120kbps"', "120kbps", "line 12"),
    ('rate = "120kbps"', "", "flows[0].rate: this key is missing"),
    ("links.csv", "lnks.csv", "lnks.csv"),
    ('"Anna", "Bert"]', '"Anna", "Carl"]', "events[0].link: there is no link between 'Anna' and"),
    ('"Anna", "Bert"]', '"Anna"]', "events[0].link: ['Anna'] is not a link"),
    ('destination = "Carl"', 'destination = "X"', "flows[0]: there is no path from 'Anna' to 'X'"),
    ('destination = "Carl"', 'destination = "Anna"', "flows[0].destination: it is also the source"),
    ('"cpn"', '"cnp"', "routing.name: there is no controller 'cnp'"),
    ("0.1", "10", "routing.smart_packets: 10 is not a share"),
    (
        "smart_packets = 0.1",
        'goal = "speed"',
        "routing.goal: 'speed' does not fit. It should be 'd",
    ),
    ('"cpn"\nsmart_packets = 0.1', '"ospf"\ncost = "given"', "the topology gives no costs"),
    ('"cpn"\nsmart_packets = 0.1', '"ospf"\ndead_interval = "1s"', "longer than hello_interval"),
    ('"40ms"', '"-6ms"', "events[0].add_delay: the delay would be negative"),
    ('"40ms"', "40", "events[0].add_delay: '40' has no unit"),
    ('add_delay = "40ms"', "", "events[0]: it changes nothing"),
    ('"500B"', '"0B"', "flows[0].size: '0B' is no size"),
    ('"500B"', '{ distribution = "uniform", min = "9B" }', "flows[0].size.max: uniform sizes take"),
    ('size = "500B"', 'on = "1s"', 'flows[0].on: this needs model = "onoff"'),
    ('size = "500B"', 'start = "2s"\nstop = "1s"', "flows[0].stop: it must be later"),
    ("[[flows]]", "[flows]", "double brackets"),
    ('"10s"', '"10s"\nwarmup = "10s"', "warmup: it must be shorter"),
    ('"10s"', '"10s"\nsample = "1ns"', 'Set sample = "1us"'),
    ('"10s"', '"10s"\nseeds = 0', "seeds: 0 does not fit"),
    ('"10s"', "[" * 5000, "nested too deeply"),
]


@pytest.mark.parametrize(("right", "wrong", "message"), FAULTS, ids=[case[2] for case in FAULTS])
def test_a_fault_gets_one_line_with_its_file_place_and_mend(write, right, wrong, message):
    assert right in GOOD
    path = write(GOOD.replace(right, wrong))
    with pytest.raises(InputError) as caught:
        load_scenario(path)
    assert str(caught.value).startswith(f"{path}: ")
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


def test_python_gets_the_same_errors():
    with pytest.raises(InputError, match=r"^rate: 5 has no unit"):
        Flow(source="A", destination="B", rate=5)
    with pytest.raises(InputError, match=r"^sortng: unknown key\. Did you mean 'sorting'"):
        Routing(name="cpn", sortng=False)


def test_a_file_saved_on_windows_reads_the_same(write):
    plain = load_scenario(write())
    assert (
        load_scenario(write("\N{ZERO WIDTH NO-BREAK SPACE}" + GOOD.replace("\n", "\r\n"))) == plain
    )


@pytest.mark.parametrize("name", bundled_scenarios())
def test_a_resolved_scenario_gives_the_same_plan_and_entries(name):
    scenario = load_scenario(name)
    again = Scenario.model_validate(scenario.resolved())
    assert len(again.points()) == len(scenario.points())
    last, last_again = scenario.points()[-1].scenario, again.points()[-1].scenario
    assert last_again.entries() == last.entries()
    assert repr(last_again.plan()) == repr(last.plan())


def labels(source, **options):
    return [entry.label for entry in load_scenario(source, **options).entries()]


def test_routing_picks_entries_by_label_or_name_and_ospf_runs_beside_them():
    assert labels("cpn-sorting") == ["sorting", "no-sorting", "ospf"]
    assert labels("cpn-sorting", routing="no-sorting") == ["no-sorting", "ospf"]
    assert labels("cpn-sorting", routing=["ospf", "cpn"]) == ["sorting", "no-sorting", "ospf"]
    assert labels("cpn-sorting", routing="ospf") == ["ospf"]
    assert labels("cpn-sorting", settings={"baseline": False}) == ["sorting", "no-sorting"]


def test_an_entry_named_ospf_configures_the_baseline_whatever_else_is_picked(write):
    path = write(
        GOOD.replace("[routing]", '[[routing]]\nname = "ospf"\ncost = "hops"\n[[routing]]')
    )
    [_, baseline] = load_scenario(path, routing="cpn").entries()
    assert (baseline.is_baseline, baseline.ospf.cost) == (True, "hops")
    assert labels(path, settings={"baseline": False}) == ["cpn"]


def test_ospf_with_optimised_costs_does_not_take_what_is_meant_for_the_baseline():
    strong = Routing(name="ospf", label="strong", cost="optimised")
    quick = Routing(name="ospf", label="quick", hello_interval="1s")
    scenario = load_scenario("cpn-sorting", settings={"routing": [strong, quick]})
    assert labels(scenario, routing="ants") == ["ants", "quick"]
    settings = {"ospf.hello_interval": "1s"}
    entries = load_scenario("cpn-sorting", routing="ospf-optimised", settings=settings).entries()
    assert (entries[-1].label, entries[-1].ospf.hello_interval) == ("ospf", 10**9)


def test_a_whole_table_is_set_before_its_parts():
    settings = {"topology.delay_scale": 2, "topology": "switch46"}
    assert load_scenario("cpn-sorting", settings=settings).plan().links.delay.max() == 80 * 10**6


def test_a_parameter_that_is_none_stays_so_in_a_copy():
    class Limited(Controller):
        class Own(Parameters):
            limit: int | None = 5

        parameters: Own
        plain_python = True

        def on_packet(self, router, packet):
            router.drop(packet)

    scenario = load_scenario("cpn-sorting", settings={"routing": Routing(name=Limited, limit=None)})
    assert load_scenario(scenario).entries()[0].parameters.limit is None


def test_settings_reach_every_part():
    settings = {
        "cpn-5%.exploration": 0.5,
        "routing.sorting": False,
        "ospf.hello_interval": "1s",
        "topology.delay_scale": 2,
        "flows.rate": "5pps",
        "flows.0.size": "99B",
    }
    scenario = load_scenario("cpn-smart-packets", settings=settings)
    *cpns, ospf = (entry.parameters for entry in scenario.entries())
    assert [(each.exploration, each.sorting) for each in cpns[:2]] == [(0.05, False), (0.5, False)]
    assert ospf.dead_interval == 4 * 10**9
    plan = scenario.plan()
    assert plan.links.delay.max() == 80 * 10**6
    assert (plan.streams[0].rates[0], plan.streams[0].sizes.mean) == (5, 99)


@pytest.mark.parametrize("key", ["cnp.sorting", "flows.7.rate", "duration.x", "events.at", "seedz"])
def test_a_setting_that_would_change_nothing_is_refused(key):
    with pytest.raises(InputError, match=key):
        load_scenario("cpn-sorting", settings={key: "1s"})


@pytest.mark.parametrize(
    "settings",
    [
        {"topology.bandwidth_scale": 0.5},
        {"topology.queue": 7, "topology.delay_scale": 0.5},
        {"flows.model": "cbr", "flows.rate": "9pps"},
        {"ospf.hello_interval": "1s"},
    ],
)
def test_a_setting_does_the_same_to_a_loaded_scenario_as_to_its_file(settings):
    loaded = load_scenario("cpn-sorting", settings={"topology.delay_scale": 0.5})
    from_file = load_scenario("cpn-sorting", settings={"topology.delay_scale": 0.5} | settings)
    assert load_scenario(loaded, settings=settings).resolved() == from_file.resolved()


@pytest.mark.parametrize(
    ("settings", "remark"),
    [
        ({"flows.start": "1h"}, "The start of flows[0] at 1h never happens"),
        ({"flows.stop": "1s", "warmup": "2s"}, "stops within the warm-up"),
        ({"flows.rate": "0pps"}, "a rate of 0"),
        ({"flows.changes": [{"at": "1h", "rate": "1pps"}]}, "The change of flows[0] at 1h"),
        ({"baseline": False, "ospf.cost": "hops"}, "'ospf' is not run"),
    ],
)
def test_a_part_that_can_have_no_effect_is_remarked_on(settings, remark):
    [found] = load_scenario("cpn-sorting", settings=settings).remarks()
    assert remark in found


def test_an_event_after_the_end_is_remarked_on():
    [remark] = load_scenario("cpn-disturbance", settings={"duration": "60s"}).remarks()
    assert "450s (link UniBE - IWB: 40ms more delay) never happens" in remark
