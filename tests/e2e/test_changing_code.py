"""Code that is unloaded, deleted, replaced or generated keeps the names of its own time."""
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import DWELL, wait_until
from naming import (FULLY_NAMED, PROGRAMS, attach, build, finish, stacks, tool, unknown_java,
                    wait_for_frames)

pytestmark = pytest.mark.root


def plugin(folder, name):
    return build("napper", folder / f"{name}.so", "-shared", "-fPIC", f"-DOUTER={name}")


def test_a_library_at_the_address_of_an_unloaded_one(dwell, tmp_path):
    (tmp_path / "start").touch()
    (tmp_path / "go").touch()
    loader = build("loader", tmp_path / "loader", "-pthread")
    # The first load may find other holes than those after it, as the main thread is leaving.
    plugins = [plugin(tmp_path, name) for name in ("warm", "first", "other")]
    output = dwell.record("--", loader, *plugins, *plugins[1:]).stdout
    places = re.findall("at .*", output)
    assert places[-1] == places[-2]
    counts = {name: sum(wait["count"] for wait in dwell.report()["waits"]
                        if name in wait["stack"] and wait["kind"] == "sleep")
              for name in ("first", "other")}
    assert counts == {"first": 2, "other": 2}


def test_files_of_a_process_whose_main_thread_has_exited(dwell, spawn, tmp_path):
    loader = build("loader", tmp_path / "loader", "-pthread")
    plugin(tmp_path, "hidden")
    (tmp_path / "private").mkdir()
    script = f"mount -t tmpfs none private && cp hidden.so {loader} private &&" \
             " exec private/loader private/hidden.so"
    target = spawn("unshare", "--mount", "sh", "-c", script)
    wait_until(lambda: "zombie" in Path(f"/proc/{target.pid}/status").read_text(), "main exits")
    recorder = attach(dwell, spawn, target.pid)
    (tmp_path / "start").touch()
    wait_for_frames(dwell, ";hidden;")
    assert ";load_each;main;hidden;inlined_step;" in finish(dwell, recorder)


@pytest.mark.parametrize("launched", [True, False])
@pytest.mark.parametrize("replaced", [True, False])
def test_a_binary_that_goes_while_it_runs(dwell, spawn, tmp_path, launched, replaced):
    napper = build("napper", tmp_path / "napper")
    impostor = build("napper", tmp_path / "impostor", "-DOUTER=impostor_work")
    command = (DWELL, "record", "-q", "--") if launched else ()
    process = spawn(*command, napper, "on")
    process.stdout.readline()
    if replaced:
        impostor.rename(napper)
    else:
        napper.unlink()
    if not launched:
        process = attach(dwell, spawn, process.pid)
    wait_for_frames(dwell, ";nanosleep;")
    found = finish(dwell, process)
    assert FULLY_NAMED in found and "impostor" not in found


@pytest.fixture
def jit(tmp_path):
    return build("jit", tmp_path / "jit")


def callers(found, function):
    return set(re.findall(f";([^;]+);{function};", found))


def test_a_perf_map_in_a_container_grows_and_reuses_an_address(dwell, spawn, jit):
    script = "mount -t tmpfs none /tmp && exec ./jit map"
    recorder = spawn(DWELL, "record", "-q", "--", "unshare", "--mount", "--pid", "--fork",
                     "sh", "-c", script)
    wait_for_frames(dwell, ";main;one;under_one;")
    (dwell.folder / "hold").touch()
    (dwell.folder / "go").touch()
    wait_for_frames(dwell, ";main;two;under_two;")
    (dwell.folder / "hold").unlink()
    found = finish(dwell, recorder)
    # A map has no times, so what ran between two readings of it gets neither name.
    assert callers(found, "under_one") <= {"one", "[generated code]"}
    assert callers(found, "under_two") <= {"two", "[generated code]"}


def test_a_jitdump_written_at_exit_tells_the_uses_of_an_address_apart(dwell, jit, tmp_path):
    (tmp_path / "go").touch()
    dwell.record("--", jit, "dump")
    found = stacks(dwell)
    assert callers(found, "under_one") == {"one"}
    assert callers(found, "under_two") == {"two"}


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(dwell, flag):
    script = """function churn(x) { for (let i = 0; i < 1e5; i++) x = (x * 31 + i) | 0; return x; }
                let x = 1;
                while (process.cpuUsage().user < 6e5) x = churn(x);
                console.log(process.pid);"""
    pid = int(dwell.record("--", "node", flag, "-e", script).stdout)
    Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    assert re.search(r";churn\b", stacks(dwell))


@pytest.mark.slow
def test_the_jvms_map_is_applied_afterwards(dwell, tmp_path):
    tool("javac", "-d", tmp_path, PROGRAMS / "Busy.java")
    flags = ("-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-XX:-MethodFlushing",
             "-XX:+PreserveFramePointer")
    pid = dwell.record("--", unknown_java(tmp_path), *flags, "Busy").stdout.split()[0]
    perf_map = shutil.move(f"/tmp/perf-{pid}.map", tmp_path)
    dwell.run("symbolize", "--perf-map", perf_map, stdout=subprocess.DEVNULL)
    assert re.search(r";JavaCalls::call_helper;.*Busy\.churn\(long\);", stacks(dwell))


@pytest.mark.slow
def test_a_map_that_the_jvm_is_asked_for_names_what_follows(dwell, spawn, tmp_path):
    tool("javac", "-d", tmp_path, PROGRAMS / "Busy.java")
    target = spawn(unknown_java(tmp_path), "-XX:+PreserveFramePointer", "Busy", "on")
    pid = int(target.stdout.readline())
    recorder = attach(dwell, spawn, pid)
    try:
        wait_for_frames(dwell, ";[generated code];")
        tool("jcmd", pid, "Compiler.perfmap")
        wait_for_frames(dwell, ";long Busy.churn(long);")
    finally:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    finish(dwell, recorder)
    assert " ".join(dwell.run("report").stdout.split()).count("has no Java frames") == 1
