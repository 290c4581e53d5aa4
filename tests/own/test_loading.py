"""Finding a user's class: by its file, with its local modules, or given as itself."""

import json
import pickle
import subprocess
import sys
from textwrap import dedent

import pytest
from support import cbr, network

import routelab
from routelab import InputError, Routing, Scenario, load_scenario
from routelab.control import Controller

SCENARIO = """
topology = "links.csv"
duration = "1s"
seeds = 1
baseline = false
flows = [{ source = "A", destination = "B", model = "cbr", rate = "100pps" }]
[routing]
name = "mine.py:Mine"
"""
PADDER = """
from routelab.control import Controller
{imports}

class Mine(Controller):
    plain_python = True

    def on_packet(self, router, packet):
        {inside}
        if packet.destination == router.id:
            router.deliver(packet)
        else:
            router.pad(packet, {padding})
            router.send(0, packet)
"""


def project(folder, padding="helpers.SIZE", imports="import helpers", inside="", **files):
    """The controller shows a number by padding each packet with it."""
    files = {"helpers.py": "SIZE = 1", "s.toml": SCENARIO} | files
    files["mine.py"] = PADDER.format(imports=imports, inside=inside, padding=padding)
    files["links.csv"] = "source,target,bandwidth,delay\nA,B,10Mbps,1ms"
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text))
    return folder / "s.toml"


def padding(summary):
    return (summary["control_bytes"] / summary["packet_hops"]).tolist()


def padding_of(scenario):
    return padding(routelab.start(scenario).finish().summary)[0]


def test_files_of_one_name_and_their_modules_are_kept_apart(tmp_path, monkeypatch):
    scenario = project(tmp_path / "a")
    project(tmp_path / "b", **{"helpers.py": "SIZE = 2"})
    monkeypatch.chdir(tmp_path)
    names = ["a/mine.py:Mine", "b/mine.py:Mine"]
    summary = routelab.run(scenario, routing=names, report=False, jobs=1).summary
    assert summary.label.tolist() == summary.routing.tolist() == names
    assert padding(summary) == [1, 2]
    assert "helpers" not in sys.modules


def test_an_edit_takes_effect_in_the_same_process_and_is_run_again(tmp_path):
    path = project(tmp_path)
    scenario, options = load_scenario(path), {"out": tmp_path / "out", "report": False}
    assert padding(routelab.run(scenario, **options).summary) == [1]
    (tmp_path / "helpers.py").write_text("SIZE = 2")
    assert padding(routelab.run(scenario, **options).summary) == [2]
    assert padding_of(scenario) == padding_of(path) == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_is_read_or_its_encoding_is_named(encoding, tmp_path):
    path = project(tmp_path / "my project.v2")
    path.with_name("helpers.py").write_text("# Zürich\nSIZE = 3\n", encoding, newline="\r\n")
    if encoding == "utf-16":
        with pytest.raises(InputError, match=r"helpers\.py is not UTF-8"):
            load_scenario(path)
    else:
        assert padding_of(path) == 3


def test_a_worker_gets_the_code_as_it_was_read(tmp_path):
    scenario = load_scenario(project(tmp_path))
    (tmp_path / "helpers.py").unlink()
    stack = pickle.loads(pickle.dumps(scenario.entries()[0].stack(scenario.plan())))
    assert stack.controller.loaded().cls.on_packet.__globals__["helpers"].SIZE == 1


def test_local_modules_are_found_in_functions_and_packages(tmp_path):
    files = {
        "lib/__init__.py": "from .sizes import BASE",
        "lib/sizes.py": "from . import one\nBASE = 10 * one.ONE",
        "lib/one.py": "ONE = 1",
        "lib/unused.py": "",
        "bare/deep/late.py": "import json, helpers\nMORE = 2 + helpers.SIZE",
        "json/notes.txt": "a folder that only shares a name with a library",
    }
    inside = "import bare.deep.late"
    path = project(tmp_path, "lib.BASE + bare.deep.late.MORE", "import lib", inside, **files)
    found = load_scenario(path).entries()[0].source_files()
    assert sorted(each.relative_to(tmp_path).as_posix() for each in found) == [
        *("bare/deep/late.py", "helpers.py", "lib/__init__.py", "lib/one.py", "lib/sizes.py"),
        "mine.py",
    ]
    assert padding_of(path) == 13


def test_the_digest_follows_code_and_data_but_not_the_folder(tmp_path):
    def digest(folder, **files):
        files = {"size.txt": "1"} | files
        path = project(tmp_path / folder, inside="'size.txt'", **files)
        return routelab.Study(path).manifest.entries[0].code

    assert digest("a") == digest("b", **{"other.py": "x = 1"})
    assert digest("c", **{"size.txt": "2"}) != digest("a") != digest("d", **{"helpers.py": ""})


def test_a_modules_state_does_not_pass_from_run_to_run(tmp_path):
    path = project(tmp_path, inside="helpers.SIZE += packet.hops")
    assert padding_of(path) == padding_of(path) > 1


def test_results_open_without_the_file_and_never_execute_it(tmp_path):
    mark = tmp_path / "mark"
    path = project(tmp_path / "a", imports=f"import helpers; open({str(mark)!r}, 'w').close()")
    folder = routelab.run(path, out=tmp_path / "out", report=False).folder
    mark.unlink()
    (tmp_path / "a").rename(tmp_path / "gone")
    command = [sys.executable, "-m", "routelab", "report", folder]
    assert subprocess.run(command, capture_output=True).returncode == 0
    assert "Mine" in (folder / "report.html").read_text("utf-8")
    assert not mark.exists()
    with pytest.raises(InputError, match=r"manifest\.json"):
        routelab.start(routelab.Results(folder).scenario)
    assert padding_of(folder / "manifest.json") == 1  # asked for, so the stored code runs


