"""Whatever happens to dwell, the target runs on and the recording opens."""
import ctypes
import fcntl
import os
import pty
import re
import signal
import sys
import termios
import time
from pathlib import Path

import pytest

from harness import DWELL, seconds_in, total, truths, wait_until, workload

pytestmark = pytest.mark.root

# Says when it is ready, and at the end how many of each signal it got.
LISTENER = """
import os, signal, sys, time
heard = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
signal.pthread_sigmask(signal.SIG_BLOCK, heard)
if "own-group" in sys.argv:
    os.setpgid(0, 0)
open("ready", "w").close()
got = []
while not os.path.exists("finish"):
    if info := signal.sigtimedwait(heard, 0.02):
        got.append(signal.Signals(info.si_signo).name)
open("heard.new", "w").write(" ".join(got))
os.rename("heard.new", "heard")
"""


class Scene:
    """A listener, and a recorder on a terminal of its own."""

    def __init__(self, dwell, spawn, attach, *listener_args):
        self.dwell = dwell
        listener = (sys.executable, "-c", LISTENER, *listener_args)
        args = ("-p", spawn(*listener).pid) if attach else ("--", *listener)
        self.terminal, theirs = pty.openpty()
        self.recorder = spawn(DWELL, "record", *args, stdin=theirs, stdout=theirs, stderr=theirs,
                              start_new_session=True, preexec_fn=self.take_terminal)
        os.close(theirs)
        wait_until((dwell.folder / "ready").exists, "the listener is ready")
        dwell.wait_until_recording()

    @staticmethod
    def take_terminal():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    def signals_heard(self):
        wait_until(lambda: self.dwell.report()["complete"], "the recording is complete")
        (self.dwell.folder / "finish").touch()
        wait_until((self.dwell.folder / "heard").exists, "the listener has finished")
        return (self.dwell.folder / "heard").read_text()


INTERRUPTS = {
    "keyboard": lambda scene: os.write(scene.terminal, b"\x03"),
    "to dwell": lambda scene: scene.recorder.send_signal(signal.SIGINT),
    "to the group": lambda scene: os.killpg(scene.recorder.pid, signal.SIGINT),
}


@pytest.mark.parametrize("how, args", [*((how, ()) for how in INTERRUPTS),
                                       ("keyboard", ("own-group",))])
def test_a_launched_program_gets_one_interrupt(dwell, spawn, how, args):
    scene = Scene(dwell, spawn, False, *args)
    INTERRUPTS[how](scene)
    assert scene.signals_heard() == "SIGINT"
    assert scene.recorder.wait() == 0


@pytest.mark.parametrize("end", [INTERRUPTS["keyboard"], lambda scene: scene.recorder.terminate(),
                                 lambda scene: os.close(scene.terminal)],
                         ids=["Ctrl-C", "SIGTERM", "closed terminal"])
def test_an_attached_program_gets_nothing(dwell, spawn, end):
    scene = Scene(dwell, spawn, True)
    assert b"Recording: " in os.read(scene.terminal, 4096), "a progress line"
    end(scene)
    assert scene.signals_heard() == ""
    assert scene.recorder.wait() == 0


@pytest.mark.parametrize("options", ["", "--detach"])
def test_ctrl_c_ends_a_shell_loop(dwell, spawn, options):
    script = f'for round in 600 0; do "$0" record -q {options} sleep $round; done'
    shell = spawn("bash", "-c", script, DWELL, start_new_session=True)
    dwell.wait_until_recording()
    os.killpg(shell.pid, signal.SIGINT)
    assert shell.wait() == -signal.SIGINT
    assert [path.name for path in dwell.folder.iterdir()] == ["dwell.rec"]
    assert dwell.report()["complete"] and dwell.report()["title"] == ["sleep", "600"]


def test_ctrl_c_before_the_command_starts_ends_a_shell_loop_too(dwell, spawn):
    recorder = spawn(DWELL, "record", "-q", "sleep", 600, start_new_session=True)
    children = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children")
    while not children.read_text():  # as soon as it can be, which is nearly always in time
        assert recorder.poll() is None
    os.killpg(recorder.pid, signal.SIGINT)
    assert recorder.wait(60) == -signal.SIGINT


def test_sigterm_leaves_a_launched_program_running(dwell, spawn):
    scene = Scene(dwell, spawn, False)
    scene.recorder.terminate()
    assert scene.recorder.wait() == 128 + signal.SIGTERM
    assert "SIGTERM" not in scene.signals_heard()


