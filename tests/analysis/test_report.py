import html

import pytest
from support import cbr, two_ways, work_every_control

import routelab
from routelab import Results, Scenario
from routelab.analysis import charts_of, sums, tables_of, vega, verdict_text, write_report


def page_of(results):
    return html.unescape(results.report_path.read_text(encoding="utf-8")).replace("\xa0", " ")


def test_the_verdict_covers_before_and_after_a_change_of_delay(study):
    _, _, before, after = verdict_text(study("slowed")).split("\n\n")
    assert "OSPF is optimal before the event" in before
    assert "cannot see" not in before
    assert "cpn wins on delay against ospf, at a cost in overhead" in after
    assert "cannot see a change of delay" in after
    assert "optimal" not in after


@pytest.mark.parametrize(
    ("case", "said", "not_said"),
    [
        ("one seed", "One seed cannot show a winner", ["wins", "significant", "interval"]),
        ("ospf alone", "but it loses 0.333%", ["wins", "cannot see", "optimal before"]),
        ("no baseline", "cpn and twin are level", ["OSPF", "wins"]),
        ("nothing sent", "No data was sent", ["level", "optimal"]),
        ("all lost", "Neither cpn nor ospf delivered anything", ["level", "optimal", "wins"]),
        ("off the grid", "cpn wins on delivery against ospf, at a cost in delay", ["cannot see"]),
    ],
)
def test_the_verdict_says_only_what_is_true(study, case, said, not_said):
    text = verdict_text(study(case))
    assert said in text
    assert [words for words in not_said if words in text] == []


def test_the_report_states_the_set_up_and_the_remarks(study):
    results = study("one seed")
    page = page_of(results)
    for words in (
        *("costs are set by delay", "dead_interval = 40s", "smart_packets = 0.1", "100 packets"),
        *("It runs without OSPF", results.manifest.remarks[0]),
    ):
        assert words in page


def test_numbers_beside_a_claim_say_whose_they_are(study):
    assert "ospf+static: delay" in page_of(study("shaped"))


def test_a_least_delay_that_is_not_known_is_not_drawn(tmp_path, monkeypatch):
    monkeypatch.setattr(sums, "is_affordable", lambda plan, seeds: False)
    failures = [{"links": [["A", "B"]], "mtbf": "1s", "mttr": "1s"}]
    scenario = Scenario(topology=two_ways(), flows=[cbr()], duration="3s", failures=failures)
    results = routelab.run(scenario, seeds=1, jobs=1, out=tmp_path, report=False)
    drawn = charts_of(results)["delay"].spec()["data"]["values"]
    assert {row["entry"] for row in drawn} == {0}


def test_a_cache_that_cannot_be_written_only_costs_time(study, tmp_path, monkeypatch):
    (tmp_path / "cache").write_text("a file, so that no folder can be made")
    monkeypatch.setenv("ROUTELAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(vega.vl_convert, "javascript_bundle", lambda: "the bundle")
    assert vega.drawing_script() == "the bundle"
    monkeypatch.setenv("ROUTELAB_CACHE", str(tmp_path))
    vega.drawing_script()
    monkeypatch.setattr(vega.vl_convert, "javascript_bundle", lambda: "built again")
    assert vega.drawing_script() == "the bundle"


def test_the_same_results_give_the_same_report(study):
    results = study("hostile")
    before = results.report_path.read_bytes()
    assert write_report(Results(results.folder)).read_bytes() == before


def test_every_chart_is_drawn_and_every_control_works(any_study, opened):
    work_every_control(opened(any_study.report_path))


def test_a_sweeps_charts_are_drawn_and_its_controls_work(study, opened):
    work_every_control(opened(study("swept").report_path))


def test_the_map_shows_the_chosen_entry_and_time(study, opened):
    figure = opened(study("slowed").report_path).locator("figure[data-name=map]")

    def links_used():
        labels = figure.locator("line[aria-label]").evaluate_all("all => all.map(x => x.ariaLabel)")
        return {label.split("Link: ")[1][:5] for label in labels if "Packets" in label}

    assert links_used() == {"A - C", "D - C"}
    figure.get_by_role("slider").fill("3")
    assert figure.locator("output").inner_text() == "3\xa0s to 4\xa0s"
    assert links_used() == {"A - B", "B - D"}
    figure.get_by_role("slider").fill("7")
    figure.get_by_role("button", name="Play").click()
    figure.get_by_text("9\xa0s to 10\xa0s").wait_for()
    assert figure.locator(".play").inner_text() == "Play"
    assert links_used() == {"A - C", "D - C"}
    figure.locator("select[name=entry]").select_option(label="ospf")
    assert links_used() == {"A - B", "B - D"}


def test_a_chart_zooms_and_each_file_is_offered(study, opened):
    results = study("slowed")
    page = opened(results.report_path)
    chart = page.locator("figure[data-name=delay] svg")
    labels = chart.locator(".role-axis-label text")
    before = labels.all_text_contents()
    first = chart.locator(".role-axis-label").first.get_by_text("0", exact=True)
    chart.hover()
    page.keyboard.down("Alt")
    page.mouse.wheel(0, -600)
    page.keyboard.up("Alt")
    first.wait_for(state="detached")
    chart.dblclick()
    first.wait_for()
    assert sorted(labels.all_text_contents()) == sorted(before)

    def saved(name, kind):
        with page.expect_download() as download:
            page.locator(f"[data-name={name}]").get_by_role("button", name=kind).click()
        return download.value.path().read_text("utf-8")

    means = tables_of(results)["means"]
    assert (saved("means", "CSV"), saved("means", "LaTeX")) == (means.csv(), means.latex())
    svg = saved("delay", "SVG")
    assert ">least possible<" in svg
    assert ' opacity="0"' not in svg


def test_a_chart_that_fails_stops_no_other(study, opened, faults, tmp_path):
    whole = study("slowed").report_path.read_text("utf-8")
    broken = whole.replace('{"filter":"is_on_screen"}', '{"filter":"no_such_signal"}', 1)
    (tmp_path / "report.html").write_text(broken, "utf-8")
    page = opened(tmp_path / "report.html")
    assert "could not be drawn" in page.locator("figure").first.inner_text()
    assert page.locator("figure svg").count() == page.locator("figure").count() - 1
    assert "no_such_signal" in faults.pop()


def test_users_text_stays_text(study, opened, hostile_names):
    results = study("hostile")
    page = opened(results.report_path)
    assert page.inner_text("h1") == results.scenario.name
    assert page.locator("img, b, i").count() == 0
    assert "{{ 1 + 1 }} <i>" in page.inner_text("header")
    assert page.locator("figure").last.locator("option").all_inner_texts()[:4] == hostile_names
    legend = page.locator("figure").first.locator(".role-legend-label").all_text_contents()
    assert legend[1:] == [*hostile_names[1:], "ospf", "least possible"]
