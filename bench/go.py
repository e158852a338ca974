"""dwell on Go: parked time, whole stacks, the recorder's cost, and speed beside Go's profiler."""
import argparse
import http.client
import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

from measuring import SCALE, rate, rounds, show
import speed
from harness import BUILD, ROOT, RUNTIMES, UNPRIVILEGED, Dwell, open_folder, truths, wait_until
from known_stacks import whole_share_of
from loads import io_counter
from real_programs import started
from tools import DWELL_BPF, ENGINES, NO_TOOL, Nothing, Tool, cpu_seconds

SCRIPTS = Path(__file__).with_name("scripts")
CROWD = 100_000


def build(folder: Path, name: str) -> Path:
    """With the Go that is first on the path."""
    subprocess.run(["go", "build", "-o", folder / name, f"{name}.go"], cwd=SCRIPTS, check=True,
                   env={**os.environ, "GOCACHE": str(BUILD / "go-cache")})
    return folder / name


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def customers(folder: Path, port: int, path: str = "/") -> Iterator[Callable[[], int]]:
    """Gives a count of their requests."""
    def listens() -> bool:
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0
    wait_until(listens, "the server listens")
    with started([build(folder, "customers"), f"http://127.0.0.1:{port}{path}"], folder) as load:
        yield io_counter(load.pid, "syscw")


@contextmanager
def server(folder: Path, idlers: int) -> Iterator[tuple[int, int]]:
    """Gives its pid and port."""
    with subprocess.Popen([build(folder, "service"), "serve", str(idlers)], stdout=subprocess.PIPE,
                          **UNPRIVILEGED) as process:
        try:
            yield process.pid, int(process.stdout.readline())
        finally:
            process.kill()


def overlap(folder: Path) -> None:
    program, dwell = build(folder, "service"), Dwell(folder)

    def measure(idlers: int, seconds: int) -> float:
        truth = truths(dwell.record(program, seconds, idlers).stdout)
        rows = dwell.report("--limit", 0)["tasks"]
        seen = {name: sum(row["seconds"] for row in rows if name in row["stack"]) for name in truth}
        shared = sum(min(seen[name], truth[name]) for name in truth)
        return shared / max(sum(seen.values()), sum(truth.values()))
    for idlers, seconds in (0, 3), (1000, 3), (CROWD, 5):
        show(f"Overlap of parked time in {seconds} s, beside {idlers:,} idle",
             [measure(idlers, seconds) for _ in range(rounds(3))], "{:.3f}")


def whole(folder: Path) -> None:
    """Caddy serves this project's manual, compressed."""
    subprocess.run([ROOT / "scripts" / "fetch-runtimes", RUNTIMES, "caddy"], check=True)
    port, dwell = free_port(), Dwell(folder)
    (folder / "Caddyfile").write_text(
        f"{{\nadmin off\n}}\nhttp://127.0.0.1:{port} {{\nbind 127.0.0.1\nroot * {ROOT / 'docs'}\n"
        "encode gzip\nfile_server\n}\n")
    env = {"PATH": os.defpath, "HOME": str(folder)}
    with started([RUNTIMES / "caddy" / "bin" / "caddy", "run"], folder, env=env) as caddy, \
            customers(folder, port, "/report.md"):
        dwell.record("-p", caddy.pid, "-d", 5 * SCALE)
    tasks = dwell.report("--limit", 0)["tasks"]
    parts = {"all threads' time": dwell.folded(),
             "running time": dwell.folded("--state", "running"),
             "parked time": [("", row["stack"], row["seconds"]) for row in tasks]}
    for name, rows in parts.items():
        show(f"Whole stacks in Caddy, of {name}", [whole_share_of(rows)], "{:.4f}")


def crowd(folder: Path) -> None:
    """Second by second. The run without a crowd shows what is not the polls' doing."""
    for idlers in CROWD, 0:
        with server(folder, idlers) as (pid, _), ENGINES[DWELL_BPF](folder).watching(pid) as tool:
            time.sleep(1)
            shares = [rate(lambda: cpu_seconds(tool), 1) for _ in range(rounds(10))]
        show(f"The recorder's share of a core, {idlers:,} idle (mean {fmean(shares):.1%})", shares,
             "{:.1%}")


class GoProfiler(Tool):
    """Its CPU profile, at 100 Hz. It runs in the server, until its client hangs up."""

    def __init__(self, folder: Path, port: int):
        super().__init__(folder)
        self.port = port

    @contextmanager
    def watching(self, *pids: int) -> Iterator[int]:
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.request("GET", "/debug/pprof/profile?seconds=60")
        with Nothing(self.folder).watching(*pids) as nothing:
            yield nothing
        connection.close()
        time.sleep(0.2)  # it takes that long to stop


def speeds(folder: Path) -> None:
    with server(folder, 1000) as (pid, port):
        @contextmanager
        def load() -> Iterator[tuple[int, Callable[[], int]]]:
            with customers(folder, port) as progress:
                yield pid, progress
        tools = {NO_TOOL: Nothing(folder), DWELL_BPF: ENGINES[DWELL_BPF](folder),
                 "Go's profiler": GoProfiler(folder, port)}
        trials = {name: speed.Trials(tool, 30 * SCALE) for name, tool in tools.items()}
        speed.take_turns(load(), trials)
    for name, each in trials.items():
        print(f"Speed kept, a net/http server: {name:<16} {speed.describe(each)}", flush=True)


PARTS = {"overlap": overlap, "whole": whole, "crowd": crowd, "speed": speeds}


def go(_: object, parts: list[str] = list(PARTS)) -> None:
    for part in parts:
        with open_folder() as folder:
            PARTS[part](folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="+", choices=PARTS)
    go(None, parser.parse_args().part)
