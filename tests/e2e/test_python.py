"""CPython's own frames, against what the interpreter says of itself."""
import json
import os
import re
import select
import signal
import subprocess
from pathlib import Path

import pytest

from harness import RUNTIMES, Dwell, seconds_in, wait_until, wait_until_asleep
from test_daemons import recorder_of

PROGRAMS = Path(__file__).with_name("programs")
DEBIANS = "/usr/bin/python3"
VERSIONS = ("3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.14t")
ENGINES = [pytest.param("bpf", marks=pytest.mark.root), "proc"]
KINDS = {"deep": "sleep", "locking": "lock", "locking_again": "lock", "waiting": "condition",
         "getting": "condition", "joining": "child"}


def each(*versions):
    return ["debian", *(pytest.param(name, marks=pytest.mark.runtimes) for name in versions)]


def python(version):
    path = Path(DEBIANS) if version == "debian" else RUNTIMES / version / "bin" / "python3"
    if not path.exists():
        pytest.skip(f"needs {path}: run scripts/fetch-runtimes")
    return path


def park(spawn, *command, argument="stay"):
    """The process, and what Python says of each of its threads."""
    process = spawn(*command, PROGRAMS / "parked.py", argument, stdin=subprocess.PIPE)
    return process, json.loads(process.stdout.readline())


def record_until(dwell, spawn, pid, condition):
    recorder = dwell.start(spawn, "-p", pid)
    dwell.wait_until_recording()
    wait_until(condition, "the recording has what it should")
    recorder.send_signal(signal.SIGINT)
    recorder.wait()


def record_parked(dwell, spawn, process, threads):
    def has_all():
        rows = dwell.folded()
        return all(seconds_in(rows, name) for name in threads)
    record_until(dwell, spawn, process.pid, has_all)
    process.stdin.close()


def python_stacks(dwell):
    """The Python frames of each stack, as Go's pprof reads them from an export."""
    dwell.run("export", "--format", "pprof", "-o", "out.pprof")
    raw = subprocess.check_output(["go", "tool", "pprof", "-symbolize=none", "-raw", "out.pprof"],
                                  cwd=dwell.folder, text=True, stderr=subprocess.DEVNULL)
    places = {number: [name, file, int(line)] for number, name, file, line
              in re.findall(r"^ *(\d+): \S+ (?:M=\d+ )?(\S+) (.+\.py):(\d+)", raw, re.M)}
    return [[places[number] for number in reversed(numbers.split()) if number in places]
            for numbers in re.findall(r"^[ \d]+: ([ \d]+)$", raw, re.M)]


def assert_agreement(dwell, threads):
    stacks = python_stacks(dwell)
    for name, thread in threads.items():
        found = [stack for stack in stacks if name in [call[0] for call in stack]]
        assert found and all(stack == thread["stack"] for stack in found), name


def assert_native_calls_in_between(frames):
    """sorted() is C. Each of the two Python functions runs in an evaluator's frame of its own."""
    caller = frames.index("through_c")
    [callee] = [at for at, name in enumerate(frames) if name.endswith("größe")]
    evaluators = [at for at, name in enumerate(frames) if name.startswith("_PyEval_EvalFrameDef")]
    assert evaluators[-2] < caller < evaluators[-1] - 2 and evaluators[-1] < callee


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("version", each(*VERSIONS))
def test_parked_threads(tmp_path, spawn, version, engine):
    dwell = Dwell(tmp_path, engine=engine)
    process, threads = park(spawn, python(version))
    record_parked(dwell, spawn, process, threads)
    assert_agreement(dwell, threads)
    [frames, *_] = [frames for _, frames, _ in dwell.folded("--native") if "through_c" in frames]
    assert_native_calls_in_between(frames)
    by_kind = {kind: dwell.folded("--kind", kind) for kind in set(KINDS.values())}
    assert {name: kind for name in KINDS for kind, rows in by_kind.items()
            if seconds_in(rows, name)} == KINDS


def test_an_ordinary_users_dump(nobody, spawn):
    process = spawn(DEBIANS, nobody.adopt(PROGRAMS / "parked.py"), stdin=subprocess.PIPE,
                    cwd=nobody.folder, **nobody.user)
    threads = json.loads(process.stdout.readline())
    wait_until_asleep(process.pid)
    groups = json.loads(nobody.run("stacks", "--json", process.pid).stdout)["groups"]
    dumped = {member["tid"]: [[frame["function"], frame["file"], frame["line"]]
                              for frame in group["frames"] if (frame["file"] or "").endswith(".py")]
              for group in groups for member in group["members"] if group["frames"]}
    for thread in threads.values():
        assert dumped[thread["tid"]] == thread["stack"]


def in_a_venv(folder):
    subprocess.run([DEBIANS, "-m", "venv", "--copies", "--without-pip", folder / "env"], check=True)
    return [folder / "env" / "bin" / "python"]


def in_its_own_mounts(folder):
    (folder / "private").mkdir()
    script = f'mount -t tmpfs none private; cp {DEBIANS} private/app; exec private/app "$@"'
    return ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc",
            "sh", "-ec", script, "sh"]


def with_a_shared_library(folder):
    home = python("3.12").parents[1]
    source = """int Py_BytesMain(int, char **);
        int main(int count, char **words) { return Py_BytesMain(count, words); }"""
    subprocess.run(["cc", "-x", "c", "-", "-o", folder / "app", f"-L{home}/lib", "-lpython3.12",
                    f"-Wl,-rpath,{home}/lib"], input=source, text=True, check=True)
    return ["env", f"PYTHONHOME={home}", folder / "app"]


@pytest.mark.root
@pytest.mark.parametrize("install", [
    in_a_venv, in_its_own_mounts, pytest.param(with_a_shared_library, marks=pytest.mark.runtimes)])
