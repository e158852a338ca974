"""Go's goroutines and system stack, against what the runtime says of itself."""
import http.client
import json
import os
import re
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from threading import Event

import pytest

from harness import BUILD, RUNTIMES, Dwell, wait_until, wait_until_asleep
from known_stacks import PROGRAMS, TRUNCATED, stacks_through
from test_python import record_until

NEWEST = "go-1.26"
VERSIONS = ["debian", pytest.param(NEWEST, marks=pytest.mark.runtimes)]
STRIPPED = "-ldflags=-s -w"
IDLERS = 300
WAITS = {"main.(*shelf).take": (7, "lock", "mutex"), "main.(*shelf).read": (2, "lock", "mutex"),
         "main.receive[...]": (IDLERS, "condition", "channel receive"),
         "main.send": (3, "condition", "channel send"), "main.choose": (4, "condition", "select"),
         "main.doze": (3, "sleep", "time.Sleep"), "main.join": (1, "child", "sync.WaitGroup"),
         "main.listen": (1, "pipe", "read")}


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")

    @cache
    def built(version, source, *flags):
        go = shutil.which("go") if version == "debian" else RUNTIMES / version / "bin" / "go"
        if not go or not Path(go).exists():
            pytest.skip(f"needs Go ({version}): see scripts/fetch-runtimes")
        program = folder / f"{version}{len(flags)}" / Path(source).stem
        subprocess.run([go, "build", *flags, "-o", program, source], cwd=PROGRAMS, check=True, env={
            **os.environ, "GOCACHE": str(BUILD / "go-cache"), "CGO_ENABLED": "1", "CC": "gcc",
            "GOFLAGS": "-buildvcs=false", "GOTOOLCHAIN": "local"})
        return program
    return built


def start(dwell, spawn, program, *args, prefix=()):
    """The process, and what it printed before it was ready."""
    process = spawn(*prefix, dwell.adopt(program), *args, stdin=subprocess.PIPE, **dwell.user)
    return process, "".join(iter(lambda: next(process.stdout), "ready\n"))


def is_in_dumps(function, file):
    """Go hides most of its runtime, and the wrappers that its compiler makes."""
    return not re.search(r"^runtime\.|\.runtime_", function) and file[0] != "<"


def stacks_by_go(dump):
    stacks = Counter()
    for goroutine in dump.split("\n\n")[1:]:
        calls = re.findall(r"^(?!created by)(\S+)\(.*\)\n\t(\S+):(\d+)", goroutine, re.M)
        stacks[tuple((function, file, int(line)) for function, file, line in reversed(calls)
                     if is_in_dumps(function, file))] += 1
    return stacks


def assert_matches_dump(dwell, pid, dump):
    wait_until_asleep(pid)
    rows = json.loads(dwell.run("stacks", "--json", pid).stdout)["tasks"]
    stacks, waits = Counter(), Counter()
    for row in rows:
        assert not row["truncated"] and not row["estimated"], row
        stacks[tuple((frame["function"], frame["file"], frame["line"]) for frame in row["frames"]
                     if is_in_dumps(frame["function"], frame["file"]))] += row["at_once"]
        function = [name for name in row["stack"] if name.startswith("main.")][-1]
        waits[function, row["kind"], row["reason"]] += row["at_once"]
    assert stacks == stacks_by_go(dump)
    assert waits == {(function, *how): count for function, (count, *how) in WAITS.items()}


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("flags", [(), (STRIPPED,)], ids=["plain", "stripped"])
def test_goroutines_match_gos_own_dump(nobody, spawn, build, version, flags):
    process, dump = start(nobody, spawn, build(version, "goroutines.go", *flags), IDLERS)
    assert_matches_dump(nobody, process.pid, dump)
    assert re.search(r"\n7 goroutines parked \(lock, mutex\)\n.*\n +main.\(\*shelf\).take ",
                     nobody.run("stacks", process.pid).stdout)


@pytest.mark.root
def test_a_program_that_only_its_container_can_see(dwell, spawn, build):
    (dwell.folder / "inside").mkdir()
    script = 'mount -t tmpfs none inside && cp "$0" inside/app && exec inside/app "$1"'
    process, dump = start(dwell, spawn, build("debian", "goroutines.go", STRIPPED), IDLERS,
                          prefix=("unshare", "-mpf", "--kill-child", "sh", "-c", script))
    inner = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
    assert_matches_dump(dwell, int(inner), dump)


def test_the_summary_sets_idle_goroutines_apart(each_engine, spawn, build):
    dwell = each_engine
    process, _ = start(dwell, spawn, build("debian", "goroutines.go", STRIPPED), IDLERS)
    wait_until_asleep(process.pid)
    wait = (f"until {dwell.program} report --by task 2>&1 | grep -q 'idle.*main.receive'; "
            "do sleep 0.1; done")
    summary = dwell.record("-p", process.pid, "--", "sh", "-c", wait).stderr
    assert re.search(r"\A[^%]*\nParked goroutines: .*\n"
                     r".* lock +main.\(\*shelf\).take +goroutines.go:20 +mutex\n", summary), summary
    assert re.search(r"idle .* condition +main.receive", summary), summary
    rows = dwell.report()["tasks"]
    assert {(row["function"], row["kind"], row["reason"]) for row in rows} == {
        (function, kind, reason) for function, (_, kind, reason) in WAITS.items()}
    assert {row["reason"] for row in rows if not row["idle"]} == {"mutex", "channel send"}
    assert not stacks_through_any(dwell.folded(), "main.doze")


