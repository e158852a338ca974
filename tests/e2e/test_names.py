"""Names from every kind of debug file, wherever the target's files are."""
import re
import shutil
import signal

import pytest

from harness import seconds_in, tasks_of, wait_until
from naming import (FULLY_NAMED, attach, build, build_id, by_build_id, debuginfod, finish, split,
                    stacks, tool, wait_for_frames)

pytestmark = pytest.mark.root


@pytest.fixture
def napper(tmp_path):
    return build("napper", tmp_path / "napper")


def recorded(dwell, *command, **options):
    dwell.record("--", *command, **options)
    return stacks(dwell)


def test_inlined_calls_are_frames(dwell, napper):
    assert FULLY_NAMED in recorded(dwell, napper)


def test_a_function_with_no_symbol_goes_by_its_start(dwell, napper):
    start = int(re.search(r"(\w+) t outer_work", tool("nm", napper))[1], 16)
    tool("strip", napper)
    assert f";napper+{start:#x};" in recorded(dwell, napper)


@pytest.mark.parametrize("place", ["napper.dbg", ".debug/napper.dbg"])
def test_debuglink_is_followed_if_the_crc_matches(dwell, tmp_path, place):
    napper = build("napper", tmp_path / "napper", "-Wl,--build-id=none")
    debug_file = split(napper, tmp_path / place)
    tool("objcopy", f"--add-gnu-debuglink={debug_file}", napper)
    assert FULLY_NAMED in recorded(dwell, napper)
    debug_file.write_bytes(debug_file.read_bytes() + b"\0")
    assert "outer_work" not in recorded(dwell, napper)


def test_mini_debug_info(dwell, napper, tmp_path):
    symbols = split(napper, tmp_path / "symbols")
    tool("strip", "--strip-debug", symbols)
    tool("xz", symbols)
    tool("objcopy", f"--add-section=.gnu_debugdata={symbols}.xz", napper)
    assert ";main;outer_work;" in recorded(dwell, napper)


def test_dwz_file(dwell, napper, tmp_path):
    shared = tmp_path / "elsewhere" / "shared.debug"
    shared.parent.mkdir()
    tool("dwz", "-m", shared, napper, shutil.copy(napper, tmp_path / "twin"))
    assert FULLY_NAMED in recorded(dwell, napper)
    shared.unlink()
    assert ";main;outer_work;" in (found := recorded(dwell, napper))
    assert "inlined_step" not in found


def test_a_debug_file_is_found_after_its_command_has_gone(dwell, spawn, napper, tmp_path):
    """The command's folders are then known only from the moment of its launch."""
    shared = tmp_path / "elsewhere" / "shared.debug"
    shared.parent.mkdir()
    tool("dwz", "-m", shared, napper, shutil.copy(napper, tmp_path / "twin"))
    recorder = dwell.start(spawn, "--", "sh", "-c", f"kill -STOP $PPID; exec {napper}")
    assert recorder.stdout.readline()
    wait_until(lambda: any("State:\tZ" in (task / "status").read_text()
                           for task in tasks_of(recorder.pid)), "the command has exited")
    recorder.send_signal(signal.SIGCONT)
    assert recorder.wait(60) == 0 and FULLY_NAMED in stacks(dwell)


@pytest.mark.parametrize("flags", [[], ["-fcf-protection", "-Wl,-z,ibtplt,-z,now"]])
def test_plt_vdso_and_public_names(dwell, tmp_path, flags):
    found = recorded(dwell, build("libc_calls", tmp_path / "calls", *flags))
    for frames in ("pthread_testcancel@plt", "clock_gettime;clock_gettime", "pthread_mutex_unlock",
                   "main;read", "main;recv"):
        assert f";{frames};" in found
    assert not re.search(r"__libc_(read|recv)|_usercnt|@GLIBC", found)


def test_debuginfod_and_its_cache(dwell, napper, tmp_path):
    files = {build_id(napper): split(napper, tmp_path / "served" / "file")}
    with debuginfod(tmp_path / "cache", files) as (env, requests):
        assert "outer_work" not in recorded(dwell, napper, env={**env, "DEBUGINFOD_URLS": ""})
        assert not requests
        assert FULLY_NAMED in recorded(dwell, napper, env=env)
    assert FULLY_NAMED in recorded(dwell, napper, env=env)


@pytest.mark.slow
def test_a_silent_debuginfod_server_is_given_up(dwell, napper, tmp_path):
    tool("strip", napper)
    with debuginfod(tmp_path / "cache", {}, hang=True) as (env, requests):
        assert "dwell symbolize" in dwell.record("--", napper, env=env).stderr
    assert len(requests) == 1
    report = dwell.report()
    assert report["complete"] and report["lost_samples"] == 0
    assert seconds_in(dwell.folded(), "nanosleep") > 0.04


@pytest.fixture
def jail(tmp_path):
    """A root with a stripped /napper, and its debug file."""
    root = tmp_path / "jail"
    napper = build("napper", root / "napper", "-static")
    split(napper, by_build_id(root / "usr/lib/debug", napper))
    return root


def test_debug_files_inside_a_chroot(dwell, spawn, jail):
    target = spawn("chroot", jail, "/napper", "on")
    target.stdout.readline()
    attach(dwell, spawn, target.pid)
    wait_for_frames(dwell, FULLY_NAMED)


def test_overlay_in_a_mount_namespace(dwell, spawn, jail, tmp_path):
    for name in ("upper", "merged"):
        (tmp_path / name).mkdir()
    script = ("mount -t tmpfs none upper && mkdir upper/files upper/work && mount -t overlay none"
              " -o lowerdir=jail,upperdir=upper/files,workdir=upper/work merged &&"
              " exec chroot merged /napper on")
    target = spawn("unshare", "--mount", "sh", "-c", script)
    assert target.stdout.readline() == "ready\n"
    recorder = attach(dwell, spawn, target.pid)
    wait_for_frames(dwell, ";inlined_step;")
    target.kill()
    assert FULLY_NAMED in finish(dwell, recorder)
