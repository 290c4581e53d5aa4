import csv

import networkx as nx
import pytest

from routelab.errors import InputError
from routelab.topologies import export, from_graph, load

HEADER = "source,target,bandwidth,delay\n"


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, encoding="utf-8"):
        (tmp_path / "links.csv").write_bytes(text.encode(encoding))
        return load(tmp_path / "links.csv")

    return write_and_read


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "A,B,1500Mbps,2.5ms",
        "\ufeffSOURCE\tTarget\tBandwidth\tDelay\r\nA\tB\t1.5 Gb/s\t2500us\r\n",
        "delay | to | from | capacity\r2.5ms | B | A | 1.5Gbps\r",
        "sep=;\nLinks, by source and target\n\nsource;target;bw;delay\n;;;\nA;B;1,5Gbps;2,5ms\n",
        "source;target;Bandwidth (Mb/s);Latency [ms]\nA;B;1.500;2,5\n",
        "source;target;bandwidth in Mbps;delay/ms\nA;B;1'500;2.5\n",
        'source,target,bw_mbps,delay_ms\n"A", "B", "1,500", 2.500\n# a remark, too\nC,D,1,0.5',
        "source,target,bandwidth,delay_ms\n,,Mbps,[ms]\nA,B,1500,2.5\n",
        ",source,target,bandwidth,delay\n0,A,B,1.5Gbps,2.5ms\n",
        "# source,target,bandwidth,delay,loss\nA,B,1.5Gbps,2.5ms\n",
        HEADER + "A,B,1.5Gbps,2.5ms,\n",
        "SOURCE,TARGET,BANDWIDTH (MB/S),DELAY (MS)\nA,B,1500,2.5\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, text):
    link = read(text).links[0]
    assert (link.source, link.target, link.bandwidth, link.delay) == ("A", "B", 1.5e9, 2_500_000)


def test_optional_columns_and_notes(read):
    topology = read(
        "source,target,bandwidth,delay,cost,queue,loss (%),owner\n"
        "A,Bern,1Mbps,1ms,7,64kB,1,us\n"
        "bern,C,1Mbps,1ms,8,,,them\n"
    )
    assert [(link.cost, link.queue, link.loss) for link in topology.links] == [
        (7, (64_000, True), 0.01),
        (8, (100, False), 0),
    ]
    assert topology.notes == (
        "'Bern' and 'bern' look alike, but are taken as two routers.",
        "These columns are not used: owner.",
        "No queue is given for 1 of 2 links: 100 packets is used.",
        "No loss is given for 1 of 2 links: 0 is used.",
        "The source has 2 separate parts, of 2, 2 routers, and no traffic can pass between them.",
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n", "is empty"),
        (HEADER, "no rows"),
        ("A,B,1Mbps,1ms\n", "no header"),
        ("A,B,1Mbps,1ms\n" + HEADER + "B,C,1Mbps,1ms\n", "line 1: this looks like data"),
        ("source,target,Tempo,delay\nA,B,5,1ms\n", "line 1: no column is named 'bandwidth'"),
        ("source,target,bandwith,delay\nA,B,1Mbps,1ms\n", "rename it to 'bandwidth'"),
        ("source,target,bw,delay,los\nA,B,1Mbps,1ms,0.1\n", "rename it to 'loss'"),
        ("source,target,bw,delay,loss ‰\nA,B,1Mbps,1ms,0.1\n", "rename it to 'loss'"),
        ("source,target,bw,delay,delay\nA,B,1Mbps,1ms,2ms\n", "both give the delay"),
        ("source,target,Bw (MBPS),delay\nA,B,1,1ms\n", "bits or bytes"),
        (HEADER + "A,B,10,1ms\n", "line 2, bandwidth: '10' has no unit"),
        (HEADER + "A,B,1Mbps,\n", "line 2, delay: the cell is empty"),
        (HEADER + "A,A,1Mbps,1ms\n", "line 2: The link joins 'A' to itself"),
        (HEADER + "A\0,B,1Mbps,1ms\n", "line 2, source: .* control character"),
        (HEADER + "A,B,1Mbps,1ms\n\nB,A,1Mbps,1ms\n", "line 4: .* already on line 2"),
        (HEADER + "#A,B,1Mbps,1ms\n", "line 2: '#A' could start a comment"),
        (HEADER + 'A,B,1Mbps,"1ms\nB,C,1Mbps,1ms\n', "line 2: .* each quote is closed"),
        ("source,target,bw_mbps,delay_ms\nA,B,10,2,5\n", "line 2: .* more cells"),
        ("source,target,bw_mbps,delay_ms,queue\nA,B,10,2,5,\nB,C,1,1,\n", "line 2: .* more cells"),
        ("source;target;bw_mbps;delay_ms\nA;B;10;1,250\n", "line 2, delay: .* 1250 or 1.2500"),
        ("source;target;bw_mbps;delay_ms\nA;B;1.000;1\n", "line 2, bandwidth: .* thousands"),
        ("source,target,bw,delay,loss\nA,B,1Mbps,1ms", "line 2: the file ends in the middle"),
        ("source,target,bw,delay,cost\nA,B,1Mbps,1ms,1\nB,C,1Mbps,1ms,\n", "line 3, cost"),
    ],
)
def test_unclear_tables_are_refused_with_the_place(read, text, cause):
    with pytest.raises(InputError, match=rf"links\.csv.*{cause}"):
        read(text)


def test_an_accent_names_one_router_however_it_is_stored(read):
    topology = read(HEADER + "Z\xfcrich,A,1Mbps,1ms\nZu\u0308rich,B,1Mbps,1ms\n")
    assert [router.name for router in topology.routers] == ["Zürich", "A", "B"]


def test_other_encodings_are_refused(read):
    with pytest.raises(InputError, match="line 2: this is not UTF-8"):
        read(HEADER + "Zürich,B,1Mbps,1ms\n", "cp1252")


def test_tables_over_the_limits_are_refused(read):
    with pytest.raises(InputError, match="limit of 100,000 rows"):
        read(HEADER + "A,B,1Mbps,1ms\n" * 100_001)
    with pytest.raises(InputError, match="limit of 10,000"):
        read(HEADER + "".join(f"hub,{number},1Mbps,1ms\n" for number in range(10_000)))


def test_exported_names_are_never_formulas(tmp_path):
    topology = from_graph(nx.path_graph(["=1+1", "+A", "-1", "@B", "'=C", "#D"]))
    export(topology, tmp_path / "out.csv")
    rows = csv.reader((tmp_path / "out.csv").read_text().splitlines()[1:])
    assert {cell[0] for row in rows for cell in row[:2]} == {"'"}
    assert load(tmp_path / "out.csv").links == topology.links


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        (nx.Graph([("A\n", "B")]), "control characters"),
        (nx.Graph([("A ", "B")]), "the name 'A '"),
        (nx.Graph([("Zu\u0308rich", "B")]), "composed form"),
    ],
)
def test_export_refuses_what_the_file_cannot_hold(tmp_path, graph, cause):
    with pytest.raises(InputError, match=cause):
        export(from_graph(graph), tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()
