"""How often `dwell diff` cries wolf, and how often it finds a real change."""
import json
import os

import measuring  # noqa: F401, for the path
from harness import workload

COMPARISONS = 20
RUNS = 8


def significant(result):
    return [row for table in ("totals", "counters", "changes", "switches", "objects")
            for row in result[table] if row["significant"]]


def diffing(dwell):
    """Each round records the same program in two cells, and a slower `solve` in a third."""
    idle_input, its_writer = os.pipe()
    alarms = found = 0
    for turn in range(COMPARISONS):
        dwell.run("sweep", "-o", turn, "--runs", RUNS, "--seed", turn + 1, "-L", "extra", "0,00,20",
                  "--stdin", f"/proc/{os.getpid()}/fd/{idle_input}", "--", workload("console"), 500,
                  "{extra}")

        def diff(cell):
            sides = (f"{turn}/extra=0", f"{turn}/extra={cell}")
            return json.loads(dwell.run("diff", "--json", *sides).stdout)

        equal, slower = diff("00"), diff("20")
        others = [row for row in equal["environment"] if row["key"] != "command"]
        alarms += bool(significant(equal) or others or equal["causes"])
        found += {row["function"] for row in significant(slower) if "function" in row} == {"solve"}
    os.close(idle_input)
    os.close(its_writer)
    print(f"diff: equal programs that were said to differ   {alarms} of {COMPARISONS}")
    print(f"diff: a 20% slower solve found, and alone       {found} of {COMPARISONS}")
