"""With default settings, no command and no engine changes what the target does."""
import os
import shutil
import subprocess

import pytest

from harness import denying, truths, workload

UNHARMED = {"short_transfers": 0, "interrupted": 0, "restarted": 0, "debugger_refused": 0}


def harms(output):
    return {key: count for key, count in truths(output).items() if key != "pid"}


def repeatedly(*command):
    return "--", "sh", "-ec", 'for i in 1 2 3 4 5 6; do "$@"; done', "sh", *command


def test_transfers_timeouts_and_debuggers(each_engine):
    result = each_engine.record("-F", 3000, each_engine.adopt(workload("fragile")), 0.4)
    assert harms(result.stdout) == UNHARMED


def test_signals(each_engine):
    result = each_engine.record("-F", 3000, each_engine.adopt(workload("touchy")), 0.3, "bystander")
    assert harms(result.stdout) == {"interrupted": 0, "missed_signals": 0}


def test_a_leak_checker_can_attach(each_engine):
    subprocess.run(["gcc", "-fsanitize=leak", "-no-pie", "-o", "checked", "-xc", "-"], check=True,
                   cwd=each_engine.folder, text=True, input="""#include <time.h>
                   int main(void) { while (clock() < CLOCKS_PER_SEC / 40) continue; }""")
    result = each_engine.record("-q", "-F", 10000, *repeatedly("./checked"))
    assert "Sanitizer" not in result.stderr


@pytest.mark.root
def test_a_setuid_program_gets_its_user(each_engine):
    program = shutil.copy(shutil.which("id"), each_engine.folder)
    os.chown(program, 65533, 65533)
    os.chmod(program, 0o4755)
    alone = subprocess.check_output([program, "-u"], text=True, **each_engine.user)
    command = repeatedly(each_engine.adopt(workload("fragile")), 0.025, program, "-u")
    assert each_engine.record("-F", 10000, *command).stdout == alone * 6


@pytest.mark.parametrize("denied", ["", "perf_event_open"])
def test_stacks(dwell, spawn, denied):
    target = spawn(workload("fragile"), 0, stdin=subprocess.PIPE)
    target.stdout.readline()
    dwell.run("stacks", "-n", 15, "-i", 0, target.pid, prefix=denying(denied))
    assert harms(target.communicate()[0]) == UNHARMED


def test_sweep(dwell):
    dwell.run("sweep", "-o", "out", "--engine", "proc", "--runs", 1, "--warmup", 0, "--",
              "sh", "-c", '"$0" 0.3 >"$1"', workload("fragile"), dwell.folder / "harms")
    assert harms((dwell.folder / "harms").read_text()) == UNHARMED


@pytest.mark.parametrize("command", ["record", "stacks"])
def test_the_help_names_the_risk(dwell, command):
    assert "corrupt data" in " ".join(dwell.run(command, "--help").stdout.split())
