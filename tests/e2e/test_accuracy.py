"""The profile against what the kernel and the program measured of the same run.

How close sampled time comes to the truth is a matter of statistics, which bench/ measures.
"""
import resource
import sqlite3
import subprocess
import time

import pytest

from harness import (ROOT, seconds_in, steal_seconds, tasks_of, total, truths, wait_until,
                     wait_until_asleep, workload)

pytestmark = pytest.mark.alone

WAITING = ("nap", "fetch_reply", "read_pipe", "take_lock")
LONG_WAITS = 10_000  # the unit of `mixed`, in µs, at which each wait is recorded and none drawn


def wait_until_seen(dwell, state, functions):
    def has_them():
        rows = dwell.folded("--state", state, "--thread", "mixed")
        return all(seconds_in([row for row in rows if "main" in row[1]], name)
                   for name in functions)
    wait_until(has_them, f"{functions} are {state} under main")


def test_each_function_is_found_and_each_thread_counts_for_as_long_as_it_is_watched(each_engine,
                                                                                    spawn):
    dwell = each_engine
    target = spawn(dwell.adopt(workload("mixed")), 600, LONG_WAITS, cwd=dwell.folder, **dwell.user)
    target.stdout.readline()
    began = time.monotonic()
    recorder = dwell.start(spawn, "-p", target.pid)
    dwell.wait_until_recording()
    names = {"mixed", "server", "producer", "bookkeeper"}
    wait_until(lambda: {row["name"] for row in dwell.report()["threads"]} == names, "all are seen")
    seen = time.monotonic()
    dwell.wait_until_recording(0.5)
    wait_until_seen(dwell, "blocked", WAITING)
    if dwell.engine[1] != "proc":  # which has no stacks for running time
        wait_until_seen(dwell, "running", ["compute"])
    least_s = time.monotonic() - seen
    recorder.terminate()
    assert recorder.wait() == 0
    most_s = time.monotonic() - began
    for name in names:
        assert least_s <= total(dwell.report(), "wall_s", name) <= most_s, name


@pytest.mark.slow
@pytest.mark.parametrize("each_poller", ["perf"], indirect=True)
def test_also_without_root_when_frames_need_rbp(each_poller, spawn):
    dwell = each_poller
    subprocess.run(["gcc", "-O0", "-g", "-pthread", "-o", dwell.folder / "mixed",
                    ROOT / "tests/workloads/mixed.c"], check=True)
    target = spawn(dwell.folder / "mixed", 600, LONG_WAITS, cwd=dwell.folder, **dwell.user)
    dwell.start(spawn, "-p", target.pid)
    dwell.wait_until_recording()
    wait_until_seen(dwell, "blocked", WAITING)
    wait_until_seen(dwell, "running", ["compute"])


@pytest.mark.root
@pytest.mark.parametrize("hook", [None, "sys_exit"])
def test_long_waits_are_exact(dwell, hook):
    steal = steal_seconds()
    result = dwell.record("--", workload("dozes"),
                          prefix=("env", f"DWELL_BPF_HOOK={hook}") if hook else ())
    steal = steal_seconds() - steal
    assert not hook or "no hook at the end of a switch" in " ".join(result.stderr.split())
    truth = truths(result.stdout)
    blocked, anyhow = dwell.folded("--state", "blocked"), dwell.folded()
    for name in ("slumber", "catnap"):
        assert seconds_in(blocked, name) <= truth[name], (name, truth)
        off_cpu = truth[name] - truth[f"{name}_cpu"] - steal
        assert seconds_in(anyhow, name) >= 0.97 * off_cpu, (name, truth, steal)


def test_running_and_runnable_agree_with_the_kernel(each_engine, spawn):
    dwell = each_engine
    steal = steal_seconds()
    recorder = spawn(dwell.program, "record", "-q", *dwell.engine, "--",
                     dwell.adopt(workload("crowd")), 2, 4, "linger", cwd=dwell.folder,
                     stdin=subprocess.PIPE, **dwell.user)
    pid = int(truths(recorder.stdout.readline())["pid"])
    wait_until_asleep(pid)
    counted = [(task / "schedstat").read_text().split() for task in tasks_of(pid)
               if task.name != str(pid)]
    wait_until(lambda: sum(row["name"] == "grinder" for row in dwell.report()["threads"]) == 4,
               "all are seen")
    dwell.run("stop", "-q")
    recorder.stdin.close()
    steal = steal_seconds() - steal
    for column, state in enumerate(("running", "runnable")):
        truth = sum(int(each[column]) for each in counted) / 1e9
        measured = total(dwell.report(), f"{state}_s", "grinder")
        assert abs(measured - truth) <= 0.02 * truth + steal, (state, measured, truth, steal)


@pytest.mark.root
def test_every_switch_is_counted(dwell):
    def switches_of_children():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_nvcsw + usage.ru_nivcsw

    before = switches_of_children()
    truth = truths(dwell.record("--", workload("pingpong"), 0.5).stdout)
    with_dwells_own = switches_of_children() - before
    report = dwell.report()
    assert truth["trips"] <= total(report, "switches", "echo")
    assert 2 * truth["trips"] <= total(report, "switches") <= with_dwells_own


@pytest.mark.root
def test_kernel_and_user_stacks_join_up(dwell):
    dwell.record("--", workload("mixed"), 0.1, LONG_WAITS)
    _, frames, _ = max(dwell.folded("--function", "nap", "--kind", "sleep"), key=lambda row: row[2])
    user = [frame for frame in frames if not frame.endswith("_[k]")]
    assert frames[:len(user)] == user
    assert user[0] == "_start" and user.index("main") + 1 == user.index("nap")
    assert "do_nanosleep_[k]" in frames and not any("bpf" in frame for frame in frames)


@pytest.mark.root
def test_frequency_sets_the_number_of_samples(dwell):
    def samples(hertz):
        dwell.record("-F", hertz, "--", "/usr/bin/python3", "-c",
                     "import time\nwhile time.process_time() < 0.5: sum(range(9999))")
        dwell.run("export", "--format", "sqlite", "--state", "running", "-o", f"{hertz}.db")
        database = sqlite3.connect(dwell.folder / f"{hertz}.db")
        return database.execute("SELECT count(*) FROM samples").fetchone()[0]
    assert samples(5000) > 20 * samples(50) > 0