def stacks_through_any(rows, pattern):
    return [frames for _, frames, _ in rows if any(re.search(pattern, name) for name in frames)]


def has_chain(rows, *functions):
    def follows(frames):
        rest = iter(frames)
        return all(any(re.search(function, name) for name in rest) for function in functions)
    return any(TRUNCATED not in frames and follows(frames) for _, frames, _ in rows)


@pytest.mark.root
@pytest.mark.parametrize("version", VERSIONS)
def test_stacks_cross_the_system_stack(dwell, spawn, build, version):
    process, _ = start(dwell, spawn, build(version, "crossing.go"))
    chains = [("main.rest", "asmcgocall", "c_rest"), ("main.grind", "asmcgocall", "c_grind"),
              ("main.readClock", "time.now", "vdso|clock_gettime"),
              ("main.takeStock", "runtime.systemstack", "runtime.readmemstats_m")]

    def has_all():
        rows = dwell.folded()
        return all(has_chain(rows, "runtime.goexit", *chain) for chain in chains)
    record_until(dwell, spawn, process.pid, has_all)
    rows = dwell.folded()
    for caller, _, callee in chains[:2] + chains[3:]:
        for frames in stacks_through(rows, callee):
            assert caller in frames or TRUNCATED in frames or "runtime.sigtramp" in frames, frames
    assert not stacks_through_any(rows, r"^runtime\.systemstack_switch")


def test_a_thread_that_waits_in_c_has_its_goroutine_without_root(nobody, spawn, build):
    process, _ = start(nobody, spawn, build("debian", "crossing.go"))

    def is_whole():
        groups = json.loads(nobody.run("stacks", "--json", process.pid).stdout)["groups"]
        return any({"runtime.goexit", "main.rest", "c_rest"} <= set(group["stack"] or ())
                   for group in groups)
    wait_until(is_whole, "the thread's stack reaches its goroutine's root")


@pytest.mark.root
def test_requests_blame_no_other_goroutine(dwell, spawn, build):
    process = spawn(build("debian", "shop.go"), stdin=subprocess.PIPE)
    port, done = int(process.stdout.readline()), Event()

    def shop():
        connection = http.client.HTTPConnection("127.0.0.1", port)
        while not done.is_set():
            connection.request("GET", "/")
            connection.getresponse().read()

    def has_all():
        services = json.loads(dwell.run("requests", "--json").stdout)["services"]
        seen = {row["reason"] for row in dwell.report()["tasks"] or ()}
        return (any(each["source"] == "socket" and each["slowest"] for each in services)
                and seen >= {"mutex", "accept", "channel receive"}
                and stacks_through_any(dwell.folded(), "main.sweepFloor"))
    with ThreadPoolExecutor() as customers:
        try:
            for _ in range(4):
                customers.submit(shop)
            record_until(dwell, spawn, process.pid, has_all)
        finally:
            done.set()
    service = json.loads(dwell.run("requests", "--json").stdout)["services"][0]
    for group in service["slow"], service["typical"], *service["slowest"]:
        assert all(not row["followed"] and not row["stack"] for row in group["path"])
        assert sum(row["seconds"] for row in group["path"]) == pytest.approx(group["seconds"], 1e-3)
    assert not service["handlers"]
    text = dwell.run("requests", "--port", port).stdout
    assert "No path follows a request's goroutine" in text
    assert re.search(r"Parked goroutines: .* at once", text), text
    assert ("lock", "main.takeShelf", 17) in {
        (row["kind"], row["function"], row["line"]) for row in dwell.report()["tasks"]}
    waiting = [row for row in dwell.report()["tasks"] if row["state"] == "blocked"]
    assert {row["idle"] for row in waiting if row["function"] == "main.awaitJobs"} == {True}
    assert {row["idle"] for row in waiting if row["function"] == "main.takeShelf"} == {False}


def test_an_unknown_version_is_refused_in_one_line(tmp_path, spawn, build):
    dwell, program = Dwell(tmp_path, engine="proc"), tmp_path / "future"
    built = build("debian", "goroutines.go", STRIPPED).read_bytes()
    program.write_bytes(re.sub(rb"(?s)(\xff Go buildinf:.{19}go1\.)\d\d", rb"\g<1>99", built))
    program.chmod(0o755)
    process, _ = start(dwell, spawn, program, 1)
    wait_until_asleep(process.pid)
    dump = json.loads(dwell.run("stacks", "--json", process.pid).stdout)
    assert [note for note in dump["notes"] if "Go" in note] == [
        "The parked goroutines of Go 1.99 are not shown: dwell reads Go 1.19 to 1.26, on x86-64."]
    assert not dump["tasks"]
    assert any("runtime.sysmon" in (group["stack"] or ()) for group in dump["groups"])
