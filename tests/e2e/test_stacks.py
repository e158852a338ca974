"""dwell stacks."""
import json
import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from harness import cpu_seconds_of, denying, truths, wait_until, wait_until_asleep, workload
from real_programs import redis

WAYS = {"await_job": "condition", "await_byte": "pipe", "await_event": "poll",
        "await_morning": "sleep"}


def dump(dwell, *args, **options):
    return json.loads(dwell.run("stacks", "--json", *args, **options).stdout)


def groups_in(result, function):
    return [group for group in result["groups"] if function in (group["stack"] or [])]


def status(pid, field):
    return re.search(rf"^{field}:\t(\S+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1]


def states(pid):
    return [status(task.name, "State") for task in Path(f"/proc/{pid}/task").iterdir()]


def park(dwell, spawn, threads, program=None):
    process = spawn(program or dwell.adopt(workload("parked")), threads, cwd="/", **dwell.user)
    process.stdout.readline()
    wait_until(lambda: set(states(process.pid)) == {"S"}, "every thread is parked")
    return process


def grind(spawn, threads):
    process = spawn(workload("crowd"), 600, threads)
    wait_until(lambda: sorted(states(process.pid)) == ["R"] * threads + ["S"] and all(
        int(Path(task, "schedstat").read_text().split()[0]) > 20e6
        for task in Path(f"/proc/{process.pid}/task").iterdir()
        if int(task.name) != process.pid), "they grind")
    return process


def disturbed(process):
    process.terminate()
    return truths(process.stdout.read())["disturbed"]


def repeat(dwell, spawn, pid):
    """Starts a dump with no end. Its function returns once another whole round is done."""
    process = spawn(dwell.program, "stacks", "--json", "-n", 1000000, "-i", 0, pid)

    def has_begun():
        with suppress(FileNotFoundError):
            return any("dwell-stacks" in os.readlink(link) and link.stat().st_size
                       for link in Path(f"/proc/{process.pid}/fd").iterdir())
    wait_until(has_begun, "dwell has begun")

    def reads():
        return int(re.search(r"syscr: (\d+)", Path(f"/proc/{process.pid}/io").read_text())[1])

    def await_round():
        before = reads()
        wait_until(lambda: reads() > before + 500, "dwell has taken another round")
    await_round()
    return process, await_round


@pytest.mark.parametrize("user", [pytest.param("dwell", marks=pytest.mark.root), "nobody"])
@pytest.mark.crowding
def test_ten_thousand_threads_with_few_files(request, nobody, spawn, user):
    target = park(nobody, spawn, 10000)
    result = dump(request.getfixturevalue(user), target.pid, prefix=["prlimit", "--nofile=1024"])
    assert result["complete"] and result["threads"] == 10001
    main, *pools = result["groups"]
    assert "main" in main["stack"] and main["members"][0]["tid"] == target.pid
    assert len(pools) == 4
    for function, kind in WAYS.items():
        group, = groups_in(result, function)
        assert (group["threads"], group["state"], group["kind"]) == (2500, "blocked", kind)
        assert group["truncated"] is None and "park" in group["stack"]
    assert disturbed(target) == 0


def test_the_text(dwell, spawn):
    target = park(dwell, spawn, 40)
    text = dwell.run("stacks", "-p", target.pid).stdout
    assert re.search(r"10 threads blocked \(pipe\)\n  parked \d+ \d+ \d+ and 7 more\n"
                     r"  waiting for pipe with parked \(read\)\n"
                     r"    \w*read .*\n    await_byte +parked.c:\d+\n    park +parked.c:\d+\n\n",
                     text), text
    assert max(map(len, text.splitlines())) <= 80 and "_start" not in text
    assert "    _start" in dwell.run("stacks", "--full", target.pid).stdout


def test_threads_that_are_not_blocked(dwell, spawn):
    target = grind(spawn, 6)
    result = dump(dwell, "-n", 3, "-i", 0, target.pid)
    *busy, main = result["groups"]
    assert result["complete"] and busy == groups_in(result, "grind")
    assert sum(group["sightings"] for group in busy) == 18
    assert "runnable" in {group["state"] for group in busy}  # the six share one CPU
    assert not any(member["never_moved"] for group in busy for member in group["members"])
    assert main["kind"] == "child" and main["members"][0]["never_moved"]
    assert sorted(states(target.pid)) == ["R"] * 6 + ["S"]


def test_a_thread_with_a_cpu_of_its_own_is_running(dwell, spawn):
    target = grind(spawn, 1)
    wait_until(lambda: dump(dwell, target.pid)["groups"][0]["state"] == "running", "it runs")


@pytest.mark.parametrize("options, denied", [([], "ptrace"),
                                             (["--ptrace", "always"], "perf_event_open")])
def test_a_running_threads_stack_comes_from_perf_or_from_a_stop(dwell, spawn, options, denied):
    result = dump(dwell, *options, grind(spawn, 1).pid, prefix=denying(denied))
    assert result["complete"] and groups_in(result, "grind") == result["groups"][:1]


@pytest.mark.parametrize("options, prefix, reason", [
    ([], denying("perf_event_open"), "ptrace_never"),
    (["--ptrace", "auto"], denying("perf_event_open"), "ptrace_never"),
    (["--ptrace", "always"], denying("perf_event_open,ptrace"), "ptrace_refused")])
def test_with_neither(dwell, spawn, options, prefix, reason):
    target = grind(spawn, 1)
    result = dump(dwell, *options, target.pid, prefix=prefix)
    busy, main = result["groups"]
    assert (busy["stack"], busy["no_stack"], result["complete"]) == (None, reason, False)
    assert busy["state"] != "blocked" and "main" in main["stack"]
    assert "[no stack: " in dwell.run("stacks", *options, target.pid, prefix=prefix).stdout


def test_a_process_that_a_debugger_holds(dwell, spawn):
    # The tracer is the target's parent, which Yama allows.
    tracer = spawn("/usr/bin/python3", "-c", """if True:
        import ctypes, subprocess, sys
        pid = subprocess.Popen(["sh", "-c", "while :; do :; done"]).pid
        assert ctypes.CDLL(None).ptrace(0x4206, pid, 0, ctypes.c_long(0x100000)) == 0
        print(pid, flush=True)  # seized, and to be killed with its tracer
        sys.stdin.read()""", stdin=subprocess.PIPE)
    pid = int(tracer.stdout.readline())
    wait_until(lambda: cpu_seconds_of(pid) > 0.05, "it spins")
    result = dump(dwell, pid)
    assert result["debugger_pid"] == tracer.pid
    text = dwell.run("stacks", "--ptrace", "always", pid, prefix=denying("perf_event_open")).stdout
    assert "a debugger holds it" in text


def test_a_stopped_process_stays_so(dwell, spawn):
    target = park(dwell, spawn, 4)
    target.send_signal(signal.SIGSTOP)
    wait_until(lambda: set(states(target.pid)) == {"T"}, "it has stopped")
    result = dump(dwell, target.pid)
    assert {group["kind"] for group in result["groups"]} == {"stopped"}
    assert groups_in(result, "await_byte") and set(states(target.pid)) == {"T"}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_target_runs_on_however_dwell_ends(dwell, spawn, ending):
    target = grind(spawn, 2)
    process, _ = repeat(dwell, spawn, target.pid)
    process.send_signal(ending)
    output = process.communicate()[0]
    if ending == signal.SIGINT:
        result = json.loads(output)
        assert (result["ended"], result["complete"]) == ("interrupted", False)
        assert process.returncode == 0 and groups_in(result, "grind")
    wait_until(lambda: sorted(states(target.pid)) == ["R", "R", "S"], "it runs on")


def test_dlopen_exec_and_exit_between_rounds(dwell, spawn):
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", "stage.so", "-xc", "-"], check=True, text=True,
                   cwd=dwell.folder, input="""#include <signal.h>
                   #include <unistd.h>
                   void library_stage(sigset_t *set) { write(1, "\\n", 1); sigwaitinfo(set, 0); }
                   """)
    target = spawn(workload("stages"), "./stage.so", workload("parked"), 4)
    target.stdout.readline()
    wait_until_asleep(target.pid)
    process, await_round = repeat(dwell, spawn, target.pid)
    for _ in range(2):
        target.send_signal(signal.SIGUSR1)
        target.stdout.readline()
        wait_until_asleep(target.pid)  # or one round may spend all those reads on awaiting it
        await_round()
    target.kill()
    result = json.loads(process.communicate()[0])
    assert (result["ended"], result["complete"], result["argv"][-1]) == ("exited", False, "4")
    for function in ("first_stage", "library_stage", "await_job"):
        assert any(not group["truncated"] for group in groups_in(result, function)), result


