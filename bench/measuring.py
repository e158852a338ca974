"""What the benchmarks share: interleaved runs, and their medians."""
import os
import statistics
import sys
import time
from pathlib import Path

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


def quartiles(values):
    return statistics.quantiles(values, method="inclusive") if values[1:] else values * 3


def show(label, values, form="{:.2f}"):
    """The median, and the quartiles around it."""
    low, middle, high = map(form.format, quartiles(values))
    print(f"{label:<58} {middle:>9}  ({low} to {high})", flush=True)
