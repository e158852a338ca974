"""What dwell costs and how right it is, beside its peers. docs/overhead.md has the method."""
import os
import shutil
import subprocess
import time
from collections import defaultdict
from contextlib import contextmanager

import overhead_page
import reading
import speed
from measuring import SCALE, elapsed, rate, rounds
from harness import UNPRIVILEGED, open_folder, overlap, seconds_in, truths, wait_until, workload
from loads import FOREVER, LOADS
from real_programs import started
from tools import (ACCURATE_PERF, DWELL_BPF, DWELL_PERF, ENGINES, FLOORS, NO_TOOL, PEERS, TOOLS,
                   DidNotRun, DwellTool, Perf, cpu_seconds, resident_mb)

SWEEP_S = 0.8
# The most seconds for each figure of speed kept. Other tools get 8.
BUDGETS_S = {NO_TOOL: 60, DWELL_BPF: 60, **dict.fromkeys(FLOORS, 20)}


def speeds(results, folder, load):
    budgets_s = {name: BUDGETS_S.get(name, 8) * SCALE for name in TOOLS
                 if load != "CPU-bound" or name not in FLOORS}
    for name, trials in speed.measure(folder, load, budgets_s).items():
        results["speed", load, name] = [trials.failure] if trials.failure else trials.speed_kept()
        results["cpu", load, name] = [trials.failure] if trials.failure else trials.cores


@contextmanager
def held_back(folder, name, *args):
    """A workload that starts once it is given a line, so that a tool can attach first."""
    argv = ["sh", "-c", 'read go && exec "$@"', "sh", shutil.copy(workload(name), folder), *args]
    with subprocess.Popen(list(map(str, argv)), cwd=folder, stdin=subprocess.PIPE, text=True,
                          stdout=subprocess.PIPE, **UNPRIVILEGED) as process:
        yield process


def watch_whole(tool, name, seconds, *args):
    """Watches a workload for that long, and returns what it measured of that time."""
    if isinstance(tool, Perf):
        return truths(tool.launch(workload(name), seconds, *args))
    lingers = tool.needs_living_target
    with held_back(tool.folder, name, seconds + (1 if lingers else 0), *args) as process:
        with tool.watching(process.pid):
            print(file=process.stdin, flush=True)
            time.sleep(seconds) if lingers else process.wait()
        truth = truths(process.stdout.read())
    part = seconds / truth["wall"] if lingers else 1
    return {key: part * value for key, value in truth.items()}


def accuracy(results, folder):
    for label, args in {"mixed 5": (), "mixed 5 20": (20,)}.items():
        for name in [DWELL_BPF, *ENGINES, *PEERS, DWELL_BPF] * rounds(1):
            tool = TOOLS[name](folder)
            try:
                truth = watch_whole(tool, "mixed", 5, *args)
                results["bytes", label, name].append(tool.file.stat().st_size)
                results["overlap", label, name].append(overlap(tool.stacks(truth["wall"]), truth))
            except DidNotRun as reason:
                results["overlap", label, name].append(reason)


def lock_on(results, folder):
    """A sampler that fell into step with `periodic` would see one of its functions too often."""
    for name in [DWELL_BPF, DWELL_PERF] * rounds(3):
        tool = TOOLS[name](folder)
        truth = watch_whole(tool, "periodic", 4, 499)
        rows = tool.stacks(4)
        shared = sum(min(seconds_in(rows, function), truth[function]) for function in truth)
        results["overlap", "periodic", name].append(shared / sum(truth.values()))


def sizes(results, folder):
    for name in [DWELL_BPF, ACCURATE_PERF] * rounds(1):
        tool = TOOLS[name](folder)
        try:
            watch_whole(tool, "pingpong", 3)
            results["bytes", "pingpong", name].append(tool.file.stat().st_size)
        except DidNotRun as reason:
            results["bytes", "pingpong", name].append(reason)
        tool.file.unlink(missing_ok=True)
    for load in ("mixed 5", "pingpong"):
        theirs = results["bytes", load, ACCURATE_PERF] or results["overlap", load, ACCURATE_PERF]
        results["smaller", load] = [
            size if isinstance(size, DidNotRun) else size / ours
            for size, ours in zip(theirs, results["bytes", load, DWELL_BPF])]


@contextmanager
def crowd(folder, name, threads, *args):
    with started([workload(name), threads, *args], folder) as process:
        wait_until(lambda: len(os.listdir(f"/proc/{process.pid}/task")) > threads, "all started")
        yield process.pid


def swarm(results, folder):
    tool = DwellTool(folder)
    with crowd(folder, "swarm", 2000, 20, FOREVER) as pid:
        for _ in range(rounds(3)):
            with held_back(folder, "mixed", 5) as mixed, tool.watching(pid, mixed.pid) as watcher:
                time.sleep(1)
                before = cpu_seconds(watcher)
                truth = truths(mixed.communicate("\n")[0])
                results["swarm cpu"].append((cpu_seconds(watcher) - before) / truth["wall"])
            results["swarm overlap"].append(overlap(tool.stacks(truth["wall"]), truth))
            results["swarm lost"].append(tool.dwell.report("--limit", 1, tool.file)["lost_samples"])


def parked(results, folder):
    with crowd(folder, "parked", 10000) as pid, DwellTool(folder).watching(pid) as watcher:
        time.sleep(3)
        for _ in range(rounds(3)):
            results["parked cpu"].append(rate(lambda: cpu_seconds(watcher), 3 * SWEEP_S))
            results["parked memory"].append(resident_mb(watcher))


def production(dwell):
    results = defaultdict(list)
    with open_folder() as folder:
        for part, *args in [*((speeds, load) for load in LOADS), (accuracy,), (lock_on,),
                            (sizes,), (swarm,), (parked,)]:
            seconds = elapsed(lambda: part(results, folder, *args))
            print("Measured", part.__name__, *args, f"in {seconds:.0f} s", flush=True)
    results["start"] = [elapsed(lambda: dwell.record("true")) for _ in range(rounds(11))]
    results.update(reading.measure(dwell))
    overhead_page.publish(results)
