"""Choosing an engine, and what the engines without privileges promise."""
import os
import random
import signal
import subprocess
import sys
import time

import pytest

from harness import denying, seconds_in, steal_seconds, total, truths, wait_until, workload
from live import record_until, recording, shows
from test_stacks import park


def sleeps(dwell):
    return lambda: any(wait["kind"] == "sleep" for wait in dwell.report()["waits"])


@pytest.mark.root
@pytest.mark.parametrize("denied, engine", [("", "bpf"), ("bpf", "perf"),
                                            ("bpf,perf_event_open", "proc"),
                                            ("bpf,perf_event_open,ptrace", "proc")])
def test_auto_takes_the_best_that_works(dwell, denied, engine):
    said = record_until(sleeps(dwell), dwell, "sleep", 600, prefix=denying(denied))
    assert dwell.report()["engine"] == engine
    assert (f"The {engine} engine" in said) == (engine != "bpf")


@pytest.mark.parametrize("engine", ["bpf", "perf"])
def test_a_named_engine_never_falls_back(dwell, engine):
    result = dwell.record("--engine", engine, "touch", "ran", status=125,
                          prefix=denying("bpf,perf_event_open"))
    assert "no permission" in result.stderr and not list(dwell.folder.iterdir())


def test_an_ordinary_user_is_told_how_to_get_more(nobody):
    assert "use sudo" in record_until(sleeps(nobody), nobody, "sleep", 600)


@pytest.mark.parametrize("options", [[], ["--ptrace", "auto"]])
def test_with_no_stops_running_time_is_unsampled(nobody, options):
    said = record_until(lambda: total(nobody.report(), "running_s") > 0.05, nobody, *options,
                        nobody.adopt(workload("periodic")), 600,
                        prefix=["env", "LSAN_OPTIONS=detect_leaks=0",
                                nobody.adopt(workload("deny")), "perf_event_open"])
    assert {tuple(frames) for _, frames, _ in nobody.folded("--state", "running")} == {
        ("[unsampled]",)}
    assert "no on-CPU stacks" in said and "use sudo" in said


def test_stops_give_on_cpu_stacks(nobody):
    said = record_until(shows(nobody, "downbeat"), nobody, "--engine", "proc", "--ptrace", "always",
                        nobody.adopt(workload("periodic")), 600)
    assert "reads and writes short" in said


def test_a_stop_loses_no_signal_and_its_eintr_is_undone(nobody):
    result = nobody.record("--engine", "proc", "--ptrace", "always", "-F", 3000,
                           nobody.adopt(workload("touchy")), 1)
    assert truths(result.stdout)["interrupted"] == truths(result.stdout)["missed_signals"] == 0


@pytest.mark.slow
@pytest.mark.parametrize("each_poller, scene", [
    ("perf", "nap"), ("perf", "yield"), ("perf", "call"), ("proc", "call")],
    indirect=["each_poller"])
def test_a_function_is_not_blamed_for_what_came_before_it(each_poller, scene):
    truth = truths(each_poller.record("--ptrace", "always",
                                      each_poller.adopt(workload("blameless")), scene).stdout)
    state = "running" if scene == "call" else "runnable"
    blamed = seconds_in(each_poller.folded("--state", state), "compute")
    assert blamed < truth["compute"] + truth["other"] / (4 if scene == "call" else 2)


def test_a_library_that_takes_anothers_place_has_its_own_names(each_poller, spawn):
    def compile(output, source, *options):
        subprocess.run(["gcc", "-O1", *options, "-o", output, "-xc", "-"], input=source, text=True,
                       check=True, cwd=each_poller.folder)

    for name in ("older", "newer"):
        compile(f"{name}.so", f"""#include <unistd.h>
                long {name}(char *byte) {{ return read(0, byte, 1) + 1; }}""", "-shared", "-fPIC")
    compile("swap", """#include <dlfcn.h>
            #include <stdio.h>
            int main(int argc, char **argv) {
                for (char **word = argv + 1, byte; *word; word += 2) {
                    void *library = dlopen(word[0], RTLD_NOW);
                    long (*wait)(char *) = dlsym(library, word[1]);
                    dprintf(1, "%p\\n", wait);
                    wait(&byte);
                    dlclose(library);
                }
            }""")
    target = spawn("./swap", "./older.so", "older", "./newer.so", "newer", stdin=subprocess.PIPE,
                   cwd=each_poller.folder, **each_poller.user)
    address = target.stdout.readline()
    with recording(each_poller, "-p", target.pid):
        wait_until(shows(each_poller, "older"), "it waits in the older one")
        print(file=target.stdin, flush=True)
        assert target.stdout.readline() == address
        wait_until(shows(each_poller, "newer"), "it waits in the newer one")


