"""Each engine's counts of events, against the kernel's own."""
import os
import signal
from pathlib import Path

import pytest

from harness import seconds_in, truths, wait_until, workload


def by_name(report):
    return {thread["name"]: thread for thread in report["threads"]}


def counter(report, name):
    return next(row for row in report["counters"] if row["name"] == name)


def stat_of(pid):
    """The fields of /proc/PID/stat, from the state on."""
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()


def faults_of(pid):
    fields = stat_of(pid)
    return int(fields[7]) + int(fields[9])


def test_a_daemons_page_faults_and_their_stacks(each_engine, spawn):
    dwell = each_engine
    pidfile = dwell.folder / "pid"
    recorder = dwell.start(spawn, "--follow", "--sample-on", "page-faults/37", "--",
                           dwell.adopt(workload("daemonize")), pidfile, 30)
    pid = int(wait_until(lambda: pidfile.exists() and pidfile.read_text(), "it has started"))
    try:
        wait_until(lambda: faults_of(pid) > 4000, "it has worked")
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: stat_of(pid)[0] == "T", "it has stopped")
        truth = faults_of(pid)
        recorder.terminate()
        recorder.wait()
    finally:
        os.kill(pid, signal.SIGKILL)
    report = dwell.report()
    daemon = next(row for row in report["processes"] if row["pid"] == pid)
    assert daemon["counters"]["page-faults"] == pytest.approx(truth, rel=0.05)
    if report["engine"] == "proc":
        assert any("cannot take stacks" in note for note in report["notes"])
    else:
        rows = dwell.folded("--event", "page-faults")
        assert seconds_in(rows, "run_query") > 0.8 * sum(row[2] for row in rows)


def check_threads(dwell, *options, **run_options):
    """Returns the report."""
    linger_s = 0 if "bpf" in (*dwell.engine, *options) else 0.6  # for a poller that is held up
    result = dwell.record("-e", "page-faults,context-switches,task-clock", *options, "--",
                          dwell.adopt(workload("faulters")), 10**7, linger_s, **run_options)
    truth, report = truths(result.stdout), dwell.report()
    counts = {name: thread["counters"] for name, thread in by_name(report).items()}
    for name in "heavy", "light":
        assert counts[name]["page-faults"] == pytest.approx(truth[name], abs=20)
    assert counts["counter"]["page-faults"] < 20
    assert counts["heavy"]["context-switches"] == pytest.approx(truth["heavy_switches"], rel=0.3)
    assert counts["heavy"]["task-clock"] > 1e6
    return report


def test_each_thread_has_its_own_counts(each_engine):
    report = check_threads(each_engine, "-e", "cpu-migrations,page-faults:u")
    migrations = counter(report, "cpu-migrations")
    paranoid = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    if report["engine"] != "bpf" and paranoid >= 2:
        assert migrations["total"] is None and "perf_event_paranoid" in migrations["reason"]
    if report["engine"] == "bpf" or paranoid <= 2:
        heavy = by_name(report)["heavy"]["counters"]
        assert heavy["page-faults:u"] == pytest.approx(heavy["page-faults"], abs=20)


@pytest.mark.slow
def test_counts_are_not_spread_over_the_sleep_before_them(nobody):
    script = ("import mmap, time; time.sleep(2.2); memory = mmap.mmap(-1, 5000 << 12)\n"
              "for page in range(5000): memory[page << 12] = 1\n"
              "time.sleep(0.6)")
    nobody.record("-e", "page-faults", "/usr/bin/python3", "-c", script)
    assert counter(nobody.report("--to", "1.7s"), "page-faults")["total"] < 2500
    assert counter(nobody.report("--from", "1.7s"), "page-faults")["total"] > 4000


@pytest.mark.slow
def test_an_exec_from_a_thread_counts_its_faults_once(each_engine):
    dwell = each_engine
    result = dwell.record("-e", "page-faults", dwell.adopt(workload("faulters")), "exec")
    report = dwell.report()
    assert counter(report, "page-faults")["total"] == pytest.approx(truths(result.stdout)["all"],
                                                                    rel=0.05)
    worker, = (row for row in report["threads"] if row["tid"] != row["pid"])
    assert worker["counters"]["page-faults"] == pytest.approx(2000, abs=150)


@pytest.mark.root
def test_threads_with_no_descriptor_are_marked(dwell):
    limit = ["prlimit", "--nofile=32"]
    report = check_threads(dwell, "--engine", "proc", "-e", "page-faults:u,minor-faults:u",
                           prefix=limit)
    assert counter(report, "page-faults:u")["short"]
    assert any("ulimit" in note for note in report["notes"])


@pytest.mark.root
def test_a_thread_that_never_blocks_is_counted_live(dwell, spawn):
    target = spawn("sh", "-c", "while :; do :; done")
    recorder = dwell.start(spawn, "--engine", "bpf", "-F", "1", "-e", "task-clock", "-p",
                           target.pid)
    dwell.wait_until_recording(0.5)
    report = dwell.report()
    recorder.terminate()
    thread, = report["threads"]
    assert report["in_progress"]
    assert thread["counters"]["task-clock"] / 1e9 == pytest.approx(thread["running_s"], rel=0.1)


@pytest.mark.root
def test_totals_are_the_same_by_turns(dwell):
    check_threads(dwell, "--engine", "bpf", "--timeline=full")


@pytest.mark.root
def test_totals_survive_a_full_ring(dwell):
    dwell.record("--engine", "bpf", "--timeline=full", "--buffer", "64K", "-e",
                 "context-switches,task-clock", "--", "sh", "-c",
                 f"kill -STOP $PPID; {workload('pingpong')} 0.3; kill -CONT $PPID")
    report = dwell.report()
    assert report["lost_samples"] > 0
    for thread in report["threads"]:
        assert thread["counters"]["context-switches"] == thread["switches"]


@pytest.mark.pmu
def test_instructions_of_a_known_loop(each_engine):
    dwell, steps = each_engine, 10**9
    program = dwell.adopt(workload("faulters"))
    dwell.record("-e", "instructions:u", "--", program, steps)
    count = by_name(dwell.report())["counter"]["counters"]["instructions:u"]
    assert count == pytest.approx(2 * steps, rel=0.01)


@pytest.mark.pmu
@pytest.mark.root
def test_more_events_than_counters_are_scaled(dwell):
    steps = 3 * 10**9
    names = ("instructions", "cycles", "branches", "branch-misses", "cache-references",
             "cache-misses")
    events = ",".join(name + mode for name in names for mode in ("", ":u", ":k"))
    dwell.record("--engine", "perf", "-e", events, "--", workload("faulters"), steps)
    report = dwell.report()
    assert counter(report, "branches:u")["scaled"]
    assert by_name(report)["counter"]["counters"]["branches:u"] == pytest.approx(steps, rel=0.15)
