"""dwell on the first `node` of PATH, beside Node's own profiler."""
import os
import re
import shutil
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from measuring import SCALE, interleaved, rounds, run_chosen_parts, show
import speed
from harness import ROOT, UNPRIVILEGED, open_folder, seconds_in, truths, wait_until
from loads import io_counter
from real_programs import started
from tools import DWELL_BPF, ENGINES, NO_TOOL, Nothing, Tool

SCRIPTS = Path(__file__).with_name("scripts")
TSC = os.environ.get("DWELL_BENCH_TSC", "/usr/share/nodejs/typescript/lib/tsc.js")
UNNAMED = {"[unknown function]", "[generated code]"}
NO_STACK = {"[truncated]", "[unsampled]", "[lost]"}
PROFILING = "profiling"

Rows = list[tuple[str, list[str], float]]
TOOLS = dict(ENGINES)


def profile(name: str, script: Path, *args: object) -> tuple[dict[str, float], Rows]:
    """What the script measured of itself, and what dwell saw of its main thread."""
    with open_folder() as folder:
        tool = TOOLS[name](folder)
        if script.parent == SCRIPTS:
            script = Path(shutil.copy(script, folder))
        output = tool.dwell.record(*tool.options, "--", "node", script, *args, status=None).stdout
        pid = tool.dwell.report()["processes"][0]["pid"]
        return truths(output), tool.dwell.folded("--thread", pid)


def compare(title: str, measure: Callable[[str], dict[str, float]]) -> None:
    contenders = {name: partial(measure, name) for name in TOOLS}
    for name, runs in interleaved(rounds(3), **contenders).items():
        for figure in runs[0]:
            show(f"{title}, {figure}: {name}", [run[figure] for run in runs], "{:.3f}")


def share(rows: Rows, holds: Callable[[list[str]], object]) -> float:
    total_s = sum(seconds for _, _, seconds in rows)
    return sum(seconds for _, frames, seconds in rows if holds(frames)) / (total_s or 1)


def overlap() -> None:
    def measure(name: str) -> dict[str, float]:
        truth, rows = profile(name, SCRIPTS / "mixed.cjs", 2)
        seen = {function: seconds_in(rows, function) for function in truth}
        shared = sum(min(seen[function], truth[function]) for function in truth)
        return {"overlap": shared / max(sum(seen.values()), sum(truth.values()))}
    compare("Self-timed", measure)


def is_impossible(frames: list[str]) -> bool:
    calls = [name for name in frames if re.fullmatch(r"drive|[abc]\d", name)]
    chain = calls[-1][0]
    return calls != ["drive", *(f"{chain}{depth}" for depth in range(1, len(calls)))]


def impossible() -> None:
    def measure(name: str) -> dict[str, float]:
        rows = [row for row in profile(name, SCRIPTS / "calls.cjs", 2)[1]
                if any(re.fullmatch(r"drive|[abc]\d", frame) for frame in row[1])]
        is_marked = (UNNAMED | NO_STACK).intersection
        return {"impossible": share(rows, lambda each: not is_marked(each) and is_impossible(each)),
                "marked": share(rows, is_marked)}
    compare("Brief closures", measure)


def tsc() -> None:
    """It checks the project's own pages, and meanwhile compiles, deoptimizes and collects."""
    def measure(name: str) -> dict[str, float]:
        with open_folder() as folder:
            sources = Path(shutil.copytree(ROOT / "web", folder / "web")).rglob("*.js")
            rows = profile(name, Path(TSC), "--noEmit", "--allowJs", "--checkJs", "--target",
                           "es2022", *sources)[1]
        assert seconds_in(rows, "checkSourceFile") or name != DWELL_BPF, "tsc did not get far"
        return {"whole": 1 - share(rows, NO_STACK.intersection),
                "whole and named": 1 - share(rows, (UNNAMED | NO_STACK).intersection)}
    compare("tsc", measure)


class CpuProf(Tool):
    """The flag cannot be attached, so the load turns on the same profiler, at the same rate."""

    @contextmanager
    def watching(self, *pids: int) -> Iterator[int]:
        flag = self.folder / PROFILING
        os.kill(pids[0], signal.SIGUSR2)
        wait_until(flag.exists, "Node's profiler runs")
        yield 0  # it has no process of its own
        os.kill(pids[0], signal.SIGUSR2)
        wait_until(lambda: not flag.exists(), "Node's profiler has stopped")


@contextmanager
def steady_script(folder: Path) -> Iterator[tuple[int, Callable[[], int]]]:
    with started(["node", shutil.copy(SCRIPTS / "steady.cjs", folder), folder / PROFILING], folder,
                 **UNPRIVILEGED) as process:
        yield process.pid, io_counter(process.pid, "syscw")


def speeds() -> None:
    with open_folder() as folder:
        makers = {NO_TOOL: Nothing, DWELL_BPF: ENGINES[DWELL_BPF], "node --cpu-prof": CpuProf}
        trials = {name: speed.Trials(make(folder), 35 * SCALE) for name, make in makers.items()}
        speed.take_turns(steady_script(folder), trials)
        for name, each in trials.items():
            print(f"Speed kept, 50 frames deep: {name:<26} {speed.describe(each)}", flush=True)


PARTS = {"overlap": overlap, "impossible": impossible, "tsc": tsc, "speed": speeds}


def node(_: object) -> None:
    for part in PARTS.values():
        part()


if __name__ == "__main__":
    run_chosen_parts(__doc__, PARTS, TOOLS)
