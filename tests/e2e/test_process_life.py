"""Processes that come and go, change their program, or live in namespaces of their own."""
import csv
import io
import json
import os
import shutil

import pytest

from harness import DWELL, seconds_in, total, truths, wait_until_asleep, workload
from real_programs import unwound_share

pytestmark = pytest.mark.root
LIVES = workload("lives")


def rested_in(rows, function, thread=None):
    """Whether a whole stack has the 50 ms that the function sleeps."""
    return seconds_in([row for row in rows if row[1][0] != "[truncated]" and "rest" in row[1]],
                      function, thread) >= 0.049


def test_hundreds_of_short_commands(dwell):
    dwell.record("sh", "-c", "i=0; while [ $i -lt 500 ]; do /bin/true $i; i=$((i+1)); done")
    report = dwell.report()
    numbers = [process["argv"][1] for process in report["processes"]
               if process["argv"][0] == "/bin/true"]
    assert sorted(map(int, numbers)) == list(range(500))
    assert unwound_share(report) >= 0.97 and report["lost_threads"] == 0
    rows = dwell.folded("--thread", "true")
    assert seconds_in(rows, "[exec]") > 0 and seconds_in(rows, "[exit]") > 0


def test_vfork(dwell):
    dwell.record(LIVES, "vfork")
    rows = dwell.folded()
    assert rested_in(rows, "in_vfork_child") and rested_in(rows, "after_exec")
    assert seconds_in(dwell.folded("--kind", "child"), "by_vfork") >= 0.049


def test_a_thread_that_execs_becomes_the_main_thread(dwell):
    dwell.record(LIVES, "thread-exec")
    rows, report = dwell.folded(), dwell.report()
    assert rested_in(rows, "exec_from_thread") and rested_in(rows, "after_exec")
    process, = report["processes"]
    assert process["argv"][1] == "after-exec"
    assert rested_in(dwell.folded("--thread", process["pid"]), "after_exec")


@pytest.mark.parametrize("attach", [False, True], ids=["launched", "attached"])
def test_a_main_thread_that_exits_first(dwell, spawn, attach):
    if attach:
        target = spawn(LIVES, "main-exits", stdin=-1)
        target.stdout.readline()
        recorder = spawn(DWELL, "record", "-q", "-p", target.pid)
        dwell.wait_until_recording()
        target.stdin.close()
        assert recorder.wait() == 0
    else:
        dwell.record(LIVES, "main-exits")
    assert rested_in(dwell.folded(), "outlive_main", "heir")


def test_a_reused_pid_is_two_processes(dwell):
    pid = truths(dwell.record(LIVES, "reuse-pid").stdout)["pid"]
    programs = [process["argv"][0] for process in dwell.report()["processes"]
                if process["pid"] == pid]
    assert sorted(programs) == [str(LIVES), "sleep"]
    rows = dwell.folded("--pid", int(pid))
    assert rested_in(rows, "first_owner", "lives") and not seconds_in(rows, "rest", "sleep")


def test_a_renamed_thread_is_one_thread_under_its_last_name(dwell):
    dwell.record(LIVES, "rename", env={**os.environ, "NEW_NAME": "renamed"})
    report = dwell.report()
    assert len(report["threads"]) == 1 and total(report, "wall_s", "renamed") >= 0.35


def test_hostile_names_break_no_output(dwell, spawn):
    name = b"=a b;\n\x1b[2J\xff\",x"
    assert spawn("objcopy", "--strip-debug", "--redefine-sym", "rest=r; e\n\x1b[2Js\udcfft",
                 LIVES, "copy").wait() == 0
    program = shutil.move(dwell.folder / "copy", dwell.folder / os.fsdecode(name))
    summary = dwell.record(program, "rename", env={**os.environb, b"NEW_NAME": name}).stderr
    outputs = [dwell.run("report", *args).stdout
               for args in ((), ("--by", "process"), ("--json",), ("--csv", "--by", "thread"))]
    assert not any("\x1b" in text for text in (summary, *outputs))
    assert json.loads(outputs[2])["threads"][0]["name"].startswith("=a b;")
    row, = csv.DictReader(io.StringIO(outputs[3]))
    assert row["name"] == "'=a b;\\x0a\\x1b[2J\\xff\",x"
    rows = dwell.folded()
    assert len({thread for thread, _, _ in rows}) == 1
    assert seconds_in(rows, "r: e\\x0a\\x1b[2Js\\xfft") >= 0.049


# The program is on a file system that only its own mount namespace has.
CONTAINER = ("unshare", "--fork", "--pid", "--mount-proc", "--kill-child", "sh", "-c",
             'mkdir inside && mount -t tmpfs none inside && cp "$0" inside/app && '
             'exec inside/app "$@"')


def test_a_target_in_its_own_namespaces(dwell, spawn):
    target = spawn(*CONTAINER, workload("parked"), 4)
    assert truths(target.stdout.readline())["pid"] == 1
    wait_until_asleep(target.pid)
    dwell.record("-p", target.pid, "--", "sleep", 0.2)
    inner, = [process for process in dwell.report()["processes"] if process["ns_pid"] == 1]
    assert inner["ppid"] == target.pid and inner["pid"] != 1
    assert f"{inner['pid']} (1)" in dwell.run("report", "--by", "process").stdout
    assert seconds_in(dwell.folded("--pid", 1), "await_job") > 0.2


def test_a_command_that_enters_namespaces(dwell):
    dwell.record(*CONTAINER, LIVES, "vfork")
    assert rested_in(dwell.folded(), "after_exec", "app")


def test_dwell_inside_a_pid_namespace(dwell):
    inside = ("unshare", "--fork", "--pid")
    pid = truths(dwell.record(LIVES, "main-exits", prefix=(*inside, "--mount-proc")).stdout)["pid"]
    assert [process["pid"] for process in dwell.report()["processes"]] == [pid]
    assert rested_in(dwell.folded(), "outlive_main")
    assert "--mount-proc" in dwell.record("true", prefix=inside, status=125).stderr
