import networkx as nx
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sample_networks import SAMPLES

import routelab
from routelab.errors import InputError
from routelab.topologies import load, read_demands

RATES = {("A", "C"): 12.5e6, ("C", "B"): 6e6}
REPETITA = "DEMANDS 3\nlabel src dest bw\nd0 0 2 12000\nd1 2 1 6000\nd2 0 2 500\n"
LONG = "source,destination,rate\n"


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, name="demands.csv", routers="ABC"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_demands(tmp_path / name, load(nx.path_graph(routers)))

    return write_and_read


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("net.txt", SAMPLES["net.txt"]),
        ("net.xml", SAMPLES["net.xml"]),
        ("net.demands", REPETITA),
        ("long.csv", LONG + "A,C,12.5Mbps\nC,B,6000kb/s\nB,A,0\nB,B,3Mbps\n"),
        ("long.csv", "Peak hour\n\nDemand (Mb/s);To;From;Remark\n12,5;C;A;x\n;;;\n6;b;c;\n"),
        (
            "long.csv",
            "\ufeffORIGIN\tDESTINATION\tTRAFFIC_MBPS\nA\tC\t12.5\nC\tB\t6\nTotal\t\t18.5\n",
        ),
        ("long.txt", "src,dst,rate\n,,Mbps\nA,C,12.5\nC,B,6\n"),
        ("long.csv", "src,dst,Mb/s\nA,C,12.5\nC,B,6\n"),
        ("long.csv", "src,dst,rate,Unit\nA,C,12.5,Mbps\nC,B,6000,kb/s\n"),
        ("pivot.csv", "Mb/s,B,C,Grand Total\nA,,12.5,12.5\nC,6,,6\nGrand Total,6,12.5,18.5\n"),
        ("pivot.csv", "Mb/s,B,C,Remark\nA,,12.5,peak\nC,6,,\n"),
        ("square.csv", "Mb/s,A,B,C\nA,x,0,12.5\nB,,,\nC,-,6,0\n"),
        ("square.csv", "Title\n;C;B;A\nB;0;0;0\nA;12,5Mbps;0;0\nC;0;6Mbps;0\n"),
        ("square.csv", "to/from (Mbps),A,B,C\nA,0,0,0\nB,0,0,6\nC,12.5,0,0\n"),
        ("square.csv", "C,B,A,MBPS,Remark\n12.5,0,0,A,x\n0,0,0,B,y\n0,6,0,C,z\n"),
        ("square.csv", "Mbps,A,B,C,Sum\nA,0,0,12.5,12.5\nB,0,0,0,0\nC,0,6,0,6\nSum,0,6,12.5,18.5"),
    ],
)
def test_every_form_gives_the_same_demands(read, name, text):
    assert read(text, name)[:2] == (RATES, True)


def test_bare_numbers_are_only_proportions(read):
    assert read(LONG + "A,C,2\nC,A,1\n")[:2] == ({("A", "C"): 2, ("C", "A"): 1}, False)


def test_repetitas_numbers_are_those_of_the_graph_beside_it(read, tmp_path):
    assert ("C", "A") in read(REPETITA, "net.0000.demands", "CBA").rates
    (tmp_path / "net.graph").write_text(SAMPLES["net.graph"])
    assert read(REPETITA, "net.0000.demands", "CBA").rates == RATES


def test_tntp_trips(read):
    assert read("Origin 1\n 3 : 2.5; 1 : 9;", "a.tntp", "123").rates == {("1", "3"): 2.5e6}