SCRIPT = """
import json, networkx, routelab, helpers
from routelab.control import *

class Tag(Header):
    mark: UInt16

class Seen(Struct):
    count: int

class Settings(Parameters):
    more: int = 0

def padding(more):
    return helpers.SIZE + BASE + more

class Mine(Controller[Tag]):
    parameters: Settings
    seen: Table[Seen]

    def __init__(self, parameters, router):
        super().__init__(parameters, router)
        self.seen = Table[Seen]()

    def on_packet(self, router, packet):
        self.seen[packet.source].count += 1
        if packet.destination == router.id:
            router.deliver(packet)
        else:
            router.pad(packet, padding(self.parameters.more))
            router.send(0, packet)

found = []
for BASE in (10, 20):
    settings = {"routing.more": 100}
    options = dict(routing=Mine, settings=settings, out="out", report=False)
    row = routelab.run("s.toml", **options).summary.iloc[0]
    found.append(row.control_bytes / row.packet_hops)
print(json.dumps(found))
"""


def test_a_class_in_a_script_runs_in_workers_with_the_globals_that_it_has_now(tmp_path):
    project(tmp_path)
    # With -c there is no source to go back to, as in an interactive session.
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert json.loads(done.stdout) == [2 + 111, 2 + 121]


def test_a_bundled_class_may_be_given_as_itself():
    keys = {"topology": network("A-D"), "flows": [cbr()], "duration": "1s"}
    scenario = Scenario(routing=Routing(name=routelab.controllers.QRouting, eta=0.1), **keys)
    entry = pickle.loads(pickle.dumps(scenario)).entries()[0]
    assert (entry.label, entry.parameters.eta) == ("QRouting", 0.1)


def test_a_class_that_has_run_here_can_still_be_sent_to_a_worker():
    class Rememberer(Controller):
        plain_python = True

        def on_packet(self, router, packet):
            self._hooks = packet.born
            router.drop(packet)

    keys = {"topology": network("A-D"), "flows": [cbr()], "duration": "1s"}
    assert routelab.start(Scenario(routing=Rememberer, **keys)).finish().summary["lost"] == 100
    sent = pickle.loads(pickle.dumps(Scenario(routing=Rememberer, **keys)))
    assert routelab.start(sent).finish().summary["lost"] == 100


BODY = "from routelab.control import *\nclass Mine(Controller):\n    "
HOOK = "def on_packet(self, router, packet): pass\n    "


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("mine.py", "", "must name a file and its class"),
        ("mien.py:Mine", "", "there is no file .*mien.py. Did you mean 'mine.py'"),
        ("mine.py:Mien", BODY + HOOK, "no class 'Mien'. Did you mean 'Mine'"),
        ("mine.py:Mine", "class Mine: pass", "Mine is not a Controller"),
        ("mine.py:Mine", "x = 1\ndef f(:", r"mine.py, line 2: invalid syntax"),
        ("mine.py:Mine", "\nimport nothing_here", r"mine.py, line 2: ModuleNotFoundError"),
        ("mine.py:Mine", "import sys\nsys.exit()", r"line 2: it tried to end the program"),
        ("mine.py:Mine", "import routelab\nroutelab.start(__file__[:-7] + 's.toml')", "__main__"),
        ("mine.py:Mine", BODY + HOOK + "layout: int", "the name 'layout' is routelab's"),
        ("mine.py:Mine", BODY + HOOK + "learned_fields = ('q',)", "'q' is no annotated field"),
        ("mine.py:Mine", BODY + HOOK + "_q: int; learned_fields = ('_q',)", "'_q' is no annotated"),
        ("mine.py:Mine", BODY + HOOK + "q: Total; learned_fields = ('q.x',)", "'q.x' is no annot"),
        ("mine.py:Mine", BODY.replace("(Controller", "(Controller, Total") + HOOK, "first base"),
        ("mine.py:Mine", BODY + HOOK + "drops = Total()", "Write `drops: Total`"),
        ("mine.py:Mine", BODY + HOOK + "seen: dict = {}", "all routers would share one 'seen'"),
        ("mine.py:Mine", BODY + "pass", "needs the hook on_packet"),
        ("mine.py:Mine", BODY + "def on_pakcet(s, r, p): pass", "line 3.*Did you mean 'on_packet'"),
        ("mine.py:Mine", BODY + HOOK + "def onTimer(s, r, n, k): pass", "mean 'on_timer'"),
        ("mine.py:Mine", BODY + HOOK + "def on_receive(s, r, p): pass", "never be called"),
        ("mine.py:Mine", BODY + HOOK + "besides_ospf = True", "Did you mean 'beside_ospf'"),
        ("mine.py:Mine", BODY + "def on_packet(self, packet): pass", "line 3.*wrong arguments"),
        ("mine.py:Mine", BODY + "def on_packet(self, packet, router): pass", "wrong order"),
        ("mine.py:Mine", BODY + "def on_packet(s, r, p): yield", "cannot yield"),
        ("mine.py:Mine", BODY + HOOK + "def __init__(self): pass", r"__init__\(self, parameters"),
        ("mine.py:Mine", BODY + HOOK + "parameters: dict", "derived from Parameters"),
        (
            "mine.py:Mine",
            BODY.replace(
                "class Mine(Controller)", "class H(Header): path: list\nclass Mine(Controller[H])"
            )
            + HOOK,
            "H.path: a header holds only numbers",
        ),
    ],
)
def test_a_mistake_in_the_class_is_named_before_any_run(name, text, message, tmp_path):
    path = project(tmp_path)
    (tmp_path / "mine.py").write_text(text)
    path.write_text(SCENARIO.replace("mine.py:Mine", name))
    with pytest.raises(InputError, match=message):
        load_scenario(path)
