import pytest
from support import network, simulate

from routelab import Flow, InputError, Scenario, Study, load_scenario
from routelab.scenarios.filters import Filter
from routelab.scenarios.traces import read_trace

ENDS = {"source": "A", "destination": "B"}


@pytest.mark.parametrize(
    "text",
    [
        "time,size\n0.25,100\n1.5,1500\n",
        "# time,size\n2.5e-01,1.0e+02\n1.5e+00,1.5e+03\n",
        'time (ms),size\n250,100\n"1,500","1,500"\n',
        "time (ms);size\n250;100\n1.500;1.500\n",
        "\ufeffMy capture\r\n\r\nLength (bytes); Time [ms]\r\n100;250,0\r\n1500;1500\r\n",
        'No.,Time,Protocol,Length\n1,"250ms",UDP,100B\n2,1.5s,UDP,1.5kB\n',
        "frame.time_relative\tframe.cap_len\tframe.len\n1.500000000\t64\t1500\n0.25\t64\t100\n",
    ],
)
def test_a_trace_is_read_as_people_save_it(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, "utf-8")
    assert read_trace(tmp_path / "t.csv").pairs() == [(250_000_000, 100), (1_500_000_000, 1500)]


@pytest.mark.parametrize("row", ["-1,100", "1,0", "soon,100", "1,", "#DIV/0!,100"])
def test_a_bad_row_is_named(tmp_path, row):
    (tmp_path / "t.csv").write_text(f"time,size\n0,100\n{row}\n")
    with pytest.raises(InputError, match="line 3"):
        read_trace(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("heading", "first", "second"),
    [
        ("Time", "1700000000.750000001", "1700000002.000000002"),
        ("timestamp (ms)", "1700000000750.000001", "1700000002000.000002"),
        ("Time", "2023-12-31 23:59:59.750000001", "2024-01-01 00:00:01.000000002"),
        ("Time", "2024-03-31T01:59:59.75+01:00", "2024-03-31T03:00:01.000000001+02:00"),
        ("frame.time", "Feb 29, 2024 23:59:59.75 CET", "Mar  1, 2024 00:00:01.000000001 CET"),
        ("Time", "1/2/2024 11:59:59.75 AM", "1/2/2024 12:00:01.000000001 PM"),
        ("Time", "31/01/2024 23:59:59.75", "01/02/2024 00:00:01.000000001"),
        ("Time", "23:59:59,75", "00:00:01,000000001"),
    ],
)
def test_clock_times_count_from_the_first_packet(tmp_path, heading, first, second):
    (tmp_path / "t.csv").write_text(f'"{heading}","Length"\n"{first}","60"\n"{second}","70"\n')
    assert read_trace(tmp_path / "t.csv").pairs() == [(0, 60), (1_250_000_001, 70)]


def test_a_column_of_dates_counts(tmp_path):
    (tmp_path / "t.csv").write_text("Date,Time,size\n31.12.2024,10:00,60\n01.01.2025,10:01,70\n")
    assert read_trace(tmp_path / "t.csv").pairs() == [(0, 60), (86_460 * 10**9, 70)]


