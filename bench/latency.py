"""How right `dwell requests` is, against the clients' own clocks, and how fast."""
import json

from measuring import elapsed, rounds, show
from harness import Dwell, truths, workload

ROUNDS = rounds(5)
SECONDS = 3
CAUSES = {"compact", "rebuild_cache"}


def first_service(dwell: Dwell, *args: str) -> dict:
    return json.loads(dwell.run("requests", "--json", *args).stdout)["services"][0]


def share_of(group: dict, functions: set[str]) -> float:
    return sum(row["seconds"] for row in group["path"]
               if functions & set(row["stack"])) / group["seconds"]


def measure_service(dwell: Dwell, model: str) -> dict[str, float]:
    truth = truths(dwell.record("--", workload("service"), model, SECONDS).stdout)
    service = first_service(dwell, "--slower-than", "15ms")
    slow, picked = service["slow"], first_service(dwell)["slow"]
    return {"requests, of the clients' count": service["count"] / truth["requests"],
            "those over 15 ms, of theirs": slow["count"] / truth["over_15ms"],
            "the seconds of those, of theirs": slow["seconds"] / truth["seconds_over_15ms"],
            "those seconds on the two causes": share_of(slow, CAUSES),
            "those seconds on render": share_of(slow, {"render"}),
            "the tail that dwell picks, on the causes": share_of(picked, CAUSES),
            "the tail that dwell picks, on render": share_of(picked, {"render"})}


def slow_requests(dwell: Dwell) -> None:
    for model in ("threads", "pool", "loop"):
        runs = [measure_service(dwell, model) for _ in range(ROUNDS)]
        for label in runs[0]:
            show(f"service {model}: {label}", [run[label] for run in runs], "{:.1%}")


def one_stall(dwell: Dwell) -> None:
    for manner in ("run", "sleep"):
        shares, slowdowns = [], []
        for _ in range(ROUNDS):
            dwell.record("--", workload("stall"), manner)
            shares.append(share_of(first_service(dwell)["slowest"][0], {"stall"}))
            slowdowns.append(elapsed(lambda: dwell.run("requests"))
                             / elapsed(lambda: dwell.run("why")))
        show(f"stall {manner}: the slowest of 100,000, on stall", shares, "{:.1%}")
        show(f"stall {manner}: time of requests over that of why", slowdowns)
