"""What recording costs, and how right it is."""
import shutil
import subprocess

from measuring import elapsed, interleaved, ratios, show
from harness import DWELL, overlap, truths, workload


def pingpong(dwell):
    def speed(*prefix):
        return lambda: truths(subprocess.run(
            [*prefix, workload("pingpong"), "0.5"], cwd=dwell.folder, check=True, text=True,
            capture_output=True).stdout)["trips_per_second"]

    contenders = {"alone": speed(), "dwell": speed(DWELL, "record", "--")}
    if shutil.which("perf"):
        contenders["perf"] = speed("perf", "record", "--call-graph", "dwarf", "--")
    values = interleaved(21, **contenders)
    for name in list(contenders)[1:]:
        show(f"pingpong: speed kept under {name}", ratios(values[name], values["alone"]))


def mixed(dwell):
    def run(*args):
        def measure():
            truth = truths(dwell.record("--", workload("mixed"), *args).stdout)
            return overlap(dwell.folded(), truth), dwell.file.stat().st_size / 1000
        return measure

    for name, values in interleaved(7, **{"mixed 5": run(5), "mixed 5 20": run(5, 20)}).items():
        show(f"{name}: overlap", [value[0] for value in values], "{:.1%}")
        show(f"{name}: file size", [value[1] for value in values], "{:.0f} KB")


def start(dwell):
    show("record -- true", [elapsed(lambda: dwell.record("true")) for _ in range(11)], "{:.2f} s")
