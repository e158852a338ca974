"""What recording costs, and how right it is."""
import subprocess

from measuring import elapsed, interleaved, ratios, show
from harness import DWELL, ROOT, Dwell, open_folder, overlap, truths, workload


def pingpong(dwell):
    def speed(*prefix):
        return lambda: truths(subprocess.run(
            [*prefix, workload("pingpong"), "0.2"], cwd=dwell.folder, check=True, text=True,
            capture_output=True).stdout)["trips_per_second"]

    values = interleaved(101, alone=speed(), recorded=speed(DWELL, "record", "--"))
    show("pingpong: speed kept", ratios(values["recorded"], values["alone"]))
    show("pingpong: time per switch, alone", [0.5e6 / trips for trips in values["alone"]],
         "{:.2f} us")


def mixed(dwell):
    def run(*args):
        def measure():
            truth = truths(dwell.record("--", workload("mixed"), *args).stdout)
            return overlap(dwell.folded(), truth), dwell.file.stat().st_size / 1000
        return measure

    for name, values in interleaved(7, **{"mixed 5": run(5), "mixed 5 20": run(5, 20)}).items():
        show(f"{name}: overlap", [value[0] for value in values], "{:.1%}")
        show(f"{name}: file size", [value[1] for value in values], "{:.0f} KB")


def mixed_without_root(dwell):
    source = ROOT / "tests/workloads/mixed.c"
    subprocess.run(["gcc", "-O0", "-g", "-pthread", "-o", "mixed", source], cwd=dwell.folder,
                   check=True)

    def run(engine, program):
        def measure():
            with open_folder() as folder:
                user = Dwell(folder, True, engine)
                output = user.record(user.adopt(program), 8).stdout
                return overlap(user.folded(), truths(output))
        return measure

    contenders = {"perf": run("perf", workload("mixed")), "proc": run("proc", workload("mixed")),
                  "perf, built with -O0": run("perf", dwell.folder / "mixed")}
    for name, values in interleaved(3, **contenders).items():
        show(f"mixed 8, {name}: overlap", values, "{:.1%}")


def start(dwell):
    show("record -- true", [elapsed(lambda: dwell.record("true")) for _ in range(11)], "{:.2f} s")
