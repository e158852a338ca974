"""How long `dwell report` takes on a real recording of PostgreSQL, repeated to make it long."""
import subprocess

from measuring import interleaved, ratios, rounds
from harness import BUILD
from real_programs import record_program


def measure(dwell):
    record_program(dwell, "postgresql")
    for name, samples in {"small": 10**6, "large": 10**7}.items():
        subprocess.run([BUILD / "bench/bench_replay", dwell.file, name, str(samples)],
                       cwd=dwell.folder, check=True)

    def report(*args):
        def seconds_and_mb():
            usage = dwell.run("report", *args, prefix=["time", "-f", "%e %M"],
                              stdout=subprocess.DEVNULL).stderr.split()
            return float(usage[-2]), int(usage[-1]) * 1024 / 1e6
        return seconds_and_mb

    runs = interleaved(rounds(3), text=report("small"), json=report("--json", "small"),
                       large=report("large"))
    seconds, mb = ({name: [run[at] for run in runs[name]] for name in runs} for at in (0, 1))
    return {"report": seconds["text"], "report json": seconds["json"], "report memory": mb["text"],
            "tenfold time": ratios(seconds["large"], seconds["text"]),
            "tenfold memory": ratios(mb["large"], mb["text"])}
