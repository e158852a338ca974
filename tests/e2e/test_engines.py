"""Choosing an engine, and what the engines without privileges promise."""
import os
import random
import signal
import sys
import time

import pytest

from harness import denying, seconds_in, steal_seconds, total, truths, wait_until, workload


def said(result):
    return " ".join(result.stderr.split())


@pytest.mark.root
@pytest.mark.parametrize("denied, engine", [("", "bpf"), ("bpf", "perf"),
                                            ("bpf,perf_event_open", "proc"),
                                            ("bpf,perf_event_open,ptrace", "proc")])
def test_auto_takes_the_best_that_works(dwell, denied, engine):
    result = dwell.record(workload("mixed"), 0.5, prefix=denying(denied))
    assert dwell.report()["engine"] == engine and seconds_in(dwell.folded(), "nap") > 0
    assert (f"The {engine} engine" in said(result)) == (engine != "bpf")
    assert ("ptrace is not allowed" in said(result)) == ("ptrace" in denied)


@pytest.mark.parametrize("engine", ["bpf", "perf"])
def test_a_named_engine_never_falls_back(dwell, engine):
    result = dwell.record("--engine", engine, "touch", "ran", status=125,
                          prefix=denying("bpf,perf_event_open"))
    assert "no permission" in result.stderr and not list(dwell.folder.iterdir())


def test_an_ordinary_user_is_told_how_to_get_more(nobody):
    assert "use sudo" in said(nobody.record("sleep", 0.1))
    assert nobody.report()["waits"][0]["kind"] == "sleep"


def test_running_threads_are_stopped_only_where_allowed(nobody, spawn):
    target = spawn(nobody.adopt(workload("periodic")), 600, **nobody.user)
    for choice, has_stacks in (("auto", False), ("always", True)):
        result = nobody.record("--engine", "proc", "--ptrace", choice, "-p", target.pid, "-d", 0.5)
        assert (seconds_in(nobody.folded(), "downbeat") > 0) == has_stacks
        assert ("no on-CPU stacks" in said(result)) != has_stacks
        assert total(nobody.report(), "running_s") > 0


def test_the_target_sees_no_eintr_and_misses_no_signal(each_engine):
    truth = truths(each_engine.record("-F", 3000, each_engine.adopt(workload("touchy")), 2).stdout)
    assert truth["interrupted"] == 0 and truth["missed_signals"] == 0
    assert seconds_in(each_engine.folded(), "receive_signals") > 0


def test_an_ignored_signal_wakes_no_other_thread(nobody):
    result = nobody.record("--engine", "proc", nobody.adopt(workload("touchy")), 1, "bystander")
    assert truths(result.stdout)["interrupted"] == 0
    assert "--ptrace always" in said(result)


def test_an_exec_from_a_thread_counts_its_time_once(each_engine):
    script = ("import os, threading, time\n"
              "def work():\n"
              "    while time.thread_time() < 0.4: pass\n"
              "    print(time.process_time(), flush=True); os.execlp('sleep', 'sleep', '0.6')\n"
              "threading.Thread(target=work).start()")
    steal = steal_seconds()
    used = float(each_engine.record("/usr/bin/python3", "-c", script).stdout)
    assert total(each_engine.report(), "running_s") < 1.25 * used + steal_seconds() - steal


@pytest.mark.slow
def test_a_process_is_followed_through_an_exec_after_its_main_thread_has_gone(each_engine):
    script = ("import ctypes, os, threading\n"
              "threading.Timer(0.1, os.execlp, ('sleep', 'sleep', '0.25')).start()\n"
              "ctypes.CDLL(None).pthread_exit(None)")
    each_engine.record("/usr/bin/python3", "-c", script)
    report = each_engine.report()
    assert [process["argv"] for process in report["processes"]] == [["sleep", "0.25"]]
    assert sum(wait["seconds"] for wait in report["waits"] if wait["kind"] == "sleep") > 0.15


def test_however_dwell_ends_the_target_is_not_left_stopped(nobody, spawn):
    target = spawn(nobody.adopt(workload("crowd")), 600, 2, **nobody.user)
    chance = random.Random(1)
    for _ in range(15):
        recorder = spawn(nobody.program, "record", "--engine", "proc", "--ptrace", "always", "-F",
                         20000, "-p", target.pid, cwd=nobody.folder, **nobody.user)
        time.sleep(chance.uniform(0.05, 0.1))
        recorder.kill()
        recorder.wait()
        for tid in os.listdir(f"/proc/{target.pid}/task"):
            status = open(f"/proc/{target.pid}/task/{tid}/status").read()
            assert "TracerPid:\t0" in status and "stop" not in status.split("State:")[1][:20]


