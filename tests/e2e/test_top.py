"""`dwell top` in a real terminal: tmux, on a socket of its own."""
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import DATA, DWELL, wait_until, workload
from shops import shop

FINISHED = DATA / "format-1.rec"
COLOUR = re.compile(r"\x1b\[(\d+;)*3[0-7]m")
HOSTILE = r"""
import ctypes, threading, time
def park(name):
    ctypes.CDLL(None).prctl(15, name)
    named.release()
    time.sleep(600)
named = threading.Semaphore(0)
for name in (b"\x1b]2;owned\x07", b"bad\xff\n", "日本語".encode()):
    threading.Thread(target=park, args=(name,)).start()
    named.acquire()
print(flush=True)
"""


class Terminal:
    """Runs one `dwell top`, whose temporary files go to `scratch`."""

    def __init__(self, folder):
        self.folder = folder
        self.scratch = folder / "scratch"
        self.scratch.mkdir()

    def tmux(self, *args, check=True):
        return subprocess.run(["tmux", "-u", "-f", "/dev/null", "-S", "socket", *map(str, args)],
                              cwd=self.folder, check=check, capture_output=True, timeout=60,
                              encoding="utf-8", env={**os.environ, "SHELL": "/bin/sh"}).stdout

    def start(self, *args, env=(), size=(80, 24)):
        # The leak checker spins for good if the terminal is closed while it runs.
        top = shlex.join(map(str, ["env", "-u", "NO_COLOR", "LC_ALL=C.UTF-8",
                                   "LSAN_OPTIONS=detect_leaks=0",
                                   f"TMPDIR={self.scratch}", *env, DWELL, "top", *args]))
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1],
                  f"trap : INT; sh -c 'echo $$ >pid; exec \"$@\"' - {top}; echo status $?; read x")

    def pid(self):
        return int((self.folder / "pid").read_text())

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def shows(self, *patterns, without=None):
        """Waits for a screen with all of them, and returns it."""
        def has_all():
            self.seen = self.screen()
            return (all(re.search(pattern, self.seen, re.M) for pattern in patterns)
                    and not (without and re.search(without, self.seen, re.M)))
        try:
            wait_until(has_all, f"the screen has {patterns} and not {without}", 30)
        except AssertionError as error:
            pytest.fail(f"{error}\n{self.seen}")
        return self.seen

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(tmp_path)
    yield terminal
    terminal.tmux("kill-server", check=False)


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def has_ended(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def tids(screen):
    pane = screen[screen.index("TID"):screen.index("Running")]
    return [int(tid) for tid in re.findall(r"^[ *] *(\d+) ", pane, re.M)]


@pytest.mark.root
def test_live_process(terminal, spawn):
    target = spawn(workload("mixed"), 600)
    terminal.start("-p", target.pid, size=(130, 50))
    terminal.shows("^ live ", "bpf engine", r"compute +mixed\.c:\d+", r"sleep +nap ",
                   r"lock +take_lock +.*ledger_lock.* released by bookkeeper",
                   r"network +fetch_reply +tcp 127\.0\.0\.1")

    terminal.press("Space")
    paused = terminal.shows("^ paused ", "resume")
    file, = terminal.scratch.glob("*/top.rec")
    for _ in range(2):
        before = file.stat().st_mtime_ns
        wait_until(lambda: file.stat().st_mtime_ns > before + 300e6, "the recording grows")
    assert terminal.screen() == paused

    terminal.press("/", "LEDGER_LOCK", "Enter", "BTab", "Enter")
    terminal.shows(r"take_lock +mixed\.c:\d+\n(.*\n)*? +main +mixed\.c", "released by bookkeeper")
    terminal.press("Left", "Escape")
    terminal.shows("fetch_reply", without="Filter")
    terminal.press("Tab", "/", "bookkeeper", "Enter", "Enter", "Escape")
    terminal.shows(r"Waits in bookkeeper \(\d+\)", "hold_ledger", without="fetch_reply|Filter")
    terminal.press("Escape")
    terminal.shows("fetch_reply")

    terminal.press("Space")
    terminal.shows("^ live ")
    for pid in (*children(target.pid), target.pid):
        os.kill(pid, signal.SIGKILL)
    terminal.shows("^ exited ", "The target has exited", "take_lock", r"mixed +exited")
    terminal.press("q")
    terminal.shows("^status 0")
    assert not list(terminal.scratch.iterdir())


def test_finished_recording(terminal, dwell):
    threads = dwell.report("--last", "5s", FINISHED)["threads"]
    terminal.start(FINISHED, size=(120, 50))
    screen = terminal.shows("^ finished ", "q quit")
    assert COLOUR.search(terminal.screen("-e"))
    assert sorted(tids(screen)) == sorted(thread["tid"] for thread in threads)
    terminal.press("s")
    terminal.shows("by TID ")
    wait_until(lambda: tids(terminal.screen()) == sorted(tids(screen)), "it is sorted")
    terminal.press("r")
    wait_until(lambda: tids(terminal.screen()) == sorted(tids(screen))[::-1], "it is reversed")
    terminal.press("/", "nö such")
    terminal.shows("Filter: nö such_", "(Nothing matches(.*\n)*.*){3}")
    terminal.press(*["BSpace"] * 7, "Enter", "?")
    terminal.shows("Help", "Shift-Tab")
    terminal.press("?")

    for width, height in ((1, 1), (3, 3), (12, 5), (200, 2), (2, 60), (30, 11)):
        terminal.resize(width, height)
        terminal.press("End", "o", "NPage", "Left", "Tab", "n", "n", "Home")
    terminal.resize(200, 40)
    terminal.shows("^ finished ", "Threads .* Running ", r"\A(.*\n){39}.*q quit")
    terminal.resize(80, 24)
    terminal.shows("^ finished ", "^. Running ", "^. Waits ", r"\A(.*\n){23}.*q quit")
    terminal.press("C-c")
    terminal.shows("status 0", without="Threads")


def test_percentiles_of_each_address(terminal, dwell):
    more = "".join(f"call 10.0.1.{n}:53\nrun 1ms main\nresult\n" for n in range(4))
    terminal.start(dwell.play(shop() + more + "run 1ms main"))
    terminal.shows(r"MEDIAN +P99 +LONGEST +ADDRESS \(a: more\)",
                   r" 137 +2\.00 ms +41\.0 ms +41\.0 ms +requests at tcp 10\.0\.0\.1:80$",
                   r"40\.0 ms +calls to tcp 10\.0\.0\.9:5432$", "Waits")
    terminal.press("a")
    terminal.shows("Requests and calls", *(rf"calls to tcp 10\.0\.1\.{n}:53" for n in range(4)))


def test_filters_without_colour_or_unicode(terminal, dwell):
    thread = dwell.report(FINISHED)["threads"][0]
    terminal.start("--thread", thread["tid"], "--from", "0", FINISHED,
                   env=("NO_COLOR=1", "LC_ALL=C"))
    screen = terminal.shows("Filtered: 1 thread in 1 process", "q quit")
    assert tids(screen) == [thread["tid"]]
    assert screen.isascii() and not COLOUR.search(terminal.screen("-e"))
    shares = re.search(rf"{thread['tid']} .*?(\d+)% .*?(\d+)% .*?(\d+)%", screen).groups()
    duration = dwell.report(FINISHED)["duration_s"]
    for share, state in zip(shares, ("running_s", "runnable_s", "blocked_s")):
        assert int(share) == pytest.approx(100 * thread[state] / duration, abs=1)


def test_hostile_names_and_a_recorder_that_dies(terminal, dwell, spawn):
    target = spawn(sys.executable, "-c", HOSTILE)
    target.stdout.readline()
    recorder = dwell.start(spawn, "--engine", "proc", "-p", target.pid)
    dwell.wait_until_recording()
    terminal.start(size=(100, 30))
    screen = terminal.shows("^ live ", r"\\x1b\]2;owned\\x07 +(sleep|blocked)", r"bad\\xff\\x0a",
                            "日本語", "q quit")
    assert "owned" not in terminal.tmux("display-message", "-p", "#{pane_title}")
    columns = {line.replace("日本語", "123456").rindex("%") for line in screen.splitlines()
               if re.match(r" +\d+ .*(日本語|bad|owned)", line)}
    assert len(columns) == 1
    recorder.kill()
    terminal.shows("^ cut short ", "its recorder died", "日本語")
    terminal.press("n")
    terminal.shows("Notices", "Waits are polled")


def test_many_threads(terminal, spawn):
    target = spawn(workload("parked"), 80)
    target.stdout.readline()
    terminal.start("-p", target.pid, "--engine", "proc", "--last", "500ms")
    terminal.shows(r"1-\d+ of 81", r"20x +pipe +await_byte")
    terminal.press("End")
    terminal.shows(r"\d+-81 of 81")


@pytest.mark.parametrize("victim", ["top", "recorder", "terminal"])
def test_nothing_is_left_behind(terminal, spawn, victim):
    target = spawn("sleep", 600)
    terminal.start("-p", target.pid, "--engine", "proc")
    if victim == "recorder":
        terminal.shows("^ live ", "proc engine")
    file, = wait_until(lambda: list(terminal.scratch.glob("*/top.rec")), "it records")
    assert file.parent.stat().st_mode & 0o777 == 0o700
    keeper, = children(terminal.pid())
    recorder, = children(keeper)
    if victim == "top":
        os.kill(terminal.pid(), signal.SIGKILL)
    elif victim == "terminal":
        terminal.tmux("kill-server")
    else:
        os.kill(recorder, signal.SIGKILL)
        terminal.shows("^ failed ", "the recorder died: Killed")
        terminal.press("q")
        terminal.shows("^dwell: the recorder died", "^status 1")
    wait_until(lambda: all(map(has_ended, (terminal.pid(), keeper, recorder))), "all have ended")
    assert not list(terminal.scratch.iterdir())
    assert target.poll() is None


@pytest.mark.parametrize("args, env, message", [
    (("-p", "no-such-program"), (), "^dwell: .*no-such-program"),
    ((), (), "there is no dwell.rec here"),
    ((FINISHED,), ("TERM=dumb",), "cannot draw on a terminal of type 'dumb'"),
])
def test_errors_reach_the_user(terminal, args, env, message):
    terminal.start(*args, env=env)
    terminal.shows(message, "^status 1")
    assert not list(terminal.scratch.iterdir())


def test_without_a_terminal(dwell):
    assert "dwell report --last" in dwell.run("top", FINISHED, status=1).stderr
    assert "exclude each other" in dwell.run("top", "-p", "1", FINISHED, status=2).stderr
    assert "-F needs -p" in dwell.run("top", "-F", "99", status=2).stderr