def test_a_forked_child_however_it_is_installed(dwell, spawn, install):
    process, threads = park(spawn, *install(dwell.folder), argument="fork")
    record_parked(dwell, spawn, process, threads)
    assert_agreement(dwell, threads)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("version", each("3.14"))
def test_the_gil_has_its_holders_stack(tmp_path, spawn, version, engine):
    dwell = Dwell(tmp_path, engine=engine)
    process = spawn(python(version), PROGRAMS / "gil_hog.py", stdin=subprocess.PIPE)
    assert process.stdout.readline() == "holding\n"

    def holders():
        rows = dwell.report("--kind", "lock", "--function", "starve")["waits"] or []
        return [waker for row in rows if row["object"] == "the GIL"
                for waker in row["wakers"] or () if waker["type"] == "holder"
                and "hog" in (waker["stack"] or ())]
    record_until(dwell, spawn, process.pid, holders)
    process.stdin.close()
    assert {holder["tid"] for holder in holders()} == {process.pid}


def start_tasks(spawn, interpreter, dwell):
    process = spawn(interpreter, dwell.adopt(PROGRAMS / "tasks.py"), stdin=subprocess.PIPE,
                    cwd=dwell.folder, **dwell.user)
    assert process.stdout.readline() == "parked\n"
    return process


def test_a_running_coroutine_without_root(each_poller, spawn):
    process = start_tasks(spawn, DEBIANS, each_poller)

    def running():
        return [frames for _, frames, _ in each_poller.folded("--state", "running")
                if "crunch" in frames]
    record_until(each_poller, spawn, process.pid, running)
    assert all(frames[0] == "<module>" and frames[frames.index("crunch") - 1] == "main"
               for frames in running())


def test_a_dump_has_a_running_threads_frames(nobody, spawn):
    process = start_tasks(spawn, DEBIANS, nobody)
    groups = json.loads(nobody.run("stacks", "--json", "-n", 3, "-i", 0, process.pid).stdout)
    assert any(group["state"] != "blocked" and group["stack"][-2:] == ["main", "crunch"]
               for group in groups["groups"])


@pytest.mark.runtimes
def test_parked_tasks(tmp_path, spawn):
    dwell = Dwell(tmp_path, engine="proc")
    process = start_tasks(spawn, python("3.14"), dwell)
    dumped = json.loads(dwell.run("stacks", "--json", process.pid).stdout)["tasks"]
    assert [(row["at_once"], row["kind"], row["stack"][0]) for row in dumped] == [
        (5, "sleep", "doze"), (3, "lock", "queue_up")]
    wait = f"until {dwell.program} report --by task 2>&1 | grep -q queue_up; do sleep 0.1; done"
    summary = dwell.record("-p", process.pid, "--", "sh", "-c", wait).stderr
    assert re.search(r"Parked tasks.*\n.* sleep +doze +tasks.py:8 +in asyncio.sleep", summary)
    rows = dwell.report()["tasks"]
    assert [(row["kind"], row["function"]) for row in rows] == [("sleep", "doze"),
                                                                ("lock", "queue_up")]
    assert [row["function"] for row in dwell.report("--kind", "lock")["tasks"]] == ["queue_up"]
    assert not seconds_in(dwell.folded(), "doze")


@pytest.mark.root
def test_names_outlive_a_launched_process(dwell, spawn):
    """The recorder is stopped from before the function is compiled until the process has gone."""
    script = """if True:
        import os, time
        def wait_for_the_test():
            print(os.getpid(), flush=True)
            input()
        wait_for_the_test()
        exec("def last_words(): time.sleep(0.1)")
        last_words()"""
    recorder = spawn(dwell.program, "record", "-q", "--engine", "bpf", DEBIANS, "-c", script,
                     stdin=subprocess.PIPE)
    script_pid = int(recorder.stdout.readline())
    dwell.wait_until_recording()
    wait_until(lambda: seconds_in(dwell.folded(), "wait_for_the_test"), "Python is recognized")
    writer, ending = recorder_of(dwell), os.pidfd_open(script_pid)
    assert writer
    os.kill(writer, signal.SIGSTOP)
    try:
        print(file=recorder.stdin, flush=True)
        assert select.select([ending], [], [], 60)[0], "the script has ended"
    finally:
        os.kill(writer, signal.SIGCONT)
        os.close(ending)
    assert recorder.wait() == 0
    assert seconds_in(dwell.folded(), "last_words") > 0


@pytest.mark.root
def test_the_collector_is_named(dwell, spawn):
    script = """if True:
        import gc
        litter = [[] for _ in range(100000)]
        def tidy():
            while True:
                gc.collect()
        tidy()"""
    process = spawn(DEBIANS, "-c", script)
    record_until(dwell, spawn, process.pid, lambda: any(
        ";tidy;[garbage collection];" in ";".join(frames) for _, frames, _ in dwell.folded()))


def test_an_unknown_version_is_refused_once(dwell, spawn):
    source = """#include <unistd.h>
        const unsigned long Py_Version = 0x036300f0;
        char _PyRuntime[4096], PyCode_Type[512];
        void PyEval_EvalCode(void) { write(1, "\\n", 1); pause(); }
        int main(void) { PyEval_EvalCode(); }"""
    subprocess.run(["cc", "-w", "-x", "c", "-", "-rdynamic", "-o", dwell.folder / "future"],
                   input=source, text=True, check=True)
    process = spawn(dwell.folder / "future")
    process.stdout.readline()
    notes = json.loads(dwell.run("stacks", "--json", process.pid).stdout)["notes"]
    assert sum("Python 3.99 has only native frames" in note for note in notes) == 1
