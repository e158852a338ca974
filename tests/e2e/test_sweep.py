"""dwell sweep: its order, hooks, load, failures, interruptions and tables."""
import csv
import json
import os
import signal
import statistics
import sys
from pathlib import Path
from urllib.parse import quote

import pytest

from harness import wait_until

SWEEP = ("sweep", "-o", "out", "--engine", "proc")
# Leaves a process with no parent, in a session of its own.
DAEMON = "(setsid sleep 600 & echo $! >>pids)"
# Answers as many requests as it is told, from a client in the same thread.
SERVES = """
import socket, sys
listener = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(listener.getsockname())
server = listener.accept()[0]
for _ in range(int(sys.argv[1])):
    client.send(b"ask"), server.recv(9), server.send(b"answer"), client.recv(9)
"""


def results(dwell):
    return json.loads((dwell.folder / "out/results.json").read_text())


def runs(dwell):
    return [run for cell in results(dwell)["cells"] for run in cell["runs"]]


def lines(dwell, name):
    path = dwell.folder / name
    return path.read_text().splitlines() if path.exists() else []


def living(dwell):
    return [pid for pid in lines(dwell, "pids") if Path("/proc", pid).exists()]


def test_cells_are_crossed_interleaved_and_tabulated(dwell):
    shown = dwell.run(*SWEEP, "-r", 2, "--seed", 1, "-P", "t", "0.01", "0.035", "-D", "0.02",
                      "-L", "hz", "99,199", "-F", "{hz}", "sleep", "{t}")
    cells = results(dwell)["cells"]
    assert [cell["name"] for cell in cells] == [f"t={t},hz={hz}" for t in ("0.01", "0.03")
                                                for hz in (99, 199)]
    orders = [[cell["runs"][number]["order"] for cell in cells] for number in (0, 1)]
    assert [sorted(order) for order in orders] == [[1, 2, 3, 4], [5, 6, 7, 8]]
    assert orders != [sorted(order) for order in orders]
    for cell, row in zip(cells, csv.DictReader(lines(dwell, "out/results.csv")), strict=True):
        times = [dwell.report(f"out/{run['path']}")["duration_s"] for run in cell["runs"]]
        assert float(row["elapsed_s.mean"]) == pytest.approx(statistics.mean(times))
        assert float(row["elapsed_s.stddev"]) == pytest.approx(statistics.stdev(times), abs=1e-8)
    assert {run["requests"] for run in runs(dwell)} == {None} and "p99" not in shown.stdout
    assert "--seed 1" in shown.stderr
    dwell.run(*shown.stdout.split("Next: dwell ")[1].split())
    assert "not empty" in dwell.run(*SWEEP, "true", status=1).stderr


@pytest.mark.root
def test_requests_are_tabulated(dwell):
    (dwell.folder / "serves.py").write_text(SERVES)
    shown = dwell.run("sweep", "-o", "out", "--engine", "bpf", "-r", 1, "-L", "n", "0,30",
                      sys.executable, "-S", "serves.py", "{n}").stdout
    idle, busy = runs(dwell)
    assert (idle["requests"], idle["request_p99_s"], idle["request_address"]) == (0, None, None)
    assert busy["requests"] == 30 and busy["request_address"].startswith("tcp 127.0.0.1:")
    assert 0 < busy["request_median_s"] <= busy["request_p99_s"] < busy["elapsed_s"]
    row = list(csv.DictReader(lines(dwell, "out/results.csv")))[1]
    assert float(row["request_p99_s.mean"]) == pytest.approx(busy["request_p99_s"])
    assert "p99" in shown


def test_a_seed_repeats_the_order(dwell):
    def order(folder, seed):
        return dwell.run("sweep", "-o", folder, "--seed", seed, "-r", 1, "-P", "n", 1, 9, "-q",
                         "--show-output", "--prepare", "echo {n}; false", "true", status=1).stdout
    assert order("a", 0) == order("b", 0) != order("c", 1)


def test_each_run_has_the_setup_of_its_own_cell(dwell):
    dwell.run(*SWEEP, "-r", 2, "-L", "n", "1,2", "-s", f"echo {{n}} >built; {DAEMON}",
              "-c", "kill -0 $(tail -1 pids) && rm built", "grep", "-x", "{n}", "built")
    assert not (dwell.folder / "built").exists() and not living(dwell)


def test_hooks_come_in_order(dwell):
    dwell.run(*SWEEP, "-r", 2, "-w", 1, "-s", "echo s >>log", "--prepare", "echo p >>log",
              "-c", "echo c >>log", "sh", "-c", "echo r >>log")
    assert "".join(lines(dwell, "log")) == "sprprprc"
    assert [path.name for path in sorted(dwell.folder.glob("out/*-*"))] == ["run-1.rec",
                                                                            "run-2.rec"]


def test_a_hostile_value_stays_one_word_and_text(dwell):
    value = "=a  'b\" $(touch owned) `x`|<i>,* /.."
    hook = """V=v; printf '%s\\n' {v} "{v}" '{v}' "$(printf %s {v})" ${V} {} $(({n}*2)) >words"""
    dwell.run(*SWEEP, "-r", 1, "-L", "v", value.replace(",", "\\,"), "-L", "n", 4,
              "--prepare", hook, "echo", "{v}")
    assert lines(dwell, "words") == [value] * 4 + ["v", "{}", "8"]
    assert lines(dwell, f"out/v={quote(value, safe='')},n=4/run-1.log") == [value]
    assert next(csv.DictReader(lines(dwell, "out/results.csv")))["parameters.v"] == "'" + value
    assert "\\|\\<i\\>" in lines(dwell, "out/results.md")[2]