def loaded_programs(pid):
    infos = "".join(path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir())
    return set(map(int, re.findall(r"^prog_id:\s*(\d+)", infos, re.M)))


def is_loaded(program_id):
    sys_bpf, get_fd_by_id = 321, 13
    attributes = (ctypes.c_uint32 * 3)(program_id)
    fd = ctypes.CDLL(None).syscall(sys_bpf, get_fd_by_id, attributes, 12)
    return fd >= 0 and not os.close(fd)


def test_sigkill(dwell, spawn):
    recorder = spawn(DWELL, "record", "--", workload("mixed"), 4)
    dwell.wait_until_recording(1.5)
    programs = wait_until(lambda: loaded_programs(recorder.pid), "programs are loaded")
    assert all(map(is_loaded, programs))
    recorder.kill()
    assert truths(recorder.stdout.read())["wall"] >= 4, "the target ran to its end"
    wait_until(lambda: not any(map(is_loaded, programs)), "the kernel has let go")

    report = dwell.report()
    assert not report["complete"] and "incomplete" in dwell.run("report").stderr
    assert total(report, "wall_s", "mixed") == pytest.approx(report["duration_s"], rel=0.1)
    assert seconds_in(dwell.folded(), "nap") > 0


def test_full_disk(dwell):
    (dwell.folder / "small").mkdir()
    script = 'mount -t tmpfs -o size=4m none small && "$@"; s=$?; cp small/dwell.rec .; exit $s'
    # Once there is something to read, it fills the disk, and works on until the recorder gives up.
    command = """
        has() { "$0" report --json small/dwell.rec 2>/dev/null | grep -q "$1"; }
        until has '"mixed"'; do "$1" 0.2; done
        cat /dev/zero 2>/dev/null > small/filler
        while has '"in_progress": *true'; do "$1" 0.2; done
        echo ran on"""
    result = dwell.record("-o", "small/dwell.rec", "sh", "-c", command, DWELL, workload("mixed"),
                          status=125, prefix=("unshare", "--mount", "sh", "-c", script, "sh"))
    assert "No space left on device" in result.stderr
    assert result.stdout.endswith("ran on\n")
    report = dwell.report()
    assert not report["complete"] and total(report, "wall_s", "mixed") > 0


def test_a_full_ring_loses_stacks_but_not_totals(dwell, spawn):
    recorder = spawn(DWELL, "record", "--buffer", "256K", "--", workload("mixed"), 3, stderr=-1)
    dwell.wait_until_recording()
    recorder.send_signal(signal.SIGSTOP)
    time.sleep(1.5)
    recorder.send_signal(signal.SIGCONT)
    output, summary = recorder.communicate()
    truth, report, rows = truths(output), dwell.report(), dwell.folded()

    assert report["complete"] and report["lost_samples"] > 0 and "lost" in summary
    assert total(report, "wall_s", "mixed") >= truth["wall"]
    assert seconds_in(rows, "[lost]", "mixed") > 0.5
    assert seconds_in(rows, "nap") < truth["nap"], "lost time is not spread over other stacks"


def test_threads_that_exit_while_the_ring_is_full_keep_their_totals(dwell, spawn):
    target = spawn(workload("parked"), 2000)
    target.stdout.readline()
    recorder = spawn(DWELL, "record", "-q", "--buffer", "256K", "-p", target.pid)
    dwell.wait_until_recording()
    recorder.send_signal(signal.SIGSTOP)
    target.kill()
    target.wait()
    time.sleep(0.5)
    recorder.send_signal(signal.SIGCONT)
    assert recorder.wait(60) == 0
    report = dwell.report()
    assert len(report["threads"]) == 2001 and report["lost_threads"] == 0
    assert all(thread["running_s"] > 0 for thread in report["threads"]), "each ran to exit"
    assert report["duration_s"] == pytest.approx(report["processes"][0]["end_s"])


def test_a_sleep_that_was_interrupted_is_still_a_sleep(dwell, spawn):
    target = spawn("sleep", 600)
    for number, state in ((0, ") S"), (signal.SIGSTOP, ") T"), (signal.SIGCONT, ") S")):
        wait_until(lambda: number or "230 " in open(f"/proc/{target.pid}/syscall").read(), "sleep")
        target.send_signal(number)
        wait_until(lambda: state in open(f"/proc/{target.pid}/stat").read(), "it has reacted")
    dwell.record("-p", target.pid, "-d", 0.1)
    assert dwell.report()["waits"][0]["kind"] == "sleep"