@pytest.mark.slow
@pytest.mark.crowding
def test_ten_thousand_threads_with_few_files(each_engine, spawn):
    target = spawn(each_engine.adopt(workload("parked")), 10000, **each_engine.user)
    target.stdout.readline()
    each_engine.record("-p", target.pid, "-d", 1.5, prefix=("prlimit", "--nofile=1024:1024"))
    target.terminate()
    assert truths(target.stdout.read())["disturbed"] == 0
    report, rows = each_engine.report("--limit", 20000), each_engine.folded()
    assert len(report["threads"]) == 10001 and report["lost_samples"] == 0
    for function in ("await_job", "await_byte", "await_event", "await_morning"):
        assert seconds_in(rows, function) == pytest.approx(total(report, "wall_s") / 4, rel=0.02)


def test_threads_born_during_the_attach_are_not_missed(each_engine, spawn):
    target = spawn(each_engine.adopt(workload("spawner")), 800, **each_engine.user)
    target.stdout.readline()
    recorder = each_engine.start(spawn, "-p", target.pid)
    target.stdout.readline()
    each_engine.wait_until_recording()
    recorder.terminate()
    assert recorder.wait() == 0
    assert [thread["name"] for thread in each_engine.report()["threads"]].count("spawned") == 800


def test_descendants_orphans_and_new_programs_are_followed(each_engine):
    each_engine.record("sh", "-c", "(setsid sleep 0.31 &); sleep 0.1; exec sleep 0.5")
    commands = [process["argv"] for process in each_engine.report()["processes"]]
    assert all(["sleep", length] in commands for length in ("0.31", "0.1", "0.5"))
    rows = each_engine.folded("--kind", "sleep")
    assert seconds_in(rows, "__libc_start_main") > 0.75


@pytest.mark.slow
def test_a_program_that_sleeps_as_soon_as_it_starts_has_its_stack(each_engine):
    """A few of so many start between a drain of perf's buffers and the look that follows it."""
    each_engine.record("sh", "-c", "for i in $(seq 300); do sleep 0.6$i & sleep 0.001; done; wait")
    commands = [process["argv"] for process in each_engine.report("--limit", 1000)["processes"]]
    assert [i for i in range(1, 301) if ["sleep", f"0.6{i}"] not in commands] == []
    rows = each_engine.folded("--kind", "sleep")
    assert seconds_in(rows, "[truncated]") < 0.01 * seconds_in(rows, "__libc_start_main")


def test_code_that_is_loaded_later_is_named(each_engine):
    script = "import time; time.sleep(0.1); import zlib, _bz2; _bz2.BZ2Compressor().compress("
    each_engine.record("/usr/bin/python3", "-c", script + "bytes(range(256)) * 8000)")
    assert seconds_in(each_engine.folded(), "BZ2_bzCompress") > 0


@pytest.mark.root
def test_another_users_process(nobody, spawn):
    message = nobody.record("-p", spawn("sleep", 60).pid, status=125).stderr
    assert "belongs to another user" in message and "sudo" in message


def test_a_process_that_a_debugger_holds(nobody, spawn):
    target = spawn(nobody.adopt(workload("periodic")), 600, **nobody.user)
    seize = f"import ctypes; print(ctypes.CDLL(None).ptrace(0x4206, {target.pid}, 0, 0)); input()"
    assert spawn(sys.executable, "-uc", seize, stdin=-1).stdout.readline() == "0\n"
    result = nobody.record("--engine", "proc", "--ptrace", "always", "-p", target.pid, "-d", 0.3)
    assert "a debugger holds them" in said(result)
    assert seconds_in(nobody.folded(), "[unsampled]") > 0


def test_a_target_that_exits_ends_the_recording(each_engine, spawn):
    target = spawn("sleep", 600, **each_engine.user)
    wait_until(lambda: ") S" in open(f"/proc/{target.pid}/stat").read(), "it sleeps")
    recorder = each_engine.start(spawn, "-p", target.pid)
    each_engine.wait_until_recording()
    target.send_signal(signal.SIGKILL)
    assert recorder.wait(60) == 0 and each_engine.report()["complete"]
