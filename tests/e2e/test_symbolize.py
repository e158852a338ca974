"""dwell symbolize."""
import os
import shutil

import pytest

from naming import (FULLY_NAMED, attach, build, build_id, by_build_id, debuginfod, split, stacks)

pytestmark = pytest.mark.root


@pytest.fixture
def napper(dwell, tmp_path):
    """A recorded binary whose addresses are not its file offsets. Its debug files are put aside."""
    binary = build("napper", tmp_path / "napper", "-no-pie")
    (tmp_path / "unstripped").mkdir()
    shutil.copy(binary, tmp_path / "unstripped" / "any name")
    shutil.copy(split(binary, by_build_id(tmp_path / "tree", binary)), tmp_path / "kept")
    dwell.record("--", binary)
    assert "outer_work" not in stacks(dwell)
    return binary


@pytest.mark.parametrize("folder", ["tree", "unstripped", "."])
def test_names_come_from_a_folder_and_nothing_else_changes(dwell, napper, folder):
    napper.unlink()
    os.chown(dwell.file, 123, 456)
    dwell.file.chmod(0o640)
    before = dwell.report()
    output = dwell.run("symbolize", "--debug-dir", folder).stdout
    assert output.startswith("Named ") and "Named 0" not in output and str(napper) not in output
    assert FULLY_NAMED in stacks(dwell)
    assert "napper.c:" in dwell.run("report").stdout
    after, status = dwell.report(), dwell.file.stat()
    for key in ("complete", "duration_s", "lost_samples", "processes", "threads"):
        assert after[key] == before[key]
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (123, 456, 0o640)
    assert dwell.run("symbolize", "--debug-dir", folder).stdout.startswith("Named 0 frames")


def test_the_recorded_path_serves_only_with_the_same_build_id(dwell, napper, tmp_path):
    digits, original = build_id(napper), dwell.file.read_bytes()
    build("napper", napper, "-no-pie", "-DOUTER=impostor")
    output = dwell.run("symbolize").stdout
    assert str(napper) in output and digits in output
    assert dwell.file.read_bytes() == original
    shutil.copy(tmp_path / "unstripped" / "any name", napper)
    dwell.run("symbolize", "-o", "named.rec")
    assert FULLY_NAMED in stacks(dwell, "named.rec")
    assert dwell.file.read_bytes() == original


def test_names_come_from_debuginfod(dwell, napper, tmp_path):
    with debuginfod(tmp_path / "cache", {build_id(napper): tmp_path / "kept"}) as (env, _):
        dwell.run("symbolize", env=env)
    assert FULLY_NAMED in stacks(dwell)


def test_a_recording_in_progress_is_refused(dwell, spawn):
    attach(dwell, spawn, spawn("sleep", "100").pid)
    assert "still being recorded" in dwell.run("symbolize", status=1).stderr
