"""What readers make of two pulls with `--step 10s`, from three hosts in all, that were merged."""
import csv
import json
import re
import sqlite3
import subprocess
from pathlib import Path

import pytest

from harness import DATA, total
from readers import perfetto_folder

SUMS = DATA / "pulled-1.rec"
HOSTS = json.loads(SUMS.with_suffix(".json").read_text())["hosts"]
pytestmark = pytest.mark.slow


def export(dwell, form):
    dwell.run("export", "--format", form, "-o", form, SUMS)
    return dwell.folder / form


def test_the_page_tells_hosts_apart_and_what_it_lacks(dwell, browser):
    dwell.run("view", "-o", "page.html", SUMS)
    browser.open(dwell.folder / "page.html", "tab=timeline")
    assert "There is no timeline" in browser.one("main").text
    assert "3 hosts" in browser.one("body").text
    browser.one("#threads").click()
    browser.one("#thread-picker select").send_keys("By process")
    listed = browser.one("#thread-picker .list").text
    assert all(f"sleep on {host}" in listed for host in HOSTS)
    assert not re.search(r"\b0 ·|id 0", listed)


def test_a_range_of_the_page_has_the_sums_of_that_time(dwell, browser):
    dwell.run("view", "-o", "page.html", SUMS)
    browser.open(dwell.folder / "page.html", "tab=flame&from=9e9")
    shown = re.search(r"all\s+~?([\d.]+) s", browser.one("main").text)
    wall_s = total(dwell.report("--from", 9, SUMS), "wall_s")
    assert float(shown[1]) == pytest.approx(wall_s, rel=0.005)


def test_tables_have_hosts_and_no_ids(dwell):
    rows = csv.DictReader(dwell.run("report", "--csv", "--by", "thread", SUMS).stdout.splitlines())
    assert {(row["host"], row["pid"], row["tid"]) for row in rows} == {
        (host, "", "") for host in HOSTS}
    rows = sqlite3.connect(export(dwell, "sqlite")).execute(
        "SELECT host, sum(running_s + runnable_s + blocked_s) FROM thread_times "
        "WHERE pid IS NULL AND tid IS NULL GROUP BY host")
    assert dict(rows) == pytest.approx(HOSTS)
    names = [row["name"] for row in json.loads(export(dwell, "speedscope").read_text())["profiles"]]
    assert {f"sleep on {host}" for host in HOSTS} < set(names)


def test_firefox_gets_distinct_ids(dwell):
    threads = json.loads(export(dwell, "firefox").read_text())["threads"]
    report = dwell.report(SUMS)
    assert len({thread["tid"] for thread in threads}) == len(report["threads"])
    assert len({thread["pid"] for thread in threads}) == len(report["processes"])
    for host, seconds in HOSTS.items():
        own = [thread for thread in threads if thread["processName"].endswith(host)]
        ms = sum(sum(thread["samples"]["weight"]) for thread in own)
        assert ms / 1e3 == pytest.approx(seconds, rel=1e-5)


@pytest.mark.readers
def test_perfetto_has_each_host_with_its_time(dwell):
    errors, threads, times = json.loads(subprocess.check_output([
        "node", Path(__file__).with_name("trace_processor.mjs"), perfetto_folder(),
        export(dwell, "perfetto"),
        "SELECT name FROM stats WHERE severity <> 'info' AND value",
        "SELECT count(*) FROM thread WHERE tid",
        """SELECT str_split(p.name, ' on ', 1), sum(ns) / 1e9 FROM (
             SELECT utid, extract_arg(s.arg_set_id, 'debug.weight_ns') AS ns
             FROM slice s JOIN thread_track k ON k.id = track_id UNION ALL
             SELECT utid, (SELECT extract_arg(arg_set_id, 'debug.ns_per_sample') FROM slice
                           WHERE category = 'recording') FROM perf_sample)
           JOIN thread USING (utid) JOIN process p USING (upid) GROUP BY 1"""]))
    assert errors == [] and dict(times) == pytest.approx(HOSTS, abs=2e-3)
    assert threads == [[len(dwell.report(SUMS)["threads"])]]


def test_diff_warns_of_pulls_that_differ_in_length(dwell):
    assert "one length" in dwell.run("diff", SUMS, DATA / "format-1.rec").stderr
    assert "one length" not in dwell.run("diff", SUMS, SUMS).stderr
