"""dwell merge."""
import json
import shutil
from collections import Counter

import pytest

from harness import DATA, Dwell, total
from hosts import assert_same_totals, totals
from shops import ADDRESS, PEER, rows, shop

FILES = ("web1.rec", "web2.rec", "old.rec")
SERVER = """
process 10 /bin/server
thread 10 server
repeat 10
  run 8ms main;parse {counts}
  wait 12ms main;query;recv on=network:10.0.0.9:5432 by=11:relay
end
run 1ms main
thread 11 relay
run 200ms relay
"""


@pytest.fixture(scope="module")
def merged(tmp_path_factory):
    dwell = Dwell(tmp_path_factory.mktemp("merged"))
    dwell.play("recording host=web1" + SERVER.format(counts="count:page-faults=5"), "web1.rec")
    dwell.play("recording host=web2 engine=proc timeline=off day=3650d" + SERVER.format(counts=""),
               "web2.rec")
    shutil.copy(DATA / "format-1.rec", dwell.folder / "old.rec")  # from another boot
    dwell.run("merge", "-o", "dwell.rec", *FILES)
    return dwell


def test_each_host_keeps_its_threads_and_the_whole_is_their_sum(merged):
    report = merged.report()
    assert report["engine"] == "mixed" and report["complete"] and report["exit_status"] is None
    parts = [merged.report(name) for name in FILES]
    assert len(report["threads"]) == sum(len(part["threads"]) for part in parts)
    assert total(report, "wall_s") == pytest.approx(sum(total(part, "wall_s") for part in parts))
    assert_same_totals(totals(merged), sum((totals(merged, name) for name in FILES), Counter()))
    assert_same_totals(totals(merged, "--host", "web2"), totals(merged, "web2.rec"))
    assert "3 hosts" in merged.run("report").stdout


def test_times_of_day_and_the_critical_path_survive(merged):
    longest = merged.report("--longest", 1, "web1.rec")["longest"][0]
    again = merged.report("--longest", 1, "--host", "web1")["longest"][0]
    assert (again["time"], again["host"]) == (longest["time"], "web1")
    merged.run("merge", "-o", "traced.rec", "web1.rec", "old.rec")
    paths = [json.loads(merged.run("why", "--json", *args).stdout)["path"]
             for args in (["web1.rec"], ["--host", "web1", "traced.rec"])]
    assert paths[0] == paths[1]
    assert {row["host"] for row in merged.report("--last", 0.05)["threads"]} == {"web2"}


def test_symbolize_keeps_the_members(merged):
    merged.run("symbolize", "-o", "named.rec")
    assert merged.report("named.rec")["threads"] == merged.report()["threads"]


def test_a_counter_that_one_host_lacks_is_not_zero_there(merged):
    for row in merged.report()["threads"]:
        assert (row["counters"]["page-faults"] is None) == (row["host"] != "web1")


def test_a_merged_recording_merges_again(merged):
    merged.run("merge", "-o", "two.rec", *FILES[:2])
    merged.run("merge", "-o", "again.rec", "two.rec", FILES[2])
    assert merged.report("again.rec") == merged.report()


def test_each_member_is_a_run_for_diff(merged):
    def runs(*args):
        result = json.loads(merged.run("diff", "--json", *args, "dwell.rec", "web1.rec").stdout)
        return [run["elapsed_s"] for run in result["before"]["runs"]]
    lengths = [merged.report(name)["duration_s"] for name in FILES]
    assert sorted(runs("-o", "diff.html")) == pytest.approx(sorted(lengths))
    assert runs("--host", "web1") == pytest.approx(lengths[:1])


def test_one_that_was_cut_short_leaves_the_whole_incomplete(merged):
    (merged.folder / "cut.rec").write_bytes((merged.folder / "old.rec").read_bytes()[:-10])
    assert "incomplete" in merged.run("merge", "-o", "part.rec", "cut.rec", "web1.rec").stderr
    assert not merged.report("part.rec")["complete"]


@pytest.mark.parametrize("inputs, said", [(["web1.rec", "web1.rec"], "count twice"),
                                          (["dwell.rec", "web2.rec"], "count twice"),
                                          (["web1.rec", "nowhere"], "No such file"),
                                          (["web1.rec", "/etc/passwd"], "not a dwell recording")])
def test_a_refusal_leaves_no_file(merged, inputs, said):
    assert said in merged.run("merge", "-o", "refused.rec", *inputs, status=1).stderr
    assert not (merged.folder / "refused.rec").exists()


def test_requests_add_up_and_keep_their_own_calls(dwell):
    """Both hosts number their connections alike."""
    dwell.play(shop(40, options="host=web1"), "web1.rec")
    dwell.play(shop(90, options="host=web2 day=1m"), "web2.rec")
    dwell.run("merge", "-o", "dwell.rec", "web1.rec", "web2.rec", DATA / "format-1.rec")
    figures = "SELECT address, answered, p99_ns / 1000000 FROM addresses"
    assert rows(dwell, figures) == [(ADDRESS, 200, 41), (PEER, 4, 90)]
    assert rows(dwell, figures, "--host", "web2") == [(ADDRESS, 100, 91), (PEER, 2, 90)]
    assert rows(dwell, "SELECT r.duration_ns - c.duration_ns FROM requests r "
                       "JOIN requests c ON c.parent_id = r.id") == [(10**6,)] * 4