def test_a_filter_reads_tsharks_columns_and_refuses_host_names(tmp_path):
    path = tmp_path / "t.csv"
    rows = '0,60,10.0.0.1,53,\n1,70,10.0.0.2,,53\n2,80,"10.0.0.1,10.0.0.2",,\n3,90,Broadcast,,\n'
    path.write_text("time,size,ip.src,tcp.srcport,udp.srcport\n" + rows)
    assert read_trace(path, Filter(source_port=53)).sizes.tolist() == [60, 70]
    assert read_trace(path, Filter(source="10.0.0.1")).sizes.tolist() == [60, 80]
    path.write_text(path.read_text().replace("Broadcast", "pc7.example.org"))
    with pytest.raises(InputError, match=r"line 5, source: .* name resolution off"):
        read_trace(path, Filter(source="10.0.0.0/8"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        ("time,size\n", "no rows"),
        ("time,size\n0,100\n1", "ends in the middle"),
        ("time,size,length\n0,1,2\n", "both give the size"),
        ("time;size\n1,250;100\n", "decimal mark or a thousands mark"),
        ("time;size\n1;1,000\n", "decimal mark or a thousands mark"),
        ("time,size\n08:00:00,9\n20:00:00,9\n02:00:00,9\n", "their days are unclear"),
        ("time,size\n23:00:00,9\n12:00:00,9\n01:00:00,9\n", "their days are unclear"),
        ("time,size\n0.5,1.5\n", "no whole number of bytes"),
        ("timestamp,size\n1700000000750,100\n", "Give the unit"),
        ("time,size\n0,100\n1700000000,100\n", "span over"),
        ("time,size\n01/02/2024 10:00,9\n02/02/2024 10:00,9\n", "day or the month first"),
        ("time,size\n10:30,100\n", "no clear time"),
        ("time,size\n45365.41,100\n", "spreadsheet's dates"),
        ("what,time,size\na,1,100\nb,2,100\nTotal,3,200\n", "line 4: this row seems to sum"),
        ("time,size\n10:00:00,100\n5,100\n", "line 3.*not written as the first"),
        ("No.,Time,Length\n1,0,60\n2,0.5,60\n3,0.1,60\n4,0.4,60\n", "seem to be gaps"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(tmp_path, text, words):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        read_trace(tmp_path / "t.csv")


def test_a_trace_that_starts_after_the_end_is_remarked_on():
    flow = Flow(model="trace", packets=[(5 * 10**9, 100)], **ENDS)
    (remark,) = Scenario(topology=network("A-B"), flows=[flow], duration="2s").remarks()
    assert "only after 5s" in remark


def test_a_trace_is_replayed_from_the_flows_start_until_its_stop(tmp_path):
    (tmp_path / "t.csv").write_text("time,size\n2.5,1000\n0,125\n0,250\n3,99\n")
    flow = Flow(model="trace", file=tmp_path / "t.csv", start="1s", stop="4s", **ENDS)
    tables = simulate(network("A-B", bandwidth="1Mbps", delay="0ms"), [flow], "5s")
    assert list(tables.timeline["sent"]) == [0, 2, 0, 1, 0]
    assert list(tables.timeline["delay_mean_ms"].dropna()) == pytest.approx([2, 8], abs=0.4)


def test_a_scenario_holds_its_trace_which_lies_beside_its_file(tmp_path):
    (tmp_path / "t.csv").write_text("time,size\n1,100\n")
    (tmp_path / "s.toml").write_text(
        'topology = "switch46"\nduration = "2s"\n[[flows]]\nmodel = "trace"\nfile = "t.csv"\n'
        'source = "CERN"\ndestination = "ETH"\n'
    )
    resolved = load_scenario(tmp_path / "s.toml").resolved()
    (tmp_path / "t.csv").unlink()
    assert Scenario.model_validate(resolved).flows[0].packets.pairs() == [(10**9, 100)]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"model": "command"}, "client: this is no command"),
        ({"model": "command", "client": "ping {sever}"}, "Did you mean {server}"),
        ({"model": "command", "client": "x", "rate": "1pps"}, "rate: a command decides"),
        ({"model": "command", "client": "x", "metrics": {"a b": "c"}}, "letters, digits"),
        ({"client": "x", "rate": "1pps"}, 'needs model = "command"'),
        ({"model": "trace"}, "file: this key is missing"),
        ({"file": "t.csv"}, 'needs model = "trace"'),
    ],
)
def test_bad_flows_are_refused(keys, words):
    with pytest.raises(InputError, match=words):
        Flow(**ENDS, **keys)


def test_the_simulator_refuses_a_command():
    flow = Flow(model="command", client="ping ${server_name} | awk '{print}'", **ENDS)
    with pytest.raises(InputError, match="sim cannot run command flows"):
        Study(Scenario(topology=network("A-B"), flows=[flow], duration="1s"))
