"""The conditions that a recording stores, and the causes that diff finds among them."""
import json
import os
import pty
import resource
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from harness import DATA, DWELL, Dwell, wait_until, workload
from test_retention import was_trimmed

# These depend on what else the machine is doing.
AMBIENT = {"other_load", "steal", "session", "throttled"}
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def conditions(dwell, *args):
    return {row["key"]: row["value"] for row in dwell.report(*args)["conditions"]}


def diff(dwell, before="a.rec", after="b.rec"):
    return json.loads(dwell.run("diff", "--json", before, after).stdout)


def cause(comparison, key):
    found = [row for row in comparison["causes"] if row["key"] == key]
    assert len(found) == 1, (comparison["causes"], comparison["environment"], comparison["totals"])
    return found[0]


def test_a_command_as_it_starts(dwell):
    cpu = max(os.sched_getaffinity(0))
    script = f'ulimit -Sn 333; exec taskset -c {cpu} nice -n 3 chrt -b 0 "$@" <&- 2>/dev/null'
    dwell.record("-F", 99, "--args", "true", "it's", "--token=abc",
                 prefix=["sh", "-c", script, "sh"])
    found = conditions(dwell)
    assert shlex.split(found["command"]) == ["true", "it's", "--token=abc"]
    expected = {"stdin": "closed", "stdout": "pipe", "stderr": "/dev/null", "affinity": str(cpu),
                "nice": str(min(os.nice(0) + 3, 19)), "policy": "batch", "limit.nofile": "333",
                "frequency_hz": "99", "engine": dwell.report()["engine"],
                "kernel": f"{os.uname().release} {os.uname().machine}"}
    assert {key: found[key] for key in expected} == expected
    for row in dwell.report()["conditions"]:
        assert (row["value"] is None) == bool(row["unavailable"])
    assert "closed" in dwell.run("report", "--conditions").stdout.split("stdin")[1].split("\n")[0]


@needs_root
def test_the_user_and_no_arguments(dwell):
    dwell.record("--user", "nobody", "--no-args", "--env", "USER", "--", "true", "private")
    found = conditions(dwell)
    assert (found["uid"], found["env.USER"], found["command"]) == ("65534", "nobody", "true")


def test_a_running_process(dwell, spawn):
    target = spawn("sleep", 60, stdin=subprocess.PIPE, env={"TZ": "UTC", "ONLY": "here"},
                   start_new_session=True)
    wait_until(lambda: b"ONLY" in Path(f"/proc/{target.pid}/environ").read_bytes(), "its exec")
    resource.prlimit(target.pid, resource.RLIMIT_NOFILE, (77, 77))
    dwell.record("-p", target.pid, "-d", "0.1")
    found = conditions(dwell)
    assert {key: value for key, value in found.items() if key.startswith("env")} == {
        "env.TZ": "UTC", "env.ONLY": "[set]"}
    assert [found[key] for key in ("stdin", "command", "limit.nofile", "session_id")] == [
        "pipe", "sleep 60", "77", str(target.pid)]


def test_env_sets_nothing(dwell):
    assert "env NAME=VALUE CMD" in dwell.record("--env", "A=1", "true", status=125).stderr


def test_an_old_recording_has_none(dwell):
    old = sorted(DATA.glob("*.rec"))[0]
    assert "no conditions" in dwell.run("report", "--conditions", old).stdout


@pytest.mark.slow
def test_they_outlast_the_first_chunks(dwell, spawn):
    recorder = spawn(DWELL, "record", "-q", "--keep", "100ms", "--env", "MINE", "--", "cat",
                     stdin=subprocess.PIPE, env={**os.environ, "MINE": "kept"})
    dwell.wait_until_recording()
    wait_until(lambda: was_trimmed(dwell.report()), "the start has been dropped")
    recorder.stdin.close()
    assert recorder.wait() == 0
    found = conditions(dwell)
    assert (found["env.MINE"], found["command"]) == ("kept", "cat") and found["other_load"]


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    """Recorded twice at a terminal, and once from a script."""
    dwell = Dwell(tmp_path_factory.mktemp("console"))
    leader, terminal = pty.openpty()
    for name, script in ("a", '"$@"'), ("again", 'cd .; "$@"'), ("b", '"$@" & wait'):
        dwell.record("-o", f"{name}.rec", "--args", workload("console"), 100, stdin=terminal,
                     prefix=["sh", "-c", script, "sh"])
    os.close(leader)
    os.close(terminal)
    return dwell


