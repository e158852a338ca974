"""`record -- CMD`: the command runs as it would without dwell."""
import os
import signal

import pytest

from harness import total, workload

pytestmark = pytest.mark.root


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 7", 7), ("kill -TERM $$", 143),
                                            ("exit 130", 130), ("kill -INT $$", -signal.SIGINT)])
def test_exit_status_is_the_commands(dwell, script, status):
    dwell.record("sh", "-c", script, status=status)
    assert dwell.report()["complete"]


def test_input_and_output_are_the_commands(dwell):
    result = dwell.record("--", "tr", "a-z", "A-Z", input="quiet\n")
    assert result.stdout == "QUIET\n"
    assert "Saved to dwell.rec" in result.stderr


def test_command_inherits_signals_limits_files_and_environment(dwell, spawn):
    def prepare():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.close(0)

    limits = ("prlimit", "--nofile=300:2000")
    for probe in (("grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"), ("env",),
                  ("cat", "/proc/self/limits"), ("ls", "/proc/self/fd")):
        alone = spawn(*limits, *probe, preexec_fn=prepare).stdout.read()
        assert dwell.record("--", *probe, prefix=limits, preexec_fn=prepare).stdout == alone


def test_commands_that_cannot_run_leave_the_last_recording_alone(dwell):
    dwell.record("true")
    before = dwell.file.read_bytes()
    (dwell.folder / "notes").write_text("not a program")
    assert "command not found" in dwell.record("no-such-program", status=127).stderr
    assert "Permission denied" in dwell.record("./notes", status=126).stderr
    assert dwell.file.read_bytes() == before
    assert sorted(path.name for path in dwell.folder.iterdir()) == ["dwell.rec", "notes"]


def test_duration_ends_the_recording_but_not_the_command(dwell):
    wait_for_end = 'until "$0" report --json | grep -q \'"complete": *true\'; do sleep 0.1; done'
    dwell.record("-d", "300ms", "sh", "-c", f"{wait_for_end}; exit 3", dwell.program, status=3)
    report = dwell.report()
    assert report["duration_s"] >= 0.3 and total(report, "wall_s", "sh") > 0


def test_descendants_keep_their_arguments(dwell):
    dwell.record("sh", "-c", "sleep 0.01 & sleep 0.02 | cat -u; wait")
    processes = sorted(dwell.report()["processes"], key=lambda process: process["start_s"])
    assert sorted(process["argv"] for process in processes[1:]) == [
        ["cat", "-u"], ["sleep", "0.01"], ["sleep", "0.02"]]
    assert {process["ppid"] for process in processes[1:]} == {processes[0]["pid"]}


def test_no_args_keeps_them_out(dwell):
    result = dwell.record("--no-args", "sh", "-c", "env true private | cat")
    assert all(len(process["argv"]) == 1 for process in dwell.report()["processes"])
    assert "private" not in result.stderr + dwell.run("report", "--json").stdout


def test_very_long_arguments_are_marked_as_cut(dwell):
    dwell.record("--args", "true", *["x" * 1000] * 100)
    argv = dwell.report()["processes"][0]["argv"]
    assert argv[:2] == ["true", "x" * 1000] and argv[-1] == "..."


def test_no_children_records_the_commands_own_threads(dwell):
    dwell.record("--no-children", workload("mixed"), 0.2)
    assert {row["name"] for row in dwell.report()["threads"]} == {"mixed", "producer", "bookkeeper"}
