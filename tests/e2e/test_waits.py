"""What each wait was for and who ended it, as the bpf engine sees it."""
import http.server
import socket
import subprocess
import tempfile
import threading
import time

import pytest

from harness import BUILD, Dwell, truths, wait_until, wait_until_asleep, workload
from real_programs import postgresql

pytestmark = [pytest.mark.root, pytest.mark.alone]


def waits_in(report, function):
    """Longest first."""
    return sorted((row for row in report["waits"] if function in row["stack"]),
                  key=lambda row: -row["seconds"])


def is_woken_by(waker, expected):
    """`expected` is a function in the waker's stack, or types of waker."""
    if isinstance(expected, str):
        return waker["type"] == "thread" and expected in (waker["stack"] or ())
    return waker["type"] in expected


@pytest.fixture
def on_disk():
    """The folder for temporary files may be in memory, where nothing waits for a disk."""
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        yield Dwell(folder)


def test_mixed_has_the_right_kinds_objects_and_wakers(on_disk, spawn):
    target = spawn(workload("mixed"), 600, 5000, cwd=on_disk.folder)
    port = int(truths(target.stdout.readline())["server_port"])
    journal = str(on_disk.folder / "mixed.journal")
    expected = {
        "nap": ("sleep", None, {"timer"}),
        "fetch_reply": ("network", f"tcp 127.0.0.1:{port}", "serve"),
        "read_pipe": ("pipe", "pipe with producer", "produce"),
        "take_lock": ("lock", "ledger_lock", "hold_ledger"),
        "sync_file": ("disk", journal, {"disk", "outsider"}),  # a journalling thread is one
    }

    def unseen():
        report = on_disk.report("--thread", "mixed")
        return [function for function, (kind, thing, waker) in expected.items()
                if not any((row["kind"], row["object"]) == (kind, thing)
                           and is_woken_by(each, waker)
                           for row in waits_in(report, function) for each in row["wakers"] or ())]

    on_disk.start(spawn, "-p", target.pid)
    on_disk.wait_until_recording()
    wait_until(lambda: not unseen(), "each wait is seen")

    # A wake-up can go unseen, but no thread is ever blamed wrongly. This last wait may not occur.
    expected["hand_over"] = ("condition", "lock_is_held", "hold_ledger")
    report = on_disk.report("--thread", "mixed")
    for function, (kind, thing, waker) in expected.items():
        for row in waits_in(report, function):
            blamed = [each for each in row["wakers"] or ()
                      if row["kind"] == kind and each["type"] == "thread" and each["stack"]]
            assert all(row["object"] == thing and is_woken_by(each, waker) for each in blamed), row


def test_every_sort_of_object(on_disk):
    ports = truths(on_disk.record(workload("objects")).stdout)
    report, folder = on_disk.report("--thread", "objects"), on_disk.folder
    peer = f"tcp 127.0.0.1:{ports['tcp']:.0f}"
    expected = {
        "in_accept": ("network", peer.replace("tcp", "tcp at"), "accept", "connect_client"),
        "in_receive": ("network", peer, "receive", "write_byte"),
        "in_poll": ("network", peer, "receive", "write_byte"),
        "in_select": ("network", peer, "receive", "write_byte"),
        "in_epoll": ("network", peer, "receive", "write_byte"),
        "in_timeout": ("poll", "timed out", None, {"timer"}),
        "in_send": ("network", peer, "send", None),
        "in_reused_descriptor": ("network", peer, "receive", "reuse_descriptor"),
        "in_connect": ("network", peer, "connect", {"network"}),
        "in_udp": ("network", f"udp 127.0.0.1:{ports['udp']:.0f}", "receive", "write_byte"),
        "in_unix_socket": ("network", "unix door", "receive", "write_byte"),
        "in_unix_poll": ("network", "unix gate", "accept", "knock"),
        "in_fifo": ("pipe", f"pipe {folder}/queue", "read", "write_byte"),
        "in_file_lock": ("lock", f"{folder}/guarded", "lock", "unlock_file"),
        "in_major_fault": ("page-fault", f"{folder}/cold", None, None),
        "in_condition": ("condition", "work_arrived", None, "signal_work"),
        "in_rwlock": ("lock", "catalog_lock", None, "unlock_catalog"),
        "in_child": ("child", "sleep", None, {"thread"}),
    }
    for function, (kind, thing, operation, waker) in expected.items():
        row = next(row for row in waits_in(report, function) if row["kind"] == kind)
        assert (row["object"], row["operation"]) == (thing, operation), function
        assert not waker or is_woken_by(row["wakers"][0], waker), (function, row["wakers"])