@pytest.mark.alone
def test_equal_runs_differ_in_nothing(console):
    assert {row["key"] for row in diff(console, "a.rec", "again.rec")["environment"]} <= AMBIENT


@pytest.mark.alone
def test_the_build_id(console):
    notes = subprocess.check_output(["readelf", "-n", workload("console")], text=True)
    assert f"Build ID: {conditions(console, 'a.rec')['build']}\n" in notes


@pytest.mark.parametrize("sides", [("a.rec", "b.rec"), ("b.rec", "a.rec")])
@pytest.mark.alone
def test_a_reader_that_spins(console, sides):
    comparison = diff(console, *sides)
    values = ["terminal" if side == "a.rec" else "/dev/null" for side in sides]
    assert {"key": "stdin", "before": values[0], "after": values[1]} in comparison["environment"]
    assert len(comparison["causes"]) == 1
    explanation = cause(comparison, "stdin")["explanation"]
    assert "so scanf returns" in explanation and "read_commands spins" in explanation


def confirm(dwell, command):
    """Runs the command that diff suggests, and returns what that prints."""
    path = f"{DWELL.parent}:{os.environ['PATH']}"
    return subprocess.check_output(command, shell=True, cwd=dwell.folder, text=True, timeout=120,
                                   stdin=subprocess.DEVNULL, env={**os.environ, "PATH": path})


@pytest.mark.slow
@pytest.mark.alone
def test_the_command_that_confirms_it(console):
    command = cause(diff(console), "stdin")["confirm"].replace(" sweep ", " sweep --runs 1 ", 1)
    assert "Likely cause: stdin" in confirm(console, command)


def test_other_input_without_a_reader_is_no_cause(dwell):
    dwell.record("-o", "a.rec", "--", workload("crowd"), 0.03, 1, input="")
    dwell.record("-o", "b.rec", "--", workload("crowd"), 0.2, 1)
    comparison = diff(dwell)
    assert "stdin" in {row["key"] for row in comparison["environment"]}
    assert "stdin" not in {row["key"] for row in comparison["causes"]}


@needs_root
@pytest.mark.alone
def test_more_switches_for_the_same_work(dwell):
    for name, way in ("a", "split"), ("b", "queue"):
        dwell.record("-o", f"{name}.rec", "--", workload("pool"), way, 4, 20000)
    comparison = diff(dwell)
    found, place = cause(comparison, None), comparison["switches"][0]["function"]
    assert f"arises in {place}" in found["explanation"] and "do_item" in found["explanation"]
    assert "sem_wait" in confirm(dwell, found["confirm"])


def test_what_a_wrapper_changes(dwell):
    cpu = max(os.sched_getaffinity(0))
    until_seen = 'until "$0" report --conditions | grep -q Asia/Tokyo; do sleep 0.05; done'
    dwell.record("taskset", "-c", cpu, "env", "-u", "PATH", "TZ=Asia/Tokyo", "/bin/sh", "-c",
                 until_seen, DWELL)
    found = conditions(dwell)
    assert [found[key] for key in ("affinity", "env.TZ", "env.PATH")] == [
        str(cpu), "Asia/Tokyo", "[unset]"]


@pytest.mark.slow
@pytest.mark.alone  # after another test's crowd, the recorder would not count again so soon
def test_load_in_the_same_session(dwell):
    for name, session in ("a", "new"), ("b", "same"):
        dwell.record("-q", "-o", f"{name}.rec", "--args", "sh", "-c",
                     'sleep 0.05; echo; exec timeout --foreground 1.4 yes >/dev/null',
                     prefix=[sys.executable, Path(__file__).with_name("crowded.py"), session],
                     start_new_session=True, status=124)
    comparison = diff(dwell)
    session = next(row for row in comparison["environment"] if row["key"] == "session")
    assert session["before"] == "no other busy process"
    assert 100 <= int(session["after"].split()[-3]) <= 205
    if conditions(dwell, "a.rec")["autogroup"] == "in force":
        assert "--load-session" in cause(comparison, "session")["confirm"]
    else:  # sessions make no difference here, so they must not be blamed
        assert "session" not in {row["key"] for row in comparison["causes"]}
