"""What the benchmarks share: interleaved runs, and their medians."""
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "e2e"))


def interleaved(rounds, **contenders):
    """Runs each function once a round, in rotating order. Returns their values by name."""
    names = list(contenders)
    values = {name: [] for name in names}
    for turn in range(rounds):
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


def show(label, values, form="{:.2f}"):
    """The median, and the quartiles around it."""
    low, middle, high = map(form.format, statistics.quantiles(values, method="inclusive"))
    print(f"{label:<58} {middle:>9}  ({low} to {high})", flush=True)
