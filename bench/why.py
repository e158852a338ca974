"""How right `dwell why` is, and how fast."""
import json

from measuring import elapsed, interleaved, ratios, rounds, show
from harness import Dwell, total, truths, workload

ROUNDS = 5
CHAIN_ROUNDS = 50
SHAPES = ("serial", "deadline", "relative", "consumer", "bounded", "join", "crowd", "lock",
          "barrier")


def why(dwell, *args):
    return json.loads(dwell.run("why", "--json", *args).stdout)


def critical_path(dwell):
    values = {}
    for _ in range(ROUNDS):
        truth = truths(dwell.record("--", workload("chain"), 4 * CHAIN_ROUNDS).stdout)
        answer = why(dwell)
        for function in ("seek_record", "encode"):
            seconds = sum(part["seconds"] for part in answer["path"] if function in part["stack"])
            values.setdefault(f"{function} on the path, of its true time", []).append(
                seconds / truth[function])
        values.setdefault("bystander and idle threads on the path", []).append(
            sum(part["seconds"] for part in answer["path"]
                if part["thread"] in ("bystander", "idle")) / answer["wall_s"])
    for label, shares in values.items():
        show(f"chain: {label}", shares, "{:.1%}")


def prediction(dwell: Dwell) -> None:
    """Bounds from one run, as shares of the time of a run in which the work is really left out."""
    def compare(label: str, cut: str, whole: tuple, reduced: tuple) -> None:
        def answer(command: tuple, *args: str) -> dict:
            dwell.record("--", *command)
            return why(dwell, *args)

        values = interleaved(rounds(ROUNDS), real=lambda: answer(reduced)["wall_s"],
                             predicted=lambda: answer(whole, "--cut", cut))
        for bound in ("low", "high"):
            bounds = [one[f"predicted_{bound}_s"] for one in values["predicted"]]
            show(f"{label}: {bound} bound, of the real time", ratios(bounds, values["real"]),
                 "{:.0%}")

    chain = (workload("chain"), CHAIN_ROUNDS)
    for function in ("encode", "seek_record", "bystander"):
        compare(f"chain, {function} halved", f"{function}=50", chain, (*chain, function))
    for shape in SHAPES:
        gains = (workload("gains"), shape)
        compare(f"gains {shape}", "hot=90", gains, (*gains, 90))


def million_switches(dwell):
    seconds, switches = 1, 0
    while switches < 1e6:
        seconds *= 1.1e6 / switches if switches else 1
        dwell.record("--timeline=full", "--", workload("pingpong"), seconds)
        switches = total(dwell.report(), "switches")
    answer = why(dwell)
    print(f"pingpong: {switches:,} switches, {dwell.file.stat().st_size / 1e6:.1f} MB, "
          f"{answer['untraced_s'] / answer['wall_s']:.1%} of the path untraced")
    for args in ((), ("--cut", "echo=50")):
        show(" ".join(("why", *args)),
             [elapsed(lambda: dwell.run("why", *args)) for _ in range(ROUNDS)], "{:.2f} s")