@pytest.mark.parametrize("options, message", [
    ("-L threads 1,2 echo {thraeds}", "Did you mean {threads}"),
    ("-L hz 99,fast -F {hz} true", "not 'fast'"),
    ("-L e proc,magic --engine {e} true", "not an engine"),
    ("-L s same,old --load true --load-session {s} true", "cannot be 'old'"),
    ("-L n 1,1 true", "twice"), ("-P n 3 1 true", "is empty"), ("--detach true", "--follow"),
    ("--stdin missing true", "cannot read"), ("--until-load-exits true", "needs --load")])
def test_wrong_usage_is_refused_before_any_run(dwell, options, message):
    assert message in dwell.run(*SWEEP, *options.split(), status=2).stderr
    assert not (dwell.folder / "out").exists()


def test_stdin_is_what_was_asked_for(dwell):
    (dwell.folder / "file").write_text("text\n")
    os.mkfifo(dwell.folder / "fifo")
    dwell.run(*SWEEP, "-r", 1, "-L", "in", "null,terminal,file,fifo", "--stdin", "{in}", "bash",
              "-c", "test -t 0; t=$?; read -t 0; echo $t $? $(read -t 0 && cat)", input="ours")
    assert [lines(dwell, f"out/{run['log']}") for run in runs(dwell)] == [
        ["1 0"], ["0 1"], ["1 0 text"], ["1 1"]]


def test_failed_runs_are_marked_and_left_out(dwell):
    dwell.run(*SWEEP, "-r", 1, "-L", "c", "echo why; exit 3,sleep 600", "-L", "t", "0.3",
              "--timeout", "{t}", "sh", "-c", "{c}", status=1)
    assert [run["failed"] for run in runs(dwell)] == ["the command exited with 3 (why)",
                                                      "timed out after 300 ms"]
    assert [path.name for path in dwell.folder.glob("out/*/*.rec")] == ["run-1.failed.rec"] * 2
    assert [cell["summary"]["elapsed_s"]["mean"] for cell in results(dwell)["cells"]] == [None] * 2


def test_load_starts_when_ready_in_its_session_and_is_ended(dwell):
    session = "$(cut -d' ' -f6 /proc/$$/stat)"
    dwell.run(*SWEEP, "-r", 1, "-L", "s", "same,new,other", "--load-session", "{s}",
              "--load-count", 3, "--ready", "test -s {s}", "--until-load-exits", "--load",
              f"test -s {{s}} && echo $DWELL_LOAD_INDEX {session} >>{{s}} && {DAEMON}", "sh", "-c",
              f"trap 'echo {{s}} >>polite; exit 9' TERM; echo 0 {session} >{{s}}; sleep 600 & wait")
    for name, count in ("same", 1), ("new", 4), ("other", 2):
        sessions = dict(line.split() for line in lines(dwell, name))
        assert sorted(sessions) == list("0123") and len(set(sessions.values())) == count
    assert len(lines(dwell, "polite")) == 3
    assert len(lines(dwell, "pids")) == 9 and not living(dwell)


def test_a_generator_that_dies_early_is_named(dwell):
    shown = dwell.run(*SWEEP, "-r", 1, "--load-count", 2, "--grace", "50ms", "--load",
                      "trap '' TERM; test $DWELL_LOAD_INDEX = 1 || exit 7; exec sleep 600",
                      "sleep", "0.8")
    assert "1 of 2 load generators died early: number 2 exited with 7" in shown.stderr
    assert "got SIGKILL" in runs(dwell)[0]["warnings"][1]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interruption_keeps_finished_runs_and_leaves_nothing(dwell, spawn, number):
    sweep = spawn(dwell.program, *SWEEP, "-s", DAEMON, "-c", "touch cleaned", "--load",
                  f"test -e second && {DAEMON}", "--prepare",
                  "test -e first && touch second; touch first", "sh", "-c",
                  f"test -e second || exit 0; {DAEMON}; sleep 600", start_new_session=True)
    wait_until(lambda: len(lines(dwell, "pids")) == 3, "the second run is going")
    os.killpg(sweep.pid, number)
    assert sweep.wait() == (-number if number == signal.SIGKILL else 128 + number)
    wait_until(lambda: not living(dwell), "all have ended")
    assert (dwell.folder / "cleaned").exists() and results(dwell)["interrupted"]
    assert [run["path"] for run in runs(dwell)] == ["run-1.rec"]
    assert [path.name for path in dwell.folder.glob("out/*.rec")] == ["run-1.rec"]


@pytest.mark.parametrize("options, message", [
    (("--setup", "echo broken; exit 4"), "--setup exited with 4 (broken)"),
    (("--ready", "false", "--ready-timeout", "0.1"), "--ready did not succeed within 100 ms"),
    (("--load", "exit 5", "--until-load-exits"), "failed: 1 of 1 load generator died early")])
def test_a_failed_hook_leaves_no_good_run(dwell, options, message):
    assert message in dwell.run(*SWEEP, "-r", 1, *options, "sleep", 600, status=1).stderr
    assert not (dwell.folder / "out/run-1.rec").exists()


def test_a_duration_ends_a_server_and_is_a_success(dwell):
    dwell.run(*SWEEP, "-r", 1, "-d", "0.2", "sh", "-c", "echo $$ >pids; exec sleep 600")
    assert runs(dwell)[0]["path"] == "run-1.rec" and lines(dwell, "pids") and not living(dwell)
