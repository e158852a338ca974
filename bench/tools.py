"""dwell and its peers, each as something that watches given processes for a while."""
import os
import re
import shlex
import shutil
import signal
import subprocess
from collections import Counter
from contextlib import contextmanager
from functools import partial
from itertools import takewhile
from pathlib import Path

import measuring  # noqa: F401 (it finds the harness)
from harness import Dwell, cpu_seconds_of, wait_until


class DidNotRun(Exception):
    def __init__(self, reason):
        super().__init__(" ".join(reason.split())[:160] or "it failed")


def stat_fields(pid):
    """From the state on."""
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()


def family(pid):
    """A process and its descendants."""
    try:
        children = [child for task in Path(f"/proc/{pid}/task").iterdir()
                    for child in (task / "children").read_text().split()]
    except OSError:
        return []
    return [int(pid), *(member for child in children for member in family(child))]


def cpu_seconds(pid):
    """Of a process and its descendants, living or not."""
    seconds = 0
    for member in family(pid):
        try:
            seconds += cpu_seconds_of(member)
            seconds += sum(map(int, stat_fields(member)[13:15])) / os.sysconf("SC_CLK_TCK")
        except OSError:
            pass
    return seconds


def resident_mb(pid):
    return sum(int(stat_fields(member)[21]) for member in family(pid)) * os.sysconf(
        "SC_PAGE_SIZE") / 1e6


class Tool:
    """One use of a tool, in a folder that any user can write to.

    By default it is given `cat` to run, which starts once it is attached and ends it by ending.
    """
    program = None
    user = {}
    needs_living_target = False

    def __init__(self, folder):
        self.folder, self.file = folder, folder / "watched"

    def check_installed(self):
        if not shutil.which(self.program):
            raise DidNotRun(f"{self.program} is not installed")

    def is_attached(self, process):
        os.write(process.stdin.fileno(), b"\n")
        return process.stdout.readline()

    def stop(self, process):
        process.stdin.close()

    @contextmanager
    def watching(self, *pids):
        """Gives the tool's pid."""
        self.check_installed()
        log = self.folder / "log"
        self.file.unlink(missing_ok=True)
        with log.open("w") as errors, subprocess.Popen(
                list(map(str, self.command(pids))), cwd=self.folder, stdin=subprocess.PIPE,
                stdout=subprocess.PIPE, stderr=errors, start_new_session=True,
                env={**os.environ, "DEBUGINFOD_URLS": ""}, **self.user) as process:
            try:
                if attached := self.is_attached(process):
                    yield process.pid
            finally:
                self.stop(process)
                process.wait()
        if not attached or process.returncode:
            raise DidNotRun(log.read_text())


class Nothing(Tool):
    program = "cat"

    def command(self, pids):
        return [self.program]


class DwellTool(Tool):
    """A variant is "[VARIABLE=VALUE...] dwell [OPTION...]", or has the path of another build.

    With `--engine perf` or `--engine proc` it runs as an ordinary user.
    """

    def __init__(self, folder: Path, variant: str = "dwell"):
        super().__init__(folder)
        words = shlex.split(variant)
        self.variables = list(takewhile(lambda word: "=" in word, words))
        program, *self.options = words[len(self.variables):]
        self.dwell = Dwell(folder, bool(re.search(r"--engine[ =](perf|proc)", variant)))
        self.user = self.dwell.user
        self.program = self.dwell.program if program == "dwell" else Path(program).resolve()
        if not self.user:
            self.options += ["--engine", "bpf"]

    def command(self, pids):
        return ["env", *self.variables, self.program, "record", "-q", *self.options,
                "-o", self.file, "-p", ",".join(map(str, pids)), "--", "cat"]

    def stacks(self, seconds):
        """A list of (thread, frames, seconds), after watching for that long."""
        return self.dwell.folded(self.file)


class Perf(Tool):
    program = "perf"
    prefix, events = [], []

    def command(self, pids):
        members = ",".join(str(member) for pid in pids for member in family(pid))
        return self.recording("-p", members, "--", "cat")

    def recording(self, *target):
        return [*self.prefix, "perf", "record", "-N", "-B", *self.events, "--call-graph", "dwarf",
                "-o", self.file, *target]

    def launch(self, *argv):
        """Returns its output. perf's unwinding often fails after an exec that it was watching."""
        self.check_installed()
        self.file.unlink(missing_ok=True)
        result = subprocess.run(list(map(str, self.recording("--", *argv))), cwd=self.folder,
                                capture_output=True, text=True)
        if result.returncode:
            raise DidNotRun(result.stderr)
        return result.stdout

    def events_of_mixed(self):
        """Yields each event of its main thread, as the words of its heading and its frames."""
        script = ["perf", "script", "-i", self.file, "--comms", "mixed", "--show-switch-events",
                  "--no-inline", "--ns", "-F", "comm,time,event,period,ip,sym"]
        heading, frames = [], []
        with subprocess.Popen(script, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                              text=True) as process:
            for line in process.stdout:
                if line.startswith("\t"):
                    frames.append(line.split()[-1])
                    continue
                if heading[:1] == ["mixed"]:
                    yield heading, tuple(frames)
                heading, frames = line.split(), []
        if process.returncode:
            raise DidNotRun("perf script could not read the file")

    def stacks(self, seconds):
        """A sample stands for its period."""
        periods = Counter()
        for heading, frames in self.events_of_mixed():
            periods[frames] += int(heading[2])
        used = subprocess.run(["perf", "evlist", "-i", self.file], capture_output=True, text=True)
        if "clock" not in used.stdout:
            raise DidNotRun("its samples count cycles, and give no time")
        return [("mixed", frames, ns / 1e9) for frames, ns in periods.items()]


