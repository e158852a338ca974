"""Where the kernel differs from what one would assume. test_kernels.py has what needs a guest."""
import json
import re
import subprocess
import time
from pathlib import Path

import pytest

from harness import BUILD, Dwell, seconds_in, wait_until, workload


def wait_until_asleep(pid):
    wait_until(lambda: ") S " in Path(f"/proc/{pid}/stat").read_text(), "it sleeps")


@pytest.mark.root
def test_a_kernel_that_could_freeze_gets_the_next_engine(dwell):
    (dwell.folder / "release").write_text("6.2.0-26-generic\n")
    old = ("unshare", "-m", "sh", "-c",
           'mount --bind release /proc/sys/kernel/osrelease && exec "$@"', "sh")
    said = " ".join(dwell.record("true", prefix=old).stderr.split())
    assert dwell.report()["engine"] == "perf" and "6.2.0-26-generic can freeze" in said
    assert "6.1.36" in dwell.record("--engine", "bpf", "true", prefix=old, status=125).stderr
    checkup = json.loads(dwell.run("doctor", "--json", prefix=old, status=None).stdout)
    assert "can freeze" in checkup["checks"]["bpf"]["value"]


def test_the_sweep_never_looks_up_another_threads_mapping():
    """bpf_find_vma() races with that thread's exit, which corrupts the kernel's memory."""
    def finds_mappings(section):
        dump = subprocess.check_output(["readelf", "-x", section, programs], text=True)
        return re.search("85000000 b4000000", dump)  # a call of helper 180
    programs = BUILD / "src/capture/dwell.bpf.o"
    assert finds_mappings("perf_event") and not finds_mappings("iter.s/task")


@pytest.mark.root
def test_and_still_finds_a_stack_that_is_not_the_threads_own(dwell, spawn):
    target = spawn(workload("coroutine"), stdout=subprocess.PIPE)
    target.stdout.readline()
    wait_until_asleep(target.pid)
    dwell.record("--engine", "bpf", "-p", target.pid, "-d", 0.1)
    (_, frames, _), = dwell.folded("--state", "blocked")
    assert frames.index("run_coroutine") + 1 == frames.index("await_nothing")
    assert "over_limit" not in dwell.report()["stacks"]["truncated_by_reason"]


@pytest.mark.root
@pytest.mark.parametrize("engine, offset", [("bpf", 5000), ("bpf", -5), ("perf", 5000),
                                            ("proc", -5)])
def test_a_time_namespace_shifts_nothing(tmp_path, spawn, engine, offset):
    dwell = Dwell(tmp_path, engine=engine)
    target = spawn(workload("parked"), 1, stdout=subprocess.PIPE)
    target.stdout.readline()
    shifted = ("unshare", "-Tf", f"--monotonic={offset}", f"--boottime={offset}")
    began = time.monotonic()
    dwell.record("-p", target.pid, "-d", 0.3, prefix=shifted)
    elapsed, report = time.monotonic() - began, dwell.report()
    assert 0 < report["duration_s"] < elapsed
    assert all(0 < thread["wall_s"] < elapsed for thread in report["threads"])
    assert 0 < seconds_in(dwell.folded(), "await_job") < elapsed


def test_a_clock_is_never_sampled_fast_enough_to_slow_the_machine(dwell):
    assert "every 50000 ns" in dwell.record("--sample-on", "cpu-clock/1", "true").stderr
    assert "sampled every" not in dwell.record("--sample-on", "faults/1", "true").stderr
