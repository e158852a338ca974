"""Prints the results of `production`, and writes them into docs/overhead.md and its chart."""
import os
import platform
import re
from pathlib import Path

import chart
from measuring import SCALE, Interval, quartiles
from harness import ROOT
from loads import LOADS
from tools import DWELL_BPF, DWELL_PERF, ENGINES, NO_TOOL, PEERS, TOOLS, DidNotRun

DOCS = Path(os.environ.get("DWELL_BENCH_DOCS", ROOT / "docs"))
AT_LEAST, AT_MOST = 1, -1
SPEED, SHARE, SECONDS, TIMES, MB = "{:.3f}", "{:.1%}", "{:.2f} s", "{:,.1f}×", "{:.0f} MB"
SPEED_TARGETS = {"pingpong": 0.87, "Redis": 0.97, "PostgreSQL": 0.97, "CPU-bound": 0.99}
TARGETS = [
    *((f"Speed kept: {load}", ("speed", load, DWELL_BPF), SPEED, AT_LEAST, target)
      for load, target in SPEED_TARGETS.items()),
    ("Overlap: `mixed 5`", ("overlap", "mixed 5", DWELL_BPF), SHARE, AT_LEAST, 0.99),
    ("Overlap: `mixed 5 20`", ("overlap", "mixed 5 20", DWELL_BPF), SHARE, AT_LEAST, 0.98),
    ("Overlap: `periodic`", ("overlap", "periodic", DWELL_BPF), SHARE, AT_LEAST, 0.98),
    ("The same with the perf engine", ("overlap", "periodic", DWELL_PERF), SHARE, AT_LEAST, 0.95),
    ("2,000 waking threads: lost samples", "swarm lost", "{:.0f}", AT_MOST, 0),
    ("The same: recorder's share of a core", "swarm cpu", SHARE, AT_MOST, 0.1),
    ("The same: overlap of `mixed 5` beside them", "swarm overlap", SHARE, AT_LEAST, 0.95),
    ("10,000 parked threads: recorder's share of a core", "parked cpu", SHARE, AT_MOST, 0.01),
    ("The same: its memory", "parked memory", MB, AT_MOST, 150),
    *((f"File smaller than accurate perf's: `{load}`", ("smaller", load), "{:,.0f}×", AT_LEAST, 100)
      for load in ("mixed 5", "pingpong")),
    ("`record -- true`", "start", SECONDS, AT_MOST, 0.25),
    ("`report` on a million samples", "report", SECONDS, AT_MOST, 1),
    ("The same with `--json`", "report json", SECONDS, AT_MOST, 1),
    ("`report` on ten million: time against that", "tenfold time", TIMES, AT_MOST, 11),
    ("`report` on a million: memory", "report memory", MB, None, None),
    ("`report` on ten million: memory against that", "tenfold memory", TIMES, None, None),
]


def spread(values):
    """An interval as it is; else the quartiles of the runs that gave a value, or None."""
    if isinstance(values, Interval):
        return values
    numbers = [value for value in values if not isinstance(value, DidNotRun)]
    return quartiles(numbers) if numbers else None


def figure(values, form):
    if not spread(values):
        return f"did not run: {values[0]}".replace("|", "/") if values else ""
    low, middle, high = map(form.format, spread(values))
    return middle if low == high else f"{middle} ({low}–{high})"


def is_better(values, others, direction):
    """Whether even the worse end of one's spread is better than the better end of the other's."""
    ours, theirs = spread(values), spread(others)
    return bool(ours and theirs) and (min(direction * value for value in ours) >
                                      max(direction * value for value in theirs))


def verdict(values, direction, target):
    if not direction or not spread(values):
        return ""
    low, middle, high = (direction * value >= direction * target for value in spread(values))
    return ("Met" if middle else "**Missed**") + ("" if low == high else ", within the noise")


def table(heading, rows):
    return "\n".join("| " + " | ".join(row) + " |"
                     for row in [heading, ["---"] * len(heading), *rows])


def target_table(results):
    return table(["dwell, with default settings", "Result", "Target", "Verdict"], [
        [label, figure(results[key], form),
         {AT_LEAST: "≥ ", AT_MOST: "≤ "}[direction] + form.format(target) if direction else "",
         verdict(results[key], direction, target)]
        for label, key, form, direction, target in TARGETS])


def comparison(results, measure, loads, names, form, direction):
    def is_hidden(load, name):
        values, floor = results[measure, load, name], results[measure, load, NO_TOOL]
        return (measure == "speed" and name != NO_TOOL and spread(values) and
                not is_better(floor, values, AT_LEAST))

    def cell(load, name):
        values = results[measure, load, name]
        text = figure(values, form)
        if (name in PEERS and not is_hidden(load, DWELL_BPF) and
                is_better(values, results[measure, load, DWELL_BPF], direction)):
            text = f"**{text}**"
        return text + (" ≈" if is_hidden(load, name) else "")

    return table(["Tool", *loads], [[name, *(cell(load, name) for load in loads)]
                                    for name in names])


def machine():
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    virtual = ", virtual" if "hypervisor" in Path("/proc/cpuinfo").read_text() else ""
    memory_gb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    kernel = re.match(r"\d+\.\d+", platform.release())[0]
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    return (f"Measured on {os.cpu_count()} CPUs ({cpu[1] if cpu else platform.machine()}{virtual}) "
            f"with {memory_gb:.0f} GB, Linux {kernel} and\n"
            f"{system}, at `DWELL_BENCH_SCALE={SCALE:g}`.")


def publish(results):
    watchers = [*ENGINES, *PEERS]
    sections = {
        "machine": machine(),
        "targets": target_table(results),
        "speed": comparison(results, "speed", LOADS, TOOLS, SPEED, AT_LEAST),
        "cpu": comparison(results, "cpu", LOADS, watchers, SHARE, AT_MOST),
        "overlap": comparison(results, "overlap", ["mixed 5", "mixed 5 20"], watchers, SHARE,
                              AT_LEAST),
    }
    page = (ROOT / "docs/overhead.md").read_text()
    for name, text in sections.items():
        print(f"\n{name.upper()}\n{text}", flush=True)
        head, _, tail = page.split(f"<!-- {name} -->")
        page = f"{head}<!-- {name} -->\n\n{text}\n\n<!-- {name} -->{tail}"
    (DOCS / "overhead.md").write_text(page)
    panels = {load: {name: spread(results["speed", load, name]) for name in [NO_TOOL, *watchers]}
              for load in LOADS}
    (DOCS / "overhead.svg").write_text(chart.bars("Speed kept while watched", panels, ENGINES))
