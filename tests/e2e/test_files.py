"""The output file, and reading files that are not as they should be."""
import json
import os
import stat
import struct
import zlib

import pytest

from harness import DATA, DWELL, seconds_in, total

SAMPLE = DATA / "format-1.rec"


@pytest.mark.root
def test_an_existing_file_is_kept(dwell):
    dwell.file.write_text("earlier")
    dwell.record("true", umask=0)
    assert (dwell.folder / "dwell.rec.old").read_text() == "earlier"
    assert stat.S_IMODE(dwell.file.stat().st_mode) == 0o600


@pytest.mark.root
def test_the_file_belongs_to_whoever_typed_sudo(dwell):
    dwell.record("true", prefix=("env", "SUDO_UID=1234", "SUDO_GID=5678"))
    assert (dwell.file.stat().st_uid, dwell.file.stat().st_gid) == (1234, 5678)


@pytest.mark.root
def test_planted_links_are_not_followed(dwell):
    victim = dwell.folder / "victim"
    victim.write_text("precious")
    dwell.file.symlink_to(victim)
    assert "symbolic link" in dwell.record("touch", "ran", status=125).stderr
    assert not (dwell.folder / "ran").exists()

    dwell.file.rename(dwell.folder / "dwell.rec.old")
    os.link(victim, dwell.file)
    dwell.record("true")
    assert victim.read_text() == "precious"


@pytest.mark.root
def test_a_file_in_use_is_refused(dwell, spawn):
    recorder = spawn(DWELL, "record", "-q", "cat", stdin=-1)
    dwell.wait_until_recording()
    assert "is being recorded to" in dwell.record("true", status=125).stderr
    recorder.communicate()
    assert dwell.report()["complete"]


@pytest.mark.root
def test_a_recording_that_the_command_deletes_is_written_again(dwell):
    dwell.record("sh", "-c", "until rm dwell.rec; do sleep 0.01; done")
    assert dwell.report()["complete"]


def test_no_permission(nobody):
    message = nobody.record("--engine", "bpf", "true", status=125).stderr
    assert "no permission" in message and "sudo" in message


@pytest.mark.parametrize("recording", sorted(DATA.glob("*.rec")), ids=lambda path: path.name)
def test_every_format_version_opens_whole(dwell, recording):
    expected = json.loads(recording.with_suffix(".json").read_text())
    report, rows = dwell.report(recording), dwell.folded(recording)
    assert report["complete"]
    assert [process["argv"] for process in report["processes"]] == expected["argv"]
    for name, seconds in expected["threads"].items():
        assert total(report, "wall_s", name) == pytest.approx(seconds, abs=1e-6)
    for name, seconds in expected["functions"].items():
        assert seconds_in(rows, name) == pytest.approx(seconds, rel=0.02)
    for host, seconds in expected.get("hosts", {}).items():
        own = dwell.report("--host", host, recording)
        assert total(own, "wall_s") == pytest.approx(seconds, abs=1e-6)
    if "lock" not in expected:  # sums have no wakers and no timeline
        return
    lock = next(row for row in report["waits"] if row["kind"] == "lock")
    assert {"object": lock["object"], "waker": lock["wakers"][0]["thread"]} == expected["lock"]
    assert json.loads(dwell.run("why", "--json", recording).stdout)["untraced_s"] == 0


def newer_header():
    start = SAMPLE.read_bytes()[:8] + struct.pack("<I", 99)
    return start + struct.pack("<I", zlib.crc32(start))


@pytest.mark.parametrize("content, message", [
    (lambda: b"", "is empty"),
    (lambda: b"PERFILE2" + bytes(200), "is not a dwell recording"),
    (lambda: SAMPLE.read_bytes()[:20], "cut short"),
    (newer_header, "newer dwell"),
])
def test_files_with_nothing_to_read(dwell, content, message):
    dwell.file.write_bytes(content())
    assert message in dwell.run("report", status=1).stderr


def test_a_pipe_is_refused_at_once(dwell):
    os.mkfifo(dwell.file)
    assert "not a recording" in dwell.run("report", status=1).stderr


@pytest.mark.parametrize("harm, warning", [
    (lambda data: data[:-700], "incomplete"),
    (lambda data: data[:-700] + bytes([data[-700] ^ 1]) + data[-699:], "damaged"),
], ids=["cut", "flipped bit"])
def test_harmed_files_give_what_is_readable(dwell, harm, warning):
    dwell.file.write_bytes(harm(SAMPLE.read_bytes()))
    assert warning in dwell.run("report").stderr
    report = dwell.report()
    assert not report["complete"]
    assert 0 < report["duration_s"] < dwell.report(SAMPLE)["duration_s"]
