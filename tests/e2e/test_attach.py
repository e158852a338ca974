"""`record -p`."""
import os
import shutil
import signal
from contextlib import suppress

import pytest

from harness import seconds_in, tasks_of, truths, wait_until, wait_until_asleep, workload


def test_threads_that_never_wake_count_for_the_whole_window(each_engine, spawn):
    dwell = each_engine
    target = spawn(dwell.adopt(workload("parked")), 200, **dwell.user)
    target.stdout.readline()
    wait_until_asleep(target.pid)
    dwell.record("-p", target.pid, "--", "sleep", 1.1)
    target.terminate()
    assert truths(target.stdout.read())["disturbed"] == 0

    report, rows = dwell.report(), dwell.folded()
    assert len(report["threads"]) == 201
    assert all(thread["blocked_s"] == thread["wall_s"] > 1 for thread in report["threads"])
    each = sum(row["blocked_s"] for row in report["threads"] if row["name"] == "parked") / 4
    for function in ("await_job", "await_byte", "await_event", "await_morning"):
        assert seconds_in(rows, function) == pytest.approx(each, rel=0.01)


def test_a_wait_that_spans_checkpoints_and_then_ends_counts_once(each_engine, spawn):
    dwell = each_engine
    target = spawn("sh", "-c", "echo; read line; exec sleep 0.1", stdin=-1, **dwell.user)
    target.stdout.readline()
    wait_until_asleep(target.pid)
    recorder = dwell.start(spawn, "-p", target.pid)
    dwell.wait_until_recording()
    wait_until(lambda: seconds_in(dwell.folded("--kind", "pipe"), "read") > 1, "it has waited long")
    target.stdin.close()
    assert recorder.wait() == 0, "it ends when its target does"
    report = dwell.report()
    wait, = [row for row in report["waits"] if row["kind"] == "pipe"]
    assert wait["count"] == 1 and 1 < wait["seconds"] <= report["threads"][0]["blocked_s"]


def test_every_kind_of_wait(each_engine, spawn):
    dwell = each_engine
    target = spawn(dwell.adopt(workload("kinds")), cwd=dwell.folder, **dwell.user)
    target.stdout.readline()
    wait_until_asleep(target.pid)
    dwell.record("-p", target.pid, "--", "sleep", 0.3)
    waits = sorted(dwell.report()["waits"], key=lambda row: row["seconds"])
    longest = {row["thread"]: row["kind"] for row in waits if ":" in row["thread"]}
    assert len(longest) == 15
    assert longest == {name: name.split(":")[0] for name in longest}


def pid_under(target, name):
    """Of its descendant with that name; or None."""
    for task in tasks_of(target.pid):
        with suppress(OSError):
            if (task / "comm").read_text() == f"{name}\n":
                return int(task.name)


@pytest.mark.parametrize("option, names", [("-g", {"sh", "cat", "sleep"}),
                                           ("--no-children", {"sh"})])
def test_present_and_future_descendants(each_engine, spawn, option, names):
    dwell = each_engine
    target = spawn("sh", "-c", "cat | sh -c 'read line; sleep 100; exit'", stdin=-1, **dwell.user)
    wait_until(lambda: pid_under(target, "cat"), "the pipeline runs")
    recorder = dwell.start(spawn, option, "-p", target.pid)
    dwell.wait_until_recording()
    target.stdin.close()
    sleeper = wait_until(lambda: pid_under(target, "sleep"), "it sleeps")
    wait_until(lambda: {row["name"] for row in dwell.report()["threads"]} >= names, "all are seen")
    os.kill(sleeper, signal.SIGKILL)
    assert recorder.wait() == 0
    assert {thread["name"] for thread in dwell.report()["threads"]} == names


def test_by_name_for_as_long_as_a_command_runs(each_engine, spawn):
    dwell = each_engine
    program = shutil.copy(workload("parked"), dwell.folder / f"long-name-of-{id(dwell)}")
    targets = [spawn(program, 1, **dwell.user) for _ in range(2)]
    for target in targets:
        target.stdout.readline()
    dwell.record("-p", program.name, "--", "sh", "-c", "sleep 0.2; exit 4", status=4)
    assert {row["pid"] for row in dwell.report()["processes"]} == {each.pid for each in targets}


def test_targets_that_are_not_there(dwell, spawn):
    zombie = spawn("sleep", 60)
    zombie.send_signal(signal.SIGKILL)
    wait_until(lambda: ") Z" in open(f"/proc/{zombie.pid}/stat").read(), "it has died")
    for args, message in [(("-p", 99999999), "no such process: 99999999"),
                          (("-p", "no-such-name"), "no process is named 'no-such-name'"),
                          (("-p", zombie.pid), "zombie"),
                          (("--container", "0123abc"), "no running container"),
                          (("--cgroup", "/no/such"), "cgroup")]:
        assert message in dwell.record(*args, status=125).stderr
    assert not list(dwell.folder.iterdir())
