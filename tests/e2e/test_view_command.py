"""Where `dwell view` puts its page, and how it starts a browser."""
import os
import pty
import resource
import shutil
import signal
from pathlib import Path

import pytest

from harness import UNPRIVILEGED, wait_until

RECORDING = Path(__file__).parents[1] / "data" / "format-1.rec"


@pytest.fixture
def viewer(nobody):
    """Has dwell.rec, and a browser that writes its user and arguments to the file `opened`."""
    shutil.copyfile(RECORDING, nobody.file)
    script = nobody.folder / "xdg-open"
    script.write_text('#!/bin/sh\nprintf "%s\\n" "$(id -u)" "$@" > part && mv part opened\n')
    script.chmod(0o755)
    nobody.env = {"PATH": f"{nobody.folder}:{os.defpath}", "DISPLAY": ":none"}
    return nobody


def opened(viewer):
    path = viewer.folder / "opened"
    wait_until(path.exists, "the browser has run")
    return path.read_text().splitlines()


def test_the_page_goes_beside_the_recording_and_no_shell_sees_its_name(viewer):
    (viewer.folder / "sub").mkdir()
    (viewer.folder / "sub").chmod(0o777)
    recording = viewer.file.rename(viewer.folder / "sub" / "a b;$(x).rec")
    page = recording.with_suffix(".html")
    assert str(page) in viewer.run("view", recording, env=viewer.env).stderr
    assert opened(viewer)[1:] == [str(page)]
    assert page.stat().st_mode & 0o777 == 0o600
    assert page.read_text() == viewer.run("view", recording, "-o", "-").stdout


def test_the_first_browser_that_exists_is_used(viewer):
    viewer.run("view", env={**viewer.env, "BROWSER": "missing:xdg-open -a %s -b"})
    assert opened(viewer)[1:] == ["-a", str(viewer.folder / "dwell.html"), "-b"]


def test_a_browser_is_tried_only_with_a_display_and_without_a_name(viewer):
    env = {**viewer.env, "BROWSER": "missing"}
    assert "cannot start missing" in viewer.run("view", env=env).stderr
    assert viewer.run("view", "-o", "named.html", env=env).stderr == ""
    del env["DISPLAY"]
    assert viewer.run("view", env=env).stderr == f"dwell: the page is {viewer.folder}/dwell.html\n"


@pytest.mark.root
def test_under_sudo_the_page_and_the_browser_are_the_users(viewer):
    uid, viewer.user = UNPRIVILEGED["user"], {}
    viewer.run("view", env={**viewer.env, "SUDO_UID": str(uid), "SUDO_GID": str(uid)})
    assert int(opened(viewer)[0]) == (viewer.folder / "dwell.html").stat().st_uid == uid
    assert "as root" in viewer.run("view", env={**viewer.env, "SUDO_UID": "0"}).stderr


def test_only_a_named_file_is_overwritten(dwell):
    shutil.copyfile(RECORDING, dwell.file)
    page = dwell.folder / "dwell.html"
    page.write_text("<!DOCTYPE html>mine")
    assert "dwell.html exists" in dwell.run("view", status=1, env={}).stderr
    assert page.read_text() == "<!DOCTYPE html>mine"
    assert "is a recording" in dwell.run("view", "-o", "dwell.rec", status=1).stderr
    dwell.run("view", "-o", page)
    assert "importmap" in page.read_text()


def test_a_failed_write_leaves_the_earlier_page(dwell):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    shutil.copyfile(RECORDING, dwell.file)
    (dwell.folder / "page.html").write_text("earlier")
    result = dwell.run("view", "-o", "page.html", status=1, preexec_fn=limit_files)
    assert "File too large" in result.stderr
    assert (dwell.folder / "page.html").read_text() == "earlier"
    assert sorted(os.listdir(dwell.folder)) == ["dwell.rec", "page.html"]


def test_a_terminal_is_refused(dwell):
    shutil.copyfile(RECORDING, dwell.file)
    ends = pty.openpty()
    assert "terminal" in dwell.run("view", "-o", "-", status=1, stdout=ends[1]).stderr
    for end in ends:
        os.close(end)