def test_an_exec_from_a_thread_counts_its_time_once(each_engine):
    script = ("import os, threading, time\n"
              "def work():\n"
              "    while time.thread_time() < 0.8: pass\n"
              "    print(time.process_time(), flush=True); os.execlp('sleep', 'sleep', '0.2')\n"
              "threading.Thread(target=work).start()")
    steal = steal_seconds()
    used = float(each_engine.record("/usr/bin/python3", "-c", script).stdout)
    assert total(each_engine.report(), "running_s") < 1.75 * used + steal_seconds() - steal


@pytest.mark.slow
def test_a_process_is_followed_through_an_exec_after_its_main_thread_has_gone(each_engine):
    script = ("import ctypes, os, threading\n"
              "threading.Timer(0.1, os.execlp, ('sleep', 'sleep', '600')).start()\n"
              "ctypes.CDLL(None).pthread_exit(None)")
    record_until(sleeps(each_engine), each_engine, "/usr/bin/python3", "-c", script)
    assert [process["argv"] for process in each_engine.report()["processes"]] == [["sleep", "600"]]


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
    target = park(each_engine, spawn, 10000)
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
    def all_wait():
        return {"cat", "head", "tail"} <= {
            thread for thread, frames, _ in each_engine.folded("--kind", "pipe")
            if "__libc_start_main" in frames}
    record_until(all_wait, each_engine, "sh", "-c",
                 "exec 3<&0; (setsid cat <&3 &); head <&3 & sleep 0.1; exec tail")


@pytest.mark.slow
def test_a_program_that_sleeps_as_soon_as_it_starts_has_its_stack(each_engine):
    """A few of so many start between a drain of perf's buffers and the poll that follows it.

    Others fall asleep just before a checkpoint.
    """
    def all_have_stacks():
        processes = each_engine.report("--limit", 1000)["processes"]
        rows = each_engine.folded("--thread", "cat", "--last", "100ms")
        whole = seconds_in(rows, "__libc_start_main")
        return ([process["argv"] for process in processes].count(["cat"]) == 300
                and whole > 0.999 * sum(seconds for _, _, seconds in rows))
    record_until(all_have_stacks, each_engine, "sh", "-c",
                 "exec 3<&0; for i in $(seq 300); do cat <&3 & sleep 0.001; done; wait")


def test_code_that_is_loaded_later_is_named(each_engine):
    script = ("import time; time.sleep(0.1); import bz2\n"
              "while True: bz2.compress(bytes(range(256)) * 1000)")
    record_until(shows(each_engine, "BZ2_bzCompress"), each_engine, "--ptrace", "always",
                 "/usr/bin/python3", "-c", script)


@pytest.mark.root
def test_another_users_process(nobody, spawn):
    message = nobody.record("-p", spawn("sleep", 60).pid, status=125).stderr
    assert "belongs to another user" in message and "sudo" in message


def test_a_process_that_a_debugger_holds(nobody, spawn):
    target = spawn(nobody.adopt(workload("periodic")), 600, **nobody.user)
    seize = f"import ctypes; print(ctypes.CDLL(None).ptrace(0x4206, {target.pid}, 0, 0)); input()"
    assert spawn(sys.executable, "-uc", seize, stdin=-1).stdout.readline() == "0\n"
    record_until(lambda: "a debugger holds them" in " ".join(nobody.report()["notes"]), nobody,
                 "--engine", "proc", "--ptrace", "always", "-p", target.pid)
    assert seconds_in(nobody.folded(), "[unsampled]") > 0


def test_a_target_that_exits_ends_the_recording(each_engine, spawn):
    target = spawn("sleep", 600, **each_engine.user)
    wait_until(lambda: ") S" in open(f"/proc/{target.pid}/stat").read(), "it sleeps")
    recorder = each_engine.start(spawn, "-p", target.pid)
    each_engine.wait_until_recording()
    target.send_signal(signal.SIGKILL)
    assert recorder.wait(60) == 0 and each_engine.report()["complete"]
