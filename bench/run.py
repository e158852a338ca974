"""run.py [NAME...]: runs the quick benchmarks, or those named. Prints medians, with quartiles."""
import sys
import tempfile

import attaching
import churn
import diffing
import fleet
import go
import java
import latency
import node
import page
import production
import python
import stacks
import unwinding
import why
from harness import BUILD, Dwell

BENCHMARKS = {benchmark.__name__: benchmark for benchmark in (
    production.production,
    attaching.dumping,
    attaching.attaching,
    stacks.whole_stacks,
    unwinding.unwinding,
    why.critical_path,
    why.prediction,
    why.million_switches,
    latency.slow_requests,
    latency.one_stall,
    churn.churn,
    page.page,
    diffing.diffing,
    fleet.fleet,
    python.python,
    node.node,
    java.java,
    go.go,
)}
ONLY_BY_NAME = ("production", "churn", "diffing", "python", "java", "go", "node")  # minutes each

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"No benchmark {unknown.pop()}. There are: {', '.join(BENCHMARKS)}")
for name in sys.argv[1:] or [name for name in BENCHMARKS if name not in ONLY_BY_NAME]:
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        BENCHMARKS[name](Dwell(folder))
