"""Warm unwinding against libdwfl, on the same copies of the stacks of real programs."""
import subprocess

from measuring import ratios, show
from frozen_programs import NAMES, frozen
from harness import BUILD


def unwinding(dwell):
    for name in NAMES:
        with frozen(name) as pids:
            output = subprocess.run([BUILD / "bench" / "bench_unwinding", *map(str, pids)],
                                    check=True, text=True, stdout=subprocess.PIPE).stdout
        stacks, frames, ours, theirs = zip(*(map(float, line.split())
                                             for line in output.splitlines()))
        show(f"{name}: {stacks[0]:.0f} stacks of {frames[0] / stacks[0]:.0f} frames, dwell", ours,
             "{:.0f} ns")
        show(f"{name}: libdwfl", theirs, "{:.0f} ns")
        show(f"{name}: times as fast", ratios(theirs, ours), "{:.0f}")
