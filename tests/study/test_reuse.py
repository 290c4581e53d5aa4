"""An edit is never answered from old results, and what it cannot affect is not run again."""

import importlib.metadata
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from projects import Project

import routelab
from routelab import FailedRunsError, Flow, InputError, Results, RunError, Study, load_scenario
from routelab.control import Controller, Parameters
from routelab.store import keys
from routelab.workers.worker import perform


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def column(results, label, name):
    return results.summary.loc[results.summary.label == label, name].tolist()


def keys_of(project, **options):
    study = Study(load_scenario(project.scenario, **options), out=project.out)
    return {run.run: run.key for run in study.manifest.runs}


def test_the_everyday_loop_gives_fresh_results_and_keeps_the_baseline(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    first = project.run(out=None)
    edits = [
        ("helper.py", "= 1", "= 2", 30),
        ("mine.py", "keeps * helper", "keeps * 3 * helper", 10),
        ("helper.py", "= 2", "= 1", 20),
    ]
    for name, old, new, delivered in edits:
        stamp = (project.folder / name).stat()
        project.edit(name, old, new)
        os.utime(project.folder / name, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
        results = project.run(out=None)
        assert column(results, "Mine", "delivered") == [delivered] * 2
        assert column(results, "ospf", "run_s") == column(first, "ospf", "run_s")
    assert results.folder == first.folder
    assert first.flows.delivered.tolist() == [60] * 4
    project.edit("mine.py", "keeps * 3 * helper", "keeps * helper")
    assert project.run(out=None).summary.run_s.tolist() == first.summary.run_s.tolist()


def test_an_edited_topology_or_named_file_is_run_afresh(project):
    scenario = load_scenario(project.scenario)
    project.run(seeds=1)
    project.edit("data/n", "1", "4")
    project.edit("helper.py", "= 1", "= 3")
    held = routelab.run(scenario, out=project.out, seeds=1, report=False, jobs=1)
    assert column(held, "Mine", "delivered") == [5]
    project.edit("links.csv", "5ms", "9ms")
    assert project.run(seeds=1).summary.delay_mean_ms.tolist() == pytest.approx([9.4] * 2, abs=0.1)


def test_a_key_follows_what_shapes_a_run_and_nothing_else(project, tmp_path, monkeypatch):
    usual = keys_of(project)
    assert keys_of(Project(tmp_path / "elsewhere")) == usual
    assert keys_of(project, settings={"name": "x", "seeds": 3}).items() >= usual.items()
    changed = keys_of(project, settings={"Mine.keeps": 2})
    assert [run for run in usual if changed[run] != usual[run]] == ["Mine-sim-1", "Mine-sim-2"]
    for settings in ({"warmup": "1s"}, {"flows.size": "99B"}, {"topology.queue": 7}):
        assert not {*keys_of(project, settings=settings).values()} & {*usual.values()}
    version = importlib.metadata.version
    for library in ("numba", "numpy", "scipy"):
        newer = {library: "99"}
        monkeypatch.setattr(
            importlib.metadata, "version", lambda x, y=newer: y.get(x) or version(x)
        )
        assert not {*keys_of(project).values()} & {*usual.values()}


def test_the_digest_of_routelab_leaves_out_only_what_cannot_shape_a_run():
    root = Path(__file__).parents[2]
    own = (root / "src" / "routelab").iterdir()
    parts = {path.name for path in own} | {"controllers", "scenarios", "topologies"}
    covered = dict(keys.own_code())
    left_out = parts - {name.partition("/")[0] for name in covered}
    assert left_out - {"__pycache__"} == {"cli", "envs", "papers", "testbed", "py.typed"}
    assert {"backends/ns3/shim.cc", "controllers/cpn/neurons.py", "units.py"} <= covered.keys()


def test_an_edit_to_routelab_itself_is_noticed(project, tmp_path, monkeypatch):
    (part := tmp_path / "part.py").write_text("old")
    monkeypatch.setattr(keys, "own_code", lambda: [("part.py", part)])
    monkeypatch.setattr(keys, "CODE_AT_IMPORT", keys.code_digest())
    monkeypatch.setattr("routelab.study.edits.LOOK_EVERY_SECONDS", 0)
    study = Study(project.scenario, out=project.out, jobs=1)
    with pytest.raises(RunError, match=r"part\.py was edited"):
        study.run(report=False, on_progress=lambda done: done > 1 and part.write_text("new"))
    assert study.forecast().already_done == 1
    with pytest.raises(InputError, match="Restart Python"):
        Study(project.scenario, out=project.out)


def test_a_file_edited_during_a_study_is_not_stored_under_the_old_key(project):
    def edit(done):
        if done == 3:
            project.edit("data/n", "1", "2")

    with pytest.raises(FailedRunsError, match=r"run Mine-sim-2 failed: .*n was edited"):
        Study(project.scenario, out=project.out, jobs=1).run(report=False, on_progress=edit)
    project.edit("data/n", "2", "1")
    assert column(project.run(), "Mine", "delivered") == [60, 60]


def test_code_edited_during_a_study_runs_as_it_was(project):
    study = Study(project.scenario, out=project.out, jobs=1)
    project.edit("helper.py", "= 1", "= 2")
    assert column(study.run(report=False), "Mine", "delivered") == [60, 60]


def test_a_log_that_the_controller_writes_fails_no_run(project):
    (project.folder / "log.txt").write_text("")
    project.edit("mine.py", "exec(self.fault)", 'Path("log.txt").write_text("x")')
    results = project.run(baseline=False)
    assert "log.txt changed" in results.manifest.remarks[0]
    (project.folder / "log.txt").write_text("")
    assert Study(project.scenario, out=project.out).forecast().already_done == 0


@pytest.mark.parametrize(
    ("reading", "jobs"),
    [("Path(name).read_text()", 1), ("numpy.loadtxt(name)", 1), ("open(name).read()", 2)],
)
def test_a_file_that_is_read_under_a_made_up_name_is_never_stale(project, reading, jobs):
    (project.folder / "extra7").write_text("1")
    (project.folder / "data/n").write_text("1\n")
    project.edit("mine.py", "class Settings", "import numpy\nname = f'extra{7}'\nclass Settings")
    project.edit("mine.py", "parameters.keeps *", f"parameters.keeps * int({reading}) *")
    first = project.run(seeds=1, jobs=jobs)
    assert "never reused" in first.manifest.remarks[0]
    assert Study(project.scenario, out=project.out).forecast().already_done == 1  # the baseline
    (project.folder / "extra7").write_text("4")
    delivered = column(project.run(seeds=1, jobs=jobs), "Mine", "delivered")
    assert delivered[0] * 4 == column(first, "Mine", "delivered")[0]

    project.edit("study.toml", 'files = ["data"]', 'files = ["data", "extra7"]')
    assert not project.run(seeds=1, jobs=jobs).manifest.remarks
    assert Study(project.scenario, out=project.out).forecast().already_done == 2


def test_rerun_reuses_nothing_even_if_it_is_cut_short(project):
    def stop(done):
        raise KeyboardInterrupt

    scenario = load_scenario(project.scenario, settings={"baseline": False, "seeds": 3})
    first = Study(scenario, out=project.out).run(report=False).summary
    with pytest.raises(KeyboardInterrupt):
        Study(scenario, out=project.out, rerun=True).run(report=False, on_progress=stop)
    with pytest.raises(InputError, match="not finished"):
        Results(project.out)
    assert not {*Study(scenario, out=project.out).run(report=False).summary.run_s} & {*first.run_s}
    assert len([*project.out.glob("earlier/1/runs/*.zip")]) == 3


@pytest.mark.parametrize("files", [None, [], ["data"]])
def test_a_command_is_reused_only_if_it_names_its_files(project, monkeypatch, files):
    monkeypatch.chdir(project.folder)
    flows = [Flow(source="A", destination="B", model="command", client="cat data/n")]
    scenario = routelab.Scenario(topology="links.csv", flows=flows, duration="1s", files=files)
    one, other = (Study(scenario, backend="mininet").manifest.runs[0].key for _ in range(2))
    assert (one == other) == bool(files)


def test_naming_the_whole_folder_leaves_the_results_out(project):
    project.edit("study.toml", '"data"', '"."')
    first, again = (project.run(baseline=False).summary for _ in range(2))
    assert first.equals(again)


@pytest.mark.parametrize("damage", ["cut short", "a wrong byte"])
def test_a_damaged_run_is_done_again(project, damage):
    first = project.run(baseline=False)
    path = project.out / "runs" / f"{first.manifest.runs[0].key}.zip"
    content = path.read_bytes()
    if damage == "cut short":
        path.write_bytes(content[:-99])
    else:
        path.write_bytes(content[:500] + bytes([content[500] ^ 1]) + content[501:])
        with pytest.raises(RunError, match="damaged"):
            project.run(baseline=False)
    assert project.run(baseline=False).summary.delivered.tolist() == [60, 60]


@pytest.mark.parametrize("spelled", [["w.txt"], {"a": ["w.txt"]}, Path("w.txt")])
def test_a_file_anywhere_in_the_parameters_is_in_the_key(project, monkeypatch, spelled):
    monkeypatch.chdir(project.folder)
    project.edit("mine.py", "    odds:", "    reads: list | dict | Path = []\n    odds:")
    found = []
    for content in "121":
        Path("w.txt").write_text(content)
        found.append(keys_of(project, settings={"Mine.reads": spelled})["Mine-sim-1"])
    assert found[0] == found[2] != found[1]


@pytest.mark.parametrize(
    "code",
    [
        '"a/w.txt", "b/w.txt"',
        '[Path(folder) / "w.txt" for folder in ("a", "b")]',
        '"~/a/w.txt", "~/b/w.txt"',
    ],
)
def test_swapping_two_files_of_one_name_changes_the_key(project, monkeypatch, code):
    monkeypatch.setattr(Path, "home", lambda: project.folder)
    project.edit("mine.py", "class Settings", f"READS = {code}\nclass Settings")
    found = []
    for contents in ("12", "21", "12"):
        for folder, content in zip("ab", contents, strict=True):
            (project.folder / folder).mkdir(exist_ok=True)
            (project.folder / folder / "w.txt").write_text(content)
        found.append(keys_of(project)["Mine-sim-1"])
    assert found[0] == found[2] != found[1]


@pytest.mark.parametrize("edited", ["in the code", "in a parameter", "in/a/b/path"])
def test_a_class_that_is_given_as_itself_has_its_files_in_the_key(project, monkeypatch, edited):
    path = Path("in/a/b/path")
    (project.folder / path.parent).mkdir(parents=True)

    class Settings(Parameters):
        table: str = ""

    class Given(Controller):
        parameters: Settings
        plain_python = True

        def on_data(self, router, packet):
            router.send(int(Path("in the code").read_text() or path.read_text()), packet)

        def on_packet(self, router, packet):
            router.deliver(packet)

    monkeypatch.chdir(project.folder)
    found = []
    for content in "010":
        Path(edited).write_text(content)
        settings = {"Given.table": "in a parameter"}
        found.append(keys_of(project, routing=Given, settings=settings)["Given-sim-1"])
    assert found[0] == found[2] != found[1]


def test_an_edit_to_a_library_that_this_process_has_imported_is_run(project, tmp_path, monkeypatch):
    (library := tmp_path / "elsewhere").mkdir()
    monkeypatch.syspath_prepend(library)
    project.edit("helper.py", "ONE_IN = 1", "from labs_library import ONE_IN")
    for one_in, delivered in ((2, 30), (10, 6)):
        (library / "labs_library.py").write_text(f"ONE_IN = {one_in}")
        assert column(project.run(seeds=1, baseline=False), "Mine", "delivered") == [delivered]


@pytest.mark.parametrize(("status", "kept"), [(0, 1), (np.nan, 1), (127, 0)])
def test_a_run_whose_client_command_failed_is_not_reused(project, monkeypatch, status, kept):
    def with_a_client(task, tell_progress):
        readings = perform(task, tell_progress)
        readings.flows["client_status"] = np.array([status])
        return readings

    monkeypatch.setattr("routelab.workers.pool.perform", with_a_client)
    assert len(project.run(seeds=1, baseline=False).summary) == 1
    assert Study(project.scenario, out=project.out).forecast().already_done == kept


def test_a_users_own_files_in_the_folder_are_left_alone(project):
    def write(*names):
        for path in (project.out / name for name in names):
            path.parent.mkdir(exist_ok=True)
            path.write_text("mine")
            yield path

    own = [*write(".lock", ".thesis.pdf.partial", "notes.csv")]
    project.run(seeds=1, baseline=False, routing="cpn", save_state=True)
    own += write("state/best.json", "points/2.html", "commands/run.sh", "pcap/lab.pcap")
    project.run(seeds=1, first_seed=2, baseline=False)
    assert [path.read_text() for path in own] == ["mine"] * 7
    assert [path.parts[-3] for path in project.out.rglob("cpn-sim-1.json")] == ["1"]


@pytest.mark.parametrize("out", [None, "study.toml/below"])
def test_a_folder_that_cannot_be_used_is_refused(project, monkeypatch, out):
    monkeypatch.chdir(project.folder)
    Path("results").symlink_to("x" * 300)  # root may read anything else
    with pytest.raises(InputError, match="Choose another folder"):
        Study(project.scenario, out=out)


def test_results_are_no_named_files_even_once_their_runs_are_deleted(project):
    project.edit("study.toml", '"data"', '"."')
    project.run(seeds=1, baseline=False)
    shutil.rmtree(project.out / "runs")
    assert column(project.run(seeds=1, baseline=False), "Mine", "delivered") == [60]


def test_a_stored_run_writes_nothing_outside_its_folder(project):
    project.run(seeds=1, baseline=False)
    with zipfile.ZipFile(next(project.out.glob(f"runs/{'?' * 24}.zip")), "a") as run:
        run.writestr("../outside.arrows", run.read("flows.arrows"))
    project.run(seeds=1, baseline=False)
    assert not [*project.folder.glob("outside*")]


def test_a_table_that_a_spreadsheet_has_changed_is_refused(project):
    project.run(baseline=False)
    path = project.out / "summary.csv"
    head, one, two = path.read_text().splitlines(keepends=True)
    for text in (head + one, head + two + one, (head + one + two).replace(",", ";")):
        path.write_text(text)
        with pytest.raises(InputError, match=r"summary\.csv: its rows were sorted or removed"):
            Results(project.out).warnings()
    assert len(project.run(baseline=False).summary) == 2


def test_state_is_saved_under_a_label_too_long_for_a_files_name(project):
    routing = {"name": "cpn", "label": "\N{CJK UNIFIED IDEOGRAPH-8DEF}" * 40}
    results = project.run(settings={"routing": routing}, baseline=False, save_state=True)
    assert len(set(results.state_files.values())) == 2
