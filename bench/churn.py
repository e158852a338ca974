"""Whether a long recording keeps its memory and its file in bounds."""
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import measuring  # noqa: F401 (it puts the harness on the path)
from harness import DWELL, ROOT, truths

SECONDS, EARLY_SECONDS, WINDOW_SECONDS = 600, 120, 20
MAX_BYTES = 4 << 20
CPU_SHARE = 0.3


def resident_mb(pid):
    """Of the recorder and its symbol worker."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    texts = [Path(f"/proc/{each}/status").read_text() for each in (pid, *children)]
    ours = [texts[0], *(text for text in texts[1:] if "dwell-symbols" in text)]
    return sum(int(re.search(r"VmRSS:\s*(\d+)", text)[1]) for text in ours) / 1024


def churn(dwell):
    """DWELL_BENCH_ENGINE chooses the engine."""
    engine = os.environ.get("DWELL_BENCH_ENGINE", "auto")
    command = [sys.executable, ROOT / "tests/e2e/churning.py", str(SECONDS + 2), str(CPU_SHARE)]
    recorder = subprocess.Popen(
        [DWELL, "record", "-q", "--engine", engine, "--max-size", str(MAX_BYTES), "--", *command],
        cwd=dwell.folder, stdout=subprocess.PIPE, text=True)
    dwell.wait_until_recording()
    start, memory, largest = time.monotonic(), {}, 0
    while (now := time.monotonic() - start) < SECONDS - 1:
        largest = max(largest, dwell.file.stat().st_size)
        if int(now) not in memory:
            memory[int(now)] = resident_mb(recorder.pid)
        time.sleep(0.05)
    rounds = truths(recorder.communicate()[0])["rounds"]

    def memory_at(end):
        return statistics.median(mb for at, mb in memory.items() if 0 <= end - at < WINDOW_SECONDS)

    report = dwell.report()
    print(f"churn, {report['engine']}: {2 * rounds:.0f} processes and {rounds:.0f} threads")
    print("churn: MB by the minute", *(f"{memory_at(at):.1f}" for at in range(60, SECONDS + 1, 60)))
    growth = memory_at(SECONDS) / memory_at(EARLY_SECONDS)
    print(f"churn: memory at the end, of that at 2 minutes: {growth:.3f}")
    print(f"churn: largest file, of --max-size: {largest / MAX_BYTES:.3f}; "
          f"it ends with {report['duration_s']:.0f} s")
    if recorder.returncode or growth > 1.1 or largest > MAX_BYTES:
        sys.exit("churn: out of bounds")
