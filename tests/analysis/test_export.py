"""Charts and tables as files for a paper."""

import io
import itertools
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from routelab import InputError, analysis
from routelab.analysis import Menu, Table, latex, styles
from routelab.cli import app


def texts_in(svg):
    return [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_the_command_exports_all_that_the_report_shows(study):
    results = study("slowed")
    done = CliRunner().invoke(app, ["report", str(results.folder), "--export"])
    assert "Routes and link loads. Entry: cpn. Flow: All flows." in done.output
    page = results.report_path.read_text("utf-8")
    expected = {
        f"{folder}/{name}.{ending}"
        for tag, folder, endings in (("figure", "charts", "svg pdf"), ("div", "tables", "csv tex"))
        for name in re.findall(f'<{tag} class="exhibit" data-name="(.*?)"', page)
        for ending in endings.split()
    }
    folder = results.folder / "exported"
    assert {path.relative_to(folder).as_posix() for path in folder.glob("*/*")} == expected
    assert {"charts/map.pdf", "charts/delay.svg", "tables/means.tex"} <= expected

    for path in folder.glob("charts/*.svg"):
        svg = path.read_text("utf-8")
        root = ElementTree.fromstring(svg)
        points, pixels = float(root.get("width")[:-2]), float(root.get("viewBox").split()[2])
        inches = 7 if path.stem in ("map", "flows") else 3.33
        box = re.search(rb"/MediaBox \[0 0 ([\d.]+)", path.with_suffix(".pdf").read_bytes())
        assert (points, float(box[1])) == pytest.approx((72 * inches,) * 2, abs=0.1)
        sizes = [float(x.get("font-size")[:-2]) for x in root.findall(".//{*}text") if x.text]
        assert 7 < min(sizes) * points / pixels <= max(sizes) * points / pixels <= 8.01
        assert not re.search(r' opacity="0"|aria-label|<script', svg)


def test_a_choice_is_drawn_and_names_the_file(study, tmp_path):
    choices = {"entry": "ospf", "flow": 0, "time": "5.5s"}
    written = analysis.export(study("slowed"), tmp_path, only=["map"], choose=choices, width="9cm")
    path, caption = next(iter(written.items()))
    assert path.name == "map-ospf-0-a-d-5s.svg"
    assert caption.replace("\xa0", " ").endswith("Entry: ospf. Flow: 0: A → D. Time: 5 s to 6 s.")
    assert {"a best route", "changed by an event"} <= {*texts_in(path.read_text("utf-8"))}
    before = analysis.charts_of(study("slowed"))["map"].choose(time="4s")
    assert not {"a best route", "changed by an event"} & {*texts_in(before._repr_svg_())}


def test_a_legend_has_only_what_is_drawn(study, hostile_names):
    charts = analysis.charts_of(study("shaped"))
    learners = [text for text in texts_in(charts["learning"].svg("page")) if "ospf" in text]
    assert len(learners) == 1
    assert hostile_names[0][:20] in learners[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"only": ["dealy"]}, "Did you mean 'delay'"),
        ({"choose": {"entri": "cpn"}}, "Did you mean 'entry'"),
        ({"choose": {"entry": "ants"}}, "Choose from: cpn, ospf"),
        ({"choose": {"time": "11s"}}, "after the end, at 10s"),
        ({"choose": {"time": "5"}}, "has no unit"),
        ({"only": ["means"], "choose": {"entry": "cpn"}}, "None of them has a menu"),
        ({"width": "85"}, "Give column, page, or a length"),
        ({"width": "1mm"}, "from 60mm"),
    ],
)
def test_a_wrong_request_writes_nothing(study, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        analysis.export(study("slowed"), tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_an_option_is_never_guessed():
    menu = Menu("x", "Load", ["0.1", "0.15", "1: A → B", "10: A → C", "After event 1", "After it"])
    assert [menu.set_to(x).chosen for x in (0.1, 1, "10: A to C", "after event")] == [0, 2, 3, 4]
    for unclear in (0, "After", ""):
        with pytest.raises(InputError, match="has no option"):
            menu.set_to(unclear)


def test_a_csv_has_the_numbers_unrounded(study):
    results = study("slowed")
    tables = analysis.tables_of(results)
    means = pd.read_csv(io.StringIO(tables["means"].csv())).query("period == 'Whole run'")
    expected = results.summary.groupby("label")["delay_mean_ms"].mean()
    assert means.set_index("label")["delay_mean_ms"].to_dict() == pytest.approx(
        dict(expected), 1e-12
    )
    reaction = pd.read_csv(io.StringIO(tables["reaction"].csv()), index_col="label")
    assert reaction.loc["ospf", ["left_p50_s", "never_left_percent"]].tolist() == [np.inf, 100]
    assert '<td class="number">never</td>' in tables["reaction"]._repr_html_()


def test_a_csv_keeps_a_formula_as_text_and_a_negative_number_as_a_number():
    table = Table.of("", pd.DataFrame({"=name": ["=1+1", "@x", 'a,"b"'], "gap": [-1.5, 2, np.nan]}))
    assert table.csv() == '\'=name,gap\n\'=1+1,-1.5\n\'@x,2.0\n"a,""b""",\n'


def test_a_table_of_a_frame_keeps_the_names_of_its_rows():
    means = pd.DataFrame({"label": ["a", "a", "b"], "x": [1, 3, 5]}).groupby("label").mean()
    assert Table.of("", means).rows == [("a", "2.00"), ("b", "5.00")]


def test_latex_spells_out_what_tex_would_act_on():
    assert latex.escaped("a_b & 5% {x} \\end #1 $") == (
        r"a\_b \& 5\% \{x\} \textbackslash{}end \#1 \$"
    )
    assert latex.escaped("[1] Zu\u0308rich -- ε東") == (
        r"{[}1{]} Z\"{u}rich -\/- \routelabword{ε東}{$\epsilon$[U+6771]}"
    )


@given(st.text() | st.text("\\{}&%$#^_~\n[]é東"))
def test_no_text_can_break_a_row_of_latex(text):
    left = re.sub(r"\\routelab\w+\{[^\0-\x7f]+\}|\$(-|\\[A-Za-z]+)\$|\\.", "", latex.escaped(text))
    assert left.isascii()
    assert not {*left} & {*"&%$#^_\\\n"}
    depths = np.cumsum([0, *({"{": 1, "}": -1}.get(sign, 0) for sign in left)])
    assert depths.min() == depths[-1] == 0


# On linear RGB, from Machado, Oliveira and Fernandes (2009), at full severity.
SIGHT = {
    "normal": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def cielab(colour, sight="normal"):
    rgb = np.array([*bytes.fromhex(colour[1:])]) / 255
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = TO_XYZ @ (SIGHT[sight] @ linear).clip(0, 1) / TO_XYZ.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("sight", SIGHT)
def test_colours_stay_apart_for_the_colour_blind(sight):
    seen = [cielab(x, sight) for x in (*styles.COLOURS, styles.BASELINE_COLOUR, "#ffffff")]
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(seen, 2)) > 20


def test_entries_and_loads_stay_apart_in_grey():
    labels = [*map(str, range(30)), "ospf"]
    looks = [(x.marker(), x.dashes) for x in styles.of_entries(labels, "ospf")]
    assert len({*looks}) == len(looks)
    first_three = sorted(cielab(x)[0] for x in (*styles.COLOURS[:2], styles.BASELINE_COLOUR))
    assert np.diff(first_three).min() > 12
    assert np.diff([cielab(x)[0] for x in styles.LOAD_COLOURS]).max() < -12
