"""Pages, exports and tables: whole or not at all, private, and never over a recording."""
import os
import resource
import shutil
import signal

import pytest

from harness import DATA

WRITERS = {"export": ("export", "--format", "svg", "-o"), "view": ("view", "-o"),
           "diff": ("diff", "dwell.rec", "dwell.rec", "-o")}
each_writer = pytest.mark.parametrize("command", WRITERS.values(), ids=WRITERS)


@pytest.fixture
def out(dwell):
    shutil.copy(DATA / "format-1.rec", dwell.file)
    return dwell.folder / "out"


def names(dwell):
    return sorted(path.name for path in dwell.folder.iterdir())


def fill_the_disk():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


@each_writer
def test_never_over_a_recording(dwell, out, command):
    shutil.copyfile(dwell.file, out)
    assert "is a recording" in dwell.run(*command, out, status=1).stderr
    assert out.read_bytes() == dwell.file.read_bytes()


def test_a_sweep_refuses_before_it_runs(dwell, out):
    result = dwell.run("sweep", "-o", out, "--export-csv", "dwell.rec", "touch", "ran", status=1)
    assert "is a recording" in result.stderr and "ran" not in names(dwell)


@each_writer
def test_whole_and_private_or_not_at_all(dwell, out, command):
    out.write_text("earlier")
    out.chmod(0o644)
    assert "too large" in dwell.run(*command, out, status=1, preexec_fn=fill_the_disk).stderr
    assert out.read_text() == "earlier"
    dwell.run(*command, out)
    assert out.read_text().startswith("<") and out.stat().st_mode & 0o777 == 0o600
    assert names(dwell) == ["dwell.rec", "out"]


@pytest.mark.root
def test_a_folder_that_fails_is_removed(dwell):
    dwell.record("sleep", 0.01)
    result = dwell.run("export", "--format", "ctf", "-o", "out", status=1, preexec_fn=fill_the_disk)
    assert "too large" in result.stderr and names(dwell) == ["dwell.rec"]


def test_a_link_is_refused_and_a_pipe_is_streamed_to(dwell, out, spawn):
    command = ("export", "--format", "folded", "-o")
    os.symlink("elsewhere", dwell.folder / "link")
    assert "symbolic link" in dwell.run(*command, "link", status=1).stderr
    os.mkfifo(out)
    reader = spawn("cat", out)
    dwell.run(*command, out)
    assert reader.stdout.read() == dwell.run(*command, "/dev/stdout").stdout != ""
