"""dwell on HotSpot: against the truth, on programs of others, and beside JFR."""
import argparse
import http.client
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from measuring import SCALE, rounds, show
import speed
from harness import Dwell, open_folder, seconds_in, truths
from loads import io_counter
from real_programs import started, whole_share
from tools import DWELL_BPF, NO_TOOL, DwellTool, Nothing, Tool

SCRIPTS = Path(__file__).with_name("scripts")
JETTY = ":".join(f"/usr/share/java/{name}.jar" for name in (
    "servlet-api", *(f"jetty9-{part}" for part in
                     ("server", "servlet", "http", "io", "util", "util-ajax", "security"))))
DEBIANS = Path("/usr/bin")


def compile_script(jdk: Path, folder: Path, name: str) -> None:
    subprocess.run([jdk / "javac", "-cp", JETTY, "-d", folder, SCRIPTS / name], check=True)


def overlap(jdk: Path, folder: Path) -> None:
    compile_script(jdk, folder, "Mixed.java")
    dwell, values = Dwell(folder), []
    for _ in range(rounds(3)):
        truth = truths(dwell.record("--", jdk / "java", "Mixed", 3).stdout)
        rows = [row for row in dwell.folded() if "Mixed.main" in row[1]]
        seen = {function: seconds_in(rows, function) for function in truth}
        shared = sum(min(seen[function], truth[function]) for function in truth)
        values.append(shared / max(sum(seen.values()), sum(truth.values())))
    show("Overlap with the truth", values, "{:.3f}")


def show_whole(name: str, dwell: Dwell) -> None:
    print(f"{name}: whole stacks {whole_share(dwell.report()):.1%} of wall time, "
          f"{whole_share(dwell.report('--state', 'running')):.1%} of running time", flush=True)


def javac(jdk: Path, folder: Path) -> None:
    """From its start to its end, so that code is being loaded, compiled and deoptimized."""
    text = (SCRIPTS / "Mixed.java").read_text()
    sources = [folder / f"Mixed{number}.java" for number in range(150)]
    for source in sources:
        source.write_text(text.replace("Mixed", source.stem))
    dwell = Dwell(folder)
    dwell.record("--", jdk / "javac", "-d", folder, *sources)
    show_whole("javac", dwell)


def jetty(jdk: Path, folder: Path) -> None:
    compile_script(jdk, folder, "Site.java")
    with subprocess.Popen([jdk / "java", "-cp", f".:{JETTY}", "Site"], cwd=folder,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            port, tool = int(server.stdout.readline()), DwellTool(folder)
            with tool.watching(server.pid), closing(
                    http.client.HTTPConnection("127.0.0.1", port)) as client:
                end = time.monotonic() + 5 * SCALE
                while time.monotonic() < end:
                    client.request("GET", "/")
                    client.getresponse().read()
        finally:
            server.kill()
    shutil.move(tool.file, tool.dwell.file)
    show_whole("Jetty", tool.dwell)


class FlightRecorder(Tool):
    """It runs inside the JVM, with the settings that it has for profiling."""

    def __init__(self, folder: Path, jdk: Path):
        super().__init__(folder)
        self.program = jdk / "jcmd"

    @contextmanager
    def watching(self, pid: int) -> Iterator[int]:
        def tell(*words: str) -> None:
            subprocess.run([self.program, str(pid), *words, "name=bench"], check=True,
                           stdout=subprocess.DEVNULL)
        tell("JFR.start", "settings=profile")
        with Nothing(self.folder).watching(pid) as idler:
            yield idler
        tell("JFR.stop")


def speeds(jdk: Path, folder: Path) -> None:
    @contextmanager
    def load() -> Iterator[tuple]:
        with started([jdk / "java", "Mixed", "steady"], folder) as process:
            time.sleep(3 * SCALE)  # for its compilers
            yield process.pid, io_counter(process.pid, "syscw")

    compile_script(jdk, folder, "Mixed.java")
    tools = {NO_TOOL: Nothing(folder), DWELL_BPF: DwellTool(folder),
             "JFR": FlightRecorder(folder, jdk)}
    trials = {name: speed.Trials(tool, 30 * SCALE) for name, tool in tools.items()}
    speed.take_turns(load(), trials)
    for name, each in trials.items():
        print(f"Speed kept: {name:<10} {speed.describe(each)}", flush=True)


PARTS = {"overlap": overlap, "javac": javac, "jetty": jetty, "speed": speeds}


def run(jdk: Path, parts: list[str]) -> None:
    for part in parts:
        with open_folder() as folder:
            PARTS[part](jdk, folder)


def java(_: object) -> None:
    run(DEBIANS, list(PARTS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="+", choices=PARTS)
    parser.add_argument("--jdk", type=Path, default=DEBIANS, help="the folder that has java")
    args = parser.parse_args()
    run(args.jdk, args.part)


if __name__ == "__main__":
    main()