def test_names(dwell, spawn):
    name = f"p{os.getpid()}\033[2J"
    program = dwell.folder / name
    program.symlink_to(workload("parked"))
    first = park(dwell, spawn, 1, program)
    assert dump(dwell, name)["pid"] == first.pid
    text = dwell.run("stacks", name).stdout
    assert "\\x1b[2J" in text and "\033" not in text

    second = park(dwell, spawn, 2, program)
    message = dwell.run("stacks", name, status=1).stderr
    assert {first.pid, second.pid} == set(map(int, re.findall(r"^ +(\d+)  ", message, re.M)))
    assert "\033" not in message


def test_a_zombie(dwell, spawn):
    target = spawn("true")
    wait_until(lambda: states(target.pid) == ["Z"], "it has exited")
    assert "zombie" in dwell.run("stacks", target.pid, status=1).stderr


@pytest.mark.root
def test_another_users_process(dwell, nobody, spawn):
    message = nobody.run("stacks", park(dwell, spawn, 1).pid, status=1).stderr
    assert "another user" in message and "sudo" in message


@pytest.mark.parametrize("args", [[], ["1", "2"], ["-n", "0", "1"], ["-i", "soon", "1"]])
def test_wrong_usage(dwell, args):
    assert dwell.run("stacks", *args, status=2).stderr.startswith("dwell: ")


def test_redis_as_eu_stack_sees_it(nobody):
    with redis() as server:
        def is_idle():
            result = dump(nobody, server.pid)
            return {group["kind"] for group in result["groups"]} <= {"poll", "condition"} and result
        result = wait_until(is_idle, "Redis is idle")
        theirs = subprocess.run(["eu-stack", "-p", str(server.pid)], text=True,
                                capture_output=True).stdout
    main = result["groups"][0]
    assert main["kind"] == "poll" and main["stack"].index("main") < main["stack"].index("aeMain")
    assert all(group["truncated"] is None for group in result["groups"])
    helpers = groups_in(result, "bioProcessBackgroundJobs")
    assert helpers
    for group in helpers:
        frames = re.search(rf"TID {group['members'][0]['tid']}:\n((#.*\n)+)", theirs)[1]
        assert len(frames.splitlines()) == sum(not frame["inlined"] for frame in group["frames"])
