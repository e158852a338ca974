"""What dwell costs and how right it is, beside its peers. docs/overhead.md has the method."""
import os
import shutil
import subprocess
import time
from collections import defaultdict
from contextlib import contextmanager

import overhead_page
import reading
from measuring import elapsed, rounds
from harness import UNPRIVILEGED, open_folder, overlap, truths, wait_until, workload
from loads import FOREVER, LOADS
from real_programs import started
from tools import (ACCURATE_PERF, DWELL_BPF, ENGINES, FLOORS, NO_TOOL, PEERS, TOOLS, DidNotRun,
                   DwellTool, Perf, cpu_seconds, resident_mb)

SETTLE_S, BURST_S, ALONE_S = 0.4, 0.4, 0.2
SWEEP_S = 0.8  # a shorter burst would always miss the bpf engine's sweep, or always meet it


def rate(read, seconds):
    before, start = read(), time.perf_counter()
    time.sleep(seconds)
    return (read() - before) / (time.perf_counter() - start)


def burst(tool, pid, progress, seconds):
    """The load's speed while it is watched, and the share of a core that the tool takes."""
    with tool.watching(pid) as watcher:
        time.sleep(SETTLE_S)
        before, start = cpu_seconds(watcher), time.perf_counter()
        speed = rate(progress, seconds)
        cores = (cpu_seconds(watcher) - before) / (time.perf_counter() - start)
    tool.file.unlink(missing_ok=True)  # before it is written back, during another's burst
    return speed, cores


def speeds(results, folder, load):
    close_calls = [NO_TOOL, DWELL_BPF, *(FLOORS if load != "CPU-bound" else ())]
    order = [*close_calls, *list(ENGINES)[1:], *close_calls, *PEERS]
    with LOADS[load](folder) as (pid, progress):
        time.sleep(1)
        before = rate(progress, ALONE_S)
        for turn in range(rounds(4)):
            for name in order[turn % len(order):] + order[:turn % len(order)]:
                try:
                    speed, cores = burst(TOOLS[name](folder), pid, progress,
                                         SWEEP_S if name in close_calls else BURST_S)
                except DidNotRun as reason:
                    results["speed", load, name].append(reason)
                    results["cpu", load, name].append(reason)
                    continue
                after = rate(progress, ALONE_S)
                results["speed", load, name].append(speed / ((before + after) / 2))
                results["cpu", load, name].append(cores)
                before = after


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
        for part, *args in [*((speeds, load) for load in LOADS), (accuracy,), (sizes,), (swarm,),
                            (parked,)]:
            seconds = elapsed(lambda: part(results, folder, *args))
            print("Measured", part.__name__, *args, f"in {seconds:.0f} s", flush=True)
    results["start"] = [elapsed(lambda: dwell.record("true")) for _ in range(rounds(11))]
    results.update(reading.measure(dwell))
    overhead_page.publish(results)
