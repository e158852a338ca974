"""JavaScript frames, against what V8 says of itself."""
import http.client
import json
import re
import shutil
import subprocess
from contextlib import closing

import pytest

from harness import RUNTIMES, Dwell, open_folder, seconds_in, wait_until, wait_until_asleep
from test_python import PROGRAMS, record_until

GC = "[garbage collection]"
EPOLL = "uv_run;epoll_pwait on=poll"
VERSIONS = ["first", *(pytest.param(f"node-{major}", marks=pytest.mark.runtimes)
                       for major in (18, 22, 24))]


def node(version):
    path = shutil.which("node") if version == "first" else RUNTIMES / version / "bin" / "node"
    if not path or not shutil.which(path):
        pytest.skip(f"needs {path}: run scripts/fetch-runtimes")
    return path


def park(spawn, script, *command, **options):
    """The process, and its stack as V8 has it."""
    process = spawn(*command, "--allow-natives-syntax", "--sparkplug", script,
                    stdin=subprocess.PIPE, **options)
    stack = json.loads(process.stdout.readline())
    wait_until_asleep(process.pid)
    return process, stack


def assert_dump_agrees(dwell, process, stack):
    groups = json.loads(dwell.run("stacks", "--json", process.pid).stdout)["groups"]
    [frames] = [group["frames"] for group in groups if "größe" in (group["stack"] or ())]
    found = [[frame["function"], frame["file"], frame["line"]] for frame in frames
             if (frame["file"] or "").startswith("node:") or (frame["file"] or "").endswith(".cjs")]
    assert found[len(stack)][:2] == ["readSync", "node:fs"]
    assert [call[1:] for call in found[:len(stack)]] == [call[1:] for call in stack]
    assert [frame["inlined"] for frame in frames if frame["function"] == "inlined"] == [True]
    # In a stack trace, V8 has other names for some of Node's own functions.
    assert [call[0] for call in found if call[1].endswith(".cjs")] == [
        call[0] or "(anonymous)" for call in stack if call[1].endswith(".cjs")]


@pytest.mark.parametrize("version", VERSIONS)
def test_each_tier_has_its_function_file_and_line(dwell, spawn, version):
    assert_dump_agrees(dwell, *park(spawn, PROGRAMS / "tiers.cjs", node(version)))


def test_an_ordinary_users_dump(nobody, spawn):
    script = nobody.adopt(PROGRAMS / "tiers.cjs")
    assert_dump_agrees(nobody, *park(spawn, script, "node", cwd=nobody.folder, **nobody.user))


@pytest.mark.root
def test_under_another_name_in_a_container(dwell, spawn):
    (dwell.folder / "private").mkdir()
    script = f"""mount -t tmpfs none private; cp {PROGRAMS}/tiers.cjs private
                 touch private/app; mount --bind {node("first")} private/app
                 exec private/app "$@" """
    process, _ = park(spawn, "private/tiers.cjs", "unshare", "--mount", "--pid", "--fork",
                      "--kill-child", "--mount-proc", "sh", "-ec", script, "sh")
    record_until(dwell, spawn, process.pid, lambda: seconds_in(dwell.folded(), "größe"))
    [frames, *_] = [frames for _, frames, _ in dwell.folded() if "größe" in frames]
    assert "[truncated]" not in frames
    assert "interpreted;baseline;optimized;inlined;größe;readSync" in ";".join(frames)


@pytest.fixture(scope="module", params=VERSIONS[:1] + VERSIONS[-1:])
def served(request):
    """A launched server, which stays in each of its routes until the recording has seen that."""
    def is_seen(route, state, callee):
        return any(route in frames and callee in frames and (callee == GC or GC not in frames)
                   for _, frames, _ in dwell.folded("--state", state))

    routes = [("hashPassword", "running", "pbkdf2Sync"), ("tidyUp", "running", GC),
              ("runChild", "blocked", "uv_run")]
    with open_folder() as folder:
        dwell, held = Dwell(folder), folder / "held"
        command = [node(request.param), "--expose-gc", PROGRAMS / "till.cjs"]
        with subprocess.Popen([dwell.program, "record", "-q", "--", *command], cwd=folder,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
            port = int(recorder.stdout.readline())
            dwell.wait_until_recording()
            with closing(http.client.HTTPConnection("127.0.0.1", port)) as client:
                for route, *where in routes:
                    held.touch()
                    client.request("GET", f"/{route}")
                    wait_until(lambda: is_seen(route, *where), f"{route} is seen")
                    held.unlink()
                    client.getresponse().read()
        yield dwell


@pytest.mark.root
def test_native_work_goes_to_the_function_that_called_it(served):
    report = served.run("report", "--function", "pbkdf2Sync", "--state", "running").stdout
    assert re.search(r"running +hashPassword +till.cjs:\d+", report), report


@pytest.mark.root
def test_exec_sync_waits_for_a_child(served):
    waits = served.report("--function", "execSync")["waits"]
    assert "child" in {row["kind"] for row in waits}
    assert not {row["kind"] for row in waits} & {"network", "poll"}


@pytest.mark.root
def test_a_request_is_explained_by_its_function(served):
    [service] = [each for each in json.loads(served.run("requests", "--json").stdout)["services"]
                 if each["source"] == "socket"]
    assert service["count"] == 3
    on_paths = {name for each in service["slowest"] for row in each["path"]
                for name in row["stack"] or ()}
    assert {"hashPassword", "tidyUp", "runChild"} <= on_paths


def path_in_a_loop(dwell, steps):
    """Of a lone request: the seconds of its own work, and of what it stood behind, by function."""
    dwell.play(f"""
        process 10 node
        thread 10 node
        wait 10ms {EPOLL}
        request 0.0.0.0:80
        run 1ms uv_run;serve
        {steps}
        run 1ms uv_run;finish
        reply""")
    [service] = json.loads(dwell.run("requests", "--json").stdout)["services"]
    return {("parked" if row["parked"] else row["stack"][-1], row["queued"])
            for row in service["slowest"][0]["path"]}


def test_a_lone_request_is_not_blamed_for_a_timers_work(dwell):
    work = "run 20ms uv_run;node::Environment::RunTimers;unrelated"
    ends = {("serve", False), ("finish", False)}
    assert path_in_a_loop(dwell, f"{work}\nwait 30ms {EPOLL}") - ends == {("parked", False)}
    assert "promises are not followed" in " ".join(dwell.run("requests").stdout.split())
    path = path_in_a_loop(dwell, f"wait 30ms {EPOLL}\n{work}")
    assert ("unrelated", True) in path and ("unrelated", False) not in path


def test_a_loop_that_awaits_a_child_has_not_set_its_request_aside(dwell):
    path = path_in_a_loop(dwell, "wait 30ms uv_run;execSync;uv_run;epoll_pwait on=child")
    assert ("epoll_pwait", False) in path and ("parked", False) not in path


def test_an_unknown_version_is_refused_in_one_line(dwell):
    source = """#include <unistd.h>
        int major asm("_ZN2v88internal7Version6major_E") = 99;
        int minor asm("_ZN2v88internal7Version6minor_E") = 1;
        void node_module_register(void) {}
        int main(void) { char byte; write(1, "\\n", 1); return read(0, &byte, 1); }"""
    subprocess.run(["cc", "-w", "-rdynamic", "-x", "c", "-", "-o", dwell.folder / "app"],
                   input=source, text=True, check=True)
    with subprocess.Popen([dwell.folder / "app"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        said = " ".join(dwell.record("-p", process.pid, "-d", "0.1").stderr.split())
    assert said.count("This Node, with V8 99.1, has only native frames") == 1
