"""What waits are for, as far as /proc tells: in `stacks`, and with the perf and proc engines."""
import json
import os
import shlex
import socket
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, wait_until, workload
from known_stacks import build
from live import again_and_again, record_until

PYTHON = "/usr/bin/python3"
STUCK = ROOT / "tests/e2e/programs/stuck.py"


@pytest.fixture(params=["dwell", "nobody"])
def each_user(request):
    return request.getfixturevalue(request.param)


def settle(process):
    """Until every thread is asleep, and none has run since the reading before."""
    seen = []

    def is_settled():
        tasks = sorted(Path(f"/proc/{process.pid}/task").iterdir())
        seen.append([(task / "schedstat").read_text() for task in tasks])
        return seen[-3:] == [seen[-1]] * 3 and all(
            "State:\tS" in (task / "status").read_text() for task in tasks)
    wait_until(is_settled, "every thread waits")


def tangle(dwell, spawn, scene, program=None):
    process = spawn(program or dwell.adopt(workload("tangled")), scene, cwd="/", **dwell.user)
    process.stdout.readline()
    if scene != "churn":
        settle(process)
    return process.pid


def dump(dwell, *args):
    return json.loads(dwell.run("stacks", "--json", *args).stdout)


def members(result):
    return [{**member, "kind": group["kind"]}
            for group in result["groups"] for member in group["members"]]


def links(result):
    return [sorted((link["name"], link["object"], link["holder"]["name"])
                   for link in deadlock["cycle"]) for deadlock in result["deadlocks"]]


RING = [("has-fork", "knife_lock", "has-knife"), ("has-knife", "spoon_lock", "has-spoon"),
        ("has-spoon", "fork_lock", "has-fork")]


@pytest.mark.parametrize("scene", ["cycle", "robust", "inheriting"])
def test_a_deadlock_is_a_cycle_without_those_that_wait_behind_it(each_user, spawn, scene):
    result = dump(each_user, "-n", 2, "-i", "1ms", tangle(each_user, spawn, scene))
    assert links(result) == [RING]
    cycle = result["deadlocks"][0]["cycle"]
    for link, following in zip(cycle, cycle[1:] + cycle[:1]):
        assert link["holder"]["tid"] == following["tid"]
        assert "reach_for" in link["stack"]
    washer, = [member for member in members(result) if member["name"] == "washer"]
    assert (washer["kind"], washer["object"], washer["holder"]["name"]) == (
        "lock", "knife_lock", "has-knife")


def test_a_deadlock_is_shown_first(nobody, spawn):
    text = nobody.run("stacks", tangle(nobody, spawn, "cycle")).stdout
    _, first, *rest = text.split("\n\n")
    assert first.startswith("Deadlock: 3 threads")
    assert "waits for spoon_lock, held by has-spoon" in first and first.count("reach_for") == 3
    assert "waiting for knife_lock, held by has-knife" in rest[0] and "washer" in rest[0]


def test_a_thread_can_deadlock_alone(nobody, spawn):
    result = dump(nobody, tangle(nobody, spawn, "relock"))
    assert links(result) == [[("forgetful", "spoon_lock", "forgetful")]]


@pytest.mark.root
def test_holders_are_found_in_another_pid_namespace(dwell, spawn):
    outer = spawn("unshare", "--pid", "--mount-proc", "--kill-child", workload("tangled"), "cycle")
    outer.stdout.readline()
    pid = Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text().strip()
    assert wait_until(lambda: links(dump(dwell, pid)), "they deadlock") == [RING]


def test_a_ring_with_a_timeout_is_no_deadlock(nobody, spawn):
    result = dump(nobody, tangle(nobody, spawn, "timed"))
    assert not result["deadlocks"]
    assert sum(bool(member["holder"]) for member in members(result)) == 4


def test_passing_waits_are_no_deadlock(nobody, spawn):
    pid = tangle(nobody, spawn, "churn")
    result = dump(nobody, "--ptrace", "never", "-n", 60, "-i", "1ms", pid)
    assert not result["deadlocks"]
    assert all(group["threads"] == len(group["members"]) <= 4 for group in result["groups"])


@pytest.mark.parametrize("flags", ["-pie -fPIE", "-no-pie", "-static"])
def test_threads_at_different_objects_stay_one_group(nobody, spawn, flags):
    program = build(nobody.folder, f"gcc -O1 -pthread {flags}",
                    ROOT / "tests/workloads/tangled.c")
    pid = tangle(nobody, spawn, "many", program)
    group, = [group for group in dump(nobody, pid)["groups"] if group["kind"] == "lock"]
    assert {(each["object"], each["holder"]["tid"], each["threads"]) for each in group["objects"]
            } == {(f"table+{64 + 40 * seat:#x}", pid, 1) for seat in range(100)}
    text = nobody.run("stacks", pid).stdout
    assert text.count("waiting for table+") == 3 and "and for 97 more" in text