class AccuratePerf(Perf):
    prefix = ["unshare", "--mount", "sh", "-c",
              'test -d $0/events || mount -t tracefs none $0 && exec "$@"', "/sys/kernel/tracing"]
    events = ["-m", "8M", "-e", "cpu-clock/freq=1000/", "-e", "sched:sched_switch",
              "--switch-events", "--sample-cpu"]

    def stacks(self, seconds):
        """Time off the CPU goes to the switch's stack; time on it, to the next clock sample's."""
        totals, leaving, since, running = Counter(), (), None, 0
        for (_, moment, *what), frames in self.events_of_mixed():
            now = float(moment.rstrip(":"))
            passed = now - (since or now)
            since = now
            if "IN" in what:
                totals[leaving] += passed
                continue
            running += passed
            if "sched:sched_switch:" in what:
                leaving = frames
            elif frames:
                totals[frames] += min(running, int(what[0]) / 1e9)
                running -= min(running, int(what[0]) / 1e9)
        return [("mixed", frames, time_s) for frames, time_s in totals.items()]


class Offcputime(Tool):
    program = "offcputime"
    needs_living_target = True  # to name its frames

    def command(self, pids):
        if len(family(pids[0])) > 1:
            raise DidNotRun("it takes one process")
        return ["sh", "-c", 'exec offcputime -p "$0" > "$1"', pids[0], self.file]

    def is_attached(self, process):
        def is_asleep():
            return "nanosleep" in Path(f"/proc/{process.pid}/wchan").read_text()
        wait_until(lambda: process.poll() is not None or is_asleep(), "offcputime is attached")
        return process.poll() is None

    def stop(self, process):
        process.send_signal(signal.SIGINT)

    def stacks(self, seconds):
        found = re.findall(r"(.*?)^ +- +(\S+) \(\d+\)\n +(\d+)", self.file.read_text(), re.M | re.S)
        return [(thread, frames.split(), int(us) / 1e6) for frames, thread, us in found]


class EuStack(Tool):
    program = "eu-stack"
    # The trap lets a dump finish: one that is killed can leave its target stopped.
    loop = """trap 'exit 0' TERM; echo; exec > "$0"
              while sleep 0.05; do for pid; do eu-stack -p $pid; done; done"""

    def command(self, pids):
        return ["sh", "-c", self.loop, self.file, *family(pids[0])]

    def is_attached(self, process):
        return process.stdout.readline()

    def stop(self, process):
        process.terminate()

    def stacks(self, seconds):
        dumps = re.findall(r"^PID (\d+) .*\nTID \1:\n((?:#.*\n)*)", self.file.read_text(), re.M)
        return [("mixed", frames.split(), seconds / len(dumps)) for _, frames in dumps]


NO_TOOL, DWELL_BPF, ACCURATE_PERF = "No tool", "dwell", "perf, accurate recipe"
DWELL_PERF = "dwell without root, perf"
FLOORS = {"dwell's hooks, empty": partial(DwellTool, variant="DWELL_BPF_FLOOR=empty dwell"),
          "dwell's hooks, totals only": partial(DwellTool, variant="DWELL_BPF_FLOOR=totals dwell")}
ENGINES = {DWELL_BPF: DwellTool,
           DWELL_PERF: partial(DwellTool, variant="dwell --engine perf"),
           "dwell without root, proc": partial(DwellTool, variant="dwell --engine proc")}
PEERS = {ACCURATE_PERF: AccuratePerf, "perf, plain": Perf, "offcputime": Offcputime,
         "eu-stack loop": EuStack}
TOOLS = {NO_TOOL: Nothing, **FLOORS, **ENGINES, **PEERS}


def tool_named(name: str, folder: Path) -> Tool:
    """One of TOOLS, or else a variant of dwell."""
    return TOOLS[name](folder) if name in TOOLS else DwellTool(folder, name)
