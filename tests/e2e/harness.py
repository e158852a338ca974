"""What the end-to-end tests and the benchmarks share."""
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("DWELL_BUILD", ROOT / "build")).resolve()
DWELL = BUILD / "dwell"
# Where scripts/fetch-runtimes has put them.
RUNTIMES = Path(os.environ.get("DWELL_RUNTIMES", ROOT / "build" / "runtimes")).resolve()
# Popen's options for an ordinary user.
UNPRIVILEGED = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
DATA = ROOT / "tests" / "data"
STATES = ("running", "runnable", "blocked")
MIXED_FUNCTIONS = ("compute", "nap", "fetch_reply", "read_pipe", "hand_over", "take_lock",
                   "sync_file")


def workload(name):
    """A program of tests/workloads."""
    return BUILD / "workloads" / name


def denying(calls):
    """A prefix: the command runs under a seccomp filter. The leak checker would need ptrace."""
    return ["env", "LSAN_OPTIONS=detect_leaks=0", workload("deny"), calls]


def truths(output):
    """What a workload measured of itself."""
    return {key: float(value) for key, value in re.findall(r"^truth (\S+) (\S+)", output, re.M)}


@contextmanager
def open_folder():
    """A new folder that any user can write to."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


def wait_until(condition, what, seconds=60):
    """Returns the condition's value once that is true."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.02)
    return value


def tasks_of(pid):
    """The folder in /proc of each thread of a process and of its descendants."""
    tasks = []
    with suppress(FileNotFoundError, ProcessLookupError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            tasks.append(task)
            for child in (task / "children").read_text().split():
                tasks += tasks_of(child)
    return tasks


def wait_until_asleep(pid):
    """Until there has been a moment when none of those threads ran, or was about to."""
    def look():
        with suppress(FileNotFoundError, ProcessLookupError):
            return {task: re.findall(r"^(?:State|\w+_ctxt_switches):\s+(\w+)",
                                     (task / "status").read_text(errors="replace"), re.M)
                    for task in tasks_of(pid)}

    def are_asleep():
        first = look()
        return first and all(state in "STZ" for state, *_ in first.values()) and first == look()
    wait_until(are_asleep, f"process {pid} is asleep")


def cpu_seconds_of(pid):
    return time.clock_gettime(~pid << 3 | 2)  # as clock_getcpuclockid() has it


class Dwell:
    """Runs dwell in one folder, where the recording is dwell.rec.

    An unprivileged one needs a folder that any user can write to. `user` has Popen's options for
    starting a target as the same user.
    """

    def __init__(self, folder, unprivileged=False, engine=None):
        self.folder = Path(folder)
        self.file = self.folder / "dwell.rec"
        self.user = UNPRIVILEGED if unprivileged else {}
        self.engine = ("--engine", engine) if engine else ()
        self.program = self.adopt(DWELL)

    def adopt(self, program):
        """The program, at a path that dwell's user can reach."""
        return Path(shutil.copy(program, self.folder)) if self.user else program

    def run(self, *args, status=0, prefix=(), **options):
        """Checks the exit status, unless `status` is None."""
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        options = {"cwd": self.folder, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
                   "text": True, "timeout": 300, **self.user, **options}
        for word in args:
            if isinstance(word, Path):  # dwell stores a file's name only if it was used lately
                os.path.lexists(word)
        result = subprocess.run([str(word) for word in (*prefix, self.program, *args)], **options)
        assert status in (None, result.returncode), f"{result.returncode}: {result.stderr}"
        return result

    def record(self, *args, **options):
        return self.run("record", *self.engine, *args, **options)

    def play(self, script, name="dwell.rec"):
        """Records made-up threads, exactly. tests/scripted/script.h has the language."""
        result = subprocess.run([BUILD / "tests" / "play", self.folder / name], input=script,
                                capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return self.folder / name

    def start(self, spawn, *args):
        """Records in the background, with the `spawn` fixture."""
        return spawn(self.program, "record", "-q", *self.engine, *args, cwd=self.folder,
                     **self.user)

    def report(self, *args):
        return json.loads(self.run("report", "--json", *args).stdout)

    def folded(self, *args):
        """A list of (thread, frames, seconds)."""
        rows = []
        for line in self.run("export", "--format", "folded", *args).stdout.splitlines():
            stack, microseconds = line.rsplit(" ", 1)
            thread, *frames = stack.split(";")
            rows.append((thread, frames, int(microseconds) / 1e6))
        return rows

    def wait_until_recording(self, seconds=0.0):
        """Until a recorder in the background has written that much."""
        def has_enough():
            result = self.run("report", "--json", status=None)
            return result.returncode == 0 and json.loads(result.stdout)["duration_s"] > seconds
        wait_until(has_enough, "the recording has begun")


def seconds_in(rows, function, thread=None):
    """The time of the folded stacks that pass through a function."""
    return sum(seconds for name, frames, seconds in rows
               if function in frames and thread in (None, name))


def overlap(rows, truth):
    """How much of the time of mixed's main thread is on the right function. 1 is perfect."""
    profiled = {name: seconds_in(rows, name, "mixed") for name in MIXED_FUNCTIONS}
    shared = sum(min(profiled[name], truth[name]) for name in MIXED_FUNCTIONS)
    return shared / max(sum(profiled.values()), sum(truth[name] for name in MIXED_FUNCTIONS))


def total(report, key, thread=None):
    """The sum of a key over a report's threads, or over those of one name."""
    return sum(row[key] for row in report["threads"] if thread in (None, row["name"]))


def steal_seconds():
    """What a hypervisor has taken from this machine since boot."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")
