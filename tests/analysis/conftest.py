"""Small real studies, each run once however many tests read it."""

import functools

import networkx as nx
import pytest

import routelab
from routelab import Event, Flow, Routing, Shaping

HOSTILE = ['</script><script>alert("x")', "a.b[0]'\\", "__proto__", "Ζυρίχη <b>&amp;"]


def square(names="ABCD"):
    """From the first router to the last: 20 ms by the second, and 30 ms by the third."""
    first, quick, slow, last = names
    graph = nx.Graph()
    for middle, delay in ((quick, "10ms"), (slow, "15ms")):
        graph.add_edges_from([(first, middle), (middle, last)], delay=delay, bandwidth="1Gbps")
    return graph


def steady(**keys):
    return Flow(**{"source": "A", "destination": "D", "model": "cbr", "rate": "100pps"} | keys)


def slowed(at, link=("A", "B")):
    return Event(at=at, link=link, add_delay="40ms")


def hostile():
    first, quick, _, last = HOSTILE
    graph = square(HOSTILE)
    graph.graph.update(name=first, notes=["<!--<script>", "<img src=x onerror=alert(1)>"])
    flow = Flow(source=first, destination=last, model="game")
    return {
        "name": f"</title>{first}",
        "description": "{{ 1 + 1 }} <i>",
        "topology": graph,
        "routing": [Routing(name="cpn", label=label) for label in HOSTILE],
        "flows": [flow, flow],
        "events": [slowed("5s", (first, quick)), Event(at="8s", link=(quick, last), loss=0.5)],
    }


CASES = {
    "slowed": {"events": [slowed("5s")], "seeds": 5},
    "hostile": hostile(),
    "one seed": {"seeds": 1, "events": [slowed("5s"), slowed("1min")]},
    "ospf alone": {
        "routing": [Routing(name="ospf", spf_delay="2s")],
        "events": [Event(at="4s", link=("A", "B"), state="down")],
    },
    "no baseline": {"baseline": False, "routing": ["cpn", Routing(name="cpn", label="twin")]},
    "nothing sent": {"flows": [steady(start="1min")]},
    "all lost": {"events": [Event(at="0s", link=("A", end), loss=1) for end in "BC"]},
    "off the grid": {
        "seeds": 5,  # enough for a verdict, however the first routes fall
        "duration": "10.5s",
        "warmup": "1.5s",
        "flows": [steady(), steady(start="7s"), steady(stop="3s")],
        "events": [Event(at="5.5s", link=("A", "B"), state="silent")],
    },
    "shaped": {
        "topology": square(HOSTILE),
        "duration": "4s",
        "routing": [],
        "shaping": [
            Shaping(name="rl-pca", label=HOSTILE[0], cycle="10ms", first_fit=50, least_share=1e-5),
            "static",
        ],
        "flows": [
            steady(source=name, destination=HOSTILE[3], rate="1000pps") for name in HOSTILE[:2]
        ],
    },
    "swept": {
        "routing": [Routing(name="ospf", label=HOSTILE[0], cost="hops")],
        "sweep": {"flows.rate": ["0pps", "50pps"], "flows.model": ["cbr", "poisson"]},
    },
    "under a sample": {"duration": "300ms", "events": [slowed("100ms")]},
    "flapping": {
        "duration": "40s",
        "routing": [Routing(name="ospf", lsa_interval="0s"), "cpn"],
        "events": [
            Event(at=f"{2000 + 125 * step}ms", link=("B", "D"), state=("down", "up")[step % 2])
            for step in range(300)
        ],
    },
}


@pytest.fixture(scope="module", autouse=True)
def _no_workers():
    """Starting one takes longer than all of a study here, and tests/study covers them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(routelab.Study, "is_run_here", lambda study, run: True)
        yield


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """`study(name)` gives the results of one of the cases above."""

    @functools.cache
    def results_of(name):
        usual = {"topology": square(), "duration": "10s", "routing": "cpn", "flows": [steady()]}
        scenario = routelab.Scenario(**usual | {"seeds": 2} | CASES[name])
        return routelab.run(scenario, out=tmp_path_factory.mktemp("study"), jobs=1)

    return results_of


@pytest.fixture(params=[name for name, keys in CASES.items() if "sweep" not in keys])
def any_study(request, study):
    return study(request.param)


@pytest.fixture
def hostile_names():
    return HOSTILE
