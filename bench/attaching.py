"""How long it takes to dump a process, and to attach to large ones and to many."""
import contextlib
import shutil
import subprocess
import sys
from pathlib import Path

from measuring import elapsed, interleaved, ratios, show
from harness import Dwell, open_folder, workload

THREADS = 2000
MAPPINGS = 10000
PROCESSES = 500

# Each is of a page of one file, at offset 0 so that no two merge.
MAPPER = """
import ctypes, mmap, os, signal, sys
libc, file = ctypes.CDLL(None), os.open(sys.executable, os.O_RDONLY)
for _ in range(int(sys.argv[1])):
    libc.mmap(None, 4096, mmap.PROT_READ | mmap.PROT_EXEC, mmap.MAP_PRIVATE, file, None)
print(flush=True)
signal.pause()
"""


@contextlib.contextmanager
def running(*argv, copies=1, **options):
    """Gives the pids, with commas, once each process has printed a line."""
    processes = []
    try:
        for _ in range(copies):
            processes.append(subprocess.Popen(list(map(str, argv)), stdout=subprocess.PIPE,
                                              cwd="/", **options))
        for process in processes:
            process.stdout.readline()
            process.stdout.close()
        yield ",".join(str(process.pid) for process in processes)
    finally:
        for process in processes:
            process.kill()
            process.wait()


def timed(*argv, **options):
    return lambda: elapsed(lambda: subprocess.run(list(map(str, argv)), check=True,
                                                  capture_output=True, **options))


def dumping(dwell):
    with running(workload("parked"), 1000) as small, running(workload("parked"), 10000) as large:
        values = interleaved(7, small=timed(dwell.program, "stacks", small),
                             large=timed(dwell.program, "stacks", large),
                             peer=timed("eu-stack", "-p", small))
    show("stacks: parked 1000", values["small"], "{:.3f} s")
    show("stacks: parked 10000", values["large"], "{:.3f} s")
    show("eu-stack: parked 1000", values["peer"], "{:.3f} s")
    show("stacks: times as fast as eu-stack", ratios(values["peer"], values["small"]), "{:.1f}")
    show("stacks: cost of ten times the threads", ratios(values["large"], values["small"]),
         "{:.1f}")


def code_mappings(pids):
    return sum(line.split()[1][2] == "x" for pid in pids.split(",")
               for line in Path(f"/proc/{pid}/maps").read_text().splitlines())


def compare(label, recorders, baseline, target, units):
    """The time that `record -p PIDS -- true` takes on the target, beyond that on the baseline."""
    def extra(argv, options):
        small, large = (timed(*argv, "-p", pids, "--", "true", **options)
                        for pids in (baseline, target))
        return lambda: large() - small()

    values = interleaved(7, **{name: extra(*recorder) for name, recorder in recorders.items()})
    for name, seconds in values.items():
        for unit, count in units.items():
            show(f"{label}, {name}: per {unit}", [1e6 * value / count for value in seconds],
                 "{:.1f} us")


def attaching(dwell):
    with open_folder() as folder, contextlib.ExitStack() as stack:
        nobody = Dwell(folder, unprivileged=True)
        parked = nobody.adopt(workload("parked"))
        recorders = {}
        for name, user in (("bpf", dwell), ("no root", nobody)):
            options = {"cwd": user.folder, **user.user}
            for workers in (1, 2):
                recorders[f"{name}, --workers {workers}"] = (
                    [user.program, "record", "-q", "--workers", workers], options)
        if shutil.which("perf"):
            # Its thread for BPF events ends only on a whole second, which would hide the rest.
            perf = ["perf", "record", "-q", "--no-bpf-event", "--no-buildid", "-e", "cpu-clock"]
            recorders["perf record"] = (perf, {"cwd": dwell.folder})
        else:
            print("perf is not installed, so there is nothing to compare with")

        def start(*argv, copies=1):
            return stack.enter_context(running(*argv, copies=copies, **nobody.user))

        one = start(parked, 1)
        compare(f"{THREADS} threads", recorders, one, start(parked, THREADS), {"thread": THREADS})
        compare(f"{MAPPINGS} mappings", recorders, start(sys.executable, "-c", MAPPER, 0),
                start(sys.executable, "-c", MAPPER, MAPPINGS), {"mapping": MAPPINGS})
        many = start(parked, 1, copies=PROCESSES)
        compare(f"{PROCESSES} processes", recorders, one, many,
                {"thread": 2 * PROCESSES, "mapping": code_mappings(many)})
