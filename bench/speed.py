"""How much of its speed a load keeps while a tool watches it, with a 95% interval.

The load never stops. Each trial compares a watched window with the unwatched ones on either side,
so that drift cancels, and trials go on until the interval is narrow or the time is up.
"""
import argparse
import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from measuring import Interval, mean_interval, rate
from harness import open_folder
from loads import LOADS
from tools import DWELL_BPF, NO_TOOL, TOOLS, DidNotRun, Tool, cpu_seconds, tool_named

ALONE_S, WATCHED_S, RECOVERY_S = 0.2, 0.4, 0.1
# Trials take these in turn. Their windows then cover one whole period of dwell's checkpoints.
SETTLE_S = (0.3, 0.7)
PRECISION = 0.01
LEAST_TRIALS, LEAST_TO_STOP_EARLY = 4, 20


@dataclass
class Trials:
    tool: Tool
    budget_s: float
    spent_s: float = 0
    speeds: list[float] = field(default_factory=list)
    cores: list[float] = field(default_factory=list)  # that the tool's own processes took
    failure: DidNotRun | None = None

    def speed_kept(self) -> Interval:
        return Interval(*map(math.exp, mean_interval([math.log(each) for each in self.speeds])))

    def are_enough(self) -> bool:
        if self.failure:
            return True
        if len(self.speeds) < LEAST_TRIALS or len(self.speeds) % len(SETTLE_S):
            return False
        low, _, high = self.speed_kept()
        is_precise = len(self.speeds) >= LEAST_TO_STOP_EARLY and high - low <= 2 * PRECISION
        return is_precise or self.spent_s >= self.budget_s

    def add(self, pid: int, progress: Callable[[], int]) -> None:
        began = time.perf_counter()
        before = rate(progress, ALONE_S)
        with self.tool.watching(pid) as watcher:
            time.sleep(SETTLE_S[len(self.speeds) % len(SETTLE_S)])
            used_s, start = cpu_seconds(watcher), time.perf_counter()
            watched = rate(progress, WATCHED_S)
            self.cores.append((cpu_seconds(watcher) - used_s) / (time.perf_counter() - start))
        self.tool.file.unlink(missing_ok=True)  # before it is written back, in another window
        time.sleep(RECOVERY_S)
        after = rate(progress, ALONE_S)
        if not before + watched + after:
            raise DidNotRun("the load stands still")
        # One window in which the load stood still is an outlier, and is trimmed as one.
        self.speeds.append(max(watched, 1) / max((before + after) / 2, 1))
        self.spent_s += time.perf_counter() - began


def measure(folder: Path, load: str, budgets_s: dict[str, float]) -> dict[str, Trials]:
    """The tools, by name, take turns in one run of the load."""
    trials = {name: Trials(tool_named(name, folder), each) for name, each in budgets_s.items()}
    take_turns(LOADS[load](folder), trials)
    return trials


def take_turns(load: AbstractContextManager, trials: dict[str, Trials]) -> None:
    with load as (pid, progress):
        time.sleep(1)
        while unfinished := [each for each in trials.values() if not each.are_enough()]:
            chosen = min(unfinished, key=lambda each: each.spent_s / each.budget_s)
            try:
                chosen.add(pid, progress)
            except DidNotRun as reason:
                chosen.failure = reason


def describe(trials: Trials) -> str:
    if trials.failure:
        return f"did not run: {trials.failure}"
    low, middle, high = trials.speed_kept()
    return (f"{middle:.3f} ({low:.3f} to {high:.3f}) in {len(trials.speeds)} trials, "
            f"{sum(trials.cores) / len(trials.cores):.1%} of a core"
            + (f"; wider than ±{PRECISION:.0%}" if high - low > 2 * PRECISION else ""))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--load", action="append", choices=LOADS, help="by default, each")
    parser.add_argument("--tool", action="append", help=(
        f"one of: {'; '.join(TOOLS)}. Or a variant, such as 'DWELL_BPF_FLOOR=empty dwell', "
        f"'dwell --timeline=off' or '../old/dwell'. By default, '{NO_TOOL}' and '{DWELL_BPF}'"))
    parser.add_argument("--seconds", type=float, default=45, help="the most for each figure")
    args = parser.parse_args()
    with open_folder() as folder:
        for load in args.load or LOADS:
            budgets_s = dict.fromkeys(args.tool or (NO_TOOL, DWELL_BPF), args.seconds)
            for name, trials in measure(folder, load, budgets_s).items():
                print(f"{load:<11} {name:<32} {describe(trials)}", flush=True)


if __name__ == "__main__":
    main()
