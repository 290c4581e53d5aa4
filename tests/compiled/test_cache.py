"""An edit must take effect on the next run, whichever file it is in."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import routelab
from routelab import controllers, scenarios, topologies
from routelab.compiled.fingerprint import fingerprint

HELPERS = """
import enum
from routelab.compiled import Int8, Struct
STEP = 1
class Level(enum.IntEnum):
    HIGH = 10
def bump(value, extra=100):
    return value + STEP + extra + Level.HIGH
class Base(Struct):
    small: Int8
    def twice(self, value):
        return 2 * value
"""
MAIN = """
import sys
from helpers import Base, bump
from routelab.compiled import native, size_of
class Thing(Base):
    def work(self, value: int) -> int:
        print("from compiled code")
        return self.twice(bump(value)) + size_of(Base)
print(native(Thing().work)(0), Thing().work(0), "routelab.compiled.lowering" in sys.modules)
"""
EDITS = [
    ("STEP = 1", "STEP = 2"),
    ("HIGH = 10", "HIGH = 20"),
    ("extra=100", "extra=200"),
    ("value + STEP", "value - STEP"),
    ("2 * value", "3 * value"),
    ("small: Int8", "small: int"),
]


def run_python(folder, *arguments, **environment):
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | environment
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def run_main(tmp_path):
    (tmp_path / "helpers.py").write_text(HELPERS)
    (tmp_path / "main.py").write_text(MAIN)

    def run(cache=tmp_path / "cache"):
        output = run_python(tmp_path, "main.py", ROUTELAB_CACHE=str(cache))
        assert output.count("from compiled code") == 2
        compiled, plain, did_compile = output.split()[-3:]
        assert compiled == plain
        return int(compiled), did_compile == "True"

    return run


def test_unchanged_code_comes_from_the_cache_and_edited_code_does_not(run_main, tmp_path):
    answer, _ = run_main()
    assert run_main() == (answer, False)
    answers, source = {answer}, HELPERS
    for edit in EDITS:
        source = source.replace(*edit)
        (tmp_path / "helpers.py").write_text(source)
        answers.add(run_main()[0])
    assert len(answers) == 1 + len(EDITS)


@pytest.mark.parametrize(
    ("source", "one", "other"),
    [
        ("used = namedtuple('Gains', {!r})(1, 2)", "up down", "down up"),
        ("used = namedtuple('Gains', 'up down', defaults=[{}])", 1, 2),
        ("used = slice({})", 1, 2),
        ("used = numba.vectorize(lambda x: {} * x)", 1, 2),
    ],
)
def test_the_fingerprint_follows_all_that_numba_can_use(source, one, other):
    def digest(value):
        scope = {"__name__": "mine"}
        exec("import numba; from collections import namedtuple; " + source.format(value), scope)
        return fingerprint(eval("lambda: used", scope))

    assert digest(one) == digest(one) != digest(other)


def test_a_cache_that_is_cut_short_or_cannot_be_written_only_costs_time(run_main, tmp_path):
    answer, _ = run_main()
    [stored] = (tmp_path / "cache").rglob("*.bin")
    stored.write_bytes(stored.read_bytes()[:1000])
    assert run_main() == (answer, True)
    assert run_main(cache=tmp_path / "main.py") == (answer, True)


def test_an_edit_to_routelab_itself_takes_effect(tmp_path):
    copy = tmp_path / "routelab"
    shutil.copytree(Path(routelab.__file__).parent, copy)
    for package in (controllers, scenarios, topologies):
        name = package.__name__.removeprefix("routelab.")
        shutil.copytree(Path(package.__file__).parent, copy / name, dirs_exist_ok=True)
    script = (
        "import networkx, routelab as rl;"
        "flows = [rl.Flow(source=0, destination=1, model='cbr', rate='1pps')];"
        "scenario = rl.Scenario(topology=networkx.path_graph(2), flows=flows, duration='5s');"
        "print(rl.start(scenario).finish().summary['delay_min_ms'][0])"
    )
    cache = str(tmp_path / "cache")
    assert float(run_python(tmp_path, "-c", script, ROUTELAB_CACHE=cache)) == 1.4
    link = copy / "backends" / "sim" / "link.py"  # the engine's loop, in another file, calls it
    link.write_text(link.read_text().replace("+ self.delay", "+ 2 * self.delay"))
    assert float(run_python(tmp_path, "-c", script, ROUTELAB_CACHE=cache)) == 2.4
