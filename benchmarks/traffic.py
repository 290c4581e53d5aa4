"""The CPU time that matrices, dry runs, traces, series and random failures take."""

import math
import struct
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import routelab
from routelab import Failures, Flow, Scenario, Series, Traffic

PACKETS = 1_000_000
STEPS = 10_000


@contextmanager
def timed(name: str) -> Iterator[None]:
    started = time.process_time()
    yield
    print(f"{name}: {time.process_time() - started:.2f} s", flush=True)


def matrices(folder: Path) -> None:
    for routers in (100, 50, 200, 750):  # the first is only to compile
        topology = routelab.random_backbone(routers, seed=1)
        traffic = Traffic(matrix="gravity", load=0.5)
        with timed(f"a gravity matrix on {routers} routers"):
            scenario = Scenario(topology=topology, traffic=traffic, duration="1s")
        with timed("  and at another load"):
            routelab.load_scenario(scenario, settings={"traffic.load": 0.9})


def plans(folder: Path) -> None:
    """What `routelab run --dry-run` does, once it has started."""
    flows = [
        f'[[flows]]\nsource = "R{n % 1000}"\ndestination = "R{1000 + n // 10}"\nrate = "10kbps"'
        for n in range(10_000)
    ]
    sweep = f"[sweep]\ncpn.smart_packets = {[n / 100 for n in range(1, 41)]}"
    matrix = 'routing = "cpn"\n[traffic]\nmatrix = "gravity"\nload = 0.5\npairs = 2000'
    cases = {
        "to compile and import": (100, [matrix]),
        "10,000 flows on 2,000 routers": (2000, flows),
        "40 points with a matrix on 200 routers": (200, [matrix, sweep]),
    }
    for name, (routers, tables) in cases.items():
        lines = [f'topology = "random-backbone:{routers}"', 'duration = "10s"', *tables]
        (folder / "s.toml").write_text("\n".join(lines))
        with timed(f"a dry run, {name}"):
            routelab.Study(folder / "s.toml", out=folder / "dry").forecast()


def traces(folder: Path) -> None:
    with (folder / "t.pcap").open("wb") as file:
        file.write(struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 28, 101))
        for n in range(PACKETS):
            file.write(struct.pack("<4I", n // 1000, n % 1000 * 1000, 28, 100 + n % 1400))
            file.write(struct.pack(">B8xB2xIIHH4x", 0x45, 17, 1, 2, 5000 + n % 100, 53))
    rows = (f"{n * 0.001003:.6f},{100 + n % 1400}\n" for n in range(PACKETS))
    (folder / "t.csv").write_text("time,size\n" + "".join(rows))
    for name, chosen in (("t.pcap", None), ("t.pcap", {"port": 53}), ("t.csv", None)):
        keys: dict[str, Any] = {"file": folder / name, "filter": chosen}
        with timed(f"{PACKETS:,} packets from {name}{' with a filter' if chosen else ''}"):
            Flow(source="A", destination="B", model="trace", **keys)


def changes(folder: Path) -> None:
    rows = (f"{6 * n},{10 + 8 * math.sin(n / 200):.4f}\n" for n in range(STEPS))
    (folder / "s.csv").write_text("time (ms),delay (ms)\n" + "".join(rows))
    cases: dict[str, dict[str, Any]] = {
        "to compile": {"failures": Failures(links="all", mtbf="1h", mttr="1s")},
        "no change": {},
        f"{STEPS:,} steps": {"series": Series(link="busiest", file=folder / "s.csv")},
        "about 1,000 failures": {"failures": Failures(links="all", mtbf="4s", mttr="400ms")},
    }
    traffic = Traffic(matrix="gravity", load=0.1, pairs=50)
    for name, keys in cases.items():
        with timed(f"{name}, besides the run itself"):
            scenario = Scenario(topology="switch46", traffic=traffic, duration="60s", **keys)
            results = routelab.run(scenario, seeds=1, jobs=1, out=folder / name)
        print(f"  the run: {results.summary['run_s'].sum():.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (matrices, plans, traces, changes):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(Path(scratch))