def test_a_lock_in_a_stripped_library_is_named_from_its_debug_file(nobody, spawn):
    source = ROOT / "tests/e2e/programs/library_lock.cc"
    subprocess.run(f"""g++ -g -O1 -shared -fPIC -DLIBRARY -o libbank.so {shlex.quote(str(source))}
        g++ -o teller {shlex.quote(str(source))} -L. -lbank -Wl,-rpath,"$PWD"
        objcopy --only-keep-debug libbank.so libbank.debug
        objcopy --strip-all --add-gnu-debuglink=libbank.debug libbank.so""",
                   shell=True, check=True, cwd=nobody.folder)
    result = dump(nobody, tangle(nobody, spawn, "", nobody.folder / "teller"))
    assert links(result) == [[("teller", "bank::vault_lock", "teller")]]


def test_a_path_is_cut_and_cannot_steer_the_terminal(dwell, spawn):
    folder = dwell.folder / ("d" * 250)
    folder.mkdir()
    os.mkfifo(folder / "\x1b[2Jqueue")
    process = spawn("sh", "-c", 'exec cat <> "$0"', folder / "\x1b[2Jqueue")
    wait_until(lambda: Path(f"/proc/{process.pid}/comm").read_text() == "cat\n", "cat runs")
    settle(process)
    member, = members(dump(dwell, process.pid))
    assert member["object"].startswith("pipe ...ddd") and member["object"].endswith("[2Jqueue")
    text = dwell.run("stacks", process.pid).stdout
    assert "[2Jqueue" in text.replace("\n", "").replace(" ", "") and "\x1b" not in text


def test_stacks_names_sockets_pipes_files_and_children(each_user, spawn):
    process = spawn(PYTHON, each_user.adopt(STUCK), cwd=each_user.folder, **each_user.user)
    expected = json.loads(process.stdout.readline())
    settle(process)
    found = {str(member["tid"]): member for member in members(dump(each_user, process.pid))}
    assert expected == {tid: [label, *(found[tid][key] for key in ("kind", "object", "operation"))]
                        for tid, (label, *_) in expected.items()}
    assert [member["holder"]["name"] for member in found.values() if member["holder"]] == ["flock"]


@pytest.mark.root
def test_a_socket_of_another_network_namespace_has_no_address(dwell, spawn):
    listen = "import socket; s = socket.create_server(('', 80)); print(flush=True); s.accept()"
    process = spawn("unshare", "--net", PYTHON, "-c", listen)
    process.stdout.readline()
    settle(process)
    member, = members(dump(dwell, process.pid))
    assert member["object"].startswith("socket inode ")


def test_a_recording_names_the_lock_and_its_holder(each_poller):
    def names_both():
        return any((wait["thread"], wait["kind"], wait["object"], waker["thread"])
                   == ("tangled", "lock", "fork_lock", "keeper")
                   and "reach_for" in wait["stack"] and "linger" in (waker["stack"] or [])
                   for wait in each_poller.report()["waits"] for waker in wait["wakers"] or [])
    record_until(names_both, each_poller,
                 *again_and_again(each_poller.adopt(workload("tangled")), "handover"))


def test_a_shell_waits_for_programs_by_their_names(each_poller):
    def has_both():
        objects = {(wait["thread"], wait["object"]) for wait in each_poller.report()["waits"]}
        return {("cat", "pipe with sleep"), ("sh", "sleep")} <= objects
    record_until(has_both, each_poller, "sh", "-c", "(sleep 600; true) & sleep 600 | cat")


@pytest.mark.parametrize("client", [
    ["curl", "-s", "--noproxy", "*", "http://127.0.0.1:PORT/"],
    [PYTHON, "-c", "import socket; s = socket.create_connection(('127.0.0.1', PORT), 600); "
                   "s.send(b'?'); s.recv(99)"]], ids=["curl", "python"])
def test_a_client_waits_for_its_peer(each_poller, client):
    with socket.create_server(("127.0.0.1", 0)) as silent_server:
        port = silent_server.getsockname()[1]

        def names_it():
            return any((wait["kind"], wait["object"]) == ("network", f"tcp 127.0.0.1:{port}")
                       for wait in each_poller.report()["waits"])
        record_until(names_it, each_poller, "--",
                     *(word.replace("PORT", str(port)) for word in client))
