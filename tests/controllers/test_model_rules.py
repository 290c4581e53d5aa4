"""Every bundled layer is held to what a user's is: the test kit, and one result in both modes."""

import numpy as np
import pytest
from support import cbr, network

import routelab
from routelab import Event, Flow, Scenario
from routelab.controllers import CONTROLLERS, SHAPERS
from routelab.testing import check

RING = network("A-B", "B-D", "A-C", "C-D", ("B-C", {"loss": 0.01}), bandwidth="1Mbps", queue=20)
EVENTS = [
    Event(at="0.8s", link=("A", "B"), state="down"),
    Event(at="1s", router="C", state="down"),
    Event(at="1.3s", router="C", state="up"),
]


@pytest.mark.parametrize("name", [*CONTROLLERS, *SHAPERS])
def test_the_bundled_layers_keep_every_rule(name):
    check(name)


def tables(plain, **layers):
    flows = [Flow(source="A", destination="D", rate="260pps", size="500B"), cbr("D", "B", "50pps")]
    keys = {"topology": RING, "flows": flows, "events": EVENTS, "duration": "2s", "warmup": "0.2s"}
    run = routelab.start(Scenario(plain_python=plain, **keys, **layers))
    assert any(layer._hooks_id for layer in run.network.routers[0].layers) == plain
    readings = vars(run.finish())
    del readings["summary"]["run_s"]
    readings["routes"]["path"] = readings["routes"]["path"].tolist()
    return readings


@pytest.mark.parametrize(
    "layers",
    [{"routing": name} for name in CONTROLLERS if name != "ospf"]
    + [{"shaping": name} for name in SHAPERS],
    ids=lambda layers: next(iter(layers.values())),
)
def test_bundled_layers_give_the_same_tables_either_way(layers):
    plain = tables(True, **layers)
    assert plain["summary"]["delivered"] > 50
    np.testing.assert_equal(plain, tables(False, **layers))


@pytest.mark.parametrize(
    "routing",
    [
        {"name": "cpn", "goal": "loss", "smart_packets": 1, "exploration": 1},
        {"name": "ants", "ant_interval": "20ms", "hop_limit": 2},
    ],
    ids=lambda routing: routing["name"],
)
def test_stamps_and_sequence_numbers_wrap_round_in_plain_python_too(routing):
    """A stamp does so at 274.88 s."""
    links = network("A-B", "B-C", "C-A", "C-D", bandwidth="1Mbps", delay="30ms")
    flows = [cbr("A", "D", "100pps", start="274s")]
    keys = {"topology": links, "flows": flows, "routing": routing, "duration": "275.2s"}

    def delay(plain):
        run = routelab.start(Scenario(plain_python=plain, **keys))
        for watch in getattr(run.network.routers[0].controller, "links", ()):
            watch.next_to_send = 2**16 - 5
        return run.finish().summary["delay_mean_ms"]

    assert delay(True) == delay(False)