def test_a_thread_that_is_killed_in_a_wait_does_not_take_its_object_into_exit(dwell):
    """The first process of a pid namespace waits in exit until the others have been reaped."""
    script = ("import os, threading, time\n"
              "first, other = (os.fork() or threading.Event().wait() for _ in range(2))\n"
              "def asleep(): return open(f'/proc/{first}/stat').read().split()[2] in 'SI'\n"
              "while not asleep(): time.sleep(0.01)\n"
              "os.kill(first, 9); os.waitid(os.P_PID, other, os.WEXITED | os.WNOWAIT)\n"
              "while not asleep(): time.sleep(0.01)\n"
              "time.sleep(0.05); os.wait(); os.wait()")
    dwell.record("unshare", "--pid", "/usr/bin/python3", "-c", script)
    exiting = [wait for wait in dwell.report()["waits"] if wait["stack"] == ["[exit]"]]
    assert exiting and not any(wait["object"] for wait in exiting)


def test_the_thread_that_an_interrupt_lands_on_is_never_blamed(dwell):
    """All share a CPU, so every timer fires on a thread in user code or in a system call."""
    script = ('"$0" 2 & timeout 2 dd if=/dev/zero of=/dev/null & '
              'for i in $(seq 40); do sleep 0.01; done; wait')
    dwell.record("taskset", "-c", 0, "sh", "-c", script, workload("crowd"))
    report = dwell.report("--kind", "sleep", "--thread", "sleep")
    types = {each["type"] for row in report["waits"] for each in row["wakers"]}
    assert "timer" in types and not types & {"thread", "outsider"}


def once_asleep(name, pid, then):
    """A script. Its pause makes the wait long enough to be recorded for certain."""
    return (f"until grep -qs '({name}) S' /proc/{pid}/stat; do sleep 0.01; done; "
            f"sleep 0.05; {then}")


def test_of_an_outsider_only_pid_and_name_are_kept(dwell, spawn):
    outsider = spawn("sh", "-c", once_asleep("sh", "$(cat ready 2>&-)", "echo"))
    dwell.record("sh", "-c", "echo $$ >ready; read line", stdin=outsider.stdout)
    row, = dwell.report("--kind", "pipe")["waits"]
    waker, = row["wakers"]
    assert (waker["type"], waker["thread"], waker["pid"]) == ("outsider", "sh", outsider.pid)
    assert not waker["stack"] and row["object"] == "pipe with sh"


def test_who_sends_a_signal_is_not_the_other_end(dwell, spawn):
    dwell.record("sh", "-c", "exec 3<&0; cat <&3 & " + once_asleep("cat", "$!", "kill $!; wait"),
                 stdin=spawn("sleep", 100).stdout)
    row, = dwell.report("--kind", "pipe", "--thread", "cat")["waits"]
    assert row["object"].startswith("pipe inode") and row["wakers"][0]["thread"] == "sh"


class SlowHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(1.3)  # curl's poll times out after a second
        self.send_response(204)
        self.end_headers()


@pytest.mark.parametrize("client", [
    ("curl", "-s", "--noproxy", "*"),
    ("/usr/bin/python3", "-c", "import http.client as h, sys; "
     "c = h.HTTPConnection(sys.argv[1], timeout=9); c.request('GET', '/'); c.getresponse()"),
], ids=["curl", "python"])
def test_real_clients_name_their_peer(dwell, client):
    with http.server.HTTPServer(("127.0.0.1", 0), SlowHandler) as server:
        server.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=server.handle_request, daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        assert address in dwell.record(*client, address).stderr
    waits = dwell.report("--kind", "network", "--object", f"tcp {address}")["waits"]
    assert sum(row["seconds"] for row in waits) > 1


@pytest.mark.slow
def test_a_row_lock_names_the_backend_that_held_it(dwell, spawn):
    with postgresql() as server:
        psql = ["psql", "-XqtA", "-h", server.folder, "-U", "test", "postgres"]
        update = "update pgbench_branches set bbalance = 1;"
        holder = spawn(*psql, stdin=subprocess.PIPE)
        print(f"begin; {update} select pg_backend_pid();", file=holder.stdin, flush=True)
        holder_pid = int(holder.stdout.readline())
        recorder = dwell.start(spawn, "-p", server.pid)
        dwell.wait_until_recording()
        waiter = spawn(*psql, "-c", update)
        blocked = "select pid from pg_locks where not granted"
        waiter_pid = int(wait_until(lambda: spawn(*psql, "-c", blocked).stdout.read(), "it waits"))
        wait_until_asleep(waiter_pid)
        time.sleep(0.05)  # a short wait is only drawn
        holder.communicate("commit;")
        waiter.wait()
        recorder.terminate()
        recorder.wait()
    rows = waits_in(dwell.report("--pid", waiter_pid), "XactLockTableWait")
    wakers = [waker for row in rows for waker in row["wakers"] if waker["type"] == "thread"]
    assert {waker["pid"] for waker in wakers} == {holder_pid}
    assert "LockReleaseAll" in wakers[0]["stack"]
