"""dwell diff on real runs. Whether a change is significant depends on the machine's noise, so only
those far beyond any noise are asserted here: the statistics have seeded tests of their own."""
import json
import shutil
import statistics
import subprocess

import pytest

from harness import DATA, ROOT, Dwell, truths, workload
from shops import ADDRESS, PEER, shop

RUNS = 3


def diff(dwell, *args, **options):
    return json.loads(dwell.run("diff", "--json", *args, **options).stdout)


def by_name(rows, key="name"):
    return {row[key]: row for row in rows}


def record_runs(dwell, folder, *command, runs=RUNS, **options):
    (dwell.folder / folder).mkdir(parents=True)
    return [truths(dwell.record("-q", "-o", f"{folder}/run-{run}.rec", *command, **options).stdout)
            for run in range(runs)]


@pytest.fixture(scope="module")
def naps(tmp_path_factory):
    """Two sweeps, `old` and `new`, of which only the cell n=1 differs."""
    dwell = Dwell(tmp_path_factory.mktemp("naps"))
    for folder, seconds in (("old/n=1", 0.01), ("new/n=1", 0.4), ("old/n=2", 0.01)):
        record_runs(dwell, folder, "--engine", "proc", "sleep", seconds, runs=5)
    shutil.copytree(dwell.folder / "old/n=2", dwell.folder / "new/n=2")
    shutil.copytree(dwell.folder / "old/n=2", dwell.folder / "new/n=3")
    return dwell


@pytest.mark.root
@pytest.mark.alone
def test_the_extra_switches_of_a_queue_and_where_they_arise(dwell):
    counted = {mode: statistics.mean(run["switches"] for run in record_runs(
        dwell, mode, workload("pool"), mode, 4, 10000)) for mode in ("split", "queue")}
    result = diff(dwell, "split", "queue")
    switches = by_name(result["totals"])["switches"]
    assert switches["after"] == pytest.approx(counted["queue"], rel=0.02)
    assert switches["before"] == pytest.approx(counted["split"], rel=0.02, abs=30)
    places = by_name(result["switches"], "function")
    assert places["work_queue"]["before"] == 0 and "sem_" in places["work_queue"]["callee"]
    in_queue = places["work_queue"]["after"] + places["dispatch"]["after"]
    assert 0.7 * switches["after"] < in_queue <= switches["after"]
    text = dwell.run("diff", "split/run-0.rec", "queue/run-0.rec").stdout
    assert "work_queue" in text.partition("Where the switches changed")[2]


@pytest.mark.root
@pytest.mark.alone
def test_functions_match_across_rebuilds_and_inlined_code_counts_for_its_host(dwell):
    times = {}
    for level, extra in (("-O2", 0), ("-O3", 200)):
        subprocess.run(["gcc", level, "-g", "-pthread", "-o", "console",
                        ROOT / "tests/workloads/console.c"], cwd=dwell.folder, check=True)
        times[extra], = record_runs(dwell, str(extra), "./console", 100, extra, runs=1,
                                    input="quit\n")
    result = diff(dwell, "0", "200")
    assert {row["function"] for row in result["changes"]}.isdisjoint({"churn", "_start"})
    solve = [row for row in result["changes"] if row["function"] == "solve"]
    assert sum(row["after_s"] for row in solve) == pytest.approx(times[200]["solve"], rel=0.25)
    assert all(row["before_s"] > 0 for row in solve if row["state"] == "running")


def test_one_run_a_side_cannot_know_the_noise(naps):
    sides = ("old/n=1/run-0.rec", "new/n=1/run-0.rec")
    result = diff(naps, *sides)
    assert not result["noise_known"] and result["changes"]
    for row in result["changes"] + result["totals"]:
        assert row["significant"] is None and row["low_s" if "low_s" in row else "low"] is None
    assert "cannot know the run-to-run noise" in " ".join(naps.run("diff", *sides).stdout.split())


def test_two_sweeps_are_paired_by_cell(naps):
    result = naps.run("diff", "--json", "old", "new")
    cells = by_name(json.loads(result.stdout)["cells"], "cell")
    assert list(cells) == ["n=1", "n=2"] and "only new has the cell n=3" in result.stderr
    assert all(len(cell[side]["runs"]) == 5 for cell in cells.values()
               for side in ("before", "after"))
    elapsed = by_name(cells["n=1"]["totals"])["elapsed"]
    assert elapsed["significant"] and elapsed["low_s"] < 0.39 < elapsed["high_s"] + 0.1
    assert not any(row["significant"] for row in cells["n=2"]["changes"] + cells["n=2"]["totals"])
    assert cells["n=2"]["environment"] == []
    assert "such as old/n=1" in naps.run("diff", "old", "new/n=1", status=1).stderr


def test_fail_above(naps):
    assert "above 50%" in naps.run("diff", "--fail-above", 50, "old", "new", status=3).stderr
    naps.run("diff", "--fail-above", "100000%", "old", "new")
    naps.run("diff", "--fail-above", 0, "new", "old")


