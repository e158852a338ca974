"""How right `dwell why` is, and how fast."""
import json

from measuring import elapsed, interleaved, show
from harness import total, truths, workload

ROUNDS = 5
CHAIN_ROUNDS = 50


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


def prediction(dwell):
    def run(halved, key, *args):
        def measure():
            dwell.record("--", workload("chain"), CHAIN_ROUNDS, halved)
            return why(dwell, *args)[key]
        return measure

    for function in ("encode", "seek_record", "bystander"):
        values = interleaved(3 * ROUNDS, real=run(function, "wall_s"),
                             predicted=run("none", "predicted_wall_s", "--cut", f"{function}=50"))
        show(f"chain: {function} halved, predicted against real",
             [predicted / real - 1 for predicted, real in zip(values["predicted"], values["real"])],
             "{:+.1%}")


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
