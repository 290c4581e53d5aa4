"""The manual's examples run, and its scenario files load."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import routelab
from routelab import load_scenario

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    """Each page's blocks, but for those under a comment that says why they are not run."""
    pattern = re.compile(rf"(<!-- not run: .* -->\n)?```{language}\n((?s:.*?))```")
    return [
        pytest.param(block, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, (excuse, block) in enumerate(pattern.findall(page.read_text("utf-8")))
        if not excuse
    ]


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run(code, tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("text", blocks("toml"))
def test_toml_examples_are_whole_scenarios(text, tmp_path):
    (tmp_path / "example.toml").write_text(text, "utf-8")
    assert load_scenario(tmp_path / "example.toml").remarks() == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


SCRIPTS = ROOT / "scenarios" / "scripts"


def test_the_disturbance_script_is_the_bundled_scenario():
    written = runpy.run_path(SCRIPTS / "cpn_disturbance.py")["scenario"].resolved()
    assert written == load_scenario("cpn-disturbance").resolved() | {"description": ""}


@pytest.mark.parametrize("script", sorted(SCRIPTS.glob("*.py")), ids=lambda path: path.stem)
def test_the_scripts_run(script, tmp_path, monkeypatch, capsys):
    run = routelab.run
    monkeypatch.setattr(routelab, "run", lambda scenario: run(scenario, seeds=1), raising=False)
    monkeypatch.chdir(tmp_path)
    runpy.run_path(script, run_name="__main__")
    *table, report = capsys.readouterr().out.splitlines()
    assert len(table) > 3
    assert Path(report.removeprefix("Report: ")).is_file()