def test_failed_and_cut_runs_stay_out(naps, dwell):
    folder = shutil.copytree(naps.folder / "new/n=1", dwell.folder / "runs")
    (folder / "run-0.rec").rename(folder / "run-0.failed.rec")
    (folder / "run-1.rec").write_bytes((folder / "run-1.rec").read_bytes()[:-10])
    result = dwell.run("diff", "--json", naps.folder / "old/n=1", "runs")
    assert len(json.loads(result.stdout)["after"]["runs"]) == 3
    assert "1 failed run" in result.stderr and "run-1.rec is incomplete" in result.stderr


def test_filters_apply_to_both_sides(naps):
    result = diff(naps, "--state", "blocked", "old/n=1", "new/n=1")
    assert [row["name"] for row in result["totals"]] == ["elapsed", "blocked"]
    assert {row["state"] for row in result["changes"]} == {"blocked"}


def test_a_recording_without_conditions_differs_in_none(naps):
    sides = (DATA / "format-1.rec", "old/n=1/run-0.rec")
    assert diff(naps, *sides)["environment"] == []
    assert "cannot be compared" in naps.run("diff", *sides).stdout


@pytest.mark.parametrize("args, status, said", [
    (["old"], 2, "two recordings"), (["old", "new", "more"], 2, "one too many"),
    (["old/n=1", "nowhere"], 1, "No such file"), (["old/n=1", "/proc/self/fd"], 1, "no complete"),
    (["--fail-above", "much", "old", "new"], 2, "percentage"),
    (["-o", "old/n=1/run-0.rec", "old", "new"], 1, "is a recording")])
def test_mistakes(naps, args, status, said):
    assert said in naps.run("diff", *args, status=status).stderr


def play_runs(dwell, folder, scripts):
    (dwell.folder / folder).mkdir()
    for number, script in enumerate(scripts):
        dwell.play(script, f"{folder}/{number}.rec")


def verdicts(rows):
    return {(row["address"], row["name"]): row["verdict"] for row in rows}


def test_a_slower_tail_stands_out_and_the_median_does_not(dwell):
    play_runs(dwell, "a", [shop(ms) for ms in (39, 40, 41, 40)])
    play_runs(dwell, "b", [shop(ms, fast_us=2040) for ms in (119, 120, 121, 120)])
    result = diff(dwell, "a", "b")
    assert verdicts(result["requests"]) == {
        (ADDRESS, "count"): "small", (ADDRESS, "median"): "small", (ADDRESS, "p99"): "significant"}
    count, _, tail = result["requests"]
    assert (count["before"], count["after"]) == (100, 100)
    assert (tail["before_s"], tail["after_s"]) == pytest.approx((0.041, 0.121))
    assert verdicts(result["calls"])[PEER, "median"] == "significant"
    said = " ".join(dwell.run("diff", "a", "b").stdout.split())
    assert f"The p99 of the requests at {ADDRESS} is 121 ms in B, and was 41.0 ms" in said
    assert verdicts(diff(dwell, "a/0.rec", "b/0.rec")["requests"])[ADDRESS, "p99"] == "untested"


def test_a_tail_that_varies_as_much_among_runs_is_noise(dwell):
    play_runs(dwell, "a", [shop(ms) for ms in (20, 150, 60)])
    play_runs(dwell, "b", [shop(ms) for ms in (200, 30, 110)])
    assert verdicts(diff(dwell, "a", "b")["requests"])[ADDRESS, "p99"] == "noise"


@pytest.mark.parametrize("other, name", [("10.0.0.2:80", "tcp *:80"), ("10.0.0.1:81", "tcp *:*")])
def test_addresses_match_across_hosts_and_ports_but_never_pool(dwell, other, name):
    admin = "request 10.0.0.1:9000\nrun 7ms main;status\nreply\nrun 1ms main"
    dwell.play(shop() + admin, "a.rec")
    dwell.play(shop(address=other) + admin, "b.rec")
    medians = {row["address"]: (row["before_s"], row["after_s"])
               for row in diff(dwell, "a.rec", "b.rec")["requests"] if row["name"] == "median"}
    assert medians == {name: (0.002, 0.002), "tcp 10.0.0.1:9000": (0.007, 0.007)}


def test_a_recording_from_before_requests_has_none_to_compare(dwell):
    old = DATA / "format-1.rec"
    rows = diff(dwell, old, dwell.play(shop()))["requests"]
    assert {(row["verdict"], row.get("before", row.get("before_s"))) for row in rows} == {
        ("unavailable", None)}
    assert diff(dwell, old, old)["requests"] is None


def test_what_the_first_release_called_otherwise_is_no_finding(dwell):
    old = DATA / "format-1.rec"
    lines = ["process 10 /bin/mixed"]
    for tid, wait in enumerate(dwell.report(old)["waits"], 10):
        lines += [f"thread {tid} mixed",
                  f"wait {wait['seconds']:f} main;Shop::{wait['function']} on=lock:renamed"]
    new = dwell.play("\n".join(lines))
    result = diff(dwell, "--state", "blocked", old, new)
    verdicts = {row["verdict"] for row in (*result["changes"], *result["objects"])
                if row.get("function") != "[unsampled]"}
    assert "renamed" in verdicts and verdicts <= {"renamed", "small"}
    text = dwell.run("diff", "--state", "blocked", old, new).stdout
    assert "Different releases" in text and "Shop::" not in text
