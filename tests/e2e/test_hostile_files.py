"""A bad file costs only its own module's names, and a large one costs no samples."""
import os
import shutil
from pathlib import Path

import pytest

from harness import wait_until_asleep, workload
from naming import FULLY_NAMED, build, split, stacks, tool

pytestmark = pytest.mark.root


def make_sound(path, line):
    path.write_text(line)


def make_fifo(path, _):
    os.mkfifo(path)


def make_symlink(path, line):
    Path("real.map").write_text(line)
    path.symlink_to(Path("real.map").resolve())


def make_foreign(path, line):
    path.write_text(line)
    os.chown(path, 12345, 12345)


def make_stale(path, line):
    Path("old.map").write_text(line)
    os.utime("old.map", (1e9, 1e9))
    tool("cp", "--preserve=timestamps", "old.map", path)


def make_huge(path, line):
    path.write_text(line)
    os.truncate(path, 1 << 40)


@pytest.mark.parametrize("make", [make_sound, make_fifo, make_symlink, make_foreign, make_stale,
                                  make_huge])
def test_only_a_sound_perf_map_is_believed(dwell, spawn, tmp_path, monkeypatch, make):
    monkeypatch.chdir(tmp_path)
    target = spawn(build("jit", tmp_path / "jit"), "none")
    path = Path(f"/tmp/perf-{target.pid}.map")
    path.unlink(missing_ok=True)
    try:
        make(path, f"nonsense\n{target.stdout.readline().strip()} 8 listed\n")
        wait_until_asleep(target.pid)
        dwell.record("-p", target.pid, "--", "sleep", 0.1)
    finally:
        path.unlink()
    name = "listed" if make is make_sound else "[generated code]"
    assert f";main;{name};under_one;" in stacks(dwell)


@pytest.mark.parametrize("kind", ["fifo", "device", "cut", "scrambled"])
def test_a_bad_debug_file(dwell, tmp_path, kind):
    sound = build("napper", tmp_path / "sound")
    victim = build("napper", tmp_path / "victim", "-DOUTER=victim_work")
    debug_file = split(victim, tmp_path / "victim.debug")
    tool("objcopy", f"--add-gnu-debuglink={debug_file}", victim)
    contents = bytearray(debug_file.read_bytes())
    debug_file.unlink()
    if kind == "fifo":
        os.mkfifo(debug_file)
    elif kind == "device":
        debug_file.symlink_to("/dev/zero")
    elif kind == "cut":
        debug_file.write_bytes(contents[:len(contents) // 2])
    else:
        contents[1024::7] = b"\xff" * len(contents[1024::7])
        debug_file.write_bytes(contents)
    dwell.record("--", "sh", "-c", f"{victim}; {sound}")
    found = stacks(dwell)
    assert FULLY_NAMED in found
    assert any(line.startswith("victim;") and ";nanosleep;" in line for line in found.split("\n"))


@pytest.mark.slow
def test_large_debug_info_loses_no_samples(dwell, tmp_path):
    """The worker has 250 MB to unpack while another process is busy."""
    napper = build("napper", tmp_path / "napper")
    strings = tmp_path / "strings"
    tool("objcopy", f"--dump-section=.debug_str={strings}", napper)
    os.truncate(strings, 250 << 20)
    tool("objcopy", f"--update-section=.debug_str={strings}", napper)
    tool("objcopy", "--compress-debug-sections", napper)
    busy = shutil.copy(workload("mixed"), tmp_path)
    dwell.record("--", "sh", "-c", f"{napper} & {busy} 1; wait")
    assert dwell.report()["lost_samples"] == 0
    found = stacks(dwell)
    assert FULLY_NAMED in found and ";compute;" in found
