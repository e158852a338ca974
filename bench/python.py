"""dwell beside py-spy and austin, on Debian's Python, all at 499 Hz."""
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from measuring import SCALE, interleaved, rounds, run_chosen_parts, show
import real_programs
import speed
from harness import ROOT, RUNTIMES, UNPRIVILEGED, open_folder, seconds_in, truths, wait_until
from loads import io_counter
from real_programs import started
from tools import ENGINES, NO_TOOL, DwellTool, Nothing, Tool

PYTHON = "/usr/bin/python3"
SCRIPTS = Path(__file__).with_name("scripts")
PEERS = RUNTIMES / "peers/bin"
HZ = 499

Rows = list[tuple[str, list[str], float]]
Load = Iterator[tuple[int, Callable[[], int]]]


class Peer(Tool):
    """It samples until it is interrupted, or its target ends."""

    def is_attached(self, process: subprocess.Popen) -> bool:
        time.sleep(0.2)  # neither says when
        return process.poll() is None

    def stop(self, process: subprocess.Popen) -> None:
        process.send_signal(signal.SIGINT)
        process.wait()
        process.returncode = 0 if self.file.exists() else 1  # austin's is the signal's

    def launch(self, *argv: object) -> tuple[str, Rows]:
        self.check_installed()
        output = subprocess.run(list(map(str, self.recording(*argv))), capture_output=True,
                                text=True).stdout
        lines = re.findall(r"^([^#\n].*) (\d+)$", self.file.read_text(), re.M)
        return output, [("", re.findall(self.function, stack), int(count) * self.unit_s)
                        for stack, count in lines]

    def command(self, pids: list[int]) -> list[object]:
        return self.recording("-p", pids[0])


class PySpy(Peer):
    program, function, unit_s = PEERS / "py-spy", r"([^; ]+) \(", 1 / HZ

    def __init__(self, folder: Path, *options: str):
        super().__init__(folder)
        self.options = options

    def recording(self, *target: object) -> list[object]:
        return [self.program, "record", "-r", HZ, "-f", "raw", "--idle", *self.options,
                "-o", self.file, *(() if target[0] == "-p" else ("--",)), *target]


class Austin(Peer):
    program, function, unit_s = PEERS / "austin", r";[^;]*:([^;:]+):\d+", 1e-6

    def recording(self, *target: object) -> list[object]:
        return [self.program, "-i", 10**6 // HZ, "-o", self.file, *target]


TOOLS = {**ENGINES, "py-spy": PySpy, "py-spy --nonblocking":
         lambda folder: PySpy(folder, "--nonblocking"), "austin": Austin}


def profile(name: str, script: str, *args: object) -> tuple[dict[str, float], Rows]:
    """What the script measured of itself, and what the tool saw."""
    with open_folder() as folder:
        tool, argv = TOOLS[name](folder), (PYTHON, shutil.copy(SCRIPTS / script, folder), *args)
        if isinstance(tool, DwellTool):
            output, rows = tool.dwell.record(*tool.options, *argv).stdout, tool.dwell.folded()
        else:
            output, rows = tool.launch(*argv)
        return truths(output), rows


def compare(title: str, count: int, measure: Callable[[str], float]) -> None:
    contenders = {name: partial(measure, name) for name in TOOLS}
    for name, values in interleaved(rounds(count), **contenders).items():
        show(f"{title}: {name}", values, "{:.3f}")


def overlap() -> None:
    def measure(name: str) -> float:
        truth, rows = profile(name, "mixed.py", 2)
        seen = {function: seconds_in(rows, function) for function in truth}
        shared = sum(min(seen[function], truth[function]) for function in truth)
        return shared / max(sum(seen.values()), sum(truth.values()))
    compare("Overlap with the truth", 3, measure)


def is_possible(frames: list[str]) -> bool:
    calls = [name for name in frames if re.fullmatch(r"drive|[abc]\d", name)]
    chain = calls[-1][0]
    return calls == ["drive", *(f"{chain}{depth}" for depth in range(1, len(calls)))]


def impossible() -> None:
    """A tool could do well here by discarding stacks, so the share that it keeps is shown too."""
    seconds, kept = 2, {name: [] for name in TOOLS}

    def measure(name: str) -> float:
        rows = [(is_possible(frames), time_s) for _, frames, time_s
                in profile(name, "calls.py", seconds)[1]
                if any(re.fullmatch(r"drive|[abc]\d", each) for each in frames)]
        total_s = sum(time_s for _, time_s in rows)
        kept[name].append(total_s / seconds)
        return sum(time_s for possible, time_s in rows if not possible) / total_s
    compare("Impossible stacks", 3, measure)
    for name, values in kept.items():
        show(f"Time with a stack: {name}", values, "{:.3f}")


def brief() -> None:
    def measure(name: str) -> float:
        truth, rows = profile(name, "brief.py")
        return seconds_in(rows, "work") / truth["work"]
    compare("Share of 100 ms with frames", 9, measure)


@contextmanager
def deep_script(folder: Path) -> Load:
    with started([PYTHON, shutil.copy(SCRIPTS / "deep.py", folder)], folder,
                 **UNPRIVILEGED) as process:
        yield process.pid, io_counter(process.pid, "syscw")


@contextmanager
def flask_shop(folder: Path) -> Load:
    """Gives gunicorn's one worker."""
    shop = shutil.copy(ROOT / "examples" / "flask_shop.py", folder)
    with real_programs.postgresql() as database, socket.create_server(("127.0.0.1", 0)) as listener:
        env = {**os.environ, "PGHOST": str(database.folder), "PGUSER": "test",
               "PGDATABASE": "postgres"}
        gunicorn = [PYTHON, "-m", "gunicorn", "--threads", 4, "--bind",
                    f"fd://{listener.fileno()}", "flask_shop:app"]
        with started(gunicorn, folder, env=env, pass_fds=[listener.fileno()],
                     **UNPRIVILEGED) as server, started(
                [PYTHON, shop, listener.getsockname()[1]], folder) as customers:
            replies = io_counter(customers.pid, "syscw")
            wait_until(lambda: replies() > 10, "the shop answers")
            children = Path(f"/proc/{server.pid}/task/{server.pid}/children")
            yield int(children.read_text()), replies


def speeds(title: str, load: Callable) -> None:
    with open_folder() as folder:
        tools = {name: make(folder) for name, make in {NO_TOOL: Nothing, **TOOLS}.items()}
        trials = {name: speed.Trials(tool, 45 * SCALE) for name, tool in tools.items()}
        speed.take_turns(load(folder), trials)
        for name, each in trials.items():
            print(f"Speed kept, {title}: {name:<26} {speed.describe(each)}", flush=True)


PARTS = {"overlap": overlap, "impossible": impossible, "brief": brief,
         "deep": partial(speeds, "50 frames deep", deep_script),
         "flask": partial(speeds, "Flask", flask_shop)}


def python(_: object) -> None:
    for part in PARTS.values():
        part()


if __name__ == "__main__":
    run_chosen_parts(__doc__, PARTS, TOOLS)