@given(data=st.data(), separator=st.sampled_from(",;\t"))
def test_a_matrix_that_pandas_wrote(tmp_path_factory, data, separator):
    choices = ["0", "1", "2", "10", "Bern", "St. Gallen, SG", 'a "b"', "東京"]
    names = data.draw(st.lists(st.sampled_from(choices), min_size=2, max_size=5, unique=True))
    rates = {(a, b): data.draw(st.integers(1, 10)) for a in names for b in names if a != b}
    frame = pd.DataFrame([[rates.get((a, b), 0) for b in names] for a in names], names, names)
    path = tmp_path_factory.mktemp("matrix") / "matrix.csv"
    frame.to_csv(path, sep=separator)
    assert read_demands(path, load(nx.path_graph(names))).rates == rates


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("d.csv", "", "is empty"),
        ("d.csv", "0,1,2\n3,0,4\n5,6,0\n", "no header"),
        ("d.csv", "source,destination,bytes\nA,B,1\n", "one column must give the rate"),
        ("d.csv", LONG + "A,D,1\n", "line 2: .* no router 'D'"),
        ("d.csv", LONG + "A,B,1\nA,B,2\n", "line 3: .* already on line 2"),
        ("d.csv", LONG + "A,B,1Mbps\nB,A,2\n", "line 3: '2' has no unit, but other"),
        ("d.csv", LONG + "A,B,-1\n", "line 2: the rate is '-1'"),
        ("d.csv", LONG + "A,B,30pps\n", "line 2: '30pps' has the unit"),
        ("d.csv", LONG + "A,B,0\n", "no demand between two routers"),
        ("d.csv", LONG + "A,B,1\nB,A", "line 3: the file ends in the middle"),
        ("d.csv", "from;to;rate\nA;B;1.250\n", "line 2: .* decimal mark or a thousands mark"),
        ("d.csv", ",A,B,C\nA,0,1,1\nB,1,0,1\n", "column for 'C', but no row.* cut off"),
        ("d.csv", ",A,B\nA,0,1\nA,0,1\n", "line 3: 'A' has a row already"),
        ("d.csv", ",A,B,X\nA,0,1,1\nB,1,0,1\nC,1,1,0\n", "line 4: 'C' names no column"),
        ("d.csv", ",A,B,C.\nA,0,1,1\nB,1,0,1\n", "line 1: there is no router 'C.'. Did you"),
        ("d.csv", "source,A,B\ndestination,,\nA,0,1\nB,2,0\n", "'destination' names no column"),
        ("d.csv", "src,dst,rate,unit\nA,B,2,1\n", "line 2: '2 1' has the unit"),
        ("d.csv", "to,A,B\nA,0,1\nB,2,0\n", "'to' could name the rows or the columns"),
        ("d.demands", REPETITA.rpartition("d2")[0], "but 2 rows follow.* cut off"),
        ("d.demands", REPETITA.replace("2 1", "2 3"), "line 4: there is no node '3'"),
        ("d.graph", SAMPLES["net.graph"], "a network, not demands"),
        ("d.txt", SAMPLES["net.txt"].partition("  D2")[0], "cut off"),
        ("d.graphml", SAMPLES["net.graphml"], "holds no demands"),
    ],
)
def test_a_fault_is_named(read, name, text, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(text, name)


def test_solve_takes_a_topology_and_its_demands(tmp_path):
    (tmp_path / "d.csv").write_text(LONG + "R0,R2,8Mbps\n")
    found = routelab.solve("ring:4", "system", demands=tmp_path / "d.csv")
    assert found.load.high == pytest.approx(0.4)  # two paths of 10 Mb/s
    with pytest.raises(InputError, match="no demands"):
        routelab.solve("ring:4")


def test_solve_says_what_was_assumed_and_left_out(tmp_path):
    (tmp_path / "net.csv").write_text("source,target\nA,B\nC,D\n")
    (tmp_path / "d.csv").write_text(LONG + "A,B,1Mbps\nA,A,1Mbps\nA,D,1Mbps\n")
    notes = " ".join(routelab.solve(tmp_path / "net.csv", demands=tmp_path / "d.csv").model.notes)
    for words in ("10Mbps is used", "to itself are dropped", "leaves out 1 demand with no path"):
        assert words in notes
