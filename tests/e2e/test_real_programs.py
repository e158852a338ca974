"""Programs that we did not write, as Debian ships them."""
import pytest

from harness import ROOT, seconds_in, total, wait_until

pytestmark = pytest.mark.root


def test_redis_under_load(dwell, spawn):
    server = spawn("redis-server", "--port", 0, "--unixsocket", "socket", "--save", "")
    wait_until(lambda: "PONG" in spawn("redis-cli", "-s", "socket", "ping").stdout.read(),
               "Redis answers")
    result = dwell.record("-p", server.pid, "--", "redis-benchmark", "-s", "socket", "-t", "set",
                          "-n", 100000, "-q")
    rows = dwell.folded("--thread", server.pid)
    assert seconds_in(rows, "aeMain") > 0.97 * sum(seconds for _, _, seconds in rows)
    assert seconds_in(rows, "setCommand") > 0
    assert "futex" not in result.stderr and "[k]" not in result.stderr


def test_python(dwell):
    script = "import time; t = time.monotonic(); time.sleep(0.4); print(time.monotonic() - t)"
    slept = float(dwell.record("/usr/bin/python3", "-c", script).stdout)
    rows = dwell.folded("--kind", "sleep")
    assert 0.4 <= seconds_in(rows, "_PyEval_EvalFrameDefault") <= slept


@pytest.mark.slow
def test_a_parallel_build_reads_as_files(dwell, spawn):
    assert spawn("cmake", "-S", ROOT, "-B", "build", "-G", "Unix Makefiles").wait() == 0
    result = dwell.record("make", "-s", "-j2", "-C", "build", "dwell_recording")
    assert "containers.c" in result.stderr
    report = dwell.report()
    compiled = {word.rsplit("/", 1)[-1] for process in report["processes"]
                for word in process["argv"] if process["argv"][0].endswith("cc1")}
    assert {path.name for path in (ROOT / "src/recording").glob("*.c")} <= compiled
    assert total(report, "running_s", "cc1") > total(report, "running_s", "make")
