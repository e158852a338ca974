"""Long recordings: --max-size, --keep, and reading only the end of a file."""
import fcntl
import json
import os
import re
import struct
import sys
import time

import pytest

from harness import ROOT, wait_until, wait_until_asleep, workload

CHURN = (sys.executable, "-B", ROOT / "tests/e2e/churning.py")
LIMIT = 256 << 10
DROPPED = "was dropped for --max-size or --keep"


def holder(file):
    lock = struct.pack("hhqqi", fcntl.F_RDLCK, 0, 0, 0, 0)
    kind, *_, pid = struct.unpack("hhqqi", fcntl.fcntl(file, fcntl.F_GETLK, lock))
    return None if kind == fcntl.F_UNLCK else pid


def was_trimmed(report):
    return any(DROPPED in note for note in report["notes"])


def is_replaced(file):
    return not os.path.samestat(os.fstat(file.fileno()), os.stat(file.name))


def wait_until_replaced(path):
    with open(path) as before:
        wait_until(lambda: is_replaced(before), "the file is trimmed")


def chunk_offsets(data):
    offset = 16
    while offset < len(data):
        flags, size = struct.unpack_from("<II", data, offset + 4)
        if flags & 1:
            yield offset
        offset += 16 + size


def test_names_stay_with_their_threads_while_old_data_goes(dwell):
    dwell.record("-q", "--keep", "0.5s", "--", *CHURN, 2, 0.5)
    report = dwell.report("--limit", 0)
    assert report["complete"] and was_trimmed(report) and report["duration_s"] >= 0.5
    assert str(CHURN[-1]) in report["title"]
    rows = dwell.folded()
    assert all(re.fullmatch(r"python.*|true|(cat|job)(-\d+)?", name) for name, _, _ in rows)
    assert any("Py_BytesMain" in frames for _, frames, _ in rows)
    assert not any("Py_BytesMain" in frames for name, frames, _ in rows if name.startswith("job"))


@pytest.mark.root
def test_file_stays_small_locked_and_readable(dwell, spawn):
    target = spawn(workload("mixed"), 100, 20)
    recorder = dwell.start(spawn, "--max-size", LIMIT, "--timeline=full", "-p", target.pid)
    dwell.wait_until_recording()
    dwell.file.chmod(0o640)
    with open(dwell.file, "rb") as first:
        beginning, deadline = first.read(), time.monotonic() + 60
        while not is_replaced(first):
            assert time.monotonic() < deadline
            with open(dwell.file) as file:
                assert holder(file) == recorder.pid or is_replaced(file)
                assert os.fstat(file.fileno()).st_size <= LIMIT
        assert os.pread(first.fileno(), len(beginning), 0) == beginning
        assert LIMIT / 2 < os.fstat(first.fileno()).st_size <= LIMIT
    with open(dwell.file) as file:
        assert holder(file) == recorder.pid or is_replaced(file)
    live = dwell.report()
    assert live["in_progress"] and was_trimmed(live)
    recorder.kill()
    recorder.wait()
    assert dwell.report()["duration_s"] > 0
    assert dwell.file.stat().st_mode & 0o777 == 0o640 and dwell.file.stat().st_size <= LIMIT


@pytest.mark.root
def test_a_moved_file_is_followed_and_its_old_name_left_alone(dwell, spawn):
    sleeper = spawn("sleep", 100)
    wait_until_asleep(sleeper.pid)
    recorder = dwell.start(spawn, "--keep", "0.1s", "-p", sleeper.pid)
    dwell.wait_until_recording()
    moved = dwell.folder / "moved.rec"
    wait_until_replaced(dwell.file)
    dwell.file.rename(moved)
    dwell.file.write_text("mine")
    wait_until_replaced(moved)
    report = dwell.report(moved)
    assert report["in_progress"] and was_trimmed(report)
    # The wait began in data that is gone.
    assert sum(row[2] for row in dwell.folded(moved) if "nanosleep" in "".join(row[1])) == \
        pytest.approx(report["duration_s"], rel=0.01)
    recorder.terminate()
    recorder.wait()
    assert dwell.file.read_text() == "mine" and dwell.report(moved)["complete"]
    assert not list(dwell.folder.glob(".dwell-*"))


@pytest.mark.root
@pytest.mark.slow
@pytest.mark.crowding
def test_too_many_threads_for_the_size(dwell, spawn):
    target = spawn(workload("parked"), 10000)
    wait_until(lambda: len(os.listdir(f"/proc/{target.pid}/task")) > 10000, "they have started")
    result = dwell.record("-q", "--max-size", LIMIT, "-p", target.pid, "-d", 20, status=None)
    assert result.returncode and "--max-size is too small" in result.stderr
    assert dwell.file.stat().st_size <= LIMIT and target.poll() is None


def test_last_passes_over_old_chunks_and_says_the_same(dwell):
    jobs = "".join(f"process {100 + n} /bin/job parent=10\nthread {100 + n} job-{n} at={n / 10}\n"
                   "run 20ms main;work\nwait 150ms main;nap on=sleep\n" for n in range(300))
    dwell.play("recording keep=40s\nprocess 10 /bin/boss\nthread 10 boss\n"
               "wait 30.1s main;reap on=child\n" + jobs)
    whole = dwell.report()
    assert not was_trimmed(whole)
    by_offset = dwell.report("--limit", 0, "--from", f"{whole['duration_s'] - 0.5:.9f}s")
    by_last = dwell.report("--limit", 0, "--last", "0.5s")

    def rounded(report):
        return json.loads(json.dumps(report), parse_float=lambda text: pytest.approx(
            float(text), rel=1e-3, abs=1e-4))

    for key in ("from_s", "duration_s", "steal_s", "lost_threads", "title", "notes"):
        assert by_last[key] == rounded(by_offset[key])
    for table, key in (("threads", "tid"), ("processes", "pid")):
        assert {str(row[key]): row for row in by_last[table]} == \
            rounded({row[key]: row for row in by_offset[table]})

    data = bytearray(dwell.file.read_bytes())
    data[list(chunk_offsets(data))[1] - 1] ^= 0xff
    dwell.file.write_bytes(data)
    assert dwell.report("--limit", 0, "--last", "0.5s") == by_last
    assert not dwell.report()["complete"]
