"""No word that is not known to be harmless reaches a file, unless --args is given."""
import json
import os
import pty
import subprocess

import pytest

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
ARGUMENTS = ["login", "-pHUSH", "-p", "HUSH", "--pw=HUSH", "http://h/?key=HUSH", "-Da.b=HUSH",
             "pg://me:HUSH@db/x", "A=HUSH", "Authorization: Bearer HUSH"]


def everything_in(path):
    """The file's bytes, and what any blocks in it unpack to."""
    stored = path.read_bytes()
    return stored + b"".join(
        subprocess.run(["zstd", "-dc"], input=ZSTD_MAGIC + frame, capture_output=True).stdout
        for frame in stored.split(ZSTD_MAGIC)[1:])


def test_a_command_and_its_variables(dwell):
    variables = {"UNLISTED": "HUSH", "APP_TOKEN": "HUSH", "APP_SECRET_KEY_BASE": "HUSH",
                 "APP_DB": "postgres://me:HUSH@db/x", "APP_MODE": "shown", "TZ": "Asia/Tokyo",
                 "JAVA_TOOL_OPTIONS": "-Xmx1g -Ddb.url=HUSH"}
    result = dwell.record("--env", "APP_*", "sh", "-c", 'env true "$@" HUSH; true', "sh",
                          *ARGUMENTS, env={**os.environ, **variables})
    found = {row["key"]: row["value"] for row in dwell.report()["conditions"]}
    assert [found[f"env.{name}"] for name in variables] == [
        "[set]", "[redacted]", "[redacted]", "postgres://[redacted]@db/x", "shown", "Asia/Tokyo",
        "-Xmx1g -Ddb.url=[redacted]"]
    stored = everything_in(dwell.file)
    assert b"--pw=[redacted]" in stored and b"HUSH" not in stored + result.stderr.encode()


def test_args_stores_everything(dwell):
    dwell.record("--args", "true", *ARGUMENTS)
    assert dwell.report()["title"] == ["true", *ARGUMENTS]
    assert "exclude" in dwell.record("--args", "--no-args", "true", status=125).stderr


def test_a_terminal_shows_what_was_typed(dwell):
    ours, theirs = pty.openpty()
    dwell.record("true", "-j8", stderr=theirs)
    shown = b""
    while b"Saved to" not in shown:
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"true -j8" in shown and dwell.report()["title"] == ["true", "-j[redacted]"]


def test_files_are_found_in_the_folder_of_their_process(dwell, spawn):
    (dwell.folder / "src").mkdir()
    (dwell.folder / "src" / "bravo.c").touch()
    target = spawn("sh", "-c", "echo; read line", "bravo.c", "charlie.c", stdin=subprocess.PIPE,
                   cwd=dwell.folder / "src")
    target.stdout.readline()
    dwell.record("-p", target.pid, "-d", "50ms")
    assert dwell.report()["processes"][0]["argv"] == [
        "sh", "-c", "[redacted]", "bravo.c", "[redacted]"]


def test_a_title(dwell, spawn):
    title = "app: master process app --pw HUSH"
    target = spawn(title, "-c", "echo; read line", executable="/bin/sh", stdin=subprocess.PIPE)
    target.stdout.readline()
    dwell.record("-p", target.pid, "-d", "50ms")
    assert dwell.report()["processes"][0]["argv"][0] == title.replace("HUSH", "[redacted]")
    assert b"HUSH" not in everything_in(dwell.file)
    assert "HUSH" not in dwell.run("stacks", "--json", target.pid).stdout


@pytest.mark.parametrize("options, leaks", [((), False), (("--args",), True)])
def test_a_sweep(dwell, options, leaks):
    dwell.run("sweep", "-o", "out", "--runs", 1, *options, "--", "true", *ARGUMENTS)
    for name in "results.json", "run-1.rec":
        assert (b"HUSH" in everything_in(dwell.folder / "out" / name)) == leaks
    assert json.loads(dwell.run("diff", "--json", "out", "out").stdout)["command_hidden"] != leaks
    assert ("commands may differ" in dwell.run("diff", "out", "out").stdout) != leaks
