"""Each engine is killed, stopped, starved of disk, flooded with forks and doubled."""
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from harness import (DATA, DWELL, Dwell, seconds_in, total, truths, wait_until, wait_until_asleep,
                     workload)

pytestmark = [pytest.mark.root, pytest.mark.slow, pytest.mark.crowding]

ENGINES = ("bpf", "perf", "proc")
EARLIER = (DATA / "format-1.rec").read_bytes()


@contextmanager
def running(*argv, **options):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True, **options}
    with subprocess.Popen([str(word) for word in argv], **options) as process:
        try:
            yield process
        finally:
            process.kill()


# Waits in a read, then naps for 8 s, then waits in the read again.
NAPPER = """
import sys, time
print("ready", flush=True)
sys.stdin.readline()
for _ in range(160):
    time.sleep(0.05)
print("rested", flush=True)
sys.stdin.readline()
"""


def stall(dwell):
    """The target does all its napping while the recorder is stopped."""
    with running(sys.executable, "-c", NAPPER, stdin=subprocess.PIPE) as target:
        target.stdout.readline()
        wait_until_asleep(target.pid)
        with running(DWELL, "record", "-q", *dwell.engine, "-p", target.pid,
                     cwd=dwell.folder) as recorder:
            dwell.wait_until_recording()
            recorder.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, recorder.pid, os.WSTOPPED)
            until = time.monotonic() + 10
            print(file=target.stdin, flush=True)
            assert target.stdout.readline() == "rested\n"
            time.sleep(max(0, until - time.monotonic()))
            recorder.send_signal(signal.SIGCONT)
            dwell.wait_until_recording(10)
            recorder.terminate()
            assert recorder.wait(60) == 0
    return dwell


@pytest.fixture(scope="module")
def stalls(tmp_path_factory):
    """They go on in the background, from the first test on."""
    with ThreadPoolExecutor(len(ENGINES)) as pool:
        yield {engine: pool.submit(stall, Dwell(tmp_path_factory.mktemp("stall"), engine=engine))
               for engine in ENGINES}


def run_and_kill(program, dwell, phase=None, delay=0):
    """Kills the recorder `delay` into a phase. Returns the length of each that it completed."""
    dwell.file.write_bytes(EARLIER)
    script = f"echo began; {workload('mixed')} 0.06 500 >/dev/null; echo ended $?"
    lengths, output = [], ""
    with running(program, "record", "-q", *dwell.engine, "--", "sh", "-c", script,
                 cwd=dwell.folder) as recorder:
        for await_end in [recorder.stdout.readline] * 2 + [recorder.stdout.read]:
            if len(lengths) == phase:
                time.sleep(delay)
                recorder.kill()
            start = time.monotonic()
            output += await_end()
            lengths.append(time.monotonic() - start)
        recorder.wait()
    assert output == "began\nended 0\n" or (phase, output) == (0, ""), "never begun, or finished"
    files = {path.name: path.read_bytes() for path in dwell.folder.iterdir()}
    assert set(files) <= {"dwell.rec", "dwell.rec.old"} and EARLIER in files.values()
    if files.get("dwell.rec", EARLIER) != EARLIER:
        assert dwell.report()["engine"] == dwell.engine[1]
    return lengths


def processes_of(program):
    found = []
    for link in Path("/proc").glob("[0-9]*/exe"):
        with suppress(OSError):
            found += [link] * (link.readlink() == program)
    return found


@pytest.mark.usefixtures("stalls")
@pytest.mark.parametrize("engine", ENGINES)
def test_a_hundred_kills(tmp_path, engine):
    """A third each while dwell starts, while the target runs, and while dwell ends."""
    program = Path(shutil.copy(DWELL, tmp_path))

    def trial(number, *moment):
        (tmp_path / str(number)).mkdir()
        return run_and_kill(program, Dwell(tmp_path / str(number), engine=engine), *moment)

    chance = random.Random(engine)
    with ThreadPoolExecutor(4) as pool:
        lengths = [sum(each) / 4 for each in zip(*pool.map(trial, range(100, 104)))]
        moments = [(n, n % 3, chance.uniform(0, lengths[n % 3])) for n in range(100)]
        list(pool.map(lambda moment: trial(*moment), moments))
    wait_until(lambda: not processes_of(program), "dwell's helpers have gone")


@pytest.mark.parametrize("engine", ENGINES)
def test_a_stop_of_ten_seconds(stalls, engine):
    dwell = stalls[engine].result()
    report = dwell.report()
    assert report["complete"] and report["duration_s"] > 10
    assert total(report, "wall_s") == pytest.approx(report["duration_s"], rel=0.05)
    in_read = sum(row[2] for row in dwell.folded("--kind", "pipe"))
    assert 0 < in_read < report["duration_s"] - 7.5, "the naps are not taken for the read"
    assert seconds_in(dwell.folded(), "clock_nanosleep" if engine == "bpf" else "[lost]") > 7


