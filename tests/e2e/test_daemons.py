"""Commands that leave a daemon behind: --follow, --detach, --user and `dwell stop`."""
import fcntl
import json
import os
import pty
import pwd
import re
import signal
import struct
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from harness import seconds_in, total, wait_until, wait_until_asleep, workload


def is_alive(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def recorder_of(dwell):
    """The process that has the file's lock, or 0."""
    with open(dwell.file, "rb") as file:
        lock = fcntl.fcntl(file, fcntl.F_GETLK, struct.pack("hhqqi", fcntl.F_RDLCK, 0, 0, 0, 0))
    return struct.unpack("hhqqi", lock)[4]


@contextmanager
def daemon_command(dwell):
    """Gives the command, and a function that returns the pid of its daemon."""
    file = dwell.folder / "pid"

    def pid():
        return int(wait_until(lambda: file.exists() and file.read_text(), "the daemon is there"))
    try:
        yield (dwell.adopt(workload("daemonize")), file, 100), pid
    finally:
        if file.exists() and is_alive(pid()):
            os.kill(pid(), signal.SIGKILL)


def test_what_lives_on_is_named_with_the_command_to_record_it(each_engine):
    with daemon_command(each_engine) as (command, pid):
        said = each_engine.record("--", *command).stderr
        assert f"daemonize ({pid()})" in said and "--follow" in said
        each_engine.record("-d", 0.1, *re.search(r"dwell record (-p \S+)", said)[1].split())
        assert [process["pid"] for process in each_engine.report()["processes"]] == [pid()]


def test_follow_keeps_the_data_of_a_daemon_that_is_killed(each_engine, spawn):
    dwell = each_engine
    with daemon_command(dwell) as (command, pid):
        recorder = spawn(dwell.program, "record", *dwell.engine, "--follow", "sh", "-c",
                         '"$@"; exit 5', "sh", *command, cwd=dwell.folder,
                         stderr=subprocess.PIPE, **dwell.user)
        dwell.wait_until_recording()
        wait_until(lambda: seconds_in(dwell.folded(), "await_client") > 0.2, "it has served")
        os.kill(pid(), signal.SIGKILL)
        said = recorder.communicate()[1]
        assert recorder.returncode == 5 and dwell.report()["complete"]
        assert seconds_in(dwell.folded("--pid", pid()), "await_client") > 0.1
    assert "dwell report" in said and "dwell stop" in said
    assert "await_client" in said and "Main thread" not in said  # that is only the launcher


def test_detach_lets_go_of_the_caller_and_stop_leaves_the_daemon(each_engine):
    dwell = each_engine
    reader, writer = os.pipe()
    terminal, its_other_side = pty.openpty()
    with daemon_command(dwell) as (command, pid):
        # This returns only once nobody holds stdout or stderr.
        dwell.record("--detach", "/usr/bin/python3", "-c",
                     "import subprocess, sys; subprocess.run(sys.argv[1:]); sys.exit(4)", *command,
                     status=4, pass_fds=[writer], stdin=its_other_side)
        os.close(writer)
        os.close(its_other_side)
        assert os.read(reader, 1) == b""
        with pytest.raises(OSError):  # as when a terminal has no user left
            os.read(terminal, 1)
        recorder = recorder_of(dwell)
        assert os.getsid(recorder) == recorder

        dwell.wait_until_recording(0.2)
        assert not dwell.report()["complete"]
        assert "daemonize" in dwell.run("stop").stderr
        assert dwell.report()["complete"] and is_alive(pid())
        wait_until(lambda: not is_alive(recorder), "the recorder has gone")
    os.close(reader)
    os.close(terminal)


def test_detach_with_no_daemon_returns_a_complete_file(each_engine):
    assert "Saved to" in each_engine.record("--detach", "sh", "-c", "exit 3", status=3).stderr
    assert each_engine.report()["complete"]
    assert "ended already" in each_engine.run("stop").stderr


def test_detach_reports_what_keeps_it_from_starting(dwell):
    assert "not found" in dwell.record("--detach", "no-such-program", status=127).stderr
    assert "cannot create" in dwell.record("--detach", "-o", "no/such", "true", status=125).stderr
    assert "a device" in dwell.record("--detach", "-o", "/dev/null", "true", status=125).stderr


def test_an_attached_recording_is_read_live_with_its_open_wait(each_engine, spawn):
    dwell = each_engine
    target = spawn("sleep", 100, **dwell.user)
    wait_until_asleep(target.pid)
    dwell.record("--detach", "-p", target.pid)
    dwell.wait_until_recording()
    wait_until(lambda: sum(row[2] for row in dwell.folded("--kind", "sleep")) > 0.4, "it is seen")
    assert not dwell.report()["complete"]
    assert total(dwell.report("--last", "250ms"), "blocked_s") == pytest.approx(0.25, abs=0.01)
    for reading in (("why",), ("report", "--csv"), ("export", "--format", "folded")):
        assert dwell.engine[1] != "bpf" or "sleep" in dwell.run(*reading).stdout
    target.kill()
    wait_until(lambda: not recorder_of(dwell), "the recording has ended by itself")
    assert dwell.report()["complete"]


def test_stop_does_not_touch_a_command_in_the_foreground(dwell, spawn):
    recorder = spawn(dwell.program, "record", "-q", "sh", "-c", "read line; exit 6",
                     stdin=subprocess.PIPE)
    dwell.wait_until_recording()
    os.kill(recorder.pid, signal.SIGSTOP)  # as after Ctrl-Z
    dwell.run("stop", "-q")
    assert dwell.report()["complete"] and recorder.poll() is None
    recorder.communicate("\n")
    assert recorder.returncode == 6


def test_ctrl_c_reaches_a_detaching_command_once(dwell, spawn):
    script = ("import signal, time\nseen = []\nsignal.signal(2, lambda *_: seen.append(1))\n"
              "print(flush=True)\nwhile not seen: time.sleep(0.01)\n"
              "time.sleep(0.2)\nexit(10 + len(seen))")
    for send in (os.killpg, os.kill):
        front = spawn(dwell.program, "record", "-q", "--detach", sys.executable, "-c", script,
                      start_new_session=True)
        front.stdout.readline()
        send(front.pid, signal.SIGINT)
        assert front.wait() == 11


def test_stop_signals_nobody_but_a_recorder(dwell, spawn):
    assert "No such file" in dwell.run("stop", status=1).stderr
    dwell.file.write_text("somebody else's")
    holder = spawn(sys.executable, "-c", "import fcntl, time; file = open('dwell.rec', 'a'); "
                   "fcntl.lockf(file, fcntl.LOCK_EX); print(flush=True); time.sleep(100)")
    holder.stdout.readline()
    assert "not a dwell recording" in dwell.run("stop", status=1).stderr
    assert holder.poll() is None

    dwell.file.unlink()
    recorder = dwell.start(spawn, "-p", holder.pid, "--engine", "proc")
    dwell.wait_until_recording()
    recorder.kill()
    recorder.wait()
    assert "incomplete" in dwell.run("stop", status=1).stderr


@pytest.mark.root
def test_user_runs_the_command_with_that_users_ids_and_home(dwell):
    user = pwd.getpwnam("daemon")
    script = ("import json, os; print(json.dumps([os.getresuid(), os.getresgid(), os.getgroups(), "
              "os.environ['HOME'], os.environ['USER']]))")
    for name in ("daemon", user.pw_uid):
        result = dwell.record("--user", name, "/usr/bin/python3", "-c", script, extra_groups=[4])
        assert json.loads(result.stdout) == [[user.pw_uid] * 3, [user.pw_gid] * 3, [user.pw_gid],
                                             user.pw_dir, "daemon"]
    assert dwell.report()["engine"] == "bpf" and dwell.file.stat().st_uid == 0


def test_user_is_refused_before_the_command_starts(nobody):
    assert "no user 'nobdy'" in nobody.record("--user", "nobdy", "touch", "x", status=125).stderr
    assert "only root" in nobody.record("--user", "root", "touch", "x", status=125).stderr
    assert not (nobody.folder / "x").exists()
