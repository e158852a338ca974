"""What the benchmarks share: interleaved runs, and their medians."""
import argparse
import math
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "e2e"))

SCALE = float(os.environ.get("DWELL_BENCH_SCALE", 1))


def rounds(usual):
    return max(1, round(usual * SCALE))


def interleaved(count, **contenders):
    """Runs each function once a round, in rotating order. Returns their values by name."""
    names = list(contenders)
    values = {name: [] for name in names}
    for turn in range(count):
        for name in names[turn % len(names):] + names[:turn % len(names)]:
            values[name].append(contenders[name]())
    return values


def ratios(values, baseline):
    """Round by round, so that both sides of each saw the same machine."""
    return [value / base for value, base in zip(values, baseline)]


def elapsed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def rate(read: Callable[[], float], seconds: float) -> float:
    """How fast a count grows. Each reading is timed as it arrives."""
    before, start = read(), time.perf_counter()
    time.sleep(seconds)
    return (read() - before) / (time.perf_counter() - start)


class Interval(NamedTuple):
    low: float
    middle: float
    high: float


def mean_interval(values: list[float]) -> Interval:
    """The mean without the highest and lowest fifth, and Tukey and McLaughlin's 95% interval."""
    count, cut = len(values), len(values) // 5
    kept = sorted(values)[cut:count - cut]
    winsorized = [kept[0]] * cut + kept + [kept[-1]] * cut
    error = math.sqrt(statistics.variance(winsorized) * (count - 1) / len(kept) / (len(kept) - 1))
    freedom = len(kept) - 1
    student = 1.96 + 2.37 / freedom + 2.82 / freedom**2 + 2.56 / freedom**3  # Fisher's expansion
    middle = statistics.fmean(kept)
    return Interval(middle - student * error, middle, middle + student * error)


def quartiles(values):
    return statistics.quantiles(values, method="inclusive") if values[1:] else values * 3


def show(label, values, form="{:.2f}"):
    """The median, and the quartiles around it."""
    low, middle, high = map(form.format, quartiles(values))
    print(f"{label:<58} {middle:>9}  ({low} to {high})", flush=True)


def run_chosen_parts(description: str, parts: dict[str, Callable[[], None]], tools: dict) -> None:
    """A command line that names parts, and may narrow the tools that those compare."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("part", nargs="+", choices=parts)
    parser.add_argument("--tool", action="append", choices=list(tools), help="by default, each")
    args = parser.parse_args()
    for name in set(tools) - set(args.tool or tools):
        del tools[name]
    for part in args.part:
        parts[part]()
