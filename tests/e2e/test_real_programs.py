"""Programs that we did not write, as Debian ships them."""
import re
import shutil

import pytest

from harness import ROOT, seconds_in, total
from real_programs import COMMANDS, SERVERS, record_program, unwound_share

pytestmark = pytest.mark.root


@pytest.mark.slow
@pytest.mark.parametrize("name", [*SERVERS, *COMMANDS])
def test_nearly_all_stacks_are_whole(dwell, name):
    record_program(dwell, name)
    assert unwound_share(dwell.report()) >= 0.97
    assert "of the time has a whole stack" in dwell.run("report").stdout


def test_redis_under_load(dwell):
    summary = record_program(dwell, "redis").stderr
    rows = dwell.folded("--thread", "redis-server")
    assert seconds_in(rows, "aeMain") > 0.97 * seconds_in(rows, "main") > 0
    assert seconds_in(rows, "processCommand") > 0
    assert "futex" not in summary and "[k]" not in summary


def test_the_summary_says_what_a_runtime_hides(dwell):
    summary = dwell.record("--", "perl", "-e", "1 while (times)[0] < 0.3").stderr
    assert "its interpreter's C functions" in " ".join(summary.split())


def test_a_client_gets_a_warning(dwell):
    client = shutil.copy("/bin/sleep", dwell.folder / "docker")
    assert "--container ID" in " ".join(dwell.record(client, 0.1).stderr.split())
    assert "client" not in dwell.record("sleep", 0.1).stderr


def test_python(dwell):
    script = "import time; t = time.monotonic(); time.sleep(0.4); print(time.monotonic() - t)"
    slept = float(dwell.record("/usr/bin/python3", "-c", script).stdout)
    rows = dwell.folded("--kind", "sleep")
    assert 0 < seconds_in(rows, "clock_nanosleep") <= slept


@pytest.mark.slow
def test_a_parallel_build_reads_as_files(dwell, spawn):
    assert spawn("cmake", "-S", ROOT, "-B", "build", "-G", "Unix Makefiles").wait() == 0
    result = dwell.record("make", "-s", "-j2", "-C", "build", "dwell_recording")
    assert re.search(r"cc1 \w+\.c", result.stderr)
    report = dwell.report()
    compiled = {word.rsplit("/", 1)[-1] for process in report["processes"]
                for word in process["argv"] if process["argv"][0].endswith("cc1")}
    assert {path.name for path in (ROOT / "src/recording").glob("*.c")} <= compiled
    assert total(report, "running_s", "cc1") > total(report, "running_s", "make")