def status_of(pid, tid):
    lines = Path(f"/proc/{pid}/task/{tid}/status").read_text().splitlines()
    return dict(line.split(":\t", 1) for line in lines if ":\t" in line)


def test_a_thread_that_a_stopped_recorder_holds_goes_on_with_it(dwell, spawn):
    target = spawn("sh", "-c", "while :; do :; done")
    recorder = dwell.start(spawn, "--engine", "proc", "--ptrace", "always", "-F", 20000,
                           "-p", target.pid)

    def is_caught():
        recorder.send_signal(signal.SIGCONT)
        time.sleep(0.01)
        recorder.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, recorder.pid, os.WSTOPPED)
        return "tracing stop" in status_of(target.pid, target.pid)["State"]

    wait_until(is_caught, "the recorder is stopped while it holds the thread")
    held = status_of(target.pid, target.pid)["voluntary_ctxt_switches"]
    recorder.send_signal(signal.SIGCONT)
    wait_until(lambda: status_of(target.pid, target.pid)["voluntary_ctxt_switches"] != held,
               "it has run, and been stopped anew")


def on_small_disk(dwell, before, *args):
    """Records to a tmpfs that has an earlier recording, and brings its files back."""
    (dwell.folder / "small").mkdir()
    script = f"""mount -t tmpfs -o size=256k none small && cp {DATA}/format-1.rec small/dwell.rec
                 {before}
                 "$@" 2>said; status=$?; cat said >&2
                 rm small/ballast; cp -r small/. .; exit $status"""
    result = dwell.record("-o", "small/dwell.rec", *args, status=125,
                          prefix=("unshare", "--mount", "sh", "-c", script, "sh"))
    assert "No space left on device" in result.stderr and not list(dwell.folder.glob(".*"))
    return result


FILL = "cat /dev/zero >small/ballast 2>/dev/null"


@pytest.mark.parametrize("engine", ENGINES)
def test_a_disk_that_fills(tmp_path, engine):
    dwell = Dwell(tmp_path, engine=engine)
    script = f"""until [ -e small/dwell.rec.old ]; do sleep 0.01; done; {FILL}
                 until grep -q 'No space' said; do {workload('mixed')} 0.1 200 >/dev/null; done
                 {workload('mixed')} 0.1 200"""
    assert truths(on_small_disk(dwell, "", "sh", "-c", script).stdout)["wall"] >= 0.1
    assert not dwell.report()["complete"]
    assert (tmp_path / "dwell.rec.old").read_bytes() == EARLIER


def test_a_disk_that_is_full_from_the_start(dwell):
    assert on_small_disk(dwell, FILL, "echo", "began").stdout == ""
    assert dwell.file.read_bytes() == EARLIER


@pytest.mark.parametrize("engine", ENGINES)
def test_a_fork_storm(tmp_path, engine):
    dwell = Dwell(tmp_path, engine=engine)
    script = "burst() { for j in $(seq 250); do : & done; wait; echo done; }\n"
    assert dwell.record("sh", "-c", script + "burst & " * 8 + "wait").stdout == "done\n" * 8
    report = dwell.report("--limit", 0)
    assert report["complete"]
    assert all(row["wall_s"] <= report["duration_s"] + 1e-3 for row in report["threads"])
    if engine == "bpf":
        assert len(report["processes"]) == 1 + 8 * (2 + 250) and report["lost_threads"] == 0


def test_every_pair_of_recorders_on_one_target(dwell, spawn):
    """Two of each engine at once. The two proc engines compete for the right to trace."""
    target = spawn(workload("mixed"), 600, 20000)
    recorders = [Dwell(dwell.folder / f"{engine}-{n}", engine=engine)
                 for engine in ENGINES for n in range(2)]
    started = []
    for recorder in recorders:
        recorder.folder.mkdir()
        started.append(recorder.start(spawn, "--ptrace", "always", "-p", target.pid))
    for recorder in recorders:
        wait_until(lambda: recorder.file.exists() and all(
            seconds_in(recorder.folded(), name) for name in ("compute", "nap")), "both are seen")
    seen = time.monotonic()
    for recorder, process in zip(recorders, started):
        least_s = time.monotonic() - seen
        process.terminate()
        assert process.wait(60) == 0
        report = recorder.report()
        assert report["complete"]
        assert least_s <= total(report, "wall_s", "mixed") <= report["duration_s"] + 1e-3
    assert target.poll() is None and status_of(target.pid, target.pid)["TracerPid"] == "0"
